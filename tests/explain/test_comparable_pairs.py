from collections import Counter

import numpy as np
import polars as pl
import pytest

import fairgap

ROLES = {"sensitive": "sex=M", "control": "years", "features": []}


def search(kept, outcome, tolerance, side, other):
    """More years are better in `staff`, so a partner has no more of them."""
    every = kept.filter(sex=side).join(kept.filter(sex=other), ["site", "job"])
    every = every.with_columns(apart=(pl.col("years") - pl.col("years_right")).round(6)).filter(
        pl.col(f"{outcome}_right") > pl.col(outcome), pl.col("apart").is_between(0, tolerance)
    )
    uses, taken = Counter(), set()
    for pair in every.sort("apart", "row", "row_right").iter_rows(named=True):
        if uses[pair["row"]] < 3 and uses[pair["row_right"]] < 3:
            uses.update([pair["row"], pair["row_right"]])
            taken.add((pair["id"], pair["id_right"], pair["row"], pair["row_right"]))
    return taken


@pytest.mark.parametrize("within", [None, 0, 0.7])
@pytest.mark.parametrize(("role", "outcome"), [("score", "wage"), ("decision", "promoted")])
def test_the_file_equals_a_search_of_every_two_rows(staff, role, outcome, within, tmp_path):
    keywords = ROLES | {role: outcome, "where": "job!=driver", "match": "site,job", "id": "id"}
    stated = None if within is None else f"years={within}"
    result = fairgap.explain(staff, **keywords, pairs=tmp_path / "pairs.csv", within=stated)
    kept = staff.with_row_index("row", 1).filter(pl.col("job") != "driver")
    tolerance = kept["years"].std(0) / 2 if within is None else within
    pairs, reverse = (search(kept, outcome, tolerance, *sides) for sides in ("FM", "MF"))
    written = pl.read_csv(tmp_path / "pairs.csv")
    assert set(written["member_id", "reference_id", "row", "partner_row"].rows()) == pairs
    members, partners = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    assert dict(written["member_id", "partners"].rows()) == members
    worse = kept.filter(pl.col(outcome) < kept.filter(sex="M")[outcome].max(), sex="F").height
    counted = result.pairs["paired", "unmatched", "pairs", "partners", "reverse_pairs"].row(0)
    assert counted == (len(members), worse - len(members), len(pairs), len(partners), len(reverse))
    assert written["distance"].is_sorted()
    assert "E0" not in str(result.document()) + str(result.to_dict())


def test_a_few_lucky_files_do_not_carry_the_pairs(tmp_path):
    rng, rows = np.random.default_rng(0), 600
    dti, fico = rng.integers(20, 55, rows), rng.integers(600, 800, rows)
    approved = (fico - 650) / 30 - (dti - 38) / 8 + rng.logistic(size=rows) > 0
    table = pl.DataFrame(
        {"race": rng.choice(["White", "Black"], rows), "dti": dti, "fico": fico}
    ).with_columns(pl.when(pl.int_range(rows) % 9 > 0).then("dti"), approved=1 * approved)
    roles = {"decision": "approved", "sensitive": "race=White", "control": "dti,fico"}
    fairgap.explain(table, **roles, pairs=tmp_path / "p.csv", within=["fico=15", "dti=5"])
    written = pl.read_csv(tmp_path / "p.csv")
    assert (written["member_fico"] - written["reference_fico"]).abs().max() <= 15
    assert (written["member_dti"] - written["reference_dti"]).abs().max() <= 5
    assert written["member_dti"].is_null().to_list() == written["reference_dti"].is_null().to_list()
    assert written["partner_row"].unique_counts().max() == 3
    assert written["partner_row"].n_unique() > 20


def test_partners_alike_in_every_label_are_preferred(tmp_path):
    table = {"sex": list("FMMMMMF"), "job": list("baabbba"), "wage": [9, 10, 11, 20, 21, 22, 12]}
    fairgap.explain(table, **ROLES | {"control": "job"}, score="wage", pairs=tmp_path / "p.csv")
    assert pl.read_csv(tmp_path / "p.csv")["reference_job"].to_list() == ["b"] * 3


def test_no_match_gives_an_empty_file_and_a_count(staff, tmp_path):
    table = staff.with_columns(pl.col("years") + 0.05 * (pl.col("sex") == "F"))
    keywords = ROLES | {"decision": "promoted", "within": "years=0"}
    result = fairgap.explain(table, **keywords, pairs=tmp_path / "p.csv")
    assert pl.read_csv(tmp_path / "p.csv").is_empty()
    refused = staff.filter(sex="F", promoted=0).height
    assert result.pairs["pairs", "unmatched"].row(0) == (0, refused)


@pytest.mark.parametrize("within", ["years", "years=-1", "years=near", "3", "job=1", "bonus=1"])
def test_a_tolerance_needs_a_numeric_control_and_an_amount(staff, within, tmp_path):
    keywords = ROLES | {"control": "years,job", "score": "wage", "within": within}
    with pytest.raises(fairgap.InputError, match="`within`"):
        fairgap.explain(staff, **keywords, pairs=tmp_path / "p.csv")


def test_pairs_that_differ_in_a_label_are_counted_and_the_offer_removes_them(staff, tmp_path):
    path = tmp_path / "p.csv"
    keywords = ROLES | {"control": "years,job,site", "decision": "promoted", "pairs": path}
    result = fairgap.explain(staff, **keywords, match="site")
    unlike = pl.read_csv(path).filter(pl.col("member_job") != pl.col("reference_job")).height
    [facts] = (each.facts for each in result.findings if each.code == "comparable_pairs")
    assert facts["unlike_pairs"] == unlike > 0
    assert list(facts["flags"]) == ["--match", "site,job"]
    assert fairgap.explain(staff, **keywords, match="site,job").pairs["unlike_pairs"].item() == 0


def test_the_headline_group_leads_though_another_has_more_pairs(tmp_path):
    cells = {("White", 1): 700, ("White", 0): 300, ("Asian", 1): 420, ("Asian", 0): 180}
    cells |= {("Black", 1): 20, ("Black", 0): 60}
    rows = [(*cell, place % 5) for cell, size in cells.items() for place in range(size)]
    table = pl.DataFrame(rows, ["race", "approved", "years"], orient="row")
    roles = {"decision": "approved", "sensitive": "race=White", "control": "years"}
    result = fairgap.explain(table, **roles, pairs=tmp_path / "p.csv")
    listed = [each.facts for each in result.findings if each.code == "comparable_pairs"]
    assert [(facts["group"], facts["paired"]) for facts in listed] == [
        ("Black", 60),
        ("Asian", 180),
    ]
    assert pl.read_csv(tmp_path / "p.csv")["group"].rle().struct["value"].to_list() == [
        "Black",
        "Asian",
    ]
