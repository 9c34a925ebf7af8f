"""The first finding is the planted cause, at its line, in captures of Python programs.

The GPU is the stand-in's. PyTorch and JAX are played by a few functions with their public names;
test_pytorch.py runs some of the same cases on real releases.
"""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support.findings import analyze, rules
from support.project import warpline

from capture.recording import record

PROGRAM = Path(__file__).parent / "programs/planted_causes.py"

# By case: the rule, and words of its fix.
CAUSES = {
    "grad-norms": ("excess-sync", "on the GPU"),
    "garbage": ("garbage-collection", "gc.freeze()"),
    "gil": ("lock-contention", "into a process"),
    "checkpoint": ("checkpoint", "Save less often"),
    "empty-cache": ("alloc-churn", "Don't call empty_cache()"),
    "decode-in-main": ("data-preparation", "num_workers"),
    "jax-retrace": ("recompilation", "jax.jit once"),
    "recompile-at-first": ("recompilation", "dynamic=True"),
    "cupy-round-trip": ("host-round-trip", "copy only"),
    "there-and-back": ("host-round-trip", "copy only"),
    "prepare": ("data-preparation", "ahead of the loop"),
    "metric": ("host-bound", "out of the loop"),
    "command": ("subprocess", "Run the command once"),
    "small-launches": ("launch-bound", "Launch less often"),
    "python-lock": ("lock-contention", "Hold the lock only"),
    "simple-queue": ("input-starved", "more producers"),
    "log-handler": ("blocking-output", "another thread"),
    "reply": ("input-starved", "only confirms what was sent"),
    "prompt": ("input-starved", "If a person was typing"),
    "needless-wait": ("excess-sync", "Send the values once"),
    "same-upload": ("repeated-upload", "Upload it once"),
    "ring-buffer": ("repeated-upload", "upload only those"),
    "varied-uploads": ("pageable-copy", "Pin the host buffers"),
    "batch-timeout": ("input-starved", "Shorten the timeout"),
    "full-queue": ("blocking-output", "more consumers"),
    "forked-worker": ("input-starved", "send less with each task"),
    "heavy-argument": ("input-starved", "send less with each task"),
    "new-workers": ("input-starved", "More workers would take longer"),
    "many-requests": ("input-starved", "Ask for more in one request"),
    "sampler": ("data-preparation", "however many workers"),
    "small-tensors": ("input-starved", "collate_fn"),
    "metrics-callback": ("host-bound", "out of the loop"),
    "copy-state": ("host-bound", "out of the loop"),
    "blocked-loop": ("input-starved", "asyncio.to_thread()"),
    "paced": ("input-starved", "nothing is wrong"),
    "histograms": ("blocking-output", "making the output"),
    "compress": ("host-round-trip", "The copy itself is quick"),
    "short-calls": ("host-bound", "out of the loop"),
    "on-a-worker": ("host-bound", "out of the loop"),
}

WITH_LOADER = ("decode-in-main", "new-workers", "sampler", "small-tensors")

PLAYED = {
    "torch/__init__.py": """
from torch import cuda, utils
from torch.serialization import save
from torch._dynamo.convert_frame import convert
zeros = ones = bytes
def compile(function, **options):
    seen = set()
    def call(x, scale):
        if len(seen) < 8 and scale not in seen:
            seen.add(convert(scale))
    return call
""",
    "torch/cuda.py": "import framework\ndef empty_cache(): framework.free()",
    "torch/serialization.py": """
import zlib
def save(parts, path):
    with open(path, "wb") as file:
        for part in parts:
            file.write(zlib.compress(part, 1) + part)
""",
    "torch/_dynamo/convert_frame.py": "def convert(key): return sum(range(4_000_000)) and key",
    "torch/utils/__init__.py": "from torch.utils import data",
    "torch/utils/data/__init__.py": "from torch.utils.data.dataloader import DataLoader",
    "torch/utils/data/dataloader.py": """
import time
from torch.multiprocessing.reductions import rebuild_tensor
from torch.utils.data._utils.fetch import fetch
def DataLoader(dataset, size):
    while True:
        yield fetch(dataset, size)
def _next_index(sampler): return next(sampler)
def sampled(sampler):
    while True:
        yield _next_index(sampler)
def receive(n_tensors): return [rebuild_tensor() for _ in range(n_tensors)]
def _get_iterator(): time.sleep(0.01)
def epoch(n_batches):
    _get_iterator()
    time.sleep(0.02)
    yield from range(n_batches)
""",
    "torch/utils/data/_utils/fetch.py": "def fetch(rows, n): return [rows[i] for i in range(n)]",
    "torch/multiprocessing/reductions.py": "def rebuild_tensor(): return sum(range(20_000))",
    "lightning/__init__.py": """
import framework, gc
def fit(callback):
    for step in range(12):
        framework.upload(200_000)
        framework.item(framework.model())
        callback()
def fit_and_collect():
    kept = [[] for _ in range(200_000)]
    for step in range(12):
        framework.item(framework.model())
        sum(range(3_000_000))
        gc.collect()
""",
    "ipykernel/__init__.py": """
import asyncio
async def execute(cell): cell()
def start(cell): asyncio.run(execute(cell))
""",
    "requests/__init__.py": """
def get(server):
    sum(range(30_000))
    server.send(b"x")
    return server.recv(1)
""",
    "tensorboardX/__init__.py": "from tensorboardX.writer import add_histogram",
    "tensorboardX/writer.py": """
from tensorboardX.event_file_writer import events
def add_histogram():
    events.put(sum(range(400_000)))
""",
    "tensorboardX/event_file_writer.py": """
import queue, threading
events = queue.Queue()
def run():
    while events.get():
        sum(range(300_000))
threading.Thread(target=run, daemon=True).start()
""",
    "jax/__init__.py": """
import types
from jax._src.compiler import backend_compile
numpy = types.SimpleNamespace(ones=bytes)
def jit(function): return backend_compile
""",
    "jax/_src/compiler.py": """
import framework
def backend_compile(x):
    sum(range(1_000_000))
    for trial in range(6):
        framework.small()
        framework.synchronize()
""",
}


