"""Capture on a real GPU. docs/contributing.md says how to run this on a server."""

import importlib.util
import json
import os
import shutil
import signal
import sqlite3
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import pytest
from support.gpu import cuda_program, find_nsys, nsys_environment, other_cuptis, shares_gpu
from support.project import warpline

from capture.recording import Report, decode, has_gpu, record, running, wait_until

HERE = Path(__file__).parent
GPU_WORK = "kind IN ('kernel', 'memcpy', 'memset')"
LINKED_KERNEL = "kind = 'kernel' AND launch_id IS NOT NULL"
IN_RANGE = ("-c", "cudaProfilerApi", "--capture-range-end=stop")


pytestmark = pytest.mark.skipif(not has_gpu(), reason="this machine has no NVIDIA GPU")


def needs(*modules):
    missing = [name for name in modules if not importlib.util.find_spec(name)]
    return pytest.mark.skipif(bool(missing), reason=f"this Python lacks {', '.join(missing)}")


@pytest.fixture(scope="session")
def patterns():
    return cuda_program("patterns")


def assert_whole(report):
    """Nothing is lost, and all GPU work has its launch."""
    assert report.column("SELECT message FROM diagnostics WHERE severity != 'info'") == []
    assert report.count(f"{GPU_WORK} AND launch_id IS NULL") == 0


def work(report):
    return [report.count(f"kind = '{kind}'") for kind in ("kernel", "memcpy", "memset")]


# Kernels, copies and memsets. Every mode begins with two memsets.
MODES = {
    "serial-copy": [60, 40, 2],
    "double-buffer": [60, 40, 2],
    "tiny-kernels": [2000, 0, 2],
    "graph": [2000, 0, 2],
    "lock": [60, 0, 2],
    "short-lock": [60, 0, 2],
    "alloc-churn": [60, 0, 22],
    "healthy": [600, 0, 2],
}


@shares_gpu
@pytest.mark.parametrize("mode", MODES)
def test_every_mode_has_the_right_counts(tmp_path, patterns, mode):
    report = record(tmp_path, patterns, mode)
    assert work(report) == MODES[mode]
    assert_whole(report)


@shares_gpu
def test_200000_kernels_each_have_their_own_launch(tmp_path, patterns):
    report = record(tmp_path, patterns, "tiny-kernels", 200_000)
    assert work(report) == [200_000, 0, 2]
    assert report.value("SELECT count(DISTINCT launch_id) FROM kernels") == 200_000
    assert_whole(report)


@shares_gpu
def test_graph_kernels_lie_under_their_launches(tmp_path, patterns):
    report = record(tmp_path, patterns, "graph")
    launches = report.rows(
        "SELECT a.name, count(*) AS n FROM kernels k JOIN events a ON a.event_id = k.launch_id "
        "GROUP BY a.event_id"
    )
    assert launches == [{"name": "cudaGraphLaunch", "n": 100}] * 20


@shares_gpu
def test_graphs_as_a_whole(tmp_path, patterns):
    report = record(tmp_path, "--cuda-graph-trace=graph", patterns, "graph")
    assert report.count("kind = 'graph' AND launch_id IS NOT NULL") == 20
    assert report.count("kind = 'kernel'") == 0


@shares_gpu
def test_details_of_kernels_copies_and_the_gpu(tmp_path, patterns):
    report = record(tmp_path, *IN_RANGE, patterns, "serial-copy")
    assert work(report) == [60, 40, 0]
    kernel = report.rows("SELECT * FROM kernels ORDER BY start")[0]
    assert kernel["name"] == "void filter<300>(float*, unsigned long)"
    assert (kernel["grid_x"], kernel["block_x"], kernel["short_name"]) == (32768, 256, "filter")
    assert kernel["registers_per_thread"] > 0
    assert kernel["occupancy"] == 1
    copy = report.rows("SELECT * FROM copies ORDER BY start")[0]
    assert copy["bytes"] == 32 << 20
    assert (copy["source_memory"], copy["destination_memory"]) == ("Pageable", "Device")
    assert report.counts("nvtx") == {"frame": 20, "前处理": 20, "compute": 20, "frame done": 20}
    assert "NVIDIA" in report.value("SELECT name FROM tracks WHERE type = 'gpu'")


