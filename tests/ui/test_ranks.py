"""The heat map of ranks by steps."""

import json

import pytest

from ui.harness.figures import ns

N_STEPS, WORK, DELAY, TRANSFER = 10, 1000, 700, 100


def write_job(folder, n_ranks, slow_rank, slow_steps):
    """Steps of a kernel and an all-reduce, in some of which one rank is slow. Times are µs."""
    folder.mkdir()
    for rank in range(n_ranks):
        events, now = [], 1000

        def add(category, name, start, duration, events=events, **arguments):
            pid, tid = (0, 7) if category == "kernel" else (100, 100)
            place = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid}
            events.append(place | {"ts": start, "dur": duration, "args": arguments})

        for step in range(1, N_STEPS + 1):
            delay = DELAY * (step in slow_steps)
            own, length = WORK + delay * (rank == slow_rank), WORK + delay + TRANSFER
            add("user_annotation", f"ProfilerStep#{step}", now - 50, length)
            parts = (
                ("gemm", now, own),
                ("ncclDevKernel_AllReduce_Sum_f32", now + own, length - own),
            )
            for i, (name, start, duration) in enumerate(parts):
                link = {"correlation": 2 * step + i}
                add("cuda_runtime", "cudaLaunchKernel", now - 40 + 10 * i, 5, **link)
                add("kernel", name, start, duration, device=0, stream=7, **link)
            now += length
        info = {"rank": rank, "world_size": n_ranks}
        content = {"schemaVersion": 1, "distributedInfo": info, "traceEvents": events}
        (folder / f"rank-{rank}.json").write_text(json.dumps(content))
    return folder


def chosen(window):
    place, time = window.find(id="chosen_cell").text.split(": ")
    return place, pytest.approx(ns(time) / 1000, rel=0.006)


def test_one_slow_rank_shows_among_more_than_fit(window, tmp_path):
    n_ranks, slow = 56, 37
    window.open(write_job(tmp_path / "job", n_ranks, slow, {7}))
    window.click(window.find(id="pane_buttons").find("Ranks"))
    assert chosen(window) == (f"Rank {slow}, step 7", WORK + DELAY)
    assert window.pane.rows[0].items() >= {("Rank", f"Rank {slow}"), ("In Step", "7")}

    # The reddest pixel is its patch, which it shares with other ranks.
    area = window.find(id="map").area
    area = area._replace(height=area.height - 24)
    pixels = window.screen.pixels(area)
    at = max(range(len(pixels) // 3), key=lambda i: pixels[3 * i] - pixels[3 * i + 2])
    window.click(area.at())
    assert chosen(window)[1] == WORK
    window.click((area.x + at % area.width + 5, area.y + at // area.width + 1))
    assert chosen(window)[0] == f"Rank {slow}, step 7"
    assert "AllReduce" in window.timeline.selection.name
    assert any(f"rank {slow} " in f"{text.lower()} " for text in window.details.texts)
    start, end = window.timeline.view
    assert 1 <= (end - start) / 1000 / (WORK + DELAY + TRANSFER) < 1.5

    window.key("Down", "Left")
    assert chosen(window) == (f"Rank {slow + 1}, step 6", WORK)
    window.key("F6", "Left")
    assert chosen(window)[0] == f"Rank {slow}, step 7"
    window.click("Waiting")
    assert chosen(window) == ("Rank 0, step 7", DELAY)
    window.click("Own Time")
    window.click("Open in a Tab")
    assert len([row for row in window.timeline.rows if row.type == "gpu"]) == 2
    assert window.timeline.view == pytest.approx([start, end], abs=(end - start) / 20)
    window.key("ctrl+h")
    assert window.pane.rows[0]["Rank"] == f"Rank {slow}"


def test_a_selected_collective_is_outlined_on_every_rank(window, tmp_path):
    window.open(write_job(tmp_path / "job", 3, 1, {5}))
    kernel = [each for each in window.timeline.events if "AllReduce" in each.name][1]

    def outlined(rank):
        """The columns of the rank's row that have the colour of related events."""
        area = window.row(f"Rank {rank}").area._replace(x=0, width=900)
        pixels = window.screen.pixels(area)
        found = (i for i in range(0, len(pixels), 3) if bytes(pixels[i : i + 3]) == b"\xc2\x18\x5b")
        return {i // 3 % int(area.width) for i in found}

    assert not outlined(1)
    window.click(kernel)
    for columns in outlined(1), outlined(2):
        assert min(columns) == pytest.approx(kernel.area.x, abs=3)
        assert max(columns) == pytest.approx(kernel.area.x + kernel.area.width, abs=3)
