"""Refocus stacks of microscope holograms by the angular spectrum method."""

import sys

import cupy as cp
import numpy as np
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, FRAMES, SIZE = 3, 36, 96, 768
PITCH, WAVELENGTH, DISTANCE = 2.2e-6, 532e-9, 1.5e-3


def transfer_function(distance):
    frequencies = np.fft.fftfreq(SIZE, PITCH)
    fx, fy = np.meshgrid(frequencies, frequencies)
    axial = np.sqrt(WAVELENGTH**-2 - fx**2 - fy**2)
    transfer = np.exp(2j * np.pi * distance * axial)
    return cp.asarray(transfer.astype(np.complex64))


def refocus(holograms, transfer):
    spectrum = cp.fft.fft2(holograms)
    spectrum *= transfer
    return cp.abs(cp.fft.ifft2(spectrum))


def main():
    rng = np.random.default_rng(0)
    fields = rng.random((FRAMES, SIZE, 2 * SIZE), dtype=np.float32).view(np.complex64)
    holograms = cp.asarray(fields)
    transfer = transfer_function(DISTANCE) if FIXED else None

    watch = Stopwatch(cp.cuda.Device().synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        images = refocus(holograms, transfer if FIXED else transfer_function(DISTANCE))
    watch.stop(STEPS)
    print(f"mean amplitude {images[0].get().mean():.4f}")


if __name__ == "__main__":
    main()
