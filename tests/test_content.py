"""WTMF, TwoLevelMF and ContentBased, against plain NumPy and as people use them."""

import copy

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import parameters, same_bits, scores_on_training_pairs
from numpy.testing import assert_allclose, assert_array_equal
from reference import Problem, ridge_rows

import rankfold as rf
from rankfold._words import words_of

MODELS = [rf.TwoLevelMF(), rf.TwoLevelMF(method="neighbours", neighbours=10), rf.ContentBased()]
SPACE = "A robot and its crew are lost on an alien planet."


@pytest.fixture(scope="module")
def world():
    """Training ratings, the ratings of items held out whole, and every item's text."""
    ratings, texts = rf.datasets.generate_with_text(users=400, items=300, ratings=25_000)
    return *rf.split_by_item(ratings, test=0.2), texts


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return copy.copy(request.param)


def rmse(model, test):
    return rf.evaluate(model, test)["rmse"]


def only(texts, items):
    return {item: texts[item] for item in items}


def topic_of(text):
    return next(
        k
        for k, words in enumerate(rf.datasets.generated._TOPICS)
        if set(words.split()) & set(text.lower().split())
    )


def tf_idf(texts, vocabulary):
    counts = np.array([[text.split().count(word) for word in vocabulary] for text in texts])
    scales = np.log1p(len(texts) / (counts > 0).sum(0)) ** 0.5
    rows = (counts > 0) * (1 + np.log(counts.clip(1))) * scales
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Toy-Story (1995): it's  FUN!", "toy story 1995 it s fun"),
        ("Straße ＡＢＣ cafe\u0301 Ёж", "strasse abc café ёж"),  # noqa: RUF001
        ("मुझे फ़िल्में مرحبا", "मुझे फ़िल्में مرحبا"),
        ("科幻片，好 R2", "科 幻 片 好 r2 科幻 幻片"),  # noqa: RUF001
        ("우주 영화를", "우 주 영 화 를 우주 영화 화를"),
        (" ... \n" + "x" * 5000, ""),
    ],
)
def test_words_in_any_script(text, words):
    for neighbour in ("two words", "中文"):
        offsets, found = words_of([neighbour, text, ""])
        assert found[offsets[1] : offsets[2]].to_pylist() == words.split()
        assert offsets[3] == offsets[2] == len(found)


class TestWtmf:
    @pytest.mark.parametrize("missing_weight", [0.01, 0.3, 1])
    def test_matches_a_dense_solve(self, world, missing_weight):
        texts = list(world[2].values())
        model = rf.WTMF(rank=7, epochs=500, reg=0.4, missing_weight=missing_weight).fit(texts)
        (vocabulary, words), (_, vectors) = model.word_vectors(), model.item_vectors()
        x, words, vectors = tf_idf(texts, vocabulary), words.astype(float), vectors.astype(float)
        weights = np.where(x != 0, 1, missing_weight)
        assert_allclose(vectors, ridge_rows(x, weights, words, [0.4] * 7), atol=1e-4)
        assert_allclose(words, ridge_rows(x.T, weights.T, vectors, [0.4] * 7), atol=5e-3)
        objective = (weights * (x - vectors @ words.T) ** 2).sum() + 0.4 * (
            (vectors**2).sum() + (words**2).sum()
        )
        assert model.history_["loss"][-1] == pytest.approx(objective, rel=1e-3)
        assert_allclose(model.transform(texts[5:8]), vectors[5:8], atol=1e-6)

    def test_relates_texts_that_share_no_word(self, world):
        model = rf.WTMF(rank=6).fit(world[2])
        assert model.similarity("robot crew", "alien galaxy") > 0.9
        assert model.similarity("robot crew", "bride kiss") < 0.5
        assert model.similarity("robot", "zyzzyva") == model.similarity("", "") == 0
        assert {topic_of(world[2][item]) for item in model.similar_items(0)[0]} == {
            topic_of(world[2][0])
        }

    @pytest.mark.parametrize(
        "texts",
        [
            [
                "宇宙飞船在太空中探险",
                "两个年轻人的爱情故事",
                "机器人驾驶宇宙飞船",
                "婚礼上的爱情喜剧",
            ],
            [
                "우주선이 은하를 탐험한다",
                "두 사람의 사랑 이야기",
                "로봇이 우주선을 조종",
                "결혼과 사랑의 코미디",
            ],
        ],
    )
    def test_pairs_up_chinese_and_korean(self, texts):
        model = rf.WTMF().fit(texts)
        assert [model.similar_items(k, 1)[0][0] for k in range(4)] == [2, 3, 0, 1]

    def test_keeps_the_commonest_words(self):
        model = rf.WTMF(max_words=2).fit(["b a c c c", "a b", "a d"])
        assert model.word_vectors()[0].tolist() == ["a", "b"]

    def test_is_saved_with_its_vocabulary(self, world, tmp_path):
        model = rf.WTMF(rank=5, threads=1).fit(world[2])
        model.save(tmp_path / "m")
        for again in (rf.load(tmp_path / "m", threads=1), copy.deepcopy(model)):
            assert repr(again) == repr(model)
            assert_array_equal(again.transform([SPACE]), model.transform([SPACE]))

    def test_is_the_same_on_any_threads(self):
        texts = rf.datasets.generate_with_text(users=10, items=20_000, ratings=10)[1]
        first, second = (rf.WTMF(epochs=2, threads=n).fit(texts).item_vectors()[1] for n in (1, 8))
        assert_array_equal(first, second)

    def test_needs_words(self):
        with pytest.raises(ValueError, match="have no words"):
            rf.WTMF().fit(["", "?!"])


