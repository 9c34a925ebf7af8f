"""nsys's command lines and sessions."""

import json
import os
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.project import WARPLINE, warpline

from capture.recording import PROGRAMS, Report, record, running, wait_until

# From the documents and launchers of vLLM, SGLang, TensorRT-LLM, Megatron-LM, NeMo, Ray and others,
# with the report that each gives and what it is warned of.
PUBLIC_LINES = [
    ("-o OUT.nsys-rep --trace-fork-before-exec=true --cuda-graph-trace=node", "OUT", ""),
    (
        "--trace-fork-before-exec=true --cuda-graph-trace=node --capture-range=cudaProfilerApi "
        "--capture-range-end repeat",
        "report1.1",
        "",
    ),
    ("-t cuda -o OUT -f true --cuda-graph-trace=node --delay 60 --duration 70", "OUT", ""),
    (
        "-o OUT -f true -t cuda,nvtx,python-gil -c cudaProfilerApi --cuda-graph-trace node "
        "-e K1=V1,K2=V2",
        "OUT",
        "",
    ),
    (
        "-s none -t nvtx,cuda -o OUT --force-overwrite true --capture-range=cudaProfilerApi "
        "--capture-range-end=stop",
        "OUT",
        "",
    ),
    (
        "--sample=none --cpuctxsw=none --trace=cuda,nvtx,cublas,cudnn --cuda-memory-usage=true "
        "-f true -x true -o OUT",
        "OUT",
        "",
    ),
    (
        "-s none -t nvtx,cuda -o profile_%p --force-overwrite=true --cuda-event-trace=false",
        "profile_{pid}",
        "--cuda-event-trace",
    ),
    (
        "-t cuda,cudnn,cublas,nvtx -o worker_process_%p --stop-on-exit=true --cudabacktrace=all",
        "worker_process_{pid}",
        "",
    ),
    (
        "-c cudaProfilerApi --stop-on-range-end=true --cudabacktrace-threshold=10000 -o OUT",
        "OUT",
        "--cudabacktrace-threshold",
    ),
    (
        "--trace=cuda,cublas,nvtx --kill none -c cudaProfilerApi -f true -o OUT",
        "OUT",
        "",
    ),
    ("-o OUT_%q{PMI_RANK} --stats=true", "OUT_3", ""),
    (
        "-f true -o OUT_%q{SLURM_TASK_PID} -t mpi,cuda,nvtx,osrt,openmp --mpi-impl=mpich",
        "OUT_77",
        "--trace=openmp",
    ),
    (
        "--env-var K=V --cuda-um-gpu-page-faults=true --cuda-um-cpu-page-faults=true "
        "--trace=cuda,nvtx,openacc,openmp,osrt --capture-range=nvtx --nvtx-capture=RANGE",
        "report1",
        "--cuda-um-gpu-page-faults --cuda-um-cpu-page-faults --trace=openacc --trace=openmp",
    ),
]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(("line", "name", "ignored"), PUBLIC_LINES, ids=range(len(PUBLIC_LINES)))
def test_public_lines_through_a_link_named_nsys(tmp_path, line, name, ignored):
    (tmp_path / "nsys").symlink_to(WARPLINE)
    environment = os.environ | {"PMI_RANK": "3", "SLURM_TASK_PID": "77"}
    command = ["./nsys", "profile", *line.split(), "sh", "-c", "echo $$"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    path = tmp_path / f"{name.format(pid=result.stdout.split()[0])}.nsys-rep"
    exports = [f"{path.stem}.sqlite"] if "--stats=true" in line else []
    assert names_in(tmp_path) == sorted(["nsys", path.name, *exports])
    warned = [
        line.split()[5][:-1] for line in result.stderr.splitlines() if "not implement" in line
    ]
    assert warned == ignored.split()
    noted = Report(path).column("SELECT message FROM diagnostics WHERE name = 'option_ignored'")
    assert sorted(message.split()[-1] for message in noted) == sorted(warned)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--no-such-option=1 touch ran", "there is no option “--no-such-option=1”"),
        ("--cuda=1 touch ran", "there is no option"),
        ("-t cuda,warp touch ran", "--trace=cuda,warp: expected"),
        ("-f touch ran", "expected false|true"),
        ("--delay=-1 touch ran", "a number of seconds"),
        ("--duration=nan touch ran", "a number of seconds"),
        ("--kill=sigfoo touch ran", "a signal's number"),
        ("--capture-range-end=repeat-shutdown touch ran", "repeat-shutdown:N"),
        ("-c nvtx touch ran", "needs --nvtx-capture"),
        ("--nvtx-domain-include=a --nvtx-domain-exclude=b touch ran", "only one of"),
        ("-e novalue touch ran", "NAME=VALUE"),
        ("-o %q{NOT_SET} touch ran", "NOT_SET, which is not set"),
        ("-o /dev/null/run touch ran", "/dev/null: Not a directory"),
        ("--working-directory=nowhere touch ran", "nowhere: No such file"),
        ("-f true", "expected a program to run"),
        ("-o", "-o needs a value"),
        ("no-such-program", "no-such-program: No such file"),
    ],
)
def test_mistakes_are_refused_before_the_program_runs(tmp_path, line, message):
    result = warpline("profile", *line.split(), cwd=tmp_path, check=False)
    assert message in result.stderr
    assert result.returncode in ((127,) if line == "no-such-program" else (1, 2))
    assert names_in(tmp_path) == []


