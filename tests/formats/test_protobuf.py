"""What Perfetto's traces and XPlane files share: packing, cuts, damage and limits."""

import gzip
import lzma
import subprocess
import zlib

import pytest
from support import perfetto_traces as traces
from support.project import WARPLINE
from support.protobuf import encode, varint, with_length
from support.xplane_files import plane, small_space

from formats.reading import cap_memory, diagnostics, events, info, refusal, tally, write_json


def zstd(data):
    return subprocess.check_output(["zstd", "-c"], input=data)


def instants(count):
    """Each is a packet of its own."""
    return [
        encode("Trace", {"packet": {"timestamp": time, "track_event": {"type": 3, "name": "a"}}})
        for time in range(count)
    ]


def message_of(path, name):
    return next(each["message"] for each in info(path)["diagnostics"] if each["name"] == name)


@pytest.mark.parametrize("write", [traces.sdk_trace, small_space])
def test_compressed_or_piped_under_any_name(write, tmp_path):
    (plain := tmp_path / "plain").write_bytes(write())
    expected = tally(events(plain))
    for pack in (gzip.compress, lzma.compress):
        (path := tmp_path / pack.__module__).write_bytes(pack(write()))
        assert tally(events(path)) == expected
    subprocess.run([WARPLINE, "import", "-"], input=zstd(write()), cwd=tmp_path, check=True)
    assert tally(events(tmp_path / "stdin.warpline")) == expected


def test_packets_compressed_within_the_file(tmp_path):
    first, second, third = (b"".join(instants(9)[start::3]) for start in range(3))
    packed = encode("Trace", {"packet": {"zstd_compressed_packets": zstd(second)}})
    (path := tmp_path / "trace").write_bytes(traces.deflated(first) + packed + third)
    assert [row["start"] for row in events(path)] == list(range(9))
    broken = encode("Trace", {"packet": {"compressed_packets": zlib.compress(first)[:-9]}})
    path.write_bytes(third + broken + traces.deflated(traces.deflated(first)))
    assert (info(path)["events"], diagnostics(path)) == (3, {"message_damaged": 2})
    assert "cannot be unpacked" in message_of(path, "message_damaged")


def test_a_folder_of_ranks_among_other_protobuf(tmp_path):
    for rank in range(2):
        (tmp_path / f"rank{rank}.pftrace").write_bytes(b"".join(instants(6)[rank::2]))
    node = with_length(1, b"conv") + with_length(2, b"Conv2D") + with_length(6, b"debug")
    (tmp_path / "graph.pb").write_bytes(with_length(1, node))
    (tmp_path / "tokenizer.model").write_bytes(with_length(1, with_length(1, b"<s>") + b"\x18\3"))
    (tmp_path / "notes.txt").write_text("\n\n@ Plain text, after empty lines.\n")
    (tmp_path / "log.txt").write_text("\n\n2026-12-31 step 1\n")
    (tmp_path / "weights.bin").write_bytes(b"\n\3@\1\xff\xff\7")
    write_json(tmp_path / "config.json", {"layers": 2})
    assert [file["path"] for file in info(tmp_path)["files"]] == [
        str(tmp_path / f"rank{rank}.pftrace") for rank in range(2)
    ]
    for name in ("graph.pb", "tokenizer.model", "notes.txt", "log.txt"):
        assert "this is not a Warpline report" in refusal("info", tmp_path / name)


def test_a_cut_anywhere_in_a_packet(tmp_path):
    packets = instants(3)
    for size in range(1, len(packets[2]), 2):
        (path := tmp_path / f"{size}").write_bytes(packets[0] + packets[1] + packets[2][:size])
        about = info(path)
        assert (about["events"], about["diagnostics"][0]["name"]) == (2, "file_cut_short")
    (path := tmp_path / "first.pftrace").write_bytes(packets[0][:-1])
    assert "first.pftrace: it is cut short, before any event" in refusal("info", path)


def test_a_cut_compressed_file(tmp_path):
    packed = gzip.compress(b"".join(instants(5000)))
    (path := tmp_path / "trace.pftrace.gz").write_bytes(packed[: len(packed) // 2])
    assert 2000 < info(path)["events"] < 3000
    assert diagnostics(path) == {"file_cut_short": 1}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (b"\0\0\0", "a field has no valid number or type"),
        (b"\x0f\1", "a field has no valid number or type"),
        (b"\x08" + b"\xff" * 11 + b"\0", "a number has more than 64 bits"),
    ],
)
def test_damage_names_its_place_and_cause(damage, cause, tmp_path):
    first, second = instants(2)
    path = tmp_path / "trace.pftrace"
    for middle, name, count in [
        (damage, "protobuf_damaged", 1),
        (with_length(1, with_length(11, damage)), "message_damaged", 2),
    ]:
        path.write_bytes(first + middle + second)
        assert (info(path)["events"], diagnostics(path)) == (count, {name: 1})
        assert message_of(path, name).endswith(f": byte {len(first)}, {cause}")
    for name in ("trace.pftrace", "host.xplane.pb"):
        (tmp_path / name).write_bytes(damage + first)
        message = refusal("info", tmp_path / name)
        assert f"{name}: it is damaged at byte 0, before any event: {cause}" in message


def test_a_length_beyond_its_message(tmp_path):
    line = encode("XLine", {"events": {"metadata_id": 1}}) + b"\x22\x7f"
    host = plane("/host:CPU", []) | {"lines": line}
    (path := tmp_path / "host.xplane.pb").write_bytes(encode("XSpace", {"planes": host}))
    assert info(path)["events"] == 1
    assert "runs past the end of its message" in message_of(path, "protobuf_damaged")
    (path := tmp_path / "trace.pftrace").write_bytes(
        instants(1)[0] + b"\n" + varint(1 << 40) + b"@"
    )
    assert info(path, preexec_fn=cap_memory)["diagnostics"][0]["name"] == "protobuf_damaged"


def test_limits(tmp_path):
    with open(path := tmp_path / "large.pftrace", "wb") as file:
        file.write(b"\n" + varint(129 << 20))
        file.truncate(130 << 20)
    assert "the message at byte 0 is longer than 128 MB" in refusal("info", path)

    padding = encode("Trace", {"packet": {"ftrace_events": bytes(4 << 20)}})
    path.write_bytes(encode("Trace", {"packet": {"zstd_compressed_packets": zstd(padding)}}) * 40)
    assert "unpacks to more than 250 times" in refusal("info", path, preexec_fn=cap_memory)

    nested = 1
    for _ in range(120):
        nested = [nested]
    out = traces.Sequence()
    out.event(traces.INSTANT, None, 1, "deep", None, {"list": nested})
    out.event(traces.INSTANT, None, 2, "wide", None, {str(key): key for key in range(5000)})
    path.write_bytes(bytes(out))
    assert diagnostics(path) == {"arguments_dropped": 2}
    assert len(events(path)[1]["args"]) == 4096


def test_damage_far_into_a_file(tmp_path):
    """There, packets are decoded ahead on another thread."""
    packets = instants(12_000)
    before = b"".join(packets[:6000])
    damaged = with_length(1, with_length(11, with_length(4, b"\x0f")))
    (path := tmp_path / "trace").write_bytes(before + damaged + b"".join(packets[6000:]))
    assert info(path)["events"] == len(packets)
    assert f": byte {len(before)}, " in message_of(path, "message_damaged")
