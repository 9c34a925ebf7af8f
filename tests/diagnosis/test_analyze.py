import collections
import csv
import io
import json
import os
import re
import resource
import shutil
import sqlite3
import tarfile

import pytest
from support.findings import HABITS, WORKLOADS, analyze, check_habit, check_workload, rules
from support.project import OUTSIDE_TRACES, SANITIZED, TESTS, warpline
from support.traces import ALL, trace

# Span, busy, kernel, copy and overlap time, worked out from the exports' own tables.
FIGURES = {
    "serial-copy": (289466261, 173893887, 9718363, 164154596, 0),
    "double-buffer": (61157299, 27948528, 9805464, 27096942, 8974518),
    "tiny-kernels": (12951687, 2099817, 2079112, 0, 0),
    "graph": (4093772, 1923139, 1901891, 0, 0),
    "lock": (193338232, 9732570, 9711578, 0, 0),
    "alloc-churn": (17290547, 9949342, 9725022, 0, 0),
    "healthy": (98655747, 97070078, 97049118, 0, 0),
    "train": (294689331, 38174217, 36891602, 1020440, 0),
    "train-slow-loader": (579305113, 38166931, 36861629, 1043992, 0),
}


@pytest.mark.parametrize("name", WORKLOADS)
def test_workloads(name):
    check_workload(name, trace(name))
    [gpu] = analyze(trace(name))["gpus"]
    keys = ("span_ns", "busy_ns", "kernel_ns", "copy_ns", "overlap_ns")
    assert tuple(gpu[key] for key in keys) == FIGURES[name]


@pytest.mark.parametrize("name", WORKLOADS)
def test_warplines_own_captures_of_the_workloads(name):
    check_workload(name, TESTS / f"capture/reports/{name}.warpline")


@pytest.mark.parametrize("rule", HABITS)
def test_a_real_program_for_each_other_rule_and_its_cure(rule, tmp_path):
    with tarfile.open(TESTS / "traces/habits.tar.xz") as archive:
        for cured, name in [(False, f"{rule}.warpline"), (True, f"{rule}-cured.warpline")]:
            (tmp_path / name).write_bytes(archive.extractfile(name).read())
            check_habit(rule, cured, tmp_path / name)


def test_a_first_step_that_starts_the_gpu_up_is_no_slow_step():
    assert "slow-steps" not in rules(analyze(TESTS / "capture/reports/short-lock.warpline"))


def test_slow_graph_launches_get_a_note_and_no_finding():
    result = analyze(TESTS / "capture/reports/graph.warpline")
    assert rules(result) == [] and "--cuda-graph-trace=graph" in result["notes"][0]
    assert result["headline"].endswith(
        "GPU busy 32% (about 100% without the profiler) · No findings"
    )
    assert "Recording slows the host down" in result["notes"][1]


@pytest.mark.parametrize(
    ("call", "cause", "reason"),
    [
        ("cudaMalloc", "during cudaMalloc", "too small or too rare"),
        (None, "before work whose launch was not recorded", "No rule covers 3.00 ms"),
    ],
)
def test_one_idle_gpu_among_busy_ones_is_named(pytorch_trace, call, cause, reason):
    events = [("kernel", "solve", 0, 5000, {"device": device}) for device in (0, 2, 3)]
    events += [("kernel", "solve", 0, 1000, {"device": 1})]
    events += [("kernel", "solve", 4000, 1000, {"device": 1, "correlation": 1})]
    if call:
        events += [("cuda_runtime", call, 1000, 2999)]
        events += [("cuda_runtime", "cudaLaunchKernel", 3999, 1, {"correlation": 1})]
    result = analyze(pytorch_trace("idle.json", events))
    place = "GPUs busy 85% · No cause found · GPU 1"
    assert result["headline"] == f"{place} · Idle for 3.00 ms {cause}"
    assert rules(result) == [] and reason in " ".join(result["notes"])


@pytest.mark.parametrize("name", ["healthy", "double-buffer"])
def test_a_gpu_that_is_busy_after_its_warm_up_needs_no_explanation(name):
    assert analyze(trace(name))["headline"].endswith(" · No findings")


@pytest.mark.parametrize("name", sorted(set(ALL) - set(WORKLOADS)))
def test_other_traces(name):
    expected = {
        "train-kineto": "launch-bound",
        "jax": "launch-bound",
        "saxpy-mpi-2022": "host-bound",
        "two-gpu-nccl-2026": "exposed-communication",
        "rank-0": "host-bound",
        "rank-1": "host-bound",
    }
    assert rules(analyze(trace(name)))[:1] == ([expected[name]] if name in expected else [])


