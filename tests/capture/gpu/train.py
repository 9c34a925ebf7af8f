"""ResNet-18 training fed by forked DataLoader workers.

usage: python3 train.py [STEPS] [--slow-loader] [--paced N] [--torch-profiler]
Prints the median step time. cudaProfilerStart/Stop bracket the measured steps.
"""

import argparse
import os
import statistics
import time

import torch
import torchvision
from torch.cuda import nvtx

parser = argparse.ArgumentParser()
parser.add_argument("steps", nargs="?", type=int, default=5)
parser.add_argument("--slow-loader", action="store_true", help="starve the GPU")
parser.add_argument("--paced", type=int, help="wait for a line on stdin before every N steps")
parser.add_argument("--torch-profiler", action="store_true", help="with shapes and stacks")
args = parser.parse_args()
WARM_UP, BATCH = 5, 32


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return (args.steps + WARM_UP) * BATCH

    def __getitem__(self, i):
        if args.slow_loader:
            time.sleep(0.003)
        return torch.full((3, 96, 96), i % 7 / 7), i % 1000


model = torchvision.models.resnet18().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
batches = iter(torch.utils.data.DataLoader(Images(), BATCH, num_workers=2, pin_memory=True))


def wait_for_turn(last_times):
    input(f"waiting in process {os.getpid()} after {[1e3 * each for each in last_times]} ms\n")


def step():
    start = time.perf_counter()
    with nvtx.range("step"):
        with nvtx.range("data"):
            x, y = (t.cuda(non_blocking=True) for t in next(batches))
        with nvtx.range("forward"):
            loss = torch.nn.functional.cross_entropy(model(x), y)
        with nvtx.range("backward"):
            loss.backward()
        with nvtx.range("optimizer"):
            optimizer.step()
            optimizer.zero_grad()
        loss.item()
    return time.perf_counter() - start


for _ in range(WARM_UP):
    step()
if args.torch_profiler:
    profiler = torch.profiler.profile(record_shapes=True, with_stack=True)
    profiler.start()
torch.cuda.profiler.start()
times = []
for index in range(args.steps):
    if args.paced and index % args.paced == 0:
        wait_for_turn(times[-args.paced :])
    times.append(step())
torch.cuda.profiler.stop()
if args.paced:
    wait_for_turn(times[-args.paced :])
print(f"train steps={args.steps} median_step_ms={statistics.median(times) * 1e3:.3f}", flush=True)
if args.torch_profiler:
    profiler.stop()
