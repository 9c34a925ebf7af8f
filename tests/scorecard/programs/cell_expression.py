"""Train a denoising autoencoder on single-cell gene expression profiles."""

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

WARMUP, STEPS, BATCH = 3, 56, 16384
GENES, HIDDEN, LATENT = 2048, 4096, 256


def tower(inputs, outputs):
    return nn.Sequential(
        nn.Linear(inputs, HIDDEN),
        nn.ReLU(inplace=True),
        nn.Linear(HIDDEN, HIDDEN),
        nn.ReLU(inplace=True),
        nn.Linear(HIDDEN, outputs),
    )


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = nn.Sequential(nn.Dropout(0.2), tower(GENES, LATENT), tower(LATENT, GENES))
        cells = torch.rand(6, BATCH, GENES, dtype=torch.bfloat16)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        batch = cells[step % len(cells)]
        with torch.autocast("cuda", torch.bfloat16):
            restored = model(batch)
        loss = F.mse_loss(restored, batch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    watch.stop(STEPS)
    print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
