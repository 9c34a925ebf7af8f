"""NVTX's payload extension, and the names that NVTX gives to categories and streams."""

import pytest

from capture.conftest import program
from capture.recording import record


@pytest.fixture
def payloads():
    return program("payloads")


def by_name(report):
    return {event["name"]: event for event in report.events("kind = 'nvtx'")}


def test_every_call_opens_or_closes_its_range(tmp_path, payloads):
    report = record(tmp_path, payloads, "ranges")
    assert report.result.stdout == "1 1 1 -1\n"
    events = by_name(report)
    assert list(events) == ["outer", "inner", "both ends", "first", "renamed", "mark", "last"]
    outer, inner, both, first, renamed, mark, last = events.values()
    assert inner["end"] <= both["start"] <= both["end"] <= outer["end"] <= first["start"]
    assert first["end"] <= renamed["start"] <= renamed["end"] <= mark["start"]
    assert (outer["args"], inner["args"]) == ({"payload": "inner"}, {})
    assert both["args"] == {"n": 3, "n (2)": 4}
    assert renamed["args"] == mark["args"] == {"category": 5, "category_name": "loading"}
    assert first["args"]["n"] == 4
    assert first["args"]["start_tid"] == outer["tid"] != first["args"]["end_tid"]
    assert last["args"] == {"category": 5, "category_name": "默认"}
    assert "nvtx_payload_incomplete" not in report.diagnostics()


def test_fields_become_arguments(tmp_path, payloads):
    report = record(tmp_path, payloads, "types")
    assert {name: event["args"] for name, event in by_name(report).items()} == {
        "scalars": {
            "small": -3,
            "large": 2**64 - 1,
            "half": 2**-24,
            "brain": -2.5,
            "real": 0.5,
            "longest": 1.25,
            "operation": "None",
            "other": 7,
            "mode": "Read|Write",
            "field 10": "kept",
        },
        "packed": {"a": 1, "b": 2},
        "compounds": {
            "embedded": "full",
            "wide": "😀",
            "shape": [8, 16],
            "device": 64,
            "rank": 2,
            "which": 1,
            "either": {"real": 2.5},
            "points": [{"x": 1, '"y"': 2}, {"x": 3, '"y"': 4}],
        },
        "several": {
            "count": 3,
            "items": [4, 5, 6],
            "text": "ab",
            "after": 9,
            "payload": "01fe",
            "payload (2)": [8, 16],
        },
    }
    assert "nvtx_payload_incomplete" not in report.diagnostics()


def test_malformed_payloads_cost_only_their_values(tmp_path, payloads):
    report = record(tmp_path, payloads, "malformed")
    assert report.result.stdout == "0 0 0 0 1\n"
    events = report.events("kind = 'nvtx'")
    assert [event["args"] for event in events[:4]] == [{"good": 1}, {}, {}, {}]
    assert events[3]["end"] <= events[4]["start"]
    assert len(events) == 5004
    assert report.diagnostics()["nvtx_payload_incomplete"]["count"] >= 4


def test_long_texts_are_cut_without_a_warning(tmp_path, payloads):
    report = record(tmp_path, payloads, "long")
    arguments = by_name(report)["long"]["args"]
    assert arguments.pop("after") == 7
    assert [text.lstrip("文") for text in arguments.values()] == ["…"] * 3
    assert all(len(text) > 300 for text in arguments.values())
    assert report.diagnostics()["nvtx_payload_text_cut"]["severity"] == "info"
    assert "Warning" not in report.result.stderr


def test_a_schema_from_before_the_capture(tmp_path, payloads):
    events = by_name(record(tmp_path, "-c", "nvtx", "-p", "go@lib", payloads, "late"))
    assert (events["open"]["args"], events["within"]["args"]) == ({"n": 3}, {"n": 4})


def test_an_open_range_keeps_its_arguments_through_a_kill(tmp_path, payloads):
    report = record(tmp_path, payloads, "killed", check=False)
    assert [(e["name"], e["args"]) for e in report.events("kind = 'nvtx' AND unfinished")] == [
        ("open", {"n": 3}),
        ("go", {}),
    ]


def test_a_stream_has_the_last_name_that_it_was_given(tmp_path, payloads, stand_in):
    report = record(tmp_path, "-e", f"WARPLINE_CUPTI={stand_in}", payloads, "streams", stand_in)
    assert report.column("SELECT name FROM tracks WHERE type = 'stream'") == ["计算"]
