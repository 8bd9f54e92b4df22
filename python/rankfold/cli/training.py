"""The commands that fit models: fit, evaluate, compare and tune."""

import json
from argparse import Namespace
from typing import Any

import rankfold as rf
from rankfold._metrics import Metrics
from rankfold.cli import flags, inputs, output
from rankfold.cli.info import size_of
from rankfold.evaluation import timed_fit
from rankfold.tuning import search_options

_USUAL_FOR_RATINGS = ["sgd", "als", "svdpp", "item-knn", "bayesian"]
_USUAL_FOR_EVENTS = ["implicit-als", "bpr", "item-knn"]
_COUNTS = ("count", "cold", "users", "fit_seconds")


def fit(given: Namespace) -> None:
    train, name, model, side_data = _prepare(given)
    validation = None if given.validation is None else inputs.ratings(given, given.validation)
    seconds = timed_fit(model, train, validation, **side_data)
    model.save(given.output, ratings=not given.without_ratings)
    facts = {"model": name, "train": len(train), "seconds": seconds, "output": given.output}
    lines = {"model": f"{model}, fitted in {seconds:.2f} s", "train": size_of(train)}
    output.report(given, facts, lines | {"saved": given.output})
    if given.plot:
        output.save_plot(rf.plots.learning_curves(model), given.plot)


def evaluate(given: Namespace) -> None:
    _check_metrics(given.metrics)
    if given.test_ratings is not None:
        _refuse(given, ["test", "test_file", "test_variable", "folds"], "a second file")
        given.test_file = given.test_ratings
    if inputs.is_model_file(given.file):
        return _evaluate_saved(given)
    whole, name, model, side_data = _prepare(given)
    if given.folds is not None:
        return _cross_validate(given, whole, name, model, side_data)
    train, test = inputs.held_out(given, whole)
    seconds = timed_fit(model, train, **side_data)
    facts = {"model": name, "train": len(train), "seconds": seconds}
    lines = {"model": f"{model}, fitted in {seconds:.2f} s", "train": size_of(train)}
    return _report_scores(given, model, test, facts, lines)


def compare(given: Namespace) -> None:
    _check_metrics(given.metrics)
    if given.models:
        inputs.models(given, given.models)  # A typo should not cost the reading.
    train, test = inputs.held_out(given, inputs.ratings(given))
    usual = _USUAL_FOR_EVENTS if train.are_events else _USUAL_FOR_RATINGS
    models = inputs.models(
        given, given.models or [*usual, inputs.usual_model(given, train.are_events)]
    )
    side_data: dict[str, Any] = inputs.side_data(given, models)
    named = _by_class(models)
    table = rf.compare(named, train, test, given.metrics, min_rating=given.min_rating, **side_data)
    if given.output:
        rf.write_table(table, given.output)
    if given.json:
        output.say(json.dumps(list(table.values())))
    else:
        output.say(repr(table))
    if given.plot:
        output.save_plot(rf.plots.comparison(table), given.plot)


def tune(given: Namespace) -> None:
    _check_metrics(given.metric)
    whole, name, model, side_data = _prepare(given)
    train, validation = inputs.held_out(given, whole)
    search = flags.chosen(given, ["metric", "seconds", "trials", "seed", "min_rating"])
    fixed = inputs.named_options(given, name)
    space = {option: span for option, span in rf.search_space(model).items() if option not in fixed}
    found = search_options(model, train, validation, side_data, space=space, **search)
    tuned = model.set_params(**found.options)
    facts: dict[str, Any] = {"model": name, "metric": found.metric, "options": found.options}
    facts |= {"score": found.score, "start_score": found.start_score, "trials": found.trials}
    options = (
        f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in found.options.items()
    )
    lines = {
        "model": ":".join([name, *options]),
        "trials": f"{found.trials}" + ("" if found.options else ", and none was clearly better"),
        found.metric.upper(): f"{found.score:.4f} when held out, from {found.start_score:.4f}",
    }
    if given.output:
        tuned.fit(whole, **side_data).save(given.output, ratings=not given.without_ratings)
        facts["output"] = given.output
        lines["saved"] = f"{given.output}, fitted on {size_of(whole)}"
    output.report(given, facts, lines)


def _prepare(given: Namespace) -> tuple[rf.Ratings, str, rf.Estimator, dict[str, Any]]:
    """The ratings, the model's name, the model and its side data."""
    if given.model:
        inputs.models(given, [given.model])  # A typo should not cost the reading.
    ratings = inputs.ratings(given)
    name = given.model or inputs.usual_model(given, ratings.are_events)
    models = inputs.models(given, [name])
    return ratings, name, models[name], inputs.side_data(given, models)


def _by_class(models: dict[str, rf.Estimator]) -> dict[str, rf.Estimator]:
    """Named as the baselines are, with the options that were written beside each."""
    return {type(m).__name__ + "".join(spec.partition(":")[1:]): m for spec, m in models.items()}


def _check_metrics(names: list[str] | str | None) -> None:
    if names is not None:
        Metrics(names)  # A typo should not cost a fit.


def _refuse(given: Namespace, names: list[str], beside: str) -> None:
    if unwanted := flags.chosen(given, names):
        raise ValueError(f"{flags.flag(min(unwanted))} does not apply with {beside}")


def _evaluate_saved(given: Namespace) -> None:
    _refuse(given, ["model", "split", *flags.TRAINING, *flags.SIDE_DATA], "a saved model")
    if given.test_file is None:
        raise ValueError(f"{given.file} is a saved model: name a file of test ratings after it")
    model = inputs.saved_model(given.file, given.threads)
    test = inputs.ratings(given, given.test_file)
    _report_scores(given, model, test, {"model": model._NAME}, {"model": repr(model)})


def _report_scores(
    given: Namespace,
    model: rf.Estimator,
    test: rf.Ratings,
    facts: dict[str, Any],
    lines: dict[str, str],
) -> None:
    scores = rf.evaluate(model, test, given.metrics, min_rating=given.min_rating)
    lines["test"] = f"{len(test):,} ratings, {scores['cold']:,} with an unknown user or item"
    if "users" in scores:
        lines["lists"] = f"for {scores['users']:,} users with a relevant test rating"
    lines |= {name.upper(): f"{scores[name]:.4f}" for name in scores if name not in _COUNTS}
    output.report(given, facts | scores, lines)


def _cross_validate(
    given: Namespace, ratings: rf.Ratings, name: str, model: rf.Estimator, side_data: dict[str, Any]
) -> None:
    _refuse(given, ["split"], "--folds")
    options = flags.chosen(given, ["folds", "metrics", "seed", "min_rating"])
    scores = rf.cross_validate(model, ratings, **options, **side_data)
    lines = {
        "model": f"{model}, fitted in {scores['fit_seconds'].mean():.2f} s a fold",
        "data": size_of(ratings),
    }
    for metric in (key for key in scores if key not in _COUNTS):
        each = " ".join(f"{score:.4f}" for score in scores[metric])
        lines[metric.upper()] = f"{scores[metric].mean():.4f}, the mean of {each}"
    output.report(given, {"model": name} | {k: v.tolist() for k, v in scores.items()}, lines)
