"""Quality with no options, beside the defaults of Surprise and implicit."""

import warnings
from functools import partial

import surprise
from events import Events
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from threadpoolctl import threadpool_limits
from workloads import DATA, race, rmse

import rankfold as rf

FIXED_SPLITS = {
    "MovieLens 1M": ("ml-1m/train.csv.gz", "ml-1m/test.csv.gz"),
    "MovieLens 100K u1": ("ml-100k/u1.base", "ml-100k/u1.test"),
}
RANDOM_SPLITS = {
    "ml-latest-small": "ml-latest-small/ratings.csv",
    "MovieTweetings": "as-published/movietweetings.dat",
    "FilmTrust": "as-published/filmtrust.txt",
    "Book-Crossing": "as-published/book-crossing.csv",
    "Amazon Office": "as-published/amazon-office.txt",
    "ml-train.mtx": "as-published/ml-train.mtx.gz",
}


def read(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rf.RatingsWarning)
        return rf.read_ratings(DATA / path, **options)


def splits():
    for name, paths in FIXED_SPLITS.items():
        yield name, *map(read, paths)
    yield "movie_data.mat", *(read("movie_data.mat", variable=part) for part in ("train", "test"))
    for name, path in RANDOM_SPLITS.items():
        yield name, *rf.split_random(read(path), test=0.2, seed=0)


def as_frame(ratings):
    return ratings.to_arrow().to_pandas()[["user", "item", "rating"]]


def surprise_trainset(train):
    reader = surprise.Reader(rating_scale=(train.rating.min(), train.rating.max()))
    return surprise.Dataset.load_from_df(train, reader).build_full_trainset()


def surprise_rmse(model, trainset, test):
    if trainset is not None:  # Or else it is fitted already.
        model.fit(trainset)
    pairs = zip(test.user, test.item, strict=True)
    return rmse([model.predict(user, item).est for user, item in pairs], test.rating)


RATING_MODELS = [
    *(rf.BayesianMF, rf.TimeSVDpp, rf.SVDpp, rf.SGD, rf.ALS, rf.GradientDescent),
    *(rf.ItemKNN, rf.UserKNN, rf.Baseline),
]


def against_surprise(settings):
    if not DATA.is_dir():
        return
    rows = {}
    for name, train, test in splits():
        for kind in RATING_MODELS:
            model, title = kind(threads=settings.threads, progress=False), f"`{kind.__name__}`"
            row = rows.setdefault(title, {"Model": title})
            if name == "MovieLens 1M":
                [(seconds, _)] = race(settings.repeats, partial(model.fit, train))
                row["Fit, 1M"] = f"{seconds:.2f} s"
            row[name] = f"{rf.evaluate(model.fit(train), test)['rmse']:.4f}"
        peer = surprise.SVD(random_state=0), surprise_trainset(as_frame(train))
        row = rows.setdefault("SVD", {"Model": "Surprise's `SVD`", "Fit, 1M": ""})
        row[name] = f"{surprise_rmse(*peer, as_frame(test)):.4f}"
    yield from rows.values()


def event_splits():
    """Play counts as they are, and then the ratings as one event each."""
    yield "Last.fm 2K", read("lastfm-2k/train.csv"), read("lastfm-2k/test.csv")
    for name, *parts in splits():
        if not name.endswith((".mat", ".mtx")):
            yield name, *(rf.Ratings(part.to_arrow(), rating=False) for part in parts)


def against_implicit(settings):
    if not DATA.is_dir():
        return
    for name, train, test in event_splits():
        row = {"Data": name}
        events = Events(*(part.to_arrow().to_pandas() for part in (train, test)))
        for model in (rf.ImplicitALS, rf.BPR, rf.Popular):
            fitted = model(threads=settings.threads, progress=False).fit(events.train)
            row[model.__name__] = f"{events.our_ndcg(fitted):.4f}"
        for title, model in (
            ("ALS", AlternatingLeastSquares),
            ("BPR", BayesianPersonalizedRanking),
        ):
            with threadpool_limits(1, "blas"):
                peer = model(num_threads=settings.threads, random_state=0)
                peer.fit(events.matrix, show_progress=False)
            row[f"implicit's {title}"] = f"{events.peer_ndcg(peer):.4f}"
        yield row
