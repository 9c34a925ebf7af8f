"""Reads the batches of columns that a command writes, as src/table/batches.h describes them."""

from __future__ import annotations

import json
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from warpline._program import Command

FORMAT_VERSION = 1
BATCH_HEADER = struct.Struct("=qq")
COLUMN_HEADER = struct.Struct("=qqqq")


class Column(NamedTuple):
    n_nulls: int
    validity: bytes
    values: bytes  # or the offsets of texts
    text: bytes


class Batch(NamedTuple):
    n_rows: int
    columns: list[Column]
    is_last: bool


def _tell_apart(columns: list[tuple[str, str]]) -> dict[str, str]:
    """A name that comes again gets a number, as SQLite gives it in a subquery."""
    types: dict[str, str] = {}
    for name, type_name in columns:
        free, number = name, 0
        while free in types:
            number += 1
            free = f"{name}:{number}"
        types[free] = type_name
    return types


class Stream:
    """A running command, of which the columns and the first batch have been read."""

    def __init__(self, command: Command) -> None:
        self.command = command
        try:
            line = command.out.readline()
            if not line.endswith(b"\n"):
                raise self._cut_short()
            header = json.loads(line)
            if header["version"] != FORMAT_VERSION:
                raise command.error("the program `warpline` is of another release than this module")
            self.types = _tell_apart(header["columns"])
            self.first = self._read_batch()
            if not self.first.is_last:
                command.warn()
        except BaseException:
            command.close()
            raise

    def _cut_short(self) -> Exception:
        self.command.finish()
        return self.command.error("the command gave no whole table")

    def _read(self, size: int) -> bytes:
        data = self.command.out.read(size)
        if len(data) < size:
            raise self._cut_short()
        return data

    def _read_batch(self) -> Batch:
        n_rows, is_last = BATCH_HEADER.unpack(self._read(BATCH_HEADER.size))
        headers = COLUMN_HEADER.iter_unpack(self._read(COLUMN_HEADER.size * len(self.types)))
        columns = [Column(n_nulls, *map(self._read, sizes)) for n_nulls, *sizes in headers]
        if is_last:
            self.command.output()
        return Batch(n_rows, columns, bool(is_last))

    def batches(self) -> Iterator[Batch]:
        """All of them, once."""
        try:
            yield (batch := self.first)
            while not batch.is_last:
                yield (batch := self._read_batch())
        finally:
            self.command.close()


def python_values(column: Column, type_name: str, n_rows: int) -> list[Any]:
    """Of the first `n_rows`."""
    if not column.values:
        return [None] * n_rows
    values: list[Any]
    if type_name == "string":
        offsets = struct.unpack_from(f"={n_rows + 1}i", column.values)
        values = [column.text[offsets[i] : offsets[i + 1]].decode() for i in range(n_rows)]
    else:
        code = "q" if type_name == "int64" else "d"
        values = list(struct.unpack_from(f"={n_rows}{code}", column.values))
    if not column.n_nulls:
        return values
    return [
        each if column.validity[i >> 3] >> (i & 7) & 1 else None for i, each in enumerate(values)
    ]
