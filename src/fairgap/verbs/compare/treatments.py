"""A split's features made ready for a model: treated for blanks, and encoded as a matrix."""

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
from fairgap.learn.learners import seeded_copy
from fairgap.table.arrays import as_series
from fairgap.table.columns.blanks import DEFAULT_MARKERS
from fairgap.table.formats.frames import to_polars
from fairgap.verbs.compare.models import Choice
from fairgap.verbs.compare.rows import StudyRows

WEIGHTED, SAMPLED = "weighted", "sampled"
TREATMENTS = (*builtin.TREATMENTS, "mode", WEIGHTED, SAMPLED)
# These set complete rows against incomplete ones, which means nothing within one subset.
REBALANCING = (WEIGHTED, SAMPLED)
LEARN_FROM_COMPLETE = ("listwise", WEIGHTED)
# A rarer kind of complete row would count for too many others.
_LEAST_PROBABILITY = 0.02
ENCODINGS = ("integer", "onehot")
MAX_ONE_HOT_LEVELS = 255
MAX_MATRIX_CELLS = 500_000_000
_FEW_LEVELS = 150
_FEWEST_ROWS_FOR_LEVEL = 5
# Models work in single precision, where even a sum of such values must stay finite.
_LARGEST = 1e30


@dataclass(frozen=True)
class TreatedFeatures:
    train: pl.DataFrame
    test: pl.DataFrame
    # The original column behind each treated one.
    origins: Mapping[str, str]


def keeps_complete_rows(choice: Choice) -> bool:
    """Whether complete rows come out as they went in, so that one model of them serves all."""
    return choice.estimator is None and choice.name not in ("drop_columns", *REBALANCING)


def treat(
    choice: Choice, train: StudyRows, test: pl.DataFrame, seed: int, *, on_codes: bool, pandas: bool
) -> TreatedFeatures:
    """`listwise` passes through: its rows are chosen later, together with their outcomes.

    `on_codes` makes `chained` draw Gaussian values on integer codes. `pandas` is the kind of frame
    that a user's own transformer expects.
    """
    frames = train.features, test
    name = {"mode": "simple", WEIGHTED: "simple", SAMPLED: "chained"}.get(choice.name, choice.name)
    if choice.estimator is not None:
        frames = _adapted(choice.name, seeded_copy(choice.estimator, seed), train, test, pandas)
    elif name == "chained" and on_codes:
        gaussian = _builtin("chained", seed, point_estimate=False, matching=False)
        frames = _adapted(choice.name, gaussian, train, test, pandas=False, on_codes=True)
    elif name not in ("listwise", "native"):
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


def preferring_incomplete(train: StudyRows, seed: int) -> np.ndarray:
    """A sample of every incomplete row and half of the complete ones (after Fricke 2020).

    No row is drawn twice, since tuning would then score a model on rows that it has seen.
    """
    kept, complete = np.ones(len(train.truth), bool), np.flatnonzero(train.complete)
    if len(complete) < len(kept):
        kept[np.random.default_rng([seed, 7]).permutation(complete)[: len(complete) // 2]] = False
    return kept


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


def default_encoding(features: pl.DataFrame) -> str:
    """One-hot suits every model, but many levels make it slow."""
    levels = sum(len(_common_levels(column)) for column in features if column.dtype == pl.String)
    return "onehot" if levels <= _FEW_LEVELS else "integer"


def level_codes(column: pl.Series, levels: tuple[str, ...]) -> np.ndarray:
    """Each cell's place among `levels`: -1 if it is not there, NaN if it is blank."""
    places = column.cast(pl.String).cast(pl.Enum(levels), strict=False).to_physical()
    codes = places.cast(pl.Float64).fill_null(-1).to_numpy()
    return np.where(column.is_null().to_numpy(), np.nan, codes)


def sorted_levels(column: pl.Series) -> tuple[str, ...]:
    return tuple(sorted(column.cast(pl.String).drop_nulls().unique().sort(), key=str.casefold))


@dataclass(frozen=True)
class EncodedColumn:
    """The matrix columns that stand for one column of the table."""

    name: str
    levels: tuple[str, ...] | None = None  # None for numbers
    one_hot: bool = False
    # One-hot gives blanks a column of their own if training had any, or had no common level.
    flags_blanks: bool = False

    @property
    def width(self) -> int:
        return len(self.levels or ()) + self.flags_blanks if self.one_hot else 1

    def write(self, column: pl.Series, into: np.ndarray) -> None:
        if self.levels is None:
            into[:, 0] = np.clip(column.cast(pl.Float64).to_numpy(), -_LARGEST, _LARGEST)
            return
        codes = level_codes(column, self.levels)
        if not self.one_hot:
            into[:, 0] = codes
            return
        codes = np.nan_to_num(codes, nan=len(self.levels) if self.flags_blanks else -1)
        rows = np.flatnonzero(codes >= 0)
        into[rows, codes[rows].astype(int)] = 1


@dataclass(frozen=True)
class Encoder:
    blocks: tuple[EncodedColumn, ...]

    @classmethod
    def fitted(cls, training: pl.DataFrame, encoding: str) -> "Encoder":
        return cls(tuple(_block(column, encoding) for column in training))

    @property
    def owners(self) -> list[EncodedColumn]:
        """The block of each matrix column."""
        return [block for block in self.blocks for _ in range(block.width)]

    def transform(self, frame: pl.DataFrame) -> np.ndarray:
        width = len(self.owners)
        if frame.height * width > MAX_MATRIX_CELLS:
            raise InputError(
                f"Encoding gives {frame.height:,} rows of {width:,} columns, and the limit is "
                f"{MAX_MATRIX_CELLS:,} cells. Use --encode integer, or fewer --features."
            )
        # Trees scan one column at a time.
        matrix = np.zeros((frame.height, width), np.float32, order="F")
        start = 0
        for block in self.blocks:
            block.write(frame[block.name], matrix[:, start : start + block.width])
            start += block.width
        return matrix


def _block(column: pl.Series, encoding: str) -> EncodedColumn:
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return EncodedColumn(column.name)
    if encoding == "integer":
        return EncodedColumn(column.name, sorted_levels(_common_levels(column)))
    levels = sorted_levels(_common_levels(column).head(MAX_ONE_HOT_LEVELS))
    return EncodedColumn(column.name, levels, True, column.has_nulls() or not levels)


def _common_levels(column: pl.Series) -> pl.Series:
    """Most common first. The rare share one code with the unseen, so no model learns a name."""
    counts = column.cast(pl.String).alias("level").drop_nulls().value_counts()
    common = counts.filter(pl.col("count") >= _FEWEST_ROWS_FOR_LEVEL)
    return common.sort("count", "level", descending=[True, False])["level"]
