import json

import numpy as np
import polars as pl

import fairgap
from fairgap.verbs.compare.tuning import SPACES


def test_tuning_finds_the_setting_that_the_data_needs(study):
    """The outcome is too rare ever to be likely, so only balanced weights select anyone."""
    random = np.random.default_rng(0)
    flag = random.random(2_000) < 0.3
    hired = random.random(2_000) < np.where(flag, 0.3, 0.01)
    table = pl.DataFrame(
        {"flag": flag * 1, "group": random.integers(2, size=2_000), "hired": hired}
    )
    untuned = study(table)
    assert untuned.cells["mcc"][0] == 0
    assert untuned.finding("rare_outcome").facts["found"] == 0
    tuned = study(table, tune=6)
    assert tuned.cells["mcc"][0] > 0.3
    assert tuned.tuned["split"].to_list() == [0, 1, 2]
    assert {json.loads(text)["class_weight"] for text in tuned.tuned["parameters"]} == {"balanced"}


def test_the_preset_tunes_once_and_yields_to_flags(applicants, monkeypatch):
    monkeypatch.setitem(SPACES, "tree", {"max_depth": [2, None]})
    roles = {"target": "hired", "sensitive": "group"}
    result = fairgap.compare(
        applicants(), preset="fricke", models="tree", splits=2, subsets="all", **roles
    )
    assert set(result.cells["treatment"]) == {
        "listwise",
        "drop_columns",
        "simple",
        "mode",
        "chained",
    }
    assert result.provenance.settings["tune"] == 100
    assert result.tuned.drop("parameters").rows() == [(None, "tree", "integer", "complete", None)]
    assert 0 < result.finding("tuned_once").facts["rows"] < 150
