"""What the benchmarks share: measuring a command, large reports, the peer, and printing figures."""

import os
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from support.project import BUILD

FOLDER = Path(os.environ.get("WARPLINE_BENCH_DIR", BUILD / "bench"))
GENERATE_REPORT = BUILD / "tests/report/generate-report"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # peak resident memory; at least the caller's, which a child inherits


def measure(*command, **options):
    """Runs a command to its end, with its output thrown away."""
    options.setdefault("stdout", subprocess.DEVNULL)
    began = time.perf_counter()
    process = subprocess.Popen([str(part) for part in command], **options)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def median_cost(*command, runs=3, **options):
    """The run whose wall time is the median."""
    return sorted(measure(*command, **options) for _ in range(runs))[runs // 2]


def bench_path(name):
    FOLDER.mkdir(parents=True, exist_ok=True)
    return FOLDER / name


def generated_report(millions):
    """A report of that many million events, made once and kept."""
    path = bench_path(f"{millions}m.warpline")
    if not path.exists():
        measure(GENERATE_REPORT, path, millions * 1_000_000)
    return path


def generated_ranks(n_ranks, millions=1):
    """A folder with a report of that many million events for each rank, made once and kept."""
    folder = bench_path(f"{n_ranks}-ranks-{millions}m")
    folder.mkdir(exist_ok=True)
    for rank in range(n_ranks):
        if not (path := folder / f"{rank}.warpline").exists():
            measure(GENERATE_REPORT, path, millions * 1_000_000, rank)
    return folder


def find_nsys():
    """The peer's path, or None after saying that it is absent."""
    nsys = os.environ.get("NSYS")
    if not nsys:
        print("NSYS is not set, so nothing is compared with Nsight Systems")
    return nsys


def show(what, figure, target=""):
    print(f"{what:<52} {figure:>26}   {f'target: {target}' if target else ''}".rstrip(), flush=True)
