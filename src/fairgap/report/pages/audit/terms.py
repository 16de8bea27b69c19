"""How an audit's measures, contrasts and methods are named, written and drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from fairgap.auditing.result import AuditResult
from fairgap.measures.definitions import MEASURES
from fairgap.report import numbers
from fairgap.report.charts.intervals import Axis
from fairgap.report.pages.shared import REST


@dataclass(frozen=True)
class Attribute:
    name: str
    reference: str
    # The first is the one that the findings quote.
    methods: Sequence[str]
    groups: int

    def of(self, frame: pl.DataFrame, **keys: str) -> pl.DataFrame:
        """Its records. Of two groups, the rest is only the other one again."""
        own = frame.filter(attribute=self.name, **keys)
        return own.filter(pl.col("group") != REST) if self.groups <= 2 else own


def attributes(result: AuditResult) -> Iterator[Attribute]:
    for own in result.attributes.iter_rows(named=True):
        groups = result.rates.filter(pl.col("group") != REST, attribute=own["attribute"])["group"]
        yield Attribute(own["attribute"], own["reference"], own["methods"], groups.n_unique())


def label(measure: str) -> str:
    return MEASURES[measure].label if measure in MEASURES else measure.replace("_", " ")


def _is_score(measure: str) -> bool:
    return measure in MEASURES and not MEASURES[measure].is_proportion


def rate_form(measure: str) -> numbers.Form:
    return numbers.amount if _is_score(measure) else numbers.percent


def gap_form(measure: str, contrast: str) -> numbers.Form:
    if contrast != "difference":
        return numbers.decimal
    return numbers.signed_amount if _is_score(measure) else numbers.signed


def parity(contrast: str) -> float:
    return 0 if contrast == "difference" else 1


def gap_name(measure: str, contrast: str) -> str:
    return f"{contrast} {'in' if contrast == 'difference' else 'of'} {label(measure)}"


def gap_axis(measure: str, contrast: str, limits: Sequence[float] = ()) -> Axis:
    return Axis(gap_name(measure, contrast), parity(contrast), limits)


def lead_contrast(result: AuditResult) -> str:
    """The contrast that is required of the leading measure, or else the customary one."""
    required = result.requirements.filter(measure=result.design.measure)["contrast"]
    if len(required):
        return required[0]
    return "ratio" if result.design.measure == "selection_rate" else "difference"


def limit_lines(requirements: pl.DataFrame) -> list[float]:
    """A ceiling on a difference limits its size, so it stands on both sides of parity."""
    lines = set()
    for contrast, operator, limit in requirements.select("contrast", "operator", "limit").rows():
        lines |= {limit, -limit} if contrast == "difference" and "<" in operator else {limit}
    return sorted(lines)


def limits_against(result: AuditResult, reference: str, **keys: str) -> list[float]:
    """The limits that belong in a figure of gaps from this reference."""
    required = result.requirements.filter(**keys)
    return limit_lines(required) if (required["reference"] == reference).all() else []
