"""Cuts the scorecard's reports to the few steps that test_score.py needs.

usage: PYTHONPATH=tests python3 -m scorecard.keep REPORT…
"""

import contextlib
import json
import re
import sqlite3
import sys
import tempfile
from pathlib import Path

from support.findings import analyze, rules
from support.project import warpline

CAPTURES = Path(__file__).parent / "captures"
N_STEPS, MIN_NS = 5, 5_000_000
# A larger cut keeps fewer steps.
MAX_BYTES, FEWEST_STEPS = 350_000, 3

# A path keeps what tells whose code it is.
FOLDERS = re.compile(r'(?:(?<![\w.])|(?<=\\n))/(?:opt|tmp|home|root|work)/(?:[^"\s\\/]+/)*')


def shorten(match):
    kept = re.search(r"/(site-packages|lib/python3\.\d+(?!.*/site-packages/))/.*", match[0])
    return kept[0] if kept else "/"


def rows(report, query):
    return json.loads(warpline("query", "-f", "json", report, query).stdout)


def choose_steps(report, analysis):
    """Those around the first finding's worst case, or else in the middle of the run; or the
    latest before them at which the host is not ahead of the GPU."""
    steps = rows(report, "SELECT step, start FROM steps WHERE phase = 'steady'")
    count = max(N_STEPS, MIN_NS // analysis["steps"]["median_ns"])
    middle = len(steps) // 2
    if analysis["findings"]:
        worst = analysis["findings"][0]["evidence"]["start_ns"]
        middle = sum(step["start"] <= worst for step in steps) - 1
    first = max(1, min(middle - count // 2, len(steps) - count - 1))
    # Work that was launched before the cut would lack its line.
    query = f"""SELECT step FROM steps s WHERE step <= {steps[first]["step"]} AND NOT EXISTS (
        SELECT 1 FROM events k JOIN events a ON a.event_id = k.launch_id WHERE k.kind = 'kernel'
        AND k.start BETWEEN s.start AND s.end AND a.end < s.start) ORDER BY step DESC LIMIT 1"""
    number = next((row["step"] for row in rows(report, query)), steps[first]["step"])
    return number, number + count - 1, steps[-1]["step"]


def cut(report, steps, scratch, kept):
    warpline("export", "-f", "--filter-step", steps, "-o", scratch, report)
    scratch.write_text(FOLDERS.sub(shorten, scratch.read_text()))
    warpline("import", "-f", scratch, "-o", kept)
    with contextlib.closing(sqlite3.connect(kept, isolation_level=None)) as database:
        database.executescript("DELETE FROM info WHERE key = 'imported_from'; VACUUM")


def keep(report, scratch):
    """If a few steps lose the verdict, as when the host is far ahead, the rest are kept too."""
    kept, analysis = CAPTURES / report.name, analyze(report)
    first, last, final = choose_steps(report, analysis)
    cut(report, f"{first}-{last}", scratch, kept)
    if kept.stat().st_size > MAX_BYTES:
        cut(report, f"{first}-{first + FEWEST_STEPS - 1}", scratch, kept)
    if rules(analyze(kept))[:1] != rules(analysis)[:1]:
        cut(report, f"{first}-{final}", scratch, kept)


if __name__ == "__main__":
    CAPTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for path in sys.argv[1:]:
            keep(Path(path), Path(folder) / "steps.json")
