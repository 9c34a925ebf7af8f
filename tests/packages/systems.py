"""The packages and other systems that `./dev test --suite wide` makes.

usage: systems.py SYSTEM FILE…    runs those tests of tests/capture/ on a system, with its package
"""

import os
import subprocess
import sys
import sysconfig
from dataclasses import dataclass

import pytest
from support.project import BUILD, TESTS


def package(pattern):
    path = next((BUILD / "packages").glob(pattern), None)
    return path or pytest.skip(f"`./dev package` has built no {pattern}")


@dataclass(frozen=True)
class System:
    name: str
    machine: str
    left_out: tuple[str, ...]

    @property
    def home(self):
        return BUILD / "systems" / self.name

    @property
    def enter(self):
        """The words that run a command there."""
        return [str(TESTS / "packages/enter.sh"), str(self.home)]

    def why_absent(self):
        if not (self.home / "installed").exists():
            return "`./dev test --suite wide` installs it, on x86-64 Debian 12 with micromamba"
        if subprocess.run([*self.enter, "true"], capture_output=True).returncode:
            return "it needs user namespaces, and Linux 6.7 for the emulator"
        return None


# These need tools, programs or the rights of root, which neither system has.
WITHOUT_TOOLS = (
    "behave_the_same[git]",
    "needs_only_glibc",
    "moved_to_a_folder",
    "address_sanitizer",
    "neither_perf_nor_ptrace",
    "it_is_left[exception]",
    "another_ipc_namespace",
)
OLD_GLIBC = System(
    "old-glibc",
    "x86_64",
    (
        *WITHOUT_TOOLS,
        "static",
        "mlockall_locks",
        # These call functions that came later.
        "blocking_calls_of_every_family",
        "is_traced[execveat]",
        "their_own[_Fork]",
        "hazard[close",
        # Calls have no native stacks there, and shells are not traced. The capture says both.
        "keep_last_bounds",
        "holders_and_stacks",
        "launch_has_python_frames",
        "calls_imports_collections",
        "behave_the_same[bash]",
        "behave_the_same[make]",
        "many_short_processes",
        "gets_what_cuda_needs",
        "child_with_an_empty_environment",
    ),
)
AARCH64 = System(
    "aarch64",
    "aarch64",
    (
        *WITHOUT_TOOLS,
        # The emulator loses an ignored signal at exec.
        "keeps_its_signal_dispositions",
        # It also makes vfork() a fork, and doesn't wipe memory at a fork.
        "their_own[vfork]",
        "their_own[_Fork]",
        # It has no execveat().
        "execveat",
        # It has no perf, and the capture warns of that.
        "cut_without_a_warning",
        "daemons[all",
        # ffi_call() leaves by a jump here, and so is in no stack.
        "calls_imports_collections",
        # Each takes the emulator ten seconds or more.
        "many_short_processes",
        "behave_the_same[multiprocessing]",
        "under_stress",
        "does_what_it_does_alone",
        "segments_of_keep_last",
        "the_options_of_nsys",
    ),
)


def main(name, *files):
    system = {each.name: each for each in (OLD_GLIBC, AARCH64)}[name]
    if reason := system.why_absent():
        print(f"1..0 # SKIP {reason}")
        return
    os.environ["WARPLINE"] = str(BUILD / "portable" / system.machine / "prefix/bin/warpline")
    os.environ["WARPLINE_BUILD_DIR"] = str(system.home / "build")
    command = [*system.enter, "python3", TESTS / "support/run_pytest.py", *files]
    command += ["-k", " and ".join(f"not {words}" for words in system.left_out)]
    if system is OLD_GLIBC:
        os.environ["PYTHONPATH"] += os.pathsep + sysconfig.get_path("purelib")
        command = [BUILD / "tests/cpu/work", "old-kernel", *command]
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
