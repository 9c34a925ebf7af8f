"""Evaluate a land-cover segmentation network on satellite tiles."""

import sys

import torch
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, SIZE, CLASSES = 3, 30, 16, 512, 64


class MeanIoU:
    def __init__(self):
        self.overlap = [0] * CLASSES
        self.union = [0] * CLASSES
        self.confusion = torch.zeros(CLASSES * CLASSES, dtype=torch.long, device="cuda")

    def update(self, predicted, truth):
        if FIXED:
            pairs = (truth * CLASSES + predicted).flatten()
            self.confusion += torch.bincount(pairs, minlength=CLASSES * CLASSES)
            return
        for label in range(CLASSES):
            guessed, actual = predicted == label, truth == label
            self.overlap[label] += (guessed & actual).sum().item()
            self.union[label] += (guessed | actual).sum().item()

    def compute(self):
        if FIXED:
            table = self.confusion.view(CLASSES, CLASSES).cpu()
            self.overlap = table.diag().tolist()
            self.union = (table.sum(0) + table.sum(1) - table.diag()).tolist()
        return sum(o / max(u, 1) for o, u in zip(self.overlap, self.union, strict=True)) / CLASSES


def build_network():
    layers = [nn.Conv2d(8, 256, 4, stride=4), nn.ReLU(inplace=True)]
    for _ in range(3):
        layers += [nn.Conv2d(256, 256, 3, padding=1), nn.ReLU(inplace=True)]
    layers += [nn.Conv2d(256, CLASSES, 1), nn.Upsample(scale_factor=4, mode="bilinear")]
    return nn.Sequential(*layers).half().to(memory_format=torch.channels_last).eval()


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        network = build_network()
        tiles = torch.randn(4, BATCH, SIZE, SIZE, 8, dtype=torch.half).permute(0, 1, 4, 2, 3)
        maps = torch.randint(CLASSES, (4, BATCH, SIZE, SIZE))
    metric = MeanIoU()
    watch = Stopwatch(torch.cuda.synchronize)
    with torch.inference_mode():
        for step in range(WARMUP + STEPS):
            if step == WARMUP:
                watch.start()
            predicted = network(tiles[step % 4]).argmax(dim=1)
            metric.update(predicted, maps[step % 4])
        watch.stop(STEPS)
        print(f"mIoU {metric.compute():.4f}")


if __name__ == "__main__":
    main()
