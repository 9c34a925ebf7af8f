"""Operators' FLOPs, bytes and families, against counts that are worked out here from the shapes."""

import itertools
import json

import pytest
from support.findings import analyze
from support.project import warpline
from support.traces import trace

H100 = {"name": "NVIDIA H100 80GB HBM3", "computeMajor": 9, "computeMinor": 0, "numSms": 132}
BF16, FLOAT = "c10::BFloat16", "float"
KERNEL_US = 100


def stats(path, report="operator_gpu_sum"):
    rows = json.loads(warpline("stats", "-q", "-f", "json", "-r", report, path).stdout)
    return [{key: None if cell == "" else cell for key, cell in row.items()} for row in rows]


def operator(name, shapes, element=BF16, *within, **more):
    """`within` has kernels' names and other operators. `at_N` is the scalar at that place."""
    settings = {int(key[3:]): str(more.pop(key)) for key in list(more) if key.startswith("at_")}
    shapes = shapes + [[]] * (max(settings, default=0) + 1 - len(shapes))
    arguments = {
        "Input Dims": shapes,
        "Input type": [element if shape else "" for shape in shapes],
        "Concrete Inputs": [settings.get(place, "") for place in range(len(shapes))],
    }
    arguments |= {key.replace("_", " "): value for key, value in more.items()}
    return ("cpu_op", name if ":" in name else f"aten::{name}", arguments, within or ("kernel",))


def mm(size, element=BF16, *within):
    return operator("mm", [[size, size]] * 2, element, *within)


@pytest.fixture
def run(pytorch_trace):
    """Writes a trace in which each kernel takes as long as the gap after it."""

    def write(*calls, gpu=H100, name="a.json"):
        events, slots = [], itertools.count(1)

        def add(call, depth):
            if isinstance(call, str):
                time = next(slots) * 2 * KERNEL_US
                link = {"correlation": time}
                events.append(("cuda_runtime", "cudaLaunchKernel", time + 20, 2, link))
                events.append(("kernel", call, time + 30, KERNEL_US, link))
                return time, time
            times = [time for part in call[3] for time in add(part, depth + 1)]
            start, end = times[0] + depth, times[-1] + 2 * KERNEL_US - depth
            events.append((call[0], call[1], start, end - start, call[2]))
            return times[0], times[-1]

        for call in calls:
            add(call, 0)
        path = pytorch_trace(name, events)
        whole = json.loads(path.read_text()) | {"deviceProperties": [{"id": 0} | gpu]}
        path.write_text(json.dumps(whole))
        return path

    return write


def counts(row):
    """The FLOPs and the bytes of one call."""
    ns = row["GPU Time (ns)"] / row["Calls"]
    rates = row["TFLOP/s"], row["Bandwidth (MB/s)"]
    return [rate and round(rate * ns * unit) for rate, unit in zip(rates, (1e3, 1e-3), strict=True)]


