"""Score advert candidates with a tower of fused linear and ReLU layers in Triton."""

import sys

import torch
import triton
import triton.language as tl
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, WIDTH, DEPTH = 3, 40, 8192, 4096, 4
TILE_M, TILE_N, TILE_K = (128, 128, 64) if FIXED else (32, 32, 32)


@triton.jit
def linear_relu(x, w, bias, y, D: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    cols = tl.program_id(0) * N + tl.arange(0, N)
    rows = tl.program_id(1) * M + tl.arange(0, M)
    inner = tl.arange(0, K)
    x_tile = x + rows[:, None] * D + inner[None, :]
    w_tile = w + inner[:, None] * D + cols[None, :]
    total = tl.zeros((M, N), dtype=tl.float32)
    for _ in range(0, D, K):
        total = tl.dot(tl.load(x_tile), tl.load(w_tile), total)
        x_tile += K
        w_tile += K * D
    total = tl.maximum(total + tl.load(bias + cols).to(tl.float32)[None, :], 0.0)
    tl.store(y + rows[:, None] * D + cols[None, :], total.to(tl.float16))


def layer(x, weight, bias):
    y = torch.empty_like(x)
    grid = (WIDTH // TILE_N, len(x) // TILE_M)
    linear_relu[grid](x, weight, bias, y, WIDTH, TILE_M, TILE_N, TILE_K)
    return y


def main():
    torch.manual_seed(0)
    like = {"device": "cuda", "dtype": torch.float16}
    weights = torch.randn(DEPTH, WIDTH, WIDTH, **like) * (2 / WIDTH) ** 0.5
    biases = torch.zeros(DEPTH, WIDTH, **like)
    head = torch.randn(WIDTH, **like) / WIDTH**0.5
    candidates = torch.randn(4, BATCH, WIDTH, **like)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        x = candidates[step % 4]
        for weight, bias in zip(weights, biases, strict=True):
            x = layer(x, weight, bias)
        scores = x @ head
    watch.stop(STEPS)
    print(f"best score {scores.max().item():.3f}")


if __name__ == "__main__":
    main()
