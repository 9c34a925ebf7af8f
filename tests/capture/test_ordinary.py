"""Findings on ordinary programs of several styles, on the stand-in's GPU."""

import shutil
import sys
from pathlib import Path

import pytest
from support.findings import analyze, rules

from capture.recording import PROGRAMS, record
from capture.test_causes import variables_for

SOURCES = Path(__file__).parent / "programs"

# A real framework spends some 20 µs on an operator.
PLAYED = {
    "torch/__init__.py": """
import time, framework
def dispatch():
    until = time.perf_counter() + 20e-6
    while time.perf_counter() < until: pass
def heavy(*inputs): framework.model()
def tiny(*inputs): dispatch(); framework.small()
def item(*inputs): dispatch(); framework.item()
def to_gpu(data): framework.upload(200_000)
def synchronize(): framework.synchronize()
code = "def many_layers(n):\\n" + "".join(f" if n > {i}: tiny()\\n" for i in range(300))
exec(compile(code, __file__, "exec"))
""",
    "transformers/__init__.py": """
from transformers.generation.utils import Model
from transformers.tokenization_utils import encode as tokenize
""",
    "transformers/tokenization_utils.py": """
def encode(texts): return [[hash(word) % 999 for word in text.split()] for text in texts]
""",
    "transformers/generation/utils.py": """
import torch
class Model:
    def generate(self, prompt, max_new_tokens):
        for token in range(max_new_tokens):
            for layer in range(24):
                torch.many_layers(6)
            torch.item()
""",
    "lightning/pytorch/__init__.py": """
import torch
class Trainer:
    def __init__(self, callback, waits=False):
        self.callback, self.waits = callback, waits
    def fit(self, batches):
        for step, batch in enumerate(batches):
            torch.heavy(batch)
            if self.waits:
                torch.heavy(torch.heavy(torch.heavy(torch.heavy())))
                torch.item()
            self.callback(step)
""",
    "cupy/__init__.py": """
import framework
from cupy.cuda.compiler import compile_with_cache
def add(row): sum(range(1000)); framework.small()
def finish(): framework.run(b"cuLaunchKernelEx", 50_000, 3); framework.item()
def RawKernel(source):
    return lambda: framework.model(compile_with_cache(source))
""",
    "cupy/cuda/compiler.py": "def compile_with_cache(source): return sum(range(600_000))",
    "jax/__init__.py": """
import framework
def primitive(): sum(range(1500)); framework.small()
code = "def operations(n):\\n" + " primitive()\\n" * 200
exec(compile(code, __file__, "exec"))
def block_until_ready(): framework.run(b"cuLaunchKernelEx", 5000, 3); framework.synchronize()
""",
}

# By case: the rule, and words of its fix.
MISTAKES = {
    "generate": ("launch-bound", 'cache_implementation="static"'),
    "tokenize": ("data-preparation", "ahead of the loop"),
    "average": ("launch-bound", "torch._foreach_"),
    "long-average": ("launch-bound", "torch._foreach_"),
    "history": ("blocking-output", "less often"),
    "accuracy": ("excess-sync", "read them together"),
    "rows": ("launch-bound", "whole arrays"),
    "kernel-source": ("recompilation", "Build the kernel once"),
    "eager-jax": ("launch-bound", "under one jax.jit"),
    "dump": ("blocking-output", "less often"),
    "partial-sums": ("excess-sync", "in one copy"),
}
IN_C = {"dump", "partial-sums", "healthy"}


def source_of(name):
    return SOURCES / ("ordinary-solver.c" if name in IN_C else "ordinary_programs.py")


def findings_of(folder, stand_in, name):
    packages = folder / "site-packages"
    for path, text in PLAYED.items():
        (packages / path).parent.mkdir(parents=True, exist_ok=True)
        (packages / path).write_text(text)
    shutil.copy(SOURCES / "played_framework.py", packages / "framework.py")
    variables = variables_for(stand_in, packages)
    in_python = [sys.executable, "-S", source_of(name)]
    command = [PROGRAMS / "ordinary-solver"] if name in IN_C else in_python
    result = analyze(record(folder, "-e", variables, *command, stand_in, name, cwd=folder).path)
    # A machine that runs other tests may really be short of cores.
    return [each for each in result["findings"] if each["rule"] != "preempted"]


@pytest.mark.parametrize("name", MISTAKES)
def test_the_first_finding_is_the_mistake(tmp_path, stand_in, name):
    rule, words = MISTAKES[name]
    lines = source_of(name).read_text().splitlines()
    marks = f"  # {name}", f" /* {name} */"
    (number,) = [number for number, text in enumerate(lines, 1) if text.endswith(marks)]
    first, *_ = found = findings_of(tmp_path, stand_in, name)
    assert (first["rule"], (first["source"] or {}).get("line")) == (rule, number), found
    assert words in first["cure"]
    assert ("Python loop" in first["cure"]) == (name in ("average", "long-average", "rows"))


@pytest.mark.parametrize("name", ["healthy", "healthy-prefetch"])
def test_a_healthy_program_has_no_finding(tmp_path, stand_in, name):
    assert set(rules({"findings": findings_of(tmp_path, stand_in, name)})) <= {"slow-steps"}
