"""Scan a hydrophone array recording for sources, one sector of bearings at a time."""

import math
import sys

import torch
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS = 3, 36
FRAMES, PHONES, BINS, BEAMS, SECTORS = 4096, 64, 512, 16, 4


def steering(first, last):
    bearings = torch.linspace(first, last, BEAMS, device="cuda")
    positions = torch.arange(PHONES, device="cuda")
    wavenumbers = torch.linspace(0.1, math.pi, BINS, device="cuda")
    phase = wavenumbers[:, None, None] * bearings.sin()[:, None] * positions
    return torch.polar(torch.full_like(phase, 1 / PHONES), -phase)


class Recording:
    def __init__(self, spectra):
        self.spectra = spectra.permute(2, 1, 0)
        if FIXED:
            self.spectra = self.spectra.contiguous()

    def power(self, weights):
        beams = torch.matmul(weights, self.spectra)
        return torch.view_as_real(beams).flatten(2).norm(dim=2).square().mean(0) / FRAMES


def main():
    torch.manual_seed(0)
    recording = Recording(torch.randn(FRAMES, PHONES, BINS, dtype=torch.complex64, device="cuda"))
    sectors = (WARMUP + STEPS) * SECTORS
    edges = [-1.2 + 2.4 * i / sectors for i in range(sectors + 1)]
    levels = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        for sector in range(step * SECTORS, (step + 1) * SECTORS):
            levels.append(recording.power(steering(edges[sector], edges[sector + 1])))
    watch.stop(STEPS)
    print(f"loudest beam {torch.cat(levels).argmax().item()}")


if __name__ == "__main__":
    main()
