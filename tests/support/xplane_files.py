"""XPlane files: JAX's own from a GPU, and small ones for what those don't hold."""

import functools
import tarfile

from support.protobuf import encode
from support.traces import KEPT

PROFILES = ("counters", "graphs")


@functools.cache
def recorded(profile, suffix="xplane.pb"):
    """The bytes of that profile's XPlane file, or of the "trace.json" that JAX made of it."""
    with tarfile.open(KEPT / "jax-profiles.tar.xz") as archive:
        return archive.extractfile(f"{profile}.{suffix}").read()


def plane(name, lines, stats=None, shared_stats=None):
    """A line is its own fields, and events that are each a name, two times in ps, and stats."""
    event_ids, stat_ids = {}, {}

    def write_stats(values):
        kinds = {int: "int64_value", float: "double_value", str: "str_value", bytes: "bytes_value"}
        return [
            {"metadata_id": stat_ids.setdefault(key, len(stat_ids) + 1), kinds[type(value)]: value}
            for key, value in (values or {}).items()
        ]

    def write_event(name, offset, duration, values=None):
        return {
            "metadata_id": event_ids.setdefault(name, len(event_ids) + 1),
            "num_occurrences" if offset is None else "offset_ps": offset or 0,
            "duration_ps": duration,
            "stats": write_stats(values),
        }

    fields = {
        "name": name,
        "lines": [line | {"events": [write_event(*e) for e in line["events"]]} for line in lines],
    }
    shared, own = write_stats(shared_stats), write_stats(stats)
    fields["event_metadata"] = [
        {"key": number, "value": {"name": text, "stats": shared}}
        for text, number in event_ids.items()
    ]
    fields["stat_metadata"] = [{"key": n, "value": {"name": text}} for text, n in stat_ids.items()]
    return fields | {"stats": own}


def small_space():
    details = "kind:device num_bytes:64 async:1"
    stream = [
        ("Memset", 5_000, 1_499, {"correlation_id": 3, "Memset_details": details}),
        ("add", 9_500, 2_000, {"correlation_id": 4, "kernel_details": "grid:2,1,1 block:8,1,1"}),
    ]
    gpu_lines = [
        {"id": 7, "name": "Stream #7(Compute,Memset)", "timestamp_ns": 1000, "events": stream},
        {"id": 99, "name": "XLA Modules", "timestamp_ns": 1000, "events": [("jit_f", 0, 20_000)]},
        {"id": 98, "name": "_counters_", "events": [("power_mw", 4_000, 0, {"power_mw": 9.5})]},
    ]
    memory = {"allocator_name": "GPU_1_bfc", "bytes_allocated": 4096}
    calls = [
        ("train", 0, 900_000, {"step_name": "train 5", "_pt": 2, "_p": 11, "flow": 40 << 2 | 2}),
        ("add", 10_000, 5_000, {"correlation_id": 4, "kind": "own", "proto": b"\xff"}),
        ("MemoryAllocation", 20_000, 0, memory),
        ("summed", None, 7_000),
    ]
    worker = [("run", 50_000, 1_000, {"_ct": 2, "_c": 11, "flow": 40 << 2 | 1})]
    host_lines = [
        {"id": 1, "name": "python", "events": calls},
        {"id": 2, "name": "x", "events": worker, "display_id": 3, "display_name": "pool"},
    ]
    planes = [
        plane("/device:GPU:1", gpu_lines, {"gpu_device_name": "Test GPU", "core_count": 4}),
        plane("/host:CPU", host_lines, shared_stats={"kind": "shared"}),
        plane("/device:TPU:0", [{"id": 1, "name": "XLA Ops", "events": [("fusion", 0, 3_000)]}]),
    ]
    return encode("XSpace", {"planes": planes, "warnings": "buffer full", "hostnames": "node7"})
