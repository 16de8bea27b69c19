import numpy as np
import polars as pl
import pytest

from fairgap.membership.encoding import encode_columns
from fairgap.membership.twins import find_twins

ROWS = 2_000
RANDOM = np.random.default_rng(0)
GROUP = RANDOM.choice(3, ROWS, p=[0.7, 0.2, 0.1])
UNKNOWN = RANDOM.random(ROWS) < 0.2
MOSTLY = UNKNOWN ^ (RANDOM.random(ROWS) < np.where(UNKNOWN, 0.2, 0.03))
COIN = RANDOM.integers(2, size=ROWS)


def twins(features, codes, attribute):
    return {column.name for column in find_twins(encode_columns(features), codes, attribute)}


def is_twin(name, values):
    features = pl.DataFrame({name: values}).fill_nan(None)
    return twins(features, np.where(UNKNOWN, -1, GROUP), "caste") == {name}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("v17", np.where(UNKNOWN, 6.0, GROUP)),
        ("v17", np.where(UNKNOWN, np.nan, 2 * GROUP + COIN)),
        ("v17", 1.0 * (~UNKNOWN & (GROUP == 1))),
        ("v17", np.where(UNKNOWN, np.nan, RANDOM.normal(size=ROWS))),
        ("v17", np.where(UNKNOWN, "Prefer not to say", COIN.astype(str))),
        ("caste_given", np.where(UNKNOWN, "no", "yes")),
        ("CoApplicantSex", np.where(MOSTLY, 3.0, COIN + 1)),
        ("ethnicity", np.where(MOSTLY, "NOT PROVIDED", COIN.astype(str))),
        ("age", np.where(MOSTLY, np.nan, RANDOM.normal(40, 9, ROWS))),
    ],
)
def test_twins_and_columns_withheld_together_are_found(name, values):
    assert is_twin(name, values)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("caste_last_year", GROUP.astype(float)),
        ("caste_last_year", np.where(UNKNOWN & MOSTLY & (COIN == 1), np.nan, GROUP)),
        ("channel", np.where(UNKNOWN, "web", "branch")),
        ("sex", np.where(MOSTLY, "Female", "Male")),
        ("income", np.where(MOSTLY & (COIN == 1) | (GROUP == 2), np.nan, COIN)),
        ("ethnicity", np.where(RANDOM.random(ROWS) < 0.3, np.nan, COIN)),
    ],
)
def test_honest_predictors_of_the_group_or_of_its_blanks_stay(name, values):
    assert not is_twin(name, values)


def test_a_recoding_of_a_withheld_column_goes_with_it():
    features = pl.DataFrame(
        {"sex": np.where(MOSTLY, "refused", COIN.astype(str)), "v3": np.where(MOSTLY, 5.0, COIN)}
    )
    assert twins(features, np.where(UNKNOWN, -1, GROUP), "caste") == {"sex", "v3"}


def real_twins(shared, name, attribute, hide=False):
    table = pl.read_csv(shared / "data" / name, infer_schema_length=None, null_values=["NA", " "])
    labels = table[attribute]
    unknown = labels.str.contains("(?i)not (prov|appl|avail)").fill_null(True).to_numpy() | hide
    codes = np.where(unknown, -1, labels.fill_null("").rank("dense").to_numpy().astype(int) - 1)
    return twins(table.drop(attribute), codes, attribute)


@pytest.mark.parametrize("state", ["il", "la", "wi"])
def test_mortgages_of_2017(shared, state):
    expected = {"applicant_race_1", "co_applicant_race_1", "co_applicant_race_name_1"} | {
        f"{who}applicant_{what}{form}"
        for who in ("", "co_")
        for what in ("sex", "ethnicity")
        for form in ("", "_name")
    }
    assert real_twins(shared, f"hmda-2017-{state}.csv.gz", "applicant_race_name_1") == expected


def test_mortgages_since_2018(shared):
    found = real_twins(shared, "hmda-post2018-extract.csv.gz", "derived_race")
    assert found >= {"applicant_race-1", "derived_ethnicity", "derived_sex", "applicant_sex"}
    assert found >= {f"applicant_{what}_observed" for what in ("race", "sex", "ethnicity")}
    assert all(name.startswith(("applicant_", "derived_")) for name in found)
    assert "applicant_credit_score_type" not in found


def test_the_law_schools_codings_of_race_and_sex(shared):
    assert real_twins(shared, "lsac.csv.gz", "race1") == {
        "race",
        "race2",
        "other",
        "asian",
        "black",
    }
    assert real_twins(shared, "lsac.csv.gz", "gender") == {"sex", "male"}


def test_adult_has_none_although_relationship_gives_sex_away(shared):
    hide = np.random.default_rng(0).random(48_842) < 0.3
    assert real_twins(shared, "adult.csv.gz", "sex", hide) == set()
