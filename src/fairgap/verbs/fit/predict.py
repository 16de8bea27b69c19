"""Read rows as training's were read, notice when they are unlike those, and add predictions."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.core import numbers
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, caution, count
from fairgap.core.progress import track
from fairgap.learn.features import OTHER, Feature, Features
from fairgap.learn.predictor import Predictor
from fairgap.learn.reasons import find_reasons
from fairgap.table.columns.blanks import DEFAULT_MARKERS, Blanks
from fairgap.table.columns.computing import recomputed
from fairgap.table.columns.conditions import parse_range, within
from fairgap.table.columns.labels import label_key, level_codes
from fairgap.table.columns.recoding import recoded
from fairgap.table.formats.frames import to_polars
from fairgap.table.table import Table

# A share has moved far if it differs by this much, and by this many standard errors.
_FAR, _SURE = 0.1, 4.0
# How far the share of a number's values below one of training's quantiles must move.
_FAR_QUANTILE = 0.25
# So few far values are no drift, if training had some as far.
_FEW_FAR = 3

# Predicting is slower than reading, so Polars always holds a full queue of batches.
_BATCH_CELLS = 1_600_000
_REASONS = {
    "row": pl.Int64,
    "rank": pl.Int64,
    "feature": pl.String,
    "value": pl.String,
    "typical": pl.String,
    "gain": pl.Float64,
    "weight": pl.Float64,
    "reverses": pl.Boolean,
    "through_correction": pl.Boolean,
}


@dataclass(frozen=True)
class Batch:
    features: Features
    # The features' cells as floats or text, with null for blanks.
    values: Sequence[pl.Series]
    # The true groups, for a rule that needs them.
    codes: np.ndarray | None

    @property
    def lacks_score(self) -> pl.Series:
        """For a model on a score, which is its last feature: the rows with no usable one."""
        return self.values[-1].is_null()


class BatchReader:
    """Encodes a table's batches for a model, and keeps count of what was blank or unfamiliar."""

    def __init__(self, predictor: Predictor, table: Table, reads_groups: bool = False) -> None:
        schema = predictor.schema
        self._predictor, self._table = predictor, _marked(predictor, table)
        self._groups = [named.column for named in schema.sensitive] if reads_groups else []
        self._rules = [rule for rule in schema.rules if rule not in table.rules]
        self._computed = [column for column in schema.computed if column.name not in table.computed]
        # For each input of a formula, how many cells could not be read and the first.
        self._unread: dict[str, tuple[int, str]] = {}
        made = self._recoded(table.rows.clear().collect())
        self.names = _locate(made, schema.names, "was trained on")
        self._groups = _locate(made, self._groups, "must be told")
        self._drifts = list(map(_FeatureDrift, self.names, schema.features))

    def read(self, cells: pl.DataFrame) -> Batch:
        schema, table = self._predictor.schema, self._recoded(cells)
        if self._rules or self._computed:
            cells = table.collect([*self.names, *self._groups])
        values = [drift.read(table, cells[drift.name]) for drift in self._drifts]
        matrix = schema.encode(values)
        for drift, column, encoded in zip(self._drifts, values, matrix.T, strict=True):
            drift.count(column, encoded)
        groups = [cells[name] for name in self._groups]
        codes = group_codes(self._predictor, table, groups) if groups else None
        return Batch(Features(matrix, schema.widths), values, codes)

    def findings(self) -> Iterator[Finding]:
        schema = self._predictor.schema
        for name, (cells, example) in self._unread.items():
            text = (
                f"The model computes from {name!r}. {count(cells, 'cell')} unlike training's, "
                f"such as {example}, counted as blank."
            )
            yield caution("not_a_number", text, column=name, rows=cells)
        for drift in self._drifts:
            yield from drift.findings(drift.feature.name == schema.score, schema.needs_score)

    def _recoded(self, cells: pl.DataFrame) -> Table:
        batch = replace(self._table, rows=cells.lazy(), rewrites=())
        wanted = [*self._predictor.schema.names, *self._groups]
        batch, unread = recomputed(batch, self._computed, self._rules, wanted)
        for name, odd in unread.items():
            before, example = self._unread.get(name, (0, preview(odd[:1])))
            self._unread[name] = before + len(odd), example
        return recoded(batch, self._rules, only=wanted)


def group_codes(predictor: Predictor, table: Table, columns: Sequence[pl.Series]) -> np.ndarray:
    """Each row's place among the groups of training, or -1 where it is blank."""
    names, parts = predictor.group_names, []
    table = replace(table, whole_ages=predictor.schema.whole_ages)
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
            unseen = (
                far.filter(~far.is_between(spread.extent[0], spread.extent[-1]))
                if spread.extent
                else far
            )
            self._note("unseen", self.feature.as_text(unseen))

    def findings(self, is_score: bool, needs_score: bool) -> Iterator[Finding]:
        name, feature, rows, blank = self.name, self.feature, self._rows, self._blank
        if "unreadable" in self._odd:
            cells, example = self._odd["unreadable"]
            text = (
                f"{name!r} held {feature.type.kind}s in training. {count(cells, 'cell')} with "
                f"something else, such as {example}, counted as blank."
            )
            yield caution("not_a_number", text, column=name, rows=cells)
        if is_score and blank and not feature.blank_share:
            text = f"{name!r} is blank or unreadable in {count(blank, 'row')}. " + (
                "No decision was made there."
                if needs_score
                else "The median score stood in, so do not act on those decisions."
            )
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
        allowed = 0 if "unseen" in self._odd else _FEW_FAR
        if far > max(3 * expected + _SURE * expected**0.5, allowed):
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
    return replace(table, blanks=Blanks((), others | markers), whole_ages=schema.whole_ages)


