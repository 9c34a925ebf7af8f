"""Folders, archives and standard input: each event counts once, and nothing old goes unsaid."""

import bz2
import gzip
import io
import json
import lzma
import os
import resource
import shutil
import sqlite3
import subprocess
import tarfile
import zipfile
from contextlib import closing

import pytest
from support.project import TESTS, WARPLINE, warpline
from support.traces import trace

from formats.reading import diagnostics, events, info, refusal, slice_at, tally, write_json


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def rank_bytes(rank, count=3):
    """Ranks differ in nothing but their number, which must be enough to tell them apart."""
    document = {
        "distributedInfo": {"rank": rank},
        "baseTimeNanoseconds": 1_700_000_000_000_000_000,
        "traceEvents": [slice_at(ts * 10) for ts in range(count)],
    }
    return json.dumps(document).encode()


def write_ranks(folder, ranks):
    folder.mkdir(exist_ok=True)
    for rank in ranks:
        (folder / f"{rank}.json").write_bytes(rank_bytes(rank))
    return [folder / f"{rank}.json" for rank in ranks]


def by_rank(*paths):
    return {int(rank): count for (rank,), count in tally(events(*paths), "rank").items()}


def make_older(path):
    os.utime(path, (path.stat().st_mtime - 100,) * 2)


def test_copies_count_once_and_are_named(tmp_path):
    write_ranks(tmp_path, [0, 1])
    copies = {"a.json.gz": gzip.compress, "b.zst": zstd, "c.json.xz": lzma.compress, "d": bytes}
    for name, pack in copies.items():
        (tmp_path / name).write_bytes(pack(rank_bytes(1)))
        make_older(tmp_path / name)
    assert by_rank(tmp_path) == {0: 3, 1: 3}
    warning = warpline("info", tmp_path).stderr
    assert all(str(tmp_path / name) in warning for name in copies)
    assert diagnostics(tmp_path) == {"copy_skipped": 4}


def test_traces_that_differ_in_one_name_both_count(tmp_path):
    for name in "ab":
        write_json(tmp_path / f"{name}.json", [slice_at(1), slice_at(2, name=name), slice_at(3)])
    assert info(tmp_path)["events"] == 6


def test_merges_count_once_however_they_overlap(tmp_path):
    ranks = write_ranks(tmp_path, [0, 1, 2, 3])
    warpline("import", *ranks[:2], "-o", tmp_path / "low")
    warpline("import", *ranks[1:3], "-o", tmp_path / "middle")
    assert by_rank(tmp_path) == dict.fromkeys(range(4), 3)
    for path in ranks:
        path.unlink()
    assert by_rank(tmp_path) == dict.fromkeys(range(3), 3)


def test_another_tool_s_merge_gives_way_to_its_ranks(tmp_path):
    merged = []
    for rank in range(2):
        own = [slice_at(rank + ts * 10) for ts in range(3)]
        write_json(tmp_path / f"rank{rank}.json", own)
        merged += [{**event, "pid": f"node{rank} 1"} for event in own]
    write_json(tmp_path / "merged.json", merged)
    assert by_rank(tmp_path) == {0: 3, 1: 3}


@pytest.mark.parametrize("name", ["lock", "train-kineto"])
def test_exports_give_way_to_their_report(name, tmp_path):
    warpline("import", trace(name), "-o", report := tmp_path / "run.warpline")
    warpline("export", "-o", tmp_path / "run.sqlite", report)
    warpline("export", "-o", tmp_path / "other.json.gz", report)
    middle = (about := info(report))["start_ns"] + about["duration_ns"] // 2
    warpline("export", "--range", f"{middle}/", "-o", tmp_path / "run.json", report)
    assert [each["path"] for each in info(tmp_path)["files"]] == [str(report)]
    assert info(tmp_path)["events"] == about["events"]


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("imported", [[1], [0, 1]])
def test_a_changed_trace_wins_over_its_import(imported, count, tmp_path):
    ranks = write_ranks(tmp_path, [0, 1])
    warpline("import", *(ranks[rank] for rank in imported), "-o", job := tmp_path / "job.warpline")
    ranks[1].write_bytes(rank_bytes(1, count))
    make_older(job)
    assert by_rank(tmp_path) == {0: 3, 1: count}
    assert str(job) in warpline("info", tmp_path).stderr
    assert str(ranks[1]) in warpline("info", job).stderr


@pytest.mark.parametrize("suffix", [".warpline", ".nsys-rep"])
def test_a_newer_recording_is_named(suffix, tmp_path):
    warpline("import", trace("lock"), "-o", report := tmp_path / f"run{suffix}")
    shutil.copy(TESTS / "capture/samples/wire-1.warpline.part", part := f"{report}.part")
    make_older(report)
    assert part in warpline("info", report).stderr
    assert part in warpline("info", tmp_path).stderr


