"""Sampled graphs and `--mode=watch`, on the stand-in for CUPTI. gpu/ has the real thing."""

import pytest
from support.project import warpline

from capture.recording import Report, record, running
from capture.watching import analyze, names, only_finding, run_steps, stats, watch


def test_sampled_graphs_are_measured_and_scaled(tmp_path, loop):
    report = record(tmp_path, "--cuda-graph-trace=sampled:10", *loop("graph", 103))
    launches = report.column(
        "SELECT event_id FROM events WHERE name = 'cudaGraphLaunch' ORDER BY start"
    )
    traced = report.column("SELECT DISTINCT launch_id FROM events WHERE kind = 'kernel'")
    assert sorted(map(launches.index, traced)) == [0, 1, *range(2, 103, 10)]
    (kernel,) = stats(report, "cuda_gpu_kern_sum")
    assert (kernel["Instances"], kernel["Scaled Count"]) == (3 * 13, 3 * 103)
    assert (kernel["Total Time (ns)"], kernel["Scaled Time (ns)"]) == (3 * 13, 3 * 103)
    assert "Scaled Count" not in stats(report, "cuda_gpu_mem_time_sum")[0]
    assert "unless they are called scaled" in warpline("stats", report.path).stderr
    assert "graph_ends_estimated" not in report.diagnostics()
    assert report.value("SELECT count(*) FROM steps") == 103
    assert report.column("SELECT DISTINCT phase FROM steps WHERE phase LIKE 'steady%'") == [
        "steady"
    ]


def test_no_node_has_the_times_of_a_later_replay(tmp_path, loop):
    report = record(
        tmp_path, "--cuda-graph-trace=sampled:10", "-e", "RUNS_AHEAD=1", *loop("graph", 200)
    )
    assert report.column("SELECT DISTINCT duration FROM events WHERE kind = 'kernel'") == [1]
    assert report.column("SELECT DISTINCT duration FROM events WHERE name = 'Graph 2'") == [3]
    n_estimated = report.count("json_extract(args, '$.end') = 'estimated'")
    assert 0 < n_estimated == report.diagnostics()["graph_ends_estimated"]["count"]
    (kernel,) = stats(report, "cuda_gpu_kern_sum")
    assert kernel["Instances"] > 3 * 10 and kernel["Scaled Count"] == 3 * 200


@pytest.mark.parametrize("mode", ["node", "graph", "sampled"])
def test_the_cost_of_tracing_a_launch_is_the_profilers(tmp_path, loop, mode):
    report = record(tmp_path, f"--cuda-graph-trace={mode}", *loop("graph", 50))
    assert report.count("kind = 'overhead' AND name LIKE 'Tracing a graph%'") == 50
    idle = analyze(report.path)["gpus"][0]["idle"]
    assert {part["cause"] for part in idle if part["name"].startswith("Tracing")} == {"profiler"}
    assert ("graphs_sampled" in report.diagnostics()) == (mode == "sampled")


@pytest.mark.parametrize("marker", ["graph", "step", "request"])
def test_a_stall_is_saved_once_with_its_line(tmp_path, loop, marker):
    whole = watch(tmp_path, "--watch-baseline=0", *loop(marker, 1000, "sleep@700"))
    assert names(tmp_path) == ["run", "run.1"]
    finding = only_finding(tmp_path / "run.1.warpline")
    assert finding["rule"] == "slow-step" and finding["source"]["text"].endswith("# sleep")
    assert finding["summary"].startswith("Step 700 took")
    assert whole.value("SELECT count(*) FROM steps") == 1000 - (marker == "graph")
    assert whole.count("kind = 'kernel' OR name = 'cudaLaunchKernel'") == 0
    assert whole.count("name = 'Graph 2'") == 1000 * (marker == "graph")
    assert "traced no step's GPU work" in warpline("what-if", whole.path, check=False).stderr


