"""Finds the program `warpline`, and runs its commands.

Files are read only in those processes. So no file can crash the interpreter, none of Warpline's
libraries meets one of the user's, and any call can be ended at once.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, cast

from warpline._errors import NotLaunchedError, WarplineError, WarplineWarning
from warpline._session import find_session

# How long a command may take to remove its unfinished files.
GRACE_SECONDS = 1

chosen: str | None = None
"""Set where the program itself has started this Python."""


def _candidates() -> Iterator[str | Path | None]:
    package = Path(__file__).resolve().parent
    above = [*package.parents, *[Path("/")] * 3]
    yield chosen
    # PREFIX/lib/python3.N/site-packages and PREFIX/share/warpline/python are equally deep.
    if above[2].name in ("lib", "lib64", "share"):
        yield above[3] / "bin/warpline"
    # As `pip install --target` leaves it.
    yield above[0] / "bin/warpline"
    with contextlib.suppress(NotLaunchedError, OSError):
        yield find_session().program
    yield shutil.which("warpline")
    if (above[2] / "meson.build").exists():
        yield above[2] / "build/src/cli/warpline"


def find_program() -> str:
    """That of the module's own installation comes first, since it is of the same release."""
    for candidate in _candidates():
        if candidate and os.access(candidate, os.X_OK):
            return os.path.abspath(candidate)
    raise WarplineError("the program `warpline` is neither beside this module nor on the PATH")


def _warn(message: str) -> None:
    """At the user's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, WarplineWarning, stacklevel=level)


def _end(process: subprocess.Popen[bytes], said: IO[bytes]) -> None:
    """In a forked child it only closes the files, since Popen finds no such child there."""
    process.terminate()
    cast(IO[bytes], process.stdout).close()
    said.close()
    try:
        process.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class Command:
    """`warpline WORD… -- PATH… OPERAND…`, which runs until it is closed or forgotten."""

    def __init__(
        self,
        words: Sequence[str],
        paths: Sequence[str],
        operands: Sequence[str] = (),
        warned: set[str] | None = None,
    ) -> None:
        """`warned` has the warnings that were given before, and gets the new ones."""
        self._name, self._paths, self._warned = words[0], paths, warned
        environment = {**os.environ, "LANGUAGE": "C"}
        # Without this variable the collector stays idle, so the command is not itself recorded.
        environment.pop("WARPLINE_ARENA", None)
        with contextlib.ExitStack() as files:
            try:
                self._said = files.enter_context(tempfile.TemporaryFile())
                self._process = subprocess.Popen(
                    [find_program(), *words, "--", *paths, *operands],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=self._said,
                    env=environment,
                )
            except OSError as error:
                raise self.error(f"`warpline` could not be started: {error.strerror}") from error
            files.pop_all()
        self.out = cast(IO[bytes], self._process.stdout)
        self.close = weakref.finalize(self, _end, self._process, self._said)

    def _name_files(self, message: str) -> str:
        if any(path in message for path in self._paths):
            return message
        more = f" and {len(self._paths) - 1} more" if len(self._paths) > 1 else ""
        return f"{self._paths[0]}{more}: {message}"

    def error(self, cause: str) -> WarplineError:
        return WarplineError(self._name_files(cause))

    def was_killed(self) -> bool:
        return (self._process.poll() or 0) < 0

    def _read_messages(self) -> tuple[list[str], str]:
        """The warnings, and the error that ended it."""
        # The process writes at the file's position, so reading must not move that.
        size = os.fstat(self._said.fileno()).st_size
        said = os.pread(self._said.fileno(), size, 0).decode(errors="replace")
        before, *error = re.split(rf"(?m)^warpline {self._name}: ", said, maxsplit=1)
        cause = re.sub(r"\nTry `warpline .*\n$", "", "".join(error)).strip()
        cause = re.sub(r"(?m)(^|; )(--help-\w+)", rf"\1`warpline {self._name} \2`", cause)
        return [re.sub("^(Warning|Error): ", "", line) for line in before.splitlines()], cause

    def warn(self) -> None:
        for line in self._read_messages()[0]:
            if self._warned is not None and line and line not in self._warned:
                self._warned.add(line)
                _warn(self._name_files(line))

    def finish(self) -> None:
        """Once its output has ended: raises its error, or gives its warnings."""
        status = self._process.wait()
        lines, cause = self._read_messages()
        if status < 0:
            raise self.error(f"`warpline {self._name}` was ended: {signal.strsignal(-status)}")
        if status:
            raise self.error(cause or "\n".join(lines) or f"it ended with status {status}")
        self.warn()

    def output(self) -> bytes:
        try:
            printed = self.out.read()
            self.finish()
            return printed
        finally:
            self.close()

    def json(self) -> Any:
        return json.loads(self.output().decode(errors="replace"))
