import csv
import io
import json
import statistics

import pytest
from steps.programs import PROGRAMS, forward, train
from support.findings import analyze, rules
from support.project import HAVE_GUI, OUTSIDE_TRACES, TESTS, warpline
from support.simulated import Program
from support.traces import trace


def rows(report, path, *options):
    text = warpline("stats", "-q", "-r", report, "-f", "csv", *options, path).stdout
    return list(csv.DictReader(io.StringIO(text)))


def counts(path):
    return {row["Phase"]: int(row["Count"]) for row in rows("step_sum", path)}


def steady_counts(path):
    """Warm-up steps are of the first phase that the program runs, which is its main one here."""
    found = counts(path)
    steady = [count for phase, count in found.items() if phase.startswith("steady")]
    return [steady[0] + found.get("warm-up", 0), *steady[1:]] if steady else []


@pytest.mark.parametrize("name", PROGRAMS)
def test_steps_without_annotations(name, tmp_path):
    run = Program()
    expected = PROGRAMS[name](run)
    assert steady_counts(run.save(tmp_path / "run.json")) == expected


# The loop's steps, and those that the program runs before it.
@pytest.mark.parametrize(
    ("name", "n_steps", "n_before"),
    [
        ("cupy-round-trip", 50, 5),
        ("unfused-attention", 50, 5),
        ("graph-ranges", 50, 0),
        ("healthy", 100, 5),
        ("checkpoint", 100, 5),
        ("fp32", 30, 5),
        ("gil", 20, 2),
        ("two-ranks", 20, 0),
    ],
)
def test_real_captures(name, n_steps, n_before):
    path = OUTSIDE_TRACES / f"captured/{name}.warpline"
    if name in ("cupy-round-trip", "unfused-attention", "graph-ranges"):
        path = TESTS / f"capture/reports/{name}.warpline"
    if not path.exists():
        pytest.skip("the capture is not beside the checkout")
    assert steady_counts(path) == [n_steps + n_before]
    assert analyze(path)["steps"]["count"] >= n_steps + n_before - 2


@pytest.mark.parametrize(
    ("name", "n_steps"),
    [("train", 14), ("lock", 20), ("double-buffer", 20), ("graph", 20), ("jax", 10)],
)
def test_real_imports(name, n_steps):
    assert steady_counts(trace(name)) == [n_steps]


def annotated(path, outer, inner, n_outer=3, n_inner=10):
    run = Program()
    for _ in range(n_outer):
        with run.range(outer):
            for _ in range(n_inner):
                with run.range(inner):
                    run.upload()
                    train(run)
    return run.save(path)


def test_the_range_that_is_the_step_is_told_from_epochs(tmp_path):
    steps = analyze(annotated(tmp_path / "a.json", "round", "update"))["steps"]
    assert (steps["count"], steps["range"]) == (30, "update")


def test_a_range_that_says_step_is_believed(tmp_path):
    steps = analyze(annotated(tmp_path / "b.json", "iteration", "part"))["steps"]
    assert (steps["count"], steps["range"]) == (3, "iteration")


def test_ranges_around_layers_are_no_steps(tmp_path):
    run = Program()
    for _ in range(8):
        run.upload()
        for _ in range(12):
            with run.range("block"):
                run.launch("gemm", "gelu", "gemm", "add")
        run.launch("gemm_head")
    steps = analyze(run.save(tmp_path / "layers.json"))["steps"]
    assert (steps["count"], steps["range"]) == (8, None)


def launch_within(run, frames, *names):
    start = run.now
    run.now += 2
    run.launch(*names)
    run.now += 2
    for depth, frame in enumerate(frames):
        run.add("python_function", frame, start + depth / 2, run.now - start - depth)


@pytest.mark.parametrize(("n_passes", "expected"), [(1, []), (20, [20])])
def test_modules_show_where_equal_layers_begin_again(n_passes, expected, tmp_path):
    run = Program()
    for _ in range(n_passes):
        for block in range(12):
            frames = f"nn.Module: Block_{block}", "/work/model.py(9): forward"
            launch_within(run, frames, "gemm", "gelu", "add")
    run.launch("mean")
    assert steady_counts(run.save(tmp_path / "layers.json")) == expected


def test_lines_show_where_equal_stages_begin_again(tmp_path):
    run = Program()
    for _ in range(30):
        for stage in range(4):
            launch_within(run, [f"/work/ode.py({10 * stage}): stage{stage}"], "slope", "axpy")
    assert steady_counts(run.save(tmp_path / "stages.json")) == [30]


