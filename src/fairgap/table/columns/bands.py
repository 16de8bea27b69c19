"""Ordered bands, such as '25-34', '20%-<30%' or 'over 74', as the numbers that they cover."""

import numpy as np
import polars as pl

from fairgap.table.columns.numbers import UNIT

MOST_BANDS = 200
_END = r"-?[0-9]+(?:\.[0-9]+)?(?:e3)?"
# In this order, these bring every spelling to LOW-HIGH, where > and < mark an end as left out.
_RESPELLINGS = {
    r"\s+|years?(\s*old)?|yrs?|^aged?|\.$": "",
    rf"^\(({_END}),({_END})\]$": ">${1}-${2}",
    rf"^\[({_END}),({_END})\)$": "${1}-<${2}",
    rf"^\[({_END}),({_END})\]$": "${1}-${2}",
    r",([0-9]{3})": "${1}",
    r",": ".",
    r"([0-9])k": "${1}e3",
    r"^(?:<=|≤|upto|atmost)(.+)|^(.+)(?:and|or)(?:less|fewer|under|below|younger)$": "~-${1}${2}",
    r"^(?:>=|≥|atleast)(.+)|^(.+)(?:\+|plus|(?:and|or)(?:more|over|above|older|up))$": "${1}${2}-~",
    r"lessthan|under|below": "<",
    r"morethan|greaterthan|over|above": ">",
    r"to|–|—": "-",
    rf"^(<{_END})$": "~-${1}",
    rf"^(>{_END})$": "${1}-~",
}
_BAND = rf"^(?P<above>>)?(?P<low>{_END}|~)-(?P<below><)?(?P<high>{_END}|~)$"


def band_ends(text: pl.Series, *, whole: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest number in each band, or NaN for what is no band.

    >>> low, high = band_ends(pl.Series(["25-34", ">74", "many"]), whole=True)
    >>> low.tolist(), high.tolist()
    ([25.0, 75.0, nan], [34.0, inf, nan])
    """
    spelled = pl.first().str.replace_all(UNIT, "").str.to_lowercase()
    for spelling, plain in _RESPELLINGS.items():
        spelled = spelled.str.replace_all(spelling, plain)
    parts = text.to_frame("text").select(spelled.str.extract_groups(_BAND).struct.unnest())
    ends = []
    for end, left_out, inwards in (("low", "above", 1), ("high", "below", -1)):
        numbers = parts[end].replace("~", str(-inwards * np.inf)).cast(pl.Float64).to_numpy()
        inner = numbers + inwards if whole else np.nextafter(numbers, inwards * np.inf)
        ends.append(np.where(parts[left_out].is_null().to_numpy(), numbers, inner))
    low, high = ends
    is_band = (low <= high) & (np.isfinite(low) | np.isfinite(high))
    return np.where(is_band, low, np.nan), np.where(is_band, high, np.nan)


def could_be_bands(text: pl.Series) -> bool:
    """Whether all text looks like bands: a quick test before the slow patterns."""
    words = "to|than|under|below|over|above|least|most|and|or|plus"
    return len(text) <= MOST_BANDS and text.str.contains(rf"(?i)[-–—<>≤≥+,]|{words}").all()


def counts_in_wholes(low: np.ndarray, high: np.ndarray) -> bool:
    """Whether one band ends at 34 and the next begins at 35, so that '>74' begins at 75."""
    closed = np.isfinite(low) & np.isfinite(high)
    low, high = low[closed], high[closed]
    return not (low % 1).any() and not (high % 1).any() and bool(np.isin(high + 1, low).any())


def are_ordered(low: np.ndarray, high: np.ndarray) -> bool:
    """Whether all are bands, and no two share more than an end, as '1-3' and '2-4' would."""
    ends = np.unique(np.column_stack([low, high]), axis=0)
    return not np.isnan(ends).any() and bool((ends[:-1, 1] <= ends[1:, 0]).all())


def band_middles(text: pl.Series) -> pl.Series:
    """A number for each band or plain number, in their order. An open band gives its one end."""
    distinct = text.alias("").drop_nulls().unique()
    low, high = band_ends(distinct)
    middles = np.where(np.isinf(low), high, low) / 2 + np.where(np.isinf(high), low, high) / 2
    plain = distinct.str.replace_all(f"{UNIT}|[, ]", "").cast(pl.Float64, strict=False)
    numbers = pl.Series(middles, nan_to_null=True).fill_null(plain)
    return text.replace_strict(distinct, numbers, default=None, return_dtype=pl.Float64)
