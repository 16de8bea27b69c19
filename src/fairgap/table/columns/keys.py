"""The keys of a join, in one spelling however they were typed or saved."""

from decimal import Decimal

import polars as pl

from fairgap.core.errors import InputError

_SCIENTIFIC = r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]{1,3}$"
# The digits that a float is sure to keep.
_FLOAT_DIGITS = 15


def check_unrounded(cells: pl.Series, file: str) -> None:
    """Refuse floats so large that neighbouring keys have become one."""
    if cells.dtype.is_float():
        limit = 2.0 ** {pl.Float64: 53, pl.Float32: 24}.get(type(cells.dtype), 11)  # type: ignore[arg-type]
        if (cells.fill_nan(None).abs() >= limit).any():
            raise _rounded(cells.name, file)


def whole_numbers(cells: pl.Series) -> pl.Series | None:
    """The keys as integers, if every one plainly is."""
    if not (cells.dtype.is_integer() or cells.dtype == pl.String):
        return None
    whole = cells.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == cells.null_count() else None


def plain_keys(text: pl.Series, decimal: str | None, file: str) -> pl.Series:
    """Stripped text without case, spaces or the spelling of a number. No key becomes a float.

    >>> keys = pl.Series(["00123", "123.0", "1.23E+2", "Ab 1", "1,234", "1.10", None])
    >>> plain_keys(keys, None, "a.csv").to_list()
    ['123', '123', '123', 'ab1', '1234', '1.10', None]
    """
    if (whole := whole_numbers(text)) is not None:
        return whole.cast(pl.String)
    if text.str.contains(r"[^0-9A-Za-z@_-]|^0").any():
        text = _respelled(text, decimal, file)
    whole = text.cast(pl.Int64, strict=False).cast(pl.String)
    return whole.zip_with(whole.is_not_null(), text.str.to_lowercase())


def _respelled(text: pl.Series, decimal: str | None, file: str) -> pl.Series:
    # A spreadsheet keeps zeros with '007 or ="007".
    text = text.str.normalize("NFKC").str.replace_all(r"""[\s\p{Cf}]|^'|^="|"$""", "")
    if len(powers := text.filter(text.str.contains(_SCIENTIFIC)).unique()):
        text = text.replace({key: _written_out(key, text.name, file) for key in powers})
    if text.str.contains(r"^[1-9][0-9]{16,}\.0$|^9[0-9]{15}\.0$").any():
        raise _rounded(text.name, file)
    thousands = "." if decimal == "," else ","
    is_grouped = text.str.contains(rf"^[1-9][0-9]{{0,2}}([{thousands}][0-9]{{3}})+([.,]00?)?$")
    text = text.str.replace(r"^(-?[0-9]+|[0-9]{1,3}(?:[.,][0-9]{3})+)[.,]00?$", "${1}")
    text = text.str.replace_all(thousands, "", literal=True).zip_with(is_grouped, text)
    text = text.str.replace(r"^0+([0-9]+)$", "${1}")
    text = text.str.replace(r"^([0-9]{4}-[0-9]{2}-[0-9]{2})T?00:00:00(\.0+)?$", "${1}")
    return text.set(text == "", None)


def _written_out(key: str, column: str, file: str) -> str:
    """R's 1e+05 is exact. A spreadsheet's 1.23E+05 stands for any of a thousand keys."""
    number = Decimal(key.replace(",", "."))
    has_every_digit = int(number.as_tuple().exponent) <= 0
    if number.adjusted() >= _FLOAT_DIGITS or not (has_every_digit or "e" in key):
        raise _rounded(column, file)
    return format(number, "f")


def _rounded(column: str, file: str) -> InputError:
    return InputError(
        f"{file} has keys in {column!r} that were rounded, as 1.23E+15 is, so they may match the "
        "wrong rows. Export the table again, with that column as text."
    )