def test_a_report_is_replaced_only_on_request(tmp_path):
    (tmp_path / "run.warpline").write_text("precious")
    result = warpline("profile", "-o", "run", "touch", "ran", cwd=tmp_path, check=False)
    assert (result.returncode, names_in(tmp_path)) == (1, ["run.warpline"])
    assert "-f true" in result.stderr
    warpline("profile", "-o", "run", "-f", "true", "no-such-program", cwd=tmp_path, check=False)
    assert (tmp_path / "run.warpline").read_text() == "precious"
    assert record(tmp_path, "echo", "a b").info()["command"] == "echo 'a b'"


def test_a_script_reads_back_the_name_that_it_gave(tmp_path):
    path = tmp_path / "run.nsys-rep"
    assert str(path) in warpline("stats", path, check=False).stderr
    assert "run.warpline, in Warpline's format" in warpline("profile", "-o", path, "true").stderr
    assert Report(path).info()["command"] == "true"
    assert Report(tmp_path / "run").info()["command"] == "true"


def test_two_captures_cannot_share_a_name(tmp_path, annotations):
    with running("profile", "-o", tmp_path / "run", annotations, "serve") as process:
        process.stdout.readline()
        assert "another capture" in record(tmp_path, "true", check=False).result.stderr
        assert process.communicate("kept\n", timeout=60)
    assert "kept" in Report(tmp_path / "run.warpline").counts("nvtx")


def test_names_exports_and_the_umask(tmp_path):
    (tmp_path / "options").write_text("-o ignored\r\n--export=sqlite\r\n")
    for words in ([], ["-ftrue"], ["--command-file=options", "-o", "%h_100%%_%n.warpline"]):
        warpline("profile", *words, "true", cwd=tmp_path, umask=0o027)
    stem = f"{socket.gethostname()}_100%_1"
    expected = [
        "options",
        "report1.warpline",
        "report2.warpline",
        f"{stem}.warpline",
        f"{stem}.sqlite",
    ]
    assert names_in(tmp_path) == sorted(expected)
    assert stat.S_IMODE((tmp_path / "report1.warpline").stat().st_mode) == 0o640


def test_the_programs_environment_and_folder(tmp_path):
    words = ["-n", "false", "-e", "A=0,1,B=x=y", "--working-directory=/", "/bin/sh", "-c"]
    result = record(tmp_path, *words, 'echo "$A|$B|$HOME|$PWD"').result
    assert result.stdout == "0,1|x=y||/\n"
    assert record(tmp_path, "-w", "false", "echo", "hidden").result.stdout == ""


def test_delay_and_duration(tmp_path, annotations):
    report = record(tmp_path, "--delay=0.3", "-d", "0.2", annotations, "tick", 10**9)
    ticks = report.events("kind = 'nvtx'")
    assert ticks[0]["args"]["payload"] > 0
    assert ticks[-1]["end"] >= 0.19e9


