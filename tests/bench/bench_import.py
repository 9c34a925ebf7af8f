"""How fast traces import, in how much memory, and how fast a job of many ranks opens."""

import gzip
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from support import perfetto_traces, xplane_files
from support.bench import bench_path, generated_ranks, measure, median_cost, show
from support.project import WARPLINE
from support.protobuf import decode, encode, varint
from support.traces import trace

RUNS = 3
# Numbers that differ from event to event in a real trace, and by how much each copy moves them.
MOVED = {"ts": 50_000, "correlation": 10_000, "id": 10_000, "External id": 10_000, "Ev Idx": 10_000}
NUMBER = re.compile(f'"({"|".join(MOVED)})": (\\d+)')
# In protobuf, such numbers get the same upper bytes, which each copy replaces.
UPPER = 0x1234567
BASE = UPPER << 28
TIME_JSON_LOAD = """
import gzip, json, os, sys, time
began = time.perf_counter()
with (gzip.open if sys.argv[1].endswith(".gz") else open)(sys.argv[1], "rt") as file:
    trace = json.load(file)
print(time.perf_counter() - began, flush=True)
os._exit(0)
"""


def write_pytorch_trace(path, megabytes, shuffled=False):
    """The recorded PyTorch trace, with its steps repeated at later times and with new ids."""
    text = gzip.decompress(trace("train-kineto").read_bytes()).decode()
    first = text.index("  {\n", text.index('"traceEvents"'))
    last = text.index('  {\n    "name": "process_name"')
    events = re.split(r"(?<=\n  \},\n)", text[first:last])
    copies = list(range(round(megabytes * 1e6 / (last - first))))
    if shuffled:
        random.Random(1).shuffle(events)
        random.Random(2).shuffle(copies)
    pieces = NUMBER.split("".join(events))
    moves = [(int(n), MOVED[key]) for key, n in zip(pieces[1::3], pieces[2::3], strict=True)]
    pieces[1::3] = [f'"{key}": ' for key in pieces[1::3]]
    with open(path, "w") as file:
        file.write(text[:first])
        for copy in copies:
            pieces[2::3] = [str(number + copy * step) for number, step in moves]
            file.write("".join(pieces))
        file.write(text[last:])
    return path


def write_nsys_export(path, copies):
    """The recorded export of the same training run, repeated likewise."""
    shutil.copy(trace("train"), path)
    steps = {"start": 500_000_000, "end": 500_000_000, "correlationId": 100_000}
    kinds = ["KERNEL", "MEMCPY", "MEMSET", "RUNTIME", "SYNCHRONIZATION"]
    tables = ["NVTX_EVENTS", "OSRT_API", "SCHED_EVENTS"]
    with sqlite3.connect(path) as database:
        database.execute("CREATE TEMP TABLE copies (n)")
        database.executemany("INSERT INTO copies VALUES (?)", [[n] for n in range(1, copies)])
        for table in tables + [f"CUPTI_ACTIVITY_KIND_{kind}" for kind in kinds]:
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            cells = ", ".join(f"[{c}] + n * {steps[c]}" if c in steps else c for c in columns)
            database.execute(f"INSERT INTO {table} SELECT {cells} FROM copies CROSS JOIN {table}")
    return path


def copy_of(block, copy):
    return block.replace(varint(UPPER), varint(UPPER + copy))


def write_perfetto_trace(path, producer, copies):
    """The start of the same run in that producer's layout, repeated likewise."""
    run = [
        event._replace(
            args=event.args | {key: BASE + event.args[key] for key in MOVED if key in event.args}
        )
        for event in perfetto_traces.recorded_run(2000, BASE)
    ]
    assert max(event.end for event in run) >> 28 == UPPER
    # PyTorch writes the correlation ids of GPU work as text.
    pieces = re.split(
        rb"(?<=correlation\x12\x10)(\d{16})", perfetto_traces.PRODUCERS[producer](run)
    )
    ids = [int(text) for text in pieces[1::2]]
    with open(path, "wb") as file:
        for copy in range(copies):
            pieces[1::2] = [b"%d" % (number + (copy << 28)) for number in ids]
            file.write(copy_of(b"".join(pieces), copy))
    return path


def rewrite(message, number, change):
    """The message with what `change` makes of each field of that number, which may be several."""
    parts = []
    for own_number, value in decode(message):
        for each in change(value) if own_number == number else [value]:
            is_number = isinstance(each, int)
            head = varint(own_number << 3 | (0 if is_number else 2))
            parts += [head, varint(each)] if is_number else [head, varint(len(each)), each]
    return b"".join(parts)


