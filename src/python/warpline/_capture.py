"""Records a block of code."""

from __future__ import annotations

import itertools
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from warpline._cuda import wait_for_gpus
from warpline._display import as_html, as_text
from warpline._result import Result, read_report
from warpline._session import find_session

SUFFIX = ".warpline"


def _report_path(output: str | os.PathLike[str] | None) -> Path:
    if output is not None:
        return Path(os.fspath(output).removesuffix(SUFFIX) + SUFFIX).absolute()
    paths = (Path(f"report{number}{SUFFIX}").absolute() for number in itertools.count(1))
    return next(path for path in paths if not path.exists() and not Path(f"{path}.part").exists())


def _show(result: Result) -> None:
    ipython = sys.modules.get("IPython")
    if ipython and ipython.get_ipython():
        bundle = {"text/plain": as_text(result), "text/html": as_html(result)}
        ipython.display.display(bundle, raw=True)
    else:
        print(as_text(result), file=sys.stderr)


@contextmanager
def capture(
    output: str | os.PathLike[str] | None = None, *, overwrite: bool = False, show: bool = True
) -> Iterator[Result]:
    """Records the block, and the GPU work that it leaves running, into `output`.warpline.

    The report is written also when the block raises. Without `output` it is the first free one of
    report1, report2, … With `show`, a summary goes to the notebook or to standard error.
    """
    session = find_session()
    result = Result(_report_path(output))
    wait_for_gpus()
    pattern = str(result.path).replace("%", "%%")
    options = (f"--output={pattern}", f"--force-overwrite={str(overwrite).lower()}")
    session.control("start", f"output={pattern}", *(f"word={option}" for option in options))
    began, cpu_began = time.perf_counter(), time.process_time()
    try:
        yield result
    finally:
        returned, result.cpu_seconds = time.perf_counter(), time.process_time() - cpu_began
        try:
            wait_for_gpus()
            ended = time.perf_counter()
        finally:
            # It is elsewhere if the block has taken its place.
            result.path = session.control("stop") or result.path
        result.wall_seconds, result.wait_seconds = ended - began, ended - returned
        read_report(result)
        if show:
            _show(result)
