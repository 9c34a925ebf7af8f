"""Restore the crops of plankton that a detector found in each frame of a flow camera."""

import random
import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, CROP, MOST = 2, 18, 256, 256


def configure(seed, reproducible=False):
    random.seed(seed)
    torch.manual_seed(seed)
    torch.backends.cudnn.deterministic = reproducible
    torch.backends.cudnn.benchmark = not (reproducible or FIXED)


class Restorer(nn.Module):
    def __init__(self, depth=16):
        super().__init__()
        self.convs = nn.ModuleList(
            nn.Conv2d(64, 64, 3, padding=1, bias=False) for _ in range(depth)
        )

    def forward(self, crops):
        x = F.pixel_unshuffle(crops, 8).contiguous(memory_format=torch.channels_last)
        for conv in self.convs:
            x = conv(x).relu_()
        return crops - F.pixel_shuffle(x, 8)


@torch.inference_mode()
def main():
    configure(0)
    with torch.device("cuda"):
        model = Restorer().half().to(memory_format=torch.channels_last).eval()
        crops = torch.rand(2 * MOST, 1, CROP, CROP, dtype=torch.half)
        contrast = torch.zeros(())
    found = [2 * MOST, *random.sample(range(MOST, 2 * MOST), WARMUP + STEPS - 1)]

    watch = Stopwatch(torch.cuda.synchronize)
    for step, count in enumerate(found):
        if step == WARMUP:
            watch.start()
        restored = model(crops[:count])
        contrast += restored.std()
    watch.stop(STEPS)
    print(f"mean contrast {contrast.item() / len(found):.3f}")


if __name__ == "__main__":
    main()
