"""The reported gaps and the raises, in words."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import Conclusion, first_of_each
from fairgap.analysis.groups.attribute import Attribute
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.core.units import Logarithm, Relative
from fairgap.core.words import capital, listed
from fairgap.measures.comparison import Gap
from fairgap.narrative.conclusions import (
    certainty,
    first_that_stands_out,
    gaps_in_slices,
    next_step,
)
from fairgap.narrative.regression import RegressionFindings
from fairgap.narrative.terms import Terms, apart, pair
from fairgap.narrative.unknown_groups import unknown_groups
from fairgap.regression.raises import TOO_SMALL_TO_SHOW
from fairgap.table.doubts.pay_rules import EU
from fairgap.verbs.pay.result import CategoryGap, GroupRemedy, PayResult, Remedy

_DOUBTS = {
    "unclear": ", which could be chance",
    "too_few": ", but the people are too few to tell",
    "depends_on_unknown": ", which leaves it open",
}


def pay_findings(
    result: PayResult,
    shared: RegressionFindings,
    others: Sequence[Conclusion],
    path: str | None,
    period: str,
) -> Iterator[Finding]:
    """`others` are the conclusions about bonuses and total pay. `path` is the file of raises.

    `period` follows a cost, as 'an hour' does.
    """
    terms, raw = shared.terms, shared.raw
    bonuses = [each for each in others if each.comparison.measure.outcome == result.bonus]
    totals = [each for each in others if each.comparison.measure.outcome == result.pay_outcome]
    whole_totals = [each for each in totals if each.comparison.by is None]
    total_leads = any(each.stands_out for each in whole_totals)
    # A gap in the whole payroll takes the summary's room before any closer look.
    leads = total_leads or any(each.stands_out for each in raw)
    whole_bonuses = [each for each in bonuses if each.comparison.by is None]
    questions = whole_totals, raw, shared.adjusted, whole_bonuses, shared.in_slices, others
    bonus_terms = replace(terms, benefit="paid a bonus")
    yield shared.headline(*questions, terms=bonus_terms)
    averages = (whole_totals, raw) if total_leads or not leads else (raw, whole_totals)
    gaps = [finding for conclusions in averages for finding in _pay_gaps(conclusions, terms)]
    sliced = [*shared.in_slices, *(each for each in totals if each.comparison.by is not None)]
    is_only_overall = leads and bool(sliced) and not any(each.stands_out for each in sliced)
    flags = list(_categories(result, terms, is_only_overall))
    bonus = list(_bonus_gap(whole_bonuses, terms))
    if not leads and any(each.stands_out for each in whole_bonuses):
        gaps, bonus = [*bonus, *gaps], []
    yield from gaps[:1]
    yield from _reversal([*whole_totals, *raw], [*totals, *shared.in_slices], terms)
    yield from shared.adjusted_gaps(lines=1)
    yield from flags
    yield from bonus
    for finding in gaps[1:]:
        # Beside total pay, a gap in basic pay takes a line only if it stands out.
        yield finding.at(None) if totals and finding.level == "note" else finding
    segments = _segments(shared, [*totals, *bonuses], bonus_terms)
    yield from (finding.at(None) if leads else finding for finding in segments)
    yield from certainty(whole_totals if total_leads else raw, terms)
    # These speak of basic pay without naming it.
    for finding in (*unknown_groups(shared.attributes, raw, terms), *shared.parts()):
        yield finding.at(None) if total_leads else finding
    yield from shared.how_sure(is_placed=not leads)
    yield from shared.influential(result.influential)
    yield from _references(shared.attributes, terms)
    if result.remedy:
        yield from _remedy(result.remedy, shared, str(path), period)
    elif is_only_overall and (by := str(result.subject.by)) not in result.subject.controls:
        text = (
            f"The gap may come from who is in which {terms.column(by)}. If that rightly sets pay, "
            "compare people within it."
        )
        yield note("add_controls", text, flags=["--control", by]).at("next")
    elif not result.subject.controls:
        text = "Name the factors that rightly set pay, such as the job, to compare like with like."
        yield note("add_controls", text, flags=["--control", "COLUMN,COLUMN"]).at("next")
    elif any(each.is_clear for each in shared.adjusted):
        text = "Find the raises for the underpaid that would close the gap among comparable people."
        yield note("price_raises", text, flags=["--raises", "raises.csv"]).at("next")
    if has_bonus_gap := any(each.stands_out for each in bonuses):
        yield next_step("review_bonuses", "Review who gets a bonus, and how its size is set.")
    is_flagged = any(finding.place == "next" for finding in flags)
    yield from shared.next_steps(has_bonus_gap or is_flagged or not result.subject.controls)


def _pay_gaps(conclusions: Sequence[Conclusion], terms: Terms) -> Iterator[Finding]:
    """Both averages, the weightier first, of each group that stands out or leads its attribute."""
    firsts = first_of_each(conclusions).values()
    for first, *others in _by_group(conclusions):
        if not (first.stands_out or first in firsts):
            continue
        gap, value = first.gap, first.comparison.measure.unit.value
        sides = f" for {gap.title} ({terms.people(gap.rows)}) than for {gap.reference_title}" + (
            "" if first.other else f": {value(gap.rate)} against {value(gap.reference_rate)}"
        )
        text = " ".join(
            [_average(first, terms, sides), *(_average(other, terms) for other in others)]
        )
        shares = {
            each.comparison.measure.name.replace("score", "gap"): _reported_gap(each.gap)
            for each in (first, *others)
        }
        level = alert if first.is_clear else caution if first.stands_out else note
        yield level("pay_gap", text, **first.facts, **shares).at("who")


def _segments(
    shared: RegressionFindings, others: Sequence[Conclusion], terms: Terms
) -> Iterator[Finding]:
    """The slices with a gap in pay, or else those with one in total pay or bonuses."""
    sliced = [each for each in others if each.comparison.by is not None]
    if first_that_stands_out(shared.in_slices, sliced) is not sliced:
        return shared.segments()
    return gaps_in_slices("segment_gaps", sliced, terms, by=shared.scope.by, compared=len(sliced))


def _reversal(
    wholes: Sequence[Conclusion], in_slices: Sequence[Conclusion], terms: Terms
) -> Iterator[Finding]:
    """The slices in which the first clear gap in mean pay clearly runs the other way."""
    means = [each for each in wholes if each.comparison.measure.name == "mean_score"]
    for whole in [each for each in means if each.is_clear][:1]:
        opposite = [
            each
            for each in in_slices
            if each.is_clear and each.twin_among([whole]) and each.gap.side != whole.gap.side
            if each.comparison.measure == whole.comparison.measure
        ]
        if not opposite:
            return
        largest = max(opposite, key=lambda conclusion: conclusion.gap.rows)
        gap, comparison = largest.gap, largest.comparison
        text = (
            f"The gap reverses{terms.where(comparison.by, comparison.slice)}: "
            f"{terms.figure(comparison.measure)} is {_relative(gap)} there for {gap.title} "
            f"({terms.people(gap.rows)})."
        )
        text += f" It also does in {len(opposite) - 1:,} more." if opposite[1:] else ""
        facts = {"slices": [each.comparison.slice for each in opposite], "gap": _reported_gap(gap)}
        yield caution("gap_reverses", text, **largest.facts, **facts).at("who")


def _bonus_gap(conclusions: Sequence[Conclusion], terms: Terms) -> Iterator[Finding]:
    """Who gets a bonus and how much, for the group whose conclusion about either comes first."""
    for group in _by_group(conclusions)[:1]:
        [share] = (each for each in group if each.comparison.measure.is_proportion)
        amount = next(each for each in group if each is not share)
        mean = next(each for each in group if each.comparison.measure.name == "mean_score")
        gap, bonus = share.gap, terms.column(str(share.comparison.measure.outcome))
        text = (
            f"{numbers.percent(gap.rate)} of {gap.title} get some {bonus}, and "
            f"{numbers.percent(gap.reference_rate)} of {gap.reference_title}"
            f"{_DOUBTS.get(share.status, '')}."
        )
        if not np.isnan(amount.gap.estimate):
            text += f" {_average(amount, terms, f' for those in {gap.title} who get one')}"
        sizes = {"n": round(gap.rows), "gap": _reported_gap(mean.gap)}
        yield note("bonus_gap", text, **share.facts, **sizes).at("who")


def _by_group(conclusions: Sequence[Conclusion]) -> list[list[Conclusion]]:
    groups: dict[tuple[str, str], list[Conclusion]] = {}
    for each in conclusions:
        groups.setdefault((each.comparison.attribute, each.gap.group), []).append(each)
    return list(groups.values())


def _average(conclusion: Conclusion, terms: Terms, sides: str = "") -> str:
    """'Median pay is 5.2% lower.', with the second figure where two lead."""
    comparison = conclusion.comparison
    text = f"{capital(terms.figure(comparison.measure))} is {_relative(conclusion.gap)}{sides}"
    if conclusion.other and comparison.method == "known":
        text += (
            f" where {terms.column(comparison.attribute)} is recorded, and "
            f"{_relative(conclusion.other)} allowing for the unknown"
        )
    elif conclusion.other:
        text += f", or {_relative(conclusion.other)} by another assumption"
    return f"{text}{_DOUBTS.get(conclusion.status, '')}."


def _reported_gap(gap: Gap) -> float | None:
    """The gap as a share of the reference's figure, positive if paid less."""
    is_defined = gap.reference_rate > 0 and gap.rate >= 0
    return 1 - gap.rate / gap.reference_rate if is_defined else None


