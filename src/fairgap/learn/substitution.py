"""Score rows with some values replaced, and choose the values to put in their place."""

import re
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from fairgap.learn.features import FIRST_LEVEL, OTHER, Features, Schema
from fairgap.learn.leaf_tables import read_trees
from fairgap.learn.models import Average, Layers, Trees
from fairgap.learn.predictor import Predictor

_COMMON_LEVELS = 16
_CELLS_AT_ONCE = 1_000_000
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_NORMAL_QUANTILES = np.array([-1.64, -0.67, 0, 0.67, 1.64])


def typical_values(features: Features, weight: np.ndarray) -> np.ndarray:
    """Each feature's median or commonest level. That may be a blank."""
    typical = []
    for values, width in zip(features.matrix.T, features.widths, strict=True):
        blank = np.isnan(values)
        if width:
            totals = np.bincount(values.astype(int), weight, width)
            # The rare levels are many values, and not one.
            totals[OTHER] *= 1e-12
            typical.append(float(totals.argmax()))
        elif weight @ blank > weight.sum() / 2:
            typical.append(np.nan)
        else:
            present = values[~blank]
            typical.append(np.quantile(present, 0.5, weights=weight[~blank], method="inverted_cdf"))
    return np.array(typical, float)


def usual_values(schema: Schema, rule: Any) -> np.ndarray:
    """Values × features: the typical one, then the commonest levels or some quantiles.

    The typical value fills the rest of a short column.
    """
    columns = []
    for place, feature in enumerate(schema.features):
        if feature.levels is not None:
            values = FIRST_LEVEL + np.arange(min(len(feature.levels), _COMMON_LEVELS))
            middle = values[0] if len(values) else OTHER
        else:
            known = schema.typical is not None
            cuts = feature.spread.cuts if feature.spread else ()
            values = np.array(cuts) if known else _implied_quantiles(rule.risk, schema, place)
            middle = np.median(values) if len(values) else np.nan
            middle = middle if feature.fill is None else feature.fill
        typical = middle if schema.typical is None else schema.typical[place]
        columns.append(np.array([typical, *dict.fromkeys(values)], float))
    size = max(map(len, columns))
    return np.array([[*column, *[column[0]] * (size - len(column))] for column in columns]).T


def _implied_quantiles(model: Any, schema: Schema, place: int) -> np.ndarray:
    """Format 1 kept no quantiles, but its models' cut points and scales show where values lay."""
    model = model.models[0] if isinstance(model, Average) else model
    if isinstance(model, Layers):
        number, expansion = schema.widths[:place].count(0), model.expansion
        return expansion.centre[number] + expansion.scale[number] * _NORMAL_QUANTILES
    assert isinstance(model, Trees)
    cuts = {
        float(cut)
        for tree in read_trees(model.booster.model_to_string())[1]
        for column, cut in zip(
            tree.get("split_feature", "").split(), tree.get("threshold", "").split(), strict=True
        )
        # A split that only sets blanks apart has a cut beyond every number.
        if int(column) == place and abs(float(cut)) < 1e300
    }
    return np.quantile(list(cuts), _QUANTILES) if cuts else np.empty(0)


def as_given(training: Features, values: np.ndarray, names: list[str]) -> Any:
    """Encoded `values` in the user's own form. Each cell is found alone, so no row is kept."""
    rows = np.zeros(values.shape, int)
    for (row, column), value in np.ndenumerate(values):
        cells = training.matrix[:, column]
        distance = ~np.isnan(cells) if np.isnan(value) else abs(cells - value)
        rows[row, column] = np.nanargmin(distance)
    return mixed(training.given, rows, names)


def mixed(given: Any, rows: np.ndarray, names: list[str]) -> Any:
    """New rows, whose every cell comes from the row of `given` that `rows` holds in its place."""
    frame = _frame(given)
    size, width = np.shape(given) if frame is None else frame.shape
    # A column that is no feature holds one value, each from another row.
    sources = np.tile(np.arange(width) % size, (len(rows), 1))
    for feature, name in enumerate(names):
        sources[:, _place(frame, name, feature)] = rows[:, feature]
    if frame is None:
        return np.take_along_axis(np.asarray(given), sources, axis=0)
    cells = [column[sources[:, place]] for place, column in enumerate(frame.iter_columns())]
    return nw.maybe_reset_index(frame[sources[:, 0]]).with_columns(cells).to_native()


