"""`pip install git+file://…`, which clones and then does what `pip install .` does."""

import shutil
import subprocess

import pytest
from packages.installed import Installation, pip_install
from support.project import ROOT


def git(folder, *words):
    return subprocess.check_output(["git", "-C", folder, *words], text=True)


def test_pip_builds_it(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("these sources are no Git checkout")
    # A repository of its own has the changes that are not committed too.
    sources = tmp_path / "sources"
    listed = git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard", ":!tests")
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (sources / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, sources / name)
    git(sources, "init", "--quiet")
    git(sources, "add", "--all", "--force")
    author = ["-c", "user.name=test", "-c", "user.email=test@warpline.invalid"]
    git(sources, *author, "-c", "commit.gpgsign=false", "commit", "--quiet", "--message=test")

    # Optimizing would only double the time.
    quickly = "--config-settings=setup-args=-Doptimization=0"
    pip_install(tmp_path / "env", quickly, f"git+file://{sources}")
    shutil.rmtree(sources)
    installed = Installation(tmp_path / "env", tmp_path)
    installed.assert_profiles_python()
    installed.profile(tmp_path / "env/libexec/warpline/examples/threads", "2")
    assert installed.rows("SELECT 1 FROM events WHERE kind = 'nvtx'")
