"""`--population` and `--found`: each group's heads, and what a reader must know of both."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import Conclusion
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.events import EventReading
from fairgap.analysis.reading.reading import BLANK_STRATUM, Reading
from fairgap.core.arguments import as_texts
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, caution, count, note
from fairgap.core.records import Stack
from fairgap.core.words import listed
from fairgap.measures.definitions import MEASURES
from fairgap.narrative.conclusions import gaps_in_slices, who_fares_worse
from fairgap.narrative.terms import Terms
from fairgap.table.columns.blanks import is_non_answer
from fairgap.table.outcomes import EVERY_ROW
from fairgap.table.roles import Roles
from fairgap.table.table import Table
from fairgap.verbs.audit.options import AuditOptions, AuditRoles
from fairgap.verbs.audit.result import SCHEMAS


class ApplicationRoles(AuditRoles):
    """Against a market, every mortgage application is an event, whatever became of it."""

    PRESET_OUTCOME = None

    @classmethod
    def of(cls, named: AuditRoles) -> "ApplicationRoles":
        # A market's table that has the column holds the code.
        where = ["action_taken!=Purchased loan", "action_taken!=6", *as_texts(named.where)]
        return replace(cls(**vars(named)), where=where, higher_is_better=not named.lower_is_better)


def read_events(table: Table, roles: Roles, is_harm: bool | None, options: AuditOptions) -> Reading:
    """`is_harm` is what the user said of a table with no decision."""
    given = [role for role, columns in roles.named.items() if columns]
    given += ["population"] * (options.population is not None)
    asked = options.verdict.measures
    for name in (name for name in asked if name in MEASURES and not MEASURES[name].is_of_events):
        if absent := [role for role in MEASURES[name].needs if role not in given]:
            raise InputError(f"The measure {name} needs --{absent[0]}.")
    options.verdict.check([*given, "decision", "truth"])
    return EventReading.of_events(
        table, roles, options.population, is_harm, seed=options.chance.seed, measures=asked
    )


def against_population(data: Reading, attributes: Sequence[Attribute]) -> list[Attribute]:
    population = data.population if isinstance(data, EventReading) else None
    if population is None:
        return list(attributes)
    by, counted = data.roles.columns("by"), []
    for attribute in attributes:
        heads = {
            " & ".join(columns): population.by_stratum(
                attribute.name, attribute.main.names, columns
            )
            for columns in ((), *((name,) for name in by), by)
        }
        counted.append(replace(attribute, stratum_heads=heads).with_heads(heads[""][""]))
    return counted


def event_scope(data: Reading) -> dict[str, Any]:
    """The fields of `Scope`."""
    if not isinstance(data, EventReading):
        return {}
    scope: dict[str, Any] = {"events_are_harms": data.events_are_harms}
    if data.found:
        scope |= {"found": data.found, "truth": None, "truth_favorable": ()}
    if population := data.given_population:
        outcome, are_shares = data.outcomes["decision"], population.shares_within is not None
        values = outcome.unfavorable if data.events_are_harms else outcome.favorable
        scope |= {"population": population.name, "population_shares": are_shares, "values": values}
    return scope


def population_table(data: Reading, attributes: Sequence[Attribute]) -> pl.DataFrame:
    """For attributes in the whole table, or in strata."""
    table = Stack(SCHEMAS["population"])
    for attribute in (each for each in attributes if each.main.heads is not None):
        rates = attribute.main.rates(data.reported_measure).take(range(attribute.main.rest))
        is_event = data.reported_measure.terms(attribute.main.tally)[0]
        table.add(
            attribute.main.rest,
            attribute=attribute.name,
            group=list(attribute.main.names),
            by=attribute.by,
            slice=attribute.slice,
            population=rates.weight,
            events=((attribute.main.tally.weight * is_event) @ attribute.main.matrix)[:-1],
        )
    return table.frame()


def about_population(data: Reading, terms: Terms) -> Iterator[Finding]:
    if not isinstance(data, EventReading) or (population := data.given_population) is None:
        return
    name = population.name
    text = (
        f"The choice of population decides the answer. Those in {name} are taken to be the people "
        "to whom this could have happened. Drivers in place of residents, or the qualified in "
        "place of all workers, can give another gap."
    )
    yield caution("population_decides", text, population=name).at("sure")
    yield from population.notes
    if population.shares_within is not None:
        within = "".join(f", within each {terms.column(by)}" for by in population.shares_within)
        text = (
            f"The figures in {name} were read as shares{within}. So a rate is a group's "
            "events over those that its share would lead one to expect."
        )
        yield note("population_shares", text, within=list(population.shares_within)).at("reading")
    for column, unmatched in data.unmatched.items():
        if unknown := list(filter(is_non_answer, unmatched)):
            text = f"In {name}, {listed(unknown)} is no known {column}, and is not compared."
            yield note("population_unknown", text, column=column, labels=unknown).at("reading")
        if labels := [label for label in unmatched if label not in unknown]:
            text = (
                f"No row has the {terms.column(column)} {listed(labels, 4, joined='or')}, which "
                f"{name} has. That counts as people with no event. If the table records them "
                "under another name, or does not cover them, mend the population."
            )
            yield caution("no_events", text, column=column, labels=labels).at("reading")
    for by in data.roles.columns("by"):
        if BLANK_STRATUM in data.slices(by).names:
            text = f"Rows with a blank {by} have no population, and count only in the whole."
            yield note("stratum_without_population", text, column=by)
    if data.roles.decision == EVERY_ROW and not data.reported_measure.has_direction:
        text = (
            "Say whether it is good or bad to be in this table, to learn whom a gap harms. For a "
            "benefit, such as a job, add --higher-is-better. If it is bad, as a stop is, say so."
        )
        yield note("direction_unknown", text, column=None, flags=["--lower-is-better"]).at("next")


def hit_rates(data: Reading, further: Sequence[Conclusion], terms: Terms) -> Iterator[Finding]:
    """`further` holds the conclusions by the measures that the report does not lead with."""
    if not (isinstance(data, EventReading) and data.found):
        return
    hits = [each for each in further if each.comparison.measure.name == "hit_rate"]
    whole = [each for each in hits if each.comparison.by is None]
    yield from (
        who_fares_worse(whole, terms, "among those searched", "hit_rate_gap") if whole else ()
    )
    yield from gaps_in_slices("hit_rate_in_stratum", [c for c in hits if c not in whole], terms)
    text = (
        "A lower hit rate suggests that a group is searched on less evidence. Equal hit rates do "
        "not show equal thresholds, since groups may differ in how many are plainly suspect."
    )
    yield note("hit_rate_meaning", text).at("sure")
    tally, column = data.tally, terms.column(data.found)
    assert tally.truth is not None
    is_searched = tally.decision == (not data.events_are_harms)
    if rows := round(tally.rows @ (~is_searched & (tally.truth == 1))):
        text = (
            f"{column} records a find in {count(rows, 'row')} with no search. Those count for no "
            "hit rate."
        )
        yield caution("found_without_search", text, column=data.found, rows=rows).at("sure")
    if rows := round(tally.rows @ (is_searched & np.isnan(tally.truth))):
        text = (
            f"{column} is blank for {count(rows, 'search', 'searches')}, which count for no hit "
            "rate. If a blank means that nothing was found, say so."
        )
        flags = ["--recode", f"{data.found}=no where {data.found}="]
        yield caution("blank_found", text, column=data.found, rows=rows, flags=flags).at("reading")
