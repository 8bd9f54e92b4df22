"""Each format, each way of judging a model and each command, on small and large inputs."""

import subprocess
import sys
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from workloads import generated, race

import rankfold as rf

MOST_IN_A_SHEET = 1_000_000


def readers(frame, folder):
    def reading(name, **options):
        return partial(rf.read_ratings, folder / name, **options)

    times = pd.to_datetime(frame["time"], unit="s")
    frame.to_csv(folder / "r.csv", index=False)
    frame.to_csv(
        folder / "r.csv.gz", index=False, compression={"method": "gzip", "compresslevel": 1}
    )
    frame.to_parquet(folder / "r.parquet")
    frame.to_json(folder / "r.jsonl", orient="records", lines=True)
    local = frame.assign(time=times.dt.strftime("%d.%m.%Y %H:%M"))
    local.to_csv(folder / "local.csv", index=False, sep=";", decimal=",")
    with (folder / "blocks.txt").open("w") as file:
        for item, rows in frame.assign(time=times.dt.strftime("%Y-%m-%d")).groupby("item"):
            file.write(f"{item}:\n" + rows.drop(columns="item").to_csv(index=False, header=False))
    found = {
        "Read CSV with times": reading("r.csv"),
        "The same, gzipped": reading("r.csv.gz"),
        "With decimal commas and dates like `31.01.2024 09:30`": reading("local.csv"),
        "Read Parquet": reading("r.parquet"),
        "Read JSON Lines": reading("r.jsonl"),
        "Read the Netflix Prize's blocks": reading("blocks.txt"),
    }
    if len(frame) <= MOST_IN_A_SHEET:
        frame.to_excel(folder / "r.xlsx", index=False)
        found["Read .xlsx"] = reading("r.xlsx")
    return found


def jobs(settings, folder):
    frame = pd.DataFrame(generated(settings)[1])[: settings.kept]
    frame["time"] = np.random.default_rng(0).integers(1_600_000_000, 1_700_000_000, len(frame))
    ratings = rf.Ratings(frame)
    train, test = rf.split_random(ratings)
    model = rf.SGD(progress=False)

    def command(text):
        arguments = [sys.executable, "-m", "rankfold", *text.split()]
        return partial(subprocess.run, arguments, cwd=folder, check=True, capture_output=True)

    return readers(frame, folder) | {
        "`cross_validate(SGD())`": partial(rf.cross_validate, model, ratings),
        "`compare([SGD()])`": partial(rf.compare, [model], train, test),
        "`rankfold fit`, from CSV": command("fit r.csv -o m.rankfold"),
        "`rankfold predict`, every pair to CSV": command("predict m.rankfold r.csv -o p.csv"),
        "`rankfold recommend`, every user to CSV": command("recommend m.rankfold -o top.csv"),
        "`rankfold recommend --user`": command(f"recommend m.rankfold --user {frame.user[0]}"),
    }


def steps(settings):
    rows = {}
    sizes = (settings.ratings // 1000, settings.ratings // 10, settings.ratings)
    for size in sizes:
        scaled = Namespace(ratings=size * 10 // 9 + 2, kept=size, users=None, items=None)
        with tempfile.TemporaryDirectory() as folder:
            for name, job in jobs(scaled, Path(folder)).items():
                [(seconds, _)] = race(settings.repeats, lambda job=job: job() is None)
                blank = {"Step": name} | {f"{n:,} ratings": "" for n in sizes}
                rows.setdefault(name, blank)[f"{size:,} ratings"] = f"{seconds * 1e3:,.0f} ms"
    return rows.values()
