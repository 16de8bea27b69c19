"""The part that each column plays, resolved once against the opened table for every verb."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from fairgap.core.arguments import as_list, as_names, as_pairs
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import note
from fairgap.core.records import booleans, texts, tidy
from fairgap.core.units import Unit
from fairgap.table import hmda
from fairgap.table.columns.conditions import Condition, Filter, parse_where
from fairgap.table.columns.labels import label_key
from fairgap.table.columns.recoding import cut_at_ranges
from fairgap.table.counts import split_by_outcome
from fairgap.table.directions import Sense, names_applicants, sense_of_amount, sense_of_event
from fairgap.table.engines.sources import Request
from fairgap.table.groups import Sensitive, parse_sensitive
from fairgap.table.hmda_layouts import in_public_layout
from fairgap.table.options import HMDA, ReadOptions, RoleOptions
from fairgap.table.outcomes import Outcome, read_outcome
from fairgap.table.source import declared, open_stored
from fairgap.table.table import LABEL, NUMBER, ColumnType, Table

# The attribute of groups that are known only through their probabilities.
PROXY = "proxy"
ALL = "all"
# For an engine's cells: the column of their people, and the role and the column that mark the rows
# of a sample among them.
PEOPLE, SAMPLED, IS_SAMPLED = "(people)", "sampled", "(sampled)"
COLUMN_TYPES = texts("column", "role", "type", "unit", "label") | booleans("lower_is_better")
# These leave their columns free to be features, or to have another role.
_SHARED = ("control", "by", "explain", "match", "id", "area", "features", "ignore")
_OUTCOMES = ("decision", "target", "truth", "score", "stage")
_READ_AS_LABELS = ("decision", "target", "truth", "stage", "sensitive", "cluster", "by", "area")
_AMOUNTS = ("score", "candidate", "weight", "count", "proxy", "pay", "bonus")
_UNMATCHED = ("marker_unmatched", "recode_unmatched")


@dataclass(frozen=True)
class Opening:
    """A table as its file has it, and all that the user said about it."""

    stored: Table
    options: RoleOptions
    reading: ReadOptions
    exclusive: bool

    @classmethod
    def of(
        cls,
        source: Any,
        options: RoleOptions,
        reading: ReadOptions,
        *,
        exclusive: bool = True,
        keep_rows: bool = False,
        request: Request | None = None,
    ) -> "Opening":
        """Open a path or a frame.

        Unless `exclusive`, a column with a role may also be named as a feature. With `keep_rows`,
        a frame keeps even its empty rows.
        """
        _check_flags(options)
        return cls(
            open_named(source, options, reading, keep_rows, request), options, reading, exclusive
        )

    def held(self) -> "Opening":
        """The same with its rows in memory, so that the file is parsed once."""
        return replace(self, stored=replace(self.stored, rows=self.stored.collect().lazy()))

    def assign(self, flags: Sequence[str] = ()) -> "tuple[Table, Roles]":
        """Find the columns that the user named, as if they had given these `flags` too."""
        options, reading = self.options, self.reading
        if options.preset == HMDA:
            options, reading = hmda.hmda_settings(self.stored, options, reading)
        # A preset provides for more than any one table has. Only the user's flags must match.
        are_own = not (options.preset == HMDA or flags)
        table = declared(self.stored, reading.with_flags(flags), checks=are_own)
        options = options.with_flags(flags)
        if not are_own:
            notes = declared(self.stored, self.reading).notes
            unmatched = (note for note in notes if note.code in _UNMATCHED)
            table = replace(table, notes=(*table.notes, *unmatched))
        if table.weight and not (options.weight or options.count or options.out_of):
            options = replace(options, weight=table.weight)
        roles = Roles.resolve(options, table, exclusive=self.exclusive)
        if ignored := [n for n in table.find_all(options.control) if n not in roles.controls]:
            text = f"Left out of the controls, as asked: {preview(ignored)}."
            left_out = note("control_ignored", text, columns=ignored).at("reading")
            table = replace(table, notes=(*table.notes, left_out))
        table, roles = _with_counts(table, roles) if options.out_of else (table, roles)
        return _with_cut_offs(table, roles)


def open_named(
    source: Any,
    options: RoleOptions,
    reading: ReadOptions,
    keep_rows: bool = False,
    request: Request | None = None,
) -> Table:
    """The table as stored. The roles serve to find its header, and are not checked."""
    typed = _typed_names(options, None)
    header = [name for role, names in typed.items() if role not in _SHARED for name in names]
    lines_up = keep_rows and not isinstance(source, str | os.PathLike)
    stored = open_stored(
        source, reading, [] if lines_up else [*header, *typed["features"]], request
    )
    if options.preset == HMDA:
        stored = in_public_layout(stored)
        stored = replace(stored, notes=(*stored.notes, *hmda.limits(stored, options)))
    return stored


def open_roles(
    source: Any, options: RoleOptions, reading: ReadOptions, **how: Any
) -> "tuple[Table, Roles]":
    """A table and its roles, exactly as given: nothing is settled, and nothing asked.

    >>> frame = pl.DataFrame({"Hired": [1, 0], "sex": ["F", "M"], "age": [30, 40]})
    >>> options = RoleOptions(decision="hired", sensitive="sex")
    >>> table, roles = open_roles(frame, options, ReadOptions())
    >>> roles.decision, roles.features
    ('Hired', ('age',))
    """
    return Opening.of(source, options, reading, **how).assign()


def _first(role: str) -> Any:
    return property(lambda roles: roles.column(role))


@dataclass(frozen=True)
class Roles:
    options: RoleOptions
    # Each role's columns, as the table spells them. A role is a field of the options.
    named: Mapping[str, tuple[str, ...]]
    sensitive: tuple[Sensitive, ...]
    proxies: Mapping[str, str]  # group to column
    proxy_reference: str | None
    where: tuple[Condition, ...]
    # The features as named, or else all columns, less those ignored.
    offered: tuple[str, ...]
    features: tuple[str, ...] = ()
    explain: tuple[str, ...] = ()
    titles: Mapping[str, str] = field(default_factory=dict)
    # Outcome columns that were numbers, until a range or --out-of made them decisions.
    were_numbers: frozenset[str] = frozenset()
    # For each column that a range has cut, the table as it was before.
    uncut: Mapping[str, Table] = field(default_factory=dict)
    # Whether a preset says that the people applied, so that to be selected is good.
    are_applicants: bool = False
    # The columns that the formulas of --compute read.
    inputs: tuple[str, ...] = ()

    decision = _first("decision")
    target = _first("target")
    truth = _first("truth")
    score = _first("score")
    weight = _first("weight")
    count = _first("count")
    cluster = _first("cluster")
    by = _first("by")

    @classmethod
    def resolve(cls, options: RoleOptions, table: Table, *, exclusive: bool = True) -> "Roles":
        typed = _typed_names(options, table)
        named = {role: tuple(map(table.find, names)) for role, names in typed.items()}
        # An answer is added to the command, so it must be able to overrule what stands there.
        named["control"] = tuple(name for name in named["control"] if name not in named["ignore"])
        named["weight"] = tuple(name for name in named["weight"] if name not in named["count"])
        attributes, proxies, proxy_reference = _groups(options, table)
        reserved = (*table.row_names, table.weight)
        wanted = named["features"] or tuple(name for name in table.columns if name not in reserved)
        # An audit can do without features, and is quicker for it. A model cannot.
        is_audit = options.decision or options.score or hasattr(options, "stage")
        if options.features is not None and is_audit:
            wanted = named["features"]
        roles = cls(
            options,
            named,
            sensitive=tuple(
                replace(given, column=table.find(given.column)) for given in attributes
            ),
            proxies=dict(zip(proxies, named["proxy"], strict=True)),
            proxy_reference=proxy_reference,
            where=parse_where(options.where, table),
            offered=tuple(name for name in wanted if name not in named["ignore"]),
            titles=table.titles,
            inputs=tuple(table.inputs),
        )
        roles._check_overlaps(table, exclusive)
        # The columns that an outcome or a group was made from would give it away.
        sources = [source for name in roles.taken for source in table.sources.get(name, ())]
        # So would those that were computed from it.
        results = [name for name in table.computed if {*table.sources[name]} & {*roles.taken}]
        taken = set() if named["features"] else {*roles.taken, *sources, *results}
        features = tuple(name for name in roles.offered if name not in taken)
        explain = [
            name
            for typed in map(str, as_list(options.explain))
            for name in (features if label_key(typed) == ALL else table.find_all(typed))
        ]
        return replace(roles, features=features, explain=tuple(dict.fromkeys(explain)))

    def columns(self, role: str) -> tuple[str, ...]:
        return self.named.get(role, ())

    def column(self, role: str) -> str | None:
        return next(iter(self.columns(role)), None)

    @property
    def controls(self) -> tuple[str, ...]:
        return self.columns("control")

    @property
    def taken(self) -> list[str]:
        """The columns that are no features because they have a role."""
        return [name for role, names in self.named.items() if role not in _SHARED for name in names]

    @property
    def used(self) -> dict[str, str]:
        """Every column that is read, with the first of its roles."""
        columns = {
            **{role: names for role, names in self.named.items() if role not in _SHARED},
            **{role: self.columns(role) for role in ("control", "by", "match", "area")},
            "feature": (*self.features, *self.explain),
            "where": tuple(condition.column for condition in self.where),
            "compute": self.inputs,
        }
        used: dict[str, str] = {}
        for role, names in columns.items():
            used |= {name: role for name in names if name not in used}
        return used

    def sides(self, role: str) -> tuple[list[Any], list[Any]]:
        """The values named as favourable and as unfavourable. A truth follows the decision."""
        options = self.options
        favorable, unfavorable = as_list(options.favorable), as_list(options.unfavorable)
        if role != "truth":
            return favorable, unfavorable
        favorable = as_list(options.truth_favorable) or favorable
        return favorable, [] if favorable else unfavorable

    def sense(self, role: str, column: str) -> Sense | None:
        """Whether a yes, or a higher score, is good for the person, by a column's name or label."""
        read = sense_of_amount if role == "score" else sense_of_event
        sense = read(self.titles.get(column, "")) or read(column)
        have_applied = self.are_applicants or names_applicants(self.count or "")
        return "good" if (role, sense, have_applied) == ("decision", "either", True) else sense

    def open_sense(self, role: str, column: str) -> Sense | None:
        """The same, unless the user has said which way is good."""
        options = self.options
        is_stated = options.lower_is_better or options.higher_is_better
        if role != "score":
            is_stated = any(self.sides(role)) or bool(is_stated and not options.score)
        return None if is_stated else self.sense(role, column)

    def outcome(self, table: Table, role: str, cells: pl.Series) -> Outcome:
        """What the stored `cells` of a decision, target, stage or truth mean. Each once will do."""
        name, labels = cells.name, table.labels(cells.unique())
        distinct, (favorable, unfavorable) = (
            labels.drop_nulls().unique().to_list(),
            self.sides(role),
        )
        outcome = read_outcome(
            name,
            distinct,
            favorable,
            unfavorable,
            codes=table.codes.get(name),
            flag="--truth-favorable" if role == "truth" else "--favorable",
            is_real=lambda value: name in self.were_numbers or table.ever_holds(name, value),
        )
        if self.options.preset == HMDA:
            hmda.check_actions(outcome)
        if role == "decision" and self.open_sense(role, name) == "either":
            yes = next(iter(outcome.favorable), "yes")
            if self.options.out_of:
                return self._undirected(outcome, f"being counted in {name}", "--lower-is-better")
            return self._undirected(outcome, f"{yes} in {name}", "--unfavorable", yes)
        return outcome

    def amount(self, table: Table, cells: pl.Series) -> Outcome:
        """A score or pay as an outcome, with the unit that some of its stored `cells` show."""
        name = cells.name
        unit = Unit(table.units.get(name) or table.type_of(cells, ".").unit)
        outcome = Outcome(name, unit=unit, lower_is_better=self.options.lower_is_better)
        if name in self.columns("score") and self.open_sense("score", name) == "either":
            return self._undirected(outcome, f"a higher {name}", "--lower-is-better")
        return outcome

    def column_types(self, types: Mapping[str, ColumnType]) -> pl.DataFrame:
        """How each column was read, for a result. `types` comes from `Table.types`."""
        ranged = {named.column for named in self.sensitive if ".." in (named.reference or "")}
        records = []
        for name, role in self.used.items():
            read, is_score = types.get(name), name in self.columns("score")
            is_amount = is_score or role in _AMOUNTS or name in self.were_numbers
            if is_amount and not (read and read.is_numeric):
                read = NUMBER
            elif role in _READ_AS_LABELS and not is_amount and name not in ranged:
                read = LABEL
            if read and name not in (PEOPLE, IS_SAMPLED):
                records.append(
                    {
                        "column": name,
                        "role": role,
                        "type": read.kind,
                        "unit": read.unit,
                        "label": self.titles.get(name),
                        "lower_is_better": is_score and self.options.lower_is_better,
                    }
                )
        return tidy(records, COLUMN_TYPES)

    def _undirected(self, outcome: Outcome, event: str, *if_bad: str) -> Outcome:
        text = (
            f"Say whether {event} is good or bad for the person, to learn whom a gap harms. If it "
            "is bad, name it so."
        )
        unknown = note("direction_unknown", text, column=outcome.column, flags=list(if_bad))
        leads = outcome.column == (self.decision or self.score)
        notes = (*outcome.notes, unknown.at("next" if leads else None))
        return replace(outcome, has_direction=False, notes=notes)

    def _check_overlaps(self, table: Table, exclusive: bool) -> None:
        # One column may well be the score and, through its favourable values, the decision.
        outcomes = {name for role in _OUTCOMES for name in self.columns(role)}
        others = [role for role in self.named if role not in (*_SHARED, *_OUTCOMES)]
        uses = Counter([*outcomes, *(name for role in others for name in self.named[role])])
        if twice := [name for name, times in uses.items() if times > 1]:
            raise InputError(f"Column {twice[0]!r} is given two roles. Give each its own column.")
        if exclusive and (both := [name for name in self.named["features"] if name in uses]):
            raise InputError(f"{preview(both)} cannot be a feature and have a role.")
        outcome = self.decision or self.score
        if outcome in (*self.controls, *self.columns("by")):
            raise InputError(f"{outcome!r} is the outcome, so it cannot be in --control or --by.")
        for name in (name for role in _READ_AS_LABELS for name in self.columns(role)):
            if table.schema[name].is_nested():
                raise InputError(f"Column {name!r} holds lists or records, and not labels.")


