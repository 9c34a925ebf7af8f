"""Backward passes and start-up, in simulated programs."""

import contextlib
import sqlite3

import pytest
from support.findings import analyze, rules
from support.project import warpline
from support.simulated import Program

HEAD, LAYERS = [[10, 512]], [[512, 512]] * 6
ENGINE = "autograd::engine::evaluate_function: "


@contextlib.contextmanager
def scope(run, name, category="cpu_op", **arguments):
    start = run.now
    run.now += 1
    yield
    run.add(category, name, start, run.now - start, **arguments)
    run.now += 1


def operator(run, name, shapes, kernel="at::native::elementwise_kernel"):
    with scope(run, name, **{"Input Dims": [shapes]}):
        run.launch(kernel, duration=5)


def forward(run, numbers):
    with scope(run, "/work/model.py(7): forward", "python_function"):
        for number in numbers:
            with scope(run, "aten::mm", **{"Sequence number": number, "Fwd thread id": 0}):
                run.launch("gemm", duration=100)


def train(path, optimizers, between=lambda run: None):
    """`optimizers` take turns, and each is the list of its tensors' shapes."""
    run = Program()
    for step in range(10):
        with run.range("step"):
            forward(run, range(7 * step, 7 * step + 7))
            for shape in HEAD + LAYERS:
                with scope(run, ENGINE + "MmBackward0"):
                    run.launch("gemm_backward", duration=200)
                name = "torch::autograd::AccumulateGrad"
                with scope(run, ENGINE + name), scope(run, name, **{"Input Dims": [shape]}):
                    run.compute(2)
            between(run)
            with run.range("Optimizer.step#AdamW.step"):
                operator(run, "aten::_fused_adamw_", optimizers[step % len(optimizers)])
    return analyze(run.save(path))


@pytest.mark.parametrize("n_trained", [0, 2])
def test_gradients_beyond_the_trained_layers_are_unused(n_trained, tmp_path):
    (finding,) = train(tmp_path / "probe.json", [HEAD + LAYERS[:n_trained]])["findings"]
    assert finding["rule"] == "unused-gradients"
    assert "7 gradients" in finding["summary"] and f"last {6 - n_trained} " in finding["summary"]
    assert finding["predicted_step_ns"] == pytest.approx((900 + 200 * n_trained) * 1e3, rel=0.05)


@pytest.mark.parametrize(
    "optimizers",
    [[HEAD + LAYERS], [HEAD, LAYERS], [[*HEAD, [6 * 512 * 512]]], [[]]],
    ids=["all trained", "in turns", "flattened", "no shapes"],
)
def test_gradients_that_may_be_used_are_left_alone(optimizers, tmp_path):
    assert rules(train(tmp_path / "used.json", optimizers)) == []


def test_an_update_by_hand_uses_its_gradients(tmp_path):
    def update(run):
        operator(run, "aten::_foreach_add_", LAYERS)

    assert rules(train(tmp_path / "hand.json", [HEAD], update)) == []


def test_a_backward_kernel_has_its_line_however_long_ago_the_forward_pass_was(tmp_path):
    run = Program(cold=True)
    forward(run, range(4))
    run.compute(20_000)
    with scope(run, "/work/train.py(3): learn", "python_function"):
        for number in reversed(range(4)):
            numbers = {"Sequence number": number, "Fwd thread id": 1}
            with scope(run, ENGINE + "MmBackward0", **numbers):
                name = "indexing_backward_kernel<float>"
                run.launch(name, f"other{number}", *[name] * (4 - number), duration=1000)
    run.synchronize()
    first = analyze(run.save(tmp_path / "once.json"))["findings"][0]
    assert (first["rule"], first["source"]["function"]) == ("slow-indexing", "forward")


def test_first_loads_and_allocations_do_not_recur(tmp_path):
    run = Program(cold=True)
    for number in range(8):
        run.call("cudaMalloc", 10_000)
        run.call("cuLibraryLoadData", 20_000)
        run.launch(f"at::native::first_use{number}")
    assert rules(analyze(run.save(tmp_path / "set-up.json"))) == []


@pytest.mark.parametrize(("status", "expected"), [("0", ["host-bound"]), ("143", [])])
def test_the_host_is_not_judged_in_a_run_that_ends_in_its_start_up(status, expected, tmp_path):
    run, report = Program(cold=True), tmp_path / "ended.warpline"
    for number in range(8):
        run.compute(50_000)
        run.launch(f"first_use{number}")
    warpline("import", run.save(tmp_path / "ended.json"), "-o", report)
    with contextlib.closing(sqlite3.connect(report, isolation_level=None)) as database:
        database.execute("INSERT INTO info (key, value) VALUES ('exit_status', ?)", [status])
    result = analyze(report)
    assert rules(result) == expected
    assert ("Ended before any step" in result["headline"]) == (not expected)
