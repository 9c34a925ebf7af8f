"""Train a network to predict the noise added to multi-band galaxy images."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, BANDS, SIZE, WIDTH = 3, 36, 32, 8, 128, 256


def build_network():
    layers = [nn.Conv2d(BANDS, WIDTH, 4, stride=4), nn.SiLU()]
    for _ in range(6):
        layers += [nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.SiLU()]
    network = nn.Sequential(*layers, nn.Conv2d(WIDTH, BANDS * 16, 1), nn.PixelShuffle(4))
    return network.to("cuda", memory_format=torch.channels_last)


def corrupt(images):
    if FIXED:
        noise = torch.randn_like(images)
    else:
        noise = torch.randn(images.shape).to(images.device)
    level = torch.rand(len(images), 1, 1, 1, device=images.device)
    return images.lerp(noise, level).contiguous(memory_format=torch.channels_last), noise


def main():
    torch.manual_seed(0)
    network = build_network()
    galaxies = torch.rand(8, BATCH, BANDS, SIZE, SIZE, device="cuda")
    optimizer = torch.optim.AdamW(network.parameters(), lr=2e-4, fused=True)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        noisy, noise = corrupt(galaxies[step % 8])
        with torch.autocast("cuda", torch.bfloat16):
            loss = F.mse_loss(network(noisy), noise)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
