"""`--population`: how many people each group has, in all and in each stratum."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairgap.core.errors import InputError, closest, preview
from fairgap.core.findings import Finding, caution, count, note
from fairgap.core.provenance import command_line
from fairgap.core.questions import Question, repeat_flag
from fairgap.core.words import capital, listed
from fairgap.table.columns.conditions import Filter, parse_range
from fairgap.table.columns.labels import is_number, label_key
from fairgap.table.doubts.doubt import Doubt
from fairgap.table.groups import read_groups
from fairgap.table.roles import Roles
from fairgap.table.source import open_table
from fairgap.table.table import Table

POPULATION = "population"
_TOTALS = r"(?i)^((grand|sub) ?)?totals?( population)?:?$|^all( (races|groups|ages|people))?$"
_LIKE_A_TOTAL = re.compile(r"(?i)total|wide|overall|every|whole|entire|combined|\ball\b(?! other)")
_MOST_NAMED = 30
_IS_SUM = "\0sum"
# Rounded shares seldom add up exactly.
_ROUNDING = 0.015

NOT_COUNTED = Doubt(
    "not_in_population",
    "{population} has nobody whose {column!r} is {names}; it has {own}. If you cannot add them to "
    "it, what should become of those rows?",
    {"same": "They are its {near!r}, so call them that", "out": "Leave them out"},
)


@dataclass(frozen=True)
class Population:
    """`labels` and `heads` have an entry for each row that is used."""

    name: str
    paths: tuple[Path, ...]
    # By the table's name for each column of groups or strata.
    labels: Mapping[str, list[str]]
    heads: np.ndarray
    # Where the file holds shares: the --by columns within which they add up, if any.
    shares_within: tuple[str, ...] | None
    notes: tuple[Finding, ...]

    @classmethod
    def read(cls, source: Any, events: Table, roles: Roles) -> "Population":
        """Rows are selected by those conditions of --where whose columns the file has."""
        by = roles.columns("by")
        columns = list(dict.fromkeys([*roles.columns("sensitive"), *by]))
        table = open_population(source, events, roles.columns("sensitive"), by)
        if absent := [name for name in (*columns, POPULATION) if not table.has(name)]:
            raise InputError(
                f"--population needs a column {absent[0]!r}, but {table.name} has "
                f"{preview(table.columns)}. Give it the columns {preview([*columns, POPULATION])}."
            )
        table = replace(table, decimal=table.decimal or _decimal(table))
        where = [
            replace(condition, column=table.find(condition.column))
            for condition in roles.where
            if table.has(condition.column)
        ]
        stored, keyed = table.collect(), list(map(table.find, columns))
        # Before --where, which may take away some of a sum's parts.
        is_sum = _sums_of_others(table, stored, keyed, table.find_all(roles.columns("sensitive")))
        stored = Filter(table, where).apply(stored.with_columns(pl.Series(_IS_SUM, is_sum)))
        is_sum = stored.drop_in_place(_IS_SUM).to_numpy()
        stored, notes = _without_totals(table, stored, keyed, is_sum & ~is_sum.all())
        notes += [each for each in table.notes if each.code == "population_columns"]
        heads = _heads(table, stored[table.find(POPULATION)])
        references = {named.column: named.reference for named in roles.sensitive}
        labels = {
            name: _labels(table, stored[table.find(name)], references.get(name)) for name in columns
        }
        if repeats := len(heads) - len(set(_keys(labels, columns, len(heads)))):
            text = f"In {table.name}, rows with the same {' and '.join(columns)} were added up."
            notes.append(note("population_summed", text, rows=repeats).at("reading"))
        within = _shares_within(table, heads, labels, by)
        return cls(table.name, table.paths, labels, heads, within, tuple(notes))

    def keys(self, columns: Sequence[str]) -> list[str]:
        """Each row's stratum, as the `label_key` of its name."""
        return _keys(self.labels, columns, len(self.heads))

    def scaled_to(self, events: Mapping[str, float]) -> "Population":
        """Shares as the events that each group would have, given those of each `keys`."""
        within = self.shares_within or ()
        totals = _sums(self.heads, self.labels, within)
        scale = [events.get(key, 0) / (totals[key] or 1) for key in self.keys(within)]
        return replace(self, heads=self.heads * scale)

    def beyond(self, column: str, names: Sequence[str]) -> list[str]:
        """Its groups or strata that the table lacks."""
        matched = set(map(label_key, names))
        return [label for key, label in self._counted(column).items() if key not in matched]

    def questions(self, column: str, names: Sequence[str]) -> Iterator[Question]:
        """About the `names` that it lacks: one for each near match, and one for the rest."""
        own, others = self._counted(column), self.beyond(column, names)
        lacking = {name: _near(name, others) for name in names if label_key(name) not in own}
        rest = [name for name, near in lacking.items() if near is None]
        if rest and len(rest) == len(names):
            rule = command_line([f"{column}=NAME where {column}={rest[0]}"])
            raise InputError(
                f"{self.name} has nobody whose {column!r} is {preview(rest)}; it has "
                f"{preview(own.values())}. Spell them alike, or match them as with --recode {rule}."
            )
        asked = [([name], near) for name, near in lacking.items() if near]
        for some, near in [*asked, *[(rest, "")] * bool(rest)]:
            same = {"same": ["--recode", f"{column}={near} where {column}={some[0]}"]}
            out = {"out": repeat_flag("--where", (f"{column}!={name}" for name in some))}
            yield NOT_COUNTED.ask(
                column,
                same | out if near else out,
                population=capital(self.name) if not self.paths else self.name,
                names=listed(map(repr, some), _MOST_NAMED, joined="or"),
                own=preview(own.values()),
                near=near,
            )

    def _counted(self, column: str) -> dict[str, str]:
        """The labels that have people, by `label_key`."""
        own: dict[str, str] = {}
        for label, heads in zip(self.labels[column], self.heads, strict=True):
            if heads:
                own.setdefault(label_key(label), label)
        return own

    def by_stratum(
        self, column: str, names: Sequence[str], by: Sequence[str] = ()
    ) -> dict[str, np.ndarray]:
        """The heads of each of `names`, by `keys`."""
        index = {label_key(name): at for at, name in enumerate(names)}
        sums: dict[str, np.ndarray] = {}
        for key, group, heads in zip(self.keys(by), self.keys([column]), self.heads, strict=True):
            if group in index:
                sums.setdefault(key, np.zeros(len(names)))[index[group]] += heads
        return sums


