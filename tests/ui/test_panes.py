"""The Statistics, Events, SQL and Diagnostics panes."""

import csv
import json

import pytest
from support.project import TESTS, warpline
from support.traces import trace

from ui.harness.figures import count, ns, query


def stats(report, *options):
    return warpline("stats", "-q", "-f", "csv", "-r", report, *options, trace("lock")).stdout


def n_rows(window):
    return count(window.pane.find(id="row_count").text)


def test_statistics_sort_copy_and_save(window, tmp_path):
    window.open(trace("lock"))
    window.click("Statistics")
    window.pick(window.find(id="reports"), "OS runtime calls")
    expected = list(csv.DictReader(stats("osrt_sum").splitlines()))
    assert n_rows(window) == len(expected)
    names = [row["Name"] for row in window.pane.rows]
    assert names == [row["Name"] for row in expected[: len(names)]]

    window.click(window.find(id="save_table"))
    window.answer_file_dialog(tmp_path / "calls.csv")
    assert (tmp_path / "calls.csv").read_text() == stats("osrt_sum")
    assert window.toast == "Saved calls.csv"

    calls = sorted(int(row["Num Calls"]) for row in expected)
    window.click(window.pane.find("Num Calls"))
    assert count(window.pane.rows[0]["Num Calls"]) == calls[-1]
    window.click(window.pane.find("Num Calls ↓"))
    assert count(window.pane.rows[0]["Num Calls"]) == calls[0]
    window.click(window.find(id="copy_table"))
    copied = csv.DictReader(window.screen.clipboard().splitlines(), delimiter="\t")
    assert [int(row["Num Calls"]) for row in copied] == calls

    first = window.pane.rows[0]
    window.choose(window.pane.lines[0], "Copy the Row")
    assert window.screen.clipboard().splitlines()[1].endswith(first["Name"])
    window.click(window.pane.lines[0], times=2)
    assert window.timeline.selection.name == first["Name"]


@pytest.mark.parametrize("target", ["UTF8_STRING", "STRING", "text/plain"])
def test_a_copy_of_megabytes_can_be_pasted(window, target):
    window.open(trace("train")).key("ctrl+4")
    window.click(window.find(id="copy_table"))
    pasted = window.screen.run("xclip", "-selection", "clipboard", "-out", "-target", target)
    assert len(pasted) > 1_000_000
    window.settle()
    assert pasted.count(b"\n") == 1 + n_rows(window)


def test_a_copy_can_be_pasted_in_the_window_itself(window):
    window.open(trace("lock")).key("ctrl+3")
    window.key("Down", "ctrl+c")
    window.key("ctrl+6", "ctrl+a", "ctrl+v")
    copied = window.screen.clipboard()
    assert "Instances" in copied
    window.wait_for(lambda: window.pane.all(copied))


def test_a_screen_reader_is_told_the_selected_row(window):
    window.open(trace("serial-copy"))
    window.key("ctrl+3")
    for row in window.pane.rows[:2]:
        window.key("Down")
        told = window.pane.find(type="WplGrid").description.splitlines()
        assert told == [f"{title}: {cell}" for title, cell in row.items()]


def test_statistics_follow_the_box(window):
    window.open(trace("lock"))
    window.key("ctrl+3")
    in_all = count(window.pane.rows[0]["Instances"])
    gpu = window.timeline.rows[0].area
    window.drag(gpu.at(0.4), gpu.at(0.7))
    box = window.timeline.box
    expected = stats("cuda_gpu_kern_sum", f"--filter-time={box.start}/{box.end}")
    in_box = int(next(csv.DictReader(expected.splitlines()))["Instances"])
    assert count(window.pane.rows[0]["Instances"]) == in_box < in_all
    window.click(window.pane.find("Whole Run"))
    assert count(window.pane.rows[0]["Instances"]) == in_all


def report_titles():
    """From each report's name to its title."""
    lines = warpline("stats", "--help-reports").stdout.split("\n\n")[0].splitlines()
    return dict(line[2:].split(maxsplit=1) for line in lines)


