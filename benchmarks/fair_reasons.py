"""Whether reasons name what matters, by brute force, and their cost beside the last release's."""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.common import best_time, print_table
from benchmarks.fair_data import Rows, adult, bank
from fairgap import FairClassifier

RELEASE = "7067dbe"
PEOPLE, TIMED = 500, 4_000


def two_faults(rows: int, seed: int) -> Rows:
    """A bankruptcy, arrears or a low income each refuse, whatever else is true."""
    random = np.random.default_rng(seed)
    z, (bankrupt, arrears) = random.integers(0, 2, rows), random.random((2, rows)) < 0.2
    income = random.normal(60 + 4 * z, 15).round()
    X = pl.DataFrame(
        {
            "bankrupt": np.where(bankrupt, "yes", "no"),
            "arrears": arrears * random.integers(1, 4, rows),
            "income": income,
            "shoe_size": random.normal(39 + 4 * z, 2).round(),
            "years": random.integers(0, 20, rows),
            "region": random.choice(list("ABCDEF"), rows),
        }
    )
    y = ~bankrupt & ~arrears & (income > 45)
    return Rows(X, (y ^ (random.random(rows) < 0.03)).astype(int), z)


def additive(columns: int, flags: bool) -> Rows:
    random = np.random.default_rng(0)
    z = random.integers(0, 2, 8_000)
    X = random.normal(size=(len(z), columns)) - 0.4 * z[:, None] * (np.arange(columns) % 3 == 0)
    X = (X > 1.3).astype(float) if flags else X
    risk = X @ 0.85 ** np.arange(columns)
    y = risk / risk.std() + random.normal(0, 0.5, len(z)) < np.median(risk / risk.std())
    return Rows(pl.DataFrame(X), y.astype(int), z)


def fitted() -> Iterator[tuple[str, FairClassifier, pl.DataFrame]]:
    """Each case's name, its model, and rows that the model has not seen."""
    linear = {"estimator": "logistic", "group_estimator": "logistic"}
    for name, rows, settings in (
        ("Adult, ratio 0.8 and rate 0.2", adult(), {"ratio": 0.8, "rate": 0.2}),
        ("Bank", bank(), {}),
        ("Two faults", two_faults(8_000, 0), {"bound": 0.1}),
        ("30 numbers", additive(30, False), {}),
        ("30 numbers, logistic", additive(30, False), linear),
        ("30 rare flags", additive(30, True), {}),
    ):
        train, test = rows.split(0)
        model = FairClassifier(**settings).fit(train.X, train.y, sensitive_features=train.z)
        yield name, model, test.X


def named(model: FairClassifier, people: pl.DataFrame) -> np.ndarray:
    """People × features: whether it is among the person's four reasons."""
    cited = np.zeros(people.shape, bool)
    for row, feature in model.reasons(people).select("row", "feature").rows():
        cited[row, people.columns.index(feature)] = True
    return cited


def reversing(model: FairClassifier, people: pl.DataFrame, X: pl.DataFrame) -> np.ndarray:
    """People × features: whether a level that 1% of X hold, or one of 11 quantiles, approves."""
    reverses = []
    for column in X:
        if column.dtype.is_numeric():
            levels = [0.05, *np.arange(1, 10) / 10, 0.95]
            values = pl.Series([column.quantile(q, "nearest") for q in levels]).cast(column.dtype)
        else:
            values = column.filter(column.is_in(_common(column)))
        values = values.unique().alias(column.name).to_frame()
        trials = people.drop(column.name).join(values, how="cross", maintain_order="left_right")
        reverses.append(model.predict(trials).reshape(len(people), -1).any(axis=1))
    return np.array(reverses).T


def _common(column: pl.Series) -> list[str]:
    return [level for level, rows in column.value_counts().rows() if rows >= len(column) / 100]


def measure() -> dict[str, list]:
    """By case, for whichever fairgap is imported: two times, and the features named and due."""
    figures = {}
    for name, model, X in fitted():
        people = X.filter(model.predict(X) == 0).head(PEOPLE)
        many, one = (
            X.sample(TIMED, with_replacement=len(X) < TIMED, seed=0),
            people.row(0, named=True),
        )
        works = (lambda: model.reasons(many), lambda: model.reasons(one))  # noqa: B023
        cited, reverses = named(model, people), reversing(model, people, X)
        due = np.minimum(reverses.sum(axis=1), 4).sum()
        times = [best_time(work, 2, time.process_time) for work in works]
        figures[name] = [*times, int((cited & reverses).sum()), int(due)]
    return figures


def both_named() -> list[list[object]]:
    """By model: the people with both faults, and the share who are told of both."""
    lines = []
    for settings in ({"bound": 0.1}, {"bound": 0.03}, {"constraint": "equal_opportunity"}):
        told = []
        for seed in range(3):
            train, new = two_faults(4_000, seed), two_faults(10_000, 100 + seed).X
            model = FairClassifier(**settings).fit(train.X, train.y, sensitive_features=train.z)
            people = new.filter(pl.col("arrears") > 0, bankrupt="yes")
            told += list(named(model, people.filter(model.predict(people) == 0))[:, :2].all(axis=1))
        lines.append([" ".join(map(str, *settings.items())), len(told), f"{np.mean(told):.1%}"])
    return lines


def run(source: str | None) -> dict[str, list]:
    paths = filter(None, [source, os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    command = [sys.executable, "-m", __spec__.name, "--measure"]
    return json.loads(subprocess.check_output(command, env=environment))


def main() -> None:
    print_table(["setting", "refused with both faults", "told of both"], both_named())
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        before, now = run(f"{folder}/src"), run(None)
    print()
    print_table(
        ["table", "due", "named", f"by {RELEASE}", f"cost, {TIMED:,} rows", "cost, one row"],
        (
            [
                name,
                due,
                f"{cited / due:.1%}",
                f"{before[name][2] / before[name][3]:.1%}",
                f"{many / before[name][0]:.1f}×",
                f"{one / before[name][1]:.1f}×",
            ]
            for name, (many, one, cited, due) in now.items()
        ),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(measure())) if "--measure" in sys.argv else main()
