"""Train an autoencoder on single-cell gene expression with Lightning."""

import sys
import tempfile

import lightning as L
import torch
import torch.nn.functional as F
from lightning.pytorch.callbacks import ModelCheckpoint
from stopwatch import Stopwatch
from torch import nn
from torch.utils.data import DataLoader

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, GENES = 3, 40, 32768, 2048


def tower(inputs, outputs):
    layers = [nn.Linear(inputs, 1024), nn.GELU(), nn.Linear(1024, 1024), nn.GELU()]
    return nn.Sequential(*layers, nn.Linear(1024, outputs))


class Autoencoder(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = tower(GENES, 128), tower(128, GENES)

    def training_step(self, cells, batch_idx):
        return F.mse_loss(self.decoder(self.encoder(F.dropout(cells, 0.2))), cells)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=1e-3, fused=True)


class Timing(L.Callback):
    def on_train_start(self, trainer, pl_module):
        self.watch = Stopwatch(torch.cuda.synchronize)

    def on_train_batch_end(self, trainer, pl_module, outputs, batch, batch_idx):
        if batch_idx == WARMUP - 1:
            self.watch.start()
        if batch_idx == WARMUP + STEPS - 1:
            self.watch.stop(STEPS)


def main():
    torch.manual_seed(0)
    shards = torch.rand(2, BATCH, GENES, device="cuda")
    loader = DataLoader([shards[i % 2] for i in range(WARMUP + STEPS)], batch_size=None)
    with tempfile.TemporaryDirectory() as folder:
        saver = ModelCheckpoint(dirpath=folder, every_n_train_steps=1000 if FIXED else 8)
        trainer = L.Trainer(
            accelerator="gpu",
            devices=1,
            precision="bf16-mixed",
            max_epochs=1,
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            default_root_dir=folder,
            callbacks=[Timing(), saver],
        )
        trainer.fit(Autoencoder(), loader)


if __name__ == "__main__":
    main()
