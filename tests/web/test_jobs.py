"""Each job in Chromium, from an empty start to a Word file that says what the command's says."""

import re
import shlex
import shutil
import tomllib

import docx
import numpy as np
import polars as pl
import pytest

from examples.hiring.generate import exports
from fairgap.verbs.review.forms import FORMS

pytestmark = pytest.mark.slow


def words_of(path):
    return "\n".join(node.text or "" for node in docx.Document(path).element.iter("{*}t"))


@pytest.fixture
def same_as_command(user, cli, tmp_path, monkeypatch):
    """Run the command that the last screen shows, on the settings that it gives."""

    def check(*tables):
        assert user.screen == "result", user.text
        downloaded = words_of(user.download("Word file", tmp_path / "downloads"))
        user.press("Next time")
        config = user.download("Download the settings", tmp_path)
        for table in tables:
            if table.parent != tmp_path:
                shutil.copy(table, tmp_path)
        monkeypatch.chdir(tmp_path)
        run = cli(*shlex.split(user.page.inner_text("pre"))[1:])
        assert run.status == 0, run.err
        # Only the browser lists the pairs and the raises unasked.
        unlisted = re.sub(
            r", listed in raises.csv,|Pull the files listed in pairs.csv: ", "", downloaded
        )
        assert unlisted == words_of(tmp_path / "review.docx")
        return downloaded, tomllib.loads(config.read_text())

    return check


def test_the_mortgage_file_takes_five_clicks_and_no_typing(user, shared, same_as_command, tmp_path):
    table = shared / "data" / "hmda-2024-lender.csv.gz"
    user.drop(table)
    user.job("Do we lend fairly?")
    assert user.marks()["Withdrawn by the applicant"] == "aside"
    user.run()
    assert user.screen == "result" and user.clicks <= 5
    assert pl.read_csv(user.download("Files to read", tmp_path / "downloads")).height > 0
    text, settings = same_as_command(table)
    assert settings == {"table": table.name, "job": "lending", "preset": "hmda"}
    # 74 of 195 and 70 of 282, counted in the file.
    assert "37.9% against 24.8%" in text


def test_hiring_from_three_exports(user, tmp_path, same_as_command):
    frames = exports(np.random.default_rng(0))
    frames["applications.csv"] = frames["applications.csv"].head(2_500)
    for name, frame in frames.items():
        frame.write_csv(tmp_path / name)
    user.drop(tmp_path / "applications.csv")
    user.drop(tmp_path / "survey.csv", field="join")
    user.drop(tmp_path / "requisitions.csv", field="join")
    user.job("Do we hire fairly?")
    assert user.chosen("stage") == ["Application Review", "Interview", "Offer"]
    user.run()
    assert "'Withdrawn'" in user.page.inner_text(".question")
    user.page.locator(".question button").first.click()
    user.page.wait_for_selector(".downloads", timeout=120_000)
    _, settings = same_as_command()
    assert settings["join"] == ["survey.csv on Candidate ID", "requisitions.csv on Requisition"]
    assert sorted(settings["left"]) == ["Status=Active", "Status=Withdrawn"]


def test_a_layoff_with_its_disclosure(user, shared, same_as_command, tmp_path):
    table = shared / "cases" / "layoffs.csv"
    user.drop(table)
    user.job("Is this layoff fair?")
    assert user.marks() == {"Yes": "bad", "No": "good"}
    user.page.check("#disclose-0")
    user.saved()
    user.run()
    # No column is named as a job title.
    assert user.screen == "columns" and user.page.is_checked("#disclose-0")
    user.page.evaluate("document.querySelector('#more').open = true")
    user.choose("job_title-0", "Unit")
    user.run()
    counts = pl.read_csv(user.download("Disclosure", tmp_path / "downloads"))
    assert counts["selected"].sum() == (pl.read_csv(table)["Selected"] == "Yes").sum()
    _, settings = same_as_command(table)
    assert (settings["unfavorable"], settings["sensitive"]) == (["Yes"], ["Age=..39"])


def test_the_countys_pay(user, shared, same_as_command, tmp_path):
    table = shared / "data" / "county-salaries-2016.csv.gz"
    user.drop(table)
    user.job("Do we pay fairly?")
    assert user.chosen("pay") == ["Current Annual Salary"]
    user.page.click("#other-control summary")
    user.page.check("[name=control][value='Assignment Category']")
    user.run()
    raises = pl.read_csv(user.download("Raises", tmp_path / "downloads"))
    assert raises.height == 9_228
    text, _ = same_as_command(table)
    # The women's mean, from the manifest of the shared tables.
    assert "71,028" in text


def test_stops_in_a_file_that_is_cut_short(user, shared, same_as_command):
    table = shared / "data" / "open-policing-ri.csv.gz"
    user.drop(table)
    user.press("read short lines")
    user.job("Do we stop and search fairly?")
    assert user.marks() == {"TRUE": "bad", "FALSE": "good"}
    user.choose("found-0", "drugs_related_stop")
    user.choose("every-0", "year")
    user.run()
    _, settings = same_as_command(table)
    assert settings["ragged"] and settings["date"] == "stop_date"


def test_the_compas_model_needs_its_directions_said(user, shared, same_as_command):
    table = shared / "data" / "compas-scores-two-years.csv.gz"
    user.drop(table)
    user.job("Is our model fair?")
    assert user.marks() == {} and user.marks("truth") == {"1": "bad", "0": "good"}
    user.run()
    assert "'Medium'" in user.page.inner_text("#field-decision #refusal")
    for value, mark in {"Low": "good", "Medium": "bad", "High": "bad"}.items():
        user.mark(value, mark)
    user.page.check("#lower_is_better")
    user.saved()
    user.page.click("#more summary")
    user.choose("features-0", "priors_count")
    user.run()
    _, settings = same_as_command(table)
    assert settings["lower-is-better"] and settings["truth-favorable"] == ["0"]


PLANTED = {
    "lending": "Black",
    "hiring": "Female",
    "layoffs": "40 and over",
    "pay": "Female",
    "stops": "Black",
    "model": "Hispanic",
}


@pytest.mark.parametrize("job", FORMS)
def test_each_sample_shows_its_planted_gap_with_nothing_chosen(user, job):
    user.press(FORMS[job].question)
    user.job(FORMS[job].question)
    user.run()
    assert user.screen == "result", user.text
    assert PLANTED[job] in user.page.inner_text("#conclusion")
    assert "is-bad" in user.page.get_attribute("#conclusion", "class")
