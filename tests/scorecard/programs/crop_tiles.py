"""Classify the crops in a stream of aerial JPEG tiles, averaging over four views."""

import io
import itertools
import sys

import numpy as np
import torch
import torchvision
from PIL import Image
from stopwatch import Stopwatch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, WORKERS, SIDE, CROPS = 4, 36, 64, 4, 128, 16


def photograph(rng):
    fields = Image.fromarray(rng.integers(0, 256, (24, 24, 3), dtype=np.uint8))
    file = io.BytesIO()
    fields.resize((2 * SIDE, 2 * SIDE), Image.Resampling.BICUBIC).save(file, "JPEG", quality=85)
    return file.getvalue()


def decode(record):
    return torch.from_numpy(np.array(Image.open(io.BytesIO(record)).reduce(2)))


class Tiles(IterableDataset):
    def __init__(self, records):
        self.records = records

    def __iter__(self):
        worker = get_worker_info()
        share = (worker.id, None, worker.num_workers)
        if FIXED:
            return map(decode, itertools.islice(self.records, *share))
        return itertools.islice(map(decode, self.records), *share)


def main():
    rng = np.random.default_rng(0)
    records = [photograph(rng) for _ in range(BATCH)] * (WARMUP + STEPS)
    model = torchvision.models.resnet50(weights=None, num_classes=CROPS).eval()
    model = model.to("cuda", torch.bfloat16, memory_format=torch.channels_last)
    loader = DataLoader(Tiles(records), batch_size=BATCH, num_workers=WORKERS, pin_memory=True)
    batches = iter(loader)
    labels = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        tiles = next(batches).cuda(non_blocking=True)
        with torch.inference_mode():
            views = torch.cat([tiles, tiles.flip(1), tiles.flip(2), tiles.flip(1, 2)])
            logits = model(views.bfloat16().div_(255).permute(0, 3, 1, 2))
            labels.append(logits.view(4, -1, CROPS).mean(0).argmax(1))
    watch.stop(STEPS)
    print(f"{len(torch.cat(labels))} tiles labelled")


if __name__ == "__main__":
    main()
