"""Train a vision transformer on photographs of leaves, with an average of its weights."""

import copy

import numpy as np
import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from timm.models.vision_transformer import VisionTransformer
from torch.utils.data import DataLoader, Dataset

WARMUP, STEPS, BATCH, SIDE, DISEASES = 5, 40, 64, 112, 40


class Leaves(Dataset):
    def __init__(self):
        self.photos = np.random.default_rng(0).integers(0, 256, (256, 3, 128, 128), dtype=np.uint8)

    def __len__(self):
        return (WARMUP + STEPS) * BATCH

    def __getitem__(self, index):
        top, left = torch.randint(128 - SIDE, (2,)).tolist()
        crop = self.photos[index % 256, :, top : top + SIDE, left : left + SIDE]
        return torch.from_numpy(crop.copy()), index % 256 % DISEASES


def main():
    torch.manual_seed(0)
    loader = DataLoader(
        Leaves(), BATCH, shuffle=True, num_workers=3, pin_memory=True, persistent_workers=True
    )
    batches = iter(loader)
    model = VisionTransformer(
        img_size=SIDE, patch_size=8, num_classes=DISEASES, embed_dim=1024, depth=4, num_heads=16
    ).cuda()
    average = copy.deepcopy(model).requires_grad_(False)
    weights, averaged = list(model.parameters()), list(average.parameters())
    optimizer = torch.optim.AdamW(weights, lr=3e-4, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, WARMUP + STEPS)

    watch = Stopwatch(torch.cuda.synchronize)
    for step, (photos, labels) in enumerate(batches):
        if step == WARMUP:
            watch.start()
        photos = photos.to("cuda", non_blocking=True).bfloat16().div_(127.5).sub_(1)
        labels = labels.to("cuda", non_blocking=True)
        with torch.autocast("cuda", torch.bfloat16):
            loss = F.cross_entropy(model(photos), labels, label_smoothing=0.1)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        with torch.no_grad():
            torch._foreach_lerp_(averaged, weights, 0.001)
        if step % 10 == 0:
            print(f"step {step} loss {loss.item():.3f}")
    watch.stop(STEPS)


if __name__ == "__main__":
    main()
