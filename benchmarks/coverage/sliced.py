"""Coverage of a stratum's gap and of the median gap, with 40% of groups hidden.

Also how often the two methods are said to disagree. Run: python -m benchmarks.coverage.sliced
"""

import argparse
import sys
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit

from benchmarks.common import print_table
from benchmarks.coverage.populations import Population, population
from benchmarks.coverage.scoring import TARGET
from fairgap.analysis.groups.attributes import read_attributes
from fairgap.analysis.groups.options import GroupOptions
from fairgap.analysis.reading.reading import Reading
from fairgap.core.threads import one_thread
from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.roles import open_roles

HIDDEN = 0.4
STRATA = {"a": "north", "b": "north", "c": "middle", "d": "south", "e": "south", "f": "south"}
# The population, whether blanks are at random, and the rows of a table.
SETTINGS = [
    ("simulated", False, 2_000),
    ("survey", False, 2_000),
    ("simulated", False, 8_000),
    ("simulated", True, 2_000),
]


def people(source: Population) -> pl.DataFrame:
    """Skewed pay that depends on the group, on merit, on the decision and on the household."""
    random, size = np.random.default_rng(0), source.cluster_rows
    rows = len(source.codes)
    luck = random.normal(0, 0.2, rows // size).repeat(size) + random.normal(0, 0.25, rows)
    merit = source.features["merit"].to_numpy()
    return source.features.with_columns(
        area=pl.col("region").replace_strict(STRATA),
        decision=source.decision,
        pay=np.exp(3 + 0.15 * merit + 0.2 * source.decision - 0.1 * source.codes + luck),
        group=source.codes,
        weight=1.0 if source.weight is None else source.weight,
    )


def true_gaps(everyone: pl.DataFrame) -> dict[str, float]:
    def gap(rows: pl.DataFrame, statistic) -> float:
        return statistic(rows.filter(group=1)) - statistic(rows.filter(group=0))

    def rate(rows: pl.DataFrame) -> float:
        return np.average(rows["decision"], weights=rows["weight"])

    def median(rows: pl.DataFrame) -> float:
        weights = rows["weight"].to_numpy()
        return np.quantile(rows["pay"].to_numpy(), 0.5, weights=weights, method="inverted_cdf")

    strata = {area: gap(rows, rate) for (area,), rows in everyone.group_by("area")}
    return dict(sorted(strata.items())) | {"median": gap(everyone, median)}


def tables(
    source: Population, everyone: pl.DataFrame, at_random: bool, rows: int
) -> Iterator[pl.DataFrame]:
    """The rejected and the low paid hide their group more often, as do some kinds of people."""
    random, size = np.random.default_rng(1), source.cluster_rows
    log_odds = source.reticence + 1.0 * (1 - source.decision) - np.log(everyone["pay"].to_numpy())
    log_odds = np.zeros(len(log_odds)) if at_random else log_odds
    chance = expit(log_odds + brentq(lambda at: expit(log_odds + at).mean() - HIDDEN, -9, 9))
    while True:
        first = size * random.integers(len(chance) // size, size=rows // size)
        drawn = (first[:, None] + np.arange(size)).ravel()
        shown = pl.Series(random.random(len(first)).repeat(size) >= chance[drawn])
        yield everyone[drawn].with_columns(
            pl.when(shown).then("group"), household=np.arange(rows) // size
        )


def outcomes(table: pl.DataFrame, truth: dict[str, float], is_survey: bool) -> list[bool]:
    """For each gap whether each method held it, and then whether the methods disagreed."""
    roles = RoleOptions(
        decision="decision",
        score="pay",
        sensitive="group=0",
        by="area",
        features="merit,income,region,noise",
        **({"weight": "weight", "cluster": "household"} if is_survey else {}),
    )
    data = Reading.read(*open_roles(table, roles, ReadOptions()))
    [attribute] = read_attributes(data, GroupOptions())
    asked = {
        part.slice: (part, data.reported_measure) for part in attribute.split(data.slices("area"))
    }
    asked["median"] = attribute, data.measure("median_score")
    held = []
    for name, true in truth.items():
        part, measure = asked[name]
        gaps = [comparison.gap("1") for comparison in part.comparisons([measure], 0.95)]
        held += [gap.low <= true <= gap.high for gap in gaps]
    change = attribute.change_from_known(data.reported_measure, 0.95)
    change = change.take(attribute.main.names.index("1"))
    return [*held, change.low > 0 or change.high < 0]


@one_thread(None)
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--only", type=int, nargs="+", default=range(len(SETTINGS)))
    arguments, lines, lowest = parser.parse_args(), [], 1.0
    for name, at_random, rows in (SETTINGS[at] for at in arguments.only):
        source = population(name, 2)
        everyone = people(source)
        truth = true_gaps(everyone)
        drawn = islice(tables(source, everyone, at_random, rows), arguments.runs)
        *held, disagreed = np.mean([outcomes(each, truth, name == "survey") for each in drawn], 0)
        pairs = np.reshape(held, (-1, 2))
        lowest = min(lowest, pairs[:, 1].min())
        cells = [f"{100 * robust:.1f} ({100 * known:.1f})" for known, robust in pairs]
        hidden_by = "chance" if at_random else "features and outcomes"
        lines.append([name, hidden_by, f"{rows:,}", *cells, f"{100 * disagreed:.1f}"])
    print_table(["data", "hidden by", "rows", *truth, "methods disagree"], lines)
    return int(lowest < TARGET)


if __name__ == "__main__":
    sys.exit(main())
