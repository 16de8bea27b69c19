"""Coverage of the adjusted gap, three ways, when a control is blank at random given the outcome."""

import numpy as np
import polars as pl
from scipy.special import expit

import fairgap
from benchmarks.common import print_table

RUNS, ROWS, EFFECT = 300, 1_000, -0.5
WAYS = ("impute", "indicator", "drop")


def one_run(seed: int, role: str) -> list[list[float]]:
    """For each way: the error, whether the interval holds the truth, and the share of blanks."""
    rng = np.random.default_rng(seed)
    member = rng.random(ROWS) < 0.4
    skill, years = rng.normal(-0.7 * member), rng.normal(size=ROWS)
    merit = skill + 0.5 * years
    if role == "score":
        outcome, truth = merit + EFFECT * member + rng.normal(size=ROWS), EFFECT
        blank = rng.random(ROWS) < expit(-1.6 - outcome)
    else:
        outcome = 1 * (merit + EFFECT * member + rng.logistic(size=ROWS) > 0)
        truth = np.mean((expit(merit + EFFECT) - expit(merit))[member])
        blank = rng.random(ROWS) < expit(-0.4 - (0.8 + member) * outcome + 0.3 * member)
    columns = {"outcome": outcome, "member": 1 * member, "years": years}
    table = pl.DataFrame(columns | {"skill": np.where(blank, np.nan, skill)})
    keywords = {role: "outcome", "sensitive": "member=0", "control": "skill,years", "seed": seed}
    result = fairgap.explain(table, blanks="impute", higher_is_better=role == "score", **keywords)
    gaps = result.comparisons.filter(group="1", contrast="difference")
    return [
        [estimate - truth, low <= truth <= high, blank.mean()]
        for way in WAYS
        for estimate, low, high in gaps.filter(blanks=way)["estimate", "low", "high"].rows()
    ]


def line(role: str) -> list[str]:
    means = np.mean([one_run(seed, role) for seed in range(RUNS)], axis=0)
    return [role, f"{means[0, 2]:.0%}", *(f"{held:.1%} ({bias:+.3f})" for bias, held, _ in means)]


if __name__ == "__main__":
    print_table(["outcome", "blank", *WAYS], map(line, ("score", "decision")))
