"""Train a sparse autoencoder on a language model's cached activations."""

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

WARMUP, STEPS, BATCH, WIDTH, FEATURES = 3, 44, 16384, 4096, 8192


class Dictionary(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Linear(WIDTH, FEATURES)
        self.decoder = nn.Linear(FEATURES, WIDTH)

    def forward(self, activations):
        with torch.autocast("cuda", torch.bfloat16):
            features = F.relu(self.encoder(activations), inplace=True)
            rebuilt = self.decoder(features)
        return F.mse_loss(rebuilt, activations) + 0.05 * features.mean()


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = Dictionary()
        activations = torch.randn(3, BATCH, WIDTH, dtype=torch.bfloat16)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-4, fused=True)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        optimizer.zero_grad()
        loss = model(activations[step % 3])
        loss.backward()
        optimizer.step()
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
