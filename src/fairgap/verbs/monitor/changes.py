"""How a gap, and the share of blanks, change from one period to another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.linalg import block_diag

from fairgap.analysis.adjusted import ControlColumns
from fairgap.core.records import Stack
from fairgap.measures.definitions import MEASURES
from fairgap.measures.derived import change_in_gap
from fairgap.measures.intervals import Estimates
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.rates import Rates
from fairgap.regression.controls import Control, read_controls
from fairgap.regression.fit import regress
from fairgap.regression.sample import Sample
from fairgap.verbs.monitor.calendar import Calendar
from fairgap.verbs.monitor.periods import Timeline
from fairgap.verbs.monitor.result import SCHEMAS


def change_frame(
    courses: Sequence[Timeline],
    calendar: Calendar,
    measure: Measure,
    controls: ControlColumns,
    confidence: float,
) -> pl.DataFrame:
    table = Stack(SCHEMAS["changes"])
    for course in courses:
        worth = _worth_of_controls(course, calendar, measure, controls)
        for at, now in enumerate(course.periods):
            for since, earlier in calendar.earlier(at).items():
                if not (now and (then := course.periods[earlier])):
                    continue
                for method in (name for name in now.memberships if name in then.memberships):
                    pair = now.memberships[method], then.memberships[method]
                    groups = pair[0].compared[:-1]
                    figures = vars(_change(pair, measure, confidence).take(groups))
                    if worth is not None:
                        scored = [_scored(each, measure, worth) for each in pair]
                        mix = _change(scored, MEASURES["mean_score"], confidence).take(groups)
                        figures |= {"mix": mix.estimate, "mix_low": mix.low, "mix_high": mix.high}
                    table.add(
                        len(groups),
                        attribute=now.name,
                        group=[pair[0].names[group] for group in groups],
                        reference=pair[0].names[pair[0].reference],
                        measure=measure.name,
                        method=method,
                        period=now.slice,
                        since=since,
                        against=then.slice,
                        **figures,
                    )
    return table.frame()


def _change(pair: Sequence[Membership], measure: Measure, confidence: float) -> Estimates:
    """The two periods are taken as independent."""
    both = [membership.rates(measure) for membership in pair]
    joined = {
        name: np.concatenate([getattr(each, name) for each in both])
        for name in ("estimate", "rows", "weight", "size", "freedom")
    }
    covariance = block_diag(*(each.covariance for each in both))
    rates = Rates(covariance=covariance, is_proportion=measure.is_proportion, **joined)
    return change_in_gap(rates, pair[0].reference, "difference", confidence)


def _worth_of_controls(
    course: Timeline, calendar: Calendar, measure: Measure, controls: ControlColumns
) -> np.ndarray | None:
    """What each row's controls predict, by one linear fit that holds the group and period fixed."""
    main, columns = course.whole.main, controls.against(course.whole).columns
    if not columns:
        return None
    # Rows of unknown group need a prediction too, so they enter as one more group.
    codes = (
        course.whole.known.codes if course.whole.known else np.argmax(main.matrix[:, :-1], axis=1)
    )
    everyone = Membership.of_codes(
        "", (*main.names, ""), main.reference, main.tally, codes % (main.rest + 1)
    )
    if not (sample := Sample.of(everyone, measure)):
        return None
    periods = calendar.slices.of_cells(main.tally)[sample.cells] + 1
    time = Control.of_codes("", periods, sample.count)
    fit = regress(
        replace(sample, binary=False), [*read_controls(columns, sample, controls.kinds), time]
    )
    worth = np.full(len(codes), np.nan)
    worth[sample.places] = fit.design.predict_as_reference(
        fit.coefficients * (fit.owners < len(columns))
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
        found = np.bincount(codes, people * is_blank, size)[1:]
        for at in np.flatnonzero(rows) if found.any() else ():
            record = {"column": column, "period": calendar.names[at], "rows": round(rows[at])}
            yield record | {"share": found[at] / rows[at]}
