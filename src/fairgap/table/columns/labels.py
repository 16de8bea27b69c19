"""Cells as labels: their spellings, and their integer codes as levels or clusters."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import polars as pl

from fairgap.core.errors import InputError

MAX_LABEL = 1_000
# A leading zero marks a code, such as a postcode, and not a number.
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]*)(\.[0-9]+|,0{1,2})?")
# East Asian keyboards type a wide twin of each ASCII character.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
# A column with more distinct values than this is an identifier, and not worth respelling.
MOST_RESPELLED = 5_000
BLANK = -1


def label_key(value: object) -> str:
    """What is left of a label without case, spacing, a full stop and the spelling of a number."""
    text = str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_FULL_WIDTH)
    text = "".join(text.split()).casefold()
    # Adult's test file has '>50K.' where its training file has '>50K'.
    if text.endswith(".") and text[-2:-1].isalpha():
        return text[:-1]
    if _NUMBER.fullmatch(text):
        digits = format(Decimal(text.replace(",", ".")), "f")
        digits = digits.rstrip("0").removesuffix(".") if "." in digits else digits
        return "0" if digits == "-0" else digits
    return text


def is_number(text: str) -> bool:
    """Whether the text is a number in the plainest spelling."""
    return re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", text) is not None


def check_lengths(column: str, labels: Iterable[str]) -> None:
    """The labels of groups, outcomes and strata are printed, many times over."""
    if (longest := max(map(len, labels), default=0)) > MAX_LABEL:
        raise InputError(
            f"Column {column!r} holds a label of {longest:,} characters, and the limit is "
            f"{MAX_LABEL:,}. Is a quotation mark left open?"
        )


def merge_spellings(counts: Mapping[str, float]) -> dict[str, str]:
    """Map each spelling to the most common one with the same `label_key`."""
    common: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda text: (-counts[text], text)):
        common.setdefault(label_key(spelling), spelling)
    return {spelling: common[label_key(spelling)] for spelling in counts}


def as_text(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Cells of any type as stripped text. Whole floats lose their '.0', which pandas adds."""
    if dtype.is_nested():
        return cells.map_batches(_as_json, pl.String, is_elementwise=True)
    if dtype == pl.Binary:
        return cells.map_batches(_decoded, pl.String, is_elementwise=True)
    if dtype == pl.Datetime:
        cells = cells.dt.replace_time_zone(None)
    text = cells.dt.to_string() if dtype == pl.Duration else cells.cast(pl.String)
    return text.str.strip_suffix(".0") if dtype.is_float() else text.str.strip_chars()


def _as_json(cells: pl.Series) -> pl.Series:
    texts = [
        None if cell is None else json.dumps(cell, default=str, ensure_ascii=False)
        for cell in cells.to_list()
    ]
    return pl.Series(texts, dtype=pl.String)


def _decoded(cells: pl.Series) -> pl.Series:
    """Older programs store text in Parquet as plain bytes."""
    texts = [
        None if cell is None else cell.decode(errors="backslashreplace").strip() for cell in cells
    ]
    return pl.Series(texts, dtype=pl.String)


@dataclass(frozen=True)
class Levels:
    """Levels from the most common down, each in its most common spelling, and each row's code.

    >>> levels = Levels.of(pl.Series(["b", "A", None, "a", "a"]))
    >>> levels.labels, levels.counts.tolist(), levels.codes.tolist()
    (['a', 'b'], [3, 1], [1, 0, -1, 0, 0])
    >>> level_codes(pl.Series(["B", "new", None]), levels.labels).tolist()
    [1, 2, -1]
    """

    codes: np.ndarray
    labels: list[str]
    counts: np.ndarray

    @classmethod
    def of(cls, cells: pl.Series, *, by_appearance: bool = False) -> "Levels":
        """Spellings that differ only in case or spacing are one level.

        Ties go by spelling, so that the order of rows changes nothing; or else `by_appearance`,
        so that the spelling changes nothing.
        """
        cells = cells.alias("").cast(pl.String)
        seen = cells.unique(maintain_order=True).drop_nulls()
        stored = cells.cast(pl.Enum(seen)).to_physical().cast(pl.Int64)
        places = (stored.fill_null(len(seen)) if cells.has_nulls() else stored).to_numpy()
        sizes, by_spelling = np.bincount(places)[: len(seen)], seen.arg_sort().to_numpy()
        ranked = by_spelling[np.argsort(-sizes[by_spelling], kind="stable")]
        spellings = seen.gather(ranked).to_list()
        keys = map(label_key, spellings) if len(spellings) <= MOST_RESPELLED else spellings
        first: dict[str, int] = {}
        merged = np.array([first.setdefault(key, code) for code, key in enumerate(keys)], dtype=int)
        counts = np.bincount(merged, sizes[ranked], len(spellings)).astype(int)
        ties = np.arange(len(spellings))
        if by_appearance:
            ties = ranked.copy()
            np.minimum.at(ties, merged, ranked)
        order = np.lexsort((ties, -counts))
        kept = order[: len(first)]
        codes = np.full(len(seen) + 1, BLANK)
        codes[ranked] = np.argsort(order)[merged]
        return cls(codes[places], [spellings[code] for code in kept], counts[kept])


def level_codes(cells: pl.Series, labels: Sequence[str]) -> np.ndarray:
    """Each cell's place among `labels`, however it is spelled. Any other comes after the last."""
    places = {label_key(label): code for code, label in enumerate(labels)}
    spellings, rows = distinct_codes(cells.cast(pl.String))
    codes = [BLANK if s is None else places.get(label_key(s), len(labels)) for s in spellings]
    return np.array(codes, int)[rows]


def distinct_codes(cells: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The different cells, a blank among them, and each row's place there."""
    if cells.dtype == pl.String:
        cells = cells.cast(pl.Categorical)
    distinct = cells.unique()
    if cells.dtype in (pl.Categorical, pl.Enum):
        # Blanks come after the last category.
        known, every = (series.to_physical().cast(pl.UInt32) for series in (distinct, cells))
        blank = int(np.max(known.fill_null(0).to_numpy(), initial=0)) + 1
        places = np.zeros(blank + 1, np.int32)
        places[known.fill_null(blank).to_numpy()] = np.arange(len(distinct))
        return distinct.cast(pl.String), places.take(every.fill_null(blank).to_numpy())
    codes = cells.alias("").replace_strict(distinct, np.arange(len(distinct)), default=0)
    return distinct, codes.to_numpy()


def cluster_codes(labels: pl.Series, *, by_appearance: bool = True) -> np.ndarray:
    """0, 1, 2, … by first appearance, or else by label. A row with a blank label stands alone."""
    row, label = pl.col("index"), pl.col("label")
    first_rows = pl.when(label.is_null()).then(row).otherwise(row.min().over(label))
    firsts = labels.to_frame("label").with_row_index().select(first_rows).to_series().to_numpy()
    is_first = firsts == np.arange(len(firsts))
    codes = np.cumsum(is_first)[firsts] - 1
    if by_appearance:
        return codes
    distinct = labels.filter(is_first).to_frame("label")
    order = distinct.select(pl.arg_sort_by(label, nulls_last=True, maintain_order=True))
    return np.argsort(order.to_series().to_numpy())[codes]
