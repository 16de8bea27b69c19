"""Give mortgage records of any layout the columns of the public HMDA files since 2018.

Columns are only added, so a table that is handed back keeps its own cells.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import polars as pl

from fairgap.core.errors import preview
from fairgap.core.findings import note
from fairgap.table.columns.blanks import column_named
from fairgap.table.table import PEEK_ROWS, Table

_MINORITIES = {
    "American Indian or Alaska Native": (1,),
    "Asian": (2, *range(21, 28)),
    "Black or African American": (3,),
    "Native Hawaiian or Other Pacific Islander": (4, *range(41, 45)),
}
_WHITE, _HISPANIC, _NOT_HISPANIC = (5,), (1, *range(11, 15)), (2,)
_MALE, _FEMALE, _BOTH_SEXES = 1, 2, 6
# The labels of the files before 2018, in the order of their codes, from 1.
_LABELS = {
    "race": (*_MINORITIES, "White"),
    "ethnicity": ("Hispanic or Latino", "Not Hispanic or Latino"),
    "sex": ("Male", "Female"),
    "action_taken": (
        "Loan originated",
        "Application approved but not accepted",
        "Application denied by financial institution",
        "Application withdrawn by applicant",
        "File closed for incompleteness",
        "Loan purchased by the institution",
        "Preapproval request denied by financial institution",
        "Preapproval request approved but not accepted",
    ),
    "loan_type": ("Conventional", "FHA-insured", "VA-guaranteed", "FSA/RHS-guaranteed"),
    "loan_purpose": ("Home purchase", "Home improvement", "Refinancing"),
    "lien_status": (
        *("Secured by a first lien", "Secured by a subordinate lien", "Not secured by a lien"),
        "Not applicable",
    ),
    "owner_occupancy": (
        "Owner-occupied as a principal dwelling",
        "Not owner-occupied as a principal dwelling",
    ),
}
_RENAMED = {
    "income": "applicant_income_000s",
    "tract_minority_population_percent": "minority_population",
    "tract_to_msa_income_percentage": "tract_to_msamd_income",
}


def in_public_layout(table: Table) -> Table:
    if not (made := made_columns(table)):
        return table
    text = f"Made as in the public HMDA files since 2018: {preview(made, len(made))}."
    notes = (*table.notes, note("hmda_columns_made", text, columns=list(made)))
    return replace(table, rows=table.rows.with_columns(**made), notes=notes)


def made_columns(table: Table) -> dict[str, pl.Expr]:
    made = _earlier_columns(table) | _derived_groups(table)
    return {name: cells for name, cells in made.items() if not table.has(name)}


def _field(table: Table, name: str) -> pl.Expr | None:
    """A field as text: its codes, or else its labels. Files differ in hyphens and underscores."""
    columns = {re.sub(r"[-\s]", "_", column.casefold()): column for column in table.columns}
    for spelling in (name, re.sub(r"(_[1-5])?$", r"_name\1", name, count=1)):
        if spelling in columns:
            return column_named(columns[spelling]).cast(pl.String).str.strip_chars()
    return None


def _coded(cells: pl.Expr, kind: str) -> pl.Expr:
    return cells.replace({label: str(code) for code, label in enumerate(_LABELS[kind], 1)})


def _number(cells: pl.Expr) -> pl.Expr:
    return cells.cast(pl.Float64, strict=False)


def _earlier_columns(table: Table) -> dict[str, pl.Expr]:
    """What the files before 2018 have under another name, in another unit, or as labels."""
    made = {}
    for name in ("action_taken", "loan_type", "loan_purpose", "lien_status"):
        if (cells := _field(table, name)) is not None:
            made[name] = _coded(cells, name)
    for name, earlier in _RENAMED.items():
        if (cells := _field(table, earlier)) is not None:
            made[name] = cells
    if (cells := _field(table, "loan_amount_000s")) is not None:
        made["loan_amount"] = (_number(cells) * 1_000).cast(pl.String).fill_null(cells)
    if (cells := _field(table, "owner_occupancy")) is not None:
        # Second homes and investments were one code.
        uses = {1.0: "1", 2.0: "Not a principal residence"}
        codes = _number(_coded(cells, "owner_occupancy"))
        made["occupancy_type"] = codes.replace_strict(uses, default=None)
    return made


def _derived_groups(table: Table) -> dict[str, pl.Expr]:
    """The CFPB's one race, ethnicity and sex for an application, and its mark of age."""
    made = {}
    for trait, derive in (("ethnicity", _ethnicity), ("race", _race), ("sex", _sex)):
        if own := _answers(table, "applicant", trait):
            made[f"derived_{trait}"] = derive(own, _answers(table, "co_applicant", trait))
    if (cells := _field(table, "applicant_age")) is not None:
        age = pl.when(_number(cells).is_between(1, 200)).then(_number(cells))
        # The public files' bands do not divide at 62.
        if table.rows.head(PEEK_ROWS).select(age.count()).collect().item():
            made["applicant_age_above_62"] = _first_of({"Yes": age >= 62, "No": age < 62}, None)
    return made


