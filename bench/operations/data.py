"""Readers, frames, splits and writers."""

import gzip
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse

import rankfold as rf
from operations.shapes import to_matrix
from operations.trial import Operation, Trial

TWO_SHAPES = ("strings", "by time")
MOST_IN_A_SHEET = 1_000_000
LOCAL_TIME = "%d.%m.%Y %H:%M"


def write_gzipped(frame, path):
    rf.write_table(frame, plain := path.with_suffix(""))
    path.write_bytes(gzip.compress(plain.read_bytes(), 1))


def with_dates(frame, form):
    codes, minutes = pd.factorize(frame["time"] // 60)
    return frame.assign(time=pd.to_datetime(minutes, unit="m").strftime(form).take(codes))


def write_local(frame, path):
    rf.write_table(with_dates(frame, LOCAL_TIME), path)
    text = path.read_bytes().replace(b",", b";")
    path.write_bytes(text.replace(b".5;", b",5;"))


def read_local(path):
    frame = pd.read_csv(path, sep=";", decimal=",")
    return frame.assign(time=pd.to_datetime(frame["time"], format=LOCAL_TIME))


def write_blocks(frame, path):
    with path.open("w") as file:
        for item, rows in with_dates(frame, "%Y-%m-%d").groupby("item"):
            file.write(f"{item}:\n" + rows.drop(columns="item").to_csv(index=False, header=False))


def read_blocks(path):
    lines = pd.read_csv(path, names=["user", "rating", "time"], dtype={"user": str})
    is_film = lines["rating"].isna()
    frame = lines.assign(item=is_film.cumsum())[~is_film]
    return frame.assign(time=pd.to_datetime(frame["time"], format="%Y-%m-%d"))


def reading(name, write, read, w):
    if name.endswith(".xlsx") and w.size > MOST_IN_A_SHEET:
        return None
    path = w.file(name, partial(write, w.frame))
    ours = partial(rf.read_ratings, path, threads=w.threads)
    return Trial(ours, lambda: to_matrix(read(path)), path.stat().st_size + 8 * w.size)


def reading_matrix(name, write, read, w):
    path = w.file(name, lambda path: write(path, w.matrix))
    ours = partial(rf.read_ratings, path, threads=w.threads)
    return Trial(ours, lambda: read(path).tocsr(), path.stat().st_size + 8 * w.size)


def wide_table(w):
    table = w.frame.pivot(index="user", columns="item", values="rating").add_prefix("film ")
    path = w.file("wide.csv", partial(rf.write_table, table))

    def peer():
        return scipy.sparse.csr_array(pd.read_csv(path, index_col=0).fillna(0).to_numpy())

    return Trial(partial(rf.read_ratings, path, wide=True), peer, path.stat().st_size + 8 * w.size)


def side_table(w):
    ids = np.arange(w.size // 10)
    titles = pd.Series(ids).astype(str).radd("Film ")
    table = {"id": ids, "title": titles, "year": 1900 + ids % 120, "price": ids % 5000 / 100}
    path = w.file("side.csv", partial(rf.write_table, table))
    return Trial(partial(rf.read_table, path), partial(pd.read_csv, path), 2 * path.stat().st_size)


def from_frame(w):
    ours = partial(rf.Ratings, w.frame, threads=w.threads)
    moved = w.frame.memory_usage(deep=True).sum() + 8 * w.size
    return Trial(ours, partial(to_matrix, w.frame), moved, cpp=partial(w.fitted, rf.Popular))


def from_rows(w):
    rows = list(w.frame.itertuples(index=False, name=None))
    ours = partial(rf.Ratings, rows, threads=w.threads)
    return Trial(ours, lambda: to_matrix(pd.DataFrame(rows, columns=w.frame.columns)), 100 * w.size)


def from_sparse(w):
    cells = scipy.sparse.coo_array((w.frame["rating"], w.positions(w.frame)))
    return Trial(partial(rf.Ratings.from_matrix, cells), cells.tocsr, 20 * w.size)


def from_dense(w):
    cells = w.matrix.toarray()
    ours = partial(rf.Ratings.from_matrix, cells)
    return Trial(ours, partial(scipy.sparse.csr_array, cells), cells.nbytes + 8 * w.size)


def to_arrow(w):
    def peer():
        cells = w.matrix.tocoo()
        return pa.table([w.users[cells.row], w.items[cells.col], cells.data], list("uir"))

    return Trial(w.train.to_arrow, peer, 24 * w.size)


def latest_fifths(cells, times, _):
    order = np.lexsort((times, cells.row))
    counts = np.bincount(cells.row)
    is_test = np.empty(len(times), bool)
    is_test[order] = np.arange(len(times)) >= (counts.cumsum() - counts // 5)[cells.row]
    return is_test


SPLITS = {  # Which cells are for the test, in NumPy.
    rf.split_random: lambda cells, _, rng: rng.random(cells.nnz, np.float32) < 0.2,
    rf.split_by_time: lambda _, times, __: times > np.quantile(times, 0.8),
    rf.split_latest: latest_fifths,
    rf.split_by_user: lambda cells, _, rng: (rng.random(cells.shape[0]) < 0.2)[cells.row],
    rf.split_by_item: lambda cells, _, rng: (rng.random(cells.shape[1]) < 0.2)[cells.col],
}


def splitting(split, w):
    """The peer's two matrices keep every id, and no times."""
    ratings = w.timed if split in (rf.split_by_time, rf.split_latest) else w.train
    cells, times = w.matrix.tocoo(), w.timed.to_arrow()["time"].to_numpy()

    def peer():
        is_test = SPLITS[split](cells, times, np.random.default_rng(0))
        return [
            scipy.sparse.csr_array((cells.data[part], (cells.row[part], cells.col[part])))
            for part in (~is_test, is_test)
        ]

    def holder():
        return w.model(rf.Popular, seed=int(ratings is w.timed)).fit(ratings)

    return Trial(partial(split, ratings), peer, 16 * w.size, cpp=holder)


def writing(name, write, w):
    table, path = pa.table(w.frame), w.folder / name
    ours = partial(rf.write_table, table, path)
    return Trial(ours, partial(write, table, w.frame, path), 2 * table.nbytes)


def read_lines(path):
    return pyarrow.json.read_json(path).to_pandas()


def operation(name, peer, prepare, *arguments, **where):
    return Operation(name, peer, partial(prepare, *arguments), **where)


OPERATIONS = [
    operation("Read CSV", "pandas", reading, "r.csv", rf.write_table, pd.read_csv),
    operation(
        "Read gzipped CSV", "pandas", reading, "z.csv.gz", write_gzipped, pd.read_csv,
        shapes=TWO_SHAPES,
    ),
    operation(
        "Read CSV with `;`, `4,5` and `31.01.2024 09:30`", "pandas", reading, "local.csv",
        write_local, read_local, shapes=["by time"],
    ),
    operation("Read Parquet", "pandas", reading, "r.parquet", rf.write_table, pd.read_parquet),
    operation(
        "Read JSON Lines", "Arrow", reading, "r.jsonl", rf.write_table, read_lines,
        shapes=TWO_SHAPES,
    ),
    operation(
        "Read the Netflix Prize's blocks", "pandas", reading, "blocks.txt", write_blocks,
        read_blocks, shapes=["by time"],
    ),
    operation(
        "Read .xlsx", "pandas, calamine", reading, "r.xlsx",
        lambda frame, path: frame.to_excel(path, index=False),
        partial(pd.read_excel, engine="calamine"), shapes=["strings"],
    ),
    operation(
        "Read .mtx", "SciPy", reading_matrix, "r.mtx", scipy.io.mmwrite,
        partial(scipy.io.mmread, spmatrix=False), shapes=["many items"],
    ),
    operation(
        "Read .mat", "SciPy", reading_matrix, "r.mat",
        lambda path, matrix: scipy.io.savemat(path, {"r": matrix.astype(float)}),
        lambda path: scipy.io.loadmat(path, spmatrix=False)["r"], shapes=["many items"],
    ),
    Operation("Read a wide CSV", "pandas", wide_table, shapes=["100 items"]),
    Operation("`read_table`, a tenth as many rows", "pandas", side_table, shapes=["strings"]),
    Operation("`Ratings(frame)`", "pandas", from_frame, cpp="build_ratings"),
    Operation("`Ratings(rows)`", "pandas", from_rows, shapes=TWO_SHAPES),
    Operation("`from_matrix`, sparse", "SciPy", from_sparse),
    Operation("`from_matrix`, dense", "SciPy", from_dense, shapes=["100 items"]),
    Operation("`to_arrow`", "NumPy", to_arrow),
    *(operation(f"`{s.__name__}`", "NumPy", splitting, s, cpp=s.__name__) for s in SPLITS),
    operation(
        "Write CSV", "Arrow", writing, "w.csv",
        lambda table, _, path: pyarrow.csv.write_csv(table, path), shapes=TWO_SHAPES,
    ),
    operation(
        "Write Parquet", "Arrow", writing, "w.parquet",
        lambda table, _, path: pq.write_table(table, path), shapes=TWO_SHAPES,
    ),
    operation(
        "Write JSON Lines", "pandas", writing, "w.jsonl",
        lambda _, frame, path: frame.to_json(path, orient="records", lines=True), shapes=TWO_SHAPES,
    ),
]  # fmt: skip
