import csv
import json
import math

import pyarrow as pa
import pytest
from helpers import rows
from hypothesis import given
from hypothesis import strategies as st

import rankfold as rf

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(1)", "'=1", "''+1"]
OTHERS = ["007", "-5", "'tis", 'a,"b"', "two\nlines", "영화", "a;b"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "json", "jsonl"])
def test_ids_come_back_unchanged(tmp_path, suffix):
    ids = FORMULAS + OTHERS
    ratings = rf.Ratings({"user": ids, "item": [2**64 + 1] * len(ids), "rating": [4.2] * len(ids)})
    rf.write_table(ratings, path := tmp_path / f"out.{suffix}")
    assert rows(rf.read_ratings(path)) == rows(ratings)
    assert set(rf.read_table(path)["user"].to_pylist()) == set(ids)


@given(st.lists(st.text("=+-@'1a,\"", min_size=1, max_size=4), min_size=1, unique=True))
def test_no_text_starts_as_a_formula_does(tmp_path_factory, ids):
    path = tmp_path_factory.getbasetemp() / "formulas.csv"
    rf.write_table({"id": [*ids, "z"], "=title": [*ids, "z"]}, path)
    with path.open(newline="") as file:
        cells = [cell for line in csv.reader(file) for cell in line]
    assert all(cell[0] not in "=+-@" or cell[1:].isdecimal() for cell in cells)
    assert rf.read_table(path).to_pydict() == {"id": [*ids, "z"], "=title": [*ids, "z"]}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(ValueError, match="list"):
        rf.write_table({"id": [1], "nested": [[1, 2]]}, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with pytest.raises(ValueError, match="must end in"):
        rf.write_table({"id": [1]}, tmp_path / "out.xlsx")


CELLS = st.tuples(
    st.none() | st.text(),
    st.none() | st.integers(-(2**63), 2**63 - 1),
    st.none() | st.floats(),
    st.none() | st.booleans(),
)


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
@given(st.lists(CELLS))
def test_json_holds_what_python_would_write(tmp_path_factory, suffix, cells):
    kinds = {'a "text"': pa.string(), "whole": pa.int64(), "real": pa.float64(), "?": pa.bool_()}
    records = [dict(zip(kinds, row, strict=True)) for row in cells]
    path = tmp_path_factory.getbasetemp() / f"cells.{suffix}"
    rf.write_table(pa.Table.from_pylist(records, pa.schema(kinds)), path)
    text = path.read_bytes()
    found = json.loads(text) if suffix == "json" else list(map(json.loads, text.splitlines()))
    for record in records:
        record["real"] = record["real"] if math.isfinite(record["real"] or 0) else None
    assert repr(found) == repr(records)


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_the_batches_of_a_long_table_stay_in_order(tmp_path, large, suffix):
    table = pa.table(large | {"row": range(len(large["user"]))}).select(["row", "rating"])
    rf.write_table(table, path := tmp_path / f"long.{suffix}")
    assert rf.read_table(path).to_pydict() == table.to_pydict()
