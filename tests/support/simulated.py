"""Simulates a host that queues work for a GPU, and writes a PyTorch trace. Times are µs."""

import contextlib
import json

LAUNCH = 5
LATENCY = 3
H100 = {"name": "NVIDIA H100 80GB HBM3", "computeMajor": 9, "computeMinor": 0, "numSms": 132}
H100 |= {"maxThreadsPerMultiprocessor": 2048, "regsPerMultiprocessor": 65536, "warpSize": 32}
H100 |= {"sharedMemPerMultiprocessor": 233472}


class Program:
    def __init__(self, cold=False):
        self.events = []
        self.now = 1000
        self.free_at = {}
        self.correlation = 0
        if cold:
            self.call("cudaMalloc", 100)

    def add(self, category, name, start, duration, where=(100, 100), **arguments):
        pid, tid = where
        self.events.append(
            {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid}
            | {"ts": start, "dur": duration, "args": arguments}
        )

    def call(self, name, duration=LAUNCH):
        self.correlation += 1
        self.add("cuda_runtime", name, self.now, duration, correlation=self.correlation)
        self.now += duration + 1

    def queue(self, category, name, duration, stream=7):
        start = max(self.now + LATENCY, self.free_at.get(stream, 0) + 1)
        self.free_at[stream] = start + duration
        place = {"device": 0, "stream": stream, "correlation": self.correlation}
        self.add(category, name, start, duration, (0, stream), **place)

    def launch(self, *names, duration=20, stream=7):
        for name in names:
            self.call("cudaLaunchKernel")
            self.queue("kernel", name, duration, stream)

    def replay(self, names, duration=20):
        self.call("cudaGraphLaunch")
        for name in names:
            self.queue("kernel", name, duration)

    def upload(self, duration=10, stream=7):
        self.call("cudaMemcpyAsync")
        self.queue("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", duration, stream)

    def download(self, duration=3):
        self.call("cudaMemcpyAsync")
        self.queue("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", duration)
        self.synchronize()

    def synchronize(self):
        self.call(
            "cudaStreamSynchronize", max(2, *(t - self.now + 2 for t in self.free_at.values()))
        )

    def compute(self, duration):
        self.now += duration

    def compile(self, duration):
        self.compute(duration)
        self.call("cuModuleLoadData", 50)

    @contextlib.contextmanager
    def range(self, name):
        start = self.now
        self.now += 1
        yield
        self.add("user_annotation", name, start, self.now - start)
        self.now += 1

    def save(self, path, **header):
        path.write_text(json.dumps({"schemaVersion": 1, **header, "traceEvents": self.events}))
        return path