@pytest.mark.parametrize("name", ["lock", "train-slow-loader", "serial-copy"])
def test_findings_do_not_rest_on_the_examples_names(name, tmp_path):
    renamed = shutil.copy(trace(name), tmp_path)
    with sqlite3.connect(renamed) as database:
        database.executescript(
            """
            UPDATE NVTX_EVENTS SET text = 'x' || hex(text) || 'x' WHERE text IS NOT NULL;
            UPDATE StringIds SET value = 'x' || id || 'x' WHERE id IN (
              SELECT textId FROM NVTX_EVENTS
              UNION SELECT shortName FROM CUPTI_ACTIVITY_KIND_KERNEL
              UNION SELECT demangledName FROM CUPTI_ACTIVITY_KIND_KERNEL);
            """
        )
    database.close()
    before, after = analyze(trace(name)), analyze(renamed)
    assert after["gpus"][0]["costs_ns"] == before["gpus"][0]["costs_ns"]
    assert after["headline"] != before["headline"]


def test_the_largest_idle_cause_keeps_its_call_and_range():
    top = analyze(trace("lock"))["gpus"][0]["idle"][0]
    assert (top["cause"], top["name"], top["range"]) == (
        "blocked",
        "pthread_mutex_lock",
        "next batch",
    )
    assert top["ns"] == pytest.approx(179.1e6, rel=0.001)


def test_the_autograd_thread_waits_for_the_main_thread_and_not_for_input():
    result = analyze(trace("train"))
    waits = [part for part in result["gpus"][0]["idle"] if part["name"] == "pthread_cond_wait"]
    assert waits[0]["waited_for_tid"] == 755
    assert "input-starved" not in rules(result)


def profiler_time(result):
    """By name, for each GPU."""
    times = [collections.Counter() for _ in result["gpus"]]
    for gpu, by_name in zip(result["gpus"], times, strict=True):
        for part in gpu["idle"]:
            if part["cause"] == "profiler":
                by_name[part["name"]] += part["ns"]
    return times


def test_pytorchs_own_overhead_is_not_the_programs():
    result = analyze(trace("train-kineto"))
    assert profiler_time(result) == [{"Activity Buffer Request": 2_556_345}]
    assert "NllLossBackward0" not in str(result["findings"])


def write_stall(pytorch_trace, overhead, meanwhile=(), rank=None):
    """Ten steps that keep the GPU busy, of which the sixth begins with 4 ms of `overhead`."""
    events = list(meanwhile)
    for step in range(10):
        start, stall = 1000 * step + 4000 * (step > 5), 4000 * (step == 5)
        launch = {"correlation": step + 1}
        events += [
            ("user_annotation", "step", start, 1000 + stall),
            ("cuda_runtime", "cudaLaunchKernel", start + stall, 5, launch),
            ("kernel", "solve", start + stall + 6, 990, launch),
        ]
    path = pytorch_trace(f"stall-{rank}.json", events, rank)
    content = json.loads(path.read_text())
    if overhead:
        where = {"pid": -1, "tid": 0, "ts": 5000, "dur": 4000}
        content["traceEvents"].append({"ph": "X", "cat": "overhead", "name": overhead, **where})
    path.write_text(json.dumps(content))
    return path


@pytest.mark.parametrize(
    "meanwhile",
    [[], [("cpu_op", "aten::add", 5020, 3900)], [("cuda_runtime", "cudaMalloc", 5000, 4000)]],
    ids=["own code", "an operator on a skewed clock", "a call"],
)
def test_a_step_that_the_profiler_held_is_no_finding(pytorch_trace, meanwhile):
    result = analyze(write_stall(pytorch_trace, "Activity Buffer Request", meanwhile))
    assert profiler_time(result) == [{"Activity Buffer Request": 4_000_000}]
    assert rules(result) == []


@pytest.mark.parametrize(
    ("overhead", "meanwhile"),
    [
        ("Buffer Flush", [("cpu_op", "aten::add", 7000, 10)]),
        ("Buffer Flush", [("python_function", "<built-in function sleep>", 5000, 4000)]),
        ("Lazy Function Loading", [("cuda_runtime", "cudaFuncGetAttributes", 5000, 4000)]),
    ],
    ids=["the thread went on", "it slept", "the driver's work"],
)
def test_overhead_that_did_not_hold_the_thread(pytorch_trace, overhead, meanwhile):
    result = analyze(write_stall(pytorch_trace, overhead, meanwhile))
    assert profiler_time(result) == [{}] and "No findings" not in result["headline"]


