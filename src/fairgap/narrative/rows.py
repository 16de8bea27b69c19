"""The rows and groups that do not count in every figure, and why."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairgap.analysis.conclusion import TOO_FEW, Conclusion, first_of_each
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import preview
from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.core.words import listed
from fairgap.measures.comparison import Comparison, Gap
from fairgap.table.columns.labels import label_key
from fairgap.table.outcomes import EVERY_ROW, Outcome

_EFFECTS = {
    "decision": "They count for no measure.",
    "truth": "They count only for the measures that need no truth.",
    "score": "They do not count for the mean score.",
}


def left_out(data: Reading, attribute: Attribute) -> Iterator[Finding]:
    """Blank outcomes are counted in each group of the `attribute`."""
    counts, groups = data.row_counts, attribute.main
    if data.roles.where:
        rows = counts["filtered_rows"]
        text = (
            f"Only rows with {data.where} are used, which leaves out {rows:,} of "
            f"{count(counts['rows'], 'row')}."
        )
        yield note("rows_filtered", text, rows=rows, where=str(data.where))
    if data.decision and (rows := counts["set_aside_rows"]):
        column, values = data.decision.outcome.column, data.decision.outcome.neither
        text = (
            f"Set aside: {count(rows, 'row')} whose {column} is neither favourable nor "
            f"unfavourable ({preview(values, 6)})."
        )
        yield note("rows_set_aside", text, rows=rows, column=column, values=list(values))
    for role, effect in _EFFECTS.items():
        rows = counts[f"blank_{role}_rows"]
        # Blank finds are told of beside the hit rates, since most rows have no search.
        if rows and (name := data.roles.column(role)) and name != data.roles.column("found"):
            sums = np.array([groups.tally.blank_rows(role), groups.tally.rows]) @ groups.matrix
            by_group = dict(zip(groups.names, np.rint(sums.T).astype(int), strict=False))
            shares = (
                f"{blank:,} of {size:,} {attribute.titles.get(group, group)}"
                for group, (blank, size) in by_group.items()
            )
            text = f"{name} is blank in {count(rows, 'row')} ({listed(shares, 4)}). {effect}"
            blanks = {group: blank for group, (blank, _) in by_group.items()}
            yield caution(f"blank_{role}", text, column=name, rows=rows, groups=blanks)
    if data.scan.clusters is not None and (rows := data.scan.clusters.null_count()):
        name = data.roles.cluster
        text = f"{name} is blank in {count(rows, 'row')}. Each is a cluster of its own."
        yield note("blank_cluster", text, column=name, rows=rows)


def outcome_values(outcome: Outcome) -> Iterator[Finding]:
    """How the values of a decision or a truth were sorted, where that may be a surprise."""
    column, unfavorable = outcome.column, list(outcome.unfavorable)
    if not (outcome.favorable and unfavorable):
        text = f"{'Every' if outcome.favorable else 'No'} {column} is favourable."
        yield alert("one_outcome", text, column=column).at("reading")
    if len(set(map(label_key, unfavorable))) > 1 and not outcome.neither:
        text = f"These values of {column} all count as unfavourable: {preview(unfavorable)}."
        yield note("several_unfavorable", text, column=column, values=unfavorable)


def about_the_table(data: Reading, attributes: Sequence[Attribute]) -> Iterator[Finding]:
    """How the table was read, and which rows and values a reader may want treated otherwise."""
    for coded in filter(None, (data.decision, data.truth)):
        if coded.outcome.column not in (EVERY_ROW, data.roles.column("found")):
            yield from outcome_values(coded.outcome)
    for attribute in attributes:
        yield from attribute.notes
    yield from data.notes
    yield from left_out(data, attributes[0])


def groups_set_aside(comparisons: Sequence[Comparison]) -> Iterator[Finding]:
    """With their figures, the worst first: a pass says nothing about them."""
    gaps = [
        comparison.gap(at)
        for comparison in comparisons
        for at, label in enumerate(comparison.labels)
        if label in comparison.set_aside
    ]
    if gaps:
        yield _unjudged("groups_set_aside", "Set aside, and so not judged", gaps)


def small_groups(conclusions: Sequence[Conclusion]) -> Iterator[Finding]:
    """Those that seem to fare worse, but are too few to tell, unless they lead their attribute."""
    firsts = first_of_each(conclusions).values()
    small = (
        conclusion
        for conclusion in conclusions
        if conclusion.status == "too_few" and conclusion not in firsts
    )
    gaps = [each.gap for each in small if each.gap.is_adverse and each.gap.rows < TOO_FEW]
    if gaps:
        yield _unjudged("small_groups", "Too few to judge, but faring worse", gaps)


def _unjudged(code: str, opening: str, gaps: Sequence[Gap]) -> Finding:
    def order(gap: Gap) -> tuple[bool, bool, float]:
        people = np.nan_to_num(abs(gap.estimate)) * gap.comparison.rates.rows[gap.at]
        return " & " in gap.comparison.attribute, not gap.is_adverse, -people

    gaps, figures, against = sorted(gaps, key=order), [], None
    for gap in gaps:
        value, rows = gap.comparison.measure.unit.value, gap.comparison.rates.rows[gap.at]
        words = f"{value(gap.rate)} of {rows:,.0f}"
        if gap.comparison.measure.is_per_head:
            words = f"{gap.comparison.measure.unit.gap(gap.rate, '')}, from {count(rows, 'row')}"
        if gap.is_adverse and against != gap.reference:
            against = gap.reference
            words += f", against {value(gap.reference_rate)} for {gap.reference_title}"
        figures.append(f"{gap.title} ({words})")
    facts = [gap.facts | {"rows": gap.comparison.rates.rows[gap.at]} for gap in gaps]
    worse = [gap.group for gap in gaps if gap.is_adverse]
    text = f"{opening}: {listed(figures, 3)}."
    return (caution if worse else note)(code, text, groups=facts, worse=worse).at("who")
