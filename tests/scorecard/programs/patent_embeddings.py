"""Embed fixed-length passages of patents with BERT for a prior-art index."""

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from transformers import BertConfig, BertModel

WARMUP, STEPS, BATCH, LENGTH = 3, 32, 128, 256


class Indexer:
    def __init__(self, capacity):
        config = BertConfig()
        with torch.device("cuda"):
            self.encoder = BertModel(config, add_pooling_layer=False).bfloat16().eval()
            self.vectors = torch.empty(capacity, config.hidden_size, dtype=torch.bfloat16)
        self.size = 0

    @torch.no_grad()
    def add(self, passages):
        tokens = passages.cuda(non_blocking=True)
        pooled = self.encoder(input_ids=tokens).last_hidden_state.mean(dim=1)
        self.vectors[self.size : self.size + len(tokens)] = F.normalize(pooled, dim=1)
        self.size += len(tokens)


def main():
    torch.manual_seed(0)
    passages = torch.randint(1000, 30000, (WARMUP + STEPS, BATCH, LENGTH)).pin_memory()
    indexer = Indexer((WARMUP + STEPS) * BATCH)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        indexer.add(passages[step])
    watch.stop(STEPS)
    print(f"{indexer.size} passages, mean {indexer.vectors.float().mean().item():.4f}")


if __name__ == "__main__":
    main()
