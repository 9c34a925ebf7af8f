"""Links that break or stall, and `warpline fetch`."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest
from remote.commands import is_alive, without_terminal
from remote.server import write_script
from support.project import TESTS

from capture.recording import Report, running, wait_until

N_RANGES = 50_000
GATES = ["one", "two", "three"]
EVERYTHING = dict.fromkeys(GATES, N_RANGES)


@pytest.fixture
def capture(server, phases):
    """Starts `profile`, or another command, and gives it once the program is at its first gate."""

    def start(*options, command="profile"):
        words = [command, "--ssh", "gpu1", "-t", "nvtx", *options, phases, N_RANGES, *GATES]
        process = stack.enter_context(running(*words))
        assert process.stdout.readline() == "at one\n"
        return process

    with contextlib.ExitStack() as stack:
        yield start


def go_on(server, gate):
    """Lets the program through a gate, and waits until it is at the next."""
    (server.home / gate).touch()
    following = GATES[GATES.index(gate) + 1 :]
    if following:
        wait_until((server.home / f"at-{following[0]}").exists)


def cut(server, process):
    server.link.cut()
    assert process.wait(60) == 1
    return process.stderr.read()


def relays(server):
    """The processes of the relay that this server runs."""
    pids = []
    for program in Path("/proc").glob("[0-9]*/exe"):
        with contextlib.suppress(OSError):
            if program.readlink().match(f"{server.cache}/*/warpline-relay"):
                pids.append(int(program.parent.name))
    return pids


def finish_unseen(server):
    for gate in GATES:
        go_on(server, gate)
    wait_until(lambda: not relays(server))


def listed():
    return [line.split() for line in without_terminal("fetch", "--list").stdout.splitlines()[1:]]


def assert_nothing_is_left(server):
    wait_until(lambda: not server.captures and not relays(server))
    assert not listed() and not list(Path().glob("*.part"))


def test_the_rest_is_fetched_after_the_program_has_ended(server, capture, tmp_path):
    secrets = ["-e", "TOKEN=hunter2", "--ssh-option", "SetEnv=KEY=hunter2", "env", "KEY=hunter2"]
    process = capture("-o", "run", *secrets)
    assert not listed()
    message = cut(server, process)
    ((name, _, _, host, *command),) = listed()
    assert f"`warpline fetch {name}`" in message and host == "gpu1" and command[-3:] == GATES
    assert b"hunter2" not in next(tmp_path.glob("state/**/*.ticket")).read_bytes()
    assert set(Report("run.warpline.part").counts("nvtx")) <= {"one"}

    finish_unseen(server)
    result = without_terminal("fetch", cwd="/", check=False)
    assert (result.returncode, result.stdout) == (7, "at two\nat three\n"), result.stderr
    report = Report("run.warpline")
    assert report.counts("nvtx") == EVERYTHING and report.info()["exit_status"] == "7"
    assert all(row["severity"] == "info" for row in report.diagnostics().values())
    assert_nothing_is_left(server)


def test_a_watch_goes_on_while_its_link_is_down(server, capture):
    process = capture("--mode=watch", "--trigger=crash", "--session=watched", "-o", "run")
    assert "run.1.warpline" in without_terminal("snapshot", "--session=watched").stderr
    cut(server, process)
    finish_unseen(server)
    assert without_terminal("fetch", cwd="/", check=False).returncode == 7
    reports = [Report(f"run{number}.warpline") for number in (".1", ".2", "")]
    assert [report.info()["watch_cause"] for report in reports] == ["snapshot", "crash", "end"]
    assert reports[0].counts("nvtx") == {"one": N_RANGES}
    assert reports[1].counts("nvtx")["three"] == N_RANGES
    assert_nothing_is_left(server)


def test_a_running_capture_is_taken_up_again_and_again(server, capture):
    cut(server, capture("-o", "run"))
    for gate, line in (("one", "at two\n"), ("two", "at three\n")):
        go_on(server, gate)
        with running("fetch") as fetch:
            assert fetch.stdout.readline() == line
            cut(server, fetch)
    go_on(server, "three")
    assert without_terminal("fetch", check=False).returncode == 7
    assert Report("run.warpline").counts("nvtx") == EVERYTHING
    assert_nothing_is_left(server)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP])
def test_a_recorder_that_dies_behind_a_dead_link_loses_nothing(server, capture, number):
    process = capture("-o", "run")
    dead_link = server.link
    dead_link.stall()
    go_on(server, "one")
    process.send_signal(number)
    process.wait(60)
    with running("fetch") as fetch:
        while fetch.stdout.readline() != "at two\n":
            assert fetch.poll() is None, fetch.stderr.read()
        go_on(server, "two")
        go_on(server, "three")
        assert fetch.wait(60) == 7
    assert Report("run.warpline").counts("nvtx") == EVERYTHING
    dead_link.cut()
    assert_nothing_is_left(server)


def test_a_stalled_link_never_holds_the_program_up(server):
    script = "echo ready; until test -e go; do sleep 0.02; done; head -c 40000000 /dev/zero; >done"
    with running("profile", "--ssh", "gpu1", "-t", "none", "sh", "-c", script) as process:
        assert process.stdout.readline() == "ready\n"
        server.link.stall()
        (server.home / "go").touch()
        wait_until((server.home / "done").exists)
        assert len(list(server.cache.glob("capture-*/*.spool"))) > 1
        server.link.recover()
        assert process.stdout.read() == "\0" * 40_000_000
        assert process.wait(60) == 0
    assert_nothing_is_left(server)


def test_ctrl_c_again_and_again_gives_up_a_dead_link(server, capture):
    process = capture("-o", "run")
    server.link.stall()
    wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
    assert "`warpline fetch" in process.stderr.read()
    server.link.cut()
    finish_unseen(server)
    assert without_terminal("fetch", check=False).returncode == 7
    assert Report("run.warpline").counts("nvtx") == EVERYTHING


def test_a_server_with_no_room_keeps_the_capture_in_memory(server, capture):
    without_terminal("profile", "--ssh", "gpu1", "true")
    write_script(server.home / "profile", "ulimit -f 1")
    cut(server, capture("-o", "run"))
    for gate in GATES:
        go_on(server, gate)
    assert sum(path.stat().st_size for path in server.cache.glob("capture-*/*")) < 2000
    assert without_terminal("fetch", check=False).returncode == 7
    assert Report("run.warpline").counts("nvtx") == EVERYTHING
    assert_nothing_is_left(server)


def test_what_a_killed_relay_left_is_fetched(server, capture):
    cut(server, capture("-o", "run"))
    finish_unseen(server)
    spool = max(server.cache.glob("capture-*/*.spool"))
    data = spool.read_bytes()
    spool.write_bytes(data[: data.rindex(b"ended\0") - 20])
    result = without_terminal("fetch", check=False)
    assert result.returncode == 1 and "the link to the agent broke" in result.stderr
    assert Report("run.warpline").counts("nvtx")["two"] == N_RANGES
    assert_nothing_is_left(server)


def test_a_session_goes_on_after_its_link_broke(server, capture):
    cut(server, capture("--session-new", "serving", command="launch"))
    with running("fetch") as fetch:
        wait_until(lambda: "serving" in without_terminal("sessions", "list").stdout)
        without_terminal("start", "--ssh", "gpu1", "-o", "first")
        go_on(server, "one")
        cut(server, fetch)
    with running("fetch") as fetch:
        wait_until(lambda: "Collection" in without_terminal("sessions", "list").stdout)
        without_terminal("stop", "--session", "serving")
        go_on(server, "two")
        go_on(server, "three")
        assert fetch.wait(60) == 7
    assert Report("first.warpline").counts("nvtx") == {"two": N_RANGES}


def test_a_report_in_the_way_costs_nothing(server, capture):
    cut(server, capture("-o", "run"))
    finish_unseen(server)
    Path("run.warpline").write_text("mine")
    result = without_terminal("fetch", check=False)
    assert result.returncode == 7 and "run-2.warpline instead" in result.stderr
    assert Path("run.warpline").read_text() == "mine"
    assert Report("run-2.warpline").counts("nvtx") == EVERYTHING
    assert_nothing_is_left(server)


def test_discarding_frees_the_server_and_spares_the_program(server, capture):
    cut(server, capture("-o", "run"))
    pid = int(Report("run.warpline.part").info()["pid"])
    without_terminal("fetch", "--discard", listed()[0][0])
    wait_until(lambda: not server.captures)
    assert not listed()
    go_on(server, "one")
    assert is_alive(pid)
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not relays(server))


def test_a_capture_that_the_server_has_lost_is_named(server, capture):
    cut(server, capture("-o", "run"))
    finish_unseen(server)
    (folder,) = server.captures
    folder.rename(server.home / "moved")
    result = without_terminal("fetch", check=False)
    assert result.returncode == 1 and f"{folder} is not on the server" in result.stderr
    assert listed() and Path("run.warpline.part").exists()


def test_with_nothing_to_fetch(server):
    assert "No capture is waiting" in without_terminal("fetch").stderr
    assert "there is no capture “abc”" in without_terminal("fetch", "abc", check=False).stderr


def record_another(*options):
    """Returns the bytes of its report."""
    without_terminal("profile", "--ssh", "gpu1", "-o", "run", "-f", "true", *options, "true")
    return Path("run.warpline").read_bytes()


@pytest.mark.parametrize("options", [[], ["-f", "true"]])
def test_a_later_run_of_the_same_name_costs_neither_capture(server, capture, options):
    process = capture("-o", "run", *options)
    go_on(server, "one")
    wait_until(lambda: Report("run.warpline.part").counts("nvtx").get("one") == N_RANGES)
    cut(server, process)
    later = record_another()
    finish_unseen(server)
    result = without_terminal("fetch", check=False)
    assert result.returncode == 7 and "run-2.warpline instead" in result.stderr
    assert Report("run-2.warpline").counts("nvtx") == EVERYTHING
    assert Path("run.warpline").read_bytes() == later
    assert_nothing_is_left(server)
    assert not list(Path("state/warpline/remote").iterdir())


@pytest.mark.parametrize("has_spare", [True, False])
def test_the_rest_is_saved_when_the_folder_here_is_gone(server, capture, has_spare):
    process = capture("-o", "out/run")
    wait_until(lambda: Report("out/run.warpline.part").counts("nvtx").get("one") == N_RANGES)
    cut(server, process)
    shutil.rmtree("out")
    if not has_spare:  # as when the state folder is on another file system
        next(Path("state").rglob("*.spare")).unlink()
    finish_unseen(server)
    result = without_terminal("fetch", check=False)
    assert result.returncode == 7
    assert ("before the link broke are missing" in result.stderr) != has_spare
    expected = dict.fromkeys(GATES if has_spare else GATES[1:], N_RANGES)
    assert Report("out/run.warpline").counts("nvtx") == expected
    assert_nothing_is_left(server)


def test_a_fetch_replaces_the_report_that_its_run_was_to_replace(server, capture):
    record_another()
    cut(server, capture("-o", "run", "-f", "true", "-c", "nvtx", "-p", "two", "--kill=none"))
    finish_unseen(server)
    without_terminal("fetch", check=False)
    assert Report("run.warpline").counts("nvtx") == {"two": 1}
    assert_nothing_is_left(server)


def test_a_ticket_of_version_1_is_read(server, tmp_path):
    sample = (TESTS / "remote/samples/version-1.ticket").read_bytes()
    folder = tmp_path / "state/warpline/remote"
    folder.mkdir(parents=True)
    for name, data in (
        ("old", sample),
        ("new", sample.replace(b"version=1", b"version=9")),
        ("cut", sample[:50]),
    ):
        (folder / f"{name}.ticket").write_bytes(data)
    assert [(row[0], *row[3:]) for row in listed()] == [("old", "gpu1", "sleep", "20")]
    assert "newer Warpline" in without_terminal("fetch", "new", check=False).stderr
    assert "damaged" in without_terminal("fetch", "cut", check=False).stderr
