"""Real NCCL ranks on one GPU, each with a report of its own."""

import contextlib
import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from job.jobs import stats
from job.nccl_jobs import JOBS, PROGRAM, STEPS

from capture.recording import has_gpu, running

pytestmark = pytest.mark.skipif(
    not has_gpu() or not importlib.util.find_spec("torch"), reason="there is no GPU or no PyTorch"
)

# Version 4 of NCCL's interface for profilers. It asks for collectives, and counts them.
PLUGIN = r"""
#include <stdio.h>
static _Atomic int n_events;
static int init(void **self, int *mask, const char *name, unsigned long id, int n_nodes, int size)
{
  printf("plugin joined %lu of %d\n", id, size);
  *self = &n_events;
  *mask = 2;
  return 0;
}
static int start(void *self, void **event) { n_events++; *event = 0; return 0; }
static int ignore(void) { return 0; }
static int end(void) { printf("plugin saw %d\n", n_events); return fflush(stdout); }
const void *ncclProfiler_v4[] = {"own", init, start, ignore, ignore, end};
"""


def record_job(folder, case, *options, **variables):
    """Returns the reports, and what the first rank printed."""
    n_ranks, status = (2, -signal.SIGKILL) if case == "killed" else (JOBS[case][0], 0)
    paths = [folder / f"{case}-{rank}.warpline" for rank in range(n_ranks)]
    with contextlib.ExitStack() as stack:
        processes = []
        for rank, path in enumerate(paths):
            words = ["profile", "-o", path, "-c", "cudaProfilerApi", *options, sys.executable]
            env = os.environ | variables | {"RANK": str(rank), "WORLD_SIZE": str(n_ranks)}
            command = running(*words, PROGRAM, case, folder / "store", env=env)
            processes.append(stack.enter_context(command))
        outputs = [process.communicate(timeout=120) for process in processes]
    print(outputs[0][1])
    if kept := os.environ.get("KEEP_REPORTS"):
        for path in paths:
            shutil.copy(path, Path(kept) / path.name)
    assert {process.returncode for process in processes} == {status}, outputs
    return paths, outputs[0][0]


@pytest.mark.parametrize("case", ["groups", "sharded", "pipeline"])
def test_nccl_job_names_its_straggler(tmp_path, case):
    paths, _ = record_job(tmp_path, case, "--capture-range-end=stop")
    JOBS[case][1](paths)


def test_nccl_operations_beside_the_users_plugin(tmp_path):
    plugin = tmp_path / "libown.so"
    build = ["cc", "-shared", "-fPIC", "-o", plugin, "-xc", "-"]
    subprocess.run(build, input=PLUGIN, text=True, check=True)
    paths, printed = record_job(
        tmp_path, "operations", "--capture-range-end=stop", NCCL_PROFILER_PLUGIN=str(plugin)
    )
    print(printed)
    assert int(re.findall(r"plugin saw (\d+)", printed)[-1]) >= 5 * STEPS
    ours = {(row["Communicator"], str(row["Ranks"])) for row in stats("collective_sum", *paths)}
    assert ours == set(re.findall(r"plugin joined (\d+) of (\d+)", printed))
    JOBS["operations"][1](paths)


@pytest.mark.parametrize(
    ("case", "options"), [("hang", ["--duration=3", "--kill=sigkill"]), ("killed", [])]
)
def test_nccl_collective_that_never_ends(tmp_path, case, options):
    paths, _ = record_job(tmp_path, case, *options)
    JOBS["hang"][1](paths)