def _check_flags(options: RoleOptions) -> None:
    if options.out_of and not options.decision:
        raise InputError("--out-of needs --decision: the column that counts those favoured.")
    if options.out_of and options.count:
        raise InputError(
            "Give --count or --out-of, not both: each says how many people a row holds."
        )
    if options.out_of and (as_list(options.favorable) or as_list(options.unfavorable)):
        raise InputError(
            "With --out-of the decision is a number of people, so --favorable and --unfavorable "
            "name nothing. If it counts those harmed, add --lower-is-better."
        )
    if options.area and not (options.proxy or getattr(options, "surname", None)):
        raise InputError(
            "--area names where the probabilities of --proxy came from. Give those too."
        )
    if options.lower_is_better and options.higher_is_better:
        raise InputError("Give --lower-is-better or --higher-is-better, not both.")
    if options.higher_is_better and not (options.score or options.out_of):
        raise InputError("--higher-is-better is for a --score. Name a benefit with --favorable.")
    if options.lower_is_better and not (options.score or options.out_of):
        raise InputError("--lower-is-better turns a --score. Name a harm with --unfavorable.")


def _with_counts(table: Table, roles: Roles) -> tuple[Table, Roles]:
    """--out-of as --count, with a row for the favoured and one for the rest."""
    stored, options, out_of = table.collect(), roles.options, roles.columns("out_of")[0]
    used = Filter(table, roles.where).passes(stored)
    twice, outcome, people = split_by_outcome(table, stored, roles.decision, out_of, used)
    if options.lower_is_better and not options.score:
        roles = replace(roles, options=replace(options, unfavorable="1"))
    roles = replace(roles, named={**roles.named, "count": (out_of,), "out_of": ()})
    table = replace(table, rows=twice.lazy())
    table, roles = _rewritten(table, roles, "count", out_of, pl.lit(people))
    table, roles = _rewritten(table, roles, "decision", roles.decision, pl.lit(outcome))
    return replace(table, rows=table.collect().lazy()), roles