def test_gpu_and_host_share_a_clock(tmp_path, patterns):
    """CUPTI interpolates the GPU's times, and is known to be up to 10 µs off."""
    report = record(tmp_path, patterns, "lock")
    kernels, waits = (
        report.events("kind = 'kernel'"),
        report.events("name LIKE '%StreamSynchronize'"),
    )
    syncs = report.events("kind = 'sync' AND name = 'Stream sync'")
    assert len(waits) == 20
    assert [sync["args"]["stream"] for sync in syncs] == [kernels[0]["stream"]] * 20
    assert (
        min(wait["end"] - last["end"] for wait, last in zip(waits, kernels[2::3], strict=False))
        > -20_000
    )
    queued = (
        "SELECT min(k.start - a.start) FROM kernels k JOIN events a ON a.event_id = k.launch_id"
    )
    assert report.value(queued) > -20_000


@shares_gpu
def test_memory_usage(tmp_path, patterns):
    report = record(tmp_path, "--cuda-memory-usage=true", patterns, "alloc-churn")
    assert report.count(f"kind = 'allocation' AND abs(bytes) = {256 << 20}") == 40
    usage = report.column("SELECT value FROM counters WHERE name = 'Memory usage'")
    assert max(usage) == (256 + 64) << 20


@shares_gpu
def test_all_apis(tmp_path, patterns):
    report = record(tmp_path, "--cuda-trace-all-apis=true", patterns, "tiny-kernels")
    assert len(report.counts("api")) > len(record(tmp_path, patterns, "healthy").counts("api")) > 3


@shares_gpu
def test_named_streams_and_clusters(tmp_path):
    report = record(tmp_path, cuda_program("streams"))
    rows = report.rows(
        "SELECT t.name, e.args FROM events e JOIN tracks t USING (track_id) "
        "WHERE e.kind = 'kernel' ORDER BY e.correlation"
    )
    assert ["upload" in row["name"] for row in rows[:3]] == [True, False, False], rows
    assert ["compute" in row["name"] for row in rows[:3]] == [False, True, False], rows
    assert report.counts("api")["cudaStreamAddCallback"] == 1
    gpu = decode(report.value("SELECT args FROM tracks WHERE type = 'gpu'"))
    clusters = [[decode(row["args"]).get(f"cluster_{axis}") for axis in "xyz"] for row in rows]
    assert clusters == [[None] * 3] * 3 + [[2, 3, 1]] * (gpu["compute_major"] >= 9)
    assert (gpu["threads_per_warp"], gpu["max_block_z"]) == (32, 64)
    assert gpu["pci_address"] in subprocess.getoutput("nvidia-smi -q").lower()
    assert_whole(report)


@shares_gpu
@pytest.mark.parametrize(
    "library", [pytest.param(path, id=path.parent.name) for path in other_cuptis()]
)
def test_another_release_of_cupti(tmp_path, patterns, library):
    report = record(tmp_path, "-e", f"WARPLINE_CUPTI={library}", patterns, "serial-copy")
    assert report.info()["cupti"].startswith(str(library))
    assert work(report) == MODES["serial-copy"]
    assert_whole(report)


def nsys_durations(folder, *words):
    """Of every kernel, in the order of their launches."""
    nsys = find_nsys() or pytest.skip("there is no nsys; NSYS may name one")
    options = ["-t", "cuda,nvtx,osrt", "-s", "none", "--cpuctxsw=none", "--cuda-graph-trace=node"]
    output = ["-o", folder / "peer", "--export=sqlite"]
    command = [nsys, "profile", *options, *output, *words]
    result = subprocess.run(
        command, capture_output=True, text=True, env=nsys_environment(), timeout=120
    )
    assert result.returncode == 0 and (folder / "peer.sqlite").exists(), result
    statement = "SELECT end - start FROM CUPTI_ACTIVITY_KIND_KERNEL ORDER BY correlationId, start"
    return [duration for (duration,) in sqlite3.connect(folder / "peer.sqlite").execute(statement)]


def assert_kernels_agree_with_nsys(folder, *words):
    theirs = nsys_durations(folder, *words)
    ours = record(folder, *words).rows("SELECT * FROM kernels ORDER BY correlation, start")
    pairs = defaultdict(list)
    for kernel, duration in zip(ours, theirs, strict=True):
        pairs[kernel["name"]].append((kernel["duration"], duration))
    ratios = {}
    for name, durations in pairs.items():
        our_median, their_median = map(statistics.median, zip(*durations, strict=True))
        ratios[name] = our_median / their_median
    print(f"{len(ratios)} medians, {min(ratios.values()):.3f} to {max(ratios.values()):.3f}")
    assert ratios == pytest.approx(dict.fromkeys(ratios, 1), rel=0.05)


