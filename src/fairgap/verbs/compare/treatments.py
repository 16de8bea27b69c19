"""Fit one treatment on a split's training rows, and apply it to both sides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import polars as pl
from scipy.sparse import issparse
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from fairgap.core.errors import InputError
from fairgap.impute import treatments as builtin
from fairgap.impute.treatments import TreatmentName
from fairgap.table.arrays import as_series
from fairgap.table.columns.blanks import DEFAULT_MARKERS
from fairgap.table.formats.frames import to_polars
from fairgap.verbs.compare.encoding import Encoder, level_codes, sorted_levels
from fairgap.verbs.compare.models import Choice
from fairgap.verbs.compare.rows import StudyRows

WEIGHTED = "weighted"
TREATMENTS = (*builtin.TREATMENTS, "mode", WEIGHTED)
LEARN_FROM_COMPLETE = ("listwise", WEIGHTED)
# A rarer kind of complete row would count for too many others.
_LEAST_PROBABILITY = 0.02


@dataclass(frozen=True)
class TreatedFeatures:
    train: pl.DataFrame
    test: pl.DataFrame
    # The original column behind each treated one.
    origins: Mapping[str, str]


def keeps_complete_rows(choice: Choice) -> bool:
    """Whether complete rows come out as they went in, so that one model of them serves all."""
    return choice.estimator is None and choice.name not in ("drop_columns", WEIGHTED)


def treat(
    choice: Choice, train: StudyRows, test: pl.DataFrame, seed: int, *, on_codes: bool, pandas: bool
) -> TreatedFeatures:
    """`listwise` passes through: its rows are chosen later, together with their outcomes.

    `on_codes` makes `chained` draw Gaussian values on integer codes. `pandas` is the kind of frame
    that a user's own transformer expects.
    """
    frames = train.features, test
    if choice.estimator is not None:
        frames = _adapted(choice.name, choice.fresh(seed), train, test, pandas)
    elif choice.name == "chained" and on_codes:
        gaussian = _builtin("chained", seed, point_estimate=False, matching=False)
        frames = _adapted(choice.name, gaussian, train, test, pandas=False, on_codes=True)
    elif choice.name not in ("listwise", "native"):
        name = "simple" if choice.name in ("mode", WEIGHTED) else choice.name
        fitted = _builtin(name, seed, **({"numbers": "mode"} if choice.name == "mode" else {}))
        first, second = (pl.DataFrame([_as_labels(column) for column in f]) for f in frames)
        frames = fitted.fit_transform(first), fitted.transform(second)
    # A column with no value in training can teach a model nothing.
    names = [column.name for column in frames[0] if column.null_count() < len(column)]
    origins = {name: _origin(name, test.columns) for name in names}
    before, after = (pl.DataFrame([frame[name] for name in names]) for frame in frames)
    return TreatedFeatures(before, after, origins)


def completeness_weights(train: StudyRows) -> np.ndarray:
    """One over each row's chance of being complete, given all that is known of every row."""
    if train.complete.all():
        return np.ones(len(train.truth))
    groups = [
        pl.Series(f"group {place}", attribute.codes).cast(pl.String)
        for place, attribute in enumerate(train.groups)
    ]
    features = [
        cells.alias(f"feature {place}")
        for place, cells in enumerate(train.features)
        if not cells.has_nulls()
    ]
    known = pl.DataFrame([*groups, *features])
    matrix = Encoder.fitted(known, "onehot").transform(known)
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1_000))
    inputs = np.column_stack([matrix, train.truth])
    chances = model.fit(inputs, train.complete).predict_proba(inputs)[:, 1]
    return train.complete.mean() / np.maximum(chances, _LEAST_PROBABILITY)


def _builtin(name: str, seed: int, **options: Any) -> Any:
    # Blanks are nulls by now: a marker that is still there was kept on purpose.
    return builtin.make_treatment(
        cast(TreatmentName, name), random_state=seed, not_missing=DEFAULT_MARKERS, **options
    )


