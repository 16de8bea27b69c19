import math
import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fairgap.document.document import as_cell, text_of
from fairgap.table.formats.frames import to_polars
from fairgap.verbs.proxy.run import proxy as add_probabilities
from tests.proxy.written import COLUMNS, WITH_AREAS, facts, written


def test_spellings_find_their_surname(proxy):
    white = {
        0.7: [" smith ", "Smith Jr.", "SMITH III", "Smith, John", "Smith M.D.", "Smith-Garcia"],
        0.05: ["García", "Garci\u0301a Lopez", "Zzz–Garcia", "de Garcia", "Garcia 3rd"],
        0.9: ["O'Brien", "O’Brien", "O Brien"],
        0.08: ["de la Cruz", "De La Cruz-Smith"],
        0.04: ["Muñoz"],
        0.96: ["Null", "NULL"],
        0.5: ["Nan"],
        0.4: ["Na"],
        0.6: ["Zzz", "王"],
    }
    run = proxy({"last": [name for names in white.values() for name in names]}, "--json", "-")
    assert written()[:, 0].tolist() == [share for share, names in white.items() for _ in names]
    assert run.json["surnames"] == {"matched": 16, "matched_in_part": 5, "unmatched": 2, "blank": 0}


def test_suppressed_cells_share_what_is_left(proxy):
    proxy({"last": ["OBRIEN"]})
    assert written().tolist() == [[0.9, 0.05, 0.05]]


def test_blank_surnames_get_no_probabilities(proxy):
    run = proxy({"last": [None, "N/A", "-", "NULL", "Na"]}, "--missing", "null", "--json", "-")
    assert np.isnan(written()[:, 0]).tolist() == [True, True, True, True, False]
    assert run.json["surnames"]["blank"] == run.json["rows_without_probabilities"] == 4
    assert run.json["command"].endswith("--proxy hispanic=p_hispanic --missing=null")


def test_areas_follow_bayes_rule_and_each_fallback_is_counted(proxy):
    people = {
        "last": ["Smith", "Smith", "Smith", "Smith", "Smith", "Garcia", None, None],
        "zip": ["01234", "1234", "01234-5678", "77777", None, "55555", "01234", None],
    }
    run = proxy(people, *WITH_AREAS, "--json", "-")
    joint = np.array([0.7 * 800 / 2000, 0.25 * 100 / 810, 0.05 * 100 / 1100])
    alone = [[0.7, 0.25, 0.05]] * 2 + [[0.05, 0, 0.95], [0.8, 0.1, 0.1], [math.nan] * 3]
    expected = np.array([*[joint / joint.sum()] * 3, *alone])
    assert written() == pytest.approx(expected, abs=2e-6, nan_ok=True)
    assert run.json["areas"] == {"matched": 5, "unmatched": 1, "blank": 2}
    assert [finding["code"] for finding in run.json["findings"]][1:6] == [
        "surname_blank",
        "area_unmatched",
        "area_blank",
        "area_conflicts",
        "no_probabilities",
    ]


def test_area_shares_with_a_population_equal_counts(proxy):
    people = {"last": ["Smith", "Lopez"], "zip": ["1", "2"]}
    Path("areas.csv").write_text("zip,white,black,hispanic\n1,80,10,10\n2,100,300,600\n")
    proxy(people, *WITH_AREAS)
    from_counts = written()
    shares = "population;pctwhite;pctblack;pcthispanic;ZIP\n100;80;10;10;1\n1000;10;30;60;2\n"
    Path("areas.csv").write_text(shares)
    assert proxy(people, *WITH_AREAS).status == 0
    assert (written() == from_counts).all()


@pytest.mark.parametrize("mark", [".", ",", " "])
def test_numbers_of_people_may_have_thousands_marks(proxy, mark):
    people = {"last": ["Smith"], "zip": ["01234"]}
    proxy(people, *WITH_AREAS)
    plain = written()
    grouped = (
        Path("areas.csv")
        .read_text()
        .replace(",", ";")
        .replace("1200", f"1{mark}200")
        .replace("1000", f"1{mark}000")
    )
    Path("areas.csv").write_text(grouped)
    assert proxy(people, *WITH_AREAS).status == 0
    assert (written() == plain).all()


