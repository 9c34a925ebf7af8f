"""Estimate the shares of cell types in an atlas from random draws of expression profiles."""

import sys

import numpy as np
import torch
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, CELLS, BATCH, GENES, TYPES = 4, 48, 100_000, 16384, 2048, 256


class Sampler:
    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.atlas = self.rng.integers(0, 256, (CELLS, GENES), dtype=np.uint8)
        self.slots = torch.empty(2, BATCH, GENES, dtype=torch.uint8, pin_memory=True)
        self.sent = [torch.cuda.Event(), torch.cuda.Event()]

    def draw(self, step):
        slot, sent = self.slots[step % 2], self.sent[step % 2]
        sent.synchronize()
        rows = self.rng.integers(0, CELLS, BATCH)
        np.take(self.atlas, rows, axis=0, out=slot.numpy(), mode="clip")
        batch = slot.to("cuda", non_blocking=True)
        sent.record()
        return batch


def tally(census, types):
    if FIXED:
        census.index_add_(0, types, torch.ones_like(types))
    else:
        census += torch.bincount(types, minlength=TYPES)


@torch.no_grad()
def main():
    torch.manual_seed(0)
    sampler = Sampler()
    with torch.device("cuda"):
        layers = [nn.Linear(GENES, 4096), nn.ReLU(inplace=True)]
        for _ in range(4):
            layers += [nn.Linear(4096, 4096), nn.ReLU(inplace=True)]
        model = nn.Sequential(*layers, nn.Linear(4096, TYPES)).bfloat16().eval()
        census = torch.zeros(TYPES, dtype=torch.long)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        profiles = sampler.draw(step).bfloat16().log1p_()
        tally(census, model(profiles).argmax(-1))
    watch.stop(STEPS)
    print(f"largest share {(census.max() / census.sum()).item():.3f}")


if __name__ == "__main__":
    main()
