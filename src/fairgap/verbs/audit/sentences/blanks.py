"""What the blanks go with, what dropping their rows would do, and what rests on a sample."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import Conclusion, first_of_each
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.robust import MOST_SHIFTED_ROWS
from fairgap.analysis.reading.reading import Reading
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.core.words import listed
from fairgap.measures.comparison import Comparison, Gap
from fairgap.narrative.terms import apart, pair
from fairgap.table.columns.association import FEW_EXCEPTIONS, leak_strength
from fairgap.verbs.audit.result import AuditResult, Missingness, RowCounts

_UNTESTABLE = "No test can tell whether blanks also depend on the values that they hide."


def randomness(profile: Missingness, confidence: float) -> Iterator[Finding]:
    tests, level = profile.dependence, 1 - confidence
    related: dict[str, list[str]] = {}
    for column, against, _ in tests.filter(tests["p_value"] < level).rows():
        related.setdefault(column, []).append(against)
    alike: dict[str, list[str]] = {}
    for column, causes in related.items():
        alike.setdefault(listed(causes), []).append(column)
    evidence = [
        f"blanks in {listed(columns, 3)} depend on {causes}"
        for causes, columns in sorted(alike.items(), key=lambda pair: -len(pair[1]))[:3]
    ]
    p_value = profile.mcar_test["p_value"] if profile.mcar_test else None
    if p_value is not None and p_value < level:
        evidence.insert(0, f"Little's test rejects it ({numbers.p_equals(p_value)})")
    if evidence:
        text = f"Values are not missing completely at random: {'; '.join(evidence)}. {_UNTESTABLE}"
        yield note("not_mcar", text, p_value=p_value, related=related)
    elif p_value is not None:
        text = (
            f"Little's test finds no pattern in the blanks ({numbers.p_equals(p_value)}), which "
            f"does not show that there is none. {_UNTESTABLE}"
        )
        yield note("mcar_not_rejected", text, p_value=p_value)


def sampled(
    counts: RowCounts, attributes: Sequence[Attribute], profile: Missingness, consistency: bool
) -> Iterator[Finding]:
    modelled = [attribute for attribute in attributes if attribute.robust]
    uses = {
        "Little's test": profile.mcar_test is not None,
        "the models for unknown groups": bool(modelled),
        "consistency": consistency,
    }
    served, rows = [name for name, used in uses.items() if used], counts["sample_rows"]
    if served and rows < counts["complete_rows"] + counts["incomplete_rows"]:
        text = f"A seeded sample of {count(rows, 'row')} served for {listed(served)}."
        if any(attribute.unknown_rows > MOST_SHIFTED_ROWS for attribute in modelled):
            text += f" Tipping points shift about {MOST_SHIFTED_ROWS:,} unknown rows, scaled up."
        text += " Counts, rates, intervals and bounds use every row."
        yield note("sampled", text, rows=rows, served=served)


# A change of less than this share of the gap is called slight, however sure it is.
_SLIGHT = 0.1


def deletion(
    conclusions: Sequence[Conclusion], complete: Sequence[Comparison], result: AuditResult
) -> Iterator[Finding]:
    """`complete` holds each attribute's comparison again, on complete rows alone."""
    if not (rows := result.table["incomplete_rows"]):
        return
    if not result.table["complete_rows"]:
        text = (
            "Every row has a blank in some feature, so dropping incomplete rows would leave none. "
            "To compare complete with incomplete rows, name fewer features."
        )
        yield note("no_complete_rows", text, rows=rows)
        return
    opening = f"Dropping the {count(rows, 'row')} with blanks would"
    without = {comparison.attribute: comparison for comparison in complete}

    def dropped(gap: Gap) -> Gap:
        comparison = replace(without[gap.comparison.attribute], reference=gap.comparison.reference)
        return comparison.at_confidence(gap.comparison.confidence).gap(gap.at)

    slight = []
    for attribute, first in first_of_each(conclusions).items():
        own = (
            conclusion.gap
            for conclusion in conclusions
            if conclusion.comparison.attribute == attribute
        )
        telling = (first.gap, *(gap for gap in own if gap.side))
        misled = next((gap for gap in telling if _misleads(gap, result.deletion_bias)), None)
        if misled:
            yield _misleading(opening, misled, dropped(misled), rows, first is conclusions[0])
        if misled is not first.gap:
            slight.append((first.gap, dropped(first.gap)))
    if slight:
        text = f"{opening} {'; and '.join(_change(*both) for both in slight[:3])}."
        gaps = [gap.facts | {"complete": without.estimate} for gap, without in slight]
        yield note("deletion_effect", text, rows=rows, gaps=gaps)


