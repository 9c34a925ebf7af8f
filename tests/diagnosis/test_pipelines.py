"""Frames that the host prepares, and the GPU takes in, filters and sends back, in microseconds."""

import pytest
from support.findings import analyze
from support.simulated import Program

N_FRAMES = 60


def pipeline(path, n_buffers, preparation):
    run = Program()
    for frame in range(N_FRAMES):
        stream = 7 + frame % n_buffers
        with run.range("frame"):
            run.call("cudaStreamSynchronize", max(4, run.free_at.get(stream, 0) - run.now + 2))
            run.compute(preparation)
            run.upload(600, stream)
            run.events[-1]["args"]["bytes"] = 32 << 20
            run.launch("blur", "sharpen", "scale", duration=160, stream=stream)
            run.call("cudaMemcpyAsync")
            run.queue("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 600, stream)
            run.events[-1]["args"]["bytes"] = 32 << 20
    run.synchronize()
    return analyze(run.save(path / f"{n_buffers}.json")), run.now * 1000 / N_FRAMES


def overlap_finding(result):
    return next((f for f in result["findings"] if f["rule"] == "copy-not-overlapped"), None)


def test_one_stream_is_told_to_use_a_second(tmp_path):
    result, _ = pipeline(tmp_path, 1, preparation=100)
    assert "second stream" in overlap_finding(result)["cure"]


def test_two_streams_are_told_to_add_a_buffer_and_that_works(tmp_path):
    result, _ = pipeline(tmp_path, 2, preparation=1000)
    finding = overlap_finding(result)
    assert "Add a buffer" in finding["cure"] and "second stream" not in finding["cure"]
    fixed, step = pipeline(tmp_path, 3, preparation=1000)
    assert overlap_finding(fixed) is None
    assert finding["predicted_step_ns"] == pytest.approx(step, rel=0.1)


def test_a_slow_host_gets_no_advice_on_copies(tmp_path):
    assert overlap_finding(pipeline(tmp_path, 2, preparation=1800)[0]) is None
