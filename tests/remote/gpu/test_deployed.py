"""The files that are copied to a server record CUDA there by themselves.

It needs neither SSH nor a build: a script stands in for `ssh`, and runs the server's side here.
"""

import importlib.util
import os
import re
import sys
from pathlib import Path

import pytest
from remote.server import write_script
from support.gpu import cuda_program, shares_gpu
from support.project import SANITIZED

from capture.recording import has_gpu, record

pytestmark = [
    shares_gpu,
    pytest.mark.skipif(not has_gpu(), reason="this machine has no NVIDIA GPU"),
]

SSH = """#!/bin/sh
case " $* " in *" -G "*) exit ;; esac
unset XDG_CACHE_HOME
cd {home} && HOME={home} exec sh
"""
# The program's parent is the agent, and that one's is the relay.
LIST_FILES = (
    'relay=$(cut -d" " -f4 /proc/$PPID/stat); "$@" && '
    "cat /proc/$$/maps /proc/$PPID/maps /proc/$relay/maps >maps"
)
DESKTOP_LIBRARY = re.compile(r"lib(glib|gio|gobject|gtk|adwaita|cairo|sqlite3|zstd|dw|elf)[-.]")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """That of the server."""
    home = tmp_path / "server"
    home.mkdir()
    write_script(tmp_path / "bin/ssh", SSH.format(home=home))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return home


def record_there(home, *command):
    report = record(home.parent, "--ssh=server", "sh", "-c", LIST_FILES, "sh", *command, input="")
    mapped = {Path(path) for path in re.findall(r" (/.*)", (home / "maps").read_text())}
    own = {path for path in mapped if "warpline" in path.name}
    deployed = set(home.glob(".cache/warpline/remote/*/*warpline*"))
    assert len(own) == 3 and own == {path for path in deployed if "mpi" not in path.name}
    assert SANITIZED or not [path for path in mapped if DESKTOP_LIBRARY.match(path.name)]
    assert report.count("kind = 'kernel' AND launch_id IS NULL") == 0
    assert "events_lost" not in report.diagnostics()
    return report


def test_a_cuda_program_with_the_toolkits_cupti(home):
    report = record_there(home, cuda_program("patterns"), "serial-copy")
    assert [report.count(f"kind = '{kind}'") for kind in ("kernel", "memcpy")] == [60, 40]


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="this Python lacks torch")
def test_pytorch(home):
    script = (
        "import torch; x = torch.empty(9, device='cuda'); [x.sin_() for _ in range(50)]; x.cpu()"
    )
    assert record_there(home, sys.executable, "-c", script).count("kind = 'kernel'") == 50
