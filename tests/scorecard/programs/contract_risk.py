"""Train LoRA adapters that make a small Llama rate the risk of contract clauses."""

import sys

import torch
import torch.nn.functional as F
from peft import LoraConfig, get_peft_model
from stopwatch import Stopwatch
from transformers import LlamaConfig, LlamaModel

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, LENGTH, WIDTH = 3, 20, 14, 512, 2560
torch.backends.cuda.enable_cudnn_sdp(False)


def build_backbone():
    config = LlamaConfig(
        hidden_size=WIDTH, intermediate_size=6912, num_hidden_layers=3, num_attention_heads=20
    )
    backbone = LlamaModel(config).bfloat16()
    backbone.gradient_checkpointing_enable(gradient_checkpointing_kwargs={"use_reentrant": False})
    if FIXED:
        backbone.gradient_checkpointing_disable()
    adapters = LoraConfig(r=16, lora_alpha=32, target_modules=["q_proj", "v_proj"])
    return get_peft_model(backbone, adapters).bfloat16().train()


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        backbone = build_backbone()
        head = torch.nn.Linear(WIDTH, 5)
    clauses = torch.randint(3, 32000, (WARMUP + STEPS, BATCH, LENGTH)).pin_memory()
    ratings = torch.randint(5, (WARMUP + STEPS, BATCH)).pin_memory()
    trainable = [p for p in backbone.parameters() if p.requires_grad] + list(head.parameters())
    optimizer = torch.optim.AdamW(trainable, lr=1e-4, fused=True)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        ids = clauses[step].to("cuda", non_blocking=True)
        targets = ratings[step].to("cuda", non_blocking=True)
        summary = backbone(input_ids=ids, use_cache=False).last_hidden_state[:, -1].float()
        loss = F.cross_entropy(head(summary), targets)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
