"""The main job on Wayland. Weston runs in the X server, and passes its pointer and keys on."""

import os
import subprocess
import time

import pytest
from support.project import TESTS

from ui.harness.screen import Screen
from ui.harness.view import events, length
from ui.harness.window import PATIENCE, Window

WESTON = "--backend=x11-backend.so --shell=kiosk-shell.so --use-pixman --no-config --socket=weston"


class WaylandWindow(Window):
    """Input comes by way of Weston, so a gesture may return before it has arrived."""

    def _focus(self):
        """Weston is the X server's only window, and gets the keys while the pointer is in it."""


@pytest.fixture
def screen():
    """On the shared one, a window of the other tests has the keyboard."""
    with Screen() as screen:
        yield screen


@pytest.fixture
def window(screen, tmp_path):
    variables = {"XDG_RUNTIME_DIR": str(tmp_path)}
    command = ["weston", *WESTON.split(), "--width=1280", "--height=720", f"--log={tmp_path}/log"]
    with subprocess.Popen(command, env=os.environ | screen.variables | variables) as weston:
        try:
            deadline = time.monotonic() + PATIENCE
            while not (tmp_path / "weston").exists():
                assert weston.poll() is None and time.monotonic() < deadline
                time.sleep(0.02)
            variables |= {"GDK_BACKEND": "wayland", "WAYLAND_DISPLAY": "weston", "DISPLAY": ""}
            with WaylandWindow(screen, env=variables) as window:
                yield window
        finally:
            weston.terminate()


def test_zoom_select_jump_and_box(window):
    window.open(TESTS / "capture/reports/serial-copy.warpline")
    assert window.seen.children[0].xid is None
    first = window.timeline.view
    stream = next(row for row in window.timeline.rows if row.type == "stream")
    window.click(stream.area.at(0.8))
    window.wait_for(lambda: window.timeline.current_row == stream.path)
    window.scroll(stream.area.at(0.8), -8, holding="ctrl")
    window.wait_for(lambda: length(window) < (first[1] - first[0]) / 25)
    window.settle()

    # The first click may have selected the same event, and the wait below would then prove nothing.
    window.key("Escape")
    window.wait_for(lambda: window.timeline.selection is None)
    work = max(events(window, stream.path), key=lambda event: event.area.width)
    window.click(work)
    window.wait_for(lambda: (window.timeline.selection or {}).get("start") == work.start)
    window.key("c")
    window.wait_for(lambda: window.timeline.selection.kind == "api")
    assert window.timeline.selection.correlation == work.correlation

    window.settle()
    window.drag(window.timeline.ruler.at(0.1), window.timeline.ruler.at(0.9))
    window.wait_for(lambda: window.all(type="WplGridLine"))
    assert window.timeline.selection is None and window.pane.rows[0]["Total"]
