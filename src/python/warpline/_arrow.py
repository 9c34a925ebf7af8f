"""Hands batches, without a copy, to pyarrow or nanoarrow, which make Arrow's structures."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from typing import Any

from warpline._batches import Batch


def import_for(purpose: str, *names: str) -> Any:
    """The first of these modules that is installed."""
    for name in names:
        try:
            return import_module(name)
        except ModuleNotFoundError as error:
            if error.name != name:
                raise
    raise ImportError(
        f"{purpose} needs {' or '.join(names)}; run `{sys.executable} -m pip install {names[0]}`",
        name=names[0],
    )


def _arrays(types: Mapping[str, str], batch: Batch) -> Iterator[tuple[int, list[bytes | None]]]:
    """Each column's number of nulls, and its buffers."""
    zeros = bytes(8 * (batch.n_rows + 1))
    for type_name, column in zip(types.values(), batch.columns):  # noqa: B905
        if column.values:
            buffers = [column.validity or None, column.values, column.text]
        else:
            buffers = [zeros, zeros, b""]
        yield column.n_nulls, buffers[: {"null": 0, "string": 3}.get(type_name, 2)]


def pyarrow_reader(pyarrow: Any, types: Mapping[str, str], batches: Iterable[Batch]) -> Any:
    schema = pyarrow.schema([(name, getattr(pyarrow, each)()) for name, each in types.items()])

    def convert(batch: Batch) -> Any:
        arrays = []
        for index, (n_nulls, buffers) in enumerate(_arrays(types, batch)):
            wrapped = [None if each is None else pyarrow.py_buffer(each) for each in buffers]
            arrays.append(
                pyarrow.Array.from_buffers(
                    schema.field(index).type, batch.n_rows, wrapped or [None], n_nulls
                )
            )
        return pyarrow.RecordBatch.from_arrays(arrays, schema=schema)

    return pyarrow.RecordBatchReader.from_batches(schema, map(convert, batches))


def _nanoarrow_stream(nanoarrow: Any, types: Mapping[str, str], batches: Iterable[Batch]) -> Any:
    """It makes streams only of batches that are all there."""
    fields = {name: getattr(nanoarrow, each)() for name, each in types.items()}
    schema = nanoarrow.c_schema(nanoarrow.struct(fields, nullable=False))
    make = nanoarrow.c_array_from_buffers
    arrays = []
    for batch in batches:
        children = [
            make(schema.child(index), batch.n_rows, buffers, n_nulls)
            for index, (n_nulls, buffers) in enumerate(_arrays(types, batch))
        ]
        arrays.append(make(schema, batch.n_rows, [None], 0, children=children))
    return import_module("nanoarrow.c_array_stream").CArrayStream.from_c_arrays(arrays, schema)


def stream(types: Mapping[str, str], batches: Iterable[Batch]) -> Any:
    """Something that has `__arrow_c_stream__`."""
    library = import_for("handing a table to another library", "pyarrow", "nanoarrow")
    make = pyarrow_reader if library.__name__ == "pyarrow" else _nanoarrow_stream
    return make(library, types, batches)
