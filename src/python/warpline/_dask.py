"""Has Dask's workers summarize a job's files where those lie.

`warpline --dask` runs this file as a script, with its own path, the address and the files, and
reads the summaries from its output. A task is a call of `subprocess.run`, so the workers need the
program `warpline`, and nothing of this module.
"""

from __future__ import annotations

import contextlib
import os
import struct
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import IO, Any

# As in src/cli/job/bundle.h.
FRAME_HEADER = struct.Struct("<cQ")
# How often to look for tasks that no worker is left to run.
CHECK_SECONDS = 1
# The program is looked for where it is on this machine, and then on the worker's PATH.
RUN_WARPLINE = 'PATH=$1:$PATH; shift; exec warpline "$@"'
# Two nodes may have different files under one path, so each is listed with its size and time.
LIST_FILES = (
    "PATH=$1:$PATH; shift; command -v warpline >/dev/null || exec warpline; "
    'warpline summarize --list -- "$@" | xargs -0r stat -L --printf "%s %.9Y %n\\0" --'
)


@dataclass
class File:
    path: str
    workers: set[str] = field(default_factory=set)  # that see it


class Cluster:
    def __init__(self, client: Any, program: str) -> None:
        self.client = client
        self.folder = os.path.dirname(program)

    def workers(self) -> set[str]:
        return set(self.client.nthreads())

    def submit(self, script: str, words: Sequence[str], workers: set[str] | None) -> Any:
        return self.client.submit(
            subprocess.run,
            ["sh", "-c", script, "sh", self.folder, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            workers=workers and sorted(workers),
            pure=False,
        )

    def finish(self, tasks: dict[Any, set[str] | None]) -> Iterator[tuple[Any, Any]]:
        """Gives each future with its result, or with the reason why it has none.

        Dask runs the tasks of a worker that died on another. But it would wait for ever where no
        other may run them.
        """
        wait = import_module("distributed").wait
        pending = dict(tasks)
        while pending:
            # It raises for a timeout or a cancelled task, and each future says which.
            with contextlib.suppress(Exception):
                wait(list(pending), timeout=CHECK_SECONDS)
            alive = self.workers()
            for future, workers in list(pending.items()):
                if future.done():
                    try:
                        result = future.result(timeout=10 * CHECK_SECONDS)
                    except Exception as error:
                        if future.status in ("pending", "lost", "finished"):
                            continue
                        result = f"Dask could not summarize it ({type(error).__name__})"
                elif not alive & (workers or alive):
                    future.cancel()
                    result = "no worker that can read it is left"
                else:
                    continue
                del pending[future]
                yield future, result

    def find_files(self, paths: Sequence[str]) -> list[File]:
        workers = sorted(self.workers())
        if not workers:
            raise RuntimeError("the scheduler has no workers")
        futures = {self.submit(LIST_FILES, paths, {worker}): worker for worker in workers}
        lists = dict(self.finish({future: {worker} for future, worker in futures.items()}))
        files: dict[bytes, File] = {}
        complaint = "no worker finds a trace there"
        for future, worker in futures.items():
            done = lists[future]
            if isinstance(done, str) or done.returncode:
                complaint = f"{worker}: {describe_failure(done)}"
                continue
            for entry in done.stdout.split(b"\0")[:-1]:
                path = os.fsdecode(entry.split(b" ", 2)[2])
                files.setdefault(entry, File(path)).workers.add(worker)
        if not files:
            raise RuntimeError(complaint)
        return list(files.values())


def describe_failure(done: Any) -> str:
    if isinstance(done, str):
        return done
    return os.fsdecode(done.stderr).strip() or f"it ended with status {done.returncode}"


def frame(sort: bytes, text: str) -> bytes:
    content = os.fsencode(text)
    return FRAME_HEADER.pack(sort, len(content)) + content


def write_summaries(client: Any, program: str, paths: Iterable[str], out: IO[bytes]) -> None:
    """They come in the order of the files, however the work was shared out."""
    cluster = Cluster(client, program)
    paths = [os.path.abspath(path) for path in paths]
    files = cluster.find_files(paths)
    everyone = cluster.workers()
    tasks = {}
    for file in files:
        workers = None if file.workers >= everyone else file.workers
        tasks[cluster.submit(RUN_WARPLINE, ["summarize", "--", file.path], workers)] = workers
    results = dict(cluster.finish(tasks))
    for file, future in zip(files, tasks, strict=False):
        done = results.pop(future)
        if isinstance(done, str) or done.returncode:
            out.write(frame(b"F", f"{file.path}: {describe_failure(done)}"))
        else:
            out.write(frame(b"N", file.path) + done.stdout)
    found = {file.path for file in files} | {os.path.dirname(file.path) for file in files}
    for path in paths:
        if path not in found:
            out.write(frame(b"F", f"{path}: no worker finds a trace there"))


def main(program: str, address: str, *paths: str) -> str | None:
    try:
        distributed = import_module("distributed")
    except ImportError:
        return (
            f"{sys.executable} has no Dask. Install `distributed` there, or set WARPLINE_PYTHON to"
            " a Python that has it."
        )
    # Given no address, a client would start a cluster of its own.
    if not address:
        return "--dask needs the address of a scheduler."
    out, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        with distributed.Client(address) as client:
            write_summaries(client, program, paths, out)
    except (OSError, RuntimeError, ValueError) as error:
        return str(error)
    out.flush()
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
