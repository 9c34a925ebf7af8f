"""Train a network that removes sky lines from galaxy spectra, in JAX."""

import os
from functools import partial

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_enable_triton_gemm=false")

import jax
import jax.numpy as jnp
import numpy as np
import optax
from stopwatch import Stopwatch

WARMUP, STEPS, BATCH, BINS, DEPTH = 3, 50, 12288, 4096, 4
optimizer = optax.adamw(1e-4)


def loss_fn(weights, observed, clean):
    x = observed
    for weight in weights:
        x = x - jax.nn.silu(x @ weight.astype(x.dtype))
    return jnp.mean(jnp.square((x - clean).astype(jnp.float32)))


@partial(jax.jit, donate_argnums=(0, 1))
def train_step(weights, state, observed, clean):
    loss, grads = jax.value_and_grad(loss_fn)(weights, observed, clean)
    updates, state = optimizer.update(grads, state, weights)
    return optax.apply_updates(weights, updates), state, loss


def main():
    rng = np.random.default_rng(0)

    def draw(rows, scale, dtype):
        values = (rng.random((rows, BINS), dtype=np.float32) - 0.5) * scale
        return jax.device_put(values.astype(dtype))

    weights = [draw(BINS, 0.02, np.float32) for _ in range(DEPTH)]
    state = optimizer.init(weights)
    observed, clean = draw(BATCH, 2.0, jnp.bfloat16), draw(BATCH, 1.0, jnp.bfloat16)

    watch = Stopwatch(lambda: jax.block_until_ready(weights))
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        weights, state, loss = train_step(weights, state, observed, clean)
    watch.stop(STEPS)
    print(f"loss {float(loss):.4f}")


if __name__ == "__main__":
    main()
