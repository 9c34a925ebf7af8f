"""A loop to be watched, on the stand-in for CUPTI.

usage: watched.py MARKER LIBRARY STEPS [DEED@STEP…]
With STEPS 0, each line of input runs 50 steps and then the deed that it names, if any.
PAUSE in the environment is how many seconds each step sleeps.
"""

import ctypes
import gc
import itertools
import os
import queue
import sys
import threading
import time

import nvtx

marker, library, n_steps, *plan = sys.argv[1:]
do = ctypes.CDLL(library).stand_in_do
pause = float(os.environ.get("PAUSE", 0 if marker == "graph" else 0.0001))
deeds = {int(step): deed for deed, step in (word.split("@") for word in plan)}


def sleep():
    time.sleep(0.2)  # sleep


def sleep_longer():
    time.sleep(0.6)  # sleep_longer


def compute():
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        sum(range(100_000))  # compute


def collect():
    gc.collect()  # collect


def wait():
    def produce():
        time.sleep(0.2)  # wait
        results.put(None)

    results = queue.Queue()
    threading.Thread(target=produce).start()
    results.get()


def crash():
    os.abort()


def lose_child():
    os.system("sh -c 'kill -SEGV $$'; true")


def lose_work():
    do(b"cudaGraphLaunch")


def start():
    do(b"start")


def flood():
    do(b"flood")


def hang():
    time.sleep(2.5)  # hang


def work(deed):
    if marker == "graph":
        do(b"replay")
        do(b"transfer")
    else:
        for _ in range(3):
            with nvtx.annotate("layer"):
                do(b"launch")
    if pause:
        time.sleep(pause)
    if deed:
        globals()[deed]()


def step(index, deed):
    if marker == "graph":
        work(deed)
    else:
        with nvtx.annotate(f"{marker} {index}", domain="NCCL" if "nccl" in marker else None):
            work(deed)


gc.disable()
garbage = [[] for _ in range(3_000_000 * ("collect" in deeds.values()))]
for word in "init begin node node node end instantiate".split():
    do(word.encode())
indexes = itertools.count(1)
for index in itertools.islice(indexes, int(n_steps)):
    step(index, deeds.get(index))
for line in sys.stdin if n_steps == "0" else ():
    for index in itertools.islice(indexes, 49):
        step(index, None)
    step(next(indexes), line.strip())
    print("done", flush=True)
os._exit(0)
