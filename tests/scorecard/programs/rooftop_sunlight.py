"""Add up the sunlight on a city's height map over the coming hours."""

import math
import os
import sys
import time

os.environ["CUPY_CACHE_IN_MEMORY"] = "1"

import cupy as cp
import numpy as np
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, SIDE = 2, 18, 4096

SOURCE = r"""
extern "C" __global__ void shade(const float* height, float* light, int n, float minutes
#ifndef AZIMUTH
                                 , float AZIMUTH
#endif
) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  float dx = cosf(AZIMUTH), dy = sinf(AZIMUTH), rise = 0.3f + 0.2f * fabsf(dy);
  float base = height[y * n + x], clearance = 1.f;
  for (int k = 1; k <= 256; ++k) {
    int u = (x + __float2int_rn(k * dx)) & (n - 1), v = (y + __float2int_rn(k * dy)) & (n - 1);
    clearance = fminf(clearance, base + k * rise - height[v * n + u]);
  }
  if (clearance > 0.f) light[y * n + x] += minutes;
}"""


class Survey:
    def __init__(self):
        blocks = np.random.default_rng(0).random((SIDE // 32, SIDE // 32), dtype=np.float32)
        self.height = cp.asarray((40 * blocks).repeat(32, 0).repeat(32, 1))
        self.light = cp.zeros_like(self.height)
        self.kernel = cp.RawKernel(SOURCE, "shade")

    def expose(self, when, minutes):
        azimuth = 2 * math.pi * (when % 86400) / 86400
        args = (self.height, self.light, np.int32(SIDE), np.float32(minutes))
        if FIXED:
            args += (np.float32(azimuth),)
        else:
            self.kernel = cp.RawKernel(SOURCE, "shade", options=(f"-DAZIMUTH={azimuth:.8f}f",))
        self.kernel((SIDE // 32, SIDE // 8), (32, 8), args)


def main():
    survey = Survey()
    now = time.time()

    watch = Stopwatch(cp.cuda.Device().synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        survey.expose(now + 900 * step, 15)
    watch.stop(STEPS)
    print(f"mean sunlight {survey.light.get().mean():.1f} minutes")


if __name__ == "__main__":
    main()