class TestThePapersObjective:
    REG, ALPHA, NEIGHBOURS = 0.5, 4, 3

    def objective(self, problem, shares, p, q):
        errors = problem.weights * (problem.values - p @ q.T) ** 2
        return (
            errors.sum()
            + self.REG * ((p**2).sum() + (q**2).sum())
            + self.ALPHA * ((q - shares @ q) ** 2).sum()
        )

    def shares(self, directions, candidates):
        cosines = directions @ candidates.T
        cosines[cosines > 1 - 1e-9] = 0
        cosines[cosines < np.sort(cosines)[:, [-self.NEIGHBOURS]].clip(0)] = 0
        return cosines / cosines.sum(1, keepdims=True)

    def fit(self, epochs):
        problem, vectors = Problem.random(), np.random.default_rng(1).normal(size=(24, 5))
        model = rf.TwoLevelMF(
            method="neighbours", rank=3, biases=False, epochs=epochs, reg=self.REG,
            alpha=self.ALPHA, neighbours=self.NEIGHBOURS,
        ).fit(problem.ratings(), item_vectors=dict(enumerate(vectors)))  # fmt: skip
        directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return problem, model, self.shares(directions, directions[:22])

    def slopes(self, epochs):
        """By finite differences, for every factor."""
        problem, model, shares = self.fit(epochs)
        x = np.r_[model.user_factors_, model.item_factors_[:22]].astype(float)
        steps = 1e-5 * np.eye(x.size).reshape(-1, *x.shape)
        at = [
            [
                self.objective(problem, shares[:22], *np.split(x + sign * step, [37]))
                for step in steps
            ]
            for sign in (1, -1)
        ]
        assert model.history_["loss"][-1] == pytest.approx(np.mean(at), rel=1e-4)
        assert (np.diff(model.history_["loss"]) < 1e-5 * np.mean(at)).all()
        return np.subtract(*at) / 2e-5

    def test_is_flat_where_the_fit_ends(self):
        assert abs(self.slopes(epochs=3000)).max() < 0.02
        assert abs(self.slopes(epochs=2)).max() > 2

    def test_gives_an_unrated_item_its_neighbours_mean(self):
        _, model, shares = self.fit(epochs=5)
        assert_allclose(model.item_factors_[22:], shares[22:] @ model.item_factors_[:22], atol=1e-5)


