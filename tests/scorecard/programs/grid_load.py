"""Train a transformer with Lightning to forecast the load on a power grid."""

import tempfile

import lightning as L
import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

WARMUP, STEPS, BATCH, HOURS, METERS, WIDTH = 5, 40, 32, 384, 16, 1280


class Forecaster(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(METERS, WIDTH)
        self.position = nn.Parameter(torch.randn(HOURS, WIDTH) * 0.02)
        layer = nn.TransformerEncoderLayer(
            WIDTH, 10, 4 * WIDTH, dropout=0.0, batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)
        self.head = nn.Linear(WIDTH, 24)

    def training_step(self, batch, index):
        past, future = batch
        hidden = self.encoder(self.embed(past) + self.position)
        loss = F.mse_loss(self.head(hidden.mean(1)), future)
        if index % 10 == 0:
            print(f"step {index} loss {loss.item():.3f}")
        return loss

    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), lr=1e-4, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, WARMUP + STEPS)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]


class Timing(L.Callback):
    def on_train_start(self, trainer, module):
        self.watch = Stopwatch(torch.cuda.synchronize)

    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        if index == WARMUP - 1:
            self.watch.start()
        elif index == WARMUP + STEPS - 1:
            self.watch.stop(STEPS)


def main(folder):
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")
    count = (WARMUP + STEPS) * BATCH
    weeks = TensorDataset(torch.randn(count, HOURS, METERS), torch.randn(count, 24))
    loader = DataLoader(
        weeks, BATCH, shuffle=True, num_workers=2, pin_memory=True, persistent_workers=True
    )
    trainer = L.Trainer(
        accelerator="gpu",
        devices=1,
        precision="bf16-mixed",
        max_epochs=1,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        default_root_dir=folder,
        callbacks=[Timing()],
    )
    trainer.fit(Forecaster(), loader)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(name)
