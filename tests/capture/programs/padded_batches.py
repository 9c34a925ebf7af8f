"""A model on real tensors and the stand-in's GPU. usage: padded_batches.py LIBRARY CASE"""

import ctypes
import sys

import framework as gpu
import torch

ROWS, LENGTH = 4, 512


def upload(batch):
    source, size = ctypes.c_void_p(batch.data_ptr()), ctypes.c_size_t(batch.nbytes)
    gpu.library.stand_in_upload(b"cuMemcpyHtoD_v2", source, size)


def padded(length, width=LENGTH):
    ids = torch.randint(5, 30000, (ROWS, width))
    ids[:, length:] = 0
    return ids


operators = torch.library.Library("played", "DEF")
for name, function in ("upload", upload), ("model", gpu.model):
    operators.define(f"{name}(Tensor batch) -> ()")
    operators.impl(name, function, "CPU")

# The model works on the last of each.
BATCHES = {
    "padded": [padded(64), padded(0), padded(64)],
    "masked-prompts": [padded(64).flip(1), padded(LENGTH)],
    "masked-and-padded": [padded(64).flip(1), padded(480)],
    "padded-targets": [padded(8, 64), torch.rand(ROWS, 100, 8)],
}
for _ in range(40):
    for batch in BATCHES[sys.argv[2]]:
        torch.ops.played.upload(batch)
    torch.ops.played.model(batch)
    gpu.synchronize()
