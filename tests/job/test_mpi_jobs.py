"""Real jobs of four ranks, under each MPI."""

import contextlib
import json
import os
import signal

import pytest
from job.jobs import analyze, stats
from mpi.conftest import mpi  # noqa: F401
from mpi.libraries import LIGHT, SOURCES, line_of
from support.project import warpline

from capture.recording import PROGRAMS, Report, running, wait_until

# ruff: noqa: F811


def assert_sleep_is_found(path, name):
    result = analyze(path)
    finding = result["findings"][0]
    assert (result["straggler"]["rank"], finding["rule"]) == (2, "straggler")
    assert result["straggler"]["cause"]["kind"] == "blocked"
    source = finding["source"]
    assert source["file"].endswith(name) and source["line"] == line_of(name, "the planted delay")


@pytest.mark.parametrize("mode", ["alone", "with messages"])
def test_a_planted_sleep_gives_its_rank_and_line(mpi, tmp_path, mode):
    path = mpi.record(tmp_path, mpi.build(tmp_path, "late-rank"), mode, trace="mpi,osrt").path
    assert_sleep_is_found(path, "late-rank.c")
    [row] = stats("collective_sum", path)
    assert (row["Operation"], row["Ranks"], row["Count"], row["Size (B)"]) == (
        "all-reduce",
        4,
        8,
        8192,
    )


def test_a_sleep_in_python_gives_its_line(mpi, tmp_path):
    report = mpi.record(tmp_path, mpi.python, SOURCES / "late_rank.py", trace="mpi,osrt")
    assert_sleep_is_found(report.path, "late_rank.py")


def record_on_gpus(mpi, folder, sleepers):
    stand_in = PROGRAMS / "libcuda.so.1"
    if not stand_in.exists():
        pytest.skip("built without the CUPTI and NVTX headers")
    program = mpi.build(folder, "late-gpu-rank")
    mpi = mpi._replace(variables=mpi.variables | {"WARPLINE_CUPTI": str(stand_in)})
    return mpi.record(folder, program, stand_in, sleepers, trace="cuda,mpi,osrt").path


@pytest.mark.parametrize("sleepers", ["one", "all"])
def test_the_critical_path_and_what_if_cross_ranks(mpi, tmp_path, sleepers):
    path = record_on_gpus(mpi, tmp_path, sleepers)
    line = line_of("late-gpu-rank.c", "the planted delay")
    first = stats("critical_path_sum", path)[0]
    assert (first["Name"], first["Line"]) == ("usleep", line)
    change = f"--line=late-gpu-rank.c:{line}:inf"
    answer = json.loads(warpline("what-if", "-f", "json", change, path).stdout)
    assert answer["replayed_ns"] == pytest.approx(answer["measured_ns"], rel=0.01)
    assert answer["predicted_ns"] < 0.75 * answer["unprofiled_ns"]
    assert analyze(path)["findings"][0]["source"]["line"] == line


def record_hang(mpi, folder, program, n_stuck):
    """Kills the ranks once that many have been in a call for two seconds."""
    words = ["profile", "-t", "mpi,osrt", *LIGHT, "-o", folder / "run", *mpi.launcher]
    part = folder / "run.warpline.part"
    stuck = "kind = 'mpi' AND unfinished AND duration > 2e9"

    def count_stuck():
        query = f"SELECT count(*) AS n FROM events WHERE {stuck}"
        result = warpline("query", "-f", "json", part, query, check=False)
        return 0 if result.returncode else json.loads(result.stdout)[0]["n"]

    with running(*words, mpi.build(folder, program), "hang", env=mpi.environment) as process:
        assert process.stdout.readline() == "hanging\n"
        wait_until(lambda: count_stuck() == n_stuck)
        for pid in Report(part).column("SELECT DISTINCT pid FROM events WHERE kind = 'mpi'"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait(60)
    return folder / "run.warpline"


@pytest.mark.parametrize("mpi", ["openmpi"], indirect=True)
def test_a_hang_names_who_entered_and_where_the_others_are(mpi, tmp_path):
    path = record_hang(mpi, tmp_path, "late-rank", 3)
    for result in analyze(path), analyze("--summaries", path):
        unfinished, finding = result["unfinished_collective"], result["findings"][0]
        assert (unfinished["sequence"], unfinished["mismatched"]) == (4, False)
        assert [rank["rank"] for rank in unfinished["entered"]] == [0, 1]
        sleeper, waiter = unfinished["absent"]
        assert (sleeper["rank"], sleeper["name"], waiter["rank"]) == (2, "pause", 3)
        assert waiter["source"]["line"] == line_of("late-rank.c", "MPI_Waitall")
        assert finding["rule"] == "hang" and "Ranks 0–1 entered MPI_Allreduce" in finding["summary"]


@pytest.mark.parametrize("mpi", ["openmpi"], indirect=True)
def test_a_hang_names_calls_that_do_not_match(mpi, tmp_path):
    result = analyze(record_hang(mpi, tmp_path, "mismatch", 4))
    assert result["unfinished_collective"]["mismatched"]
    assert "Rank 1 entered MPI_Bcast (64 B, root 3)." in result["findings"][0]["summary"]
