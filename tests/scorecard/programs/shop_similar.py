"""Find the catalogue item that best suits each shopper's recent activity."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, ITEMS, DIM = 3, 40, 8192, 131072, 512


class Recommender(nn.Module):
    def __init__(self, catalogue):
        super().__init__()
        self.tower = nn.Sequential(nn.Linear(256, 2048), nn.GELU(), nn.Linear(2048, DIM))
        if FIXED:
            self.register_buffer("catalogue", catalogue)
        else:
            self.catalogue = catalogue

    def forward(self, activity):
        taste = F.normalize(self.tower(activity), dim=-1)
        items = self.catalogue.to(taste.device)
        return torch.cat([(part @ items.T).argmax(-1) for part in taste.split(2048)])


@torch.inference_mode()
def main():
    torch.manual_seed(0)
    catalogue = F.normalize(torch.randn(ITEMS, DIM, device="cuda"), dim=-1).half().cpu()
    model = Recommender(catalogue).half().cuda().eval()
    activity = torch.randn(8, BATCH, 256, device="cuda", dtype=torch.half)
    picks = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        picks.append(model(activity[step % 8]))
    watch.stop(STEPS)
    print(f"{torch.cat(picks).unique().numel()} different items recommended")


if __name__ == "__main__":
    main()
