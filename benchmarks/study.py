"""`compare` against plain scikit-learn pipelines, at the size of Fricke's (2020) table.

Each side runs the grid simple and chained × tree and forest on the same splits, on one thread, in
a process of its own. fairgap's forest grows each tree on a capped number of rows, so a third
side gives the pipelines that cap too. `--subsets all,complete,incomplete` also trains within each.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.metrics import matthews_corrcoef
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import fairgap
from benchmarks.common import print_table
from fairgap.verbs.compare.models import ROWS_PER_TREE, smallest_leaf
from fairgap.verbs.compare.rows import Splitter, StudyRows, share_for_testing

ROWS = 270_867
LEVELS = {"school": 217, "major": 120, "state": 52, "college_type": 9, "cycle": 16, "early": 2}
NUMBERS = ["gpa", "lsat", "years_out", "month", "letters", "income"]
# Together these leave 66% of the rows incomplete.
BLANK = {
    "major": 0.305,
    "state": 0.2,
    "college_type": 0.3,
    "years_out": 0.25,
    "gpa": 0.04,
    "lsat": 0.03,
}
GRID = list(product(["simple", "chained"], ["tree", "forest"]))


def applications(rows: int) -> pl.DataFrame:
    """Law-school applications whose blanks come together and depend on ability."""
    random = np.random.default_rng(0)
    ability, minority = random.normal(size=rows), random.random(rows) < 0.12
    ability -= 0.4 * minority
    columns = {
        "gpa": (3.4 + 0.2 * ability + random.normal(0, 0.25, rows)).clip(2, 4.3).round(2),
        "lsat": (162 + 6 * ability + random.normal(0, 4, rows)).clip(120, 180).round(),
        "years_out": random.poisson(2, rows).astype(float),
        "month": random.integers(1, 13, rows).astype(float),
        "letters": random.integers(1, 5, rows).astype(float),
        "income": np.exp(random.normal(4 + 0.2 * ability, 0.6)).round(),
    }
    merit = 0.25 * (columns["lsat"] - 162) + 2.5 * (columns["gpa"] - 3.4) - 0.08 * columns["month"]
    for name, levels in LEVELS.items():
        # Popular levels are few, and each level draws people of its own ability.
        place = 1 / (1 + np.exp(-0.7 * ability - random.normal(0, 1.5, rows)))
        level = (place**2 * levels).astype(int)
        effect = random.normal(0, 0.2, levels) - (name == "school") * np.linspace(-1.5, 3, levels)
        merit += effect[level]
        columns[name] = np.array([f"{name} {n:03}" for n in random.permutation(levels)])[level]
    table = pl.DataFrame(columns)
    reticence = random.normal(size=rows) - 0.3 * ability
    for name, share in BLANK.items():
        risk = 0.45 * reticence + random.normal(size=rows)
        table = table.with_columns(
            table[name].set(pl.Series(risk > np.quantile(risk, 1 - share)), None)
        )
    accepted = merit + 0.8 * minority + random.logistic(size=rows) > 0
    return table.with_columns(minority=minority, accepted=accepted)


def with_fairgap(table: pl.DataFrame, splits: int, subsets: str) -> dict:
    with tempfile.TemporaryDirectory() as empty:
        result = fairgap.compare(
            table,
            target="accepted",
            sensitive="minority",
            treatments="simple,chained",
            models="tree,forest",
            encode="integer",
            subsets=subsets,
            splits=splits,
            inspect="none",
            jobs=1,
            cache=empty,
        )
    scored = result.results.filter(pl.col("trained_on") == pl.col("subset"), metric="mcc")
    return {
        row[:3]: row[3] for row in scored.select("treatment", "model", "subset", "estimate").rows()
    }


def pipeline(treatment: str, model: str, rows: int, capped: bool):
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    if treatment == "simple":
        labels = make_pipeline(codes, SimpleImputer(strategy="most_frequent"))
        steps = [make_column_transformer((labels, list(LEVELS)), (SimpleImputer(), NUMBERS))]
    else:
        coded = make_column_transformer((codes, list(LEVELS)), remainder="passthrough")
        steps = [coded, IterativeImputer(max_iter=5, random_state=0)]
    if model == "tree":
        last = DecisionTreeClassifier(min_samples_leaf=smallest_leaf(rows), random_state=0)
    else:
        drawn = min(rows, ROWS_PER_TREE) if capped else None
        last = RandomForestClassifier(min_samples_leaf=5, max_samples=drawn, random_state=0)
    return make_pipeline(*steps, last)


def with_pipelines(table: pl.DataFrame, splits: int, subsets: str, capped: bool = False) -> dict:
    features, truth = table.drop("minority", "accepted"), table["accepted"].to_numpy()
    data = StudyRows(features, truth, (), np.arange(len(truth)))
    splitter, frame = Splitter(0, share_for_testing(features.width)), features.to_pandas()
    scores = defaultdict(list)
    for split, subset, cell in product(range(splits), subsets.split(","), GRID):
        tested, inside = splitter.tested(data, split), data.in_subset(subset)
        train, test = inside & ~tested, inside & tested
        fitted = pipeline(*cell, train.sum(), capped).fit(frame[train], truth[train])
        scores[*cell, subset].append(matthews_corrcoef(truth[test], fitted.predict(frame[test])))
    return {key: np.mean(values) for key, values in scores.items()}


def with_capped_pipelines(table: pl.DataFrame, splits: int, subsets: str) -> dict:
    return with_pipelines(table, splits, subsets, capped=True)


def measured(side, options: argparse.Namespace) -> tuple[dict, float, float]:
    """The MCCs, the CPU seconds and the peak gigabytes."""
    table, start = applications(options.rows), time.process_time()
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        scores = side(table, options.splits, options.subsets)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return scores, time.process_time() - start, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--splits", type=int, default=2)
    parser.add_argument("--subsets", default="all")
    options = parser.parse_args()
    table = applications(options.rows)
    print(f"{table.height:,} rows, {1 - table.drop_nulls().height / table.height:.1%} incomplete\n")
    sides = {
        "fairgap": with_fairgap,
        "pipelines": with_pipelines,
        "pipelines, forest capped": with_capped_pipelines,
    }
    runs = {}
    for name, side in sides.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            runs[name] = pool.submit(measured, side, options).result()
    ours, our_seconds, _ = runs["fairgap"]
    print_table(
        ["", "CPU seconds", "times fairgap's", "peak GB"],
        ([n, f"{s:.0f}", f"{s / our_seconds:.2f}", f"{gb:.2f}"] for n, (_, s, gb) in runs.items()),
    )
    print()
    print_table(
        ["treatment", "model", "subset", *(f"MCC, {name}" for name in runs)],
        ([*key, *(f"{scores[key]:.4f}" for scores, _, _ in runs.values())] for key in ours),
    )


if __name__ == "__main__":
    main()
