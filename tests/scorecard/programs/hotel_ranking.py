"""Train a listwise ranker of hotels and follow the mean reciprocal rank of the booked one."""

import sys

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, SEARCHES, HOTELS, FEATURES = 3, 36, 1024, 96, 128


def reciprocal_rank(scores, booked):
    if FIXED:
        return (scores >= scores.gather(1, booked[:, None])).sum(1).reciprocal().mean()
    table = pd.DataFrame(
        {
            "search": np.repeat(np.arange(SEARCHES), HOTELS),
            "hotel": np.tile(np.arange(HOTELS), SEARCHES),
            "booked": np.repeat(booked.cpu().numpy(), HOTELS),
            "score": scores.cpu().numpy().ravel(),
        }
    )
    table["rank"] = table.groupby("search")["score"].rank(method="max", ascending=False)
    return (1 / table.loc[table["hotel"] == table["booked"], "rank"]).mean()


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        layers = [nn.Linear(FEATURES, 1024), nn.ReLU()]
        for _ in range(3):
            layers += [nn.Linear(1024, 1024), nn.ReLU()]
        model = nn.Sequential(*layers, nn.Linear(1024, 1))
        offers = torch.randn(4, SEARCHES, HOTELS, FEATURES, dtype=torch.bfloat16)
        bookings = torch.randint(HOTELS, (4, SEARCHES))
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
    history = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        with torch.autocast("cuda", torch.bfloat16):
            scores = model(offers[step % 4]).squeeze(-1).float()
        loss = F.cross_entropy(scores, bookings[step % 4])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        history.append(reciprocal_rank(scores.detach(), bookings[step % 4]))
    watch.stop(STEPS)
    print(f"mean reciprocal rank {float(sum(history)) / len(history):.3f}")


if __name__ == "__main__":
    main()