def test_probabilities_recover_a_simulated_population(proxy):
    rng = np.random.default_rng(0)
    group = rng.choice(3, 30_000, p=[0.6, 0.15, 0.25])
    draw = [rng.dirichlet(np.ones(8), 3).cumsum(axis=1)[group] for _ in range(2)]
    name, area = ((rng.random((len(group), 1)) > cuts).sum(axis=1) for cuts in draw)
    people = {"last": np.array(list("ABCDEFGH"))[name], "zip": area}
    flags = {column[2:]: group == at for at, column in enumerate(COLUMNS)}
    census = pl.DataFrame(people | flags)
    census.drop("zip").group_by("last").mean().write_csv("surnames.csv")
    census.drop("last").group_by("zip").sum().write_csv("areas.csv")
    proxy(people, *WITH_AREAS)
    black = written()[:, 1]
    for rows in (black < 0.1, black > 0.3):
        assert black[rows].mean() == pytest.approx(np.mean(group[rows] == 1), abs=0.01)


def test_cells_pass_through_and_the_report_gives_the_audit_command(proxy):
    people = 'id,last,pay,note\n007,smith ,1.50,NA\n008,Zzz,1e3,"a, b"\n'
    run = proxy(people)
    lines = zip(Path("out.csv").read_text().splitlines(), people.splitlines(), strict=True)
    assert all(after.startswith(before + ",") for after, before in lines)
    assert "fairgap audit out.csv --decision DECISION --proxy white=p_white" in run.out


def test_batches_give_the_same_file(proxy, monkeypatch):
    people = {"last": [None] * 1_200 + ["Smith", "Zzz", "Lopez"] * 500}
    whole = proxy(people, "--json", "-").json, Path("out.csv").read_text()
    monkeypatch.setattr("fairgap.table.table.BATCH_CELLS", 1)
    assert (proxy(people, "--json", "-").json, Path("out.csv").read_text()) == whole


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_python_returns_the_frame_that_it_was_given(proxy, kind):
    people = kind({"last": ["Smith", None, "Lopez"], "pay": [1.5, None, 2.5]})
    result = add_probabilities(people, surname="last", surnames="surnames.csv")
    assert type(result.table) is type(people)
    rows = to_polars(result.table).select("pay", "p_white").rows()
    assert rows == [(1.5, 0.7), (None, None), (2.5, 0.1)]
    assert "table" not in result.to_dict()


def test_python_and_a_config_file_agree_with_the_flags(proxy, cli):
    flagged = proxy({"last": ["Smith"], "zip": ["01234"]}, *WITH_AREAS, "--json", "-").json
    files = {"surname": "last", "surnames": "surnames.csv", "area": "zip", "areas": "areas.csv"}
    result = add_probabilities("people.csv", **files)
    assert (result.table.select(COLUMNS).to_numpy() == written()).all()
    assert "p_white" in result.to_html()
    Path("run.toml").write_text("".join(f'{key} = "{value}"\n' for key, value in files.items()))
    run = cli("proxy", "people.csv", "--config", "run.toml", "--out", "out.csv", "--json", "-")
    assert run.json == flagged


def test_the_real_census_table(proxy, shared):
    census = shared / "data" / "census-surnames-2010.csv.gz"
    names = pl.read_csv(census, infer_schema=False)["name"].gather_every(40).to_list()
    run = proxy({"last": [*names, "Null", "nan", "True"]}, "--json", "-", surnames=census)
    assert run.json["surnames"]["matched"] == len(names) + 3
    cells = pl.read_csv("out.csv", infer_schema=False).select(run.json["columns"].values())
    assert float(cells["p_black"][0]) == pytest.approx(0.2311, abs=1e-4)
    assert {sum(map(Decimal, row)) for row in cells.iter_rows()} == {1}


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("surnames.csv", "name,count\nSMITH,3\n", "one column of shares"),
        ("surnames.csv", "name,white,black\nSMITH,70,lots\n", "'lots' for 'SMITH'"),
        ("surnames.csv", "name,white,black\nSMITH,70,-30\n", "from 0 up"),
        ("surnames.csv", "name,white,black\nSMITH,0,0\n", "no share"),
        ("surnames.csv", "name,white,black\nMUÑOZ,9,91\nMunoz,5,95\n", "one entry"),
        ("areas.csv", "zip,white,black\n1,2,3\n", "no column for the group 'hispanic'"),
        ("areas.csv", "zip,white,black,hispanic\n1,0.5,0.3,0.2\n", "'population'"),
        ("areas.csv", "zip,white,black,hispanic\n1,5,,2\n", "no figure for '1'"),
        ("areas.csv", "zip,white,black,hispanic\n1,5,0,2\n", "Nobody"),
        ("areas.csv", "zip,white,black,hispanic\n1,5,3,2\n", "None of the 30 rows"),
    ],
)
def test_bad_census_tables_are_refused_and_leave_the_output(proxy, file, content, message):
    Path(file).write_text(content, encoding="utf-8")
    Path("out.csv").write_text("kept")
    assert message in proxy({"last": ["Smith"] * 30, "zip": ["01234"] * 30}, *WITH_AREAS).refusal()
    assert Path("out.csv").read_text() == "kept"


