"""`--by`: the audit within each stratum, and pooled over them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.controls import ControlColumns
from fairgap.analysis.explanation.blanks import adjusted_comparisons
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.known import too_small
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.verdict.judging import Verdict, judge
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, caution, count
from fairgap.core.progress import track
from fairgap.core.records import tidy
from fairgap.core.words import listed
from fairgap.measures.comparison import Comparison
from fairgap.measures.intervals import contrast_intervals
from fairgap.measures.per_head import pool_head_rates
from fairgap.measures.rates import Rates
from fairgap.measures.significance import pool_strata, selections
from fairgap.measures.tally import Slices
from fairgap.verbs.audit.leaving import leaving_moves_a_gap
from fairgap.verbs.audit.options import AuditOptions
from fairgap.verbs.audit.result import SCHEMAS
from fairgap.verbs.audit.tables.compliance import has_plain_decisions

# Each takes a regression for every attribute and method.
MOST_ADJUSTED_STRATA = 100


@dataclass(frozen=True)
class Strata:
    # Each attribute within each stratum.
    parts: list[Attribute]
    comparisons: list[Comparison]
    adjusted: list[Comparison]
    pooled: pl.DataFrame
    notes: list[Finding]


def stratify(
    data: Reading, attributes: Sequence[Attribute], controls: ControlColumns, confidence: float
) -> Strata:
    everywhere, comparisons, adjusted, pooled, notes = [], [], [], [], []
    for attribute, slices, parts in split_all(data, attributes):
        everywhere += parts
        for part in track(parts, f"Comparing within each {slices.by}"):
            comparisons += part.comparisons(data.measures, confidence)
        if parts and controls.against(parts[0]).columns:
            for part in parts[:MOST_ADJUSTED_STRATA]:
                adjusted += adjusted_comparisons(
                    part.sampled, data.reported_measure, controls, confidence
                )[0]
            if len(parts) > MOST_ADJUSTED_STRATA:
                text = (
                    f"Controls were applied within only the {MOST_ADJUSTED_STRATA} largest strata."
                )
                notes.append(caution("strata_not_adjusted", text, adjusted=MOST_ADJUSTED_STRATA))
        if any(map(leaving_moves_a_gap, [attribute, *parts])):
            text = f"The strata of {slices.by!r} are not pooled: that would ignore those who left."
            notes.append(caution("strata_not_pooled", text, by=slices.by))
            continue
        try:
            pooled += _pooled(data, attribute, slices, parts, confidence) if attribute.known else []
        except InputError:
            text = f"The strata of {slices.by!r} are too many, or too small, to pool by regression."
            notes.append(caution("strata_not_pooled", text, by=slices.by))
    return Strata(everywhere, comparisons, adjusted, tidy(pooled, SCHEMAS["stratified"]), notes)


def split_all(
    data: Reading, attributes: Sequence[Attribute]
) -> Iterator[tuple[Attribute, Slices, list[Attribute]]]:
    """By each column of --by, and then by their combination."""
    columns = data.roles.columns("by")
    ways: dict[tuple[str, ...], Slices] = {(name,): data.slices(name) for name in columns}
    if len(columns) > 1:
        ways[columns] = _crossed(list(ways.values()), data.tally.rows)
    for names, slices in ways.items():
        for attribute in attributes:
            if not set(names) & set(attribute.parts):
                yield attribute, slices, list(attribute.split(slices))


def judge_each(
    parts: Sequence[Attribute], options: AuditOptions
) -> tuple[list[Verdict], list[Finding]]:
    """The verdicts in every stratum that has groups to compare."""
    judged, skipped = list[Attribute](), list[Attribute]()
    for part in (_without_small_groups(part, options) for part in parts):
        (judged if len(part.judged) > 1 else skipped).append(part)
    strata = len({(part.by, part.slice, part.stage) for part in judged})
    verdicts = judge(judged, options.verdict, options.chance.confidence, strata)
    if not skipped:
        return verdicts, []
    names = list(dict.fromkeys(str(part.slice) for part in skipped))
    text = (
        f"In {count(len(names), 'stratum', 'strata')} ({listed(names, 3)}), there were not two "
        "groups to compare, so the verdict says nothing of them."
    )
    facts = [{"attribute": part.name, "by": part.by, "slice": part.slice} for part in skipped]
    return verdicts, [caution("strata_not_judged", text, strata=facts).at("verdict")]


def _without_small_groups(part: Attribute, options: AuditOptions) -> Attribute:
    main = part.main
    small = too_small(main.names, (main.tally.rows @ main.matrix)[:-1], options.groups)
    return replace(part, set_aside=part.set_aside | small)


def _crossed(ways: Sequence[Slices], rows: np.ndarray) -> Slices:
    """The combinations that occur, largest first. With several columns, each has a code a row."""
    codes = np.column_stack([np.asarray(way.codes) for way in ways])
    found, places = np.unique(codes, axis=0, return_inverse=True)
    order = np.argsort(-np.bincount(places, rows), kind="stable")
    names = [
        " & ".join(way.names[code] for way, code in zip(ways, combination, strict=True))
        for combination in found[order]
    ]
    return Slices(" & ".join(way.by for way in ways), names, np.argsort(order)[places])


def _pooled_per_head(
    within: Sequence[Rates], group: int, reference: int, confidence: float
) -> dict[str, Any]:
    rates, strata = pool_head_rates(within, group, reference)
    gap = contrast_intervals(rates, "difference", 0, 1, confidence)
    ends = {"difference_low": float(gap.low), "difference_high": float(gap.high)}
    return {"difference": float(gap.estimate), **ends, "strata": strata}


def _pooled(
    data: Reading,
    attribute: Attribute,
    slices: Slices,
    parts: Sequence[Attribute],
    confidence: float,
) -> list[dict[str, Any]]:
    """By Mantel and Haenszel's method where it holds, and otherwise by a linear regression."""
    main, within = attribute.main, [part.main.rates(data.reported_measure) for part in parts]
    if data.reported_measure.is_per_head:
        figures = [_pooled_per_head(within, at, main.reference, confidence) for at in main.compared]
    elif has_plain_decisions(data):
        selected, total = np.stack([selections(rates) for rates in within], axis=-1)
        reference = selected[main.reference], total[main.reference]
        figures = [
            asdict(pool_strata(selected[at], total[at], *reference, confidence))
            for at in main.compared
        ]
    else:
        stratum = pl.Series(slices.by, slices.names).gather(slices.of_cells(data.tally))
        known = replace(attribute, memberships={"known": main}, robust=None)
        controls = ControlColumns([stratum])
        [fitted], _ = adjusted_comparisons(
            known, data.reported_measure, controls, confidence, linear=True
        )
        gap = fitted.contrasts["difference"]
        present = np.array([rates.weight > 0 for rates in within])
        figures = [
            {
                "difference": gap.estimate[at],
                "difference_low": gap.low[at],
                "difference_high": gap.high[at],
                "strata": (present[:, at] & present[:, main.reference]).sum(),
            }
            for at in main.compared
        ]
    keys = {"attribute": attribute.name, "by": slices.by, "reference": main.labels[main.reference]}
    return [
        keys | {"group": main.labels[at]} | pooled
        for at, pooled in zip(main.compared, figures, strict=True)
    ]
