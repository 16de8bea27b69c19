"""A review's settings while someone chooses them, beside what the table shows of each choice."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from fairgap.core.errors import InputError, preview
from fairgap.core.settings import Settings, as_settings, less, merged, without
from fairgap.table import hmda
from fairgap.table.columns.conditions import parse_range
from fairgap.table.columns.numbers import names_an_age
from fairgap.table.directions import sense_of_amount, sense_of_event
from fairgap.table.groups import Sensitive, parse_sensitive
from fairgap.table.hmda_layouts import in_public_layout
from fairgap.table.options import HMDA, ReadOptions
from fairgap.table.proposals.glance import Seen, Values, values_in, values_of_each
from fairgap.table.source import declared
from fairgap.table.table import Table
from fairgap.verbs.audit.options import AuditRoles
from fairgap.verbs.review.jobs import JOBS, Job
from fairgap.verbs.review.options import FLAGS
from fairgap.verbs.review.proposing import likely_settings
from fairgap.verbs.review.sides import BLANK_KEYWORDS, KEYWORDS, Sides, values_under

DIRECTIONS = ("lower_is_better", "higher_is_better")
# The settings that make or change columns.
_DECLARED = ("missing", "not_missing", "compute", "recode", "categorical", "date_order")
_UNDER_FORTY = "..39"


@dataclass(frozen=True)
class Draft:
    job: Job
    # What was chosen, but for the values of the `sides`.
    settings: Settings
    # What a preset chooses, unless the settings do.
    implied: Settings
    sides: Mapping[str, Sides]
    # The marks of columns that were chosen before, by role and column.
    earlier: Mapping[tuple[str, str], Sides]
    groups: list[Sensitive]
    # Those of the groups, the outcomes and the last stage are counted in full, and others sampled.
    columns: Mapping[str, Values]
    # Why the columns could not be made as the settings ask.
    refusal: str | None

    @property
    def shown(self) -> Settings:
        return self.implied | self.settings

    @property
    def keywords(self) -> Settings:
        """The whole of it, for `review` or a config file."""
        named = (sides.settings for sides in self.sides.values())
        return merged({"job": self.job.name}, self.settings, *named)

    @property
    def directed(self) -> str | None:
        return _directed(self.settings)

    @property
    def directions(self) -> list[str]:
        """Which way is good, in a sentence for each outcome."""
        return [sentence for sentence in self._directions() if sentence]

    def unfinished(self) -> Iterator[tuple[str, str]]:
        """Each keyword that leaves a direction unsaid, and what to do."""
        for role, sides in self.sides.items():
            if unmarked := sides.having(None):
                yield role, f"Mark {preview(unmarked)} as good, bad or set aside."
            elif not sides.having("good") and (role == "truth" or sides.having("aside")):
                yield role, "Mark at least one value as good."
        if self.directed and not self.settings.keys() & {*DIRECTIONS}:
            yield DIRECTIONS[0], f"Say whether a lower or a higher {self.directed!r} is better."

    def _directions(self) -> Iterator[str]:
        shown = self.shown
        for role, keywords in KEYWORDS.items():
            if role in self.sides:
                yield self.sides[role].sentence
            elif role in shown and "out_of" not in shown:
                for keyword in filter(shown.__contains__, keywords):
                    sense = "bad" if keyword == "unfavorable" else "good"
                    values = preview(shown[keyword])
                    yield f"In {shown[role]!r}, {values} is {sense} for the person."
        if stages := shown.get("stage"):
            yield f"It is good for the person to get through {preview(stages, len(stages))}."
        for keyword in filter(shown.__contains__, DIRECTIONS):
            yield f"A {keyword.partition('_')[0]} {self.directed!r} is better for the person."
        if "price" in shown:
            yield f"A lower {shown['price']!r} is better for the person."
        if shown.get("pay"):
            yield f"A higher {shown['pay'][-1]!r} is better for the person."
        if "found" in shown:
            yield f"A yes in {shown['found']!r} means that a search found something."
        if self.job.row_is_harm:
            yield "It is bad for the person to be stopped."


def draft(seen: Seen, job_name: str, settings: Settings | None, last: Draft | None) -> Draft:
    """With no `settings`, the likely ones. The `last` draft has the marks that were made."""
    job, refusal = JOBS[job_name], None
    if settings is None:
        settings = likely_settings(seen, job, lambda: _view(seen, "{}").columns)
    # A blank that is declared for an outcome is shown as a value that is set aside.
    unmarked = less(settings, *(_blanks_of(settings, role) for role in KEYWORDS))
    declarations = {key: unmarked[key] for key in (*_DECLARED, "preset") if key in unmarked}
    try:
        view = _view(seen, json.dumps(declarations))
    except InputError as error:
        view, refusal = _view(seen, "{}"), str(error)
    table, settings = view.table, _as_spelled(view.table, settings)
    implied = without(view.implied, *KEYWORDS["decision"])
    shown, sides = implied | settings, {}
    earlier = (
        {**last.earlier, **{(s.role, s.column): s for s in last.sides.values()}} if last else {}
    )
    for role, keywords in KEYWORDS.items():
        if refusal and last and role in last.sides:
            sides[role] = last.sides[role]
        elif marked := _sides(view, role, job, shown, earlier.get((role, shown.get(role, "")))):
            sides[role] = marked
            settings = less(without(settings, *keywords), _blanks_of(settings, role))
    groups = [_group(view, each, last) for each in parse_sensitive(shown.get("sensitive"), table)]
    if "sensitive" in settings:
        settings["sensitive"] = [as_text(group) for group in groups]
    counted = [*(group.column for group in groups), shown.get("reached")]
    columns = view.columns | {name: view.values(name) for name in counted if name in view.columns}
    return Draft(job, _with_direction(settings), implied, sides, earlier, groups, columns, refusal)


def as_text(group: Sensitive) -> str:
    return f"{group.column}={group.reference}" if group.reference else group.column


@dataclass(frozen=True)
class _View:
    """A table with the columns that some settings make."""

    table: Table
    columns: dict[str, Values]
    implied: Settings

    def values(self, column: str) -> Values:
        if column not in self._counted:
            # To count every identifier of a long table would take its memory.
            sampled = self.columns[column]
            self._counted[column] = (
                sampled if sampled.rows is None else values_in(self.table, column)
            )
        return self._counted[column]

    @cached_property
    def _counted(self) -> dict[str, Values]:
        return {}


@lru_cache(maxsize=4)
def _view(seen: Seen, declarations: str) -> _View:
    settings, table, sample, implied = json.loads(declarations), seen.table, seen.sample, {}
    reading = ReadOptions.from_keywords(settings)
    if settings.get("preset") == HMDA:
        table, sample = in_public_layout(table), in_public_layout(sample)
        roles, reading = hmda.hmda_settings(table, AuditRoles(preset=HMDA), reading)
        chosen = without(roles.given(), "preset", "features") | {"price": hmda.usual_price(table)}
        implied = as_settings(chosen, FLAGS)
    table = declared(table, reading, checks=False)
    return _View(table, values_of_each(table.recoding(sample.rows)), implied)


def _as_spelled(table: Table, settings: Settings) -> Settings:
    """Columns as the table spells them. One that it lacks stays, to be refused by name."""

    def found(keyword: str, name: str) -> list[str]:
        with suppress(InputError):
            return [*table.find_all(name if FLAGS[keyword].kind == "listed" else [name])]
        return [name]

    spelled = dict(settings)
    for keyword, value in settings.items():
        are_values = keyword == "sensitive" or (keyword == "stage" and "reached" in settings)
        if FLAGS[keyword].picks in ("column", "columns") and not are_values:
            if isinstance(value, str):
                spelled[keyword] = found(keyword, value)[0]
            else:
                names = (column for name in value for column in found(keyword, name))
                spelled[keyword] = list(dict.fromkeys(names))
    return spelled


def _sides(
    view: _View, role: str, job: Job, shown: Settings, earlier: Sides | None
) -> Sides | None:
    """None if the column holds amounts, which ranges divide, or counts."""
    column = shown.get(role)
    if column not in view.columns or (role == "decision" and "out_of" in shown):
        return None
    values = view.values(column)
    named = [value for keyword in KEYWORDS[role] for value in shown.get(keyword, ())]
    if not values.rows or any(".." in value and parse_range(value) for value in named):
        return None
    sides = Sides.of(view.table, role, column, values, job)
    if column == view.implied.get(role):
        sides = sides.read_as(view.table, view.implied)
        sides = replace(sides, implied=sides.marks)
    if earlier is None:
        return sides.read_as(view.table, shown)
    # One that a rule has since renamed is gone, but one that no row had may be last time's.
    absent = {v: mark for v, mark in earlier.marks.items() if v not in (earlier.values.rows or ())}
    sides = replace(sides, marks=sides.marks | absent, is_harm=earlier.is_harm)
    return sides.marked(earlier.marks).with_answers(view.table, shown)


def _blanks_of(settings: Settings, role: str) -> Settings:
    column = settings.get(role, "")
    return {keyword: list(values_under(settings, keyword, column)) for keyword in BLANK_KEYWORDS}


def _group(view: _View, group: Sensitive, last: Draft | None) -> Sensitive:
    """Many ages are split at 40 when they are first chosen."""
    with suppress(InputError):
        group = replace(group, column=view.table.find(group.column))
    values = view.columns.get(group.column)
    is_new = not last or all(group.column != earlier.column for earlier in last.groups)
    are_ages = names_an_age(group.column) and values and values.is_amount
    if is_new and are_ages and values and not 0 < len(values.rows or ()) <= 12:
        return replace(group, reference=group.reference or _UNDER_FORTY)
    return group


def _directed(settings: Settings) -> str | None:
    """The column of which lower or higher is better: a score, or a count of people."""
    counted = settings.get("decision") if "out_of" in settings else None
    return next(iter(settings.get("score", ())), counted)


def _with_direction(settings: Settings) -> Settings:
    column = _directed(settings)
    if column is None:
        return without(settings, *DIRECTIONS)
    sense = (sense_of_amount if "score" in settings else sense_of_event)(column)
    if settings.keys() & {*DIRECTIONS} or sense not in ("good", "bad"):
        return settings
    return settings | {DIRECTIONS[sense == "good"]: True}
