"""Counters, metrics and verdicts on a real GPU, beside nvidia-smi and Nsight Compute. It runs from
an installation as tests/capture/gpu does, and nothing else may use the GPU meanwhile."""

import csv
import importlib.util
import os
import shlex
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from cpu.machines import counters, doctor, kernel_metrics_by_range
from support.project import BUILD, WARPLINE

from capture.recording import Report, find_example, has_gpu, record

pytestmark = pytest.mark.skipif(not has_gpu(), reason="this machine has no NVIDIA GPU")
needs_ncu = pytest.mark.skipif(not shutil.which("ncu"), reason="Nsight Compute is not installed")

KERNELS = (sys.executable, Path(__file__).with_name("kernels.py"))
IN_RANGE = ("-c", "cudaProfilerApi", "--capture-range-end=stop")
METRICS = "--gpu-metrics-devices=cuda-visible"
SAMPLE_NS = 100_000
NCU_MEMORY = "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"
NCU_COMPUTE = "sm__throughput.avg.pct_of_peak_sustained_elapsed"
NCU_HIT_RATE = "lts__t_sector_hit_rate.pct"


def example(name):
    path = find_example(name) or BUILD / "tests/analysis" / name
    return path if path.exists() else pytest.skip("the examples were built without nvcc")


def warnings(report):
    """Those about perf aside, which containers bring."""
    found = report.diagnostics().items()
    return {name for name, d in found if d["severity"] != "info" and name != "perf_unavailable"}


def run_ncu(words):
    """A row for each kernel that was profiled."""
    assert words[words.index("--clock-control") + 1] == "none"
    words = [words[0], "--csv", "--page", "raw", *words[1:]]
    lines = subprocess.check_output(words, text=True, timeout=300).splitlines()
    return list(csv.DictReader(line for line in lines if line.startswith('"')))[1:]


@pytest.fixture(scope="module", autouse=True)
def may_sample():
    if (check := doctor()["gpu_metrics"])["verdict"] != "ok":
        pytest.skip(check["finding"])


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    if not importlib.util.find_spec("torch"):
        pytest.skip("this Python lacks torch")
    return record(tmp_path_factory.mktemp("kernels"), METRICS, *IN_RANGE, *KERNELS, 5)


def test_doctor_finds_the_gpu():
    checks = doctor()
    assert [checks[name]["verdict"] for name in ("driver", "cupti", "gpu")] == ["ok"] * 3
    assert checks["gpu"]["detail"].split(": ")[1] in subprocess.getoutput("nvidia-smi -L")


def test_default_counters_agree_with_nvidia_smi(tmp_path):
    report = record(tmp_path, example("patterns"), "healthy", 2000)
    assert warnings(report) == set()
    found = counters(report, "device = 0")
    assert max(found["GPU Utilization"][0]) > 50
    assert max(found["Memory Used"][0]) > 100e6
    assert max(found["PCIe Receive"][0] + found["PCIe Send"][0]) > 0
    query = "--query-gpu=power.max_limit,temperature.gpu,clocks.max.sm,clocks.max.memory"
    device = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    told = subprocess.check_output(["nvidia-smi", "-i", device, query, "--format=csv,nounits"])
    watts, celsius, sm_mhz, memory_mhz = map(float, told.splitlines()[1].split(b","))
    assert watts / 20 < max(found["Power"][0]) < watts * 1.2
    assert max(found["Temperature"][0]) == pytest.approx(celsius, abs=20)
    assert sm_mhz / 2 < max(found["SM Clock"][0]) / 1e6 <= sm_mhz
    assert memory_mhz / 2 < max(found["Memory Clock"][0]) / 1e6 <= memory_mhz


