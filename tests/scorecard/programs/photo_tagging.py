"""Tag product photos with their nearest catalogue concepts, using a ViT-L/16."""

import timm
import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

WARMUP, STEPS, BATCH, CONCEPTS, TAGS = 3, 20, 128, 4096, 5


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = timm.create_model("vit_large_patch16_224", pretrained=False, num_classes=0)
        concepts = torch.randn(CONCEPTS, self.encoder.num_features)
        self.register_buffer("concepts", F.normalize(concepts, dim=-1))

    def forward(self, photos):
        features = F.normalize(self.encoder(photos), dim=-1)
        return (features @ self.concepts.T).topk(TAGS, dim=-1).indices


@torch.no_grad()
def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = Tagger().bfloat16().eval()
        photos = torch.randn(WARMUP + STEPS, BATCH, 3, 224, 224, dtype=torch.bfloat16)
    tags = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step, batch in enumerate(photos):
        if step == WARMUP:
            watch.start()
        tags.append(model(batch))
    watch.stop(STEPS)
    print(f"{torch.cat(tags).unique().numel()} different tags used")


if __name__ == "__main__":
    main()
