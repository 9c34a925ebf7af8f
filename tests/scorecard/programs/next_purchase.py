"""Train a model that predicts a shopper's next product from the last eight bought."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, HISTORY, WIDTH = 3, 30, 8192, 8, 1024
PRODUCTS = 41_273


class Recommender(nn.Module):
    def __init__(self):
        super().__init__()
        outputs = -(-PRODUCTS // 64) * 64 if FIXED else PRODUCTS
        self.embed = nn.Embedding(PRODUCTS, 128)
        self.tower = nn.Sequential(
            nn.Linear(HISTORY * 128, 2 * WIDTH),
            nn.GELU(),
            nn.Linear(2 * WIDTH, WIDTH),
            nn.LayerNorm(WIDTH),
        )
        self.score = nn.Linear(WIDTH, outputs)
        if FIXED:
            nn.init.constant_(self.score.bias[PRODUCTS:], -1e4)

    def forward(self, history):
        shopper = self.tower(self.embed(history).flatten(1))
        return self.score(shopper)


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = Recommender().bfloat16()
        histories = torch.randint(PRODUCTS, (WARMUP + STEPS, BATCH, HISTORY))
        bought = torch.randint(PRODUCTS, (WARMUP + STEPS, BATCH))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=True)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        loss = F.cross_entropy(model(histories[step]), bought[step])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
