"""Loops with one planted cause each, on the stand-in's GPU. usage: planted_causes.py LIBRARY CASE

A comment with the case's name marks its line. `framework` stands for the installed package through
which a program uses its GPU; test_causes.py installs it.
"""

import contextlib
import ctypes
import gc
import logging
import os
import queue
import socket
import subprocess
import sys
import threading
import time

import framework as gpu

CASES = {}


def case(function):
    CASES[function.__name__.replace("_", "-")] = function
    return function


def train(n_steps=20):
    for step in range(n_steps):
        gpu.model()
        yield step
    gpu.synchronize()


@case
def healthy():
    for step in train(40):
        if step % 10 == 9:
            print(step, gpu.item(), flush=True)


@case
def healthy_jax():
    """Setting up compiles once for each shape, and the loop no more."""
    import jax

    for size in range(7):
        gpu.small(jax.jit(len)(jax.numpy.ones(size)))
    for _ in train(40):
        pass


@case
def grad_norms():
    history = []
    for _ in train():
        for _ in range(100):
            history.append(gpu.item(gpu.small()))  # grad-norms
        gpu.item()


@case
def garbage():
    index = [{"id": i, "tags": [i]} for i in range(100_000)]
    for step in train():
        gpu.item()
        if step % 5 == 2:
            gc.collect()  # garbage
    return index


@case
def gil():
    def score():
        while True:
            sum(i * i for i in range(200_000))  # gil

    threading.Thread(target=score, daemon=True).start()
    for _ in train(12):
        gpu.item()


@case
def checkpoint():
    import torch

    for step in train():
        if step % 5 == 2:
            state = [gpu.download(2_000_000) for _ in range(4)]
            torch.save([torch.zeros(len(part)) for part in state], "model.pt")  # checkpoint


@case
def empty_cache():
    import torch

    for _ in train():
        gpu.allocate()
        torch.cuda.empty_cache()  # empty-cache


@case
def decode_in_main():
    import torch

    class Photos:
        def __len__(self):
            return 1000

        def __getitem__(self, index):
            return sum(pixel % 7 for pixel in range(60_000))  # decode-in-main

    for _ in zip(train(8), torch.utils.data.DataLoader(Photos(), 4), strict=False):
        gpu.upload(1_000_000)
        gpu.item()


@case
def jax_retrace():
    import jax

    compiled = jax.jit(lambda x: x * 2)
    for step in range(8):
        gpu.model(compiled(jax.numpy.ones(8 + step)))  # jax-retrace


@case
def recompile_at_first():
    """The limit on recompilations ends them, and the steps that follow take little time."""
    import torch

    compiled = torch.compile(lambda x, scale: x * len(scale), backend="eager", dynamic=False)
    for step in train(30):
        gpu.small(compiled(torch.ones(4), "x" * step))  # recompile-at-first


@case
def cupy_round_trip():
    for _ in train():
        max(gpu.download(400_000))  # cupy-round-trip


@case
def there_and_back():
    for _ in train():
        field = gpu.download(400_000)
        field = bytes(min(cell, 9) for cell in field[:200_000])  # there-and-back
        gpu.upload(400_000)
        gpu.model()


@case
def prepare():
    for _ in train(10):
        batch = sorted(str(number) for number in range(50_000))  # prepare
        gpu.upload(len(batch) * 4)


@case
def metric():
    for _ in train(8):
        gpu.upload(200_000)
        gpu.model()
        gpu.item()
        sum(number * number for number in range(200_000))  # metric


@case
def command():
    for _ in train(10):
        subprocess.run(["sleep", "0.01"], capture_output=True, check=True)  # command


@case
def small_launches():
    for _ in train(10):
        for _ in range(1500):
            gpu.small(sum(range(1000)))  # small-launches


def in_background(function):
    def forever():
        while True:
            function()

    threading.Thread(target=forever, daemon=True).start()


@case
def python_lock():
    lock = threading.Lock()

    @in_background
    def summarize():
        with lock:
            time.sleep(0.012)  # python-lock
        time.sleep(0.001)

    for _ in train(12):
        gpu.item()
        with lock:
            pass


@case
def simple_queue():
    """It waits on the same kind of lock."""
    batches = queue.SimpleQueue()
    in_background(lambda: batches.put(time.sleep(0.012)))
    for _ in train(12):
        batches.get()  # simple-queue


def connect_to_slow_echo():
    ours, theirs = socket.socketpair()
    in_background(lambda: theirs.send(theirs.recv(1) + bytes(time.sleep(0.01) or 0)))
    return ours


@case
def log_handler():
    tracker = connect_to_slow_echo()

    class Handler(logging.Handler):
        def emit(self, record):
            tracker.send(b"x")
            tracker.recv(1)  # log-handler

    logging.root.addHandler(Handler())
    for step in train(12):
        logging.error("%d", step)


