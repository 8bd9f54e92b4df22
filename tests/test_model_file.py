"""Saving, loading and pickling."""

import copy
import errno
import json
import os
import pickle
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from helpers import MODELS, VECTOR_MODELS, linux_only, make, posix_only, rows, run_python, same_bits
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import rankfold as rf

SAVED = Path(__file__).parent / "saved"
NEW_ROWS = {"user": ["new", 0], "item": [3, "new"], "rating": [5, 2]}


@pytest.fixture(params=MODELS)
def kind(request):
    return request.param


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.rankfold"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A small model's file, which has every kind of tensor."""
    table = {"user": ["ann", "bob", 7], "item": [1, 2, 2], "rating": [5, 3, 4], "time": [1, 2, 3]}
    file = tmp_path_factory.mktemp("small") / "model"
    rf.SGD(rank=3, epochs=2, reg=0.1).fit(table | {"weight": [1, 2, 3]}).save(file)
    return file.read_bytes()


def with_checksum(body):
    """As docs/model-file.md defines it."""
    words = np.frombuffer(body + bytes(-len(body) % 8), "<u8")
    x = words + np.arange(1, len(words) + 1, dtype="u8") * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        x = (x ^ (x >> np.uint64(shift))) * np.uint64(factor)
    return body + x.sum().tobytes()


def load_bytes(contents, path):
    path.unlink(missing_ok=True)
    path.write_bytes(contents)
    return rf.load(path)


def assert_is_whole(loaded, model):
    assert repr(loaded) == repr(model)
    assert same_bits(loaded, model)
    assert rows(loaded.ratings_) == rows(model.ratings_)
    assert loaded.history_.keys() == model.history_.keys()
    assert all(
        np.array_equal(loaded.history_[name], model.history_[name]) for name in model.history_
    )
    assert loaded.recommend_all([0, 1, "stranger"]).equals(model.recommend_all([0, 1, "stranger"]))
    assert_array_equal(loaded.predict([0, -1], [1, 1]), model.predict([0, -1], [1, 1]))
    assert same_bits(loaded.update(NEW_ROWS), copy.copy(model).update(NEW_ROWS))