def test_overhead_holds_only_its_own_rank(pytorch_trace):
    files = [write_stall(pytorch_trace, name, rank=i) for i, name in enumerate([None, "Resource"])]
    assert profiler_time(analyze(*files)) == [{}, {"Resource": 4_000_000}]


def test_lazy_loading_is_the_calls_time():
    for path in (trace("graph"), TESTS / "capture/reports/double-buffer.warpline"):
        assert profiler_time(analyze(path)) == [{}]


def test_start_up_and_warm_up_are_no_findings():
    result = analyze(trace("double-buffer"))
    [gpu] = result["gpus"]
    assert gpu["idle"][0]["name"] == "cudaHostAlloc" and gpu["warm_up_ns"] > gpu["idle"][0]["ns"]
    assert gpu["start_up_ns"] > 400e6
    assert rules(result) == [] and "cudaHostAlloc" in result["notes"][0]


def step_of(path):
    """The mean steady step, as it was recorded."""
    result = analyze(path)
    return result["gpus"][0]["steady_ns"] / result["steps"]["count"]


@pytest.mark.parametrize(
    ("slow", "fixed", "steps_per_fixed_step"),
    [("train-slow-loader", "train", 1), ("tiny-kernels", "graph", 100)],
)
def test_gains_against_the_fixed_program(slow, fixed, steps_per_fixed_step):
    result = analyze(trace(slow))
    first, real = result["findings"][0], step_of(trace(fixed)) / steps_per_fixed_step
    assert first["max_gain_ns"] / result["steps"]["count"] >= step_of(trace(slow)) - real
    assert first["predicted_step_ns"] == pytest.approx(real, rel=0.2)


def captured(name):
    kept = TESTS / f"capture/reports/{name}.warpline"
    path = kept if kept.exists() else OUTSIDE_TRACES / f"captured/{name}.warpline"
    return path if path.exists() else pytest.skip(f"{name} is not beside the checkout")


@pytest.mark.parametrize(
    ("name", "rule", "words", "slow_ms", "fixed_ms"),
    [
        ("cupy-round-trip", "host-round-trip", "67.1 MB|CuPy's own", 34.3, 0.56),
        ("gil", "lock-contention", "held by thread 1457", 57.9, 18.2),
        ("checkpoint", "checkpoint", "3 times in 104 steps|async_save", 32.77, 15.99),
    ],
)
def test_real_programs_without_pythons_frames(name, rule, words, slow_ms, fixed_ms):
    """The times are those of a step without a profiler."""
    result = analyze(captured(name))
    first = result["findings"][0]
    assert first["rule"] == rule and set(rules(result)[1:]) <= {"launch-bound"}
    assert all(word in first["summary"] + first["cure"] for word in words.split("|"))
    assert first["predicted_step_ns"] == pytest.approx(fixed_ms * 1e6, rel=0.35)
    assert first["max_gain_ns"] / result["steps"]["count"] >= (slow_ms - fixed_ms) * 1e6


def test_a_healthy_training_loop_has_no_finding():
    path = OUTSIDE_TRACES / "captured/healthy.warpline"
    assert rules(analyze(path if path.exists() else pytest.skip("it is not here"))) == []


def test_a_stragglers_cause_ranks_above_the_wait_for_it():
    (first,) = analyze(captured("two-ranks"))["findings"]
    assert "sleeps for 30.0 ms a step" in first["summary"]


def public(name):
    path = OUTSIDE_TRACES / f"public/{name}.json.gz"
    return analyze(path if path.exists() else pytest.skip(f"{name} is not beside the checkout"))


def test_latency_between_queued_kernels_is_no_finding():
    assert "launch-bound" not in rules(public("qwen-h100"))


@pytest.mark.parametrize("name", ["fsdp-polling", "ddp-collectives"])
def test_advice_fits_collectives_that_have_their_stream(name):
    result = public(name)
    assert not {"excess-sync", "busy-wait"} & set(rules(result))
    assert "on a stream of its own" not in str(result["findings"])


def test_advice_names_only_the_framework_in_use():
    for name in ("serial-copy", "tiny-kernels", "alloc-churn", "jax"):
        assert not re.search(
            "[Tt]orch|DataLoader|pin_memory", str(analyze(trace(name))["findings"])
        )


