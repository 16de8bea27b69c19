"""How often the adjusted gap's 95% intervals cover the simulated truth."""

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.common import print_table
from fairgap.analysis.controls import ControlColumns
from fairgap.analysis.explanation.blanks import adjusted_comparisons
from fairgap.analysis.groups.attribute import Attribute
from fairgap.measures.definitions import MEASURES
from fairgap.measures.membership import Membership
from fairgap.measures.tally import Tally

RUNS, EFFECT, CLUSTER_ROWS = 1_000, -0.8, 5
# The group's rows, the reference's rows, and how they were sampled.
SETTINGS = [
    (5, 400, "plain"),
    (15, 400, "plain"),
    (400, 15, "plain"),
    (200, 400, "plain"),
    (15, 400, "weighted"),
    (40, 400, "clustered"),
]


def covers(rng: np.random.Generator, size: int, others: int, design: str) -> list[float]:
    """Whether each interval holds its truth; NaN where there is no estimate."""
    rows = size + others
    member = np.arange(rows) < size
    income, job = rng.normal(size=rows) - 0.5 * member, rng.integers(3, size=rows)
    controls = ControlColumns([pl.Series("income", income), pl.Series("job", job.astype(str))])
    cluster = np.arange(rows) // CLUSTER_ROWS if design == "clustered" else None
    weight = rng.lognormal(0, 0.7, rows) if design == "weighted" else np.ones(rows)
    noise = rng.logistic(size=rows)
    if cluster is not None:
        # Most rows take their cluster's draw, which leaves each row's own chance as it was.
        noise = np.where(rng.random(rows) < 0.7, rng.logistic(size=rows)[cluster], noise)
    merit = income + 0.5 * job
    score = merit + EFFECT * member + noise * np.where(member, 2, 1)
    decision = merit + EFFECT * member + noise > 0
    gap = np.average(expit(merit + EFFECT) - expit(merit), weights=weight * member)
    tally = Tally.of_rows(decision=decision, score=score, weight=weight, cluster=cluster)
    known = Membership.of_codes("group", ("reference", "group"), 0, tally, member.astype(int))
    attribute = Attribute("group", {"known": known}, True, 0)
    logistic, linear = (
        adjusted_comparisons(attribute, MEASURES[name], controls)[0][0]
        for name in ("selection_rate", "mean_score")
    )
    found = logistic.gap(1), logistic.gap(1, "odds_ratio"), linear.gap(1)
    return [
        np.nan if np.isnan(figure.estimate) else figure.low <= truth <= figure.high
        for figure, truth in zip(found, (gap, np.exp(EFFECT), EFFECT), strict=True)
    ]


def main() -> None:
    lines = []
    for setting in SETTINGS:
        rng = np.random.default_rng(0)
        hits = np.array([covers(rng, *setting) for _ in range(RUNS)], dtype=float)
        shares = [*np.nanmean(hits, axis=0), np.isnan(hits[:, 1]).mean()]
        lines.append([*setting, *(f"{share:.1%}" for share in shares)])
    header = ["group", "reference", "design", "difference", "odds ratio", "score", "no odds ratio"]
    print_table(header, lines)


if __name__ == "__main__":
    main()
