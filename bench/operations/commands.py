"""The commands as whole processes, beside the script that would do their jobs otherwise."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import rankfold as rf
from operations.data import TWO_SHAPES
from operations.trial import Operation, Trial, patience, timed

SCRIPT = Path(__file__).with_name("script.py")


def command(job, text, w):
    """A model of each is fitted first, if none has been."""

    def run(*arguments, **options):
        call = [sys.executable, *map(str, arguments)]
        return partial(
            subprocess.run, call, cwd=w.folder, check=True, capture_output=True, **options
        )

    def ours(words):
        ids = {role: w.some(role)[1][0] for role in ("user", "item")}
        return run("-m", "rankfold", *words.format(rank=w.rank, **ids).split())

    peer = partial(run, SCRIPT, w.rank, w.threads, timeout=patience(w))
    ratings = w.file("r.csv", partial(rf.write_table, w.frame))
    w.file("users.csv", partial(rf.write_table, {"user": w.users[:10_000]}))
    model = w.file("m.rankfold", lambda _: (ours(COMMANDS["fit"])(), timed(peer("fit"))))
    read = (ratings if "r.csv" in text else model).stat().st_size
    return Trial(ours(text), peer(job), read)


COMMANDS = {
    "fit": "fit r.csv --rank {rank} --epochs 10 -o m.rankfold",
    "evaluate": "evaluate r.csv --rank {rank} --epochs 10",
    "predict": "predict m.rankfold r.csv -o predictions.csv",
    "recommend --users": "recommend m.rankfold --users users.csv -o lists.csv",
    "recommend --user": "recommend m.rankfold --user {user}",
    "similar": "similar m.rankfold --item {item}",
    "info": "info r.csv",
}

OPERATIONS = [
    Operation(f"`rankfold {job}`", "A script", partial(command, job, text), shapes=TWO_SHAPES)
    for job, text in COMMANDS.items()
]
