"""Three ways with blank controls: flag them, fill them many times over, or drop their rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from fairgap.analysis.adjusted import ControlColumns
from fairgap.analysis.explanation.explanation import Explanation, Specification
from fairgap.analysis.imputation.tipping import Tipping
from fairgap.core.progress import track
from fairgap.impute.shifts import Shift
from fairgap.measures.comparison import Comparison, Gap
from fairgap.measures.intervals import Estimates, critical_value
from fairgap.measures.tally import dense
from fairgap.regression.coefficients import Coefficients
from fairgap.table.columns.blanks import DEFAULT_MARKERS
from fairgap.table.table import Table

if TYPE_CHECKING:
    from fairgap.impute.chained import ChainedImputer

# Large tables get fewer draws, which Rubin's degrees of freedom allow for.
MOST_DRAWS, FEWEST_DRAWS, DRAWN_ROWS = 20, 5, 400_000


def explain_by(way: str, question: Specification, seed: int, in_full: bool) -> list[Explanation]:
    """Each method's explanation, with the key `blanks`."""
    if way == "indicator" or not blank_rows(question):
        explanations = question.explain(in_full)
    elif way == "drop":
        explanations = replace(question, kept=~_controls(question).incomplete).explain(in_full)
    else:
        draws = Draws(question, seed)
        explanations = draws.explain(draws.imputers(), question.shifts, in_full)
    return [
        replace(explanation, gap=replace(explanation.gap, keys={"blanks": way}))
        for explanation in explanations
    ]


def blank_rows(question: Specification) -> int:
    """How many people have an outcome, and a blank control."""
    tally, controls = question.attribute.main.tally, _controls(question)
    if not controls.columns:
        return 0
    counted = question.measure.terms(tally)[1] > 0
    return round(tally.rows @ (counted & controls.incomplete[tally.place]))


