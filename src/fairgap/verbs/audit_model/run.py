"""Audit a model that cannot take blanks, over several completed tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import Conclusion, conclude, conclusion_frame
from fairgap.analysis.groups.rows import row_memberships
from fairgap.analysis.imputation.rows import RowsToFill
from fairgap.analysis.imputation.tipping import SHIFTS, Tipping
from fairgap.analysis.reading.held import HeldRows, require_features
from fairgap.core.arguments import as_list
from fairgap.core.findings import Finding, caution, count, note
from fairgap.core.options import public
from fairgap.core.progress import track
from fairgap.core.provenance import Provenance
from fairgap.core.records import tidy
from fairgap.core.words import capital
from fairgap.impute.shifts import Shift, parse_shifts
from fairgap.measures.comparison import Gap, gap_frame, rate_frame
from fairgap.measures.definitions import CONTRASTS, default_measures
from fairgap.measures.membership import Membership
from fairgap.measures.tally import SUBSETS, Tally
from fairgap.narrative.blanks import blank_tipping_point
from fairgap.narrative.conclusions import (
    certainty,
    error_gaps,
    headline,
    next_step,
    when_nothing_stands_out,
    who_fares_worse,
)
from fairgap.narrative.terms import Terms
from fairgap.narrative.unknown_groups import methods_disagree
from fairgap.table.doubts.settling import open_settled
from fairgap.verbs.audit_model.inputs import ModelInput, predictor, read_answers, read_decisions
from fairgap.verbs.audit_model.options import AuditModelOptions
from fairgap.verbs.audit_model.page import describe
from fairgap.verbs.audit_model.rates import PooledComparison, change_from_known, draws_advised
from fairgap.verbs.audit_model.result import PooledAudit

DECISION = "(model)"


def run_audit_model(model: Any, table: Any, options: AuditModelOptions) -> PooledAudit:
    """Audit the decisions that `model` would make if `table` had no blanks.

    The blanks are drawn `draws` times, the model decides on each completed table, and Rubin's
    rules pool the rates and gaps. This assumes that cells are missing at random, given the
    features, the groups and the truth.

    Parameters
    ----------
    model
        Has a `predict` method, or is a function. It gets the `features`: by default those that it
        was fitted on, or else all columns that have no role. They come as the kind of frame that
        `table` is, or as a Polars frame if that is a path. If any is joined, computed or recoded,
        all are typed as a file's would be.
    table
        A path, or a pandas, Polars or Arrow frame.
    {options}
    """
    predict, drawing, chance = predictor(model), options.drawing, options.chance
    held = _hold(model, table, options)
    rows, names = _rows_to_fill(held), held.roles.features
    inputs, height = ModelInput(table, rows, names), held.stored.height
    complete = ~np.logical_or.reduce([rows.columns[name].blank for name in names])
    truth = held.coded("truth") if held.roles.truth else None

    def decide(filled: pl.DataFrame) -> pl.Series:
        return read_answers(predict(inputs.of(filled)), height)

    shifts, imputers, answers = parse_shifts(drawing.shift), [], []
    stated = replace(drawing, shift=[shift for shift in shifts if shift.amount is not None])
    for draw in track(range(1, drawing.draws + 1), "Drawing tables"):
        imputer = rows.imputer(stated, chance.seed, draw)
        answers.append(decide(rows.filled(imputer)))
        imputers += [imputer] if shifts else []
    outcome = read_decisions(model, answers, as_list(options.roles.favorable))
    # Imputed decisions are drawn given the group, so models of unknown groups must not see them.
    certain = Tally.of_rows(
        decision=np.where(complete, outcome.code(answers[0]), np.nan),
        truth=truth,
        weight=held.weights,
        cluster=held.clusters,
        complete=complete,
    )
    tallies = [replace(certain, decision=outcome.code(draw)) for draw in answers]
    measures = [
        measure.of(DECISION if "decision" in measure.needs else held.roles.truth)
        for measure in default_measures(certain.outcomes)
    ]
    notes = [*held.notes(), *rows.undeclared_structure(drawing)]
    pooled, comparisons, by_method = [], [], dict[tuple[str, str], Membership]()
    for groups in held.groups:
        features = held.features.select(pl.exclude(groups.attribute))
        memberships, remarks = row_memberships(groups, features, certain, chance.seed)
        notes += remarks
        by_method |= {(groups.attribute, m.method): m for m in memberships}
        for membership, subset, measure in product(memberships, SUBSETS, measures):
            pool = PooledComparison.of(membership, tallies, measure, chance.confidence, subset)
            comparison = replace(
                pool.comparison, reference_named=groups.reference_named, titles=groups.titles
            )
            if (membership.method, subset) == ("robust", "all"):
                change = partial(change_from_known, memberships[0], membership, tallies, measure)
                comparison = replace(comparison, change_from_known=change)
            pooled.append(pool)
            comparisons.append(comparison)
    known, schemas = [p for p in pooled if p.comparison.method == "known"], PooledAudit.SCHEMAS
    rates = rate_frame((pool.for_rates() for pool in known), schemas["rates"])
    gaps = pl.concat(
        gap_frame([pool.for_gaps(contrast)], schemas["disparities"], [contrast])
        for pool, contrast in product(known, CONTRASTS)
    )
    conclusions = conclude(c for c in comparisons if c.by is None or not complete.all())
    whole = [
        [c for c in conclusions if c.comparison.by is None and c.comparison.measure is measure]
        for measure in measures
    ]
    leading = [conclusion.gap for conclusion in whole[0] if not np.isnan(conclusion.gap.estimate)]

    def gap_at(shift: Shift) -> Gap:
        decided = (outcome.code(decide(rows.shifted(imputer, shift))) for imputer in imputers)
        shifted = [replace(certain, decision=decisions) for decisions in decided]
        first = leading[0].comparison
        membership = by_method[first.attribute, first.method]
        pool = PooledComparison.of(membership, shifted, first.measure, first.confidence)
        return replace(first, source=pool.comparison.source).gap(leading[0].at)

    columns = {name: None if c.is_label else c.values for name, c in rows.incomplete.items()}
    units = {name: column.coding.type.unit for name, column in rows.incomplete.items()}
    tipped = [Tipping.of(shift, held.table, columns, gap_at, units) for shift in shifts if leading]
    notes = [*map(blank_tipping_point, tipped), *notes]
    return PooledAudit(
        draws=drawing.draws,
        rows=height,
        incomplete_rows=int((~complete).sum()),
        confidence=chance.confidence,
        conclusions=conclusion_frame(conclusions),
        rates=rates,
        disparities=gaps,
        comparisons=gap_frame(comparisons),
        shifts=tidy((tipping.record for tipping in tipped), SHIFTS),
        column_types=held.column_types,
        findings=(*_gap_findings(held, *whole), *_caveats(held, tallies, rates, gaps), *notes),
        provenance=Provenance.of_options("audit_model", held.table.name, held.table.paths, options),
        _describe=describe,
    )


audit_model = public(run_audit_model, AuditModelOptions)


def _hold(model: Any, source: Any, options: AuditModelOptions) -> HeldRows:
    options.roles.require("sensitive")
    remembered = list(getattr(model, "feature_names_in_", ())) or None
    named = replace(options.roles, features=options.roles.features or remembered)
    # A frame keeps its empty rows, so that the model's input lines up with it.
    table, roles = open_settled(
        source, options, "audit_model", named, exclusive=False, keep_rows=True
    )
    require_features(roles.features)
    return HeldRows.of(table, roles)


def _rows_to_fill(held: HeldRows) -> RowsToFill:
    """Groups coded 1, 2, 3 are no scale: draws along one would blur the gaps between them."""
    roles = held.roles
    context = [name for role in ("sensitive", "truth", "weight") for name in roles.columns(role)]
    coded = {groups.attribute for groups in held.groups if len(groups.names) > 2}
    names = list(dict.fromkeys([*roles.features, *context]))
    return RowsToFill.of(held, names, coded - set(roles.features))


def _gap_findings(
    held: HeldRows, selection: Sequence[Conclusion], *others: Sequence[Conclusion]
) -> Iterator[Finding]:
    """From the whole table's conclusions about who is selected, and about each other measure."""
    roles = held.roles
    counts_people = not (roles.weight or roles.cluster)
    terms = Terms(labels=roles.titles, counts_people=counts_people, benefit="selected")
    errors = [ranked for ranked in others if ranked and ranked[0].comparison.measure.judges_errors]
    standing_out = [ranked for ranked in (selection, *errors) if ranked and ranked[0].stands_out]
    yield headline(standing_out[0] if standing_out else selection, terms, "with the blanks filled")
    yield from who_fares_worse(selection, terms)
    yield from (finding.at("who") for finding in error_gaps(errors, terms))
    yield from certainty(selection, terms)
    yield from methods_disagree(selection, terms)
    if standing_out:
        text = (
            "Audit the decisions that your system really makes, with its own way of filling blanks."
        )
        yield next_step("audit", text)
    else:
        yield when_nothing_stands_out(selection)