IMAGE, FILTERS, RESULT = [2, 8, 16, 16], [12, 4, 3, 3], [2, 12, 8, 8]
PASS = 2 * 1536 * 36
QUERY, KEYS = [2, 8, 32, 16], [2, 2, 64, 16]
ATTENTION_BYTES = 2 * (2 * 8192 + 2 * 4096)
FLASH, EFFICIENT = "_scaled_dot_product_flash_attention", "_scaled_dot_product_efficient_attention"
GRID = [10, 20]
COUNTS = {
    "mm": (operator("mm", [[3, 5], [5, 7]]), 210, 2 * (15 + 35 + 21)),
    "addmm": (operator("addmm", [[7], [3, 5], [5, 7]], FLOAT), 231, 4 * (7 + 15 + 35 + 21)),
    "bmm": (operator("bmm", [[4, 3, 5], [4, 5, 7]]), 840, 8 * (15 + 35 + 21)),
    "mv": (operator("mv", [[3, 5], [5]]), 30, 2 * (15 + 5 + 3)),
    "unequal sides": (operator("mm", [[3, 5], [6, 7]]), None, None),
    "complex": (operator("mm", [[3, 3], [3, 3]], "c10::complex<float>"), None, None),
    "grouped convolution": (
        operator(
            "convolution", [IMAGE, FILTERS, [12]], at_3=[2, 2], at_4=[1], at_5=[1], at_6=False
        ),
        PASS + 1536,
        2 * (4096 + 432 + 12 + 1536),
    ),
    "dilated convolution": (
        operator("cudnn_convolution", [IMAGE, FILTERS], at_2=[0, 0], at_3=[1, 1], at_4=[4, 4]),
        PASS,
        2 * (4096 + 432 + 1536),
    ),
    "transposed convolution": (
        operator(
            "convolution", [RESULT, FILTERS], at_3=2, at_4=1, at_5=1, at_6=True, at_7=1, at_8=2
        ),
        PASS,
        2 * (1536 + 432 + 4096),
    ),
    "convolution without settings": (operator("convolution", [IMAGE, FILTERS, [12]]), None, None),
    "a first layer's backward": (
        operator(
            "convolution_backward", [RESULT, IMAGE, FILTERS], at_7=False, at_10=[False, True, False]
        ),
        PASS,
        2 * (1536 + 4096 + 432),
    ),
    "convolution backward": (
        operator("convolution_backward", [RESULT, IMAGE, FILTERS], at_7=False, at_10=[True] * 3),
        2 * PASS + 1536,
        2 * (1536 + 2 * (4096 + 432)),
    ),
    "grouped queries": (
        operator(FLASH, [QUERY, KEYS, KEYS], at_4=False),
        4 * 16 * 32 * 64 * 16,
        ATTENTION_BYTES,
    ),
    "causal from the last": (
        operator(FLASH, [QUERY, KEYS, KEYS], at_4=True),
        4 * 16 * (32 * 64 - 512) * 16,
        ATTENTION_BYTES,
    ),
    "causal from the first": (
        operator(EFFICIENT, [QUERY, KEYS, KEYS], at_6=True),
        4 * 16 * 512 * 16,
        ATTENTION_BYTES,
    ),
    "attention backward": (
        operator("_scaled_dot_product_cudnn_attention_backward", [QUERY] * 4, at_14=False),
        10 * 16 * 32 * 32 * 16,
        8 * 2 * 8192,
    ),
    "unknown mask": (operator(FLASH, [QUERY, KEYS, KEYS]), None, ATTENTION_BYTES),
    "window": (operator("_flash_attention_forward", [QUERY] * 3, at_8=True, at_11=4), None, None),
    "layer norm": (operator("native_layer_norm", [GRID, [], [20], [20]]), 1400, 800),
    "softmax backward": (operator("_softmax_backward_data", [GRID, GRID], FLOAT), 800, 2400),
    "sum": (operator("sum", [GRID], FLOAT), 200, 800),
    "broadcast": (operator("mul", [[10, 1], [20]]), 200, 2 * (10 + 20 + 200)),
    "out": (operator("mul", [GRID] * 3), 200, 1200),
    "expanded": (operator("add_", [GRID, GRID], Input_Strides=[[20, 1], [0, 1]]), 200, 840),
    "promoted": (operator("add", [GRID, GRID], Input_type=[BF16, FLOAT]), 200, 2000),
    "comparison": (operator("lt", [GRID, GRID], "long int"), None, 3400),
    "cast": (operator("copy_", [GRID, GRID], Input_type=[BF16, FLOAT]), None, 1200),
    "foreach": (operator("_foreach_mul_", [[GRID, [5]]] * 2, "TensorList"), 205, None),
    "long list": (operator("_foreach_mul_", [[]], Input_type=["TensorList"]), None, None),
    "a number to a list's power": (
        operator("_foreach_pow", [[], [GRID]], "TensorList"),
        None,
        None,
    ),
    "fused Adam": (
        operator(
            "_fused_adamw_",
            [[]] * 6,
            Input_type=["TensorList"] * 4 + ["ScalarList", "TensorList"],
            List_elements=1000,
            List_type=FLOAT,
        ),
        14000,
        7 * 4000,
    ),
    "unknown": (operator("mine::mm", [[3, 5], [5, 7]]), None, None),
}


def test_counts(run):
    wrong = {}
    for case, (call, *expected) in COUNTS.items():
        (row,) = stats(run(call, call, name=f"{case}.json"))
        if [row["Calls"], *counts(row)] != [2, *expected]:
            wrong[case] = counts(row), expected
    assert not wrong


