"""The rules for a busy GPU, on made-up steps whose gains are worked out here, and real captures."""

import json
import math

import pytest
from support.findings import analyze, rules
from support.project import TESTS
from support.simulated import H100
from support.traces import OUTSIDE_TRACES, trace

BF16, FLOAT = "c10::BFloat16", "float"
N_STEPS, LAUNCH_US, SHORTEST_US = 6, 5, 1.8
# For each microsecond
BYTES, FP32_FLOPS, BF16_FLOPS = 0.87 * 3350e3, 256 * 132 * 1980, 4096 * 132 * 1830

GOOD_PRODUCT = "nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_TNT"
PLAIN_PRODUCT = "void cutlass::Kernel2<cutlass_80_simt_sgemm_256x128_8x4_nn_align1>(Params)"
TF32_PRODUCT = "sm90_xmma_gemm_f32f32_tf32f32_f32_nn_n_tilesize64x128x32_execute_kernel__5x_cublas"
ODD_PRODUCT = "void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_256x128_tn_align1>(P)"
CONVOLUTION = "sm90_xmma_fprop_implicit_gemm_bf16bf16_bf16f32_f32_nhwckrsc_nhwc_kernel__5x_cudnn"
TO_NHWC = "void cudnn::engines_precompiled::nchwToNhwcKernel<__nv_bfloat16, __nv_bfloat16, float>()"
BATCH_NORM = "void at::native::batch_norm_backward_kernel<c10::BFloat16, float, float, int>(int)"
SOFTMAX = "void softmax_warp_forward<c10::BFloat16, float, 10, false, false>()"
LOG_SOFTMAX = SOFTMAX.replace("false, false", "true, false")
USER, LIBRARY = "/work/model.py(7): gate", "torch/nn/functional.py(90): normalize"


def aten(functor, element=FLOAT):
    return f"void at::native::vectorized_elementwise_kernel<4, at::native::{functor}<{element}> >()"


def kernel(
    name, us, operator=None, shapes=(), element=BF16, within=(), stream=7, strides=None, **launch
):
    """`within` has the Python functions and ranges around it, from the outermost."""
    around = [("python_function" if "py(" in each else "user_annotation", each) for each in within]
    if operator:
        inputs = {"Input Dims": shapes, "Input type": [element] * len(shapes)}
        inputs |= {"Input Strides": strides} if strides else {}
        prefix = "" if operator.startswith("triton_") else "aten::"
        around.append(("cpu_op", prefix + operator, inputs))
    if launch:
        launch = {"grid": [launch["blocks"], 1, 1], "block": [launch["threads"], 1, 1]}
        launch |= {"registers per thread": 16, "shared memory": 0}
    return name, us, around, launch | {"stream": stream}


def product(name, us, m, k, n, element=BF16):
    return kernel(name, us, "mm", [[m, k], [k, n]], element)


BALLAST = kernel(GOOD_PRODUCT, 1000)


@pytest.fixture
def run(pytorch_trace):
    """Analyzes steps of these kernels, which the host waits for only at the end."""

    def write(*kernels, gpu=H100):
        events, host, free = [], 0, 0
        for number, (name, us, around, arguments) in enumerate(kernels * N_STEPS, 1):
            host += LAUNCH_US
            for depth, (category, title, *inputs) in enumerate(around):
                events.append((category, title, host + depth / 10, 4 - depth / 5, *inputs))
            link = {"correlation": number}
            events.append(("cuda_runtime", "cudaLaunchKernel", host + 1, 2, link))
            start = max(host + 4, free)
            events.append(("kernel", name, start, us, link | arguments))
            free = start + us
        events.append(("cuda_runtime", "cudaDeviceSynchronize", host + 5, max(free - host - 4, 1)))
        path = pytorch_trace(f"{len(written)}.json", events)
        written.append(path)
        whole = json.loads(path.read_text()) | {"deviceProperties": [{"id": 0} | gpu]}
        for event in whole["traceEvents"]:
            event["tid"] = event["args"].get("stream", event["tid"])
        path.write_text(json.dumps(whole))
        return analyze(path)

    written = []
    return write


def check(result, rule, left, *words):
    """`left` is the share of the time that remains after the fix."""
    assert rules(result)[:1] == [rule], result["findings"]
    finding = result["findings"][0]
    assert finding["predicted_step_ns"] / finding["step_ns"] == pytest.approx(left, abs=0.005)
    assert finding["predicted_gain_ns"] <= finding["max_gain_ns"]
    assert all(word in finding["summary"] + finding["cure"] for word in words), finding
    return finding


