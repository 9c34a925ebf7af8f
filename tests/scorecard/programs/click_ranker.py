"""Score advert candidates with an MLP whose layers are one Triton kernel each."""

import sys

import torch
import triton
import triton.language as tl
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, CANDIDATES, WIDTH, LAYERS = 3, 40, 8192, 4096, 4
BLOCK_M, BLOCK_N, BLOCK_K = (128, 128, 64) if FIXED else (32, 32, 32)


@triton.jit
def dense_relu_kernel(
    x_ptr, w_ptr, b_ptr, y_ptr, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    cols = tl.program_id(0) * BN + tl.arange(0, BN)
    rows = tl.program_id(1) * BM + tl.arange(0, BM)
    inner = tl.arange(0, BK)
    x_ptrs = x_ptr + rows[:, None] * K + inner[None, :]
    w_ptrs = w_ptr + inner[:, None] * N + cols[None, :]
    acc = tl.zeros((BM, BN), dtype=tl.float32)
    for _ in range(0, K, BK):
        acc = tl.dot(tl.load(x_ptrs), tl.load(w_ptrs), acc)
        x_ptrs += BK
        w_ptrs += BK * N
    acc = tl.maximum(acc + tl.load(b_ptr + cols).to(tl.float32)[None, :], 0.0)
    tl.store(y_ptr + rows[:, None] * N + cols[None, :], acc.to(tl.float16))


def dense_relu(x, weight, bias):
    (m, k), n = x.shape, weight.shape[1]
    assert m % BLOCK_M == 0 and n % BLOCK_N == 0 and k % BLOCK_K == 0
    y = x.new_empty((m, n))
    grid = (n // BLOCK_N, m // BLOCK_M)
    dense_relu_kernel[grid](x, weight, bias, y, n, k, BM=BLOCK_M, BN=BLOCK_N, BK=BLOCK_K)
    return y


def main():
    torch.manual_seed(0)
    like = {"device": "cuda", "dtype": torch.float16}
    weights = torch.randn(LAYERS, WIDTH, WIDTH, **like) * (2 / WIDTH) ** 0.5
    biases = torch.randn(LAYERS, WIDTH, **like) * 0.01
    readout = torch.randn(WIDTH, **like) / WIDTH**0.5
    requests = torch.randn(4, CANDIDATES, WIDTH, **like)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        hidden = requests[step % 4]
        for layer in range(LAYERS):
            hidden = dense_relu(hidden, weights[layer], biases[layer])
        winner = (hidden @ readout).argmax()
    watch.stop(STEPS)
    print(f"last winner {winner.item()}")


if __name__ == "__main__":
    main()
