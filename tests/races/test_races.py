"""What runs on several threads has no data race that ThreadSanitizer can see."""

import os
import subprocess

import pytest
from support import perfetto_traces
from support.project import BUILD, TESTS, WARPLINE

HERE = BUILD / "tests/races"
RACE_STATUS = 66
ENVIRONMENT = os.environ | {"TSAN_OPTIONS": f"exitcode={RACE_STATUS} atexit_sleep_ms=0"}


def run(*command):
    words = ["env", f"LD_PRELOAD={HERE / 'libglib-annotations.so'}", *command]
    # ThreadSanitizer can't start where addresses are as random as some kernels make them. A
    # container may forbid turning that off.
    if subprocess.run(["setarch", "-R", "true"], capture_output=True).returncode == 0:
        words = ["setarch", "-R", *words]
    return subprocess.run(words, env=ENVIRONMENT, capture_output=True, text=True, timeout=250)


def check(*command):
    result = run(*command)
    assert result.returncode == 0, result.stderr
    assert "ThreadSanitizer" not in result.stderr, result.stderr


@pytest.mark.parametrize("shared", ["number", "table"])
def test_a_planted_race_is_caught_and_a_glib_lock_mends_it(shared):
    result = run(HERE / "planted", shared, "unlocked")
    assert (result.returncode, "data race" in result.stderr) == (RACE_STATUS, True)
    check(HERE / "planted", shared, "locked")


def test_the_rings():
    check(HERE / "rings")


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Eight ranks, with enough events that the writer spills them."""
    path = tmp_path_factory.mktemp("races") / "job.warpline"
    check(BUILD / "tests/report/generate-report", path, "100000")
    return path


@pytest.mark.parametrize("command", ["analyze", "stats", "stats --per-rank -r cuda_gpu_kern_sum"])
def test_the_writer_and_the_analyses(job, command):
    check(WARPLINE, *command.split(), job)


def test_comparing():
    reports = TESTS / "capture/reports"
    check(WARPLINE, "diff", reports / "train.warpline", reports / "train-slow-loader.warpline")


def test_importing_several_files_at_once(tmp_path, monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "XDG_CACHE_HOME", str(tmp_path))
    inputs = [TESTS / "capture/samples/wire-1.warpline.part"]
    for format_name, name in ("sqlite", "a.sqlite"), ("chrome", "b.json"):
        inputs.append(tmp_path / name)
        source = TESTS / "capture/reports/healthy.warpline"
        check(WARPLINE, "export", "-t", format_name, "-o", inputs[-1], source)
    check(WARPLINE, "import", "-o", tmp_path / "all.warpline", *inputs)


def test_importing_a_perfetto_trace(tmp_path):
    """Large enough that it is read, decoded and stored by threads of their own."""
    path = tmp_path / "run.pftrace"
    path.write_bytes(perfetto_traces.pytorch(perfetto_traces.recorded_run(500)) * 8)
    check(WARPLINE, "import", "-o", tmp_path / "run.warpline", path)
