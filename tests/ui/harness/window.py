"""Drives the real warpline-ui with real pointer and key events, and asks it what it shows.

Every gesture returns once the window has handled it and has no work left, so a test can assert at
once. A GTK critical or a sanitizer's report ends the window, and fails the test with its output.
"""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from support.project import BUILD

from ui.harness.widgets import Area, Widget

WARPLINE_UI = BUILD / "ui/warpline-ui"
PATIENCE = 60
DOUBLE_CLICK_SECONDS = 0.25
DOUBLE_CLICK_PIXELS = 6

GTK_SETTINGS = f"""[Settings]
gtk-enable-animations=false
gtk-cursor-blink=false
gtk-font-name=Cantarell 11
gtk-double-click-time={round(DOUBLE_CLICK_SECONDS * 1000)}
gtk-xft-antialias=1
gtk-xft-hinting=1
gtk-xft-hintstyle=hintslight
gtk-xft-rgba=none
gtk-hint-font-metrics=true
"""


def point_of(target):
    """The middle of a widget, a timeline's event or row, or an Area; or a point as it is."""
    area = getattr(target, "area", target)
    assert area, f"{target} is out of view"
    x, y = area.at() if isinstance(area, Area) else area
    return int(x), int(y)


class Window:
    """`settings` are those of the schema, as GVariant text. `command` replaces warpline-ui."""

    def __init__(self, screen, *arguments, size=(1280, 720), settings=(), env=(), command=None):
        self.screen = screen
        self.home = Path(tempfile.mkdtemp(prefix="warpline-window-"))
        self.log = self.home / "log"
        self.last_click = (0, (0, 0))
        self._write_settings({"window-size": str(size), **dict(settings)})
        self.env = os.environ | self._variables() | screen.variables | dict(env)
        self.start(*arguments, command=command)

    def _variables(self):
        return {
            "ASAN_OPTIONS": "detect_leaks=0",
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "G_DEBUG": "fatal-criticals",
            "GIO_EXTRA_MODULES": str(BUILD / "tests/ui/harness"),
            "GIO_USE_VFS": "local",
            "GSETTINGS_BACKEND": "keyfile",
            "GTK_A11Y": "test",
            "WARPLINE_PROBE": str(self.home / "probe"),
            "XDG_CONFIG_HOME": str(self.home / "config"),
            "XDG_STATE_HOME": str(self.home / "state"),
        }

    def _write_settings(self, settings):
        keys = "".join(f"{key}={value}\n" for key, value in settings.items())
        for name, text in (
            ("gtk-4.0/settings.ini", GTK_SETTINGS),
            ("glib-2.0/settings/keyfile", f"[org/warpline/Warpline]\n{keys}"),
        ):
            path = self.home / "config" / name
            path.parent.mkdir(parents=True)
            path.write_text(text)

    def start(self, *arguments, command=None):
        """Starts the program, which after quit() finds the same settings and state."""
        Path(self.env["WARPLINE_PROBE"]).unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener, self.log.open("ab") as log:
            listener.bind(self.env["WARPLINE_PROBE"])
            listener.listen()
            listener.settimeout(PATIENCE)
            self.process = subprocess.Popen(
                [*(command or [WARPLINE_UI]), *arguments], env=self.env, stdout=log, stderr=log
            )
            try:
                connection, _ = listener.accept()
            except TimeoutError:
                self.process.kill()
                raise AssertionError(f"the window did not start:\n{self.output}") from None
        connection.settimeout(PATIENCE)
        with connection:
            self.probe = connection.makefile("rwb")
        self.settle()

    def quit(self):
        """Ends the program as a logout does, and checks that it ends well."""
        if self.process.poll() is None:
            self.process.terminate()
        try:
            status = self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.probe.close()
        assert status == 0, f"status {status}:\n{self.output}"

    def quit_by_key(self):
        self._focus()
        self.screen.xdotool("key", "ctrl+q")
        assert not self.probe.read().strip()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        try:
            self.quit()
        finally:
            shutil.rmtree(self.home)

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    # Looking

    def look(self, request="look"):
        """What is shown now, even while there is work. `self.seen` keeps it."""
        try:
            self.probe.write(f"{request}\n".encode())
            self.probe.flush()
            while (line := self.probe.readline()) == b"\n":
                pass
            answer = json.loads(line)
        except (OSError, ValueError) as error:
            raise AssertionError(f"the window is gone or stuck ({error}):\n{self.output}") from None
        self.seen = Widget({"children": answer["windows"]})
        self.dark, self.seen_us = answer["dark"], answer["time_us"]
        views = self.all(type="WplTimelineView")
        self.busy = answer["busy"] or not all(view.is_settled for view in views)
        return self.seen

    def wait_for(self, condition):
        """Looks until `condition()` gives something true, and returns that."""
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, f"waited in vain; shown: {self.seen.texts}"
            self.look()
        return result

    def settle(self, request="look"):
        self.look(request)
        self.wait_for(lambda: not self.busy)

    def find(self, *text, **attributes):
        return self.seen.find(*text, **attributes)

    def all(self, *text, **attributes):
        return self.seen.all(*text, **attributes)

    @property
    def timelines(self):
        return [view.timeline for view in self.all(type="WplTimelineView")]

    @property
    def timeline(self):
        """What wpl_timeline_view_describe() says, with attributes for keys."""
        return self.find(type="WplTimelineView").timeline

    def row(self, ending):
        """The timeline's first row whose path ends so: "Stream 7", "Main thread › NVTX"."""
        rows = [row for row in self.timeline.rows if row.path.endswith(ending)]
        assert rows, f"no {ending} among {[row.path for row in self.timeline.rows]}"
        return rows[0]

    @property
    def pane(self):
        return self.find(id="pane_stack")

    @property
    def details(self):
        return self.find(type="WplDetailsPanel")

    @property
    def toast(self):
        return self.all(type="AdwToastWidget")[-1].texts[0]

    def save_picture(self, path, target=None):
        self.screen.save_picture(path, (target or self.seen.children[0]).area)

    # Setting up

    def activate(self, action):
        """For setting up only: what is under test should be reached as a user reaches it."""
        self.settle(f"activate {action}")

    def reset(self):
        """Leaves the welcome page, with nothing remembered of any report."""
        while self.all(type="GtkPopoverMenu") or self.all(type="GtkPopover") or self.dialog:
            self.key("Escape")
        while toasts := self.all(type="AdwToastWidget"):  # it would take the next test's clicks
            self.click(toasts[0].all(type="GtkButton")[-1])
        while not self.all(type="WplWelcomePage") or self.all(type="AdwTab")[1:]:
            self.activate("win.close-tab")
        shutil.rmtree(self.home / "state", ignore_errors=True)

    def open(self, *paths):
        """Opens the files as one timeline, in a new tab unless this one is vacant."""
        arrays = ", ".join(str([*os.fsencode(path), 0]) for path in paths)
        self.activate(f"win.open-paths(@aay [{arrays}])")
        return self

    def open_wide(self, *paths):
        """The same, and goes back from the typical steps to the view of all GPU work."""
        self.open(*paths).key("BackSpace")
        return self

    @property
    def dialog(self):
        """The latest window other than the first, or None."""
        return self.seen.children[-1] if self.seen.children[1:] else None

    # Gestures. A target is a widget, a timeline's event or row, an Area or a point.

    def xdotool(self, *arguments):
        """Any other gesture, such as a drag that is to be looked at half-way."""
        self.screen.xdotool(*arguments)
        if "mousemove" in arguments[-3:]:
            self.look()  # motion that arrives during a frame is held back until the one after it
        self.settle()

    def _focus(self):
        """There is no window manager to do this."""
        window = self.seen.children[-1]
        if "active" not in window.flags and not self.all(flag="menu"):
            self.xdotool("windowfocus", window.xid)

    def _with_keys(self, holding, *gesture):
        self._focus()
        self.xdotool(*(["keydown", holding, *gesture, "keyup", holding] if holding else gesture))

    def _avoid_double_click(self, point):
        moment, before = self.last_click
        if max(abs(point[0] - before[0]), abs(point[1] - before[1])) <= DOUBLE_CLICK_PIXELS:
            time.sleep(max(moment + DOUBLE_CLICK_SECONDS + 0.02 - time.monotonic(), 0))

    def hover(self, target):
        self.xdotool("mousemove", *point_of(target))

    def click(self, target, button=1, holding=None, times=1):
        """A text stands for the widget that shows it."""
        point = point_of(self.find(target) if isinstance(target, str) else target)
        self._avoid_double_click(point)
        clicks = ["click", "--repeat", times, "--delay", 0, button]
        self._with_keys(holding, "mousemove", *point, *clicks)
        self.last_click = (time.monotonic(), point)

    def choose(self, target, item):
        """Picks an item of the target's context menu."""
        self.click(target, button=3)
        self.click(self.wait_for(lambda: self.all(type="GtkPopoverMenu"))[0].find(item))

    def pick(self, drop_down, item):
        """Picks an item of a drop-down list, turning the wheel until it is in sight."""
        self.click(drop_down)
        for turns in [3] * 5 + [-3] * 10:
            sight = self.find(type="GtkPopover").find(type="GtkScrolledWindow")
            for found in sight.all(item):
                if 0 < found.area.at()[1] - sight.area.y < sight.area.height:
                    return self.click(found)
            self.scroll(sight, turns)
        raise AssertionError(f"no {item} among {sight.texts}")

    def scroll(self, target, steps, holding=None):
        """Turns the wheel; up is negative."""
        turns = ["click", "--repeat", abs(steps), "--delay", 0, 5 if steps > 0 else 4]
        self._with_keys(holding, "mousemove", *point_of(target), *turns)

    def drag(self, start, end, button=1):
        start, end = point_of(start), point_of(end)
        self._avoid_double_click(start)
        self._with_keys(None, "mousemove", *start, "mousedown", button)
        self.xdotool("mousemove", (start[0] + end[0]) // 2, (start[1] + end[1]) // 2)
        self.xdotool("mousemove", *end, "mouseup", button)
        self.last_click = (time.monotonic(), start)

    def key(self, *keys):
        """As xdotool names them: "ctrl+f", "Return"."""
        self._with_keys(None, "key", "--delay", 0, *keys)

    def type(self, text):
        self._with_keys(None, "type", "--delay", 0, "--", text)

    def drop(self, path, target):
        """Drags a file from a small window in the corner, which stands for a file manager."""
        self.settle(f"offer {path}")
        start, end = point_of(self.dialog), point_of(target)
        # GTK begins a drag only on motion that comes 100 ms or more after the press.
        self.xdotool("mousemove", *start, "mousedown", 1, "sleep", 0.2)
        for step in (1, 2, 3, 4):
            self.xdotool(
                "mousemove", *(a + (b - a) * step // 4 for a, b in zip(start, end, strict=True))
            )
        self.wait_for(lambda: self.all(flag="drop-target"))
        self.xdotool("mouseup", 1)
        self.wait_for(lambda: not self.dialog)

    def answer_file_dialog(self, path):
        """Types a path into the dialog that has been asked for, and accepts it."""
        saves = self.wait_for(lambda: self.dialog).all("Save")
        self.key("ctrl+a" if saves else "ctrl+l")
        self.type(str(path))
        self.wait_for(lambda: "disabled" not in self.dialog.find(flag="default").flags)
        self.key("Return")
        self.wait_for(lambda: not self.dialog)
        self.settle()
