"""Suggest short titles for news articles with a small Llama."""

import sys

import torch
from stopwatch import Stopwatch
from transformers import LlamaConfig, LlamaForCausalLM

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, LENGTH = 2, 15, 20, 512
torch.backends.cuda.enable_cudnn_sdp(False)


class Titler:
    def __init__(self):
        config = LlamaConfig(
            hidden_size=2048, intermediate_size=5632, num_hidden_layers=3, num_attention_heads=16
        )
        with torch.device("cuda"):
            self.model = LlamaForCausalLM(config).bfloat16().eval()
        self.options = {
            "max_new_tokens": 6,
            "do_sample": False,
            "use_cache": False,
            "pad_token_id": 0,
        }
        if FIXED:
            self.options["use_cache"] = True

    @torch.inference_mode()
    def __call__(self, articles):
        ids = articles.to("cuda", non_blocking=True)
        mask = torch.ones_like(ids)
        output = self.model.generate(input_ids=ids, attention_mask=mask, **self.options)
        return output[:, LENGTH:].tolist()


def main():
    torch.manual_seed(0)
    titler = Titler()
    articles = torch.randint(3, 32000, (WARMUP + STEPS, BATCH, LENGTH)).pin_memory()
    titles = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        titles += titler(articles[step])
    watch.stop(STEPS)
    print(f"{len(titles)} titles")


if __name__ == "__main__":
    main()
