"""Perfetto's protobuf traces: the format's rules, and the layouts of its writers for GPUs."""

import json
import zipfile
from collections import Counter

import pytest
from support import perfetto_traces as traces
from support.perfetto_traces import BEGIN, CLEARS, DATE, DEVICE, END, INSTANT, PID, WORK, Sequence
from support.project import warpline

from formats.reading import diagnostics, events, info, query, refusal, tally

N_LAUNCHES = 300


def saved(tmp_path, *parts):
    (path := tmp_path / "trace.pftrace").write_bytes(b"".join(map(bytes, parts)))
    return path


def with_thread(number=1):
    out = Sequence(number)
    out.row(1, thread={"pid": 1, "tid": 1})
    return out


@pytest.mark.parametrize("producer", traces.PRODUCERS)
def test_work_and_launches_are_those_of_the_run(producer, tmp_path):
    run = traces.recorded_run(N_LAUNCHES)
    path = saved(tmp_path, traces.PRODUCERS[producer](run))
    rows = events(path)
    calls = {event.args["correlation"]: event for event in run if event.category in traces.CALLS}
    kinds = WORK[:2] if producer == "rocprofv3" else WORK
    work = [event for event in run if event.category in kinds]
    launches = {row["correlation"]: row for row in rows if row["kind"] == "api"}
    found = [row for row in rows if row["stream"] is not None]
    assert Counter(
        (row["kind"], row["start"], row["end"], launches[row["correlation"]]["start"])
        for row in found
    ) == Counter(
        (e.category.removeprefix("gpu_"), e.start, e.end, calls[e.args["correlation"]].start)
        for e in work
    )
    assert tally(found, "pid", "device") == {(str(PID), str(DEVICE)): len(work)}

    def named(kind):
        return tally([row for row in rows if row["kind"] == kind], "name", "start", "end", "tid")

    def in_run(*categories, tid=True):
        return Counter(
            tuple(map(str, (e.name, e.start, e.end, e.tid if tid else None)))
            for e in run
            if e.category in categories
        )

    assert named("api") == in_run(*traces.CALLS)
    assert named("kernel") == in_run("kernel", tid=False)
    if producer != "cuda-tracer":
        assert named("nvtx") == in_run("user_annotation")
        assert sum(int(row["bytes"] or 0) for row in found) == sum(
            event.args.get("bytes", 0) for event in work
        )
    if producer != "rocprofv3":
        grids = [row["args"]["grid_x"] for row in found if row["kind"] == "kernel"]
        assert grids == [event.args["grid"][0] for event in work if event.category == "kernel"]
    if producer == "pytorch":
        operators = [row["args"] for row in rows if row["kind"] == "operator"]
        assert sorted(map(json.dumps, operators)) == sorted(
            json.dumps(event.args) for event in run if event.category == "cpu_op"
        )
    assert warpline("analyze", path).stdout.count(f"GPU {DEVICE} ") > 1


def test_rules_of_the_format(tmp_path):
    path = saved(tmp_path, traces.sdk_trace())
    rows = events(path)
    assert [
        (row["name"], row["start"] - 6_000_000, row["duration"], row["tid"], row["value"])
        for row in sorted(rows, key=lambda row: (row["start"], row["name"]))
        if row["kind"] != "flow"
    ] == [
        ("Power", 1000, 0, None, "300"),
        ("inner", 1000, 4000, 8, ""),
        ("outer", 1000, 4000, 8, ""),
        ("sent", 1000, 0, None, "2"),
        ("queue", 6000, 0, None, "3072"),
        ("reply", 7000, 1000, 9, ""),
        ("sent", 7000, 0, None, "7"),
        ("queue (2)", 8000, 0, None, "-1.5"),
        ("again", 9000, 0, 8, ""),
        ("endless", 10000, 20000, 8, ""),
        ("request", 20000, 10000, None, ""),
    ]
    args = {row["name"]: row["args"] for row in rows}
    options = {"fast": True, "rate": 0.5, "mode": 'a"b'}
    assert args["outer"] == {"shapes": [[2, 3], []], "options": options, "n": -4}
    assert args["inner"] == {"status": "ok"}
    depths = query(path, "SELECT name FROM events WHERE name IN ('inner', 'outer') ORDER BY depth")
    assert [row["name"] for row in depths] == ["outer", "inner"]
    # The id is used again after its flow has ended.
    assert [row["correlation"] for row in rows if row["kind"] == "flow"] == [1, 1, 2, 2]
    assert diagnostics(path) == {"slice_unfinished": 1, "end_without_begin": 1}
    about = info(path)
    assert int(about["files"][0]["info"]["epoch_ns"]) == DATE - 5_000_000
    assert [(each["device"], each["name"]) for each in about["gpus"]] == [(1, "Second")]
    assert [(each["pid"], each["name"]) for each in about["processes"]] == [(7, "server")]


