"""A real PyTorch run, laid out as each writer of Perfetto's format lays out its traces.

The layouts follow the source of rocprofiler-sdk, of PyTorch's Cuspy, of NvTrace's exporter and of
Perfetto's own CUDA tracer. None of those tools wrote these files.
"""

import functools
import gzip
import json
import zlib
from collections import defaultdict
from decimal import Decimal
from typing import NamedTuple

from support.protobuf import encode
from support.traces import trace

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
CLEARS, NEEDS_STATE = 1, 2
REALTIME, MONOTONIC, BOOTTIME = 1, 3, 6
CALLS = ("cuda_runtime", "cuda_driver")
WORK = ("kernel", "gpu_memcpy", "gpu_memset")
PID, DEVICE = 4242, 2
DATE = 1_800_000_000 * 10**9


class Event(NamedTuple):
    category: str
    name: str
    tid: int
    start: int
    end: int
    args: dict


@functools.cache
def recorded_run(n_launches, start=10**9):
    """The events of "train-kineto" up to that launch, with the first at `start`."""
    document = json.loads(gzip.decompress(trace("train-kineto").read_bytes()), parse_float=Decimal)
    events = []
    for each in document["traceEvents"]:
        if each.get("cat") in (*CALLS, *WORK, "cpu_op", "user_annotation"):
            times = int(each["ts"] * 1000), int((each["ts"] + each["dur"]) * 1000)
            args = json.loads(json.dumps(each["args"], default=float))
            events.append(Event(each["cat"], each["name"], each["tid"], *times, args))
    events.sort(key=lambda event: (event.start, -event.end))
    work = {event.args["correlation"] for event in events if event.category in WORK}
    launches = [e for e in events if e.category in CALLS and e.args["correlation"] in work]
    last, shift = launches[:n_launches][-1].start, start - events[0].start
    kept = {event.args["correlation"] for event in launches[:n_launches]}
    return [
        event._replace(start=event.start + shift, end=event.end + shift)
        for event in events
        if (event.args["correlation"] in kept if event.category in WORK else event.start <= last)
    ]


def annotation(value, **naming):
    if isinstance(value, dict):
        return {**naming, "dict_entries": [annotation(v, name=k) for k, v in value.items()]}
    if isinstance(value, list):
        return {**naming, "array_values": [annotation(item) for item in value]}
    kinds = {bool: "bool", int: "int", float: "double", str: "string"}
    return {**naming, f"{kinds[type(value)]}_value": value}


class Sequence:
    """Writes packets. Like Perfetto's SDK, it interns a name in the first packet that needs it."""

    def __init__(self, number=1, **trailer):
        self.trailer = {"trusted_packet_sequence_id": number, **trailer}
        self.packets, self.ids, self.fresh = [], defaultdict(dict), defaultdict(list)
        self.add(sequence_flags=CLEARS)

    def add(self, **fields):
        interned, self.fresh = dict(self.fresh) or None, defaultdict(list)
        self.packets.append({"interned_data": interned, **fields, **self.trailer})

    def intern(self, table, text, key="name", **more):
        if text not in self.ids[table]:
            self.ids[table][text] = len(self.ids[table]) + 1
            self.fresh[table].append({"iid": self.ids[table][text], key: text, **more})
        return self.ids[table][text]

    def row(self, uuid, name=None, parent=None, **fields):
        self.add(track_descriptor={"uuid": uuid, "name": name, "parent_uuid": parent, **fields})
        return uuid

    def clocks(self, readings, primary=None):
        clocks = [{"clock_id": clock, "timestamp": time} for clock, time in readings.items()]
        self.add(clock_snapshot={"clocks": clocks, "primary_trace_clock": primary})

    def event(self, kind, row, time, name=None, category=None, args=None, interns=True, **fields):
        annotations = [
            annotation(value, name_iid=self.intern("debug_annotation_names", key))
            if interns
            else annotation(value, name=key)
            for key, value in (args or {}).items()
        ]
        event = {
            "category_iids": category and self.intern("event_categories", category),
            "debug_annotations": annotations,
            "type": kind,
            "name_iid": name and self.intern("event_names", name),
            "track_uuid": row,
        }
        self.add(timestamp=time, sequence_flags=NEEDS_STATE, track_event=event | fields)

    def slice(self, row, start, end, *details, **fields):
        self.event(BEGIN, row, start, *details, **fields)
        self.event(END, row, end)

    def __bytes__(self):
        return encode("Trace", {"packet": self.packets})


