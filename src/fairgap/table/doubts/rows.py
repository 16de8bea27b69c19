"""Doubts about what a row stands for: one person, many, or one of a person's several."""

import re
from collections.abc import Iterator
from math import comb, inf, prod

import numpy as np
import polars as pl

from fairgap.core.errors import preview
from fairgap.core.questions import flag_each
from fairgap.table.columns.labels import Levels
from fairgap.table.doubts.doubt import Doubt, Ending
from fairgap.table.doubts.look import Look
from fairgap.table.groups import read_groups
from fairgap.table.table import PEEK_ROWS, ColumnType

COUNTS = Doubt(
    "rows_may_be_counts",
    "{column!r} holds whole numbers from {least:,} to {most:,}, and looks like a number of "
    "people. Does each row stand for that many?",
    {
        "count": "Yes, it counts people",
        "weight": "Yes, let each row weigh that much",
        "survey": "No, each row is one person, and this is their weight in a survey",
        "no": "No, each row is one person",
        "only": "No, each row is one person (if it is not, write out a row for each)",
    },
)
SAME_PERSON = Doubt(
    "repeated_people",
    "Rows with the same {column!r} were taken to be one person's, and not independent cases.",
)
MAYBE_SAME_PERSON = Doubt(
    "people_may_repeat",
    "{column!r} has {values:,} different values in {rows:,} rows. Rows with the same value are in "
    "the same group, except in {mixed:,} rows. Are rows with the same value one person's?",
    {"yes": "Yes, they belong together", "no": "No, every row is another person"},
)
PLACEHOLDER = Doubt(
    "placeholder_identifier",
    "{column!r} is {values} in {rows:,} rows, far more than any other value. Is that a person?",
    {
        "no": "No, it stands in where the identifier is not known",
        "yes": "Yes, they belong together",
    },
)

COUNT_NAME = re.compile(
    r"(?i)freq(uency)?|(head|row)?[ _]?counts?|count_star\(\)|count\(\*\)|cnt|n|total|anzahl"
    r"|((n|num|number|total)[ _.]?(of)?[ _]?)?"
    r"(people|persons|applicants|applications|candidates|employees|students|cases|rows)"
)
# No lender, officer, area, requisition or household is among these.
PERSON_NAME = re.compile(
    r"(?i)(applicant|borrower|candidate|client|cust(omer)?|defendant|driver|emp(loyee)?|individual"
    r"|member|participant|patient|person(al|nel)?|respondent|staff|student|subject|user|voter"
    r"|worker)[ _.-]?(id|identifier|uuid|key|no\.?|nr|num(ber)?|code|ref|#)?|p?id|ssn"
)
_COUNTING_VERBS = ("audit", "explain", "pay", "scan", "monitor", "alternatives")
_WEIGHING_VERBS = ("fit", "audit_model")
_NO_MODEL = ("simple", "indicator")
# Among single people, chance would make this many pairs of rows alike; in a cross table none is.
_TELLING_PAIRS = 5
# A small cross table cannot show that. It holds this share of the possible combinations.
_FULL = 0.7
# Or it has fewer rows than this, and nothing but labels beside a column that is named for people.
_FEW_ROWS = 20
# With no telling name, smaller numbers are as likely to be grades or weights.
_LARGE_COUNT = 10
# Intervals from fewer clusters cannot be trusted.
_FEWEST_PEOPLE = 30
# How many repeats chance would put in another group, if they were not the same person.
_FEWEST_TELLING_REPEATS = 5
# Repeats that add less than this to any variance change no interval.
_LEAST_DESIGN_EFFECT = 1.05
# A person's group is sometimes recorded in two ways, but far less often than by chance.
_SLIPS = 0.1
# A placeholder has this many times the rows of the 30th commonest value, and this share of pairs.
_OUTSIZED, _NEARLY_ALL = 10, 0.8


def counts(look: Look) -> Iterator[Ending]:
    if look.roles.count or look.purpose.verb == "proxy":
        return
    for name, people in _columns_of_counts(look):
        if answers := _ways_to_count(look, name):
            yield COUNTS.ask(name, answers, least=int(people.min()), most=int(people.max()))
            return


def repeated_people(look: Look) -> Iterator[Ending]:
    for name in _identifiers(look):
        # Most identifiers never repeat, which is quicker to see before they are made labels.
        if look.cells[name].n_unique() == look.cells.height:
            continue
        labels = look.labels(name)
        sizes = labels.alias("").drop_nulls().unique_counts().to_numpy().astype(float)
        # Most of a person's rows are outside a sample, so there any repeats count.
        least = _LEAST_DESIGN_EFFECT if look.is_whole else 1
        if len(sizes) < _FEWEST_PEOPLE or sizes @ sizes <= least * sizes.sum():
            continue
        mixed, by_chance = _rows_in_mixed_groups(look, labels)
        if by_chance < _FEWEST_TELLING_REPEATS or mixed > _SLIPS * by_chance:
            continue
        if stand_ins := _outsized(labels):
            answers = {"no": flag_each("--missing", name, stand_ins), "yes": ["--cluster", name]}
            rows = sum(stand_ins.values())
            yield PLACEHOLDER.ask(name, answers, values=preview(stand_ins, 3), rows=rows)
        elif mixed:
            answers = {"yes": ["--cluster", name], "no": ["--as-is", name]}
            evidence = {"values": len(sizes), "rows": int(sizes.sum()), "mixed": mixed}
            yield MAYBE_SAME_PERSON.ask(name, answers, **evidence)
        else:
            yield SAME_PERSON.settle(name, ["--cluster", name])
        return


