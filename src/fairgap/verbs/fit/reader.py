"""Read rows to predict as training's were read, and notice when they are unlike those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.core import numbers
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, caution, count
from fairgap.learn.features import Features
from fairgap.learn.predictor import Predictor
from fairgap.learn.schema import OTHER, Feature
from fairgap.table.columns.blanks import DEFAULT_MARKERS, Blanks
from fairgap.table.columns.labels import label_key
from fairgap.table.columns.levels import level_codes
from fairgap.table.columns.ranges import parse_range, within
from fairgap.table.columns.recoding import recoded
from fairgap.table.table import Table

# A share has moved far if it differs by this much, and by this many standard errors.
_FAR, _SURE = 0.1, 4.0
# How far the share of a number's values below one of training's quantiles must move.
_FAR_QUANTILE = 0.25


@dataclass(frozen=True)
class Batch:
    features: Features
    # The features' cells as floats or text, with null for blanks.
    values: Sequence[pl.Series]
    # The true groups, for a rule that needs them.
    codes: np.ndarray | None


class BatchReader:
    """Encodes a table's batches for a model, and keeps count of what was blank or unfamiliar."""

    def __init__(self, predictor: Predictor, table: Table, reads_groups: bool = False) -> None:
        schema = predictor.schema
        self._predictor, self._table = predictor, _marked(predictor, table)
        self._groups = [named.column for named in schema.sensitive] if reads_groups else []
        self._rules = [rule for rule in schema.rules if rule not in table.rules]
        made = self._recoded(table.rows.clear().collect())
        self.names = _locate(made, schema.names, "was trained on")
        self._groups = _locate(made, self._groups, "must be told")
        self._drifts = list(map(_FeatureDrift, self.names, schema.features))

    def read(self, cells: pl.DataFrame) -> Batch:
        schema, table = self._predictor.schema, self._recoded(cells)
        cells = table.collect([*self.names, *self._groups]) if self._rules else cells
        values = [drift.read(table, cells[drift.name]) for drift in self._drifts]
        matrix = schema.encode(values)
        for drift, column, encoded in zip(self._drifts, values, matrix.T, strict=True):
            drift.count(column, encoded)
        groups = [cells[name] for name in self._groups]
        codes = group_codes(self._predictor, table, groups) if groups else None
        return Batch(Features(matrix, schema.widths), values, codes)

    def findings(self) -> Iterator[Finding]:
        for drift in self._drifts:
            yield from drift.findings(drift.feature.name == self._predictor.schema.score)

    def _recoded(self, cells: pl.DataFrame) -> Table:
        batch = replace(self._table, rows=cells.lazy())
        return recoded(batch, self._rules, only=[*self._predictor.schema.names, *self._groups])


def group_codes(predictor: Predictor, table: Table, columns: Sequence[pl.Series]) -> np.ndarray:
    """Each row's place among the groups of training, or -1 where it is blank."""
    names, parts = predictor.group_names, []
    ranges = [named.reference for named in predictor.schema.sensitive]
    for place, cells in enumerate(columns):
        labels = table.labels(cells)
        if place < len(ranges) and (limits := parse_range(ranges[place] or "")):
            sides = {True: ranges[place], False: f"outside {ranges[place]}"}
            labels = within(table, cells, limits).replace_strict(sides, return_dtype=pl.String)
        parts.append(pl.lit(labels))
    labels = pl.select(pl.concat_str(parts, separator=" & ")).to_series()
    codes = level_codes(labels, names)
    if len(unseen := labels.filter(codes == len(names)).unique(maintain_order=True)):
        raise InputError(
            f"The model was trained on the groups {preview(names)}, and has no rule for "
            f"{preview(unseen)}. Refit it with them, or leave their group blank."
        )
    return codes


