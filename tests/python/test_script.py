"""`with warpline.capture():` in a script."""

import json
import os
import subprocess
import sys

from support.project import PYTHON_MODULE, warpline
from support.traces import trace

ENVIRONMENT = {"PYTHONPATH": str(PYTHON_MODULE)}

TWO_BLOCKS = """
import json, time, nvtx, warpline
for name in ("first", "second"):
    with warpline.capture() as run, nvtx.annotate(name):
        time.sleep(0.03)
print(json.dumps([run.path.name, run.wall_seconds, run.cpu_seconds]))
"""


def test_each_block_gets_a_report(tmp_path):
    done = warpline(
        "launch", sys.executable, "-c", TWO_BLOCKS, cwd=tmp_path, env={**os.environ, **ENVIRONMENT}
    )
    name, wall, cpu = json.loads(done.stdout)
    assert name == "report2.warpline"
    assert wall >= 0.03 > cpu
    assert done.stderr.count("GPU busy") == 2
    query = (
        "SELECT DISTINCT name, (SELECT count(DISTINCT pid) FROM events) FROM events WHERE kind = "
    )
    rows = warpline("query", "-f", "csv", tmp_path / name, query + "'nvtx'").stdout.split("\n")
    assert rows[1:] == ["second,1", ""]


def test_says_how_to_launch():
    script = "import warpline\nwith warpline.capture(): print('ran')"
    done = subprocess.run(
        [sys.executable, "-B", "-c", script], env=ENVIRONMENT, capture_output=True, text=True
    )
    assert done.stdout == ""
    assert "NotLaunchedError" in done.stderr and "warpline launch" in done.stderr


def test_summary_of_gpu_work(api):
    from warpline._display import as_text
    from warpline._result import Result, read_report

    result = Result(trace("lock"))
    read_report(result)
    assert result.gpu_seconds == 0.00973257
    assert [(kernel.name, kernel.count) for kernel in result.kernels] == [("filter", 60)]
    first = json.loads(warpline("analyze", "-f", "json", result.path).stdout)["findings"][0]
    assert result.findings[0].gain_seconds == first["predicted_gain_ns"] / 1e9
    assert "9.71 ms       60 × filter\nlock-contention: " in as_text(result)
