"""The wheels and tarballs of `./dev package`. In the suite `wide`."""

import platform
import re
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest
from packages.installed import Installation, pip_install
from packages.systems import package
from support.project import BUILD, ROOT

MACHINES = ["x86_64", "aarch64"]
HERE = platform.machine()
GLIBC_LIBRARY = re.compile(r"lib(c|m|dl|pthread|rt|util)\.so\.\d|ld-linux.*")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("project") / "my env"
    # A user's project can have this too, without being a build of Warpline.
    (prefix.parent / "src/base").mkdir(parents=True)
    (prefix.parent / "src/base/config.h").touch()
    pip_install(prefix, "--no-index", package(f"*_{HERE}.whl"))
    return prefix


@pytest.fixture
def installed(prefix, tmp_path):
    return Installation(prefix, tmp_path)


def elf_files(prefix):
    files = [prefix / "bin/warpline", *prefix.glob("lib*/**/warpline/**/*")]
    return [path for path in files if path.is_file() and path.read_bytes()[:4] == b"\x7fELF"]


@pytest.mark.parametrize("machine", MACHINES)
def test_auditwheel_agrees_with_the_tag(machine):
    wheel = package(f"*-manylinux_*_{machine}.whl")
    assert wheel.name.endswith(f"-py3-none-manylinux_2_28_{machine}.whl")
    said = subprocess.check_output(
        [BUILD / "portable/venv/bin/auditwheel", "show", wheel], text=True
    )
    verdict = f'consistent with the following platform tag: "manylinux_2_28_{machine}"'
    assert verdict in " ".join(said.split())


@pytest.mark.parametrize("machine", MACHINES)
def test_the_tarball_holds_the_wheels_files_and_neither_names_the_checkout(machine):
    with zipfile.ZipFile(package(f"*_{machine}.whl")) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    assert [name for name, content in files.items() if bytes(ROOT) + b"/" in content] == []
    in_wheel = {}
    for name, content in files.items():
        if place := re.fullmatch(r"[^/]*\.data/(data/|scripts/)(.*)", name):
            in_wheel[place[2] if place[1] == "data/" else f"bin/{place[2]}"] = content
    with tarfile.open(package(f"*-{machine}.tar.gz")) as tarball:
        members = filter(tarfile.TarInfo.isfile, tarball)
        in_tarball = {m.name.split("/", 1)[1]: tarball.extractfile(m).read() for m in members}
    assert [
        name for name in in_wheel | in_tarball if in_wheel.get(name) != in_tarball.get(name)
    ] == []
    assert {name.split("/")[0] for name in in_wheel} == {"bin", "libexec", "share"}
    assert "share/doc/warpline/bundled/libglib2.0" in in_wheel


def test_profile_analyze_and_the_page(installed):
    installed.assert_profiles_python()


def test_messages_are_translated(installed):
    """Newer glibc ignores LANGUAGE in a locale named C.UTF-8, so this one has another name."""
    (installed.folder / "xx_XX.UTF-8").symlink_to("/usr/lib/locale/C.utf8")
    variables = [f"LOCPATH={installed.folder}", "LC_ALL=xx_XX.UTF-8", "LANGUAGE=zh_CN"]
    assert re.search("[\u4e00-\u9fff]", installed.run(*variables, "warpline", "--help").stdout)


def test_view_says_how_to_get_a_window(installed):
    result = installed.run("warpline", "view", "run.warpline", check=False)
    assert result.returncode == 1
    assert "export -t html" in result.stderr and "./dev run view" in result.stderr


def test_a_notebook(installed, tmp_path, monkeypatch):
    from python.kernel import Notebook

    (site_packages,) = installed.prefix.glob("lib/python*/site-packages")
    (site_packages / "jupyter.pth").write_text(sysconfig.get_path("purelib"))
    for name in ("JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
        installed.environment[name] = str(tmp_path / "jupyter")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    installed.run("warpline", "jupyter")
    notebook = Notebook("warpline", tmp_path)
    try:
        outputs = notebook.run("%%warpline -o run\nimport nvtx\nnvtx.mark('in the cell')")
    finally:
        notebook.close()
    assert "<iframe" in outputs["display_data"]["data"]["text/html"]
    assert installed.rows("SELECT name FROM events WHERE kind = 'nvtx'") == [
        {"name": "in the cell"}
    ]


def test_the_program_gets_the_collector_and_no_other_library(installed):
    def libraries(result):
        return set(re.findall(r"/.*\.so\S*", result.stdout))

    alone = libraries(installed.run("cat", "/proc/self/maps"))
    (added,) = libraries(installed.profile("cat", "/proc/self/maps")) - alone
    assert Path(added) == installed.prefix / "libexec/warpline/libwarpline-collector.so"
    assert "LD_LIBRARY_PATH" not in installed.profile("env").stdout


def test_no_file_needs_or_lends_a_library(prefix):
    """A notebook loads some of them into the program that is recorded."""
    files = elf_files(prefix)
    assert len(files) >= 6
    for path in files:
        said = subprocess.check_output(["readelf", "-W", "-d", "--dyn-syms", path], text=True)
        assert all(map(GLIBC_LIBRARY.fullmatch, re.findall(r"\(NEEDED\).*\[(.*)\]", said))), path
        assert not re.search(r"\(R(UN)?PATH\)", said), path
        lent = re.findall(r" \d+ ((?:g|sqlite3|ZSTD|yajl|archive|dwarf|elf)_\w+)", said)
        assert set(lent) <= {"sqlite3_warpline_init"}, path


def test_sqlite_loads_the_extension(installed):
    installed.profile("sleep", "0.05")
    statement = "SELECT count(*) AS n FROM events"
    load = f".load '{installed.prefix}/libexec/warpline/warpline.so'"
    counted = installed.run("sqlite3", "-readonly", "run.warpline", load, statement).stdout
    assert installed.rows(statement) == [{"n": int(counted)}]


def test_pip_removes_it_all(tmp_path):
    pip = pip_install(tmp_path / "env", "--no-index", package(f"*_{HERE}.whl"))
    subprocess.run([*pip, "uninstall", "--quiet", "--yes", "warpline"], check=True)
    left = [path for path in (tmp_path / "env").glob("**/*") if path.is_file()]
    assert [path for path in left if "warpline" in str(path.relative_to(tmp_path))] == []


@pytest.mark.parametrize("option", ["--prefix", "--target"])
def test_other_places_that_pip_installs_to(tmp_path, option):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--ignore-installed"]
    subprocess.run([*pip, option, tmp_path / "place", package(f"*_{HERE}.whl")], check=True)
    (program,) = tmp_path.glob("place/**/bin/warpline")
    installed = Installation(program.parents[1], tmp_path)
    installed.profile("sleep", "0.05")
    assert installed.rows("SELECT 1 FROM events WHERE kind = 'osrt' AND name LIKE '%sleep'")
