"""`--preset hmda`: the settings for US mortgage records, once they have the public layout."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from fairgap.core.arguments import as_list, as_names, as_texts
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, caution, note
from fairgap.table.columns.blanks import Blanks
from fairgap.table.columns.labels import label_key
from fairgap.table.formats import files
from fairgap.table.groups import parse_sensitive
from fairgap.table.hmda_layouts import in_public_layout
from fairgap.table.options import HMDA, ReadOptions, RoleOptions
from fairgap.table.outcomes import Outcome
from fairgap.table.table import Table

_VERBS = ("audit", "explain", "scan", "monitor", "fit", "compare", "alternatives", "impute")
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
    "lien_status": ("First lien", "Subordinate lien", "No lien"),
    "applicant_sex": ("Male", "Female"),
    "occupancy_type": ("Principal residence", "Second residence", "Investment property"),
}
_CATEGORICAL = (*_CODES, "loan_purpose", "construction_method", "county_code")
# A couple of whom one is Hispanic does not belong in the White reference either.
_JOINED = (
    f"{_RACE}=Joint where {_ETHNICITY}=Joint and {_RACE}=White",
    f"{_RACE}=Hispanic or Latino where {_ETHNICITY}=Hispanic or Latino",
)
_REFERENCES = {_RACE: "White", "derived_sex": "Male", "applicant_sex": "Male", _AGE: "Under 62"}
USUAL_GROUPS = tuple(f"{name}={_REFERENCES[name]}" for name in (_RACE, "derived_sex"))
_DATE = "action_taken_date"
# A filer's register has the first. The second may have been joined to a public file.
_SCORES = ("applicant_credit_score", "credit_score")
_NO_SCORE = ("7777", "8888", "9999", _EXEMPT)
_PRICES = (
    *("rate_spread", "interest_rate", "total_loan_costs", "total_points_and_fees"),
    *("origination_charges", "discount_points"),
)
_MARKERS = {
    _RACE: ("Race Not Available", "Free Form Text Only"),
    _ETHNICITY: ("Ethnicity Not Available", "Free Form Text Only"),
    "derived_sex": ("Sex Not Available",),
    "applicant_age": ("8888",),
    "applicant_sex": ("3", "4"),
    **dict.fromkeys(("co-applicant_age", "co_applicant_age"), ("8888", "9999")),
    **dict.fromkeys((*_SCORES, "co_applicant_credit_score"), _NO_SCORE),
}
# In these, 1111 means exempt. In an income or a fee it is an amount.
_MAY_BE_EXEMPT = re.compile(
    rf"(?i){_ACTION}|.*(_ratio|_term|_type|_period|_payment|_features|_interest)|interest_rate"
    r"|rate_spread|(aus|denial_reason)\W?_?\d|reverse_mortgage|open.end_line_of_credit"
    r"|business_or_commercial_purpose|negative_amortization|submission_of_application"
    r"|initially_payable_to_institution"
)
# Two applications are comparable only if they agree on these.
PRODUCT = ("loan_type", "loan_purpose", "lien_status", "occupancy_type")
_CONTROLS = (
    *PRODUCT,
    "loan_amount",
    "income",
    "debt_to_income_ratio",
    "loan_to_value_ratio",
    "combined_loan_to_value_ratio",
    *_SCORES,
)
# Only what was known before the decision. Prices, purchasers and denial reasons follow from it.
_FACTORS = (*_CONTROLS, "loan_term", "property_value", "construction_method")
# These help to estimate an unknown group, and to find a gap. A model that decides must not redline.
_PLACES = ("county_code", "tract_minority_population_percent", "tract_to_msa_income_percentage")
_TITLES = {
    _ACTION: "action taken",
    _RACE: "race and ethnicity",
    "derived_sex": "sex",
    "applicant_sex": "first applicant's sex",
    _AGE: "age",
} | {name: name.replace("_", " ") for name in (*_FACTORS, *_PLACES, *_PRICES)}


def hmda_settings(
    table: Table, roles: RoleOptions, reading: ReadOptions
) -> tuple[RoleOptions, ReadOptions]:
    """The user's roles replace the preset's, and the user's markers and rules come on top."""
    if absent := [name for name in _LAYOUT if not table.has(name)]:
        raise InputError(
            f"{table.name} lacks {preview(absent)}, and the fields that --preset hmda makes them "
            "from. Give it a whole HMDA file, or name the columns without --preset."
        )
    roles = _with_outcome(roles, reading)
    is_model = roles.PRESET_OUTCOME == "target"
    if not as_list(roles.sensitive):
        blank = _wholly_blank(table, others := _other_groups(table))
        known = [name for name in filter(table.has, others) if table.find(name) not in blank]
        # A model's groups would be crossed, and too small.
        names = [_RACE] if is_model else [_RACE, *known]
        roles = replace(roles, sensitive={name: _reference(table, name) for name in names})
    if getattr(roles, "date", "") is None:
        if not table.has(_DATE):
            raise InputError(
                f"{table.name} has no {_DATE!r}: only a filer's register has dates. For public "
                "files of several years, give --date activity_year --every year."
            )
        roles = roles.with_flags(["--date", _DATE])
    named = [attribute.column for attribute in parse_sensitive(roles.sensitive, table)]
    named += [name for name in (roles.decision, roles.target, roles.truth, roles.cluster) if name]
    named += [*as_list(roles.score), *as_list(roles.weight)]
    # A name may be that of a column which a rule is yet to make.
    taken = {*table.find_all([*filter(table.has, named)]), *table.find_all(roles.ignore)}
    taken |= {*_wholly_blank(table, _FACTORS)}

    def present(*names: str) -> list[str]:
        return [name for name in names if table.has(name) and table.find(name) not in taken]

    price = _price(roles)
    if roles.control is None and roles.PRESET_CONTROLS:
        roles = replace(roles, control=present(*_CONTROLS, *(["loan_term"] if price else [])))
    if roles.features is None:
        roles = replace(roles, features=present(*_FACTORS, *(() if is_model else _PLACES)))
    if price:
        roles = replace(roles, lower_is_better=not roles.higher_is_better)
        where = as_texts(roles.where)
        if roles.decision:
            unpriced = f"{price}= where {_ACTION}!=1"
            reading = replace(reading, recode=[unpriced, *as_list(reading.recode)])
        elif not any(re.match(rf"(?i)\s*{_ACTION}\s*=", condition) for condition in where):
            roles = replace(roles, where=[f"{_ACTION}={_CODES[_ACTION][0]}", *where])
    if label_key(roles.truth or "") == _ACTION:
        # A truth has no third side, so what the lender did not decide is blank.
        undecided = [f"{_ACTION}= where {_ACTION}={code}" for code in "456"]
        reading = replace(reading, recode=[*undecided, *as_list(reading.recode)])
    return roles, _reading(table, reading)


