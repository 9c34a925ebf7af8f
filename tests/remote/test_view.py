"""`warpline view HOST:PATH`."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from remote.server import write_script
from support.project import BUILD, WARPLINE


@pytest.fixture
def view(server, tmp_path):
    """Runs a copy of `warpline` in a build folder whose window only prints what it should open."""
    build = tmp_path / "build"
    write_script(build / "ui/warpline-ui", '#!/bin/sh\nshift; printf "%s\\n" "$@"\n')
    write_script(build / "src/base/libwarpline-base.a", "")
    (build / "src/record").symlink_to(BUILD / "src/record")
    program = shutil.copy(WARPLINE, build)
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "DISPLAY": "unused"}

    def run(*arguments):
        result = subprocess.run(
            [program, "view", *arguments],
            env=env,
            capture_output=True,
            text=True,
            start_new_session=True,
            timeout=120,
        )
        return result.stderr if result.returncode else list(map(Path, result.stdout.splitlines()))

    return run


def test_a_file_is_copied_until_it_is_here_and_again_when_it_changes(server, view):
    original = server.home / "it's $my 报告.warpline"
    original.write_bytes(os.urandom(600_000))
    (copy,) = view(f"gpu1:~/{original.name}")
    assert copy.name == original.name and copy.read_bytes() == original.read_bytes()
    inode = copy.stat().st_ino
    assert view(f"gpu1:~/{original.name}") == [copy] and copy.stat().st_ino == inode
    original.write_text("newer")
    assert view(f"gpu1:~/{original.name}")[0].read_text() == "newer"
    assert not server.cache.exists()


def test_a_folder_stands_for_the_traces_in_it(server, view):
    (server.home / "job").mkdir()
    for name in ("0.warpline", "1.json.gz", "weights.pt"):
        (server.home / "job" / name).write_text(name)
    (copy,) = view("gpu1:job")
    assert sorted(os.listdir(copy)) == ["0.warpline", "1.json.gz"]
    (server.home / "job/1.json.gz").unlink()
    assert os.listdir(view("gpu1:job")[0]) == ["0.warpline"]


def test_what_is_not_there_and_what_is_here(server, view):
    assert "gpu1:./absent: No such file" in view("gpu1:absent")
    assert "gpu1:tmp: this folder holds no trace" in view("gpu1:tmp")
    assert "is not the name of a host" in view("--", "-V:x")
    Path("at 12:30").touch()
    assert view("at 12:30", "./a:b") == [Path("at 12:30"), Path("a:b")]
    assert server.n_logins == 2