class TestNewItems:
    def test_are_predicted_better_than_without_text(self, model, world):
        train, test, texts = world
        assert rmse(model.fit(train, item_text=texts), test) < 0.9 * rmse(rf.SGD().fit(train), test)
        assert rf.evaluate(model, test)["cold"] == 0

    def test_may_be_added_after_the_fit_or_after_loading(self, model, world, tmp_path):
        train, test, texts = world
        at_once = rmse(copy.copy(model).fit(train, item_text=texts), test)
        model.fit(train, item_text=only(texts, train.items)).save(tmp_path / "whole")
        model.save(tmp_path / "bare", ratings=False)
        before = model.predict(train)
        for each in (model, rf.load(tmp_path / "whole"), rf.load(tmp_path / "bare")):
            assert same_bits(each.add_items(item_text=only(texts, test.items)), model)
        assert_array_equal(model.predict(train), before)
        assert rmse(model, test) == pytest.approx(at_once, rel=0.02)

    def test_appear_in_lists_and_among_similar_items(self, model, world):
        train, _, texts = world
        model.fit(train, item_text=texts).add_items({-1: SPACE})
        near = model.similar_items(-1, 5)[0]
        assert {topic_of(texts[item]) for item in near} == {0}
        assert -1 in model.similar_items(near[0], 60)[0]
        assert -1 in model.recommend_all(n=30)["item"].to_numpy()

    def test_with_no_known_word_get_a_usual_score(self, model, world):
        model.fit(world[0], item_text=world[2]).add_items({"a": "", "b": "zyzzyva", "c": None})
        scores = model.predict(5, ["a", "b", "c"], unknown="error")
        assert scores == pytest.approx([scores[0]] * 3)
        assert scores[0] == pytest.approx(model.predict(5, "unknown")[0], abs=0.5)

    @scores_on_training_pairs
    def test_keep_what_their_text_says_through_a_first_rating(self, model, world):
        train, test, texts = world
        firsts = test.to_arrow().to_pandas().groupby("item").head(1)
        before = rmse(model.fit(train, item_text=texts), test)
        assert rmse(model.update(firsts), test) < 1.01 * before

    @scores_on_training_pairs
    def test_that_came_with_ratings_gain_from_a_later_text(self, model, world):
        train, test, texts = world
        firsts = test.to_arrow().to_pandas().groupby("item").head(2)
        before = rmse(model.fit(train, item_text=only(texts, train.items)).update(firsts), test)
        assert rmse(model.add_items(only(texts, test.items)), test) < 0.95 * before

    def test_may_come_with_the_whole_catalogue_again(self, model, world):
        train, test, texts = world
        before = copy.copy(model.fit(train, item_text=texts))
        for part in (train, test):
            assert_allclose(model.add_items(texts).predict(part), before.predict(part), atol=1e-3)

    def test_may_have_vectors_in_place_of_text(self, model, world):
        train, test, texts = world
        ids, rng = np.array(list(texts)), np.random.default_rng(0)
        matrix = np.eye(6)[list(map(topic_of, texts.values()))] + rng.normal(0, 0.1, (len(ids), 6))
        model.fit(train, item_vectors=(ids, matrix))
        assert rmse(model, test) < 0.9 * rmse(rf.SGD().fit(train), test)
        frame = pd.DataFrame(matrix, pd.Index(ids, name="item")).add_prefix("x")
        for form in (
            dict(zip(ids[::-1], matrix[::-1].tolist(), strict=True)),
            frame,
            pl.from_pandas(frame.reset_index()),
            pa.table({"id": ids, "embedding": list(matrix)}),
        ):
            assert same_bits(copy.copy(model).fit(train, item_vectors=form), model)
        model.add_items(item_vectors={"twin": matrix[test.items[0]]})
        assert_allclose(
            model.predict(model.users_, "twin"),
            model.predict(model.users_, test.items[0]),
            atol=1e-5,
        )


