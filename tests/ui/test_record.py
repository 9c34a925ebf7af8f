"""Recording from the window, on this computer and on a server."""

import contextlib
import shlex
import shutil
import sqlite3
import sys

import pytest
from cpu.machines import with_gpus
from remote.commands import is_alive
from remote.server import Server, make_key
from support.project import warpline
from support.traces import trace

from capture.recording import Report, record, wait_until
from ui.harness.window import Window

# It is busy until the file `go` exists.
PROGRAM = r"""
import os, sys, time
print("\033[1mpid\033[0m", os.getpid(), "<b>训练</b>", os.getenv("TEXT"), os.getenv("GSK_RENDERER"))
print("10%\r99%", end="", flush=True)
deadline = time.time() + 120
while not os.path.exists("go") and time.time() < deadline:
    sum(range(50_000))
    time.sleep(0.02)
print("\nbye")
sys.exit(int(sys.argv[1]))
"""


def command(status=0):
    return shlex.join([sys.executable, "-IS", "train.py", str(status)])


class Recorder(Window):
    """A window with a home folder of its own, whose `ssh` reaches only the tests' server."""

    waits_for_work = True

    def __init__(self, screen, server, folder):
        self.server, self.folder = server, folder
        (folder / ".ssh").mkdir()
        (folder / ".ssh/config").write_text("Host gpu_1 *.example\nInclude more\n")
        (folder / ".ssh/more").write_text("Host asks\n")
        env = {"HOME": str(folder), "XDG_CACHE_HOME": str(folder / "cache"), **server.variables}
        super().__init__(screen, env=env)

    def settle(self, request="look"):
        return super().settle(request) if self.waits_for_work else self.look(request)

    @contextlib.contextmanager
    def while_logging_in(self):
        """The work goes on for as long as ssh's question is open."""
        self.waits_for_work = False
        try:
            yield
        finally:
            self.waits_for_work = True

    def see(self, text):
        self.wait_for(lambda: self.all(text))

    def question(self):
        return self.wait_for(lambda: self.all(type="AdwMessageDialog"))[0]

    def fill(self, **fields):
        for name, text in fields.items():
            self.click(self.dialog.find(id=name).area.at(0.6))
            self.key("ctrl+a", "BackSpace")
            self.type(text)

    def set_up(self, *words):
        """Opens the dialog with these words, as if they had been the last set-up."""
        path = self.folder / "earlier.warpline"
        shutil.copy(self.blank_report, path)
        options, program = words[:-1], words[-1]
        write_info(path, command=program, options=shlex.join(options), directory=None)
        self.open(path)
        self.key("ctrl+shift+r")
        self.wait_for(lambda: self.dialog)

    def launch(self, *words):
        self.set_up(*words)
        self.click(self.dialog.find(id="record"))

    def press(self, name):
        self.click(self.wait_for(lambda: self.all(id=name))[0])

    def go_to_recording(self):
        self.click(self.find(id="tab_bar").find("Recording of train"))

    def await_report(self, name):
        self.wait_for(lambda: self.seen.children[0].text == name and self.timelines)
        return Report(self.folder / "Warpline" / name)

    @property
    def command_line(self):
        return self.find(id="command_line").text.replace(str(self.folder), "~")

    @property
    def printed(self):
        return "".join(view.text for view in self.all(type="GtkTextView"))

    @property
    def pid(self):
        self.wait_for(lambda: self.printed.endswith("99%"))
        return int(self.printed.split()[1])

    @property
    def reports(self):
        return sorted(path.name for path in self.folder.glob("Warpline/*"))


def write_info(path, **values):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        for key, value in values.items():
            database.execute("DELETE FROM info WHERE key = ?", [key])
            if value is not None:
                database.execute("INSERT INTO info (key, value) VALUES (?, ?)", [key, value])


@pytest.fixture(scope="module")
def shared(screen, tmp_path_factory):
    with Server() as server, Recorder(screen, server, tmp_path_factory.mktemp("home")) as window:
        window.blank_report = record(tmp_path_factory.mktemp("blank"), "true").path
        yield window


@pytest.fixture
def window(shared):
    homes = (shared.folder, shared.server.home)
    for home in homes:
        (home / "go").unlink(missing_ok=True)
        (home / "train.py").write_text(PROGRAM)
    yield shared
    for home in homes:
        (home / "go").touch()
    if shared.all(id="stop"):
        shared.quit()
    if shared.process.poll() is not None:
        shared.start()
    shared.reset()
    shared.server.reset()
    shutil.rmtree(shared.folder / "Warpline", ignore_errors=True)
    assert "WARNING" not in shared.output, shared.output