class TestRoundTrip:
    @pytest.mark.parametrize("mapped", [True, False])
    @pytest.mark.parametrize("rank", [1, 7, 16, 50])
    def test_keeps_everything(self, kind, split, path, rank, mapped):
        options = {"seed": 2**64 - 1, "reg": 0.3, "clip": False, "init": "svd", "solver": "exact"}
        model = make(kind, rank=rank, epochs=3, confidence="linear", blocks=2, **options).fit(
            *split
        )
        model.update({"user": [-5], "item": [4], "rating": [1]}).save(path)
        assert_is_whole(rf.load(str(path), mapped=mapped), model)

    @pytest.mark.parametrize(
        "through", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
    )
    def test_by_pickle_does_too(self, kind, columns, through):
        assert repr(through(kind(seed=3, threads=1))) == repr(kind(seed=3, threads=1))
        model = kind(threads=1).fit(columns)
        model.recommend(0)
        assert_is_whole(through(model), model)

    @given(
        st.lists(
            st.integers(-(2**70), 2**70) | st.text(st.characters(codec="utf-8"), min_size=1),
            min_size=1,
        )
    )
    def test_gives_ids_back_as_given(self, ids):
        model = rf.Popular().fit({"user": ids, "item": ids[::-1]})
        loaded = pickle.loads(pickle.dumps(model))
        assert loaded.users_.tolist() == model.users_.tolist()
        assert loaded.ratings_.are_events

    @given(
        st.sampled_from(MODELS),
        st.dictionaries(
            st.tuples(st.integers(0, 9), st.sampled_from([*"abcde", "7", "007"])),
            st.tuples(st.integers(0, 10), st.integers(0, 10**9), st.floats(0.125, 8, width=32)),
            min_size=1,
        ),
        st.sets(st.sampled_from(["time", "weight"])),
        st.integers(1, 20),
    )
    def test_keeps_any_model_of_any_ratings(self, tmp_path_factory, kind, cells, left_out, rank):
        names = "user", "item", "rating", "time", "weight"
        columns = zip(*(pair + values for pair, values in cells.items()), strict=True)
        table = {n: list(c) for n, c in zip(names, columns, strict=True) if n not in left_out}
        assume(any(table["rating"]))
        model = make(kind, rank=rank, epochs=3).fit(table)
        model.save(path := tmp_path_factory.getbasetemp() / "any.rankfold")
        loaded = rf.load(path)
        assert same_bits(loaded, model)
        assert rows(loaded.ratings_) == rows(model.ratings_)
        assert loaded.recommend_all() == model.recommend_all()
        assert np.isfinite(loaded.predict(table)).all()

    def test_gives_the_same_bytes(self, small, path):
        load_bytes(small, path).save(path)
        assert path.read_bytes() == small

    def test_keeps_the_options_of_the_fit_but_not_a_given_start(self, path):
        model = rf.SGD(rank=1, init=([[1]], [[2]])).fit({"user": [1], "item": [1], "rating": [3]})
        model.epochs = 99
        model.save(path)
        assert repr(rf.load(path, threads=1)) == "SGD(rank=1, threads=1)"

    def test_works_across_instruction_sets(self, columns, path):
        model = rf.SGD(rank=12).fit(columns)
        model.save(path)
        code = f"import rankfold as rf; print(rf.load({str(path)!r}).predict(0, range(9)).tolist())"
        for name in rf.instruction_sets():
            found = json.loads(run_python(code, RANKFOLD_ISA=name))
            assert_allclose(found, model.predict(0, range(9)), atol=1e-5)

    @pytest.mark.parametrize("kind", VECTOR_MODELS)
    def test_may_leave_out_who_rated_what(self, kind, columns, path):
        model = kind().fit(columns).update(NEW_ROWS)
        model.save(path, ratings=False)
        assert not any(name.startswith("ratings") for name in safetensors.numpy.load_file(path))
        loaded = copy.deepcopy(rf.load(path))
        assert loaded.ratings_ is None
        with pytest.warns(rf.RatingsWarning, match="may hold items that the user has seen"):
            assert loaded.recommend_all().equals(model.recommend_all(include_seen=True))
        assert_array_equal(loaded.recommend(0, exclude=[]), model.recommend(0, include_seen=True))
        assert_array_equal(loaded.recommend(ratings={3: 5}), model.recommend(ratings={3: 5}))
        for call in (lambda: loaded.update(NEW_ROWS), lambda: loaded.explain(0, 1)):
            with pytest.raises(ValueError, match="saved without them"):
                call()


class TestFormat:
    def test_safetensors_opens_it(self, kind, columns, path):
        model = make(kind, rank=5).fit(columns)
        model.save(path)
        with safetensors.safe_open(path, "np") as file:
            assert file.metadata() == {"format": "rankfold", "version": "1", "model": kind._NAME}
        tensors = safetensors.numpy.load_file(path)
        assert_array_equal(tensors["item_factors"], model.item_factors_)
        assert_array_equal(tensors["user_ids.integers"], model.users_)
        assert tensors["mean"] == model.mean_

    def test_factors_come_first_at_a_cache_line_and_the_checksum_last(self, small):
        length = int.from_bytes(small[:8], "little")
        assert (8 + length) % 64 == 0
        assert json.loads(small[8 : 8 + length])["user_factors"]["data_offsets"][0] == 0
        assert with_checksum(small[:-8]) == small

    @pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
    @pytest.mark.parametrize("mapped", [True, False])
    def test_is_mapped_for_as_long_as_it_is_used(self, columns, path, mapped):
        def ranges():
            lines = Path("/proc/self/maps").read_text().splitlines()
            return [
                range(*(int(x, 16) for x in line.split()[0].split("-")))
                for line in lines
                if str(path) in line
            ]

        rf.SGD().fit(columns).save(path)
        factors = rf.load(path, mapped=mapped).item_factors_
        assert any(factors.ctypes.data in span for span in ranges()) == mapped
        del factors
        assert not ranges()

    @pytest.mark.parametrize(
        "file",
        sorted(set(SAVED.glob("*/*.rankfold")) - set(SAVED.glob("*/wtmf.*"))),
        ids=lambda f: f"{f.parent.name}-{f.stem}",
    )
    def test_every_version_still_opens(self, file):
        model, expected = rf.load(file), json.loads(file.with_suffix(".json").read_text())
        assert repr(model) == expected["model"]
        assert_allclose(model.predict(*expected["pairs"]), expected["predictions"], atol=1e-5)
        assert model.recommend(expected["pairs"][0][0], 3)[0].tolist() == expected["list"]
        assert_allclose(
            model.recommend(ratings=expected["visitor"], n=3)[1],
            expected["visitor's scores"],
            atol=1e-4,
        )
        for text, score in expected.get("added", {}).items():
            assert model.add_items({"added": text}).predict(
                expected["pairs"][0][0], "added"
            ) == pytest.approx(score, abs=1e-4)
        for name, answer in expected.get("at times", {}).items():
            found = getattr(model, name)(*expected["pairs"], times=expected["times"])
            assert_allclose(found, answer, atol=1e-4)
        if "added user" in expected:
            features, score = expected["added user"]
            found = model.add_users({"added": features}).predict("added", expected["pairs"][1][0])
            assert found == pytest.approx(score, abs=1e-4)
        assert_allclose(model.history_["loss"], expected["loss"])
        assert list(map(list, rows(model.ratings_))) == expected["ratings"]

    @pytest.mark.parametrize(
        "file", sorted(SAVED.glob("*/wtmf.rankfold")), ids=lambda f: f.parent.name
    )
    def test_every_version_of_wtmf_still_opens(self, file):
        expected = json.loads(file.with_suffix(".json").read_text())
        assert_allclose(rf.load(file).transform(list(expected)), list(expected.values()), atol=1e-5)


