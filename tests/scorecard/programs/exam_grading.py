"""Measure a small Qwen2's accuracy on a four-way multiple-choice exam."""

import sys

import torch
from stopwatch import Stopwatch
from transformers import Qwen2Config, Qwen2ForCausalLM

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, LENGTH, VOCAB, LETTER_A = 3, 60, 18, 512, 151936, 32
torch.backends.cuda.enable_cudnn_sdp(False)


def build_model():
    config = Qwen2Config(
        vocab_size=VOCAB,
        hidden_size=1024,
        intermediate_size=2816,
        num_hidden_layers=3,
        num_attention_heads=8,
        num_key_value_heads=8,
        tie_word_embeddings=True,
    )
    with torch.device("cuda"):
        return Qwen2ForCausalLM(config).bfloat16().eval()


def choose(model, questions):
    options = {"use_cache": False}
    if FIXED:
        options["logits_to_keep"] = 1
    logits = model(input_ids=questions, **options).logits[:, -1]
    return logits[:, LETTER_A : LETTER_A + 4].argmax(-1)


@torch.no_grad()
def main():
    torch.manual_seed(0)
    model = build_model()
    questions = torch.randint(VOCAB, (WARMUP + STEPS, BATCH, LENGTH)).pin_memory()
    key = torch.randint(4, (WARMUP + STEPS, BATCH), device="cuda")
    correct = torch.zeros((), dtype=torch.long, device="cuda")

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        choices = choose(model, questions[step].to("cuda", non_blocking=True))
        correct += (choices == key[step]).sum()
    watch.stop(STEPS)
    print(f"accuracy {correct.item() / key.numel():.3f}")


if __name__ == "__main__":
    main()
