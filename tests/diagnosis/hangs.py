"""Programs that hang, and healthy ones that look alike. usage: hangs.py NAME"""

import ctypes
import os
import queue
import sys
import threading
import time

libc = ctypes.CDLL(None)


class Mutex:
    """The C library's, which unlike Python's own lock knows its holder."""

    def __init__(self):
        self.memory = (ctypes.c_int64 * 8)()

    def acquire(self):
        libc.pthread_mutex_lock(self.memory)


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def cross(first, second):
    both_hold_one = threading.Barrier(2)

    def take(one, other):
        one.acquire()
        both_hold_one.wait()
        other.acquire()

    for thread in [start(take, first, second), start(take, second, first)]:
        thread.join()


def abandoned():
    mutex = Mutex()
    start(mutex.acquire).join()
    mutex.acquire()


def server():
    """An idle pool, and workers that queue for the right to take the next request."""
    jobs, turn, (requests, _) = queue.Queue(), Mutex(), os.pipe()

    def serve():
        turn.acquire()
        os.read(requests, 1)

    for thread in [start(work) for work in (jobs.get, jobs.get, serve, serve, serve)]:
        thread.join()


def compute():
    while True:
        sum(range(1000))
        time.sleep(0.01)


PROGRAMS = {
    "mutexes": lambda: cross(Mutex(), Mutex()),
    "python-locks": lambda: cross(threading.Lock(), threading.Lock()),
    "abandoned": abandoned,
    "server": server,
    "joining": lambda: start(compute).join(),
}
PROGRAMS[sys.argv[1]]()