@pytest.mark.parametrize("chosen", [[], ["--cuda-graph-trace=node"]])
def test_a_baseline_traces_nodes_only_on_request(tmp_path, loop, chosen):
    options = "--watch-baseline=50ms", "--trigger=none", "--keep-last=600", "-e", "PAUSE=0.0005"
    report = watch(tmp_path, *options, *chosen, *loop("graph", 600))
    n_nodes = report.count("kind = 'kernel'")
    assert report.count("kind = 'memcpy'") > 0 and bool(n_nodes) == bool(chosen)
    assert report.count("name = 'Graph 2'") + n_nodes / 3 == 600


@pytest.mark.parametrize(("mode", "n_whole"), [("sampled", 7), ("graph", 20)])
def test_graphs_are_not_traced_both_ways_for_ever(tmp_path, loop, mode, n_whole):
    report = record(tmp_path, f"--cuda-graph-trace={mode}", *loop("graph", 20, "flood@10"))
    assert report.count("name = 'Graph 2'") == n_whole
    assert ("whole_graphs_stopped" in report.diagnostics()) == (mode == "sampled")


@pytest.mark.parametrize("mode", ["graph", "sampled"])
def test_a_graph_from_before_the_capture_is_timed_whole(tmp_path, loop, mode):
    options = f"--cuda-graph-trace={mode}", "--capture-range=cudaProfilerApi"
    report = record(tmp_path, *options, *loop("graph", 20, "start@10"))
    assert report.count("name = 'Graph 2'") == (10 if mode == "graph" else 7)


def test_a_collective_is_no_step(tmp_path, loop):
    watch(tmp_path, "--watch-baseline=0", *loop("ncclAllReduce", 100))
    assert "“layer”" in warpline("analyze", tmp_path / "run.warpline").stdout


@pytest.mark.parametrize("options", [[], ["--mode=watch"]])
def test_only_a_full_trace_misses_the_work_of_a_launch(tmp_path, loop, options):
    # Work that is launched in a trace's last millisecond may simply have outlasted it.
    words = "-e", "NAMED_CALLS=cudaGraphLaunch", *loop("graph", 20, "lose_work@10", "sleep@15")
    report = record(tmp_path, *options, *words)
    assert ("launches_without_work" in report.diagnostics()) == (not options)


def test_snapshot_start_and_stop(tmp_path, loop):
    session = f"--session={tmp_path.name}"
    options = "--mode=watch", "--trigger=none", "--watch-baseline=0", "-o", tmp_path / "run"
    with running("launch", session, *options, *loop("step", 0)) as process:
        run_steps(process)
        assert "run.1.warpline" in warpline("snapshot", session).stderr
        warpline("start", session)
        assert "stop it first" in warpline("snapshot", session, check=False).stderr
        run_steps(process)
        warpline("stop", session)
        run_steps(process)
        process.stdin.close()
        assert process.wait(60) == 0
    assert names(tmp_path) == ["run", "run.1", "run.2"]
    snapshot, trace, whole = (Report(tmp_path / f"run{n}.warpline") for n in (".1", ".2", ""))
    assert (snapshot.count("name = 'Step'"), snapshot.count("kind = 'kernel'")) == (50, 0)
    assert trace.count("kind = 'kernel'") == 150 and "watch_cause" not in trace.info()
    assert "too few" in warpline("diff", trace.path, whole.path, check=False).stderr
    assert "watched" not in trace.diagnostics()
    assert (whole.count("name = 'Step'"), whole.count("kind = 'kernel'")) == (150, 0)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--trigger=slow-step:1", "a factor above 1"),
        ("--trigger=range:step", "range:NAME:DURATION"),
        ("--trigger=hang:soon", "a duration"),
        ("--trigger=", "slow-step[:FACTOR]"),
        ("--watch-disk=much", "a size"),
        ("--duration=5", "give --duration to `warpline start`"),
        ("--cuda-graph-trace=sampled:0", "sampled:N"),
    ],
)
def test_mistakes(tmp_path, option, message):
    assert message in watch(tmp_path, option, "true", check=False).result.stderr


def test_an_earlier_report_is_not_replaced(tmp_path):
    (tmp_path / "run.warpline").write_text("earlier")
    result = warpline("profile", "--mode=watch", "-o", tmp_path / "run", "true", check=False)
    assert "exists already" in result.stderr and names(tmp_path) == ["run"]