def deflated(data):
    return encode("Trace", {"packet": {"compressed_packets": zlib.compress(data)}})


def direction(copy):
    return {"HtoD": ("Host", "Device"), "DtoH": ("Device", "Host"), "DtoD": ("Device", "Device")}[
        copy.name.split()[1]
    ]


def rocprofv3(run, from_rocpd=False):
    """Whole slices, a kind at a time, in the order in which they ended. It has no memsets."""
    out = Sequence(2, trusted_uid=1000, trusted_pid=PID)
    out.clocks({BOOTTIME: 0, REALTIME: DATE}, BOOTTIME)
    uuid = 0xA1B2C3D4E5F60718
    out.row(uuid, process={"pid": PID, "process_name": "python3"})
    main = run[0].tid
    for tid in {event.tid for event in run}:
        thread = {"pid": PID, "tid": tid} if tid == main else None
        out.row(uuid ^ tid, None if thread else f"THREAD 1 ({tid})", uuid, thread=thread)
    stream_row = out.row(uuid ^ 1 << 40, 'STREAM [" 7 "] ', uuid)
    categories = {
        **dict.fromkeys(CALLS, "hip_api"),
        "user_annotation": "marker_api",
        "gpu_memcpy": "memory_copy",
        "kernel": "kernel_dispatch",
    }
    kept = [event for event in run if event.category in categories]
    for event in sorted(kept, key=lambda event: (categories[event.category], event.end)):
        name, correlation = event.name, event.args.get("correlation", 1 << 30)
        args = {"begin_ns": event.start, "end_ns": event.end, "delta_ns": event.end - event.start}
        args |= {"kind": "KIND" if from_rocpd else 3, "corr_id": correlation, "tid": main}
        if event.category == "kernel":
            args |= {"agent": f"Agent-{DEVICE}", "agent_type": "GPU", "queue": 0, "kernel_id": 9}
            args |= {"Scratch_Size": 0, "LDS_Block_Size": 0, "VGPR_Count": 8, "SGPR_Count": 32}
            args |= {"workgroup_size": 256, "grid_size": 65536, "stream_ID": event.args["stream"]}
        elif event.category == "gpu_memcpy":
            source, target = direction(event)
            name = f"MEMORY_COPY_{source}_TO_{target}".upper()
            agents = {"Host": "Agent-0", "Device": f"Agent-{DEVICE}"}
            args |= {"src_agent": agents[source], "dst_agent": agents[target], "operation": 2}
            args |= {"copy_bytes": event.args["bytes"], "stream_ID": event.args["stream"]}
        else:
            args |= {"tid": event.tid, "operation": 100, "ancestor_id": 0}
        row = stream_row if event.category in WORK else uuid ^ event.tid
        details = name, categories[event.category], args
        out.slice(row, event.start, event.end, *details, flow_ids=uuid ^ correlation)
    return bytes(out)


def render_stage(out, event, number, stage, **fields):
    work = {
        "event_id": number,
        "duration": event.end - event.start,
        "gpu_id": DEVICE,
        "hw_queue_iid": out.intern("gpu_specifications", f"stream {event.args['stream']}"),
        "stage_iid": out.intern("gpu_specifications", stage),
        "context": 1,
        **fields,
    }
    if event.category == "kernel":
        work["kernel_iid"] = out.intern("compute_kernels", event.name, "demangled_name")
        registers = out.intern("compute_arg_names", "registers_per_thread")
        work["launch"] = {
            "grid_size": dict(zip("xyz", event.args["grid"], strict=True)),
            "workgroup_size": dict(zip("xyz", event.args["block"], strict=True)),
            "args": {"name_iid": registers, "uint_value": event.args["registers per thread"]},
        }
    out.add(timestamp=event.start, sequence_flags=NEEDS_STATE, gpu_render_stage_event=work)


def thread_rows(out, run):
    out.row(1, process={"pid": PID, "process_name": "python3"})
    for tid in {event.tid for event in run if event.category not in WORK}:
        out.row(tid, parent=1, thread={"pid": PID, "tid": tid})
    out.add(interned_data={"graphics_contexts": {"iid": 1, "pid": PID}})


