"""Coverage of the adjusted gap when 40% of groups are hidden, depending on features and outcomes.

Name the designs to run, or none for all three.
"""

import sys

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.common import print_table
from fairgap.analysis.controls import ControlColumns
from fairgap.analysis.explanation.blanks import adjusted_comparisons
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.rows import row_memberships
from fairgap.core.threads import one_thread
from fairgap.measures.definitions import MEASURES
from fairgap.measures.tally import Tally
from fairgap.table.groups import Groups

RUNS, ROWS, EFFECT, CLUSTER_ROWS = 400, 2_000, -0.6, 4
DESIGNS = ("plain", "weighted", "clustered")


def one_run(seed: int, design: str) -> list[list[float]]:
    """For each outcome and method: the error, whether the truth is held, and the share hidden."""
    rng = np.random.default_rng(seed)
    unit = np.arange(ROWS) // (CLUSTER_ROWS if design == "clustered" else 1)
    member = (rng.random(ROWS) < 0.35)[unit]
    income, job = rng.normal(size=ROWS) - 0.6 * member, rng.integers(3, size=ROWS)
    # A feature that goes with the group, and is no control.
    area = rng.normal(size=ROWS) + member
    noise = rng.logistic(size=(2, ROWS))
    noise = np.where(rng.random(ROWS) < 0.7, noise[:, unit], rng.logistic(size=(2, ROWS)))
    merit = income + 0.5 * job - 0.3
    decision, score = merit + EFFECT * member + noise[0] > 0, merit + EFFECT * member + noise[1]
    worse = 0.5 - decision - score / 4
    hidden = rng.random(ROWS) < expit(-0.7 + 0.4 * area - 0.2 * income + 1.2 * worse * (area > 0))
    weight = rng.lognormal(0, 0.6, ROWS) if design == "weighted" else np.ones(ROWS)
    cluster = unit if design == "clustered" else None
    tally = Tally.of_rows(decision=decision, score=score, weight=weight, cluster=cluster)
    features = pl.DataFrame({"income": income, "job": job.astype(str), "area": area})
    groups = Groups("group", ("reference", "group"), np.where(hidden, -1, member), 0, True)
    memberships, _ = row_memberships(groups, features, tally, seed)
    attribute = Attribute("group", {each.method: each for each in memberships}, True, hidden.sum())
    controls = ControlColumns([features["income"], features["job"]])
    truths = {
        "selection_rate": np.average(expit(merit + EFFECT) - expit(merit), weights=weight * member),
        "mean_score": EFFECT,
    }
    return [
        [gap.estimate - truth, gap.low <= truth <= gap.high, hidden.mean()]
        for name, truth in truths.items()
        for comparison in adjusted_comparisons(attribute, MEASURES[name], controls)[0]
        for gap in [comparison.gap(1)]
    ]


def lines(design: str) -> list[list[str]]:
    means = np.mean([one_run(seed, design) for seed in range(RUNS)], axis=0)
    return [
        [design, outcome, f"{known[2]:.0%}"]
        + [text for side in (robust, known) for text in (f"{side[1]:.1%}", f"{side[0]:+.3f}")]
        for outcome, known, robust in (("decision", *means[:2]), ("score", *means[2:]))
    ]


def main() -> None:
    header = [
        "design",
        "outcome",
        "hidden",
        "robust covers",
        "its bias",
        "known covers",
        "its bias",
    ]
    with one_thread():
        print_table(header, (line for each in sys.argv[1:] or DESIGNS for line in lines(each)))


if __name__ == "__main__":
    main()