def _misleads(gap: Gap, biases: pl.DataFrame) -> bool:
    keys = ("attribute", "group", "measure", "contrast", "method")
    found = biases.filter(**{name: gap.facts[name] for name in keys})
    return any(
        (low > 0 or high < 0) and abs(bias) > _SLIGHT * abs(gap.estimate)
        for bias, low, high in found.select("estimate", "low", "high").fill_null(np.nan).rows()
    )


def _misleading(opening: str, gap: Gap, dropped: Gap, rows: int, leads: bool) -> Finding:
    if dropped.estimate * gap.estimate < 0 and dropped.side:
        effect = "reverse" if gap.side else "invent"
    elif gap.side and not dropped.side:
        effect = "hide"
    else:
        effect = "understate" if abs(dropped.estimate) < abs(gap.estimate) else "overstate"
    facts = gap.facts | {"effect": effect, "complete": dropped.estimate, "rows": rows}
    if not gap.is_adverse:
        gap, dropped = gap.from_other_side(), dropped.from_other_side()
    text = (
        f"{opening} {effect} the gap: {gap.title} would seem "
        f"{apart(gap.comparison.measure, dropped.estimate)} than {gap.reference_title}. They are "
        "all kept here."
    )
    if effect == "reverse":
        return alert("deletion_reverses", text, **facts).at("sure")
    matters = leads or effect in ("invent", "hide")
    return caution("deletion_bias", text, **facts).at("sure" if matters else None)


def _change(gap: Gap, dropped: Gap) -> str:
    if np.isnan(dropped.estimate):
        return f"leave nothing by which to compare {pair(gap)}"
    unit = gap.comparison.measure.unit
    ends = f"{unit.bare_gap(gap.estimate)} to {unit.gap(dropped.estimate)}"
    return f"move the gap between {pair(gap)} from {ends}"


def restate_outcome(data: Reading) -> bool:
    """Whether the complete rows are just those with one outcome, as with a date of hire."""
    if data.decision is None:
        return False
    cells = data.merged
    outcome = data.decision.values[cells.key]
    counted = np.where(np.isnan(outcome), 0, cells.rows)
    counts = np.bincount(2 * cells.complete + (outcome == 1), counted, 4).reshape(2, 2)
    if not leak_strength(counts):
        return False
    kept = counts[1] / counts.sum(axis=0)
    return bool(kept.min() <= FEW_EXCEPTIONS * kept.max())


def leaks(data: Reading, holed: Sequence[str]) -> Iterator[Finding]:
    """Among the features that have blanks."""
    places = {name: at for at, name in enumerate(data.roles.features)}
    for coded in filter(None, (data.decision, data.truth)):
        outcome, found = coded.values[data.merged.key], []
        counted = np.where(np.isnan(outcome), 0, data.merged.rows)
        for name in holed:
            cell = 2 * data.merged.is_blank(places[name]) + (outcome == 1)
            counts = np.bincount(cell, counted, 4).reshape(2, 2)
            if strength := leak_strength(counts):
                found.append((-strength, name, counts[:, 1] / counts.sum(axis=1)))
        if found:
            found.sort(key=lambda leak: leak[:2])
            names, (filled, blank) = [name for _, name, _ in found], found[0][2]
            yield caution(
                "blanks_leak_outcome",
                f"The blanks of {listed(names)} all but give away {coded.outcome.column}: it is "
                f"favourable in {numbers.percent(blank)} of the rows where {names[0]} is blank, "
                f"and {numbers.percent(filled)} of the others. Ignore a column that is filled in "
                "after the decision.",
                columns=names,
                outcome=coded.outcome.column,
                flags=["--ignore", ",".join([*data.roles.columns("ignore"), *names])],
            )
