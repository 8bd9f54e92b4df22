"""Large files are read a batch at a time, with the result of reading them whole."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from helpers import arrays, linux_only, run_python
from numpy.testing import assert_array_equal

import rankfold as rf

ROWS = 3000


@pytest.fixture
def table():
    rows = np.arange(ROWS)
    return {"user": rows // 7, "item": rows % 11, "rating": rows % 5 + 0.1, "time": 10**9 + rows}


def saved(table, path):
    if path.suffix == ".csv":
        pd.DataFrame(table).to_csv(path, index=False)
    else:
        pq.write_table(pa.table(table), path, row_group_size=500)
    return path


def with_last(column, value, kind=None):
    return pa.array([*column[:-1].tolist(), value], kind)


@pytest.mark.parametrize(
    ("role", "last", "kind"),
    [
        ("user", 2**31, pa.int64()),
        ("user", 2**32 - 1, pa.uint32()),
        ("user", 2**64 - 1, pa.uint64()),
        ("item", -128, pa.int8()),
        ("item", 12.0, pa.float64()),
        ("time", 2**60, pa.int64()),
        ("time", 10**9 + 0.5, pa.float64()),
    ],
)
def test_a_late_cell_may_need_a_wider_type(table, tmp_path, role, last, kind):
    table[role] = with_last(table[role], last, kind)
    expected = rf.Ratings(table).to_arrow()
    assert rf.read_ratings(saved(table, tmp_path / "r.parquet")).to_arrow() == expected
    if role == "time":
        table["time"] = list(map(str, [*range(10**9, 10**9 + ROWS - 1), last]))
        assert rf.read_ratings(saved(table, tmp_path / "r.csv")).to_arrow() == expected


def test_a_late_gap_is_left_out(table, tmp_path):
    table |= {"user": with_last(table["user"], None), "rating": with_last(table["item"], None)}
    with pytest.warns(rf.RatingsWarning, match="1 row with no rating"):
        assert len(rf.read_ratings(saved(table, tmp_path / "r.parquet"))) == ROWS - 1


@pytest.mark.parametrize(
    ("role", "last", "text"),
    [("user", None, "None, but the id is missing"), ("rating", 1e300, r"1e\+300, but")],
)
def test_a_late_fault_is_shown_as_it_was(table, tmp_path, role, last, text):
    table[role] = with_last(table[role], last)
    with pytest.raises(ValueError, match=f"row {ROWS}, column '{role}': found {text}"):
        rf.read_ratings(saved(table, tmp_path / "r.parquet"))


def test_a_late_time_in_hexadecimal_is_no_number(table, tmp_path):
    table["time"] = [*table["time"][:-1], "0x10"]
    with pytest.raises(ValueError, match=f"line {ROWS + 1}, column 'time'"):
        rf.read_ratings(saved(table, tmp_path / "r.csv"))


@pytest.mark.parametrize("users", [50, 150_000])
def test_repeats_merge_across_many_buckets(users):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers([users, 9, 5, 4], size=(300_000, 4)))
    frame.columns = ["user", "item", "rating", "time"]
    latest = frame.sort_values("time", kind="stable").groupby(["user", "item"]).last().reset_index()
    for name, column in arrays(rf.Ratings(frame, duplicates="latest")).items():
        assert_array_equal(column, latest[name])


@linux_only
@pytest.mark.parametrize("name", ["r.parquet", "r.csv"])
def test_memory_goes_to_the_matrix(tmp_path, name):
    rows = np.arange(12_000_000)
    table = pa.table({"user": rows // 200, "item": rows % 997, "rating": rows % 5 + 0.1})
    write = pyarrow.csv.write_csv if name == "r.csv" else pq.write_table

    def peak_for(count):
        write(table[:count], tmp_path / name)
        code = f"""
            import rankfold as rf
            from helpers import resident_memory
            rf.read_ratings({str(tmp_path / name)!r}, threads=2)
            print(resident_memory(at_peak=True))
        """
        return int(run_python(code))

    assert (peak_for(len(rows)) - peak_for(len(rows) // 3)) / (len(rows) * 2 / 3) < 36
