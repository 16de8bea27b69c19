"""The regression of each method for unknown groups, and its gaps as a `Comparison`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from fairgap.analysis.controls import ControlColumns
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.findings import Finding, caution, note
from fairgap.core.numbers import percent
from fairgap.measures.comparison import Comparison, Gap
from fairgap.measures.intervals import Estimates
from fairgap.measures.measure import Measure
from fairgap.measures.tally import Tally
from fairgap.membership.likelihood import FittedMembership
from fairgap.membership.tipping import UnknownRows, shifted_odds, smallest_odds
from fairgap.regression.adjusted import (
    UNEXPLAINED,
    Adjustment,
    Effect,
    Solutions,
    contrasts_of,
    decompose,
)
from fairgap.regression.cautions import cautions, lacking_figures
from fairgap.regression.controls import Control, build_design, refuse_identifiers
from fairgap.regression.design import Factor
from fairgap.regression.peers import few_peers
from fairgap.regression.sample import Sample

# From this share of rows with a blank control, the way with blanks is worth a word.
MANY_BLANKS = 0.1
# A column that accounts for less of a gap than this is not worth naming.
SLIGHT_PART = 0.1
# The likelihood of the proxies has this many terms for each group, and costs their square.
MOST_FITTED_TERMS = 120
_TREATED = {
    "impute": "Values that are only unknown were filled in from similar people.",
    "indicator": "They were flagged, so those people are less alike than the others compared.",
    "drop": "Those rows were left out of the gap among comparable people.",
}


def adjustments(
    attribute: Attribute,
    measure: Measure,
    controls: ControlColumns,
    confidence: float,
    *,
    linear: bool = False,
    kept: np.ndarray | None = None,
    with_rest: bool = True,
    solutions: dict[str, Solutions] | None = None,
) -> Iterator[tuple[str, Adjustment | None]]:
    """Each method's regression on the `kept` rows, or None where it has nobody to compare."""
    controls, withheld = controls.against(attribute), frozenset[int]()
    for method, membership in attribute.memberships.items():
        if membership.is_regression:
            continue
        sample = Sample.of(membership, measure, kept)
        if sample is None:
            if method == "known":
                withheld = frozenset(range(membership.rest + 1))
            yield method, None
            continue
        sample, read = controls.read(sample)
        if attribute.by is None and kept is None:
            refuse_identifiers(read)
        sample = replace(sample, binary=sample.binary and not linear)
        unplaced: Collection[int] = withheld if method == "robust" else ()
        if isinstance(membership, FittedMembership):
            sample, unplaced = _given_controls(membership, sample, read)
        earlier = {} if solutions is None else solutions.setdefault(method, {})
        adjustment = Adjustment(sample, read, confidence, unplaced, with_rest, earlier)
        if method == "known" and "robust" in attribute.memberships:
            # Where the known rows cannot be compared, a figure would come from the model alone.
            gaps = adjustment.contrasts["difference"].estimate
            withheld = frozenset(np.flatnonzero(np.isnan(gaps)).tolist())
        yield method, adjustment


def _given_controls(
    membership: FittedMembership, sample: Sample, controls: Sequence[Control]
) -> tuple[Sample, list[int]]:
    """Names know nothing of the controls, so the likelihood is fitted with them.

    Also returns the groups that the names cannot single out.
    """
    design = build_design(controls, Factor(np.zeros((1, len(sample.cells)), np.intp), 0))
    if design.width > MOST_FITTED_TERMS:
        return sample, list(range(sample.rest + 1))
    terms = design.row_sums(np.ones(design.groups.codes.shape))[:, 1:]
    tally = membership.tally.take(sample.cells)
    fit = membership.prior.take(sample.cells).fit(tally.scaled(sample.count / tally.rows), terms)
    placed = fit.identified & fit.identified[membership.reference]
    unplaced = np.flatnonzero(~np.append(placed, placed.sum() > 1)).tolist()
    shares = fit.matrix.T * sample.shares.any(axis=1, keepdims=True)
    return replace(sample, shares=shares, correction=fit.corrected), unplaced


def adjustment_findings(
    attribute: Attribute, method: str, adjustment: Adjustment
) -> Iterator[Finding]:
    """What holds of the controls is said once, for the main method."""
    if method == attribute.main.method:
        return chain(cautions(adjustment, attribute.stage), few_peers(adjustment))
    return lacking_figures(adjustment, method, attribute.stage)


