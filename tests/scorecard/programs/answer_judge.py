"""Grade essay answers by asking a small language model for a yes or a no."""

import sys

import torch
from stopwatch import Stopwatch
from transformers import AutoModelForCausalLM, Qwen2Config

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, LENGTH, VOCAB = 3, 50, 6, 1024, 151936
YES, NO = 9693, 2152


class Judge:
    def __init__(self):
        config = Qwen2Config(
            vocab_size=VOCAB,
            hidden_size=1536,
            intermediate_size=4096,
            num_hidden_layers=4,
            num_attention_heads=12,
            num_key_value_heads=2,
            tie_word_embeddings=True,
        )
        with torch.device("cuda"):
            self.model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()

    @torch.inference_mode()
    def grade(self, prompts):
        options = {"logits_to_keep": 1} if FIXED else {}
        logits = self.model(input_ids=prompts, use_cache=False, **options).logits
        last = logits[:, -1]
        return torch.sigmoid(last[:, YES].float() - last[:, NO].float())


def main():
    torch.manual_seed(0)
    judge = Judge()
    essays = torch.randint(VOCAB, (WARMUP + STEPS, BATCH, LENGTH), device="cuda")
    grades = []
    watch = Stopwatch(torch.cuda.synchronize)
    for step, prompts in enumerate(essays):
        if step == WARMUP:
            watch.start()
        grades.append(judge.grade(prompts))
    watch.stop(STEPS)
    print(f"mean grade {torch.cat(grades).mean().item():.3f}")


if __name__ == "__main__":
    main()
