"""What Local Law 144 requires of a published summary (6 RCNY 5-301 and 5-303)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError
from fairgap.core.provenance import requoted
from fairgap.core.questions import OpenQuestions, Question
from fairgap.core.words import listed
from fairgap.table.doubts import eeo
from fairgap.table.doubts.look import Look
from fairgap.table.groups import read_groups
from fairgap.table.roles import Roles
from fairgap.table.table import Table
from fairgap.verbs.audit.options import ABOUT_REQUIRED, LL144
from fairgap.verbs.audit.result import AuditResult
from fairgap.verbs.audit.stages import Stage
from fairgap.verbs.audit.tables.ll144 import ll144_table


@dataclass(frozen=True)
class Disclosure:
    """What only the published summary needs to know of the table."""

    questions: Sequence[Question] = ()
    # Those that the user answered with --as-is. The page says so.
    waived: Sequence[Question] = ()
    where: str = ""
    leavers: int = 0
    # Each stage's records, as in the result's `ll144` and `ll144_strata`.
    stages: Mapping[str, pl.DataFrame] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        data: Reading,
        attributes: Sequence[Attribute],
        stages: Sequence[Stage],
        confidence: float,
    ) -> "Disclosure":
        labels = {each.name: each.main.names for each in attributes if len(each.parts) == 1}

        def selected(name: str) -> pl.Series:
            return data.select(data.table.collect([name, *data.selecting_columns]))[0][name]

        questions = list(_questions(data.table, data.roles, labels, selected))
        as_is = data.table.as_is
        return cls(
            [question for question in questions if question.column not in as_is],
            [question for question in questions if question.column in as_is],
            str(data.where),
            round(data.tally.rows @ data.tally.has_left),
            {
                stage.column: ll144_table(data, [*stage.attributes, *stage.parts], None, confidence)
                for stage in stages
            },
        )


def check_request(preset: str | None, about: Mapping[str, str]) -> None:
    """What can be refused before the table is read."""
    if preset != LL144:
        raise InputError("--publish writes the summary of Local Law 144: add --preset ll144.")
    if absent := [key for key in ABOUT_REQUIRED if key not in about]:
        words = (f"the {key.replace('_', ' ')}" for key in absent)
        raise InputError(
            f"A published summary must state {listed(words, len(absent))}. Give each as in "
            + requoted(f"--about '{absent[0]}=TEXT'.")
        )


def check_publishable(result: AuditResult, disclosure: Disclosure) -> None:
    check_request(result.design.preset, result.design.about)
    if absent := absent_tables(result):
        raise InputError(
            f"A published summary needs tables by {listed(absent)}. Name those columns with "
            "--sensitive; if they are named, say which is which, as in --label COL=sex."
        )
    if disclosure.questions:
        raise OpenQuestions(disclosure.questions)
    published = result.ll144.filter(pl.col("attribute").is_in(published_attributes(result)))
    excluded = published.filter(set_aside=True)["group"].unique(maintain_order=True)
    if len(excluded) and "exclusions" not in result.design.about:
        raise InputError(
            f"A published summary must say why it leaves out {listed(excluded, 3)}. Give the "
            + requoted("reason with --about 'exclusions=TEXT'.")
        )


def absent_tables(result: AuditResult) -> list[str]:
    """Those of the three required tables that the sensitive columns do not give."""
    absent = [kind for kind in eeo.CATEGORIES if kind not in category_columns(result)]
    return [*absent, "their intersection"] if absent else []


def category_columns(result: AuditResult) -> dict[str, str]:
    columns = [parts[0] for parts in result.attributes["columns"] if len(parts) == 1]
    labels = {name: result.groups.filter(attribute=name)["group"].to_list() for name in columns}
    return eeo.category_columns(labels, result.design.labels)


def published_attributes(result: AuditResult) -> list[str]:
    """Sex, race and their intersection. Any other sensitive column stays internal."""
    columns = set(category_columns(result).values())
    attributes = result.attributes.select("attribute", "columns").rows()
    return [name for name, parts in attributes if columns.issuperset(parts)]


def early_questions(look: Look) -> list[Question]:
    """What publishing would ask, to be listed with the table's other questions."""

    def selected(name: str) -> pl.Series:
        return look.whole(name)[0]

    table = look.table
    labels = {
        named.column: read_groups(table, selected(named.column), named.reference).names
        for named in look.roles.sensitive
    }
    questions = _questions(table, look.roles, labels, selected)
    return [question for question in questions if question.column not in table.as_is]


def _questions(
    table: Table,
    roles: Roles,
    labels: Mapping[str, Sequence[str]],
    selected: Callable[[str], pl.Series],
) -> Iterator[Question]:
    """`labels` are the sensitive columns' groups, and `selected` gives a column's cells."""
    for kind, column in eeo.category_columns(labels, table.titles).items():
        yield from eeo.other_categories(table, kind, column, labels[column])
        if kind == eeo.RACE:
            yield from eeo.ethnicity_apart(table, column)
    jobs = [name for name in table.columns if eeo.names_a_job(name)]
    if not set(jobs) & set(roles.columns("by")):
        for name in [name for name in jobs if name not in roles.taken]:
            if pooled := list(eeo.pooled_jobs(name, table.labels(selected(name)).n_unique())):
                yield from pooled
                break