def good(flops, peak, n_bytes):
    return SHORTEST_US + math.hypot(flops / peak, n_bytes / BYTES)


def test_float32_products_get_autocast(run):
    size = 4096
    before = good(2 * size**3, 0.75 * FP32_FLOPS, 12 * size**2)
    after = good(2 * size**3, 0.75 * BF16_FLOPS, 6 * size**2)
    step = product(PLAIN_PRODUCT, before, size, size, size, FLOAT), kernel(aten("Add"), 400)
    finding = check(run(*step), "no-tensor-cores", (after + 300) / (before + 400), "autocast")
    assert finding["changes_results"] and "aten::mm" in finding["summary"]
    assert rules(run(*step, gpu={"name": "A new GPU"})) == []


@pytest.mark.parametrize(
    ("other", "switch"), [("cupy_add__float32_float32_float32", "CUPY_TF32"), ("mine", "cublasSet")]
)
def test_other_frameworks_get_tf32(run, other, switch):
    after = good(2000 * 0.75 * FP32_FLOPS, 0.6 * BF16_FLOPS / 2, 0)
    result = run(kernel(PLAIN_PRODUCT, 2000), kernel(other, 500))
    assert "torch" not in check(result, "no-tensor-cores", (after + 500) / 2500, switch)["cure"]


def test_tf32_can_be_narrowed(run):
    check(run(kernel(TF32_PRODUCT, 1600), kernel(aten("Add"), 400)), "wide-type", 1100 / 2000)


def test_float64_is_brought_up_only_in_python(run):
    step = kernel("cupy_add__float64_float64_float64", 800), kernel("mine(double*)", 200)
    assert check(run(*step), "float64", 0.6, "float32")["changes_results"]
    assert rules(run(kernel("void mine<double>(double*)", 800), kernel("other", 200))) == []


def test_a_solver_is_named_and_not_told_to_use_float32(run):
    solver = kernel("void getrf_pivot<getrf_params_<double, 512> >(int)", 900, within=[USER])
    result = run(solver, kernel("cupy_add__float64_float64_float64", 100))
    assert rules(result) == []
    assert all(word in result["notes"][0] for word in ("90%", "getrf_pivot", "model.py"))


def test_a_call_is_named_only_if_it_is_most_of_the_time_and_unexplained(run):
    def is_named(*step):
        return any("the GPU's work for" in note for note in run(*step)["notes"])

    assert is_named(kernel("a", 600), kernel("b", 400))
    assert not is_named(kernel("a", 400), kernel("b", 300), kernel("c", 300))
    assert not is_named(kernel(PLAIN_PRODUCT, 2000), kernel("mine", 500))


def test_an_odd_size_is_named(run):
    m, k, n = 8192, 768, 50257
    after = good(2 * m * k * n, 0.75 * BF16_FLOPS, 2 * (m * k + k * n + m * n))
    result = run(product(ODD_PRODUCT, 5000, m, k, n), BALLAST)
    check(result, "misaligned-shapes", (after + 1000) / 6000, "from 50257 to 50264")
    left = (5000 * 0.65 * math.sqrt(1 / 8) + 1000) / 6000
    check(run(kernel(ODD_PRODUCT, 5000), BALLAST), "misaligned-shapes", left, "multiples of 8")


def test_an_odd_number_of_rows_is_no_fault(run):
    assert rules(run(product(GOOD_PRODUCT, 600, 8191, 4096, 4096), BALLAST)) == []


def test_layout_and_not_the_librarys_grid(run):
    norm = kernel(BATCH_NORM, 1000, blocks=64, threads=512)
    result = run(kernel(TO_NHWC, 400), kernel(CONVOLUTION, 600), norm)
    check(result, "layout-conversions", 1100 / 2000, "channels_last", "Batch normalization")
    assert rules(result) == ["layout-conversions"]


def test_a_sequence_has_no_channels_last(run):
    shapes = [[8, 64, 4096], [64, 64, 3]]
    assert rules(run(kernel(TO_NHWC, 400, "convolution", shapes), kernel(CONVOLUTION, 600))) == []


def attention(softmax=SOFTMAX, keys=2048):
    scores = [64, 2048, 2048]
    return (
        kernel(GOOD_PRODUCT, 200, "bmm", [[64, 2048, 64], [64, 64, 2048]]),
        kernel(aten("Mul"), 360, "mul", [scores]),
        kernel(softmax, 500, "_softmax", [scores], within=[USER]),
        kernel(GOOD_PRODUCT, 200, "bmm", [[64, 2048, keys], [64, keys, 64]]),
    )


