"""Reads Warpline's reports and other traces, and records part of a program or a notebook cell.

    report = warpline.open("run.warpline")
    kernels = pyarrow.table(report.query("SELECT * FROM kernels"))
    print(report.analyze()["headline"])

    with warpline.capture() as run:
        torch.mm(a, b)
    print(run.gpu_seconds, run.path)

To record, the program must run under `warpline launch`. `warpline jupyter` registers a kernel that
does, in which `%%warpline` records a cell.
"""

from typing import Any

from warpline import answers
from warpline._capture import capture
from warpline._errors import NotLaunchedError, WarplineError, WarplineWarning
from warpline._report import Report, analyze, diff, stats
from warpline._report import open as open
from warpline._result import Finding, Kernel, Result
from warpline._table import Table

# Without `open`, which would hide Python's own after `import *`.
__all__ = [
    "Finding",
    "Kernel",
    "NotLaunchedError",
    "Report",
    "Result",
    "Table",
    "WarplineError",
    "WarplineWarning",
    "analyze",
    "answers",
    "capture",
    "diff",
    "stats",
]


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext warpline` calls."""
    from warpline._magic import register

    register(shell)
