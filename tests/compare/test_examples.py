import runpy
import sys
from pathlib import Path

import polars as pl
import pytest

import fairgap

EXAMPLES = Path(__file__).parents[2] / "examples" / "study"


def test_the_admissions_recipe_on_made_up_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("apps.csv").write_text(
        "application_id,school,status,sentmonth,decisionmonth,app_id,cycle,sent,decision,url,money,"
        "lsat,gpa,urm,ed,feewaiver,complete_ts,decision_ts,aa,attending,nontrad,yearsout\n"
        "1,North,Ac,,,1,1415,,,,9000,165,3.5,0,1,0,,,0,1,0,2\n"
        "2,North,Re,,,2,0910,,,,,160,3.4,0,0,0,,,0,0,0,1\n"
        "3,South,AcRe,,,2,0910,,,,,160,3.4,0,0,1,,,0,0,0,1\n"
        "4,North,AcWa,,,3,1415,,,,500,0,0.00,1,0,0,,,1,1,,\n"
        "5,South,Wa,,,3,1415,,,,,0,0.00,1,0,0,,,1,0,,\n"
        "6,North,Ac,,,9,1415,,,,,170,3.9,0,0,0,,,0,0,0,1\n"
    )
    Path("pages.csv").write_text(
        "app_id,cycle,url,state,race,sex,yearsout,lsat,gpa,schooltype,major,urm,nontrad,"
        "international,lgbt,tfa,military,lsat1,lsat2,lsat3\n"
        "1,1415,site/1415/ann,Ohio,white,Female,2,165,3.5,,,0,0,0,0,1,0,165,,\n"
        "2,0910,site/0910/ann/,Ohio,white,Female,1,160,none,,,0,0,0,0,0,0,160,,\n"
        "3,1415,site/1415/bo,nan,black,,,0,0,,,1,,0,1,0,0,,,\n"
    )
    monkeypatch.setattr(sys, "argv", ["admissions.py", "apps.csv", "pages.csv", "out.csv"])
    runpy.run_path(str(EXAMPLES / "admissions.py"), run_name="__main__")
    table = pl.read_csv("out.csv")
    assert table.select("user_id", "school", "gpa", "sex", "minority", "accepted").rows() == [
        ("ann", "South", 3.4, "f", 0, "no"),
        ("ann", "North", 3.5, "f", 0, "yes"),
        ("bo", "North", None, None, 1, "yes"),
    ]
    roles = {"user_id", "accepted", "african_american", "lgbt", "minority", "sex"}
    assert set(table.columns) - roles == {
        *("school", "early_decision", "fee_waiver", "cycle", "gpa", "lsat", "state", "years_out"),
        *("non_traditional", "international", "teach_for_america", "veteran"),
    }


@pytest.mark.slow
def test_the_protocol_s_roles_fit_the_real_tables(shared):
    roles = runpy.run_path(str(EXAMPLES / "protocol.py"))["ROLES"]
    quick = {"preset": "fricke", "tune": 1, "splits": 2, "subsets": "all", "inspect": "none"}
    quick |= {"treatments": "simple", "models": "tree", "jobs": 1}
    law = fairgap.compare(shared / "data/lsac.csv.gz", **roles["law-school"], **quick)
    assert (law.table["rows"], law.table["set_aside_rows"]) == (27_478, 4_375)
    adult = fairgap.compare(shared / "data/adult.csv.gz", **roles["adult"], **quick)
    found = adult.results.filter(subset="all", metric="base_rate.difference", group="Female")
    assert found["low"][0] < -0.1945 < found["high"][0]
    assert adult.table["incomplete_rows"] == 3_620