def write_xplane(path, copies):
    """JAX's recorded profile, with each line repeated at later times and with new ids."""

    def repeat_lines(plane):
        entries = [dict(decode(entry)) for number, entry in decode(plane) if number == 5]
        names = {entry[1]: dict(decode(entry[2])).get(2) for entry in entries}

        def move_id(stat):
            fields = dict(decode(stat))
            if names[fields[1]] not in (b"correlation_id", b"scope_range_id", b"_p", b"_c"):
                return [stat]
            number = fields.get(3) or fields.get(4)
            return [
                encode(
                    "XStat",
                    {"metadata_id": fields[1], "int64_value": number and BASE + number % 2**28},
                )
            ]

        def repeat(line):
            line = rewrite(line, 4, lambda event: [rewrite(event, 4, move_id)])
            start = dict(decode(line)).get(3, 0)
            return [
                copy_of(line, copy) + encode("XLine", {"timestamp_ns": start + copy * 2 * 10**9})
                for copy in range(copies)
            ]

        return [rewrite(plane, 3, repeat)]

    path.write_bytes(rewrite(xplane_files.recorded("counters"), 1, repeat_lines))
    return path


def import_cost(path, runs=RUNS):
    return median_cost(WARPLINE, "import", "-f", "-o", path.parent / "out", path, runs=runs)


def count_events(report):
    sql = "SELECT count(*) FROM events"
    return int(subprocess.check_output([WARPLINE, "query", "-f", "csv", report, sql]).split()[-1])


def against_json_load(path, what):
    pairs = [
        (
            import_cost(path, runs=1).seconds,
            float(subprocess.check_output([sys.executable, "-c", TIME_JSON_LOAD, path])),
        )
        for _ in range(RUNS)
    ]
    ours, theirs = (sorted(times)[RUNS // 2] for times in zip(*pairs, strict=True))
    show(f"{what}: import; json.load", f"{ours:.2f} s; {theirs:.2f} s")
    show(f"{what}: ratio", f"{ours / theirs:.2f}", "at most 0.5")


def bench_pytorch(folder):
    path = write_pytorch_trace(folder / "trace.json", 130)
    against_json_load(path, "130 MB PyTorch trace")
    measure("gzip", path)
    against_json_load(folder / "trace.json.gz", "the same, gzipped")


def bench_growth(folder):
    for megabytes, shuffled in [(250, False), (2000, False), (250, True), (2000, True)]:
        path = write_pytorch_trace(folder / "large.json", megabytes, shuffled)
        cost = import_cost(path, runs=1)
        path.unlink()
        show(
            f"{megabytes} MB PyTorch trace{', out of order' if shuffled else ''}",
            f"{cost.seconds / megabytes * 1000:.1f} s/GB, {cost.megabytes:.0f} MB",
            "linear, at most 500 MB",
        )


def bench_nsys(folder):
    cost = import_cost(write_nsys_export(folder / "export.sqlite", 170))
    report = folder / "out.warpline"
    millions = count_events(report) / 1e6
    figure = f"{millions / cost.seconds:.2f} M events/s, {cost.megabytes:.0f} MB"
    show(f"nsys export of {millions:.1f} million events", figure, "at least 1 M/s")
    for kind in ("sqlite", "chrome", "csv"):
        cost = measure(WARPLINE, "export", "-f", "-t", kind, "-o", folder / "exported.out", report)
        show(f"exporting it as {kind}", f"{millions / cost.seconds:.2f} M events/s")


def show_rate(what, path):
    cost = import_cost(path)
    millions = count_events(path.parent / "out.warpline") / 1e6
    rates = f"{millions / cost.seconds:.2f} M events/s, {millions / cost.cpu_seconds:.2f} M/CPU s"
    figure = f"{rates}, {cost.megabytes:.0f} MB"
    megabytes = path.stat().st_size / 1e6
    show(f"{what}: {millions:.1f} million, {megabytes:.0f} MB", figure, "1 M/s, 500 MB")


def bench_protobuf(folder):
    show_rate("JAX's XPlane", write_xplane(folder / "host.xplane.pb", 1000))
    for producer in perfetto_traces.PRODUCERS:
        path = write_perfetto_trace(folder / "trace.pftrace", producer, 400)
        show_rate(f"Perfetto, as {producer}", path)


def bench_ranks(folder):
    cost = median_cost(WARPLINE, "info", generated_ranks(64))
    figure = f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"
    show("info on 64 ranks of a million events", figure, "3 s, 500 MB")


BENCHES = {
    "pytorch": bench_pytorch,
    "growth": bench_growth,
    "nsys": bench_nsys,
    "protobuf": bench_protobuf,
    "ranks": bench_ranks,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHES:
        with tempfile.TemporaryDirectory(dir=bench_path("")) as scratch:
            os.environ["XDG_CACHE_HOME"] = scratch
            BENCHES[name](Path(scratch))
