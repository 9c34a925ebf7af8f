"""Train a Flax deep-sets network to tag particle jets."""

import os
from collections import deque

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false")

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from stopwatch import Stopwatch

WARMUP, STEPS, JETS, PARTICLES, FEATURES, WIDTH, FLAVOURS = 3, 50, 512, 64, 16, 4096, 8


class Tagger(nn.Module):
    @nn.compact
    def __call__(self, x):
        for _ in range(4):
            x = nn.relu(nn.Dense(WIDTH, dtype=jnp.bfloat16)(x))
        return nn.Dense(FLAVOURS, dtype=jnp.bfloat16)(x.mean(1)).astype(jnp.float32)


def prefetch(batches, depth=2):
    ready = deque()
    for batch in batches:
        ready.append(jax.device_put(batch))
        if len(ready) > depth:
            yield ready.popleft()
    yield from ready


def main():
    rng = np.random.default_rng(0)
    jets = rng.standard_normal((8, JETS, PARTICLES, FEATURES), dtype=np.float32)
    flavours = rng.integers(0, FLAVOURS, (8, JETS), dtype=np.int32)
    model = Tagger()

    def draw(leaf):
        return (rng.random(leaf.shape, dtype=np.float32) - 0.5) * 0.05

    shapes = jax.eval_shape(model.init, jax.random.key(0), jets[0])
    params = jax.device_put(jax.tree.map(draw, shapes))
    schedule = optax.cosine_decay_schedule(1e-4, WARMUP + STEPS)
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(schedule))
    state = jax.jit(optimizer.init)(params)

    def objective(params, particles, labels):
        logits = model.apply(params, particles)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    def update(params, state, batch):
        loss, grads = jax.value_and_grad(objective)(params, *batch)
        updates, state = optimizer.update(grads, state, params)
        return optax.apply_updates(params, updates), state, loss

    train = jax.jit(update, donate_argnums=(0, 1)).lower(params, state, (jets[0], flavours[0]))
    train = train.compile()
    batches = ((jets[step % 8], flavours[step % 8]) for step in range(WARMUP + STEPS))

    watch = Stopwatch(lambda: jax.block_until_ready(params))
    for step, batch in enumerate(prefetch(batches)):
        if step == WARMUP:
            watch.start()
        params, state, loss = train(params, state, batch)
        if step % 10 == 0:
            print(f"step {step} loss {float(loss):.3f}")
    watch.stop(STEPS)


if __name__ == "__main__":
    main()