def test_every_metric_moves_and_none_is_lost(kernels):
    assert warnings(kernels) == set()
    found = counters(kernels, "device = 0")
    for name in "SMs Active", "SM Issue", "Tensor Active", "Warps in Flight":
        assert max(found[name][0]) > 50, name
    for name in "DRAM Read Bandwidth", "DRAM Write Bandwidth":
        assert max(found[name][0]) > 30, name
    times = kernels.column("SELECT start FROM counters WHERE name = 'SMs Active' ORDER BY start")
    assert max(b - a for a, b in zip(times, times[1:], strict=False)) < 1.5 * SAMPLE_NS


def test_metrics_are_on_the_clock_of_kernels(kernels):
    busy = kernels.column("SELECT start FROM counters WHERE name = 'SMs Active' AND value > 50")
    copies = kernel_metrics_by_range(kernels)["copy"]
    assert len(copies) == 5
    for copy in copies:
        start, end = copy["Start (ns)"], copy["Start (ns)"] + copy["Duration (ns)"]
        near = [time for time in busy if start - 20 * SAMPLE_NS < time < end + 20 * SAMPLE_NS]
        assert min(near) == pytest.approx(start, abs=SAMPLE_NS)
        assert max(near) + SAMPLE_NS == pytest.approx(end, abs=SAMPLE_NS)


def test_verdicts(kernels):
    found = kernel_metrics_by_range(kernels)
    assert {name: {row["Verdict"] for row in rows} for name, rows in found.items()} == {
        "copy": {"memory-bound"},
        "bf16 product": {"compute-bound"},
        "fp32 product": {"compute-bound"},
        "one thread": {"latency-bound"},
        "tiny": {"too-short"},
        "two streams": {"overlapped"},
    }


@pytest.fixture(scope="module")
def theirs(kernels):
    """Nsight Compute's figures for the kernels that can be judged."""
    options = "--clock-control none --profile-from-start off --launch-count 4 --metrics"
    metrics = f"{NCU_MEMORY},{NCU_COMPUTE},{NCU_HIT_RATE}"
    return run_ncu(["ncu", *options.split(), metrics, *map(str, KERNELS), "1"])


@needs_ncu
def test_the_l2_hit_rate_is_within_10_points_of_nsight_compute(kernels, theirs):
    ours = kernel_metrics_by_range(kernels)
    differences = []
    for name, their in zip(list(ours)[:3], theirs, strict=False):
        start, duration = ours[name][0]["Start (ns)"], ours[name][0]["Duration (ns)"]
        within = f"start BETWEEN {start} AND {start + duration - SAMPLE_NS}"
        our = kernels.value(
            f"SELECT avg(value) FROM counters WHERE name = 'L2 Hit Rate' AND {within}"
        )
        print(f"{name}, L2 hit rate: Warpline {our:.1f}, Nsight Compute {their[NCU_HIT_RATE]}")
        differences.append(abs(our - float(their[NCU_HIT_RATE])))
    assert max(differences) <= 10


@needs_ncu
def test_shares_of_peak_are_within_10_points_of_nsight_compute(kernels, theirs):
    ours = kernel_metrics_by_range(kernels)
    differences = []
    for name, their in zip(list(ours)[:4], theirs, strict=True):
        for column, metric in ("Memory (%)", NCU_MEMORY), ("Compute (%)", NCU_COMPUTE):
            our = statistics.median(row[column] for row in ours[name])
            print(f"{name}, {column}: Warpline {our:.1f}, Nsight Compute {their[metric]}")
            differences.append(abs(our - float(their[metric])))
    assert max(differences) <= 10


@needs_ncu
def test_the_ncu_command_profiles_exactly_that_launch(tmp_path):
    report = record(tmp_path, example("occupancy"))
    (launch,) = report.rows("SELECT * FROM kernels ORDER BY correlation LIMIT 1 OFFSET 99")
    line = report.value(f"SELECT ncu_command({launch['event_id']})")
    (profiled,) = run_ncu(shlex.split(line))
    assert profiled["Block Size"] == f"({launch['block_x']}, 1, 1)"
    assert int(profiled["launch__registers_per_thread"]) == launch["registers_per_thread"]
    assert float(profiled["launch__shared_mem_per_block_dynamic"]) in (
        pytest.approx(launch["dynamic_shared_bytes"] / unit, rel=0.01) for unit in (1, 1000)
    )


