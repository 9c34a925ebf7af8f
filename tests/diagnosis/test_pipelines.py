"""Simulated loops whose host, copies and kernels overlap in different ways. Times are µs."""

import json
import random

import pytest
from support.findings import analyze, rules
from support.project import warpline
from support.simulated import H100, Program
from support.traces import trace

N_FRAMES = 60


def pipeline(path, n_buffers, preparation):
    run = Program()
    for frame in range(N_FRAMES):
        stream = 7 + frame % n_buffers
        with run.range("frame"):
            run.call("cudaStreamSynchronize", max(4, run.free_at.get(stream, 0) - run.now + 2))
            run.compute(preparation)
            run.upload(600, stream)
            run.events[-1]["args"]["bytes"] = 32 << 20
            run.launch("blur", "sharpen", "scale", duration=160, stream=stream)
            run.call("cudaMemcpyAsync")
            run.queue("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 600, stream)
            run.events[-1]["args"]["bytes"] = 32 << 20
    run.synchronize()
    return analyze(run.save(path / f"{n_buffers}.json")), run.now * 1000 / N_FRAMES


def overlap_finding(result):
    return next((f for f in result["findings"] if f["rule"] == "copy-not-overlapped"), None)


def test_one_stream_is_told_to_use_a_second(tmp_path):
    result, _ = pipeline(tmp_path, 1, preparation=100)
    assert "second stream" in overlap_finding(result)["cure"]


def test_two_streams_are_told_to_add_a_buffer_and_that_works(tmp_path):
    result, _ = pipeline(tmp_path, 2, preparation=1000)
    finding = overlap_finding(result)
    assert "Add a buffer" in finding["cure"] and "second stream" not in finding["cure"]
    fixed, step = pipeline(tmp_path, 3, preparation=1000)
    assert overlap_finding(fixed) is None
    assert finding["predicted_step_ns"] == pytest.approx(step, rel=0.1)


def test_a_slow_host_gets_no_advice_on_copies(tmp_path):
    assert overlap_finding(pipeline(tmp_path, 2, preparation=1800)[0]) is None


def what_if(*arguments):
    answer = json.loads(warpline("what-if", "-f", "json", *arguments).stdout)
    return answer["predicted_ns"] / answer["steps"] / 1000


def test_streams_that_the_default_stream_orders(tmp_path):
    run = Program()

    def after_all(stream):
        run.free_at[stream] = max(run.free_at.values(), default=0)
        return stream

    for frame in range(N_FRAMES):
        run.upload(500, after_all(20 + frame % 3))
        run.events[-1]["args"]["bytes"] = 32 << 20
        run.launch("filter", duration=500, stream=after_all(20 + frame % 3))
        run.launch("count", duration=5, stream=after_all(7))
    run.synchronize()
    cure = overlap_finding(analyze(run.save(tmp_path / "run.json")))["cure"]
    assert "default stream" in cure and "Add a buffer" not in cure


@pytest.mark.parametrize(("n_threads", "step"), [(256, 3000), (32, 1000)])
def test_only_small_kernels_come_to_run_side_by_side(tmp_path, n_threads, step):
    run = Program()
    for frame in range(N_FRAMES):
        with run.range("fill"):
            run.compute(3300)
        run.launch("filter", duration=3000, stream=20 + frame % 3)
        run.events[-1]["args"] |= {"grid": [1056, 1, 1], "block": [n_threads, 1, 1]}
        run.events[-1]["args"] |= {"registers per thread": 16, "shared memory": 0}
    run.synchronize()
    path = run.save(tmp_path / "run.json", deviceProperties=[{"id": 0} | H100])
    assert what_if("--range=fill:inf", path) == pytest.approx(step, rel=0.1)


@pytest.mark.parametrize("seed", range(8))
def test_interleaved_streams_keep_their_steps(tmp_path, seed):
    """Each frame is uploaded while the one before is filtered, and each takes about as long."""
    run, chance = Program(), random.Random(seed)
    for _ in range(100):
        run.upload(round(1000 * chance.uniform(0.85, 1.15)), 20)
        run.free_at[21] = max(run.free_at.get(21, 0), run.free_at[20])
        run.launch("filter", duration=round(1000 * chance.uniform(0.85, 1.15)), stream=21)
        run.free_at[22] = max(run.free_at.get(22, 0), run.free_at[21])
        run.call("cudaMemcpyAsync")
        run.queue("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 500, 22)
    run.synchronize()
    result = analyze(run.save(tmp_path / "run.json"))
    assert result["steps"]["count"] >= 98 and "slow-steps" not in rules(result)


def test_a_loop_of_polls_is_a_wait(tmp_path):
    run = Program()
    for _ in range(N_FRAMES):
        run.launch("advance", "collect", duration=900)
        while run.now < run.free_at[7]:
            run.call("cudaEventQuery", 2)
            run.compute(20)
        run.call("cudaEventQuery", 2)
    assert what_if("--kernel=*:3", run.save(tmp_path / "run.json")) == pytest.approx(650, rel=0.1)


def decode(path, launch, host_work):
    run = Program()
    kernels = [f"void at::native::layer_{i % 10}()" for i in range(100)]
    for _ in range(N_FRAMES):
        if launch == "graph":
            run.replay(kernels, duration=10)
        else:
            run.launch(*kernels, duration=10)
        run.download()
        run.compute(host_work)
    return analyze(run.save(path / "run.json"))


def test_reading_each_token_does_not_take_the_graph_away(tmp_path):
    for finding in decode(tmp_path, "graph", 150)["findings"]:
        assert finding["predicted_step_ns"] >= 1e6


@pytest.mark.parametrize("launch", ["graph", "eager"])
def test_host_work_after_a_read_is_not_launching(tmp_path, launch):
    found = rules(decode(tmp_path, launch, 1500))
    assert "host-bound" in found and "launch-bound" not in found


@pytest.mark.parametrize(
    ("call", "words"), [("cudaHostAlloc", "pinned buffers"), ("cudaMalloc", "cudaMallocAsync")]
)
def test_the_advice_on_allocation_fits_the_memory(tmp_path, call, words):
    run = Program()
    for _ in range(N_FRAMES):
        run.call(call, 3000)
        run.launch("scan", "scatter", duration=200)
        run.synchronize()
    [finding] = analyze(run.save(tmp_path / "run.json"))["findings"]
    assert finding["rule"] == "alloc-churn" and words in finding["cure"]


def test_polls_between_operators_are_no_wait(tmp_path):
    run = Program()
    for _ in range(N_FRAMES):
        run.launch("advance", "collect", duration=1400)
        for _ in range(30):
            run.add("cpu_op", "aten::add", run.now, 95)
            run.compute(96)
            run.call("cudaEventQuery", 2)
    run.synchronize()
    assert what_if("--kernel=*:4", run.save(tmp_path / "run.json")) > 2800


def test_steps_with_more_of_everything_are_slow_in_one_stream(tmp_path):
    run = Program()
    for step in range(100):
        run.launch("load")
        run.launch(*["attn", "ffn"] * (20 if step % 10 == 5 else 4), duration=200)
        run.launch("adam_update")
        run.synchronize()
    assert rules(analyze(run.save(tmp_path / "run.json"))) == ["slow-steps"]


@pytest.mark.parametrize(("factor", "step"), [("100", 5000), ("inf", 3000)])
def test_only_code_that_is_removed_stops_waiting(tmp_path, factor, step):
    run = Program()
    for _ in range(N_FRAMES):
        run.compute(2000)
        run.launch("filter", duration=3000)
        with run.range("log"):
            run.download()
    path = run.save(tmp_path / "run.json")
    assert what_if(f"--range=log:{factor}", path) == pytest.approx(step, rel=0.05)


def loop_with_pauses(path, pause_of_step, cold=True):
    run = Program(cold)
    for step in range(N_FRAMES):
        with run.range("frame"):
            run.launch("filter", "blur", duration=1500)
            run.synchronize()
            run.compute(pause_of_step(step))
    return analyze(run.save(path / "run.json"))


@pytest.mark.parametrize(
    ("period", "cold", "is_set_up"), [(99, True, True), (20, True, False), (99, False, False)]
)
def test_only_a_single_early_pause_is_warm_up(tmp_path, period, cold, is_set_up):
    result = loop_with_pauses(tmp_path, lambda step: 500_000 * (step % period == 2), cold)
    assert rules(result) == ([] if is_set_up else ["host-bound"])


@pytest.mark.parametrize(
    ("pause_of_step", "grows"),
    [(lambda step: 300 * step, True), (lambda step: 3000 if step < 30 else 9000, False)],
)
def test_work_that_keeps_growing_is_said_to(tmp_path, pause_of_step, grows):
    first = loop_with_pauses(tmp_path, pause_of_step)["findings"][0]
    assert (first["rule"], "It grows" in first["summary"]) == ("host-bound", grows)


def python_call(run, name, duration):
    run.add("python_function", name, run.now, duration)
    run.compute(duration)


def saving_loop(path, n_steps, after_step):
    run = Program()
    for step in range(n_steps):
        with run.range(f"ProfilerStep#{step}"):
            run.launch("filter", "blur", duration=4000)
            run.synchronize()
            after_step(run, step)
    return analyze(run.save(path / "run.json"))


def test_a_slow_last_step_is_no_finding_of_its_own(tmp_path):
    def save(run, step):
        python_call(run, "torch/serialization.py(1100): _save", 80_000 * (step % 5 == 4))

    assert rules(saving_loop(tmp_path, 10, save)) == ["checkpoint"]
    steps = warpline("stats", "-q", "-f", "json", "-r", "step_trace", tmp_path / "run.json").stdout
    assert [step["Idle Cause"] for step in json.loads(steps)][4::5] == ["cpu", ""]


def test_successive_recordings_of_a_process_are_said_to_be(tmp_path):
    run = Program()
    for cycle in range(2):
        run.events = []
        run.launch(*["filter"] * 20, duration=1000)
        run.synchronize()
        run.save(tmp_path / f"{cycle}.json")
    assert "successive recordings" in " ".join(analyze(tmp_path)["notes"])


@pytest.mark.parametrize(
    ("call", "rule"),
    [
        ("<built-in function collect>", "garbage-collection"),
        ("<built-in method write of _io.TextIOWrapper object at 0x7f00>", "blocking-output"),
    ],
)
def test_figures_for_a_step_are_those_of_whole_steps(tmp_path, call, rule):
    first = saving_loop(tmp_path, 4, lambda run, _: python_call(run, call, 8000))["findings"][0]
    assert first["rule"] == rule and "8.00 ms a step" in first["summary"]
    assert (first["step_ns"], first["predicted_step_ns"]) == pytest.approx((16e6, 8e6), rel=0.01)


def test_a_traced_function_has_only_its_own_time(tmp_path):
    def work(run, _):
        run.compute(1500)
        python_call(run, "train.py(5): small", 4000)
        run.compute(1500)

    idle = saving_loop(tmp_path, 10, work)["gpus"][0]["idle"]
    assert sum(part["ns"] for part in idle if "small" in part["name"]) == 9 * 4_000_000


def test_the_time_before_the_next_upload_is_no_round_trip():
    """A replay ends at that upload. Each step blocks for 75 ms, of which a kernel takes 18."""
    result = analyze(trace("saxpy-mpi-2022"))
    (copies,) = [each for each in result["findings"] if each["rule"] == "pageable-copy"]
    assert "for 74.9 ms a step" in copies["summary"] and "host-round-trip" not in rules(result)
    assert copies["step_ns"] - copies["predicted_step_ns"] < 57e6


def test_a_stall_within_the_last_step_counts(tmp_path):
    run = Program()
    for step in range(5):
        with run.range(f"ProfilerStep#{step}"):
            run.launch("filter", duration=4000)
            python_call(run, "torch/serialization.py(1100): _save", 300_000 * (step == 4))
            run.launch("blur", duration=4000)
            run.synchronize()
            run.compute(6000)
    assert rules(analyze(run.save(tmp_path / "run.json")))[0] == "checkpoint"


@pytest.mark.parametrize(
    ("inner", "words"),
    [("_next_index", "sampler runs in the main process"), ("__init__", "persistent_workers")],
)
def test_only_workers_count_as_starting_workers(tmp_path, inner, words):
    def begin_epoch(run, _):
        loader = "torch/utils/data/dataloader.py"
        run.add("python_function", f"{loader}(400): _get_iterator", run.now - 1, 9002)
        python_call(run, f"{loader}(700): {inner}", 9000)
        run.compute(2)

    assert words in saving_loop(tmp_path, 10, begin_epoch)["findings"][0]["cure"]
