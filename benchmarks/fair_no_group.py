"""How often the rule that infers no group holds its bound in simulation, and what it costs.

python -m benchmarks.fair_no_group [FITS]
"""

import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import print_table
from benchmarks.fair_data import TABLES
from benchmarks.fair_guarantee import hidden_by_label
from benchmarks.fair_reuse import shared_trees
from benchmarks.fair_world import draw, true_gap, true_ratio
from fairgap import FairClassifier
from fairgap.learn.constraints import Frontier, RuleChecker
from fairgap.learn.scorecard import fit_scorecard
from fairgap.verbs.fit import findings, fitting

ROWS, POPULATION = 2_000, 40_000
# The groups, the rule, and the model's keywords.
SETTINGS: tuple[tuple[str, str, dict[str, Any]], ...] = (
    ("2", "difference of 0.08", {"bound": 0.08}),
    ("2", "ratio of 0.8, rate of 0.4", {"ratio": 0.8, "rate": 0.4}),
    ("2", "equal opportunity, 0.1", {"bound": 0.1, "constraint": "equal_opportunity"}),
    ("2, tied scores", "difference of 0.1", {"bound": 0.1}),
    ("2, half hidden", "difference of 0.12", {"bound": 0.12}),
)


def scorecard_alone(checker: RuleChecker, _: object, loss: str, __: object) -> dict[str, Frontier]:
    return {"unused": fit_scorecard(checker, loss)}


def trial(groups: str, keywords: dict[str, Any], seed: int) -> list[float]:
    train = draw(ROWS, 2, seed, coarse="tied" in groups)
    people = draw(POPULATION, 2, 10**6 + seed, coarse="tied" in groups, even="rate" not in keywords)
    z = hidden_by_label(train, seed) if "hidden" in groups else train.z
    model = FairClassifier(group_input="unused", random_state=seed, **keywords)
    # The default rule would be fitted only for the report.
    alone = patch.object(fitting, "_fit_rules", scorecard_alone)
    with shared_trees(), alone, patch.object(findings, "_inferable", lambda *_: ()):
        result = model.fit(train.X, train.y, sensitive_features=z).result_
    decisions = model.predict(people.X)
    if model.ratio:
        truth = true_ratio(people, decisions)
        holds, stated = truth >= model.ratio, truth >= result.held_ratio
    else:
        truth = true_gap(people, decisions, model.constraint)
        holds, stated = truth <= model.bound, truth <= model.bound_
    accuracies = result.performance.filter(metric="accuracy")["estimate"].reverse()
    return [holds, result.supported, stated, truth, decisions.mean(), *accuracies]


def simulated(fits: int) -> Iterator[list[object]]:
    for groups, rule, keywords in SETTINGS:
        trials = np.array([trial(groups, keywords, seed) for seed in range(fits)])
        counts = (f"{total:.0f}" for total in trials[:, :3].sum(axis=0))
        yield [groups, rule, *counts, *(f"{mean:.3f}" for mean in trials[:, 3:].mean(axis=0))]


def real(name: str) -> list[object]:
    """Both rules on one split, and the time that the comparison adds to a default fit."""
    train, test = TABLES[name]().split(0)

    def fit(**keywords: Any) -> tuple[float, str]:
        start = time.process_time()
        model = FairClassifier(**keywords).fit(train.X, train.y, sensitive_features=train.z)
        seconds = time.process_time() - start
        return seconds, "{:.3f} / {:.3f}".format(*test.score(model.predict(test.X)))

    (_, unused), (compared, default) = fit(group_input="unused"), fit()
    with patch.object(fitting, "_MOST_COMPARED_COLUMNS", 0):
        alone, _ = fit()
    return [name, unused, default, f"{compared / alone:.2f}×"]


def main() -> None:
    fits = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    print_table(["data", "no group", "default", "time of a default fit"], map(real, TABLES))
    print()
    counts = [f"held, of {fits}", "supported", "stated limit held"]
    means = ["true ratio or gap", "favoured", "accuracy", "unconstrained accuracy"]
    print_table(["groups", "rule", *counts, *means], simulated(fits))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with threadpool_limits(1):
        main()
