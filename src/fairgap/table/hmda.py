"""`--preset hmda`: the settings for the public US mortgage records, in their layout since 2018."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from fairgap.core.arguments import as_list, as_names, as_texts
from fairgap.core.errors import InputError, preview
from fairgap.table.columns.labels import label_key
from fairgap.table.groups import parse_sensitive
from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.outcomes import Outcome
from fairgap.table.table import Table

HMDA = "hmda"
_ACTION, _RACE, _ETHNICITY = "action_taken", "derived_race", "derived_ethnicity"
_LAYOUT = (_ACTION, _RACE, _ETHNICITY)
# Any of these tells mortgage records, of any year, from other tables with an action taken.
_SIGNS = (_RACE, "derived_sex", "lei", "respondent_id", "loan_type", "loan_purpose", "loan_amount")
_AGE = "applicant_age_above_62"
_AGES = (f"{_AGE}=62 or over where {_AGE}=Yes", f"{_AGE}=Under 62 where {_AGE}=No")
# The lender decided nothing in actions 4 to 6, so they are set aside and counted.
FAVORABLE, UNFAVORABLE = ("1", "2", "8"), ("3", "7")
_EXEMPT = "1111"
VALID = {*"12345678", _EXEMPT}
_CODES = {
    _ACTION: (
        "Originated",
        "Approved but not accepted",
        "Denied",
        "Withdrawn by the applicant",
        "Closed as incomplete",
        "Purchased loan",
        "Preapproval denied",
        "Preapproval approved but not accepted",
    ),
    "loan_type": ("Conventional", "FHA", "VA", "RHS or FSA"),
    "lien_status": ("First lien", "Subordinate lien"),
    "occupancy_type": ("Principal residence", "Second residence", "Investment property"),
}
_CATEGORICAL = (*_CODES, "loan_purpose", "construction_method", "county_code")
# A couple of whom one is Hispanic does not belong in the White reference either.
_JOINED = (
    f"{_RACE}=Joint where {_ETHNICITY}=Joint and {_RACE}=White",
    f"{_RACE}=Hispanic or Latino where {_ETHNICITY}=Hispanic or Latino",
)
_REFERENCES = {_RACE: "White", "derived_sex": "Male", _AGE: "Under 62"}
_MARKERS = {
    _RACE: ("Race Not Available", "Free Form Text Only"),
    _ETHNICITY: ("Ethnicity Not Available", "Free Form Text Only"),
    "derived_sex": ("Sex Not Available",),
    "applicant_age": ("8888",),
    "co-applicant_age": ("8888", "9999"),
}
# In these, 1111 means exempt. In an income or a fee it is an amount.
_MAY_BE_EXEMPT = re.compile(
    rf"(?i){_ACTION}|.*(_ratio|_term|_type|_period|_payment|_features|_interest)|interest_rate"
    r"|rate_spread|(aus|denial_reason)\W?_?\d|reverse_mortgage|open.end_line_of_credit"
    r"|business_or_commercial_purpose|negative_amortization|submission_of_application"
    r"|initially_payable_to_institution"
)
_CONTROLS = (
    "loan_type",
    "loan_purpose",
    "lien_status",
    "occupancy_type",
    "loan_amount",
    "income",
    "debt_to_income_ratio",
    "loan_to_value_ratio",
    "combined_loan_to_value_ratio",
)
# Only what was known before the decision. Prices, purchasers and denial reasons follow from it.
_FEATURES = (
    *_CONTROLS,
    "loan_term",
    "property_value",
    "construction_method",
    "county_code",
    "tract_minority_population_percent",
    "tract_to_msa_income_percentage",
)
_TITLES = {
    _ACTION: "action taken",
    _RACE: "race and ethnicity",
    "derived_sex": "sex",
    _AGE: "age",
} | {name: name.replace("_", " ") for name in _FEATURES}


def hmda_settings(
    table: Table, roles: RoleOptions, reading: ReadOptions
) -> tuple[RoleOptions, ReadOptions]:
    """The user's roles replace the preset's, and the user's markers and rules come on top."""
    if absent := [name for name in _LAYOUT if not table.has(name)]:
        raise InputError(
            f"--preset hmda reads the public layout used since 2018, and {table.name} lacks "
            f"{preview(absent)}."
        )
    if not (roles.decision or roles.score):
        roles = replace(roles, decision=_ACTION)
    action, sides = table.find(_ACTION), (as_list(roles.favorable), as_list(roles.unfavorable))
    # One side alone would put withdrawals on the other, so the preset completes it.
    is_stated = all(sides) or (any(sides) and action in map(table.find, as_list(reading.as_is)))
    if action in table.find_all(as_list(roles.decision)) and agrees_with(*sides) and not is_stated:
        roles = replace(roles, favorable=FAVORABLE, unfavorable=UNFAVORABLE)
    if not as_list(roles.sensitive):
        references = {name: group for name, group in _REFERENCES.items() if table.has(name)}
        roles = replace(roles, sensitive=references)
    named = [attribute.column for attribute in parse_sensitive(roles.sensitive, table)]
    named += [name for name in (roles.decision, roles.score, roles.cluster) if name]
    taken = {*table.find_all(named), *table.find_all(roles.ignore)}

    def present(names: tuple[str, ...]) -> list[str]:
        return [name for name in names if table.has(name) and table.find(name) not in taken]

    if roles.control is None:
        roles = replace(roles, control=present(_CONTROLS))
    if roles.features is None:
        roles = replace(roles, features=present(_FEATURES))
    return roles, _reading(table, reading)