def test_the_dialog_shows_the_equivalent_command_line(window):
    window.click("Record a Program…")
    window.fill(command="")
    assert "disabled" in window.dialog.find(id="record").flags
    window.fill(command="./run 'a b'", variables="A=1 'B=x y'", duration="5")
    start, end = (
        "warpline profile --working-directory=~",
        "--output=~/Warpline/run-%n -- ./run 'a b'",
    )
    start += " --env-var=A=1 '--env-var=B=x y'"
    for control, options in (
        ("Light", "--trace=cuda,nvtx --sample=none --cpuctxsw=none"),
        ("MPI calls", "--trace=cuda,nvtx,mpi --sample=none --cpuctxsw=none"),
        ("Detailed", "--cudabacktrace=all --cuda-memory-usage=true"),
        ("Profile by sampling", "--mode=profile"),
        ("System counters", "--counters=none --mode=profile"),
    ):
        window.click(control)
        assert window.command_line == f"{start} {options} --duration=5 {end}"
    assert window.find(id="presets").find(flag="checked").texts == ["Custom"]
    window.click(window.dialog.find(id="copy"))
    assert window.screen.clipboard() == window.find(id="command_line").text

    window.pick(window.find(id="trigger"), "An NVTX range")
    window.fill(nvtx_range="step", command="A=1 ./run | cat")
    assert "--capture-range=nvtx --duration=5 --nvtx-capture=step" in window.command_line
    assert window.command_line.endswith("-- bash -c 'A=1 ./run | cat'")
    window.fill(duration="soon")
    assert "--duration=soon" in window.find(id="command_line", flag="error").text
    assert "disabled" in window.dialog.find(id="record").flags


def test_a_run_from_the_dialog_to_the_comparison(window):
    window.key("ctrl+r")
    window.click("This Computer")
    window.fill(command=command(3), variables="TEXT=$x MY_TOKEN=hunter2")
    window.key("Return")
    pid = window.pid
    assert window.printed == f"pid {pid} <b>训练</b> $x None\n99%"
    window.wait_for(lambda: window.find(id="elapsed").text != "0:00")
    window.wait_for(lambda: "CPU 0%" not in window.find(id="strip").tooltip)
    assert "CPU –" not in window.find(id="strip").tooltip and window.find(id="lost").text == "0"
    assert window.find(id="events").text != "0" and window.find(id="size").text.endswith("kB")

    window.click("View So Far")
    assert window.await_report("train-1.warpline.part").count("kind = 'osrt'") > 0
    (window.folder / "go").touch()
    assert window.await_report("train-1.warpline").info()["exit_status"] == "3"
    window.see("The program ended with status 3")

    window.key("ctrl+shift+r")
    assert "in place of each <masked>" in window.command_line
    assert "disabled" in window.dialog.find(id="record").flags
    window.type("other")
    window.wait_for(lambda: "'--env-var=TEXT=$x' --env-var=MY_TOKEN=other" in window.command_line)
    assert "hunter2" not in (window.home / "config/glib-2.0/settings/keyfile").read_text()
    # Record Again would ask the other tests for this secret, if they had the same command.
    window.fill(command=command("00"))
    window.click(window.dialog.find(id="record"))
    window.await_report("train-2.warpline")
    window.go_to_recording()
    window.see("Finished")
    window.press("compare")
    assert window.seen.children[0].text == "train-1.warpline → train-2.warpline"

    window.key("ctrl+r")
    window.fill(variables="")
    assert window.command_line.endswith(command("00"))
    window.click(window.find(id="recent_button"))
    window.click(command(3))
    window.fill(variables="")
    assert window.command_line.endswith(command(3))


def test_a_report_has_no_say_in_what_runs(window):
    options = ["--ssh=gpu1", "--ssh-option=ProxyCommand=touch ran", "--ssh-o=User=x", "-fx"]
    window.set_up(*options, "--env-var=A=1", "--output=/x", "--osrt-threshold=5", "touch ran")
    assert window.dialog.text == "Record Again" and window.command_line == (
        "warpline profile --ssh=gpu1 --output=~/Warpline/touch-%n --osrt-threshold=5 -- touch ran"
    )
    window.key("Escape")
    assert not window.server.connections and not (window.folder / "ran").exists()


def test_start_paused_then_start_stop_and_cancel(window):
    window.launch("--start-later=true", command())
    pid = window.pid
    window.see("Running, Not Recording")
    assert not window.reports
    window.press("start")
    window.see("Recording")
    window.press("stop")
    window.await_report("train-1.warpline")
    window.click(window.find(type="AdwToastWidget").find("Compare"))
    assert window.seen.children[0].text == "earlier.warpline → train-1.warpline" and is_alive(pid)

    window.go_to_recording()
    window.press("start")
    window.see("Recording")
    window.press("cancel")
    window.click(window.question().find("Discard"))
    window.see("Finished")
    wait_until(lambda: window.reports == ["train-1.warpline"])
    assert not is_alive(pid)