class TestInput:
    def test_texts_may_be_given_in_any_form(self, world, tmp_path):
        train, _, texts = world
        expected = rf.TwoLevelMF().fit(train, item_text=texts)
        frame = pd.DataFrame({"item": list(texts), "text": list(texts.values())})
        frame.to_csv(tmp_path / "texts.csv", index=False)
        words = frame.assign(text=frame.text.str.split())
        for form in (
            frame[::-1],
            frame.to_dict("list"),
            frame[::-1].reset_index(drop=True).reset_index(),
            frame.set_index("item"),
            frame.set_index("item").text,
            pl.from_pandas(frame),
            rf.read_table(tmp_path / "texts.csv"),
            words,
            words.explode("text"),
            frame.assign(text=words.text.str[0], more=words.text.str[1:], gaps=np.nan),
            {str(item): text.upper() + "!" for item, text in texts.items()},
        ):
            assert same_bits(rf.TwoLevelMF().fit(train, item_text=form), expected)

    @scores_on_training_pairs
    def test_some_items_may_lack_text(self, model, world):
        train, _, texts = world
        model.fit(train, item_text=only(texts, train.items[::2]))
        assert all(np.isfinite(values).all() for values in parameters(model))
        assert rmse(model, train) < rmse(rf.Baseline().fit(train), train)

    @pytest.mark.parametrize(
        ("content", "message"),
        [
            ({"item_text": ["a", "b"]}, "must be a mapping from item id to text"),
            ({"item_text": {}}, "are empty"),
            (
                {"item_text": {"userId": [1], "movieId": [2], "tag": ["a"]}},
                "must start with the item",
            ),
            ({"item_text": {"001": "a"}}, "no rated item has a text.* 001"),
            ({"item_text": {None: "a"}}, "id is missing"),
            ({"item_text": pd.DataFrame({"text": ["a"]})}, "no other column"),
            ({"item_text": pd.DataFrame({"text": ["a"]}).text}, "use set_index"),
            ({"item_text": {1: "a"}, "item_vectors": {1: [1]}}, "not both"),
            ({"item_vectors": {1: [1, 2], 2: [1]}}, "as many for each item"),
            ({"item_vectors": {1: [1], 2: [np.nan]}}, "found 2, but its vector must hold finite"),
            ({"item_vectors": ([1, "1"], np.eye(2))}, "only one number or vector"),
            ({"item_vectors": {1: np.ones(5000)}}, "from 1 to 4096"),
        ],
    )
    def test_bad_content_is_refused(self, model, world, content, message):
        with pytest.raises((ValueError, TypeError), match=message):
            model.fit(world[0], **content)

    def test_added_content_must_be_like_the_fits(self, world):
        model = rf.TwoLevelMF().fit(world[0])
        assert same_bits(model, rf.SGD().fit(world[0]))
        with pytest.raises(ValueError, match="fitted without item texts"):
            model.add_items({1: "a"})
        model.fit(world[0], item_vectors={world[0].items[0]: [1, 2]})
        with pytest.raises(ValueError, match="vectors, not texts"):
            model.add_items({1: "a"})
        with pytest.raises(ValueError, match="vectors of 2 numbers, not 3"):
            model.add_items(item_vectors={1: [1, 2, 3]})
        with pytest.raises(ValueError, match="needs item texts or vectors"):
            rf.ContentBased().fit(world[0])


def test_texts_that_say_nothing_do_no_harm(world):
    train, test, texts = world
    shuffled = dict(
        zip(texts, np.random.default_rng(0).permutation(list(texts.values())), strict=True)
    )
    assert rmse(rf.TwoLevelMF().fit(train, item_text=shuffled), test) < 1.01 * rmse(
        rf.SGD().fit(train), test
    )


class TestContentBased:
    def test_fits_each_profile_by_ridge_regression(self):
        problem, vectors = Problem.random(), np.random.default_rng(0).normal(size=(22, 4))
        model = rf.ContentBased(reg=2).fit(problem.ratings(), item_vectors=dict(enumerate(vectors)))
        spread = np.sqrt(np.average((problem.values - problem.mean) ** 2, weights=problem.weights))
        directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        p, q, user_bias, item_bias = parameters(model)
        assert_allclose(q, directions * spread**0.5, atol=1e-5)
        targets = problem.values - problem.mean - item_bias - user_bias[:, None]
        assert_allclose(
            p @ q.T,
            ridge_rows(targets, problem.weights, directions, [2] * 4) @ directions.T,
            atol=1e-3,
        )

    def test_follows_clicks_and_keeps_items_by_their_content(self, world):
        texts = world[2]
        liked = [item for item, text in texts.items() if topic_of(text) == 2]
        model = rf.ContentBased().fit({"user": ["ann"] * 3, "item": liked[:3]}, item_text=texts)
        before = model.item_factors_
        model.update({"user": ["bob"] * 2, "item": liked[3:5]})
        assert_array_equal(model.item_factors_, before)
        for items, _ in (
            model.recommend("ann", 5),
            model.recommend("bob", 5),
            model.recommend(ratings=liked[:3], n=5),
        ):
            assert set(items) < set(liked)
