"""How figures are written: in sentences, on a terminal, on a page and in a workbook."""

import math
import struct
from collections.abc import Callable, Mapping
from typing import Any, TypeGuard

UNDEFINED = "n/a"
# A figure that a report withholds. It is a NaN with a mark, as R's NA is, so that whatever is
# worked out from it is withheld too, and no chart can draw it.
_MARK = b"HELD"
[WITHHELD] = struct.unpack(">d", b"\x7f\xf8\0\0" + _MARK)
Form = Callable[[float | None], str]


class Written(str):
    """A figure's text that keeps its `number`, and the `pattern` that shows it in a spreadsheet."""

    number: float
    pattern: str


def written(text: str, number: float, pattern: str) -> Written:
    figure = Written(text)
    figure.number, figure.pattern = float(number), pattern
    return figure


def is_number(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def is_withheld(value: float | None) -> bool:
    return value is not None and math.isnan(value) and struct.pack(">d", value).endswith(_MARK)


def absent(value: float | None) -> str:
    """What stands in place of a figure that is no number."""
    return "withheld" if is_withheld(value) else UNDEFINED


def fixed(value: float | None, places: int, sign: str = "") -> str:
    """A figure to fixed places. With a `sign`, only rounding error loses its minus."""
    if not is_number(value):
        return absent(value)
    pattern = f"#,##0.{'0' * places}".rstrip(".")
    if sign:
        shown = value if abs(value) > 10 ** -(places + 8) else 0
        return written(f"{shown:+,.{places}f}", value, f"+{pattern};-{pattern}")
    return written(f"{value:z,.{places}f}", value, pattern)


def decimal(value: float | None) -> str:
    return fixed(value, 3)


def signed(value: float | None) -> str:
    return fixed(value, 3, "+")


def whole(value: float | None) -> str:
    return fixed(value, 0)


def percent(value: float | None) -> str:
    """A share as a percentage. One that is not quite none or all is never rounded to it."""
    if not is_number(value):
        return absent(value)
    text = "<0.1%" if 0 < value < 0.0005 else ">99.9%" if 0.9995 <= value < 1 else f"{value:z.1%}"
    return written(text, value, "0.0%")


def points(value: float | None, sign: str = "+") -> str:
    """A difference of rates in percentage points."""
    return fixed(None if value is None else 100 * value, 1, sign)


def amount(value: float | None, sign: str = "") -> str:
    """A quantity in the user's own units, to at least four significant digits."""
    if not is_number(value) or not value:
        return fixed(value, 0, sign)
    if not 1e-4 <= abs(value) < 1e12:
        return written(f"{value:{sign}.3e}", value, "0.000E+00")
    return fixed(value, max(0, 3 - math.floor(math.log10(abs(value)))), sign)


def money(value: float | None, sign: str = "") -> str:
    """A sum of money: with cents, unless it is large or less than one."""
    if is_number(value) and 1 <= abs(value) < 1_000:
        return fixed(value, 2, sign)
    return amount(value, sign)


def signed_amount(value: float | None) -> str:
    return amount(value, "+")


def p_value(value: float | None) -> str:
    if is_number(value) and value < 0.001:
        return written("<0.001", value, "0.0E+00")
    return decimal(value)


def p_equals(value: float) -> str:
    """'p = 0.031', 'p < 0.001'."""
    return "p < 0.001" if value < 0.001 else f"p = {decimal(value)}"


def level(confidence: float) -> str:
    """'95%', '99.9%'."""
    return f"{100 * confidence:.6g}%"


def ends(record: Mapping[str, Any], name: str = "estimate") -> tuple[Any, Any, Any]:
    """A figure and its limits, which are `low` and `high`, or `NAME_low` and `NAME_high`."""
    prefix = f"{name}_" if f"{name}_low" in record else ""
    return record.get(name), record.get(f"{prefix}low"), record.get(f"{prefix}high")


def span(low: float | None, high: float | None, form: Form = decimal) -> str:
    """'0.720 to 0.760'. An interval may be open at one end, and is empty text if at both."""
    if not is_number(low):
        return f"{form(high)} or less" if is_number(high) else ""
    return f"{form(low)} to {form(high)}" if is_number(high) else f"{form(low)} or more"
