"""Integrate nonlocal dispersal with logistic growth for an ensemble of populations."""

import sys

import cupy as cp
import numpy as np
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, SITES, ENSEMBLE = 3, 24, 5120, 256
DT, GROWTH, REACH = 0.05, 0.8, 0.02


def dispersal_operator():
    position = cp.asarray(np.linspace(0.0, 1.0, SITES))
    kernel = cp.exp(-cp.abs(position[:, None] - position[None, :]) / REACH)
    kernel /= kernel.sum(axis=0, keepdims=True)
    return kernel - cp.eye(SITES)


class Integrator:
    def __init__(self, operator):
        self.system = cp.eye(SITES) - DT * operator
        if FIXED:
            self.propagator = cp.linalg.inv(self.system)

    def advance(self, density):
        grown = density + DT * GROWTH * density * (1.0 - density)
        if FIXED:
            return self.propagator @ grown
        return cp.linalg.solve(self.system, grown)


def main():
    rng = np.random.default_rng(0)
    density = cp.asarray(rng.uniform(0.0, 0.1, size=(SITES, ENSEMBLE)))
    integrator = Integrator(dispersal_operator())

    watch = Stopwatch(cp.cuda.Device().synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        density = integrator.advance(density)
    watch.stop(STEPS)
    print(f"mean density {density.get().mean():.5f}")


if __name__ == "__main__":
    main()
