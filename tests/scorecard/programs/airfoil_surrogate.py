"""Fit a residual MLP in JAX that maps airfoil shapes to surface pressures."""

import os
import sys

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np
import optax
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, WIDTH, DEPTH = 3, 25, 8192, 1024, 16
optimizer = optax.adamw(1e-4)


def make_layer(rng):
    weight = rng.standard_normal((WIDTH, WIDTH), dtype=np.float32) * 0.01
    return {"weight": jnp.asarray(weight), "bias": jnp.zeros(WIDTH, dtype=jnp.float32)}


def loss_fn(params, shapes, pressures):
    hidden = shapes
    for layer in params:
        hidden = hidden + jax.nn.relu(hidden) @ layer["weight"] + layer["bias"]
    return jnp.mean((hidden - pressures) ** 2)


loss_and_grads = jax.jit(jax.value_and_grad(loss_fn))


def train_step(params, state, shapes, pressures):
    loss, grads = loss_and_grads(params, shapes, pressures)
    updates, state = optimizer.update(grads, state, params)
    params = optax.apply_updates(params, updates)
    return params, state, loss


def main():
    rng = np.random.default_rng(0)
    params = [make_layer(rng) for _ in range(DEPTH)]
    state = optimizer.init(params)
    shapes = jnp.asarray(rng.standard_normal((BATCH, WIDTH), dtype=np.float32))
    pressures = jnp.sin(shapes)
    advance = jax.jit(train_step) if FIXED else train_step

    watch = Stopwatch(lambda: jax.block_until_ready(params))
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        params, state, loss = advance(params, state, shapes, pressures)
    watch.stop(STEPS)
    print(f"loss {float(loss):.3f}")


if __name__ == "__main__":
    main()
