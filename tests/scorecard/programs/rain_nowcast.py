"""Train a patch model to predict the next rain radar frame from an archive of chunks."""

import sys
import zlib
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, PATCHES, PIXELS = 4, 32, 6144, 1024


class Archive:
    def __init__(self):
        rng = np.random.default_rng(0)
        frames = rng.integers(0, 16, (2, PATCHES, PIXELS), dtype=np.uint8)
        self.chunks = [zlib.compress(frame.tobytes(), 1) for frame in frames]

    def read(self, index):
        raw = zlib.decompress(self.chunks[index % 2], bufsize=PATCHES * PIXELS)
        batch = torch.empty(PATCHES, PIXELS, dtype=torch.uint8, pin_memory=True)
        np.copyto(batch.numpy(), np.frombuffer(raw, np.uint8).reshape(PATCHES, PIXELS))
        return batch


def batches(archive, pool, count):
    ahead = 6 if FIXED else 1
    pending = deque(pool.submit(archive.read, index) for index in range(ahead))
    for index in range(count):
        batch = pending.popleft().result()
        if index + ahead < count:
            pending.append(pool.submit(archive.read, index + ahead))
        yield batch


def main():
    torch.manual_seed(0)
    archive = Archive()
    with torch.device("cuda"):
        layers = [nn.Linear(768, 4096), nn.GELU()]
        for _ in range(5):
            layers += [nn.Linear(4096, 4096), nn.GELU()]
        model = nn.Sequential(*layers, nn.Linear(4096, 256))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    watch = Stopwatch(torch.cuda.synchronize)
    with ThreadPoolExecutor(6) as pool:
        for step, batch in enumerate(batches(archive, pool, WARMUP + STEPS)):
            if step == WARMUP:
                watch.start()
            rain = batch.to("cuda", non_blocking=True) / 15
            with torch.autocast("cuda", torch.bfloat16):
                loss = F.mse_loss(model(rain[:, :768]), rain[:, 768:])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        watch.stop(STEPS)
    print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
