"""Clone a robot arm's behaviour from demonstrations, keeping averaged weights for deployment."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, WIDTH = 3, 36, 12288, 2048


class Average:
    def __init__(self, model, decay=0.999):
        self.decay = decay
        self.device = "cuda" if FIXED else "cpu"
        self.weights = [p.detach().to(self.device, copy=True) for p in model.parameters()]

    @torch.no_grad()
    def update(self, model):
        for mean, parameter in zip(self.weights, model.parameters(), strict=True):
            mean.lerp_(parameter.to(self.device), 1 - self.decay)


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        layers = [nn.Linear(256, WIDTH), nn.SiLU()]
        for _ in range(5):
            layers += [nn.Linear(WIDTH, WIDTH), nn.SiLU()]
        policy = nn.Sequential(*layers, nn.Linear(WIDTH, 64))
        states, actions = torch.randn(8, BATCH, 256), torch.randn(8, BATCH, 64)
    optimizer = torch.optim.AdamW(policy.parameters(), lr=1e-4, fused=True)
    average = Average(policy)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        with torch.autocast("cuda", torch.bfloat16):
            loss = F.mse_loss(policy(states[step % 8]), actions[step % 8])
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        average.update(policy)
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}, averaged bias {average.weights[-1].mean().item():.5f}")


if __name__ == "__main__":
    main()