def test_products_from_one_line_are_steps_and_no_layers(tmp_path):
    run = Program()
    for _ in range(30):
        launch_within(run, ["/work/heat.py(5): advance"], "gemm", "scale", "add")
    run.launch("mean")
    assert steady_counts(run.save(tmp_path / "products.json")) == [30]


def test_a_step_lasts_as_long_as_its_work_when_the_host_runs_ahead(tmp_path):
    run = Program()
    for _ in range(20):
        with run.range("step"):
            run.launch("a", "b", duration=999)
    steps = rows("step_trace", run.save(tmp_path / "ahead.json"))
    assert [int(row["Duration (ns)"]) for row in steps[1:]] == [2_000_000] * 19


def test_a_run_without_gpu_work_has_its_ranges_as_steps(tmp_path):
    run = Program()
    for _ in range(6):
        with run.range("request"):
            run.compute(1000)
    assert counts(run.save(tmp_path / "host.json"))["steady"] == 6


@pytest.fixture(scope="module")
def cold_run(tmp_path_factory):
    """Two slow steps, then 38 whose host sleeps 2 ms, and 9 ms more in the 20th."""
    run = Program(cold=True)
    run.compute(500_000)
    for step in range(1, 41):
        run.launch("load", duration=100)
        run.compute({1: 300_000, 2: 50_000}.get(step, 0))
        run.launch("gemm", "ncclDevKernel_AllReduce", duration=500)
        run.synchronize()
        run.compute(11_000 if step == 20 else 2000)
    run.compute(70_000)
    run.download(400)
    return run.save(tmp_path_factory.mktemp("cold") / "cold.json")


def test_each_step_has_its_figures(cold_run):
    steps = rows("step_trace", cold_run)
    assert [int(row["Step"]) for row in steps] == list(range(1, 41))
    assert [row["Phase"] for row in steps] == ["warm-up"] * 2 + ["steady"] * 38
    for row, after in zip(steps, steps[1:], strict=False):
        assert int(row["Start (ns)"]) + int(row["Duration (ns)"]) == int(after["Start (ns)"])
    for row in steps:
        assert int(row["GPU Busy (ns)"]) == 1_100_000
        assert int(row["GPU Idle (ns)"]) == int(row["Duration (ns)"]) - 1_100_000
        assert (row["Communication (ns)"], row["Launches"]) == ("500000", "3")
    assert max(steps[2:], key=lambda row: int(row["Duration (ns)"]))["Step"] == "20"
    assert {row["Idle Cause"] for row in steps[:-1]} == {"cpu"}


def test_phases_add_up_the_steps(cold_run):
    phases = {row["Phase"]: row for row in rows("step_sum", cold_run)}
    assert list(phases) == ["start-up", "warm-up", "steady", "shut-down"]
    durations = sorted(int(row["Duration (ns)"]) for row in rows("step_trace", cold_run)[2:])
    assert int(phases["steady"]["Median (ns)"]) == statistics.median(durations)
    assert int(phases["steady"]["P95 (ns)"]) == durations[36]
    assert int(phases["steady"]["Total Time (ns)"]) == sum(durations)
    assert int(phases["shut-down"]["Total Time (ns)"]) > 70_000_000
    steps = analyze(cold_run)["steps"]
    assert (steps["count"], steps["median_ns"]) == (38, statistics.median(durations))


def test_the_headline_and_the_idle_table_are_of_the_steady_state(cold_run):
    result = analyze(cold_run)
    assert result["headline"].startswith("38 steps of 3.11 ms (mean 3.35 ms), GPU busy 33% · ")
    steady_idle = sum(int(row["GPU Idle (ns)"]) for row in rows("step_trace", cold_run)[2:])
    assert sum(part["steady_ns"] for part in result["gpus"][0]["idle"]) == steady_idle
    assert result["findings"][0]["cost_ns"] <= steady_idle


def test_what_recurs_in_every_step_is_no_warm_up(tmp_path):
    run = Program(cold=True)
    for _ in range(12):
        run.launch("broadcast")
        run.compile(200_000)
        forward(run)
        run.synchronize()
    path = run.save(tmp_path / "retrace.json")
    assert counts(path)["steady"] == 12
    assert analyze(path)["findings"][0]["cost_ns"] > 11 * 190_000_000


