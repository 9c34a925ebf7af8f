"""The scorecard's answers fit its programs, and the real captures that we keep hold their score."""

import functools
import json
import math

import pytest
from scorecard.keep import CAPTURES
from scorecard.record import ANSWERS, PROGRAMS
from scorecard.score import (
    BUSY_GPU_RULES,
    Mark,
    bound_holds,
    error_figures,
    error_for_same_work,
    error_without_profiler,
    findings_about_waiting,
    mark,
)
from support.findings import analyze
from support.project import ROOT, TESTS

PLANTED = {name: answer for name, answer in ANSWERS.items() if "cause" in answer}
analyze_kept = functools.cache(analyze)


def lines_of(answer):
    return [line.strip() for line in (PROGRAMS / answer["command"][0]).read_text().splitlines()]


def test_every_answer_names_lines_and_rules_that_exist():
    manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("findings", "busy-gpu"))
    for name, answer in PLANTED.items():
        assert set(answer["lines"]) <= set(lines_of(answer)), name
    rules = BUSY_GPU_RULES.union(*(answer["rules"] for answer in PLANTED.values()))
    assert [rule for rule in rules if f"| `{rule}` |" not in manual] == []


def test_only_the_right_rule_at_the_right_line_is_right():
    answer, times = ANSWERS["garbage"], {"steps": 100, "fixed_ms": 2000}
    planted = lines_of(answer).index("gc.collect()") + 1

    def judge(rule, file, line):
        source = {"file": file, "line": line}
        finding = {"rule": rule, "source": source, "predicted_step_ns": 25e6}
        return mark({"findings": [finding]}, answer, times, PROGRAMS)[1:]

    assert judge("garbage-collection", "/a/cases.py", planted) == (True, True, 0.25)
    assert judge("garbage-collection", "/a/cases.py", planted - 1) == (True, False, 0.25)
    assert judge("garbage-collection", "/a/other.py", planted) == (True, False, 0.25)
    assert judge("host-bound", "/a/cases.py", planted) == (False, True, math.inf)
    assert mark({"findings": []}, answer, times, PROGRAMS) == (None, False, False, math.inf)


def test_misses_count_in_the_error():
    errors = [-0.1] * 8 + [0.3, math.inf, None]
    assert error_figures([Mark("", True, True, error) for error in errors]) == (0.1, 0.3)


@pytest.mark.parametrize("name", ["gil", "unfused-attention", "cupy-round-trip"])
def test_captures_without_lines_give_the_planted_cause(name):
    analysis = analyze(TESTS / f"capture/reports/{name}.warpline")
    assert mark(analysis, ANSWERS[name], {}, PROGRAMS).has_cause
    assert bool(findings_about_waiting(analysis)) == (name != "unfused-attention")


@pytest.mark.parametrize("path", sorted(CAPTURES.glob("*.warpline")), ids=lambda path: path.stem)
def test_kept_captures_hold_the_score(path):
    """A cause that no rule can see must get no finding, as a healthy program must."""
    analysis, answer = analyze_kept(path), ANSWERS[path.stem]
    if answer.get("rules"):
        result = mark(analysis, answer, {}, PROGRAMS)
        assert result.has_cause and result.has_line, analysis["findings"]
    else:
        assert analysis["findings"] == []


def test_kept_captures_hold_the_predictions():
    """times.json has the programs whose fixed step says something about the capture: it is from
    the same machine, or is bound by the GPU. A few steps predict less well than a whole run."""
    marks = []
    for name, times in json.loads((CAPTURES / "times.json").read_text()).items():
        analysis = analyze_kept(CAPTURES / f"{name}.warpline")
        marks.append(mark(analysis, ANSWERS[name], times, PROGRAMS))
        assert bound_holds(analysis, times), name
    median, most = error_figures(marks)
    assert median < 0.15 and most < 0.6, marks


def test_steps_that_are_parts_of_the_programs_are_scaled():
    times = {"steps": 10, "profiled_ms": 400, "alone_ms": 250}
    whole = {"steps": 10, "measured_ns": 420e6, "unprofiled_ns": 300e6}
    parts = {"steps": 40, "measured_ns": 400e6, "unprofiled_ns": 300e6}
    assert error_for_same_work(-0.75, whole, times) == -0.75
    assert error_for_same_work(-0.75, parts, times) == 0
    for replay in whole, parts:
        assert error_without_profiler(replay, times) == pytest.approx(0.2)


def test_every_rule_of_an_answer_has_a_kept_capture():
    """The exempt ones are only second choices, or need what the kept captures don't hold."""
    exempt = {"copy-not-overlapped", "host-bound", "repeated-upload"}
    kept = [analyze_kept(path)["findings"] for path in CAPTURES.glob("*.warpline")]
    shown = {findings[0]["rule"] for findings in kept if findings}
    assert {rule for answer in PLANTED.values() for rule in answer["rules"]} - shown <= exempt


def test_a_library_call_that_no_rule_explains_is_named():
    analysis = analyze_kept(CAPTURES / "plume-dispersal.warpline")
    assert analysis["steps"]["count"] >= 4
    assert "solve()" in analysis["notes"][0] and "plume_dispersal.py:31" in analysis["notes"][0]


def test_the_bound_holds_for_a_host_that_a_busy_gpu_hid():
    """The fixed program is bound by its host, and ran on a quicker one."""
    analysis = analyze_kept(CAPTURES / "byte-level-gpt.warpline")
    assert bound_holds(analysis, {"profiled_ms": 424.7, "fixed_ms": 136.79})


def test_removing_the_last_checkpoint_is_part_of_saving():
    """The thread sleeps in unlink(), which is not traced."""
    (finding,) = analyze(TESTS / "capture/reports/lightning-checkpoint.warpline")["findings"]
    assert finding["rule"] == "checkpoint" and "every_n_train_steps" in finding["cure"]
    assert finding["predicted_step_ns"] == pytest.approx(3.76e6, rel=0.1)