def pytorch(run):
    """Each group has all its beginnings first. GPU work has CUDA's own numbers, as text."""
    out = Sequence()
    out.clocks({BOOTTIME: DATE, REALTIME: DATE})
    thread_rows(out, run)
    for group in [("cpu_op", "user_annotation"), ("cuda_runtime",), ("cuda_driver",)]:
        events = [event for event in run if event.category in group]
        for event in events:
            out.event(BEGIN, event.tid, event.start, event.name, event.category, event.args, False)
        for event in events:
            out.event(END, event.tid, event.end)
    for number, event in enumerate((event for event in run if event.category in WORK), 1):
        extras = {"device id": DEVICE, "context id": 1, "stream id": event.args["stream"]}
        extras |= {key: event.args[key] for key in ("correlation", "bytes") if key in event.args}
        extras |= {"arch": "sm_90", "process_id": PID, "process_name": "python3"}
        stage = event.category.removeprefix("gpu_").capitalize()
        extra_data = [{"name": key, "value": str(value)} for key, value in extras.items()]
        render_stage(out, event, number, stage, extra_data=extra_data)
    return bytes(out)


def cuda_tracer(run):
    """By Perfetto's own rules alone: a call lists the ids of its work. That comes first here."""
    gpu, host = Sequence(1), Sequence(2)
    gpu.add(interned_data={"graphics_contexts": {"iid": 1, "pid": PID}})
    thread_rows(host, run)
    launched = defaultdict(list)
    for number, event in enumerate(
        (event for event in run if event.category in WORK), run[0].start
    ):
        launched[event.args["correlation"]].append(number)
        stages = {"kernel": "Kernel", "gpu_memcpy": "MemoryTransfer", "gpu_memset": "MemorySet"}
        name = gpu.intern("event_names", event.name)
        render_stage(gpu, event, number, stages[event.category], name_iid=name)
    for event in (event for event in run if event.category in CALLS):
        ids = launched[event.args["correlation"]]
        links = {"render_stage_submission_event_ids": ids} if ids else None
        host.slice(event.tid, event.start, event.end, event.name, "cudart", gpu_correlation=links)
    return bytes(gpu) + bytes(host)


def nvtrace_work(event):
    args = {"Process ID": PID, "streamId": event.args["stream"]}
    if event.category == "kernel":
        sizes = [", ".join(map(str, event.args[key])) for key in ("grid", "block")]
        args |= {"apiCorrelationId": event.args["correlation"], "kernelName": event.name}
        return f"{event.name}<<<({sizes[0]}), ({sizes[1]})>>>", "cuda_gpu_kernel_launch", args
    if event.category == "gpu_memset":
        name = f"Memset(byteCount={event.args['bytes']}, value=0)"
        return name, "cuda_gpu_command", args | {"isMemset": True}
    source, target = direction(event)
    name = f"Memcpy{source[0]}2{target[0]}(byteCount={event.args['bytes']}, isAsync=1, isP2P=0)"
    return name, "cuda_gpu_command", args | {"isMemcpy": True}


def nvtrace(run):
    """In the order of time. Each thread has two rows, and both hold its calls."""
    out = Sequence()
    out.clocks({BOOTTIME: 0, REALTIME: 0}, REALTIME)
    out.trailer["timestamp_clock_id"] = REALTIME
    out.row(1, "NvTrace - node7")
    out.row(2, f"Process {PID}: Overview", 1)
    out.row(3, "GPU Event Trace", 1)
    gpu_row = out.row(4, f"GPU {DEVICE} (PAR 1) - node7", 3)
    out.row(5, f"GPU {DEVICE}: GH100 - node7", 1)
    counter_row = out.row(6, "SM Active", 5, counter={"unit_name": "%"})
    info_row = out.row(7, "System Info", 1)
    for tid in {event.tid for event in run if event.category not in WORK}:
        out.row(100 + 2 * tid, f"Thread {tid}", 2)
        out.row(101 + 2 * tid, f"Thread {tid} (NCCL)", 2)
    launches = {event.args["correlation"] for event in run if event.category in WORK}
    about = f"GPU{DEVICE}", "system_info", {"Device Name": "NVIDIA H100"}
    slices = [(info_row, run[0], about, {})]
    for event in run:
        correlation = event.args.get("correlation")
        flows = [2 * correlation, 2 * correlation + 1] if correlation in launches else [None] * 2
        if event.category in WORK:
            slices.append((gpu_row, event, nvtrace_work(event), {"terminating_flow_ids": flows}))
        elif event.category == "user_annotation":
            details = event.name, "nvtx: Default", {"Domain": "Default"}
            slices.append((100 + 2 * event.tid, event, details, {}))
        elif event.category in CALLS:
            args = {".core.apiCorrelationId": correlation} if correlation in launches else {}
            details = event.name, event.category, args
            slices += [
                (100 + 2 * event.tid + copy, event, details, {"flow_ids": flows[copy]})
                for copy in (0, 1)
            ]
    marks = [(each[1].start, BEGIN, each) for each in slices]
    marks += [(each[1].end, END, each) for each in slices]
    for time, kind, (row, _, details, fields) in sorted(marks, key=lambda m: (m[0], -m[1])):
        out.event(
            kind, row, time, *details if kind == BEGIN else (), **fields if kind == BEGIN else {}
        )
    out.event(COUNTER, counter_row, run[0].start, double_counter_value=12.5)
    return bytes(out)


