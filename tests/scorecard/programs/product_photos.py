"""Embed a shop's product photos with a ViT-L/16 for visual search."""

import timm
import torch
import torch.nn.functional as F
from stopwatch import Stopwatch

WARMUP, STEPS, BATCH = 3, 22, 96


class Embedder:
    def __init__(self):
        with torch.device("cuda"):
            model = timm.create_model("vit_large_patch16_224", pretrained=False, num_classes=0)
        self.model = model.bfloat16().to(memory_format=torch.channels_last).eval()

    @torch.inference_mode()
    def __call__(self, photos):
        pixels = photos.permute(0, 3, 1, 2).bfloat16().div_(127.5).sub_(1)
        return F.normalize(self.model(pixels).float(), dim=1)


def main():
    torch.manual_seed(0)
    embed = Embedder()
    photos = torch.randint(256, (4, BATCH, 224, 224, 3), dtype=torch.uint8, device="cuda")
    vectors = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        vectors.append(embed(photos[step % 4]))
    watch.stop(STEPS)
    index = torch.cat(vectors)
    print(f"indexed {len(index)} photos, mean {index.mean().item():.5f}")


if __name__ == "__main__":
    main()