def test_attention_by_hand(run):
    after = good(4 * 64 * 2048**2 * 64, 0.45 * BF16_FLOPS, 2 * 4 * 64 * 2048 * 64)
    result = run(*attention(), BALLAST)
    finding = check(result, "unfused-attention", (after + 1000) / 2260, "537 MB", "scaled_dot")
    assert finding["source"]["function"] == "gate" and not finding["changes_results"]


def test_a_classifier_is_no_attention(run):
    assert rules(run(*attention(keys=1024), BALLAST)) == []
    by_name = [kernel(name, 300) for name in (GOOD_PRODUCT, LOG_SOFTMAX, GOOD_PRODUCT + "2")]
    assert rules(run(*by_name)) == []


def test_a_chain_counts_sooner_in_the_users_own_code(run):
    def chain(function):
        return [
            kernel(aten(name), 200, name, [[2**26]] * n_operands, FLOAT, [USER, function])
            for name, n_operands in [("pow", 1), ("add", 2), ("tanh", 1), ("mul", 2)]
        ]

    after = SHORTEST_US + 2.4 * 2**28 / BYTES
    # No fused kernel is taken to be slower than the slowest that it replaces.
    check(run(*chain(USER), BALLAST), "unfused-chain", (min(after, 200) + 1000) / 1800, "compile")
    assert rules(run(*chain(LIBRARY), BALLAST)) == []


def test_each_turn_of_a_loop_is_a_chain(run):
    turn = [kernel(f"cupy_{name}__float32", 80) for name in ("add", "multiply", "subtract", "exp")]
    check(run(*turn * 5, kernel("mine", 400)), "unfused-chain", 800 / 2000, "up to 4", "cupy.fuse")


def test_the_users_own_elementwise_kernels(run):
    def step(*names, us=200):
        return [kernel(name, us, blocks=2**18, threads=256) for name in names]

    check(run(*step("scale", "shift", "clamp"), BALLAST), "unfused-chain", 0.75, "one kernel")
    assert rules(run(*step("scale", "shift", "clamp", us=900), BALLAST)) == []
    assert rules(run(*step("relax", "relax", "relax"), BALLAST)) == []


def test_jax_is_told_to_jit_only_if_it_does_not(run):
    names = "add", "multiply", "tanh", "divide"
    check(run(*(kernel(f"wrapped_{name}", 80) for name in names)), "unfused-chain", 0.25, "jax.jit")
    assert rules(run(*(kernel(f"loop_{name}_fusion", 80) for name in names))) == []


def loop(sizes, within):
    return [
        kernel(aten(name), 2, name, [[size]], FLOAT, within)
        for size in sizes
        for name in ("mul_", "add_")
    ]


@pytest.mark.parametrize(
    ("within", "fix"), [(USER, "_foreach_lerp_"), ("Optimizer.step#AdamW.step", "fused=True")]
)
def test_a_loop_over_parameters(run, within, fix):
    result = run(kernel(GOOD_PRODUCT, 2), *loop([65536, 256] * 50, [within]))
    check(result, "per-parameter-loop", 21 / 201, "200 kernels", fix)


def test_a_loop_ranks_above_the_launches_although_graphs_gain_more(run):
    layers = [kernel(f"{GOOD_PRODUCT}{layer}", 1) for layer in range(150)]
    result = run(*layers, *loop([65536, 256] * 25, [USER]))
    assert rules(result) == ["per-parameter-loop", "launch-bound"]
    cause, symptom = result["findings"]
    assert cause["predicted_gain_ns"] < symptom["predicted_gain_ns"]


def test_a_solvers_loop_is_not_over_parameters(run):
    result = run(kernel(GOOD_PRODUCT, 2), *loop([65536] * 100, [USER]))
    assert "per-parameter-loop" not in rules(result)


def test_adam_on_lists(run):
    functors = "Mul", "Lerp", "Addcmul", "Sqrt", "Div", "Addcdiv"
    step = [kernel(f"void at::native::multi_tensor_apply_kernel<{f}>()", 100) for f in functors]
    check(run(BALLAST, *step), "unfused-optimizer", (1000 + 0.38 * 600) / 1600, "fused=True")


def test_copies_count_sooner_in_the_users_own_code(run):
    def copy(function):
        name = aten("direct_copy_kernel_cuda")
        return kernel(name, 250, "copy_", [[2**27]] * 2, within=[USER, function])

    check(run(copy(USER), BALLAST), "device-copies", 0.8, "contiguous()", "model.py")
    assert rules(run(copy(LIBRARY), BALLAST)) == []


