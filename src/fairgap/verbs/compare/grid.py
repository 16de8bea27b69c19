"""The tasks' values, gathered by cell."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from fairgap.measures.tally import SUBSETS
from fairgap.verbs.compare.ampute import Scenario
from fairgap.verbs.compare.counts import Counts
from fairgap.verbs.compare.plan import LISTWISE, Plan
from fairgap.verbs.compare.repeated import RepeatedSplits
from fairgap.verbs.compare.rows import StudyRows
from fairgap.verbs.compare.scores import CellScores
from fairgap.verbs.compare.treatments import WEIGHTED, keeps_complete_rows
from fairgap.verbs.compare.trial import Trial

Record = dict[str, Any]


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
            if treatment.name == WEIGHTED and subset != "all":
                continue
            if subset == "complete" and keeps_complete_rows(treatment):
                yield run, Run(cell._replace(treatment=LISTWISE.name))
            elif subset == "all" or treatment != LISTWISE:
                yield run, run
        for scenario in plan.scenarios:
            yield Run(cell, "all", scenario), Run(cell, "all", scenario)
