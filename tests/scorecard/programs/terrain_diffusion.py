"""Train a convolutional denoiser on latent tiles of terrain, with an average of its weights."""

import copy

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

WARMUP, STEPS, BATCH, LATENT, SIDE, WIDTH = 4, 44, 64, 8, 32, 512


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False)
        self.second = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(WIDTH)

    def forward(self, x):
        return x + self.second(F.silu(self.norm(self.first(x))))


def main():
    torch.manual_seed(0)
    tiles = TensorDataset(torch.randn((WARMUP + STEPS) * BATCH, SIDE, SIDE, LATENT))
    loader = DataLoader(
        tiles, BATCH, shuffle=True, num_workers=2, pin_memory=True, persistent_workers=True
    )
    batches = iter(loader)
    with torch.device("cuda"):
        blocks = [Block() for _ in range(4)]
        model = nn.Sequential(nn.Conv2d(LATENT, WIDTH, 1), *blocks, nn.Conv2d(WIDTH, LATENT, 1))
    model.to(memory_format=torch.channels_last)
    average = copy.deepcopy(model).requires_grad_(False)
    weights, averaged = list(model.parameters()), list(average.parameters())
    optimizer = torch.optim.AdamW(weights, lr=2e-4, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 0.05, total_iters=20)

    watch = Stopwatch(torch.cuda.synchronize)
    for step, (batch,) in enumerate(batches):
        if step == WARMUP:
            watch.start()
        clean = batch.to("cuda", non_blocking=True).permute(0, 3, 1, 2)
        noise = torch.randn_like(clean)
        level = torch.rand(BATCH, 1, 1, 1, device="cuda")
        with torch.autocast("cuda", torch.bfloat16):
            loss = F.mse_loss(model(clean + level * (noise - clean)), noise - clean)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        with torch.no_grad():
            torch._foreach_lerp_(averaged, weights, 0.001)
        if step % 10 == 0:
            print(f"step {step} loss {loss.item():.3f}")
    watch.stop(STEPS)


if __name__ == "__main__":
    main()
