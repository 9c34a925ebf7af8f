"""What Python stacks, operators and modules cost on a GPU, with each tool's default options.

A shared host's cores change their speed by half within a second, each by itself. So all runs start
together and then take short turns on one core. A figure is the median, over the rounds, of a run's
time against that of the program alone in the same round.

usage: bench_context.py [decode] [train] [llama] [graph]
"""

import contextlib
import importlib.util
import json
import os
import statistics
import sys
from pathlib import Path

from bench.bench_capture import Tool, finish, print_all, read_until, spawn
from support.bench import bench_path, find_nsys, show
from support.project import TESTS, WARPLINE

from capture.recording import has_gpu

# The program, its rounds, and the steps in each.
WORKLOADS = {
    "decode": (["decode.py", "eager"], 36, 2),
    "train": (["train.py"], 24, 2),
    "llama": (["decode.py", "llama"], 8, 1),
    "graph": (["decode.py", "graph"], 25, 2),
}
KINETO = "torch.profiler"
WAITING = r"waiting in process (\d+) after (\[.*\]) ms"


def find_tools(workload):
    tools = {"alone": Tool([]), KINETO: Tool([])}
    for name, program, suffix, options in (
        ("Warpline", WARPLINE, "warpline", []),
        ("no operators", WARPLINE, "lines.warpline", ["--pytorch=none"]),
        ("context off", WARPLINE, "off.warpline", ["--python-context=false"]),
        ("nsys", find_nsys(), "nsys-rep", ["--cuda-graph-trace=node"]),
    ):
        if program:
            report = bench_path(f"{workload}.{suffix}")
            tools[name] = Tool([program, "profile", "-f", "true", *options, "-o", report], report)
    return tools


def start(workload, tools):
    (program, *words), rounds, steps = WORKLOADS[workload]
    command = [sys.executable, "-u", TESTS / "capture/gpu" / program, *words]
    command += [rounds * steps, "--paced", steps]
    return {
        name: spawn(tool, *command, *["--torch-profiler"] * (name == KINETO))
        for name, tool in tools.items()
    }


def pin(pid, cores):
    """The thread of the backward pass runs while the main one waits. All others stay free."""
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if task.name == pid or (task / "comm").read_text().startswith("pt_autograd"):
                os.sched_setaffinity(int(task.name), cores)


def take_turns(processes, rounds):
    """Returns each run's milliseconds a step, for each round."""
    times = {name: [] for name in processes}
    for _ in range(rounds):
        for name, process in processes.items():
            print(file=process.stdin, flush=True)
            times[name].append(statistics.mean(json.loads(read_until(process, WAITING)[2])))
    return times


def tell_times(workload, times):
    print(f"  {workload}, a step alone: {statistics.median(times['alone']):.4g} ms")
    added = {}
    for name, each in times.items():
        shares = [own / alone - 1 for own, alone in zip(each, times["alone"], strict=True)]
        low, added[name], high = statistics.quantiles(shares)
        if name != "alone":
            show(f"{workload}, added by {name}", f"{added[name]:.1%} ({low:.0%} to {high:.0%})")
    for peer, target in ("nsys", "0.5"), (KINETO, "0.25"):
        if added.get(peer, 0) > 0:
            share = added["Warpline"] / added[peer]
            show(f"{workload}, of what {peer} adds", f"{share:.2f}", target)
    sys.stdout.flush()


def main(workloads):
    if not (has_gpu() and all(map(importlib.util.find_spec, ("torchvision", "transformers")))):
        return print("needs a GPU, and a Python with torchvision and transformers")
    tools = {workload: find_tools(workload) for workload in workloads}
    running = {workload: start(workload, tools[workload]) for workload in workloads}
    everything = [process for processes in running.values() for process in processes.values()]
    cores = os.sched_getaffinity(0)
    pids = [read_until(process, WAITING)[1] for process in everything]
    for pid in pids:
        pin(pid, {max(cores)})
    os.sched_setaffinity(0, {max(cores)})
    for workload, processes in running.items():
        tell_times(workload, take_turns(processes, WORKLOADS[workload][1]))
    for pid in pids:
        pin(pid, cores)
    for process in everything:
        print(file=process.stdin, flush=True)
    for workload, processes in running.items():
        runs = {name: finish(tools[workload][name], each, 0) for name, each in processes.items()}
        reports = {name: run for name, run in runs.items() if run.megabytes}
        print_all(f"{workload}, report", reports, "megabytes", "MB")


if __name__ == "__main__":
    main(sys.argv[1:] or list(WORKLOADS))
