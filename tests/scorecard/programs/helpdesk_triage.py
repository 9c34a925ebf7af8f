"""Fine-tune a small BERT to route support tickets to the right team."""

import sys

import numpy as np
import torch
from stopwatch import Stopwatch
from transformers import BertConfig, BertForSequenceClassification

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, TEAMS, MAX_LENGTH = 3, 40, 44, 12, 512
torch.backends.cuda.enable_cudnn_sdp(False)


def collate(tickets, teams):
    width = MAX_LENGTH
    if FIXED:
        width = (max(map(len, tickets)) + 7) // 8 * 8
    ids = np.zeros((len(tickets), width), dtype=np.int64)
    for row, ticket in enumerate(tickets):
        ids[row, : len(ticket)] = ticket
    arrays = {"input_ids": ids, "attention_mask": (ids != 0).astype(np.int64), "labels": teams}
    return {name: torch.from_numpy(array).pin_memory() for name, array in arrays.items()}


def main():
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    batches = []
    for _ in range(WARMUP + STEPS):
        tickets = [rng.integers(1000, 30000, size) for size in rng.integers(12, 97, BATCH)]
        batches.append(collate(tickets, rng.integers(0, TEAMS, BATCH)))
    with torch.device("cuda"):
        model = BertForSequenceClassification(BertConfig(num_hidden_layers=4, num_labels=TEAMS))
    model.bfloat16().train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5, fused=True)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        batch = {name: t.to("cuda", non_blocking=True) for name, t in batches[step].items()}
        loss = model(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
