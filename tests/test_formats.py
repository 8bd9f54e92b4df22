"""One table in every format, and what is particular to each."""

import gzip
import json
import zipfile
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse
import xlsxwriter
from helpers import rows

import rankfold as rf

DAY = 1_706_659_200  # 2024-01-31
RATINGS = pd.DataFrame(
    {"user": [1, 1, 2], "item": ["007", "영화", "007"], "rating": [4.5, 0, 3], "time": [DAY] * 3}
)
ROWS = [(1, "007", 4.5, DAY), (1, "영화", 0, DAY), (2, "007", 3, DAY)]
ITEMS = pd.DataFrame({"sku": ["007", "8"], "title": ["Heat, The", "Up"], "price": [7.5, 8]})


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
        for name, lines in sheets.items():
            sheet = book.add_worksheet(name)
            for number, line in enumerate(lines):
                sheet.write_row(number, 0, line)
    return path


def write_zip(frame, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("set/table.csv", frame.to_csv(index=False))
        archive.writestr("set/README.txt", "About")
        archive.writestr("__MACOSX/set/._table.csv", "\0")


def write_folder(frame, path):
    path.mkdir()
    (path / "_SUCCESS").touch()
    for name, part in (("a", frame[:1]), ("b", frame[1:]), ("c", frame[:0])):
        part.to_parquet(path / f"{name}.parquet", index=False, row_group_size=1)


def to_json(frame, path):
    frame.to_json(path, orient="records", lines="jsonl" in path.name)


WRITERS = {
    "t.CSV.GZ": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv().encode())),
    "t.tsv.bz2": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "t.zip": write_zip,
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "indexed.parquet": lambda frame, path: frame.set_index(frame.columns[0]).to_parquet(path),
    "folder": write_folder,
    "t.jsonl": to_json,
    "t.jsonl.gz": to_json,
    "t.json": to_json,
    "t.xlsx": lambda frame, path: write_workbook(path, data=[frame.columns, *frame.to_numpy()]),
}


@pytest.mark.parametrize("name", WRITERS)
class TestEveryFormat:
    @pytest.mark.parametrize("order", [1, -1])
    def test_gives_the_same_ratings(self, tmp_path, name, order):
        WRITERS[name](RATINGS.iloc[:, ::order].rename(columns=str.upper), tmp_path / name)
        assert rows(rf.read_ratings(tmp_path / name)) == ROWS

    @pytest.mark.parametrize("order", [1, -1])
    def test_gives_the_same_side_table(self, tmp_path, name, order):
        WRITERS[name](ITEMS.iloc[:, ::order], tmp_path / name)
        table = rf.read_table(tmp_path / name)
        assert table.column_names[0] == "sku"
        assert table.to_pylist() == ITEMS.to_dict("records")

    def test_may_be_wide(self, tmp_path, name):
        wide = pd.DataFrame({"name": ["ann", "bob"], "Up": [99, 4.5], "It": [0, 99]})
        WRITERS[name](wide.rename(columns={"name": "user"}), tmp_path / name)
        found = rf.read_ratings(tmp_path / name, wide=True, missing=99)
        assert rows(found) == [("ann", "It", 0), ("bob", "Up", 4.5)]

    def test_says_where_a_fault_is(self, tmp_path, name):
        WRITERS[name](RATINGS.assign(rating=["4", "5", "five"]), tmp_path / name)
        with pytest.raises(ValueError, match=rf"{name}.*(line|row|record) \d.*'rating'.*'five'"):
            rf.read_ratings(tmp_path / name)

    def test_counts_the_rows_that_it_leaves_out(self, tmp_path, name):
        WRITERS[name](RATINGS.assign(rating=[-1, 2, -1]), tmp_path / name)
        with pytest.warns(rf.RatingsWarning, match="left out 2 rows"):
            assert len(rf.read_ratings(tmp_path / name, missing=-1)) == 1

    def test_is_refused_if_cut_short(self, tmp_path, name):
        WRITERS[name](RATINGS, path := tmp_path / name)
        path = path / "b.parquet" if path.is_dir() else path
        path.write_bytes(path.read_bytes()[:-25])
        with pytest.raises(ValueError, match=name):
            rf.read_ratings(tmp_path / name)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "odd_line", ["", "\r\r", "  \n", ",,,\n", "user,item,rating,time\n", '"\n",,,\n']
)
def test_blocks_of_text_join_up(tmp_path, monkeypatch, columns, threads, odd_line):
    monkeypatch.setattr("rankfold._files.source.BLOCK_BYTES", 1 << 14)
    frame = pd.DataFrame(columns).assign(time=range(12_000))
    frame["item"] = "a rather long id " + frame["item"].astype(str)
    lines = frame.to_csv(index=False, lineterminator="\n").splitlines(True)
    (path := tmp_path / "r.csv").write_text("".join([*lines[:9000], odd_line, *lines[9000:]]))
    assert rf.read_ratings(path, threads=threads).to_arrow() == rf.Ratings(frame).to_arrow()

    for fault, message in (("1,2,x,4", "'rating'"), (f"1,{'x' * 5000},3,4", "at most 4096")):
        path.write_text("".join([*lines[:9000], fault + "\n", *lines[9000:]]))
        with pytest.raises(ValueError, match=f"line 9001.*{message}"):
            rf.read_ratings(path, threads=threads)


