"""The profile of a table's blanks, and how far dropping their rows would move each gap."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import cast

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.cells import Cells
from fairgap.analysis.reading.reading import Reading
from fairgap.core.findings import Finding
from fairgap.core.options import ChanceOptions
from fairgap.core.records import Stack
from fairgap.measures.definitions import MEASURES
from fairgap.measures.derived import deletion_bias
from fairgap.measures.intervals import rate_intervals
from fairgap.measures.measure import Measure
from fairgap.measures.multiplicity import holm, homogeneity_p_value
from fairgap.measures.rates import Rates, clustered_shares, estimate_rates
from fairgap.measures.tally import Tally, known_membership, merge_cells
from fairgap.missingness.little import McarTest, little_test
from fairgap.missingness.patterns import Patterns, merges, pairwise_correlations
from fairgap.table.columns.labels import merge_spellings
from fairgap.table.groups import Groups
from fairgap.verbs.audit.result import PROFILE_SCHEMAS, SCHEMAS, McarRecord, Missingness

MOST_PATTERNS = 5_000
MOST_NAMES_IN_PATTERNS = 200_000
MOST_CORRELATED = 30
_SHARE = MEASURES["selection_rate"]


def profile(
    data: Reading, attributes: Sequence[Attribute], chance: ChanceOptions
) -> tuple[Missingness, tuple[Finding, ...]]:
    features = data.roles.features
    patterns, holed = _patterns(data.merged, len(features))
    missing = patterns.missing()
    ranked = [holed[at] for at in np.argsort(-missing, kind="stable")]
    test = little_test(data.sample_features, chance.seed) if holed else None
    by_group, dependence = _dependence(data, attributes, ranked, chance.confidence)
    correlations = _correlations(data, attributes, ranked[:MOST_CORRELATED])
    return Missingness(
        columns=_columns(features, holed, patterns),
        patterns=_common_patterns(patterns, [features[at] for at in holed]),
        pattern_count=len(patterns.rows),
        univariate=patterns.is_univariate(),
        monotone=patterns.is_monotone(),
        connected=patterns.is_connected(),
        by_group=by_group,
        dependence=dependence,
        correlations=correlations,
        markers=_markers(data),
        tree=_tree(correlations, [features[at] for at in ranked[:MOST_CORRELATED]]),
        mcar_test=_mcar_record(test) if test else None,
    ), test.notes if test else ()


def _mcar_record(test: McarTest) -> McarRecord:
    return cast(McarRecord, {name: getattr(test, name) for name in McarRecord.__annotations__})


def _patterns(cells: Cells, features: int) -> tuple[Patterns, list[int]]:
    """The patterns, most common first, and the features that have blanks."""
    anywhere = np.bitwise_or.reduce(cells.blanks, axis=0).astype("<u8").view(np.uint8)
    holed = np.flatnonzero(np.unpackbits(anywhere, bitorder="little")).tolist()
    if not holed:
        return Patterns(np.zeros((1, 0), bool), cells.rows.sum(keepdims=True), features), holed
    words = np.ascontiguousarray(cells.blanks)
    as_bytes = words.view(f"V{words.itemsize * words.shape[1]}")[:, 0]
    _, first, pattern = np.unique(as_bytes, return_index=True, return_inverse=True)
    rows = np.bincount(pattern, cells.rows)
    order = np.argsort(-rows, kind="stable")
    examples = cells.take(first[order])
    blank = np.empty((len(holed), len(rows)), bool)
    for flags, feature in zip(blank, holed, strict=True):
        flags[:] = examples.is_blank(feature)
    return Patterns(blank.T, rows[order], features - len(holed)), holed


def _columns(features: Sequence[str], holed: list[int], patterns: Patterns) -> pl.DataFrame:
    missing, influx, outflux = np.zeros((3, len(features)))
    outflux += 1 if holed else np.nan
    missing[holed] = patterns.missing()
    influx[holed], outflux[holed] = patterns.flux()
    table = Stack(PROFILE_SCHEMAS["columns"])
    figures = {"share": missing / patterns.rows.sum(), "influx": influx, "outflux": outflux}
    table.add(len(features), column=list(features), missing=missing.astype(int), **figures)
    return table.frame().sort("missing", descending=True, maintain_order=True)


def _common_patterns(patterns: Patterns, names: Sequence[str]) -> pl.DataFrame:
    blank, names_array = patterns.blank[:MOST_PATTERNS], np.array(names, dtype=object)
    listed = blank[np.cumsum(blank.sum(axis=1)) <= MOST_NAMES_IN_PATTERNS]
    columns = [names_array[flags].tolist() for flags in listed]
    rows = patterns.rows[: len(columns)].astype(int)
    return pl.DataFrame({"columns": columns, "rows": rows}, schema=PROFILE_SCHEMAS["patterns"])


def _dependence(
    data: Reading, attributes: Sequence[Attribute], features: Sequence[int], confidence: float
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each column's share of blanks in each group, and whether the groups or decisions differ."""
    shares, tests = Stack(PROFILE_SCHEMAS["by_group"]), Stack(PROFILE_SCHEMAS["dependence"])
    for against, names, codes in _splits(data, attributes) if features else ():
        blank_shares = _blank_shares(data, codes, max(len(names), 2), features)
        for feature, rates in zip(features, blank_shares, strict=True):
            column = data.roles.features[feature]
            tests.add(1, column=column, against=against, p_value=homogeneity_p_value(rates))
            figures = vars(rate_intervals(rates, confidence).take(np.arange(len(names))))
            shares.add(len(names), column=column, attribute=against, group=list(names), **figures)
    tested = tests.frame()
    adjusted = pl.Series("p_value", holm(tested["p_value"].to_numpy()), nan_to_null=True)
    return shares.frame(), tested.with_columns(adjusted)


