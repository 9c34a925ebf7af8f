"""The collector measures the padding of uploads, and tells those that repeat."""

import json
import random
import sys
from pathlib import Path

from capture.recording import record

PROGRAM = Path(__file__).parent / "programs/uploads.py"


def measure(folder, stand_in, batches, *options, code="q", variables=""):
    command = [sys.executable, "-S", PROGRAM, stand_in, code, folder / "batches.json"]
    command[-1].write_text(json.dumps(batches))
    report = record(folder, *options, "-e", f"WARPLINE_CUPTI={stand_in}{variables}", *command)
    assert len(report.events("kind = 'api'")) == len(batches)
    return [list(look["args"].values()) for look in report.events("name = 'Looking at an upload'")]


def padded(lengths, filler=0, width=64):
    return [list(range(5, 5 + length)) + [filler] * (width - length) for length in lengths]


def test_rows_are_measured_whatever_fills_them_and_on_either_side(tmp_path, stand_in):
    batches = [
        padded([10, 20, 30]),
        padded([10, 20, 30], filler=50256),
        [row[::-1] for row in padded([10, 20, 30])],
        [[1] * length + [0] * (64 - length) for length in (10, 20, 30)],
        padded([64, 16, 16]),
    ]
    expected = [[3, 512, 240, 160]] * 4 + [[3, 512, 512, 256]]
    assert measure(tmp_path, stand_in, batches) == expected


def test_narrower_elements_are_measured_in_bytes(tmp_path, stand_in):
    batch = padded([10, 30, 20, 20], filler=1, width=128)
    assert measure(tmp_path, stand_in, [batch], code="i") == [[4, 512, 120, 80]]


def test_other_data_has_no_padding(tmp_path, stand_in):
    chance = random.Random(1)
    one_hot = [[int(i == hot) for i in range(64)] for hot in (7, 20, 33, 50)]
    dense = [[chance.randrange(1000) for _ in range(256)]]
    assert measure(tmp_path, stand_in, [one_hot, dense, [[1] * 256], []]) == [[], [0], [], []]


def test_managed_memory_is_not_read(tmp_path, stand_in):
    assert measure(tmp_path, stand_in, [padded([10, 20])], variables=",ALL_MANAGED=1") == [[]]


def test_without_pytorchs_context_nothing_is_read(tmp_path, stand_in):
    assert measure(tmp_path, stand_in, [padded([10, 20])], "--pytorch=none") == []


def test_an_upload_is_compared_with_the_last_of_its_size(tmp_path, stand_in):
    first, second = ([list(range(start, start + 8192))] for start in (0, 1))
    longer, sparse = [list(range(9000))], [[0] * 4000 + [7] + [0] * 4191]
    batches = [first, longer, first, second, second, sparse, sparse]
    assert measure(tmp_path, stand_in, batches) == [[0], [0], [0, 1], [0, 0], [0, 1], [], []]