@pytest.mark.parametrize("end", [b"\n", b"\r", b"\r\n"])
def test_a_line_is_named_across_blocks(tmp_path, monkeypatch, end):
    monkeypatch.setattr("rankfold._files.source.BLOCK_BYTES", 100)
    lines = [b"user,item,rating", *(b"%d,1,3" % user for user in range(900)), b"1,2,x", b"3,4,5"]
    (path := tmp_path / "r.csv").write_bytes(end.join(lines))
    with pytest.raises(ValueError, match="line 902, column 'rating'"):
        rf.read_ratings(path)


def test_a_zip_of_several_files_needs_a_member(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "set.zip", "w") as archive:
        archive.writestr("set/ratings.csv", RATINGS.to_csv(index=False))
        archive.writestr("set/old-ratings.csv", "1,2,3")
    with pytest.raises(ValueError, match=r"member=: set/ratings\.csv, set/old-ratings\.csv"):
        rf.read_ratings(path)
    assert rows(rf.read_ratings(path, member="ratings.csv")) == ROWS


class TestParquet:
    def test_folders_that_name_values_keep_them_as_text(self, tmp_path):
        pq.write_to_dataset(pa.table(RATINGS), tmp_path, partition_cols=["item"])
        assert rows(rf.read_ratings(tmp_path)) == ROWS

    def test_files_may_differ_in_their_types(self, tmp_path):
        narrow = {"user": np.int8([1]), "item": ["a"], "rating": [4]}
        pq.write_table(pa.table(narrow), tmp_path / "a.parquet")
        pq.write_table(
            pa.table({"rating": [2.5], "item": ["b"], "user": [2**40]}), tmp_path / "b.pq"
        )
        assert rows(rf.read_ratings(tmp_path)) == [(1, "a", 4), (2**40, "b", 2.5)]

    def test_an_index_that_is_a_range_is_a_column(self, tmp_path):
        frame = pd.DataFrame({"title": ["Up", "It"]}, pd.RangeIndex(5, 7, name="movie"))
        frame.to_parquet(path := tmp_path / "t.parquet")
        assert rf.read_table(path).to_pydict() == {"movie": [5, 6], "title": ["Up", "It"]}

    def test_a_missing_id_is_named(self, tmp_path):
        RATINGS.assign(item=["a", None, "b"]).to_parquet(path := tmp_path / "t.parquet")
        with pytest.raises(ValueError, match=r"row 2, column 'item'.*missing"):
            rf.read_ratings(path)


class TestJson:
    @pytest.fixture
    def write(self, tmp_path):
        def write(*records):
            (tmp_path / "r.json").write_text("".join(json.dumps(r) + "\n" for r in records))
            return tmp_path / "r.json"

        return write

    def test_amazons_reviews(self, write):
        old = {"reviewerID": "A1", "asin": "0155", "reviewerName": "Al", "helpful": [0, 1]}
        old |= {"overall": 5.0, "unixReviewTime": DAY, "reviewTime": "01 31, 2024"}
        new = {"rating": 5.0, "title": "Good", "asin": "0155", "parent_asin": "B0", "images": []}
        new |= {"user_id": "A1", "timestamp": DAY * 1000, "helpful_vote": 2}
        for record in (old, new):
            assert rows(rf.read_ratings(write(record))) == [("A1", "0155", 5, DAY)]

    def test_late_records_may_differ_from_early_ones(self, write):
        early = [{"user": k, "item": 1, "rating": 4} for k in range(300)]
        found = rows(rf.read_ratings(write(*early, {"user": 2**70 + 1, "item": 1, "rating": 2.5})))
        assert found[-1] == (2**70 + 1, 1, 2.5)
        views = [{"user": k, "item": 2} for k in range(300)]
        with pytest.warns(rf.RatingsWarning, match="300 rows with no rating"):
            assert len(rf.read_ratings(write(*views, early[0]))) == 1

    @pytest.mark.parametrize("indent", [None, 2])
    @pytest.mark.parametrize(
        "more",
        [{}, {"item": "a},{b"}, {"notes": [{"a": 1}, {"a": 2}]}],
        ids=["flat", "text", "list"],
    )
    def test_a_long_array_is_cut_only_between_records(self, tmp_path, indent, more):
        records = [{"user": k, "item": "a", "rating": k % 5} | more for k in range(40_000)]
        (path := tmp_path / "r.json").write_text(text := json.dumps(records, indent=indent))
        assert rows(rf.read_ratings(path)) == [
            (k, records[0]["item"], k % 5) for k in range(40_000)
        ]
        path.write_text(text[:-1])
        with pytest.raises(ValueError, match="this is not JSON"):
            rf.read_ratings(path)

    def test_nested_cells_become_lists(self, write):
        first = {"price": 3.5, "asin": "a", "kinds": [["x", "y"], ["z"]], "more": {"size": 2}}
        table = rf.read_table(write(first, {"asin": "b", "kinds": "w", "vector": [1, 0.5]}))
        assert table.to_pydict() == {
            "asin": ["a", "b"],
            "price": [3.5, None],
            "kinds": [["x", "y", "z"], ["w"]],
            "more": [["size: 2"], None],
            "vector": [None, [1, 0.5]],
        }


