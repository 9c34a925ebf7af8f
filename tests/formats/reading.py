"""What the tests of importers and exporters share."""

import csv
import json
import resource
import tempfile
from collections import Counter
from pathlib import Path

from support.project import SANITIZED, TESTS, warpline

ALL_PHASES = TESTS / "formats/all-phases.json"
NUMBERS = ("start", "end", "duration", "pid", "tid", "device", "stream", "correlation", "rank")


def info(*paths, **options):
    return json.loads(warpline("info", "-f", "json", *paths, **options).stdout)


def diagnostics(*paths):
    counts = Counter()
    for each in info(*paths)["diagnostics"]:
        counts[each["name"]] += each["count"]
    return dict(counts)


def events(*arguments):
    """Every event as a row of the CSV export, with numbers and arguments parsed."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.csv")
        warpline("export", "-o", path, *arguments)
        with open(path, encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
    for row in rows:
        row.update({key: int(row[key]) if row[key] else None for key in NUMBERS})
        # Importing numbers the events anew.
        del row["event_id"], row["launch_id"]
        row["args"] = json.loads(row["args"] or "{}")
    return rows


def tally(rows, *keys):
    """The rows, or some of their columns, in a form that compares without regard to order."""
    return Counter(tuple(str(row[key]) for key in keys or row) for row in rows)


def query(path, sql):
    return json.loads(warpline("query", "-f", "json", path, sql).stdout)


def write_json(path, document):
    path.write_text(json.dumps(document))
    return path


def slice_at(ts, dur=1, name="work", **members):
    return {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": ts, "dur": dur, **members}


def refusal(*arguments, status=1, **options):
    """The message of a command that must fail."""
    result = warpline(*arguments, check=False, **options)
    assert result.returncode == status, result.stderr
    return result.stderr


def cap_memory():
    """For `preexec_fn`. ASan needs terabytes of addresses, so it goes without."""
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
