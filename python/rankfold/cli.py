"""The ``rankfold`` command."""

from __future__ import annotations

import argparse
import dataclasses
import inspect
import json
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import rankfold as rf
from rankfold import _options
from rankfold._demo import run_demo
from rankfold.evaluation import parse_rankings
from rankfold.loading import KINDS

_MODELS = {name: kind for name, kind in KINDS.items() if issubclass(kind, rf.Estimator)}


def _column(text: str) -> str | int | bool:
    return False if text == "none" else int(text) if text.isdecimal() else text


def yes_or_no(text: str) -> bool:
    return _options.choice("header", text, {"yes": True, "no": False})


def _share_or_count(text: str) -> float:
    return int(text) if text.isdecimal() else float(text)


_Flags = dict[str, tuple[Callable[[str], Any], str]]

_READ_FLAGS: _Flags = {
    "user": (_column, "the user column: its name, or its position from 0"),
    "item": (_column, "the item column"),
    "rating": (_column, "the rating column, or 'none' if each row is one event"),
    "time": (_column, "the time column, or 'none'"),
    "weight": (_column, "the weight column, or 'none'"),
    "sep": (lambda text: text.replace("\\t", "\t"), "the separator"),
    "header": (yes_or_no, "whether the first row names the columns: yes or no"),
    "encoding": (str, "the text encoding (default: utf-8)"),
    "duplicates": (str, "for a repeated pair: latest, mean, sum or error"),
    "variable": (str, "the matrix to read from a .mat file"),
}
_MODEL_FLAGS: _Flags = {
    "rank": (int, "the number of factors"),
    "epochs": (int, "the most passes over the ratings"),
    "reg": (float, "the penalty (default: chosen from the ratings)"),
    "learning_rate": (float, "the step size (default: chosen from the ratings)"),
    "alpha": (float, "how much an event weighs in implicit-als (default: chosen from the events)"),
    "init": (str, "the start: normal, uniform or svd"),
    "seed": (int, "for the split and the start (default: 0)"),
    "threads": (int, "default: every core that may be used"),
}
_SIDE_FLAGS = {
    "item_text": "a table of item ids and their texts, for two-level, content-based or bayesian",
    "item_features": "a table of item ids and their features, for bayesian",
    "user_features": "a table of user ids and their features, for bayesian, svdpp or time-svdpp",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    given = _parser().parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", rf.RatingsWarning)
            warnings.showwarning = lambda message, *_, **__: _report("warning", message)
            given.run(given)
    except BrokenPipeError:
        return 1
    except (ValueError, OSError, MemoryError) as error:
        _report("error", "out of memory" if isinstance(error, MemoryError) else error)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rankfold", description="Predict ratings, and recommend items."
    )
    parser.add_argument("--version", action="version", version=f"rankfold {rf.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="fill in a small table, then train on generated data")
    demo.set_defaults(run=lambda _: run_demo())

    about = "train on part of a ratings file, and score on the rest"
    evaluate = commands.add_parser("evaluate", help=about, description=about)
    evaluate.set_defaults(run=_evaluate)
    evaluate.add_argument("file", help="delimited text (may be gzipped), .mat or .mtx")
    evaluate.add_argument(
        "--model",
        choices=_MODELS,
        help="default: sgd; implicit-als if there is no rating column; two-level with --item-text; "
        "bayesian with features",
    )
    for name, text in _SIDE_FLAGS.items():
        evaluate.add_argument("--" + name.replace("_", "-"), metavar="FILE", help=text)
    separator = _READ_FLAGS["sep"][0]
    for side in ("item", "user"):
        evaluate.add_argument(f"--{side}-sep", type=separator, help=f"as --sep, for {side} tables")
        evaluate.add_argument(f"--{side}-header", type=yes_or_no, help="likewise, as --header")
    evaluate.add_argument(
        "--metrics",
        type=lambda text: [name.strip() for name in text.split(",")],
        help="such as rmse,ndcg@10,recall@20 (default: by the model)",
    )
    evaluate.add_argument(
        "--min-rating",
        type=float,
        help="the least test rating that a list should find (default: any above 0)",
    )
    evaluate.add_argument("--json", action="store_true", help="print the scores as JSON")
    evaluate.add_argument(
        "--split",
        choices=["random", "time", "latest", "item", "user"],
        default="random",
        help="test on random ratings (default), the latest, each user's latest, items or users",
    )
    held_out = evaluate.add_mutually_exclusive_group()
    held_out.add_argument(
        "--test", type=_share_or_count, default=0.2, help="the share or count to test on (0.2)"
    )
    held_out.add_argument("--test-file", help="train on all of FILE, and test on this one")
    held_out.add_argument("--test-variable", help="test on this other matrix of a .mat file")
    for title, flags in (("reading", _READ_FLAGS), ("training", _MODEL_FLAGS)):
        group = evaluate.add_argument_group(title)
        for name, (parse, text) in flags.items():
            group.add_argument("--" + name.replace("_", "-"), type=parse, help=text)
    return parser


def _evaluate(given: argparse.Namespace) -> None:
    parse_rankings(given.metrics or [])  # A typo should not cost a fit.
    train, test = _train_and_test(given)
    given.model = given.model or _usual_model(given, train.are_events)
    model = _model(given)
    content = {name: _side_table(given, name, model) for name in _chosen(given, _SIDE_FLAGS)}
    started = time.perf_counter()
    model.fit(train, **content)
    seconds = time.perf_counter() - started
    scores = rf.evaluate(model, test, given.metrics, min_rating=given.min_rating)
    if given.json:
        print(json.dumps({"model": given.model, "train": len(train), **scores, "seconds": seconds}))
        return
    print(f"model  {model}, fitted in {seconds:.2f} s")
    print(f"train  {len(train):,} ratings, {len(train.users):,} users, {len(train.items):,} items")
    print(f"test   {len(test):,} ratings, {scores['cold']:,} with an unknown user or item")
    if "users" in scores:
        print(f"lists  for {scores['users']:,} users with a relevant test rating")
    metrics = [name for name in scores if name not in ("count", "cold", "users")]
    for name in metrics:
        print(f"{name.upper():<{max(5, *map(len, metrics))}}  {scores[name]:.4f}")


def _usual_model(given: argparse.Namespace, are_events: bool) -> str:
    if given.item_features is not None or given.user_features is not None:
        return "bayesian"
    if given.item_text is not None:
        return "content-based" if are_events else "two-level"
    return "implicit-als" if are_events else "sgd"


def _side_table(given: argparse.Namespace, name: str, model: rf.Estimator) -> Any:
    if name not in inspect.signature(model.fit).parameters:
        raise ValueError(f"--{name.replace('_', '-')} does not apply to --model {given.model}")
    side = name.partition("_")[0]
    return rf.read_table(
        getattr(given, name),
        sep=getattr(given, f"{side}_sep"),
        header=getattr(given, f"{side}_header"),
        encoding=given.encoding or "utf-8",
    )


def _model(given: argparse.Namespace) -> rf.Estimator:
    kind, options = _MODELS[given.model], _chosen(given, _MODEL_FLAGS)
    if foreign := options.keys() - {field.name for field in dataclasses.fields(kind)}:
        flag = "--" + min(foreign).replace("_", "-")
        raise ValueError(f"{flag} does not apply to --model {given.model}")
    return kind(**options)


def _train_and_test(given: argparse.Namespace) -> tuple[rf.Ratings, rf.Ratings]:
    options = _chosen(given, _READ_FLAGS) | {"threads": given.threads}
    ratings = rf.read_ratings(given.file, **options)
    if given.test_file is not None:
        return ratings, rf.read_ratings(given.test_file, **options)
    if given.test_variable is not None:
        return ratings, rf.read_ratings(given.file, **options | {"variable": given.test_variable})
    at_random = {"random": rf.split_random, "item": rf.split_by_item, "user": rf.split_by_user}
    if given.split in at_random:
        return at_random[given.split](ratings, given.test, given.seed or 0)
    return (rf.split_by_time if given.split == "time" else rf.split_latest)(ratings, given.test)


def _chosen(given: argparse.Namespace, flags: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(given, name) for name in flags if getattr(given, name) is not None}


def _report(kind: str, message: object) -> None:
    print(f"rankfold: {kind}: {message}", file=sys.stderr)
