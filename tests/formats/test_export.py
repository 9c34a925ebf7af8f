"""The three exports: round trips, ranges, what other tools need, and failures."""

import csv
import gzip
import json
import lzma
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
from collections import defaultdict
from contextlib import closing
from decimal import Decimal

import pytest
from support.nsys_stats import REPORTS, differences
from support.project import TESTS, warpline
from support.traces import expected, trace

from formats.reading import ALL_PHASES, events, info, query, refusal, slice_at, tally, write_json

SOURCES = ["train", "two-processes", "gpu-metrics", "alloc-churn", "train-kineto", "all-phases"]


def source(name):
    return ALL_PHASES if name == "all-phases" else trace(name)


def export(path, *arguments):
    warpline("export", "-o", path, *arguments)
    return path


def chrome_events(path):
    return json.loads(path.read_text(), parse_float=Decimal)["traceEvents"]


@pytest.mark.parametrize("name", SOURCES)
def test_round_trips_keep_every_event(name, tmp_path):
    original = events(source(name))
    assert tally(events(export(tmp_path / "out.json", source(name)))) == tally(original)
    again = events(export(tmp_path / "out.sqlite", source(name)))
    # nsys has no columns for PyTorch's further arguments, and numbers ranges by their rows.
    keys = [key for key in original[0] if key not in ("args", "correlation")]
    keys = keys if name == "train-kineto" else list(original[0])
    assert tally(again, *keys) == tally(original, *keys)


@pytest.mark.parametrize("name", ["two-processes", "alloc-churn", "all-phases"])
def test_csv_agrees_with_the_sql_view(name):
    keys = ["kind", "start", "end", "pid", "tid", "device", "stream", "correlation"]
    written, selected = events(source(name)), query(source(name), "SELECT * FROM events")
    for row in written + selected:
        for key in ("bytes", "value"):
            row[key] = None if row[key] in ("", None) else float(row[key])
    assert tally(written, *keys, "bytes", "value") == tally(selected, *keys, "bytes", "value")


CONTEXT = ["launch_id", "operator", "shapes", "types", "module", "step"]
CONTEXT += ["source_file", "source_line", "source_function", "source_precision"]


def csv_context(path):
    with open(path, encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            yield int(row["event_id"]), int(row["start"]), row


def chrome_context(path):
    for event in chrome_events(path):
        if "warpline" in event:
            context = event.get("args", {}).get("warpline_context", {})
            yield event["warpline"]["event_id"], event["ts"] * 1000, context


def sqlite_context(path):
    for table in select_all(path, "SELECT DISTINCT table_name AS name FROM WARPLINE_CONTEXT"):
        joined = "SELECT * FROM WARPLINE_CONTEXT JOIN {name} t ON t.rowid = table_rowid"
        for row in select_all(path, f"{joined} WHERE table_name = '{{name}}'".format(**table)):
            yield row["event_id"], row["start"], row


@pytest.mark.parametrize(
    "name, read", [("a.csv", csv_context), ("a.json", chrome_context), ("a.sqlite", sqlite_context)]
)
def test_each_export_keeps_the_ids_and_the_context(name, read, tmp_path, pytorch_trace):
    inputs = {"Input Dims": [[8, 8]], "Input type": ["float"]}
    with_lines = [
        ("python_function", "/home/me/train.py(7): main", 0, 100),
        ("python_function", "nn.Module: Linear_0", 1, 90),
        ("cpu_op", "aten::mm", 2, 20, inputs),
        ("cuda_runtime", "cudaLaunchKernel", 3, 5, {"correlation": 1}),
        ("kernel", "gemm", 10, 30, {"correlation": 1}),
    ]
    (report := tmp_path / "job").mkdir()
    pytorch_trace("job/lines.json", with_lines)
    shutil.copy(TESTS / "capture/reports/short-lock.warpline", report)
    rows = list(read(export(tmp_path / name, report)))
    starts = query(report, "SELECT event_id, start FROM events")
    assert sorted(row[:2] for row in rows) == sorted(tuple(row.values()) for row in starts)

    written = {event_id: context for event_id, _, context in rows}
    select = f"SELECT event_id, {', '.join(CONTEXT)} FROM"
    work = query(report, f"{select} kernels UNION ALL {select} copies")
    assert all(any(row[key] for row in work) for key in CONTEXT)
    for row in work:
        kept = written[row["event_id"]]
        assert [str(kept.get(key) or "") for key in CONTEXT] == [
            str(row[key] or "") for key in CONTEXT
        ]


@pytest.mark.parametrize("suffix", [".sqlite", ".json"])
def test_round_trips_keep_ranks_apart(suffix, tmp_path):
    for rank in (0, 1):
        (tmp_path / f"rank{rank}.json.gz").write_bytes(trace("jax").read_bytes())
    about = info(export(tmp_path / f".out{suffix}", tmp_path))
    assert [process["rank"] for process in about["processes"]] == [0, 1]
    assert [gpu["events"] for gpu in about["gpus"]] == [40, 40]


@pytest.mark.parametrize("name", ["version-1.json", "version-1.sqlite"])
def test_earlier_exports_still_import(name, tmp_path):
    kept = ALL_PHASES.parent / f"exports/{name}.xz"
    (tmp_path / name).write_bytes(lzma.decompress(kept.read_bytes()))
    assert tally(events(tmp_path / name)) == tally(events(ALL_PHASES))


def test_stacks_survive_both_round_trips(tmp_path):
    def stacks(path):
        document = json.loads(export(tmp_path / "stacks.json", "-f", path).read_text())

        def names(frame):
            known = document["stackFrames"][str(frame)]
            return (known["name"], *(names(known["parent"]) if "parent" in known else ()))

        return sorted((e["ts"], names(e["sf"])) for e in document["traceEvents"] if "sf" in e)

    original = stacks(trace("lock"))
    assert len(original) > 10
    assert stacks(export(tmp_path / "out.json", trace("lock"))) == original
    assert stacks(export(tmp_path / "out.sqlite", trace("lock"))) == original


def test_a_script_finds_the_same_in_the_export(tmp_path):
    script = """
        SELECT names.value, kernel.start, kernel.end - call.start, gridX, registersPerThread
        FROM CUPTI_ACTIVITY_KIND_KERNEL AS kernel JOIN StringIds AS names ON shortName = names.id
        JOIN CUPTI_ACTIVITY_KIND_RUNTIME AS call ON kernel.correlationId = call.correlationId
          AND kernel.globalPid = call.globalTid & ~0xffffff
        UNION ALL SELECT label, start, bytes, srcKind, dstKind FROM CUPTI_ACTIVITY_KIND_MEMCPY
          JOIN ENUM_CUDA_MEMCPY_OPER ON copyKind = id ORDER BY 2"""
    results = []
    for path in (trace("two-processes"), export(tmp_path / "out.sqlite", trace("two-processes"))):
        with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
            results.append(database.execute(script).fetchall())
    assert results[0] and results[0] == results[1]


def select_all(path, sql):
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql)]


