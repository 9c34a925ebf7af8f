"""Ten million kernels into pyarrow, through the Python module and through CSV.

usage: bench_python.py [MILLIONS_OF_EVENTS]
"""

import json
import os
import subprocess
import sys

from support.bench import generated_report, show
from support.project import BUILD, PYTHON_MODULE, WARPLINE

PYTHON = BUILD / "dask/bin/python"
# Nearly a third of the generated events are kernels.
MILLIONS_OF_EVENTS = 32

READ = """
import json, os, resource, subprocess, sys, time
import pyarrow, pyarrow.csv, warpline

way, path, sql = sys.argv[1:]
began, before = time.perf_counter(), os.times()
if way == "csv":
    command = ["warpline", "query", "-f", "csv", path, sql]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        table = pyarrow.csv.read_csv(process.stdout)
else:
    table = pyarrow.table(warpline.open(path).query(sql))
seconds, cpu_seconds = time.perf_counter() - began, sum(os.times()[:4]) - sum(before[:4])
both = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
peaks = [resource.getrusage(who).ru_maxrss for who in both]
size = table.get_total_buffer_size()
json.dump([table.num_rows, seconds, cpu_seconds, size, sum(peaks) * 1024 - size], sys.stdout)
"""


def main():
    if not PYTHON.exists():
        print("This needs pyarrow; ./dev test --suite wide installs it")
        return
    report = generated_report(int(sys.argv[1]) if sys.argv[1:] else MILLIONS_OF_EVENTS)
    environment = os.environ | {
        "PATH": f"{WARPLINE.parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(PYTHON_MODULE),
    }
    times = {}
    for way in ("module", "csv"):
        command = [PYTHON, "-B", "-c", READ, way, report, "SELECT * FROM kernels"]
        printed = subprocess.check_output(command, env=environment)
        n_rows, seconds, cpu_seconds, size, beyond = json.loads(printed)
        times[way] = seconds, cpu_seconds
        show(f"{n_rows:,} kernels by {way}", f"{seconds:.1f} s, {cpu_seconds:.1f} s of CPU")
        show(
            f"  memory beyond the result's {size / 1e6:,.0f} MB",
            f"{beyond / 1e6:.0f} MB",
            "300 MB" * (way == "module"),
        )
    wall, cpu = (theirs / ours for ours, theirs in zip(*times.values(), strict=True))
    show("times as fast", f"{wall:.1f}, and {cpu:.1f} by CPU time", "5")


if __name__ == "__main__":
    main()
