"""Audit a model that cannot take blanks, over several completed tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.groups.rows import row_memberships
from fairgap.analysis.imputation.rows import RowsToFill
from fairgap.analysis.imputation.tipping import SHIFTS, Tipping
from fairgap.analysis.reading.held import HeldRows, require_features
from fairgap.core.arguments import as_list
from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.core.numbers import percent
from fairgap.core.options import public
from fairgap.core.progress import track
from fairgap.core.provenance import Provenance
from fairgap.core.records import tidy
from fairgap.impute.shifts import Shift, parse_shifts
from fairgap.measures.comparison import Comparison, Gap, gap_frame, mark_clear, rate_frame
from fairgap.measures.definitions import CONTRASTS, default_measures
from fairgap.measures.tally import SUBSETS, Tally
from fairgap.narrative.blanks import blank_tipping_point
from fairgap.narrative.gaps import ranked_gaps
from fairgap.table.roles import open_roles
from fairgap.verbs.audit_model.inputs import ModelInput, predictor, read_answers, read_decisions
from fairgap.verbs.audit_model.options import AuditModelOptions
from fairgap.verbs.audit_model.page import describe
from fairgap.verbs.audit_model.rates import PooledComparison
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
        `table` is, or as a Polars frame if that is a path.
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
    pooled, notes, quoted = [], [*held.notes(), *rows.misread_columns()], {}
    notes += rows.undeclared_structure(drawing)
    for groups in held.groups:
        features = held.features.select(pl.exclude(groups.attribute))
        memberships, remarks = row_memberships(groups, features, certain, chance.seed)
        notes += remarks
        quoted[groups.attribute] = memberships[-1]
        for membership, subset, measure in product(memberships, SUBSETS, measures):
            pooled.append(
                PooledComparison.of(membership, tallies, measure, chance.confidence, subset)
            )
    known, schemas = [p for p in pooled if p.comparison.method == "known"], PooledAudit.SCHEMAS
    rates = rate_frame((pool.for_rates() for pool in known), schemas["rates"])
    gaps = pl.concat(
        gap_frame([pool.for_gaps(contrast)], schemas["disparities"], [contrast])
        for pool, contrast in product(known, CONTRASTS)
    )
    comparisons = [pool.comparison for pool in pooled]
    leading = _leading_gaps(comparisons)

    def gap_at(shift: Shift) -> Gap:
        decided = (outcome.code(decide(rows.shifted(imputer, shift))) for imputer in imputers)
        shifted = [replace(certain, decision=decisions) for decisions in decided]
        first = leading[0].comparison
        pool = PooledComparison.of(
            quoted[first.attribute], shifted, first.measure, chance.confidence
        )
        return pool.comparison.gap(leading[0].at)

    columns = {name: None if c.is_label else c.values for name, c in rows.incomplete.items()}
    tipped = [Tipping.of(shift, held.table, columns, gap_at) for shift in shifts if leading]
    notes = [*map(blank_tipping_point, tipped), *notes]
    return PooledAudit(
        drawing.draws,
        height,
        int((~complete).sum()),
        chance.confidence,
        rates,
        gaps,
        gap_frame(comparisons),
        tidy((tipping.record for tipping in tipped), SHIFTS),
        held.column_types,
        (*_gap_findings(leading), *_caveats(held, tallies, rates, gaps), *notes),
        Provenance.of_options("audit_model", held.table.name, held.table.paths, options),
        _describe=describe,
    )


audit_model = public(run_audit_model, AuditModelOptions)


def _hold(model: Any, source: Any, options: AuditModelOptions) -> HeldRows:
    options.roles.require("sensitive")
    remembered = list(getattr(model, "feature_names_in_", ())) or None
    named = replace(options.roles, features=options.roles.features or remembered)
    # A frame keeps its empty rows, so that the model's input lines up with it.
    table, roles = open_roles(source, named, options.reading, exclusive=False, keep_rows=True)
    require_features(roles.features)
    return HeldRows.of(table, roles)


def _rows_to_fill(held: HeldRows) -> RowsToFill:
    """Groups coded 1, 2, 3 are no scale: draws along one would blur the gaps between them."""
    roles = held.roles
    context = [name for role in ("sensitive", "truth", "weight") for name in roles.columns(role)]
    coded = {groups.attribute for groups in held.groups if len(groups.names) > 2}
    names = list(dict.fromkeys([*roles.features, *context]))
    return RowsToFill.of(held, names, coded - set(roles.features))


def _leading_gaps(comparisons: Sequence[Comparison]) -> list[Gap]:
    """By each attribute's last method, which allows for unknown groups if there are any."""
    overall = (c for c in comparisons if c.by is None and c.measure.name == "selection_rate")
    return ranked_gaps(mark_clear({last.attribute: last for last in overall}.values()))


def _gap_findings(ranked: Sequence[Gap]) -> Iterator[Finding]:
    clear = [gap for gap in ranked if gap.is_clear]
    for gap in clear:
        text = (
            f"Where {gap.comparison.attribute} is {gap.group}, the model favours "
            f"{percent(gap.rate)} of {count(gap.comparison.rates.rows[gap.at], 'person', 'people')}"
            f", against {percent(gap.reference_rate)} for {gap.reference}."
        )
        yield alert("gap", text, worse_off=gap.worse_off, **gap.facts).at("who")
    if not clear:
        text = "The model favours no group more often than another by more than chance."
        yield note("no_clear_gap", text).at("who")


def _caveats(
    held: HeldRows, tallies: Sequence[Tally], rates: pl.DataFrame, gaps: pl.DataFrame
) -> Iterator[Finding]:
    first = tallies[0]
    unsure = int(np.any([tally.decision != first.decision for tally in tallies], axis=0).sum())
    text = (
        f"For {count(unsure, 'row')}, the decision depends on how the blanks are filled. The "
        "figures allow for that, if the blanks are like the known values of similar people."
    )
    yield note("decisions_imputed", text, rows=unsure).at("sure")
    if first.truth is not None and (blank := int(np.isnan(first.truth).sum())):
        text = f"The truth is blank in {count(blank, 'row')}, counted in selection rates only."
        yield note("blank_truth", text, rows=blank)
    for groups in held.groups:
        if unknown := int((groups.codes < 0).sum()):
            text = (
                f"{groups.attribute!r} is unknown in {count(unknown, 'row')}. Gaps are given both "
                "without them, and sharing them among the groups by their other columns."
            )
            facts = {"attribute": groups.attribute, "rows": unknown}
            yield caution("unknown_group", text, **facts).at("sure")
    undefined = rates.filter(pl.col("estimate").is_null(), subset="all")
    for facts in undefined.select("attribute", "group", "measure").to_dicts():
        text = "The {measure} of {attribute} {group!r} is undefined: a draw had no row to count."
        yield note("undefined_rate", text.format(**facts), **facts)
    # White, Royston and Wood's (2011) rule: a draw for each percent of missing information.
    needed = int(np.ceil(100 * np.nanmax(gaps.filter(subset="all")["fmi"].to_numpy(), initial=0)))
    if len(tallies) < needed:
        text = f"With {needed} draws or more, the figures would depend less on the seed."
        yield caution("few_draws", text, draws=needed).at("next")