def outputs(predictor: Predictor, features: Features, codes: np.ndarray | None) -> np.ndarray:
    """2 × rows: the fair score, and the risk as 2·P(y=1 | x) − 1."""
    risk, score = predictor.rule.apply(features, codes)
    return np.array([score, 2 * risk - 1])


def substituted(
    predictor: Predictor,
    base: Features,
    rows: np.ndarray,
    donor: Features,
    donor_rows: np.ndarray,
    columns: np.ndarray,
    codes: np.ndarray | None,
) -> np.ndarray:
    """The `outputs` of trials: in each, a row of `base` takes one column from a row of `donor`."""
    results = np.empty((2, len(rows)))
    if base.given is None:
        step = _CELLS_AT_ONCE // len(base.widths) + 1
        parts: list[Any] = [slice(start, start + step) for start in range(0, len(rows), step)]
    else:
        parts = [np.flatnonzero(columns == column) for column in np.unique(columns)]
    for part in parts:
        trials, changed, sources = base.take(rows[part]), columns[part], donor_rows[part]
        trials.matrix[np.arange(len(trials)), changed] = donor.matrix[sources, changed]
        trials = _also_as_given(predictor, trials, donor, sources, changed[:1])
        results[:, part] = outputs(predictor, trials, None if codes is None else codes[part])
    return results


def made_typical(
    predictor: Predictor,
    people: Features,
    usual: Features,
    changed: np.ndarray,
    codes: np.ndarray | None,
) -> np.ndarray:
    """The fair scores of `people`, with typical values in all the cells marked as `changed`."""
    scores = np.empty(len(people))
    people = replace(people, matrix=np.where(changed, usual.matrix[0], people.matrix))
    # Rows in the user's own form change a whole column at a time.
    kinds = np.zeros(len(people), int)
    if people.given is not None:
        kinds = np.unique(changed, axis=0, return_inverse=True)[1].ravel()
    for kind in np.unique(kinds):
        rows = np.flatnonzero(kinds == kind)
        trials, top = people.take(rows), np.zeros_like(rows)
        trials = _also_as_given(predictor, trials, usual, top, np.flatnonzero(changed[rows[0]]))
        scores[rows] = outputs(predictor, trials, None if codes is None else codes[rows])[0]
    return scores


def _also_as_given(
    predictor: Predictor, trials: Features, donor: Features, rows: np.ndarray, columns: np.ndarray
) -> Features:
    """Repeat a change of some `columns` in the user's own form, which their model then scores."""
    given = trials.given
    for feature in () if given is None else columns.tolist():
        given = _with_cells(given, donor.given, rows, predictor.schema.names[feature], feature)
    if predictor.scorer:
        trials.matrix[:, -1] = predictor.scorer(given)
    return replace(trials, given=given)


def _with_cells(given: Any, donor: Any, rows: np.ndarray, name: str, feature: int) -> Any:
    frame, source = _frame(given), _frame(donor)
    place, origin = _place(frame, name, feature), _place(source, name, feature)
    cells: Any = np.asarray(donor)[rows, origin] if source is None else source[:, origin][rows]
    if frame is None:
        array, cells = np.asarray(given), np.asarray(cells)
        array = array.astype(np.result_type(array, cells))
        array[:, place] = cells
        return array
    if source is None:
        cells = nw.new_series("cells", cells.tolist(), backend=frame.implementation)
    elif source.implementation != frame.implementation:
        cells = nw.from_arrow(cells.to_frame(), backend=frame.implementation)[:, 0]
    return frame.with_columns(cells.alias(frame.columns[place])).to_native()


def _frame(given: Any) -> Any:
    is_frame = nw.dependencies.is_into_dataframe(given)
    return nw.from_native(given, eager_only=True) if is_frame else None


def _place(frame: Any, name: str, feature: int) -> int:
    """A feature's column. An unnamed table's features are called after their places."""
    if frame is not None and name in frame.columns:
        return int(frame.columns.index(name))
    return int(name[1:]) if re.fullmatch(r"x\d+", name) else feature
