"""Compare treatments of missing values by accuracy and fairness (after Fricke 2020)."""

from dataclasses import replace
from itertools import product
from typing import Any

from fairgap.analysis.conclusion import conclude, conclusion_frame
from fairgap.analysis.reading.held import HeldRows
from fairgap.core.errors import InputError
from fairgap.core.options import public
from fairgap.core.provenance import Provenance
from fairgap.measures.comparison import gap_frame
from fairgap.narrative.events import event_of
from fairgap.narrative.terms import Terms
from fairgap.table.doubts.settling import open_settled
from fairgap.table.proposals.proposing import proposing
from fairgap.verbs.compare.findings import write_findings
from fairgap.verbs.compare.frames import build_frames, group_comparisons
from fairgap.verbs.compare.grid import Grid
from fairgap.verbs.compare.options import CompareOptions, RunningOptions
from fairgap.verbs.compare.page import describe
from fairgap.verbs.compare.plan import Plan, make_plan
from fairgap.verbs.compare.result import SCHEMAS, CompareResult, StudyLayout
from fairgap.verbs.compare.rows import FEWEST_TRAINING_ROWS, StudyRows, check_splittable, read_rows
from fairgap.verbs.compare.runner import Cache, Runner, connect
from fairgap.verbs.compare.trial import TOO_SMALL
from fairgap.verbs.compare.tuning import Parameters, ParameterSearch, best, candidates

MAX_FEATURES = 2_000
_DRAWS_PER_TASK = 10


def run_compare(table: Any, options: CompareOptions) -> CompareResult:
    """Cross treatments of blanks with models, and score each pair on shared, repeated splits.

    `treatments` and `models` also take your own unfitted transformers and classifiers, alone or as
    (name, object). `jobs`, `scheduler` and `cache` never change the result.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame.
    {options}
    """
    with proposing(table, options, "compare"):
        options.roles.require("target")
        options.roles.require("sensitive")
    opened, roles = open_settled(table, options, "compare", may_sample=True)
    if len(roles.features) > MAX_FEATURES:
        raise InputError(
            f"There are {len(roles.features):,} features, and the limit is {MAX_FEATURES:,}. "
            "Choose some with --features."
        )
    held = HeldRows.of(opened, roles).with_target()
    data, notes = read_rows(held, options.chance.seed)
    plan = make_plan(data, opened, options)
    plan = replace(plan, pandas=type(table).__module__.startswith("pandas"))
    check_splittable(data, plan.splitter, plan.splits)
    provenance = Provenance.of_options(
        "compare", opened.name, opened.paths, _spelled_out(options, plan)
    )
    grid, outcome = _run(data, plan, options.running), held.outcome("target")
    frames, complete = build_frames(grid), int(data.complete.sum())
    comparisons = list(group_comparisons(grid, outcome.column))
    conclusions = conclude(
        comparison for comparison in comparisons if comparison.measure.name == data.reported
    )
    terms = Terms(
        labels=roles.titles,
        group_labels={groups.attribute: groups.titles for groups in data.groups},
        counts_people=not roles.cluster,
        benefit="favoured",
        harm=event_of(outcome.column, outcome.unfavorable) or Terms.harm,
    )
    return CompareResult(
        _describe=describe,
        table={
            "rows": held.all_rows.height,
            "complete_rows": complete,
            "incomplete_rows": len(data.truth) - complete,
            "set_aside_rows": held.set_aside,
        },
        design=StudyLayout(
            target=outcome.column,
            favorable=outcome.favorable,
            measure=data.reported,
            features=tuple(data.features.columns),
            references=data.references,
            splits=plan.splits,
            test_share=plan.splitter.test_share,
            confidence=plan.confidence,
        ),
        comparisons=gap_frame(comparisons, SCHEMAS["comparisons"]),
        conclusions=conclusion_frame(conclusions, SCHEMAS["conclusions"]),
        column_types=held.column_types,
        findings=(*write_findings(grid, frames, conclusions, terms), *notes),
        provenance=provenance,
        **frames,
    )


compare = public(run_compare, CompareOptions)


def _spelled_out(options: CompareOptions, plan: Plan) -> CompareOptions:
    """With the defaults named, so that the command repeats the study in any release."""
    study = replace(
        options.study,
        treatments=[choice.name for choice in plan.treatments],
        models=[choice.name for choice in plan.models],
        encode=plan.encodings,
        subsets=plan.subsets,
        tune=plan.draws,
    )
    return replace(options, study=study, running=RunningOptions())


def _run(data: StudyRows, plan: Plan, running: RunningOptions) -> Grid:
    cache = Cache(running.cache, data.digest())
    with connect(running.scheduler) as client:
        runner = Runner(data, cache, running.jobs, client)
        trials = list(plan.trials(_tune_once(plan, runner) if plan.splitter.reserve else {}))
        grid = Grid.of(data, plan, trials, runner.run(trials, "Comparing"))
    cache.finish()
    if not grid.cells:
        reason = next(iter(grid.skipped.values()))
        if reason == TOO_SMALL:
            reason = f"Fewer than {FEWEST_TRAINING_ROWS} training rows, or one outcome, remain."
        raise InputError(f"No cell could be run. {reason} Choose other --treatments or --models.")
    return grid


def _tune_once(plan: Plan, runner: Runner) -> dict[tuple[str, str], Parameters]:
    searches = []
    for model, encoding in product(plan.models, plan.encodings):
        tried = tuple(candidates(model, plan.draws, plan.splitter.seed))
        for start in range(0, len(tried), _DRAWS_PER_TASK):
            some = tried[start : start + _DRAWS_PER_TASK]
            searches.append(ParameterSearch(plan.splitter, model, encoding, some))
    by_model: dict[tuple[str, str], tuple[list[Parameters], list[float]]] = {}
    for search, scores in zip(searches, runner.run(searches, "Tuning"), strict=True):
        all_tried, all_scores = by_model.setdefault((search.model.name, search.encoding), ([], []))
        all_tried += search.tried
        all_scores += scores
    return {key: best(*scored) for key, scored in by_model.items()}
