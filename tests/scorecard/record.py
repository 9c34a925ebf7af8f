"""Runs the scorecard's programs on a GPU: under Warpline, alone, and alone with their fix.

A batch of programs sets up side by side. Then they take turns, so that each loop has the GPU to
itself. The ways of one program follow each other, since a host's speed drifts.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from support.project import WARPLINE

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs"
ANSWERS = json.loads((HERE / "answers.json").read_text())
WAYS = ("profiled", "alone", "fixed")
# A program that waits for its turn holds about this much, on the GPU and on the host.
GPU_MB_EACH, HOST_MB_EACH = 2500, 2200
PATIENCE_S = 150


class Run(NamedTuple):
    name: str
    way: str


def is_native(name):
    return ANSWERS[name]["command"][0].endswith(".cu")


def runs_during_set_up(run):
    """A loop that only compiles takes long, and hardly needs the GPU."""
    return run.way != "fixed" and ANSWERS[run.name].get("rules") == ["recompilation"]


def compile_native(name, folder):
    source = PROGRAMS / ANSWERS[name]["command"][0]
    if not (folder / name).exists():
        subprocess.run(["nvcc", "-O2", "-g", "-arch=native", "-o", folder / name, source])


def start(run, folder):
    program, *words = ANSWERS[run.name]["command"]
    command = [folder / run.name] if is_native(run.name) else [sys.executable, program, *words]
    if run.way == "fixed":
        command.append("fixed")
    if run.way == "profiled":
        command = [WARPLINE, "profile", "-f", "true", "-o", folder / run.name, *command]
    variables = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    if not runs_during_set_up(run):
        # A pause after the warm-up would be in the report as a slow step.
        variables["TAKE_TURNS"] = "before-warm-up" if run.way == "profiled" else "after-warm-up"
    with open(folder / f"{run.name}.{run.way}.log", "w") as log:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        return subprocess.Popen(
            command, cwd=PROGRAMS, env=os.environ | variables, text=True, **pipes
        )


def read_until(process, pattern):
    watchdog = threading.Timer(PATIENCE_S, process.terminate)
    watchdog.start()
    match = next(filter(None, (re.search(pattern, line) for line in process.stdout)), None)
    watchdog.cancel()
    return match


def note_time(run, process, folder):
    """Waits for the loop, adds its time to times.json, and returns whether it had one."""
    match = read_until(process, r"loop_ms=([\d.]+) steps=(\d+)")
    print(*run, match[0] if match else "FAILED", flush=True)
    if match:
        path = folder / "times.json"
        times = json.loads(path.read_text()) if path.exists() else {}
        times.setdefault(run.name, {"steps": int(match[2])})[f"{run.way}_ms"] = float(match[1])
        path.write_text(json.dumps(times, indent=1) + "\n")
    return bool(match)


def run_batch(runs, folder):
    """Returns the runs that failed, and the processes, which may not have ended."""
    began = time.monotonic()
    processes = {run: start(run, folder) for run in runs if not is_native(run.name)}
    with ThreadPoolExecutor() as pool:
        natives = {run.name for run in runs if is_native(run.name)}
        list(pool.map(lambda name: compile_native(name, folder), natives))
    timed, ready = [], []
    for run, process in processes.items():
        if runs_during_set_up(run):
            timed += [run] * note_time(run, process, folder)
        elif read_until(process, "^waiting"):
            ready.append(run)
        else:
            print(*run, "FAILED to set up", flush=True)
    print(f"set up {len(runs)} runs in {time.monotonic() - began:.0f} s", flush=True)
    for run in runs:
        if run in ready and processes[run].poll() is None:
            print(file=processes[run].stdin, flush=True)
        elif is_native(run.name) and (folder / run.name).exists():
            processes[run] = start(run, folder)
        else:
            continue
        timed += [run] * note_time(run, processes[run], folder)
    return [run for run in runs if run not in timed], list(processes.values())


def runs_that_fit():
    query = ["nvidia-smi", "--query-gpu=memory.free", "--format=csv,noheader,nounits"]
    gpu_mb = int(subprocess.check_output(query, text=True).split()[0])
    host_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    return max(1, min(gpu_mb // GPU_MB_EACH, host_mb // HOST_MB_EACH, 55))


def make_batches(runs, size):
    """Programs are dealt out in turn, so that the large ones of cases.py are not all in one."""
    n_batches = max(1, math.ceil(sum(not is_native(run.name) for run in runs) / size))
    names = list(dict.fromkeys(run.name for run in runs))
    batches = ([run for run in runs if run.name in names[i::n_batches]] for i in range(n_batches))
    return [batch for batch in batches if batch]


def record(names, folder, ways=WAYS, size=None):
    """A run that fails, as for want of memory, is tried once more at the end."""
    runs = [Run(n, way) for n in names for way in ways if way != "fixed" or ANSWERS[n].get("fix")]
    size, folder, processes = size or runs_that_fit(), folder.resolve(), []
    folder.mkdir(parents=True, exist_ok=True)
    for batch_size in size, max(1, size // 4):
        batches, runs = make_batches(runs, batch_size), []
        for batch in batches:
            failed, started = run_batch(batch, folder)
            runs += failed
            processes += started
    for process in processes:
        process.communicate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="program", help="all by default")
    parser.add_argument("--ways", default=",".join(WAYS), help="default: %(default)s")
    parser.add_argument("--batch", type=int, help="runs that set up at once (all that fit)")
    options = parser.parse_intermixed_args()
    ways = options.ways.split(",")
    if unknown := [*(set(options.names) - set(ANSWERS)), *(set(ways) - set(WAYS))]:
        parser.error(f"no such program or way: {', '.join(unknown)}")
    record(options.names or list(ANSWERS), options.folder, ways, options.batch)


if __name__ == "__main__":
    main()
