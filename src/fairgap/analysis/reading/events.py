"""A table of events, such as stops or searches: set against a population, or with their finds."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.reading.cells import Cells
from fairgap.analysis.reading.reading import BLANK_STRATUM, Reading
from fairgap.core.errors import InputError, preview
from fairgap.core.provenance import command_line
from fairgap.core.questions import OpenQuestions
from fairgap.measures.definitions import MEASURES, per_head
from fairgap.measures.measure import Measure
from fairgap.measures.tally import Tally
from fairgap.table.columns.blanks import is_non_answer
from fairgap.table.columns.labels import label_key
from fairgap.table.groups import Groups, Sensitive
from fairgap.table.outcomes import EVERY_ROW
from fairgap.table.population import Population
from fairgap.table.roles import Roles
from fairgap.table.table import Table

_YES, _NO = {"1", "true", "yes", "y", "t"}, {"0", "false", "no", "n", "f"}


@dataclass(frozen=True)
class EventReading(Reading):
    """The finds are held as the truth. With no decision, every row is an event."""

    given_population: Population | None = None

    @classmethod
    def of_events(
        cls, table: Table, roles: Roles, population: Any, is_harm: bool | None, **how: Any
    ) -> "EventReading":
        """`is_harm` speaks of a table with no decision. `how` is as for `Reading.read`."""
        heads = None if population is None else Population.read(population, table, roles)
        if found := roles.column("found"):
            named = {**roles.named, "truth": (found,)}
            options = replace(roles.options, truth_favorable=_finds(table, found))
            roles, is_harm = replace(roles, named=named, options=options), is_harm in (None, True)
        is_directed = bool(roles.decision) or is_harm is not None
        if not roles.decision:
            if table.has(EVERY_ROW):
                raise InputError(f"Rename the column {EVERY_ROW!r}: that name is needed.")
            table = replace(table, rows=table.rows.with_columns(pl.lit(True).alias(EVERY_ROW)))
            side = {"unfavorable" if is_harm else "favorable": "true"}
            roles = replace(
                roles,
                options=replace(roles.options, **side),  # type: ignore[arg-type]
                named={**roles.named, "decision": (EVERY_ROW,)},
                titles={**roles.titles, EVERY_ROW: "searches" if found else "events"},
                were_numbers=roles.were_numbers | {EVERY_ROW},
            )
        data = cls.read(table, roles, **how)
        assert data.decision is not None
        outcome = data.decision.outcome
        decision = (
            data.decision
            if is_directed
            else replace(data.decision, outcome=replace(outcome, has_direction=False))
        )
        return replace(data, decision=decision, given_population=heads)

    @property
    def found(self) -> str | None:
        return self.roles.column("found")

    @cached_property
    def events_are_harms(self) -> bool:
        """The events are those who have a yes, or else the named side. A search is a harm."""
        outcome = self.outcomes["decision"]
        good, bad = (set(map(label_key, side)) for side in (outcome.favorable, outcome.unfavorable))
        if good | bad <= _YES | _NO:
            return bool(bad & _YES or good & _NO)
        return outcome.is_harm or bool(self.found)

    @cached_property
    def population(self) -> Population | None:
        """With shares turned into the events that they would lead one to expect."""
        given = self.given_population
        if given is None or given.shares_within is None:
            return given
        assert self.decision is not None
        is_event = self.decision.values == (not self.events_are_harms)
        sizes = np.bincount(self.scan.cells.key, self.scan.cells.weight) * is_event
        strata = [self._strata(by) for by in given.shares_within]
        events = Counter[str]()
        for key, size in enumerate(sizes):
            events[label_key(" & ".join(names[codes[key]] for names, codes in strata))] += size
        return given.scaled_to(events)

    def check_population(self) -> None:
        """Ask about every group and stratum that it does not count."""
        if population := self.given_population:
            asked = [q for each in self._names.items() for q in population.questions(*each)]
            if asked:
                raise OpenQuestions(asked)

    @cached_property
    def unmatched(self) -> dict[str, list[str]]:
        """For each column, the population's groups or strata that no row of the table has."""
        if (population := self.given_population) is None:
            return {}
        return {column: population.beyond(column, names) for column, names in self._names.items()}

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        """The table's own strata and groups, by column."""
        labels = {}
        for by in self.roles.columns("by"):
            names, codes = self._strata(by)
            used = (names[code] for code in np.unique(codes[self.is_audited]))
            labels[by] = [name for name in used if name != BLANK_STRATUM]
        for named in self.roles.sensitive:
            labels[named.column] = list(Reading.groups(self, named).names)
        return labels

    def groups(self, named: Sensitive) -> Groups:
        """With those that have no event. The default reference has the largest population."""
        groups = super().groups(named)
        if self.population is None or not groups.names:
            return groups
        others = (name for name in self.unmatched[named.column] if not is_non_answer(name))
        names = (*groups.names, *others)
        heads = self.population.by_stratum(named.column, groups.names)[""]
        reference = groups.reference if groups.reference_named else int(heads.argmax())
        return replace(groups, names=names, reference=reference)

    def measure(self, name: str) -> Measure:
        if name == "hit_rate":
            return MEASURES[name].of(self.found)
        measure = super().measure(name)
        if measure.is_per_head and (population := self.given_population):
            return per_head(measure, self.events_are_harms, population.shares_within is not None)
        return measure

    @property
    def measures(self) -> list[Measure]:
        names = ["rate_per_head"] * bool(self.given_population)
        if self.roles.decision != EVERY_ROW:
            usual = super().measures
            names += [each.name for each in usual if not (self.found and "truth" in each.needs)]
        names += ["hit_rate"] * bool(self.found)
        return list(map(self.measure, dict.fromkeys(names)))

    @cached_property
    def reported_measure(self) -> Measure:
        if self.given_population or self.roles.decision == EVERY_ROW:
            return self.measures[0]
        return self.own_measure

    def _tally(self, cells: Cells, clusters: np.ndarray | None, rows: np.ndarray | None) -> Tally:
        tally = super()._tally(cells, clusters, rows)
        return replace(tally, events_are_harms=self.events_are_harms)


def _finds(table: Table, column: str) -> list[str]:
    """The spellings of yes. Other words could mean a find or none, and so could a blank."""
    labels = table.labels(table.distinct(column)).drop_nulls().unique().sort().to_list()
    keys = set(map(label_key, labels))
    if others := [label for label in labels if label_key(label) not in _YES | _NO]:
        rule = command_line([f"{column}=yes where {column}={others[0]}"])
        raise InputError(
            f"--found needs yes or no, but in {table.name}, {column!r} holds {preview(others)}. "
            f"Turn each into yes or no, as with --recode {rule}."
        )
    if not keys & _NO:
        rule = command_line([f"{column}=no where {column}="])
        raise InputError(
            f"In {table.name}, {column!r} never says no. If a blank means that nothing was found, "
            f"add --recode {rule}."
        )
    return [label for label in labels if label_key(label) in _YES] or ["yes"]
