"""Tables as pyarrow, pandas, Polars and DuckDB take them."""

import subprocess
import sys

import duckdb
import pandas
import polars
import pyarrow
import pytest
from support.project import BUILD, PYTHON_MODULE, TESTS, warpline

REPORT = TESTS / "capture/reports/unfused-attention.warpline"
SEVERAL_BATCHES = "SELECT b.* FROM tracks a, tracks c, kernels b LIMIT 50000"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def connect():
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config=offline)


def by_duckdb(table):
    found = connect().sql('SELECT * FROM "table"')
    return [dict(zip(found.columns, row, strict=True)) for row in found.fetchall()]


READERS = {
    "pyarrow": lambda table: pyarrow.table(table).to_pylist(),
    "polars": lambda table: polars.DataFrame(table).to_dicts(),
    "duckdb": by_duckdb,
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "sql", ["SELECT * FROM kernels", "SELECT * FROM events WHERE 0", "SELECT NULL AS a, 'é' AS b"]
)
def test_each_library_gets_the_same_values(api, reader, sql):
    table = api.open(REPORT).query(sql)
    assert READERS[reader](table) == list(table)


def test_batches_come_one_by_one_with_real_types(api):
    table = api.open(REPORT).query(SEVERAL_BATCHES)
    batches = list(pyarrow.RecordBatchReader.from_stream(table))
    whole = pyarrow.Table.from_batches(batches)
    whole.validate(full=True)
    assert len(batches) > 2 and whole.num_rows == 50_000
    types = [str(whole[name].type) for name in ("name", "start", "launch_id", "occupancy")]
    assert types == ["string", "int64", "int64", "double"]

    total = sum(whole["duration"].to_pylist())
    assert polars.DataFrame(table)["duration"].sum() == total
    assert pandas.DataFrame.from_arrow(table)["duration"].sum() == total
    assert connect().sql('SELECT sum(duration) FROM "table"').fetchall() == [(total,)]


def test_pandas_keeps_integers_with_gaps_exact(api):
    frame = api.open(REPORT).query("SELECT ? AS id UNION ALL SELECT NULL", [2**60 + 1]).to_pandas()
    assert frame["id"].tolist() == [2**60 + 1, pandas.NA]


def test_every_statistics_report_is_a_valid_table(api):
    listed = warpline("stats", "--help-reports").stdout.split()
    names = {word for word in listed if word.endswith(("_sum", "_trace"))}
    assert len(names) > 20
    for name in sorted(names):
        table = pyarrow.table(api.Report(REPORT).stats(name))
        table.validate(full=True)
        with_unit = [field for field in table.schema if field.name.endswith(("(ns)", "(B)", "(%)"))]
        assert "string" not in [str(field.type) for field in with_unit], name


def test_a_failure_after_the_first_batch_reaches_the_reader(api):
    sql = """SELECT b.name FROM tracks a, tracks c, kernels b
             WHERE a.track_id < 9 OR json('{' || a.track_id)"""
    table = api.open(REPORT).query(sql)
    with pytest.raises(api.WarplineError, match="malformed JSON"):
        table.to_arrow()
    for read in READERS.values():
        with pytest.raises(Exception, match="unfused-attention.warpline: malformed JSON"):
            read(table)


WITHOUT_PYARROW = """
import sys
sys.modules["pyarrow"] = None
import duckdb, polars, warpline
report = warpline.open(sys.argv[1])
for sql in (sys.argv[2], "SELECT NULL AS a, name FROM kernels LIMIT 3", "SELECT 1 WHERE 0"):
    table = report.query(sql)
    assert polars.DataFrame(table).to_dicts() == list(table)
db = duckdb.connect(config={"autoinstall_known_extensions": False})
rows = report.query(sys.argv[2])
assert db.sql("SELECT count(name) FROM rows").fetchall() == [(50000,)]
"""


def test_nanoarrow_serves_where_there_is_no_pyarrow(api):
    sql = SEVERAL_BATCHES.replace("b.*", "b.name, b.step, b.module, b.waves")
    subprocess.run([sys.executable, "-c", WITHOUT_PYARROW, REPORT, sql], check=True)


BARE = """
import sys, warpline
report = warpline.open(sys.argv[1])
table = report.query("SELECT count(*) AS n FROM kernels WHERE duration > ?", [0])
assert next(iter(table))["n"] > 0 and repr(report.stats("cuda_gpu_kern_sum"))
assert report.what_if(graphs=True)["steps"] and warpline.diff(report, report)["outcome"] == "same"
try:
    table.__arrow_c_stream__()
except ImportError as error:
    print(error)
"""


@pytest.mark.parametrize("python", sorted(BUILD.glob("pythons/*/bin/python3")), ids=str)
def test_every_python_needs_only_its_own_library(api, python):
    command = [python, "-S", "-B", "-W", "error::ResourceWarning", "-c", BARE, REPORT]
    done = subprocess.run(command, capture_output=True, text=True, cwd=PYTHON_MODULE)
    assert (
        "pip install pyarrow" in done.stdout and "ResourceWarning" not in done.stderr
    ), done.stderr