def _caveats(
    held: HeldRows, tallies: Sequence[Tally], rates: pl.DataFrame, gaps: pl.DataFrame
) -> Iterator[Finding]:
    first = tallies[0]
    unsure = int(np.any([tally.decision != first.decision for tally in tallies], axis=0).sum())
    text = (
        f"For {count(unsure, 'row')}, the decision depends on how the blanks are filled. The "
        "figures allow for that, if the blanks are like the known values of similar people."
    )
    yield note("decisions_imputed", text, rows=unsure).at("sure" if unsure else None)
    if first.truth is not None and (blank := int(np.isnan(first.truth).sum())):
        text = f"The truth is blank in {count(blank, 'row')}, counted in selection rates only."
        yield note("blank_truth", text, rows=blank)
    for groups in held.groups:
        if unknown := int((groups.codes < 0).sum()):
            text = (
                f"{capital(groups.attribute)} is unknown in {count(unknown, 'row')}. Gaps are "
                "given both without them, and sharing them among the groups by their other columns."
            )
            facts = {"attribute": groups.attribute, "rows": unknown}
            yield caution("unknown_group", text, **facts).at("sure")
    undefined = rates.filter(pl.col("estimate").is_null(), subset="all")
    for facts in undefined.select("attribute", "group", "measure").to_dicts():
        text = "The {measure} of {attribute} {group!r} is undefined: a draw had no row to count."
        yield note("undefined_rate", text.format(**facts), **facts)
    needed = draws_advised(np.nanmax(gaps.filter(subset="all")["fmi"].to_numpy(), initial=0))
    if len(tallies) < needed:
        text = f"With {needed} draws or more, the figures would depend less on the seed."
        yield caution("few_draws", text, draws=needed).at("next")