def _with_cut_offs(table: Table, roles: Roles) -> tuple[Table, Roles]:
    """A number whose favourable values are a range becomes a column of two or three labels."""
    for role in ("decision", "target", "stage", "truth"):
        for name in roles.columns(role):
            if (labels := cut_at_ranges(table, name, *roles.sides(role))) is not None:
                roles = replace(roles, uncut={**roles.uncut, name: table})
                table, roles = _rewritten(table, roles, role, name, labels)
    return table, roles


def _rewritten(
    table: Table, roles: Roles, role: str, column: str, cells: pl.Expr
) -> tuple[Table, Roles]:
    """Give a role new cells. If anything else reads the old ones, the new get a new name."""
    others = [name for other, names in roles.named.items() if other != role for name in names]
    name = column
    if column in (*others, *(condition.column for condition in roles.where)):
        name = f"{column} ({role})"
        while table.has(name):
            name += "_"
    # The column's markers and codes were those of its old cells.
    blanks = replace(
        table.blanks,
        by_column={**table.blanks.by_column, name: ()},
        kept={**table.blanks.kept, name: table.blanks.added},
    )
    rows = table.rows.with_columns(cells.alias(name))
    table = replace(table, rows=rows, blanks=blanks, codes={**table.codes, name: {}})
    named = {
        **roles.named,
        role: tuple(name if old == column else old for old in roles.named[role]),
    }
    return table, replace(roles, named=named, were_numbers=roles.were_numbers | {name})


