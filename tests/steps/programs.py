"""Simulated programs whose steps have no range. Each returns the counts of its steady phases."""

import random

PROGRAMS = {}


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def layer(shape="a"):
    return [
        *("layer_norm", f"gemm_qkv_{shape}", "rotary", f"flash_fwd_{shape}", f"gemm_out_{shape}"),
        *("add", "layer_norm", f"gemm_up_{shape}", "gelu", f"gemm_down_{shape}", "add"),
    ]


def forward(run, shape="a", depth=6, duration=20):
    run.launch(
        "embed", *layer(shape) * depth, "layer_norm", f"gemm_head_{shape}", duration=duration
    )


def backward(run, shape="a", depth=6):
    each = [f"gemm_dx_{shape}", f"gemm_dw_{shape}", "gelu_backward", "norm_backward", "sum"] * 3
    run.launch("loss", "loss_backward", *[*each, "flash_bwd"] * depth, "embed_backward")


def train(run, shape="a"):
    forward(run, shape)
    backward(run, shape)
    run.launch(*["multi_tensor_apply_kernel"] * 3)


def initialize(run):
    for _ in range(40):
        run.upload()
    run.launch(*["normal", "normal", "fill"] * 20, duration=5)


@program
def training(run):
    initialize(run)
    for _ in range(30):
        train(run)
    return [30]


@program
def accumulation(run):
    for _ in range(12):
        for _ in range(4):
            run.upload()
            forward(run)
            backward(run)
        run.launch("clip", "multi_tensor_apply_kernel", "multi_tensor_apply_kernel")
    return [12]


@program
def checkpoints(run):
    for step in range(50):
        train(run)
        for _ in range(70 * (step % 10 == 9)):
            run.download(200)
    return [50]


@program
def logging_in_every_other_step(run):
    for step in range(30):
        train(run)
        if step % 2:
            run.launch("norm", "norm", "stack")
            run.download()
    return [30]


@program
def a_wait_for_each_parameter(run):
    for _ in range(12):
        forward(run)
        backward(run)
        for _ in range(72):
            run.launch("norm", "abs", "max", duration=3)
            run.download()
        run.launch("multi_tensor_apply_kernel")
    return [12]


@program
def a_long_loop_over_parameters(run):
    for _ in range(12):
        forward(run, duration=400)
        for _ in range(300):
            run.launch("lerp", duration=2)
    return [12]


@program
def a_wait_for_each_sample_after_plain_kernels(run):
    for _ in range(12):
        run.launch("advect", "diffuse", "project", duration=2000)
        for _ in range(100):
            run.launch("pick", duration=2)
            run.download()
    return [12]


@program
def evaluation_between_epochs(run):
    for _ in range(4):
        for _ in range(15):
            run.upload()
            train(run)
        for _ in range(5):
            run.upload()
            forward(run)
            run.launch("argmax", "count")
            run.download()
    return [60, 20]


@program
def evaluation_that_never_meets_the_host(run):
    for _ in range(3):
        for _ in range(20):
            train(run)
        for _ in range(6):
            forward(run, depth=8)
            run.launch("argmax", "count")
    return [60, 18]


@program
def a_shape_for_every_batch(run):
    shapes = random.Random(1)
    for _ in range(40):
        run.upload()
        train(run, shapes.randrange(12))
    return [40]


def generate(run, lengths):
    for number, length in enumerate(lengths):
        run.upload()
        run.launch("make_mask")
        for token in range(length):
            forward(run, *(("one", 6, 8) if token else (f"prompt{number % 2}", 6, 60)))
            run.launch("argmax", "append", "is_done")
            run.download()
    return [sum(lengths) - len(lengths), len(lengths)]


@program
def generation(run):
    return generate(run, [12] * 6)


@program
def generation_of_different_lengths(run):
    return generate(run, [9, 30, 17, 5])


@program
def experts_that_wait_in_each_layer(run):
    for _ in range(10):
        run.launch("embed")
        for _ in range(12):
            run.launch(*layer(), "topk")
            run.download()
        run.launch("gemm_head", "argmax")
    return [10]


@program
def only_a_wait_between_passes(run):
    for _ in range(15):
        run.launch(*layer() * 24)
        run.synchronize()
    return [15]


@program
def waits_that_mostly_begin_before_their_kernel(run):
    for step in range(40):
        run.launch("relax", duration=2000)
        run.compute(10 if step in (0, 27) else 0)
        run.synchronize()
    return [40]


@program
def no_kernel_runs_once_in_a_step(run):
    for _ in range(25):
        run.launch("gemm", "relu", "gemm", "relu", "gemm", "softmax", "softmax")
    return [25]