def open_population(
    source: Any, events: Table, sensitive: Sequence[str], by: Sequence[str] = ()
) -> Table:
    """Just labels and numbers need no particular headers, if the labels show whose they are."""
    table = open_table(source, expect=[*sensitive, *by, POPULATION])
    table = table if table.paths else replace(table, name="the population table")
    named = [name for name in (*sensitive, *by) if table.has(name)]
    if len(table.columns) != 2 or (named and table.has(POPULATION)):
        return table
    numbers = [
        name for name in table.columns if table.type_of(table.peek(name), ".").kind == "number"
    ]
    numbers = [table.find(POPULATION)] if table.has(POPULATION) else numbers
    # A number for a header is a first row, in a file that has none.
    if len(numbers) != 1 or is_number(label_key(numbers[0]).replace(",", "")):
        return table
    [people], [labels] = numbers, {*table.columns} - {*numbers}
    own = _distinct_keys(table, labels)
    matches = [name for name in named if table.find(name) == labels] or [
        name
        for name in filter(events.has, sensitive)
        if 2 * len(own & _distinct_keys(events, events.find(name))) >= max(len(own), 1)
    ]
    if len(matches) != 1:
        return table
    text = (
        f"In {table.name}, {labels!r} was read as the groups of {matches[0]!r}, and {people!r} as "
        "their population."
    )
    read = note("population_columns", text, column=matches[0], labels=labels, people=people)
    rows = table.rows.rename({labels: matches[0], people: POPULATION})
    return replace(table, rows=rows, notes=(*table.notes, read.at("reading")))


def _distinct_keys(table: Table, column: str) -> set[str]:
    return set(map(label_key, table.labels(table.distinct(column)).drop_nulls()))


def _near(name: str, labels: Sequence[str]) -> str | None:
    """Another spelling, or a shorter or longer name: 'Asian' for 'Asian / Pacific Islander'."""
    own, *others = ({*re.findall(r"\w+", label_key(text))} for text in (name, *labels))
    nested = [
        label for label, words in zip(labels, others, strict=True) if own <= words or words <= own
    ]
    return nested[0] if len(nested) == 1 else closest(name, labels)


def _keys(labels: Mapping[str, list[str]], columns: Sequence[str], rows: int) -> list[str]:
    return [label_key(" & ".join(labels[name][row] for name in columns)) for row in range(rows)]


def _sums(heads: np.ndarray, labels: Mapping[str, list[str]], by: Sequence[str]) -> Counter[str]:
    sums = Counter[str]()
    for key, size in zip(_keys(labels, by, len(heads)), heads, strict=True):
        sums[key] += size
    return sums


def _labelled(table: Table, stored: pl.DataFrame) -> list[pl.Series]:
    return [table.labels(cells) for cells in stored if not cells.dtype.is_nested()]


def _marked_totals(table: Table, stored: pl.DataFrame) -> np.ndarray:
    is_total = np.zeros(stored.height, bool)
    for cells in _labelled(table, stored):
        marked = cells.str.contains(_TOTALS).fill_null(False).to_numpy()
        # Where every row says 'All', as under ages, nothing is counted twice.
        is_total |= marked & ~marked.all()
    return is_total