@pytest.mark.parametrize("name", ["train", "graph"])
def test_an_export_keeps_the_names_of_calls_and_the_columns(name, tmp_path):
    path = export(tmp_path / "out.sqlite", trace(name))
    calls = """SELECT value, count(*) FROM CUPTI_ACTIVITY_KIND_RUNTIME
               JOIN StringIds ON id = nameId GROUP BY value"""
    for sql in (calls, "SELECT * FROM TARGET_INFO_GPU"):
        assert select_all(path, sql) == select_all(trace(name), sql)

    kernels = "SELECT * FROM CUPTI_ACTIVITY_KIND_KERNEL ORDER BY start, streamId"
    # Strings have other ids, and a report keeps no number for each grid.
    unlike = dict.fromkeys(["demangledName", "shortName", "mangledName", "gridId"])
    for ours, theirs in zip(
        select_all(path, kernels), select_all(trace(name), kernels), strict=True
    ):
        assert list(ours) == list(theirs)
        theirs["greenContextId"] = theirs["greenContextId"] or None
        assert ours | unlike == theirs | unlike


@pytest.mark.skipif(not os.environ.get("NSYS"), reason="NSYS does not name an nsys program")
@pytest.mark.parametrize("name", ["lock", "graph", "two-processes", "train-slow-loader"])
def test_nsys_stats_gives_the_same_figures(name, tmp_path):
    path = export(tmp_path / "out.sqlite", trace(name))
    options = ["-q", "-r", ",".join(REPORTS), "-f", "csv", "-o", tmp_path / "nsys"]
    subprocess.run([os.environ["NSYS"], "stats", *options, path], check=True)
    assert expected(name)
    for report, text in expected(name).items():
        assert differences(report, (tmp_path / f"nsys_{report}.csv").read_text(), text) == []


def test_only_a_range_that_another_thread_ends_names_that_thread(tmp_path):
    """nsys gives no launches to a range that names one."""
    enders = "SELECT endGlobalTid - globalTid FROM NVTX_EVENTS WHERE eventType = 60 ORDER BY start"
    with closing(sqlite3.connect(shutil.copy(trace("lock"), tmp_path))) as database, database:
        database.execute("UPDATE NVTX_EVENTS SET eventType = 60 WHERE rowid <= 2")
        database.execute("UPDATE NVTX_EVENTS SET endGlobalTid = globalTid + 1 WHERE rowid = 2")
    path = export(tmp_path / "out.sqlite", tmp_path / "lock.sqlite")
    with closing(sqlite3.connect(path)) as database:
        assert database.execute(enders).fetchall() == [(None,), (1,)]


