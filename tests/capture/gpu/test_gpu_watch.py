"""Sampled graphs and `--mode=watch` on a real GPU."""

import json
import sys
from pathlib import Path

import pytest
from support.gpu import cuda_program, shares_gpu
from support.project import warpline

from capture.recording import Report, has_gpu, record

STALL = Path(__file__).parent / "stall.py"
N_NODES = 10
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


def assert_each_is_seen_once(seen, n_replays):
    switches = sum(a != b for a, b in zip(seen, seen[1:], strict=False))
    kinds = {kind: seen.count(kind) for kind in set(seen)}
    print(f"{switches} switches; (whole, nodes): {kinds}")
    assert len(seen) == n_replays and set(seen) == {(1, 0), (0, N_NODES)}
    assert switches >= 1000


@shares_gpu
@pytest.mark.parametrize("how", ["runtime", "driver", "threads", "queued"])
def test_thousands_of_switches_lose_no_replay(tmp_path, how):
    report = record(tmp_path, "--cuda-graph-trace=sampled:2", cuda_program("replays"), how, 5000)
    seen = replays(report)
    assert_each_is_seen_once(seen, 5000)
    assert how == "threads" or seen.count((1, 0)) == 2499
    stats = warpline("stats", "-r", "cuda_gpu_kern_sum", "-f", "json", report.path).stdout
    (row,) = json.loads(stats)
    assert row["Scaled Count"] == 5000 * N_NODES
    assert row["Instances"] == N_NODES * seen.count((0, N_NODES))


def test_a_watch_that_keeps_raising_its_level_loses_no_replay(tmp_path):
    options = "--mode=watch", "--watch-baseline=1ms", "--keep-last=600", "--trigger=none"
    report = record(tmp_path, *options, cuda_program("replays"), "runtime", 30_000)
    assert_each_is_seen_once(replays(report), 30_000)


@shares_gpu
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
    assert 0 < moment.count("kind = 'kernel' AND launch_id IS NOT NULL") < 10_000
    assert marker != "graph" or moment.count("kind = 'graph'") > 1000
