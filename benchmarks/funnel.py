"""Coverage of a funnel's first-to-last ratio, where one group leaves more than the other."""

from dataclasses import replace

import numpy as np

from benchmarks.common import print_table
from fairgap.measures.definitions import MEASURES
from fairgap.measures.membership import Membership
from fairgap.measures.tally import Tally

RUNS = 1000
LEAVING = (0.05, 0.4)
# People in each group, each group's pass rate at each stage, and what else is so.
SETTINGS = [
    (40, [(0.6, 0.5), (0.6, 0.5)], "plain"),
    (200, [(0.6, 0.5), (0.6, 0.33)], "plain"),
    (2000, [(0.6, 0.5), (0.6, 0.5)], "plain"),
    (100, [(0.9, 0.9, 0.9), (0.9, 0.8, 0.9)], "plain"),
    (500, [(0.5, 0.5, 0.5, 0.4), (0.4, 0.5, 0.5, 0.4)], "plain"),
    (300, [(0.6, 0.5), (0.6, 0.33)], "weights"),
    (300, [(0.6, 0.5), (0.6, 0.33)], "clusters"),
]


def covers(people: int, rates: np.ndarray, design: str, random: np.random.Generator) -> list[bool]:
    """By the life table, and by counting only those with a final decision."""
    group = np.repeat([0, 1], people)
    draws = random.random((len(group), rates.shape[1]))
    cluster = np.arange(len(group)) // 5 if design == "clusters" else None
    if cluster is not None:
        draws = np.where(random.random(draws.shape) < 0.6, draws[cluster * 5], draws)
    passes = draws < rates[group]
    stays = random.random(draws.shape) > np.array(LEAVING)[group, None]
    goes_on = np.logical_and.accumulate(passes & stays, axis=1)
    stages = np.where(np.column_stack([group >= 0, goes_on[:, :-1]]), passes, np.nan)
    decision = np.where((stages == 0).any(axis=1), 0, stages[:, -1])
    weight = random.lognormal(0, 0.6, len(group)) if design == "weights" else None
    decided = Tally.of_rows(decision=decision, weight=weight, cluster=cluster)
    truth = rates[1].prod() / rates[0].prod()
    gaps = (
        Membership.of_codes("group", ("a", "b"), 0, tally, group)
        .compare(MEASURES["selection_rate"])
        .gap("b", "ratio")
        for tally in (replace(decided, stages=stages), decided)
    )
    return [gap.low <= truth <= gap.high for gap in gaps]


def main() -> None:
    random, rows = np.random.default_rng(0), []
    for people, passing, design in SETTINGS:
        rates = np.array(passing)
        covered = np.mean([covers(people, rates, design, random) for _ in range(RUNS)], axis=0)
        truth = f"{rates[1].prod() / rates[0].prod():.2f}"
        rows.append([f"{people:,}", rates.shape[1], design, truth, *(f"{c:.1%}" for c in covered)])
    header = ["people in a group", "stages", "rows", "true ratio", "covered", "leavers dropped"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