def test_malformed_inputs_have_empty_cells(run):
    shapes = ["[[3,", [[-3, 5], [5, 7]], [[1.5], "x"], [[[[2]]]], [[2] * 40] * 40, [], 7]
    calls = [
        ("cpu_op", f"aten::{name}", {"Input Dims": shape, "Concrete Inputs": ["["]}, ("kernel",))
        for name in ("mm", "convolution", "add", FLASH)
        for shape in shapes
    ]
    rows = stats(run(*calls))
    assert sum(row["Calls"] for row in rows) == len(calls)
    assert {tuple(counts(row)) for row in rows} == {(None, None)}


def test_a_call_counts_once_with_all_that_it_launches(run):
    copy = operator("copy_", [[8, 8], [8]])
    addmm = operator("addmm", [[8], [8, 8], [8, 8]], BF16, copy, "gemm", "reduce")
    (row,) = stats(run(*[operator("linear", [[8, 8]], BF16, addmm)] * 3))
    assert (row["Operator"], row["Calls"], row["GPU Time (ns)"]) == ("aten::addmm", 3, 900_000)
    assert counts(row)[0] == 64 * 17


def test_autocast_counts_the_product_that_ran(run):
    cast = operator("to", [[8, 8]], FLOAT, operator("copy_", [[8, 8]] * 2))
    rows = stats(run(mm(8, FLOAT, cast, cast, mm(8))))
    found = [(row["Operator"], row["Calls"], row["Arithmetic"]) for row in rows]
    assert found == [("aten::copy_", 2, None), ("aten::mm", 1, "bf16")]


@pytest.mark.parametrize(
    ("gpu", "call", "arithmetic", "peak"),
    [
        (H100, mm(1000), "bf16", 989.4),
        (H100, mm(1000, FLOAT), "fp32", 66.9),
        (H100, mm(1000, FLOAT, "sm90_xmma_gemm_f32f32_tf32f32_f32"), "tf32", 494.7),
        (H100, mm(2000, FLOAT), "tf32", 494.7),
        (H100, mm(1000, "double"), "fp64", 66.9),
        (H100, mm(1000, "c10::Float8_e4m3fn"), "fp8", 1978.9),
        (H100, mm(9000), "bf16", None),
        (H100 | {"numSms": 16}, mm(1000), "bf16", 989.4 * 16 / 132),
        ({"name": "NVIDIA H100 PCIe"}, mm(1000), "bf16", 756),
        ({"name": "NVIDIA A100-SXM4-80GB"}, mm(1000, "signed char"), "int8", 624),
        ({"name": "NVIDIA B200"}, mm(1000), "bf16", 2250),
        ({"name": "NVIDIA L40S"}, mm(1000), "bf16", 366),
        ({"name": "NVIDIA GeForce RTX 4090"}, mm(1000), "bf16", 165.2),
        ({"name": "Tesla T4"}, mm(1000, "c10::Half"), "fp16", 65),
        ({"name": "Tesla T4"}, mm(100), "bf16", None),
        ({"name": "AMD Instinct MI300X"}, mm(1000), "bf16", 1307.4),
        (H100 | {"name": "NVIDIA H20"}, mm(1000), "bf16", None),
        (H100 | {"name": "another"}, mm(1000), "bf16", None),
    ],
)
def test_peaks_are_the_vendors(run, gpu, call, arithmetic, peak):
    (row,) = stats(run(call, gpu=gpu))
    assert row["Arithmetic"] == arithmetic
    share = peak and pytest.approx(100 * row["TFLOP/s"] / peak, rel=0.005, abs=0.05)
    assert row["Of Peak (%)"] == share


def test_what_bounds_an_operator(run):
    product, addition = sorted(
        stats(run(mm(3000), operator("add", [[10_000, 2500]] * 2))), key=lambda row: -row["TFLOP/s"]
    )
    assert (product["Bound"], addition["Bound"]) == ("compute", "memory")
    assert addition["Of Bandwidth (%)"] == pytest.approx(100 * 1.5 / 3.35, abs=0.05)


