"""Trains a small network with JAX under its own profiler, which writes one run in two formats.

Usage: jax_steps.py FOLDER [plain|graphs|counters]
"""

import os
import sys
import time

folder, mode = sys.argv[1], (sys.argv[2:] or ["plain"])[0]
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0 " + (
    "--xla_gpu_graph_min_graph_size=1" if mode == "graphs" else "--xla_gpu_enable_command_buffer="
)

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import numpy as np  # noqa: E402


def loss(weights, batch):
    for index, weight in enumerate(weights):
        with jax.named_scope(f"layer{index}"):
            batch = jnp.tanh(batch @ weight)
    return jnp.mean(batch**2)


@jax.jit
def update(weights, batch):
    value, slopes = jax.value_and_grad(loss)(weights, batch)
    return [weight - 0.01 * slope for weight, slope in zip(weights, slopes, strict=False)], value


def load_batch():
    time.sleep(0.002)
    return np.ones((1024, 512), np.float32)


def step(weights):
    with jax.profiler.TraceAnnotation("load", rows=1024):
        batch = jax.device_put(load_batch())
    weights, value = update(weights, batch)
    float(value)
    return weights


weights = step([jax.device_put(np.full((512, 512), 0.01, np.float32)) for _ in range(3)])
options = jax.profiler.ProfileOptions()
if mode == "counters":
    options.advanced_configuration = {
        "gpu_pm_sample_counters": "sm__cycles_active.sum,dram__bytes_read.sum",
        "gpu_pm_sample_interval_us": 1000,
    }
with jax.profiler.trace(folder, create_perfetto_trace=True, profiler_options=options):
    for number in range(8):
        with jax.profiler.StepTraceAnnotation("train", step_num=number):
            weights = step(weights)
print(mode, jax.__version__, jax.devices())
