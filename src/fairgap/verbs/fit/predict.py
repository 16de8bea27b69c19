"""Add a model's predictions to a table, one batch at a time."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairgap.core.errors import InputError, preview
from fairgap.core.progress import track
from fairgap.learn.predictor import Predictor
from fairgap.learn.reasons import find_reasons
from fairgap.table.columns.labels import label_key
from fairgap.table.table import Table
from fairgap.verbs.fit.reader import Batch, BatchReader

# Predicting is slower than reading, so Polars always holds a full queue of batches.
_BATCH_CELLS = 1_600_000
_REASONS = {
    "row": pl.Int64,
    "rank": pl.Int64,
    "feature": pl.String,
    "value": pl.String,
    "typical": pl.String,
    "gain": pl.Float64,
}


@dataclass(frozen=True)
class AddedColumns:
    """The columns that go after the table's own."""

    scores: bool = False
    reasons: int = 0
    prefix: str = ""

    @property
    def names(self) -> list[str]:
        scores = ["risk", "fair_score"] if self.scores else []
        reasons = [f"reason_{rank + 1}" for rank in range(self.reasons)]
        return [self.prefix + name for name in ("prediction", *scores, *reasons)]

    def columns(self, predictor: Predictor, batch: Batch) -> list[pl.Series]:
        risk, score = np.empty((2, 0))
        if len(batch.features):
            risk, score = predictor.rule.apply(batch.features, batch.codes)
        columns = [pl.Series(predictor.classes.tolist()).gather(predictor.class_of(score))]
        if self.scores:
            columns += [pl.Series(risk), pl.Series(score)]
        if self.reasons:
            blank = pl.when(pl.col("value").is_null()).then(pl.lit(" (blank)")).fill_null("")
            reasons = reason_frame(predictor, batch, self.reasons)
            reasons = reasons.with_columns(pl.col("feature") + blank)
            for rank in range(1, self.reasons + 1):
                ranked = reasons.filter(rank=rank)
                empty = pl.repeat(None, len(score), dtype=pl.String, eager=True)
                columns.append(empty.scatter(ranked["row"], ranked["feature"]))
        return [column.alias(name) for column, name in zip(columns, self.names, strict=True)]


def with_predictions(
    predictor: Predictor, table: Table, added: AddedColumns
) -> Iterator[pl.DataFrame]:
    """The table's own cells, unchanged, followed by the `added`. Warns at the end."""
    keys = set(map(label_key, added.names))
    if taken := [name for name in table.columns if label_key(name) in keys]:
        raise InputError(
            f"{table.name} already has {preview(taken)}. Keep both with a prefix for the new "
            "columns, such as --prefix new_."
        )
    is_told = predictor.rule.true_groups is not None
    if is_told and not predictor.schema.sensitive:
        raise InputError(
            "This model needs each row's true group, and does not know its column. In Python, "
            "call fairgap.load(...).predict(X, sensitive_features=z)."
        )
    reader = BatchReader(predictor, table, is_told)
    for cells in track(_at_least_one(table), "Predicting"):
        yield cells.hstack(added.columns(predictor, reader.read(cells)))
    for finding in (*table.notes, *reader.findings()):
        warnings.warn(finding.text, stacklevel=2)


def reason_frame(predictor: Predictor, batch: Batch, most: int) -> pl.DataFrame:
    """A record for each reason, as `FairClassifier.reasons` describes them."""
    schema, parts = predictor.schema, [pl.DataFrame(schema=_REASONS)]
    if schema.typical is None:
        raise InputError("This model's file is of format 1, which cannot give reasons. Refit it.")
    if not len(batch.features):
        return parts[0]
    reasons = find_reasons(predictor, batch.features, batch.codes, most)
    for place in np.unique(reasons.features).tolist():
        feature, cited = schema.features[place], reasons.features == place
        part = pl.select(
            row=reasons.rows[cited],
            rank=reasons.ranks[cited] + 1,
            feature=pl.lit(feature.name),
            value=feature.as_text(batch.values[place].gather(reasons.rows[cited])),
            typical=pl.lit(feature.decode(schema.typical[place]), pl.String),
            gain=reasons.gains[cited],
        )
        parts.append(part)
    return pl.concat(parts).sort("row", "rank")


def _at_least_one(table: Table) -> Iterator[pl.DataFrame]:
    """The batches. A table with no row still gets its header."""
    batches = (cells for cells in table.batches(cells=_BATCH_CELLS) if cells.height)
    yield next(batches, pl.DataFrame(schema=table.schema))
    yield from batches
