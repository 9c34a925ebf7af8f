"""Plays NCCL and other libraries on the stand-ins, with the ranges that NCCL's source makes.

usage: played_nccl.py CUDA_STAND_IN NCCL_STAND_IN CASE
"""

import contextlib
import ctypes
import os
import sys
import time

cuda, nvtx = map(ctypes.CDLL, sys.argv[1:3])
do = cuda.stand_in_do
ID, SIZE = "NCCL communicator ID", "Message size [bytes]"
WORLD, PART, LOCAL = -5, 6, 7
REDUCING, SENDING = b"ncclDevKernel_AllReduce_Sum_bf16_RING_LL", b"ncclDevKernel_SendRecv"


def payload(fields):
    n = len(fields)
    keys = (ctypes.c_char_p * n)(*map(str.encode, fields))
    return n, keys, (ctypes.c_int64 * n)(*fields.values())


@contextlib.contextmanager
def call(name, at_start=(), at_end=(), domain=b"NCCL"):
    nvtx.stand_in_push(domain, name.encode(), *payload(dict(at_start)))
    yield
    nvtx.stand_in_pop(domain, *payload(dict(at_end)))


def make(name, fields):
    with call(name, at_end=fields):
        pass


def launch(name, step=b"launch", gpu=1):
    cuda.stand_in_set_kernel(name, gpu)
    do(step)


def group(calls, *launches):
    make("ncclGroupStart", {})
    for name, fields in calls:
        with call(name, fields):
            pass
    with call("ncclGroupEnd"):
        for each in launches:
            launch(*each)


def reduce(communicator, size, step=b"launch"):
    with call("ncclAllReduce", {ID: communicator, SIZE: size}):
        launch(REDUCING, step)


def begin():
    """Makes communicators and uses them, and only then starts the profiler."""
    do(b"init")
    make("ncclCommInitRankConfig", {ID: WORLD, "No. of ranks": 8, "Rank": 5})
    parent = {"Parent NCCL communicator ID": WORLD, "No. of ranks": 8, "Rank": 5}
    make("ncclCommSplit", {ID: PART} | parent | {"Color": 1, "Key": 1})
    make("ncclCommInitAll", {ID: LOCAL, "No. of devices": 2})
    reduce(WORLD, 1)
    reduce(WORLD, 1)


def calls():
    begin()
    do(b"start")
    reduce(WORLD, 10)
    reduce(PART, 20)
    group([("ncclAllReduce", {ID: WORLD, SIZE: size}) for size in (10, 20)], [REDUCING])
    messages = [(name, {ID: WORLD, SIZE: 40, "Peer rank": 4}) for name in ("ncclSend", "ncclRecv")]
    group(messages[1:], [SENDING])
    group(messages, [SENDING])
    with call("nccl:all_to_all", domain=b"framework"):
        group(messages * 2, [SENDING])
    reduce(WORLD, 50)
    on_each_gpu = [(REDUCING, b"launch", gpu) for gpu in range(2)]
    group([("ncclAllReduce", {ID: LOCAL, SIZE: 60})] * 2, *on_each_gpu)
    group([("ncclAllReduce", {ID: WORLD, SIZE: 70})] * 2, [REDUCING], [REDUCING])
    group([("ncclAllReduce", {ID: each, SIZE: 80}) for each in (WORLD, PART)], [REDUCING])


def graph():
    begin()
    do(b"begin")
    reduce(WORLD, 10, b"node")
    group([("ncclAllReduce", {ID: WORLD, SIZE: size}) for size in (10, 20)], [REDUCING, b"node"])
    do(b"end")
    do(b"instantiate")
    for step in (b"start", b"replay", b"replay", b"replay"):
        do(step)


def stuck():
    """No kernel is recorded from the second collective on, and only rank 0 launches a third."""
    do(b"init")
    rank = int(os.environ["RANK"])
    make("ncclCommInitRank", {ID: WORLD, "No. of ranks": 2, "Rank": rank})
    reduce(WORLD, 10)
    for size in (20, 30)[: 2 - rank]:
        reduce(WORLD, size, b"node")
    do(b"hang")
    time.sleep(1.1)


def before_2_25():
    do(b"init")
    do(b"start")
    with call("ncclSend", {"Bytes": 10, "Peer rank": 1}):
        group([], [SENDING])
    with call("ncclAllReduce", {SIZE: 20}):
        launch(REDUCING)


def libraries():
    for domain in ("cuBLAS", "cuBLASLt", "cuDNN", "NCCL", "mine"):
        level = os.environ.get(f"{domain.upper()}_NVTX_LEVEL")
        if level or domain in ("NCCL", "mine"):
            with call(f"{domain} {level}", domain=domain.encode()):
                pass


globals()[sys.argv[3]]()
