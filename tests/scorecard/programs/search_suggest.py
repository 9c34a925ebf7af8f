"""Complete the search queries that are waiting in each tick of a suggestion service."""

import random
import sys

import torch
from stopwatch import Stopwatch
from transformers import GPT2Config, GPT2LMHeadModel

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, WAITING, NEW, PAD = 2, 15, 4, 4, 50256
torch.backends.cuda.enable_cudnn_sdp(False)


@torch.inference_mode()
def complete(model, queries):
    width = max(map(len, queries))
    ids = torch.tensor([[PAD] * (width - len(q)) + q for q in queries], device="cuda")
    options = {"max_new_tokens": NEW, "do_sample": False, "pad_token_id": PAD}
    output = model.generate(input_ids=ids, attention_mask=(ids != PAD).long(), **options)
    return output[:, width:].tolist()


def serve(model, queries):
    if FIXED:
        return complete(model, queries)
    suggestions = []
    for query in queries:
        suggestions += complete(model, [query])
    return suggestions


def main():
    torch.manual_seed(0)
    rng = random.Random(0)
    config = GPT2Config(n_layer=2, activation_function="gelu_pytorch_tanh")
    with torch.device("cuda"):
        model = GPT2LMHeadModel(config).bfloat16().eval()
    ticks = [
        [rng.sample(range(50000), rng.choice((8, 12))) for _ in range(WAITING)]
        for _ in range(WARMUP + STEPS)
    ]
    suggestions = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        suggestions += serve(model, ticks[step])
    watch.stop(STEPS)
    print(f"{len(suggestions)} suggestions")


if __name__ == "__main__":
    main()
