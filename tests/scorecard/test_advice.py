"""Beyond the first finding's cause and line: its advice, later findings, and what-if."""

import json
import re

import pytest
from scorecard.keep import CAPTURES
from support.findings import analyze
from support.project import warpline


def findings(name):
    return analyze(CAPTURES / f"{name}.warpline")["findings"]


def what_if(change, name):
    return json.loads(
        warpline("what-if", "-f", "json", change, CAPTURES / f"{name}.warpline").stdout
    )


def without_first_line(name):
    source = findings(name)[0]["source"]
    return what_if(f"--line={source['file']}:{source['line']}:inf", name)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("beamline-phase", "narrower operands", "NumPy's default"),
        ("ocean-drifters", "another thread", "pinned"),
        ("soil-spectra", "no foreach argument", "foreach=False"),
    ],
)
def test_the_advice_fits(name, right, wrong):
    cure = findings(name)[0]["cure"]
    assert right in cure and wrong not in cure


def test_a_loop_that_reads_values_is_told_what_its_gain_is_for():
    cure = findings("grad-norms")[0]["cure"]
    assert "in place of the loop" in cure and "Only reading them later saves" in cure


def test_float64_is_named_where_it_begins():
    assert findings("beamline-phase")[0]["source"]["line"] == 23


def test_a_later_finding_is_about_what_the_first_leaves():
    first, second = findings("clinic-federation")[:2]
    assert (first["source"]["line"], second["source"]["line"]) == (21, 25)


@pytest.mark.parametrize("name", ["harbour-waves", "terrain-smoothing"])
def test_a_line_has_its_time_between_samples(name):
    """Short calls or preemptions cut it into pieces. The fixed programs take a tenth as long."""
    answer = without_first_line(name)
    assert answer["predicted_ns"] < 0.2 * answer["unprofiled_ns"]


def test_what_helper_threads_do_for_a_line_is_not_known():
    assert without_first_line("ash-plume")["predicted_ns"] is None


def test_what_a_freeing_line_causes_is_said_to_stay():
    assert "allocations that follow" in " ".join(without_first_line("empty-cache")["notes"])


@pytest.mark.parametrize("name", ["spectra-autoencoder", "terrain-smoothing", "healthy"])
def test_loggers_compilers_and_idle_helpers_wait_for_no_input(name):
    answer = what_if("--instant-input", name)
    assert answer["changes"][0]["host_ns"] < 0.05 * answer["measured_ns"]


def test_what_if_takes_a_kernel_by_the_name_that_a_table_shows():
    arguments = "stats", "-q", "-r", "cuda_gpu_kern_sum", CAPTURES / "unfused-attention.warpline"
    shown = re.search(r"\w+<\w+, \w+, \w+", warpline(*arguments).stdout)[0]
    assert what_if(f"--kernel={shown}:2", "unfused-attention")["changes"][0]["gpu_ns"] > 0


def test_an_export_without_stacks_says_so(tmp_path):
    warpline("export", "-o", tmp_path / "run.sqlite", CAPTURES / "healthy.warpline")
    assert "lacks the stacks" in warpline("analyze", tmp_path / "run.sqlite").stderr
