"""The views of what code costs the GPU, held against the command line's reports."""

import json

import pytest
from support.project import TESTS, warpline
from support.simulated import Program

from ui.harness.figures import ns

N_STEPS, N_LAYERS = 6, 3


def stats(path, report, *options):
    return json.loads(warpline("stats", "-q", "-f", "json", "-r", report, *options, path).stdout)


def about(value):
    """The window shows three digits."""
    return pytest.approx(value, rel=0.006)


def train(path):
    """Layers of a product and an activation, then a head, and a pause after each step."""
    program = Program()

    def within(category, name, body, **arguments):
        start = program.now
        program.now += 1
        body()
        program.add(category, name, start, program.now - start, **arguments)
        program.now += 1

    def call(name, body):
        within("python_function", name, body)

    def operator(module, name, kernel, duration, *shapes):
        inputs = {"Input Dims": shapes, "Input type": ["c10::BFloat16"] * len(shapes)}

        def run():
            within("cpu_op", name, lambda: program.launch(kernel, duration=duration), **inputs)

        call(f"nn.Module: {module}", run)

    def layer(i):
        operator(f"Linear_{i}", "aten::mm", "gemm(half*)", 400, [4096, 4096], [4096, 4096])
        operator(f"GELU_{i}", "aten::gelu", "gelu", 50, [4096, 4096])

    def net():
        for i in range(N_LAYERS):
            call(f"nn.Module: Block_{i}", lambda i=i: call("net.py(5): forward", lambda: layer(i)))
        operator("Linear_9", "aten::mm", "gemm_head", 100, [4096, 4096], [4096, 64])

    def step():
        call("nn.Module: Net_0", net)
        program.synchronize()
        call("run.py(30): pause", lambda: program.compute(700))

    for _ in range(N_STEPS):
        with program.range("step"):
            call("run.py(10): step", step)
    gpu = {"id": 0, "name": "NVIDIA H100 80GB HBM3"}
    content = {"schemaVersion": 1, "deviceProperties": [gpu], "traceEvents": program.events}
    path.write_text(json.dumps(content))
    return path


def test_hotspots_of_an_imported_trace_by_each_weight(window, tmp_path):
    path = train(tmp_path / "train.json")
    lines = {row["Function"]: row for row in stats(path, "source_line_sum")}
    window.open(path).key("ctrl+5")
    whole = sum(row["Self Time (ns)"] for row in stats(path, "python_hotspots"))
    assert ns(window.find(id="chosen_node").text) == about(whole)
    window.click("Functions")

    def times(column):
        return {row["Function"]: ns(row[column]) for row in window.pane.rows}

    assert times("Self Time")["pause"] == about(lines["pause"]["CPU Time (ns)"])
    window.pick(window.find(id="weight"), "Idle Time Caused")
    assert times("Self Time")["pause"] == about(lines["pause"]["Idle Time (ns)"])
    assert times("Total Time")["step"] == about(sum(r["Idle Time (ns)"] for r in lines.values()))
    window.pick(window.find(id="weight"), "GPU Time")
    window.click(window.pane.find("Total Time"))
    assert times("Total Time")["forward"] == about(lines["forward"]["GPU Time (ns)"])
    assert times("Total Time")["aten::mm"] == about(N_STEPS * (N_LAYERS * 400_000 + 100_000))
    window.click("One Step")
    assert times("Total Time")["forward"] == about(N_LAYERS * 450_000)
    window.click(window.pane.lines[0], times=2)
    assert window.timeline.selection.kind == "kernel"


def test_hotspots_follow_the_selection(window, tmp_path):
    window.open(train(tmp_path / "train.json")).key("ctrl+5")
    window.pick(window.find(id="weight"), "GPU Time")
    kernels = [each for each in window.timeline.events if each.kind == "kernel"]
    first = max(kernels, key=lambda each: each.area.width)
    window.click(first)
    assert f"· {first.name} · GPU" in window.find(id="chosen_node").text
    window.click("Top-Down")
    window.key("F6", "Right")
    assert window.timeline.selection.name != first.name
    assert selected(window)["Function"].endswith(window.timeline.selection.name)


def test_a_real_graph_has_modules_and_operators_and_opens_without_its_start_up(window):
    window.open(TESTS / "capture/reports/decode-graph.warpline")
    window.hover(window.timeline.tracks_area.at(0.55, 0.3))
    window.key(*["plus"] * 6)
    names = {(each.row, each.name) for each in window.timeline.events}
    assert names >= {("GPU 0 › Modules", "qkv"), ("GPU 0 › Operators", "aten::addmm")}

    window.key("ctrl+9")
    steady = ns(window.pane.rows[0]["GPU Time"])
    window.click(window.pane.find("Whole Run"))
    assert steady < 0.9 * ns(window.pane.rows[0]["GPU Time"])
    window.click("Steady Steps")
    assert ns(window.pane.rows[0]["GPU Time"]) == steady


def selected(window):
    rows = zip(window.pane.lines, window.pane.rows, strict=True)
    return next(row for line, row in rows if "selected" in line.flags)


def name(row):
    return row["Name"].lstrip("\u2007◦▾▸ ")


