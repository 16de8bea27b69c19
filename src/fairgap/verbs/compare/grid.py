"""The tasks' values gathered by cell, and the cells against each other, paired by split."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from fairgap.measures.multiplicity import bonferroni, holm
from fairgap.measures.tally import SUBSETS
from fairgap.verbs.compare.plan import LISTWISE, Plan
from fairgap.verbs.compare.rows import StudyRows
from fairgap.verbs.compare.scores import CellScores, Counts, RepeatedSplits
from fairgap.verbs.compare.treatments import REBALANCING, keeps_complete_rows
from fairgap.verbs.compare.trial import Scenario, Trial

Record = dict[str, Any]

_ROUNDING = 1e-12


class GridCell(NamedTuple):
    treatment: str
    model: str
    encoding: str

    def name(self, with_encoding: bool) -> str:
        return f"{self.treatment} + {self.model}" + (f" ({self.encoding})" if with_encoding else "")


class Run(NamedTuple):
    cell: GridCell
    trained_on: str = "all"
    scenario: Scenario | None = None


@dataclass(frozen=True)
class Grid:
    data: StudyRows
    plan: Plan
    # A record for each split.
    records: dict[Run, list[Record]]
    # A run that some split could not fit is left out whole, so that all runs share their splits.
    skipped: dict[Run, str]

    @classmethod
    def of(
        cls, data: StudyRows, plan: Plan, trials: Sequence[Trial], values: Sequence[list[Record]]
    ) -> "Grid":
        by_run = defaultdict(list)
        for trial, records in zip(trials, values, strict=True):
            for record in records:
                cell = GridCell(trial.treatment.name, record["model"], record["encoding"])
                by_run[Run(cell, record["trained_on"], trial.scenario)].append(record)
        grid = cls(data, plan, {}, {})
        for run, source in _runs_with_sources(plan):
            if reasons := [record["skipped"] for record in by_run[source] if "skipped" in record]:
                grid.skipped[run] = reasons[0]
            else:
                grid.records[run] = by_run[source]
        return grid

    @cached_property
    def repeats(self) -> RepeatedSplits:
        splitter, clusters = self.plan.splitter, self.data.cluster
        per_row = (clusters.max() + 1) / len(clusters)
        return RepeatedSplits(self.plan.splits, splitter.overlap, self.plan.confidence, per_row)

    def measure(self, by_split: Sequence[Counts]) -> CellScores:
        return CellScores.of(by_split, self.data, self.repeats)

    @cached_property
    def scores(self) -> dict[tuple[Run, str], CellScores]:
        """By run and by the subset scored."""
        scores = {}
        for run, records in self.records.items():
            everyone = self.measure([record["counts"] for record in records])
            for subset in self._scored_subsets(run):
                if (within := replace(everyone, subset=subset)).matrices.any():
                    scores[run, subset] = within
        return scores

    @cached_property
    def cells(self) -> dict[GridCell, CellScores]:
        """Each cell trained and scored on the whole table as it is."""
        return {
            run.cell: scores
            for (run, subset), scores in self.scores.items()
            if subset == "all" and run.scenario is None
        }

    def answers_everyone(self, cell: GridCell) -> bool:
        return cell.treatment != LISTWISE.name or bool(self.data.complete.all())

    def _scored_subsets(self, run: Run) -> Sequence[str]:
        if run.trained_on != "all" or run.scenario or self.data.complete.all():
            return [run.trained_on]
        return SUBSETS[:2] if run.cell.treatment == LISTWISE.name else SUBSETS


def _runs_with_sources(plan: Plan) -> Iterator[tuple[Run, Run]]:
    """Each run that the user asked for, and the run that holds its records."""
    for treatment, model, encoding in product(plan.treatments, plan.models, plan.encodings):
        cell = GridCell(treatment.name, model.name, encoding)
        for subset in plan.subsets:
            run = Run(cell, subset)
            if treatment.name in REBALANCING and subset != "all":
                continue
            if subset == "complete" and keeps_complete_rows(treatment):
                yield run, Run(cell._replace(treatment=LISTWISE.name))
            elif subset == "all" or treatment != LISTWISE:
                yield run, run
        for scenario in plan.scenarios:
            yield Run(cell, "all", scenario), Run(cell, "all", scenario)


def differences(grid: Grid) -> list[Record]:
    """Every two treatments under one model. Holm's adjustment spans each metric and subset."""
    by_model = defaultdict(list)
    for (run, subset), scores in grid.scores.items():
        if run.trained_on == "all" and run.scenario is None:
            by_model[run.cell.model, run.cell.encoding, subset].append((run.cell.treatment, scores))
    families = defaultdict(list)
    for (model, encoding, subset), treated in by_model.items():
        for (baseline, before), (treatment, after) in combinations(treated, 2):
            keys = {"treatment": treatment, "baseline": baseline, "model": model}
            keys |= {"encoding": encoding, "subset": subset}
            for what, change in _changes(before, after):
                test = grid.repeats.interval(change) | {"p_value": grid.repeats.p_value(change)}
                families[subset, what["metric"]].append(keys | what | test)
    for family in families.values():
        adjusted = holm(np.array([record["p_value"] for record in family]))
        for record, p_value in zip(family, adjusted, strict=True):
            record |= {"p_value": p_value, "noise": not p_value < 1 - grid.repeats.confidence}
    return [record for family in families.values() for record in family]


