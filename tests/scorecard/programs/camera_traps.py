"""Label each camera trap's photographs and bundle the labels for its field team."""

import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import torch
import torchvision
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, PHOTOS, SPECIES = 2, 18, 192, 48


def bundle(archive, files):
    if FIXED:
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as out:
            for file in files:
                out.write(file, file.name)
    else:
        subprocess.run([sys.executable, "-m", "zipfile", "-c", archive, *files], check=True)


def deliver(folder, trap, species):
    labels, about = folder / "labels.json", folder / "about.txt"
    labels.write_text(json.dumps(species))
    about.write_text(f"trap {trap}: {len(species)} photographs\n")
    bundle(folder / f"trap-{trap:03}.zip", [labels, about])


@torch.inference_mode()
def main(folder):
    torch.manual_seed(0)
    model = torchvision.models.resnet50(weights=None, num_classes=SPECIES).eval()
    model = model.to("cuda", torch.bfloat16, memory_format=torch.channels_last)
    cards = torch.randn(4, PHOTOS, 224, 224, 3, device="cuda", dtype=torch.bfloat16)

    watch = Stopwatch(torch.cuda.synchronize)
    for trap in range(WARMUP + STEPS):
        if trap == WARMUP:
            watch.start()
        species = model(cards[trap % 4].permute(0, 3, 1, 2)).argmax(dim=1).tolist()
        deliver(folder, trap, species)
    watch.stop(STEPS)
    print(f"{len(list(folder.glob('*.zip')))} bundles")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
