"""The tables of Kim et al. beside our figures: python -m benchmarks.kim [--boosted]

Each figure is the mean over five 70/30 splits, with the penalty chosen by the paper's rule.
Model class 1 is taken to be a linear model with logistic loss, and 2 one with hinge loss.
`--boosted` runs a boosted model instead, for which the paper has no figures.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.stats import wasserstein_distance
from sklearn.metrics import mutual_info_score

from benchmarks.common import print_table, shared_file
from benchmarks.fair_data import SPLITS, TABLES, Rows
from fairgap.analysis.reading.held import HeldRows
from fairgap.learn.choices import GROUP_ESTIMATORS
from fairgap.learn.features import Features
from fairgap.learn.learners import fit_model
from fairgap.learn.published import Procedure, choose_on_training, series
from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.roles import open_roles
from fairgap.table.source import open_table
from fairgap.verbs.fit.fitting import Examples
from fairgap.verbs.fit.options import FitOptions

CLASSES = {"logistic": 1, "svm": 2, "boosting": 3}
INPUTS = ["unused", "true", *(f"imputed_{name}" for name in GROUP_ESTIMATORS)]
KEYS = ("data", "constraint", "model_class", "z", "metric")
OF_GROUPS = ("training_accuracy", "accuracy")
# The test accuracy of g in the paper's Table 6: by boosting, logistic regression and a network.
PAPERS_G = {
    "adult": (0.848, 0.842, 0.837),
    "bank": (0.967, 0.964, 0.966),
    "law": (0.881, 0.878, 0.882),
}
SHOWN = {
    "none": ("accuracy", "selection_rate_gap", "prejudice_index"),
    "hinge": ("accuracy", "selection_rate_gap"),
    "prejudice": ("accuracy", "prejudice_index"),
    "wasserstein": ("accuracy", "selection_rate_gap", "strong_demographic_parity"),
}


def metrics(test: Rows, scores: np.ndarray) -> dict[str, float]:
    accuracy, gap = test.score(scores > 0)
    chances = [(scores[test.z == group] + 1) / 2 for group in (0, 1)]
    return {
        "accuracy": accuracy,
        "selection_rate_gap": gap,
        "prejudice_index": mutual_info_score(test.z, scores > 0),
        "strong_demographic_parity": wasserstein_distance(*chances),
    }


def run_split(train: Rows, test: Rows, estimators: list[str]) -> Iterator[tuple[tuple, float]]:
    """The steps of `FairClassifier(tuning='training')`, sharing the fits between its settings."""
    labelled = train.X.with_columns(outcome=train.y, group=train.z)
    roles = RoleOptions(target="outcome", sensitive="group")
    rows = HeldRows.of(*open_roles(labelled, roles, ReadOptions()))
    examples = Examples(rows, FitOptions(), rows.outcome("target"), np.arange(2), favorable=1)
    checker, schema = examples.checker(seed=0), examples.schema
    training = checker.training
    groups, ones = training.groups, training.weight
    table = open_table(test.X)
    values = (feature.read(table, test.X[feature.name]) for feature in schema.features)
    unseen = Features(schema.encode(values), schema.widths)
    codes = {"true": (test.z != int(groups.names[0])).astype(int)}
    for name in GROUP_ESTIMATORS:
        model = fit_model(name, training.features, groups.codes, 2, ones, seed=0)
        codes[f"imputed_{name}"] = guesses = model.probabilities(unseen).argmax(axis=1)
        seen = model.probabilities(training.features).argmax(axis=1)
        yield ("g", 0, f"imputed_{name}", "training_accuracy"), (seen == groups.codes).mean()
        yield ("g", 0, f"imputed_{name}", "accuracy"), (guesses == codes["true"]).mean()
    for estimator in estimators:
        for method in ("hinge", "prejudice", "wasserstein"):
            for given in ("unused", "true")[method == "wasserstein" :]:
                procedure = Procedure(method, estimator, given, "training")
                rules = list(series(checker, procedure, groups.codes, np.arange(len(ones))))
                chosen = {method: choose_on_training(rules, checker, method, groups.codes)}
                for constraint, at in (chosen | ({"none": 0} if method == "hinge" else {})).items():
                    for z, told in (
                        codes if given == "true" else {"unused": codes["true"]}
                    ).items():
                        for metric, value in metrics(test, rules[at].scores(unseen, told)).items():
                            yield (constraint, CLASSES[estimator], z, metric), value


def main() -> None:
    estimators = ["boosting"] if "--boosted" in sys.argv else ["logistic", "svm"]
    estimators = [] if "--groups" in sys.argv else estimators
    found = defaultdict(list)
    for data, load in TABLES.items():
        rows = load()
        for seed in SPLITS:
            for key, value in run_split(*rows.split(seed), estimators):
                found[(data, *key)].append(value)
    ours = {key: np.mean(values) for key, values in found.items()}
    published = pl.read_csv(shared_file("reference/kim_tables.csv")).select(*KEYS, "value")
    paper = {tuple(key): value for *key, value in published.iter_rows()}
    for data, figures in PAPERS_G.items():
        for z, figure in zip(INPUTS[2:], figures, strict=True):
            paper[data, "g", 0, z, "accuracy"] = figure

    def cell(data: str, constraint: str, model_class: int, z: str) -> str:
        keys = [
            (data, constraint, model_class, z, name) for name in SHOWN.get(constraint, OF_GROUPS)
        ]
        measured, theirs = (
            "/".join(f"{source[key]:.3f}".removeprefix("0") for key in keys if key in source)
            for source in (ours, paper)
        )
        return f"{measured} ({theirs})" if theirs else measured

    for constraint, names in SHOWN.items():
        print(f"\n{constraint}: {' / '.join(names)}, with the paper's in brackets\n")
        print_table(
            ["data", "f", *INPUTS],
            (
                [data, name, *(cell(data, constraint, CLASSES[name], z) for z in INPUTS)]
                for data in TABLES
                for name in estimators
            ),
        )
    print("\nAccuracy of g, in training / on the test rows\n")
    print_table(
        ["data", *INPUTS[2:]], ([d, *(cell(d, "g", 0, z) for z in INPUTS[2:])] for d in TABLES)
    )
    print("\nAccuracy less the paper's, where they differ by more than 0.01\n")
    differences = defaultdict(list)
    for key in paper.keys() & ours.keys():
        if key[-1] == "accuracy" and abs(ours[key] - paper[key]) > 0.01:
            differences[key[:2]].append(f"{key[2]} {key[3]} {ours[key] - paper[key]:+.3f}")
    print_table(
        ["data", "constraint", "model class, z and difference"],
        ([*key, ", ".join(sorted(texts))] for key, texts in sorted(differences.items())),
    )


if __name__ == "__main__":
    main()
