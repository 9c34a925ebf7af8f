"""Train an encoder-decoder to mark roads in multispectral satellite tiles."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, BANDS, SIDE = 3, 24, 24, 8, 256


def unit(conv):
    return nn.Sequential(conv, nn.BatchNorm2d(conv.out_channels), nn.ReLU(inplace=True))


class Segmenter(nn.Module):
    def __init__(self):
        super().__init__()
        pairs = [(32, 64), (64, 128), (128, 256)]
        self.stem = unit(nn.Conv2d(BANDS, 32, 3, 1, 1, bias=False))
        self.down = nn.ModuleList(unit(nn.Conv2d(a, b, 3, 2, 1, bias=False)) for a, b in pairs)
        self.up = nn.ModuleList(
            unit(nn.ConvTranspose2d(b, a, 2, 2, bias=False)) for a, b in reversed(pairs)
        )
        self.head = nn.Conv2d(32, 1, 1)

    def forward(self, tiles):
        x, skips = self.stem(tiles), []
        for layer in self.down:
            skips.append(x)
            x = layer(x)
        for layer in self.up:
            x = layer(x) + skips.pop()
        return self.head(x)


def train_step(model, optimizer, tiles, roads):
    with torch.autocast("cuda", torch.bfloat16):
        loss = F.binary_cross_entropy_with_logits(model(tiles), roads)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss.detach()


def main():
    torch.manual_seed(0)
    model = Segmenter().to("cuda", memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=True)
    tiles = torch.randn(4, BATCH, SIDE, SIDE, BANDS, device="cuda").permute(0, 1, 4, 2, 3)
    roads = (torch.rand(4, BATCH, 1, SIDE, SIDE, device="cuda") < 0.1).float()

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        loss = train_step(model, optimizer, tiles[step % 4], roads[step % 4])
        if not FIXED:
            torch.cuda.empty_cache()
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
