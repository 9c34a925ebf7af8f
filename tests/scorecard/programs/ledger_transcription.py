"""Transcribe lines of handwritten ledgers and score the character error rate."""

import multiprocessing
import sys
from multiprocessing.pool import ThreadPool

import numpy as np
import torch
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, LINES, CHARS, COLUMNS, ALPHABET = 3, 28, 32, 64, 8, 80


def distance(guess, truth):
    above = list(range(len(truth) + 1))
    for i, left in enumerate(guess, 1):
        row = [i]
        for j, right in enumerate(truth):
            row.append(min(row[j] + 1, above[j + 1] + 1, above[j] + (left != right)))
        above = row
    return above[-1]


def count_errors(guesses, truths):
    return sum(map(distance, guesses, truths))


def build_reader():
    layers = [nn.Linear(256, 4096)]
    for _ in range(6):
        layers += [nn.GELU(), nn.Linear(4096, 4096)]
    return nn.Sequential(*layers, nn.GELU(), nn.Linear(4096, ALPHABET)).bfloat16().eval()


@torch.inference_mode()
def main(scorers):
    torch.manual_seed(0)
    with torch.device("cuda"):
        reader = build_reader()
        pages = torch.randn(4, LINES, CHARS, COLUMNS, 256, dtype=torch.bfloat16)
    truths = np.random.default_rng(0).integers(0, ALPHABET, (4, LINES, CHARS)).tolist()
    scores = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        logits = reader(pages[step % 4]).mean(2)
        guesses = logits.argmax(-1).tolist()
        scores.append(scorers.apply_async(count_errors, (guesses, truths[step % 4])))
    errors = sum(score.get() for score in scores)
    watch.stop(STEPS)
    print(f"character error rate {errors / (len(scores) * LINES * CHARS):.3f}")


if __name__ == "__main__":
    make_pool = multiprocessing.get_context("fork").Pool if FIXED else ThreadPool
    with make_pool(4) as pool:
        main(pool)
