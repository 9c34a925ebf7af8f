"""Embed support-ticket titles with BERT and mean pooling for a search index."""

import sys

import numpy as np
import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from transformers import BertConfig, BertModel

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, MAX_LENGTH = 3, 20, 128, 512


def collate(titles):
    if FIXED:
        width = -(-max(len(title) for title in titles) // 32) * 32
    else:
        width = MAX_LENGTH
    ids = np.zeros((len(titles), width), dtype=np.int64)
    for row, title in enumerate(titles):
        ids[row, : len(title)] = title
    return torch.from_numpy(ids).pin_memory()


def embed(model, ids):
    mask = (ids != 0).long()
    hidden = model(input_ids=ids, attention_mask=mask).last_hidden_state
    pooled = (hidden * mask.unsqueeze(-1)).sum(dim=1) / mask.sum(dim=1, keepdim=True)
    return F.normalize(pooled.float(), dim=-1)


@torch.no_grad()
def main():
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    with torch.device("cuda"):
        model = BertModel(BertConfig(), add_pooling_layer=False).bfloat16().eval()
    lengths = rng.integers(12, 96, size=(WARMUP + STEPS) * BATCH)
    titles = [rng.integers(1000, 30000, size=length) for length in lengths]
    batches = [collate(titles[at : at + BATCH]) for at in range(0, len(titles), BATCH)]
    index = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step, ids in enumerate(batches):
        if step == WARMUP:
            watch.start()
        index.append(embed(model, ids.to("cuda", non_blocking=True)))
    watch.stop(STEPS)
    print(f"index {tuple(torch.cat(index).shape)}")


if __name__ == "__main__":
    main()
