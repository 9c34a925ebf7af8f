"""PyTorch's operators and modules, on real releases. In the suite `wide`.

With OTHER_PYTORCH set to a Python that has PyTorch, that one is tried too.
"""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support.findings import analyze
from support.project import BUILD, TESTS, warpline

from capture.recording import record
from capture.test_causes import capture, check_cause, record_cause

PROGRAM = TESTS / "capture/programs/torch_cases.py"
PYTHONS = {folder.name: folder / "bin/python" for folder in sorted(BUILD.glob("pytorch/*"))}
if "OTHER_PYTORCH" in os.environ:
    PYTHONS["other"] = Path(os.environ["OTHER_PYTORCH"])
ENGINE = "autograd::engine::evaluate_function: "
TIMEOUT = 600


class Run:
    def __init__(self, folder, python):
        self.python = python
        self.trace = folder / "trace.json"
        self.report = record(folder, python, PROGRAM, self.trace, timeout=TIMEOUT)
        self.found = json.loads(self.report.result.stdout)
        assert "are not recorded" not in self.report.result.stderr
        self.operators = self.report.events("kind = 'operator'")
        for event in self.operators:
            if event["value"] is not None:
                event["args"]["Sequence number"] = event["value"]

    def named(self, name):
        return [event for event in self.operators if event["name"] == name]

    def during(self, case, name=None):
        (span,) = self.named(case)
        return [
            event
            for event in (self.named(name) if name else self.operators)
            if span["start"] <= event["start"] and event["end"] <= span["end"] and event != span
        ]

    def modules(self, case, name):
        return [event["args"].get("module") for event in self.during(case, name)]


@pytest.fixture(scope="module", params=PYTHONS)
def python(request):
    return PYTHONS[request.param]


@pytest.fixture(scope="module")
def run(tmp_path_factory, python):
    return Run(tmp_path_factory.mktemp("pytorch"), python)


def test_results_graphs_and_the_profilers_events_stay_the_same(run, tmp_path):
    command = [run.python, PROGRAM, tmp_path / "trace.json"]
    alone = subprocess.run(command, capture_output=True, check=True, timeout=TIMEOUT)
    assert run.found == json.loads(alone.stdout)
    assert run.found["freed"] is True
    assert "aoti_torch" not in run.report.result.stderr


def test_everything_is_whole_and_nothing_is_nvtx(run):
    assert run.report.info()["pytorch_version"] == run.found["version"]
    assert not {"pytorch_unsupported", "events_lost"} & set(run.report.diagnostics())
    assert not [event for event in run.operators if event["unfinished"]]
    assert run.report.count("kind = 'nvtx'") == 0


def test_arguments_are_those_of_pytorchs_profiler(run):
    without_inputs = {
        each["name"] for each in run.during("compared") if "Input Dims" not in each["args"]
    }
    assert not without_inputs & {"aten::mm", "aten::copy_", "aten::to", "TBackward0"}

    def described(event):
        keys = ("Input Dims", "Input type", "Sequence number", "Fwd thread id")
        keys = keys[2:] if event["name"] in without_inputs else keys
        return event["name"], json.dumps([event["args"].get(key) for key in keys])

    events = json.loads(run.trace.read_text())["traceEvents"]
    theirs = Counter(described(event) for event in events if event.get("cat") == "cpu_op")
    ours = Counter(map(described, run.during("compared")))
    # PyTorch gives no shapes for a list of optional tensors.
    assert [name for name, _ in ours - theirs] in ([], ["aten::index"])
    left_out = {name for name, _ in theirs - ours}
    assert {"aten::empty", "aten::as_strided"} <= left_out
    assert not left_out & {"aten::mm", "aten::copy_", "aten::fill_", "aten::cat", "aten::sum"}
    assert run.during("compared", "aten::linear")[0]["args"]["Input Dims"] == [[2, 3], [5, 3], []]


def test_the_same_is_recorded_without_pytorchs_profiler(run):
    """Only then does PyTorch get to skip the views."""

    def described(case):
        keys = ("Input Dims", "Input type", "Input Strides")
        return [
            (each["name"], "Sequence number" in each["args"], *map(each["args"].get, keys))
            for each in run.during(case)
        ]

    assert described("not compared") == described("compared")


