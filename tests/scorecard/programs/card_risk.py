"""Score card transactions for eight kinds of risk while watching the scores for drift."""

import sys
import threading

import numpy as np
import torch
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, FEATURES, WIDTH, RISKS, KEPT = 3, 40, 16384, 256, 4096, 8, 16
LEVELS = np.linspace(0.05, 0.95, 19)


class DriftMonitor(threading.Thread):
    def __init__(self):
        super().__init__(daemon=True)
        self.window = np.random.default_rng(0).random((KEPT, BATCH, RISKS), dtype=np.float32)
        self.lock, self.closing = threading.Lock(), threading.Event()
        self.reports = []

    def record(self, step, scores):
        with self.lock:
            self.window[step % KEPT] = scores

    def summarize(self, window):
        self.reports.append(np.quantile(window.reshape(-1, RISKS), LEVELS, axis=0))

    def run(self):
        while not self.closing.wait(0.015):
            if FIXED:
                with self.lock:
                    window = self.window.copy()
                self.summarize(window)
            else:
                with self.lock:
                    self.summarize(self.window)


@torch.inference_mode()
def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        layers = [nn.Linear(FEATURES, WIDTH), nn.ReLU(inplace=True)]
        for _ in range(8):
            layers += [nn.Linear(WIDTH, WIDTH), nn.ReLU(inplace=True)]
        model = nn.Sequential(*layers, nn.Linear(WIDTH, RISKS)).bfloat16()
        transactions = torch.randn(8, BATCH, FEATURES, dtype=torch.bfloat16)
    monitor = DriftMonitor()

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
            monitor.start()
        scores = model(transactions[step % 8]).float().sigmoid()
        monitor.record(step, scores.cpu().numpy())
    watch.stop(STEPS)
    monitor.closing.set()
    monitor.join()
    print(f"{len(monitor.reports)} drift reports")


if __name__ == "__main__":
    main()
