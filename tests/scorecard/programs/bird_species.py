"""Train a ResNet-18 to tell bird species apart from a folder of photographs."""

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
WARMUP, STEPS, BATCH, SPECIES = 3, 20, 24, 12


def write_photos(root):
    rng = np.random.default_rng(0)
    for species in range(SPECIES):
        folder = root / f"species_{species:02d}"
        folder.mkdir()
        for index in range(8):
            sketch = Image.fromarray(rng.integers(0, 256, (24, 32, 3), dtype=np.uint8))
            sketch.resize((400, 300)).save(folder / f"{index}.jpg", quality=88)


def make_loader(root):
    augment = transforms.Compose(
        [
            transforms.RandomResizedCrop(224, scale=(0.5, 1.0)),
            transforms.RandomHorizontalFlip(),
            transforms.PILToTensor(),
        ]
    )
    photos = datasets.ImageFolder(root, augment)
    sampler = RandomSampler(photos, replacement=True, num_samples=BATCH * 200)
    workers = 4 if FIXED else 0
    return DataLoader(photos, BATCH, sampler=sampler, num_workers=workers, pin_memory=True)


def train(loader):
    model = models.resnet18(num_classes=SPECIES).to("cuda", memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=True)
    batches = iter(loader)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        images, labels = next(batches)
        images = images.to("cuda", non_blocking=True, memory_format=torch.channels_last)
        labels = labels.to("cuda", non_blocking=True)
        with torch.autocast("cuda", torch.bfloat16):
            loss = F.cross_entropy(model(images / 127.5 - 1), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        write_photos(Path(scratch))
        train(make_loader(scratch))