PRODUCERS = {
    "rocprofv3": rocprofv3,
    "pytorch": pytorch,
    "cuda-tracer": cuda_tracer,
    "nvtrace": nvtrace,
}


def sdk_trace():
    """What Perfetto's SDK may write for any program: clocks, defaults, counters and flows."""
    one, two, gpu = Sequence(1), Sequence(2), Sequence(3)
    one.packets[0]["previous_packet_dropped"] = 1  # as on the first packet of any sequence
    one.clocks({BOOTTIME: 5_000_000, MONOTONIC: 1_000_000, REALTIME: DATE}, BOOTTIME)
    one.row(10, process={"pid": 7, "process_name": "server"})
    one.row(11, parent=10, thread={"pid": 7, "tid": 8, "thread_name": "main"})
    one.row(12, "queue", 10, counter={"unit": 3, "unit_multiplier": 1024})
    one.row(13, "sent", 10, counter={"is_incremental": True})
    one.row(14, "queue", 10, counter={})
    # Its times count microseconds, each from the one before.
    own_clock = {"clock_id": 64, "timestamp": 0, "is_incremental": True, "unit_multiplier_ns": 1000}
    one.add(
        clock_snapshot={"clocks": [{"clock_id": MONOTONIC, "timestamp": 2_000_000}, own_clock]},
        trace_packet_defaults={
            "timestamp_clock_id": 64,
            "track_event_defaults": {"track_uuid": 11},
        },
    )
    args = {"shapes": [[2, 3], []], "options": {"fast": True, "rate": 0.5, "mode": 'a"b'}, "n": -4}
    one.event(BEGIN, None, 1, "outer", "app", args, flow_ids=77)
    one.event(BEGIN, None, 0, "inner", "app", extra_counter_track_uuids=13, extra_counter_values=2)
    one.event(END, None, 4, args={"status": "ok"})
    one.event(END, None, 0)
    one.event(COUNTER, 12, 1, counter_value=3)
    one.event(COUNTER, 13, 1, counter_value=5)
    one.event(COUNTER, 14, 1, double_counter_value=-1.5)
    one.event(INSTANT, None, 1, "again", flow_ids=77)
    one.event(BEGIN, None, 1, "endless")
    two.slice(21, 6_007_000, 6_008_000, "reply", terminating_flow_ids=77)
    two.slice(22, 6_020_000, 6_030_000, "request", terminating_flow_ids=77)
    two.event(END, 22, 6_000_000)
    two.row(21, parent=10, thread={"pid": 7, "tid": 9})
    two.row(22, "requests", 10)
    power = {"specs": {"counter_id": 4, "name": "Power", "numerator_units": 29}}
    samples = {"counter_id": 4, "int_value": 300}
    gpu.add(timestamp=6_000_000, gpu_counter_event={"counter_descriptor": power, "gpu_id": 1})
    gpu.add(timestamp=6_001_000, gpu_counter_event={"counters": samples, "gpu_id": 1})
    gpu.add(gpu_info={"gpus": [{"name": "First"}, {"name": "Second"}]})
    return bytes(one) + bytes(two) + bytes(gpu)
