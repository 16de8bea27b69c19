"""When a gap changed, in words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fairgap.analysis.verdict.requirements import Requirement
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.core.words import listed
from fairgap.measures.comparison import Gap, mark_clear
from fairgap.measures.intervals import critical_value
from fairgap.measures.measure import Measure
from fairgap.measures.multiplicity import bonferroni
from fairgap.narrative import gaps
from fairgap.narrative.terms import Terms, apart
from fairgap.verbs.monitor.alerts import Watch
from fairgap.verbs.monitor.calendar import COMPLETE, EMPTY, PARTIAL
from fairgap.verbs.monitor.periods import Timeline
from fairgap.verbs.monitor.result import MonitorResult

# A smaller move in the share of blanks is no jump, however sure.
LEAST_JUMP = 0.05
_MOST_TOLD = 2


def alerts(watches: Sequence[Watch], result: MonitorResult, terms: Terms) -> Iterator[Finding]:
    """The earliest first, and one for each group and requirement."""
    for record in result.alerts.to_dicts():
        watch = next(each for each in watches if each.keys.items() <= record.items())
        text = (
            f"By {record['period']}, it was clear that {record['group']} had been outside the "
            f"limit against {record['reference']}: {_limit(watch.requirement, terms)}."
        )
        yield alert("breach", text, **record).at("verdict")
    if result.required and result.alerts.is_empty():
        judged = max((len(watch.periods) for watch in watches), default=0)
        text = (
            f"In {count(judged, f'complete {result.every}')}, no breach has become clear. That is "
            "no proof that the limit is kept: a small breach, or one in a small group, takes "
            "long to show."
        )
        yield (note if judged else caution)("no_alert", text, periods=judged).at("verdict")
    elif result.required:
        text = (
            "However often this is run, the chance of ever raising a false alert is at most "
            f"{numbers.level(1 - result.examined.confidence)}."
        )
        yield note("alert_certainty", text).at("sure")


def latest(
    courses: Sequence[Timeline], result: MonitorResult, told: Measure, terms: Terms
) -> Iterator[Finding]:
    """The leading gap of the last complete period, and how it has changed."""
    statuses, confidence = result.periods["status"].to_list(), result.examined.confidence
    at = max(range(len(statuses)), key=lambda at: (statuses[at] == COMPLETE, at))
    parts = [part for course in courses if (part := course.periods[at])]
    methods = result.examined.methods
    comparisons = [
        replace(
            part.compare(told, confidence, part.quoted_method("auto", methods[part.name])), by=None
        )
        for part in parts
    ]
    ranked = gaps.ranked_gaps(mark_clear(comparisons), parts)
    period = result.periods["period"][at]
    for finding in gaps.who_fares_worse(ranked[:1], terms):
        text = f"In {period}, {finding.text[0].lower()}{finding.text[1:]}"
        yield replace(
            finding, text=text, facts={**finding.facts, "by": result.date, "slice": period}
        )
    for gap in ranked[:1]:
        yield from _change(gap, period, result)
    yield from gaps.certainty(ranked)


def _change(gap: Gap, period: str, result: MonitorResult) -> Iterator[Finding]:
    measure, keys = (
        gap.comparison.measure,
        {name: gap.facts[name] for name in ("attribute", "group", "method")},
    )
    clauses, records = (
        [],
        result.changes.filter(period=period, **keys).drop_nulls("estimate").to_dicts(),
    )
    for record in records:
        is_clear = (record["low"] or 0) * (record["high"] or 0) > 0
        clause = f"{apart(measure, record['estimate'])} than in {record['against']}"
        if record["mix"] is not None and is_clear:
            clause += f", of which the mix of factors makes it {apart(measure, record['mix'])}"
        clauses.append(clause if is_clear else f"{clause}, which could be chance")
    if clauses:
        text = f"Against {gap.reference}, {gap.group} is now {'; and '.join(clauses)}."
        yield note("latest_change", text, changes=records, **keys).at("who")


def shifts(result: MonitorResult, measure: Measure) -> Iterator[Finding]:
    """The steps from one period to the next that stand out from all of them."""
    quoted = pl.col("method") == pl.col("attribute").replace_strict(dict(result.examined.methods))
    steps = result.changes.filter(quoted, since="previous").drop_nulls(["estimate", "low", "high"])
    confidence = result.examined.confidence
    stretch = critical_value(bonferroni(confidence, steps.height)) / critical_value(confidence)
    surety = pl.col("estimate").abs() / ((pl.col("high") - pl.col("low")) / 2)
    for place, step in enumerate(
        steps.filter(surety > stretch).sort(surety, descending=True).to_dicts()
    ):
        text = (
            f"From {step['against']} to {step['period']}, {step['group']} became "
            f"{apart(measure, step['estimate'])} against {step['reference']}, by more than chance."
        )
        if step["mix"] is not None:
            text += f" The mix of factors alone would have made it {apart(measure, step['mix'])}."
        yield caution("gap_shift", text, **step).at(None if place else "who")


def blank_jumps(result: MonitorResult, terms: Terms) -> Iterator[Finding]:
    """For each column, its largest step that is beyond chance among all the steps."""
    rows, share = pl.col("rows"), pl.col("share")
    steps = result.blanks.with_columns(
        pl.col("rows", "share", "period").shift().over("column").name.suffix("_before")
    ).drop_nulls()
    earlier, jump = pl.col("rows_before"), share - pl.col("share_before")
    pooled = (rows * share + earlier * pl.col("share_before")) / (rows + earlier)
    error = (pooled * (1 - pooled) * (1 / rows + 1 / earlier)).sqrt()
    critical = float(critical_value(1 - 0.001 / max(steps.height, 1)))
    jumps = steps.filter(jump.abs() >= LEAST_JUMP, jump.abs() > critical * error)
    # A rise comes before a fall, which is often its mending.
    ranked = jumps.sort(jump > 0, jump.abs(), descending=True, maintain_order=True)
    for place, step in enumerate(
        ranked.unique("column", keep="first", maintain_order=True).to_dicts()
    ):
        text = (
            f"The share of blanks in {terms.column(step['column'])} went from "
            f"{numbers.percent(step['share_before'])} in {step['period_before']} to "
            f"{numbers.percent(step['share'])} in {step['period']}. Check whether a form or a "
            "feed changed."
        )
        periods = jumps.filter(column=step["column"])["period"].to_list()
        yield alert("blank_jump", text, periods=periods, **step).at(
            "sure" if place < _MOST_TOLD else None
        )


def coverage(courses: Sequence[Timeline], result: MonitorResult, terms: Terms) -> Iterator[Finding]:
    """The rows, periods and groups that no alert speaks of."""
    if undated := result.table["undated_rows"]:
        text = (
            f"{terms.column(result.date)} is blank for {terms.people(undated)}, who are in "
            "no period."
        )
        yield caution("undated_rows", text, column=result.date, rows=undated)
    for status, words in (
        (PARTIAL, "Only partly covered, and so not judged"),
        (EMPTY, "Without any row"),
    ):
        if periods := result.periods.filter(status=status)["period"].to_list():
            level = caution if status == EMPTY else note
            yield level(f"{status}_periods", f"{words}: {listed(periods)}.", periods=periods)
    for course in courses:
        if result.required and course.unjudged:
            text = (
                f"No alert can be raised for {listed(course.unjudged)}: they were set aside, or "
                f"too few in the first complete {result.every}."
            )
            yield caution(
                "groups_unwatched", text, attribute=course.whole.name, groups=course.unjudged
            )


def advice(result: MonitorResult, measure: Measure) -> Iterator[Finding]:
    for record in result.alerts.head(1).to_dicts():
        end = result.periods.filter(period=record["period"])["end"][0]
        text = (
            f"Find what changed up to {record['period']}. The alert stands until you start afresh, "
            "from the day of a remedy."
        )
        yield note(
            "next_step",
            text,
            step="restart",
            flags=["--where", f"{result.date}>{end}"],
        ).at("next")
    if not result.required:
        limit = f"{measure.name}.ratio" + (">=0.8" if measure.higher_is_better else "<=1.25")
        text = "Set a limit, so that a scheduled run can raise an alert."
        yield note("next_step", text, step="require", flags=["--require", limit]).at("next")
    elif result.alerts.is_empty():
        text = f"Run this again after each {result.every}, on all the rows from the same first day."
        yield note("next_step", text, step="repeat").at("next")


def _limit(wanted: Requirement, terms: Terms) -> str:
    bound, figure = (
        "at least" if wanted.operator == ">=" else "at most",
        terms.figure(wanted.measure),
    )
    if wanted.contrast == "ratio":
        return f"its {figure} must be {bound} {numbers.percent(wanted.limit)} of theirs"
    size = wanted.measure.unit.gap(wanted.limit, "" if wanted.is_symmetric else "+")
    return f"the difference in {figure} must be {bound} {size}"


def evidence_records(watches: Sequence[Watch]) -> Iterator[dict[str, object]]:
    for watch in watches:
        for period, progress in zip(watch.periods, watch.progress, strict=True):
            yield watch.keys | {"period": period, "progress": np.exp(min(progress, 700))}