def _answers(table: Table, who: str, trait: str) -> list[pl.Expr]:
    """The codes that one person chose, of which there may be five."""
    fields = (_field(table, f"{who}_{trait}{end}") for end in ("", "_1", "_2", "_3", "_4", "_5"))
    return [_number(_coded(cells, trait)) for cells in fields if cells is not None]


def _chose(answers: list[pl.Expr], codes: Collection[int]) -> pl.Expr:
    chosen = (answer.is_in(list(map(float, codes))).fill_null(False) for answer in answers)
    return pl.any_horizontal(pl.lit(False), *chosen)


def _first_of(conditions: dict[str, pl.Expr], otherwise: str | None) -> pl.Expr:
    chain: Any = pl
    for label, holds in conditions.items():
        chain = chain.when(holds).then(pl.lit(label))
    return chain.otherwise(pl.lit(otherwise, pl.String))


def _race(own: list[pl.Expr], other: list[pl.Expr]) -> pl.Expr:
    minorities = {race: _chose(own, codes) for race, codes in _MINORITIES.items()}
    chosen, is_white = pl.sum_horizontal(minorities.values()), _chose(own, _WHITE)
    with_minority = pl.any_horizontal(_chose(other, codes) for codes in _MINORITIES.values())
    conditions = {
        "Joint": pl.when(chosen > 0)
        .then(_chose(other, _WHITE))
        .otherwise(is_white & with_minority),
        "2 or more minority races": chosen > 1,
        **minorities,
        "White": is_white,
    }
    return _first_of({"Race Not Available": _is_unanswered(own, (6, 7)), **conditions}, None)


def _ethnicity(own: list[pl.Expr], other: list[pl.Expr]) -> pl.Expr:
    conditions = {
        "Ethnicity Not Available": _is_unanswered(own, (3, 4)),
        "Joint": _chose(own + other, _HISPANIC) & _chose(own + other, _NOT_HISPANIC),
        "Hispanic or Latino": _chose(own, _HISPANIC),
        "Not Hispanic or Latino": _chose(own, _NOT_HISPANIC),
    }
    return _first_of(conditions, None)


def _sex(own: list[pl.Expr], other: list[pl.Expr]) -> pl.Expr:
    men, women = (_chose(own + other, (sex, _BOTH_SEXES)) for sex in (_MALE, _FEMALE))
    conditions = {
        "Sex Not Available": _is_unanswered(own, (3, 4)),
        "Joint": men & women,
        "Male": men,
        "Female": women,
    }
    return _first_of(conditions, None)


def _is_unanswered(own: list[pl.Expr], codes: Collection[int]) -> pl.Expr:
    """The applicant's first answer decides, whatever a co-applicant said."""
    return own[0].is_null() | _chose(own[:1], codes)
