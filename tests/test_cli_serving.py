"""The commands that save a model or use one."""

import io
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from helpers import same_bits

import rankfold as rf
from rankfold.cli import main


@pytest.fixture
def model(tmp_path, monkeypatch, columns):
    """Saved as m.rankfold, from r.csv, in the working folder."""
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(columns).assign(time=range(12_000))
    frame["user"] = "=" + frame["user"].astype(str)
    frame.to_csv("r.csv", index=False)
    stock = {"sku": range(120), "title": [f"Film, {k}" for k in range(120)]}
    pd.DataFrame(stock).assign(in_stock=["yes", "no"] * 60).to_csv("stock.csv", index=False)
    model = rf.SGD(rank=4).fit(frame)
    model.save("m.rankfold")
    return model


@pytest.fixture
def run(model, capsys):
    def run(command, status=0):
        try:
            assert main(shlex.split(command)) == status
        except SystemExit as stop:
            if stop.code != status:
                raise
        printed = capsys.readouterr()
        run.errors = printed.err
        return json.loads(printed.out) if "--json" in command else printed.out

    return run


def test_fit_saves_pythons_model_and_info_describes_it(run, model):
    assert (
        run("fit r.csv --model SGD:rank=4 -o new.rankfold --plot c.svg --json")["train"] == 12_000
    )
    assert same_bits(rf.load("new.rankfold"), model)
    assert "Learning curves" in Path("c.svg").read_text()
    assert run("info new.rankfold --json").items() >= {"model": "sgd", "ratings": 12_000}.items()
    assert run("info r.csv --json")["users"] == len(model.users_)
    assert rf.instruction_set() in run("info")
    facts = {"version": rf.__version__, "threads": rf.default_threads(), "openmp": rf.uses_openmp()}
    assert run("info --json").items() >= facts.items()
    run("fit r.csv --epochs 2 --without-ratings --progress -o new.rankfold")
    assert ("2/2" in run.errors, rf.load("new.rankfold").ratings_) == (True, None)


def test_evaluate_takes_a_saved_model_or_folds(run, model):
    pd.DataFrame({"user": ["new"], "item": [1], "rating": [4]}).to_json("t.jsonl", orient="records")
    expected = rf.evaluate(model, rf.read_ratings("t.jsonl"))
    assert run("evaluate m.rankfold t.jsonl --json").items() >= expected.items()
    expected = rf.cross_validate(rf.ALS(), model.ratings_, 2)["rmse"]
    assert run("evaluate r.csv --model als --folds 2 --json")["rmse"] == expected.tolist()


def test_compare_and_tune_give_pythons_results(run, model):
    train, test = rf.split_by_time(model.ratings_)
    expected = rf.compare([rf.SGD(rank=3), rf.ALS(rank=2), rf.ItemKNN()], train, test)
    found = run("compare r.csv --split time --models sgd,als:rank=2,item-knn --rank 3 --json")
    assert [row["rmse"] for row in found] == [row["rmse"] for row in expected.values()]

    tuned = rf.tune(rf.ALS(), model.ratings_, trials=3)
    found = run("tune r.csv --model als --trials 3 -o t.rankfold --json")
    assert (found["score"], found["options"]) == (tuned.tuning_.score, tuned.tuning_.options)
    assert same_bits(rf.load("t.rankfold"), tuned)
    assert run("tune r.csv --model sgd:reg_scale=1 --rank 64 --epochs 20 --json")["trials"] == 0


def test_predictions_keep_the_files_order_and_repeats(run, model):
    Path("p.csv").write_text("who;item\n=2;7\nnew;7\n=1;3\n=2;7\n")
    run("predict m.rankfold p.csv --user who -o p.parquet")
    assert "lacks 1 user(s), such as 'new'" in run.errors
    found = pq.read_table("p.parquet").to_pydict()
    assert (found["user"], found["item"]) == (["=2", "new", "=1", "=2"], [7, 7, 3, 7])
    assert found["prediction"] == model.predict(found["user"], found["item"]).tolist()


def test_predictions_at_a_time_with_intervals(run, model):
    (sampled := rf.BayesianMF(epochs=6).fit(model.ratings_)).save("b.rankfold")
    [found] = run("predict b.rankfold --user =1 --item 3 --time 500 --interval 0.8 --json")
    bounds = sampled.predict_interval("=1", 3, times=500, level=0.8)
    assert [found["low"], found["high"]] == pytest.approx([bound[0] for bound in bounds])