class TestFaults:
    def test_a_file_cut_anywhere_is_truncated(self, small, path):
        for size in range(len(small)):
            with pytest.raises(rf.ModelFileError, match=r"model\.rankfold: .* is truncated"):
                load_bytes(small[:size], path)

    def test_a_file_with_any_byte_changed_or_added_is_altered(self, small, path):
        for at in range(len(small)):
            with pytest.raises(rf.ModelFileError, match="has been altered"):
                load_bytes(small[:at] + bytes([small[at] ^ 1]) + small[at + 1 :], path)
        with pytest.raises(rf.ModelFileError, match="has been altered"):
            load_bytes(small + b"\n", path)

    @pytest.mark.parametrize(
        "contents",
        [
            b"user,item,rating\n1,2,3\n",
            b"hi",
            pickle.dumps(rf.SGD()),
            bytes(1000),
            np.random.default_rng(0).bytes(1000),
            safetensors.numpy.save({"x": np.ones(3)}),
            safetensors.numpy.save({"x": np.ones(3)}, {"format": "pt", "note": 'a "quote"'}),
        ],
        ids=range(7),
    )
    def test_another_kind_of_file_is_foreign(self, contents, path):
        with pytest.raises(rf.ModelFileError, match="not a rankfold model file"):
            load_bytes(contents, path)

    def test_a_later_version_or_an_unknown_model_is_newer(self, small, path):
        later = safetensors.numpy.save({"x": np.ones(3)}, {"version": "12", "format": "rankfold"})
        with pytest.raises(rf.ModelFileError, match=r"newer rankfold.* version 12.* upgrade"):
            load_bytes(later, path)
        with pytest.raises(rf.ModelFileError, match="newer rankfold"):
            load_bytes(with_checksum(small[:-8].replace(b'"sgd"', b'"new"')), path)

    @pytest.mark.parametrize(
        ("name", "value"),
        [
            ("ratings.items", np.int32(2)),
            ("ratings.offsets", np.int64(-1)),
            ("user_ids.text_offsets", np.int64(9)),
            ("item_ids", np.int64(5)),
            ("item_factors", np.float32("nan")),
            ("options.init", np.uint8(9)),
            ("options.rank", np.int32(0)),
        ],
    )
    def test_a_right_checksum_does_not_excuse_wrong_contents(self, small, path, name, value):
        start = 8 + int.from_bytes(small[:8], "little")
        places = json.loads(small[8:start])
        at = start + places.get(name, places["item_ids.integers"])["data_offsets"][0]
        body = small[:at] + value.tobytes() + small[at + value.nbytes : -8]
        with pytest.raises(rf.ModelFileError, match="has been altered"):
            load_bytes(with_checksum(body), path)

    @pytest.mark.parametrize("extent", [2**31, 2**40, 2**62, 2**64])
    @pytest.mark.parametrize("has_room", [True, False])
    def test_huge_arrays_are_not_believed(self, small, path, extent, has_room):
        end = 8 + int.from_bytes(small[:8], "little")
        header = json.loads(small[8:end])
        last = header["checksum"]["data_offsets"][1]
        header["popularity"]["shape"] = [extent]
        if has_room:
            header["more"] = header["popularity"] | {"data_offsets": [last, last + 4 * extent]}
            header["popularity"]["shape"] = [2]
        text = json.dumps(header, separators=(",", ":")).encode()
        changed = with_checksum(len(text).to_bytes(8, "little") + text + small[end:-8])
        with pytest.raises(rf.ModelFileError, match=r"truncated|altered"):
            load_bytes(changed, path)

    def test_a_history_without_its_losses_is_altered(self, small, path):
        def swap(found):
            return b'"history.' + {b"loss": b"validation_ndcg"}.get(found[1], b"loss")

        body = re.sub(rb'"history.(loss|validation_ndcg)', swap, small[:-8])
        with pytest.raises(rf.ModelFileError, match=r"history\.train_rmse"):
            load_bytes(with_checksum(body), path)

    @linux_only
    def test_a_name_that_is_not_utf8_is_reported(self, tmp_path):
        with pytest.raises(rf.ModelFileError, match=r"caf\\xe9: this is not a rankfold"):
            load_bytes(b"some other kind of file", tmp_path / os.fsdecode(b"caf\xe9"))

    def test_the_systems_errors_keep_their_kind(self, columns, tmp_path):
        model, missing = rf.Baseline().fit(columns), tmp_path / "no" / "model"
        for call in (rf.load, model.save):
            with pytest.raises(FileNotFoundError) as caught:
                call(missing)
            assert caught.value.filename == str(missing)
            with pytest.raises(IsADirectoryError):
                call(tmp_path)
        with pytest.raises(rf.NotFittedError):
            rf.SGD().save(tmp_path / "model")

    @posix_only
    def test_a_pipe_is_refused(self, columns, path):
        os.mkfifo(path)
        for call in (rf.load, rf.Baseline().fit(columns).save):
            with pytest.raises(ValueError, match="not a regular file"):
                call(path)


