"""Deconvolve two-channel fluorescence microscope frames with CuPy."""

import sys

import cupy as cp
import cupyx.scipy.ndimage
import numpy as np
import scipy.ndimage
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, SIZE, ITERATIONS = 2, 28, 1024, 16
WINDOW = (1, 9, 9)


def transfer_function(sigma):
    squared = np.fft.fftfreq(SIZE)[:, None] ** 2 + np.fft.rfftfreq(SIZE)[None] ** 2
    return cp.asarray(np.exp(-2 * (np.pi * sigma) ** 2 * squared).astype(np.complex64))


def blur(frame, optics):
    return cp.fft.irfft2(cp.fft.rfft2(frame) * optics)


def first_guess(frame):
    if FIXED:
        return cupyx.scipy.ndimage.uniform_filter(frame, size=WINDOW)
    smooth = scipy.ndimage.uniform_filter(cp.asnumpy(frame), size=WINDOW)
    return cp.asarray(smooth)


def restore(frame, optics):
    estimate = first_guess(frame)
    for _ in range(ITERATIONS):
        estimate *= blur(frame / blur(estimate, optics), optics)
    return estimate


def main():
    rng = np.random.default_rng(0)
    frames = cp.asarray(100 + 50 * rng.random((4, 2, SIZE, SIZE), dtype=np.float32))
    optics = transfer_function(2.0)
    watch = Stopwatch(cp.cuda.Device().synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        restored = restore(frames[step % 4], optics)
    watch.stop(STEPS)
    print(f"mean intensity {restored.get().mean():.2f}")


if __name__ == "__main__":
    main()