def _number_of_draws(question: Specification) -> int:
    rows = len(question.attribute.main.tally.rows)
    return int(np.clip(DRAWN_ROWS // rows, FEWEST_DRAWS, MOST_DRAWS))


class Draws:
    """Imputers that see the outcome and the group, lest the gap be drawn toward zero."""

    def __init__(self, question: Specification, seed: int) -> None:
        self.question, self.controls, self.seed = question, _controls(question), seed
        main = question.attribute.main
        outcome, counted = question.measure.terms(main.tally)
        used = np.flatnonzero(counted)
        assert main.tally.place is not None
        self.places, groups = main.tally.place[used], main.matrix[used][:, :-1]
        others = {"outcome": pl.Series(outcome[used]), "weight": pl.Series(main.tally.weight[used])}
        if main.method == "known":
            codes = pl.Series(groups @ np.arange(1, groups.shape[1] + 1)).replace(0, None)
            others["group"] = "group " + codes.cast(pl.String)
        else:
            others |= {f"group {at}": pl.Series(each) for at, each in enumerate(dense(groups).T)}
        if main.tally.cluster is not None:
            others["cluster"] = pl.Series(main.tally.cluster[used])
        named = {c.name: c.gather(self.places) for c in (*question.context, *self.controls.columns)}
        # No column of the user's can have so long a name.
        mark = "#" * max(map(len, named))
        frame = pl.DataFrame(named | {mark + name: cells for name, cells in others.items()})
        self.frame = pl.DataFrame([cells for cells in frame if cells.count()])
        self.cluster = mark + "cluster" if "cluster" in others else None

    def imputers(self) -> Iterator["ChainedImputer"]:
        from fairgap.impute.chained import ChainedImputer

        labels = [cells.name for cells in self.frame if not cells.dtype.is_numeric()]
        settings = {"categorical": labels, "not_missing": DEFAULT_MARKERS, "cluster": self.cluster}
        seeds = np.random.SeedSequence(self.seed).generate_state(_number_of_draws(self.question))
        for seed in track(seeds.tolist(), "Filling blank controls"):
            imputer = ChainedImputer(random_state=seed).set_output(transform="default")
            yield imputer.set_params(**settings).fit(self.frame)

    def explain(
        self, imputers: Iterable["ChainedImputer"], shifts: Sequence[Shift], in_full: bool
    ) -> list[Explanation]:
        shifts = [shift for shift in shifts if shift.column in self.frame]
        tables = (each.set_params(shift=shifts).transform(self.frame) for each in imputers)
        draws = [replace(self.question, controls=self._filled(t)).explain(in_full) for t in tables]
        return [_pooled(each) for each in zip(*draws, strict=True)]

    def _filled(self, table: pl.DataFrame) -> ControlColumns:
        columns = [
            cells.clone().scatter(self.places, table[cells.name]) if cells.name in table else cells
            for cells in self.controls.columns
        ]
        return replace(self.controls, columns=columns)


def tipping_points(
    question: Specification, gap: Gap, shifts: Sequence[Shift], table: Table, seed: int
) -> Iterator[Tipping]:
    """The shifts of the filled blanks that change whether a concluded `gap` is clear."""
    draws, method = Draws(question, seed), gap.comparison.method
    imputers = list(draws.imputers()) if shifts else []
    holed = (cells for cells in draws.controls.columns if cells.has_nulls() and cells.count())
    columns = {
        cells.name: cells.to_numpy() if cells.dtype.is_numeric() else None for cells in holed
    }

    def gap_at(shift: Shift) -> Gap:
        shifted = (each.gap for each in draws.explain(imputers, [shift], in_full=False))
        comparison = next(each for each in shifted if each.method == method)
        return comparison.at_confidence(gap.comparison.confidence).gap(gap.at)

    return (Tipping.of(shift, table, columns, gap_at) for shift in shifts)


def _controls(question: Specification) -> ControlColumns:
    return question.controls.against(question.attribute)


def _pooled(draws: Sequence[Explanation]) -> Explanation:
    """Pool the draws by Rubin's rules. What is said of the controls comes from the first."""
    first = draws[0]
    odds = [draw.gap.odds_to_reverse for draw in draws if draw.gap.odds_to_reverse is not None]
    tables = [draw.coefficients for draw in draws if draw.coefficients]
    return replace(
        first,
        gap=replace(
            _pooled_comparison([draw.gap for draw in draws]),
            odds_to_reverse=np.sort(odds, axis=0)[len(odds) // 2] if odds else None,
        ),
        steps=list(map(_pooled_comparison, zip(*(draw.steps for draw in draws), strict=False))),
        parts=list(map(_pooled_comparison, zip(*(draw.parts for draw in draws), strict=False))),
        coefficients=_pooled_coefficients(tables) if tables else None,
    )


def _pooled_comparison(draws: Sequence[Comparison]) -> Comparison:
    contrasts = {}
    for contrast in draws[0].contrasts:
        # Figures × draws × groups
        figures = np.stack([list(vars(draw.contrasts[contrast]).values()) for draw in draws], 1)
        if contrast == "difference":
            contrasts[contrast] = _pooled_estimates(*figures, confidence=draws[0].confidence)
            continue
        with np.errstate(divide="ignore", over="ignore"):
            estimate, low, high = np.log(figures[[0, 2, 3]])
            logs = _pooled_estimates(
                estimate, figures[1], low, high, confidence=draws[0].confidence
            )
            estimate, low, high = np.exp([logs.estimate, logs.low, logs.high])
        contrasts[contrast] = Estimates(estimate, logs.se, low, high)
    return replace(draws[0], source=contrasts)


def _pooled_estimates(*figures: np.ndarray, confidence: float) -> Estimates:
    """Each end is pooled from its own distance, which keeps a small group's lopsided interval."""
    from fairgap.impute.pooling import pool

    estimate, se, low, high = figures
    with np.errstate(invalid="ignore"):
        spreads = np.array([estimate - low, high - estimate]) / critical_value(confidence)
        below, above = (pool(estimate, spread**2, confidence=confidence) for spread in spreads)
    return Estimates(below.estimate, pool(estimate, se**2).se, below.low, above.high)


def _pooled_coefficients(draws: Sequence[Coefficients]) -> Coefficients:
    from fairgap.impute.pooling import pool

    first = draws[0]
    figures = np.full((2, len(draws), len(first.terms)), np.nan)
    for number, draw in enumerate(draws):
        # A draw may lack a rare level, or measure its levels from another.
        places = {term: at for at, term in enumerate(zip(draw.terms, draw.baselines, strict=True))}
        for at, term in enumerate(zip(first.terms, first.baselines, strict=True)):
            if term in places:
                figures[:, number, at] = draw.estimate[places[term]], draw.variance[places[term]]
    pooled = pool(*figures, df=first.freedom)
    return replace(
        first,
        estimate=pooled.estimate,
        variance=pooled.total,
        freedom=pooled.df,
        r_squared=float(np.mean([draw.r_squared for draw in draws])),
    )
