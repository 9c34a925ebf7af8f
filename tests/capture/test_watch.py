"""Sampled graphs and `--mode=watch`, on the stand-in for CUPTI. gpu/ has the real thing."""

import json
import signal
import sys
from pathlib import Path

import pytest
from support.project import warpline

from capture.recording import Report, record, running, wait_until

WATCHED = Path(__file__).parent / "programs/watched.py"


@pytest.fixture
def loop(stand_in):
    def words(marker, *rest):
        program = [sys.executable, WATCHED, marker, stand_in, *rest]
        return ["-e", f"WARPLINE_CUPTI={stand_in}", *program]

    return words


def analyze(path, *options):
    return json.loads(warpline("analyze", "-f", "json", *options, path).stdout)


def stats(report, name):
    return json.loads(warpline("stats", "-r", name, "-f", "json", report.path).stdout)


def names(folder):
    return sorted(path.name.removesuffix(".warpline") for path in folder.iterdir())


def watch(folder, *words, **options):
    return record(folder, "--mode=watch", *words, **options)


def only_finding(path):
    (finding,) = analyze(path)["findings"]
    return finding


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
    assert report.value("SELECT count(*) FROM steps") == 103
    assert report.column("SELECT DISTINCT phase FROM steps WHERE phase LIKE 'steady%'") == [
        "steady"
    ]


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
    assert whole.count("kind = 'graph'") == 1000 * (marker == "graph")


@pytest.mark.parametrize("deed", ["compute", "collect", "wait"])
def test_other_stalls_have_their_lines(tmp_path, loop, deed):
    watch(tmp_path, "--watch-baseline=0", *loop("step", 100, f"{deed}@60"))
    finding = only_finding(tmp_path / "run.1.warpline")
    assert finding["source"]["text"].endswith(f"# {deed}")
    assert ("gc.freeze" in finding["cure"]) == (deed == "collect")


def test_the_baseline_has_kernels_and_no_other_gap_is_idle_time(tmp_path, loop):
    report = watch(tmp_path, "--watch-baseline=200ms", "--trigger=none", *loop("step", 2000))
    assert 0 < report.count("kind = 'kernel'") < 3 * 2000
    answer = analyze(report.path)
    assert answer["gpus"] == [] and "busy" not in answer["headline"]
    option = next(word for word in " ".join(answer["notes"]).split() if "--filter-step" in word)
    assert analyze(report.path, option)["gpus"][0]["kernel_ns"] == 3 * 1234
    info = report.info()
    before = f"--filter-time=0/{info['watch_baseline_start_ns']}"
    idle = warpline("stats", "-r", "gpu_idle_sum", "-f", "json", before, report.path).stdout
    assert {row["Cause"] for row in json.loads(idle or "[]")} <= {"unknown"}


def test_a_range_and_a_hang(tmp_path, loop):
    triggers = "--trigger=range:step 3*:150ms,hang:1", "--watch-baseline=0"
    watch(tmp_path, *triggers, *loop("step", 60, "sleep@20", "sleep@30"))
    assert names(tmp_path) == ["run", "run.1"]
    finding = only_finding(tmp_path / "run.1.warpline")
    assert finding["rule"] == "slow-range" and finding["source"]["text"].endswith("# sleep")
    watch(tmp_path, *triggers, *loop("step", 60, "hang@50"))
    finding = only_finding(tmp_path / "run.1.warpline")
    assert finding["rule"] == "standstill" and finding["source"]["text"].endswith("# hang")


@pytest.mark.parametrize("deed", ["crash", "lose_child"])
def test_a_crash(tmp_path, loop, deed):
    status = -signal.SIGABRT if deed == "crash" else 0
    watch(tmp_path, "--trigger=crash", *loop("step", 60, f"{deed}@50"), status=status)
    assert names(tmp_path) == ["run", "run.1"]
    assert Report(tmp_path / "run.1.warpline").info()["watch_cause"] == "crash"


def run_steps(process, deed=""):
    print(deed, file=process.stdin, flush=True)
    assert process.stdout.readline() == "done\n"


def test_snapshot_start_and_stop(tmp_path, loop):
    session = f"--session={tmp_path.name}"
    options = "--mode=watch", "--trigger=none", "--watch-baseline=0", "-o", tmp_path / "run"
    with running("launch", session, *options, *loop("step", 0)) as process:
        run_steps(process)
        assert "run.1.warpline" in warpline("snapshot", session).stderr
        warpline("start", session)
        assert "stop it first" in warpline("snapshot", session, status=1).stderr
        run_steps(process)
        warpline("stop", session)
        run_steps(process)
        process.stdin.close()
        assert process.wait(60) == 0
    assert names(tmp_path) == ["run", "run.1", "run.2"]
    snapshot, trace, whole = (Report(tmp_path / f"run{n}.warpline") for n in (".1", ".2", ""))
    assert (snapshot.count("name = 'Step'"), snapshot.count("kind = 'kernel'")) == (50, 0)
    assert trace.count("kind = 'kernel'") == 150 and "watch_cause" not in trace.info()
    assert "watched" not in trace.diagnostics()
    assert (whole.count("name = 'Step'"), whole.count("kind = 'kernel'")) == (150, 0)


@pytest.mark.parametrize(
    ("limit", "n_saved"),
    [
        ("--watch-interval=0", 3),
        ("--watch-interval=60", 2),
        ("--watch-reports=1", 1),
        ("--watch-disk=1kB", 1),
    ],
)
def test_limits(tmp_path, loop, limit, n_saved):
    """Within the interval, only a far longer stall is saved."""
    options = "--mode=watch", "--trigger=range:step*:150ms", "--watch-interval=0", limit
    session = f"--session={tmp_path.name}"
    with running("profile", session, *options, "-o", tmp_path / "run", *loop("step", 0)) as process:
        for deed in ("sleep", "sleep", "sleep_longer"):
            run_steps(process, deed)
            # A start saves whatever moment is waiting.
            warpline("start", session, "-o", tmp_path / "cancelled")
            warpline("cancel", session)
        process.stdin.close()
        assert process.wait(60) == 0
    assert names(tmp_path) == ["run", *(f"run.{n + 1}" for n in range(n_saved))]


def test_the_ring_forgets_events_but_not_steps(tmp_path, loop):
    session = f"--session={tmp_path.name}"
    options = "--mode=watch", "--trigger=none", "--keep-last=100ms", "--watch-baseline=0"
    with running("profile", session, *options, "-o", tmp_path / "run", *loop("step", 0)) as process:

        def has_forgotten():
            run_steps(process)
            path = warpline("snapshot", session).stderr.split("Report: ")[1].split()[0]
            return int(Report(path).info()["watch_first_step"]) > 1

        wait_until(has_forgotten)
        process.stdin.close()
        assert process.wait(60) == 0
    whole = Report(tmp_path / "run.warpline")
    assert whole.count("name = 'step 1'") == 0 and whole.info()["watch_first_step"] == "1"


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
    assert message in watch(tmp_path, option, "true", status=2).result.stderr


def test_an_earlier_report_is_not_replaced(tmp_path):
    (tmp_path / "run.warpline").write_text("earlier")
    result = warpline("profile", "--mode=watch", "-o", tmp_path / "run", "true", status=1)
    assert "exists already" in result.stderr and names(tmp_path) == ["run"]