@needs_ncu
def test_the_ncu_command_counts_from_the_capture_range(kernels):
    launches = "SELECT event_id FROM kernels WHERE short_name LIKE 'vectorized%' ORDER BY start"
    copy, tiny = kernels.column(launches)[:2]
    line = kernels.value(f"SELECT ncu_command({tiny})")
    assert "--profile-from-start off" in line
    (profiled,) = run_ncu(shlex.split(line.replace("--set full", "--section LaunchStats")))
    assert profiled["Grid Size"] == "(1, 1, 1)"
    assert kernels.value(f"SELECT grid_x FROM kernels WHERE event_id = {copy}") > 1


@needs_ncu
@pytest.mark.parametrize(
    ("options", "grids"),
    [
        ("", [9]),
        ("-c nvtx -p last", [10]),
        ("-c cudaProfilerApi --capture-range-end=repeat", [3, 6, 10]),
        ("-c nvtx -p round --capture-range-end=repeat", [3, 5, 9]),
    ],
)
def test_the_ncu_command_finds_its_launch_in_any_range(tmp_path_factory, options, grids):
    nvcc = shutil.which("nvcc") or pytest.skip("nvcc is not on the PATH")
    program, folder = tmp_path_factory.mktemp("ranges") / "ranges", tmp_path_factory.mktemp("runs")
    subprocess.run([nvcc, "-o", program, Path(__file__).with_name("ranges.cu")], check=True)
    record(folder, *options.split(), program)
    for path, grid in zip(sorted(folder.iterdir()), grids, strict=True):
        line = Report(path).value(
            f"SELECT ncu_command(event_id) FROM kernels WHERE grid_x = {grid}"
        )
        (profiled,) = run_ncu(shlex.split(line.replace("--set full", "--section LaunchStats")))
        assert profiled["Grid Size"] == f"({grid}, 1, 1)", line


def test_a_clash_is_explained_and_the_capture_goes_on(tmp_path):
    inner = (WARPLINE, "profile", "-o", tmp_path / "inner", METRICS, example("patterns"), "healthy")
    outer = record(tmp_path, "--mode=profile", METRICS, *inner, 1000)
    assert max(counters(outer, "name = 'SMs Active'")["SMs Active"][0]) > 30
    report = Report(tmp_path / "inner.warpline")
    assert "another tool" in report.diagnostics()["gpu_metrics_unavailable"]["message"]
    assert report.count("kind = 'kernel'") == 3000


@pytest.mark.parametrize("hertz", [10, 1000])
def test_other_frequencies_give_the_same_activity(tmp_path, hertz):
    frequency = f"--gpu-metrics-frequency={hertz}"
    report = record(tmp_path, METRICS, frequency, example("patterns"), "healthy", 2000)
    assert warnings(report) == set()
    kernel_time = report.value("SELECT sum(duration) FROM kernels")
    active = report.value("SELECT sum(value) / 100 FROM counters WHERE name = 'SMs Active'")
    assert active * 1e9 / hertz == pytest.approx(kernel_time, rel=0.2)


def test_a_frequency_beyond_what_can_be_decoded_is_lowered(tmp_path):
    frequency = "--gpu-metrics-frequency=200000"
    report = record(tmp_path, METRICS, frequency, example("patterns"), "healthy", 5000)
    assert warnings(report) - {"gpu_metrics_lost"} == {"gpu_metrics_slowed"}
    last = report.value("SELECT max(start) FROM kernels")
    near_end = f"name = 'SMs Active' AND start BETWEEN {last - 1000 * SAMPLE_NS} AND {last}"
    assert report.count(f"kind = 'counter' AND {near_end} AND value > 50") > 900
