"""Train a flow-matching MLP that generates 512-dimensional speaker embeddings."""

import sys

import numpy as np
import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, LATENT, WIDTH = 3, 24, 4096, 512, 2048


class Velocity(nn.Module):
    def __init__(self):
        super().__init__()
        self.lift = nn.Linear(LATENT, WIDTH)
        self.clock = nn.Parameter(torch.randn(WIDTH) * 0.1)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.SiLU(), nn.Linear(2 * WIDTH, WIDTH))
            for _ in range(6)
        )
        self.out = nn.Linear(WIDTH, LATENT)

    def forward(self, x, t):
        hidden = self.lift(x) + t * self.clock
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.out(hidden)


def corrupt(clean):
    t = torch.rand(len(clean), 1, device=clean.device)
    if FIXED:
        noise = torch.randn_like(clean)
    else:
        noise = np.random.normal(size=tuple(clean.shape)).astype(np.float32)
        noise = torch.from_numpy(noise).to(clean.device)
    return torch.lerp(clean, noise, t), t, noise - clean


def main():
    torch.manual_seed(0)
    np.random.seed(0)
    with torch.device("cuda"):
        model = Velocity().bfloat16()
        speakers = torch.randn(WARMUP + STEPS, BATCH, LATENT)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    watch = Stopwatch(torch.cuda.synchronize)
    for step, clean in enumerate(speakers):
        if step == WARMUP:
            watch.start()
        noisy, t, target = corrupt(clean)
        loss = F.mse_loss(model(noisy.bfloat16(), t.bfloat16()).float(), target)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
