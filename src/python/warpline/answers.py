"""The types of what `analyze`, `what_if` and `diff` give, which is the JSON of those commands.

docs/findings.md, docs/what-if.md and docs/comparing.md explain the fields.
"""

from __future__ import annotations

from typing import Any, TypedDict


class Source(TypedDict):
    file: str
    line: int
    function: str
    precision: str
    text: str | None


class Evidence(TypedDict):
    start_ns: int
    end_ns: int


class _AboutGpu(TypedDict, total=False):
    gpu: int


class Finding(_AboutGpu):
    rule: str
    summary: str
    cure: str
    cost_ns: int
    changes_results: bool
    predicted_gain_ns: int | None
    max_gain_ns: int
    after_other_fixes: bool
    step_ns: int | None
    predicted_step_ns: int | None
    source: Source | None
    evidence: Evidence


class Analysis(TypedDict):
    headline: str
    findings: list[Finding]
    notes: list[str]
    steps: dict[str, Any]
    gpus: list[dict[str, Any]]
    families: list[dict[str, Any]]
    ranges: list[dict[str, Any]]
    stuck: list[dict[str, Any]]
    ranks: list[dict[str, Any]]
    ranks_doubt: str | None
    straggler: dict[str, Any] | None
    unfinished_collective: dict[str, Any] | None
    missing_ranks: list[int]
    unread_files: list[str]


class Limit(TypedDict):
    cause: str
    name: str
    ns: int


class Prediction(TypedDict):
    """The lengths are of all `steps` together."""

    start_ns: int
    steps: int
    measured_ns: int
    replayed_ns: int
    modelled_ns: int
    unprofiled_ns: int | None
    predicted_ns: int | None
    cant_tell: list[str]
    notes: list[str]
    changes: list[dict[str, Any]]
    next_limit: str | None
    limits: list[Limit]


class Change(TypedDict):
    a_ns: int
    b_ns: int
    change_ns: int
    a_count: float
    b_count: float
    verdict: str


class NamedChange(Change):
    name: str


class Comparison(TypedDict):
    summary: str
    outcome: str
    failures: list[dict[str, str]]
    less_work: list[dict[str, str]]
    per_step: bool
    step: str | None
    a_steps: int
    b_steps: int
    a_steps_in_figure: float
    b_steps_in_figure: float
    run: dict[str, Change]
    idle: list[dict[str, Any]]
    phases: list[NamedChange]
    families: list[NamedChange]
    operators: list[NamedChange]
    kernels: list[NamedChange]
    calls: list[NamedChange]
    ranges: list[NamedChange]
