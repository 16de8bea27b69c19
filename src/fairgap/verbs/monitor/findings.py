"""When a gap changed, in words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from fairgap.analysis.conclusion import FOUR_FIFTHS, Conclusion, any_can_lead
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.handover import command_for
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.verdict.requirements import Requirement, parse_requirement
from fairgap.core import numbers
from fairgap.core.arguments import as_list
from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.core.words import capital, listed
from fairgap.measures.comparison import Gap
from fairgap.measures.intervals import critical_value
from fairgap.measures.measure import Measure
from fairgap.measures.multiplicity import bonferroni
from fairgap.narrative.conclusions import (
    beside,
    certainty,
    first_that_stands_out,
    gap_facts,
    headline,
    next_step,
    rider,
    sureness,
    who_fares_worse,
)
from fairgap.narrative.terms import Terms, apart
from fairgap.narrative.unknown_groups import methods_disagree, unknown_groups
from fairgap.verbs.monitor.calendar import COMPLETE, EMPTY, PARTIAL
from fairgap.verbs.monitor.periods import Timeline
from fairgap.verbs.monitor.result import MonitorResult

# A smaller move in the share of blanks is no jump, however sure.
LEAST_JUMP = 0.05
_JUMP_CONFIDENCE = 0.999
_MOST_JUMPS_IN_SUMMARY, _MOST_OTHERS_NAMED = 2, 4


def monitor_findings(
    result: MonitorResult,
    data: Reading,
    wholes: Sequence[Attribute],
    timelines: Sequence[Timeline],
    conclusions: Sequence[Conclusion],
    shifts: Sequence[Conclusion],
) -> Iterator[Finding]:
    """`shifts` are the conclusions about the changes in the gaps."""
    terms, measure = replace(Terms.of(result.examined), place="in {value}"), data.reported_measure
    raw = [
        conclusion
        for conclusion in conclusions
        if conclusion.comparison.measure.name == measure.name and not conclusion.comparison.adjusted
    ]
    adjusted = [conclusion for conclusion in conclusions if conclusion.comparison.adjusted]
    whole = [each for each in raw if each.comparison.by is None]
    # A lone period repeats the whole table.
    has_several = (result.periods["rows"] > 0).sum() > 1
    in_periods = [each for each in raw if each.comparison.by and has_several]
    complete = result.periods.filter(status=COMPLETE)["period"]
    last = (complete if len(complete) else result.periods["period"])[-1]
    latest = [each for each in in_periods if each.comparison.slice == last]
    overall = f"over all {result.every}s" if has_several else ""
    yield from _alerts(result, data, terms)
    # As in an audit, the whole table concludes unless only a closer look finds a gap.
    leading = first_that_stands_out(whole, latest, in_periods) or whole
    yield headline(
        leading,
        terms,
        overall if leading is whole else "",
        rider(leading[0], adjusted) if leading else "",
        can_clear=all(each.rules_out_harm for each in raw),
    )
    yield from _blank_jumps(result, terms)
    if leading is in_periods:
        yield from who_fares_worse(in_periods[:1], terms, code="period_gap")
    yield from who_fares_worse(whole[:1], terms, overall, "overall_gap" if latest else "gap")
    others = list(_others_worse_off(whole, terms, overall))
    recent = list(who_fares_worse(latest[:1], terms))
    changes = list(_changes(result, shifts, latest[0] if latest else None))
    # Where room is short, the latest gap yields, since the first table gives it too.
    yield from [*others, *changes, *recent] if others else [*recent, *changes]
    yield from _twins_in_periods(timelines, wholes, data.table.columns, terms)
    yield from certainty(leading, terms)
    yield from unknown_groups(wholes, whole, terms)
    yield from methods_disagree(whole, terms)
    yield from _next_steps(result, measure, leading)
    yield from _coverage(timelines, result, terms)


def _others_worse_off(whole: Sequence[Conclusion], terms: Terms, overall: str) -> Iterator[Finding]:
    """The groups that clearly fare worse, besides that of the first conclusion."""
    turned = [each.from_worse_side() for each in whole if each.can_lead]
    others = [each for each in turned[1:] if each.status in ("worse", "differs")]
    if not others:
        return

    def in_words(gap: Gap) -> str:
        if terms.event(gap.comparison.measure) and min(gap.rate, gap.reference_rate) > 0:
            ratio = numbers.fixed(gap.rate / gap.reference_rate, 2)
            return f"{gap.title} ({ratio} times the rate of {gap.reference_title})"
        size = apart(gap.comparison.measure, gap.estimate)
        return f"{gap.title} ({size} than {gap.reference_title})"

    named = listed((in_words(each.gap) for each in others), _MOST_OTHERS_NAMED)
    text = capital(f"{overall}{', ' * bool(overall)}the gap is also clear for {named}.")
    yield alert("more_gaps", text, gaps=list(map(gap_facts, others))).at("who")


def _twins_in_periods(
    timelines: Sequence[Timeline], wholes: Sequence[Attribute], columns: Sequence[str], terms: Terms
) -> Iterator[Finding]:
    """The columns that a period's own models left out, unless the whole table's tell of them."""
    for timeline, whole in zip(timelines, wholes, strict=True):
        told, name = dict(_twins(whole.notes)), terms.column(whole.name)
        periods: dict[tuple[str, str | None], list[str]] = {}
        for part in filter(None, timeline.periods):
            for column, group in dict(_twins(part.notes)).items():
                # The marker of a period's own rows is no column of the table.
                if column in columns and (column not in told or (group and not told[column])):
                    periods.setdefault((column, group), []).append(str(part.slice))
        for (column, group), names in periods.items():
            facts = {"attribute": whole.name, "periods": names}
            text = (
                f"In {listed(names, 3)}, the estimate for people of unknown {name} leaves out "
                f"{column!r}"
            )
            if group is None:
                text += f", which restates {name} or is withheld together with it."
                yield note("twins_left_out", text, columns=[column], **facts)
            else:
                text += (
                    f", by which they would all be {group}. If it was recorded separately, and not "
                    f"worked out from {name}, that estimate is wrong: fill in their group."
                )
                yield caution("twin_in_doubt", text, column=column, group=group, **facts).at("sure")


def _twins(notes: Sequence[Finding]) -> Iterator[tuple[str, str | None]]:
    """Each column that was left out, and then each doubtful one with the group that it gives."""
    for finding in notes:
        if finding.code == "twins_left_out":
            yield from ((column, None) for column in finding.facts["columns"])
        elif finding.code == "twin_in_doubt":
            yield finding.facts["column"], finding.facts["group"]


def _alerts(result: MonitorResult, data: Reading, terms: Terms) -> Iterator[Finding]:
    """The earliest alert first, and one for each group and requirement."""
    for record in result.alerts.to_dicts():
        [wanted] = parse_requirement(record["requirement"])
        limit = limit_in_words(wanted, data.measure(wanted.measure.name), terms)
        text = (
            f"Alert: by {record['period']}, it was clear that the limit had been breached for "
            f"{terms.versus(record)} ({limit}). It seems to date from {record['since']}"
            f"{', the first ' + result.every + ' judged' if record['from_start'] else ''}."
        )
        yield alert("breach", text, **record).at("verdict")
    if result.alerts.height:
        yield note("alert_certainty", false_alerts_in_words(result)).at("sure")
    elif result.undecided:
        left = result.unjudged.sort("people", descending=True, maintain_order=True)
        groups = left.select("attribute", "group").unique(maintain_order=True).rows()
        named = f" for {listed(terms.group(*group) for group in groups)}" if groups else ""
        text = (
            f"Undecided: the limit could not be judged{named}. Too few people could be compared "
            f"within complete {result.every}s."
        )
        yield caution("undecided", text, groups=left.to_dicts()).at("verdict")
    elif result.required:
        complete = result.periods.filter(status=COMPLETE).height
        text = (
            f"No alert after {count(complete, f'complete {result.every}')}, which is no proof that "
            "the limit is kept: a small breach, or one in a small group, takes long to show."
        )
        yield note("no_alert", text, periods=complete).at("verdict")


def false_alerts_in_words(result: MonitorResult) -> str:
    level = numbers.level(1 - result.examined.confidence)
    if result.examined.cluster:
        return (
            f"Alerts allow for related rows in several {result.every}s, but only approximately: "
            f"a chance of at most {level} of ever raising a false one is an aim, not a guarantee."
        )
    return (
        f"However often this is run, the chance of ever raising a false alert is at most {level}, "
        "if each row is a different person."
    )


def _changes(
    result: MonitorResult, shifts: Sequence[Conclusion], latest: Conclusion | None
) -> Iterator[Finding]:
    """How the `latest` gap has changed, and the steps that stand out from all the steps."""

    def question(each: Conclusion) -> tuple[object, ...]:
        return each.comparison.attribute, each.comparison.slice, each.gap.group

    def record_of(shift: Conclusion) -> dict[str, Any]:
        keys = {name: shift.gap.facts[name] for name in ("attribute", "group", "method", "since")}
        return result.changes.filter(period=shift.comparison.slice, **keys).row(0, named=True)

    shifts = [shift for shift in shifts if numbers.is_number(shift.gap.estimate)]
    recent = [shift for shift in shifts if latest and question(shift) == question(latest)]
    if recent := sorted(recent, key=lambda each: str(each.comparison.keys["since"])):
        records = list(map(record_of, recent))
        keys = {name: records[0][name] for name in ("attribute", "group", "method")}
        text = " ".join(map(_change_in_words, recent, records))
        yield note("latest_change", text, changes=records, **keys).at("who")
    steps = (shift for shift in shifts if shift.comparison.keys["since"] == "previous")
    for rank, step in enumerate(step for step in steps if step.stands_out):
        record = record_of(step)
        finding = caution("gap_shift", _change_in_words(step, record), **record)
        yield finding.at(None if rank or step in recent else "who")


def _change_in_words(shift: Conclusion, record: Mapping[str, Any]) -> str:
    gap, measure = shift.gap, shift.comparison.measure
    text = (
        f"From {record['against']} to {record['period']}, {gap.title} became "
        f"{apart(measure, gap.estimate)} against {gap.reference_title}, which {sureness(gap)}."
    )
    if shift.other:
        text += f" Allowing for the unknown, it is {beside(shift.other, gap)}."
    if record["mix"] is not None and shift.stands_out:
        text += f" The mix of factors alone would have made it {apart(measure, record['mix'])}."
    return text


def _blank_jumps(result: MonitorResult, terms: Terms) -> Iterator[Finding]:
    """For each column, its largest step that is beyond chance among all the steps."""
    rows, share = pl.col("rows"), pl.col("share")
    steps = result.blanks.with_columns(
        pl.col("rows", "share", "period").shift().over("column").name.suffix("_before")
    ).drop_nulls()
    earlier, jump = pl.col("rows_before"), share - pl.col("share_before")
    pooled = (rows * share + earlier * pl.col("share_before")) / (rows + earlier)
    error = (pooled * (1 - pooled) * (1 / rows + 1 / earlier)).sqrt()
    critical = float(critical_value(bonferroni(_JUMP_CONFIDENCE, steps.height)))
    jumps = steps.filter(jump.abs() >= LEAST_JUMP, jump.abs() > critical * error)
    # A rise comes before a fall, which is often its mending.
    ranked = jumps.sort(jump > 0, jump.abs(), descending=True, maintain_order=True)
    largest = ranked.unique("column", keep="first", maintain_order=True)
    for place, step in enumerate(largest.to_dicts()):
        text = (
            f"The share of blanks in {terms.column(step['column'])} went from "
            f"{numbers.percent(step['share_before'])} in {step['period_before']} to "
            f"{numbers.percent(step['share'])} in {step['period']}. Check whether a form or a "
            "feed changed."
        )
        periods = jumps.filter(column=step["column"])["period"].to_list()
        finding = alert("blank_jump", text, periods=periods, **step)
        yield finding.at("sure" if place < _MOST_JUMPS_IN_SUMMARY else None)


def _coverage(
    timelines: Sequence[Timeline], result: MonitorResult, terms: Terms
) -> Iterator[Finding]:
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
    for timeline in timelines:
        whole = timeline.whole
        unjudged = {*whole.set_aside, *result.unjudged.filter(attribute=whole.name)["group"]}
        groups = [name for name in whole.main.names if name in unjudged]
        if result.required and groups:
            text = (
                f"Not judged: {listed(terms.group(whole.name, name) for name in groups)}. They "
                f"were set aside, or too few could be compared within complete {result.every}s."
            )
            yield caution("groups_unwatched", text, attribute=whole.name, groups=groups)


def _next_steps(
    result: MonitorResult, measure: Measure, leading: Sequence[Conclusion]
) -> Iterator[Finding]:
    if result.alerts.height:
        first = result.alerts.row(0, named=True)
        end = result.periods.filter(period=first["period"])["end"][0]
        search = (
            "Look for a standing cause, since no earlier rows show the limit being kept"
            if first["from_start"]
            else f"Find what changed around {first['since']}"
        )
        text = f"{search}. The alert stands until you start afresh, from the day of a remedy."
        yield next_step("restart", text, flags=["--where", f"{result.date}>{end}"])
    elif result.undecided:
        text = (
            f"Run this again when more {result.every}s are complete, or with longer periods. An "
            "audit can judge the rows so far."
        )
        yield next_step("repeat", text)
    elif result.required:
        text = f"Run this again after each {result.every}, on all the rows from the same first day."
        yield next_step("repeat", text)
    elif measure.has_direction:
        bound = f">={FOUR_FIFTHS}" if measure.higher_is_better else f"<={1 / FOUR_FIFTHS}"
        text = "Choose a limit, such as this one, so that a scheduled run can raise an alert."
        yield next_step("require", text, flags=["--require", f"{measure.name}.ratio{bound}"])
    if any_can_lead(leading) and result.alerts.is_empty():
        settings = result.provenance.settings
        changes = {key: settings.get(key) for key in ("truth", "truth_favorable")}
        if period := leading[0].comparison.slice:
            start, end = result.periods.filter(period=period).select("start", "end").row(0)
            changes["where"] = [
                *as_list(settings.get("where")),
                f"{result.date}>={start}",
                f"{result.date}<={end}",
            ]
        text = (
            "A gap does not show its cause. Look for it with an audit of "
            f"{period or 'all these rows'}."
        )
        yield next_step("audit", text, command=command_for("audit", result.provenance, **changes))


def limit_in_words(wanted: Requirement, measure: Measure, terms: Terms) -> str:
    bound, figure = "at least" if wanted.operator == ">=" else "at most", terms.figure(measure)
    if wanted.contrast == "ratio":
        return f"the {figure} must be {bound} {numbers.percent(wanted.limit)} of the other group's"
    size = measure.unit.gap(wanted.limit, "" if wanted.is_symmetric else "+")
    return f"the difference in {figure} must be {bound} {size}"