@program
def graph_replays(run):
    for _ in range(40):
        run.replay(["tiny"] * 50)
    return [40]


@program
def a_graph_for_each_layer(run):
    for _ in range(20):
        for _ in range(10):
            run.replay(["gemm", "gelu", "gemm", "add"])
            run.launch("paged_attention")
        run.launch("gemm_head", "sample")
        run.download()
    return [20]


@program
def eager_and_then_replayed(run):
    for _ in range(30):
        forward(run)
        run.synchronize()
    for _ in range(50):
        run.replay(layer() * 6)
        run.synchronize()
    return [50, 30]


@program
def a_solver_that_reads_its_residual(run):
    for step in range(600):
        run.launch("relax")
        if step % 50 == 49:
            run.launch("residual")
            run.download()
    return [600]


@program
def an_inner_solver_in_each_time_step(run):
    for _ in range(25):
        run.launch("advect", "divergence", *["jacobi"] * 40, "project", "boundary")
    return [25]


@program
def chunks_on_three_streams(run):
    for chunk in range(60):
        run.upload(150, stream=10 + chunk % 3)
        run.launch("filter", duration=170, stream=10 + chunk % 3)
    return [60]


@program
def compiling_in_every_step(run):
    tries = random.Random(2)
    for step in range(10):
        run.launch("broadcast")
        for _ in range(tries.randrange(10, 30)):
            run.compile(20_000)
            run.launch("fill", "gemm_fusion", "gemm_fusion", "compare_buffers")
            run.download()
        run.compile(100_000)
        run.launch(f"gemm_{step % 3}", "loop_tanh_fusion", f"gemm_{step % 3}", duration=300)
        run.synchronize()
    return [10]


@program
def tuning_before_the_loop(run):
    for _ in range(200):
        run.compile(2000)
        run.launch("fill", "gemm_fusion", "gemm_fusion", "compare_buffers")
        run.download()
    for _ in range(100):
        run.launch("gemm_fusion_1", "loop_tanh_fusion", "gemm_fusion_2", "input_reduce_fusion")
    return [100]


@program
def one_forward_pass(run):
    initialize(run)
    forward(run, depth=24)
    return []


@program
def one_forward_and_backward_pass(run):
    initialize(run)
    forward(run, depth=12)
    backward(run, depth=12)
    return []


@program
def a_dozen_operations(run):
    run.launch("fill", "gemm", "add", "sort", "add", "fft", "scan", "gemm", "sum", "cast", "add")
    return []


@program
def layer_drop(run):
    r = random.Random(1)
    for _ in range(40):
        d = r.randint(3, 9)
        run.upload()
        forward(run, depth=d)
        backward(run, depth=d)
        run.launch("multi_tensor_apply_kernel")
    return [40]


@program
def lstm_over_sequences_of_any_length(run):
    r = random.Random(2)
    for _ in range(25):
        n = r.randint(10, 200)
        run.upload()
        run.launch(
            "embed",
            *["gemm_ih", "gemm_hh", "lstm_cell"] * n,
            "loss",
            *["lstm_cell_backward", "gemm_dx", "gemm_dw"] * n,
            "multi_tensor_apply_kernel",
        )
        run.download()
    return [25]


@program
def plain_sgd_with_accumulation(run):
    for _ in range(12):
        for _ in range(8):
            run.upload()
            forward(run, depth=2)
            backward(run, depth=2)
            run.download()
        run.launch(*["vectorized_elementwise_kernel<add>"] * 30, *["fill"] * 30)
    return [12]


@program
def batch_norm_ranges(run):
    for _ in range(20):
        run.upload()
        for _ in range(10):
            run.launch("conv_fprop")
            with run.range("batch_norm"):
                run.launch("bn_stats", "bn_apply", "relu")
        backward(run, depth=1)
        run.launch("multi_tensor_apply_kernel")
    return [20]


@program
def filter_ranges(run):
    for _ in range(20):
        run.upload()
        for _ in range(5):
            with run.range("Jupiter filter"):
                run.launch("blur", "sharpen")
        run.launch("gemm_color")
        run.download()
    return [20]


@program
def two_passes_for_each_denoising_step(run):
    for _ in range(25):
        forward(run, depth=8)
        forward(run, depth=8)
        run.launch("guide", "scheduler")
    return [25]


@program
def a_factorization_in_each_time_step(run):
    for _ in range(27):
        run.launch("grow", *["getrf_pivot", "trsm", "gemm"] * 40, "laswp")
    run.launch("mean")
    return [27]
