"""Coverage of the ratio against a population, with few events and with unknown groups."""

import numpy as np
import polars as pl
from scipy.stats import poisson

from benchmarks.common import print_table
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.robust import add_robust_in_memory
from fairgap.measures.bounds import PartlyKnown
from fairgap.measures.definitions import MEASURES
from fairgap.measures.intervals import contrast_intervals
from fairgap.measures.membership import Membership
from fairgap.measures.per_head import head_rates
from fairgap.measures.tally import Tally
from fairgap.table.groups import Groups

RUNS = 1000
MEASURE = MEASURES["rate_per_head"]
NAMES, HEADS = ("reference", "group"), np.array([10_000.0, 2_000.0])
# The events expected of the reference and of the group.
KNOWN = [(5, 5), (20, 5), (500, 5), (5, 50), (50, 10), (100, 30), (500, 200)]
PARTLY_KNOWN = [(5, 5), (50, 5), (100, 30), (500, 200)]
# The chance of an unknown group in each of two districts, and each group's share in the first.
UNKNOWN = {"at random": (0.3, 0.3), "by district": (0.5, 0.1)}
IN_FIRST = np.array([0.3, 0.7])


def true_ratio(expected: tuple[int, int]) -> float:
    rates = expected / HEADS
    return rates[1] / rates[0]


def exact_coverage(expected: tuple[int, int]) -> float:
    """Summed over every pair of counts. With no event of the reference, there is no ratio."""
    counts = [np.arange(poisson.ppf(1e-7, mean), poisson.isf(1e-7, mean) + 1) for mean in expected]
    sizes = list(map(len, counts))
    events, ones = np.concatenate(counts), np.ones(sum(sizes))
    tally = Tally(events, events, events, len(events), ones)
    rates = head_rates(tally, np.diag(ones), MEASURE, np.repeat(HEADS, sizes))
    reference, group = np.indices(sizes)
    ratio = contrast_intervals(rates, "ratio", group + sizes[0], reference)
    chance = np.outer(*map(poisson.pmf, counts, expected)) * ~np.isnan(ratio.estimate)
    truth = true_ratio(expected)
    return chance[(ratio.low <= truth) & (truth <= ratio.high)].sum() / chance.sum()


def covers(expected: tuple[int, int], hidden: tuple[float, float], seed: int) -> list[float]:
    """By the known rows, by the robust estimate and by the bounds. NaN where there is none."""
    random, truth = np.random.default_rng(seed), true_ratio(expected)
    group = np.repeat([0, 1], random.poisson(expected))
    in_first = random.random(len(group)) < IN_FIRST[group]
    # Scaled so that 30% of all the events are expected to be of unknown group.
    first_share = IN_FIRST @ expected / sum(expected)
    scale = 0.3 / np.dot(hidden, [first_share, 1 - first_share])
    codes = np.where(random.random(len(group)) < scale * np.where(in_first, *hidden), -1, group)
    if not (codes == 0).any():
        return [np.nan] * 3
    tally, groups = Tally.of_rows(decision=np.ones(len(codes))), Groups("g", NAMES, codes, 0, True)
    memberships, known = {"known": Membership.known(groups, tally)}, PartlyKnown(tally, codes, 2)
    attribute = Attribute("g", memberships, True, int((codes < 0).sum()), known=known)
    features = pl.DataFrame({"district": np.where(in_first, "first", "second")})
    attribute = add_robust_in_memory(attribute, groups, features, tally, seed).with_heads(HEADS)
    ends = {name: by.compare(MEASURE).gap(1, "ratio") for name, by in attribute.memberships.items()}
    figures = ends["known"], ends.get("robust"), attribute.bounds(MEASURE, "ratio", 1, 0, 0.95)
    return [each.low <= truth <= each.high if each else np.nan for each in figures]


def main() -> None:
    header = ["events of the reference", "of the group"]
    print_table([*header, "covered"], ([*each, f"{exact_coverage(each):.1%}"] for each in KNOWN))
    rows = []
    for cause, hidden in UNKNOWN.items():
        for expected in PARTLY_KNOWN:
            runs = np.array([covers(expected, hidden, seed) for seed in range(RUNS)], float)
            shares = (
                f"{np.nanmean(run):.1%}" if np.isnan(run).mean() < 0.5 else "none" for run in runs.T
            )
            rows.append([*expected, cause, *shares])
    print()
    print_table([*header, "unknown", "known", "robust", "bounds"], rows)


if __name__ == "__main__":
    main()
