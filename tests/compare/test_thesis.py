import numpy as np
import polars as pl
from pytest import approx
from scipy.cluster.hierarchy import linkage
from scipy.special import expit

import fairgap

STUDY = {"target": "hired", "sensitive": "sex", "models": "logistic", "splits": 3, "jobs": 1}


def candidates(rows=3_000):
    random = np.random.default_rng(0)
    man, skill = random.random(rows) < 0.5, random.normal(size=rows)
    hired = random.random(rows) < expit(2 * skill + 2 * man - 1)
    columns = {"sex": np.where(man, "M", "F"), "skill": skill, "hired": hired}
    proxies = {name: man + random.normal(0, 0.1, rows) for name in ("height", "shoe")}
    return pl.DataFrame(columns | proxies)


def test_two_proxies_matter_only_when_dropped_together():
    result = fairgap.compare(candidates(), **STUDY, treatments="simple", drop="height,shoe")
    gaps = {record["column"]: record for record in result.ablation.filter(metric="gap").to_dicts()}
    assert gaps["height + shoe"]["change"] < -0.2
    assert gaps["height + shoe"]["p_value"] < 0.05
    assert abs(gaps["height"]["change"]) < 0.03


def test_weighting_undoes_a_selection_on_the_outcome():
    table = candidates()
    blank = np.random.default_rng(1).random(table.height) < np.where(table["hired"], 0.85, 0.05)
    table = table.with_columns(shoe=pl.when(pl.Series(~blank)).then("shoe"))
    study = {"treatments": "listwise,weighted", "inspect": "none", "as_is": "shoe"}
    result = fairgap.compare(table, **STUDY, **study)
    served = result.confusion.filter(
        subset="complete", trained_on="all", truth="favorable", predicted="favorable"
    )
    found = dict(served["treatment", "estimate"].rows())
    assert found["weighted"] > found["listwise"] + 0.2


def test_the_audit_counts_people_as_well_as_rows():
    table = candidates(600).with_columns(person=pl.concat_str("sex", pl.int_range(600) % 70))
    people = table.filter(sex="F").group_by("person").agg(pl.len(), pl.mean("hired"))
    result = fairgap.audit(table, decision="hired", sensitive="sex", cluster="person")
    found = result.people.filter(group="F").row(0, named=True)
    assert (found["people"], found["most_rows"]) == (people.height, people["len"].max())
    assert (found["mean_share"], found["sd_share"]) == approx(
        (people["hired"].mean(), people["hired"].std())
    )
    assert found["never"] == approx((people["hired"] == 0).mean())


def test_the_tree_of_blanks_equals_scipys_average_linkage():
    random = np.random.default_rng(0)
    blank = (
        random.normal(size=(500, 2)) @ random.normal(size=(2, 6)) + random.normal(size=(500, 6))
    ) > 1
    columns = pl.DataFrame(np.where(blank, np.nan, random.normal(size=blank.shape)))
    table = candidates(500).select("sex", "hired").hstack(columns)
    tree = fairgap.audit(table, decision="hired", sensitive="sex").missingness.tree
    assert 1 - tree["correlation"].to_numpy() == approx(
        linkage(blank.T, "average", "correlation")[:, 2]
    )
