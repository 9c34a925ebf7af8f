"""`warpline.open`, with nothing but Python's standard library."""

import json
import math
import os
import pickle
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.project import TESTS, warpline
from support.traces import trace

from capture.recording import wait_until
from formats.reading import query

REPORT = TESTS / "capture/reports/unfused-attention.warpline"
OTHER = TESTS / "capture/reports/lock.warpline"
# More than a batch holds.
MANY = 20_500
COUNT = f"WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {MANY})"
TWO_BATCHES = f"SELECT a.event_id, b.name FROM events a, kernels b LIMIT {4 * MANY}"
ENDLESS = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def printed(*words):
    return json.loads(warpline(*words, "-f", "json").stdout)


def children(pid):
    return {
        int(child)
        for listing in Path(f"/proc/{pid}/task").glob("*/children")
        for child in listing.read_text().split()
    }


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM kernels",
        "select * from EVENTS where kind in ('nvtx', 'counter') or launch_id limit 900 offset 7;",
        'SELECT "end", NAME, step FROM copies WHERE bytes > 0 ORDER BY start',
        "SELECT duration, name FROM kernels ORDER BY 1 DESC, 2 LIMIT 5",
        "SELECT name FROM kernels WHERE duration > (SELECT avg(duration) FROM kernels)",
        "SELECT name FROM kernels WHERE step = 2 GROUP BY 1",
        "SELECT start FROM kernels WHERE step = 2 UNION SELECT 0.5",
        "SELECT DISTINCT short_name FROM kernels",
        "SELECT k.name, a.start FROM kernels k JOIN events a ON a.event_id = k.launch_id",
    ],
)
def test_a_query_gives_what_the_command_prints(api, sql):
    rows = list(api.Report(REPORT).query(sql))
    assert rows and rows == query(REPORT, sql)


def test_columns_have_one_type_however_late_it_shows(api):
    last = f"iif(i = {MANY},"
    late = f"{last} 0.5, i) AS r, {last} 'é', i) AS t, {last} i, NULL) AS i"
    table = api.Report(OTHER).query(f"{COUNT} SELECT {late}, NULL AS i FROM n")
    assert table.types == {"r": "float64", "t": "string", "i": "int64", "i:1": "null"}
    rows = [tuple(row.values()) for row in table]
    assert rows[:-1] == [(i, str(i), None, None) for i in range(1, MANY)]
    assert rows[-1] == (0.5, "é", MANY, None)

    empty = api.Report(OTHER).query("SELECT name, start, waves FROM kernels WHERE 0")
    assert list(empty.types.values()) == ["string", "int64", "float64"] and list(empty) == []


def test_values_stay_as_they_are(api):
    values = ["'); --\n<b>&\x1b", "", -(2**63), 0.1, math.inf, None]
    table = api.Report(OTHER).query(
        "-- all sorts\nSELECT ?, ?, ?, ?, ?, ?, CAST(x'41ff' AS TEXT)", values
    )
    assert [list(row.values()) for row in table] == [[*values, "A\ufffd"]]
    assert "<b>" not in table._repr_html_() and "\x1b" not in repr(table)


def test_a_large_table_can_be_read_again_and_leaves_no_process(api):
    before = children(os.getpid())
    table = api.Report(REPORT).query(TWO_BATCHES)
    [waiting] = children(os.getpid()) - before
    os.kill(waiting, signal.SIGKILL)
    os.waitid(os.P_PID, waiting, os.WEXITED | os.WNOWAIT)
    assert sum(1 for _ in table) == 4 * MANY
    assert next(iter(table)) == next(iter(pickle.loads(pickle.dumps(table))))
    assert children(os.getpid()) == before


def test_the_answers_are_those_of_the_commands_and_fit_their_types(api):
    report, types = api.open(REPORT), api.answers
    analysis, comparison = report.analyze(), api.diff(report, OTHER)
    prediction = report.what_if(kernel={"softmax": math.inf}, no_sync=True, steps=(2, 3))
    assert analysis == printed("analyze", REPORT)
    assert comparison == printed("diff", REPORT, OTHER)
    options = ["--kernel=softmax:inf", "--no-sync", "--filter-step=2-3"]
    assert prediction == printed("what-if", *options, REPORT)
    for value, declared in [
        (analysis, types.Analysis),
        (analysis["findings"][0], types.Finding),
        (prediction, types.Prediction),
        (prediction["limits"][0], types.Limit),
        (comparison, types.Comparison),
        (comparison["kernels"][0], types.NamedChange),
    ]:
        assert declared.__required_keys__ <= set(value)


