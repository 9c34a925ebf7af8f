"""Match the frames of a shop's shelf cameras against a catalogue of known layouts."""

import sys

import timm
import torch
import torch.nn.functional as F
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, CAMERAS, LAYOUTS = 2, 22, 6, 4096


class Matcher:
    def __init__(self):
        with torch.device("cuda"):
            encoder = timm.create_model("vit_base_patch16_224", pretrained=False, num_classes=0)
            catalogue = torch.randn(LAYOUTS, encoder.num_features)
        self.encoder = encoder.half().eval()
        self.catalogue = F.normalize(catalogue, dim=1).half()

    def embed(self, frames):
        return self.encoder(frames.half() / 127.5 - 1)

    @torch.inference_mode()
    def match(self, frames):
        if FIXED:
            features = self.embed(frames)
        else:
            features = torch.cat([self.embed(frame.unsqueeze(0)) for frame in frames])
        return (F.normalize(features, dim=1) @ self.catalogue.T).argmax(1)


def main():
    torch.manual_seed(0)
    matcher = Matcher()
    shape = (WARMUP + STEPS, CAMERAS, 3, 224, 224)
    recording = torch.randint(256, shape, dtype=torch.uint8).pin_memory()
    matches = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step, frames in enumerate(recording):
        if step == WARMUP:
            watch.start()
        matches.append(matcher.match(frames.to("cuda", non_blocking=True)))
    watch.stop(STEPS)
    print(f"{len(set(torch.cat(matches).tolist()))} different layouts seen")


if __name__ == "__main__":
    main()
