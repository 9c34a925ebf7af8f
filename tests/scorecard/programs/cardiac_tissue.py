"""Simulate spiral waves in a sheet of excitable heart tissue with the Barkley model."""

import sys

import cupy as cp
import numpy as np
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, SUBSTEPS, SIDE = 2, 40, 5, 8192
A, B, EPSILON, DT = 0.75, 0.02, 0.05, 0.01

COUPLING = cp.RawKernel(
    r"""
extern "C" __global__ void coupling(const float* __restrict__ u, float* out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  float sides = u[y * n + max(x - 1, 0)] + u[y * n + min(x + 1, n - 1)];
  float ends = u[max(y - 1, 0) * n + x] + u[min(y + 1, n - 1) * n + x];
  out[y * n + x] = 4.0f * (sides + ends - 4.0f * u[y * n + x]);
}
""",
    "coupling",
)


def membrane(u, v, current):
    threshold = (v + B) / A
    excitation = u * (1.0 - u) * (u - threshold) / EPSILON
    return u + DT * (excitation + current), v + DT * (u - v)


def main():
    u = cp.zeros((SIDE, SIDE), dtype=cp.float32)
    v = cp.zeros((SIDE, SIDE), dtype=cp.float32)
    current = cp.empty_like(u)
    u[: SIDE // 2].fill(1.0)
    v[:, : SIDE // 2].fill(A / 2)
    advance = cp.fuse(membrane) if FIXED else membrane

    watch = Stopwatch(cp.cuda.Device().synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        for _ in range(SUBSTEPS):
            COUPLING((SIDE // 64, SIDE // 4), (64, 4), (u, current, np.int32(SIDE)))
            u, v = advance(u, v, current)
    watch.stop(STEPS)
    print(f"mean potential on the midline {u[SIDE // 2].get().mean():.4f}")


if __name__ == "__main__":
    main()