def _changes(before: CellScores, after: CellScores) -> Iterator[tuple[Record, np.ndarray]]:
    yield {"metric": "accuracy"}, after.accuracy - before.accuracy
    yield {"metric": "mcc"}, after.mcc - before.mcc
    yield {"metric": "gap"}, after.gap.by_split - before.gap.by_split
    sides = zip(after.selection_differences, before.selection_differences, strict=True)
    for attribute, (new, old) in zip(after.attributes, sides, strict=True):
        for group in attribute.compared:
            who = {"attribute": attribute.attribute, "group": attribute.labels[group]}
            yield {"metric": "selection_rate.difference"} | who, (new - old)[:, group]


def standings(grid: Grid) -> list[Record]:
    """Each cell's MCC and gap, and whether another cell beats it, highest MCC first."""
    records = []
    for cell, scores in grid.cells.items():
        record: Record = cell._asdict()
        for metric, (_, interval) in scores.headline().items():
            names = (metric, f"{metric}_low", f"{metric}_high")
            record |= dict(zip(names, interval.values(), strict=True))
        beaters = [other for other in grid.cells.values() if _beats(other, scores)]
        record |= {"attribute": scores.gap.attribute, "group": scores.gap.group}
        clear = any(_differs_clearly(grid, other, scores) for other in beaters)
        records.append(
            record | {"unbeaten": not beaters, "within_noise": bool(beaters) and not clear}
        )
    records.sort(key=_standing)
    chosen = _choose(grid, [cell_of(record) for record in records])
    return [record | {"chosen": cell_of(record) == chosen} for record in records]


def _choose(grid: Grid, ranked: Sequence[GridCell]) -> GridCell:
    """The best cell that answers everyone, unless one that does not predicts clearly better."""
    best = ranked[0]
    rival = next(filter(grid.answers_everyone, ranked), best)
    return best if is_clear(grid, grid.cells[best].mcc - grid.cells[rival].mcc) else rival


def _standing(record: Record) -> tuple[float, bool, bool]:
    """Among equals, a treatment that throws nothing away comes first."""
    discards = record["treatment"] in ("listwise", "drop_columns")
    return -round(record["mcc"], 12), not record["unbeaten"], discards


def cell_of(record: Mapping[str, Any]) -> GridCell:
    return GridCell(*(record[name] for name in GridCell._fields))


def _beats(first: CellScores, second: CellScores) -> bool:
    gains = np.array([first.mcc - second.mcc, second.gap.by_split - first.gap.by_split])
    gains = np.nan_to_num(gains).mean(axis=1)
    return bool(gains.min() >= -_ROUNDING and gains.max() > _ROUNDING)


def _differs_clearly(grid: Grid, first: CellScores, second: CellScores) -> bool:
    changes = first.mcc - second.mcc, first.gap.by_split - second.gap.by_split
    return any(is_clear(grid, change) for change in changes)


def is_clear(grid: Grid, change: np.ndarray) -> bool:
    """With Bonferroni's allowance for setting a cell against all the others, on two counts."""
    level = bonferroni(grid.repeats.confidence, 2 * (len(grid.cells) - 1))
    return grid.repeats.p_value(change) < 1 - level
