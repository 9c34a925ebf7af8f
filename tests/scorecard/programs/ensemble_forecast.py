"""Run a Lorenz-96 ensemble and keep a window of recent states for a lagged smoother."""

import os
import sys

import jax
import jax.numpy as jnp
import numpy as np
from stopwatch import Stopwatch

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, HOURS = 2, 40, 16
MEMBERS, SITES, WINDOW, SUBSTEPS = 65536, 120, 32, 4
FORCING, DT = 8.0, 0.002


def substep(_, x):
    advection = (jnp.roll(x, -1, axis=1) - jnp.roll(x, 2, axis=1)) * jnp.roll(x, 1, axis=1)
    return x + DT * (advection - x + FORCING)


def forecast(history, state, hour):
    state = jax.lax.fori_loop(0, SUBSTEPS, substep, state)
    history = jax.lax.dynamic_update_index_in_dim(history, state, hour % WINDOW, axis=0)
    return history, state, hour + 1


def main():
    rng = np.random.default_rng(0)
    state = jnp.asarray(rng.standard_normal((MEMBERS, SITES), dtype=np.float32))
    history = jnp.zeros((WINDOW, MEMBERS, SITES), dtype=jnp.float32)
    hour = jnp.zeros((), dtype=jnp.int32)
    advance = jax.jit(forecast, donate_argnums=(0, 1) if FIXED else (1,))

    watch = Stopwatch(lambda: jax.block_until_ready((history, state)))
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        for _ in range(HOURS):
            history, state, hour = advance(history, state, hour)
    watch.stop(STEPS)
    print(f"spread {np.asarray(state).std():.3f} after {int(hour)} hours")


if __name__ == "__main__":
    main()