def _typed_names(options: RoleOptions, table: Table | None) -> dict[str, list[str]]:
    """Each role's columns. Only the `table` can tell a comma in a name from one between names."""
    attributes, proxies, _ = _groups(options, table)
    paired = {
        "sensitive": [attribute.column for attribute in attributes],
        "proxy": [str(column) for column in proxies.values()],
    }
    if getattr(options, "reached", None):
        # The stages are then values of that column.
        paired["stage"] = []
    names = {}
    for role, flag, _ in options.flags():
        if role not in options.NOT_COLUMNS:
            given = getattr(options, role)
            given = given if flag.kind == "listed" else as_list(given)
            find_all = table.find_all if table else as_names
            names[role] = paired[role] if role in paired else list(find_all(given))
    return names


def _groups(
    options: RoleOptions, table: Table | None
) -> tuple[list[Sensitive], dict[str, Any], str | None]:
    """The sensitive columns, the columns of probabilities, and the reference among those."""
    proxies = as_pairs(options.proxy, "--proxy", "GROUP=COLUMN")
    if len(set(map(label_key, proxies))) < len(proxies):
        raise InputError(f"--proxy names a group twice: {preview(proxies)}.")
    attributes = parse_sensitive(options.sensitive, table)
    about_proxy = [named for named in attributes if proxies and named.column == PROXY]
    known = [named for named in attributes if named not in about_proxy]
    if proxies and not known and options.explain:
        raise InputError("--explain uses known groups only, so it needs --sensitive.")
    return known, proxies, about_proxy[0].reference if about_proxy else None
