"""Train a ResNet-34 to tell bird species apart in feeder-camera photos."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from stopwatch import Stopwatch
from torch.utils.data import DataLoader, RandomSampler
from torchvision import datasets, models, transforms

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, SPECIES = 3, 20, 32, 12


def write_photos(root):
    rng = np.random.default_rng(0)
    for species in range(SPECIES):
        folder = root / f"species_{species:02d}"
        folder.mkdir()
        for index in range(6):
            pixels = rng.integers(0, 256, (60, 80, 3), dtype=np.uint8)
            Image.fromarray(pixels).resize((400, 300)).save(folder / f"{index}.jpg", quality=85)


def make_loader(root):
    augment = transforms.Compose(
        [
            transforms.RandomResizedCrop(224),
            transforms.RandomHorizontalFlip(),
            transforms.PILToTensor(),
        ]
    )
    photos = datasets.ImageFolder(str(root), augment)
    sampler = RandomSampler(photos, replacement=True, num_samples=(WARMUP + STEPS) * BATCH)
    workers = 6 if FIXED else 0
    return DataLoader(photos, BATCH, sampler=sampler, num_workers=workers, pin_memory=True)


def train(loader):
    with torch.device("cuda"):
        model = models.resnet34(num_classes=SPECIES).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=True)
    watch = Stopwatch(torch.cuda.synchronize)
    for step, (photos, labels) in enumerate(loader):
        photos = photos.cuda(non_blocking=True).to(memory_format=torch.channels_last)
        with torch.autocast("cuda", torch.bfloat16):
            loss = F.cross_entropy(model(photos / 255), labels.cuda(non_blocking=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step == WARMUP - 1:
            watch.start()
        if step == WARMUP + STEPS - 1:
            watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        write_photos(Path(scratch))
        train(make_loader(Path(scratch)))
