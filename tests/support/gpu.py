"""What the tests on a real GPU have in common."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from capture.recording import find_example
from support.project import BUILD, ROOT, TESTS

# For a test that judges no time and takes no counters, so that others may run beside it.
shares_gpu = pytest.mark.shares_gpu

# Those in a folder named "programs" are built by whatever runs them.
SOURCES = {
    path.stem: path
    for path in (*TESTS.glob("**/*.cu"), *ROOT.glob("data/examples/*.cu"))
    if path.parent.name != "programs"
}


def compile_once(source):
    """Tests in other processes wait for the one that compiles."""
    digest = hashlib.sha256(source.read_bytes()).hexdigest()[:16]
    program = BUILD / "cuda-programs" / digest / source.stem
    program.parent.mkdir(parents=True, exist_ok=True)
    with source.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            partial = program.with_suffix(".partial")
            subprocess.run(["nvcc", "-O2", "-arch=native", "-o", partial, source], check=True)
            partial.rename(program)
    return program


def cuda_program(name):
    """An installed example, or else NAME.cu, compiled for this machine's GPU."""
    if example := find_example(name):
        return example
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not on the PATH")
    return compile_once(SOURCES[name])


def find_nsys():
    """Nsight Compute brings one along."""
    roots = map(Path, ("/opt/nvidia", "/usr/local/cuda"))
    bundled = (p for root in roots for p in root.glob("nsight-compute*/**/host/target-*/nsys"))
    return os.environ.get("NSYS") or shutil.which("nsys") or max(bundled, default=None)


def nsys_environment():
    """It writes no report without libdw.so.1, which a packed suite brings along."""
    folders = (str(ROOT / "for-nsys"), os.environ.get("LD_LIBRARY_PATH"))
    return os.environ | {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}


def other_cuptis():
    """Those of a packed suite, and any that OTHER_CUPTI names, with colons between them."""
    named = filter(None, os.environ.get("OTHER_CUPTI", "").split(":"))
    return [*sorted(ROOT.glob("cupti/*/libcupti.so.*")), *map(Path, named)]