def test_the_model_folds_layers_and_is_linked_with_the_timeline(window, tmp_path):
    path = train(tmp_path / "train.json")
    window.open(path).key("ctrl+9")
    product = "aten::mm [[4096,4096],[4096,4096]]"
    assert [name(row) for row in window.pane.rows][:6] == [
        "All GPU work",
        "Net_0",
        "Block_0…2 × 3",
        "Linear_0…2 × 3",
        product,
        "GELU_0…2 × 3",
    ]
    modules = {row["Module"]: row["With Submodules (ns)"] for row in stats(path, "module_sum")}
    blocks = sum(modules[f"Net_0.Block_{i}"] for i in range(N_LAYERS))
    assert ns(window.pane.rows[2]["GPU Time"]) == about(blocks)
    costliest = stats(path, "operator_gpu_sum")[0]
    assert float(window.pane.rows[4]["Of Peak"].rstrip("%")) == about(costliest["Of Peak (%)"])

    window.key("Down", "Down", "Left", "Down", "Return")
    assert name(selected(window)) == "Linear_9" and window.timeline.selection.name == "gemm_head"
    window.key("F6", "Left")
    assert name(selected(window)) == "aten::gelu [[4096,4096]]"
    window.click("One Step")
    assert ns(selected(window)["GPU Time"]) == about(N_LAYERS * 50_000)

    # The product is the point at the top right.
    plot = window.find(id="plot").area
    window.click((plot.x + plot.width - 55, plot.y + 42))
    assert name(selected(window)) == product
    assert f"{costliest['TFLOP/s']:.4g} TFLOP/s" in window.find(id="plot").description


def what_if(path, *options):
    return json.loads(warpline("what-if", "-f", "json", *options, path).stdout)


def test_what_if_a_kernel_module_or_line_were_faster(window, tmp_path):
    path = train(tmp_path / "train.json")

    def check(*options):
        result = what_if(path, *options)
        assert result["predicted_ns"] < 0.95 * result["unprofiled_ns"]
        verdict = window.find(id="answer").texts[0].removeprefix("A step would take about ")
        assert ns(verdict) == about(result["predicted_ns"] / result["steps"])

    window.open(path).key("ctrl+9")
    window.key("Down", "Down")
    window.click(window.pane.find("What If…"))
    check(*(f'--module="Net_0.Block_{i}":2' for i in range(N_LAYERS)))

    window.key("ctrl+8")
    window.click(next(line for line in window.pane.lines if "pause" in line.text))
    window.click(window.pane.find("What If…"))
    window.click("Removed")
    check("--line=run.py:30:inf")

    window.key("ctrl+9", "Return")
    window.click(window.details.find("What If…"))
    window.pick(window.find(id="subject"), "Every gemm")
    check('--kernel="gemm(half*)":inf')
    window.pick(window.find(id="subject"), "Every call of aten::mm")
    check("--operator=aten::mm:inf")
    window.click(next(line for line in window.pane.lines if "gelu" in line.text), times=2)
    assert window.timeline.selection.name == "gelu"

    # Without most launches, nothing shows what the work waited for.
    content = json.loads(path.read_text())
    content["traceEvents"] = [e for e in content["traceEvents"] if e["name"] != "cudaLaunchKernel"]
    (path := tmp_path / "cut.json").write_text(json.dumps(content))
    window.open(path).key("ctrl+f")
    window.type("gemm_head")
    window.key("Escape", "ctrl+i")
    doubts = what_if(path, "--kernel=gemm_head:2")["cant_tell"]
    assert doubts and window.find(id="answer").texts[:2] == ["Warpline can't tell.", doubts[0]]
    assert not any("would take" in text for text in window.pane.texts) and not window.pane.lines


def test_the_model_of_a_training_run_has_its_backward_pass(window, pytorch_trace):
    def operator(name, start, duration, thread):
        link = {"correlation": start}
        return [
            ("cpu_op", name, start, 20, {"Sequence number": 7, "Fwd thread id": thread}),
            ("cuda_runtime", "cudaLaunchKernel", start + 5, 2, link),
            ("kernel", "k", start + 10, duration, link),
        ]

    events = [("python_function", "nn.Module: <b>_0", 0, 50), *operator("aten::mm", 10, 10, 0)]
    window.open(pytorch_trace("a.json", events + operator("MmBackward0", 100, 30, 1))).key("ctrl+9")
    row = window.pane.rows[1]
    assert (name(row), ns(row["Forward"]), ns(row["Backward"])) == ("<b>_0", 10_000, 30_000)


def test_numbered_layers_fold_only_if_they_are_alike(window, pytorch_trace):
    layers = [("0", "aten::mm"), ("1", "aten::relu"), ("2", "aten::mm"), ("fc1", "aten::mm")]
    events = []
    for i, (module, operator) in enumerate(layers):
        link = {"correlation": i + 1}
        events += [
            ("cpu_op", operator, 100 * i, 20, {"module": f"net.{module}"}),
            ("cuda_runtime", "cudaLaunchKernel", 100 * i + 5, 2, link),
            ("kernel", "k", 100 * i + 10, 20 - i, link),
        ]
    window.open(pytorch_trace("a.json", events)).key("ctrl+9")
    names = [name(row) for row in window.pane.rows]
    assert [text for text in names if "::" not in text][1:] == ["net", "0…2 × 2", "1", "fc1"]
