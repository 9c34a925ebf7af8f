"""What `render --analyze` and the window keep in the cache for a large report."""

import os
import shutil
import subprocess

import pytest
from support.bench import GENERATE_REPORT
from support.project import warpline


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "run.warpline"
    subprocess.run([GENERATE_REPORT, path, "1000000", "0"], check=True)
    return path


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/warpline/imports"


def draw(report, folder, option="--analyze"):
    picture = folder / "picture.png"
    picture.unlink(missing_ok=True)
    warpline("render", option, "-o", picture, report)
    return picture.read_bytes()


def entries(cache):
    return {path.name: path.stat().st_ino for path in cache.iterdir()}


def test_kept_results_draw_the_same_and_damaged_ones_are_renewed(large, cache, tmp_path):
    fresh = draw(large, tmp_path)
    kept = entries(cache)
    assert len(kept) == 3 and cache.stat().st_mode & 0o077 == 0
    assert draw(large, tmp_path) == fresh and entries(cache) == kept
    for path in cache.iterdir():
        os.truncate(path, path.stat().st_size // 2)
    assert draw(large, tmp_path) == fresh


def test_a_rewritten_report_gets_no_old_results(large, cache, tmp_path):
    report = shutil.copy2(large, tmp_path / "copy.warpline")
    draw(report, tmp_path, "--idle-causes")
    [before] = entries(cache)
    shutil.copy2(large, report)
    draw(report, tmp_path, "--idle-causes")
    [after] = entries(cache)
    assert after != before


def test_what_does_not_fit_the_limit_is_not_kept(large, cache, tmp_path, monkeypatch):
    monkeypatch.setenv("WARPLINE_CACHE_MB", "0")
    assert draw(large, tmp_path, "--idle-causes") and not entries(cache)
