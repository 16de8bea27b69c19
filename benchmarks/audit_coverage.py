"""How often the audit's 95% intervals hold the simulated truth, when every group is known.

Each table draws its true rates anew, since any interval for a count covers more often at some
rates and less often at others. Exits with 1 if a setting covers under 93%, or all over 97%.
"""

import sys
from itertools import product

import numpy as np
import polars as pl
from scipy.special import ndtri

import fairgap
from benchmarks.common import print_table

TABLES = 2_000
SIZES = [(15, 15), (15, 500), (50, 500), (500, 500)]
DESIGNS = ["plain", "weighted", "clustered", "weighted and clustered"]
FIGURES = list(product(["selection_rate", "mean_score"], ["rate", "difference", "ratio"]))
WITHIN_CLUSTER, SCORE_MEANS = 0.5, np.array([9.0, 10.0])


def simulate(sizes: tuple[int, int], design: str, random: np.random.Generator) -> list[bool]:
    """`sizes` counts people. With clusters, each has one to five correlated rows."""
    rates, group = random.uniform(0.1, 0.9, 2), np.repeat([0, 1], sizes)
    rows = random.integers(1, 6, len(group)) if "clustered" in design else 1
    person = np.repeat(np.arange(len(group)), rows)
    group, shared = group[person], random.normal(size=len(group))[person]
    latent = WITHIN_CLUSTER**0.5 * shared + (1 - WITHIN_CLUSTER) ** 0.5 * random.normal(
        size=len(group)
    )
    table = pl.DataFrame(
        {
            "group": group,
            "decision": latent < ndtri(rates[group]),
            "score": SCORE_MEANS[group] + np.array([2, 1])[group] * latent,
            "person": person,
            "w": random.lognormal(0, 0.6, len(group)),
        }
    )
    result = fairgap.audit(
        table,
        decision="decision",
        score="score",
        sensitive="group=1",
        weight="w" if "weighted" in design else None,
        cluster="person" if "clustered" in design else None,
        features=[],
    )
    found = pl.concat([result.rates, result.disparities], how="diagonal")
    found = found.filter(group="0", subset="all").with_columns(pl.col("contrast").fill_null("rate"))
    ends = {(m, c): own for m, c, *own in found.select("measure", "contrast", "low", "high").rows()}
    truths = [own for a, b in (rates, SCORE_MEANS) for own in (a, a - b, a / b)]
    return [_holds(*ends[figure], truth) for figure, truth in zip(FIGURES, truths, strict=True)]


def _holds(low: float | None, high: float | None, truth: float) -> bool:
    """An end that the audit leaves open excludes nothing."""
    return (low is None or low <= truth) and (high is None or truth <= high)


def main() -> int:
    random, settings = np.random.default_rng(0), list(product(DESIGNS, SIZES))
    covered = np.array(
        [np.mean([simulate(s, d, random) for _ in range(TABLES)], axis=0) for d, s in settings]
    )
    print_table(
        ["design", "group", "reference", *(" ".join(figure) for figure in FIGURES)],
        (
            [design, *sizes, *(f"{100 * share:.1f}" for share in own)]
            for (design, sizes), own in zip(settings, covered, strict=True)
        ),
    )
    print(f"\nLowest {covered.min():.1%}, mean {covered.mean():.1%}.")
    return int(covered.min() < 0.93 or covered.mean() > 0.97)


if __name__ == "__main__":
    sys.exit(main())
