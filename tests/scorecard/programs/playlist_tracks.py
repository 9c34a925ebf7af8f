"""Learn track embeddings from pairs of tracks that share a playlist."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, SHARD, BATCH, TRACKS, DIM = 2, 30, 4, 4096, 2_500_000, 64


class TrackModel:
    def __init__(self):
        if FIXED:
            self.table = nn.Embedding(TRACKS, DIM, sparse=True, device="cuda")
            self.optimizer = torch.optim.SparseAdam(list(self.table.parameters()), lr=1e-2)
        else:
            self.table = nn.Embedding(TRACKS, DIM, device="cuda")
            self.optimizer = torch.optim.Adam(self.table.parameters(), lr=1e-2)
        nn.init.normal_(self.table.weight, std=0.1)

    def fit(self, shard):
        for triples in shard:
            anchor, neighbour, stranger = self.table(triples).unbind(1)
            loss = F.softplus((anchor * (stranger - neighbour)).sum(-1)).mean()
            loss.backward()
            self.optimizer.step()
            self.optimizer.zero_grad()
        return loss.detach()


def main():
    torch.manual_seed(0)
    model = TrackModel()
    shards = torch.randint(TRACKS, (WARMUP + STEPS, SHARD, BATCH, 3), device="cuda")

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        loss = model.fit(shards[step])
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
