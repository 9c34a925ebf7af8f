"""Dedisperse blocks from a radio telescope and add up their power spectra with CuPy."""

import cupy as cp
import cupyx
import numpy as np
from stopwatch import Stopwatch

WARMUP, STEPS, CHANNELS, SAMPLES, TRIALS, MARGIN = 3, 50, 512, 65536, 512, 2048

dedisperse = cp.RawKernel(
    r"""
extern "C" __global__ void dedisperse(const unsigned int* block, const int* delays, float* series,
                                      int channels, int samples, int words) {
  int word = blockIdx.y * blockDim.x + threadIdx.x, trial = blockIdx.x;
  unsigned int even = 0, odd = 0;
  #pragma unroll 8
  for (int c = 0; c < channels; ++c) {
    int delay = delays[trial * channels + c];
    const unsigned int* at = block + c * words + word + (delay >> 2);
    unsigned int four = __funnelshift_r(at[0], at[1], 8 * (delay & 3));
    even += four & 0x00ff00ffu;
    odd += (four >> 8) & 0x00ff00ffu;
  }
  ((float4*)series)[trial * (samples / 4) + word] =
      make_float4(even & 0xffff, odd & 0xffff, even >> 16, odd >> 16);
}""",
    "dedisperse",
)
add_power = cp.ElementwiseKernel("complex64 z", "float32 power", "power += norm(z)", "add_power")


def main():
    rng = np.random.default_rng(0)
    shape = (CHANNELS, SAMPLES + MARGIN)
    recorded = [cupyx.empty_pinned(shape, dtype=np.uint8) for _ in range(2)]
    for block in recorded:
        block[:] = rng.integers(0, 64, shape, dtype=np.uint8)
    sweep = np.outer(np.linspace(0, MARGIN - 8, TRIALS), np.linspace(0, 1, CHANNELS) ** 2)
    delays = cp.asarray(sweep.astype(np.int32))
    blocks = [cp.empty(shape, dtype=cp.uint8) for _ in range(2)]
    series = cp.empty((TRIALS, SAMPLES), dtype=cp.float32)
    power = cp.zeros((TRIALS, SAMPLES // 2 + 1), dtype=cp.float32)
    sizes = (np.int32(CHANNELS), np.int32(SAMPLES), np.int32(shape[1] // 4))
    upload, compute = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
    used = [compute.record(), compute.record()]
    cp.cuda.Device().synchronize()

    watch = Stopwatch(cp.cuda.Device().synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        slot = step % 2
        upload.wait_event(used[slot])
        blocks[slot].set(recorded[slot], stream=upload)
        compute.wait_event(upload.record())
        with compute:
            dedisperse((TRIALS, SAMPLES // 1024), (256,), (blocks[slot], delays, series, *sizes))
            used[slot] = compute.record()
            add_power(cp.fft.rfft(series), power)
    watch.stop(STEPS)
    print(f"strongest line {power[TRIALS // 2].get()[1:].max():.3e}")


if __name__ == "__main__":
    main()