def test_ranges_of_emit_nvtx_have_flops_but_no_types(run):
    def numbered(number):
        name = f"aten::mm, seq = 1, op_id = {number}, sizes = [[3, 5], [5, 7]], input_op_ids = []"
        return ("user_annotation", name, {}, ("kernel", "kernel"))

    (row,) = stats(run(numbered(1), numbered(2)))
    assert (row["Calls"], counts(row), row["Of Peak (%)"]) == (2, [210, None], None)


def steps(*calls):
    return [("user_annotation", f"ProfilerStep#{number}", {}, calls) for number in range(8)]


def test_a_step_has_its_flops_over_its_whole_time(run):
    path = run(*steps(mm(2000), mm(1000, FLOAT)))
    steady = next(row for row in stats(path, "step_sum") if row["Phase"] == "steady")
    share = 100 * (16 / 989.4 + 2 / 66.9) / 0.4
    middle = stats(path, "step_trace")[3]
    assert list(middle)[-3:] == ["Idle In", "TFLOP/s", "Of Peak (%)"]
    assert (middle["TFLOP/s"], middle["Of Peak (%)"]) == pytest.approx((45, share), abs=0.05)
    assert (steady["TFLOP/s"], steady["Of Peak (%)"]) == pytest.approx((45, share), rel=0.05)


def test_a_step_with_uncounted_products_has_no_rate(run):
    path = run(*steps(mm(2000), operator("mine::product", [[4, 4]], BF16, "my_gemm")))
    rows = stats(path, "step_trace") + stats(path, "step_sum")
    assert {(row["TFLOP/s"], row["Of Peak (%)"]) for row in rows} == {(None, None)}


def test_families_come_from_operators_before_names(run):
    def write(name, *kernels):
        convolution = operator("convolution", [IMAGE, FILTERS], BF16, *kernels)
        return run(*steps(convolution, operator("mine::x", [], BF16, "softmax")), name=name)

    first, second = write("a.json", "sgemm", "ncclKernel"), write("b.json", "mute", "ncclKernel")
    families = {row["family"]: row["count"] for row in analyze(first)["families"]}
    assert families == {"convolution": 8, "communication": 8, "reduction": 8}
    changes = json.loads(warpline("diff", "-f", "json", first, second).stdout)["families"]
    assert {change["name"] for change in changes} == set(families)


@pytest.mark.parametrize(
    ("kernel", "family"),
    [
        ("cupy_add__float32_float32_float32", "elementwise"),
        ("bias_relu", "elementwise"),
        ("linear_relu", "matrix_product"),
        ("QuantizeLinearKernel", "elementwise"),
    ],
)
def test_without_an_operator_the_name_gives_the_family(pytorch_trace, kernel, family):
    path = pytorch_trace("a.json", [("kernel", kernel, 10, 5, {})])
    assert [row["family"] for row in analyze(path)["families"]] == [family]


def test_rates_agree_with_tracelens():
    rows = stats(trace("qwen-h100"))
    for name, shapes, calls, microseconds, rate in [
        ("aten::mm", "[[8944,1024],[1024,2816]]", 48, 4055.3, 610.7),
        ("aten::addmm", "[[1024],[8944,1024],[1024,1024]", 72, 2329.1, 580.2),
        ("aten::mm", "[[8944,2816],[2816,1024]]", 24, 1835.3, 674.6),
        ("aten::mm", "[[8944,1024],[1024,1024]]", 24, 778.1, 578.5),
        (f"aten::{FLASH}", "[[16,16,559,64]", 24, 2722.7, 90.3),
    ]:
        (row,) = [r for r in rows if r["Operator"] == name and r["Shapes"].startswith(shapes)]
        found = row["Calls"], row["GPU Time (ns)"] / 1000, row["TFLOP/s"]
        assert found == pytest.approx((calls, microseconds, rate), rel=0.001)


def test_rocm_numbers_its_gpus_after_its_cpus(run):
    def share(*devices):
        path = run(mm(1000), name=f"{len(devices)}-{len(devices[0]['name'])}.json")
        path.write_text(json.dumps(json.loads(path.read_text()) | {"deviceProperties": devices}))
        return stats(path)[0]["Of Peak (%)"]

    mi300 = {"id": 1, "name": "AMD Instinct MI300X"}
    assert share(mi300) == 1.5
    assert share(mi300, {"id": 2, "name": "AMD Instinct MI210"}) is None
    assert share(H100 | {"id": 1}) is None
