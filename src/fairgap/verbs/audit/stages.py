"""`--stage`: the steps of a funnel, each among those who reached it, and from first to last."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.verdict.judging import Verdict, judge
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, count, note
from fairgap.measures.comparison import Comparison
from fairgap.measures.measure import Measure
from fairgap.table.columns.conditions import Filter
from fairgap.table.funnels import left_filters, read_progress, without_leavers
from fairgap.table.roles import Roles
from fairgap.table.table import Table
from fairgap.verbs.audit.options import AuditOptions
from fairgap.verbs.audit.result import ALL_STAGES
from fairgap.verbs.audit.tables.strata import judge_each, split_all


@dataclass(frozen=True)
class Stage:
    """The attributes of the people, with one step's decisions as their outcome."""

    column: str
    attributes: list[Attribute]
    # The same within each stratum.
    parts: list[Attribute]

    def comparisons(self, measure: Measure, confidence: float) -> list[Comparison]:
        """In the whole table, and then in the strata."""
        everywhere, measures = [*self.attributes, *self.parts], [measure.of(self.column)]
        return [found for each in everywhere for found in each.comparisons(measures, confidence)]


def with_funnel(table: Table, roles: Roles, are_counts: bool) -> tuple[Table, Roles]:
    """Add each stage's decision for those who reached it, and make the whole funnel the decision.

    If the stages `are_counts`, each holds how many of the row's people passed it.
    """
    stored, stages = table.collect(), roles.columns("stage")
    if len(stages) < 2 and not roles.column("reached"):
        raise InputError("--stage needs two columns or more, in order. For one, use --decision.")
    used, notes = Filter(table, roles.where).passes(stored), list[Finding]()
    made, leaving = [], left_filters(table, roles)
    if are_counts:
        stored, passed = _split_by_exit(table, roles, stored, used)
    elif progress := read_progress(table, roles, stored, used):
        stages, passed, notes = tuple(progress.steps), progress.passed, [*progress.notes]
        made = [pl.Series(*step, nan_to_null=True) for step in zip(stages, passed, strict=True)]
    else:
        outcomes = [roles.outcome(table, "stage", stored[name]) for name in stages]
        passed = np.array([each.code(table.labels(stored[each.column])) for each in outcomes])
        notes += [finding for outcome in outcomes for finding in outcome.notes]
        people = table.counts(stored[roles.count].filter(used)) if roles.count else None
        notes += _lost_at_first_failure(passed[:, used], people)
    passed = without_leavers(passed, leaving, stored)
    notes += [finding for conditions in leaving for finding in conditions.unmet_values()]
    columns = [
        pl.Series(_reached(name), values, nan_to_null=True).cast(pl.Int8)
        for name, values in zip((*stages, ALL_STAGES), _decisions(passed), strict=True)
    ]
    columns += made
    if taken := [column.name for column in columns if table.has(column.name)]:
        raise InputError(f"Rename the column {taken[0]!r}: --stage needs that name.")
    table = replace(table, rows=stored.with_columns(columns).lazy(), notes=(*table.notes, *notes))
    # A status gives the outcome away.
    statuses = {conditions.conditions[0].column for conditions in leaving}
    truth_favorable = roles.sides("truth")[0] if roles.truth else None
    return table, replace(
        roles,
        options=replace(
            roles.options, favorable=None, unfavorable=None, truth_favorable=truth_favorable
        ),
        named={**roles.named, "stage": stages, "decision": (ALL_STAGES,)},
        features=tuple(name for name in roles.features if name not in statuses),
        explain=tuple(name for name in roles.explain if name not in statuses),
        titles={**roles.titles, ALL_STAGES: "passed every stage"},
        were_numbers=roles.were_numbers | {ALL_STAGES},
    )