def test_all_beginnings_may_come_before_the_ends(tmp_path):
    """More than a queue holds in memory."""
    out = with_thread()
    for kind, offset in [(BEGIN, 0), (END, 3)]:
        for index in range(9000):
            out.event(kind, 1, 10 * index + offset)
    sql = "SELECT count(*) AS n, min(duration) AS least, max(duration) AS most FROM events"
    assert query(saved(tmp_path, out), sql) == [{"n": 9000, "least": 3, "most": 3}]


def test_a_graphs_nodes_share_their_launch(tmp_path):
    run = traces.recorded_run(N_LAUNCHES)
    kernels = [event for event in run if event.category == "kernel"][:3]
    launch = traces.Event("cuda_runtime", "cudaGraphLaunch", 5, 10, 20, {"correlation": 9})
    nodes = [kernel._replace(args=kernel.args | launch.args) for kernel in kernels]
    rows = events(saved(tmp_path, traces.cuda_tracer([launch, *nodes])))
    assert tally(rows, "kind", "correlation") == {("api", "10"): 1, ("kernel", "10"): 3}


def test_what_else_pytorch_writes(tmp_path):
    out = with_thread()
    out.row(2, thread={"pid": 0, "tid": 7})
    out.row(3, process={"pid": 2**31 - 1, "process_name": "Overhead"})
    out.row(4, thread={"pid": 2**31 - 1, "tid": 0})
    out.slice(1, 10, 50, "cudaStreamSynchronize", "cuda_runtime", {"correlation": 5})
    sync = {
        "stream": 7,
        "correlation": 5,
        "device": 0,
        "context": 1,
        "cuda_sync_kind": "Stream Sync",
    }
    out.slice(2, 12, 48, "Stream Sync", None, sync)
    out.slice(4, 60, 70, "Activity Buffer Request")
    for stage, waits in [("Annotation", None), ("HostNode", 3)]:
        work = {"stage_iid": out.intern("gpu_specifications", stage), "event_wait_ids": waits}
        out.add(timestamp=20, gpu_render_stage_event=work)
    descriptor = {"iid": 1, "gpu_id": 0, "counter_descriptor": {"specs": {"name": "Power (W)"}}}
    samples = [{"counter_id": 0, "double_value": 70.5}, {"counter_id": 8}]
    out.add(interned_data={"gpu_counter_descriptors": descriptor})
    out.add(timestamp=30, gpu_counter_event={"counter_descriptor_iid": 1, "counters": samples})
    path = saved(tmp_path, out)
    assert [(row["kind"], row["pid"], row["device"], row["duration"]) for row in events(path)] == [
        ("api", 1, None, 40),
        ("sync", 1, 0, 36),
        ("slice", None, 0, 0),
        ("counter", None, 0, 0),
        ("overhead", None, None, 10),
    ]
    assert len(info(path)["gpus"]) == 1
    assert set(diagnostics(path)) == {
        "gpu_annotation_replaced",
        "dependency_not_imported",
        "metric_without_name",
    }


