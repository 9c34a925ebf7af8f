"""Ordinary GPU programs, each with one planted cause and its fix. ../answers.json has both.

usage: python3 cases.py NAME [fixed]
No NVTX and no capture range, as most users' programs have none. Prints the loop's time.
"""

import gc
import io
import os
import sys
import tempfile
import threading
import time

from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[2:]
CASES = {}


def case(function):
    CASES[function.__name__.replace("_", "-")] = function
    return function


def timed(step, count, wait, warm_up=5):
    watch = Stopwatch(wait)
    for i in range(warm_up):
        step(i)
    watch.start()
    for i in range(count):
        step(i)
    watch.stop(count)


def encoder(width=1024, layers=6, batch=32, length=256, amp=True):
    import torch

    layer = torch.nn.TransformerEncoderLayer(width, 16, 4 * width, batch_first=True, dropout=0.0)
    model = torch.nn.TransformerEncoder(layer, layers, enable_nested_tensor=False).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    x = torch.randn(batch, length, width, device="cuda")

    def train(between=lambda: None):
        with torch.autocast("cuda", torch.bfloat16, enabled=amp):
            loss = model(x).square().mean()
        loss.backward()
        between()
        optimizer.step()
        optimizer.zero_grad()
        return loss

    return torch, model, train


@case
def healthy():
    torch, _, train = encoder(batch=64)
    timed(lambda i: train(), 100, torch.cuda.synchronize)


@case
def grad_norms():
    torch, model, train = encoder()
    history = []

    def log_gradient_norms():
        if FIXED:
            history.append(torch._foreach_norm([p.grad for p in model.parameters()]))
            return
        for p in model.parameters():
            history.append((p.grad.norm().item(), p.grad.abs().max().item()))

    timed(lambda i: train(log_gradient_norms), 100, torch.cuda.synchronize)


@case
def fp32():
    torch, _, train = encoder(amp=FIXED)
    timed(lambda i: train(), 30, torch.cuda.synchronize)


@case
def garbage():
    torch, _, train = encoder()
    index = [{"id": i, "tags": [i]} for i in range(1_500_000)]
    if FIXED:
        gc.freeze()

    def step(i):
        train().item()
        if i % 20 == 19:
            gc.collect()

    timed(step, 100, torch.cuda.synchronize)
    return index


@case
def gil():
    torch, _, train = encoder()
    stop = threading.Event()

    def score_samples():
        while not stop.is_set():
            sum(i * i for i in range(200_000))
            time.sleep(0.005)

    if not FIXED:
        threading.Thread(target=score_samples, daemon=True).start()
    timed(lambda i: train().item(), 20, torch.cuda.synchronize, 2)
    stop.set()


@case
def checkpoint():
    torch, model, train = encoder()
    path = os.path.join(tempfile.mkdtemp(), "model.pt")

    def step(i):
        train()
        if i % 25 == 24 and not FIXED:
            torch.save(model.state_dict(), path)

    timed(step, 100, torch.cuda.synchronize)


@case
def empty_cache():
    torch, _, train = encoder()

    def step(i):
        train()
        if not FIXED:
            torch.cuda.empty_cache()

    timed(step, 60, torch.cuda.synchronize)


@case
def decode_in_main():
    import numpy
    import torch
    import torchvision
    from PIL import Image

    jpeg = io.BytesIO()
    Image.fromarray(numpy.random.randint(0, 255, (400, 400, 3), numpy.uint8)).save(jpeg, "JPEG")
    T = torchvision.transforms
    augment = T.Compose([T.RandomResizedCrop(224), T.ToTensor()])

    class Photos(torch.utils.data.Dataset):
        def __len__(self):
            return 10_000

        def __getitem__(self, i):
            return augment(Image.open(io.BytesIO(jpeg.getvalue())))

    batches = iter(
        torch.utils.data.DataLoader(Photos(), 32, num_workers=10 * FIXED, pin_memory=True)
    )
    model = torchvision.models.resnet50().cuda()

    def step(i):
        model(next(batches).cuda(non_blocking=True)).sum().backward()

    timed(step, 30, torch.cuda.synchronize)


@case
def layout():
    import torch
    import torchvision

    form = torch.channels_last if FIXED else torch.contiguous_format
    model = torchvision.models.resnet50().cuda().to(memory_format=form)
    x = torch.randn(256, 3, 224, 224, device="cuda").to(memory_format=form)

    def step(i):
        with torch.autocast("cuda", torch.bfloat16):
            model(x).sum().backward()

    timed(step, 20, torch.cuda.synchronize)


@case
def unfused_attention():
    import torch

    q = torch.randn(8, 16, 4096, 64, device="cuda", dtype=torch.bfloat16)

    def attend(i):
        if FIXED:
            return torch.nn.functional.scaled_dot_product_attention(q, q, q)
        return torch.softmax(q @ q.transpose(-1, -2) / 8, -1) @ q

    timed(attend, 50, torch.cuda.synchronize)


@case
def llm_decode():
    import torch
    import transformers

    config = transformers.LlamaConfig(
        hidden_size=2048,
        intermediate_size=5632,
        num_hidden_layers=16,
        num_attention_heads=32,
        num_key_value_heads=4,
    )
    with torch.device("cuda"):
        model = transformers.LlamaForCausalLM(config).bfloat16().eval()
    prompt = torch.randint(100, 30000, (1, 128), device="cuda")
    timed(
        lambda i: model.generate(prompt, min_new_tokens=32, max_new_tokens=32, pad_token_id=0),
        4,
        torch.cuda.synchronize,
        1,
    )


@case
def jax_retrace():
    import jax
    import jax.numpy as jnp

    w = jnp.ones((4096, 4096), jnp.bfloat16)

    def forward(x):
        return jnp.tanh(x @ w) @ w

    compiled = jax.jit(forward)

    def step(i):
        compiled(
            jnp.ones((4096 if FIXED else 4096 + 8 * i, 4096), jnp.bfloat16)
        ).block_until_ready()

    timed(step, 10, lambda: None, 1)


@case
def cupy_round_trip():
    import cupy
    import numpy

    field = cupy.random.rand(4096, 4096, dtype=cupy.float32)

    def step(i):
        nonlocal field
        field = 0.25 * (cupy.roll(field, 1, 0) + cupy.roll(field, -1, 0) + field * 2)
        return float(field.max()) if FIXED else numpy.max(field.get())

    timed(step, 50, cupy.cuda.Device().synchronize)


if __name__ == "__main__":
    CASES[sys.argv[1]]()
