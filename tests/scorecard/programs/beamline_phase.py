"""Retrieve the phase of X-ray projections from a photon-counting detector (Paganin's filter)."""

import sys

import cupy as cp
import numpy as np
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, MODULES, FRAMES, SIDE = 2, 40, 5, 32, 1024


class Retrieval:
    def __init__(self, rng):
        flat = rng.uniform(900, 1100, (SIDE, SIDE))
        self.gain = cp.asarray((1 / flat).astype(np.float32))
        squared = np.fft.fftfreq(SIDE)[:, None] ** 2 + np.fft.rfftfreq(SIDE) ** 2
        self.response = cp.asarray((1 / (1 + 400 * squared)).astype(np.float32))

    def transmission(self, counts):
        if FIXED:
            counts = counts.astype(cp.float32)
        return counts * self.gain

    def __call__(self, counts):
        spectrum = cp.fft.rfft2(self.transmission(counts))
        spectrum *= self.response
        return cp.fft.irfft2(spectrum, s=(SIDE, SIDE))


def main():
    rng = np.random.default_rng(0)
    retrieve = Retrieval(rng)
    first = cp.asarray(rng.integers(200, 1000, (FRAMES, SIDE, SIDE), dtype=np.int32))
    modules = [first + offset for offset in range(MODULES)]
    sinograms = cp.empty((WARMUP + STEPS, MODULES, FRAMES, SIDE), dtype=cp.float32)

    watch = Stopwatch(cp.cuda.Device().synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        for index, counts in enumerate(modules):
            sinograms[step, index] = retrieve(counts)[:, SIDE // 2]
    watch.stop(STEPS)
    print(f"mean transmission {sinograms.get().mean():.4f}")


if __name__ == "__main__":
    main()
