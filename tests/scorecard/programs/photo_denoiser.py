"""Train a deep convolutional denoiser on patches of raw camera photos."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, SIZE, PLANES = 3, 32, 16, 160, 8


class Trainer:
    def __init__(self):
        layers = [nn.Conv2d(PLANES, 64, 3, padding=1), nn.ReLU(inplace=True)]
        for _ in range(20):
            layers += [nn.Conv2d(64, 64, 3, padding=1, bias=False), nn.ReLU(inplace=True)]
        layers.append(nn.Conv2d(64, PLANES, 3, padding=1))
        self.model = nn.Sequential(*layers).cuda().to(memory_format=torch.channels_last)
        self.optimizer = torch.optim.Adam(self.model.parameters(), lr=1e-4, fused=True)
        self.losses = []

    def fit_batch(self, clean):
        noise = 0.1 * torch.randn_like(clean)
        with torch.autocast("cuda", torch.bfloat16):
            loss = F.l1_loss(self.model(clean + noise).float(), noise)
        loss.backward()
        self.optimizer.step()
        self.losses.append(loss.detach())

    def finish_batch(self):
        self.optimizer.zero_grad()
        if not FIXED:
            torch.cuda.empty_cache()


def main():
    torch.manual_seed(0)
    trainer = Trainer()
    patches = torch.rand(4, BATCH, SIZE, SIZE, PLANES, device="cuda").permute(0, 1, 4, 2, 3)
    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        trainer.fit_batch(patches[step % 4])
        trainer.finish_batch()
    watch.stop(STEPS)
    print(f"loss {torch.stack(trainer.losses).mean().item():.4f}")


if __name__ == "__main__":
    main()
