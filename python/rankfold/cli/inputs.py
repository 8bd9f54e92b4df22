"""From a command's arguments to ratings, side tables and models."""

import re
from argparse import Namespace
from typing import Any

lazy import pyarrow as pa

import rankfold as rf
from rankfold import _options
from rankfold._base import KINDS
from rankfold.cli import flags
lazy from rankfold.evaluation import taken_by

MODELS = {name: kind for name, kind in KINDS.items() if issubclass(kind, rf.Estimator)}


def is_model_file(path: str) -> bool:
    """By its name, or by the length and the brace that every one starts with."""
    file = _options.path(path)
    if file.suffix == ".rankfold" or not file.is_file():
        return file.suffix == ".rankfold"
    with file.open("rb") as stream:
        return stream.read(10)[4:] == b'\0\0\0\0{"'


def ratings(given: Namespace, path: str | None = None, **others: Any) -> rf.Ratings:
    path = given.file if path is None else path
    if is_model_file(path):
        raise ValueError(f"{path} is a saved model, where a file of ratings belongs")
    options = flags.chosen(given, [*flags.READING, "wide", "threads"])
    return rf.read_ratings(path, **options | others)


def held_out(given: Namespace, whole: rf.Ratings) -> tuple[rf.Ratings, rf.Ratings]:
    """Train and test."""
    if given.test_file is not None or given.test_variable is not None:
        if given.split is not None:
            raise ValueError("--split does not apply when the test ratings are given")
        variable = {"variable": given.test_variable} if given.test_variable else {}
        return whole, ratings(given, given.test_file, **variable)
    size = 0.2 if given.test is None else given.test
    if given.split in ("time", "latest"):
        return (rf.split_by_time if given.split == "time" else rf.split_latest)(whole, size)
    at_random = {"item": rf.split_by_item, "user": rf.split_by_user}
    return at_random.get(given.split, rf.split_random)(whole, size, given.seed or 0)


def table(file: flags.SideFile) -> pa.Table:
    try:
        return rf.read_table(file.path, **file.options)
    except ValueError as error:
        options = rf"(with )?(?<![\w/=-])({'|'.join(flags.SIDE_READING)})="
        error.args = (re.sub(options, r"--with \2=", str(error)),)
        raise


def side_data(given: Namespace, models: dict[str, rf.Estimator]) -> dict[str, pa.Table]:
    files = flags.chosen(given, flags.SIDE_DATA)
    for name in files:
        if not any(name in taken_by(model, files) for model in models.values()):
            raise ValueError(f"{flags.flag(name)} does not apply to {', '.join(models)}")
    return {name: table(file) for name, file in files.items()}


def models(given: Namespace, specs: list[str]) -> dict[str, rf.Estimator]:
    """From names with options, such as ``als:rank=8``. A flag sets each that has its option."""
    shared, made = flags.chosen(given, [*flags.TRAINING, "threads", "progress"]), {}
    unused = set(shared)
    for spec in specs:
        name, own = spec.partition(":")[0], _own_options(spec)
        kind = _options.choice("the model", _canonical(name), MODELS)
        known = kind().get_params()
        if foreign := own.keys() - known.keys():
            raise ValueError(f"{name} has no option {min(foreign)!r}, but has {', '.join(known)}")
        made[spec] = kind(**{key: shared[key] for key in shared if key in known} | own)
        unused -= known.keys()
    if unused:
        raise ValueError(f"{flags.flag(min(unused))} does not apply to {', '.join(specs)}")
    return made


def named_options(given: Namespace, spec: str) -> set[str]:
    """Those that were set, even if to their defaults."""
    return set(flags.chosen(given, flags.TRAINING)) | set(_own_options(spec))


def _own_options(spec: str) -> dict[str, Any]:
    pairs = (pair.partition("=") for pair in spec.split(":")[1:])
    return {name.replace("-", "_"): flags.value_of(text) for name, _, text in pairs}


def saved_model(path: str, threads: int | None) -> rf.Estimator:
    model = rf.load(path, threads=threads)
    if not isinstance(model, rf.Estimator):
        raise ValueError(f"{path} is a model of texts, which has no users")
    return model


def usual_model(given: Namespace, are_events: bool) -> str:
    if given.item_features is not None or given.user_features is not None:
        return "bayesian"
    if given.item_text is not None:
        return "content-based" if are_events else "two-level"
    return "implicit-als" if are_events else "sgd"


def _canonical(name: str) -> str:
    """A class's name will do too."""
    plain = re.sub(r"[-_]", "", name.lower())
    spellings = (
        (key, (key.replace("-", ""), kind.__name__.lower())) for key, kind in MODELS.items()
    )
    return next((key for key, known in spellings if plain in known), name)