def has_layout(table: Table) -> bool:
    return all(map(table.has, _LAYOUT))


def is_action(table: Table, column: str, values: Iterable[str]) -> bool:
    """Whether a column has the action's codes, as the records of every year have them."""
    keys = set(map(label_key, values))
    is_coded = keys <= {*VALID, "0", "-"} and not keys <= {"0", "1", "-"}
    is_named = label_key(column) == _ACTION and any(map(table.has, _SIGNS))
    return is_named and is_coded


def non_answers(table: Table, column: str, labels: Iterable[str]) -> list[str]:
    """The codes for 'not provided' and 'not applicable' in an applicant's own columns."""
    trait = re.fullmatch(r"applicant_(sex|ethnicity|race)([-_]1)?", column.casefold())
    if not (trait and table.has(_ACTION)):
        return []
    codes = ("6", "7") if trait[1] == "race" else ("3", "4")
    return [label for label in labels if label_key(label) in codes]


def agrees_with(favorable: Iterable[object], unfavorable: Iterable[object]) -> bool:
    """Whether each of these actions is on the side where the preset has it."""
    good, bad = set(map(label_key, favorable)), set(map(label_key, unfavorable))
    return good <= set(FAVORABLE) and bad <= set(UNFAVORABLE)


def check_actions(outcome: Outcome) -> None:
    """Only the actions that the layout defines may be set aside."""
    unknown = [value for value in outcome.neither if value not in _CODES[_ACTION]]
    if unknown and label_key(outcome.column) == _ACTION:
        raise InputError(
            f"Column {outcome.column!r} holds {preview(unknown)}, but its codes run from 1 to 8. "
            "Correct those rows. If the actions were recoded, name them without --preset."
        )


def is_approval(favorable: Collection[str]) -> bool:
    """Whether these values of the action are several of those in which the lender said yes."""
    return len(favorable) > 1 and set(favorable) <= {
        _CODES[_ACTION][int(code) - 1] for code in FAVORABLE
    }


def _reading(table: Table, reading: ReadOptions) -> ReadOptions:
    markers = [
        f"{name}={marker}" for name in filter(table.has, _MARKERS) for marker in _MARKERS[name]
    ]
    markers += [f"{name}={_EXEMPT}" for name in table.columns if _MAY_BE_EXEMPT.fullmatch(name)]
    names = [
        f"{column}={name} where {column}={code}"
        for column in filter(table.has, _CODES)
        for code, name in enumerate(_CODES[column], 1)
    ]
    titles = [f"{name}={words}" for name, words in _TITLES.items() if table.has(name)]
    return replace(
        reading,
        missing=["Exempt", *markers, *as_texts(reading.missing)],
        recode=[*names, *_JOINED, *(_AGES if table.has(_AGE) else ()), *as_list(reading.recode)],
        categorical=[*filter(table.has, _CATEGORICAL), *as_names(reading.categorical)],
        label=[*titles, *as_texts(reading.label)],
    )