def test_advice_for_launches_fits_what_the_trace_shows():
    assert "one jitted function already" in analyze(trace("jax"))["findings"][0]["cure"]
    for name in ("train", "train-kineto"):
        cure = analyze(trace(name))["findings"][0]["cure"]
        assert "CUDA graph" in cure and "loop" not in cure


def test_a_server_in_eager_mode_is_told_so():
    assert "enforce_eager" in public("vllm-eager-b200")["findings"][0]["cure"]


def test_communication_that_a_late_host_exposes_comes_last():
    *_, last = public("ddp-collectives")["findings"]
    assert last["rule"] == "exposed-communication" and last["after_other_fixes"]
    assert "had launched nothing" in last["summary"]
    assert last["cost_ns"] == pytest.approx(39.6e6, rel=0.01)


@pytest.mark.parametrize("name", ["rank-0", "fsdp-polling"])
def test_no_gain_is_predicted_where_the_trace_lacks_edges(name):
    assert {each["predicted_gain_ns"] for each in public(name)["findings"]} == {None}


def test_a_gain_is_told_against_the_step_that_it_is_of():
    env = {key: value for key, value in os.environ.items() if key != "COLUMNS"}
    headline, finding, *_ = warpline("analyze", trace("jax"), env=env).stdout.split("\n\n")
    assert headline.startswith("10 steps of 761 µs (mean 911 µs)") and headline.endswith("98%)")
    assert max(map(len, finding.splitlines())) <= 100
    assert re.search(
        r"about 7\d\d µs of each 8\d\d µs step \(the mean, without the profiler\)\.",
        " ".join(finding.split()),
    )


def test_without_launches_the_gain_is_only_bounded(pytorch_trace):
    events = []
    for start in range(0, 20000, 2000):
        events += [
            ("kernel", "solve", start, 1000),
            ("kernel", "ncclKernel_AllReduce", start + 1000, 1000),
        ]
    path = pytorch_trace("kernels.json", events)
    (finding,) = analyze(path)["findings"]
    assert finding["predicted_gain_ns"] is None and finding["max_gain_ns"] >= 9e6
    assert "can't tell what the fix saves" in warpline("analyze", path).stdout


def test_only_three_findings_are_printed_at_first(pytorch_trace):
    events = []
    for step in range(10):
        start, launch = step * 4200, {"correlation": step + 1}
        events += [
            ("python_function", "<built-in function sleep>", start, 1000),
            ("python_function", "<built-in function read>", start + 2000, 1000),
            ("cuda_runtime", "cudaMalloc", start + 1000, 1000),
            ("user_annotation", "enumerate(DataLoader)#_SingleProcess", start + 3000, 1000),
            ("cuda_runtime", "cudaLaunchKernel", start + 4000, 5, launch),
            ("kernel", "solve", start + 4010, 100, launch),
        ]
    path = pytorch_trace("many.json", events)
    first, every = (warpline("analyze", *more, path).stdout for more in ([], ["--all-findings"]))
    assert len(analyze(path)["findings"]) == 4
    assert "\n3. " in first and "\n4. " not in first and "--all-findings" in first
    assert "\n4. " in every and re.search(r"saves about \S+ .s of each \S+ ms step", first)


def test_backward_kernels_count_in_their_range():
    result = analyze(trace("train"))
    ranges = {each["name"]: each for each in result["ranges"]}
    assert ranges["backward"]["ns"] > 2 * ranges["forward"]["ns"]
    assert ranges["step"]["count"] == 5320
    assert sum(each["own_ns"] for each in result["ranges"]) == ranges["step"]["ns"]
    assert result["families"][0]["family"] == "convolution"
    assert sum(each["count"] for each in result["families"]) == 5054


def test_pytorch_operators_get_their_gpu_time():
    ranges = {each["name"]: each for each in analyze(trace("train-kineto"))["ranges"]}
    assert ranges["aten::convolution_backward"]["own_ns"] > ranges["aten::conv2d"]["ns"] > 0
    assert ranges["aten::conv2d"]["own_ns"] == 0


