"""Train a ResNet-18 to recognise crop diseases in photos of leaves."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torchvision.models import resnet18

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, DISEASES = 3, 28, 192, 40


def train_step(model, optimizer, leaves, diseases):
    with torch.autocast("cuda", torch.bfloat16):
        loss = F.cross_entropy(model(leaves), diseases)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss.detach()


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = resnet18(num_classes=DISEASES)
        leaves = [torch.randn(BATCH, 3, 224, 224, dtype=torch.bfloat16) for _ in range(4)]
        diseases = torch.randint(DISEASES, (4, BATCH))
    if FIXED:
        model = model.to(memory_format=torch.channels_last)
        leaves = [batch.contiguous(memory_format=torch.channels_last) for batch in leaves]
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=True)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        loss = train_step(model, optimizer, leaves[step % 4], diseases[step % 4])
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