class TestWorkbooks:
    HEADER = ("user", "item", "rating", "date")

    def test_as_people_lay_them_out(self, tmp_path):
        table = [self.HEADER, [1, 9780123456789, 4.5, date(2024, 1, 31)], []]
        table += [[2, "007", "3,5", datetime(2024, 1, 31, 0, 1)], ["Total", None, 8]]
        sheet = [["Our survey"], [], *([None, *line] for line in table)]
        path = write_workbook(tmp_path / "r.xlsx", notes=[["Read me"], ["first"]], data=sheet)
        with pytest.warns(rf.RatingsWarning, match="as a total"):
            found = rows(rf.read_ratings(path))
        assert found == [(1, "9780123456789", 4.5, DAY), (2, "007", 3.5, DAY + 60)]

    def test_no_sheet_of_data_is_passed_over_in_silence(self, tmp_path):
        first, second = [self.HEADER[:3], [1, 2, 3]], [self.HEADER[:3], [4, 5, 1]]
        path = write_workbook(tmp_path / "r.xlsx", jan=first, feb=second)
        for sheet in (None, "mar"):
            with pytest.raises(ValueError, match="sheet=: 'jan', 'feb'"):
                rf.read_ratings(path, sheet=sheet)
        for sheet in ("feb", 1):
            assert rows(rf.read_ratings(path, sheet=sheet)) == [(4, 5, 1)]
        with pytest.warns(rf.RatingsWarning, match="and not 'rest'"):
            rf.read_ratings(write_workbook(path, jan=first, rest=second[1:]))

    def test_a_long_id_must_have_been_text(self, tmp_path):
        long, path = 1234567890123456789, tmp_path / "r.xlsx"
        write_workbook(path, data=[self.HEADER[:3], [str(long), 2, 3]])
        assert rows(rf.read_ratings(path)) == [(long, 2, 3)]
        write_workbook(path, data=[self.HEADER[:3], ["two\nlines", 2, 3], [long, 2, 3]])
        with pytest.raises(ValueError, match=r"row 3, column 'user'.*rounded"):
            rf.read_ratings(path)


class TestNetflix:
    FILMS = ("1:\n6,3,2024-01-31\n7,5,2024-01-31\n", "2:\n", "30:\r\n\r\n6,4,2024-01-31")

    def test_one_file_or_a_folder(self, tmp_path):
        (folder := tmp_path / "training_set").mkdir()
        for number, film in enumerate(self.FILMS):
            (folder / f"mv_{number}.txt").write_bytes(film.encode())
        (tmp_path / "all.txt").write_bytes("".join(self.FILMS).encode())
        for path in (folder, tmp_path / "all.txt"):
            assert rows(rf.read_ratings(path)) == [(6, 1, 3, DAY), (6, 30, 4, DAY), (7, 1, 5, DAY)]
        (folder / "mv_9.txt").write_text("40:\n6,1,2024-01-31\n7,x,2024-01-31\n")
        with pytest.raises(ValueError, match=r"mv_9\.txt, line 3, column 'rating'"):
            rf.read_ratings(folder)
        with pytest.raises(ValueError, match="name one of its files"):
            rf.read_ratings(write_workbook(tmp_path / "other.xlsx").parent)

    @pytest.mark.parametrize(("text", "row"), [("6", (6, 9, 1)), ("6,2024-01-31", (6, 9, 1, DAY))])
    def test_sets_without_ratings_are_events(self, tmp_path, text, row):
        (tmp_path / "probe.txt").write_text(f"9:\n{text}\n")
        assert rows(rf.read_ratings(tmp_path / "probe.txt")) == [row]