def test_an_export_without_ranges_has_no_table_for_them(tmp_path):
    with closing(sqlite3.connect(export(tmp_path / "out.sqlite", ALL_PHASES))) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_schema")}
    assert "CUPTI_ACTIVITY_KIND_KERNEL" in tables and "NVTX_EVENTS" not in tables


def test_slices_nest_on_each_thread_and_flows_join_launches(tmp_path):
    exported = chrome_events(export(tmp_path / "out.json", trace("graph"), ALL_PHASES))
    open_ends, starts, flows = defaultdict(list), {}, defaultdict(dict)
    for event in exported:
        thread = event["pid"], event["tid"]
        if event["ph"] == "X":
            ends = open_ends[thread] = [end for end in open_ends[thread] if end > event["ts"]]
            ends.append(event["ts"] + event["dur"])
            assert ends == sorted(ends, reverse=True)
            starts[thread, event["ts"]] = event
        elif event.get("cat") == "warpline_launch":
            flows[event["id"]][event["ph"]] = starts[thread, event["ts"]]
    assert len(flows) == 2002
    for flow in flows.values():
        assert flow["s"]["cat"] == "api" and flow["f"]["cat"] in ("kernel", "memcpy", "memset")
        assert flow["s"]["warpline"]["correlation"] == flow["f"]["warpline"]["correlation"]


@pytest.mark.parametrize("suffix", [".sqlite", ".json.gz"])
def test_a_range_takes_the_events_that_touch_it(suffix, tmp_path):
    whole = events(trace("lock"))
    start, end = whole[len(whole) // 2]["start"], whole[len(whole) * 3 // 4]["start"]
    touching = [
        row for row in whole if row["start"] < end and (row["end"] > start or row["start"] >= start)
    ]
    path = export(tmp_path / f"out{suffix}", "--range", f"{start}/{end}", trace("lock"))
    assert tally(events(path)) == tally(touching)
    if suffix.endswith(".gz"):
        assert gzip.decompress(path.read_bytes()).startswith(b"{")


def test_a_range_may_count_from_the_origin(tmp_path):
    path = write_json(tmp_path / "late.json", [slice_at(10**15 + ts) for ts in (0, 10, 20)])
    assert [row["start"] % 10**6 for row in events("--range", "5us/15us", path)] == [10_000]


def test_odd_names_stay_text(tmp_path):
    names = ["=1+1", "@SUM(A1)", 'a,"b"\nc', "<b>&", "\x1b[2J", "'); DROP TABLE StringIds; --"]
    title = {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "\x1b[2J"}}
    document = [title, *(slice_at(ts, name=name) for ts, name in enumerate(names))]
    path = write_json(tmp_path / "names.json", document)
    for each in (path, export(tmp_path / "out.sqlite", path), export(tmp_path / "out.json", path)):
        assert [row["name"] for row in events(each)] == [
            "'=1+1",
            "'@SUM(A1)",
            *names[2:4],
            r"\x1b[2J",
            names[5],
        ]
    assert "\x1b" not in warpline("info", path).stdout


def limit_file_size():
    """Writes then fail as on a full disk."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))


@pytest.mark.parametrize("suffix", [".sqlite", ".json", ".csv", ".warpline"])
def test_a_failed_write_leaves_the_old_file(suffix, tmp_path):
    info(trace("train"))
    (path := tmp_path / f"out{suffix}").write_text("old")
    command = "import" if suffix == ".warpline" else "export"
    message = refusal(command, "-f", "-o", path, trace("train"), preexec_fn=limit_file_size)
    assert str(path) in message
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


@pytest.mark.parametrize("command", ["import", "export"])
def test_nothing_is_overwritten_unasked(command, tmp_path):
    path = write_json(tmp_path / "in.json", [slice_at(1)])
    (other := tmp_path / "other.csv").write_text("old")
    (link := tmp_path / "link.json").symlink_to(path)
    assert "--force" in refusal(command, "-o", other, path)
    (dangling := tmp_path / "dangling.csv").symlink_to("unmounted/old.csv")
    assert "exists" in refusal(command, "-o", dangling, path) and dangling.is_symlink()
    assert "is an input" in refusal(command, "-f", "-o", path, link, status=2)
    assert other.read_text() == "old" and json.loads(path.read_text()) == [slice_at(1)]
    warpline(command, "-f", "true", "-o", other, path)
    assert other.read_bytes() != b"old"


def test_an_unknown_type_is_a_mistake_in_usage():
    assert "sqlite, chrome, csv, parquet or html" in refusal(
        "export", "-t", "hdf", ALL_PHASES, status=2
    )
