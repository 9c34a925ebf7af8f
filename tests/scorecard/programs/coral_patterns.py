"""Grow coral-like textures with the Gray-Scott reaction-diffusion model in JAX."""

import os
import sys

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, SUBSTEPS, SIZE = 2, 40, 8, 4096
DIFFUSE_U, DIFFUSE_V, FEED, KILL = 0.16, 0.08, 0.06, 0.062


def laplacian(field):
    vertical = jnp.roll(field, 1, axis=0) + jnp.roll(field, -1, axis=0)
    horizontal = jnp.roll(field, 1, axis=1) + jnp.roll(field, -1, axis=1)
    return vertical + horizontal - 4.0 * field


def react(u, v):
    rate = u * v * v
    du = DIFFUSE_U * laplacian(u) - rate + FEED * (1.0 - u)
    dv = DIFFUSE_V * laplacian(v) + rate - (FEED + KILL) * v
    return u + du, v + dv


class Reef:
    def __init__(self, seed):
        spots = np.random.default_rng(seed).random((SIZE // 16, SIZE // 16)) < 0.05
        spots = spots.repeat(16, axis=0).repeat(16, axis=1).astype(np.float32)
        self.state = jax.device_put(1.0 - 0.5 * spots), jax.device_put(0.25 * spots)
        self.update = jax.jit(react) if FIXED else react

    def grow(self):
        for _ in range(SUBSTEPS):
            self.state = self.update(*self.state)


def main():
    reef = Reef(seed=0)

    watch = Stopwatch(lambda: jax.block_until_ready(reef.state))
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        reef.grow()
    watch.stop(STEPS)
    print(f"mean concentration {np.asarray(reef.state[1]).mean():.4f}")


if __name__ == "__main__":
    main()