def test_the_archive_of_nvtrace(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "node7.perfetto-trace.zip", "w", 8) as archive:
        archive.writestr("node7.perfetto-trace", traces.nvtrace(traces.recorded_run(3, DATE)))
        archive.writestr("perfetto_manifest.json", '{"perfetto_manifest": {"version": 1}}')
    about = info(path)
    assert [(each["device"], each["name"]) for each in about["gpus"]] == [(DEVICE, "NVIDIA H100")]
    assert (about["start_ns"], about["files"][0]["info"]["host"]) == (DATE, "node7")
    assert not [each for each in about["diagnostics"] if each["severity"] != "info"]
    counters = query(path, "SELECT name, device, value FROM events WHERE kind = 'counter'")
    assert counters == [{"name": "SM Active", "device": DEVICE, "value": 12.5}]


def test_what_nvtrace_missed(tmp_path):
    out = traces.Sequence()
    out.row(1, "NvTrace - node7")
    gpu = out.row(2, "GPU 0 (PAR 1) - node7", 1)
    for start, graph in (1000, 5), (3000, "??"):
        args = {"Process ID": PID, "graphExecId": graph}
        out.slice(gpu, start, start + 500, "??", "cuda_gpu_kernel_launch", args)
    out.slice(out.row(3, "GPU HW Trace Lifecycle", 1), 4000, 9000, "GPU HW Trace Paused", "gpu_hw")
    path = saved(tmp_path, bytes(out))
    assert diagnostics(path) == {"profiler_lost_events": 1}
    kernels = [row["args"] for row in events(path) if row["kind"] == "kernel"]
    assert kernels == [{"graph_id": 5}, {"graphExecId": "??"}]


@pytest.mark.parametrize("from_rocpd", [False, True])
def test_a_converters_clocks_give_no_date(from_rocpd, tmp_path):
    path = saved(tmp_path, traces.rocprofv3(traces.recorded_run(3), from_rocpd))
    assert ("epoch_ns" in info(path)["files"][0]["info"]) != from_rocpd


def test_losses_are_told(tmp_path):
    out = with_thread()
    out.event(INSTANT, 1, 1, "kept")
    out.add(previous_packet_dropped=1)
    out.event(INSTANT, 1, 2, "needs what was lost")
    out.add(sequence_flags=CLEARS)
    out.event(INSTANT, 1, 3, "kept")  # whose name is forgotten now
    out.add(ftrace_events=b"")
    out.add(machine_id=5, timestamp=4, track_event={"type": INSTANT})
    out.add(timestamp=5, timestamp_clock_id=70, track_event={"type": INSTANT})
    path = saved(tmp_path, out)
    assert [row["name"] for row in events(path)] == ["kept", "[unknown]"]
    assert diagnostics(path) == {
        "profiler_lost_events": 1,
        "packet_without_state": 1,
        "name_missing": 1,
        "system_trace_not_imported": 1,
        "machine_not_imported": 1,
        "event_without_time": 1,
    }


def test_a_full_buffer_is_told(tmp_path):
    out = with_thread()
    out.event(INSTANT, 1, 1, "kept")
    out.add(trace_stats={"buffer_stats": {"chunks_discarded": 40}})
    assert diagnostics(saved(tmp_path, out)) == {"profiler_lost_events": 1}


def test_rows_in_a_circle_or_very_deep(tmp_path):
    out = Sequence()
    for uuid in range(1, 200):
        out.row(uuid, f"row {uuid}", uuid - 1 or 2)
        out.event(INSTANT, uuid, uuid, "mark")
    assert info(saved(tmp_path, out))["events"] == 199


def test_a_trace_of_the_system_alone_is_refused(tmp_path):
    out = Sequence()
    out.add(ftrace_events=b"")
    assert "no readable track events" in refusal("info", saved(tmp_path, out))
