"""Programs in the styles of several libraries. usage: ordinary_programs.py LIBRARY CASE

A comment with the case's name marks the line of its mistake. test_ordinary.py plays the libraries.
"""

import json
import queue
import sys
import threading
import time
from pathlib import Path

import cupy
import jax
import lightning.pytorch as pl
import torch
import transformers

CASES = {}


def case(function):
    CASES[function.__name__.replace("_", "-")] = function
    return function


@case
def generate():
    model = transformers.Model()
    for prompt in range(2):
        model.generate(prompt, max_new_tokens=12)  # generate


@case
def tokenize():
    texts = ["a few words of one sample " * 2500] * 4
    for _ in range(12):
        batch = transformers.tokenize(texts)  # tokenize
        torch.heavy(torch.to_gpu(batch))
        torch.item()


@case
def average():
    def update_average(step):
        for parameter in range(150):
            torch.tiny(parameter)  # average

    pl.Trainer(update_average, waits=True).fit(range(16))


@case
def long_average():
    """The loop is nearly all of the launches. Without the step's wait, the GPU would hide it."""

    def update_average(step):
        for parameter in range(400):
            torch.tiny(parameter)  # long-average

    pl.Trainer(update_average, waits=True).fit(range(10))


@case
def history():
    rows = [{"step": step, "loss": 1 / (step + 1)} for step in range(2000)]

    def write_history(step):
        with Path("history.json").open("w") as file:
            json.dump(rows, file, indent=1)  # history

    pl.Trainer(write_history).fit(range(10))


@case
def accuracy():
    """The model is launch-bound too, and graphs would gain more than the loop's fix."""
    for _ in range(10):
        torch.many_layers(300)
        for sample in range(100):
            torch.item(torch.tiny(sample))  # accuracy


@case
def rows():
    for _ in range(10):
        for row in range(400):
            cupy.add(row)  # rows
        cupy.finish()


@case
def kernel_source():
    for step in range(12):
        cupy.RawKernel(f"#define DT {step}")()  # kernel-source


@case
def eager_jax():
    for _ in range(12):
        jax.operations(200)  # eager-jax
        jax.block_until_ready()


@case
def healthy_prefetch():
    batches = queue.Queue(4)

    def produce():
        for number in range(40):
            time.sleep(0.0003)
            batches.put(number)

    threading.Thread(target=produce, daemon=True).start()

    def log(step):
        if step % 20 == 19:
            print(step, torch.item())

    pl.Trainer(log).fit(batches.get() for _ in range(40))


CASES[sys.argv[2]]()
torch.synchronize()
