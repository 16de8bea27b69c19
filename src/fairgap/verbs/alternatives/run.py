"""`fairgap.alternatives`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import conclude, conclusion_frame
from fairgap.analysis.groups.attributes import read_attributes
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.reading.settled import read_settled
from fairgap.analysis.scope import Scope
from fairgap.analysis.verdict.judging import Verdict, judge, overall_status, requirement_table
from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError
from fairgap.core.options import public
from fairgap.core.provenance import Provenance
from fairgap.core.records import tidy
from fairgap.core.threads import one_thread
from fairgap.measures.comparison import gap_frame, rate_frame
from fairgap.measures.definitions import MEASURES, default_measures
from fairgap.measures.intervals import rate_intervals
from fairgap.measures.measure import Measure
from fairgap.measures.rates import estimate_rates
from fairgap.narrative.conclusions import undefined
from fairgap.narrative.rows import about_the_table
from fairgap.table.roles import Roles
from fairgap.table.table import Table
from fairgap.verbs.alternatives.candidates import CANDIDATE, Candidate, read_candidates
from fairgap.verbs.alternatives.changes import Assessment, Change, change_frame, movers
from fairgap.verbs.alternatives.curves import CutoffSearch, curve_frame
from fairgap.verbs.alternatives.findings import FOUR_FIFTHS, AlternativesFindings
from fairgap.verbs.alternatives.gate import judge_change
from fairgap.verbs.alternatives.options import OVERALL, AlternativesOptions
from fairgap.verbs.alternatives.page import describe
from fairgap.verbs.alternatives.result import SCHEMAS, AlternativesResult


def run_alternatives(table: Any, options: AlternativesOptions) -> AlternativesResult:
    """Find whether another score, or another cut-off, does as well with less disparity.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame, of rows that no model was trained on.
    {options}

    Raises
    ------
    InputError
        If the table or the settings cannot give a trustworthy answer.

    Examples
    --------
    >>> table = {"old": [4, 3, 2, 1], "new": [4, 2, 3, 1], "paid": [1, 0, 1, 0]}
    >>> table["sex"] = list("MMFF")
    >>> result = alternatives(table, score=["old", "new"], truth="paid", sensitive="sex", rate=0.5)
    >>> result.changes.select("measure", "estimate").row(0)
    ('auc', 0.25)
    """
    return prepare_alternatives(table, options)()


alternatives = public(run_alternatives, AlternativesOptions)


def prepare_alternatives(
    table: Any, options: AlternativesOptions
) -> Callable[[], AlternativesResult]:
    """Read the table, or ask about it. What is returned does the work."""
    options.check()

    def read(opened: Table, roles: Roles) -> Reading:
        first, *others = roles.columns("score")
        if len(others) + 1 < len(as_list(options.roles.score)):
            raise InputError("--score names one column twice.")
        # As a role of their own, the other scores are seen by the models for unknown groups.
        roles = replace(roles, named={**roles.named, "score": (first,), CANDIDATE: tuple(others)})
        measures = ["auc", *options.verdict.measures]
        return Reading.read(opened, roles, options.chance.seed, measures=measures)

    data = read_settled(table, options, "alternatives", read)
    provenance = Provenance.of_options("alternatives", data.table.name, data.table.paths, options)
    return partial(_compare, data, options, provenance)


@one_thread()
def _compare(
    data: Reading, options: AlternativesOptions, provenance: Provenance
) -> AlternativesResult:
    confidence = options.chance.confidence
    attributes = read_attributes(data, options.groups, options.chance.seed)
    first, *others = everyone = read_candidates(data, attributes, options)
    measures, tries = _measures(data, options), max(len(others), 1)
    changes = [Change(candidate, first, measures) for candidate in others]
    assessments = [Assessment.of(change, tries, options.margin, confidence) for change in changes]
    comparisons = [
        replace(comparison, keys={"candidate": candidate.name})
        for candidate in everyone
        for attribute in candidate.attributes
        for comparison in attribute.comparisons(
            [m.of(candidate.name) for m in measures], confidence
        )
    ]
    conclusions = conclude(comparisons, options.verdict.method)
    verdicts = {
        candidate.name: judge(candidate.attributes, options.verdict, confidence, tries)
        for candidate in others or [first]
    }
    for change, limit in product(changes, options.gates):
        judged = judge_change(limit, change, options.verdict.method, confidence, tries)
        verdicts[change.candidate.name] += judged
    every_verdict = list(chain(*verdicts.values()))
    # No cut-off changes a measure of the score itself.
    marked = [str(r) for r in options.verdict.requirements if "score" not in r.measure.needs]
    along_curves = replace(options.verdict, require=marked or [FOUR_FIFTHS])
    searches = [CutoffSearch(candidate, along_curves, confidence, tries) for candidate in everyone]
    curves = curve_frame(searches)
    records = [
        _record(search.candidate, assessment, confidence)
        | {"verdict": search.verdict, "passing_cutoff": search.nearest_pass(curves)}
        for search, assessment in zip(searches, [None, *assessments], strict=True)
    ]
    result = AlternativesResult(
        _describe=describe,
        table=data.row_counts | {"blank_score_rows": round(first.tally.blank_rows("score").sum())},
        examined=Scope.of(data, attributes, options.chance),
        truth=str(data.roles.truth),
        marked=tuple(marked or [FOUR_FIFTHS]),
        verdict=overall_status(every_verdict) if every_verdict else None,
        findings=(),
        conclusions=conclusion_frame(conclusions, SCHEMAS["conclusions"]),
        candidates=tidy(records, SCHEMAS["candidates"]),
        rates=rate_frame(comparisons, SCHEMAS["rates"]),
        comparisons=gap_frame(comparisons, SCHEMAS["comparisons"]),
        changes=change_frame(changes, confidence),
        spreads=tidy(
            (
                {"candidate": assessment.change.candidate.name, **vars(spread)}
                for assessment in assessments
                for spread in assessment.spreads
            ),
            SCHEMAS["spreads"],
        ),
        movers=tidy(chain(*map(movers, changes)), SCHEMAS["movers"]),
        curves=curves,
        requirements=_requirements(verdicts),
        column_types=data.column_types,
        provenance=provenance,
    )
    obstacles = {
        search.candidate.name: search.obstacle(curves)
        for search, record in zip(searches, records, strict=True)
        if record["passing_cutoff"] is None
    }
    own = AlternativesFindings(result, everyone, conclusions, assessments, verdicts, obstacles)
    findings = [
        *own.all(data, options.margin),
        *undefined(
            c for c in comparisons if c.keys["candidate"] == first.name and c.method == "known"
        ),
        *about_the_table(data, attributes),
    ]
    return replace(result, findings=tuple(dict.fromkeys(findings)))


def _measures(data: Reading, options: AlternativesOptions) -> list[Measure]:
    usual = [
        each.name for each in default_measures(["decision", "truth"]) if "decision" in each.needs
    ]
    gated = [limit.measure.name for limit in options.gates if limit.contrast]
    return [MEASURES[name] for name in dict.fromkeys([*usual, *data.asked, *gated])]


def _record(
    candidate: Candidate, assessment: Assessment | None, confidence: float
) -> dict[str, Any]:
    """A score's figures for everyone together, and whether it is better than the first."""
    everyone = np.ones((len(candidate.tally.rows), 1))
    record: dict[str, Any] = {
        "candidate": candidate.name,
        "cutoff": candidate.cutoff,
        "selection_rate": candidate.rate,
        "tied_rows": candidate.tied_rows,
    }
    for name in OVERALL:
        level = rate_intervals(
            estimate_rates(candidate.tally, everyone, MEASURES[name]), confidence
        )
        record |= {f"{name}_{key}": values[0] for key, values in vars(level).items()}
        record[name] = record.pop(f"{name}_estimate")
    if assessment:
        record |= {"better": assessment.reason is None, "reason": assessment.reason}
    return record


def _requirements(verdicts: Mapping[str, Sequence[Verdict]]) -> pl.DataFrame:
    """Each score has its own decisive record. One about everyone has no attribute or contrast."""
    tables = (
        requirement_table(judged).with_columns(candidate=pl.lit(name))
        for name, judged in verdicts.items()
    )
    table = pl.concat(tables).select(list(SCHEMAS["requirements"]))
    return table.with_columns(pl.col("attribute", "contrast").replace("", None))