def with_leavers(data: Reading) -> Reading:
    """If anyone left between stages, keep each stage's decisions for the life table."""
    names = list(map(_reached, data.roles.columns("stage")))
    stages = np.column_stack([cells.cast(pl.Float64).to_numpy() for cells in data.columns(names)])
    # Whoever skipped a stage got past it.
    stages[:, :-1][np.logical_or.accumulate(~np.isnan(stages[:, :0:-1]), axis=1)[:, ::-1]] = 1
    has_left = (stages[:, 0] == 1) & np.isnan(stages[:, -1]) & ~(stages == 0).any(axis=1)
    return replace(data, stages=stages) if has_left.any() else data


def judge_stages(stages: Sequence[Stage], options: AuditOptions) -> list[Verdict]:
    """Requirements on decisions hold at every stage, or one stage could make up for another."""
    whole = [attribute for stage in stages for attribute in stage.attributes]
    verdicts = judge(whole, options.verdict, options.chance.confidence, len(stages))
    if options.each:
        verdicts += judge_each([part for stage in stages for part in stage.parts], options)[0]
    return [verdict for verdict in verdicts if "decision" in verdict.requirement.measure.needs]


def each_stage(data: Reading, attributes: Sequence[Attribute]) -> Iterator[Stage]:
    stages = data.roles.columns("stage")
    for name, cells in zip(stages, data.columns(list(map(_reached, stages))), strict=True):
        tally = data.tally.deciding(cells.cast(pl.Float64).to_numpy())
        whole = [replace(attribute.over(tally), stage=name) for attribute in attributes]
        yield Stage(name, whole, [part for *_, parts in split_all(data, whole) for part in parts])


def _reached(stage: str) -> str:
    return stage if stage == ALL_STAGES else f"({stage}, if reached)"


def _decisions(passed: np.ndarray) -> np.ndarray:
    """From stages × rows of 1, 0 or NaN: the same where reached, and a last row for the whole.

    Someone with no decision at a stage skipped it if they passed a later one, and otherwise left.
    """
    passes_later = np.logical_or.accumulate(passed[::-1] == 1)[::-1]
    goes_on = np.logical_and.accumulate(passes_later & (passed != 0))
    reached = np.vstack([np.ones_like(goes_on[0]), goes_on[:-1]])
    decided = np.where(reached, passed, np.nan)
    is_lost = (decided == 0).any(axis=0)
    return np.vstack([decided, np.select([goes_on[-1], is_lost], [1, 0], np.nan)])


def _lost_at_first_failure(passed: np.ndarray, people: np.ndarray | None) -> Iterator[Finding]:
    returned = (np.logical_or.accumulate(passed == 0) & (passed == 1)).any(axis=0)
    if rows := int(returned.sum() if people is None else people @ returned):
        text = (
            f"In {count(rows, 'row')}, a stage is passed after an earlier one was failed. They "
            "count as lost at the first failure."
        )
        yield note("lost_at_first_failure", text, rows=rows).at("reading")


def _split_by_exit(
    table: Table, roles: Roles, stored: pl.DataFrame, used: np.ndarray
) -> tuple[pl.DataFrame, np.ndarray]:
    """A row for those lost at each stage and one for the rest, and the stages that each passed."""
    assert roles.count is not None
    names = [roles.count, *roles.columns("stage")]
    remaining = np.zeros((stored.height, len(names) + 1))
    remaining[used, :-1] = np.column_stack(
        [table.counts(stored[name].filter(used)) for name in names]
    )
    people = -np.diff(remaining, axis=1)
    if (grown := np.flatnonzero((people < 0).any(axis=0))).size:
        raise InputError(
            f"{names[grown[0] + 1]!r} holds more people than {names[grown[0]]!r} before it. With "
            "--out-of, each --stage counts those who passed it, so name them in order."
        )
    rows, exits = np.divmod(np.arange(people.size), len(names))
    passed = (np.arange(len(names) - 1)[:, None] < exits).astype(float)
    columns = [
        pl.Series(name, values)
        for name, values in zip(names, [people.ravel(), *passed], strict=True)
    ]
    return stored[rows].with_columns(columns), passed
