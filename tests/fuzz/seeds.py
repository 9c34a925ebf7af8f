"""The first inputs of each fuzz target. With no arguments, lists the targets.

usage: seeds.py [TARGET FOLDER]
"""

import gzip
import json
import random
import shutil
import sqlite3
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from support import perfetto_traces, xplane_files
from support.project import TESTS, warpline
from support.traces import trace

from capture.recording import STORED_PART

ALL_PHASES = TESTS / "formats/all-phases.json"


def one_of_each(name):
    """A trace's JSON, with only the first event of each shape."""
    document = json.loads(gzip.decompress(trace(name).read_bytes()))
    shapes = {}
    for event in document["traceEvents"]:
        shape = (event.get("ph"), event.get("cat"), event.get("pid"), *event.get("args", {}))
        if event.get("ph") != "M" or event["name"].endswith("_name") and event["pid"] in (1, 701):
            shapes.setdefault(shape, event)
    return json.dumps({**document, "traceEvents": list(shapes.values())}).encode()


def shrink_export(source, target):
    """Keeps a few rows of each table, on small pages, so that most edits hit a value."""
    shutil.copy(source, target)
    with closing(sqlite3.connect(target, isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = OFF")
        for name, *columns in [
            [name] + [row[1] for row in database.execute(f"PRAGMA table_info({name})")]
            for (name,) in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
        ]:
            rows = database.execute(f"SELECT * FROM {name} LIMIT 6").fetchall()
            database.execute(f"DROP TABLE {name}")
            if rows and not name.startswith("ENUM_"):
                database.execute(f"CREATE TABLE {name} ({','.join(columns)})")
                database.executemany(
                    f"INSERT INTO {name} VALUES ({','.join('?' * len(columns))})", rows
                )
        database.executescript("PRAGMA page_size = 512; VACUUM")


def export_all_phases(target):
    with tempfile.TemporaryDirectory() as scratch:
        warpline("import", ALL_PHASES, "-o", f"{scratch}/report")
        warpline("export", f"{scratch}/report.warpline", "-f", "-o", target)


def chrome_seeds(folder):
    shutil.copy(ALL_PHASES, folder)
    (folder / "all-phases.json.gz").write_bytes(gzip.compress(ALL_PHASES.read_bytes(), mtime=0))
    (folder / "kineto.json").write_bytes(one_of_each("train-kineto"))
    (folder / "jax.json").write_bytes(one_of_each("jax"))
    export_all_phases(folder / "own.json")


def nsys_seeds(folder):
    for name in ("train", "two-processes", "gpu-metrics", "alloc-churn"):
        shrink_export(trace(name), folder / f"{name}.sqlite")
    export_all_phases(folder / "whole.sqlite")
    shrink_export(folder / "whole.sqlite", folder / "own.sqlite")
    (folder / "whole.sqlite").unlink()


def perfetto_seeds(folder):
    run = perfetto_traces.recorded_run(n_launches=3)
    for name, write in perfetto_traces.PRODUCERS.items():
        (folder / f"{name}.pftrace").write_bytes(write(run))
    sdk = perfetto_traces.sdk_trace()
    (folder / "sdk.pftrace").write_bytes(sdk)
    (folder / "deflated.pftrace").write_bytes(perfetto_traces.deflated(sdk))


def xplane_seeds(folder):
    (folder / "small.xplane.pb").write_bytes(xplane_files.small_space())
    (folder / "small.xplane.pb.gz").write_bytes(gzip.compress(xplane_files.small_space(), mtime=0))


def report_seeds(folder):
    """The first byte picks the report, and each 8 after it are one edit."""
    edits = random.Random(1)
    for number in range(20):
        (folder / f"edits-{number}").write_bytes(bytes([number]) + edits.randbytes(8))


def stored_records():
    """The first two records of each type and flags in the stored `.part` file, by packet."""
    rest, seen = STORED_PART.read_bytes()[16:], Counter()
    while rest:
        size, _ = struct.unpack_from("<II", rest)
        plain = subprocess.check_output(["zstd", "-d"], input=rest[8 : 8 + size])
        rest, kept = rest[8 + size :], []
        while plain:
            size, shape = struct.unpack_from("<II", plain)
            seen[shape] += 1
            kept += [plain[:size]] if seen[shape] <= 2 else []
            plain = plain[size:]
        yield kept


def wire_seeds(folder):
    part = STORED_PART.read_bytes()
    payloads = [b"".join(records) for records in stored_records() if records]
    packets = [struct.pack("<II", len(payload), 1) + payload for payload in payloads]
    (folder / "plain").write_bytes(part[:16] + b"".join(packets))
    (folder / "compressed").write_bytes(part[:20] + bytes(4) + part[24:2000])


def ring_seeds(folder):
    """Steps as fuzz-ring.c has them, of records as capture/wire/records.h has them."""

    def step(action, thread=0, data=b"", place=0):
        return struct.pack("<BBHH", action, thread, place, len(data)) + data

    def record(kind, fields="", *values, texts=b""):
        body = struct.pack(f"<{fields}", *values) + texts + bytes(-len(texts) % 8)
        return struct.pack("<IHHqq", 24 + len(body), kind, 0, 5, 9) + body

    def opening(key, domain=b""):
        return record(120, "Q24x", key, texts=b"range\0" + domain + b"\0")

    write, in_new_block, in_slot, in_block, _, end, read, checkpoint, segment = range(9)
    ranges = [opening(1), opening(2, b"hidden"), opening(1 << 63), record(121, "Q", 1)]
    call = [
        record(123, "QQQ", 0, 1 << 40, 0, texts=b"module\0"),
        record(124, "QQ", 0x200000, 0x300000),
        record(125, "II", 7, 0, texts=b"function\0file.py\0"),
        record(17, "16x", texts=b"cudaLaunchKernel\0"),
        record(122, "II", 1, 0),
    ]
    open_call = struct.pack("<qII", 3, 16, 0) + b"read"
    seeds = {
        "ranges": [step(write, 0, each) for each in ranges]
        + [step(read), step(checkpoint), step(write, 1, record(121, "Q", 1 << 63))],
        "calls": [step(in_new_block, 2, each) for each in call]
        + [step(in_slot, 2, open_call, 256), step(read), step(segment), step(end, 2)],
        "stored": [step(write, 3, each) for records in stored_records() for each in records],
        "circle": [step(write, 0, ranges[0]), step(in_block, 0, b"\1", 4), step(read)],
    }
    for name, steps in seeds.items():
        (folder / name).write_bytes(b"".join(steps))


class Target(NamedTuple):
    write: Callable[[Path], None]
    runs_in_tests: int  # about a second's worth


TARGETS = {
    "chrome": Target(chrome_seeds, 120),
    "nsys": Target(nsys_seeds, 40),
    "perfetto": Target(perfetto_seeds, 60),
    "report": Target(report_seeds, 100),
    "ring": Target(ring_seeds, 1000),
    "wire": Target(wire_seeds, 100),
    "xplane": Target(xplane_seeds, 40),
}


def write_seeds(name, folder):
    """Also copies found/NAME/, the inputs that once showed a bug. Gives all their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    TARGETS[name].write(folder)
    for path in Path(__file__).parent.glob(f"found/{name}/*"):
        shutil.copy(path, folder)
    return sorted(folder.iterdir())


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(*TARGETS, sep="\n")
    elif sys.argv[1] in TARGETS:
        write_seeds(sys.argv[1], Path(sys.argv[2]))
    else:
        sys.exit(f"there is no fuzz target {sys.argv[1]}; there are: {', '.join(TARGETS)}")