@pytest.mark.parametrize("mode", MODES)
def test_kernel_medians_agree_with_nsys(tmp_path, patterns, mode):
    assert_kernels_agree_with_nsys(tmp_path, patterns, mode)


@needs("torch", "torchvision")
def test_kernel_medians_of_training_agree_with_nsys(tmp_path):
    assert_kernels_agree_with_nsys(tmp_path, *IN_RANGE, sys.executable, HERE / "train.py", "30")


def wait_for_kernels(part):
    query = f"SELECT 1 AS enough FROM events WHERE {LINKED_KERNEL} LIMIT 1 OFFSET 100"
    wait_until(lambda: "enough" in warpline("query", "-f", "json", part, query, check=False).stdout)


def test_a_killed_program_keeps_its_gpu_work_up_to_the_last_second(tmp_path, patterns):
    with running("profile", "-o", tmp_path / "run", patterns, "healthy", 10**7) as process:
        part = Report(tmp_path / "run.warpline.part")
        wait_for_kernels(part.path)
        time.sleep(1.5)
        os.kill(int(part.info()["pid"]), signal.SIGKILL)
        assert process.wait(60) == -signal.SIGKILL
    report = Report(tmp_path / "run.warpline")
    last_call = report.value("SELECT max(start) FROM events WHERE kind = 'api'")
    assert last_call - report.value("SELECT max(end) FROM kernels") < 1e9


def test_keep_last_has_the_last_gpu_work(tmp_path, patterns):
    report = record(tmp_path, "--keep-last=1", "--duration=6", patterns, "healthy", 10**7)
    kernels = report.rows("SELECT min(start) AS first, max(end) AS last FROM kernels")[0]
    assert kernels["first"] >= 5e9
    assert kernels["last"] - kernels["first"] > 0.9e9


@shares_gpu
def test_captures_of_a_launched_program(tmp_path, patterns):
    session = f"--session=gpu{os.getpid()}"
    with running("launch", session, patterns, "healthy", 10**7):
        wait_until(lambda: f"gpu{os.getpid()}" in warpline("sessions", "list").stdout)
        for name in ("first", "second"):
            warpline("start", session, "-o", tmp_path / name)
            wait_for_kernels(tmp_path / f"{name}.warpline.part")
            warpline("stop", session)
            assert Report(tmp_path / f"{name}.warpline").count(LINKED_KERNEL) > 100


@shares_gpu
@needs("torch", "torchvision")
def test_training_with_loader_workers(tmp_path):
    report = record(tmp_path, *IN_RANGE, sys.executable, HERE / "train.py", 5)
    ranges = ("step", "data", "forward", "backward", "optimizer")
    assert report.counts("nvtx") == dict.fromkeys(ranges, 5)
    kernels = report.count("kind = 'kernel'")
    assert kernels > 1000
    assert kernels % 5 == 0
    assert report.value("SELECT count(DISTINCT pid) FROM events WHERE kind = 'osrt'") >= 3
    assert_whole(report)


@shares_gpu
@needs("torch")
def test_a_launch_has_its_python_frames(tmp_path):
    report = record(
        tmp_path, "--cudabacktrace=kernel", sys.executable, HERE / "frameworks.py", "add"
    )
    launch = report.events("kind = 'api' AND name LIKE '%Launch%'")[-1]
    functions = [frame["function"] for frame in report.stack(launch)]
    assert functions[-2:] == ["add", "<module>"]
    assert any("at::native" in function for function in functions)


@needs("torch")
def test_a_hang_shows_as_an_unfinished_call(tmp_path):
    command = (sys.executable, HERE / "frameworks.py", "hang")
    report = record(tmp_path, "-c", "cudaProfilerApi", "--duration=1", "--kill=sigkill", *command)
    (wait,) = report.events("kind = 'api' AND name = 'cudaDeviceSynchronize'")
    assert wait["duration"] > 0.5e9


@shares_gpu
@needs("torch", "triton")
def test_torch_compile(tmp_path):
    report = record(tmp_path, *IN_RANGE, sys.executable, HERE / "frameworks.py", "compiled")
    assert report.count("kind = 'kernel' AND name LIKE 'triton%'") == 10
    assert_whole(report)


