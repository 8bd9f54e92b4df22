"""The commands, their arguments and their help."""

import argparse
from typing import Any, NoReturn

import rankfold as rf
from rankfold._display import printable
from rankfold.cli import flags
from rankfold.cli.inputs import MODELS

_FILE = "ratings: CSV or other text, JSON Lines, Parquet, .xlsx, .mat or .mtx; may be compressed"
_TABLE_OUT = "write to a .csv, .tsv, .parquet, .json or .jsonl file (default: print)"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"rankfold: error: {printable(message)} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="rankfold",
        description="Predict ratings, and recommend items.",
        epilog="Start with: rankfold fit ratings.csv -o model.rankfold",
    )
    parser.add_argument("--version", action="version", version=f"rankfold {rf.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, module: str, about: str, *examples: str) -> Any:
        added = commands.add_parser(
            name,
            help=about,
            description=about.capitalize() + ".",
            usage=f"rankfold {name} {examples[0]} [options]",
            epilog="examples:\n" + "\n".join(f"  rankfold {name} {e}" for e in examples[1:]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        added.set_defaults(command=name, module=module)
        added.add_argument("--json", action="store_true", help="print JSON")
        added.add_argument("--threads", type=int, help="default: every core that may be used")
        return added

    about = "fill in a small table, then train on generated data"
    commands.add_parser("demo", help=about, description=about).set_defaults(
        command="demo", module="demo"
    )
    for add in (_fit, _evaluate, _compare, _tune, _predict, _recommend, _similar, _info):
        add(command)
    return parser


def _fit(command: Any) -> None:
    parser = command(
        "fit",
        "training",
        "train a model on a ratings file, and save it",
        "FILE -o MODEL",
        "ratings.csv -o model.rankfold",
        "ratings.csv --model als:solver=exact --rank 32 -o model.rankfold",
        "ratings.csv --item-text movies.dat --with encoding=cp1252 -o model.rankfold",
    )
    parser.add_argument("file", help=_FILE)
    _add_saving(parser, required=True)
    parser.add_argument("--validation", metavar="FILE", help="ratings on which to stop early")
    parser.add_argument("--plot", metavar="FILE", help="draw the learning curve, as .png or .svg")
    _add_training(parser)


def _evaluate(command: Any) -> None:
    parser = command(
        "evaluate",
        "training",
        "train on part of a ratings file and score on the rest, or score a saved model",
        "FILE [TEST]",
        "ratings.csv --split time",
        "ratings.csv --folds 5 --metrics rmse,ndcg@10",
        "model.rankfold test.csv",
    )
    parser.add_argument("file", help=_FILE + "; or a saved model")
    parser.add_argument("test_ratings", nargs="?", metavar="test", help="as --test-file")
    _add_testing(parser).add_argument("--folds", type=int, help="cross-validate on this many")
    _add_training(parser)


def _compare(command: Any) -> None:
    parser = command(
        "compare",
        "training",
        "score several models and the baselines on one split",
        "FILE",
        "ratings.csv --split time",
        "ratings.csv --models sgd,sgd:rank=8,bayesian --plot models.png",
    )
    parser.add_argument("file", help=_FILE)
    parser.add_argument("-o", "--output", metavar="FILE", help=_TABLE_OUT)
    parser.add_argument("--plot", metavar="FILE", help="draw the comparison, as .png or .svg")
    _add_testing(parser)
    _add_training(parser, several=True)


def _tune(command: Any) -> None:
    parser = command(
        "tune",
        "training",
        "search for a model's best options, and save it fitted on the whole file",
        "FILE [-o MODEL]",
        "ratings.csv --model sgd --seconds 30 -o model.rankfold",
        "plays.csv --model implicit-als --split latest --trials 20",
    )
    parser.add_argument("file", help=_FILE)
    _add_saving(parser, required=False)
    parser.add_argument("--seconds", type=float, help="the time to search for (default: 60)")
    parser.add_argument("--trials", type=int, help="the most settings to try (default: 40)")
    _add_testing(parser, metrics=False)
    _add_training(parser)


def _predict(command: Any) -> None:
    parser = command(
        "predict",
        "serving",
        "predict the ratings of pairs of a user and an item",
        "MODEL [PAIRS]",
        "model.rankfold --user ann --item 7",
        "model.rankfold pairs.csv -o predictions.parquet",
    )
    _add_serving(parser)
    parser.add_argument("file", nargs="?", metavar="pairs", help="a file, read as ratings are")
    for role in ("user", "item"):
        text = f"an id; with a file of pairs, the {role} column"
        parser.add_argument(flags.flag(role), action="append", help=text)
    parser.add_argument("--time", help="a date or a number; with a file of pairs, the column")
    text = "also give the range that has the rating with this chance (bayesian)"
    parser.add_argument("--interval", type=float, metavar="LEVEL", help=text)
    _add_unknown(parser, "give the mean plus the known bias")
    _add_flags(parser, "reading the pairs", flags.FORMAT)


def _recommend(command: Any) -> None:
    parser = command(
        "recommend",
        "serving",
        "list the best items for some users, for a visitor, or by default for every user",
        "MODEL",
        "model.rankfold --user ann --titles movies.csv",
        "model.rankfold --rated 7=5 --rated 12=1",
        "model.rankfold --among stock.csv --where in_stock -o top10.csv",
    )
    _add_serving(parser)
    whom = parser.add_mutually_exclusive_group()
    whom.add_argument("--user", action="append", metavar="ID", help="may be repeated")
    _add_table(whom, "--users", "a list or a table of users")
    text = "a visitor's rating, or an event without one; may be repeated"
    whom.add_argument("--rated", action="append", metavar="ITEM[=RATING]", help=text)
    _add_filters(parser)
    parser.add_argument("--include-seen", action="store_true", help="list a user's own items too")
    _add_unknown(parser, "list popular items")


def _similar(command: Any) -> None:
    parser = command(
        "similar",
        "serving",
        "list the items that are most like an item, or the users most like a user",
        "MODEL (--item ID | --user ID)",
        "model.rankfold --item 7 --titles movies.csv",
    )
    _add_serving(parser)
    what = parser.add_mutually_exclusive_group(required=True)
    for role in ("item", "user"):
        what.add_argument(flags.flag(role), action="append", metavar="ID", help="may be repeated")
    _add_filters(parser)


def _info(command: Any) -> None:
    parser = command(
        "info",
        "info",
        "describe a saved model, a ratings file, or by default this installation",
        "[FILE]",
        "model.rankfold",
        "ratings.csv --json",
    )
    parser.add_argument("file", nargs="?", help="a saved model, or " + _FILE)
    _add_reading(parser)


def _add_flags(parser: Any, title: str, table: flags.Flags) -> Any:
    group = parser.add_argument_group(title)
    for name, (parse, text) in table.items():
        group.add_argument(flags.flag(name), type=parse, metavar="X", help=text)
    return group


def _add_table(parser: Any, name: str, text: str) -> None:
    parser.add_argument(name, action=flags.TableFlag, metavar="FILE", help=text)


def _add_with(parser: Any) -> None:
    text = f"how to read the table named just before: {', '.join(flags.SIDE_READING)}"
    parser.add_argument("--with", action=flags.WithFlag, metavar="NAME=VALUE", help=text)


def _add_reading(parser: Any) -> None:
    group = _add_flags(parser, "reading the ratings (seldom needed)", flags.READING)
    text = "the file has a row for each user and a column for each item"
    group.add_argument("--wide", action="store_true", help=text)


def _add_training(parser: Any, several: bool = False) -> None:
    kinds = f"{', '.join(MODELS)}; with any option after colons, as in als:solver=exact"
    if several:
        text = f"separated by commas (default: the usual few): any of {kinds}"
        parser.add_argument("--models", "--model", type=flags.names, action="extend", help=text)
    else:
        text = f"one of {kinds} (default: sgd, or what suits events, texts or features)"
        parser.add_argument("--model", help=text)
    text = "default: a bar after a second, in a terminal"
    parser.add_argument("--progress", action=argparse.BooleanOptionalAction, help=text)
    _add_flags(parser, "training", flags.TRAINING)
    group = parser.add_argument_group("side tables, whose first column is the id")
    for name, text in flags.SIDE_DATA.items():
        _add_table(group, flags.flag(name), text)
    _add_with(group)
    _add_reading(parser)


def _add_testing(parser: Any, metrics: bool = True) -> Any:
    """Returns the group of ways to hold ratings out."""
    group = parser.add_argument_group("scoring")
    if metrics:
        text = "such as rmse,ndcg@10,recall@20 (default: by the model)"
        group.add_argument("--metrics", type=flags.names, help=text)
    else:
        group.add_argument("--metric", help="default: rmse, or ndcg@10 for a model of events")
    text = "the least test rating that a list should find (default: any above 0)"
    group.add_argument("--min-rating", type=float, metavar="X", help=text)
    text = "test on random ratings (default), the latest, each user's latest, items or users"
    group.add_argument("--split", choices=["random", "time", "latest", "item", "user"], help=text)
    held_out = group.add_mutually_exclusive_group()
    text = "the share or count to test on (default: 0.2)"
    held_out.add_argument("--test", type=flags.share_or_count, metavar="X", help=text)
    held_out.add_argument("--test-file", metavar="FILE", help="train on all, and test on this file")
    text = "test on this other matrix of a .mat file"
    held_out.add_argument("--test-variable", metavar="X", help=text)
    return held_out


def _add_saving(parser: Any, required: bool) -> None:
    parser.add_argument(
        "-o", "--output", required=required, metavar="MODEL", help="where to save it"
    )
    text = "leave who rated what out of the file; lists then need --include-seen"
    parser.add_argument("--without-ratings", action="store_true", help=text)


def _add_serving(parser: Any) -> None:
    parser.add_argument("saved", metavar="model", help="a file from fit, tune, Python or C++")
    parser.add_argument("-o", "--output", metavar="FILE", help=_TABLE_OUT)
    _add_table(parser, "--titles", "a table of ids and their titles, to add as a column")
    _add_with(parser)


def _add_filters(parser: Any) -> None:
    parser.add_argument(
        "-n", "--n", type=int, default=10, help="the length of a list (default: 10)"
    )
    _add_table(parser, "--among", "list only the ids in this list or table")
    rows = parser.add_mutually_exclusive_group()
    text = "only those rows of --among whose cell in this column is true, yes or above 0"
    rows.add_argument("--where", metavar="COLUMN", help=text)
    rows.add_argument("--where-not", metavar="COLUMN", help="only the others")
    text = "take every row, even of a table with a column such as in_stock"
    parser.add_argument("--every-row", action="store_true", help=text)
    _add_table(parser, "--exclude", "list none of the ids in this list or table")


def _add_unknown(parser: Any, fallback: str) -> None:
    text = f"for an id that the model lacks: {fallback} and warn (default), or stop"
    parser.add_argument("--unknown", choices=["fallback", "error"], default="fallback", help=text)