def test_a_watch_is_set_up_and_steered(window):
    window.set_up("--duration=5", "--capture-range=cudaProfilerApi", command())
    window.click(window.dialog.find("Watch"))
    window.fill(watch_triggers="crash 'range:a b:2'")
    assert " --mode=watch --trigger=crash '--trigger=range:a b:2' --output" in window.command_line
    window.click(window.dialog.find(id="record"))
    window.see("Watching")
    window.press("snapshot")
    assert window.await_report("train-1.1.warpline").info()["watch_cause"] == "snapshot"
    window.go_to_recording()
    window.press("start")
    window.see("Recording")
    window.press("stop")
    assert "watch_cause" not in window.await_report("train-1.2.warpline").info()
    window.go_to_recording()
    window.see("Watching")
    window.press("end")
    assert window.await_report("train-1.warpline").info()["watch_cause"] == "end"


def test_a_program_that_cannot_be_run(window):
    window.launch("./absent")
    window.see("Recording Failed")
    assert window.find(id="message").text == "./absent: No such file or directory"


def test_a_flood_of_output_keeps_its_end(window):
    window.launch("--trace=none", "seq 300000")
    window.await_report("seq-1.warpline")
    window.click(window.find(id="tab_bar").find("Recording of seq"))
    window.wait_for(lambda: window.printed.endswith("300000\n"))
    assert window.printed.split() == [str(n) for n in range(298_001, 300_001)]


def test_closing_asks_first_and_a_logout_saves_the_report(window):
    window.launch(command())
    pid = window.pid
    for key in ("ctrl+w", "ctrl+q"):
        window.key(key)
        window.click(window.question().find("Go Back"))
    assert is_alive(pid) and window.all("Recording")
    window.quit()
    assert not is_alive(pid) and window.reports == ["train-1.warpline"]


def test_a_server_is_picked_trusted_and_checked(window):
    window.server.known_hosts.write_text("")
    window.set_up("true")
    window.click("SSH Server")
    window.click(window.find(tooltip="Hosts in Your SSH Configuration"))
    assert [host.text for host in window.all(type="GtkModelButton")] == ["gpu_1", "asks"]
    window.click("asks")
    with window.while_logging_in():
        window.click("Check Target")
        assert any("SHA256:" in text for text in window.question().texts)
        window.click("Trust")
        window.see("Log In to the Server")
        window.type(window.server.password)
        window.key("Return")
    window.wait_for(lambda: window.all(id="checks"))
    titles = [label.text for label in window.find(id="checks").all(flag="heading")]
    assert len(titles) > 2 and all(title in warpline("doctor").stdout for title in titles)
    assert window.server.n_logins == 1 and window.server.known_hosts.read_text()


def test_logins_that_fail(window, tmp_path):
    with window.while_logging_in():
        window.launch("--ssh=asks", command())
        window.click(window.question().find("Cancel"))
    window.see("Nothing Was Saved")
    window.server.known_hosts.write_text(f"test-server {make_key(tmp_path / 'other')}")
    window.press("again")
    window.click(window.dialog.find(id="record"))
    window.see("Recording Failed")
    assert "HOST IDENTIFICATION HAS CHANGED" in window.find(id="message").text
    assert window.server.n_logins == 0


def test_a_capture_outlives_its_link_and_its_tab(window):
    libraries = with_gpus(window.server.home)["LD_LIBRARY_PATH"]
    (window.server.home / "profile").write_text(f"export LD_LIBRARY_PATH={libraries}\n")
    window.launch("--ssh=gpu1", command())
    pid = window.pid
    window.wait_for(lambda: (window.find(id="strip").tooltip or "").startswith("GPU 71%"))
    window.server.link.cut()
    window.see("The Link Is Broken")
    window.press("reconnect")
    window.see("Recording")

    window.key("ctrl+w")
    window.click(window.question().find("Disconnect"))
    window.key("ctrl+t")
    window.wait_for(lambda: window.all(id="waiting"))
    assert is_alive(pid)
    (window.server.home / "go").touch()
    window.click(window.find(id="waiting").find("gpu1"))
    assert window.await_report("train-1.warpline").info()["exit_status"] == "0"
    window.go_to_recording()
    window.wait_for(lambda: window.printed.endswith("bye\n"))
    wait_until(lambda: not window.server.captures)


def test_a_report_is_opened_from_a_server(window):
    shutil.copy(trace("lock"), window.server.home / "my run.sqlite")
    window.click(window.find(id="open_button").find(type="GtkMenuButton"))
    window.click("Open From a Server…")
    window.fill(host="gpu1", path="absent")
    window.key("Return")
    assert "gpu1:./absent: No such file" in window.wait_for(lambda: window.all(id="cause"))[0].text
    window.fill(path="~/my run.sqlite")
    window.key("Return")
    window.wait_for(lambda: window.timelines)
    assert window.seen.children[0].text == "my run.sqlite" and not window.dialog