def _relative(gap: Gap) -> str:
    """'5.2% lower', or an amount where no share is defined."""
    measure, share = gap.comparison.measure, _reported_gap(gap)
    if gap.estimate == 0:
        return "no lower"
    if share is None:
        return "of no defined size" if np.isnan(gap.estimate) else apart(measure, gap.estimate)
    return apart(replace(measure, unit=Relative()), -share)


def _categories(result: PayResult, terms: Terms, is_only_overall: bool) -> Iterator[Finding]:
    if (by := result.subject.by) is None:
        return
    quoted = pl.col("method") == pl.col("attribute").replace_strict(dict(result.subject.methods))
    judged = result.reported.filter(quoted).drop_nulls("flagged")
    if result.statute:
        judged = judged.filter(group=result.statute.women)
    flagged = judged.filter("flagged").sort(pl.col("n") * pl.col("gap"), descending=True)
    names, number = flagged["slice"].unique(maintain_order=True), judged["slice"].n_unique()
    text = (
        f"Mean {terms.column(result.pay_outcome)} differs by 5% or more in {len(names):,} of the "
        f"{number:,} values of {terms.column(by)} that have people to compare"
    )
    text += f": {listed(names, 3)}." if len(names) else "."
    text += f" No single {terms.column(by)} shows a clear gap." * is_only_overall
    facts = {"by": by, "slices": names.to_list(), "compared": number}
    facts["only_overall"] = is_only_overall
    level = alert if len(names) else note
    yield level("categories_flagged", text, **facts).at("who" if number else None)
    if len(names):
        text = "Find the reason for each such gap, or close it."
        if result.subject.preset == EU:
            text = (
                "Justify each such gap by objective, gender-neutral criteria, or remedy it within "
                "six months of reporting. Otherwise Article 10 requires a joint pay assessment."
            )
        yield note("justify_categories", text, **facts).at("next")