def write_tar(path, members, mode="w:gz"):
    with tarfile.open(path, mode) as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("job.tar.gz", write_tar),
        ("job.tar", lambda path, members: write_tar(path, members, "w")),
        ("job.tar.xz", lambda path, members: write_tar(path, members, "w:xz")),
        ("job.zip", write_zip),
    ],
)
def test_an_archive_opens_as_a_folder(name, write, tmp_path):
    members = {
        "a/trace.json": rank_bytes(0),
        "b/trace.json.gz": gzip.compress(rank_bytes(1)),
        f"../../{tmp_path}/escaped.json.bz2": bz2.compress(rank_bytes(2)),
        "a/copy.json": rank_bytes(0),
        "a/._trace.json": b"\0\5",
        "notes.txt": b"hello",
    }
    write(path := tmp_path / name, members)
    assert by_rank(path) == by_rank(tmp_path) == dict.fromkeys(range(3), 3)
    assert info(path)["files"][1]["path"] == f"{path}/b/trace.json.gz"
    assert list(tmp_path.iterdir()) == [path]
    assert "cannot be the output" in refusal("import", "-f", "-o", path, path, status=2)


def test_a_damaged_archive_is_refused(tmp_path):
    write_tar(path := tmp_path / "job.tgz", {f"{rank}.json": rank_bytes(rank) for rank in (0, 1)})
    whole = path.read_bytes()
    for content in (whole[:-40], whole[:-8] + bytes(8)):
        path.write_bytes(content)
        assert "damaged or cut short" in refusal("info", path)
    write_tar(path, {"0.json": rank_bytes(0), "1.json": b""})
    assert f"{path}/1.json: the file is empty" in refusal("info", path)


def test_a_bomb_is_refused(tmp_path):
    (path := tmp_path / "run.zst").write_bytes(zstd(b"SQLite format 3\0") + zstd(bytes(2**24)) * 99)
    assert "250 times" in refusal("info", path)


@pytest.mark.parametrize("pack", [bytes, zstd])
@pytest.mark.parametrize("name", ["lock", "jax"])
def test_standard_input(name, pack, tmp_path):
    content = trace(name).read_bytes()
    content = pack(gzip.decompress(content) if name == "jax" else content)
    subprocess.run([WARPLINE, "import", "-"], input=content, cwd=tmp_path, check=True)
    assert tally(events(tmp_path / "stdin.warpline")) == tally(events(trace(name)))
    command = [WARPLINE, "info", "-f", "json", "-"]
    about = json.loads(subprocess.run(command, input=content, capture_output=True).stdout)
    assert (about["events"], about["files"][0]["path"]) == (info(trace(name))["events"], "-")


def test_traces_of_other_formats_are_named(tmp_path):
    write_ranks(tmp_path, [0])
    (tmp_path / "1.rpd").write_bytes(b"\n\0")
    assert "1.rpd" in warpline("info", tmp_path).stderr


def test_rows_in_a_write_ahead_log_count(tmp_path):
    shutil.copy(trace("lock"), path := tmp_path / "run.sqlite")
    path.chmod(0o644)
    kernels = info(path)["events_by_kind"]["kernel"]
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        for left in (kernels - 1, kernels - 2):
            database.execute("DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE rowid > ?", [left])
            before = {each: each.read_bytes() for each in tmp_path.iterdir()}
            assert info(path)["events_by_kind"]["kernel"] == left
            assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


def test_more_ranks_than_files_may_be_open(tmp_path):
    write_ranks(folder := tmp_path / "job", range(80))
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))}
    warpline("import", folder, "-o", tmp_path / "all", **limit)
    assert info(folder, **limit)["events"] == info(tmp_path / "all.warpline")["events"] == 240


@pytest.mark.parametrize("text", ["[0.5, 0.25]", '[\n  "cat",\n  "dog"\n]', "[[1, 2]]"])
def test_a_list_of_other_data_does_not_spoil_the_folder(text, tmp_path):
    write_ranks(tmp_path, [0, 1])
    (tmp_path / "labels.json").write_text(text)
    assert by_rank(tmp_path) == {0: 3, 1: 3}
    assert diagnostics(tmp_path)["file_not_imported"] == 1


def test_traces_in_a_subfolder_are_named_as_skipped(tmp_path, pytorch_trace):
    (tmp_path / "node-1").mkdir()
    pytorch_trace("rank-0.json", [("kernel", "solve", 10, 5)])
    pytorch_trace("node-1/rank-1.json", [("kernel", "solve", 10, 5)])
    (tmp_path / "node-1/notes.json").write_text("not a trace")
    said = warpline("info", tmp_path).stderr
    assert "subfolders" in said and "node-1/rank-1.json" in said and "notes" not in said
