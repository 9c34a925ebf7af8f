"""Embed full-length passages of patents with a BERT-large encoder."""

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from transformers import AutoModel, BertConfig

WARMUP, STEPS, BATCH, LENGTH = 3, 20, 48, 512


def load_encoder():
    config = BertConfig(
        hidden_size=1024,
        intermediate_size=4096,
        num_hidden_layers=24,
        num_attention_heads=16,
    )
    with torch.device("cuda"):
        return AutoModel.from_config(config, dtype=torch.bfloat16).eval()


@torch.inference_mode()
def embed(encoder, passages):
    states = encoder(input_ids=passages.cuda(non_blocking=True)).last_hidden_state
    return F.normalize(states.mean(dim=1).float(), dim=1)


def main():
    torch.manual_seed(0)
    encoder = load_encoder()
    corpus = torch.randint(1000, 30000, (WARMUP + STEPS, BATCH, LENGTH)).pin_memory()
    vectors = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step, passages in enumerate(corpus):
        if step == WARMUP:
            watch.start()
        vectors.append(embed(encoder, passages))
    watch.stop(STEPS)
    print(f"embedded {len(torch.cat(vectors))} passages")


if __name__ == "__main__":
    main()
