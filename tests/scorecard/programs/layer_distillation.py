"""Distil a language model's layer into gated MLPs, from its stored activations."""

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

WARMUP, STEPS, TOKENS, WIDTH, HIDDEN = 3, 24, 8192, 4096, 8192


class GatedBlock(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.gate = nn.Linear(WIDTH, HIDDEN, bias=False)
        self.up = nn.Linear(WIDTH, HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)

    def forward(self, x):
        normed = self.norm(x)
        return x + self.down(F.silu(self.gate(normed)) * self.up(normed))


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        student = nn.Sequential(GatedBlock(), GatedBlock()).bfloat16()
        inputs = torch.randn(4, TOKENS, WIDTH, dtype=torch.bfloat16)
        targets = inputs + torch.tanh(inputs)
    optimizer = torch.optim.AdamW(student.parameters(), lr=1e-4, fused=True)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        loss = F.mse_loss(student(inputs[step % 4]), targets[step % 4])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
