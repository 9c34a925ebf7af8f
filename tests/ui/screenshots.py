"""Takes the manual's pictures of the real window, into docs/images/. It needs pngquant, and
what ./dev test installs:

PYTHONPATH=tests build/venv/bin/python -m ui.screenshots [NAME…]
"""

import shutil
import sys
import tempfile
from pathlib import Path

from support.project import ROOT, TESTS

from ui.harness.screen import Screen
from ui.harness.window import Window

IMAGES = ROOT / "docs/images"
WIDTH = 1410
OUTSIDE = (WIDTH + 50, 0)
SCENES = {}


def scene(*reports, dark=False, height=850):
    """Registers a function that arranges a window which has been given these reports. It may
    return a dialog, to be shown in the window's place."""

    def register(arrange):
        SCENES[arrange.__name__.removesuffix("_scene")] = (arrange, reports, dark, height)
        return arrange

    return register


def recorded(name):
    return TESTS / f"capture/reports/{name}.warpline"


@scene(TESTS / "scorecard/captures/checkpoint.warpline", height=940)
def window_scene(window):
    show_first_finding(window)
    window.click(window.pane.find("Show Source"))
    window.key("F9")
    window.scroll(window.timeline.tracks_area.at(0.5), -1, holding="ctrl")


def show_first_finding(window):
    window.click("Show")
    window.wait_for(lambda: not window.busy and window.timeline.selection)


@scene(recorded("train-slow-loader"))
def input_scene(window):
    show_first_finding(window)


@scene(recorded("train-slow-loader"), recorded("train"))
def compare_scene(window):
    window.wait_for(lambda: not window.busy)


@scene(TESTS / "cpu/reports/kernels.warpline", dark=True)
def metrics_scene(window):
    window.click("Statistics")
    window.pick(window.find(id="reports"), "Every kernel's use of the GPU")
    window.click(window.pane.lines[1], times=2)
    window.key("F6", *["minus"] * 3)
    window.click(window.timeline.selection)


@scene(height=800)
def record_scene(window):
    window.key("ctrl+r")
    window.wait_for(lambda: window.dialog)
    window.click(window.dialog.find("SSH Server"))
    fields = {
        "host": "gpu1",
        "command": "python3 train.py --epochs 10",
        "folder": "project",
        "variables": "CUDA_VISIBLE_DEVICES=0",
        "output": "/tmp/train",
    }
    for name, text in fields.items():
        window.click(window.dialog.find(id=name).area.at(0.6))
        window.key("ctrl+a", "BackSpace")
        window.type(text)
    return window.dialog


def take(screen, home, name):
    arrange, reports, dark, height = SCENES[name]
    arguments = [shutil.copy(each, home / "runs") for each in reports]
    options = {
        "size": (WIDTH, height),
        "settings": {"color-scheme": "'dark'" if dark else "'light'"},
        "env": {"HOME": str(home)},
    }
    flags = [f"--source-root={home / 'runs'}", *["--compare"][: len(reports) - 1]]
    with Window(screen, *flags, *arguments, **options) as window:
        shown = arrange(window) or window.find(type="WplWindow")
        window.hover(OUTSIDE)
        window.save_picture(home / "whole.png", shown.children[0])
    screen.run("pngquant", "--force", "--nofs", "-o", IMAGES / f"{name}.png", home / "whole.png")


def main(names):
    IMAGES.mkdir(exist_ok=True)
    with Screen() as screen, tempfile.TemporaryDirectory() as home:
        Path(home, "runs").mkdir()
        shutil.copy(TESTS / "scorecard/programs/cases.py", Path(home, "runs"))
        for name in names or SCENES:
            take(screen, Path(home), name)


if __name__ == "__main__":
    main(sys.argv[1:])