class TestReplacing:
    def save_under_a_size_limit(self, path, on_signal):
        """Past the limit a write fails as on a full disk; or, by default, the process is killed."""
        code = f"""if True:
            import resource, signal, sys, rankfold as rf
            model = rf.SGD(epochs=1).fit(rf.datasets.generate(5000, 100, 50_000))
            signal.signal(signal.SIGXFSZ, signal.{on_signal})
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
            try:
                model.save({str(path)!r})
            except OSError as error:
                sys.exit(error.errno)
        """
        return subprocess.run([sys.executable, "-c", code], timeout=120).returncode

    @posix_only
    def test_a_save_that_is_killed_leaves_the_old_file(self, small, path):
        path.write_bytes(small)
        assert self.save_under_a_size_limit(path, "SIG_DFL") == -signal.SIGXFSZ
        assert path.read_bytes() == small

    @posix_only
    def test_a_save_that_runs_out_of_room_leaves_only_the_old_file(self, small, path):
        path.write_bytes(small)
        assert self.save_under_a_size_limit(path, "SIG_IGN") == errno.EFBIG
        assert path.read_bytes() == small
        assert list(path.parent.iterdir()) == [path]

    def test_does_not_disturb_a_reader_of_the_mapped_file(self, columns, path):
        model = rf.SGD().fit(columns)
        model.save(path)
        reader = rf.load(path)
        rf.Popular().fit(NEW_ROWS).save(path)
        assert isinstance(rf.load(path), rf.Popular)
        path.unlink()
        assert_is_whole(reader, model)

    @posix_only
    def test_keeps_permissions_and_links(self, small, path):
        model = load_bytes(small, path)
        path.chmod(0o640)
        link = path.with_name("current")
        link.symlink_to(path.name)
        model.update(NEW_ROWS).save(link)
        assert link.is_symlink()
        assert path.stat().st_mode & 0o777 == 0o640
        assert "new" in rf.load(path).users_
