"""Nsight Systems exports, against what SQL finds in their own tables."""

import os
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from support.project import warpline
from support.traces import PUBLIC_NSYS, trace

from formats.reading import diagnostics, events, info, query, refusal, tally

PID = "{} >> 24 & 0xffffff"
ON_GPU = f"start, end, {PID.format('globalPid')}, NULL, streamId"
ON_THREAD = f"start, coalesce(end, start), {PID.format('globalTid')}, globalTid & 0xffffff, NULL"
TABLES = {
    "CUPTI_ACTIVITY_KIND_KERNEL": ("kernel", ON_GPU, "1"),
    "CUPTI_ACTIVITY_KIND_MEMCPY": ("memcpy", ON_GPU, "1"),
    "CUPTI_ACTIVITY_KIND_MEMSET": ("memset", ON_GPU, "1"),
    "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": ("graph", ON_GPU, "1"),
    "CUPTI_ACTIVITY_KIND_RUNTIME": ("api", ON_THREAD, "eventClass != 67"),
    "OSRT_API": ("osrt", ON_THREAD, "eventClass = 27"),
    "COMPOSITE_EVENTS": ("sample", ON_THREAD.replace("coalesce(end, start)", "start"), "cpuCycles"),
}


def select(path, sql):
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
        return database.execute(sql).fetchall()


def edited(name, path, script):
    shutil.copyfile(trace(name), path)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {script}")
    return path


@pytest.mark.parametrize("name", ["train", "two-processes", *PUBLIC_NSYS])
def test_events_are_the_rows_of_the_tables(name):
    path = trace(name)
    expected = Counter()
    for (table,) in select(path, "SELECT name FROM sqlite_schema"):
        if table in TABLES:
            expected.update(
                select(
                    path,
                    "SELECT '{}', {} FROM {table} WHERE {}".format(*TABLES[table], table=table),
                )
            )
    kinds = tuple(kind for kind, *_ in TABLES.values())
    rows = query(
        path, f"SELECT kind, start, end, pid, tid, stream FROM events WHERE kind IN {kinds}"
    )
    assert expected and Counter(tuple(row.values()) for row in rows) == expected


def test_gpu_figures_are_the_known_ones():
    (gpu,) = info(trace("serial-copy"))["gpus"]
    assert (gpu["span_ns"], gpu["busy_ns"]) == (289466261, 173893887)
    assert "H100" in gpu["name"]


def test_synchronization_is_on_the_gpu_of_its_context(tmp_path):
    script = """
        UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET deviceId = 1;
        UPDATE CUPTI_ACTIVITY_KIND_MEMSET SET deviceId = 1;
        UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET deviceId = 1"""
    path = edited("serial-copy", tmp_path / "second.sqlite", script)
    sql = "SELECT DISTINCT device FROM events WHERE kind = 'sync'"
    assert warpline("query", "-f", "csv", path, sql).stdout.split() == ["device", "1"]


def test_gpu_metrics_become_counters():
    path = trace("gpu-metrics")
    rows = [row for row in events(path) if row["name"] == "GR Active"]
    assert [(row["start"], int(row["value"])) for row in rows] == select(
        path,
        "SELECT timestamp, value FROM GPU_METRICS JOIN TARGET_INFO_GPU_METRICS USING (metricId)"
        " WHERE metricName LIKE 'GR Active%' ORDER BY timestamp",
    )
    assert rows


def test_memory_usage_is_the_sum_of_allocations():
    path = trace("alloc-churn")
    usage = [int(row["value"]) for row in events(path) if row["name"] == "Memory usage"]
    totals = select(
        path,
        "SELECT sum(iif(memoryOperationType, -bytes, bytes)) OVER (ORDER BY start, rowid)"
        " FROM CUDA_GPU_MEMORY_USAGE_EVENTS WHERE memKind > 1",
    )
    assert usage and usage == [total for (total,) in totals]


def test_threads_run_from_each_switch_in():
    path = trace("train")
    running = [(row["start"],) for row in events(path) if row["name"] == "Running"]
    assert running == select(path, "SELECT start FROM SCHED_EVENTS WHERE isSchedIn ORDER BY start")


