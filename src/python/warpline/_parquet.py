"""Writes each SQL view as a folder of Parquet files, through pyarrow."""

from __future__ import annotations

import contextlib
import errno
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warpline._arrow import import_for
from warpline._errors import WarplineError

if TYPE_CHECKING:
    from warpline._report import Report

ALL_TIME = (-(2**63), 2**63 - 1)
ROW_GROUP_BYTES = 48 << 20
MAX_OPEN_FILES = 64
# Readers disagree on how a partition of nulls is named.
NO_RANK = -1


class _Files:
    """The files of one view, by their folders. The rows of a folder mostly come together."""

    def __init__(self, schema: Any) -> None:
        self.schema = schema
        self.writers: dict[Path, Any] = {}
        self.n_parts: Counter[Path] = Counter()
        self.held: defaultdict[Path, list[Any]] = defaultdict(list)
        self.held_bytes = 0

    def writer(self, folder: Path) -> Any:
        if folder not in self.writers:
            if len(self.writers) == MAX_OPEN_FILES:
                self.writers.pop(next(iter(self.writers))).close()
            folder.mkdir(parents=True, exist_ok=True)
            self.writers[folder] = import_module("pyarrow.parquet").ParquetWriter(
                folder / f"part-{self.n_parts[folder]}.parquet", self.schema, compression="zstd"
            )
            self.n_parts[folder] += 1
        return self.writers[folder]

    def add(self, folder: Path, batch: Any) -> None:
        self.held[folder].append(batch)
        self.held_bytes += batch.nbytes
        if self.held_bytes > ROW_GROUP_BYTES:
            self.flush()

    def flush(self) -> None:
        for folder, batches in self.held.items():
            self.writer(folder).write_table(import_module("pyarrow").Table.from_batches(batches))
        self.held.clear()
        self.held_bytes = 0

    def close(self) -> None:
        while self.writers:
            self.writers.popitem()[1].close()


def _find_ranks(report: Report) -> list[int] | None:
    """By track id; None unless it is a job. A GPU's own tracks go with their file's only rank."""
    tracks = list(report.query("SELECT rank, file FROM tracks"))
    of_file = defaultdict(set)
    for track in tracks:
        if track["rank"] is not None:
            of_file[track["file"]].add(track["rank"])
    if len(set().union(*of_file.values())) < 2:
        return None
    only = {file: min(ranks) for file, ranks in of_file.items() if len(ranks) == 1}
    return [NO_RANK] + [
        only.get(track["file"], NO_RANK) if track["rank"] is None else track["rank"]
        for track in tracks
    ]


def _split_by_rank(batch: Any, ranks: Any) -> Iterator[tuple[int, Any]]:
    of_rows = ranks.take(batch.column("track_id"))
    found = of_rows.unique().to_pylist()
    equal = import_module("pyarrow.compute").equal
    for rank in found:
        yield rank, batch if len(found) == 1 else batch.filter(equal(of_rows, rank))


def _write_view(reader: Any, folder: Path, ranks: Any) -> None:
    with contextlib.closing(_Files(reader.schema)) as files:
        for batch in reader:
            if ranks is None:
                files.add(folder, batch)
            else:
                for rank, part in _split_by_rank(batch, ranks):
                    files.add(folder / f"rank={rank}", part)
        files.flush()
        # A file without rows still gives its readers the columns.
        if not files.n_parts:
            files.writer(folder if ranks is None else folder / f"rank={NO_RANK}")


def _check_place(place: Path, views: list[str], overwrite: bool) -> None:
    """Replacing removes a whole folder, so that must hold nothing but an export."""
    if not place.parent.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(place))
    if not os.path.lexists(place):
        return
    if not overwrite:
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(place))
    if (
        place.is_symlink()
        or not place.is_dir()
        or not all(
            each.relative_to(place).parts[0] in views
            and (each.is_dir() or each.match("part-*.parquet"))
            for each in place.rglob("*")
        )
    ):
        raise WarplineError(f"{place}: it is not a Parquet export, so it is not replaced")


def write_views(
    report: Report, folder: str, overwrite: bool, span: tuple[int, int] = ALL_TIME
) -> None:
    """The folder appears only once it is whole. It has the events that touch `span`."""
    pyarrow = import_for("Parquet", "pyarrow")
    place = Path(os.path.abspath(folder))
    columns = defaultdict(set)
    listing = "SELECT v.name AS view, c.name FROM sqlite_temp_master v, pragma_table_info(v.name) c"
    for row in report.query(listing):
        columns[row["view"]].add(row["name"])
    _check_place(place, list(columns), overwrite)
    ranks = _find_ranks(report)
    with tempfile.TemporaryDirectory(prefix=f".{place.name}.", dir=place.parent) as staging:
        for view, names in columns.items():
            sql = f"SELECT * FROM {view}"
            if span != ALL_TIME and "start" in names:
                end = "end" if "end" in names else "start"
                sql += f" WHERE start < {span[1]} AND {end} >= {span[0]}"
                sql += f" AND ({end} > {span[0]} OR start >= {span[0]})"
            by_rank = pyarrow.array(ranks) if ranks and "event_id" in names else None
            _write_view(report.query(sql).to_reader(), Path(staging, "new", view), by_rank)
        _check_place(place, list(columns), overwrite)
        if place.exists():
            place.rename(Path(staging, "old"))
        Path(staging, "new").rename(place)
