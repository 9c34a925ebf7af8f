"""The triggers, limits and baselines of `--mode=watch`, which take seconds to come about."""

import json
import signal

import pytest
from support.project import warpline

from capture.recording import Report, running, wait_until
from capture.watching import analyze, names, only_finding, run_steps, watch


@pytest.mark.parametrize("deed", ["compute", "collect", "wait"])
def test_other_stalls_have_their_lines(tmp_path, loop, deed):
    watch(tmp_path, "--watch-baseline=0", *loop("step", 100, f"{deed}@60"))
    finding = only_finding(tmp_path / "run.1.warpline")
    assert finding["source"]["text"].endswith(f"# {deed}")
    assert ("gc.freeze" in finding["cure"]) == (deed == "collect")


def test_the_baseline_has_kernels_and_no_other_gap_is_idle_time(tmp_path, loop):
    report = watch(tmp_path, "--watch-baseline=200ms", "--trigger=none", *loop("step", 2000))
    assert 0 < report.count("kind = 'kernel'") < 3 * 2000
    answer = analyze(report.path)
    assert answer["gpus"] == [] and "busy" not in answer["headline"]
    option = next(word for word in " ".join(answer["notes"]).split() if "--filter-step" in word)
    assert analyze(report.path, option)["gpus"][0]["kernel_ns"] == 3 * 1234
    change = "what-if", "--kernel=*:2", "-f", "json", report.path
    replayed = json.loads(warpline(*change).stdout)
    assert (replayed["steps"], replayed["changes"][0]["gpu_ns"]) == (1, 3 * 1234)
    assert "watch's baseline" in " ".join(replayed["cant_tell"] + replayed["notes"])
    refusal = warpline(*change, "--filter-step=1", check=False).stderr
    assert f"baseline, step {option.split('=')[1]}, can" in refusal
    info = report.info()
    before = f"--filter-time=0/{info['watch_baseline_start_ns']}"
    idle = warpline("stats", "-r", "gpu_idle_sum", "-f", "json", before, report.path).stdout
    assert {row["Cause"] for row in json.loads(idle or "[]")} <= {"unknown"}


def test_a_range_and_a_hang(tmp_path, loop):
    triggers = "--trigger=range:step 3*:150ms,hang:1", "--watch-baseline=0"
    whole = watch(tmp_path, *triggers, *loop("step", 60, "sleep@20", "sleep@30"))
    assert "trigger_unmatched" not in whole.diagnostics()
    assert names(tmp_path) == ["run", "run.1"]
    finding = only_finding(tmp_path / "run.1.warpline")
    assert finding["rule"] == "slow-range" and finding["source"]["text"].endswith("# sleep")
    whole = watch(tmp_path, *triggers, "--trigger=range:stpe:1", *loop("step", 60, "hang@50"))
    assert whole.diagnostics()["trigger_unmatched"]["count"] == 1
    finding = only_finding(tmp_path / "run.1.warpline")
    assert finding["rule"] == "standstill" and finding["source"]["text"].endswith("# hang")


@pytest.mark.parametrize("deed", ["crash", "lose_child"])
def test_a_crash(tmp_path, loop, deed):
    whole = watch(tmp_path, "--trigger=crash", *loop("step", 60, f"{deed}@50"), check=False)
    assert whole.result.returncode == (-signal.SIGABRT if deed == "crash" else 0)
    assert names(tmp_path) == ["run", "run.1"]
    assert Report(tmp_path / "run.1.warpline").info()["watch_cause"] == "crash"


@pytest.mark.parametrize(
    ("limit", "n_saved"),
    [
        ("--watch-interval=0", 3),
        ("--watch-interval=60", 2),
        ("--watch-reports=1", 1),
        ("--watch-disk=1kB", 1),
    ],
)
def test_limits(tmp_path, loop, limit, n_saved):
    """Within the interval, only a far longer stall is saved."""
    options = "--mode=watch", "--trigger=range:step*:150ms", "--watch-interval=0", limit
    session = f"--session={tmp_path.name}"
    with running("profile", session, *options, "-o", tmp_path / "run", *loop("step", 0)) as process:
        for deed in ("sleep", "sleep", "sleep_longer"):
            run_steps(process, deed)
            # A start saves whatever moment is waiting.
            warpline("start", session, "-o", tmp_path / "cancelled")
            warpline("cancel", session)
        process.stdin.close()
        assert process.wait(60) == 0
    assert names(tmp_path) == ["run", *(f"run.{n + 1}" for n in range(n_saved))]


def test_the_ring_forgets_events_but_not_steps(tmp_path, loop):
    session = f"--session={tmp_path.name}"
    options = "--mode=watch", "--trigger=none", "--keep-last=100ms", "--watch-baseline=0"
    with running("profile", session, *options, "-o", tmp_path / "run", *loop("step", 0)) as process:

        def has_forgotten():
            run_steps(process)
            path = warpline("snapshot", session).stderr.split("Report: ")[1].split()[0]
            return int(Report(path).info()["watch_first_step"]) > 50

        run_steps(process, "sleep_longer")
        wait_until(has_forgotten)
        process.stdin.close()
        assert process.wait(60) == 0
    whole = Report(tmp_path / "run.warpline")
    assert whole.count("name = 'step 1'") == 0 and whole.info()["watch_first_step"] == "1"
    assert "Step 50 took" in analyze(whole.path, "--filter-step=50")["headline"]
    assert "No findings" not in analyze(whole.path)["headline"]


def test_a_capture_range_leaves_a_watched_program_running(tmp_path, loop):
    session = f"--session={tmp_path.name}"
    options = "--mode=watch", "--trigger=none", "-o", tmp_path / "run"
    with running("profile", session, *options, *loop("step", 0)) as process:
        run_steps(process)
        warpline("start", session, "-c", "nvtx", "-p", "step 60")
        run_steps(process)
        wait_until((tmp_path / "run.1.warpline").exists)
        run_steps(process)
        process.stdin.close()
        assert process.wait(60) == 0
    assert Report(tmp_path / "run.warpline").count("name = 'Step'") == 150