def _as_labels(column: pl.Series) -> pl.Series:
    """As text, a column could pass for numbers or dates in one split and not in the next."""
    return column.cast(pl.Categorical) if column.dtype == pl.String else column


def _origin(name: str, originals: list[str]) -> str:
    """Undo the names that indicators and scikit-learn's column transformers give."""
    bare = name.partition("__")[2] or name
    guesses = (name, name.rpartition("_missing")[0], bare, bare.removeprefix("missingindicator_"))
    return next((guess for guess in guesses if guess in originals), name)


def is_blank_flag(name: str, origin: str) -> bool:
    """Whether the treated column `name` is 1 where the original one was blank."""
    added = name.rstrip("_").endswith(f"{origin}_missing")
    return added or name.endswith(f"missingindicator_{origin}")


def _adapted(
    name: str,
    transformer: Any,
    train: StudyRows,
    test: pl.DataFrame,
    pandas: bool,
    on_codes: bool = False,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Run any transformer. One that does not declare that it takes text gets integer codes."""
    tags = get_tags(transformer).input_tags if hasattr(transformer, "__sklearn_tags__") else None
    levels = {
        column.name: sorted_levels(column)
        for column in train.features
        if column.dtype == pl.String and (on_codes or not (tags and tags.string))
    }
    given = [_coded(frame, levels) for frame in (train.features, test)]
    first, second = (_as_pandas(frame) if pandas else frame for frame in given)
    if hasattr(transformer, "fit_transform"):
        output = transformer.fit_transform(first, train.truth)
    else:
        transformer.fit(first, train.truth)
        output = transformer.transform(first)
    frames = [
        _as_frame(o, transformer, test.columns) for o in (output, transformer.transform(second))
    ]
    if [frame.height for frame in frames] != [frame.height for frame in given]:
        raise InputError(f"Treatment {name!r} must return one row for each row that it is given.")
    # Codes that came back untouched are still levels. Scaled or mixed ones are numbers now.
    levels = {
        column: labels for column, labels in levels.items() if _intact(given[0][column], frames[0])
    }
    return _decoded(frames[0], levels), _decoded(frames[1], levels)


def _coded(frame: pl.DataFrame, levels: Mapping[str, tuple[str, ...]]) -> pl.DataFrame:
    """A level that training never saw has no code, and counts as blank."""
    codes = {name: level_codes(frame[name], labels) for name, labels in levels.items()}
    return frame.with_columns(
        pl.Series(name, np.where(values >= 0, values, np.nan), nan_to_null=True)
        for name, values in codes.items()
    )


def _decoded(frame: pl.DataFrame, levels: Mapping[str, tuple[str, ...]]) -> pl.DataFrame:
    return frame.with_columns(
        pl.Series(name, labels).gather(frame[name].round().clip(0, len(labels) - 1).cast(pl.Int64))
        for name, labels in levels.items()
    )


def _intact(codes: pl.Series, output: pl.DataFrame) -> bool:
    if codes.name not in output.columns or codes.null_count() == len(codes):
        return False
    after = output[codes.name]
    return after.dtype.is_numeric() and bool((after == codes).all())


def _as_pandas(frame: pl.DataFrame) -> Any:
    import pandas

    return pandas.DataFrame({column.name: column.to_numpy() for column in frame})


def _as_frame(output: Any, transformer: Any, given: list[str]) -> pl.DataFrame:
    if issparse(output):
        output = output.toarray()
    if isinstance(output, np.ndarray):
        names = _output_names(transformer, given, output.shape[1])
        output = pl.DataFrame(list(map(as_series, output.T, names)))
    return pl.DataFrame([c.fill_nan(None) if c.dtype.is_float() else c for c in to_polars(output)])


def _output_names(transformer: Any, given: list[str], width: int) -> list[str]:
    try:
        return [str(name) for name in transformer.get_feature_names_out()]
    except AttributeError:
        return given if width == len(given) else [f"x{index}" for index in range(width)]
