"""Train an autoencoder on stellar spectra and report progress to a mock run tracker."""

import logging
import logging.handlers
import queue
import socket
import sys
import threading
import time

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, PIXELS, REPORT_EVERY = 4, 48, 16384, 4096, 4
log = logging.getLogger("spectra")


def mock_tracker(connection):
    with connection, connection.makefile("rb") as lines:
        for _ in lines:
            time.sleep(0.03)
            connection.sendall(b"+")


class TrackerHandler(logging.Handler):
    def __init__(self, connection):
        super().__init__()
        self.connection = connection

    def emit(self, record):
        self.connection.sendall(f"{self.format(record)}\n".encode())
        self.connection.recv(1)


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        layers = []
        for a, b in ((PIXELS, 4096), (4096, 4096), (4096, 512), (512, 4096), (4096, 4096)):
            layers += [nn.Linear(a, b), nn.ReLU(inplace=True)]
        model = nn.Sequential(*layers, nn.Linear(4096, PIXELS)).bfloat16()
        spectra = torch.randn(4, BATCH, PIXELS, dtype=torch.bfloat16)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=True)
    ours, theirs = socket.socketpair()
    threading.Thread(target=mock_tracker, args=(theirs,), daemon=True).start()
    handler = TrackerHandler(ours)
    if FIXED:
        listener = logging.handlers.QueueListener(queue.Queue(), handler)
        listener.start()
        handler = logging.handlers.QueueHandler(listener.queue)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        loss = F.mse_loss(model(spectra[step % 4]), spectra[step % 4])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % REPORT_EVERY == 0:
            log.info("step %d loss %.4f", step, loss.item())
    watch.stop(STEPS)
    if FIXED:
        listener.stop()
    ours.close()


if __name__ == "__main__":
    main()
