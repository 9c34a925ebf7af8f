"""A framework for the stand-in's GPU, whose library is the program's first argument."""

import ctypes
import os
import sys

os.environ["NAMED_CALLS"] = (
    "cuLaunchKernelEx cuMemcpyDtoH cuMemcpyHtoD cuCtxSynchronize cuMemAlloc cuMemFree"
    " cuMemcpyHtoD_v2"
)
library = ctypes.CDLL(sys.argv[1])
library.stand_in_do(b"init")
run = library.stand_in_run


def model(*inputs):
    for layer in range(10):
        run(b"cuLaunchKernelEx", 200_000, layer)


def small(*inputs):
    run(b"cuLaunchKernelEx", 1500, 10)


def item(*inputs):
    run(b"cuMemcpyDtoH", 2000, 4)


def download(n_bytes):
    run(b"cuMemcpyDtoH", n_bytes // 2, n_bytes)
    return bytes(n_bytes)


def upload(n_bytes):
    run(b"cuMemcpyHtoD", n_bytes // 10, n_bytes)


def send(data):
    library.stand_in_upload(b"cuMemcpyHtoD_v2", data, ctypes.c_size_t(len(data)))


def scalar():
    run(b"cuMemcpyHtoD", 1000, 8)


def synchronize():
    run(b"cuCtxSynchronize", 0, 0)


def allocate():
    run(b"cuMemAlloc", 1_000_000, 0)


def free():
    run(b"cuMemFree", 500_000, 0)
