"""Children on musl and on an old glibc start, and are traced or named. In the suite `wide`."""

import platform
import re
import shutil
import subprocess

import pytest
from support.project import BUILD, TESTS

from capture.recording import record

COLLECTOR = BUILD / "capture/libwarpline-collector.so"
SOURCE = TESTS / "capture/programs/portable.c"


def compile_with(tmp_path, compiler, *options):
    subprocess.run([compiler, SOURCE, "-o", tmp_path / "child", *options], check=True)
    return tmp_path / "child"


def record_as_child(tmp_path, child, *options):
    report = record(tmp_path, *options, "sh", "-c", f"{child} && env -i {child}")
    assert report.result.stdout == "ran\nran\n"
    return report


def assert_traced(report, threads):
    assert report.counts("osrt")["usleep"] == 2 * (2 + threads)
    assert report.value("SELECT count(DISTINCT pid) FROM events WHERE name = 'usleep'") == 4
    assert not {"collector_not_loaded", "events_lost"} & set(report.diagnostics())


@pytest.fixture
def old_glibc():
    root = next(BUILD.glob(f"old-glibc/{platform.machine()}-*/sysroot"), None)
    if not root:
        pytest.skip("`./dev test --suite wide` needs micromamba to install glibc 2.28")
    linker = next(root.glob("lib64/ld-2.*.so"))
    folders = [f"-B{root}/usr/lib64", f"-L{root}/lib64", f"-L{root}/usr/lib64"]
    return [f"--sysroot={root}", *folders, f"-Wl,--dynamic-linker={linker},-rpath,{root}/lib64"]


@pytest.mark.parametrize("trace", ["osrt", "osrt,mpi"])
def test_musl(tmp_path, trace):
    if not shutil.which("musl-gcc"):
        pytest.skip("musl-gcc is not installed")
    child = compile_with(tmp_path, "musl-gcc", "-DTHREADS")
    assert_traced(record_as_child(tmp_path, child, "-t", trace), 1)


@pytest.mark.parametrize("trace", ["osrt", "osrt,mpi"])
def test_old_glibc(tmp_path, old_glibc, trace):
    libraries = ["-Wl,--no-as-needed", "-ldl", "-lpthread"]
    child = compile_with(tmp_path, "gcc", "-DTHREADS", *old_glibc, *libraries)
    assert_traced(record_as_child(tmp_path, child, "-t", trace), 1)


@pytest.mark.parametrize("libraries", [[], ["-ldl"], ["-DTHREADS", "-lpthread"]], ids=str)
def test_old_glibc_without_libdl_or_libpthread(tmp_path, old_glibc, libraries):
    child = compile_with(tmp_path, "gcc", *old_glibc, "-Wl,--no-as-needed", *libraries)
    report = record_as_child(tmp_path, child)
    assert str(child) in report.diagnostics()["collector_not_loaded"]["message"]


def output(*command):
    return subprocess.check_output(command, text=True)


def functions_of(library):
    """The addresses of each name's versions, and the names that have a default one."""
    addresses, defaults = {}, set()
    symbols = re.findall(r"^(\w+) [TWi] (\w+)(@*)", output("nm", "-D", library), re.MULTILINE)
    for address, name, at in symbols:
        addresses.setdefault(name, set()).add(address)
        if at != "@":
            defaults.add(name)
    return addresses, defaults


def libc():
    return functions_of(output("gcc", "-print-file-name=libc.so.6").strip())


def test_the_collector_calls_no_function_whose_oldest_version_differs():
    """It asks for no versions, and so gets the oldest, such as a realpath() that can't allocate."""
    addresses, _ = libc()
    largest = COLLECTOR.with_name("libwarpline-collector-mpi.so")
    called = re.findall(r"[Uw] (\w+)", output("nm", "-D", "--undefined-only", largest))
    assert "getenv" in called
    # The old forms of these two do all that the collector asks of them.
    assert {name for name in called if len(addresses.get(name, ())) > 1} <= {"memcpy", "glob64"}


def test_each_stand_in_reaches_the_version_that_its_caller_wants():
    (addresses, defaults), (stand_ins, _) = libc(), functions_of(COLLECTOR)
    # That one is passed on to sched_yield().
    names = set(stand_ins) & set(addresses) - {"pthread_yield"}
    assert len(names) > 200
    assert names <= defaults
    assert [name for name in names if len(addresses[name]) > len(stand_ins[name])] == []