class TestWideSheets:
    @pytest.fixture
    def read(self, tmp_path):
        def read(text, wide=True, **options):
            (tmp_path / "w.csv").write_text(text)
            return rows(rf.read_ratings(tmp_path / "w.csv", wide=wide, **options))

        return read

    @pytest.mark.parametrize(
        ("text", "options"),
        [
            ("user,10,20\nann,4.5,\nbob,NA,0\n", {}),
            ("Survey\n\n,10,20\nann,4.5,?\nbob,?,0\n", {"missing": "?"}),
            ("id;10;20\nann;4,5;99,0\nbob;99;0\n", {"missing": 99}),
            ("10,20,who\n4.5,-,ann\n-1,0,bob\n", {"missing": ["-", -1], "user": 2, "header": True}),
        ],
    )
    def test_markers(self, read, text, options):
        assert read(text, **options) == [("ann", 10, 4.5), ("bob", 20, 0)]

    def test_a_bare_matrix(self, read):
        assert read("5,0\n0,3\n", header=False, user=False, missing=0) == [(0, 0, 5), (1, 1, 3)]
        assert read(",\n5,\n,\n,3\n", header=False, user=False) == [(1, 0, 5), (3, 1, 3)]

    def test_totals_and_idle_users_are_reported(self, read):
        with pytest.warns(rf.RatingsWarning) as caught:
            found = read("user,Up,It,Average\nann,5,1,3\nbob,,,\nAverage,5,1,\n")
        assert found == [("ann", "It", 1), ("ann", "Up", 5)]
        assert len(caught) == 3

    @pytest.mark.parametrize(
        ("text", "wide", "message"),
        [
            ("user,Up,It\nann,5,0\n", True, "no cell is empty.*missing="),
            ("1,5,\n2,,3\n", True, "set header="),
            ("user,Up,It\nann,5,\nbob,,x\n", True, "line 3, item 'It'.*'x'.*missing="),
            ("user,10,20,30\n1,5,3,4\n2,1,2,3\n", False, "wide=True"),
            ("user,Up,It,Heat\nann,5,3,\n", False, "wide=True"),
        ],
    )
    def test_what_is_unclear_is_named(self, read, text, wide, message):
        with pytest.raises(ValueError, match=message):
            read(text, wide)


class TestMatrices:
    DENSE = np.array([[0, 5.0], [3, 0]])

    def test_as_ratings(self, tmp_path):
        sparse = scipy.sparse.csc_array(self.DENSE)
        scipy.io.savemat(tmp_path / "one.mat", {"R": self.DENSE})
        scipy.io.savemat(tmp_path / "two.mat", {"train": sparse, "test": self.DENSE.T})
        scipy.io.mmwrite(tmp_path / "m.mtx", sparse)
        for name, variable in (("one.mat", None), ("two.mat", "train"), ("m.mtx", None)):
            found = rf.read_ratings(tmp_path / name, variable=variable)
            assert rows(found) == [(0, 1, 5), (1, 0, 3)]
        assert rows(rf.read_ratings(tmp_path / "one.mat", missing=[3, 5])) == [(0, 0, 0), (1, 1, 0)]
        (tmp_path / "m.mtx").write_text(
            "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 4,5"
        )
        assert rows(rf.read_ratings(tmp_path / "m.mtx")) == [(0, 0, 4.5)]
        for variable in (None, "typo"):
            with pytest.raises(ValueError, match="variable=: train, test"):
                rf.read_ratings(tmp_path / "two.mat", variable=variable)

    def test_as_a_side_table(self, tmp_path):
        scipy.io.mmwrite(tmp_path / "m.mtx", scipy.sparse.coo_array(self.DENSE))
        table = rf.read_table(tmp_path / "m.mtx")
        assert table.to_pydict() == {"id": [0, 1], "1": [0, 3], "2": [5, 0]}


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_long_columns_are_converted_in_slices(tmp_path, monkeypatch, columns, suffix):
    frame = pd.DataFrame(columns)[:1000].assign(time=1_600_000_020 + 3660 * np.arange(1000))
    frame["user"] = "é" + frame["user"].astype(str)
    dates = pd.to_datetime(frame["time"], unit="s").dt.strftime("%d.%m.%Y %H:%M")
    write = pd.DataFrame.to_csv if suffix == "csv" else pd.DataFrame.to_excel
    write(frame.assign(time=dates), path := tmp_path / f"r.{suffix}", index=False)
    monkeypatch.setattr("rankfold._cells._SLICE_ROWS", 100)
    assert rf.read_ratings(path).to_arrow() == rf.Ratings(frame).to_arrow()
