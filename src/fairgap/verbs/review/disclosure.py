"""The counts by job title and age that go with a waiver in a layoff: 29 CFR 1625.22(f)(4)."""

import re
from collections import Counter

import numpy as np
import polars as pl

from fairgap.analysis.reading.selection import Selection
from fairgap.core.errors import InputError
from fairgap.table.columns.ages import is_age
from fairgap.table.columns.conditions import Filter
from fairgap.table.columns.labels import merge_spellings
from fairgap.table.columns.numbers import names_an_age
from fairgap.table.doubts.settling import open_settled
from fairgap.table.output import check_table_output
from fairgap.table.roles import Roles
from fairgap.table.table import Table
from fairgap.verbs.audit.options import AuditOptions
from fairgap.verbs.review.analyses import Plan
from fairgap.verbs.review.options import ReviewOptions

_JOB_TITLE = re.compile(r"(job|position)[\W_]*(title)?", re.IGNORECASE)
_YOUNGEST, _OLDEST = 10, 110
# So many ages do not all end in 0 or 5 by chance.
_ENOUGH_TO_SHOW_BANDS = 10


def disclosure(plan: Plan, options: ReviewOptions) -> pl.DataFrame | None:
    """A record for each job title and age among the rows that meet the conditions. Blanks too."""
    if options.disclose is None:
        if options.job_title or options.age:
            raise InputError("--job-title and --age are for the file that --disclose writes.")
        return None
    check_table_output(options.disclose)
    if "decision" not in plan.given:
        raise InputError("--disclose needs the column that says who is laid off: give --decision.")
    audited = AuditOptions.from_keywords(plan.runs()[plan.job.lead])
    table, roles = open_settled(plan.table, audited, "audit")
    if roles.weight:
        raise InputError("--disclose counts everyone in the unit, so it takes no --weight.")
    job_title = table.find(options.job_title) if options.job_title else _job_column(table)
    age = table.find(options.age) if options.age else _age_column(table, roles)
    selection, decision = Selection(table, roles, Filter(table, roles.where)), str(roles.decision)
    read = table.collect([job_title, age, decision, *selection.selecting_columns])
    rows, people = selection.select(read)
    coded = selection.code("decision", rows[decision])
    if not coded.outcome.has_direction:
        raise InputError(f"Say which value of {decision!r} means laid off, with --unfavorable.")
    is_kept = coded.values
    counts = {"selected": is_kept == 0, "not_selected": is_kept == 1}
    if np.isnan(is_kept).any():
        counts["no_decision"] = np.isnan(is_kept)
    titles = table.labels(rows[job_title])
    records = {
        "job_title": titles.replace(merge_spellings(Counter(titles.drop_nulls()))),
        "age": _completed_years(table, rows[age]),
        **{
            name: (counted * (1 if people is None else people)).astype(np.int64)
            for name, counted in counts.items()
        },
    }
    keys = ["job_title", "age"]
    return pl.DataFrame(records).group_by(keys).sum().sort(keys, nulls_last=True)


def _job_column(table: Table) -> str:
    named = [name for name in table.columns if _JOB_TITLE.fullmatch(name)]
    if len(named) != 1:
        raise InputError("--disclose needs each person's job title. Name it with --job-title.")
    return named[0]


def _age_column(table: Table, roles: Roles) -> str:
    ages = [
        name
        for name in roles.columns("sensitive")
        if names_an_age(name) or (name in table.computed and is_age(table.computed[name]))
    ]
    if len(ages) != 1:
        raise InputError(
            "--disclose needs each person's age. Name it with --age, after working it out from a "
            "date of birth with --compute if need be."
        )
    return ages[0]


def _completed_years(table: Table, cells: pl.Series) -> pl.Series:
    def refusal(held: str) -> InputError:
        return InputError(
            f"--disclose needs each person's age in years, but {cells.name!r} holds {held}. "
            "Name a column of single ages with --age."
        )

    try:
        years = table.numbers(cells).floor()
    except InputError:
        raise refusal("bands or other text") from None
    known = years.drop_nulls()
    if known.is_empty():
        raise refusal("only blanks")
    if len(odd := known.filter(~known.is_between(_YOUNGEST, _OLDEST))):
        raise InputError(
            f"--disclose needs each person's age in years, but {cells.name!r} holds {odd[0]:g}. "
            "Name another column with --age or, if that means blank, say so with --missing."
        )
    if len(known) >= _ENOUGH_TO_SHOW_BANDS and (known % 5 == 0).all():
        raise refusal("only multiples of five, as bands do")
    return years.cast(pl.Int64)