def offered(window):
    return {item.texts[0] for item in window.find(type="GtkPopover").all(type="GtkButton")}


@pytest.mark.parametrize("name", ["serial-copy", "train", "two-processes", "train-kineto", "jax"])
def test_the_reports_that_have_rows_are_offered(window, name):
    titles = report_titles()
    printed = warpline("stats", "-q", "-f", "json", "-r", ",".join(titles), trace(name)).stdout
    tables = json.loads(printed)
    if len(tables["rank_sum"]) == 1:
        del tables["rank_sum"]
    window.open(trace(name)).key("ctrl+3")
    window.click(window.find(id="reports"))
    assert offered(window) == {titles[report] for report, rows in tables.items() if rows}


def test_the_gpu_work_of_a_range_is_counted_as_on_the_timeline(window):
    window.open(trace("train")).key("ctrl+3")
    window.pick(window.find(id="reports"), "NVTX ranges on the GPU")

    def operations_of_a_step():
        [step] = [row for row in window.pane.rows if row["Range"] == "step"]
        return count(step["Total GPU Ops"]) / count(step["Range Instances"])

    with_all = operations_of_a_step()
    window.click(window.find(id="all_threads"))
    own = operations_of_a_step()
    window.click([event for event in window.timeline.events if event.name == "step"][2])
    texts = window.details.texts
    assert count(texts[texts.index("GPU operations") + 1]) == with_all
    assert count(texts[texts.index("Launched by other threads") + 1]) == with_all - own > 0


def test_every_report_can_be_had(window):
    window.open(trace("serial-copy")).key("ctrl+3")
    window.click(window.find(id="reports"))
    window.click(window.find(id="show_empty"))
    assert offered(window) == set(report_titles().values())

    window.key("Escape")
    window.pick(window.find(id="reports"), "Every CUDA call")
    assert n_rows(window) == len(
        query(trace("serial-copy"), "SELECT 1 FROM events WHERE kind = 'api'")
    )


def filter_by(window, text):
    window.click(window.pane.find(id="name_filter"))
    window.key("ctrl+a")
    window.type(text)


def test_statistics_are_filtered_by_name(window, tmp_path):
    window.open(trace("lock")).key("ctrl+3")
    window.pick(window.find(id="reports"), "CUDA calls")
    header, *lines = stats("cuda_api_sum").splitlines()
    matches = [line for line in lines if "malloc" in line.lower()]
    filter_by(window, "MALLOC")
    assert 0 < n_rows(window) == len(matches) < len(lines)
    window.click(window.find(id="save_table"))
    window.answer_file_dialog(tmp_path / "some.csv")
    assert (tmp_path / "some.csv").read_text().splitlines() == [header, *matches]

    window.pick(window.find(id="reports"), "GPU kernels")
    assert window.pane.find(id="message").text == "No name here holds that text."
    window.click(window.pane.find(id="name_filter"))
    window.key("Escape")
    assert n_rows(window) == len(stats("cuda_gpu_kern_sum").splitlines()) - 1


def slices(path, names):
    """Writes a trace with a slice for each name, each shorter than the one before."""
    event = {"ph": "X", "pid": 1, "tid": 1}
    n = len(names)
    events = [event | {"name": name, "ts": n * i, "dur": n - i} for i, name in enumerate(names)]
    path.write_text(json.dumps(events))
    return path


def test_the_filter_finds_rows_beyond_those_shown(window, tmp_path):
    window.open(slices(tmp_path / "many.json", [*map(str, range(50_100)), "Übergang"]))
    window.key("ctrl+3")
    assert window.pane.find(id="row_count").text.startswith("First 50,000")
    filter_by(window, "bergang")
    assert [row["Name"] for row in window.pane.rows] == ["Übergang"]


