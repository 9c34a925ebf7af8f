"""Estimate a bridge's failure probability by Monte Carlo through a stress surrogate."""

import sys

import numpy as np
import torch
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, SCENARIOS, LOADS, WIDTH, MEMBERS = 3, 44, 16384, 32, 4096, 256
CRITICAL = [3, 17, 42, 64, 101, 128, 190, 233]


class Assessment:
    def __init__(self):
        with torch.device("cuda"):
            layers = [nn.Linear(LOADS, WIDTH), nn.SiLU(inplace=True)]
            for _ in range(7):
                layers += [nn.Linear(WIDTH, WIDTH), nn.SiLU(inplace=True)]
            self.surrogate = nn.Sequential(*layers, nn.Linear(WIDTH, MEMBERS)).bfloat16()
            self.failures = torch.zeros((), dtype=torch.int64)
            self.critical = torch.tensor(CRITICAL) if FIXED else CRITICAL

    def add(self, loads):
        stress = self.surrogate(loads.cuda(non_blocking=True).bfloat16())
        worst = stress[:, self.critical].abs().amax(dim=1)
        self.failures += (worst > 0.02).sum()


def draw_loads(rng):
    loads = torch.empty(SCENARIOS, LOADS, pin_memory=True)
    rng.standard_normal(dtype=np.float32, out=loads.numpy())
    return loads


@torch.inference_mode()
def main():
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    assessment = Assessment()

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        assessment.add(draw_loads(rng))
    watch.stop(STEPS)
    print(f"failure rate {assessment.failures.item() / ((WARMUP + STEPS) * SCENARIOS):.4f}")


if __name__ == "__main__":
    main()
