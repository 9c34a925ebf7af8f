"""JAX's and TensorFlow's .xplane.pb, held against the JSON that JAX wrote for the same runs."""

import gzip
import json
import re
from collections import Counter
from decimal import Decimal

import pytest
from support.project import warpline
from support.protobuf import decode
from support.xplane_files import PROFILES, recorded, small_space

from formats.reading import diagnostics, events, info, query, tally


def write_profile(folder, profile):
    """As JAX leaves it."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vm.xplane.pb").write_bytes(recorded(profile))
    for name in ("vm.trace.json.gz", "perfetto_trace.json.gz"):
        (folder / name).write_bytes(gzip.compress(recorded(profile, "trace.json"), 1))
    return folder / "vm.xplane.pb"


@pytest.mark.parametrize("profile", PROFILES)
def test_every_event_is_that_of_the_json(profile, tmp_path):
    path = write_profile(tmp_path, profile)
    rows, from_json = events(path), events(tmp_path / "vm.trace.json.gz")
    # JAX leaves out of its JSON what the allocators and the threads tell each other.
    allocators = ("Memory in tensors", "xla_gpu_host_bfc")
    common = [row for row in rows if row["kind"] != "flow" and row["name"] not in allocators]
    columns = [column for column in rows[0] if column not in ("args", "value")]
    assert tally(common, *columns) == tally(from_json, *columns)
    # The JSON has six digits of each.
    values = [[float(row["value"]) for row in each if row["value"]] for each in (common, from_json)]
    assert [float(f"{value:.6g}") for value in values[0]] == values[1]
    written = json.loads(recorded(profile, "trace.json"), parse_float=Decimal)["traceEvents"]
    assert Counter((row["start"], row["duration"]) for row in common) == Counter(
        (round(each["ts"] * 1000), round(each["dur"] * 1000))
        for each in written
        if each.get("ph") == "X"
    )
    assert diagnostics(path) == {}

    work = [row for row in rows if row["kind"] in ("kernel", "memcpy")]
    calls = {row["correlation"]: row["name"] for row in rows if row["kind"] == "api"}
    launch = "cuGraphLaunch (CudaGraph:2)" if profile == "graphs" else "cuLaunchKernel"
    assert Counter(calls[row["correlation"]] for row in work) == {
        launch: 136,
        "cuMemcpyHtoDAsync": 8,
        "cuMemcpyDtoHAsync": 8,
    }
    assert sum("graph_id" in row["args"] for row in work) == (136 if profile == "graphs" else 0)
    flows = Counter(row["correlation"] for row in rows if row["kind"] == "flow")
    assert Counter(flows.values()) == {2: 24, 1: 8}


def test_a_folder_that_only_has_the_name_of_one_for_profiles(tmp_path):
    path = write_profile(tmp_path / "plugins/profile", "graphs")
    assert [file["path"] for file in info(path.parent)["files"]] == [str(path)]


def test_a_log_folder_opens_as_its_latest_profile(tmp_path):
    write_profile(tmp_path / "plugins/profile/2026_12_31_09_15_01", "graphs")
    latest = write_profile(tmp_path / "plugins/profile/2026_12_31_09_15_03", "counters")
    about = info(tmp_path)
    assert [file["path"] for file in about["files"]] == [str(latest)]
    assert diagnostics(tmp_path) == {"copy_skipped": 2, "subfolder_skipped": 3}
    assert info(tmp_path / "plugins/profile")["files"] == about["files"]
    assert about["gpus"][0]["name"] == "NVIDIA H200"
    assert about["files"][0]["info"]["host"] == "vm"
    counters = "SELECT name, device, count(*) AS n FROM events WHERE kind = 'counter' GROUP BY 1"
    assert {row["name"]: (row["device"], row["n"]) for row in query(latest, counters)} == {
        "Memory in tensors": (0, 112),
        "dram__bytes_read.sum": (0, 90),
        "sm__cycles_active.sum": (0, 90),
        "xla_gpu_host_bfc": (None, 32),
    }


def test_what_those_runs_do_not_hold(tmp_path):
    (path := tmp_path / "any-name").write_bytes(small_space())
    rows = events(path)
    assert tally(rows, "kind", "name", "start", "end", "tid", "device") == Counter(
        tuple(map(str, row))
        for row in [
            ("memset", "[CUDA memset]", 1005, 1006, None, 1),
            ("kernel", "add", 1010, 1012, None, 1),
            ("slice", "jit_f", 1000, 1020, None, 1),
            ("counter", "power_mw", 4, 4, None, 1),
            ("counter", "Memory in tensors", 20, 20, None, 1),
            ("nvtx", "train 5", 0, 900, 1, None),
            ("api", "cuLaunchKernel", 10, 15, 1, None),
            ("nvtx", "run", 50, 51, 3, None),
            ("slice", "fusion", 0, 3, 1, None),
            *[("flow", "train 5", 0, 0, 1, None), ("flow", "run", 50, 50, 3, None)] * 2,
        ]
    )
    by_kind = {row["kind"]: row for row in rows}
    assert by_kind["memset"]["bytes"] == "64"
    assert by_kind["api"]["args"] == {"kind": "own", "kernel": "add"}
    assert set(tally([row for row in rows if row["kind"] == "flow"], "correlation").values()) == {2}
    assert diagnostics(path) == {"event_without_time": 1, "profiler_message": 1}
    assert "buffer full" in warpline("info", path).stdout


def test_a_cut_plane_keeps_its_times_without_its_names(tmp_path):
    whole = recorded("graphs")
    planes = {dict(decode(each))[2]: each for number, each in decode(whole) if number == 1}
    gpu = planes[b"/device:GPU:0"]
    last_line = [line for number, line in decode(gpu) if number == 3][-1]
    (path := tmp_path / "cut.xplane.pb").write_bytes(
        whole[: whole.index(last_line) + len(last_line)]
    )
    work = [row for row in events(write_profile(tmp_path, "graphs")) if row["stream"] is not None]
    columns = "kind", "start", "end", "stream"
    assert tally(events(path), *columns) == tally(work, *columns)
    assert diagnostics(path) == {"file_cut_short": 1, "name_missing": len(work)}

    path.write_bytes(whole[: whole.index(planes[b"/host:CPU"]) + 5000])
    assert tally([row for row in events(path) if row["stream"] is not None]) == tally(work)


@pytest.mark.parametrize("profile", PROFILES)
def test_the_threads_that_copy_for_jax_do_no_host_work(profile, tmp_path):
    """They sleep between their copies, and with that time a step's host work would outlast it."""
    path = write_profile(tmp_path, profile)
    (step,) = query(path, "SELECT avg(duration) / 1e6 AS ms FROM events WHERE name = 'train'")
    text = warpline("analyze", path).stdout
    host = re.search(r"host work between launches take ([\d.]+) ms a step", text)
    assert 2 < float(host[1]) < step["ms"]  # each sleeps for 2 ms
