"""Evaluate recall at ten for vehicle re-identification embeddings."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, QUERIES, GALLERY, DIM, VEHICLES, K = 3, 36, 4096, 40000, 512, 2000, 10
torch.set_float32_matmul_precision("high")


def sightings(centres, count):
    identities = torch.randint(VEHICLES, (count,), device="cuda")
    features = centres[identities] + 3 * torch.randn(count, DIM, device="cuda")
    return F.normalize(features, dim=-1), identities


def matches(queries, identities, gallery, owners):
    scores = queries @ gallery.T
    if FIXED:
        nearest = scores.topk(K, dim=1).indices
    else:
        nearest = scores.argsort(dim=1, descending=True)[:, :K]
    return (owners[nearest] == identities[:, None]).any(1).sum()


def main():
    torch.manual_seed(0)
    centres = torch.randn(VEHICLES, DIM, device="cuda")
    gallery, owners = sightings(centres, GALLERY)
    cameras = [sightings(centres, QUERIES) for _ in range(WARMUP + STEPS)]
    found = torch.zeros((), dtype=torch.long, device="cuda")

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        features, identities = cameras[step]
        for queries, wanted in zip(features.split(1024), identities.split(1024), strict=True):
            found += matches(queries, wanted, gallery, owners)
    watch.stop(STEPS)
    print(f"recall@{K} {found.item() / (QUERIES * len(cameras)):.3f}")


if __name__ == "__main__":
    main()
