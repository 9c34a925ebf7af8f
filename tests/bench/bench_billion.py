"""Answers about a very large report, against the time that writing it took.

usage: bench_billion.py [MILLIONS_OF_EVENTS [stats] [analyze] [window] [one-gpu] [writing] [duckdb]]

`writing` compares with the generate-report of another build, which EARLIER_GENERATOR names.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time

from support.bench import GENERATE_REPORT, bench_path, measure, show
from support.project import BUILD, HAVE_GUI, WARPLINE

from ui.harness.screen import Screen
from ui.harness.window import Window

MILLIONS_OF_EVENTS = 100
PYTHON = BUILD / "dask/bin/python"
SIZE = (1920, 1080)
# The window shows provisional findings from this size on.
PROVISIONAL_MILLIONS = 20
# The two comparisons take smaller reports, since each has to write its events twice.
MOST_MILLIONS_FOR_WRITING = 20
MOST_MILLIONS_FOR_DUCKDB = 10
PARTS = ("stats", "analyze", "window", "one-gpu", "writing", "duckdb")

SPREAD = "sum({0}), count(*), avg({0}), median({0}), min({0}), max({0}), stddev({0})"
LIKE_STATS = [
    f"""SELECT kind, name, {SPREAD.format("duration")} FROM events
        WHERE kind IN ('nvtx', 'osrt', 'api', 'kernel', 'memcpy', 'memset') GROUP BY kind, name""",
    f"SELECT name, {SPREAD.format('bytes')} FROM copies GROUP BY name",
]
AGGREGATES = {
    "time by kernel": "SELECT name, count(*), sum(duration) FROM kernels GROUP BY name",
    "time by kind": "SELECT kind, count(*), sum(duration) FROM events GROUP BY kind",
}
# Prints the time of the statements alone, without that of starting Python.
DUCKDB = """
import json, sys, time
import duckdb

folder, *statements = sys.argv[1:]
offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
database = duckdb.connect(config=offline | {"temp_directory": f"{folder}/spill"})
for view in ("events", "kernels", "copies"):
    database.read_parquet(f"{folder}/{view}/**/*.parquet").create_view(view)
began, before = time.perf_counter(), time.process_time()
for statement in statements:
    assert database.execute(statement).fetchall()
