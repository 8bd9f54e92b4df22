"""Ratings in shapes that no kernel was tuned to, and what is made from them once."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

import rankfold as rf

CALLS = 100  # Of an operation that serves one user or item.
DAY = 86_400


def drawn(users, items, count):
    return pd.DataFrame(rf.datasets.generate(max(users, 100), max(items, 300), count))


def with_ratings(user, item, rng):
    taste = rng.normal(0, 0.5, user.max() + 1)[user] * rng.normal(1, 1, item.max() + 1)[item]
    stars = rng.normal(3.5 + taste, 0.8).round().clip(1, 5).astype(np.float32)
    return pd.DataFrame({"user": user, "item": item, "rating": stars})


def string_ids(count, _):
    frame = drawn(count // 20, count // 200, count)
    for role, form in (("user", "A{:013X}"), ("item", "B{:09X}")):
        names = pd.Series([form.format(k * 2_654_435) for k in range(frame[role].max() + 1)])
        frame[role] = names.take(frame[role]).array
    return frame


def sorted_by_time(count, rng):
    """Users join over three years, and have eight sittings in the months that follow."""
    frame = drawn(count // 50, count // 500, count)
    users = frame.user.max() + 1
    days = (np.linspace(0, 1000, users)[:, None] + rng.exponential(60, (users, 8))).astype(int)
    day = days[frame.user, rng.integers(8, size=count)]
    frame["time"] = 1_600_000_000 + day * DAY + rng.integers(1200, size=count)
    return frame.sort_values("time", ignore_index=True)


def hundred_items(count, rng):
    return with_ratings(*np.divmod(rng.permutation(count * 10 // 9)[:count], 100), rng)


def many_items(count, _):
    return drawn(count // 2000, count // 10, count)


def heavy_user(count, rng):
    """The first user has a tenth of all ratings."""
    own, items = count // 10, count // 8
    others = drawn(count // 100, items, count - own)
    first = with_ratings(np.zeros(own, int), rng.permutation(items)[:own], rng)
    whole = pd.concat([first, others.assign(user=others.user + 1)])
    return whole.sample(frac=1, random_state=0, ignore_index=True)


SHAPES = {  # With the rank of the models.
    "strings": (string_ids, 100),
    "by time": (sorted_by_time, 10),
    "100 items": (hundred_items, 100),
    "many items": (many_items, 100),
    "heavy user": (heavy_user, 10),
}


def to_matrix(frame):
    """Rows are in the order of first appearance. With times, a second matrix holds those."""
    cells = pd.factorize(frame["user"])[0], pd.factorize(frame["item"])[0]
    values = frame["rating"].to_numpy(np.float32)
    if "time" not in frame:
        return scipy.sparse.csr_array((values, cells))
    rows = scipy.sparse.csr_array((np.arange(len(frame), dtype=np.int32), cells))
    return rows, values[rows.data], frame["time"].to_numpy()[rows.data]


@dataclass
class Workload:
    shape: str
    size: int
    rank: int
    threads: int
    folder: Path

    def __post_init__(self):
        """The test ratings are a tenth as many again."""
        whole = SHAPES[self.shape][0](self.size * 11 // 10, np.random.default_rng(0))
        self.frame, self.test_frame = whole[: self.size], whole[self.size :]
        self.train, self.test = rf.Ratings(self.frame), rf.Ratings(self.test_frame)
        self.users, self.items = pd.Index(self.train.users), pd.Index(self.train.items)
        self._fitted, self._files = {}, {}

    def model(self, kind, **options):
        model = kind(threads=self.threads, **options)
        shared = {"rank": self.rank, "progress": False}
        for name in shared.keys() & vars(model).keys():
            setattr(model, name, shared[name])
        return model

    def fitted(self, kind, side_data=None, **options):
        key = kind, *options.items()
        if key not in self._fitted:
            self._fitted[key] = self.model(kind, **options).fit(self.train, **side_data or {})
        return self._fitted[key]

    def file(self, name, write):
        if name not in self._files:
            write(path := self.folder / name)
            self._files[name] = path
        return self._files[name]

    def saved(self, model):
        return self.file(f"{model}.rankfold", model.save)

    def positions(self, frame):
        return self.users.get_indexer(frame["user"]), self.items.get_indexer(frame["item"])

    def matrix_of(self, frame):
        """In the order of the training set's ids, without others."""
        user, item = self.positions(frame)
        known = (user >= 0) & (item >= 0)
        cells = user[known].astype(np.int32), item[known].astype(np.int32)
        shape = len(self.users), len(self.items)
        return scipy.sparse.csr_matrix((frame["rating"].to_numpy()[known], cells), shape)

    @cached_property
    def matrix(self):
        return self.matrix_of(self.frame)

    @cached_property
    def timed(self):
        """The training set, with random times if it has none."""
        if "time" in self.frame:
            return self.train
        times = np.random.default_rng(0).integers(1000 * DAY, size=self.size)
        return rf.Ratings(self.frame.assign(time=1_600_000_000 + times))

    @cached_property
    def texts(self):
        """Thirty words of a Zipf vocabulary for each of at most 20,000 items."""
        items = self.items[:20_000]
        words = 50_000 ** np.random.default_rng(0).random((len(items), 30))
        return {i: " ".join(f"w{int(k)}" for k in row) for i, row in zip(items, words, strict=True)}

    def some(self, role):
        """Positions and ids, evenly spread."""
        ids = self.users if role == "user" else self.items
        positions = np.arange(CALLS) * len(ids) // CALLS
        return positions.tolist(), ids[positions].tolist()
