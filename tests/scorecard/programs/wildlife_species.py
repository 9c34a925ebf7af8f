"""Label camera-trap photos with a species, zero-shot, using CLIP."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from transformers import (
    CLIPTextConfig,
    CLIPTextModelWithProjection,
    CLIPVisionConfig,
    CLIPVisionModelWithProjection,
)

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, SPECIES = 3, 24, 256, 2000
torch.backends.cuda.enable_cudnn_sdp(False)


class Labeller:
    def __init__(self, prompts):
        with torch.device("cuda"):
            self.text = CLIPTextModelWithProjection(CLIPTextConfig()).half().eval()
            self.vision = CLIPVisionModelWithProjection(CLIPVisionConfig()).half().eval()
        self.prompts = prompts
        self.species = self.embed_species() if FIXED else None

    def embed_species(self):
        return F.normalize(self.text(input_ids=self.prompts).text_embeds, dim=-1)

    def label(self, photos):
        species = self.species if FIXED else self.embed_species()
        seen = F.normalize(self.vision(pixel_values=photos).image_embeds, dim=-1)
        return (seen @ species.T).argmax(-1)


@torch.no_grad()
def main():
    torch.manual_seed(0)
    prompts = torch.randint(1000, 49000, (SPECIES, 24), device="cuda")
    prompts[:, 0], prompts[:, -1] = 49406, 49407
    labeller = Labeller(prompts)
    photos = torch.randn(6, BATCH, 3, 224, 224, device="cuda", dtype=torch.half)
    labels = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        labels.append(labeller.label(photos[step % 6]))
    watch.stop(STEPS)
    print(f"{len(set(torch.cat(labels).tolist()))} species seen")


if __name__ == "__main__":
    main()
