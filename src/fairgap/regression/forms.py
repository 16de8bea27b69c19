"""The form that each numeric control needs: a line, a curve, or a level for each value.

One straight slope invents a gap when the outcome follows a curve, and so does a slope on codes,
or one slope for jobs that reward the same years differently.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, expit

from fairgap.regression.controls import LEVELS, LINE, Control, Form, shape
from fairgap.regression.fit import Fit, regress
from fairgap.regression.sample import Sample
from fairgap.regression.splines import choose_knots

MOST_KNOTS, MOST_BENDS, MOST_LEVELS, MOST_SLOPES = 10, 300, 200, 20
PEOPLE_PER_BEND, PEOPLE_PER_LEVEL, PEOPLE_PER_SLOPE = 15, 5, 30
# A richer form matters if it moves a gap by this many standard errors.
LEAST_MOVE = 0.25
CLEAR_FIT = 0.001


def curves_to_try(
    sample: Sample, controls: Sequence[Control], straight: Collection[str]
) -> dict[str, Form]:
    """A curve for each number that may have one, with fewer knots in a small table."""
    free = [each for each in controls if each.numbers is not None and each.name not in straight]
    favoured = sample.count @ sample.outcome
    people = min(favoured, sample.people - favoured) if sample.binary else sample.people
    bends = int(min(people / PEOPLE_PER_BEND, MOST_BENDS) / max(len(free), 1))
    # What a curve misses stays in the gap while the errors shrink, so knots grow with the table.
    most = min(MOST_KNOTS, 2 + bends, round(people**0.25) + 2)
    if sample.people >= 2 * PEOPLE_PER_BEND * len(free):
        most = max(most, 3)
    return {each.name: Form(choose_knots(*each.filled, most)) for each in free}


def needed_forms(
    sample: Sample,
    controls: Sequence[Control],
    curves: Mapping[str, Form],
    amounts: Collection[str] = (),
) -> dict[str, Form]:
    """Of the `curves`, those that move a gap or fit clearly better.

    A curve can cancel in the whole table's gap, and still matter in a slice or for one person.
    Levels, and a slope for each level of a label, must do both. `amounts` never take levels.
    """
    if not curves:
        return {}
    is_decision = sample.binary
    if is_decision:
        sample = _linearised(regress(sample, controls))
    forms = dict(curves)
    rich = regress(sample, shape(controls, forms))
    for control in (control for control in controls if control.name in curves):
        candidates = [LEVELS] if control.name not in amounts and _may_be_codes(control) else []
        if label := _changes_slope(control, controls, rich, _noise(rich, is_decision)):
            candidates.append(replace(curves[control.name], within=label))
        for form in candidates:
            richer = regress(sample, shape(controls, forms | {control.name: form}))
            noise, added = _noise(richer, is_decision), richer.rank - rich.rank
            is_better = _is_clear((rich.deviance - richer.deviance) / noise, added)
            if is_better and _moves(richer, _gaps(richer) - _gaps(rich), noise):
                forms[control.name], rich = form, richer
                break
    for name in _needless_curves(rich, _noise(rich, is_decision)):
        forms[name] = replace(forms[name], knots=())
    return {name: form for name, form in forms.items() if form != LINE}


def fits_better(plain: Fit, rich: Fit, level: float) -> bool:
    """The likelihood-ratio test of two nested fits."""
    statistic = (plain.deviance - rich.deviance) / _noise(rich, rich.sample.binary)
    return _is_clear(statistic, rich.rank - plain.rank, level)


def _linearised(fit: Fit) -> Sample:
    """The linear regression that is one Newton step on from a logistic `fit`.

    Richer forms are tried on this, where they cost one solution each and cannot separate.
    """
    sample = fit.sample
    linear = np.sum(sample.shares * fit.linear, axis=0).clip(-6, 6)
    chance = expit(linear)
    variance = chance * (1 - chance)
    outcome = linear + (sample.outcome - chance) / variance
    return replace(sample, outcome=outcome, binary=False, weight=sample.weight * variance)


def _needless_curves(fit: Fit, noise: float) -> list[str]:
    """Curves are straightened, the least telling first, while the gaps stay where they were."""
    groups, kept = fit.design.spans[-1], fit.columns.kept
    bent = {
        control.name: [
            c
            for c in np.flatnonzero(fit.owners == owner)[1 : len(control.form.knots) - 1]
            if kept[c]
        ]
        for owner, control in enumerate(fit.controls)
        if control.form.knots
    }

    def without(names: Sequence[str]) -> tuple[np.ndarray, float]:
        """The change in the gaps, and the χ² of the bends."""
        columns = [column for name in names for column in bent[name]]
        step = np.linalg.lstsq(fit.bread[np.ix_(columns, columns)], fit.coefficients[columns])[0]
        return fit.bread[groups, columns] @ step, fit.coefficients[columns] @ step / noise

    needless: list[str] = []
    alone = {name: without([name]) for name in bent}
    for name in sorted(bent, key=lambda name: (alone[name][1], name)):
        change, statistic = alone[name]
        matters = _moves(fit, change, noise) or _moves(fit, without([*needless, name])[0], noise)
        if not (matters or _is_clear(statistic, len(bent[name]))):
            needless.append(name)
    return needless


def _changes_slope(
    number: Control, controls: Sequence[Control], fit: Fit, noise: float
) -> str | None:
    """The label at whose levels the residuals most clearly slope with `number`, if any."""
    assert number.numbers is not None
    weight, residuals = fit.sample.mass.sum(axis=0), (fit.sample.mass * fit.residuals).sum(axis=0)
    most = min(MOST_SLOPES, fit.sample.people / PEOPLE_PER_SLOPE)
    statistics = {}
    for label in controls:
        if label.numbers is None and 1 < label.width + 1 <= most:
            codes = label.factor.codes
            means = np.bincount(codes, weight * number.numbers) / np.bincount(codes, weight)
            centred = number.numbers - means[codes]
            spreads = np.bincount(codes, weight * centred**2)
            scores = np.bincount(codes, residuals * centred)[spreads > 1e-9]
            statistic = np.sum(scores**2 / spreads[spreads > 1e-9]) / noise
            if _is_clear(statistic, label.width):
                statistics[label.name] = statistic - 2 * label.width
    return max(sorted(statistics), key=statistics.__getitem__, default=None)


def _may_be_codes(control: Control) -> bool:
    values, count = control.filled
    most = min(MOST_LEVELS, count.sum() / PEOPLE_PER_LEVEL)
    is_whole = control.kind == "number" and not np.any(values % 1) and abs(values).max() < 1e15
    return is_whole and 2 < len(np.unique(values)) <= most


def _gaps(fit: Fit) -> np.ndarray:
    return fit.coefficients[fit.design.spans[-1]]


def _moves(fit: Fit, change: np.ndarray, noise: float) -> bool:
    groups = fit.design.spans[-1]
    errors = np.sqrt(noise * np.abs(np.diag(fit.bread)[groups]))
    return bool(np.any((np.abs(change) > LEAST_MOVE * errors) & ~fit.columns.aliased[groups]))


def _noise(fit: Fit, is_decision: bool) -> float:
    """One person's variance. The floor keeps rounding error from deciding after a perfect fit."""
    if is_decision:
        return 1.0
    floor = (1e-7 * np.ptp(fit.sample.outcome)) ** 2 or 1.0
    return max(fit.deviance / max(fit.sample.people - fit.rank, 1), floor)


def _is_clear(statistic: float, terms: int, level: float = CLEAR_FIT) -> bool:
    return terms > 0 and chdtrc(terms, max(statistic, 0)) < level