def test_what_it_takes_to_count_an_operators_work(run):
    def argument(name, key):
        return run.during("compared", name)[0]["args"].get(key)

    settings = ["", "", "", "[1, 1]", "[10, 0]", "[1, 1]", "False", "[0, 0]", "1"]
    assert argument("aten::convolution", "Concrete Inputs") == settings
    assert argument("aten::scaled_dot_product_attention", "Concrete Inputs")[5] == "True"
    assert argument("aten::linear", "Concrete Inputs") is None
    assert argument("aten::neg", "Input Strides") == [[1, 12, 6, 6, 3, 12]]
    assert argument("aten::linear", "Input Strides") is None
    assert argument("aten::stack", "List elements") == 40 * 6
    assert argument("aten::stack", "List type") == "float"
    assert argument("aten::cat", "List elements") is None


def test_inputs_that_change_from_call_to_call(run):
    def arguments(name, key):
        return [event["args"].get(key) for event in run.during("varying", name)]

    assert arguments("aten::neg", "Input Dims") == 2 * [[[rows, 0]] for rows in range(1, 4500)]
    assert arguments("aten::cos", "Input Dims") == [[[2, 2]], [[2, 2]], [[2, 2]], [[4]], [[2, 2]]]
    assert arguments("aten::cos", "Input Strides") == [None, [[1, 2]], None, None, None]
    assert arguments("aten::cos", "Input type")[1:4] == [["float"], ["double"], ["float"]]
    strides = [settings[3] for settings in arguments("aten::convolution", "Concrete Inputs")]
    assert strides == ["[1, 1]", "[2, 2]", "[1, 1]"]
    assert arguments("aten::cat", "List elements") == [162, 164]


def test_views_without_gradients_are_left_out(run):
    names = [event["name"] for event in run.during("views")]
    assert names == ["aten::ones", "aten::fill_", "aten::reshape", "aten::clone", "aten::copy_"]


def test_shapes_give_way_to_a_thread_that_competes_for_the_gil(tmp_path, python):
    program = """if True:
        import threading, torch
        done, x = False, torch.ones(3)
        def compete():
            while not done:
                pass
        threading.Thread(target=compete).start()
        for _ in range(150):
            x.neg()
        done = True"""
    report = record(tmp_path, python, "-c", program, timeout=TIMEOUT)
    calls = report.events("kind = 'operator' AND name = 'aten::neg'")
    n_without = sum("Input Dims" not in call["args"] for call in calls)
    assert len(calls) == 150 and calls[0]["args"]["Input Dims"] == [[3]]
    assert n_without == report.diagnostics().get("operator_inputs_withheld", {"count": 0})["count"]


def test_a_ragged_tensor_has_no_shape(run):
    assert run.during("ragged", "aten::relu")[0]["args"]["Input Dims"] == [[]]


def test_the_steps_of_training(run):
    names = Counter(event["name"] for event in run.during("training"))
    assert names["Optimizer.step#AdamW.step"] == 2
    assert names["enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"] == 3


@pytest.mark.parametrize(("case", "count"), [("training", 16), ("threads", 160)])
def test_a_backward_operator_has_one_forward_operator(run, case, count):
    def keys(name, thread):
        arguments = [event["args"] for event in run.during(case, name)]
        return sorted((each[thread], each["Sequence number"]) for each in arguments)

    forward = keys("aten::addmm", "Own thread id")
    assert len(set(forward)) == count
    assert keys("AddmmBackward0", "Fwd thread id") == forward
    assert keys(ENGINE + "AddmmBackward0", "Fwd thread id") == forward


def test_an_export_has_the_sequence_numbers_where_pytorch_does(run, tmp_path):
    warpline("export", "-o", tmp_path / "out.json", run.report.path)
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    calls = [each for each in events if each.get("name") == "TBackward0"]
    numbers = [each["args"]["Sequence number"] for each in calls]
    assert sorted(numbers) == sorted(each["value"] for each in run.named("TBackward0")) != []