@shares_gpu
@needs("torch")
@pytest.mark.parametrize(("trigger", "counts"), [("none", [6]), ("cudaProfilerApi", [2, 2, 2])])
def test_a_graph_of_two_streams_in_and_out_of_ranges(tmp_path, trigger, counts):
    options = ("-c", trigger, "--capture-range-end=repeat")
    record(tmp_path, *options, sys.executable, HERE / "frameworks.py", "graphed")
    statement = (
        "SELECT count(*) FROM kernels k JOIN events a ON a.event_id = k.launch_id "
        "WHERE a.name = 'cudaGraphLaunch'"
    )
    assert [Report(path).value(statement) for path in sorted(tmp_path.iterdir())] == counts
    last = Report(max(tmp_path.iterdir()))
    assert last.count("kind = 'memcpy'") == (trigger == "none"), "the copy after the last range"


@shares_gpu
def test_the_bare_driver_with_contexts_that_end(tmp_path):
    report = record(tmp_path, sys.executable, HERE / "frameworks.py", "bare_driver")
    fills, syncs = report.events("kind = 'memset'"), report.events("kind = 'sync'")
    assert [fill["args"]["value"] for fill in fills] == [1, 2]
    assert [sync["args"]["stream"] for sync in syncs] == [fill["stream"] for fill in fills]
    assert_whole(report)


@shares_gpu
def test_a_wait_is_filed_under_the_context_that_it_waits_for(tmp_path):
    report = record(tmp_path, sys.executable, HERE / "frameworks.py", "other_context")
    (fill,) = report.events("kind = 'memset'")
    syncs = report.events("kind = 'sync'")
    assert [sync["args"].get("stream") for sync in syncs] == [fill["stream"], None]
    (recording,) = report.events("name = 'cuEventRecord'")
    assert syncs[1]["args"] == {
        "wait_on_stream": fill["stream"],
        "wait_on_cuda_event_record_corr_id": recording["correlation"],
    }
    assert (
        report.counts("overhead")["Flushing CUPTI (Profiler)"] == 2
    ), "at the release and the exit"
    assert_whole(report)


@needs("torch")
def test_two_nccl_ranks(tmp_path):
    both = 'RANK=0 "$@" & RANK=1 "$@" && wait $!'
    script = (sys.executable, HERE / "two_ranks.py", tmp_path / "store")
    report = record(tmp_path, "sh", "-c", both, "sh", *script)
    if folder := os.environ.get("KEEP_REPORTS"):
        shutil.copy(report.path, Path(folder) / "two-ranks.warpline")
    assert report.count("kind = 'nvtx' AND unfinished") == 0
    starts = report.events("kind = 'nvtx' AND name LIKE '%ncclCommInitRankConfig'")
    reductions = report.events("kind = 'nvtx' AND name LIKE '%ncclAllReduce'")
    assert len(starts) == 2 and len(reductions) >= 2 * 20
    for start in starts:
        assert start["end"] < min(r["start"] for r in reductions if r["pid"] == start["pid"])
    assert sorted(start["args"].get("Rank", -1) for start in starts) == [0, 1], starts
    gradient_bytes = 4 * (1024 + 1) * 1024 * 4
    assert gradient_bytes in {
        r["args"].get("Message size [bytes]") for r in reductions
    }, reductions[0]
    straggler = json.loads(warpline("analyze", "-f", "json", report.path).stdout)["straggler"]
    assert (straggler["rank"], straggler["cause"]["kind"]) == (1, "blocked"), straggler
    line = script[1].read_text().splitlines()[straggler["cause"]["source"]["line"] - 1]
    assert "time.sleep(0.03)" in line


@shares_gpu
@needs("torch")
def test_calls_of_cublas_and_cudnn(tmp_path):
    command = (sys.executable, HERE / "frameworks.py", "libraries")
    report = record(tmp_path, *IN_RANGE, "-t", "cuda,cublas,cudnn", *command)
    if folder := os.environ.get("KEEP_REPORTS"):
        shutil.copy(report.path, Path(folder) / "libraries.warpline")
    calls = report.counts("library")
    assert (calls.get("cublasSgemm_v2"), calls.get("cudnnBackendExecute")) == (3, 3), calls
    assert report.count("kind = 'nvtx'") == 0


@shares_gpu
@needs("jax")
def test_jax(tmp_path):
    report = record(tmp_path, sys.executable, HERE / "frameworks.py", "with_jax")
    assert report.count("kind = 'kernel'") >= 10
    assert_whole(report)


@shares_gpu
@needs("torch")
def test_a_program_with_its_own_profiler_runs_on_and_is_told_why(tmp_path):
    report = record(tmp_path, sys.executable, HERE / "frameworks.py", "own_profiler")
    print(report.result.stderr)
    assert "done" in report.result.stdout
    assert "such as torch.profiler" in report.result.stderr
    assert report.count("kind = 'kernel'") > 0
