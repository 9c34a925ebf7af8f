"""Small uses of PyTorch, JAX and the bare driver. usage: frameworks.py FUNCTION"""

import ctypes
import os
import sys


def add():
    import torch

    x = torch.ones(1024, device="cuda")
    x += x
    torch.cuda.synchronize()


def hang():
    import torch

    torch.cuda._sleep(1)
    torch.cuda.profiler.start()
    torch.cuda._sleep(10**10)  # cycles
    torch.cuda.synchronize()


def libraries():
    import torch

    x, weights = torch.ones(8, 8, 32, 32, device="cuda"), torch.ones(8, 8, 3, 3, device="cuda")
    for number in range(4):
        if number == 1:
            torch.cuda.profiler.start()
        torch.nn.functional.conv2d(x, weights)
        x[0, 0] @ x[0, 1]
        torch.cuda.synchronize()
    torch.cuda.profiler.stop()


def compiled():
    import torch

    function = torch.compile(lambda x: x.sin() + x.cos())
    x = torch.ones(1 << 20, device="cuda")
    function(x)
    torch.cuda.profiler.start()
    for _ in range(10):
        function(x)
    torch.cuda.profiler.stop()


def graphed():
    """As an inference server does: the graph is made at the start, and replayed in each range."""
    import torch

    x = torch.ones(1 << 20, device="cuda")
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.graph(graph):
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            x.add_(1)
        torch.cuda.current_stream().wait_stream(side)
        x.mul_(2)
    for _ in range(3):
        torch.cuda.profiler.start()
        graph.replay()
        torch.cuda.synchronize()
        torch.cuda.profiler.stop()
    assert x[0].item() == 22


def bare_driver():
    """Two contexts, one after the other, each used through the thread's own default stream."""
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name, *arguments):
        assert getattr(driver, name)(*arguments) == 0, name

    context, memory, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t(1 << 20)
    call("cuInit", 0)
    for value in 1, 2:
        call("cuCtxCreate_v2", ctypes.byref(context), 0, 0)
        call("cuMemAlloc_v2", ctypes.byref(memory), size)
        call("cuMemsetD8Async_ptsz", memory, value, size, None)
        call("cuStreamSynchronize_ptsz", None)
        call("cuCtxDestroy_v2", context)


def other_context():
    """Waits for a stream and an event of a context that is not the current one."""
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name, *arguments):
        assert getattr(driver, name)(*arguments) == 0, name

    first, second, memory, stream, event = (ctypes.c_void_p() for _ in range(5))
    size = ctypes.c_size_t(1 << 20)
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(first), 0)
    call("cuCtxSetCurrent", first)
    call("cuMemAlloc_v2", ctypes.byref(memory), size)
    call("cuStreamCreate", ctypes.byref(stream), 0)
    call("cuEventCreate", ctypes.byref(event), 0)
    call("cuMemsetD8Async", memory, 1, size, stream)
    call("cuEventRecord", event, stream)
    call("cuCtxCreate_v2", ctypes.byref(second), 0, 0)
    call("cuStreamSynchronize", stream)
    call("cuEventSynchronize", event)
    call("cuDevicePrimaryCtxRelease_v2", 0)


def with_jax():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    function = jax.jit(lambda x: jax.numpy.tanh(x) * 2)
    x = jax.numpy.ones(1 << 20)
    for _ in range(10):
        x = function(x)
    x.block_until_ready()


def own_profiler():
    import torch

    add()
    with torch.profiler.profile():
        add()
    add()


globals()[sys.argv[1]]()
print("done")
