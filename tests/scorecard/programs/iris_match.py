"""Search a gallery of binary iris codes for the nearest matches by Hamming distance."""

import sys

import torch
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS = 3, 44
BITS, ENROLLED, PROBES, SHORTLIST = 1024, 131072, 2048, 4


class Gallery:
    """With bits mapped to -1 and +1, a dot product is BITS minus twice the distance."""

    def __init__(self, bits):
        self.dtype = torch.float16 if FIXED else torch.float32
        self.codes = self.signs(bits)

    def signs(self, bits):
        return bits.to(self.dtype).mul_(2).sub_(1)

    def search(self, bits):
        agreement = self.signs(bits) @ self.codes.T
        best, who = agreement.topk(SHORTLIST, dim=1)
        return (BITS - best.int()) // 2, who


def recapture(bits):
    return bits ^ (torch.rand(bits.shape, device=bits.device) < 0.15)


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        enrolled = torch.rand(ENROLLED, BITS) < 0.5
        people = torch.randint(ENROLLED, (8, PROBES))
        hits = torch.zeros((), dtype=torch.int64)
    probes = recapture(enrolled[people])
    gallery = Gallery(enrolled)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        distance, who = gallery.search(probes[step % 8])
        hits += ((who[:, 0] == people[step % 8]) & (distance[:, 0] < BITS // 3)).sum()
    watch.stop(STEPS)
    print(f"identified {hits.item() / ((WARMUP + STEPS) * PROBES):.3f}")


if __name__ == "__main__":
    main()
