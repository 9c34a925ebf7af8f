"""Sampled graphs and `--mode=watch` on a real GPU."""

import json
import sys
from collections import Counter
from pathlib import Path

import pytest
from support.gpu import cuda_program, shares_gpu
from support.project import warpline

from capture.recording import Report, has_gpu, record

STALL = Path(__file__).parent / "stall.py"
N_NODES = 10
TRACED = 0, N_NODES
ESTIMATED = "json_extract(args, '$.end') = 'estimated'"
MIN_SWITCHES = 2000
CLOCK_ERROR_NS = 20_000
pytestmark = pytest.mark.skipif(not has_gpu(), reason="this machine has no NVIDIA GPU")


def replays(report):
    """For each launch of a graph, in order: how many whole graphs and how many kernels it has."""
    work = report.rows(
        "SELECT launch_id, sum(kind = 'graph') AS whole, sum(kind = 'kernel') AS nodes FROM events"
        " WHERE kind IN ('graph', 'kernel') GROUP BY 1"
    )
    by_launch = {row["launch_id"]: (row["whole"], row["nodes"]) for row in work}
    launches = "SELECT event_id FROM events WHERE kind = 'api' AND name LIKE '%GraphLaunch%'"
    return [by_launch.get(launch) for launch in report.column(launches + " ORDER BY start")]


def assert_each_is_seen_once(report, n_replays):
    """Returns the switches between nodes and whole graphs. Only a replay with an estimated end may
    have both its first nodes and a whole graph."""
    seen = replays(report)
    switches = sum((a == TRACED) != (b == TRACED) for a, b in zip(seen, seen[1:], strict=False))
    kinds = Counter(seen)
    n_estimated = report.count(ESTIMATED)
    print(f"{switches} switches; (whole, nodes): {kinds}; estimated: {n_estimated}")
    others = kinds.keys() - {(1, 0), TRACED}
    assert len(seen) == n_replays
    assert all(kind and kind[0] == 1 and kind[1] < N_NODES for kind in others)
    assert sum(kinds[kind] for kind in others) <= n_estimated
    assert "gpu_work_untimed" not in report.diagnostics()
    # A graph's replays follow each other, so a node with a later replay's times would overlap one.
    spans = (
        "SELECT min(start) AS s, max(end) AS e, json_extract(args, '$.graph_id') AS graph,"
        " count(json_extract(args, '$.end')) AS is_estimated FROM events"
        " WHERE kind IN ('graph', 'kernel') GROUP BY launch_id"
    )
    gaps = (
        f"SELECT lead(s) OVER (PARTITION BY graph ORDER BY s) - iif(is_estimated, s, e) AS gap"
        f" FROM ({spans})"
    )
    assert report.value(f"SELECT min(gap) FROM ({gaps})") > -CLOCK_ERROR_NS
    return switches


@pytest.mark.parametrize("how", ["runtime", "driver", "threads", "queued"])
def test_thousands_of_switches_lose_no_replay(tmp_path, how):
    report = record(tmp_path, "--cuda-graph-trace=sampled:2", cuda_program("replays"), how, 10_000)
    assert assert_each_is_seen_once(report, 10_000) >= MIN_SWITCHES
    assert how == "queued" or report.count(ESTIMATED) == 0
    stats = warpline("stats", "-r", "cuda_gpu_kern_sum", "-f", "json", report.path).stdout
    (row,) = json.loads(stats)
    assert row["Scaled Count"] == 10_000 * N_NODES
    assert row["Instances"] == report.count("kind = 'kernel'")


@shares_gpu
def test_a_watch_that_keeps_raising_its_level_loses_no_replay(tmp_path):
    """It changes its level by the clock, so the faster the GPU, the more runs this takes."""
    options = "--mode=watch", "--watch-baseline=1ms", "--keep-last=600", "--trigger=none"
    command = "--cuda-graph-trace=node", cuda_program("replays"), "runtime", 20_000
    total = 0
    while total < MIN_SWITCHES:
        switches = assert_each_is_seen_once(record(tmp_path, *options, *command), 20_000)
        assert switches > 0
        total += switches


@shares_gpu
@pytest.mark.parametrize("mode", ["graph", "sampled"])
def test_a_graph_from_before_the_capture_is_timed_whole(tmp_path, mode):
    options = f"--cuda-graph-trace={mode}", "--capture-range=cudaProfilerApi"
    assert_each_is_seen_once(record(tmp_path, *options, cuda_program("replays"), "runtime", 50), 50)


@pytest.mark.parametrize("mode", ["node", "graph", "sampled"])
def test_the_cost_of_tracing_a_launch_is_the_profilers(tmp_path, mode):
    report = record(tmp_path, f"--cuda-graph-trace={mode}", cuda_program("replays"), "runtime", 500)
    answer = json.loads(warpline("analyze", "-f", "json", report.path).stdout)
    idle = answer["gpus"][0]["idle"]
    of_profiler = sum(part["steady_ns"] for part in idle if part["name"].startswith("Tracing a"))
    of_program = sum(part["steady_ns"] for part in idle if part["name"] == "cudaGraphLaunch")
    print(answer["headline"], of_profiler, of_program)
    assert of_profiler > 0 and answer["steps"]["count"] > 490
    assert not any("cudaGraphLaunch" in finding["summary"] for finding in answer["findings"])


@pytest.mark.parametrize("marker", ["graph", "range", "optimizer"])
def test_a_stall_among_ten_thousand_steps_is_saved_once_with_its_line(tmp_path, marker):
    pytest.importorskip("torch")
    whole = record(tmp_path, "--mode=watch", sys.executable, STALL, marker)
    print(whole.result.stderr)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.1.warpline", "run.warpline"]
    moment = Report(tmp_path / "run.1.warpline")
    (finding,) = json.loads(warpline("analyze", "-f", "json", moment.path).stdout)["findings"]
    print(finding["summary"])
    assert (finding["rule"], finding["source"]["text"]) == (
        "slow-step",
        "time.sleep(0.2)  # the stall",
    )
    # A launch or the optimizer marks only one end of a step.
    assert whole.value("SELECT count(*) FROM steps") == 10_000 - (marker != "range")
    assert "watch_baseline_start_ns" in moment.info()
    if marker == "graph":
        assert moment.count("kind = 'graph'") > 1000
    else:
        assert 0 < moment.count("kind = 'kernel' AND launch_id IS NOT NULL") < 10_000
