"""How often `monitor` raises a false alert, and how soon a true one."""

import sys
from functools import partial

import numpy as np
import polars as pl

import fairgap
from benchmarks.common import for_seeds, print_table

RUNS, PERIODS = 300, 36
DIFFERENCE, RATIO = "selection_rate.difference<=0.05", "selection_rate.ratio>=0.8"


def table(gaps, rows=2_000, seed=0, rate=0.5, hidden=0.0):
    """A month for each gap. The group is 30% of the rows, and that far below the others' rate."""
    random = np.random.default_rng(seed)
    month = np.repeat(np.arange(len(gaps)), rows)
    member = random.random(len(month)) < 0.3
    hired = random.random(len(month)) < rate - np.asarray(gaps)[month] * member
    group = pl.Series(np.where(member, "b", "a"))
    group = group.scatter(np.flatnonzero(random.random(len(month)) < hidden * (0.5 + hired)), None)
    days = (np.datetime64("2020-01") + month).astype("datetime64[D]")
    return pl.DataFrame({"day": days, "group": group, "hired": hired})


def late_groups(gaps, seed):
    """Three more groups at the same gap, which first appear in months 4, 7 and 10."""
    rows = table(gaps, 1_000, seed)
    month, turn = pl.col("day").rank("dense"), pl.int_range(pl.len()) % 4
    is_late = (pl.col("group") == "b") & (month > 3 * turn)
    return rows.with_columns(
        group=pl.when(is_late).then(pl.format("b{}", turn)).otherwise("group").replace("b0", "b")
    )


def returning(gaps, seed, repeat=0.8):
    """The same 300 people each month. Each outcome is their first one again, with this chance."""
    rows, first = table(gaps, 300, seed), table(gaps[:1], 300, seed + 10**6)
    random, person = np.random.default_rng([seed, 1]), np.arange(rows.height) % 300
    group = first["group"].gather(person)
    fresh = random.random(rows.height) < 0.5 - np.repeat(gaps, 300) * (group == "b").to_numpy()
    hired = np.where(random.random(rows.height) < repeat, first["hired"].gather(person), fresh)
    return rows.with_columns(group=group, hired=hired, person_id=person)


RETURNING = {"make": returning, "cluster": "person_id"}


def first_alert(require, gaps, seed, make=table, cluster=None, **settings):
    """Counted from 1, or infinite."""
    roles = {"decision": "hired", "sensitive": "group=a", "date": "day", "require": require}
    result = fairgap.monitor(make(gaps, seed=seed, **settings), **roles, cluster=cluster)
    periods = result.periods["period"].to_list()
    return min((periods.index(period) + 1 for period in result.alerts["period"]), default=np.inf)


def runs(require, gaps, number, **settings):
    return np.array(for_seeds(partial(first_alert, require, gaps, **settings), number))


def main(number=RUNS):
    kept = {
        "a difference at its limit": (DIFFERENCE, 0.05, {}),
        "a difference inside its limit": (DIFFERENCE, 0.02, {}),
        "a ratio at its limit": (RATIO, 0.1, {}),
        "the same, 100 rows a period at a rate of 10%": (RATIO, 0.02, {"rows": 100, "rate": 0.1}),
        "the same, 2,000 rows, 30% of groups unknown": (RATIO, 0.1, {"hidden": 0.3}),
        "the same, three groups that appear late": (RATIO, 0.1, {"make": late_groups}),
        "the same, 12 rows a period": (RATIO, 0.1, {"rows": 12}),
        "the same, 300 people who return each period": (RATIO, 0.1, RETURNING),
    }
    lines = (
        [name, f"{np.isfinite(runs(require, [gap] * PERIODS, number, **settings)).mean():.1%}"]
        for name, (require, gap, settings) in kept.items()
    )
    print_table([f"{PERIODS} periods", "ever alerts"], lines)
    lines = (
        [start + 1, np.median(runs(DIFFERENCE, [0.05] * start + [0.1] * 12, number) - start)]
        for start in (0, 12, 24)
    )
    print_table(["a breach of 5 points starts in period", "median periods to an alert"], lines)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