def test_a_label_for_every_range_changes_nothing(tmp_path):
    """As PyTorch's emit_nvtx() gives them; so many are added up in another way."""
    with sqlite3.connect(path := shutil.copy(trace("train-slow-loader"), tmp_path)) as db:
        db.execute(
            """WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 66000)
               INSERT INTO NVTX_EVENTS (start, end, eventType, text, globalTid)
               SELECT 2 * i, 2 * i + 1, 59, 'aten::view, op_id = ' || i, globalTid
               FROM n, (SELECT globalTid FROM NVTX_EVENTS WHERE text = 'step' LIMIT 1)"""
        )
    db.close()
    assert analyze(path)["findings"] == analyze(trace("train-slow-loader"))["findings"]
    some, plain = (
        analyze(each, "--filter-step=1-8") for each in (path, trace("train-slow-loader"))
    )
    assert rules(some) and some["findings"] == plain["findings"]


def launches(count, describe):
    """`describe` gives a launch's kernel and GPU from its number."""
    for number in range(count):
        (kernel, device), start = describe(number), 400 * number
        launch = {"correlation": number + 1}
        yield ("user_annotation", f"request {number}x", start, 310)
        yield ("cuda_runtime", "cudaLaunchKernel", start + 300, 5, launch)
        yield ("kernel", kernel, start + 307, 50, launch | {"device": device})


def cap_data():
    """Unlike the address space, this hardly depends on the number of cores."""
    resource.setrlimit(resource.RLIMIT_STACK, (1 << 19, 1 << 19))
    resource.setrlimit(resource.RLIMIT_DATA, (80 << 20, 80 << 20))


@pytest.mark.skipif(SANITIZED, reason="ASan has its own needs")
@pytest.mark.parametrize(
    ("count", "describe"),
    [
        (30_000, lambda number: (f"void solve{number}<{'Tile<float>, ' * 24}4>()", 0)),
        (4000, lambda number: ("solve", number)),
    ],
    ids=["names", "gpus"],
)
def test_each_name_and_gpu_takes_little_memory(pytorch_trace, tmp_path, count, describe):
    report = tmp_path / "many.warpline"
    warpline("import", pytorch_trace("many.json", launches(count, describe)), "-o", report)
    result = json.loads(warpline("analyze", "-f", "json", report, preexec_fn=cap_data).stdout)
    assert sum(each["count"] for each in result["families"]) == count
    assert sum(each["count"] for each in result["ranges"]) == count


def test_of_very_many_one_off_ranges_the_long_ones_keep_their_names(pytorch_trace):
    events, names = [], [f"request {number}x" for number in range(10_001)]
    for number, name in enumerate([*names, "twice", "twice", "slow request"]):
        start, launch = 100 * number, {"correlation": number + 1}
        events += [
            ("user_annotation", name, start, 9000 if name == "slow request" else 90),
            ("cuda_runtime", "cudaLaunchKernel", start + 1, 5, launch),
            ("kernel", "solve", start + 10, 80, launch),
        ]
    many, fewer = pytorch_trace("requests.json", events), pytorch_trace("fewer.json", events[6:])
    counts = {each["name"]: each["count"] for each in analyze(many)["ranges"]}
    assert counts["(other ranges with unique names)"] == counts["twice"] == 2
    assert counts["slow request"] == 1 and len(counts) == 10_000 + 2
    assert len(analyze(fewer)["ranges"]) == 10_000 + 1
    changes = warpline("diff", "-f", "json", fewer, many).stdout
    assert '"name": "(ranges with' not in changes and '"name": "twice"' in changes


def test_gpus_are_listed_by_number():
    assert [gpu["device"] for gpu in analyze(trace("two-gpu-nccl-2026"))["gpus"]] == [0, 1]


def test_numbered_ranges_are_one():
    assert "ProfilerStep#N" in [each["name"] for each in analyze(trace("kineto-2021"))["ranges"]]
    names = [each["name"] for each in analyze(trace("two-gpu-nccl-2026"))["ranges"]]
    assert "aten::linear" in names and not any("op_id" in name for name in names)


def write_rank(pytorch_trace, rank, delay):
    """Ten steps of 1 ms of work and an all-reduce, which all ranks leave together."""
    events = []
    for step in range(10):
        start, first = step * 5000, {"correlation": 2 * step + 1}
        second = {"correlation": 2 * step + 2}
        events += [
            ("cuda_runtime", "cudaLaunchKernel", start + delay, 5, first),
            ("cuda_runtime", "cudaLaunchKernel", start + delay + 5, 5, second),
            ("kernel", "solve", start + delay + 10, 1000, first),
            ("kernel", "ncclDevKernel_AllReduce", start + delay + 1010, 3990 - delay, second),
        ]
    return pytorch_trace(f"rank-{rank}-{delay}.json", events, rank)


