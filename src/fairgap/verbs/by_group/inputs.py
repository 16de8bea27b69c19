"""Arrays, lists, series and frames as the outcomes and groups of the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.core.errors import InputError, preview
from fairgap.measures.measure import Measure
from fairgap.measures.tally import Tally
from fairgap.table.columns.levels import cluster_codes, distinct_codes
from fairgap.table.formats.frames import check_aligned, to_series
from fairgap.table.groups import Groups, intersect, read_groups
from fairgap.table.outcomes import read_outcome
from fairgap.table.table import Table

# It has no rows, and knows how to read cells.
READER = Table("The input", pl.LazyFrame())
_PAIRS = ({0, 1}, {-1, 1})


@dataclass(frozen=True)
class Inputs:
    """`given` holds each argument that is one column, under its keyword."""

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
    ) -> "Inputs":
        single = {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight}
        single = {
            name: cells
            for name, cells in (single | {"cluster": cluster}).items()
            if cells is not None
        }
        tables = {
            "sensitive_features": _columns(sensitive_features, "sensitive_feature"),
            "control_features": _columns(control_features, "control_feature"),
            "features": _columns(features, "feature"),
        }
        if y_pred is None or not tables["sensitive_features"]:
            raise InputError("Give y_pred, and each row's group as sensitive_features.")
        single = {name: _one_column(cells) for name, cells in single.items()}
        parts = {keyword: next(iter(found.values())) for keyword, found in tables.items() if found}
        check_aligned(single | parts)
        for found in tables.values():
            check_aligned(found)
        if not len(single["y_pred"]):
            raise InputError("y_pred has no values.")
        return cls(
            {name: to_series(cells).alias(name) for name, cells in single.items()},
            *(
                [to_series(cells).alias(name) for name, cells in found.items()]
                for found in tables.values()
            ),
        )

    def favouring(self, value: Any) -> "Inputs":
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
            weight=None if weight is None else READER.weights(weight),
            cluster=None if cluster is None else cluster_codes(cluster, by_appearance=False),
        )
        if not tally.weight.any():
            raise InputError("sample_weight is 0 in every row.")
        return replace(tally, true_amount=self._amounts("y_true")) if any(amounts) else tally

    def groups(self, references: Any = None, *, checked: bool = False) -> list[Groups]:
        """For each sensitive column. `references` is one group, or a mapping by column."""
        names = [cells.name for cells in self.sensitive]
        if not isinstance(references, Mapping):
            references = {} if references is None else {names[0]: references}
        if strange := [name for name in references if name not in names]:
            raise InputError(f"reference names {preview(strange)}, not one of {preview(names)}.")
        found = [
            groups_in(cells, references.get(cells.name), checked=checked)
            for cells in self.sensitive
        ]
        if blank := [groups.attribute for groups in found if not groups.names]:
            raise InputError(f"{blank[0]!r} is blank in every row, so no group is known.")
        return found

    def crossed_groups(self) -> Groups:
        return crossed(self.groups())

    def _amounts(self, name: str) -> np.ndarray:
        cells = self.given[name]
        return READER.amounts(cells.cast(pl.Int8) if cells.dtype == pl.Boolean else cells)

    def _coded(self, name: str) -> np.ndarray:
        """1 where favourable, 0 where not, and NaN where blank."""
        cells = self.given[name]
        if cells.dtype == pl.Boolean or cells.dtype.is_numeric():
            values = cells.cast(pl.Float64).to_numpy()
            found = set(cells.drop_nulls().unique().to_list())
            if any(found <= pair for pair in _PAIRS) and self.favorable in (None, 1):
                return np.maximum(values, 0)
            if cells.dtype.is_float() and np.any(np.nan_to_num(values) % 1):
                raise InputError(
                    f"{name} holds scores, but this measure needs decisions. Apply a cut-off first."
                )
        labels = READER.labels(cells)
        named = [] if self.favorable is None else [self.favorable]
        found_labels = labels.drop_nulls().unique().to_list()
        # A fold's decisions may all be unfavourable.
        is_real = len(found_labels) == 1
        outcome = read_outcome(
            name, found_labels, named, flag="`pos_label`", is_real=lambda _: is_real
        )
        return outcome.code(labels)


def groups_in(cells: pl.Series, reference: Any = None, *, checked: bool = False) -> Groups:
    """Each distinct label is read once."""
    distinct, codes = distinct_codes(cells)
    table = Table(READER.name, distinct.to_frame().lazy())
    sizes = pl.Series(np.bincount(codes, minlength=len(distinct)))
    groups = read_groups(
        table, distinct, None if reference is None else str(reference), sizes, checked=checked
    )
    return replace(groups, codes=groups.codes[codes])


def crossed(parts: Sequence[Groups]) -> Groups:
    if not np.logical_and.reduce([part.codes >= 0 for part in parts]).any():
        raise InputError("No row has all the columns, so they cannot be crossed.")
    return intersect(parts) if len(parts) > 1 else parts[0]


def _columns(table: Any, stem: str) -> dict[str, Any]:
    """A frame, a mapping, a two-dimensional array or one column, by name."""
    if table is None or isinstance(table, Mapping):
        return {str(name): cells for name, cells in (table or {}).items()}
    if isinstance(table, str):
        raise InputError(f"{stem}s takes the column itself, and not its name.")
    if hasattr(table, "columns"):
        return {str(name): table[name] for name in getattr(table, "column_names", table.columns)}
    if _is_two_dimensional(table):
        columns = np.asarray(table, object if isinstance(table, list | tuple) else None).T
        return {f"{stem}_{at}": cells for at, cells in enumerate(columns)}
    return {str(getattr(table, "name", None) or f"{stem}_0"): table}


def _is_two_dimensional(table: Any) -> bool:
    if isinstance(table, list | tuple):
        return bool(table) and isinstance(table[0], list | tuple | np.ndarray)
    return getattr(table, "ndim", 1) == 2


def _one_column(cells: Any) -> Any:
    if hasattr(cells, "columns") or _is_two_dimensional(cells):
        first, *others = _columns(cells, "column").values()
        if others:
            raise InputError("Give one value for each row. From predict_proba, take [:, 1].")
        return first
    return cells
