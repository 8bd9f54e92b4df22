"""``rankfold demo``: a first look that needs no data."""

import time

import numpy as np

import rankfold as rf

# The classic teaching example: five users, four items, and 0 where there is no rating.
_TABLE = np.array([[5, 3, 0, 1], [4, 0, 0, 1], [1, 1, 0, 5], [1, 0, 0, 4], [0, 1, 5, 4]])


def demo(_: object) -> None:
    _fill_in_table()
    print()
    _score_generated_sample()
    print()
    _recommend_a_new_item()
    print("\nNow try your own ratings: rankfold evaluate FILE")


def _fill_in_table() -> None:
    model = rf.GradientDescent(rank=2, reg=0.02, biases=False).fit(rf.Ratings.from_matrix(_TABLE))
    items = np.arange(_TABLE.shape[1])
    print("A table of ratings, filled in from two factors. * marks a rating that was missing.\n")
    print("   " + "".join(f"   D{item + 1}" for item in items), end="   ")
    print("".join(f"     D{item + 1}" for item in items))
    for user, row in enumerate(_TABLE):
        known = "".join(f"{rating or '-':>5}" for rating in row)
        cells = zip(model.predict(user, items), row, strict=True)
        filled = " ".join(f"{guess:5.2f}{' ' if rating else '*'}" for guess, rating in cells)
        print(f"U{user + 1} {known}     {filled}".rstrip())


def _score_generated_sample() -> None:
    ratings = rf.Ratings(rf.datasets.generate(users=3000, items=1500, ratings=400_000))
    train, test = rf.split_random(ratings, test=0.2)
    print(f"A generated sample (not real people): {len(train):,} ratings to train on,", end=" ")
    print(f"{len(test):,} to test.\n\n{'model':<16}{'RMSE':>8}{'MAE':>8}{'fit':>9}")
    for model in (rf.Baseline(), rf.GradientDescent(), rf.ALS(), rf.SGD()):
        started = time.perf_counter()
        model.fit(train)
        seconds = time.perf_counter() - started
        scores = rf.evaluate(model, test)
        name = type(model).__name__
        print(f"{name:<16}{scores['rmse']:8.4f}{scores['mae']:8.4f}{seconds:7.3f} s")
    listed = zip(*model.recommend(0, n=3), strict=True)
    best = ", ".join(f"item {item} ({score:.2f})" for item, score in listed)
    print(f"\nUser 0's best unseen items, by {name}: {best}")


def _recommend_a_new_item() -> None:
    ratings, texts = rf.datasets.generate_with_text(users=500, items=300, ratings=30_000)
    new = {
        "Far Orbit": "A robot and its crew are lost on an alien planet.",
        "June Letters": "A summer of love ends in a wedding.",
        "The Last Alibi": "A detective finds a new witness to an old murder.",
    }
    model = rf.TwoLevelMF().fit(ratings, item_text=texts).add_items(new)
    print("Three new films, which nobody has rated, recommended from their descriptions:\n")
    lists = model.recommend_all(n=50).sort_by("rank").to_pylist()
    for title, text in new.items():
        fan, place = next((row["user"], row["rank"]) for row in lists if row["item"] == title)
        why = model.explain(fan, title)
        reason = why.pulls.argmax()
        print(f"{title}: {text}\n  is number {place} of 300 for user {fan}, who gave", end=" ")
        print(f'{why.ratings[reason]:g} stars to "{texts[int(why.items[reason])]}"')
