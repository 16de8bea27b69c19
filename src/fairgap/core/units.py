"""What a figure is measured in, and so how it and a gap in it are written."""

import math
from dataclasses import dataclass, replace

from fairgap.core import numbers

_LARGEST_LOG = 700
CURRENCIES = "$€£¥₹₩₽₺₪"


@dataclass(frozen=True)
class Unit:
    """A share of people, or an amount with a `symbol` such as '$', '%' or 'days', or with none."""

    symbol: str | None = None
    is_share: bool = False
    # An amount's decimal places, where they are not to follow its size.
    places: int | None = None

    def value(self, value: float | None) -> str:
        """'12.3%', '$48,038', '4.070'."""
        return numbers.percent(value) if self.is_share else self._marked(value, "")

    def gap(self, value: float | None, sign: str = "+") -> str:
        """A difference in a sentence: '+4.0 points', '-$2,000'."""
        bare = self.bare_gap(value, sign)
        return f"{bare} points" if self._in_points and numbers.is_number(value) else bare

    def bare_gap(self, value: float | None, sign: str = "+") -> str:
        """A difference under a `heading`, or at one end of an interval: '+4.0', '-$2,000'."""
        if self.is_share:
            return numbers.points(value, sign)
        return self._amount(value, sign) if self._in_points else self._marked(value, sign)

    def for_range(self, low: float, high: float) -> "Unit":
        """With the same decimal places for both ends: three digits of the larger."""
        largest = max(abs(low), abs(high))
        if not 1e-4 <= largest < 1e12:
            return self
        return replace(self, places=max(0, 2 - math.floor(math.log10(largest))))

    def size(self, difference: float) -> float:
        """What `gap` is given to write a difference with no sign."""
        return abs(difference)

    def relative(self, difference: float, reference: float) -> float:
        """A difference as a share of the reference's figure."""
        return difference / abs(reference) if reference else math.copysign(math.inf, difference)

    @property
    def heading(self) -> str:
        """What follows the title of a column of bare gaps."""
        return ", points" if self._in_points else ""

    @property
    def _in_points(self) -> bool:
        return self.is_share or self.symbol == "%"

    def _amount(self, value: float | None, sign: str) -> str:
        if self.places is None:
            return numbers.amount(value, sign)
        return numbers.fixed(value, self.places, sign)

    def _marked(self, value: float | None, sign: str) -> str:
        if not self.symbol:
            return self._amount(value, sign)
        is_money = self.symbol[-1] in CURRENCIES
        amount = numbers.money(value, sign) if is_money else self._amount(value, sign)
        if not isinstance(amount, numbers.Written):
            return amount
        before, after = "", self.symbol if self.symbol == "%" else f" {self.symbol}"
        if is_money:
            before, after = self.symbol, ""

        def marked(figure: str, quote: str = "") -> str:
            digits = figure.lstrip("+-")
            start, end = (f"{quote}{side}{quote}" if side else "" for side in (before, after))
            return figure.removesuffix(digits) + start + digits + end

        pattern = ";".join(marked(part, '"') for part in amount.pattern.split(";"))
        return numbers.written(marked(amount), amount.number, pattern)


SHARE = Unit(is_share=True)


@dataclass(frozen=True)
class PerHead(Unit):
    """Events for each person. A table's heading says so, and a sentence must."""

    def gap(self, value: float | None, sign: str = "+") -> str:
        return self.bare_gap(value, sign) + " per head" * numbers.is_number(value)

    def _amount(self, value: float | None, sign: str) -> str:
        """Rare events are common here, and their rates should need no exponent."""
        is_tiny = numbers.is_number(value) and 1e-8 <= abs(value) < 1e-4
        return numbers.fixed(value, 8, sign) if is_tiny else super()._amount(value, sign)


@dataclass(frozen=True)
class Relative(Unit):
    """Gaps as shares of the reference's figure."""

    def bare_gap(self, value: float | None, sign: str = "+") -> str:
        if not numbers.is_number(value):
            return numbers.absent(value)
        pattern = "+0.0%;-0.0%" if sign else "0.0%"
        return numbers.written(f"{numbers.points(value, sign)}%", value, pattern)

    def relative(self, difference: float, reference: float) -> float:
        return difference


@dataclass(frozen=True)
class Logarithm(Relative):
    """Gaps in logs, which are written as such shares."""

    def bare_gap(self, value: float | None, sign: str = "+") -> str:
        return super().bare_gap(None if value is None else self.relative(value, 1), sign)

    def size(self, difference: float) -> float:
        """In logs, +0.7 is twice as much and −0.7 is half, so the sign changes the size."""
        return math.log1p(abs(self.relative(difference, 1)))

    def relative(self, difference: float, reference: float) -> float:
        return math.expm1(min(difference, _LARGEST_LOG))
