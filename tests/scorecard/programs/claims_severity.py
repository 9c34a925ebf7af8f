"""Train a residual network on insurance claims with Lightning."""

import sys

import lightning as L
import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, WIDTH = 3, 28, 8192, 1024


class Severity(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.stem, self.head = nn.Linear(128, WIDTH), nn.Linear(WIDTH, 8)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.GELU()) for _ in range(8)
        )

    def training_step(self, batch, index):
        hidden = self.stem(batch["claims"])
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return F.cross_entropy(self.head(hidden), batch["bands"])

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=3e-4, fused=True)


class Timing(L.Callback):
    def on_train_start(self, trainer, module):
        self.watch = Stopwatch(torch.cuda.synchronize)

    def on_train_batch_start(self, trainer, module, batch, index):
        if index == WARMUP:
            self.watch.start()

    def on_train_end(self, trainer, module):
        self.watch.stop(STEPS)


def main():
    torch.manual_seed(0)
    claims = torch.randn(WARMUP + STEPS, BATCH, 128, device="cuda")
    bands = torch.randint(8, (WARMUP + STEPS, BATCH), device="cuda")
    batches = [{"claims": x, "bands": y} for x, y in zip(claims, bands, strict=True)]
    trainer = L.Trainer(
        accelerator="gpu",
        devices=1,
        precision="bf16-mixed",
        max_epochs=1,
        detect_anomaly=not FIXED,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        callbacks=[Timing()],
    )
    trainer.fit(Severity(), torch.utils.data.DataLoader(batches, batch_size=None))


if __name__ == "__main__":
    main()
