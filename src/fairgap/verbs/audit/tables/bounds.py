"""How far the unknown rows could move each disparity, and how unlike the known they must be."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.verdict.judging import Verdict, deciding
from fairgap.core.records import Stack
from fairgap.measures.definitions import CONTRASTS
from fairgap.measures.measure import Measure
from fairgap.verbs.audit.options import AuditOptions
from fairgap.verbs.audit.result import SCHEMAS

CURVE_ODDS = (1, 1.25, 1.5, 2, 3, 5, 10, 20, 50, 100)
MOST_CURVES = 30


def bounds_table(
    attributes: Sequence[Attribute],
    measures: Sequence[Measure],
    verdicts: Sequence[Verdict],
    confidence: float,
) -> pl.DataFrame:
    table = Stack(SCHEMAS["bounds"])
    tipped: dict[tuple[object, ...], float] = {}
    for verdict in verdicts:
        if not np.isnan(verdict.tipping_odds):
            what = verdict.requirement.measure.name, verdict.requirement.contrast
            key = verdict.attribute, *what, frozenset((verdict.group, verdict.reference))
            tipped[key] = min(verdict.tipping_odds, tipped.get(key, np.inf))
    for attribute in attributes:
        main, name = attribute.main, attribute.name
        for measure, at in product(measures, main.compared if attribute.unknown_rows else ()):
            group, reference = main.labels[at], main.labels[main.reference]
            each = [
                attribute.bounds(measure, kind, at, main.reference, confidence)
                for kind in CONTRASTS
            ]
            sign = attribute.odds_to_reverse(measure, at, each[0])
            for contrast, bounds in zip(CONTRASTS, each, strict=True):
                of_verdict = tipped.get(
                    (name, measure.name, contrast, frozenset((group, reference)))
                )
                table.add(
                    1,
                    attribute=name,
                    group=group,
                    reference=reference,
                    measure=measure.name,
                    contrast=contrast,
                    tipping_odds=of_verdict or sign,
                    tipping_changes="verdict" if of_verdict else None if np.isnan(sign) else "sign",
                    **vars(bounds),
                )
    return table.frame()


def tipping_table(
    attributes: Sequence[Attribute],
    verdicts: Sequence[Verdict],
    measures: Sequence[Measure],
    options: AuditOptions,
) -> pl.DataFrame:
    """Curves for the largest groups, and for the pair that decides each requirement."""
    table = Stack(SCHEMAS["tipping"])
    odds = sorted({*map(float, CURVE_ODDS), options.verdict.odds})
    for attribute in attributes:
        if attribute.robust is None or "robust" not in attribute.memberships:
            continue
        main = attribute.main
        drawn = [*main.compared[:-1][:MOST_CURVES], main.rest]
        curves = [(*each, main.reference) for each in product(measures, CONTRASTS, drawn)]
        judged = [verdict for verdict in verdicts if verdict.attribute == attribute.name]
        for wanted in options.verdict.requirements:
            verdict = deciding([each for each in judged if each.requirement is wanted])
            if verdict.group in main.names and verdict.reference in main.names:
                pair = main.names.index(verdict.group), main.names.index(verdict.reference)
                measure = {quoted.name: quoted for quoted in measures}.get(
                    wanted.measure.name, wanted.measure
                )
                curves.append((measure, wanted.contrast, *pair))
        for measure, contrast, group, reference in dict.fromkeys(curves):
            shift = attribute.robust.shift(measure, group, reference)
            down, up = shift.span(contrast, odds, options.chance.confidence)
            table.add(
                len(odds),
                attribute=attribute.name,
                group=main.labels[group],
                reference=main.labels[reference],
                measure=measure.name,
                contrast=contrast,
                odds=odds,
                lowest=down.estimate,
                highest=up.estimate,
                low=down.low,
                high=up.high,
            )
    return table.frame()
