"""Judges an analysis by what was planted in the program, as docs/benchmarks/scorecard.md says."""

import math
import statistics
from pathlib import Path
from typing import NamedTuple

# These find work that could be quicker. Every other rule says that something is kept waiting.
BUSY_GPU_RULES = {
    "device-copies",
    "float64",
    "layout-conversions",
    "low-occupancy",
    "misaligned-shapes",
    "no-tensor-cores",
    "padding",
    "per-parameter-loop",
    "recomputed-activations",
    "recomputed-prefix",
    "slow-indexing",
    "slow-operator",
    "unfused-attention",
    "unfused-chain",
    "unfused-optimizer",
    "unused-gradients",
    "unused-results",
    "wide-type",
}


class Mark(NamedTuple):
    rule: str | None
    has_cause: bool
    has_line: bool
    error: float | None  # of the predicted step; None where there is no fixed program


def is_planted_line(source, answer, programs):
    if not source or Path(source["file"]).name != answer["command"][0]:
        return False
    lines = (programs / answer["command"][0]).read_text().splitlines()
    return lines[source["line"] - 1].strip() in answer["lines"]


def mark(analysis, answer, times, programs):
    """A wrong cause, or no prediction, is an infinite error."""
    first = next(iter(analysis["findings"]), {})
    has_cause = first.get("rule") in answer["rules"]
    error = None
    if "fixed_ms" in times:
        predicted = first.get("predicted_step_ns") if has_cause else None
        fixed = times["fixed_ms"] * 1e6 / times["steps"]
        error = math.inf if predicted is None else predicted / fixed - 1
    has_line = is_planted_line(first.get("source"), answer, programs)
    return Mark(first.get("rule"), has_cause, has_line, error)


def steps_in_step(what_if, times):
    """How many of Warpline's steps make one of the program's. A loop of equal launches has no
    marks, so each may count as a step."""
    found = what_if["measured_ns"] / max(1, what_if["steps"])
    ratio = times["profiled_ms"] * 1e6 / times["steps"] / found
    return 1 if 1 / 1.6 < ratio < 1.6 else ratio


def error_for_same_work(error, what_if, times):
    return error if error is None else (1 + error) * steps_in_step(what_if, times) - 1


def error_without_profiler(what_if, times):
    """None without a run alone, and infinite without an estimate."""
    if "alone_ms" not in times:
        return None
    if what_if["unprofiled_ns"] is None:
        return math.inf
    step = what_if["unprofiled_ns"] / max(1, what_if["steps"]) * steps_in_step(what_if, times)
    return step / (times["alone_ms"] * 1e6 / times["steps"]) - 1


def bound_holds(analysis, times):
    """Whether the fix saves no more of the recorded run than the first finding allows."""
    first = analysis["findings"][0]
    share = first["max_gain_ns"] / analysis["gpus"][first.get("gpu", 0)]["steady_ns"]
    return 1 - times["fixed_ms"] / times["profiled_ms"] <= share


def spread(errors):
    """The median error, and the one that nine in ten stay within."""
    errors = sorted(abs(each) for each in errors if each is not None)
    return statistics.median(errors), errors[math.ceil(0.9 * len(errors)) - 1]


def findings_about_waiting(analysis):
    return [each["rule"] for each in analysis["findings"] if each["rule"] not in BUSY_GPU_RULES]


def error_figures(marks):
    return spread(each.error for each in marks)
