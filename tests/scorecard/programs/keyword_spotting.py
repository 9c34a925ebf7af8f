"""Evaluate a keyword spotter on log-mel spectrograms and report its recall per word."""

import sys

import torch
from stopwatch import Stopwatch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, WORDS = 2, 28, 384, 35


def stage(inputs, outputs, stride):
    conv = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False).eval()
    return [fuse_conv_bn_eval(conv, nn.BatchNorm2d(outputs).eval()), nn.ReLU(inplace=True)]


def build_model():
    layers = stage(8, 64, 1) + stage(64, 128, 2) + stage(128, 128, 1)
    layers += stage(128, 256, 2) + stage(256, 256, 1) + stage(256, 256, 1)
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, WORDS))
    return model.to("cuda", torch.bfloat16, memory_format=torch.channels_last).eval()


class Recall:
    def __init__(self):
        device = "cuda" if FIXED else "cpu"
        self.table = torch.zeros(WORDS, WORDS, dtype=torch.int64, device=device)

    def update(self, guesses, words):
        if FIXED:
            self.table.view(-1).index_add_(0, words * WORDS + guesses, torch.ones_like(words))
        else:
            for word, guess in zip(words, guesses, strict=True):
                self.table[word.item(), guess.item()] += 1

    def compute(self):
        return self.table.diag() / self.table.sum(1).clamp(min=1)


@torch.inference_mode()
def main():
    torch.manual_seed(0)
    model = build_model()
    clips = torch.randn(4, BATCH, 64, 100, 8, device="cuda", dtype=torch.bfloat16)
    clips = clips.permute(0, 1, 4, 2, 3)
    words = torch.randint(WORDS, (4, BATCH), device="cuda")
    recall = Recall()

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        guesses = model(clips[step % 4]).argmax(1)
        recall.update(guesses, words[step % 4])
    watch.stop(STEPS)
    print(f"mean recall {recall.compute().mean().item():.3f}")


if __name__ == "__main__":
    main()
