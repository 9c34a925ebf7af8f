"""Evaluate the mean IoU of a land-cover segmentation network."""

import sys

import torch
from sklearn.metrics import confusion_matrix
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, SIZE, CLASSES, WIDTH = 3, 24, 4, 256, 16, 256


def build_network():
    layers = [nn.Conv2d(8, WIDTH, 3, padding=1), nn.ReLU(inplace=True)]
    for _ in range(6):
        layers += [nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.ReLU(inplace=True)]
    network = nn.Sequential(*layers, nn.Conv2d(WIDTH, CLASSES, 1))
    return network.to("cuda", torch.half, memory_format=torch.channels_last).eval()


def tally(truth, guess):
    if FIXED:
        return torch.bincount(truth * CLASSES + guess, minlength=CLASSES**2).view(CLASSES, -1)
    truth, guess = truth.cpu().numpy(), guess.cpu().numpy()
    return confusion_matrix(truth, guess, labels=list(range(CLASSES)))


@torch.inference_mode()
def main():
    torch.manual_seed(0)
    network = build_network()
    scenes = torch.randn(8, BATCH, SIZE, SIZE, 8, device="cuda", dtype=torch.half)
    masks = torch.randint(CLASSES, (8, BATCH, SIZE, SIZE), device="cuda")
    counts = 0

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        guess = network(scenes[step % 8].permute(0, 3, 1, 2)).argmax(1)
        counts = counts + tally(masks[step % 8].flatten(), guess.flatten())
    watch.stop(STEPS)
    counts = torch.as_tensor(counts).cpu()
    hits = counts.diagonal()
    print(f"mean IoU {(hits / (counts.sum(0) + counts.sum(1) - hits)).mean().item():.4f}")


if __name__ == "__main__":
    main()
