"""Runs rankfold and its peers side by side, and prints a Markdown table for each suite."""

import argparse
import pkgutil
import platform
import time

import machine
import page
import tuned
from workloads import DATA, apart

import rankfold as rf

# Each is imported when it runs, so that it needs only its own peers.
SUITES = {
    "machine": "machine:describe",
    "chart": "chart:error_against_time",
    "headline": "headline:to_libmfs_best",
    "netflix": "scale:netflix",
    "sgd": "sgd:against_libmf",
    "threads": "sgd:scaling",
    "als": "als:against_cmfrec",
    "implicit-als": "events:als_against_implicit",
    "bpr": "events:bpr_against_implicit",
    "lists": "lists:against_implicit",
    "serving": "serving:costs",
    "updates": "serving:against_a_new_fit",
    "content": "content:accuracy",
    "five-folds": "content:five_folds",
    "content-speed": "content:speed",
    "neighbours": "neighbours:against_surprise",
    "bayesian": "bayesian:against_peers",
    "features": "bayesian:features",
    "times": "bayesian:times",
    "intervals": "bayesian:intervals",
    "descent": "descent:against_numpy",
    "accuracy": "accuracy:against_surprise",
    "ranking": "accuracy:against_implicit",
    "reading": "reading:against_pandas",
    "processes": "reading:processes",
    "operations": "operations:every_operation",
    "interrupts": "interrupts:waits",
    "memory": "scale:memory",
    "sparse": "scale:sparse",
    "estimates": "estimates:more_cores",
    "dask": "cluster:against_one_machine",
    "spark": "cluster:against_spark",
}


def run(name, settings):
    print(f"\n## {name}\n", flush=True)
    lines, start = [], time.monotonic()
    for line in page.lines_of(pkgutil.resolve_name(SUITES[name])(settings)):
        print(line, end="", flush=True)
        lines.append(line)
    print(f"\nIt took {(time.monotonic() - start) / 60:.1f} minutes.")
    if settings.write and lines:
        page.write(name, lines, machine.hardware(settings.threads))
        tuned.keep()


def main():
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--ratings", type=int, default=10_000_000, help="how many to generate")
    parser.add_argument("--users", type=int, help="default: in proportion to the ratings")
    parser.add_argument("--items", type=int, help="default: by the root of the ratings")
    parser.add_argument("--ranks", type=int, nargs="+", help="default: three for each suite")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--write", action="store_true", help=f"put the tables in {page.PAGE.name}")
    some = parser.add_argument_group("for a part of `operations` or `interrupts`")
    some.add_argument("--only", default="", help="a pattern for the calls' names")
    some.add_argument("--sizes", type=int, nargs="+")
    some.add_argument("--shapes", nargs="+")
    some.add_argument("--beside", nargs="*", choices=["peer", "cpp"], default=["peer", "cpp"])
    settings = parser.parse_args()
    if unknown := set(settings.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")

    print(f"rankfold {rf.__version__}, {rf.instruction_set()}, {platform.platform()}")
    if not DATA.is_dir():
        print(f"No real ratings at {DATA} (RANKFOLD_DATA): only generated ones are used.")
    for name in settings.suites or SUITES:
        apart(run, name, settings)


if __name__ == "__main__":
    main()
