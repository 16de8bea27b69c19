"""How often `monitor` raises a false alert, and how soon a true one."""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scipy.stats import binomtest

import fairgap
from benchmarks.common import for_seeds, print_table
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.options import GroupOptions
from fairgap.analysis.verdict.requirements import parse_requirement
from fairgap.measures.membership import Membership
from fairgap.measures.tally import Tally
from fairgap.table.groups import Groups
from fairgap.verbs.monitor.alerts import alert_frame, watch_all
from fairgap.verbs.monitor.calendar import Calendar
from fairgap.verbs.monitor.periods import Timeline

RUNS, PERIODS, FIRST_MONTH = 400, 36, np.datetime64("2020-01")
DIFFERENCE, RATIO = "selection_rate.difference<=0.05", "selection_rate.ratio>=0.8"


def table(gaps, rows=2_000, seed=0, rate=0.5, hidden=0.0):
    """A month for each gap. The group is 30% of the rows, and that far below the others' rate."""
    random = np.random.default_rng(seed)
    month = np.repeat(np.arange(len(gaps)), rows)
    member = random.random(len(month)) < 0.3
    hired = random.random(len(month)) < rate - np.asarray(gaps)[month] * member
    group = pl.Series(np.where(member, "b", "a"))
    group = group.scatter(np.flatnonzero(random.random(len(month)) < hidden * (0.5 + hired)), None)
    days = (FIRST_MONTH + month).astype("datetime64[D]")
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


def alerts_of_the_verb(rows, require):
    cluster = "person_id" if "person_id" in rows else None
    roles = {"decision": "hired", "sensitive": "group=a", "date": "day", "cluster": cluster}
    return fairgap.monitor(rows, **roles, require=require).alerts


def watches(rows, require):
    """What the verb's alerts rest on, without its reading and its report. All groups are known."""
    names, codes = rows["group"].unique().sort(), rows["group"].rank("dense").to_numpy() - 1
    tally = Tally.of_rows(
        decision=rows["hired"].to_numpy(),
        cluster=rows["person_id"].to_numpy() if "person_id" in rows else None,
    )
    tally = replace(tally, place=np.arange(rows.height), is_by_row=True)
    known = Membership.known(Groups("group", tuple(names), codes.astype(int), 0, True), tally)
    calendar = Calendar.of("day", rows["day"].to_physical().to_numpy(), "month", None)
    attribute = Attribute("group", {"known": known}, True, 0, parts=("group",))
    timeline = Timeline.of(attribute, calendar, None, GroupOptions(), 0)
    return list(watch_all([timeline], parse_requirement(require), "auto", 0.95)), calendar


def first_alert(require, gaps, seed, make=table, **settings):
    """Counted from 1, or infinite."""
    rows = make(gaps, seed=seed, **settings)
    if rows["group"].has_nulls():
        alerts = alerts_of_the_verb(rows, require)
    else:
        alerts = alert_frame(*watches(rows, require))
    months = (np.datetime64(period) - FIRST_MONTH for period in alerts["period"])
    return min((month.astype(int) + 1 for month in months), default=np.inf)


def runs(require, gaps, number, **settings):
    return np.array(for_seeds(partial(first_alert, require, gaps, **settings), number))


def false_alerts(name, require, gap, number, **settings):
    alerted = int(np.isfinite(runs(require, [gap] * PERIODS, number, **settings)).sum())
    low, high = binomtest(alerted, number).proportion_ci(method="wilson")
    return [name, number, f"{alerted / number:.1%}", f"{low:.1%} to {high:.1%}"]


def main(number=RUNS, unknown=100):
    """A run with unknown groups fits models in every period, and takes 50 times as long."""
    kept = {
        "a difference at its limit": (DIFFERENCE, 0.05, {}),
        "a difference inside its limit": (DIFFERENCE, 0.02, {}),
        "a ratio at its limit": (RATIO, 0.1, {}),
        "the same, 100 rows a period at a rate of 10%": (RATIO, 0.02, {"rows": 100, "rate": 0.1}),
        "the same, three groups that appear late": (RATIO, 0.1, {"make": late_groups}),
        "the same, 12 rows a period": (RATIO, 0.1, {"rows": 12}),
    }
    for repeat in (0.8, 0.2):
        name = f"the same, 300 people who return, and repeat {repeat:.0%} of their outcomes"
        kept[name] = (RATIO, 0.1, {"make": returning, "repeat": repeat})
    lines = [
        false_alerts(name, *line, number, **settings) for name, (*line, settings) in kept.items()
    ]
    if unknown:
        name = "the same, 2,000 rows, 30% of groups unknown"
        lines.append(false_alerts(name, RATIO, 0.1, unknown, hidden=0.3))
    print_table([f"{PERIODS} periods", "runs", "ever alerts", "95% range"], lines)
    delays = (
        [start + 1, np.median(runs(DIFFERENCE, [0.05] * start + [0.1] * 12, 100) - start)]
        for start in (0, 12, 24)
    )
    print_table(["a breach of 5 points starts in period", "median periods to an alert"], delays)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
