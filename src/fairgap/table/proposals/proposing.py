"""Complete a run from the table's first rows.

A proposal names columns, and never says which way is good or what a value means. The run that it
starts asks about whatever is in doubt.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import count
from fairgap.core.proposals import Candidate, MissingRole, Proposals, RolesProposed, Section
from fairgap.core.provenance import command_line
from fairgap.core.words import listed
from fairgap.table import hmda
from fairgap.table.doubts import rows
from fairgap.table.doubts.look import Look, Purpose
from fairgap.table.engines.sources import Request
from fairgap.table.options import ReadOptions
from fairgap.table.outcomes import yes_no_pair
from fairgap.table.proposals import candidates, layouts
from fairgap.table.roles import Opening

LAYOUTS = {
    "hmda": "US mortgage records (HMDA)",
    "mortgages": "US mortgage records (HMDA), without the columns that the preset needs",
    "funnel": "a hiring funnel",
    "totals": "a table of totals: how many people there were, and how many had the outcome",
    "counts": "a table of counts, in which a row stands for several people",
    "payroll": "a payroll",
}
TITLES = {
    "outcome": "Likely outcomes",
    "groups": "Likely groups",
    "date": "Likely dates",
    "identifier": "Names and identifiers",
}
READ = "{table} has {rows} and {columns}."
READ_IN_PART = "{table} has {columns}. The figures below are of its first {rows}."
RECOGNISED = " It looks like {layout}."
READY = "Check that these are the columns you mean, and run:"
# No question follows where a name has no meaning, so the rule is stated first.
ASSUMED = {
    "--decision": "In {column}, 1, true or yes will count as good for the person. If it is bad, "
    "name it with --unfavorable. ",
    "--score": "A higher {column} will count as better. If it is worse, add --lower-is-better. ",
}
NOT_FOUND = "No column looks like the {parts}. Choose from {columns}."
ONE_COLUMN = "If it has several, say what separates them, as with {flag}."

MOST_ROWS, MOST_CELLS = 100_000, 2_000_000
_FETCHED_ROWS = 1_000
_MOST_CANDIDATES, _MOST_COLUMNS = 6, 40
# The groups that one audit compares side by side.
_AUDITED_TOGETHER = ("race", "sex", "ethnicity")
_DIRECTIONS = {"favorable", "unfavorable", "lower_is_better", "higher_is_better"}
# A run with no other keywords than these can as well go to `pay`.
_SHARED_WITH_PAY = {"sensitive", "where", *(keyword for keyword, *_ in ReadOptions.flags())}


@contextmanager
def proposing(source: Any, options: Any, verb: str) -> Iterator[None]:
    """Answer a check that finds a role missing with the table's likely columns."""
    try:
        yield
    except MissingRole as error:
        raise RolesProposed(str(error), propose(source, options, verb)) from None


