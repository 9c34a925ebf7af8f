"""Carry volcanic ash particles through a steady three-dimensional wind field."""

import os
import sys

import jax
import jax.numpy as jnp
import numpy as np
from stopwatch import Stopwatch

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, PARTICLES, GRID, SUBSTEPS, DT = 3, 36, 4_000_000, 256, 16, 0.2


def load_wind(rng):
    wind = rng.random((GRID, GRID, GRID, 3), dtype=np.float32)
    wind -= np.array([0.1, 0.5, 0.55], dtype=np.float32)
    return wind


@jax.jit
def advect(positions, wind):
    def substep(_, xyz):
        cell = xyz.astype(jnp.int32) % GRID
        velocity = wind[cell[:, 0], cell[:, 1], cell[:, 2]]
        return (xyz + DT * velocity) % GRID

    return jax.lax.fori_loop(0, SUBSTEPS, substep, positions)


def main():
    rng = np.random.default_rng(0)
    wind = load_wind(rng)
    if FIXED:
        wind = jax.device_put(wind)
    positions = jax.device_put(rng.random((PARTICLES, 3), dtype=np.float32) * GRID)

    watch = Stopwatch(lambda: positions.block_until_ready())
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        positions = advect(positions, wind)
    watch.stop(STEPS)
    print(f"mean height {np.asarray(positions)[:, 2].mean():.2f}")


if __name__ == "__main__":
    main()
