"""Train an emulator of a climate model's cloud physics on atmospheric columns."""

import sys
from contextlib import nullcontext

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, INPUTS, OUTPUTS, WIDTH = 3, 24, 4096, 512, 384, 2048


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.up = nn.Linear(WIDTH, 2 * WIDTH)
        self.down = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x):
        return x + self.down(F.gelu(self.up(self.norm(x))))


def train_step(model, optimizer, columns, tendencies):
    with torch.autocast("cuda", torch.bfloat16) if FIXED else nullcontext():
        loss = F.huber_loss(model(columns).float(), tendencies)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.detach()


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        blocks = [Block() for _ in range(4)]
        model = nn.Sequential(nn.Linear(INPUTS, WIDTH), *blocks, nn.Linear(WIDTH, OUTPUTS))
        columns = torch.randn(8, BATCH, INPUTS)
        tendencies = torch.randn(8, BATCH, OUTPUTS)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        loss = train_step(model, optimizer, columns[step % 8], tendencies[step % 8])
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
