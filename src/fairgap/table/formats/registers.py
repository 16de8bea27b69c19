"""The US mortgage registers that come with no header, under the names of the public HMDA files."""

import re
from collections.abc import Sequence


def _numbered(name: str, most: int = 5) -> list[str]:
    return [f"{name}_{number}" for number in range(1, most + 1)]


def _both(*names: str) -> list[str]:
    """The applicant's fields, and then the co-applicant's."""
    return [f"{who}_{name}" for who in ("applicant", "co_applicant") for name in names]


_LOAN = (
    *("loan_type", "loan_purpose", "preapproval", "construction_method", "occupancy_type"),
    *("loan_amount", "action_taken"),
)
_SALE = ("income", "purchaser_type", "rate_spread", "hoepa_status", "lien_status")
_TERMS = (
    *("total_loan_costs", "total_points_and_fees", "origination_charges", "discount_points"),
    *("lender_credits", "interest_rate", "prepayment_penalty_term", "debt_to_income_ratio"),
    *("combined_loan_to_value_ratio", "loan_term", "intro_rate_period", "balloon_payment"),
    *("interest_only_payment", "negative_amortization", "other_non_amortizing_features"),
    *("property_value", "manufactured_home_secured_property_type"),
    *("manufactured_home_land_property_interest", "total_units", "multifamily_affordable_units"),
    *("submission_of_application", "initially_payable_to_institution"),
)
_KIND = ("reverse_mortgage", "open_end_line_of_credit", "business_or_commercial_purpose")
MODIFIED = (
    *("activity_year", "lei", *_LOAN, "state_code", "county_code", "census_tract"),
    *(*_both(*_numbered("ethnicity")), *_both("ethnicity_observed")),
    *(*_both(*_numbered("race")), *_both("race_observed")),
    *(*_both("sex"), *_both("sex_observed"), *_both("age", "age_above_62"), *_SALE),
    *(*_both("credit_scoring_model"), *_numbered("denial_reason", 4), *_TERMS),
    *(*_numbered("aus"), *_KIND),
)
FILED = (
    *("record_identifier", "lei", "uli", "application_date", *_LOAN, "action_taken_date"),
    *("street_address", "city", "state_code", "zip_code", "county_code", "census_tract"),
    *(*_both(*_numbered("ethnicity"), "ethnicity_text"), *_both("ethnicity_observed")),
    *(*_both(*_numbered("race"), *_numbered("race_text", 3)), *_both("race_observed")),
    *(*_both("sex"), *_both("sex_observed"), *_both("age"), *_SALE, *_both("credit_score")),
    *_both("credit_scoring_model", "credit_scoring_model_text"),
    *(*_numbered("denial_reason", 4), "denial_reason_text", *_TERMS, "nmlsr_id"),
    *(*_numbered("aus"), "aus_text", *_numbered("aus_result"), "aus_result_text", *_KIND),
)
# A record opens with its year or its type, and then the lender's Legal Entity Identifier.
_OPENINGS = {MODIFIED: r"20[0-9]{2} [0-9A-Z]{20}", FILED: r"2 [0-9A-Z]{20}"}


def find_register(rows: Sequence[Sequence[str]]) -> tuple[list[str], int] | None:
    """A register's names, and the index of its first record, under any transmittal line."""
    first = int(len(rows) > 1 and rows[0][0].strip() == "1")
    record = [cell.strip().upper() for cell in rows[first]]
    for names, opening in _OPENINGS.items():
        fits = len(record) >= len(names) and not any(record[len(names) :])
        if fits and re.fullmatch(opening, " ".join(record[:2])):
            return list(names), first
    return None
