"""Generate calorimeter shower latents by integrating a conditional flow."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS = 3, 40
SHOWERS, LATENT, WIDTH, DEPTH = 32768, 256, 2048, 6


class Velocity(nn.Module):
    def __init__(self, conditions):
        super().__init__()
        self.stem = nn.Linear(LATENT, WIDTH)
        self.layers = nn.ModuleList(nn.Linear(WIDTH + conditions, WIDTH) for _ in range(DEPTH))
        self.head = nn.Linear(WIDTH, LATENT)

    def forward(self, latent, context):
        hidden = self.stem(latent)
        for layer in self.layers:
            hidden = layer(torch.cat([hidden, context], dim=1))
            hidden = F.silu(hidden, inplace=True)
        return self.head(hidden)


@torch.inference_mode()
def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        latent = torch.randn(SHOWERS, LATENT)
        energy, angle, clock = torch.rand(SHOWERS), torch.rand(SHOWERS), torch.zeros(SHOWERS)
        context = torch.stack([clock, energy, angle], dim=1).bfloat16()
        if FIXED:
            context = F.pad(context, (0, -context.shape[1] % 64))
        velocity = Velocity(context.shape[1]).bfloat16().eval()
    dt = 1 / (WARMUP + STEPS)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        context[:, 0].fill_(step * dt)
        latent.add_(velocity(latent.bfloat16(), context), alpha=dt)
    watch.stop(STEPS)
    print(f"spread {latent.std().item():.3f}")


if __name__ == "__main__":
    main()
