"""The rows that a query or a statistics report gives."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from html import escape
from typing import Any

from warpline import _arrow
from warpline._batches import Batch, Stream, python_values
from warpline._program import Command

SHOWN_ROWS = 10
SHOWN_LENGTH = 40


class Table:
    """pyarrow, pandas, Polars and DuckDB take it through the Arrow C stream interface.

    Iterating gives a dict for each row, and needs no library. Only the first batch is kept, so
    reading a larger table for a second time runs its query again.
    """

    def __init__(self, start: Callable[[], Command]) -> None:
        stream = Stream(start())
        self._start, self._types, self._first = start, stream.types, stream.first
        # The command waits for the first reader in this process.
        self._waiting = {os.getpid(): stream}

    @property
    def types(self) -> dict[str, str]:
        """Each column's name, with `int64`, `float64`, `string` or `null`."""
        return dict(self._types)

    def _batches(self) -> Iterator[Batch]:
        if self._first.is_last:
            yield self._first
            return
        stream = self._waiting.pop(os.getpid(), None)
        # A Ctrl-C that was meant for something else reaches the waiting command too.
        if not stream or stream.command.was_killed():
            stream = Stream(self._start())
        if stream.types != self._types:
            raise stream.command.error("the table's columns have changed since it was first read")
        yield from stream.batches()

    def _rows(self, batch: Batch, n_rows: int) -> Iterator[dict[str, Any]]:
        columns = {
            name: python_values(batch.columns[index], type_name, n_rows)
            for index, (name, type_name) in enumerate(self._types.items())
        }
        return ({name: values[i] for name, values in columns.items()} for i in range(n_rows))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self._batches():
            yield from self._rows(batch, batch.n_rows)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _arrow.stream(self._types, self._batches()).__arrow_c_stream__(requested_schema)

    def to_reader(self) -> Any:
        """A `pyarrow.RecordBatchReader`, which holds one batch at a time."""
        pyarrow = _arrow.import_for("this", "pyarrow")
        return _arrow.pyarrow_reader(pyarrow, self._types, self._batches())

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`."""
        return self.to_reader().read_all()

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame`. Integers with gaps stay integers, as `Int64`."""
        pandas, table = _arrow.import_for("this", "pandas"), self.to_arrow()
        frame = table.to_pandas()
        for name, type_name in self._types.items():
            if type_name == "int64" and table[name].null_count:
                frame[name] = pandas.Int64Dtype().__from_arrow__(table[name])
        return frame

    def __reduce__(self) -> Any:
        return Table, (self._start,)

    def _preview(self) -> tuple[list[list[str]], str]:
        """The names and the first rows as short texts, and the table's size."""

        def shorten(value: Any) -> str:
            text = "" if value is None else f"{value:.6g}" if type(value) is float else str(value)
            text = text if len(text) <= SHOWN_LENGTH else text[: SHOWN_LENGTH - 1] + "…"
            return "".join(each if each.isprintable() else "\ufffd" for each in text)

        first = self._first
        rows = [row.values() for row in self._rows(first, min(first.n_rows, SHOWN_ROWS))]
        size = f"{first.n_rows:,} row{'s' * (first.n_rows != 1)}"
        cells = [[shorten(value) for value in row] for row in [self._types.keys(), *rows]]
        return cells, size if first.is_last else f"over {size}"

    def __repr__(self) -> str:
        rows, size = self._preview()
        widths = [max(len(row[i]) for row in rows) for i in range(len(self._types))]
        pads = [str.ljust if each == "string" else str.rjust for each in self._types.values()]
        lines = ("  ".join(pads[i](x, widths[i]) for i, x in enumerate(row)) for row in rows)
        return "\n".join([*map(str.rstrip, lines), f"({size})"])

    def _repr_html_(self) -> str:
        rows, size = self._preview()
        lines = [
            "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
            for tag, part in (("th", rows[:1]), ("td", rows[1:]))
            for row in part
        ]
        return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table><p>{size}</p>"