def test_paths_lead_through_lists_and_sequences(run):
    linear = [f"model.layers.{layer}.mlp.{part}" for layer in range(4) for part in (0, 2)]
    assert run.modules("training", "aten::linear") == 2 * linear
    assert Counter(run.modules("threads", "aten::linear")) == Counter(20 * linear)
    assert run.modules("training", "aten::square") == [None, None]
    assert run.modules("training", "aten::neg").count("Net") == 2


def test_a_shared_module_is_named_for_its_caller(run):
    expected = [f"model.layers.{layer}.activation" for layer in range(4)]
    assert run.modules("training", "aten::sigmoid") == 2 * expected


def test_a_module_that_none_holds_is_named_by_its_class(run):
    assert run.modules("training", "aten::softmax") == 2 * ["model.(Softmax)"]
    assert run.modules("cyclic", "aten::tanh") == ["0.(Tanh)"]


def test_modules_called_outside_their_parents(run):
    expected = ["model.layers.2.mlp.1", "model.layers.1.mlp.1", "Tanh"]
    assert run.modules("outside", "aten::tanh") == expected


def test_a_models_other_methods(run):
    assert run.modules("methods", "aten::cos") == ["Net", "Net"]
    assert run.modules("methods", "aten::sin") == [None]


def test_two_models_have_different_paths(run):
    assert run.modules("rivals", "aten::tanh") == ["0", "Sequential#2.0", "0"]


def test_a_freed_module_leaves_no_name_behind(run):
    assert run.modules("freed", "aten::tanh") == [f"part{i}" for i in range(1500)]


def test_modules_that_run_within_the_backward_pass(run):
    assert run.modules("recomputed", "aten::tanh") == ["1", "1"]


def test_a_forked_child(run):
    calls = run.during("forked", "aten::softplus")
    assert len({event["pid"] for event in calls}) == 2
    assert [event["args"]["module"] for event in calls] == ["0", "0"]
    assert len(run.named("around the fork")) == 1


def test_an_operator_that_throws_ends(run):
    (failed,), (after,) = run.during("failing", "aten::linear"), run.during("failing", "aten::cos")
    assert failed["end"] <= after["start"]
    assert "module" not in after["args"]


def test_a_range_may_end_on_another_thread(run):
    (handed,) = run.during("threads", "handed over")
    assert handed["tid"] == run.named("threads")[0]["tid"]
    assert not handed["args"]


def test_compilations(run):
    graphs, _ = run.found["compiled"]
    spans = run.during("compiled", "torch.compile") or [
        event
        for event in run.during("compiled")
        if event["name"].endswith("compile_inner (dynamo_timed)")
    ]
    assert len(spans) == len(graphs) == 2
    assert run.modules("steady", "aten::neg") == ["Net"]
    # Dynamo 2.4 puts stand-ins for the modules into its graph.
    assert set(run.modules("steady", "aten::linear")) in ({"Net"}, {"(Linear)"})


def test_the_compilation_of_a_backward_pass(run):
    has_timers = int(run.found["version"].split(".")[1]) >= 9
    assert len(run.during("compiled_backward", "torch.compile (backward)")) == has_timers
    assert len(run.during("compiled_backward", ENGINE + "CompiledFunctionBackward")) == 1


def test_the_origin_of_a_graph_that_was_built_before_the_capture(tmp_path, python, stand_in):
    options = ("-c", "cudaProfilerApi", "-e", f"WARPLINE_CUPTI={stand_in}")
    program = (TESTS / "capture/programs/graph_origins.py", stand_in, "torch", 1, 0)
    report = record(tmp_path, *options, python, *program, timeout=TIMEOUT)
    (kernel,) = report.events("kind = 'kernel'")
    keys = ("operator", "module", "Input Dims", "Input type")
    assert [kernel["args"][key] for key in keys] == ["test::launch", "1", [[2, 3]], ["float"]]
    summed = warpline("stats", "-q", "-f", "json", "-r", "operator_gpu_sum", report.path).stdout
    (row,) = json.loads(summed)
    assert (row["Operator"], row["Shapes"], row["Calls"]) == ("test::launch", "[[2,3]]", 1)
    assert any(frame["function"].endswith("forward") for frame in report.stack(kernel))


