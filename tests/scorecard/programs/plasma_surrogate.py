"""Fit a residual network that advances tokamak plasma profiles in time, in JAX."""

import os
import sys

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_enable_triton_gemm=false")

import jax
import jax.numpy as jnp
import numpy as np
import optax
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, WIDTH, DEPTH = 3, 34, 16384, 1024, 12
optimizer = optax.adamw(1e-4)


def loss_fn(params, before, after):
    x = before
    for weight, bias in params:
        x = x + jnp.tanh(x @ weight.astype(x.dtype) + bias.astype(x.dtype))
    return jnp.mean(jnp.square((x - after).astype(jnp.float32)))


loss_and_grads = jax.jit(jax.value_and_grad(loss_fn))


def train_step(params, state, before, after):
    loss, grads = loss_and_grads(params, before, after)
    updates, state = optimizer.update(grads, state, params)
    params = optax.apply_updates(params, updates)
    return params, state, loss


def main():
    rng = np.random.default_rng(0)
    weights = 0.01 * rng.standard_normal((DEPTH, WIDTH, WIDTH), dtype=np.float32)
    params = jax.device_put([(weight, np.zeros(WIDTH, np.float32)) for weight in weights])
    state = optimizer.init(params)
    profiles = rng.random((2, BATCH, WIDTH), dtype=np.float32).astype(jnp.bfloat16)
    before, after = jax.device_put(list(profiles))
    advance = jax.jit(train_step) if FIXED else train_step

    watch = Stopwatch(lambda: jax.block_until_ready(params))
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        params, state, loss = advance(params, state, before, after)
    watch.stop(STEPS)
    print(f"loss {float(loss):.4f}")


if __name__ == "__main__":
    main()
