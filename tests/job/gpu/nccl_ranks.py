"""Jobs of NCCL ranks that share one GPU, over loopback. All warm up before they start the profiler.

usage: RANK=R WORLD_SIZE=N python3 nccl_ranks.py CASE FILE, where FILE is new and the same for all.
"""

import os
import sys
import time

import torch
import torch.distributed as dist

RANK, N_RANKS = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
STEPS = 12
GPU = torch.device("cuda", 0)


def ones(*shape, dtype=torch.float32):
    return torch.ones(*shape, dtype=dtype, device=GPU)


def operations():
    other = 1 - RANK
    captured = [ones(n) for n in (2222, 1000, 2000)]

    def reduce_captured():
        dist.all_reduce(captured[0])
        with dist._coalescing_manager():
            dist.all_reduce(captured[1])
            dist.all_reduce(captured[2])

    reduce_captured()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        reduce_captured()

    def step():
        dist.all_reduce(ones(1000))
        half, brain = torch.float16, torch.bfloat16
        dist.all_gather_into_tensor(ones(1000, dtype=brain), ones(500, dtype=brain))
        dist.reduce_scatter_tensor(ones(300, dtype=half), ones(600, dtype=half))
        dist.broadcast(ones(77, dtype=torch.int64), 1)
        dist.reduce(ones(50, dtype=torch.float64), 0)
        dist.all_to_all_single(ones(400), ones(400))
        dist.all_to_all_single(ones(60 + 20 * RANK), ones(70), [30 + 10 * RANK] * 2, [30, 40])
        (dist.recv if RANK else dist.send)(ones(123), other)
        both = [dist.P2POp(way, ones(11), other) for way in (dist.isend, dist.irecv)]
        for work in dist.batch_isend_irecv(both):
            work.wait()
        graph.replay()

    return step


def groups():
    """Rank 0 shares no group with the late one."""
    tensor, _ = dist.new_subgroups_by_enumeration([[0, 1], [2, 3]])
    data, _ = dist.new_subgroups_by_enumeration([[0, 2], [1, 3]])
    weights, x, gathered = ones(256, 256), ones(64, 256), ones(128, 256)

    def step():
        if RANK == 3:
            time.sleep(0.06)  # late in the groups
        dist.all_gather_into_tensor(gathered, x @ weights, group=tensor)
        dist.all_reduce(weights * 2, group=data)

    return step


def sharded():
    from torch.distributed.fsdp import fully_shard

    model = torch.nn.Sequential(*[torch.nn.Linear(256, 256, device=GPU) for _ in range(3)])
    for part in (*model, model):
        fully_shard(part)
    x = ones(512, 256)

    def step():
        if RANK == 0:
            sum(i * i for i in range(1_000_000))  # late in the sharded model
        model(x).sum().backward()

    return step


def pipeline():
    """Rank 0 takes no part, so that the stages' ranks differ from their places in the group."""
    stages = dist.new_group([1, 2, 3])
    weights, x = ones(256, 256), ones(64, 256)

    def step():
        for _ in range(2 * (RANK > 0)):
            if RANK > 1:
                dist.recv(x, RANK - 1, group=stages)
            if RANK == 2:
                torch.cuda.synchronize()
                time.sleep(0.04)  # late in the pipeline
            y = x @ weights
            if RANK < 3:
                dist.send(y, RANK + 1, group=stages)
        if RANK > 0:
            dist.all_reduce(ones(1), group=stages)

    return step


def hang():
    calls = iter(range(100))

    def step():
        if next(calls) == 6 and RANK == 1:
            time.sleep(100)  # never joins
        dist.all_reduce(ones(1000))

    return step


def killed():
    """As by a scheduler, so that nothing can be flushed."""
    import threading

    inner, calls = hang(), iter(range(100))

    def step():
        if next(calls) == 5:
            threading.Timer(3, os.kill, (os.getpid(), 9)).start()
        inner()

    return step


def run(step):
    for number in range(2 + STEPS):
        if number == 2:
            dist.barrier()
            torch.cuda.profiler.start()
        with torch.cuda.nvtx.range("step"):
            step()
            torch.cuda.synchronize()
    torch.cuda.profiler.stop()


# NCCL refuses several ranks on one GPU, unless they seem to be on different hosts.
os.environ.update(
    NCCL_HOSTID=f"host{RANK}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", NCCL_RAS_ENABLE="0"
)
torch.cuda.set_device(GPU)
dist.init_process_group(
    "nccl", f"file://{sys.argv[2]}", world_size=N_RANKS, rank=RANK, device_id=GPU
)
run(globals()[sys.argv[1]]())
dist.barrier()
dist.destroy_process_group()
