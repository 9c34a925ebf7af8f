"""The packages on glibc 2.28 and on an emulated AArch64, and over SSH to both."""

import subprocess

import pytest
from packages.installed import Installation
from packages.systems import AARCH64, OLD_GLIBC, package
from remote.server import Server, write_script
from support.project import BUILD, TESTS

THREADS = "libexec/warpline/examples/threads"


def unpack(machine, folder, enter=()):
    subprocess.run(["tar", "-C", folder, "-xf", package(f"*-{machine}.tar.gz")], check=True)
    (prefix,) = folder.glob(f"warpline-*-{machine}")
    return Installation(prefix, folder, enter)


def enter(system):
    reason = system.why_absent()
    return pytest.skip(reason) if reason else system.enter


def count(installed, where):
    return installed.rows(f"SELECT count(*) AS n FROM events WHERE {where}")[0]["n"]


def test_the_wheel_on_an_old_system(tmp_path):
    old_kernel = [BUILD / "tests/cpu/work", "old-kernel"]
    installed = Installation(tmp_path / "env", tmp_path, [*old_kernel, *enter(OLD_GLIBC)])
    assert installed.run("getconf", "GNU_LIBC_VERSION").stdout == "glibc 2.28\n"
    installed.run("python3", "-m", "venv", "env")
    installed.run("pip", "install", "--no-index", package("*_x86_64.whl"))
    said = installed.assert_profiles_python()
    assert said.count("needs glibc 2.35") == 1

    said = installed.profile("bash", "-c", f"{installed.prefix / THREADS} 2; true").stderr
    assert "With a glibc before 2.34" in said and "bash (pid" in said
    assert count(installed, "kind = 'nvtx'") > 0


def test_the_aarch64_wheel(tmp_path):
    """That system has no pip, so this one installs for it."""
    prefix = tmp_path / "env"
    installed = Installation(prefix, tmp_path, enter(AARCH64))
    install = ["install", "--no-index", "--target", prefix, "--only-binary", ":all:"]
    platform = ["--platform", "manylinux_2_28_aarch64"]
    wheel = package("*_aarch64.whl")
    subprocess.run([BUILD / "portable/venv/bin/pip", *install, *platform, wheel], check=True)
    installed.environment["PYTHONPATH"] = str(prefix)
    installed.assert_profiles_python()


def test_the_aarch64_tarball_on_an_old_glibc(tmp_path):
    words = enter(AARCH64)
    (old,) = BUILD.glob("old-glibc/aarch64-*/sysroot")
    installed = unpack("aarch64", tmp_path, words)
    command = ["warpline", "profile", "-o", "run", installed.prefix / THREADS, "2"]
    assert "needs glibc 2.35" in installed.run(f"QEMU_LD_PREFIX={old}", *command).stderr
    assert count(installed, "kind = 'nvtx'") > 0 and count(installed, "kind = 'osrt'") > 0


@pytest.mark.parametrize("name", ["train-slow-loader", "serial-copy", "unfused-attention"])
def test_both_architectures_find_the_same(tmp_path, name):
    command = ["warpline", "analyze", TESTS / f"capture/reports/{name}.warpline"]
    there = unpack("aarch64", tmp_path, enter(AARCH64)).run(*command).stdout
    assert there == unpack("x86_64", tmp_path).run(*command).stdout


@pytest.mark.parametrize(
    ("system", "answer"), [(OLD_GLIBC, "x86_64 glibc 2.28"), (AARCH64, "aarch64 glibc 2.36")]
)
def test_an_x86_64_machine_records_on_a_server(tmp_path, system, answer):
    words = " ".join(f"'{word}'" for word in enter(system))
    installed = unpack("x86_64", tmp_path)
    program = system.home / "build/tests/capture/annotations"
    script = f"echo $(uname -m) $(getconf GNU_LIBC_VERSION); {program} tick 25 >/dev/null"
    with Server() as server:
        write_script(server.home / "profile", f'exec {words} sh "$@"')
        installed.environment |= server.variables
        assert installed.profile("--ssh", "gpu1", "sh", "-c", script).stdout == f"{answer}\n"
    assert count(installed, "kind = 'nvtx'") == 25