def _sums_of_others(
    table: Table, stored: pl.DataFrame, keyed: Sequence[str], sensitive: Sequence[str]
) -> np.ndarray:
    """The rows of a label, such as 'Citywide', that equals its column's others in every group.

    One match may be chance, and a group may be half of all people, so there the name must agree.
    """
    people = table.find(POPULATION)
    heads = np.nan_to_num(_numbers(table, stored[people])) * ~_marked_totals(table, stored)
    labels = pl.DataFrame(_labelled(table, stored.drop(people))).fill_null("")
    is_sum = np.zeros(stored.height, bool)
    for cells in labels:
        others = [pl.col(name) for name in keyed if name != cells.name]
        rows = labels.select(label=cells, key=pl.concat_str(pl.lit(""), *others, separator="\0"))
        own, rest = pl.col("heads"), pl.col("heads").sum().over("key") - pl.col("heads")
        matches = (
            rows.with_columns(heads=heads * ~is_sum)
            .filter(own > 0)
            .group_by("label", "key")
            .agg(own.sum())
            .with_columns(error=(rest / own - 1).abs(), parts=pl.len().over("key") - 1)
            .group_by("label")
            .agg(pl.max("error"), pl.max("parts"), pl.len())
            .filter(pl.col("error") <= _ROUNDING)
        )
        for label, error, parts, groups in matches.rows():
            is_plain = error < 1e-9 and min(parts, groups) > 1 and cells.name not in sensitive
            if is_plain or _LIKE_A_TOTAL.search(label):
                is_sum |= (cells == label).to_numpy()
    return is_sum


def _without_totals(
    table: Table, stored: pl.DataFrame, keyed: Sequence[str], is_sum: np.ndarray
) -> tuple[pl.DataFrame, list[Finding]]:
    """A total would count people twice, and people of no known group have no events to match."""
    is_marked = _marked_totals(table, stored)
    is_total = is_marked | is_sum
    is_unknown = np.any([table.labels(stored[name]).is_null().to_numpy() for name in keyed], axis=0)

    def notes() -> Iterator[Finding]:
        causes = {
            "as totals": is_marked,
            "as the sum of other rows": is_sum & ~is_marked,
            f"for a blank {' or '.join(keyed)}": is_unknown & ~is_total,
        }
        for cause, rows in causes.items():
            if rows.any():
                text = f"Left out of {table.name} {cause}: {count(rows.sum(), 'row')}."
                yield caution("population_left_out", text, rows=int(rows.sum())).at("reading")

    return stored.filter(~(is_total | is_unknown)), list(notes())


def _decimal(table: Table) -> str:
    """In numbers of people, 10,000 has no decimals, and 10.000 may have none."""
    cells = table.labels(table.collect([table.find(POPULATION)]).to_series()).drop_nulls()
    dotted = cells.filter(cells.str.contains(".", literal=True))
    is_text = table.schema[cells.name] == pl.String
    if is_text and len(dotted) and dotted.str.contains(r"^[1-9]\d{0,2}(\.\d{3})+$").all():
        raise InputError(
            f"In {table.name}, {cells.name!r} holds {dotted[0]!r}, whose dot may mark thousands. "
            "Write numbers of people without it."
        )
    return "."


def _numbers(table: Table, cells: pl.Series) -> np.ndarray:
    return table.values(cells, replace(table.type_of(cells), kind="number")).to_numpy()


def _heads(table: Table, cells: pl.Series) -> np.ndarray:
    if not len(cells):
        raise InputError(f"{table.name} has no row of a group, or none that meets --where.")
    heads = _numbers(table, cells)
    if (unfit := ~(heads >= 0)).any():
        cell = table.labels(cells)[int(unfit.argmax())]
        raise InputError(
            f"In {table.name}, {cells.name!r} holds {repr(cell) if cell else 'a blank'}. Give "
            "every row its number of people, or every row its share."
        )
    return heads


def _labels(table: Table, cells: pl.Series, reference: str | None) -> list[str]:
    """A range cuts the population's column as it does the table's."""
    is_range = reference and parse_range(reference, table.decimal)
    if not is_range or (table.labels(cells) == f"outside {reference}").any():
        return table.labels(cells).to_list()
    groups = read_groups(table, cells, reference)
    return [groups.names[code] for code in groups.codes]


def _shares_within(
    table: Table, heads: np.ndarray, labels: Mapping[str, list[str]], by: tuple[str, ...]
) -> tuple[str, ...] | None:
    """Shares add up to 1 or to 100. Those that are marked as shares may leave some groups out."""
    is_percent = table.type_of(table.peek(table.find(POPULATION))).unit == "%"
    is_fraction = heads.max() < 1
    whole = 1 if heads.max() <= 1 and (heads % 1).any() and not is_percent else 100
    for columns in ((), *((name,) for name in by), by):
        totals = np.array(list(_sums(heads, labels, columns).values())) / whole
        is_partial = (is_percent or is_fraction) and columns == by
        if (totals <= 1 + _ROUNDING).all() and (is_partial or (totals >= 1 - _ROUNDING).all()):
            return columns
    if is_percent or is_fraction:
        raise InputError(
            f"In {table.name}, {POPULATION!r} holds shares that add up to more than the whole. "
            "Give numbers of people, or name the column that they are shares of with --by."
        )
    return None
