"""The banner, findings, idle causes and hotspots."""

import json
import sys

import pytest
from support.project import TESTS, warpline
from support.simulated import Program
from support.traces import trace

from capture.recording import running, wait_until
from ui.harness import window as harness
from ui.harness.figures import count, ns, query


def analysis(name):
    return json.loads(warpline("analyze", "-f", "json", trace(name)).stdout)


def test_the_banner_leads_to_the_culprit_and_the_findings(window):
    findings = analysis("lock")["findings"]
    window.open(trace("lock"))
    assert "next batch" in window.find(id="headline").text
    window.click("Show")
    culprit = window.wait_for(lambda: not window.busy and window.timeline.selection)
    assert culprit.name == "pthread_mutex_lock" and culprit.area
    assert window.pane.find(id="detail").texts[0] == findings[0]["summary"]

    window.key("F6", "Escape", "Home")
    window.click("Show the Worst Case")
    assert window.timeline.selection.start == culprit.start
    window.click(window.find(id="copy_table"))
    assert window.screen.clipboard().splitlines()[1].startswith("lock-contention\t")

    window.click("Kernel Families")
    assert window.pane.rows
    window.click("Idle Causes")
    window.key("F6", "Escape")
    window.click(window.pane.lines[0], times=2)
    assert window.timeline.selection.name == "pthread_mutex_lock"


def test_a_healthy_run_has_nothing_to_fix(window):
    window.open(trace("healthy"))
    assert "sound" in window.find(type="WplBanner").flags and not window.all(id="show_finding")
    window.click("Findings")
    assert window.find(id="findings").texts == ["Nothing to Fix"]


def test_an_idle_gpu_without_a_finding_is_no_pass(window, tmp_path):
    program = Program()
    program.launch("solve", duration=1000)
    program.compute(1000)
    program.call("cudaMalloc", 3000)
    program.launch("solve", duration=1000)
    window.open(program.save(tmp_path / "idle.json"))
    assert "sound" not in window.find(type="WplBanner").flags
    assert "cudaMalloc" in window.find(id="headline").text
    window.click("Show")
    culprit = window.wait_for(lambda: not window.busy and window.timeline.selection)
    assert culprit.name == "cudaMalloc" and culprit.area
    assert window.find(id="findings").texts == ["Notes on This Run"]
    assert "too small or too rare" in " ".join(window.pane.find(id="detail").texts)


def test_a_title_is_wrapped_and_not_cut_in_a_wider_font(screen, monkeypatch):
    wider = harness.GTK_SETTINGS.replace("Cantarell 11", "Monospace 14")
    monkeypatch.setattr(harness, "GTK_SETTINGS", wider)
    with harness.Window(screen, trace("train-kineto")) as window:
        window.click("Findings")
        findings = window.find(id="findings")
        line = findings.find("Notes on This Run").area.height
        assert findings.find("Too many small launches").area.height > 1.5 * line


def test_the_idle_track_and_the_split_of_a_box(window):
    window.open(trace("lock"))
    part = next(event for event in window.timeline.events if event.kind == "idle")
    window.click(part)
    assert window.timeline.selection.name == part.name == "pthread_mutex_lock"
    assert window.timeline.selection.kind == "osrt"

    window.key("Escape")
    gpu = window.timeline.rows[0].area
    window.drag(gpu.at(0.3), gpu.at(0.6))
    box = window.timeline.box
    beside = window.details.texts
    idle = box.end - box.start - ns(beside[beside.index("Busy Time") + 1])
    assert beside[beside.index("Why It Is Idle") + 1] == "pthread_mutex_lock"
    window.click(window.pane.find("Idle"))
    assert sum(ns(row["Idle Time"]) for row in window.pane.rows) == pytest.approx(idle, rel=0.01)

    window.click(window.details.find("pthread_mutex_lock"))
    selection = window.timeline.selection
    assert selection.kind == "osrt" and selection.start < box.end and selection.end > box.start


def test_hotspots(window):
    path = trace("train")
    samples = query(path, "SELECT start FROM events WHERE kind = 'sample'")
    window.open(path)
    window.click("Hotspots")
    assert count(window.find(id="chosen_node").text) == len(samples)

    graph = window.find(type="WplFlameGraph").area
    window.click((graph.x + 5, graph.y + 30))
    heaviest = count(window.find(id="chosen_node").text)
    window.key("Right")
    assert count(window.find(id="chosen_node").text) <= heaviest < len(samples)
    window.key("Return")
    assert window.timeline.selection.kind == "sample"
    window.key("Up")
    assert count(window.find(id="chosen_node").text) == len(samples)

    window.click("Top-Down")
    assert count(window.pane.rows[0]["Samples"]) == heaviest
    window.click("Bottom-Up")
    line = next(line for line in window.pane.lines if "▸" in line.text)
    folded = count(window.find(id="row_count").text)
    window.click(line)
    assert count(window.find(id="row_count").text) > folded
    window.key("Left")
    assert count(window.find(id="row_count").text) == folded

    window.click("Flame Graph")
    window.key("F6", "Escape", "Home")
    window.drag(window.timeline.ruler.at(0.3), window.timeline.ruler.at(0.6))
    box = window.timeline.box
    inside = [sample for sample in samples if box.start <= sample["start"] < box.end]
    assert count(window.find(id="chosen_node").text) == len(inside) < len(samples)


def test_stuck_threads_are_listed_only_for_a_hang(window, tmp_path):
    path = tmp_path / "hang.warpline"
    program = (sys.executable, "-S", TESTS / "diagnosis/hangs.py", "mutexes")
    with running("profile", "-o", path, *program) as process:
        wait_until(lambda: "deadlock" in warpline("analyze", f"{path}.part", check=False).stdout)
        process.terminate()
        process.wait(60)
    window.open(path).key("ctrl+1")
    window.click("Stuck Threads")
    assert len(window.pane.rows) == 2
    window.click(window.pane.lines[0], times=2)
    assert window.timeline.selection.name == "pthread_mutex_lock"

    window.open(trace("lock")).key("ctrl+1")
    assert window.all("Idle Causes") and not window.all("Stuck Threads")