def _other_groups(table: Table) -> tuple[str, str]:
    """A filer's register is compared by the sex that the lender itself reports."""
    return "applicant_sex" if table.has(_DATE) else "derived_sex", _AGE


def _with_outcome(roles: RoleOptions, reading: ReadOptions) -> RoleOptions:
    if roles.PRESET_OUTCOME == "target":
        roles = replace(roles, target=roles.target or _ACTION)
    elif roles.PRESET_OUTCOME == "decision" and not roles.score:
        roles = replace(roles, decision=roles.decision or _ACTION)
    outcome = roles.decision or roles.target or roles.truth
    sides = as_list(roles.favorable), as_list(roles.unfavorable)
    # One side alone would put withdrawals on the other, so the preset completes it.
    is_stated = all(sides) or (any(sides) and _ACTION in map(label_key, as_list(reading.as_is)))
    if outcome and label_key(outcome) == _ACTION and agrees_with(*sides) and not is_stated:
        return replace(roles, favorable=FAVORABLE, unfavorable=UNFAVORABLE)
    return roles


def _reference(table: Table, name: str) -> str | None:
    """The usual reference, unless a small lender has nobody in it. Then the largest will do."""
    stored = "No" if name == _AGE else _REFERENCES[name]
    # The first applicant's sex is stored as its code.
    stored = "1" if name == "applicant_sex" else stored
    holds = table.text(table.find(name)).str.to_lowercase() == stored.lower()
    if name == _RACE:
        ethnicity = table.text(table.find(_ETHNICITY)).fill_null("")
        holds &= ~ethnicity.is_in(["Joint", "Hispanic or Latino"])
    with files.reading(table.name):
        members = table.rows.select(holds.alias("member")).filter("member").head(1)
        return _REFERENCES[name] if members.collect(engine="streaming").height else None


