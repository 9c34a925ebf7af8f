"""What a recording found."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from pathlib import Path

from warpline import answers
from warpline._errors import WarplineWarning
from warpline._report import Report


@dataclass(frozen=True)
class Kernel:
    name: str
    count: int
    seconds: float


@dataclass(frozen=True)
class Finding:
    rule: str
    summary: str
    cure: str
    seconds: float
    gain_seconds: float | None = None
    """What the cure is predicted to save; None if the trace can't tell."""
    file: str | None = None
    line: int | None = None


@dataclass
class Result:
    """All but `path` is filled in when the recording ends."""

    path: Path
    wall_seconds: float = 0
    """Until the GPUs had finished."""
    wait_seconds: float = 0
    """The part of `wall_seconds` after the code had returned."""
    cpu_seconds: float = 0
    """Of all of this process's threads, until the code returned."""
    gpu_seconds: float = 0
    """How long the GPUs were busy, added up."""
    kernels: list[Kernel] = field(default_factory=list)
    """By total time, the largest first."""
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What the report lacks, and why."""

    @property
    def report(self) -> Report:
        """For further questions."""
        return Report(self.path)


def _finding(found: answers.Finding) -> Finding:
    gain, source = found["predicted_gain_ns"], found["source"]
    return Finding(
        found["rule"],
        found["summary"],
        found["cure"],
        found["cost_ns"] / 1e9,
        None if gain is None else gain / 1e9,
        source["file"] if source else None,
        source["line"] if source else None,
    )


def read_report(result: Result) -> None:
    report = result.report
    # The result has them itself.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", WarplineWarning)
        analysis, info = report.analyze(), report.info()
        kernels = report.stats("cuda_gpu_kern_sum:base")
        result.kernels = [
            Kernel(row["Name"], row["Instances"], row["Total Time (ns)"] / 1e9) for row in kernels
        ]
    result.gpu_seconds = sum(gpu["busy_ns"] for gpu in analysis["gpus"]) / 1e9
    result.findings = [_finding(found) for found in analysis["findings"]]
    result.warnings = [
        each["message"] for each in info["diagnostics"] if each["severity"] != "info"
    ]
