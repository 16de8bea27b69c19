"""`fairgap.alternatives`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.groups.attributes import read_attributes
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.scope import Scope
from fairgap.analysis.verdict.judging import judge, requirement_table
from fairgap.analysis.verdict.requirements import overall, parse_requirement
from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, caution
from fairgap.core.options import public
from fairgap.core.provenance import Provenance
from fairgap.core.records import tidy
from fairgap.core.threads import one_thread
from fairgap.measures.comparison import Comparison, gap_frame, mark_clear, rate_frame
from fairgap.measures.definitions import MEASURES, default_measures
from fairgap.measures.intervals import rate_intervals
from fairgap.measures.measure import Measure
from fairgap.measures.rates import estimate_rates
from fairgap.narrative import gaps, rows, unknown
from fairgap.narrative.proxies import by_estimated_group
from fairgap.narrative.terms import Terms
from fairgap.narrative.verdict import verdict_findings
from fairgap.table.roles import open_roles
from fairgap.verbs.alternatives import findings
from fairgap.verbs.alternatives.candidates import CANDIDATE, Candidate, read_candidates
from fairgap.verbs.alternatives.changes import Change, change_frame, movers
from fairgap.verbs.alternatives.curves import curve_frame
from fairgap.verbs.alternatives.gate import OVERALL, gate_records
from fairgap.verbs.alternatives.judging import Judgement
from fairgap.verbs.alternatives.options import AlternativesOptions
from fairgap.verbs.alternatives.page import describe
from fairgap.verbs.alternatives.result import SCHEMAS, AlternativesResult

FOUR_FIFTHS = "selection_rate.ratio>=0.8"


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
    options.check()
    opened, roles = open_roles(table, options.roles, options.reading)
    first, *others = roles.columns("score")
    if len(others) + 1 < len(as_list(options.roles.score)):
        raise InputError("--score names one column twice.")
    # As a role of their own, the other scores are seen by the models for unknown groups.
    roles = replace(roles, named={**roles.named, "score": (first,), CANDIDATE: tuple(others)})
    data = Reading.read(
        opened, roles, options.chance.seed, measures=["auc", *options.verdict.measures]
    )
    provenance = Provenance.of_options("alternatives", opened.name, opened.paths, options)
    return _compare(data, options, provenance)


alternatives = public(run_alternatives, AlternativesOptions)


@one_thread()
def _compare(
    data: Reading, options: AlternativesOptions, provenance: Provenance
) -> AlternativesResult:
    confidence, terms = options.chance.confidence, Terms(labels=data.roles.titles)
    attributes = read_attributes(data, options.groups, options.chance.seed)
    first, *others = everyone = read_candidates(data, attributes, options)
    measures = _measures(data, options)
    changes = [Change(candidate, first, measures) for candidate in others]
    judged = [Judgement.of(each, len(others), options.margin, confidence) for each in changes]
    comparisons = [c for each in everyone for c in _comparisons(each, measures, confidence)]
    changed = change_frame(changes, confidence)
    required, ruled = _requirements(others or [first], changed, options, terms)
    marked = [each for each in options.verdict.requirements if "score" not in each.measure.needs]
    marked = marked or parse_requirement(FOUR_FIFTHS)
    methods = {attribute.name: attribute.quoted_method("auto") for attribute in attributes}
    result = AlternativesResult(
        _describe=describe,
        table=data.row_counts | {"blank_score_rows": round(first.tally.blank_rows("score").sum())},
        examined=Scope.of(data, attributes, options.chance, methods=methods),
        truth=str(data.roles.truth),
        marked=tuple(map(str, marked)),
        verdict=overall(required["verdict"].to_list()) if as_list(options.require) else None,
        findings=(),
        candidates=tidy(_summaries(everyone, judged, confidence), SCHEMAS["candidates"]),
        rates=rate_frame(comparisons, SCHEMAS["rates"]),
        comparisons=gap_frame(comparisons, SCHEMAS["comparisons"]),
        changes=changed,
        movers=tidy((record for each in changes for record in movers(each)), SCHEMAS["movers"]),
        curves=curve_frame(everyone, marked, confidence),
        requirements=required,
        column_types=data.column_types,
        provenance=provenance,
    )
    today, about_today = _today(first, confidence, terms)
    found = [
        *sorted([*ruled, *findings.gates(result, terms)], key=lambda each: each.level),
        *today,
        *findings.candidates(judged, terms),
        *findings.cutoffs(result, terms),
        *about_today,
        *findings.advice(judged, options.margin is not None, terms),
        *findings.ties(result, terms),
        *_unscored(data, first, terms),
        *gaps.undefined(each for each in comparisons if each.keys["candidate"] == first.name),
        *rows.about_the_table(data, attributes),
    ]
    return replace(result, findings=tuple(dict.fromkeys(found)))


def _measures(data: Reading, options: AlternativesOptions) -> list[Measure]:
    usual = [
        each.name for each in default_measures(["decision", "truth"]) if "decision" in each.needs
    ]
    gated = [gate.measure for gate in options.gates if gate.contrast]
    return [MEASURES[name] for name in dict.fromkeys([*usual, *data.asked, *gated])]


def _comparisons(
    candidate: Candidate, measures: Sequence[Measure], confidence: float
) -> Iterator[Comparison]:
    named = [measure.of(candidate.name) for measure in measures]
    for attribute in candidate.attributes:
        for comparison in attribute.comparisons(named, confidence):
            yield replace(comparison, keys={"candidate": candidate.name})


def _summaries(
    candidates: Sequence[Candidate], judged: Sequence[Judgement], confidence: float
) -> Iterator[dict[str, Any]]:
    for candidate, judgement in zip(candidates, [None, *judged], strict=True):
        tally = candidate.tally
        everyone = np.ones((len(tally.rows), 1))
        record: dict[str, Any] = {"candidate": candidate.name, "cutoff": candidate.cutoff}
        record["selection_rate"] = estimate_rates(
            tally, everyone, MEASURES["selection_rate"]
        ).estimate[0]
        for name in OVERALL:
            found = rate_intervals(estimate_rates(tally, everyone, MEASURES[name]), confidence)
            record |= {f"{name}_{key}": values[0] for key, values in vars(found).items()}
            record[name] = record.pop(f"{name}_estimate")
        if judgement:
            record |= {"better": judgement.reason is None, "reason": judgement.reason}
        yield record | {"tied_rows": candidate.tied_rows}


def _requirements(
    judged: Sequence[Candidate], changes: pl.DataFrame, options: AlternativesOptions, terms: Terms
) -> tuple[pl.DataFrame, list[Finding]]:
    records, found = [], []
    for candidate in judged:
        rulings = judge(candidate.attributes, options.verdict, options.chance.confidence)
        records += [
            each | {"candidate": candidate.name} for each in requirement_table(rulings).to_dicts()
        ]
        for finding in verdict_findings(rulings, candidate.attributes, terms):
            text = f"With {terms.column(candidate.name)}. {finding.text}"
            found.append(
                replace(finding, text=text, facts={**finding.facts, "candidate": candidate.name})
            )
    for gate in options.gates:
        records += gate_records(gate, changes, judged[0].attributes, options.verdict.method)
    schema = SCHEMAS["requirements"]
    return tidy(({name: record.get(name) for name in schema} for record in records), schema), found


def _today(
    first: Candidate, confidence: float, terms: Terms
) -> tuple[list[Finding], list[Finding]]:
    """The leading gap under the first score, and what else to know of it."""
    measure, attributes = MEASURES["selection_rate"], first.attributes
    known = [each.compare(measure, confidence) for each in attributes if each.known]
    ranked = gaps.ranked_gaps(mark_clear(known), attributes)
    told = list(gaps.who_fares_worse(ranked[:1], terms))
    for attribute in (each for each in attributes if not each.known):
        told += list(by_estimated_group(attribute, measure, confidence, terms))[:1]
    leading, others = gaps.leading_gaps(ranked), list(gaps.certainty(ranked))
    for attribute in attributes:
        others += unknown.unknown_groups(attribute, leading.get(attribute.name), terms)
    opening = f"With {terms.column(first.name)}: "
    return [
        replace(each, text=opening + each.text[0].lower() + each.text[1:]) for each in told
    ], others


def _unscored(data: Reading, first: Candidate, terms: Terms) -> Iterator[Finding]:
    lacking = round(first.tally.blank_rows("score").sum())
    if lacking > data.row_counts["blank_score_rows"]:
        text = (
            f"{terms.people(lacking)} lack at least one of the scores. They count for none, so "
            "that all are judged on the same people."
        )
        yield caution("unscored_rows", text, rows=lacking).at("sure")