def _references(attributes: Sequence[Attribute], terms: Terms) -> Iterator[Finding]:
    for attribute in attributes:
        if len(attribute.parts) == 1 and not attribute.reference_named:
            reference = attribute.main.names[attribute.main.reference]
            title = terms.group(attribute.name, reference)
            text = (
                f"Gaps by {terms.column(attribute.name)} are shares of the pay of {title}, the "
                "largest group."
            )
            yield note("default_reference", text, attribute=attribute.name, reference=reference)


def _gap_left(gap: GroupRemedy | CategoryGap, title: Callable[[str], str], where: str = "") -> str:
    if gap.closed:
        return f"{title(gap.group)} is no longer behind{where}"
    logs = Logarithm()
    before, after = (
        logs.gap(logs.size(figure), "") if figure < -TOO_SMALL_TO_SHOW else "under 0.1%"
        for figure in (gap.gap_before, gap.gap_after)
    )
    text = f"{title(gap.group)} is still {after} behind{where}"
    return text + f" (from {before})" * (before != after)


def _caveats(remedy: Remedy, shared: RegressionFindings) -> tuple[list[str], list[str]]:
    """The groups priced with no clear gap, and sentences on those and on clear gaps unpriced."""
    terms, caveats = shared.terms, []
    title = partial(terms.group, remedy.attribute)
    planned: set[tuple[str | None, str]] = {(gap.slice, gap.group) for gap in remedy.category_gaps}
    planned |= {(None, group.group) for group in remedy.groups if group.gap_before < 0}
    clear, outside = set(), []
    for conclusion in shared.conclusions:
        gap, comparison = conclusion.gap, conclusion.comparison
        if not (conclusion.is_clear and comparison.adjusted):
            continue
        lower, higher = (gap.group, gap.reference)[:: 1 if gap.is_adverse else -1]
        is_own = (comparison.attribute, higher) == (remedy.attribute, remedy.reference)
        if is_own and (comparison.slice, lower) in planned:
            clear.add((comparison.slice, lower))
        else:
            outside.append(pair(gap) + terms.where(comparison.by, comparison.slice))
    priced = (group.group for group in remedy.groups if group.equal_share > 0)
    if unclear := [group for group in priced if (None, group) not in clear]:
        caveats.append(
            f"{'Over all categories, the' if remedy.category_gaps else 'The'} gap for "
            f"{listed(map(title, unclear))} is not clear, so this may pay for a chance difference."
        )
    if outside:
        more = f", with {len(outside) - 1:,} more" if outside[1:] else ""
        caveats.append(
            f"A clear gap between {outside[0]} is outside the plan{more}: it raises only those "
            f"behind {title(remedy.reference)}."
        )
    return unclear, caveats