@dataclass(frozen=True)
class AddedColumns:
    """The columns that go after the table's own."""

    scores: bool = False
    reasons: int = 0
    prefix: str = ""
    # Every model on a score gets the mark, whatever its rows, so that a script can rely on it.
    marks_score: bool = False

    @property
    def names(self) -> list[str]:
        scores = ["risk", "fair_score"] if self.scores else []
        reasons = [f"reason_{rank + 1}" for rank in range(self.reasons)]
        mark = ["score_missing"] if self.marks_score else []
        return [self.prefix + name for name in ("prediction", *scores, *reasons, *mark)]

    def columns(self, predictor: Predictor, batch: Batch) -> list[pl.Series]:
        risk, score = np.empty((2, 0))
        if len(batch.features):
            risk, score = predictor.rule.apply(batch.features, batch.codes)
        columns = [pl.Series(predictor.classes.tolist()).gather(predictor.class_of(score))]
        if self.scores:
            columns += [pl.Series(risk), pl.Series(score)]
        if self.reasons:
            blank = pl.when(pl.col("value").is_null()).then(pl.lit(" (blank)")).fill_null("")
            through = pl.when("through_correction").then(pl.lit(" (correction for fairness)"))
            reasons = reason_frame(predictor, batch, self.reasons)
            reasons = reasons.with_columns(pl.col("feature") + blank + through.fill_null(""))
            for rank in range(1, self.reasons + 1):
                ranked = reasons.filter(rank=rank)
                empty = pl.repeat(None, len(score), dtype=pl.String, eager=True)
                columns.append(empty.scatter(ranked["row"], ranked["feature"]))
        if predictor.schema.needs_score:
            columns = [column.set(batch.lacks_score, None) for column in columns]
        if self.marks_score:
            columns.append(batch.lacks_score)
        return [column.alias(name) for column, name in zip(columns, self.names, strict=True)]


def with_predictions(
    predictor: Predictor, table: Table, added: AddedColumns
) -> Iterator[pl.DataFrame]:
    """The table's own cells, unchanged, followed by the `added` ones. Warns at the end."""
    keys = set(map(label_key, added.names))
    if taken := [name for name in table.columns if label_key(name) in keys]:
        raise InputError(
            f"{table.name} already has {preview(taken)}. Keep both with a prefix for the new "
            "columns, such as --prefix new_."
        )
    has_groups = predictor.rule.true_groups is not None
    if has_groups and not predictor.schema.sensitive:
        raise InputError(
            "This model needs each row's true group, and does not know its column. In Python, "
            "call fairgap.load(...).predict(X, sensitive_features=z)."
        )
    reader = BatchReader(predictor, table, has_groups)
    for given, cells in track(_at_least_one(table), "Predicting"):
        yield given.hstack(added.columns(predictor, reader.read(cells)))
    findings = (*table.notes, *reader.findings())
    for finding in sorted(findings, key=lambda finding: finding.code != "blank_score"):
        where = f" See the column {added.names[-1]!r}." if finding.code == "blank_score" else ""
        warnings.warn(finding.text + where, stacklevel=2)


def reason_frame(predictor: Predictor, batch: Batch, most: int) -> pl.DataFrame:
    """A record for each reason, as `FairClassifier.reasons` describes them."""
    if not len(batch.features):
        return pl.DataFrame(schema=_REASONS)
    schema, reasons = predictor.schema, find_reasons(predictor, batch.features, batch.codes, most)
    names = [*schema.names, " & ".join(named.column for named in schema.sensitive) or "group"]
    values, typical = (pl.Series(dtype=pl.String).clear(len(reasons.rows)) for _ in range(2))
    for place in np.unique(reasons.features).tolist():
        cited = np.flatnonzero(reasons.features == place)
        rows, compared = reasons.rows[cited], reasons.compared[cited]
        if batch.codes is not None and place == len(schema.features):
            groups = pl.Series([*predictor.group_names, None], dtype=pl.String)
            own, other = groups.gather(batch.codes[rows]), groups.gather(compared.astype(int))
        else:
            feature = schema.features[place]
            own, other = feature.as_text(batch.values[place].gather(rows)), feature.decode(compared)
        values.scatter(cited, own)
        typical.scatter(cited, other)
    columns: list[Any] = [reasons.rows, reasons.ranks + 1, pl.Series(names)[reasons.features]]
    columns += [values, typical, reasons.gains, reasons.weights]
    columns += [reasons.reverses, reasons.through_correction]
    return pl.DataFrame(dict(zip(_REASONS, columns, strict=True)), schema=_REASONS)


def index_labels(X: Any) -> pl.Series:
    """A pandas frame's index, as a struct if it has several levels."""
    names = [str(name) for name in X.index.names]
    if None in X.index.names or len(set(names)) < len(names):
        names = [f"level_{place}" for place in range(len(names))]
    levels = X.index.to_frame(index=False, name=names if len(names) > 1 else names[0])
    labels = to_polars(levels)
    return labels.to_struct() if labels.width > 1 else labels.to_series()


def _at_least_one(table: Table) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """The batches, as given and as recoded. A table with no row still gets its header."""
    batches = (pair for pair in table.batches_as_given(_BATCH_CELLS) if pair[0].height)
    empty = pl.DataFrame(schema=table.schema)
    yield next(batches, (empty, empty))
    yield from batches