def test_a_graphs_backward_kernel_has_its_forward_operators_place(tmp_path, python, stand_in):
    options = ("-c", "cudaProfilerApi", "-e", f"WARPLINE_CUPTI={stand_in}")
    path = TESTS / "capture/programs/graph_origins.py"
    report = record(tmp_path, *options, python, path, stand_in, "backward", 1, 0, timeout=TIMEOUT)
    rows = report.rows("SELECT operator, module, source_line FROM kernels ORDER BY module")
    assert [(row["operator"], row["module"]) for row in rows] == [
        ("LaunchBackward", "0"),
        ("LaunchBackward", "1"),
    ]
    lines = path.read_text().splitlines()
    assert all(lines[row["source_line"] - 1].endswith("# the forward operator") for row in rows)


def test_lines_on_a_thread_of_the_backward_pass(tmp_path, python, stand_in):
    path = TESTS / "capture/programs/backward_thread.py"
    report = record(
        tmp_path, "-e", f"WARPLINE_CUPTI={stand_in}", python, path, stand_in, timeout=TIMEOUT
    )
    launches = report.events("name LIKE 'cudaLaunchKernel%'")
    assert [(call["tid"] != call["pid"], report.stack(call)) for call in launches] == 2 * [
        (True, [])
    ]
    lines = path.read_text().splitlines()
    numbers = report.column("SELECT source_line FROM kernels ORDER BY start")
    assert [lines[number - 1].partition("# ")[2] for number in numbers] == ["a view", "the pass"]


@pytest.mark.parametrize("option", ["--pytorch=none", "--python-context=false"])
def test_turning_it_off(tmp_path, python, option):
    report = record(tmp_path, option, python, "-c", "import torch; torch.ones(1)", timeout=TIMEOUT)
    assert report.count("kind = 'operator'") == 0
    assert "pytorch_unsupported" not in report.diagnostics()


@pytest.mark.parametrize("version", ["2.3.1", "2.99.0"])
def test_an_unknown_release_is_explained(tmp_path, python, version):
    program = f"""if True:
        import importlib.util, runpy, sys, types
        folder = importlib.util.find_spec("torch").submodule_search_locations[0]
        version = sys.modules["torch.version"] = types.ModuleType("torch.version")
        vars(version).update(runpy.run_path(folder + "/version.py"), __version__="{version}")
        spec = importlib.util.find_spec("torch")
        torch = sys.modules["torch"] = importlib.util.module_from_spec(spec)
        torch.version = version
        spec.loader.exec_module(torch)
        print(torch.ones(2).sum().item())"""
    report = record(tmp_path, python, "-c", program, timeout=TIMEOUT)
    assert report.result.stdout == "2.0\n"
    assert report.count("kind = 'operator'") == 0
    assert version in report.diagnostics()["pytorch_unsupported"]["message"]


@pytest.mark.parametrize("name", ["checkpoint", "decode-in-main", "recompile-at-first"])
def test_a_finding_names_the_line_that_calls_pytorch(tmp_path, stand_in, name):
    if not PYTHONS:
        pytest.skip("no PyTorch is installed")
    check_cause(capture(tmp_path, stand_in, name, [*PYTHONS.values()][0]), name)


@pytest.mark.parametrize(
    "name", ["padded", "masked-prompts", "masked-and-padded", "padded-targets"]
)
def test_only_the_padding_of_what_the_model_works_on_counts(tmp_path, stand_in, name):
    program = PROGRAM.with_name("padded_batches.py")
    result = analyze(record_cause(tmp_path, stand_in, name, [*PYTHONS.values()][0], program))
    found = [each["summary"] for each in result["findings"] if each["rule"] == "padding"]
    assert len(found) == (name == "padded"), found
    assert all("of 512. On average, a row has a length of 64," in each for each in found)
