"""Finds the `warpline launch` that this process runs under, and steers it."""

from __future__ import annotations

import os
import re
import socket
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from warpline._errors import NotLaunchedError, WarplineError

# The second is what Linux calls it after an upgrade.
PROGRAM_NAMES = ("warpline", "warpline (deleted)")

# As in capture/wire/packet.h.
PACKET_HEADER = struct.Struct("<II")
PACKET_MESSAGE = 2

NOT_LAUNCHED = f"""this Python was not started under Warpline, so it cannot be recorded.
In a notebook, run this once in a terminal, then switch to the kernel “Python (Warpline)”:
    warpline jupyter --python {sys.executable}
Start a script like this:
    warpline launch {sys.executable} SCRIPT"""


@dataclass(frozen=True)
class Session:
    program: str
    id: int

    def control(self, verb: str, *fields: str) -> Path | None:
        """Does what `warpline VERB` does, and gives the report, if that was written.

        That command would be a child, and so in the capture.
        """
        listening = re.search(
            rb" (/.*warpline[^/\n]*/%d)$" % self.id, Path("/proc/net/unix").read_bytes(), re.M
        )
        if not listening:
            raise NotLaunchedError(NOT_LAUNCHED)
        request = b"".join(os.fsencode(field) + b"\0" for field in (verb, *fields))
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
            connection.settimeout(None)
            connection.connect(listening[1])
            connection.sendall(PACKET_HEADER.pack(len(request), PACKET_MESSAGE) + request)
            header = replies.read(PACKET_HEADER.size)
            if len(header) < PACKET_HEADER.size:
                raise WarplineError("the session has ended")
            reply = replies.read(PACKET_HEADER.unpack(header)[0])
        values = dict(field.partition(b"=")[::2] for field in reply.split(b"\0"))
        if b"error" in values:
            raise WarplineError(values[b"error"].decode(errors="replace"))
        return Path(os.fsdecode(values[b"report"])) if b"report" in values else None


def _ancestors() -> Iterator[int]:
    pid = os.getppid()
    while pid:
        yield pid
        # The name before it may hold spaces and brackets.
        pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])


def find_session() -> Session:
    """A session's id is its recorder's pid, and the recorder is the very program to run."""
    for pid in _ancestors():
        program = f"/proc/{pid}/exe"
        if os.access(program, os.X_OK) and Path(os.readlink(program)).name in PROGRAM_NAMES:
            return Session(program, pid)
    raise NotLaunchedError(NOT_LAUNCHED)
