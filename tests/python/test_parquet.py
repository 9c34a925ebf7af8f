"""`warpline export -t parquet`, as DuckDB and Dask read it."""

import sys

import dask.dataframe
import pyarrow.parquet
import pytest
from job.jobs import generate
from support.project import warpline

from formats.reading import query, refusal

from .test_arrow import REPORT, connect

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def this_python(monkeypatch):
    monkeypatch.setenv("WARPLINE_PYTHON", sys.executable)


def test_each_view_is_written_whole(api, tmp_path):
    assert warpline("export", "-t", "parquet", "-o", tmp_path / "run", REPORT).stdout
    [folder] = tmp_path.iterdir()
    views = [row["name"] for row in query(REPORT, "SELECT name FROM sqlite_temp_master")]
    assert folder.name == "run.parquet" and {each.name for each in folder.iterdir()} == set(views)
    for view in views:
        selected = api.Report(REPORT).query(f"SELECT * FROM {view}").to_arrow()
        assert pyarrow.parquet.read_table(folder / view).equals(selected), view


def test_a_job_is_partitioned_by_rank(api, tmp_path, monkeypatch):
    job, folder = generate(tmp_path / "job", "kernel"), tmp_path / "job.parquet"
    monkeypatch.setattr(api._parquet, "MAX_OPEN_FILES", 2)
    monkeypatch.setattr(api._parquet, "ROW_GROUP_BYTES", 1)
    api.open(job).to_parquet(folder)
    assert {each.name for each in (folder / "kernels").iterdir()} == {
        f"rank={i}" for i in range(12)
    }
    sums = query(
        job,
        """SELECT rank, sum(k.duration) AS ns, sum(k.start - a.start) AS queued
           FROM kernels k JOIN tracks t ON t.track_id = k.track_id
           JOIN events a ON a.event_id = k.launch_id GROUP BY rank""",
    )
    assert connect().sql(
        f"""SELECT k.rank, sum(k.duration), sum(k.start - a.start)
            FROM '{folder}/kernels/*/*.parquet' k JOIN '{folder}/events/*/*.parquet' a
            ON a.event_id = k.launch_id AND a.rank = k.rank GROUP BY ALL ORDER BY 1"""
    ).fetchall() == [tuple(row.values()) for row in sums]

    # This scheduler opens no socket.
    with dask.config.set(scheduler="synchronous"):
        kernels = dask.dataframe.read_parquet(folder / "kernels")
        by_rank = kernels.groupby("rank", observed=True)["duration"].sum().compute()
        assert by_rank.to_dict() == {row["rank"]: row["ns"] for row in sums}
        for view in folder.iterdir():
            [count] = query(job, f"SELECT count(*) AS n FROM {view.name}")
            assert len(dask.dataframe.read_parquet(view).compute()) == count["n"]


def test_a_filter_keeps_the_events_that_csv_has(tmp_path):
    for name in ("step.parquet", "step.csv"):
        warpline("export", "--filter-step=3", "-o", tmp_path / name, REPORT)
    ids = [
        connect().sql(f"SELECT event_id FROM '{tmp_path / name}' ORDER BY 1").fetchall()
        for name in ("step.parquet/events/*.parquet", "step.csv")
    ]
    assert ids[0] and ids[0] == ids[1]


def test_only_an_export_is_replaced_and_only_if_asked(tmp_path):
    words = ["export", "-o", folder := tmp_path / "run.parquet", REPORT]
    warpline(*words)
    assert "--force" in refusal(*words)
    warpline(*words, "--force")
    (notes := folder / "kernels/notes.txt").write_text("mine")
    assert "not replaced" in refusal(*words, "--force")
    assert notes.exists() and list(tmp_path.iterdir()) == [folder]


def test_a_python_without_pyarrow_is_named(tmp_path, monkeypatch):
    (python := tmp_path / "python").write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"')
    python.chmod(0o755)
    monkeypatch.setenv("WARPLINE_PYTHON", str(python))
    assert "pip install pyarrow" in refusal("export", "-o", tmp_path / "run.parquet", REPORT)
    assert list(tmp_path.iterdir()) == [python]
