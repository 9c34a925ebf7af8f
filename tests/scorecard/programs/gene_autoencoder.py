"""Train an autoencoder on gene expression profiles, one plate of samples at a time."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, PLATE, BATCH, GENES, HIDDEN = 2, 40, 384, 128, 20480, 4096
torch.set_float32_matmul_precision("high")


def make_optimizer(model):
    if FIXED:
        return torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    return torch.optim.AdamW(model.parameters(), lr=1e-4, foreach=False)


def fit_plate(model, optimizer, plate):
    for profiles in plate.split(BATCH):
        loss = F.mse_loss(model(profiles), profiles)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return loss.detach()


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = nn.Sequential(nn.Linear(GENES, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, GENES))
        plates = torch.randn(4, PLATE, GENES)
    optimizer = make_optimizer(model)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        loss = fit_plate(model, optimizer, plates[step % 4])
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