def test_few_blocks_in_the_users_own_kernel(run):
    small = kernel("relax(float*)", 1000, blocks=33, threads=1024)
    check(run(small, BALLAST), "low-occupancy", 1251.8 / 2000, "a grid size of 33")
    assert rules(run(kernel("relax(float*)", 1000, blocks=264, threads=1024), BALLAST)) == []


def test_streams_that_take_turns(run):
    step = [kernel(f"part{s}", 500, stream=s, blocks=16, threads=256) for s in range(7, 11)]
    check(run(*step), "streams-serialized", 0.25, "4 streams")


def test_the_gradient_of_indexing(run):
    slow = kernel("void (anonymous namespace)::indexing_backward_kernel<float, 4>(long*)", 1000)
    check(run(slow, BALLAST), "slow-indexing", 0.55, "index_select")


def test_an_operator_far_below_both_peaks(run):
    scan = "void at::native::tensor_kernel_scan_outer_dim<float>()"
    after = 2**27 / 3350e3 / 0.4
    result = run(kernel(scan, 4000, "cumsum", [[2**22, 4]], FLOAT), BALLAST)
    check(result, "slow-operator", (after + 1000) / 5000, "aten::cumsum", "1.0% of its bandwidth")
    also_slow = product(GOOD_PRODUCT, 1000, 1024, 1024, 1024)
    assert rules(run(kernel(scan, 4000, "cumsum", [[2**22, 4]], FLOAT), also_slow)) == []


def test_the_real_attention_by_hand():
    """With scaled_dot_product_attention, its step was measured at 1.14 ms."""
    (finding,) = analyze(TESTS / "capture/reports/unfused-attention.warpline")["findings"]
    assert finding["rule"] == "unfused-attention"
    assert finding["predicted_step_ns"] == pytest.approx(1.14e6, rel=0.15)


def test_the_real_fallback_of_attention_is_one_finding():
    """T5 under autocast, which asks for fused attention already."""
    (finding,) = analyze(TESTS / "capture/reports/attention-fallback.warpline")["findings"]
    assert finding["rule"] == "unfused-attention" and "math backend" in finding["cure"]
    assert finding["source"]["line"] == 17


def test_the_real_float32_training():
    """Under autocast, its 30 steps were measured at 569 ms."""
    if not (path := OUTSIDE_TRACES / "captured/fp32.warpline").exists():
        pytest.skip("the capture is not beside the checkout")
    (finding,) = analyze(path)["findings"]
    assert finding["rule"] == "no-tensor-cores"
    assert finding["predicted_step_ns"] == pytest.approx(19e6, rel=0.1)


@pytest.mark.parametrize("name", ["qwen-h100", "vllm-eager-b200", "healthy", "train"])
def test_real_programs_get_no_such_advice(name):
    busy = "unfused-", "misaligned", "layout", "per-", "device-", "float64", "no-tensor", "wide-"
    busy += "low-occupancy", "streams-", "slow-indexing", "slow-operator"
    assert [rule for rule in rules(analyze(trace(name))) if rule.startswith(busy)] == []


def test_a_product_of_which_one_position_is_read(run):
    rows, length, width, words = 16, 512, 1024, 65536
    logits = product(GOOD_PRODUCT, 2000, rows * length, width, words)
    last = kernel(aten("ArgMax"), 10, "argmax", [[rows, words]], strides=[[length * words, 1]])
    after = SHORTEST_US + math.hypot(2000 / length, 2 * width * words / BYTES)
    other = product(GOOD_PRODUCT, 1000, 8192, 8192, 4096)
    check(run(other, logits, last), "unused-results", (after + 1010) / 3010, "only 1,048,576")
    whole = kernel(aten("Exp"), 10, "exp", [[rows, length, words]])
    assert rules(run(other, logits, last, whole)) == []
    # It may be kept for later, or read by a kernel whose inputs are not known.
    assert rules(run(other, logits)) == []
    assert rules(run(other, logits, last, kernel("mine", 10))) == []


def test_a_sort_of_which_the_first_columns_are_read(run):
    sort = kernel("at::native::radixSortKVInPlace", 4000, "sort", [[1024, 40000]], FLOAT)
    first = kernel(aten("Add"), 10, "add", [[1024, 10]], FLOAT, strides=[[40000, 1]])
    after = 14 * 4 * 1024 * 40000 / BYTES
    check(run(sort, first), "unused-results", (after + 10) / 4010, "torch.topk")
    running = kernel(aten("Scan"), 100, "cumsum", [[1024, 40000]], FLOAT)
    assert rules(run(sort, running, first)) == []


