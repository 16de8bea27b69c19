"""What goes wrong at the screens, and that no choice is lost when it does."""

import os
import signal
import sys
import time
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from fairgap.web.pages import MOST_BYTES
from tests.web.serving import User

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=document.title=1>"
LENDING = "Do we lend fairly?"


def loans(rows=400, **columns):
    made = {
        "sex": ["F", "M"] * (rows // 2),
        "decision": ["Denied", "Approved", "Approved", "Approved"] * (rows // 4),
    }
    return pl.DataFrame(made | columns)


@pytest.fixture
def write(tmp_path):
    def written(frame, name="loans.csv"):
        frame.write_csv(tmp_path / name)
        return tmp_path / name

    return written


@pytest.fixture
def at_columns(user, write):
    user.drop(write(loans(region=["North"] * 200 + ["South"] * 200)))
    user.job(LENDING)
    return user


def test_direction_is_confirmed_again_after_it_changes(at_columns):
    user = at_columns
    user.press("Run the review")
    assert user.page.is_visible("#field-confirm #refusal")
    user.page.check("#confirm")
    user.mark("Denied", "good")
    assert not user.page.is_checked("#confirm")


def test_choices_survive_a_reload_back_and_another_job(at_columns):
    user = at_columns
    user.choose("sensitive-0-reference", "M")
    user.write("where-0", "region=North")
    user.mark("Denied", "aside")

    def choices():
        return user.chosen("sensitive-0-reference"), user.chosen("where"), user.marks()

    made = choices()
    assert made == (["M"], ["region=North"], {"Approved": "good", "Denied": "aside"})
    user.choose("decision-0", "region")
    user.choose("decision-0", "decision")
    with user.page.expect_response("**/columns"):
        user.page.fill("#about-preparer", "Still typing")
    user.saved()
    user.page.reload()
    assert choices() == made and user.chosen("about-preparer") == ["Still typing"]
    user.page.go_back()
    user.press("Do we pay fairly?")
    user.press("Job")
    user.press(LENDING)
    assert choices() == made


def test_a_refusal_stands_beside_its_field(at_columns):
    user = at_columns
    user.choose("sensitive-0-reference", "M")
    user.write("where-0", "region=Nroth")
    user.run()
    assert "'North'" in user.page.inner_text("#field-where #refusal")
    assert (user.chosen("where"), user.chosen("sensitive-0-reference")) == (["region=Nroth"], ["M"])


def test_an_answer_can_be_undone(user, write):
    user.drop(write(loans(sex=["F", "M", "F", "Other/Unknown"] * 100)))
    user.job(LENDING)
    user.run()
    user.page.locator(".question button").first.click()
    user.page.wait_for_selector(".downloads", timeout=60_000)
    user.press("Columns")
    assert user.chosen("missing") + user.chosen("not_missing") == ["sex=Other/Unknown"]
    user.press("Undo")
    assert user.chosen("missing") + user.chosen("not_missing") == []


def test_labels_that_look_like_markup_stay_text(user, write):
    frame = loans(sex=[MARKUP, '"><b>M'] * 200).rename({"sex": f"sex {MARKUP}"})
    user.drop(write(frame.with_columns(pl.col("decision").replace("Denied", f"Denied {MARKUP}"))))
    for step in (lambda: user.job(LENDING), user.run, lambda: None):
        assert MARKUP in user.text and user.page.locator("img").count() == 0
        step()
    assert user.screen == "result" and user.page.title() != "1"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scan.pdf", b"%PDF-1.7\n\xe2", "PDF"),
        ("empty.csv", b"", "empty"),
        ("a.csv", b"a,b\n", "no rows"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(user, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    user.drop(tmp_path / name)
    assert cause in user.page.inner_text("#refusal") and "continue" not in user.text
    user.check_screen()


def test_a_file_past_the_limit_is_not_sent(user, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    user.page.set_input_files("[type=file]", tmp_path / "huge.csv")
    assert "1 GB" in user.page.inner_text(".refusal")
    assert not [path for path in user.server.files if path.name == "huge.csv"]


def test_the_sheet_and_the_encoding_are_offered(user, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "years.xlsx") as book:
        loans(40).write_excel(book, "2025")
        loans(80).write_excel(book, "2026")
    user.drop(tmp_path / "years.xlsx")
    user.press("2026")
    assert "80 rows" in user.text
    user.page.select_option("#sheet-0", "2025")
    user.press("Read it again")
    assert "40 rows" in user.text
    user.press("Choose another file")
    (tmp_path / "names.csv").write_bytes("Report\n\nname,sex\nZoë,F\nAl,M\n".encode("cp1252"))
    user.drop(tmp_path / "names.csv")
    user.press("Western language")
    assert "Zoë" in user.text and user.page.is_visible("#header_row-0")


def test_settings_load_with_the_next_table_and_its_new_value_must_be_marked(user, write, tmp_path):
    settings = tmp_path / "review.toml"
    settings.write_text(
        'job = "layoffs"\ndecision = "Decision"\nunfavorable = "Denied"\nsensitive = {SEX = "m"}'
    )
    frame = loans(decision=["Denied", "Approved", "Approved", "Furloughed"] * 100)
    user.drop(write(frame), settings)
    user.job("Is this layoff fair?")
    assert user.chosen("sensitive-0-reference") == ["M"] and user.marks() == {"Denied": "bad"}


def test_two_tabs_keep_their_own_tables(at_columns, write):
    first = at_columns
    second = User(first.page.context.new_page(), first.server)
    second.drop(write(loans(120).rename({"sex": "race"})))
    second.job(LENDING)
    for user in (first, second):
        user.start()
    for user, rows, group in ((first, 400, "sex"), (second, 120, "race")):
        user.wait()
        assert f"{rows} rows in loans.csv, by {group}" in user.text


def waiting_runner(server):
    """Of the server's processes, only this one loads the library that draws."""
    for _ in range(300):
        for listing in Path(f"/proc/{server.process.pid}/task").glob("*/children"):
            for child in listing.read_text().split():
                if "matplotlib" in Path(f"/proc/{child}/maps").read_text():
                    return int(child)
        time.sleep(0.1)
    raise TimeoutError


@pytest.mark.skipif(sys.platform != "linux", reason="It finds a process in /proc, and pauses it")
@pytest.mark.parametrize("ending", ["reload", "cancel", "crash"])
def test_a_run_can_be_reloaded_cancelled_or_lost(at_columns, ending):
    user = at_columns
    user.choose("sensitive-0-reference", "M")
    # The run lasts for as long as its process is paused.
    runner = waiting_runner(user.server)
    os.kill(runner, signal.SIGSTOP)
    user.start()
    user.page.reload()
    assert user.page.is_visible("progress")
    if ending == "cancel":
        user.press("Cancel")
        assert not Path(f"/proc/{runner}").exists()
    else:
        os.kill(runner, signal.SIGCONT if ending == "reload" else signal.SIGKILL)
    user.wait()
    assert user.screen == ("result" if ending == "reload" else "columns")
    assert user.page.is_visible("#refusal") == (ending == "crash")
    if ending != "reload":
        assert user.chosen("sensitive-0-reference") == ["M"]


def test_with_no_script_and_by_keyboard_on_a_dark_phone(browser, server, write):
    small = {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark"}
    with browser.new_context(java_script_enabled=False, **small) as context:
        page = context.new_page()
        page.goto(server.address)
        page.set_input_files("[type=file]", write(loans()))
        for name in ("Read it", "Yes, continue", LENDING, "Run the review"):
            assert page.evaluate("document.documentElement.scrollWidth") <= 390
            if name == "Run the review":
                page.get_by_role("checkbox", name="right way round").press("Space")
            with page.expect_navigation():
                page.get_by_role("button", name=name).first.press("Enter")
        page.wait_for_selector(".downloads", timeout=60_000)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert max(map(int, paper[4:-1].split(","))) < 60