def test_statistics_are_exact_and_by_rank_for_a_job(api):
    [row] = api.open(trace("lock")).stats("cuda_gpu_kern_sum:base")
    [sums] = query(trace("lock"), "SELECT sum(duration) AS s, avg(duration) AS a FROM kernels")
    assert (row["Total Time (ns)"], row["Avg (ns)"]) == (sums["s"], pytest.approx(sums["a"]))
    job = api.open([OTHER, trace("lock")])
    assert [row["Instances"] for row in job.stats("cuda_gpu_kern_sum:base")] == [60, 60]
    assert "Rank" not in job.stats("cuda_gpu_kern_sum", per_rank=False).types
    assert job.stats("cuda_gpu_mem_size_sum").types["Total (B)"] == "int64"
    assert api.stats("nvtx_sum", OTHER) == printed("stats", "-r", "nvtx_sum", OTHER)


def test_errors_name_the_file_and_the_cause(api, tmp_path):
    def fails(path, cause, call):
        with pytest.raises(api.WarplineError, match=cause) as caught:
            call()
        assert str(path) in str(caught.value) and "Try `" not in str(caught.value)

    (text := tmp_path / "-notes.txt").write_text("no trace")
    report, absent = api.Report(OTHER), tmp_path / "absent"
    fails(absent, "No such file", lambda: api.open([OTHER, absent]))
    fails(text, "not a", lambda: api.open(text))
    fails(OTHER, "(?s)no such column: x.*query --help-views", lambda: report.query("SELECT x"))
    fails(OTHER, "may not be modified", lambda: report.query("DELETE FROM kernels"))
    fails(OTHER, "parameters", lambda: report.query("SELECT ?"))
    fails(OTHER, "kernels", lambda: report.stats("kernels"))
    fails(OTHER, "matches nothing", lambda: report.what_if(kernel={"absent": 2}))

    content = REPORT.read_bytes()
    (damaged := tmp_path / "damaged.warpline").write_bytes(content[: len(content) // 2])
    fails(damaged, "damaged|cut", lambda: list(api.open(damaged).query("SELECT * FROM events")))


def test_what_a_trace_lacks_is_a_warning_once(api, tmp_path):
    content = trace("train-kineto").read_bytes()
    (cut := tmp_path / "cut.json.gz").write_bytes(content[: len(content) // 2])
    with pytest.warns(api.WarplineWarning, match="cut.json.gz") as caught:
        report = api.open(cut)
        report.query("SELECT 1")
    assert len({str(each.message) for each in caught}) == len(caught)
    assert {each.filename for each in caught} == {__file__}


@pytest.mark.parametrize(
    "victim, number, said",
    [("python", signal.SIGINT, "KeyboardInterrupt"), ("command", signal.SIGKILL, "was ended")],
)
def test_a_long_call_ends_with_ctrl_c_or_with_its_command(api, victim, number, said):
    script = f"import warpline; warpline.Report({str(OTHER)!r}).query({ENDLESS!r})"
    with subprocess.Popen(
        [sys.executable, "-S", "-c", script],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as python:
        wait_until(lambda: children(python.pid))
        [command] = children(python.pid)
        wait_until(lambda: str(OTHER) in str(list(map(os.path.realpath, open_files(command)))))
        os.kill(python.pid if victim == "python" else command, number)
        assert said in python.communicate(timeout=60)[1].splitlines()[-1]
    assert not Path(f"/proc/{command}").exists()


def open_files(pid):
    return Path(f"/proc/{pid}/fd").iterdir()


@pytest.mark.parametrize("folder", ["lib/python3.9/site-packages", "share/warpline/python"])
def test_the_module_prefers_the_program_that_it_was_installed_with(api, folder, tmp_path):
    shutil.copytree(Path(api.__file__).parent, tmp_path / folder / "warpline")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/warpline").write_text("#!/bin/sh\necho '\"its own\"'")
    (tmp_path / "bin/warpline").chmod(0o755)
    command = [sys.executable, "-S", "-c", "import warpline; print(warpline.analyze('x'))"]
    assert subprocess.check_output(command, cwd=tmp_path / folder, text=True) == "its own\n"
