"""Denoise a lidar height map by graduated non-convexity, which preserves its cliffs."""

import os
import sys
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from stopwatch import Stopwatch

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, SIDE, SWEEPS, STAGE = 3, 32, 4096, 40, 7


class Settings(NamedTuple):
    scale: float = 2.0
    fidelity: float = 0.2
    rate: float = 0.15


def relax(height, measured, settings):
    def sweep(_, z):
        pull = settings.fidelity * (measured - z)
        for shift, axis in ((1, 0), (-1, 0), (1, 1), (-1, 1)):
            slope = jnp.roll(z, shift, axis) - z
            pull += slope / (1 + slope * slope * settings.scale**-2)
        return z + settings.rate * pull

    return jax.lax.fori_loop(0, SWEEPS, sweep, height)


def main():
    survey = np.random.default_rng(0).standard_normal((SIDE, SIDE), dtype=np.float32)
    survey[SIDE // 3 :] += 12
    measured = height = jnp.asarray(survey)
    settings = Settings()
    solve = jax.jit(relax, static_argnums=() if FIXED else (2,))

    watch = Stopwatch(lambda: height.block_until_ready())
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        if step % STAGE == STAGE - 1:
            settings = settings._replace(scale=settings.scale * 0.8)
        height = solve(height, measured, settings)
    watch.stop(STEPS)
    print(f"residual {(np.asarray(height) - survey).std():.3f}")


if __name__ == "__main__":
    main()