def usual_price(table: Table) -> str | None:
    """The rate spread, or else the interest rate, unless the filer reports neither."""
    names = list(filter(table.has, _PRICES[:2]))
    blank = _wholly_blank(table, names)
    return next((name for name in names if table.find(name) not in blank), None)


def _price(roles: RoleOptions) -> str | None:
    is_price = roles.PRESET_OUTCOME == "decision" and label_key(roles.score or "") in _PRICES
    return roles.score if is_price else None


def _wholly_blank(table: Table, names: Iterable[str]) -> list[str]:
    """An exempt filer has the columns, and only codes in them."""
    blanks = Blanks.declared(_reading(table, ReadOptions()), table.find)
    marked = replace(table, blanks=blanks)
    return [
        name for name in map(table.find, filter(table.has, names)) if marked.peek(name).is_empty()
    ]


def limits(table: Table, roles: RoleOptions) -> Iterator[Finding]:
    """What the records cannot show."""
    scores = [name for name in table.columns if re.search(r"(?i)credit.?score$|fico", name)]
    if roles.PRESET_OUTCOME and scores == _wholly_blank(table, scores):
        text = "The file has no credit scores, which may account for some of any gap."
        yield note("no_credit_scores", text).at("reading")
    blank = _wholly_blank(table, (*_other_groups(table), *_FACTORS))
    if empty := [name for name in blank if name not in scores]:
        text = f"Blank or exempt in every row, so the preset does not use: {preview(empty, 12)}."
        yield note("factors_blank", text, columns=empty).at("reading")
    if label_key(roles.score or "") == "rate_spread" and table.has("loan_amount_000s"):
        text = (
            "Before 2018 a rate spread was reported only for higher-priced loans, so these "
            "figures leave out every other loan."
        )
        yield caution("spread_only_if_high", text).at("reading")


def is_own_factor(roles: RoleOptions, column: str) -> bool:
    """Whether the preset vouches that a control or a feature was known before the decision."""
    return roles.preset == HMDA and label_key(column) in _FACTORS


def reads(column: str) -> bool:
    """Whether the preset may read or rewrite a column, in a layout of any year."""
    name = re.sub(r"[-\s]", "_", column.casefold())
    is_trait = re.match(r"(co_)?applicant_(race|ethnicity|sex|age|income|credit_score)", name)
    earlier = ("owner_occupancy", "minority_population", "tract_to_msamd_income")
    return bool(is_trait) or name.startswith((*_TITLES, _ETHNICITY, *earlier))


def suits(table: Table, verb: str) -> bool:
    """Whether the preset can be offered. Only an audit can do without factors."""
    if verb not in _VERBS:
        return False
    has = in_public_layout(table).has
    return all(map(has, _LAYOUT)) and (verb == "audit" or any(map(has, _CONTROLS)))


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


def is_approval(favorable: Collection[str], unfavorable: Collection[str]) -> bool:
    """Whether these values of the action are the lender's yes and no."""
    yes, no = ({_CODES[_ACTION][int(n) - 1] for n in side} for side in (FAVORABLE, UNFAVORABLE))
    return bool(favorable) and set(favorable) <= yes and set(unfavorable) <= no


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