json.dump([time.perf_counter() - began, time.process_time() - before], sys.stdout)
"""


def times(seconds, cpu_seconds, *_):
    return f"{seconds:.2f} s, {cpu_seconds:.2f} s of CPU"


def write(what, path, millions, *rank):
    path.unlink(missing_ok=True)
    cost = measure(GENERATE_REPORT, path, millions * 1_000_000, *rank)
    show(f"{what}: writing {millions} million events", times(*cost))
    # Else the kernel would still be saving it while the answers are timed.
    with open(path, "rb") as file:
        os.fsync(file.fileno())
    return cost


def show_share(what, cost, writing, target):
    show(what, times(*cost))
    wall, cpu = writing.seconds / cost.seconds, writing.cpu_seconds / cost.cpu_seconds
    show(f"{what}, of the writing", f"1/{wall:.1f}, in CPU 1/{cpu:.1f}", target)


def time_analyze(what, report, writing):
    cost = measure(WARPLINE, "analyze", report)
    show_share(f"{what}: analyze", cost, writing, "1/10")
    show(f"{what}: analyze, peak memory", f"{cost.megabytes:.0f} MB", "500 MB")


class ImpatientWindow(Window):
    def settle(self, request="look"):
        self.look()

    def show_wait(self, what, began, condition, target=""):
        while not (self.timelines and condition()):
            # Each look takes the window's time too.
            time.sleep(min(2, max(0.05, (time.monotonic() - began) / 30)))
            self.look()
        used = sum(map(int, read_process_status(self.process.pid)[11:13]))
        show(what, times(time.monotonic() - began, used / os.sysconf("SC_CLK_TCK")), target)

    def headline(self):
        return self.find(id="headline").text

    def has_final_findings(self):
        return "GPU" in self.headline() and not self.headline().startswith("Provisional")

    def has_idle_rows(self):
        return any(row.type == "idle" for row in self.timeline.rows)


def read_process_status(pid):
    with open(f"/proc/{pid}/stat") as file:
        return file.read().rpartition(")")[2].split()


def time_window(report, millions):
    with Screen(SIZE) as screen, tempfile.TemporaryDirectory(dir=report.parent) as cache:
        options = {"size": SIZE, "env": {"XDG_CACHE_HOME": cache}}
        began = time.monotonic()
        with ImpatientWindow(screen, report, **options) as window:
            window.show_wait(
                "window: first findings", began, lambda: "GPU" in window.headline(), "2 s"
            )
            assert millions < PROVISIONAL_MILLIONS or not window.has_final_findings()
            window.show_wait("window: final findings", began, window.has_final_findings)
            window.show_wait("window: idle rows", began, window.has_idle_rows)
            headline = window.headline()
        began = time.monotonic()
        with ImpatientWindow(screen, report, **options) as window:
            window.show_wait(
                "second opening: findings and idle rows", began, window.has_idle_rows, "1 s"
            )
            assert window.headline() == headline


def time_duckdb(report):
    folder = report.with_suffix(".parquet")
    python = os.environ | {"WARPLINE_PYTHON": str(PYTHON)}
    cost = measure(WARPLINE, "export", "--force", "-t", "parquet", "-o", folder, report, env=python)
    show("export to Parquet", times(*cost))
    cases = [("stats", ["stats", report], LIKE_STATS, "no slower than DuckDB")]
    cases += [(what, ["query", report, sql], [sql], "") for what, sql in AGGREGATES.items()]
    for what, command, statements, target in cases:
        show(f"{what}: Warpline", times(*measure(WARPLINE, *command)), target)
        answer = subprocess.check_output([PYTHON, "-c", DUCKDB, folder, *statements])
        show(f"{what}: DuckDB", times(*json.loads(answer)))
    shutil.rmtree(folder)


def compare_writing(report, millions, earlier):
    """In turns, so that both builds meet the same load."""
    costs = {earlier: [], GENERATE_REPORT: []}
    for generator in 3 * list(costs):
        costs[generator].append(measure(generator, report, millions * 1_000_000).cpu_seconds)
    change = min(costs[GENERATE_REPORT]) / min(costs[earlier]) - 1
    show(f"writing {millions} million, against the earlier build", f"{change:+.0%} of CPU", "+15%")


def main():
    millions = int(sys.argv[1]) if sys.argv[1:] else MILLIONS_OF_EVENTS
    parts = set(sys.argv[2:] or PARTS)
    if not parts <= set(PARTS):
        sys.exit(__doc__)
    report = bench_path("billion.warpline")
    if parts & {"stats", "analyze", "window"}:
        writing = write("8 GPUs", report, millions)
    if "stats" in parts:
        show_share("8 GPUs: stats", measure(WARPLINE, "stats", report), writing, "1/30")
    if "analyze" in parts:
        time_analyze("8 GPUs", report, writing)
    if "window" in parts and HAVE_GUI:
        time_window(report, millions)
    if "one-gpu" in parts:
        time_analyze("1 GPU", report, write("1 GPU", report, millions, 0))
    if "writing" in parts and (earlier := os.environ.get("EARLIER_GENERATOR")):
        compare_writing(report, min(millions, MOST_MILLIONS_FOR_WRITING), earlier)
    elif "writing" in parts:
        print("EARLIER_GENERATOR is not set, so the writing is not compared")
    if "duckdb" in parts and PYTHON.exists():
        write("beside DuckDB", report, min(millions, MOST_MILLIONS_FOR_DUCKDB))
        time_duckdb(report)
    elif "duckdb" in parts:
        print("DuckDB is not compared; ./dev test --suite wide installs it")
    report.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
