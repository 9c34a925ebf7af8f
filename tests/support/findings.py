"""Reads `warpline analyze`, and says what it must find in each workload."""

import functools
import json
import os
import re

from support.project import warpline

# By workload: the rules that may come first, and patterns that the first finding must hold.
FIRST_FINDINGS = {
    "serial-copy": ({"pageable-copy"}, []),
    "tiny-kernels": ({"launch-bound"}, []),
    "train": ({"launch-bound"}, []),
    "lock": ({"lock-contention"}, ["pthread_mutex_lock", "next batch", "decode"]),
    "alloc-churn": ({"alloc-churn"}, []),
    "train-slow-loader": ({"input-starved"}, [r"“data”|train\.py:"]),
}
WORKLOADS = [*FIRST_FINDINGS, "healthy", "double-buffer", "graph"]

# By mode of habits.cu, which is named for its rule: words that the finding must hold.
HABITS = {
    "host-bound": "“tick”",
    "excess-sync": "cudaStreamSynchronize",
    "streams-serialized": "4 streams",
    "preempted": "no core",
    "busy-wait": "cudaEventQuery",
    "exposed-communication": "ncclDevKernel",
    "slow-steps": "relax",
    "low-occupancy": "a grid size of 8",
}


def worth(finding):
    gain = finding["predicted_gain_ns"]
    return finding["max_gain_ns"] if gain is None else gain


def analyze(*paths):
    """The JSON, once it has passed the checks that hold for every trace."""
    files = [os.stat(path) for path in paths if os.path.isfile(path)]
    return analyze_version(paths, tuple((file.st_mtime_ns, file.st_size) for file in files))


@functools.cache
def analyze_version(paths, version):
    result = json.loads(warpline("analyze", "-f", "json", *paths).stdout)
    for gpu in result["gpus"]:
        assert sum(part["ns"] for part in gpu["idle"]) == gpu["span_ns"] - gpu["busy_ns"]
        assert all(part["ns"] > 0 for part in gpu["idle"])
    assert bool(result["stuck"]) == (rules(result)[:1] in (["deadlock"], ["hang"]))
    # Launches rank below their causes, and so does a gain that is only what other fixes leave.
    ranked = [each for each in result["findings"] if each["rule"] != "launch-bound"]
    ranked = [each for each in ranked if each["predicted_gain_ns"] is not None]
    gains = [worth(each) for each in ranked if not each["after_other_fixes"]]
    assert gains == sorted(gains, reverse=True)
    for finding in result["findings"]:
        assert finding["summary"] and finding["cure"]
        assert finding["evidence"]["start_ns"] < finding["evidence"]["end_ns"]
        assert worth(finding) <= finding["max_gain_ns"]
        if "gpu" in finding:
            assert 0 < finding["max_gain_ns"] <= result["gpus"][finding["gpu"]]["span_ns"]
    return result


def rules(result):
    return [finding["rule"] for finding in result["findings"]]


def check_workload(name, path):
    result = analyze(path)
    found = rules(result)
    assert result["stuck"] == []
    if name in FIRST_FINDINGS:
        expected, words = FIRST_FINDINGS[name]
        assert found[0] in expected and expected <= set(found), found
        assert all(re.search(word, result["findings"][0]["summary"]) for word in words), result[
            "findings"
        ]
    elif name == "healthy":
        assert found == []
    elif name == "graph":
        assert "launch-bound" not in found
    else:
        # Where the host prepares a frame in less time than the GPU takes, two buffers are too few.
        assert "pageable-copy" not in found
        assert all(
            "Add a buffer" in finding["cure"]
            for finding in result["findings"]
            if finding["rule"] == "copy-not-overlapped"
        )


def check_habit(rule, cured, path):
    """For a capture of tests/diagnosis/gpu/habits.cu."""
    result = analyze(path)
    if cured:
        assert rule not in rules(result), result["findings"]
    else:
        assert rules(result)[:1] == [rule], result["findings"]
        assert HABITS[rule] in result["findings"][0]["summary"]
