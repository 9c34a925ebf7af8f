"""Train a flow-matching policy that proposes trajectories for a robot gripper."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, SENSORS, ACTIONS, WIDTH = 3, 28, 16384, 127, 128, 2048


class Averager:
    def __init__(self, model, decay=0.999):
        self.decay = decay
        self.device = "cuda" if FIXED else "cpu"
        self.shadow = [p.detach().to(self.device, copy=True) for p in model.parameters()]

    @torch.no_grad()
    def update(self, model):
        for shadow, weight in zip(self.shadow, model.parameters(), strict=True):
            shadow.lerp_(weight.to(self.device), 1 - self.decay)


def flow_loss(model, sensors, actions):
    noise = torch.randn_like(actions)
    time = torch.rand(len(actions), 1, device=actions.device)
    inputs = torch.cat([sensors, torch.lerp(noise, actions, time), time], dim=1)
    with torch.autocast("cuda", torch.bfloat16):
        velocity = model(inputs)
    return F.mse_loss(velocity.float(), actions - noise)


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        layers = [nn.Linear(SENSORS + ACTIONS + 1, WIDTH), nn.SiLU()]
        for _ in range(5):
            layers += [nn.Linear(WIDTH, WIDTH), nn.SiLU()]
        model = nn.Sequential(*layers, nn.Linear(WIDTH, ACTIONS))
        sensors = torch.randn(4, BATCH, SENSORS)
        actions = torch.randn(4, BATCH, ACTIONS)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
    averager = Averager(model)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        loss = flow_loss(model, sensors[step % 4], actions[step % 4])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        averager.update(model)
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
