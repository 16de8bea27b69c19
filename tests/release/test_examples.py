import json
import runpy
import shutil
from pathlib import Path

import docx
import polars as pl
import pytest

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"


def only(records, **keys):
    (found,) = [record for record in records if keys.items() <= record.items()]
    return found


def test_the_mortgage_review_on_the_publisher_s_file(cli, shared, tmp_path):
    table = shared / "data" / "hmda-2017-il.csv.gz"
    config = shutil.copy(EXAMPLES / "mortgage" / "review.toml", tmp_path)
    assert cli("audit", table, "--config", config).status == 0
    result = json.loads((tmp_path / "review.json").read_text())
    decided = pl.read_csv(table, infer_schema_length=None).filter(
        pl.col("action_taken").is_in([1, 2, 3, 7, 8]),
        pl.col("applicant_ethnicity") != 1,
        owner_occupancy=1,
    )
    rates = decided.group_by("applicant_race_1").agg(pl.col("action_taken").is_in([1, 2, 8]).mean())
    rates = dict(rates.rows())
    black = only(result["requirements"], group="Black or African American")
    assert black["estimate"] == pytest.approx(rates[3] / rates[5])
    race = only(result["attributes"], attribute="applicant_race_name_1")
    assert race["unknown_rows"] == (decided["applicant_race_1"] >= 6).sum()
    assert "Black or African American" in (tmp_path / "review.html").read_text()


def test_the_hiring_audit_tells_the_planted_gap_from_the_apparent_one(cli, tmp_path):
    folder = shutil.copytree(EXAMPLES / "hiring", tmp_path / "hiring")
    runpy.run_path(str(folder / "generate.py"), run_name="__main__")
    assert cli("audit", "--config", folder / "audit.toml").status == 0
    result = json.loads((folder / "audit.json").read_text())
    survey = pl.read_csv(folder / "survey.csv").filter(Sex="Female")
    women = pl.read_csv(folder / "applications.csv").join(survey, "Candidate ID")
    stopped = dict(women.filter(Status="Rejected")["Last stage"].value_counts().rows())
    seen, offers = (
        women["Last stage"].is_in(on).sum() for on in (["Interview", "Offer"], ["Offer"])
    )
    rate = seen / (seen + stopped["Application Review"]) * offers / (offers + stopped["Interview"])
    whole = only(result["impact"], group="Female", by=None, outcome="(all stages)")
    assert whole["rate"] == pytest.approx(rate)
    assert whole["below_four_fifths"]
    assert only(result["attributes"], attribute="Sex")["unknown_rows"] > 1_200
    screening = {"outcome": "Application Review to Interview", "by": None, "adjusted": True}
    women, black = (
        only(result["comparisons"], group=group, contrast="odds_ratio", **screening)
        for group in ("Female", "Black")
    )
    assert women["low"] < 1 < women["high"]
    assert black["low"] < 0.607 < black["high"] < 1  # exp(−0.5)
    assert "Local Law 144" in (folder / "audit.html").read_text()


def test_the_county_s_salaries_go_to_a_page_and_a_workbook(cli, shared, tmp_path):
    config = shutil.copy(EXAMPLES / "pay" / "county.toml", tmp_path)
    table = shared / "data" / "county-salaries-2016.csv.gz"
    straight = "--linear", "Date First Hired"
    result = cli("pay", table, "--config", config, *straight, "--json", "-").json
    # The figures are those of the data's manifest, from pandas and statsmodels.
    mean = only(result["reported"], measure="mean_score", method="known", by=None)
    assert [mean["rate"], mean["reference_rate"]] == pytest.approx([71_028.44, 75_070.80])
    gap = only(result["comparisons"], group="F", adjusted=True, method="known", by=None)
    assert gap["estimate"] == pytest.approx(-0.00705, abs=5e-6)
    assert result["remedy"]["gap_after"] == pytest.approx(0, abs=1e-4)
    assert {"county.html", "county.xlsx", "raises.csv"} <= {p.name for p in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("config", "table", "group", "standing"),
    [
        ("mortgage/lender.toml", "hmda-2024-lender", "Hispanic or Latino", "lead"),
        ("pay/review.toml", "county-salaries-2016", "Women", "finding"),
        ("stops/review.toml", "open-policing-ri", "Black", "finding"),
        ("model/review.toml", "compas-scores-two-years", "African-American", "finding"),
        ("hiring/review.toml", None, "Black", "finding"),
        ("layoffs/review.toml", None, "outside ..39", "finding"),
    ],
)
def test_one_command_goes_from_a_file_to_a_short_word_file(
    cli, request, tmp_path, config, table, group, standing
):
    folder = shutil.copytree((EXAMPLES / config).parent, tmp_path / "example")
    config, tables = folder / Path(config).name, []
    if table:
        tables.append(request.getfixturevalue("shared") / "data" / f"{table}.csv.gz")
    else:
        runpy.run_path(str(folder / "generate.py"), run_name="__main__")
    leading = cli("review", *tables, "--config", config, "--json", "-").json["findings"][0]["facts"]
    assert (leading["group"], leading["standing"]) == (group, standing)
    paragraphs = docx.Document(config.with_suffix(".docx")).element.body.iter("{*}p")
    text = " ".join("".join(t.text or "" for t in p.iter("{*}t")) for p in paragraphs)
    body = text[: text.index("Reviewed by")]
    assert len(body.split()) <= 2_500
    assert "--" not in body
    is_told_first = "credit scores" in body[: body.index("What next?")]
    assert is_told_first == (table == "hmda-2024-lender")
