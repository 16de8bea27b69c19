"""The coefficients that a report withholds."""

import polars as pl

from fairgap.analysis.withholding.withheld import Withheld, withhold
from fairgap.measures.suppression import suppress_parts
from fairgap.regression.coefficients import INTERCEPT


def without_rare_terms(terms: pl.DataFrame, withheld: Withheld) -> pl.DataFrame:
    """Those of few people, and every one that is measured from a baseline of few.

    The groups' means would give a lone level away, so the intercept and other levels go with it.
    """
    scope, hidden = withheld.scope, set[int]()
    assert scope is not None
    cells = withheld.cells(scope.outcome)
    levels = {(cell.attribute, f"{cell.attribute}={cell.group}") for cell in cells if not cell.by}
    if withheld.is_sliced_by_control:
        levels |= {
            (attribute, f"{by}={value}" if value else f"{attribute}={group}")
            for attribute, group, by, value in cells
        }
    whole = terms.with_row_index().filter(pl.col("by").is_null())
    thin = {cell.attribute for cell in withheld.with_few_peers if cell.by is None}
    for (attribute, method), fitted in whole.group_by("attribute", "method"):
        has_few_unknown = withheld.has_few_unknown(attribute)
        if attribute in thin or (has_few_unknown and method != scope.methods[attribute]):
            hidden |= set(fitted["index"])
            continue
        factors: dict[str, dict[int, float]] = {}
        small: set[int] = set()
        for term in fitted.iter_rows(named=True):
            name, is_level, _ = term["term"].partition("=")
            if is_level and name != attribute:
                factors.setdefault(name, {})[term["index"]] = term["n"]
            names = {(attribute, term["term"]), (attribute, f"{name}={term['baseline']}")}
            if min(term["n"], term["baseline_n"]) < withheld.least or names & levels:
                small.add(term["index"])
        for people in factors.values():
            small |= suppress_parts(people, small & people.keys(), withheld.least)
        hidden |= small | set(
            fitted.filter(term=INTERCEPT)["index"] if small or has_few_unknown else ()
        )
    is_hidden = pl.int_range(pl.len()).is_in(list(hidden))
    return terms.with_columns(
        withhold(name, is_hidden, is_hidden)
        for name in ("estimate", "se", "low", "high", "p_value")
    )
