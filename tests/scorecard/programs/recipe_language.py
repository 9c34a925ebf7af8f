"""Train a small Llama on recipes of unequal length."""

import numpy as np
import torch
from stopwatch import Stopwatch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from transformers import LlamaConfig, LlamaForCausalLM, get_cosine_schedule_with_warmup

WARMUP, STEPS, ACCUMULATE, BATCH, VOCABULARY = 3, 22, 2, 16, 4096


def collate(rows):
    ids = pad_sequence([torch.from_numpy(row) for row in rows], batch_first=True)
    mask = ids != 0
    return {"input_ids": ids, "attention_mask": mask, "labels": ids.masked_fill(~mask, -100)}


def main():
    torch.manual_seed(0)
    torch.backends.cuda.enable_cudnn_sdp(False)
    rng = np.random.default_rng(0)
    lengths = rng.integers(432, 513, (WARMUP + STEPS) * ACCUMULATE * BATCH)
    lengths[0] = 512
    recipes = [rng.integers(1, VOCABULARY, size) for size in lengths]
    loader = DataLoader(
        recipes, BATCH, collate_fn=collate, num_workers=2, pin_memory=True, persistent_workers=True
    )
    batches = iter(loader)
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=2048,
        intermediate_size=5632,
        num_hidden_layers=2,
        num_attention_heads=16,
        num_key_value_heads=16,
        use_cache=False,
    )
    with torch.device("cuda"):
        model = LlamaForCausalLM(config).bfloat16().train()
    weights = list(model.parameters())
    optimizer = torch.optim.AdamW(weights, lr=3e-4, betas=(0.9, 0.95), fused=True)
    schedule = get_cosine_schedule_with_warmup(optimizer, 5, WARMUP + STEPS)
    running = torch.zeros((), device="cuda")

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        for _ in range(ACCUMULATE):
            batch = {key: part.to("cuda", non_blocking=True) for key, part in next(batches).items()}
            loss = model(**batch).loss / ACCUMULATE
            loss.backward()
            running += loss.detach()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        if step % 10 == 9:
            print(f"step {step} loss {running.item() / 10:.3f}")
            running.zero_()
    watch.stop(STEPS)


if __name__ == "__main__":
    main()
