"""Route customer-support tickets to teams with a BERT classifier."""

import sys

import numpy as np
import torch
from stopwatch import Stopwatch
from transformers import BertConfig, BertForSequenceClassification

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, MAX_LENGTH, TEAMS = 3, 30, 96, 512, 16


def read_tickets(rng):
    return [rng.integers(1000, 30000, length) for length in rng.integers(40, 129, BATCH)]


def collate(tickets):
    width = -(-max(map(len, tickets)) // 32) * 32 if FIXED else MAX_LENGTH
    ids = np.zeros((len(tickets), width), dtype=np.int64)
    for row, ticket in zip(ids, tickets, strict=True):
        row[: len(ticket)] = ticket
    return torch.from_numpy(ids).pin_memory()


@torch.inference_mode()
def route(model, ids):
    ids = ids.cuda(non_blocking=True)
    logits = model(input_ids=ids, attention_mask=(ids != 0).long()).logits
    return logits.argmax(dim=-1)


def main():
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    with torch.device("cuda"):
        model = BertForSequenceClassification(BertConfig(num_labels=TEAMS))
    model = model.to(torch.bfloat16).eval()
    batches = [collate(read_tickets(rng)) for _ in range(WARMUP + STEPS)]

    teams = []
    watch = Stopwatch(torch.cuda.synchronize)
    for step, ids in enumerate(batches):
        if step == WARMUP:
            watch.start()
        teams.append(route(model, ids))
    watch.stop(STEPS)
    print("tickets per team", torch.cat(teams).cpu().bincount(minlength=TEAMS).tolist())


if __name__ == "__main__":
    main()