def no_gaps(attribute: Attribute, binary: bool) -> dict[str, Estimates]:
    return contrasts_of([Effect()] * len(attribute.main.labels), binary)


def as_comparison(
    attribute: Attribute,
    measure: Measure,
    method: str,
    contrasts: Mapping[str, Estimates],
    confidence: float,
    odds_to_reverse: np.ndarray | None = None,
    **keys: object,
) -> Comparison:
    raw = attribute.compare(measure, confidence, method)
    return replace(
        raw,
        source=contrasts,
        adjusted=True,
        raw=raw.rates,
        change_from_known=None,
        influence=None,
        odds_to_reverse=odds_to_reverse,
        keys=keys,
    )


def cluster_influence(tally: Tally, adjustment: Adjustment) -> dict[int, pl.DataFrame]:
    """For each group that has a gap, each named cluster's influence on it."""
    if tally.cluster is None or tally.cluster_names is None:
        return {}
    clusters = np.unique(tally.cluster[adjustment.sample.cells])
    influences = {column: adjustment.influence(column) for column in adjustment.sample.columns[1:]}
    return {
        column: tally.named(clusters, influence)
        for column, influence in influences.items()
        if influence is not None
    }


def tipping_odds(
    attribute: Attribute, method: str, adjustment: Adjustment | None
) -> np.ndarray | None:
    """For each group, the smallest shift among the rows of unknown group that closes its gap."""
    if not (method == "robust" and adjustment and attribute.robust and attribute.unknown_rows):
        return None
    gaps = adjustment.contrasts["difference"].estimate
    odds = np.full(len(gaps), np.nan)
    unknown = unknown_chances(attribute.robust.unknown, adjustment.sample.places)
    for group in np.flatnonzero(~np.isnan(gaps)).tolist():
        odds[group] = _odds_to_close(adjustment, group, *unknown)
    return odds


def unknown_chances(unknown: UnknownRows, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the rows at `places` are of unknown group, and their chances of each group."""
    own = unknown.tally.place
    assert own is not None
    rows, order = np.flatnonzero(np.isin(places, own)), np.argsort(own)
    return rows, unknown.probabilities[order[np.searchsorted(own, places[rows], sorter=order)]]


def _odds_to_close(
    adjustment: Adjustment, group: int, rows: np.ndarray, before: np.ndarray
) -> float:
    """People who fared better than their controls predict move one way, and the others opposite."""
    gap_after, residuals = adjustment.gap_after_shift(group, rows)
    reference = adjustment.sample.columns[0]
    start = gap_after(np.zeros(before.T.shape))
    toward = (residuals > 0) == (start < 0)

    def is_closed(odds: float) -> bool:
        change = shifted_odds(before, group, reference, toward, odds) - before
        return gap_after(change.T) * start <= 0

    return smallest_odds(is_closed)


def many_blank_controls(data: Reading, controls: ControlColumns) -> Iterator[Finding]:
    """For the verbs that show only one way with blanks."""
    rows = round(np.sum(data.tally.rows * controls.incomplete))
    if rows >= MANY_BLANKS * data.rows or (rows and controls.blanks == "drop"):
        names = controls.with_blanks
        text = (
            f"{percent(rows / data.rows)} of the rows have a blank in a control "
            f"({', '.join(names)}). {_TREATED[controls.blanks]} `fairgap explain` shows how far "
            "the gap moves when the blanks are treated in other ways."
        )
        level = note if controls.blanks == "impute" else caution
        yield level("many_blank_controls", text, columns=names, rows=rows, blanks=controls.blanks)


def largest_part(attribute: Attribute, gap: Gap, controls: ControlColumns) -> str | None:
    """The control that accounts for the most of a raw gap among known groups, if any does."""
    known = replace(attribute, memberships={"known": attribute.main}, robust=None)
    measure, confidence = gap.comparison.measure, gap.comparison.confidence
    [(_, adjustment)] = adjustments(known, measure, controls, confidence, linear=True)
    if not (adjustment and gap.at in adjustment.sample.columns[1:] and gap.estimate):
        return None
    parts = decompose(*adjustment.side(gap.at), confidence)
    shares = {name: part.estimate[0] / gap.estimate for name, part in parts.items()}
    del shares[UNEXPLAINED]
    return max(
        (name for name in shares if shares[name] > SLIGHT_PART),
        key=shares.__getitem__,
        default=None,
    )
