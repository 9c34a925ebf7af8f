"""Compress the pulses of a multi-channel radar with CuPy and find each pulse's strongest echo."""

import sys

import cupy as cp
import numpy as np
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS = 3, 44
CHANNELS, PULSES, SAMPLES, CHIRP = 8, 2048, 4096, 256
METRES_PER_SAMPLE = 1.5


def matched_filter():
    ticks = np.arange(CHIRP) - CHIRP / 2
    chirp = np.exp(1j * np.pi * ticks**2 / CHIRP) * np.hanning(CHIRP)
    return cp.asarray((np.fft.fft(chirp, SAMPLES).conj() / SAMPLES).astype(np.complex64))


def compress(echoes, response):
    spectrum = cp.fft.fft(echoes)
    spectrum *= response
    return cp.abs(cp.fft.ifft(spectrum, norm="forward")).sum(axis=0)


def strongest(profiles):
    if FIXED:
        return cp.asnumpy(cp.argmax(profiles, axis=1))
    return np.argmax(cp.asnumpy(profiles), axis=1)


def main():
    cp.random.seed(0)
    shape = (CHANNELS, PULSES, 2 * SAMPLES)
    echoes = cp.random.standard_normal(shape, dtype=cp.float32).view(cp.complex64)
    response = matched_filter()
    ranges = []

    watch = Stopwatch(cp.cuda.Device().synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        profiles = compress(echoes, response)
        ranges.append(strongest(profiles) * METRES_PER_SAMPLE)
    watch.stop(STEPS)
    print(f"median range {np.median(ranges):.1f} m")


if __name__ == "__main__":
    main()
