"""Asks questions of a trace, or of a job's traces."""

from __future__ import annotations

import functools
import numbers
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Union, cast

from warpline._dask import write_summaries
from warpline._errors import WarplineError
from warpline._parquet import write_views
from warpline._program import Command, find_program
from warpline._table import Table
from warpline.answers import Analysis, Comparison, Prediction

PathLike = Union[str, "os.PathLike[str]"]
Paths = Union[PathLike, Iterable[PathLike]]  # noqa: UP007
Steps = Union[int, tuple[int, int], None]  # noqa: UP007
Factors = Union[Mapping[str, float], None]  # noqa: UP007


def _spell_parameter(value: object) -> str:
    if value is None:
        return "n"
    if isinstance(value, str):
        return f"t{value}"
    if isinstance(value, numbers.Integral) and -(2**63) <= int(value) < 2**63:
        return f"i{int(value)}"
    if isinstance(value, numbers.Real):
        return f"r{float(value)!r}"
    raise TypeError(f"a parameter must be a number, a str or None, not {type(value).__name__}")


def _step_filter(steps: Steps) -> list[str]:
    if steps is None:
        return []
    return [f"--filter-step={'-'.join(map(str, steps)) if isinstance(steps, tuple) else steps}"]


class Report:
    """What `warpline.open` gives. It holds only paths, so it needs no closing."""

    def __init__(self, paths: Paths, *, client: Any = None) -> None:
        is_one = isinstance(paths, (str, bytes, os.PathLike))  # noqa: UP038
        several = cast(Iterable[PathLike], [paths] if is_one else paths)
        self.paths = tuple(Path(os.fsdecode(path)).expanduser().absolute() for path in several)
        if not self.paths:
            raise WarplineError("there is no file to open: the list of paths is empty")
        self._names = [str(path) for path in self.paths]
        self._client = client
        self._summaries: IO[bytes] | None = None
        self._warned: set[str] = set()

    def __repr__(self) -> str:
        return f"warpline.open({self._names if len(self._names) > 1 else self._names[0]!r})"

    def __reduce__(self) -> Any:
        return Report, (self._names,)

    def _start(self, words: Sequence[str], *operands: str) -> Command:
        return Command(words, self._names, operands, self._warned)

    def _summaries_option(self) -> list[str]:
        """Dask's workers make them once, and the file goes with the report."""
        if self._client is None:
            return []
        if self._summaries is None:
            out = tempfile.NamedTemporaryFile(prefix="warpline-")  # noqa: SIM115
            try:
                write_summaries(self._client, os.path.realpath(find_program()), self._names, out)
            except RuntimeError as error:
                raise WarplineError(f"{', '.join(self._names[:3])}: {error}") from error
            out.flush()
            self._summaries = out
        return [f"--summaries-from={self._summaries.name}"]

    def info(self) -> dict[str, Any]:
        """The JSON of `warpline info`: the run, its processes and GPUs, and what was lost."""
        return cast(dict[str, Any], self._start(["info", "--format=json"]).json())

    def query(self, sql: str, parameters: Iterable[float | str | None] = ()) -> Table:
        """Runs one read-only SQLite statement. The parameters take the places of its `?`s."""
        if isinstance(parameters, (str, Mapping)):  # noqa: UP038
            raise TypeError("the parameters must be a list or a tuple")
        words = ["query", "--batches", *(f"--bind={_spell_parameter(x)}" for x in parameters)]
        return Table(functools.partial(self._start, words, sql))

    def stats(
        self,
        name: str,
        *,
        steps: Steps = None,
        time: tuple[int, int] | None = None,
        nvtx: str | None = None,
        per_rank: bool | None = None,
    ) -> Table:
        """One report of `warpline stats`, such as "cuda_gpu_kern_sum", in nanoseconds and bytes.

        It counts only one step or a (first, last) of `steps`, a (start, end) of `time`, or one
        `nvtx` range. With several files, each rank has rows of its own unless `per_rank` is False.
        """
        if "," in name:
            raise ValueError(f"a table holds one report, not {name!r}")
        words = ["stats", "--batches", f"--report={name}", *_step_filter(steps)]
        if time is not None:
            words.append(f"--filter-time={int(time[0])}/{int(time[1])}")
        if nvtx is not None:
            words.append(f"--filter-nvtx={nvtx}")
        if per_rank is not None:
            words.append("--per-rank" if per_rank else "--combine")
        return Table(functools.partial(self._start, [*words, *self._summaries_option()]))

    def analyze(self, *, steps: Steps = None) -> Analysis:
        """The JSON of `warpline analyze`: why the GPU is idle, and what to fix first."""
        words = ["analyze", "--format=json", *_step_filter(steps), *self._summaries_option()]
        return cast(Analysis, self._start(words).json())

    def what_if(
        self,
        *,
        kernel: Factors = None,
        operator: Factors = None,
        module: Factors = None,
        range: Factors = None,
        line: Factors = None,
        communication: float | Factors = None,
        no_sync: bool = False,
        graphs: bool = False,
        instant_input: bool = False,
        steps: Steps = None,
    ) -> Prediction:
        """The JSON of `warpline what-if`: how long the steps would take with these changes.

        Patterns map to how many times as fast they are: `kernel={"gemm": 2}`, or
        `line={"train.py:88": math.inf}`.
        """
        words = ["what-if", "--format=json", *_step_filter(steps)]
        if isinstance(communication, Mapping) or communication is None:
            collectives = communication
        else:
            collectives = None
            words.append(f"--communication={float(communication)}")
        faster = {"kernel": kernel, "operator": operator, "module": module, "range": range}
        for option, factors in {**faster, "line": line, "communication": collectives}.items():
            if not isinstance(factors or {}, Mapping):
                raise TypeError(f"{option} maps patterns to factors, as in {option}={{'…': 2}}")
            words += [f"--{option}={each}:{float(x)}" for each, x in (factors or {}).items()]
        flags = {"--no-sync": no_sync, "--graphs": graphs, "--instant-input": instant_input}
        words += [flag for flag, is_set in flags.items() if is_set]
        return cast(Prediction, self._start(words).json())

    def to_parquet(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Does what `warpline export -t parquet` does."""
        write_views(self, os.fspath(folder), overwrite)


def open(paths: Paths, *, client: Any = None) -> Report:
    """Opens a report or any other trace, or a job as a folder or a list of them.

    With a Dask client, its workers summarize the files for `analyze` and `stats`.
    """
    report = Report(paths, client=client)
    # A job may be too large to open whole, and can be analyzed with some of its files damaged.
    for path in report.paths if client is None else ():
        if len(report.paths) == 1 and not path.is_dir():
            report.info()
        elif not path.exists():
            Report(path).info()
    return report


def diff(a: Report | PathLike, b: Report | PathLike) -> Comparison:
    """The JSON of `warpline diff`: what changed from run `a` to run `b`."""
    runs = [run if isinstance(run, Report) else Report(run) for run in (a, b)]
    for run in runs:
        if len(run.paths) > 1:
            raise WarplineError(f"{run.paths[0]} and more: diff takes a job as one folder")
    paths = [str(run.paths[0]) for run in runs]
    return cast(Comparison, Command(["diff", "--format=json"], paths, warned=set()).json())


def analyze(paths: Paths, *, client: Any = None) -> Analysis:
    """Short for `open(paths, client=client).analyze()`."""
    return Report(paths, client=client).analyze()


def stats(report: str, paths: Paths, *, client: Any = None) -> Any:
    """The JSON of `warpline stats`, with its units and rounding; `Report.stats` gives a table."""
    opened = Report(paths, client=client)
    words = ["stats", "--format=json", "--quiet", f"--report={report}"]
    return opened._start([*words, *opened._summaries_option()]).json()