def test_kill_none_leaves_the_program_running(tmp_path, annotations):
    with running(
        "profile", "-o", tmp_path / "r", "-d", "0.1", "--kill=none", annotations, "serve"
    ) as p:
        wait_until((tmp_path / "r.warpline").exists)
        assert p.communicate("alive\n", timeout=60)[0] == "ready\nalive\n"
        assert p.returncode == 0


def test_kill_reaches_all_descendants(tmp_path):
    script = "sleep 1000 & echo ready; wait"
    with running("launch", "sh", "-c", script) as process:
        process.stdout.readline()
        warpline("shutdown", "--kill=sigkill", "--session", process.pid)
        process.communicate(timeout=60)
        assert process.returncode == 0


@pytest.mark.parametrize(
    ("end", "mode", "insides"),
    [
        ("stop", "ranges", {"run": [1]}),
        ("none", "ranges", {"run": [1, 2, 3]}),
        ("stop-shutdown", "ranges-and-wait", {"run": [1]}),
        ("repeat", "ranges", {"run.1": [1], "run.2": [2], "run.3": [3]}),
        ("repeat:2:async", "ranges", {"run.1": [1], "run.2": [2]}),
        ("repeat-shutdown:2", "ranges-and-wait", {"run.1": [1], "run.2": [2]}),
    ],
)
def test_capture_ranges(tmp_path, annotations, end, mode, insides):
    record(tmp_path, "-c", "nvtx", "-p", "chosen", "--capture-range-end", end, annotations, mode, 3)
    assert names_in(tmp_path) == [f"{name}.warpline" for name in insides]
    for name, numbers in insides.items():
        counts = Report(tmp_path / f"{name}.warpline").counts("nvtx")
        assert sorted(n for n in counts if "inside" in n) == [f"inside {n}" for n in numbers]
        if end != "none":
            assert counts == {"whole": 1, "chosen": 1, f"inside {numbers[0]}": 1}


@pytest.mark.parametrize(
    ("name", "mark"), [("chosen@other", "elsewhere"), ("chosen@*", "inside 1")]
)
def test_a_capture_range_in_a_domain(tmp_path, annotations, name, mark):
    report = record(tmp_path, "-c", "nvtx", "-p", name, "--kill=none", annotations, "ranges")
    assert set(report.counts("nvtx")) == {"whole", "chosen", mark}


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ("--delay=100", "before the delay did"),
        ("-c nvtx -p absent", "never opened the range"),
        ("-c cudaProfilerApi", "never called cudaProfilerStart"),
        ("-t cuda", "CUDA"),
        ("-t nvtx -s none --cpuctxsw=none --counters=none", "none of the traced calls"),
    ],
)
def test_an_empty_capture_says_why(tmp_path, options, why):
    report = record(tmp_path, *options.split(), "true")
    assert why in report.result.stderr
    assert why in str(report.diagnostics())
    if "Nothing was recorded" in report.result.stderr:
        assert "no_events" not in report.diagnostics()
        assert report.result.stderr.splitlines()[-1].startswith("Report:")


def test_a_range_that_is_named_but_not_chosen_is_warned_of(tmp_path):
    assert "no effect without" in record(tmp_path, "-p", "step", "true").result.stderr


def test_the_reports_folder_is_made(tmp_path):
    warpline("profile", "-o", "job/ranks/", "true", cwd=tmp_path)
    assert names_in(tmp_path / "job/ranks") == ["report1.warpline"]


def test_a_tilde_that_the_shell_left_is_the_home_folder(tmp_path):
    home = tmp_path / "100%home"
    home.mkdir()
    words = ["--output=~/runs/a", "--working-directory=~", "sh", "-c", "pwd -P"]
    done = warpline("profile", *words, cwd=tmp_path, env={**os.environ, "HOME": str(home)})
    assert done.stdout == f"{home}\n"
    assert names_in(tmp_path) == [home.name] and names_in(home / "runs") == ["a.warpline"]


def sessions():
    return {s["name"]: s for s in json.loads(warpline("sessions", "list", "-f", "json").stdout)}


