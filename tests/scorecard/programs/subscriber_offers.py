"""Refresh the best offer for every subscriber of a mobile network, a cohort at a time."""

import gc
import sys

import torch
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, COHORTS, COHORT, FEATURES, WIDTH, OFFERS = 3, 42, 12, 49152, 128, 3072, 64


class Subscriber:
    __slots__ = ("number", "offer")

    def __init__(self, number):
        self.number = number
        self.offer = [0, 0.0]


def submit(model, features):
    score, offer = model(features).max(dim=1)
    result = offer.to("cpu", non_blocking=True), score.float().to("cpu", non_blocking=True)
    done = torch.cuda.Event()
    done.record()
    return done, *result


def publish(cohort, done, offer, score):
    done.synchronize()
    offers = [[o, s] for o, s in zip(offer.tolist(), score.tolist(), strict=True)]
    for subscriber, best in zip(cohort, offers, strict=True):
        subscriber.offer = best


@torch.inference_mode()
def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        layers = [nn.Linear(FEATURES, WIDTH), nn.ReLU(inplace=True)]
        for _ in range(6):
            layers += [nn.Linear(WIDTH, WIDTH), nn.ReLU(inplace=True)]
        model = nn.Sequential(*layers, nn.Linear(WIDTH, OFFERS)).bfloat16()
        features = torch.randn(COHORTS, COHORT, FEATURES, dtype=torch.bfloat16)
    cohorts = [[Subscriber(c * COHORT + i) for i in range(COHORT)] for c in range(COHORTS)]
    if FIXED:
        gc.freeze()
        gc.set_threshold(200_000)

    watch = Stopwatch(torch.cuda.synchronize)
    pending = submit(model, features[0])
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        ready, pending = pending, submit(model, features[(step + 1) % COHORTS])
        publish(cohorts[step % COHORTS], *ready)
    watch.stop(STEPS)
    print(f"first subscriber gets offer {cohorts[0][0].offer[0]}")


if __name__ == "__main__":
    main()
