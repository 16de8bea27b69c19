"""How often `compare` calls a difference real: when it is, and when it is not."""

import numpy as np
import polars as pl

import fairgap
from benchmarks.common import print_table

ROWS = 1_000
TABLES = 100
# The chance of a blank where the outcome is good, and where it is bad.
BLANKS = {"say nothing": (0.3, 0.3), "hint": (0.2, 0.4), "tell": (0.1, 0.5)}


def differences(chances: tuple[float, float], seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    group = random.random(ROWS) < 0.4
    skill, score = random.normal(size=(2, ROWS)) - 0.4 * group
    hired = skill + score + random.logistic(size=ROWS) > 0
    score[random.random(ROWS) < np.where(hired, *chances)] = np.nan
    result = fairgap.compare(
        pl.DataFrame({"skill": skill, "score": score, "group": group, "hired": hired}),
        target="hired",
        sensitive="group",
        treatments="simple,indicator",
        models="logistic",
        subsets="all",
        inspect="none",
    )
    return result.differences.filter(subset="all")


def main() -> None:
    rows = []
    for name, chances in BLANKS.items():
        found = pl.concat(differences(chances, seed) for seed in range(TABLES))
        mcc, gap = (found.filter(metric=metric) for metric in ("mcc", "gap"))
        real = (f"{1 - each['noise'].mean():.0%}" for each in (mcc, gap))
        rows.append([name, f"{mcc['estimate'].mean():+.3f}", *real])
    print_table(["the blanks", "mean gain in MCC", "MCC called real", "gap called real"], rows)


if __name__ == "__main__":
    main()
