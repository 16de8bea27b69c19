"""Which columns hold people's ages, which are told in completed years."""

import re

from fairgap.table.columns.formulas import Operation, parse_formula
from fairgap.table.columns.numbers import names_an_age
from fairgap.table.table import Computed, Table

_BIRTH = re.compile(r"birth|born|(?<![a-z])(dob|bday)|dob$", re.IGNORECASE)
# Under a smaller limit, a stored age may be standardised, or a baby's.
_LEAST_STORED_LIMIT = 5


def is_age(column: Computed) -> bool:
    """Whether it is the years since a birth. Those between two births are no age."""
    formula = parse_formula(column.formula, list(column.inputs), dates=None)
    if not (isinstance(formula, Operation) and formula.symbol == "years"):
        return False
    births = sum(bool(_BIRTH.search(name)) for name in column.inputs)
    return births == 1 if births else names_an_age(column.name)


def counts_completed_years(table: Table, column: str, limit: float) -> bool:
    """Whether a whole `limit` on the column stands for a year of life."""
    if column in table.computed and is_age(table.computed[column]):
        return True
    return table.whole_ages and names_an_age(column) and limit >= _LEAST_STORED_LIMIT
