"""Is the first finding the planted cause, at its line, and does it predict the fixed program?

usage: bench_scorecard.py [FOLDER]
Records the programs on this machine's GPU. With the FOLDER of an earlier run, it only scores.
`python3 -m scorecard.record` records chosen programs into such a folder.
"""

import json
import sys
from pathlib import Path

from scorecard import score
from scorecard.record import ANSWERS, PROGRAMS, record
from support.bench import bench_path, show
from support.project import warpline

from capture.recording import has_gpu

ROW = "  {:<28} {:<19} {:<11} {:>6} {:>9} {:>6} {:>6}"


def analyze(report):
    """A program that could not be recorded counts as a miss."""
    if not report.exists():
        return {"findings": [{"rule": "not recorded"}]}
    return json.loads(warpline("analyze", "-f", "json", report).stdout)


def replay(report):
    if not report.exists():
        return None
    result = warpline("what-if", "-f", "json", report, check=False)
    return json.loads(result.stdout) if result.returncode == 0 else None


def signed(error):
    return "" if error is None else f"{error:+.0%}"


def show_spread(what, errors, targets=("", "")):
    if any(each is not None for each in errors):
        parts = zip(("median", "nine in ten"), score.spread(errors), targets, strict=True)
        for part, figure, target in parts:
            show(f"{what}, {part}", f"{figure:.1%}", target)


def tell(title, names, folder):
    all_times = json.loads((folder / "times.json").read_text())
    marks, alarms, same_work, alone, replayed, bounds = [], [], [], [], [], []
    print(f"{title}\n{ROW.format('', 'first finding', '', 'step', 'same work', 'alone', 'bound')}")
    for name in names:
        report, answer, times = folder / f"{name}.warpline", ANSWERS[name], all_times.get(name, {})
        analysis, cells = analyze(report), ["", "", "", ""]
        what_if = replay(report) if "profiled_ms" in times else None
        if what_if:
            replayed.append(what_if["modelled_ns"] / what_if["measured_ns"] - 1)
            alone.append(score.error_without_profiler(what_if, times))
            cells[2] = signed(alone[-1])
        if "cause" not in answer and not report.exists():
            print(ROW.format(name, "not recorded", "healthy", *cells))
            continue
        if "cause" not in answer:
            alarms.append(score.findings_about_waiting(analysis))
            print(ROW.format(name, ", ".join(alarms[-1]) or "no waiting", "healthy", *cells))
            continue
        marks.append(each := score.mark(analysis, answer, times, PROGRAMS))
        same_work.append(
            score.error_for_same_work(each.error, what_if, times) if what_if else each.error
        )
        if what_if and each.has_cause and each.error is not None:
            bounds.append(score.bound_holds(analysis, times))
            cells[:2] = signed(each.error), signed(same_work[-1])
            cells[3] = "held" if bounds[-1] else "BROKEN"
        verdict = (
            "wrong cause" if not each.has_cause else "right" if each.has_line else "wrong line"
        )
        print(ROW.format(name, each.rule or "none", verdict, *cells), flush=True)
    right = sum(each.has_cause and each.has_line for each in marks)
    show("the planted cause first, at its line", f"{right} of {len(marks)}", "90%")
    show("healthy, but said to wait", f"{sum(map(bool, alarms))} of {len(alarms)}", "none")
    show_spread("error of the predicted step", [each.error for each in marks], ("10%", "25%"))
    show_spread("  for the same work", same_work)
    show("max_gain_ns held", f"{sum(bounds)} of {len(bounds)}", "all")
    show_spread("error of the replay with usual delays", replayed, ("2%", "2%"))
    show_spread("error of the estimate alone", alone, ("5%", "5%"))


def main(folder=None):
    if not folder:
        if not has_gpu():
            return print("needs a GPU, nvcc and the packages in docs/benchmarks/scorecard.md")
        folder = bench_path("scorecard")
        record(list(ANSWERS), folder)
    recorded = json.loads((Path(folder) / "times.json").read_text())
    for number in sorted({answer["set"] for answer in ANSWERS.values()}):
        names = [name for name, answer in ANSWERS.items() if answer["set"] == number]
        if recorded.keys() & names:
            tell(f"Set {number}", names, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