class _FeatureDrift:
    """What one feature has held so far."""

    def __init__(self, name: str, feature: Feature) -> None:
        self.name, self.feature = name, feature
        self._rows = self._blank = 0
        self._below = np.zeros(len(feature.spread.cuts) if feature.spread else 0)
        # For each kind of unfamiliar cell, how many there were and the first.
        self._odd: dict[str, tuple[int, str]] = {}

    def read(self, table: Table, cells: pl.Series) -> pl.Series:
        values = self.feature.read(table, cells)
        if self.feature.levels is None and values.has_nulls():
            self._note("unreadable", table.labels(cells.filter(values.is_null())).drop_nulls())
        return values

    def count(self, values: pl.Series, encoded: np.ndarray) -> None:
        self._rows += len(values)
        self._blank += values.null_count()
        if self.feature.levels is not None:
            self._note("other", values.filter(encoded == OTHER))
        elif spread := self.feature.spread:
            present = values.drop_nulls()
            self._below += np.array([(present <= cut).sum() for cut in spread.cuts], int)
            far = present.filter(~present.is_between(spread.lowest, spread.highest))
            self._note("far", self.feature.as_text(far))

    def findings(self, is_score: bool) -> Iterator[Finding]:
        name, feature, rows, blank = self.name, self.feature, self._rows, self._blank
        if "unreadable" in self._odd:
            cells, example = self._odd["unreadable"]
            text = (
                f"{name!r} held {feature.type.kind}s in training. {count(cells, 'cell')} with "
                f"something else, such as {example}, counted as blank."
            )
            yield caution("not_a_number", text, column=name, rows=cells)
        if is_score and blank and not feature.blank_share:
            text = f"{name!r} is blank in {count(blank, 'row')}. The median score stood in."
            yield caution("blank_score", text, column=name, rows=blank)
        elif _moved(blank, feature.blank_share, rows):
            text = (
                f"{name!r} is blank in {blank / rows:.0%} of rows, against "
                f"{feature.blank_share:.0%} in training. The bound may not hold here."
            )
            yield caution("blanks_shifted", text, column=name, rows=blank)
        other, example = self._odd.get("other", (0, ""))
        more = other > feature.other_share * rows
        if more and (not feature.other_share or _moved(other, feature.other_share, rows)):
            text = (
                f"{name!r} has a level that the model does not know, such as {example}, in "
                f"{count(other, 'row')}."
            )
            yield caution("unseen_levels", text, column=name, rows=other)
        if shift := self._shift():
            text = f"{name!r} has moved far from training: {shift}. Is it in the same units?"
            yield caution("values_shifted", f"{text} The bound may not hold here.", column=name)

    def _shift(self) -> str | None:
        spread, present = self.feature.spread, self._rows - self._blank
        if not (spread and present):
            return None
        (far, example), expected = self._odd.get("far", (0, "")), spread.far_share * present
        if far > 3 * expected + _SURE * expected**0.5:
            return f"it is far outside the usual range in {count(far, 'row')}, as with {example}"
        widest = int(abs(self._below / present - spread.shares).argmax())
        if not _moved(self._below[widest], spread.shares[widest], present, _FAR_QUANTILE):
            return None
        cut = self.feature.as_text(pl.Series([spread.cuts[widest]]))[0]
        now, then = map(
            numbers.percent, (1 - self._below[widest] / present, 1 - spread.shares[widest])
        )
        return f"{now} of its values are above {cut}, against {then} then"

    def _note(self, kind: str, cells: pl.Series) -> None:
        if len(cells):
            before, example = self._odd.get(kind, (0, preview(cells[:1])))
            self._odd[kind] = before + len(cells), example


def _moved(observed: float, expected: float, rows: int, far: float = _FAR) -> bool:
    # The floor keeps one person's blank from counting as a shift.
    noise = np.sqrt(max(expected * (1 - expected), 0.1) / max(rows, 1))
    return bool(rows and abs(observed / rows - expected) > max(far, _SURE * noise))


def _locate(table: Table, names: list[str], need: str) -> list[str]:
    """The table's names for these columns, whatever their case, spacing and order."""
    present = set(map(label_key, [*table.columns, *table.ambiguous]))
    if absent := [name for name in names if label_key(name) not in present]:
        raise InputError(
            f"{table.name} lacks {preview(absent)}, which the model {need}; it has "
            f"{preview(table.columns)}. Add what is missing, blank if need be."
        )
    return [table.find(name) for name in names]


def _marked(predictor: Predictor, table: Table) -> Table:
    """The table with training's markers for blanks, as changed by any declared for it."""
    schema, defaults, markers = predictor.schema, set(map(label_key, DEFAULT_MARKERS)), {}
    spelled = {label_key(name): name for name in table.columns}
    trained = {**schema.markers, **{feature.name: feature.markers for feature in schema.features}}
    for column, known in trained.items():
        name = column if column in table.schema else spelled.get(label_key(column), column)
        declared = {label_key(marker): marker for marker in table.blanks.markers(name)}
        kept = defaults - set(declared)
        added = [marker for key, marker in declared.items() if key not in defaults]
        markers[name] = (*(m for m in known if label_key(m) not in kept), *added)
    others = {name: table.blanks.markers(name) for name in table.columns}
    return replace(table, blanks=Blanks((), others | markers))
