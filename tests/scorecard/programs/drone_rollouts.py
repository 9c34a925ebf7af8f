"""Roll out a drone policy in a learned simulator and collect the states for replay."""

import sys

import torch
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, HORIZON, DRONES, STATE, CAPACITY = 3, 40, 16, 8192, 512, 1 << 20


class Replay:
    def __init__(self):
        self.rows = torch.zeros(CAPACITY, STATE, device="cuda", dtype=torch.half)
        self.added = 0

    def add(self, states):
        if FIXED:
            first = self.added % CAPACITY
            self.rows[first : first + len(states)] = states
        else:
            self.rows = torch.cat((self.rows[len(states) :], states))
        self.added += len(states)


def network(inputs, outputs):
    layers = nn.Sequential(nn.Linear(inputs, 2048), nn.ReLU(), nn.Linear(2048, outputs), nn.Tanh())
    return layers.half().cuda().eval()


@torch.inference_mode()
def main():
    torch.manual_seed(0)
    policy, simulator, replay = network(STATE, 16), network(16, STATE), Replay()
    states = torch.randn(DRONES, STATE, device="cuda", dtype=torch.half)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        for _ in range(HORIZON):
            states = states.lerp(simulator(policy(states)), 0.05)
            replay.add(states)
    watch.stop(STEPS)
    print(f"{replay.added} states, largest value {replay.rows.max().item():.3f}")


if __name__ == "__main__":
    main()
