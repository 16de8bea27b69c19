"""Against R's lm and sandwich, and the reference's own arithmetic for parts, bands and raises."""

import polars as pl
import pytest

import fairgap

CASES = ("wage1_basic", "wage1_quadratic", "chicago_sex", "chicago_vignette", "logib")


@pytest.fixture(params=CASES)
def case(request, r_pay, shared):
    """R's values, the table with its pay in `amount`, and the keywords of R's formula."""
    values = r_pay[request.param].get("prepared", r_pay[request.param])
    table = pl.read_csv(shared / values["data_file"], infer_schema_length=None)
    outcome, group, *controls = values["formula"].replace("~", "+").split(" + ")
    if request.param == "logib":
        table = table.with_columns(female=(pl.col("sex") == "F").cast(int))
    amount = pl.col("ln.real.wage").exp() if "chicago" in request.param else pl.col(values["pay"])
    keywords = {"sensitive": f"{group}=0", "control": controls, "linear": controls, "features": []}
    keywords["categorical"] = list(values["base_levels"])
    return values, table.with_columns(amount=amount), keywords, not outcome.startswith("exp")


def test_coefficients_errors_and_parts(case):
    values, table, keywords, log = case
    result = fairgap.explain(table, score="amount", log=log, **keywords)
    ols, group = values["ols"], values["ols"]["group"]["term"]
    terms = pl.col("term").replace(f"{group}=1", group).str.replace("=", "")
    found = {
        record["term"]: record for record in result.coefficients.with_columns(terms).to_dicts()
    }
    assert [term for term in found if found[term]["estimate"] is None] == ols["aliased"]
    assert set(found) == {*ols["coefficients"], *ols["aliased"]}
    for term, expected in ols["coefficients"].items():
        figures = [found[term][name] for name in ("estimate", "se", "p_value")]
        wanted = [expected[name] for name in ("estimate", "se_HC1", "p_HC1")]
        assert figures == pytest.approx(wanted, rel=1e-6, abs=1e-290)
    assert [found[group]["low"], found[group]["high"]] == pytest.approx(ols["group"]["ci95_HC1_t"])
    [(rows, rank, fit)] = result.fits["rows", "terms", "r_squared"].rows()
    assert (rows, rows - rank) == (ols["n"], ols["df_residual"])
    assert fit == pytest.approx(ols["r_squared"])
    assert result.table["blank_score_rows"] == values["rows_dropped_for_blanks"]
    if gelbach := values.get("gelbach"):
        errors = values["oaxaca_own"]["se_influence_function"]["pooled_with_indicator"]
        assert dict(result.decomposition["part", "estimate"].rows()) == pytest.approx(
            gelbach["by_term"] | {"(unexplained)": gelbach["full_coefficient"]}
        )
        assert dict(result.decomposition["part", "se"].rows()) == pytest.approx(
            errors["explained_by_term"] | {"(unexplained)": errors["unexplained"]}
        )


def test_reported_gaps_and_raises(case, tmp_path):
    values, table, keywords, _ = case
    plans, raw = values.get("remediation", {}), values["unadjusted"]
    result = fairgap.pay(table, pay="amount", raises=tmp_path / "r.csv", **keywords)
    if plans:
        remedy = result.remedy
        assert remedy.gap_before == pytest.approx(plans["coefficient_before"])
        assert remedy.equal_cost == pytest.approx(plans["same_percent_for_all_B"]["cost"])
        assert remedy.underpaid_rows == values["studentised"]["without_group"]["csv_rows_1_based"]
    assert result.reported["gap"].to_list() == pytest.approx([raw["mean_gap"], raw["median_gap"]])
    assert result.quartiles.filter(group="1")["share"].to_list() == pytest.approx(
        raw["quartile_share_B"]["bands_of_exactly_n_over_4"]
    )
