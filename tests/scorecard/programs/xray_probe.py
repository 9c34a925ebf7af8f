"""Fit a linear probe for chest X-ray findings on the features of a ViT-B/16."""

import sys

import timm
import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, FINDINGS = 3, 36, 56, 14


class Probe(nn.Module):
    def __init__(self):
        super().__init__()
        encoder = timm.create_model("vit_base_patch16_224", pretrained=False, num_classes=0)
        self.encoder = encoder.bfloat16().eval()
        self.head = nn.Linear(encoder.num_features, FINDINGS)

    def forward(self, scans):
        features = self.encoder(scans)
        return self.head(features.float())


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = Probe()
        scans = torch.randn(8, BATCH, 3, 224, 224, dtype=torch.bfloat16)
        findings = (torch.rand(8, BATCH, FINDINGS) < 0.1).float()
    if FIXED:
        model.encoder.requires_grad_(False)
    optimizer = torch.optim.AdamW(model.head.parameters(), lr=1e-3, fused=True)

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        logits = model(scans[step % 8])
        loss = F.binary_cross_entropy_with_logits(logits, findings[step % 8])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
