"""Validate a ResNet-50 bird classifier and report its per-class recall."""

import sys

import torch
import torchvision
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, CLASSES = 3, 20, 320, 200


class Report:
    def __init__(self):
        self.confusion = torch.zeros(CLASSES, CLASSES, dtype=torch.long, device="cuda")

    def update(self, logits, labels):
        guesses = logits.argmax(dim=1)
        if FIXED:
            cells = labels * CLASSES + guesses
            self.confusion.view(-1).index_add_(0, cells, torch.ones_like(cells))
        else:
            for label, guess in zip(labels, guesses):
                self.confusion[label, guess] += 1

    def mean_recall(self):
        return (self.confusion.diag() / self.confusion.sum(dim=1).clamp(min=1)).mean().item()


@torch.no_grad()
def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = torchvision.models.resnet50(num_classes=CLASSES).bfloat16().eval()
        photos = torch.randn(4, BATCH, 192, 192, 3, dtype=torch.bfloat16)
        labels = torch.randint(CLASSES, (4, BATCH))
    model = model.to(memory_format=torch.channels_last)
    report = Report()

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        logits = model(photos[step % 4].permute(0, 3, 1, 2))
        report.update(logits, labels[step % 4])
    watch.stop(STEPS)
    print(f"mean recall {report.mean_recall():.4f}")


if __name__ == "__main__":
    main()
