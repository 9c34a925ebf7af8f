"""What is recorded of NCCL, cuBLAS and cuDNN. Stand-ins play them and CUPTI."""

import sys
from pathlib import Path

import pytest
from job.jobs import analyze, stats

from capture.recording import PROGRAMS, record

PROGRAM = Path(__file__).parent / "programs/played_nccl.py"
WORLD = str(2**64 - 5)
IN_RANGE = ("-c", "cudaProfilerApi")


@pytest.fixture
def play(tmp_path, stand_in):
    def run(case, *options):
        words = [sys.executable, PROGRAM, stand_in, PROGRAMS / "libnccl-stand-in.so", case]
        return record(tmp_path, "-s", "none", "-e", f"WARPLINE_CUPTI={stand_in}", *options, *words)

    return run


def collectives(report):
    columns = ("Communicator", "Ranks", "Operation", "Size (B)", "Type", "Calls")
    return {tuple(row[name] for name in columns) for row in stats("collective_sum", report.path)}


def test_communicators_that_were_made_before_recording_began(play):
    report = play("calls", *IN_RANGE)
    assert collectives(report) == {
        (WORLD, 8, "all-reduce", 10, "BFloat16", 1),
        ("6", "", "all-reduce", 20, "BFloat16", 1),  # its payload has the size of its parent
        (WORLD, 8, "all-reduce", 30, "BFloat16", 1),
        (WORLD, 8, "receive", 40, "", 1),
        (WORLD, 8, "send-receive", 40, "", 1),
        (WORLD, 8, "all-to-all", 80, "", 1),
        (WORLD, 8, "all-reduce", 50, "BFloat16", 1),
        ("7", 2, "all-reduce", 60, "BFloat16", 2),
        (WORLD, 8, "all-reduce", "", "BFloat16", 2),
        ("", "", "all-reduce", "", "", 1),
    }
    reductions = [each["args"] for each in report.events("name = 'ncclAllReduce'")]
    numbers = [args.get("sequence") for args in reductions]
    assert numbers == [2, 0, 3, 4, 5, None, None, 6, 7, 8, 1]
    assert [args.get("Rank") for args in reductions[:2]] == [5, None]


def test_a_split_has_not_the_size_of_its_parent(play):
    assert ("6", "", "all-reduce", 20, "BFloat16", 1) in collectives(play("calls"))


def test_collectives_in_a_graph(play):
    report = play("graph", *IN_RANGE, "-t", "cuda,nccl")
    assert collectives(report) == {(WORLD, 8, "all-reduce", n, "BFloat16", 3) for n in (10, 30)}
    assert all("sequence" not in each["args"] for each in report.events("kind = 'kernel'"))


def test_the_collective_that_hangs_is_the_first_that_a_rank_did_not_launch(play):
    report = play("stuck", "sh", "-c", 'RANK=0 "$@" & RANK=1 "$@"; wait', "sh")
    unfinished = analyze(report.path)["unfinished_collective"]
    assert unfinished["sequence"] == 2
    assert [(each["rank"], each["bytes"]) for each in unfinished["entered"]] == [(0, 30)]
    assert [each["rank"] for each in unfinished["absent"]] == [1]


def test_releases_that_name_no_communicator(play):
    assert collectives(play("before_2_25")) == {
        ("", "", "send", 10, "", 1),
        ("", "", "all-reduce", 20, "BFloat16", 1),
    }


@pytest.mark.parametrize(
    ("options", "calls", "ranges"),
    [
        ([], [], ["NCCL None", "mine None"]),
        (["-t", "nvtx,cublas"], ["cuBLAS 2", "cuBLASLt 1"], ["NCCL None", "mine None"]),
        (["-t", "cudnn-verbose,nccl"], ["cuDNN 2"], ["NCCL None"]),
        (["-t", "cudnn", "-e", "CUDNN_NVTX_LEVEL=3"], ["cuDNN 3"], []),
    ],
)
def test_libraries_are_asked_for_their_calls(play, options, calls, ranges):
    report = play("libraries", *options)
    assert sorted(report.counts("nvtx")) == ranges
    assert sorted(row["Name"] for row in stats("library_sum", report.path)) == calls
