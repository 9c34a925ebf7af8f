"""Roll out an ensemble of ocean drifters with a learned model of the currents."""

import sys

import torch
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, DRIFTERS, STATE, WIDTH = 3, 42, 32768, 32, 2048


class Tracks:
    def __init__(self):
        self.days = []
        self.table = torch.empty(0, DRIFTERS, STATE)

    def record(self, state):
        if FIXED:
            self.days.append(state.clone())
        else:
            self.table = torch.vstack((self.table, state[None]))

    def spread(self):
        table = torch.stack(self.days) if FIXED else self.table
        return (table[-1] - table[0]).norm(dim=-1).mean().item()


def build_currents():
    layers = [nn.Linear(STATE, WIDTH), nn.SiLU()]
    for _ in range(5):
        layers += [nn.Linear(WIDTH, WIDTH), nn.SiLU()]
    return nn.Sequential(*layers, nn.Linear(WIDTH, STATE)).bfloat16().eval()


@torch.inference_mode()
def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        currents = build_currents()
        state = torch.randn(DRIFTERS, STATE)
    landing = torch.empty(DRIFTERS, STATE, pin_memory=True)
    tracks = Tracks()

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        state.add_(currents(state.bfloat16()), alpha=0.1)
        state.add_(torch.randn_like(state), alpha=0.01)
        tracks.record(landing.copy_(state))
    spread = tracks.spread()
    watch.stop(STEPS)
    print(f"mean displacement {spread:.3f}")


if __name__ == "__main__":
    main()