DETECTORS = (counts, repeated_people)


def _columns_of_counts(look: Look) -> Iterator[tuple[str, np.ndarray]]:
    """Whole numbers beside labels of which each combination has one row, as in a cross table."""
    table, roles = look.table, look.roles
    stated = {*_with_a_part(look), *roles.columns("ignore")}
    free = [name for name in table.columns if name not in stated or name == roles.weight]
    if roles.score:
        # Beside an amount, a total is another amount.
        free = [name for name in free if name.casefold() != "total"]
    is_short = look.is_whole and look.cells.height <= PEEK_ROWS
    if not (is_short or roles.weight or any(map(COUNT_NAME.fullmatch, free))):
        return
    head = table.head(PEEK_ROWS).select(pl.exclude(pl.List, pl.Array, pl.Struct, pl.Object))
    crossed = [cells.name for cells in head if cells.n_unique() <= max(2, head.height / 2)]
    varied = [name for name in head.columns if name not in crossed]
    for name in (name for name in free if name in head.columns):
        is_named, is_weight = bool(COUNT_NAME.fullmatch(name)), name == roles.weight
        is_left_over = varied == [name] and (roles.decision or roles.target) in crossed
        if not (is_named or is_weight or is_left_over):
            continue
        labels = [head[other] for other in crossed if other != name]
        is_bare = is_named and head.height < _FEW_ROWS and set(varied) <= {name}
        fill = 0 if is_bare else _FULL if is_named or is_weight else inf
        if (is_named and is_weight) or _is_cross_table(labels, fill):
            people = table.values(head[name], ColumnType("number", decimal=".")).to_numpy()
            is_large = people.max() >= (2 if is_named else _LARGE_COUNT)
            if is_large and people.min() >= 0 and not (people % 1).any():
                yield name, people


def _is_cross_table(columns: list[pl.Series], least_fill: float) -> bool:
    """Whether no two rows agree in all columns, which would be odd if each were a person."""
    if not columns or pl.DataFrame(columns).is_duplicated().any():
        return False
    rows = len(columns[0])
    sizes = [cells.to_frame("cell").group_by("cell").len()["len"].to_numpy() for cells in columns]
    pairs = comb(rows, 2) * prod(float(((size / rows) ** 2).sum()) for size in sizes)
    is_full = rows > 2 and rows >= least_fill * prod(map(len, sizes))
    return pairs >= _TELLING_PAIRS or is_full


def _ways_to_count(look: Look, name: str) -> dict[str, list[str]]:
    verb, given, weight = look.purpose.verb, look.purpose.given, look.roles.weight
    needs_rows = given.keys() & {"raises", "pairs", "shift"} or given.get("blanks") == "impute"
    as_is = ["--as-is", name]
    if verb in _COUNTING_VERBS and not needs_rows:
        return {"count": ["--count", name], "survey" if name == weight else "no": as_is}
    if name == weight:
        return {}
    if verb in _WEIGHING_VERBS and not weight:
        return {"weight": ["--weight", name], "no": as_is}
    return {"only": as_is}


def _with_a_part(look: Look) -> set[str]:
    """The columns to which the user gave a part, and which can take no second one."""
    parts = (names for role, names in look.roles.named.items() if role not in ("ignore", "id"))
    return {name for names in parts for name in names}


def _identifiers(look: Look) -> list[str]:
    """Columns that are named for a person, where the verb could take one as its cluster."""
    roles, verb = look.roles, look.purpose.verb
    fills_without_model = verb == "impute" and look.purpose.given.get("method") in _NO_MODEL
    if roles.cluster or roles.count or verb == "proxy" or fills_without_model:
        return []
    # A fitted model must get all the columns that it was fitted on.
    needed = {*_with_a_part(look), *(roles.features if verb == "audit_model" else ())}
    return [name for name in look.columns if PERSON_NAME.fullmatch(name) and name not in needed]


def _outsized(labels: pl.Series) -> dict[str, int]:
    """The few values, such as 'PENDING', that make nearly all the repeats, with their rows."""
    values, sizes = labels.alias("value").drop_nulls().value_counts().sort("count", "value")
    rows = sizes.to_numpy().astype(float)
    is_outsized, pairs = rows >= _OUTSIZED * rows[-_FEWEST_PEOPLE], rows * (rows - 1)
    if pairs[is_outsized].sum() < _NEARLY_ALL * pairs.sum():
        return {}
    return dict(zip(values.filter(is_outsized), sizes.filter(is_outsized), strict=True))


def _rows_in_mixed_groups(look: Look, people: pl.Series) -> tuple[int, float]:
    """The rows of identifiers with several groups, and the repeats that chance would put so."""
    mixed, by_chance = 0, 0.0
    for codes in _group_codes(look):
        rows = pl.DataFrame({"person": people, "group": codes}).filter(codes >= 0).drop_nulls()
        persons = rows.group_by("person").agg(pl.len(), pl.n_unique("group"))
        shares = np.bincount(rows["group"]) / max(rows.height, 1)
        mixed = max(mixed, int(persons.filter(pl.col("group") > 1)["len"].sum()))
        by_chance = max(by_chance, (rows.height - persons.height) * float(1 - shares @ shares))
    return mixed, by_chance


def _group_codes(look: Look) -> list[np.ndarray]:
    """Each row's group by each attribute. Where none is known, a probability stands in."""
    known = [
        read_groups(look.table, look.cells[named.column], named.reference).codes
        for named in look.roles.sensitive
    ]
    return known or [Levels.of(look.labels(name)).codes for name in look.roles.columns("proxy")[:1]]
