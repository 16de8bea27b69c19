"""How a gap, and the share of blanks, change from one period to another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairgap.analysis.controls import ControlColumns
from fairgap.measures.comparison import Comparison
from fairgap.measures.definitions import MEASURES
from fairgap.measures.derived import change_in_gap, two_periods
from fairgap.measures.intervals import Estimates
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.regression.controls import Control
from fairgap.regression.fit import regress
from fairgap.regression.sample import Sample
from fairgap.verbs.monitor.calendar import Calendar
from fairgap.verbs.monitor.periods import Timeline


def changes(
    timeline: Timeline,
    calendar: Calendar,
    measure: Measure,
    controls: ControlColumns,
    confidence: float,
) -> Iterator[Comparison]:
    """Each period's gaps less an earlier period's. The keys are further columns of `changes`."""
    worth = _worth_of_controls(timeline, calendar, measure, controls)
    for index, now in enumerate(timeline.periods):
        for since, earlier in calendar.earlier(index).items():
            if not (now and (then := timeline.periods[earlier])):
                continue
            for method in (name for name in now.memberships if name in then.memberships):
                pair = now.memberships[method], then.memberships[method]
                gaps = now.compare(measure, confidence, method)
                # The rest gets no record.
                gaps = replace(gaps, absent=frozenset([pair[0].rest]), raw=gaps.rates)
                keys: dict[str, Any] = {"period": now.slice, "since": since, "against": then.slice}
                if worth is not None:
                    scored = [_scored(each, measure, worth) for each in pair]
                    mix = _change(scored, MEASURES["mean_score"], confidence).take(gaps.compared)
                    keys |= {"mix": mix.estimate, "mix_low": mix.low, "mix_high": mix.high}
                change = _change(pair, measure, confidence)
                yield replace(gaps, source={"difference": change}, keys=keys)


def _change(pair: Sequence[Membership], measure: Measure, confidence: float) -> Estimates:
    """The first period's gaps less the second's. The two are taken as independent."""
    rates = two_periods(pair[0].rates(measure), pair[1].rates(measure))
    return change_in_gap(rates, pair[0].reference, "difference", confidence)


def _worth_of_controls(
    timeline: Timeline, calendar: Calendar, measure: Measure, controls: ControlColumns
) -> np.ndarray | None:
    """What each row's controls predict, by one linear fit that holds the group and period fixed."""
    whole = timeline.whole
    main, controls = whole.main, controls.against(whole)
    if not controls.columns:
        return None
    # Rows of unknown group need a prediction too, so they enter as one more group.
    codes = whole.known.codes if whole.known else np.argmax(main.matrix[:, :-1], axis=1)
    everyone = Membership.of_codes(
        "", (*main.names, ""), main.reference, main.tally, codes % (main.rest + 1)
    )
    if not (sample := Sample.of(everyone.sampled, measure)):
        return None
    periods = calendar.slices.of_cells(main.tally)[sample.places] + 1
    time = Control.of_codes("", periods, sample.count)
    fit = regress(replace(sample, binary=False), [*controls.read(sample)[1], time])
    worth = np.full(len(codes), np.nan)
    worth[sample.places] = fit.design.predict_as_reference(
        fit.coefficients * (fit.owners < len(controls.columns))
    )
    return worth


def _scored(membership: Membership, measure: Measure, worth: np.ndarray) -> Membership:
    tally = membership.tally
    score = np.where(measure.terms(tally)[1] > 0, worth[tally.place], np.nan)
    return membership.over(replace(tally, decision=None, truth=None, score=score))


def blank_records(
    blanks: Mapping[str, np.ndarray], calendar: Calendar, people: np.ndarray
) -> Iterator[dict[str, Any]]:
    """For each column that has any, its share of blanks in each period."""
    codes, size = np.asarray(calendar.slices.codes) + 1, len(calendar.names) + 1
    rows = np.bincount(codes, people, size)[1:]
    for column, is_blank in blanks.items():
        blank = np.bincount(codes, people * is_blank, size)[1:]
        for at in np.flatnonzero(rows) if blank.any() else ():
            record = {"column": column, "period": calendar.names[at], "rows": round(rows[at])}
            yield record | {"share": blank[at] / rows[at]}