def variables_for(stand_in, packages):
    """The stand-in takes a large buffer for each flush, and Meson has malloc fill those."""
    return f"WARPLINE_CUPTI={stand_in},PYTHONPATH={packages},MALLOC_PERTURB_=0"


def record_cause(folder, stand_in, name, python=None, program=PROGRAM):
    """With `python`, on the packages that it has."""
    packages = folder / "site-packages"
    for path, text in ({} if python else PLAYED).items():
        (packages / path).parent.mkdir(parents=True, exist_ok=True)
        (packages / path).write_text(text)
    packages.mkdir(exist_ok=True)
    shutil.copy(PROGRAM.with_name("played_framework.py"), packages / "framework.py")
    variables = variables_for(stand_in, packages)
    command = [python] if python else [sys.executable, "-S"]
    return record(folder, "-e", variables, *command, program, stand_in, name, cwd=folder).path


def capture(folder, stand_in, name, python=None):
    return analyze(record_cause(folder, stand_in, name, python))


def line_of(name):
    lines = PROGRAM.read_text().splitlines()
    (number,) = [number for number, text in enumerate(lines, 1) if text.endswith(f"  # {name}")]
    return number


def check_cause(result, name):
    rule, words = CAUSES[name]
    number = line_of(name)
    # A machine that runs other tests may really be short of cores.
    first, *others = [each for each in result["findings"] if each["rule"] != "preempted"]
    assert (first["rule"], (first["source"] or {}).get("line")) == (rule, number), result[
        "findings"
    ]
    assert f"planted_causes.py:{number}" in first["summary"] and words in first["cure"]
    assert ("DataLoader" in first["cure"]) == (name in WITH_LOADER)
    assert ("library's deepcopy (copy.py)" in first["summary"]) == (name == "copy-state")
    assert "If the data is the same" not in first["cure"]
    return [each["rule"] for each in others]


@pytest.mark.parametrize("name", CAUSES)
def test_the_first_finding_is_the_planted_cause(tmp_path, stand_in, name):
    others = check_cause(capture(tmp_path, stand_in, name), name)
    if name in ("checkpoint", "cupy-round-trip", "there-and-back"):
        assert not {"pageable-copy", "blocking-output", "host-bound"} & set(others)
    if name == "copy-state":
        assert "garbage-collection" not in others
    if name in ("new-workers", "many-requests", "histograms"):
        assert not {"input-starved", "blocking-output", "lock-contention"} & set(others)


@pytest.mark.parametrize("name", ["healthy", "healthy-jax"])
def test_a_healthy_program_has_no_finding(tmp_path, stand_in, name):
    assert set(rules(capture(tmp_path, stand_in, name))) <= {"preempted", "slow-steps"}


def test_a_timer_of_asyncio_is_no_socket_and_has_no_line(tmp_path, stand_in):
    findings = capture(tmp_path, stand_in, "async-timer")["findings"]
    (finding,) = [each for each in findings if each["rule"] == "input-starved"]
    assert "asyncio.sleep()" in finding["cure"] and finding["source"] is None


def test_a_line_that_waits_for_a_worker_has_that_time(tmp_path, stand_in):
    change = f"--line={PROGRAM.name}:{line_of('forked-worker')}:inf"
    path = record_cause(tmp_path, stand_in, "forked-worker")
    answer = json.loads(warpline("what-if", "-f", "json", change, path).stdout)
    assert answer["predicted_ns"] < 0.7 * answer["unprofiled_ns"]


def test_collections_under_a_trainer_stay_a_finding(tmp_path, stand_in):
    assert "garbage-collection" in rules(capture(tmp_path, stand_in, "collecting-trainer"))


def test_a_notebook_is_no_event_loop_of_the_users(tmp_path, stand_in):
    findings = capture(tmp_path, stand_in, "in-a-notebook")["findings"]
    (finding,) = [each for each in findings if each["rule"] == "input-starved"]
    assert "asyncio" not in finding["cure"]