def test_the_straggler_is_named_with_its_own_trouble(pytorch_trace):
    files = [write_rank(pytorch_trace, rank, 3000 if rank == 2 else 0) for rank in range(4)]
    result = analyze(*files)
    assert result["straggler"]["rank"] == 2
    assert [gpu["rank"] for gpu in result["gpus"]] == [0, 1, 2, 3]
    assert [rank["waited_ns"] for rank in result["ranks"]] == [30e6, 30e6, 0, 30e6]
    assert result["ranks"][2]["first_finding"] == "host-bound"
    assert (
        rules(result)[0] == "host-bound"
        and "from GPU 0 (rank 2)" in result["findings"][0]["summary"]
    )
    assert "Rank 2 (GPU 0) is the straggler" in warpline("analyze", *files).stdout


def test_numbered_steps_are_one_range_across_ranks(pytorch_trace):
    events = []
    for step in range(3):
        launch = {"correlation": step + 1}
        events += [
            ("user_annotation", f"ProfilerStep#{step}", step * 100, 90, {}),
            ("cuda_runtime", "cudaLaunchKernel", step * 100 + 1, 5, launch),
            ("kernel", "solve", step * 100 + 10, 80, launch),
        ]
    files = [pytorch_trace(f"steps-{rank}.json", events, rank) for rank in range(2)]
    printed = warpline("analyze", *files).stdout
    assert "ProfilerStep#N" in printed and "ProfilerStep#1" not in printed


def test_even_ranks_have_no_straggler(pytorch_trace):
    result = analyze(*[write_rank(pytorch_trace, rank, 0) for rank in range(3)])
    assert result["straggler"] is None and len(result["ranks"]) == 3


def test_the_table_fits_the_terminal_and_keeps_text_as_text(pytorch_trace):
    events = []
    for step in range(5):
        events += [
            ("user_annotation", "evil\x1b[2J%s%n" + "x" * 300, step * 2000, 1900),
            ("cuda_runtime", "cudaLaunchKernel", step * 2000 + 1800, 5, {"correlation": step + 1}),
            ("kernel", "solve", step * 2000 + 1810, 50, {"correlation": step + 1}),
        ]
    path = pytorch_trace("evil.json", events)
    text = warpline("analyze", path, env=os.environ | {"COLUMNS": "90"}).stdout
    assert "1. host-bound" in text and "evil\\x1b[2J%s%n" in text and "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 90


def test_rows_limits_the_long_tables():
    assert "Smaller rows left out" in warpline("analyze", trace("train")).stdout
    assert "Smaller rows left out" not in warpline("analyze", "--rows=0", trace("train")).stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "expected FILE"),
        (["-f", "csv", "x"], 2, "table, json or markdown"),
        (["--rows=-1", "x"], 2, "--rows"),
        (["no-such-file"], 1, "no-such-file"),
    ],
)
def test_mistakes(arguments, status, message):
    result = warpline("analyze", *arguments, check=False)
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr


def test_cpu_hotspots_count_every_sample():
    path = trace("train")
    text = warpline("stats", "-q", "-r", "cpu_hotspots", "-f", "csv", path).stdout
    counts = [int(row["Self Samples"]) for row in csv.DictReader(io.StringIO(text))]
    query = "SELECT count(*) AS n FROM events WHERE kind = 'sample'"
    [total] = json.loads(warpline("query", "-f", "json", path, query).stdout)
    assert sum(counts) == total["n"] > 0 and counts == sorted(counts, reverse=True)


def test_the_idle_report_of_stats_agrees():
    text = warpline("stats", "-q", "-r", "gpu_idle_sum", "-f", "csv", trace("lock")).stdout
    rows = [(row["Cause"], int(row["Idle Time (ns)"])) for row in csv.DictReader(io.StringIO(text))]
    assert rows == [
        (part["cause"], part["ns"]) for part in analyze(trace("lock"))["gpus"][0]["idle"]
    ]


def test_the_mean_step_is_of_whole_steps():
    """This run's first step waits for half of its length before any GPU work."""
    result = analyze(TESTS / "capture/reports/train-slow-loader.warpline")
    # The last one ends with its range, and lacks the time that the others have after theirs.
    assert round(result["steps"]["total_ns"] / 8e6, 1) == 50.8
    assert "(mean 50.9 ms)" in result["headline"]
