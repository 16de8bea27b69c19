"""Arrays, lists, series and frames as the outcomes and groups of the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.core.errors import InputError, preview
from fairgap.measures.measure import Measure
from fairgap.measures.tally import Tally
from fairgap.table.arrays import as_columns, check_aligned, one_column
from fairgap.table.columns.labels import cluster_codes, distinct_codes
from fairgap.table.groups import Groups, intersect, read_groups
from fairgap.table.outcomes import read_outcome
from fairgap.table.table import Table

# It has no rows, and knows how to read cells.
CELL_READER = Table("The input", pl.LazyFrame())
_REQUIRED = "Give y_pred, and each row's group as sensitive_features."
_PAIRS = ({0, 1}, {-1, 1})


@dataclass(frozen=True)
class MetricInputs:
    """A metric's arguments. `given` holds those that are one column, under their keywords."""

    given: Mapping[str, pl.Series]
    sensitive: Sequence[pl.Series]
    controls: Sequence[pl.Series]
    features: Sequence[pl.Series]
    favorable: Any = None

    @classmethod
    def of(
        cls,
        y_true: Any,
        y_pred: Any,
        sensitive_features: Any,
        sample_weight: Any = None,
        cluster: Any = None,
        control_features: Any = None,
        features: Any = None,
    ) -> "MetricInputs":
        single = {
            "y_pred": y_pred,
            "y_true": y_true,
            "sample_weight": sample_weight,
            "cluster": cluster,
        }
        tables = {
            "sensitive_features": sensitive_features,
            "control_features": control_features,
            "features": features,
        }
        if y_pred is None or sensitive_features is None:
            raise InputError(_REQUIRED)
        # A mapping's columns are checked against each other when it is read.
        first_columns = {
            keyword: next(iter(table.values()), None) if isinstance(table, Mapping) else table
            for keyword, table in tables.items()
        }
        check_aligned(**single, **first_columns)
        given = {
            keyword: one_column(cells, keyword, "From predict_proba, take [:, 1].").alias(keyword)
            for keyword, cells in single.items()
            if cells is not None
        }
        sensitive, controls, others = (
            [] if table is None else as_columns(table, f"{keyword[:-1]}_0", f"{keyword[:-1]}_")
            for keyword, table in tables.items()
        )
        if not sensitive:
            raise InputError(_REQUIRED)
        if not len(given["y_pred"]):
            raise InputError("y_pred has no values.")
        return cls(given, sensitive, controls, others)

    def favouring(self, value: Any) -> "MetricInputs":
        return replace(self, favorable=value)

    def tally(self, measures: Sequence[Measure]) -> Tally:
        """`y_pred` is read as decisions, as scores or as both: whatever the measures need."""
        needs = {role for measure in measures for role in measure.needs}
        amounts = [measure.truth_is_amount for measure in measures if "truth" in measure.needs]
        if amounts and "y_true" not in self.given:
            raise InputError("These measures need y_true.")
        weight, cluster = self.given.get("sample_weight"), self.given.get("cluster")
        rows = len(self.given["y_pred"])
        tally = Tally.of_rows(
            decision=self._coded("y_pred") if "decision" in needs else None,
            truth=None if all(amounts) else self._coded("y_true"),
            score=self._amounts("y_pred") if "score" in needs else None if needs else np.ones(rows),
            weight=None if weight is None else CELL_READER.weights(weight),
            cluster=None if cluster is None else cluster_codes(cluster, by_appearance=False),
        )
        if not tally.weight.any():
            raise InputError("sample_weight is 0 in every row.")
        return replace(tally, true_amount=self._amounts("y_true")) if any(amounts) else tally

    def groups(self, references: Any = None) -> list[Groups]:
        """Each sensitive column's groups. `references` is one group, or a mapping by column."""
        names = [cells.name for cells in self.sensitive]
        if not isinstance(references, Mapping):
            references = {} if references is None else {names[0]: references}
        if strange := [name for name in references if name not in names]:
            raise InputError(f"reference names {preview(strange)}, not one of {preview(names)}.")
        attributes = [groups_in(cells, references.get(cells.name)) for cells in self.sensitive]
        if blank := [groups.attribute for groups in attributes if not groups.names]:
            raise InputError(f"{blank[0]!r} is blank in every row, so no group is known.")
        return attributes

    def crossed_groups(self) -> Groups:
        return crossed(self.groups())

    def _amounts(self, name: str) -> np.ndarray:
        cells = self.given[name]
        return CELL_READER.amounts(cells.cast(pl.Int8) if cells.dtype == pl.Boolean else cells)

    def _coded(self, name: str) -> np.ndarray:
        """1 where favourable, 0 where not, and NaN where blank."""
        cells = self.given[name]
        if cells.dtype == pl.Boolean or cells.dtype.is_numeric():
            values = cells.cast(pl.Float64).to_numpy()
            distinct = set(cells.drop_nulls().unique().to_list())
            if any(distinct <= pair for pair in _PAIRS) and self.favorable in (None, 1):
                return np.maximum(values, 0)
            if cells.dtype.is_float() and np.any(np.nan_to_num(values) % 1):
                raise InputError(
                    f"{name} holds scores, but this measure needs decisions. Apply a cut-off first."
                )
        labels = CELL_READER.labels(cells)
        named = [] if self.favorable is None else [self.favorable]
        distinct_labels = labels.drop_nulls().unique().to_list()
        # A fold's decisions may all be unfavourable.
        is_real = len(distinct_labels) == 1
        outcome = read_outcome(
            name, distinct_labels, named, flag="`pos_label`", is_real=lambda _: is_real
        )
        return outcome.code(labels)


def groups_in(cells: pl.Series, reference: Any = None) -> Groups:
    """The groups of one column. For speed, each distinct label is read once."""
    distinct, codes = distinct_codes(cells)
    table = Table(CELL_READER.name, distinct.to_frame().lazy())
    sizes = pl.Series(np.bincount(codes, minlength=len(distinct)))
    named = None if reference is None else str(reference)
    groups = read_groups(table, distinct, named, sizes, as_given=True)
    return replace(groups, codes=groups.codes[codes])


def crossed(parts: Sequence[Groups]) -> Groups:
    if not np.logical_and.reduce([part.codes >= 0 for part in parts]).any():
        raise InputError("No row has all the columns, so they cannot be crossed.")
    return intersect(parts) if len(parts) > 1 else parts[0]
