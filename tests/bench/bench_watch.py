"""What sampled graphs and `--mode=watch` cost, and whether a watch grows. On a GPU all runs start
together and then take turns, since a host's speed drifts within seconds.

usage: bench_watch.py [graph] [queued] [decode] [train] [healthy] [launch] [growth]
BENCH_SECONDS is how long `growth` runs; it needs no GPU, and then PAUSE sets its pace.
"""

import importlib.util
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench.bench_capture import Tool, read_until, spawn
from support.bench import bench_path, show
from support.gpu import cuda_program
from support.project import TESTS, WARPLINE

from capture.recording import PROGRAMS, Report, has_gpu

HEALTHY = f"""
import sys
sys.path.append({str(TESTS / "scorecard/programs")!r})
import cases
torch, _, train = cases.encoder(batch=64)
while True:
    for _ in range(int(sys.argv[3])):
        train()
    torch.cuda.synchronize()
    input("waiting\\n")
"""
DECODE, TRAIN = TESTS / "capture/gpu/decode.py", TESTS / "capture/gpu/train.py"
# The waits between turns would count as slow steps.
WATCH = ["--mode=watch", "--trigger=none"]
MODES = {
    "alone": None,
    "node": [],
    "graph": ["--cuda-graph-trace=graph"],
    "sampled": ["--cuda-graph-trace=sampled"],
    "watch": WATCH,
    "watch-without-baselines": [*WATCH, "--watch-baseline=0"],
}
GRAPH_MODES = ["alone", "node", "sampled", "watch"]
# The program, the seconds that it is measured for, the steps in a turn, the processes, and the
# target in percent. Where the host sets the pace, two processes of one program differ, so each mode
# has several.
WORKLOADS = {
    "graph": ([DECODE, "graph"], 7, 25, GRAPH_MODES, 5),
    "queued": ([DECODE, "queued"], 6, 1, GRAPH_MODES, 1.5),
    "decode": ([DECODE, "eager"], 13, 3, ["alone", "watch"] * 3, 5),
    "train": ([TRAIN], 16, 2, ["alone", "watch", "watch-without-baselines"] * 2, 5),
    "healthy": (["-c", HEALTHY], 14, 4, ["alone", "watch"] * 2, 0.5),
}
ENDLESS = 10**6
# A watch takes its first baseline this long after it has got to know the steps.
TURNS_TO_FIND_STEPS, BASELINE_DELAY, TURNS_FOR_BASELINE = 14, 2.1, 5


def find_tool(mode, name):
    if mode == "alone":
        return Tool([])
    report = bench_path(f"{name}.warpline")
    return Tool([WARPLINE, "profile", "-f", "true", *MODES[mode], "-o", report], report)


def start(workload):
    words, _, steps, modes, _ = WORKLOADS[workload]
    command = [sys.executable, "-u", *words, ENDLESS, "--paced", steps]
    return [spawn(find_tool(m, f"{workload}-{m}-{i}"), *command) for i, m in enumerate(modes)]


def family(pid):
    children = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(p for file in children for c in file.read_text().split() for p in family(c))]


def pin(process):
    """A virtual machine's cores differ in speed, so all programs take their turns on the same."""
    cores = sorted(os.sched_getaffinity(0))[-4:]
    for pid in family(process.pid):
        if Path(f"/proc/{pid}/comm").read_text().startswith("python"):
            for tid in map(int, os.listdir(f"/proc/{pid}/task")):
                os.sched_setaffinity(tid, cores[-1:] if tid == pid else cores[:-1] or cores)
            return


def take_turn(process):
    began = time.perf_counter()
    print(file=process.stdin, flush=True)
    read_until(process, "waiting")
    return time.perf_counter() - began


def warm_up(running):
    """A watch costs more after its first baseline, and that is how it runs for days."""
    for process in itertools.chain(*running.values()):
        read_until(process, "waiting")
    watched = [
        process
        for workload, processes in running.items()
        for mode, process in zip(WORKLOADS[workload][3], processes, strict=True)
        if mode == "watch"
    ]
    for process in watched * TURNS_TO_FIND_STEPS:
        take_turn(process)
    time.sleep(BASELINE_DELAY)
    for process in watched:
        for _ in range(TURNS_FOR_BASELINE):
            take_turn(process)


def take_turns(workload, processes):
    """The seconds of each round, in each process. Every other round goes backwards."""
    times = [[] for _ in processes]
    order = list(zip(times, processes, strict=True))
    for process in processes:
        pin(process)
    deadline = time.monotonic() + WORKLOADS[workload][1]
    while time.monotonic() < deadline or len(times[0]) < 2:
        for each, process in order:
            each.append(take_turn(process))
        order.reverse()
    return times


