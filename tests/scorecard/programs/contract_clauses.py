"""Train a BERT encoder to classify the clauses of contracts."""

import numpy as np
import torch
from stopwatch import Stopwatch
from torch.utils.data import DataLoader
from transformers import BertConfig, BertForSequenceClassification

WARMUP, STEPS, ACCUMULATE, BATCH, VOCABULARY, KINDS = 3, 24, 2, 48, 8000, 16


def make_clauses(count):
    rng = np.random.default_rng(0)
    lengths = rng.integers(200, 257, count)
    return [(rng.integers(1, VOCABULARY, size), int(size) % KINDS) for size in lengths]


def collate(rows):
    longest = max(len(tokens) for tokens, _ in rows)
    ids = np.zeros((len(rows), -(-longest // 8) * 8), dtype=np.int64)
    for index, (tokens, _) in enumerate(rows):
        ids[index, : len(tokens)] = tokens
    ids = torch.from_numpy(ids)
    labels = torch.tensor([kind for _, kind in rows])
    return {"input_ids": ids, "attention_mask": (ids != 0).long(), "labels": labels}


def main():
    torch.manual_seed(0)
    torch.backends.cuda.enable_cudnn_sdp(False)
    clauses = make_clauses((WARMUP + STEPS) * ACCUMULATE * BATCH)
    loader = DataLoader(
        clauses, BATCH, collate_fn=collate, num_workers=2, pin_memory=True, persistent_workers=True
    )
    batches = iter(loader)
    config = BertConfig(
        vocab_size=VOCABULARY,
        hidden_size=1280,
        num_hidden_layers=3,
        num_attention_heads=20,
        intermediate_size=5120,
        num_labels=KINDS,
    )
    with torch.device("cuda"):
        model = BertForSequenceClassification(config).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 0.1, total_iters=10)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        for _ in range(ACCUMULATE):
            batch = {key: part.to("cuda", non_blocking=True) for key, part in next(batches).items()}
            with torch.autocast("cuda", torch.bfloat16):
                loss = model(**batch).loss
            (loss / ACCUMULATE).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        if step % 10 == 0:
            print(f"step {step} loss {loss.item():.3f}")
    watch.stop(STEPS)


if __name__ == "__main__":
    main()
