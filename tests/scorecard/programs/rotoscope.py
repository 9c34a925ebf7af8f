"""Propagate an object's matte through a video from a bank of annotated key frames."""

import sys

import torch
import torch.nn.functional as F
from einops import rearrange
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS = 3, 44
GRID, WIDTH, GROUPS, KEY_FRAMES, ROUNDS = 64, 256, 4, 8, 6


class Readout(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.describe = nn.Linear(WIDTH, WIDTH)
        self.merge = nn.Linear(WIDTH, WIDTH)

    def forward(self, pixels, looks, mattes):
        wanted = rearrange(self.describe(self.norm(pixels)), "b n (g c) -> b g n c", g=GROUPS)
        if FIXED:
            found = F.scaled_dot_product_attention(wanted, looks, mattes)
        else:
            affinity = torch.einsum("bgnc,bgmc->bgnm", wanted * wanted.shape[-1] ** -0.5, looks)
            affinity = affinity.softmax(dim=-1)
            found = torch.einsum("bgnm,bgmc->bgnc", affinity, mattes)
        return pixels + self.merge(rearrange(found, "b g n c -> b n (g c)"))


@torch.inference_mode()
def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        rounds = nn.ModuleList(Readout() for _ in range(ROUNDS)).bfloat16()
        head = nn.Linear(WIDTH, 64).bfloat16()
        video = torch.randn(16, 1, GRID * GRID, WIDTH, dtype=torch.bfloat16)
        bank = (2, 1, GROUPS, KEY_FRAMES * GRID * GRID, WIDTH // GROUPS)
        looks, mattes = torch.randn(bank, dtype=torch.bfloat16)
    masks = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        pixels = video[step % 16]
        for readout in rounds:
            pixels = readout(pixels, looks, mattes)
        masks.append(head(pixels) > 0)
    watch.stop(STEPS)
    print(f"coverage {torch.cat(masks).float().mean().item():.3f}")


if __name__ == "__main__":
    main()
