"""Who is raised by how much, what that costs, and the gap that a new regression then finds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import Conclusion
from fairgap.analysis.explanation.blanks import treated
from fairgap.analysis.explanation.explanation import Specification, whole_and_sliced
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
from fairgap.verbs.pay.result import CategoryCost, CategoryGap, GroupRemedy, Remedy

ADDED = ("actual_pay", "expected_pay", "raise")


@dataclass(frozen=True)
class _Target:
    """A gap to close: that of the group in a `column`, in the regression that `draws` repeat."""

    column: int
    slice: str | None
    draws: Sequence[Adjustment]

    @property
    def places(self) -> np.ndarray:
        return self.draws[0].sample.places

    @property
    def members(self) -> np.ndarray:
        return self.draws[0].sample.likeliest == self._code

    @property
    def pulls(self) -> np.ndarray:
        fits = [draw.fit for draw in self.draws]
        pulls = [fit.sensitivity(fit.unit(fit.design.column_of(self._code)))[0] for fit in fits]
        return np.mean(pulls, axis=0)

    @property
    def gap(self) -> float:
        return float(_mean_gaps(self.draws)[self.column])

    @property
    def _code(self) -> int:
        return self.draws[0].sample.columns.index(self.column)


def write_raises(
    data: Reading, question: Specification, conclusions: Sequence[Conclusion], options: PayOptions
) -> Remedy:
    """`question` is about the logarithm of pay. Everyone else's raise is 0.

    The raises close each group's gap in the whole table, and in each category where the
    `conclusions` find it clearly behind. Where blanks are filled, the gaps and the expected pay are
    means over the draws.
    """
    draws = _draws(question)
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
    names, within = attribute.main.names, list(_behind_in_categories(data, question, conclusions))
    if len(names) == 2 and not (is_chosen or within) and gaps[defined[0]] > 0:
        # The user did not choose the reference, and here it is the one paid less.
        known = replace(attribute.main, reference=defined[0])
        turned = replace(attribute, memberships={"known": known}, robust=None, reference_named=True)
        return write_raises(data, replace(question, attribute=turned), conclusions, options)
    defined.sort(key=gaps.__getitem__)
    targets = [*within, *(_Target(at, None, draws) for at in defined if gaps[at] < -CLOSED)]
    sample, all_pay = draws[0].sample, data.tally.outcomes["score"]
    plan = _plan(all_pay, draws, targets, options.cap)
    budget = _budget(data, options.budget)
    raises, steps = plan.raises(budget), plan.equal_steps()
    equal = plan.pay * np.expm1(steps @ plan.members)
    new_pay = all_pay.astype(float)
    new_pay[sample.places] += raises
    after = _gaps_at(new_pay, draws)
    left = np.array(
        [(after if t.slice is None else _gaps_at(new_pay, t.draws))[t.column] for t in targets]
    )
    is_open = ~plan.are_closed(left)
    outcomes = {
        (target.slice, target.column): (float(np.expm1(step)), not stays)
        for target, step, stays in zip(targets, steps, is_open, strict=True)
    }
    rows, residuals = table_rows(data)[sample.places], np.mean(list(map(_studentised, draws)), 0)
    _write(data, rows, plan, raises, str(options.raises))
    behind = dict.fromkeys(target.column for target in (*targets[len(within) :], *within))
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
        without_peer=int(np.isnan(plan.expected[plan.members.any(axis=0)]).sum()),
        cap=options.cap,
        capped=int(plan.are_capped(raises).sum()),
        budget=budget,
        payroll=float(np.nansum(all_pay)),
        largest_share=float(np.max(raises / plan.pay)),
        equal_cost=float(equal.sum()),
        groups=[
            GroupRemedy(
                names[at],
                *_total(raises[sample.likeliest == sample.columns.index(at)]),
                float(gaps[at]),
                float(after[at]),
                *outcomes.get((None, at), (0.0, True)),
            )
            for at in behind
        ],
        category_gaps=[
            CategoryGap(
                str(target.slice),
                names[target.column],
                target.gap,
                float(gap),
                *outcomes[target.slice, target.column],
            )
            for target, gap in zip(within, left, strict=False)
        ],
        categories=list(_categories(data, sample.places, raises, equal)),
        underpaid_rows=(rows[residuals < -2] + 1).tolist(),
    )


def _draws(question: Specification) -> list[Adjustment]:
    return [fitted for draw in treated(question) if (fitted := draw.known())]


def _behind_in_categories(
    data: Reading, question: Specification, conclusions: Sequence[Conclusion]
) -> Iterator[_Target]:
    """Each group that is clearly paid less than the reference's comparable people in a category."""
    attribute, names = question.attribute, question.attribute.main.names
    behind: dict[str | None, list[int]] = {}
    for conclusion in conclusions:
        gap, comparison = conclusion.gap, conclusion.comparison
        if conclusion.is_clear and comparison.adjusted and comparison.attribute == attribute.name:
            lower, higher = (gap.group, gap.reference)[:: 1 if gap.is_adverse else -1]
            if comparison.by is not None and higher == names[attribute.main.reference]:
                behind.setdefault(comparison.slice, []).append(names.index(lower))
    for part in whole_and_sliced(data, [attribute]) if behind else ():
        if part.slice in behind and (draws := _draws(replace(question, attribute=part))):
            targets = (_Target(column, part.slice, draws) for column in behind[part.slice])
            yield from (target for target in targets if target.gap < -CLOSED)


def _plan(
    all_pay: np.ndarray, draws: Sequence[Adjustment], targets: Sequence[_Target], cap: float
) -> PayGaps:
    """Over the rows of the whole table's regression, which `draws` repeat."""
    places = draws[0].sample.places
    row_at = np.zeros(len(all_pay), int)
    row_at[places] = np.arange(len(places))
    pay, expected = all_pay[places], _expected(all_pay, draws)
    pulls = np.zeros((len(targets), len(places)))
    members = np.zeros(pulls.shape, bool)
    for gap, target in enumerate(targets):
        rows = row_at[target.places]
        pulls[gap, rows], members[gap, rows] = target.pulls, target.members
        if target.slice is not None:
            # The category's own regression found the gap, so it says what its people should get.
            expected[rows[target.members]] = _expected(all_pay, target.draws)[target.members]
    decimals, gaps = decimals_of(pay), np.array([target.gap for target in targets])
    return PayGaps(pay, expected.round(decimals), decimals, cap, gaps, pulls, members)


def _expected(all_pay: np.ndarray, draws: Sequence[Adjustment]) -> np.ndarray:
    pay = all_pay[draws[0].sample.places]
    return _mean_of_logs([expected_pay(draw.fit, pay) for draw in draws])


def _gaps_at(all_pay: np.ndarray, draws: Sequence[Adjustment]) -> np.ndarray:
    """The gaps by a new regression on this pay."""
    sample = replace(draws[0].sample, outcome=np.log(all_pay[draws[0].sample.places]))
    return _mean_gaps([replace(draw, sample=sample) for draw in draws])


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
