"""10,000 steps, of which one stalls for 200 ms. usage: stall.py graph|range|optimizer"""

import sys
import time

import torch

N_STEPS, STALLED = 10_000, 9_000

model = torch.nn.Sequential(*[torch.nn.Linear(1024, 1024) for _ in range(4)]).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
x = torch.randn(1024, 1024, device="cuda")
graph = torch.cuda.CUDAGraph()


@torch.no_grad()
def infer():
    model(x)


def annotated():
    with torch.cuda.nvtx.range("step"):
        infer()


def train():
    model[0](x).sum().backward()
    optimizer.step()


infer()
if sys.argv[1] == "graph":
    with torch.cuda.graph(graph):
        infer()
step = {"graph": graph.replay, "range": annotated, "optimizer": train}[sys.argv[1]]
for index in range(N_STEPS):
    step()
    torch.cuda.synchronize()
    if index == STALLED:
        time.sleep(0.2)  # the stall
