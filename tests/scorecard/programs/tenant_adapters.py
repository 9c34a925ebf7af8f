"""Embed documents for many tenants, whose own top layers are kept in host memory."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, TENANTS, LAYERS, TOKENS, WIDTH = 3, 36, 2, 6, 8192, 4096


def random_layer():
    return torch.randn(WIDTH, WIDTH, device="cuda", dtype=torch.bfloat16) / WIDTH**0.5


class Store:
    def __init__(self):
        self.layers = {}

    def register(self, tenant, weights):
        for index, weight in enumerate(weights):
            parked = weight.cpu()
            if FIXED:
                parked = parked.pin_memory()
            else:
                parked.pin_memory()
            self.layers[tenant, index] = parked

    def fetch(self, tenant, index):
        return self.layers[tenant, index].to("cuda", non_blocking=True)


def embed(store, tenant, hidden):
    for index in range(LAYERS):
        weight = store.fetch(tenant, index)
        hidden = hidden + F.gelu(F.linear(F.rms_norm(hidden, (WIDTH,)), weight))
    return F.normalize(hidden.view(-1, 128, WIDTH).mean(1).float(), dim=-1)


@torch.inference_mode()
def main():
    torch.manual_seed(0)
    store = Store()
    for tenant in range(TENANTS):
        store.register(tenant, (random_layer() for _ in range(LAYERS)))
    requests = torch.randn(4, TOKENS, WIDTH, device="cuda", dtype=torch.bfloat16)
    vectors = torch.empty(WARMUP + STEPS, TOKENS // 128, WIDTH, device="cuda")

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        vectors[step] = embed(store, step % TENANTS, requests[step % 4])
    watch.stop(STEPS)
    print(f"mean component {vectors.mean().item():.5f}")


if __name__ == "__main__":
    main()
