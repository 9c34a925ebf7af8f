"""Route support tickets to teams with a JAX classifier, sending doubtful ones to triage."""

import os
import sys
from collections import defaultdict

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false")

import jax
import jax.numpy as jnp
import numpy as np
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, TICKETS, TOKENS, WIDTH, TEAMS = 3, 24, 64, 512, 2048, 32


@jax.jit
def classify(params, tokens):
    hidden = params["embedding"][tokens]
    for weight in params["layers"]:
        hidden = hidden + jax.nn.relu(hidden @ weight)
    shares = jax.nn.softmax((hidden.mean(1) @ params["head"]).astype(jnp.float32))
    return shares.argmax(-1), shares.max(-1)


def dispatch(queues, first, teams, confidence):
    if FIXED:
        teams, confidence = jax.device_get((teams, confidence))
    for row in range(TICKETS):
        team = f"team-{teams[row]}"
        sure = float(confidence[row]) > 0.04
        queues[team if sure else "triage"].append(first + row)


def main():
    rng = np.random.default_rng(0)

    def matrix(rows, columns):
        values = (rng.random((rows, columns), dtype=np.float32) - 0.5) * 0.04
        return jax.device_put(values.astype(jnp.bfloat16))

    params = {
        "embedding": matrix(4096, WIDTH),
        "layers": [matrix(WIDTH, WIDTH) for _ in range(8)],
        "head": matrix(WIDTH, TEAMS),
    }
    inbox = rng.integers(0, 4096, (WARMUP + STEPS, TICKETS, TOKENS), dtype=np.int32)
    queues = defaultdict(list)
    result = params

    watch = Stopwatch(lambda: jax.block_until_ready(result))
    for step, tokens in enumerate(inbox):
        if step == WARMUP:
            watch.start()
        result = classify(params, tokens)
        dispatch(queues, step * TICKETS, *result)
    watch.stop(STEPS)
    print(f"{len(queues['triage'])} tickets to triage")


if __name__ == "__main__":
    main()