def test_sorting_finds_rows_beyond_those_shown(window, pytorch_trace):
    durations = [1 + number * 7919 % 120_011 for number in range(120_011)]
    kernels = [("kernel", "k", 200_000 * at, duration) for at, duration in enumerate(durations)]
    window.open(pytorch_trace("many.json", kernels)).key("ctrl+3")
    window.pick(window.find(id="reports"), "Every GPU operation")
    window.click(window.pane.find("Duration"))
    assert window.pane.find(id="row_count").text.startswith("First 50,000")
    window.click(window.pane.lines[0], times=2)
    assert window.timeline.selection.end - window.timeline.selection.start == 120_011_000

    window.click(window.pane.find(id="copy_table"))
    copied = csv.DictReader(window.screen.clipboard().splitlines(), delimiter="\t")
    assert [int(row["Duration (ns)"]) // 1000 for row in copied] == sorted(durations)[::-1][:50_000]
    window.click(window.pane.find("Duration ↓"))
    assert ns(window.pane.rows[0]["Duration"]) == 1000

    window.key("ctrl+f", "ctrl+v")
    assert len(window.wait_for(lambda: window.find(id="entry").text)) == 2000


@pytest.mark.parametrize(
    ("report", "options", "column"),
    [
        ("GPU kernels", ["short_names"], "Max"),
        ("GPU kernels", ["short_names", "by_range"], "Max"),
        ("Kernel launch and execution times", ["short_names"], "KMax"),
    ],
)
def test_a_merged_or_split_row_goes_to_its_own_longest(window, report, options, column):
    window.open(trace("train-slow-loader")).key("ctrl+3")
    window.pick(window.find(id="reports"), report)
    for option in options:
        window.click(window.find(id=option))
    for index in range(6):
        window.click(window.pane.lines[index])
        window.key("Return")
        longest = window.timeline.selection
        assert longest.end - longest.start == pytest.approx(
            ns(window.pane.rows[index][column]), rel=0.006
        )


def test_a_long_name_gets_the_room_that_is_left(window, tmp_path):
    window.open(slices(tmp_path / "long.json", [*map(str, range(60)), "long " * 50, "last"]))
    window.key("ctrl+3")
    name, *_, last = window.pane.find(type="WplGridHeader").all(type="GtkButton")
    grid = window.pane.find(type="WplGrid").area
    assert last.area.at(1)[0] == pytest.approx(grid.at(1)[0], abs=16)
    assert name.area.width > grid.width / 2


def test_events_leave_out_thread_states_and_are_filtered(window):
    def n_events(condition):
        return len(query(trace("train"), f"SELECT 1 FROM events WHERE {condition}"))

    window.open(trace("train")).key("ctrl+4")
    assert n_rows(window) == n_events("kind NOT IN ('counter', 'sched', 'sample')")
    filter_by(window, "off cpu")
    assert n_rows(window) == n_events("name = 'Off CPU'") > 0

    filter_by(window, "optimizer")
    steps = query(trace("train"), "SELECT start FROM events WHERE name = 'optimizer' ORDER BY 1")
    assert n_rows(window) == len(steps)
    window.key("Return", "End", "Up")
    assert window.timeline.selection.start == steps[-2]["start"]
    window.click(window.find(id="copy_table"))
    assert len(window.screen.clipboard().splitlines()) == 1 + len(steps)

    window.click(window.pane.find(id="name_filter"))
    window.key("Escape")
    window.click("Thread states and samples")
    assert n_rows(window) == n_events("kind != 'counter'")


def test_events_list_the_matches_of_the_search(window):
    def n_named(name):
        return len(query(trace("lock"), f"SELECT 1 FROM events WHERE name = '{name}'"))

    window.open(trace("lock")).key("ctrl+f")
    window.type("next batch")
    window.click("Events")
    assert n_rows(window) == n_named("next batch")
    window.key("ctrl+f")
    window.type("cudaLaunchKernel")
    assert n_rows(window) == n_named("cudaLaunchKernel") != n_named("next batch")
    window.key("Escape")
    assert n_rows(window) > n_named("cudaLaunchKernel") + n_named("next batch")


def test_kernel_metrics_are_plotted(window):
    window.open(TESTS / "cpu/reports/kernels.warpline")
    window.key("ctrl+3")
    window.pick(window.find(id="reports"), "Every kernel's use of the GPU")
    line, row = next(
        pair for pair in zip(window.pane.lines, window.pane.rows, strict=True) if pair[1]["Memory"]
    )
    memory, compute = (float(row[key].rstrip("%")) for key in ("Memory", "Compute"))
    window.click(line, times=2)
    point = f"Memory {memory:.0f}%, compute {compute:.0f}%"
    assert window.pane.find(type="WplMetricsPlot").tooltip == point
    assert window.details.find(type="WplMetricsPlot").tooltip == point
    assert window.find(id="card_subtitle").text.endswith("-bound")


def test_events_are_in_step_with_the_timeline(window):
    path = trace("tiny-kernels")
    events = query(path, "SELECT start FROM events WHERE kind != 'counter' ORDER BY start")
    window.open(path)
    window.key("ctrl+4")
    assert n_rows(window) == len(events)

    window.key("End")
    assert window.timeline.selection.start == events[-1]["start"]
    window.key("Home", "Down", "Down")
    assert window.timeline.selection.start == events[2]["start"]

    window.key("ctrl+f")
    window.type("cudaLaunchKernel")
    window.key("shift+Return")
    [chosen] = [line for line in window.pane.lines if "selected" in line.flags]
    row = window.pane.rows[window.pane.lines.index(chosen)]
    assert round(ns(row["Start"])) == window.timeline.selection.start

    window.key("Escape", "Escape", "Home")
    assert round(ns(window.pane.rows[0]["Start"])) == events[0]["start"]


def run_query(window, statement):
    window.key("ctrl+6", "ctrl+a")
    window.type(statement)
    window.key("ctrl+Return")


def test_sql_rows_lead_to_the_timeline(window):
    window.open(trace("lock"))
    window.click("SQL")
    assert "kernels" in [row["View"] for row in window.pane.rows]
    window.click("Run")
    longest = window.pane.rows[0]["name"]
    window.click(window.pane.lines[0], times=2)
    assert window.timeline.selection.name == longest

    run_query(window, "select min(start) as start, min(start) + 1000 as end from kernels")
    moment = int(window.pane.rows[0]["start"].replace(",", ""))
    window.click(window.pane.lines[0], times=2)
    start, end = window.timeline.view
    assert moment - 2000 < start <= moment and moment + 1000 <= end < moment + 3000

    run_query(window, "select nope")
    assert "no such column: nope" in window.pane.find(id="message").text


def test_an_endless_query_leaves_the_window_alive_and_can_be_cancelled(window):
    window.open(trace("lock"))
    window.key("ctrl+6", "ctrl+a")
    window.type("with recursive n(i) as (select 1 union all select i from n) select max(i) from n")
    window.screen.xdotool("key", "ctrl+Return")
    [cancel] = window.wait_for(lambda: window.look().all(id="cancel"))
    window.click(cancel)
    assert window.pane.find(id="message").text == "You cancelled this."


def test_diagnostics_and_run_information(window, tmp_path):
    path = tmp_path / "cut.json"
    path.write_text(
        '[{"ph": "X", "name": "a", "pid": 1, "tid": 1, "ts": 0, "dur": 9}, {"ph": "X", "na'
    )
    [warning] = query(path, "SELECT message FROM diagnostics WHERE severity != 'info'")
    window.open(path)
    status = window.find(type="WplStatusLine")
    window.click(status.find(warning["message"]))
    assert {warning["message"], str(path), "Chrome trace"} <= set(window.pane.texts)

    window.click("Diagnostics")
    assert not window.all(id="pane_stack")
    window.key("ctrl+j")
    assert "Run Information" in window.pane.texts


@pytest.mark.parametrize("recorded", [False, True])
def test_diagnostics_show_no_stored_keys(window, recorded):
    path = TESTS / "capture/reports/lock.warpline" if recorded else trace("train")
    stored = query(path, "SELECT key FROM info UNION SELECT name FROM diagnostics")
    keys = [row["key"] for row in stored if "_" in row["key"] and "." not in row["key"]]
    window.open(path).key("ctrl+7")
    assert keys and not [text for text in window.pane.texts if any(key in text for key in keys)]
    assert ("Linux version" if recorded else "Exporter version") in window.pane.texts
