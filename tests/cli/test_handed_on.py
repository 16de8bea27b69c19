"""Files that are handed on keep the user's cells, and give away no folder or skipped line."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

FIT = "--target hired --sensitive sex --estimator logistic --group-estimator logistic --bound 0.2"


@pytest.fixture(autouse=True)
def people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    years, is_man = rng.integers(1, 20, 300), rng.random(300) < 0.5
    columns = {
        "sex": np.where(is_man, "M", "F"),
        "years": years,
        "pay": 3000 + 50 * years + 200 * is_man + rng.integers(0, 300, 300),
        "hired": (years + rng.normal(0, 4, 300) > 10).astype(int),
    }
    pl.DataFrame(columns).write_csv("people.csv")
    return cells("people.csv")


def cells(path):
    return pl.read_csv(path, infer_schema=False)


def succeeds(cli, command, *more):
    run = cli(*command.split(), *more)
    assert run.status in (0, 3), run.err
    return run


def test_predict_decides_on_recoded_cells_and_writes_the_given_ones(cli, people):
    succeeds(cli, f"fit people.csv {FIT} --features years --out model")
    rule = "years=19 where years<5"
    succeeds(cli, "predict model people.csv --out out.csv --recode", rule)
    written = cells("out.csv")
    assert written.drop("prediction").equals(people)
    assert set(written.filter(pl.col("years").cast(int) < 5)["prediction"]) == {"1"}


def test_proxy_matches_recoded_names_and_writes_the_given_ones(cli):
    Path("names.csv").write_text("name,count,pctwhite,pctblack\nSMITH,9,75,25\nLEE,9,50,50\n")
    Path("few.csv").write_text("id,last\n1,Smyth\n2,Lee\n")
    command = "proxy few.csv --surname last --surnames names.csv --out out.csv --recode"
    succeeds(cli, command, "last=Smith where last=Smyth")
    assert pl.read_csv("out.csv").rows() == [(1, "Smyth", 0.75, 0.25), (2, "Lee", 0.5, 0.5)]
