"""The command that describes a model, a ratings file or the installation."""

import dataclasses
from argparse import Namespace
from datetime import UTC, datetime
from typing import Any

import rankfold as rf
from rankfold.cli import inputs, output


def info(given: Namespace) -> None:
    if given.file is None:
        facts = _of_installation()
    elif inputs.is_model_file(given.file):
        facts = _of_model(rf.load(given.file, threads=given.threads))
    else:
        facts = _of_ratings(inputs.ratings(given))
    lines = {name.replace("_", " "): _shown(name, fact) for name, fact in facts.items()}
    output.report(given, facts, lines)


def size_of(ratings: rf.Ratings) -> str:
    return repr(ratings).removeprefix("<Ratings: ").removesuffix(">")


def _of_installation() -> dict[str, Any]:
    return {
        "version": rf.__version__,
        "instruction_set": rf.instruction_set(),
        "instruction_sets": rf.instruction_sets(),
        "threads": rf.default_threads(),
        "openmp": rf.uses_openmp(),
    }


def _of_model(model: Any) -> dict[str, Any]:
    fitted = model._fitted()
    options = {field.name: getattr(model, field.name) for field in dataclasses.fields(model)}
    del options["threads"]
    return {
        "model": model._NAME,
        "options": {name: value for name, value in options.items() if value is not None},
        "predicts": "ratings" if fitted.predicts_ratings else "scores that only rank",
        "users": len(fitted.user_ids),
        "items": len(fitted.item_ids),
        "ratings": None if fitted.ratings is None else len(fitted.ratings),
        "epochs_run": len(fitted.history),
    }


def _of_ratings(ratings: rf.Ratings) -> dict[str, Any]:
    data = ratings._data
    facts = {
        "ratings": len(ratings),
        "users": len(data.users),
        "items": len(data.items),
        "density": len(ratings) / (len(data.users) * len(data.items)),
        "are_events": ratings.are_events,
        "lowest": float(str(data.values.min())),
        "highest": float(str(data.values.max())),
        "mean": float(data.values.mean(dtype=float)),
        "has_weights": len(data.weights) > 0,
    }
    if len(data.times):
        facts |= {"first_time": float(data.times.min()), "last_time": float(data.times.max())}
    return facts


def _shown(name: str, fact: Any) -> str:
    if name.endswith("_time") and 1e8 <= fact < 1e10:
        return f"{datetime.fromtimestamp(fact, UTC):%Y-%m-%d %H:%M:%S} UTC"
    if isinstance(fact, dict):
        return ", ".join(f"{key}={value}" for key, value in fact.items())
    if isinstance(fact, list):
        return ", ".join(fact)
    if isinstance(fact, bool) or fact is None:
        return {True: "yes", False: "no", None: "not saved"}[fact]
    return (
        f"{fact:,}" if isinstance(fact, int) else f"{fact:.6g}" if isinstance(fact, float) else fact
    )
