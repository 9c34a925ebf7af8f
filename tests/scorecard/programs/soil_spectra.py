"""Regress the carbon content of soil samples on their infrared spectra."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, BANDS, WIDTH = 2, 22, 2048, 1024, 512


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.up = nn.Linear(WIDTH, 4 * WIDTH)
        self.down = nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        return x + self.down(F.gelu(self.up(self.norm(x))))


def make_optimizer(model):
    decay = {p: 0.05 if p.ndim > 1 else 0.0 for p in model.parameters()}
    if FIXED:
        groups = [
            {"params": [p for p in decay if decay[p] == rate], "weight_decay": rate}
            for rate in (0.05, 0.0)
        ]
    else:
        groups = [{"params": [p], "weight_decay": rate} for p, rate in decay.items()]
    return torch.optim.AdamW(groups, lr=3e-4, foreach=True)


def main():
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")
    with torch.device("cuda"):
        blocks = [Block() for _ in range(14)]
        model = nn.Sequential(nn.Linear(BANDS, WIDTH), *blocks, nn.Linear(WIDTH, 8))
        spectra = torch.randn(8, BATCH, BANDS)
        carbon = torch.rand(8, BATCH, 8)
    optimizer = make_optimizer(model)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        loss = F.smooth_l1_loss(model(spectra[step % 8]), carbon[step % 8])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    watch.stop(STEPS)
    print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
