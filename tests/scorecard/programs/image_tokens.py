"""Turn pictures into discrete tokens with the encoder and codebook of a VQ-VAE."""

import sys

import torch
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, SIZE, CODES, DIM = 3, 40, 32, 256, 1024, 64


class Tokenizer(nn.Module):
    def __init__(self):
        super().__init__()
        layers = [nn.Conv2d(3, 256, 4, stride=4), nn.SiLU()]
        for stride in (1, 1, 1, 2, 1, 1):
            layers += [nn.Conv2d(256, 256, 3, stride=stride, padding=1), nn.SiLU()]
        encoder = nn.Sequential(*layers, nn.Conv2d(256, DIM, 1))
        self.encoder = encoder.bfloat16().to(memory_format=torch.channels_last)
        self.register_buffer("codebook", 0.05 * torch.randn(CODES, DIM))

    def nearest(self, latents):
        if FIXED:
            distances = torch.cdist(latents, self.codebook)
        else:
            distances = (latents[:, None] - self.codebook[None]).pow(2).sum(dim=-1)
        return distances.argmin(dim=1)

    def forward(self, pictures):
        latents = self.encoder(pictures).permute(0, 2, 3, 1).reshape(-1, DIM).float()
        tokens = [self.nearest(part) for part in latents.split(4096)]
        return torch.cat(tokens).view(len(pictures), -1)


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        tokenizer = Tokenizer().eval()
        pictures = torch.randn(4, BATCH, SIZE, SIZE, 3, dtype=torch.bfloat16)
    pictures = pictures.permute(0, 1, 4, 2, 3)
    corpus = []
    watch = Stopwatch(torch.cuda.synchronize)
    with torch.inference_mode():
        for step in range(WARMUP + STEPS):
            if step == WARMUP:
                watch.start()
            corpus.append(tokenizer(pictures[step % 4]))
    watch.stop(STEPS)
    print(f"tokens {sum(tokens.numel() for tokens in corpus)}")


if __name__ == "__main__":
    main()
