"""How often a ratio, a rate and a rule on a kept model hold in simulation.

python -m benchmarks.fair_deploy [FITS [SETTING...]], where a setting is a place in SETTINGS.
"""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from benchmarks.common import print_table
from benchmarks.fair_guarantee import hidden_by_label
from benchmarks.fair_reuse import shared_trees
from benchmarks.fair_world import People, draw, true_gap, true_ratio
from fairgap import FairClassifier

RATE = 0.4
POPULATION = 24_000


@dataclass(frozen=True)
class Setting:
    name: str
    groups: int
    rows: int
    ratio: float
    bound: float
    hidden: bool = False

    def told(self, people: People, seed: int) -> np.ndarray:
        return hidden_by_label(people, seed) if self.hidden else people.z


SETTINGS = (
    Setting("2", 2, 2_000, 0.8, 0.08),
    Setting("6", 6, 4_000, 0.7, 0.15),
    Setting("2, half hidden", 2, 3_000, 0.8, 0.1, hidden=True),
)
RULES = ("ratio", "ratio and rate", "prefit", "prefit, told the group")


def trial(setting: Setting, seed: int) -> Iterator[list[float]]:
    """One table, fitted under each of RULES."""
    train, earlier = (draw(setting.rows, setting.groups, at + seed) for at in (0, 10**5))
    people = draw(POPULATION, setting.groups, 10**6 + seed)
    theirs = make_pipeline(SimpleImputer(), LogisticRegression()).fit(earlier.X, earlier.y)
    kept = {"estimator": theirs, "prefit": True, "bound": setting.bound}
    ratio = {"ratio": setting.ratio}
    with shared_trees():
        for choices in (ratio, ratio | {"rate": RATE}, kept, kept | {"group_input": "true"}):
            model = FairClassifier(**choices, random_state=seed)
            model.fit(train.X, train.y, sensitive_features=setting.told(train, seed))
            decisions = model.predict(people.X, sensitive_features=setting.told(people, seed))
            if model.ratio:
                found = true_ratio(people, decisions)
                holds, stated = found >= model.ratio, found >= model.result_.held_ratio
            else:
                found = true_gap(people, decisions, model.constraint)
                holds, stated = found <= model.bound, found <= model.bound_
            accuracy = np.mean(np.where(decisions, people.chance, 1 - people.chance))
            yield [holds, model.result_.supported, stated, found, accuracy, decisions.mean()]


def summaries(setting: Setting, fits: int) -> Iterator[list[object]]:
    trials = np.array([list(trial(setting, seed)) for seed in range(fits)])
    for at, rule in enumerate(RULES):
        counts = (f"{total:.0f}" for total in trials[:, at, :3].sum(axis=0))
        means = (f"{mean:.3f}" for mean in trials[:, at, 3:5].mean(axis=0))
        limit = setting.ratio if "ratio" in rule else setting.bound
        errors = 100 * (trials[:, at, 5] - RATE)
        missed = f"{errors.mean():+.2f} ± {errors.std():.2f}" if "rate" in rule.split() else ""
        yield [setting.name, rule, limit, *counts, *means, missed]


def rate_errors(rows: int, fits: int) -> list[object]:
    """How near the rate comes on new people, as the training table grows."""
    people, errors = draw(200_000, 2, 10**6), []
    for seed in range(fits):
        train = draw(rows, 2, seed)
        model = FairClassifier(ratio=0.8, rate=RATE, random_state=seed)
        model.fit(train.X, train.y, sensitive_features=train.z)
        errors.append(100 * abs(model.predict(people.X).mean() - RATE))
    within = f"{np.sum(np.less_equal(errors, 1))} of {fits}"
    return [f"{rows:,}", f"{np.mean(errors):.2f}", f"{max(errors):.2f}", within]


def main() -> None:
    fits = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    counts = [f"held, of {fits}", "supported", "stated limit held"]
    means = ["true ratio or gap", "accuracy", "rate's error, points"]
    chosen = [SETTINGS[int(at)] for at in sys.argv[2:]] or SETTINGS
    lines = (line for setting in chosen for line in summaries(setting, fits))
    print_table(["groups", "rule", "limit", *counts, *means], lines)
    if SETTINGS[0] in chosen:
        print()
        header = ["training rows", "mean error, points", "largest", "within a point"]
        print_table(header, (rate_errors(rows, fits // 10) for rows in (5_000, 20_000)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with threadpool_limits(1):
        main()
