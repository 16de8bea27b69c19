"""Who is raised by how much, what that costs, and the gap that a new regression then finds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fairgap.analysis.explanation.blanks import treated
from fairgap.analysis.explanation.explanation import Specification
from fairgap.analysis.explanation.influence import table_rows
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError
from fairgap.core.units import Unit
from fairgap.regression.adjusted import Adjustment
from fairgap.regression.design import Factor
from fairgap.regression.fit import regress
from fairgap.regression.raises import CLOSED, PayGaps, decimals_of, expected_pay
from fairgap.table.columns.numbers import parse_amounts
from fairgap.table.groups import parse_sensitive
from fairgap.table.output import write_table
from fairgap.verbs.pay.options import PayOptions
from fairgap.verbs.pay.result import CategoryCost, GroupRemedy, Remedy

ADDED = ("actual_pay", "expected_pay", "raise")


def write_raises(data: Reading, question: Specification, options: PayOptions) -> Remedy:
    """`question` is about the logarithm of pay. Everyone else's raise is 0.

    Where blanks are filled, the gaps and the expected pay are means over the draws.
    """
    draws = [fitted for draw in treated(question) if (fitted := draw.known())]
    attribute, gaps = question.attribute, _mean_gaps(draws) if draws else np.empty(0)
    defined = [at for at in attribute.judged if draws and not np.isnan(gaps[at])]
    if not defined:
        raise InputError(
            f"--raises has no gap to close: no {attribute.name!r} group can be compared with the "
            "reference among people alike in the controls."
        )
    stated = parse_sensitive(options.roles.sensitive, data.table)
    is_chosen = any(
        named.reference and data.table.find(named.column) == attribute.name for named in stated
    )
    if len(attribute.main.names) == 2 and not is_chosen and gaps[defined[0]] > 0:
        # The user did not choose the reference, and here it is the one paid less.
        known = replace(attribute.main, reference=defined[0])
        turned = replace(attribute, memberships={"known": known}, reference_named=True)
        return write_raises(data, replace(question, attribute=turned), options)
    sample, fits = draws[0].sample, [draw.fit for draw in draws]
    defined.sort(key=gaps.__getitem__)
    behind = [at for at in defined if gaps[at] < -CLOSED]
    codes = np.array([sample.columns.index(at) for at in behind], int)
    pulls = [
        np.mean([fit.sensitivity(fit.unit(fit.design.column_of(code)))[0] for fit in fits], axis=0)
        for code in codes
    ]
    pay = data.tally.outcomes["score"][sample.places]
    decimals = decimals_of(pay)
    expected = _mean_of_logs([expected_pay(fit, pay) for fit in fits]).round(decimals)
    plan = PayGaps(
        pay=pay,
        expected=expected,
        decimals=decimals,
        cap=options.cap,
        gaps=gaps[behind],
        pulls=np.array(pulls).reshape(-1, len(pay)),
        members=codes[:, None] == sample.likeliest,
    )
    budget = _budget(data, options.budget)
    raises, equal = plan.raises(budget), plan.equal_raises()
    raised = replace(sample, outcome=np.log(pay + raises))
    after = _mean_gaps([replace(draw, sample=raised) for draw in draws])
    rows, residuals = table_rows(data)[sample.places], np.mean(list(map(_studentised, draws)), 0)
    _write(data, rows, plan, raises, str(options.raises))
    is_open = after[behind] <= -CLOSED
    names = attribute.main.names
    return Remedy(
        cost=float(raises.sum()),
        raised=int(np.count_nonzero(raises)),
        gap_before=float(gaps[defined[0]]),
        gap_after=float(after[defined[0]]),
        attribute=attribute.name,
        group=names[defined[0]],
        reference=sample.labels[0],
        closed=not is_open.any(),
        limit=_limit(plan, raises, is_open) if is_open.any() else None,
        without_peer=int(np.isnan(expected[plan.members.any(axis=0)]).sum()),
        cap=options.cap,
        budget=budget,
        payroll=float(np.nansum(data.tally.outcomes["score"])),
        largest_share=float(np.max(raises / pay)),
        equal_cost=float(equal.sum()),
        groups=[
            GroupRemedy(
                names[at],
                *_total(raises[members]),
                float(gaps[at]),
                float(after[at]),
                float(np.expm1(-gaps[at])),
            )
            for at, members in zip(behind, plan.members, strict=True)
        ],
        categories=list(_categories(data, sample.places, raises, equal)),
        underpaid_rows=(rows[residuals < -2] + 1).tolist(),
    )


def _mean_gaps(draws: Sequence[Adjustment]) -> np.ndarray:
    return np.mean([draw.contrasts["difference"].estimate for draw in draws], axis=0)


def _mean_of_logs(amounts: Sequence[np.ndarray]) -> np.ndarray:
    """The geometric mean of the draws that give an amount."""
    return np.exp(np.ma.masked_invalid(np.log(amounts)).mean(axis=0).filled(np.nan))


def _budget(data: Reading, given: float | str | None) -> float | None:
    if not isinstance(given, str):
        return given
    amounts, units = parse_amounts(pl.Series([given.strip()]), data.table.decimal or ".")
    amount, unit, own = amounts[0], units[0], data.reported_measure.unit.symbol
    is_foreign = unit in ("%", "hours") or (unit and own and unit != own)
    if amount is None or not 0 <= amount < np.inf or is_foreign:
        example = Unit(own).value(50_000)
        raise InputError(
            f"--budget takes an amount in the pay's unit, such as {example}, not {given!r:.60}."
        )
    return amount


def _limit(plan: PayGaps, raises: np.ndarray, is_open: np.ndarray) -> str:
    """What keeps a gap open."""
    if not np.array_equal(raises, plan.raises()):
        return "budget"
    is_capped = plan.expected > (1 + plan.cap) * plan.pay
    return "cap" if (is_capped & plan.members[is_open]).any() else "expected_pay"


def _total(raises: np.ndarray) -> tuple[float, int]:
    return float(raises.sum()), int(np.count_nonzero(raises))


def _categories(
    data: Reading, places: np.ndarray, raises: np.ndarray, equal: np.ndarray
) -> Iterator[CategoryCost]:
    if data.roles.by:
        slices = data.slices(data.roles.by)
        for name, rows in zip(slices.names, slices.cells(data.tally.take(places)), strict=True):
            yield CategoryCost(name, *_total(raises[rows]), float(equal[rows].sum()))


def _studentised(adjustment: Adjustment) -> np.ndarray:
    """Residuals on the controls alone, each over its error as estimated without that row."""
    sample = adjustment.sample
    fit = regress(replace(sample, groups=Factor(0 * sample.groups.codes, 0)), adjustment.controls)
    residuals, room = fit.residuals[0], np.where(fit.leverage < 1 - 1e-9, 1 - fit.leverage, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        noise = (fit.deviance - residuals**2 / room) / (sample.people - fit.rank - 1)
        return np.where(np.abs(residuals) > CLOSED, residuals / np.sqrt(noise * room), 0)


def _write(data: Reading, rows: np.ndarray, plan: PayGaps, raises: np.ndarray, path: str) -> None:
    stored = data.table.collect_as_given()
    figures = np.tile([np.nan, np.nan, 0], (stored.height, 1))
    figures[rows] = np.column_stack([plan.pay.round(plan.decimals), plan.expected, raises])
    added = pl.DataFrame(figures, ADDED, orient="row").fill_nan(None)
    table = stored.hstack(added if plan.decimals else added.cast(pl.Int64, strict=False))
    first = data.roles.columns("id")
    write_table([table[list(dict.fromkeys([*first, *table.columns]))]], path, composed=ADDED)