def propose(source: Any, options: Any, verb: str) -> Proposals:
    """The likely columns for the parts that a verb's `options` lack, and the flags to add."""
    # Any column may be wanted, and a few rows of an engine's will do.
    request, reading = Request(may_sample=True), replace(options.reading, fetch_rows=_FETCHED_ROWS)
    opening = Opening.of(source, replace(options.roles, out_of=None), reading, request=request)
    most = min(MOST_ROWS, MOST_CELLS // len(opening.stored.columns))
    head = opening.stored.head(most + 1)
    if head.is_empty():
        raise InputError(f"{opening.stored.name} has no rows.")
    opening = replace(opening, stored=replace(opening.stored, rows=head.head(most).lazy()))
    table, roles = opening.assign()
    is_whole = head.height <= most and table.origin is None
    look = Look(table, roles, Purpose(verb, options.given()), table.collect(), is_whole)
    return _Draft(opening, look, {keyword for keyword, *_ in options.flags()}).proposals()


@dataclass(frozen=True)
class _Draft:
    opening: Opening
    look: Look
    # The verb's keywords.
    takes: set[str]

    def proposals(self) -> Proposals:
        verb, needed = self.look.purpose.verb, self.needed
        layout, outcome = self.outcome() if "outcome" in needed else (None, [])
        chosen = {"outcome": outcome, "groups": self.groups(), "date": self.first("date")}
        if layout == "hmda":
            needed = {part: likely for part, likely in needed.items() if part != "groups"}
        lacking = [part for part in needed if not chosen[part]]
        flags = [] if lacking else [word for part in needed for word in chosen[part]]
        if flags and layout not in ("hmda", "totals") and (counting := self.counting(flags)):
            layout, flags = layout or "counts", [*flags, *counting]
        if layout == "payroll" and verb == "audit" and self.given <= _SHARED_WITH_PAY and flags:
            verb, flags = "pay", ["--pay", *flags[1:]]
        parts = self.needed | {"identifier": list(candidates.identifiers(self.look, self.free))}
        sections = [
            Section(part, TITLES[part], likely[:_MOST_CANDIDATES])
            for part, likely in parts.items()
            if likely
        ]
        columns = preview(self.free, _MOST_COLUMNS) or "no other column"
        advice = NOT_FOUND.format(parts=listed(lacking, joined="or the"), columns=columns)
        if lacking and self.look.cells.width == 1:
            advice = ONE_COLUMN.format(flag=command_line(["--separator", " "]))
        return Proposals(
            layout,
            self.text(layout),
            sections,
            verb,
            flags,
            self.assumed(flags) + READY if flags else advice,
        )

    @cached_property
    def given(self) -> set[str]:
        return {keyword for keyword, value in self.look.purpose.given.items() if as_list(value)}

    @cached_property
    def free(self) -> list[str]:
        """The columns that the user gave no part."""
        look = self.look
        taken = {name for role, names in look.roles.named.items() for name in names}
        taken |= {*look.table.row_names, *as_list(look.purpose.given.get("out_of"))}
        return [c.name for c in look.cells if c.name not in taken and not c.dtype.is_nested()]

    @cached_property
    def needed(self) -> dict[str, list[Candidate]]:
        """The candidates for each part that the verb needs, and the user did not name."""
        look, free, parts = self.look, self.free, {}
        own = self.takes & {"target", "pay"}
        if not self.given & (own or {"decision", "score", "stage"}):
            parts["outcome"] = self.outcomes()
        if not self.given & {"sensitive", "proxy"}:
            estimated = candidates.probabilities(look, free) if "proxy" in self.takes else []
            parts["groups"] = [*candidates.groups(look, free), *estimated]
        if "date" in self.takes - self.given:
            parts["date"] = candidates.dates(look, free)
        return parts

    def outcomes(self) -> list[Candidate]:
        look = self.look
        free = [name for name in self.free if not rows.COUNT_NAME.fullmatch(name)]
        if "target" in self.takes:
            return candidates.decisions(look, free, "--target")
        if "pay" in self.takes:
            return candidates.pay(look, free, "--pay")
        decisions = candidates.decisions(look, free, "--decision")
        named = [one for one in decisions if candidates.is_named_decision(one.column)]
        unnamed = [one for one in decisions if one not in named]
        scores = candidates.scores(look, free)
        if self.given & {"lower_is_better", "higher_is_better"}:
            return scores
        if self.given & {"favorable", "unfavorable"}:
            return decisions
        pay = [one for one in scores if candidates.is_pay(one.column)]
        others = [one for one in scores if one not in pay]
        # Room is left in the list for a score.
        some = _MOST_CANDIDATES - 2
        return [*named[:some], *pay, *unnamed, *others, *named[some:]]

    def outcome(self) -> tuple[str | None, list[str]]:
        """The layout, if the outcome shows one, and the outcome's flags."""
        look, takes_stages = self.look, "stage" in self.takes
        if "preset" in self.takes - self.given and (flags := layouts.mortgages(look)):
            return "hmda", flags
        if "out_of" in self.takes and not self.given & {"count", "favorable", "unfavorable"}:
            stated = as_list(look.purpose.given.get("out_of"))
            if flags := layouts.totals(look, [*stated, *self.free], takes_stages):
                return "totals", flags[:-2] if stated else flags
        if takes_stages and (flags := layouts.funnel(look, self.free)):
            return "funnel", flags
        flags = self.first("outcome")
        if flags and hmda.is_action(look.table, flags[1], candidates.distinct(look, flags[1])):
            return "mortgages", flags
        is_payroll = flags and flags[0] in ("--score", "--pay") and candidates.is_pay(flags[1])
        return "payroll" if is_payroll else None, flags

    def groups(self) -> list[str]:
        first: dict[str | None, list[str]] = {}
        for candidate in self.needed.get("groups", ()):
            first.setdefault(candidates.group_kind(self.look, candidate.column), candidate.flags)
        # An officer's race is offered, but it is seldom the one that is meant.
        first.pop("not theirs", None)
        kinds: list[str | None] = [kind for kind in _AUDITED_TOGETHER if kind in first]
        if self.look.purpose.verb != "audit" or not kinds:
            prefers_sex = "pay" in self.takes and "sex" in first
            kinds = ["sex"] if prefers_sex else list(first)[:1]
        return [word for kind in kinds for word in first[kind]]

    def first(self, part: str) -> list[str]:
        return next((candidate.flags for candidate in self.needed.get(part, ())), [])

    def counting(self, flags: list[str]) -> list[str]:
        """--count, where a column's name and its cells agree. Lesser doubts are asked later."""
        with suppress(InputError):
            look = Look.at(*self.opening.assign(flags), self.look.purpose)
            for ending in rows.counts(look) if "count" in self.takes else ():
                if rows.COUNT_NAME.fullmatch(ending.column):
                    return ["--count", ending.column]
        return []

    def assumed(self, flags: list[str]) -> str:
        flag, column = flags[0].replace("--target", "--decision"), flags[1]
        if (
            flag not in ASSUMED
            or self.given & _DIRECTIONS
            or self.look.roles.sense(flag[2:], column)
        ):
            return ""
        is_read = flag == "--score" or yes_no_pair(list(candidates.distinct(self.look, column)))
        return ASSUMED[flag].format(column=preview([column])) if is_read else ""

    def text(self, layout: str | None) -> str:
        look = self.look
        size = {
            "rows": count(look.cells.height, "row"),
            "columns": count(look.cells.width, "column"),
        }
        text = (READ if look.is_whole else READ_IN_PART).format(table=look.table.name, **size)
        return text + (RECOGNISED.format(layout=LAYOUTS[layout]) if layout else "")
