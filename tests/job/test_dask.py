"""A real Dask scheduler with two workers, all on loopback."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from job.jobs import analyze, generate, stats
from support.project import BUILD, PYTHON_MODULE, WARPLINE, warpline

from capture.recording import wait_until

DASK = BUILD / "dask/bin"
# Both serve HTTP on every interface unless they are told otherwise, also without a dashboard.
LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
# Each worker has a folder of its own under this name, as each node has its own disk.
OWN_FOLDER = "/proc/self/cwd/job"


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).with_name("loopback")),
            "BEYOND_LOOPBACK": str(folder / "beyond-loopback"),
            "DASK_TEMPORARY_DIRECTORY": str(folder),
            "WARPLINE_PYTHON": str(DASK / "python"),
        }

    def run(self, name, *words):
        (self.folder / name).mkdir()
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                [DASK / "dask", *words, *LOOPBACK],
                cwd=self.folder / name,
                env=self.environment | {"XDG_CACHE_HOME": str(self.folder / name / "cache")},
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def start(self):
        about = self.folder / "scheduler.json"
        self.run("scheduler", "scheduler", "--port=0", f"--scheduler-file={about}")
        wait_until(lambda: about.exists() and about.read_text().rstrip().endswith("}"))
        self.address = json.loads(about.read_text())["address"]
        for name in "ab":
            self.run(name, "worker", self.address, "--no-nanny", "--nthreads=1")
        wait_until(lambda: all("Registered to" in self.log(name) for name in "ab"))

    def kept(self, name):
        return len(list((self.folder / name).rglob("*.summaries")))

    def kill(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def analyze_and_kill_b(self, path):
        """Once that worker has begun on the files."""
        command = [WARPLINE, "analyze", "-f", "json", f"--dask={self.address}", path]
        before = self.kept("b")
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE) as process:
            wait_until(lambda: self.kept("b") > before)
            self.kill(self.processes[2])
            printed, _ = process.communicate(timeout=120)
        assert process.returncode == 0
        return json.loads(printed)


@pytest.fixture
def cluster(tmp_path):
    if not (DASK / "dask").exists():
        pytest.skip("needs Dask; ./dev test --suite wide installs it")
    cluster = Cluster(tmp_path)
    try:
        cluster.start()
        yield cluster
    finally:
        for process in cluster.processes:
            cluster.kill(process)
    beyond = tmp_path / "beyond-loopback"
    assert not beyond.exists(), beyond.read_text()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("large"), "sleep", (4, 3, 8), straggler=17)


SCRIPT = """
import json, sys, distributed, warpline
with distributed.Client(sys.argv[1]) as client:
    there = warpline.analyze(sys.argv[2], client=client)
    rows = warpline.stats("rank_sum", [sys.argv[2]], client=client)
    table = warpline.open(sys.argv[2], client=client).stats("rank_sum")
assert list(table) == list(warpline.open(sys.argv[2]).stats("rank_sum"))
assert rows == warpline.stats("rank_sum", sys.argv[2])
json.dump(there, sys.stdout)
"""


def test_a_cluster_answers_as_one_machine_does_also_when_a_worker_dies(cluster, large, tmp_path):
    small, option = generate(tmp_path / "small", "kernel"), f"--dask={cluster.address}"
    assert stats("collective_sum", option, small, env=cluster.environment) == stats(
        "collective_sum", small
    )
    assert cluster.kept("a") + cluster.kept("b") == 12

    environment = cluster.environment | {
        "PATH": f"{WARPLINE.parent}:{os.environ['PATH']}",
        "PYTHONPATH": f"{cluster.environment['PYTHONPATH']}:{PYTHON_MODULE}",
    }
    command = [DASK / "python", "-c", SCRIPT, cluster.address, small]
    assert json.loads(subprocess.check_output(command, env=environment)) == analyze(small)

    result = cluster.analyze_and_kill_b(large)
    assert result == analyze(large) and result["straggler"]["rank"] == 17
    assert cluster.kept("b") < 48


def test_files_are_summarized_where_they_lie(cluster, large):
    for rank in range(96):
        folder = cluster.folder / "ab"[rank // 48] / "job"
        folder.mkdir(exist_ok=True)
        shutil.copy(large / f"{rank}.warpline", folder)
    there = analyze(f"--dask={cluster.address}", OWN_FOLDER, env=cluster.environment)
    assert there == analyze(large)

    for name in "ab":
        shutil.rmtree(cluster.folder / name / "cache")
    result = cluster.analyze_and_kill_b(OWN_FOLDER)
    lost = result["missing_ranks"]
    assert lost and min(lost) >= 48 and result["straggler"] is None
    assert result["unread_files"] == [
        f"{OWN_FOLDER}/{rank}.warpline: no worker that can read it is left" for rank in lost
    ]
    assert len(result["ranks"]) == 96 - len(lost)


def test_a_python_that_is_missing_is_named(large):
    environment = os.environ | {"WARPLINE_PYTHON": str(BUILD / "no-python")}
    result = warpline("analyze", "--dask=127.0.0.1:1", large, env=environment, check=False)
    assert result.returncode == 1 and "no-python" in result.stderr
