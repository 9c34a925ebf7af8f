"""Operators, modules and lines in captures that a real GPU made."""

from support.project import TESTS

from capture import real_context
from capture.recording import Report

REPORTS = TESTS / "capture/reports"


def test_a_replayed_kernel_has_its_operator_module_and_line():
    real_context.check_graph_of_decode(Report(REPORTS / "decode-graph.warpline"))


def test_a_backward_kernel_has_its_forward_operators_module_and_line():
    real_context.check_backward_of_training(Report(REPORTS / "train-context.warpline"))