def test_slow_steps_are_found_without_annotations(tmp_path):
    run = Program()
    for step in range(40):
        train(run)
        run.launch("relax", duration=20 + 50_000 * (step % 10 == 5))
        run.synchronize()
    assert "slow-steps" in rules(analyze(run.save(tmp_path / "work.json")))


def test_a_stall_in_some_steps_is_told_by_its_cause(tmp_path):
    run = Program()
    for step in range(40):
        train(run)
        run.synchronize()
        run.compute(50_000 * (step % 10 == 5))
    (finding,) = analyze(run.save(tmp_path / "stalls.json"))["findings"]
    assert finding["rule"] == "host-bound" and "4 times in 40 steps" in finding["summary"]


def test_sql_has_the_same_steps(cold_run):
    query = """SELECT s.step, phase, s.start, s.duration, count(*) AS n FROM steps s
        JOIN kernels k ON k.start >= s.start AND k.start < s.end GROUP BY s.step"""
    found = json.loads(warpline("query", "-f", "json", cold_run, query).stdout)
    assert [list(row.values()) for row in found] == [
        [int(row["Step"]), row["Phase"], int(row["Start (ns)"]), int(row["Duration (ns)"]), 3]
        for row in rows("step_trace", cold_run)
    ]


def test_a_filter_keeps_just_the_work_of_its_steps(tmp_path):
    run = Program()
    for _ in range(20):
        run.launch("a", "b", duration=999)
    path = run.save(tmp_path / "queued.json")
    kernels = rows("cuda_gpu_kern_sum", path, "--filter-step", "5-7")
    assert [row["Instances"] for row in kernels] == ["3", "3"]
    assert [row["Step"] for row in rows("step_trace", path, "--filter-step=5-7")] == ["5", "6", "7"]
    warpline("export", "--filter-step=9", "-o", tmp_path / "one.csv", path)
    with open(tmp_path / "one.csv", newline="") as file:
        assert [row["name"] for row in csv.DictReader(file) if row["kind"] == "kernel"] == [
            "a",
            "b",
        ]


def test_analyze_judges_just_the_chosen_steps(cold_run):
    result = analyze(cold_run, "--filter-step=1")
    assert result["steps"]["count"] == 1 and result["steps"]["phase"] == "warm-up"
    assert result["findings"][0]["cost_ns"] == pytest.approx(302_000_000, rel=0.01)
    assert analyze(cold_run, "--filter-step=2-3")["headline"].startswith("2 steps of 28.1 ms, ")
    result = analyze(cold_run, "--filter-step=21-30")
    assert (result["steps"]["count"], result["gpus"][0]["busy_ns"]) == (10, 11_000_000)


@pytest.mark.skipif(not HAVE_GUI, reason="built without the window")
def test_render_draws_the_chosen_steps(cold_run, tmp_path):
    step = rows("step_trace", cold_run)[9]
    start = int(step["Start (ns)"]) - 1_000_000
    span = f"{start}ns/{start + int(step['Duration (ns)'])}ns"
    warpline("render", "--filter-step=10", "-o", tmp_path / "step.png", cold_run)
    warpline("render", f"--range={span}", "-o", tmp_path / "range.png", cold_run)
    assert (tmp_path / "step.png").read_bytes() == (tmp_path / "range.png").read_bytes()


@pytest.mark.parametrize(
    ("value", "status", "words"),
    [("41", 1, "from 1 to 40"), ("0", 2, "count from 1"), ("9-3", 2, "“9-3”"), ("x", 2, "“x”")],
)
def test_a_bad_filter_is_explained(cold_run, value, status, words):
    result = warpline("stats", f"--filter-step={value}", cold_run, check=False)
    assert result.returncode == status and words in result.stderr


def test_a_run_without_repeats_says_so(tmp_path):
    run = Program()
    PROGRAMS["a_dozen_operations"](run)
    path = run.save(tmp_path / "once.json")
    assert analyze(path)["steps"]["count"] == 0
    assert "no steps" in warpline("analyze", "--filter-step=1", path, check=False).stderr


def test_a_short_loop_after_the_first_load_is_no_tuning(tmp_path):
    run = Program(cold=True)
    run.compile(100)
    for _ in range(33):
        run.launch("synthesize", duration=1400)
        run.download(900)
    assert steady_counts(run.save(tmp_path / "run.json")) == [33]
