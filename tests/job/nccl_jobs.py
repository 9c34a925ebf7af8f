"""The right answers for the jobs of gpu/nccl_ranks.py. Each check takes the ranks' reports."""

from job.jobs import analyze, stats
from support.project import TESTS

PROGRAM = TESTS / "job/gpu/nccl_ranks.py"
STEPS = 12


def line_of(comment):
    lines = PROGRAM.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))


def rows_of(paths, *columns):
    rows = stats("collective_sum", *paths)
    return sorted((tuple(row[name] for name in columns) for row in rows), key=str)


def check_straggler(paths, rank, kind, comment):
    straggler = analyze(*paths)["straggler"]
    assert (straggler["rank"], straggler["cause"]["kind"]) == (rank, kind), straggler
    assert straggler["cause"]["source"]["line"] == line_of(comment)


def check_operations(paths):
    expected = [
        ("all-reduce", 4000, "Float", ""),
        ("all-gather", 2000, "BFloat16", ""),
        ("reduce-scatter", 1200, "Half", ""),
        ("broadcast", 616, "Long", 1),
        ("reduce", 400, "Double", 0),
        ("all-to-all", 1600, "Float", ""),
        ("all-to-all", 280, "Float", ""),
        ("send", 492, "Float", ""),
        ("receive", 492, "Float", ""),
        ("all-reduce", 8888, "Float", ""),
        ("all-reduce", 12000, "Float", ""),
    ]
    counted = [(*row, 2, STEPS) for row in expected]
    counted.append(("send-receive", 44, "Float", "", 2, 2 * STEPS))
    found = rows_of(paths, "Operation", "Size (B)", "Type", "Root", "Ranks", "Count")
    assert found == sorted(counted, key=str)


def check_groups(paths):
    assert rows_of(paths, "Operation", "Size (B)", "Ranks", "Count", "Unmatched (ns)") == [
        *[("all-gather", 128 * 256 * 4, 2, STEPS, 0)] * 2,
        *[("all-reduce", 256 * 256 * 4, 2, STEPS, 0)] * 2,
    ]
    assert len(set(rows_of(paths, "Communicator"))) == 4
    assert rows_of(paths[:1], "Ranks") == [(2,), (2,)]
    check_straggler(paths, 3, "blocked", "late in the groups")


def check_sharded(paths):
    layer = 257 * 256 * 4
    assert rows_of(paths, "Operation", "Size (B)", "Count") == [
        ("all-gather", layer, 6 * STEPS),
        ("reduce-scatter", layer, 3 * STEPS),
    ]
    check_straggler(paths, 0, "cpu", "late in the sharded model")


def check_pipeline(paths):
    assert rows_of(paths, "Operation", "Size (B)", "Ranks", "Count") == [
        ("all-reduce", 4, 3, STEPS),
        ("receive", 64 * 256 * 4, 3, 4 * STEPS),
        ("send", 64 * 256 * 4, 3, 4 * STEPS),
    ]
    assert analyze(*paths)["findings"][0]["source"]["line"] == line_of("late in the pipeline")
    check_straggler(paths, 2, "blocked", "late in the pipeline")


def check_hang(paths):
    result = analyze(*paths)
    assert (result["findings"][0]["rule"], result["straggler"]) == ("hang", None)
    unfinished = result["unfinished_collective"]
    assert unfinished["sequence"] == 7  # after six steps and a barrier
    assert [(each["rank"], each["bytes"]) for each in unfinished["entered"]] == [(0, 4000)]
    absent = [(each["rank"], each["source"]["line"]) for each in unfinished["absent"]]
    assert absent == [(1, line_of("never joins"))]


JOBS = {
    "operations": (2, check_operations),
    "groups": (4, check_groups),
    "sharded": (2, check_sharded),
    "pipeline": (4, check_pipeline),
    "hang": (2, check_hang),
}
