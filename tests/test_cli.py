import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.io

import rankfold as rf
from rankfold.cli import main


@pytest.fixture
def path(tmp_path, columns):
    pd.DataFrame(columns | {"time": np.arange(12_000)}).to_csv(tmp_path / "r.csv", index=False)
    return str(tmp_path / "r.csv")


def test_the_demo_fills_in_the_table_and_labels_its_sample():
    done = subprocess.run(
        [sys.executable, "-m", "rankfold", "demo"], capture_output=True, text=True, check=True
    )
    first_row = re.search(r"U1 +5 +3 +- +1 +(\S+) +(\S+) +\S+\* +(\S+)", done.stdout)
    assert list(map(float, first_row.groups())) == pytest.approx([5, 3, 1], abs=0.1)
    assert "generated" in done.stdout
    scores = dict(re.findall(r"^(Baseline|SGD) +(\S+)", done.stdout, re.MULTILINE))
    assert float(scores["SGD"]) < float(scores["Baseline"])
    assert re.search(r"Far Orbit.*\n  is number \d+ .*(robot|alien|crew|planet)", done.stdout)


def test_item_texts_score_held_out_items(tmp_path, capsys):
    columns, texts = rf.datasets.generate_with_text(200, 100, 6000)
    pd.DataFrame(columns).to_csv(ratings := tmp_path / "ratings.csv", index=False)
    pd.Series(texts, name="text").rename_axis("item").to_csv(tmp_path / "texts.csv")
    command = ["evaluate", str(ratings), "--item-text", str(tmp_path / "texts.csv"), "--json"]
    assert main([*command, "--split", "item"]) == 0
    train, test = rf.split_by_item(columns)
    expected = rf.evaluate(rf.TwoLevelMF().fit(train, item_text=texts), test)
    assert json.loads(capsys.readouterr().out)["rmse"] == expected["rmse"]
    assert main([*command, "--model", "sgd"]) == 1
    assert "--item-text does not apply" in capsys.readouterr().err


def test_features_go_to_the_models_that_take_them(path, tmp_path, capsys):
    people = {"user": [0, 1, 2], "job": ["cook", "cook", "clerk"]}
    pd.DataFrame(people).to_csv(table := str(tmp_path / "people.csv"), index=False)
    train, test = rf.split_random(rf.read_ratings(path))
    for flags, kind in (([], rf.BayesianMF), (["--model", "svdpp"], rf.SVDpp)):
        assert main(["evaluate", path, "--user-features", table, "--json", *flags]) == 0
        expected = rf.evaluate(kind().fit(train, user_features=people), test)
        assert json.loads(capsys.readouterr().out)["rmse"] == expected["rmse"]
    assert main(["evaluate", path, "--item-features", table, "--model", "svdpp"]) == 1
    assert "--item-features does not apply" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "model", "split"),
    [
        ("", rf.SGD(), rf.split_random),
        (
            "--rank 3 --seed 4 --test 100",
            rf.SGD(rank=3, seed=4),
            lambda r: rf.split_random(r, 100, 4),
        ),
        ("--model baseline --split time", rf.Baseline(), rf.split_by_time),
        ("--model gradient-descent --split latest", rf.GradientDescent(), rf.split_latest),
    ],
)
def test_evaluate_gives_pythons_scores(path, capsys, flags, model, split):
    train, test = split(rf.read_ratings(path))
    scores = rf.evaluate(model.fit(train), test)
    assert main(["evaluate", path, *flags.split()]) == 0
    assert f"RMSE   {scores['rmse']:.4f}" in capsys.readouterr().out
    assert main(["evaluate", path, "--json", *flags.split()]) == 0
    assert json.loads(capsys.readouterr().out).items() >= scores.items()


@pytest.mark.parametrize(
    ("flags", "model", "options"),
    [
        ("--rating none", rf.ImplicitALS(), {}),
        ("--rating none --model implicit-als --alpha 2", rf.ImplicitALS(alpha=2), {}),
        ("--model bpr --epochs 5", rf.BPR(epochs=5), {}),
        ("--model popular --min-rating 4", rf.Popular(), {"min_rating": 4}),
        ("--model als --metrics mae,map@5", rf.ALS(), {"metrics": ["mae", "map@5"]}),
    ],
)
def test_evaluate_scores_lists(path, capsys, flags, model, options):
    train, test = rf.split_random(rf.read_ratings(path, rating=False if "none" in flags else None))
    scores = rf.evaluate(model.fit(train), test, **options)
    assert main(["evaluate", path, *flags.split()]) == 0
    printed = dict(re.findall(r"^([A-Z]\S+) +(\S+)$", capsys.readouterr().out, re.MULTILINE))
    assert printed == {name.upper(): f"{scores[name]:.4f}" for name in list(scores)[:-3]}


def test_a_test_file_and_its_warning(path, tmp_path, capsys):
    (tmp_path / "t.csv").write_text("0,new,4\nnew,0,3\n0,1,\n")
    assert main(["evaluate", path, "--test-file", str(tmp_path / "t.csv")]) == 0
    printed = capsys.readouterr()
    assert "2 ratings, 2 with an unknown user or item" in printed.out
    assert printed.err == "rankfold: warning: left out 1 row with no rating\n"


def test_two_matrices_of_one_mat_file(tmp_path, capsys):
    scipy.io.savemat(tmp_path / "m.mat", {"a": [[5, 3], [4, 0]], "b": [[0, 0], [0, 2]]})
    flags = ["--variable", "a", "--test-variable", "b", "--json"]
    assert main(["evaluate", str(tmp_path / "m.mat"), *flags]) == 0
    assert json.loads(capsys.readouterr().out).items() >= {"train": 3, "count": 1}.items()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rank 0", "rank must be from 1"),
        ("--model baseline --rank 3", "--rank does not apply"),
        ("--model bpr --metrics rmse", "do not apply to a model of events"),
        ("--metrics ndcg", "ndcg@k"),
        ("--rating stars", "does not pick one of the columns"),
        ("--learning-rate 99", "diverged"),
        ("--header no", "line 1, column 2"),
        ("--encoding klingon", "encoding"),
        ("--test-file absent.csv", "absent.csv"),
    ],
)
def test_an_error_is_one_line(path, capsys, flags, message):
    assert main(["evaluate", path, *flags.split()]) == 1
    assert re.fullmatch(f"rankfold: error: .*{message}.*\n", capsys.readouterr().err)


def test_the_command_reads_nanoseconds_without_loading_pandas(tmp_path, columns):
    times = pd.to_datetime(1_600_000_000_000_000_001 + np.arange(12_000) * 10**9)
    pd.DataFrame(columns | {"time": times}).to_parquet(path := tmp_path / "r.parquet")
    command = ["-X", "importtime", "-m", "rankfold", "evaluate", path, "--split", "time", "--json"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    train, test = rf.split_by_time(rf.read_ratings(path))
    assert json.loads(done.stdout)["rmse"] == rf.evaluate(rf.SGD().fit(train), test)["rmse"]
    assert "pandas.core" not in done.stderr
