"""Continue stories for language learners, using only words from the course list."""

import random
import sys

import torch
from stopwatch import Stopwatch
from transformers import GPT2Config, GPT2LMHeadModel, LogitsProcessor, LogitsProcessorList

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, NEW, VOCAB = 2, 15, 16, 6, 50304
torch.backends.cuda.enable_cudnn_sdp(False)


class CourseWords(LogitsProcessor):
    def __init__(self, words):
        self.bias = torch.full((VOCAB,), float("-inf"), device="cuda")
        self.bias[words] = 0

    def __call__(self, input_ids, scores):
        return scores + self.bias


@torch.no_grad()
def main():
    torch.manual_seed(0)
    words = sorted(random.Random(0).sample(range(50000), 6000))
    config = GPT2Config(vocab_size=VOCAB, n_layer=3, activation_function="gelu_pytorch_tanh")
    with torch.device("cuda"):
        model = GPT2LMHeadModel(config).bfloat16().eval()
    openings = torch.randint(50000, (WARMUP + STEPS, BATCH, 64)).pin_memory()
    options = {"max_new_tokens": NEW, "do_sample": False, "pad_token_id": 50256}
    if FIXED:
        options["logits_processor"] = LogitsProcessorList([CourseWords(words)])
    else:
        options["prefix_allowed_tokens_fn"] = lambda row, prefix: words
    stories = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        ids = openings[step].to("cuda", non_blocking=True)
        output = model.generate(input_ids=ids, attention_mask=torch.ones_like(ids), **options)
        stories += output.tolist()
    watch.stop(STEPS)
    print(f"{len(stories)} stories")


if __name__ == "__main__":
    main()
