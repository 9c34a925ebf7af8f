"""What holds for the context in captures of the programs in gpu/, fresh or kept."""

import json

from support.project import warpline


def check_steps_have_their_origins(report):
    """Before the first step the weights are made, which no module's call does."""
    shares = report.rows(
        "SELECT 1.0 * sum(duration * (operator NOTNULL AND module NOTNULL AND source_line NOTNULL))"
        " / sum(duration) AS share, count(*) AS n FROM kernels"
        " WHERE start >= (SELECT min(start) FROM kernels WHERE module NOTNULL)"
    )[0]
    assert shares["n"] > 500 and shares["share"] > 0.99, shares


def check_graph_of_decode(report):
    check_steps_have_their_origins(report)
    products = report.rows(
        "SELECT DISTINCT module, shapes, source_function FROM kernels k"
        " JOIN events a ON a.event_id = k.launch_id"
        " WHERE a.name = 'cudaGraphLaunch' AND operator = 'aten::addmm'"
    )
    widths = {"qkv": (2048, 6144), "out": (2048, 2048), "up": (2048, 12288), "down": (6144, 2048)}
    assert {row["module"]: json.loads(row["shapes"])[2] for row in products} == {
        f"{block}.{name}": list(shape) for block in range(24) for name, shape in widths.items()
    }
    assert {row["source_function"] for row in products} == {"Block.forward"}


def check_graph_ranges(report):
    """It must have been recorded with nvtx-precapture."""
    table = warpline("stats", "-q", "-f", "json", "-r", "nvtx_kern_sum", report.path).stdout
    summed = {}
    for row in json.loads(table):
        name = row["NVTX Range"].lstrip(":")
        summed[name] = summed.get(name, 0) + row["Total Time (ns)"]
    for name, operator in ("projection", "aten::mm"), ("activation", "aten::clamp_min"):
        assert summed[name] == report.value(
            "SELECT sum(k.duration) FROM kernels k JOIN events a ON a.event_id = k.launch_id"
            f" WHERE a.name = 'cudaGraphLaunch' AND operator = '{operator}'"
        )


def check_backward_of_training(report):
    def places(operator):
        rows = report.rows(
            f"SELECT DISTINCT module, source_line FROM kernels WHERE operator = '{operator}'"
        )
        return {(row["module"], row["source_line"]) for row in rows}

    for forward, backward, count in (
        ("aten::cudnn_convolution", "aten::convolution_backward", 20),
        ("aten::cudnn_batch_norm", "aten::cudnn_batch_norm_backward", 20),
        ("aten::clamp_min_", "aten::threshold_backward", 9),
    ):
        assert len(places(forward)) == count and places(backward) == places(forward)
    assert report.value("SELECT count(*) FROM kernels WHERE source_line ISNULL") == 0
