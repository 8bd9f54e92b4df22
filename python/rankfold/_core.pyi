import enum
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

__version__: str

type _Floats = NDArray[np.float32]
type _Text = tuple[NDArray[np.int64], NDArray[np.uint8], bool]  # Offsets, bytes, numerals.
type _Pair = tuple[Ratings, Ratings]
type _List = tuple[NDArray[np.int32], _Floats]
type Ids = NDArray[np.int64] | NDArray[np.int32] | _Text  # For annotations only.
type Rules = tuple[Ids | None, Ids | None, bool]  # Likewise: among, exclude, include_seen.
type Pairs = (  # Likewise; or one user and one item.
    Ratings | tuple[Ids, Ids, NDArray[np.float64] | None] | tuple[int | str, int | str]
)
type _Coded = tuple[Ids, NDArray[np.int32] | None]  # With codes, if it has any.
type _Positions = tuple[IdMap, NDArray[np.int32], NDArray[np.int64]]  # And counts.
type Columns = tuple[  # Likewise: users, items, ratings, times, weights.
    _Coded, _Coded, _Floats | None, NDArray[np.float64] | None, _Floats | None
]
type _Features = dict[str, Content]

class CellError(ValueError): ...
class DivergenceError(ValueError): ...
class ModelFileError(ValueError): ...
class UnknownIdError(ValueError, KeyError): ...

class Duplicates(enum.Enum):
    default = 0
    latest = 1
    mean = 2
    sum = 3
    error = 4

class Unknown(enum.Enum):
    fallback = 0
    error = 1

class IdMap:
    given_as_text: bool
    integers: NDArray[np.int64]
    texts: list[str]
    def find(self, others: IdMap | Ids, /) -> NDArray[np.int32]: ...  # -1 where it lacks one.
    def __len__(self) -> int: ...

class TextCoder:
    def code(self, batch: _Text, codes: NDArray[np.int32], /) -> None: ...
    def texts(self) -> tuple[NDArray[np.int64], NDArray[np.uint8]]: ...

class Ratings:
    users: IdMap
    items: IdMap
    are_events: bool
    duplicates: Duplicates
    offsets: NDArray[np.int64]
    indices: NDArray[np.int32]
    values: _Floats
    weights: _Floats
    times: NDArray[np.float64]
    def __len__(self) -> int: ...

class Content:
    items: IdMap
    size: int

class Epoch:
    number: int
    loss: float
    train_rmse: float | None
    validation_rmse: float | None
    validation_ndcg: float | None

class Parameters:
    biases: _Floats
    factors: _Floats

class Model:
    user_ids: IdMap
    item_ids: IdMap
    users: Parameters
    items: Parameters
    options: Options
    ratings: Ratings | None
    predicts_ratings: bool
    mean: float
    history: list[Epoch]
    has_times: bool
    is_ordinal: bool
    noise: float
    def feature_columns(self, of_users: bool, /) -> dict[str, list[float] | None]: ...
    def predict(self, pairs: Pairs, unknown: Unknown, threads: int | None, /) -> _Floats: ...
    def predict_interval(
        self, pairs: Pairs, level: float, unknown: Unknown, threads: int | None, /
    ) -> tuple[_Floats, _Floats]: ...
    def check_errors_apply(self, test: Ratings, /) -> None: ...
    def evaluate(self, test: Ratings, threads: int | None, /) -> dict[str, float]: ...
    def user_vectors(self, threads: int | None, /) -> _Floats: ...
    def item_vectors(self, threads: int | None, /) -> _Floats: ...
    def update(self, fresh: Ratings, threads: int | None, /) -> tuple[Model, int]: ...
    def with_seen(self, seen: Ratings, /) -> Model: ...
    def add_items(self, content: Content, threads: int | None, /) -> Model: ...
    def add_user_features(self, features: _Features, threads: int | None, /) -> Model: ...
    add_item_features = add_user_features
    def describe(self, content: Content, threads: int | None, /) -> Parameters: ...
    def save(self, path: Path, with_ratings: bool, /) -> None: ...

class RankingReport:
    scores: NDArray[np.void]  # Records, with a field for each metric.
    users: NDArray[np.int32]
    cold: int
    def by_user(self, cutoff: int, /) -> NDArray[np.void]: ...

