"""How often the bound holds in simulation: python -m benchmarks.fair_guarantee [FITS]"""

import sys
import warnings

import numpy as np

from benchmarks.common import print_table
from benchmarks.fair_world import draw, true_gap
from fairgap import FairClassifier
from fairgap.learn.constraints import CONSTRAINTS

# Groups, training rows, the bound, and the people in each group on whom the true gap is found.
SETTINGS = ((2, 2_000, 0.1, 10_000), (6, 4_000, 0.2, 2_500))


def trial(
    constraint: str, groups: int, rows: int, bound: float, each: int, seed: int
) -> list[float]:
    train = draw(rows, groups, seed)
    model = FairClassifier(constraint=constraint, bound=bound, confidence=0.9, random_state=seed)
    model.fit(train.X, train.y, sensitive_features=train.z)
    people = draw(each * groups, groups, 10**6 + seed, even=True)
    gap = true_gap(people, model.predict(people.X), constraint)
    frontier = model.result_.frontier
    accuracies = frontier.filter("chosen")["accuracy"][0], frontier["accuracy"][0]
    return [gap <= bound, model.result_.supported, gap, frontier["gap"][0], *accuracies]


def summary(constraint: str, setting: tuple[int, int, float, int], fits: int) -> list[object]:
    trials = np.array([trial(constraint, *setting, seed) for seed in range(fits)])
    counts = [f"{total:.0f} of {fits}" for total in trials[:, :2].sum(axis=0)]
    return [constraint, *setting[:3], *counts, *(f"{x:.3f}" for x in trials[:, 2:].mean(axis=0))]


def main() -> None:
    fits = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    header = ["constraint", "groups", "rows", "bound", "held", "supported", "true gap"]
    print_table(
        [*header, "unconstrained gap", "accuracy", "unconstrained accuracy"],
        (summary(constraint, setting, fits) for setting in SETTINGS for constraint in CONSTRAINTS),
    )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "These data cannot support")
    main()