def test_lists_for_everyone_are_safe_in_a_spreadsheet_and_read_back(run, model):
    printed = run("recommend m.rankfold -n 2 --among stock.csv --where in_stock --titles stock.csv")
    expected = model.recommend_all(n=2, among=range(0, 120, 2)).to_pandas()
    found = pd.read_csv(io.StringIO(printed))
    assert list(found.user) == list("'" + expected.user)
    assert list(found.title) == [f"Film, {item}" for item in expected.item]
    Path("out.csv").write_text(printed)
    assert rf.read_ratings("out.csv").to_arrow() == rf.Ratings(expected).to_arrow()


@pytest.mark.parametrize(
    ("flags", "column", "listed"),
    [
        (
            "recommend --user =1 --exclude ids.txt",
            "item",
            lambda m: m.recommend("=1", exclude=range(50)),
        ),
        ("recommend --rated 3=5 --rated 4=1", "item", lambda m: m.recommend(ratings={3: 5, 4: 1})),
        (
            "similar --item 5 --among ids.txt",
            "similar",
            lambda m: m.similar_items(5, among=range(50)),
        ),
        ("similar --user =1", "similar", lambda m: m.similar_users("=1")),
    ],
)
def test_single_lists(run, model, flags, column, listed):
    Path("ids.txt").write_text("".join(f"{k}\n" for k in range(50)))
    found, (ids, scores) = run(f"{flags} m.rankfold --json"), listed(model)
    assert [row[column] for row in found] == ids.tolist()
    assert [row["score"] for row in found] == pytest.approx(scores)


def test_filters_may_be_turned_round_or_empty(run):
    Path("none.csv").write_text("item\n")
    flags = "--among stock.csv --where-not in_stock --exclude none.csv"
    assert {row["item"] % 2 for row in run(f"recommend m.rankfold {flags} --json")} == {1}


def test_huge_ids_stay_numbers(run):
    rf.Popular().fit({"user": [2**64, 5], "item": [1, 2**70]}).save("h.rankfold")
    [row] = run(f"recommend h.rankfold --user {2**64} --json")
    assert (row["user"], row["item"]) == (2**64, 2**70)


def test_a_terminal_gets_aligned_text(run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    lines = run("recommend m.rankfold --user =1 -n 3").splitlines()
    assert lines[0].split() == ["user", "item", "score", "rank"]
    assert len(set(map(len, lines))) == 1


def test_a_reader_may_stop_early(model):
    command = [sys.executable, "-m", "rankfold", "recommend", "m.rankfold", "-n", "100"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"user,item,score,rank\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("fit r.csv", 2, "required: -o"),
        ("fit r.csv -o r.csv", 1, "would be overwritten"),
        ("fit r.csv -o absent/m.rankfold", 1, "folder that exists"),
        ("fit r.csv -o x.rankfold --model sgd:rnak=1", 1, "no option 'rnak'"),
        ("fit stock.csv -o x.rankfold", 1, "with --user"),
        ("fit m.rankfold -o x.rankfold", 1, "is a saved model"),
        ("evaluate m.rankfold", 1, "test ratings"),
        ("recommend r.csv", 1, "r.csv"),
        ("recommend m.rankfold -o top.xlsx", 1, "must end in"),
        ("recommend m.rankfold --among stock.csv", 1, "--where-not 'in_stock'"),
        ("recommend m.rankfold --exclude stock.csv", 1, "--every-row"),
        ("fit r.csv -o x.png --plot x.png", 1, "both"),
        ("info ~r.csv", 1, "~r.csv: "),
        ("compare r.csv --rating none --models popular --metrics rmse,map@3", 1, "model of events"),
        ("recommend m.rankfold --exclude r.csv", 1, "none of the items.*--with id="),
        ("recommend m.rankfold --titles stock.csv --with id=no", 1, "--with id='no'"),
        ("recommend m.rankfold --with sep=,", 2, "must follow a table"),
        ("recommend m.rankfold --user new --unknown error", 1, "new"),
        ("recommend m.rankfold --rated 3", 1, "7=4.5"),
        ("predict m.rankfold --user =1", 1, "--item"),
        ("predict m.rankfold --user =1 --item 1 --interval 0.9", 1, "bayesian"),
        ("similar m.rankfold --item 'a\nb'", 1, r"a\\nb"),
    ],
)
def test_an_error_is_one_line(run, command, status, message):
    assert run(command, status) == ""
    assert re.fullmatch(f"rankfold: error: .*{message}.*\n", run.errors)


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    run("tune r.csv", 1)
    assert "pip install optuna" in run.errors


def test_a_long_file_of_pairs_is_predicted_in_slices(run, monkeypatch):
    whole = run("predict m.rankfold r.csv")
    monkeypatch.setattr("rankfold._cells._SLICE_ROWS", 1000)
    assert run("predict m.rankfold r.csv") == whole