class Recommender:
    def __init__(self, model: Model, threads: int | None, /) -> None: ...
    def recommend(
        self, user: int | str, n: int, rules: Rules, unknown: Unknown, threads: int | None, /
    ) -> _List: ...
    similar_items = recommend
    similar_users = recommend
    def recommend_to_dict(
        self,
        ratings: dict[Any, Any],
        n: int,
        rules: Rules,
        unknown: Unknown,
        threads: int | None,
        /,
    ) -> _List | None: ...
    def recommend_to_columns(
        self,
        items: Ids,
        ratings: _Floats | None,
        n: int,
        rules: Rules,
        unknown: Unknown,
        threads: int | None,
        /,
    ) -> _List: ...
    def explain(
        self, user: int | str, item: int | str, unknown: Unknown, threads: int | None, /
    ) -> tuple[float, float, float, float, NDArray[np.int32], _Floats, _Floats, float]: ...
    def recommend_all(
        self, users: Ids | None, n: int, rules: Rules, unknown: Unknown, threads: int | None, /
    ) -> tuple[NDArray[np.int64], NDArray[np.int32], _Floats]: ...
    def evaluate(
        self,
        test: Ratings,
        cutoffs: list[int],
        min_rating: float | None,
        rules: Rules,
        threads: int | None,
        /,
    ) -> RankingReport: ...

class Options:
    name: str
    def __init__(self, name: str, /) -> None: ...
    def get(self, name: str, /) -> Any: ...
    def set(self, name: str, value: object, /) -> None: ...
    def start_from(self, users: _Floats, items: _Floats, /) -> None: ...
    def validate(self) -> None: ...
    def fit(
        self,
        train: Ratings | None,
        validation: Ratings | None,
        content: Content | None,
        user_features: _Features,
        item_features: _Features,
        on_epoch: Callable[[Epoch], None] | None,
        threads: int | None,
        /,
    ) -> Model: ...

def load(path: Path, mapped: bool, threads: int | None, /) -> Model: ...
def default_threads() -> int: ...
def uses_openmp() -> bool: ...
def instruction_set() -> str: ...
def instruction_sets() -> list[str]: ...
def build_ratings(
    columns: Columns, duplicates: Duplicates, threads: int | None, /
) -> tuple[Ratings, int, int]: ...
def code_rows(columns: Columns, threads: int | None, /) -> tuple[_Positions, _Positions]: ...
def join(first: IdMap, second: IdMap, threads: int | None, /) -> IdMap: ...
def deal(
    rows: Columns,
    users: NDArray[np.int32],
    items: NDArray[np.int32],
    bounds: NDArray[np.int64],
    /,
) -> list[tuple[NDArray[Any], ...]]: ...
def build_share(
    users: IdMap, items: IdMap, rows: Columns, duplicates: Duplicates, threads: int | None, /
) -> tuple[Ratings, int]: ...
def fit_share(
    share: Ratings,
    options: Options,
    network: Any,
    validation: Ratings | None,
    on_epoch: Callable[[Epoch], None] | None,
    threads: int | None,
    /,
) -> Model: ...
def pack_strings(
    objects: NDArray[np.object_], /
) -> tuple[NDArray[np.int64], NDArray[np.uint8]] | None: ...
def count_leaked(train: Ratings, test: Ratings, threads: int | None, /) -> int: ...
def split_random(ratings: Ratings, test: float, seed: int, /) -> _Pair: ...
def split_fold(ratings: Ratings, fold: int, folds: int, seed: int, /) -> _Pair: ...
def split_by_time(ratings: Ratings, test: float, /) -> _Pair: ...
def split_latest(ratings: Ratings, test: float, /) -> _Pair: ...
def split_by_user(ratings: Ratings, test: float, seed: int, /) -> _Pair: ...
def split_by_item(ratings: Ratings, test: float, seed: int, /) -> _Pair: ...
def content_of_words(
    items: Ids, offsets: NDArray[np.int64], words: Ids, threads: int | None, /
) -> Content: ...
def content_of_vectors(items: Ids, matrix: _Floats, threads: int | None, /) -> Content: ...
