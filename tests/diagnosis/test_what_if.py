"""`warpline what-if` and `critical_path_sum`, on real traces and on ones with known answers."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.project import warpline
from support.simulated import Program
from support.traces import RECORDED_CHROME, RECORDED_NSYS, trace

MS = 1000  # in a PyTorch trace's µs


def what_if(*arguments):
    return json.loads(warpline("what-if", "-f", "json", *arguments).stdout)


def per_step(answer, field="predicted_ns"):
    return answer[field] / answer["steps"]


def gain_ms(*arguments):
    answer = what_if(*arguments)
    assert not answer["cant_tell"]
    return (answer["unprofiled_ns"] - answer["predicted_ns"]) / 1e6


def path_rows(path):
    return json.loads(warpline("stats", "-q", "-f", "json", "-r", "critical_path_sum", path).stdout)


def launch(name, time, start, duration, stream=7):
    link = {"correlation": time}
    return [
        ("cuda_runtime", "cudaLaunchKernel", time, 4, link),
        ("kernel", name, start, duration, link | {"stream": stream}),
    ]


def synchronize(start, end):
    return [("cuda_runtime", "cudaDeviceSynchronize", start, end - start, {"correlation": start})]


PUBLIC = ["cloverleaf-2024", "two-gpu-nccl-2026", "kineto-2021", "event-sync", "rocm-graph"]


@pytest.mark.parametrize("name", RECORDED_NSYS + RECORDED_CHROME + PUBLIC)
def test_the_edges_explain_a_real_run(name):
    answer = what_if("--rows=0", trace(name))
    assert not answer["cant_tell"]
    assert answer["replayed_ns"] == pytest.approx(answer["measured_ns"], rel=0.001)
    assert answer["modelled_ns"] == pytest.approx(answer["measured_ns"], rel=0.02)
    assert answer["predicted_ns"] == answer["unprofiled_ns"] <= answer["replayed_ns"]
    assert sum(limit["ns"] for limit in answer["limits"]) == answer["predicted_ns"]
    unexplained = sum(limit["ns"] for limit in answer["limits"] if limit["cause"] == "unexplained")
    assert unexplained <= 0.01 * answer["predicted_ns"]


def test_graphs_predict_the_program_that_has_them():
    predicted = what_if("--graphs", trace("tiny-kernels"))
    real = per_step(what_if(trace("graph")), "unprofiled_ns") / 100
    assert per_step(predicted) == pytest.approx(real, rel=0.1)
    assert predicted["next_limit"] == "kernel"


def test_instant_input_predicts_the_program_with_a_quick_loader():
    predicted = what_if("--instant-input", trace("train-slow-loader"))
    assert per_step(predicted) == pytest.approx(per_step(what_if(trace("train"))), rel=0.1)
    assert predicted["next_limit"] == "host"


def test_a_starved_program_gains_little_from_graphs():
    answer = what_if("--graphs", trace("train-slow-loader"))
    assert answer["predicted_ns"] > 0.8 * answer["unprofiled_ns"]
    assert answer["next_limit"] == "input"


@pytest.mark.parametrize(
    ("name", "cause", "culprit"),
    [
        ("healthy", "kernel", "filter<(int)900>"),
        ("lock", "lock", "pthread_mutex_lock"),
        ("serial-copy", "memory", "memcpy"),
        ("tiny-kernels", "cuda_call", "cudaLaunchKernel"),
        ("train-slow-loader", "input", "sem_clockwait"),
    ],
)
def test_the_critical_path_leads_with_the_planted_cause(name, cause, culprit):
    rows = path_rows(trace(name))
    assert rows[0]["Cause"] == cause
    assert culprit in rows[0]["Name"]
    total = sum(row["Total Time (ns)"] for row in rows)
    assert total == pytest.approx(what_if(trace(name))["measured_ns"], rel=0.001)


def test_modules_and_operators_of_a_real_model():
    path = trace("qwen-h100")
    (change,) = what_if("--operator=aten::addmm:2", path)["changes"]
    assert change["gpu_ns"] == pytest.approx(2_329_100, rel=0.03)  # by TraceLens's table
    assert gain_ms("--operator=aten::addmm:2", path) == pytest.approx(2.329 / 2, rel=0.1)
    assert gain_ms("--module=Qwen2MLP:2", path) > gain_ms("--module=Qwen2MLP_3:2", path) > 0


def test_a_line_is_its_kernels_and_its_host_time(pytorch_trace):
    events = [
        ("python_function", "/home/me/train.py(10): prepare", 1000, 20 * MS),
        ("python_function", "/home/me/train.py(30): solve", 21 * MS, 20),
        *launch("first", 900, 910, 10),
        *launch("gemm", 21 * MS + 5, 21 * MS + 11, 8 * MS),
        *synchronize(21 * MS + 30, 29 * MS + 14),
    ]
    path = pytorch_trace("a.json", events)
    assert gain_ms("--line=train.py:10:2", path) == pytest.approx(10, abs=0.05)
    assert gain_ms("--line=me/train.py:30:4", path) == pytest.approx(6, abs=0.05)
    assert warpline("what-if", "--line=rain.py:10:2", path, check=False).returncode == 2
    first, second, *_ = path_rows(path)
    assert (first["Cause"], first["File"], first["Line"]) == ("host", "/home/me/train.py", 10)
    assert (second["Cause"], second["Name"], second["Line"]) == ("kernel", "gemm", 30)


def two_streams(pytorch_trace, knows_event):
    """`last` follows 40 ms of `long` in its stream, and waits for 30 ms of `other` too."""
    wait = {"correlation": 130, "device": 0, "stream": 7, "context": 1}
    wait |= {"wait_on_stream": 8, "wait_on_cuda_event_record_corr_id": 120} if knows_event else {}
    events = [
        *launch("long", 100, 106, 40 * MS),
        *launch("other", 110, 116, 30 * MS, stream=8),
        ("cuda_runtime", "cudaEventRecord", 120, 2, {"correlation": 120}),
        ("cuda_runtime", "cudaStreamWaitEvent", 130, 2, {"correlation": 130}),
        ("cuda_sync", "Stream Wait Event", 130, 2, wait),
        *launch("last", 140, 40 * MS + 107, 10 * MS),
        *synchronize(150, 50 * MS + 110),
    ]
    return pytorch_trace("a.json", events)


def test_a_wait_for_an_event_holds_in_every_format(pytorch_trace, tmp_path):
    path = two_streams(pytorch_trace, knows_event=True)
    warpline("export", "-o", tmp_path / "a.sqlite", path)
    for source in (path, tmp_path / "a.sqlite"):
        assert gain_ms("--kernel=long:inf", source) == pytest.approx(10, abs=0.05)


def test_an_unknown_event_gives_no_answer_where_it_matters(pytorch_trace):
    path = two_streams(pytorch_trace, knows_event=False)
    assert gain_ms("--kernel=last:2", path) == pytest.approx(5, abs=0.05)
    answer = what_if("--kernel=long:inf", path)
    assert answer["predicted_ns"] is answer["next_limit"] is None
    assert "between 30.0 ms and 40.0 ms" in answer["cant_tell"][0]
    assert warpline("what-if", "--kernel=long:inf", path).stdout.startswith("Warpline can't tell.")


@pytest.mark.parametrize("has_ids", [True, False])
def test_nsys_names_the_recording_that_a_wait_was_for(tmp_path, has_ids):
    path = tmp_path / "train.sqlite"
    path.write_bytes(trace("train").read_bytes())
    with closing(sqlite3.connect(path)) as database:
        expected = database.execute(
            """SELECT s.correlationId, e.streamId, e.correlationId
            FROM CUPTI_ACTIVITY_KIND_SYNCHRONIZATION s JOIN CUPTI_ACTIVITY_KIND_CUDA_EVENT e
            USING (eventSyncId) ORDER BY 1"""
        ).fetchall()
        for table in () if has_ids else ("SYNCHRONIZATION", "CUDA_EVENT"):
            database.executescript(f"UPDATE CUPTI_ACTIVITY_KIND_{table} SET eventSyncId = NULL")
    query = """SELECT correlation, args ->> 'wait_on_stream' AS stream_id,
        args ->> 'wait_on_cuda_event_record_corr_id' AS record
        FROM events WHERE kind = 'sync' AND record ORDER BY 1"""
    rows = json.loads(warpline("query", "-f", "json", path, query).stdout)
    assert len(expected) == 196
    assert [tuple(row.values()) for row in rows] == expected


def test_no_rank_leaves_a_collective_before_the_last_has_come(pytorch_trace):
    """In each of 6 steps, the ranks compute for 10 and 30 ms and then reduce for 5."""
    paths = []
    for rank, (name, length) in enumerate([("quick", 10 * MS), ("slow", 30 * MS)]):
        events = []
        for step in range(6):
            time = MS + step * (35 * MS + 20)
            events += [("user_annotation", f"ProfilerStep#{step}", time, 35 * MS + 20)]
            events += launch(name, time + 1, time + 7, length)
            events += launch("ncclKernel_AllReduce", time + 8, time + 8 + length, 35 * MS - length)
            events += synchronize(time + 15, time + 35 * MS + 11)
        paths.append(pytorch_trace(f"rank-{rank}.json", events, rank))
    for change, step_ms in [
        ("--kernel=quick:2", 35),
        ("--kernel=slow:2", 20),
        ("--kernel=slow:inf", 15),
        ("--communication=5", 31),
    ]:
        assert per_step(what_if(change, *paths)) / 1e6 == pytest.approx(step_ms, abs=0.1), change
    assert "other ranks are not matched" in what_if("--communication=5", paths[0])["notes"][0]


@pytest.mark.parametrize("n_ranks", [1, 4])
def test_ranks_overlap_their_collectives_side_by_side(n_ranks, pytorch_trace):
    """Each computes for 10 ms and then reduces for 5, which could be hidden."""
    events = []
    for step in range(40):
        time = MS + step * (15 * MS + 20)
        events += [("user_annotation", f"ProfilerStep#{step}", time, 15 * MS + 20)]
        events += launch("gemm", time + 1, time + 7, 10 * MS)
        events += launch("ncclKernel_AllReduce", time + 8, time + 8 + 10 * MS, 5 * MS)
        events += synchronize(time + 15, time + 15 * MS + 11)
    paths = [pytorch_trace(f"{rank}.json", events, rank) for rank in range(n_ranks)]
    first = json.loads(warpline("analyze", "-f", "json", *paths).stdout)["findings"][0]
    assert first["rule"] == "exposed-communication"
    assert first["predicted_step_ns"] == pytest.approx(10e6, rel=0.03)


def test_lateness_passes_through_a_message_to_more_than_16_ranks(pytorch_trace):
    """Rank 19 computes for 30 ms, and sends to rank 18 in 1 ms. That one then computes for 2 ms,
    and the others for 10. All reduce for 5."""

    def step(rank, time):
        work = [("slow", 30, {})] if rank == 19 else [] if rank == 18 else [("quick", 10, {})]
        if rank >= 18:
            way = {"Collective name": "send" if rank == 19 else "recv", "Dst Rank": 37 - rank}
            work += [("ncclKernel_SendRecv", 31, way | {"Process Group Name": "0"})]
        work += [("after", 33, {})] * (rank == 18) + [("ncclKernel_AllReduce", 38, {})]
        events, start = [("user_annotation", f"ProfilerStep#{time}", time, 38 * MS + 40)], 0
        for i, (name, end, facts) in enumerate(work):
            call, kernel = launch(name, time + 1 + 5 * i, time + 20 + start, end * MS - start)
            events += [call, (*kernel[:4], kernel[4] | facts)]
            start = end * MS
        return events + synchronize(time + 18, time + 38 * MS + 24)

    times = range(MS, 200 * MS, 38 * MS + 40)
    paths = [
        pytorch_trace(f"{rank}.json", [each for time in times for each in step(rank, time)], rank)
        for rank in range(20)
    ]
    for change, step_ms in ("quick:2", 38), ("slow:2", 23), ("slow:inf", 15), ("after:inf", 36):
        answer = what_if(f"--kernel={change}", *paths)
        assert per_step(answer) / 1e6 == pytest.approx(step_ms, abs=0.1), change


def test_traces_that_lack_the_edges(pytorch_trace):
    kernels = [("kernel", "gemm", 100 * step, 50) for step in range(1, 9)]
    answer = what_if("--kernel=gemm:2", pytorch_trace("a.json", kernels))
    assert "lacks the launches of 100%" in answer["cant_tell"][0]
    assert answer["predicted_ns"] is None
    assert "next to no time in" in what_if("--range=decode:2", trace("lock"))["cant_tell"][0]
    no_gpu = warpline("what-if", pytorch_trace("b.json", [("cpu_op", "a", 1, 5)]), check=False)
    assert no_gpu.returncode == 2
    assert "no GPU work" in no_gpu.stderr


def test_the_text_gives_the_answer_and_the_next_limit():
    text = warpline("what-if", "--kernel=filter:2", trace("healthy")).stdout
    assert text.startswith("A step would take about 24")
    assert "1.99 times as fast" in text
    assert "What would limit it then: Kernel, for 9" in text


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--kernel=filter", "needs a pattern, a colon"),
        ("--kernel=:2", "needs a pattern, a colon"),
        ("--kernel=filter:2x", "needs a pattern, a colon"),
        ("--kernel=\udcff:2", "needs a pattern, a colon"),
        ("--kernel=filter:0", "0.001 or more"),
        ("--kernel=filter:-1", "0.001 or more"),
        ("--kernel=filter:nan", "0.001 or more"),
        ("--line=train.py:2", "a file, a line and a factor"),
        ("--line=train.py:0:2", "a file, a line and a factor"),
        ("--kernel=absent:2", "matches nothing"),
        ("--module=absent:2", "matches nothing"),
        ("--communication=2", "matches nothing"),
        ("--format=csv", "csv"),
    ],
)
def test_bad_options(option, words):
    result = warpline("what-if", option, trace("healthy"), check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


def test_factors_at_their_limits():
    slower = ["--kernel=*:0.001", "--range=*:0.001"] * 4
    assert what_if(*slower, trace("train"))["predicted_ns"] > 1e15
    answer = what_if("--kernel=*:inf", "--range=*:inf", trace("healthy"))
    assert 0 <= answer["predicted_ns"] < answer["measured_ns"] / 100
    assert answer["changes"][0]["factor"] is None


def test_a_last_step_without_its_host_time_is_left_out(tmp_path):
    run = Program()
    for _ in range(10):
        run.launch("gemm", "add", duration=100)
        run.download()
        run.compute(5 * MS)
    answer = what_if(run.save(tmp_path / "tail.json"))
    assert answer["steps"] == 9
    assert per_step(answer, "measured_ns") == pytest.approx(5.2e6, rel=0.02)