def test_mpi_calls_and_ranks(tmp_path):
    path = edited(
        "lock",
        tmp_path / "mpi.sqlite",
        """INSERT INTO StringIds VALUES (900001, 'MPI_Allreduce');
        CREATE TABLE MPI_COLLECTIVES_EVENTS (start, end, globalTid, textId, size);
        CREATE TABLE MPI_RANKS (globalTid, rank);
        INSERT INTO MPI_RANKS SELECT globalTid, 5 FROM CUPTI_ACTIVITY_KIND_RUNTIME LIMIT 1;
        INSERT INTO MPI_COLLECTIVES_EVENTS SELECT 10, 30, globalTid, 900001, 64 FROM MPI_RANKS""",
    )
    (call,) = [row for row in events(path) if row["kind"] == "mpi"]
    assert (call["name"], call["duration"], call["rank"]) == ("MPI_Allreduce", 20, 5)
    assert call["args"] == {"bytes": 64}


def test_tables_may_be_missing_or_unknown(tmp_path):
    path = edited(
        "lock",
        tmp_path / "odd.sqlite",
        """DROP TABLE TARGET_INFO_GPU; DROP TABLE META_DATA_EXPORT; DROP TABLE ThreadNames;
        DROP TABLE OSRT_CALLCHAINS; DROP TABLE OSRT_FILE_ACCESS_EVENTS;
        CREATE TABLE FUTURE_EVENTS (start); INSERT INTO FUTURE_EVENTS VALUES (1), (2)""",
    )
    assert tally(events(path)) == tally(events(trace("lock")))
    assert diagnostics(path) == {"table_not_imported": 2}


def test_views_in_the_file_are_never_run(tmp_path):
    path = edited(
        "lock",
        tmp_path / "view.sqlite",
        """DROP TABLE NVTX_EVENTS;
        CREATE VIEW NVTX_EVENTS AS WITH RECURSIVE n (start) AS
          (SELECT 1 UNION ALL SELECT start + 1 FROM n) SELECT start, 34 AS eventType FROM n""",
    )
    assert "nvtx" not in info(path)["events_by_kind"]


def test_a_cut_export_opens_up_to_the_cut(tmp_path):
    whole = trace("train").read_bytes()
    (path := tmp_path / "cut.sqlite").write_bytes(whole[: len(whole) * 3 // 4 + 1])
    assert 0 < info(path)["events"] < info(trace("train"))["events"]
    assert diagnostics(path)["file_cut_short"] == 1
    path.write_bytes(whole[:2000])
    assert "damaged or cut short" in refusal("info", path)


@pytest.fixture
def nsys_report(tmp_path):
    (path := tmp_path / "my run.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 1.\n")
    (tmp_path / "bin").mkdir()
    return path


def with_nsys(folder, script):
    """The environment with a stand-in for nsys, whose fourth argument is its output."""
    (program := folder / "bin/nsys").write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
    program.chmod(0o755)
    return {**os.environ, "PATH": str(program.parent)}


def test_a_report_goes_through_nsys_once(nsys_report, tmp_path):
    env = with_nsys(tmp_path, f"echo $1 $2 >> '{tmp_path}/calls'; cp '{trace('lock')}' \"$4\"")
    for _ in range(2):
        assert info(nsys_report, env=env)["events"] == info(trace("lock"))["events"]
    assert (tmp_path / "calls").read_text() == "export --type=sqlite\n"


def test_a_failure_of_nsys_is_passed_on(nsys_report, tmp_path):
    env = with_nsys(tmp_path, "echo 'Report is too new' >&2; exit 1")
    assert "Report is too new" in refusal("info", nsys_report, env=env)


def test_without_nsys_the_message_gives_the_command(nsys_report, tmp_path):
    message = refusal("info", nsys_report, env={**os.environ, "PATH": str(tmp_path / "bin")})
    assert f"nsys export --type sqlite '{nsys_report}'" in message


def test_the_environment_is_not_taken_over(tmp_path):
    rows = [("COMMAND", "train"), ("ARGUMENT_0", "a b"), ("ENVIRONMENT_VARIABLE", "TOKEN=hunter2")]
    values = ", ".join(f"('PROCESS_0:{name}', '{value}')" for name, value in rows)
    script = f"DELETE FROM META_DATA_CAPTURE; INSERT INTO META_DATA_CAPTURE VALUES {values}"
    text = warpline("info", "-f", "json", edited("lock", tmp_path / "env.sqlite", script)).stdout
    assert "train 'a b'" in text and "hunter2" not in text