def tell(workload, times):
    """Only some rounds have a sampled replay, so for that mode the figure is their mean."""
    _, _, steps, modes, target = WORKLOADS[workload]
    rounds = len(times[0])
    medians = (1e3 * statistics.median(each) / steps for each in times)
    print(f"  {workload}, {rounds} rounds, ms:", ", ".join(map("{} {:.4g}".format, modes, medians)))

    def of_mode(mode, index):
        return statistics.mean(t[index] for m, t in zip(modes, times, strict=True) if m == mode)

    for mode in sorted(set(modes) - {"alone"}):
        added = [100 * (of_mode(mode, i) / of_mode("alone", i) - 1) for i in range(rounds)]
        low, middle, high = statistics.quantiles(added)
        # The standard error of a median, from the quartiles.
        error = 0.93 * (high - low) / rounds**0.5
        if mode == "sampled":
            middle, error = statistics.mean(added), statistics.stdev(added) / rounds**0.5
        goal = "" if mode == "node" else f"{target}%"
        show(f"{workload}, added by {mode}", f"{middle:.2f} ± {error:.2f}%", goal)


def measure_overhead(workloads):
    running = {workload: start(workload) for workload in workloads}
    warm_up(running)
    for workload, processes in running.items():
        tell(workload, take_turns(workload, processes))
    everything = list(itertools.chain(*running.values()))
    for process in everything:
        process.stdin.close()
    for process in everything:
        process.wait()


def measure_launch():
    for mode in ("alone", "node", "graph", "watch"):
        output, _ = spawn(find_tool(mode, "launch"), cuda_program("replays"), "cost").communicate()
        print(f"  {mode}:", "; ".join(output.splitlines()[:-1]))


def megabytes_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) * 1024 / 1e6


def gpu_megabytes(pid):
    """NaN where the driver knows the process by another number, as in a container."""
    query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"]
    lines = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    return float(dict(line.split(", ") for line in lines).get(str(pid), "nan")) * 2**20 / 1e6


def measure_growth():
    """With a baseline each second, which is sixty times as often as by default."""
    seconds = float(os.environ.get("BENCH_SECONDS", 300))
    folder = bench_path("growth")
    shutil.rmtree(folder, ignore_errors=True)
    stand_in = PROGRAMS / "libcuda.so.1"
    program = (
        [cuda_program("replays"), "mixed", 10**12]
        if has_gpu()
        else ["-e", f"WARPLINE_CUPTI={stand_in}", sys.executable]
        + [TESTS / "capture/programs/watched.py", "graph", stand_in, 10**12]
    )
    words = ["--mode=watch", "--watch-baseline=1", "--trigger=none", "-o", folder / "run", *program]
    with subprocess.Popen(
        [WARPLINE, "profile", *map(str, words)], stderr=subprocess.DEVNULL
    ) as process:
        began = time.monotonic()
        for share in (0.1, 0.25, 0.5, 0.75, 1):
            time.sleep(max(0, began + share * seconds - time.monotonic()))
            pids = family(process.pid)
            recorder, agent, target = map(megabytes_of, pids)
            disk = sum(file.stat().st_size for file in folder.iterdir())
            gpu = f", GPU {gpu_megabytes(pids[-1]):.0f}" if has_gpu() else ""
            show(
                f"after {share * seconds:.0f} s, MB",
                f"recorder {recorder:.1f}, agent {agent:.1f}, program {target:.1f}{gpu}, "
                f"disk {disk / 1e6:.1f}",
                "flat",
            )
        process.terminate()
    report = Report(folder / "run.warpline")
    n_steps = int(report.info()["watch_first_step"]) - 1 + report.count("name = 'Step'")
    show(f"the last report, after {n_steps:,} steps", f"{report.path.stat().st_size / 1e6:.1f} MB")


def main(parts):
    workloads = [part for part in parts if part in WORKLOADS]
    if workloads and has_gpu() and importlib.util.find_spec("torchvision"):
        measure_overhead(workloads)
    elif workloads:
        print("the overhead needs a GPU, and a Python with torchvision")
    if "launch" in parts and has_gpu():
        measure_launch()
    if "growth" in parts:
        measure_growth()


if __name__ == "__main__":
    main(sys.argv[1:] or [*WORKLOADS, "launch", "growth"])