def _remedy(
    remedy: Remedy, shared: RegressionFindings, path: str, period: str
) -> Iterator[Finding]:
    terms, unit, by = shared.terms, shared.raw[0].comparison.measure.unit, shared.scope.by
    facts = {name: value for name, value in vars(remedy).items() if not isinstance(value, list)}
    facts["unclear"], caveats = _caveats(remedy, shared)
    facts["caveats"] = caveats
    title = partial(terms.group, remedy.attribute)
    reference = title(remedy.reference)
    if not remedy.groups:
        text = f"The plan has no raises: no group is behind comparable people in {reference}."
        yield note("remedy", " ".join([text, *caveats]), **facts).at("next")
        return
    groups = listed(title(group.group) for group in remedy.groups)
    getting = [f"{terms.people(g.raised)} in {title(g.group)}" for g in remedy.groups if g.raised]
    listing = "" if path == os.devnull else f", listed in {path},"
    text = (
        f"Raises for {listed(getting, len(getting))}{listing} cost {unit.value(remedy.cost)} "
        f"{period} ({numbers.percent(remedy.cost / remedy.payroll)} of the payroll)"
        if getting
        else "Nobody is raised"
    )
    overall = [group for group in remedy.groups if group.gap_before < 0]
    if remedy.closed:
        places = ["overall"] if overall and remedy.category_gaps else []
        if categories := list(dict.fromkeys(gap.slice for gap in remedy.category_gaps)):
            places.append(terms.where(by, listed(categories, 3, joined="or")).strip())
        text += " and close the gap" if getting else ", since only rounding leaves a gap"
        text += f" among comparable people {' and '.join(places)}".rstrip() + "."
    else:
        limit = {
            "budget": "the budget allows no more",
            "cap": f"no raise may pass the cap of {100 * remedy.cap:g}%",
            "expected_pay": "nobody is raised past their expected pay",
        }[str(remedy.limit)]
        left = [_gap_left(group, title) for group in overall]
        still_open = [gap for gap in remedy.category_gaps if not gap.closed]
        if still_open:
            left = [_gap_left(group, title, " overall") for group in overall if not group.closed]
        left += [_gap_left(gap, title, terms.where(by, gap.slice)) for gap in still_open[:2]]
        left += [f"so on in {len(still_open) - 2:,} more"] if still_open[2:] else []
        text += (
            f". The gap among comparable people stays open, because {limit}: "
            f"{listed(left, len(left))}."
        )
        facts["gaps_left"] = {group.group: group.gap_after for group in remedy.groups}
    among = "their group" if len(remedy.groups) > 1 else groups
    among += f" in the same {terms.column(str(by))}" if remedy.category_gaps else ""
    equal = (
        f"The same percentage for each person in {among} "
        f"would close it for {unit.value(remedy.equal_cost)} {period}."
    )
    text = " ".join([text, *caveats, *remedy.cap_in_words, equal])
    yield (note if remedy.closed else caution)("remedy", text, **facts).at("next")
    if remedy.without_peer:
        text = (
            f"No raise is worked out for {terms.people(remedy.without_peer)} in {groups} with no "
            f"peer in {reference}. Review their pay separately."
        )
        yield caution("without_peer", text, people=remedy.without_peer)
    text = (
        "The raises go only to groups that are behind. Across all groups, pay is far below that "
        f"of others like them for {terms.people(len(remedy.underpaid_rows))}; the JSON lists "
        "their rows."
    )
    yield caution("underpaid", text, people=len(remedy.underpaid_rows))