def test_bad_arguments_are_refused(proxy):
    people = {"last": ["Smith"], "zip": ["01234"]}
    assert "give both" in proxy(people, "--area", "zip").refusal()
    assert "also an input" in proxy(people, out="surnames.csv").refusal()
    assert "already has 'p_white'" in proxy(people | {"p_white": [1]}).refusal()
    assert "'lasts'" in proxy({"lasts": ["Smith"]}).refusal()
    assert "no rows" in proxy("id,last\n").refusal()


def test_known_groups_show_how_well_the_probabilities_predict(proxy):
    from sklearn.metrics import roc_auc_score

    random = np.random.default_rng(0)
    names = random.choice(["Smith", "Garcia", "Nan", "Null"], 4_000)
    proxy({"last": names})
    chances = written()
    codes = random.multinomial(1, chances).argmax(axis=1)
    labels = np.array(["White", "African American", "Hispanic or Latino"], object)[codes]
    labels[:1_000], labels[1_000:1_010] = None, "Martian"
    run = proxy({"last": names, "race": labels.tolist()}, "--sensitive", "race", "--json", "-")
    black, member, chance = run.json["accuracy"][1], codes[1_010:] == 1, chances[1_010:, 1]
    assert black["auc"] == pytest.approx(roc_auc_score(member, chance))
    assert black["slope"] == pytest.approx(np.polyfit(chance, member, 1)[0])
    assert black["predicted_share"] == pytest.approx(chance.mean())
    assert facts(run, "proxy_calibrated")["rows"] == 2_990
    assert facts(run, "known_group_unmatched")["labels"] == ["Martian"]
    [tenth] = [r for r in run.json["calibration"] if (r["group"], r["from"]) == ("black", 0.3)]
    assert tenth["known_share"] == pytest.approx(member[chance == 0.3].mean())


def test_probabilities_that_do_not_fit_the_known_rows_are_pointed_out(proxy):
    people = {"last": ["Smith", "Lopez"] * 200, "race": ["black", "hispanic"] * 200}
    run = proxy(people, "--sensitive", "race", "--json", "-", "--html", "page.html")
    assert "black" in facts(run, "proxy_miscalibrated")["groups"]
    assert [record["calibrated"] for record in run.json["accuracy"]][:2] == [None, False]


def test_the_first_screen_answers_its_questions_without_flags(proxy):
    proxy({"last": ["Smith", "Garcia"] * 100})
    result = add_probabilities("people.csv", surname="last", surnames="surnames.csv")
    assert result.groups["people"].to_list() == [75, 25, 100]
    summary = result.document().summary
    assert len(summary.answers) == 3
    assert not any("--" in text_of(line) for lines in summary.answers.values() for line in lines)
    assert summary.advice[0].facts["command"][:2] == ["fairgap", "audit"]


# Each name's people are in just the shares that the table of surnames gives.
NAMES = np.repeat(["Null", "Garcia", "Smith"], 100).tolist()
RACES = np.repeat(["white", "black", "hispanic"] * 3, [96, 3, 1, 5, 0, 95, 70, 25, 5]).tolist()


@pytest.mark.parametrize(
    ("people", "given", "status"),
    [
        ({"last": [None, None], "id": [1, 2]}, 0, "none"),
        ({"last": ["Smith", "Garcia", None], "id": [1, 2, 3]}, 2, "uninformative"),
        ({"last": ["Smith"] + ["Zzz"] * 30}, 31, "mismatched"),
        ({"last": [*NAMES, None], "id": range(301)}, 300, "unchecked"),
        ({"last": NAMES, "race": RACES}, 300, "calibrated"),
        ({"last": NAMES, "race": RACES[::-1]}, 300, "miscalibrated"),
    ],
)
def test_the_first_finding_concludes_and_its_screen_quotes_the_tables(proxy, people, given, status):
    known = {"sensitive": "race"} if "race" in people else {}
    result = add_probabilities(
        pl.DataFrame(people), surname="last", surnames="surnames.csv", **known
    )
    first = result.findings[0]
    assert first.place == "conclusion"
    assert first.facts == {"rows": len(people["last"]), "given": given, "status": status}
    assert result.table["p_white"].count() == given
    tables = [exhibit.table for exhibit in result.document().exhibits]
    cells = {as_cell(cell).text for table in tables for row in table.rows for cell in row}
    screen = " ".join(finding.text for finding in result.findings if finding.place)
    assert set(re.findall(r"\d(?:[\d,.]*\d)?%?", screen)) <= cells