def test_a_recurrence_reads_its_input_one_position_at_a_time(run):
    rows, length, width = 256, 64, 4096
    gates = product(GOOD_PRODUCT, 9000, rows * length, 32768, width)
    position = kernel(aten("Add"), 6, "add", [[rows, width]], strides=[[length * width, 1]])
    cell = [kernel(GOOD_PRODUCT, 6, "mm", [[rows, 64], [64, 64]])] * 39
    assert "unused-results" not in rules(run(gates, *[position, *cell] * 10))


@pytest.mark.parametrize("shapes", [[[500], [[40000]]], [[40000]]], ids=["as indices", "as values"])
def test_a_sort_whose_rows_are_read_one_by_one(run, shapes):
    sort = kernel("at::native::radixSortKVInPlace", 4000, "sort", [[64, 40000]], FLOAT)
    first = kernel(aten("Add"), 10, "add", [[64, 10]], FLOAT, strides=[[40000, 1]])
    row = kernel("at::native::index_elementwise_kernel", 10, "index", shapes, FLOAT)
    assert "unused-results" not in rules(run(sort, first, *[row] * 64))


def test_a_list_of_other_tensors_says_nothing_about_a_sort(run):
    sort = kernel("at::native::radixSortKVInPlace", 4000, "sort", [[2**24]], FLOAT)
    part = kernel(aten("Add"), 10, "add", [[2**22]], FLOAT)
    totals = kernel("at::native::CatArrayBatchedCopy", 10, "cat", [[[1]] * 4], FLOAT)
    assert "unused-results" not in rules(run(sort, *[part] * 4, totals))


def passes(lengths, appends=False, weights=((4096, 12288), (4096, 16384), (16384, 4096))):
    for rows in lengths:
        if appends:
            yield kernel("at::native::CatArrayBatchedCopy", 6, "cat", [[[1, rows - 1], [1, 1]]])
        yield from (product(GOOD_PRODUCT, 300, rows, *weight) for weight in weights)


def test_decoding_without_a_cache(run):
    for step in passes(range(2048, 2056), appends=True), passes(range(2048, 2072)):
        assert rules(run(*step))[:1] == ["recomputed-prefix"]


@pytest.mark.parametrize(
    "lengths",
    [
        [512] * 4,
        [512, 640, 768, 896],
        [512, 513, 515, 516],
        range(512, 576, 8),
        [rows for rows in range(512, 536) for _ in range(1 + rows % 3)],
    ],
    ids=["equal", "curriculum", "uneven", "sweep", "sorted data"],
)
def test_rows_that_dont_grow_token_by_token_are_no_prefix(run, lengths):
    assert "recomputed-prefix" not in rules(run(*passes(lengths)))


def test_one_product_with_a_growing_cache_is_no_prefix(run):
    """As in latent attention, or a search in a memory bank."""
    step = passes(range(2048, 2072), appends=True, weights=[(512, 32768)])
    assert "recomputed-prefix" not in rules(run(*step))


def update(name, operator, count):
    within = ["Optimizer.step#AdamW.step"]
    return [kernel(name, 2, operator, [[4096]], FLOAT, within)] * count


def test_an_optimizer_with_many_groups(run):
    step = update(
        "at::native::multi_tensor_apply_kernel<FusedAdamMathFunctor>", "_fused_adamw_", 40
    )
    finding = run(kernel(GOOD_PRODUCT, 2), *step)["findings"][0]
    assert "40 groups" in finding["summary"] and "for each layer" in finding["cure"]


@pytest.mark.parametrize("name", ["triton_poi_fused_0", "triton_for_fused_0"])
def test_a_compiled_optimizer_is_fused_and_has_no_groups(run, name):
    assert "unfused-optimizer" not in rules(run(kernel(GOOD_PRODUCT, 2), *update(name, name, 40)))


def test_one_jit_takes_all_loops_of_an_update(run):
    uneven = [kernel("wrapped_add", 4, blocks=size, threads=128) for size in [8, 800] * 20]
    even = [kernel("wrapped_multiply", 4, blocks=8, threads=128)] * 40
    product = kernel(GOOD_PRODUCT, 200)
    (one,) = run(product, *uneven, product)["findings"]
    (both,) = run(product, *uneven, product, *even)["findings"]
    assert one["rule"] == both["rule"] == "per-parameter-loop"
    assert both["predicted_step_ns"] < one["predicted_step_ns"] + 40 * 4000 * 0.7
