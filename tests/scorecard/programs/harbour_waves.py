"""Simulate waves in a harbour basin and keep VTK snapshots for ParaView."""

import sys
import tempfile
from pathlib import Path

import cupy as cp
import numpy as np
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, SIDE, VIEW, SUBSTEPS = 2, 28, 4096, 256, 64

advance = cp.RawKernel(
    r"""
extern "C" __global__ void advance(const float* now, float* other, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  int i = y * n + x;
  float curve = now[i - 1] + now[i + 1] + now[i - n] + now[i + n] - 4.f * now[i];
  other[i] = 2.f * now[i] - other[i] + 0.2f * curve;
}""",
    "advance",
)


def snapshot(path, height):
    header = (
        f"# vtk DataFile Version 3.0\nharbour\n{'BINARY' if FIXED else 'ASCII'}\n"
        f"DATASET STRUCTURED_POINTS\nDIMENSIONS {VIEW} {VIEW} 1\nORIGIN 0 0 0\nSPACING 1 1 1\n"
        f"POINT_DATA {height.size}\nSCALARS height float 1\nLOOKUP_TABLE default\n"
    )
    with path.open("wb") as out:
        out.write(header.encode())
        if FIXED:
            out.write(height.astype(">f4").tobytes())
        else:
            np.savetxt(out, height, fmt="%.8e")


def main(folder):
    swell = np.sin(np.linspace(0, 40 * np.pi, SIDE, dtype=np.float32))
    now = cp.asarray(np.outer(swell, swell))
    other = now.copy()
    stride = SIDE // VIEW

    watch = Stopwatch(cp.cuda.Device().synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        for _ in range(SUBSTEPS):
            advance((SIDE // 64, SIDE // 4), (64, 4), (now, other, np.int32(SIDE)))
            now, other = other, now
        height = now[::stride, ::stride].get()
        snapshot(folder / f"harbour_{step:04d}.vtk", height)
    watch.stop(STEPS)
    print(f"highest crest {height.max():.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