def _blank_shares(
    data: Reading, of_keys: np.ndarray, groups: int, features: Sequence[int]
) -> Iterator[Rates]:
    cells = data.row_cells if data.roles.cluster else data.merged
    codes, flags = of_keys[cells.key], map(cells.is_blank, features)
    if data.roles.cluster:
        yield from clustered_shares(data.row_tally, codes, groups, flags)
        return
    plain = Tally(cells.rows, cells.weight, cells.weight_squared, data.tally.units)
    for is_blank in flags:
        tally, merged = merge_cells(replace(plain, decision=is_blank.astype(float)), codes)
        yield estimate_rates(tally, known_membership(merged, groups), _SHARE)


def _splits(
    data: Reading, attributes: Sequence[Attribute]
) -> Iterator[tuple[str, Sequence[str], np.ndarray]]:
    """Each way to split the rows, the groups to list for it, and its code for each key."""
    if data.decision:
        yield (
            data.decision.outcome.column,
            (),
            np.nan_to_num(data.decision.values, nan=-1).astype(int),
        )
    for attribute, groups in _sensitive_columns(attributes):
        yield attribute.name, groups.names, groups.codes


def _sensitive_columns(attributes: Sequence[Attribute]) -> Iterator[tuple[Attribute, Groups]]:
    for attribute in attributes:
        if attribute.groups is not None and len(attribute.parts) == 1:
            yield attribute, attribute.groups


def _correlations(
    data: Reading, attributes: Sequence[Attribute], features: Sequence[int]
) -> pl.DataFrame:
    table, cells = Stack(PROFILE_SCHEMAS["correlations"]), data.merged
    if not features:
        return table.frame()
    flags = [(data.roles.features[at], "blank", cells.is_blank(at)) for at in features]
    for attribute, groups in _sensitive_columns(attributes):
        codes, reference = groups.codes[cells.key], attribute.main.reference
        name = f"{attribute.name} = {groups.names[reference]}"
        flags.append((name, "reference", np.where(codes < 0, np.nan, codes == reference)))
    if data.decision:
        flags.append((data.decision.outcome.column, "outcome", data.decision.values[cells.key]))
    names, kinds, values = zip(*flags, strict=True)
    matrix = pairwise_correlations(np.array(values, float).T, cells.rows)
    for at, (name, kind) in enumerate(zip(names, kinds, strict=True), 1):
        later = {"second": list(names[at:]), "second_kind": list(kinds[at:])}
        pairs = matrix[at - 1, at:]
        table.add(len(pairs), first=name, first_kind=kind, correlation=pairs, **later)
    return table.frame()


def _tree(correlations: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    matrix, table = np.zeros((len(names), len(names))), Stack(PROFILE_SCHEMAS["tree"])
    if len(names) > 1:
        pairs = correlations.filter(second_kind="blank")["correlation"]
        matrix[np.triu_indices(len(names), 1)] = pairs
    for *branches, correlation in merges(matrix + matrix.T):
        left, right = ([[names[at] for at in branch]] for branch in branches)
        table.add(1, left=left, right=right, correlation=correlation)
    return table.frame()


def _markers(data: Reading) -> pl.DataFrame:
    met, totals = +data.scan.markers, dict[str, int]()
    for spelling, marker in merge_spellings(met).items():
        totals[marker] = totals.get(marker, 0) + met[spelling]
    ranked = sorted(totals.items(), key=lambda pair: (-pair[1], pair[0]))
    return pl.DataFrame(ranked, schema=PROFILE_SCHEMAS["markers"], orient="row")


def deletion_table(
    attributes: Sequence[Attribute], measures: Sequence[Measure], confidence: float
) -> pl.DataFrame:
    table = Stack(SCHEMAS["deletion_bias"])
    memberships = [
        membership for attribute in attributes for membership in attribute.memberships.values()
    ]
    for membership, measure in product(memberships, measures):
        tally, compared = membership.tally, membership.compared
        if membership.is_regression or not tally.in_subset("incomplete").any():
            continue
        keys = {"attribute": membership.attribute, "method": membership.method}
        biases = deletion_bias(tally, membership.matrix, measure, membership.reference, confidence)
        for contrast, bias in biases.items():
            figures = membership.pairs() | vars(bias.take(compared))
            table.add(len(compared), contrast=contrast, measure=measure.name, **keys, **figures)
    return table.frame()
