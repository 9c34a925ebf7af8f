"""Findings for fresh captures on a real GPU.

KEEP_REPORTS names a folder that gets the reports; tests/traces/habits.tar.xz came from there.
"""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest
from support.findings import HABITS, WORKLOADS, analyze, check_habit, check_workload, rules
from support.gpu import cuda_program
from support.project import TESTS

from capture.recording import has_gpu, record

pytestmark = pytest.mark.skipif(not has_gpu(), reason="this machine has no NVIDIA GPU")

MATRIX_PRODUCTS = """
import torch
x = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
for _ in range(1500):
    x @ x
torch.cuda.synchronize()
"""

TRAINING = """
import gc, torch
layers = [torch.nn.Linear(4096, 4096) for _ in range(24)]
model = torch.nn.Sequential(*layers).cuda().bfloat16()
x = torch.randn(1024, 4096, device="cuda", dtype=torch.bfloat16)
for _ in range(12):
    model.zero_grad()
    loss = model(x).sum()
    loss.backward()
"""


UPLOADS = """
import torch
table = torch.randn(8192, 4096)
ids = torch.randint(1, 8192, (8, 64, 512))
ids[:, :, 100:] = 0
ids = ids.pin_memory()
embedding = torch.nn.Embedding(8192, 4096, device="cuda", dtype=torch.bfloat16)
layers = [torch.nn.Linear(4096, 4096, device="cuda", dtype=torch.bfloat16) for _ in range(4)]
model = torch.nn.Sequential(embedding, *layers).requires_grad_(False)
for step in range(40):
"""


def need_module(name):
    try:
        found = importlib.util.find_spec(name)
    except ModuleNotFoundError:
        found = None
    return found or pytest.skip(f"this Python lacks {name}")


@pytest.fixture
def capture(tmp_path):
    """Records a whole run, from its cold start."""

    def run(name, *command, **options):
        report = record(tmp_path, *command, **options)
        if folder := os.environ.get("KEEP_REPORTS"):
            shutil.copy(report.path, Path(folder) / f"{name}.warpline")
        return report

    return run


@pytest.mark.parametrize("cured", [False, True])
@pytest.mark.parametrize("rule", HABITS)
def test_habit(capture, rule, cured):
    environment = dict(os.environ)
    if rule == "exposed-communication":
        [folder] = need_module("nvidia.nccl").submodule_search_locations
        environment |= {"NCCL_LIBRARY": f"{folder}/lib/libnccl.so.2", "NCCL_SOCKET_IFNAME": "lo"}
    words = [rule, "cured"] if cured else [rule]
    report = capture("-".join(words), cuda_program("habits"), *words, env=environment)
    if rule == "preempted" and not report.count("kind = 'sched' OR name = 'Waiting for CPU'"):
        pytest.skip("this machine does not tell when a thread has no core")
    check_habit(rule, cured, report.path)


@pytest.mark.parametrize("name", WORKLOADS)
def test_workload(capture, name):
    if name.startswith("train"):
        need_module("torchvision")
        command = [sys.executable, TESTS / "capture/gpu/train.py", 20]
        command += ["--slow-loader"] if name == "train-slow-loader" else []
    else:
        command = [cuda_program("patterns"), name]
    check_workload(name, capture(f"cold-{name}", *command).path)


@pytest.mark.parametrize(
    ("statement", "rule"),
    [
        ("[p.grad.norm().item() for p in model.parameters()]", "excess-sync"),
        # The gradients take over the activations' memory, so the cache is empty until they go.
        ("model.zero_grad(); torch.cuda.empty_cache()", "alloc-churn"),
        ("torch.save(model[:3].state_dict(), 'model.pt')", "checkpoint"),
        ("loss.item(); gc.collect()", "garbage-collection"),
    ],
)
def test_a_planted_line_comes_first(capture, tmp_path, statement, rule):
    need_module("torch")
    (tmp_path / "train.py").write_text(program := TRAINING + f"    {statement}\n")
    report = capture(f"planted-{rule}", sys.executable, "train.py", cwd=tmp_path)
    first = analyze(report.path)["findings"][0]
    assert (first["rule"], first["source"]["line"]) == (rule, len(program.splitlines()))


@pytest.mark.parametrize(
    ("statement", "rule", "words"),
    [
        ("table.cuda().sum()", "repeated-upload", "134 MB"),
        ("model(ids[step % 8].cuda(non_blocking=True))", "padding", "longest of a batch 100"),
    ],
)
def test_what_uploads_hold(capture, tmp_path, statement, rule, words):
    need_module("torch")
    (tmp_path / "serve.py").write_text(program := UPLOADS + f"    {statement}\n")
    first = analyze(capture(rule, sys.executable, "serve.py", cwd=tmp_path).path)["findings"][0]
    assert (first["rule"], first["source"]["line"]) == (rule, len(program.splitlines()))
    assert words in first["summary"]


def test_the_usual_power_limit_is_no_finding(capture):
    """Dense products draw more power than most GPUs are allowed."""
    need_module("torch")
    report = capture("throttled", sys.executable, "-c", MATRIX_PRODUCTS)
    if not report.count("name = 'Throttled: Power'"):
        pytest.skip("this GPU stayed within its power limit")
    assert "throttled" not in rules(analyze(report.path))