def test_launch_start_stop_cancel_and_shutdown(tmp_path, annotations):
    with running("launch", "--session-new", "my server", annotations, "serve") as process:

        def request(line):
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{line}\n"

        def control(*words, **options):
            return warpline(*words, "--session=my server", cwd=tmp_path, **options)

        process.stdout.readline()
        assert sessions()["my server"]["state"] == "Launched"
        assert "not recording" in control("stop", check=False).stderr
        assert "before `start`" in control("start", "-t", "nvtx", check=False).stderr
        assert "already" in warpline("launch", "--session=my server", "true", check=False).stderr
        request("before")
        control("start", "--stats=true")
        assert warpline("sessions", "list", "-p", "false").stdout.split()[::2] == [
            str(process.pid),
            "Collection",
            "my",
        ]
        assert "started already" in control("start", check=False).stderr
        request("first")
        assert "serving" in control("stop").stdout
        request("between")
        assert "exists already" in control("start", "-o", "report1", check=False).stderr
        control("start", "-o", "cancelled")
        control("cancel")
        control("start", "-o", "last")
        request("second")
        control("shutdown")
        assert names_in(tmp_path) == ["last.warpline", "report1.warpline"]
        assert process.wait(60) == 0
    assert Report(tmp_path / "report1.warpline").counts("nvtx") == {"serving": 1, "first": 1}
    assert Report(tmp_path / "last.warpline").counts("nvtx") == {"serving": 1, "second": 1}
    assert sessions() == {}


def test_profile_mode_leaves_out_what_a_session_could_trace(tmp_path, annotations):
    with running("launch", annotations, "tick", 10**9):
        wait_until(sessions)
        warpline("start", "--mode=profile", "-o", tmp_path / "run")
        assert "CUDA" not in warpline("stop").stderr
    assert Report(tmp_path / "run.warpline").count("kind IN ('nvtx', 'osrt')") == 0


def test_a_start_waits_for_the_launch(tmp_path, annotations):
    """A preloaded library holds the agent up until the gate is opened."""
    fifo = tmp_path / "gate"
    os.mkfifo(fifo)
    preload = {
        "LD_PRELOAD": str(PROGRAMS / "libother-preload.so"),
        "AGENT_GATE": str(fifo),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    with running("launch", annotations, "serve", env=os.environ | preload):
        assert [each["state"] for each in wait_until(sessions).values()] == ["Launching"]
        with running("start", "-o", tmp_path / "run") as start:
            with pytest.raises(subprocess.TimeoutExpired):
                start.wait(0.2)
            fifo.write_text("")
            assert start.wait(60) == 0
        assert "Report:" in warpline("shutdown").stderr


def test_sessions_are_private_and_a_killed_one_is_forgotten(annotations):
    folder = Path(os.environ["XDG_RUNTIME_DIR"], "warpline")
    with running("launch", annotations, "serve") as process:
        process.stdout.readline()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        folder.chmod(0o755)
        refusal = warpline("start", check=False).stderr
        folder.chmod(0o700)
        assert "only you can enter" in refusal
        os.killpg(process.pid, signal.SIGKILL)
    assert "there is no session" in warpline("stop", check=False).stderr
    assert names_in(folder) == []


def test_the_export_of_a_capture_has_nsys_s_names_and_columns(tmp_path, stand_in):
    steps = [sys.executable, "-S", Path(__file__).parent / "programs/cuda_steps.py", stand_in]
    options = ["-e", f"WARPLINE_CUPTI={stand_in}", "--export=sqlite", "-o", tmp_path / "run"]
    warpline("profile", *options, *steps, "init", "launch", "transfer")
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as db:
        calls = db.execute(
            "SELECT value FROM CUPTI_ACTIVITY_KIND_RUNTIME JOIN StringIds ON id = nameId"
            " ORDER BY start"
        )
        assert [name for (name,) in calls] == [
            "cudaLaunchKernel_v7000",
            "cudaMemcpy_v3020",
            "cudaStreamSynchronize_v3020",
        ]
        assert db.execute("SELECT count(clusterX) FROM CUPTI_ACTIVITY_KIND_KERNEL").fetchone() == (
            1,
        )
        gpu = db.execute("SELECT smCount, l2CacheSize FROM TARGET_INFO_GPU")
        assert gpu.fetchall() == [(132, 52428800)]
