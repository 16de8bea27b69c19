import numpy as np
import polars as pl
import pytest

import fairgap
from fairgap.analysis.reading.held import HeldRows
from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.roles import open_roles
from fairgap.verbs.compare.rows import read_rows

QUICK = {"treatments": "simple", "models": "tree", "subsets": "all", "inspect": "none"}


@pytest.fixture(autouse=True)
def cache_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "fairgap"


@pytest.fixture(scope="session")
def applicants():
    """`skill` decides most, `district` is a proxy for the group, and `noise` is noise.

    `score` is blank at random, or with `telling` mostly where the outcome is bad.
    """

    def make(rows=600, seed=0, telling=False):
        random = np.random.default_rng(seed)
        minority = random.random(rows) < 0.4
        skill, score = random.normal(size=(2, rows))
        south = random.random(rows) < np.where(minority, 0.9, 0.1)
        hired = 2 * skill + 0.5 * score - 2 * south + random.logistic(size=rows) > -0.8
        blank = random.random(rows) < (np.where(hired, 0.05, 0.6) if telling else 0.3)
        return pl.DataFrame(
            {
                "skill": skill,
                "score": pl.Series(np.where(blank, np.nan, score), nan_to_null=True),
                "district": np.where(south, "south", "north"),
                "noise": random.normal(size=rows),
                "group": np.where(minority, "b", "a"),
                "hired": hired.astype(int),
            }
        )

    return make


@pytest.fixture(scope="session")
def study():
    """`compare` on the smallest grid, unless told otherwise."""

    def run(table, **keywords):
        defaults = {"target": "hired", "sensitive": "group", "splits": 3, **QUICK}
        return fairgap.compare(table, **defaults | keywords)

    return run


@pytest.fixture(scope="session")
def as_data():
    def read(table, cluster=None):
        roles = RoleOptions(target="hired", sensitive="group", cluster=cluster)
        return read_rows(HeldRows.of(*open_roles(table, roles, ReadOptions())), 0)[0]

    return read