@case
def reply():
    server = connect_to_slow_echo()
    for _ in train(12):
        server.send(b"x")
        server.recv(1)  # reply


@case
def prompt():
    keys, keyboard = os.pipe()
    os.dup2(keys, 0)
    in_background(lambda: os.write(keyboard, time.sleep(0.012) or b"\n"))
    for _ in train(12):
        input()  # prompt


def work_for(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        sum(range(5000))


@case
def needless_wait():
    for _ in train():
        gpu.scalar()  # needless-wait
        gpu.small()
        work_for(0.0025)


@case
def same_upload():
    table = os.urandom(40_000_000)
    for _ in train():
        gpu.send(table)  # same-upload


@case
def ring_buffer():
    history = ctypes.create_string_buffer(os.urandom(40_000_000))
    for step in train():
        history[step * 4096 : (step + 1) * 4096] = os.urandom(4096)
        gpu.send(history)  # ring-buffer


@case
def varied_uploads():
    batches = [os.urandom(20_000_000) for _ in range(2)]
    for step in train():
        gpu.send(batches[step % 2])  # varied-uploads


@case
def batch_timeout():
    requests = queue.Queue()
    for _ in train(12):
        with contextlib.suppress(queue.Empty):
            requests.get(timeout=0.012)  # batch-timeout


@case
def full_queue():
    results = queue.Queue(1)
    in_background(lambda: time.sleep(results.get()))
    for _ in train(14):
        results.put(0.012)  # full-queue


@case
def forked_worker():
    import multiprocessing

    with multiprocessing.get_context("fork").Pool(1) as pool:
        for _ in train(12):
            pool.apply(sum, [range(1_000_000)])  # forked-worker


def look_up(table):
    return table[0]


@case
def heavy_argument():
    import multiprocessing

    table = [str(number) for number in range(40_000)]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for _ in train(12):
            pool.apply(look_up, [table])  # heavy-argument


@case
def new_workers():
    from torch.utils.data.dataloader import epoch

    for _ in range(6):
        for _ in epoch(4):  # new-workers
            gpu.item(gpu.model())


@case
def many_requests():
    import requests

    server = connect_to_slow_echo()
    for _ in train(8):
        [requests.get(server) for _ in range(3)]  # many-requests


@case
def sampler():
    from torch.utils.data.dataloader import sampled

    def draw():
        while True:
            yield sum(range(1_000_000))  # sampler

    for _ in zip(train(12), sampled(draw()), strict=False):
        pass


@case
def small_tensors():
    from torch.utils.data.dataloader import receive

    for _ in train(12):
        receive(64)  # small-tensors


@case
def metrics_callback():
    """The trainer's upload follows it, but it prepares nothing."""
    import lightning

    def score():
        return sum(range(1_000_000))  # metrics-callback

    lightning.fit(score)


@case
def copy_state():
    import copy

    state = [{"weights": [layer]} for layer in range(4000)]
    for _ in train(12):
        copy.deepcopy(state)  # copy-state


@case
def blocked_loop():
    import asyncio

    async def serve():
        for _ in train(12):
            time.sleep(0.012)  # blocked-loop

    asyncio.run(serve())


@case
def collecting_trainer():
    import lightning

    lightning.fit_and_collect()


@case
def in_a_notebook():
    import ipykernel

    ipykernel.start(lambda: [time.sleep(0.012) for _ in train(12)])


@case
def paced():
    start = time.monotonic()
    for step in train(30):
        work_for(0.002 * (step % 4))
        time.sleep(max(0, start + 0.02 * (step + 1) - time.monotonic()))  # paced


@case
def histograms():
    import tensorboardX

    for _ in train(12):
        for _ in range(3):
            tensorboardX.add_histogram()  # histograms


@case
def compress():
    import zlib

    mask = os.urandom(400_000)
    for _ in train(12):
        gpu.model()
        gpu.run(b"cuMemcpyDtoH", 50_000, len(mask))
        zlib.compress(mask)  # compress


@case
def short_calls():
    for _ in train(12):
        gpu.item()
        [os.stat(__file__) and sum(range(3000)) for _ in range(400)]  # short-calls


@case
def on_a_worker():
    """The work lets go of the GIL, which the worker would else wait for."""
    import asyncio
    import concurrent.futures
    import hashlib

    async def serve(pool):
        for _ in range(12):
            hashlib.pbkdf2_hmac("sha256", b"", b"", 40_000)  # on-a-worker
            await asyncio.wrap_future(pool.submit(lambda: gpu.item(gpu.model())))

    asyncio.run(serve(concurrent.futures.ThreadPoolExecutor(1)))


@case
def async_timer():
    import asyncio

    async def serve():
        for _ in train(12):
            await asyncio.sleep(0.012)

    asyncio.run(serve())


CASES[sys.argv[2]]()
