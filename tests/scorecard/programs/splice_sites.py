"""Score splice sites along stretches of DNA with a transformer encoder."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, LENGTH, WIDTH, HEADS = 3, 44, 3, 4096, 512, 8


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def attend(self, x):
        q, k, v = self.qkv(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        if FIXED:
            mixed = F.scaled_dot_product_attention(q, k, v)
        else:
            scores = q @ k.transpose(-2, -1) / q.shape[-1] ** 0.5
            weights = scores.softmax(dim=-1)
            mixed = weights @ v
        return self.out(mixed.transpose(1, 2).flatten(2))

    def forward(self, x):
        x = x + self.attend(self.norm1(x))
        return x + self.mlp(self.norm2(x))


class Scorer(nn.Module):
    def __init__(self):
        super().__init__()
        self.bases = nn.Embedding(5, WIDTH)
        self.positions = nn.Parameter(0.02 * torch.randn(LENGTH, WIDTH))
        self.layers = nn.Sequential(*[Layer() for _ in range(6)])
        self.head = nn.Linear(WIDTH, 3)

    def forward(self, dna):
        return self.head(self.layers(self.bases(dna) + self.positions))


@torch.inference_mode()
def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = Scorer().bfloat16().eval()
        genome = torch.randint(5, (WARMUP + STEPS, BATCH, LENGTH))
    calls = []
    watch = Stopwatch(torch.cuda.synchronize)
    for step, dna in enumerate(genome):
        if step == WARMUP:
            watch.start()
        calls.append(model(dna).argmax(dim=-1))
    watch.stop(STEPS)
    print(f"sites {torch.cat(calls).count_nonzero().item()}")


if __name__ == "__main__":
    main()
