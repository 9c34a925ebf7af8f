"""Operators, modules and lines on a real GPU."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.gpu import shares_gpu
from support.project import ROOT

from capture import real_context
from capture.gpu.test_gpu import IN_RANGE, assert_whole, needs
from capture.recording import has_gpu, record

HERE = Path(__file__).parent

pytestmark = [
    pytest.mark.skipif(not has_gpu(), reason="this machine has no NVIDIA GPU"),
    shares_gpu,
]


@needs("torch")
def test_a_replayed_kernel_has_its_operator_module_and_line(tmp_path):
    report = record(tmp_path, sys.executable, HERE / "decode.py", "graph", 5)
    real_context.check_graph_of_decode(report)
    assert_whole(report)


@needs("torch", "transformers")
def test_the_kernels_of_generate_have_theirs(tmp_path):
    report = record(tmp_path, sys.executable, HERE / "decode.py", "llama", 1)
    real_context.check_steps_have_their_origins(report)
    assert report.value("SELECT count(*) FROM kernels WHERE module = 'model.layers.3.mlp.up_proj'")


@needs("torch")
def test_captured_ranges_get_their_gpu_time(tmp_path):
    option = "--cuda-graph-trace=node:nvtx-precapture"
    real_context.check_graph_ranges(
        record(tmp_path, option, sys.executable, HERE / "graph_ranges.py")
    )


@needs("torch", "torchvision")
def test_a_backward_kernel_has_its_forward_operators_module_and_line(tmp_path):
    report = record(tmp_path, *IN_RANGE, sys.executable, HERE / "train.py", 3)
    real_context.check_backward_of_training(report)


def test_a_kernel_of_a_cuda_program_has_the_line_of_its_launch(tmp_path):
    source, program = ROOT / "data/examples/patterns.cu", tmp_path / "patterns"
    subprocess.run(["nvcc", "-g", "-O2", "-arch=native", "-o", program, source], check=True)
    rows = record(tmp_path, program, "healthy").rows(
        "SELECT DISTINCT short_name, source_file, source_line FROM kernels"
    )
    lines = source.read_text().splitlines()
    assert rows and {Path(row["source_file"]).name for row in rows} == {source.name}
    for row in rows:
        line = lines[row["source_line"] - 1]
        assert row["short_name"] in line and "<<<" in line
