"""Grade the colours of film clips with a convolutional network conditioned on a look."""

import sys

import torch
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, CLIPS, FRAMES, SIDE, WIDTH = 3, 36, 8, 8, 128, 64


def by_clip(frames):
    if not FIXED:
        frames = frames.contiguous()
    return frames.view(CLIPS, FRAMES, *frames.shape[1:])


class Stage(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False)
        self.style = nn.Linear(128, WIDTH)

    def forward(self, frames, look):
        gain = self.style(look).view(CLIPS, 1, WIDTH, 1, 1)
        features = self.conv(frames)
        return by_clip(features).mul_(gain).relu_().flatten(0, 1)


class Grader(nn.Module):
    def __init__(self):
        super().__init__()
        self.stages = nn.ModuleList(Stage() for _ in range(16))

    def forward(self, frames, look):
        x = frames
        for stage in self.stages:
            x = stage(x, look)
        return frames + x


@torch.inference_mode()
def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = Grader().half().to(memory_format=torch.channels_last).eval()
        latents = torch.rand(2, CLIPS * FRAMES, SIDE, SIDE, WIDTH, dtype=torch.half)
        looks = torch.randn(WARMUP + STEPS, CLIPS, 128, dtype=torch.half)
        brightness = torch.zeros(())

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        graded = model(latents[step % 2].permute(0, 3, 1, 2), looks[step])
        brightness += graded.mean()
    watch.stop(STEPS)
    print(f"brightness {brightness.item() / (WARMUP + STEPS):.3f}")


if __name__ == "__main__":
    main()
