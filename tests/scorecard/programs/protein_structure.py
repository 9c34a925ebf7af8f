"""Train a transformer with Lightning to label each residue's secondary structure."""

import sys
import tempfile

import lightning as L
import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn
from torch.utils.data import DataLoader

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, LENGTH, WIDTH = 3, 22, 32, 256, 768


class Tagger(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(25, WIDTH)
        self.position = nn.Parameter(0.02 * torch.randn(LENGTH, WIDTH))
        layer = nn.TransformerEncoderLayer(WIDTH, 12, 4 * WIDTH, dropout=0.0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)
        self.head = nn.Linear(WIDTH, 8)

    def training_step(self, batch, batch_idx):
        residues, states = batch
        hidden = self.encoder(self.embed(residues) + self.position)
        return F.cross_entropy(self.head(hidden).flatten(0, 1), states.flatten())

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=1e-4, fused=True)


class Timing(L.Callback):
    def on_train_start(self, trainer, module):
        self.watch = Stopwatch(torch.cuda.synchronize)

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        if batch_idx == WARMUP - 1:
            self.watch.start()
        elif batch_idx == WARMUP + STEPS - 1:
            self.watch.stop(STEPS)


def main():
    torch.manual_seed(0)
    batches = [
        (torch.randint(25, (BATCH, LENGTH)), torch.randint(8, (BATCH, LENGTH)))
        for _ in range(WARMUP + STEPS)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        trainer = L.Trainer(
            accelerator="gpu",
            devices=1,
            precision="bf16-mixed" if FIXED else "32-true",
            max_epochs=1,
            callbacks=[Timing()],
            default_root_dir=scratch,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        trainer.fit(Tagger(), DataLoader(batches, batch_size=None, pin_memory=True))


if __name__ == "__main__":
    main()
