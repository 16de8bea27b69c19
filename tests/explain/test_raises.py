import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf

import fairgap

ROLES = {"pay": "pay", "sensitive": "sex=M", "control": "job,years", "features": []}


def payroll(seed, noise, underpaid, decimals=0):
    """Five jobs, of which men hold four. `underpaid` gives the share that each woman loses."""
    rng, rows = np.random.default_rng(seed), 400
    job, years = rng.integers(5, size=rows), rng.uniform(0, 20, rows).round(1)
    woman = (rng.random(rows) < 0.5) | (job == 4)
    # Men have fewer years, so a slope alone would take some women past all of them.
    years = np.where(woman, years, (0.7 * years).round(1))
    loss = woman * underpaid(job, rng)
    pay = 30_000 * np.exp(0.4 * job + 0.01 * years + rng.normal(0, noise, rows)) * (1 - loss)
    return pl.DataFrame(
        {
            "sex": np.where(woman, "F", "M"),
            "job": np.array(["clerk", "driver", "nurse", "manager", "midwife"])[job],
            "years": years,
            "pay": pay.round(decimals),
            "loss": loss,
            "person": [f"E{row}" for row in range(rows)],
        }
    )


def planned(table, folder, **keywords):
    result = fairgap.pay(table, **ROLES | keywords, raises=folder / "raises.csv")
    written = pl.read_csv(folder / "raises.csv")
    return result, written.with_columns(new=pl.col("pay") + pl.col("raise"))


@pytest.mark.parametrize("seed", range(12))
def test_nobody_passes_their_expected_pay_or_their_best_paid_peer(seed, tmp_path):
    decimals, noise = seed % 3, (0.005, 0.1)[seed % 2]
    table = payroll(seed, noise, lambda job, rng: rng.uniform(0, 0.2, len(job)), decimals)
    budget = None if seed < 8 else 200_000
    result, written = planned(table, tmp_path, cap=1, budget=budget, linear="years")
    men, women = table.filter(sex="M"), written.filter(pl.col("job") != "midwife", sex="F")
    model = smf.ols("np.log(pay) ~ job + years", men.to_pandas()).fit()
    best = women["job"].replace_strict(dict(men.group_by("job").agg(pl.max("pay")).rows()))
    ceiling = np.minimum(np.exp(model.predict(women.to_pandas()).to_numpy()), best.to_numpy())
    step = 10.0**-decimals
    assert women["expected_pay"].to_numpy() == pytest.approx(ceiling, abs=step / 2 + 0.02)
    raised, passed_over = women.filter(pl.col("raise") > 0), women.filter(pl.col("raise") == 0)
    assert raised.height == result.remedy.raised > 0
    assert (raised["new"] <= raised["expected_pay"] + 1e-6).all()
    assert (women["new"] <= np.maximum(best, women["pay"]) + 1e-6).all()
    # Those raised end equally far below their expected pay, and nobody is left further below.
    shares = raised["new"] / raised["expected_pay"]
    assert shares.max() - shares.min() < 1e-4
    assert (passed_over["pay"] / passed_over["expected_pay"] > shares.min() - 1e-4).all()
    assert written["raise"].to_numpy() == pytest.approx(written["raise"].round(decimals), abs=1e-9)
    midwives = written.filter(job="midwife")
    assert midwives["expected_pay"].null_count() == midwives.height
    assert result.finding("without_peer").facts["people"] == midwives.height


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "underpaid",
    [lambda job, _: 0.15 * (job == 3), lambda job, rng: 0.15 * (rng.random(len(job)) < 0.2)],
    ids=["managers", "scattered"],
)
def test_the_money_goes_where_an_underpayment_was_planted(seed, underpaid, tmp_path):
    result, written = planned(payroll(seed, 0.005, underpaid), tmp_path)
    planted = written.filter(pl.col("loss") > 0, pl.col("job") != "midwife")
    assert (planted["raise"] > 0).all()
    assert planted["raise"].sum() > 0.95 * result.remedy.cost
    owed = (planted["pay"] / (1 - planted["loss"]) - planted["pay"]).sum()
    assert result.remedy.cost == pytest.approx(owed, rel=0.15)


def test_a_gap_that_expected_pay_cannot_close_is_told(tmp_path):
    table = payroll(0, 0.005, lambda job, _: 0.1).with_columns(
        years=pl.when(sex="F").then(pl.col("years") + 10).otherwise("years"),
        pay=pl.when(sex="F").then(pl.col("pay") * 1.1).otherwise("pay").round(),
    )
    remedy = planned(table, tmp_path)[0].remedy
    assert (remedy.closed, remedy.limit) == (False, "expected_pay")


def test_the_file_leads_with_the_identifier_and_gives_the_pay_as_read(tmp_path):
    table = payroll(0, 0.05, lambda job, _: 0.05).cast({"pay": pl.Int64})
    priced = table.with_columns(pay=pl.format("${}", "pay"))
    fairgap.pay(priced, **ROLES, id="person", raises=tmp_path / "raises.csv")
    written = pl.read_csv(tmp_path / "raises.csv")
    assert written.columns[0] == "person"
    assert written["actual_pay"].to_list() == table["pay"].to_list()
    assert written["expected_pay", "raise"].dtypes == [pl.Int64, pl.Int64]
    with pytest.raises(fairgap.InputError, match="expected_pay"):
        planned(table.with_columns(expected_pay=1), tmp_path)


def three_groups():
    """In each job, B is paid 30% less than A, and H 10% less."""
    rows = [
        (group, job, f"${round(pay * share) + 10 * person:,}")
        for group, share in (("A", 1), ("B", 0.7), ("H", 0.9))
        for job, pay in (("clerk", 40_000), ("nurse", 60_000))
        for person in range(20)
    ]
    return pl.DataFrame(rows, ["race", "job", "pay"], orient="row")


def remedied(folder, **keywords):
    roles = {"pay": "pay", "sensitive": "race=A", "control": "job"}
    return fairgap.pay(three_groups(), **roles, raises=folder / "raises.csv", **keywords)


def test_the_summary_gives_the_gap_that_the_cap_leaves(tmp_path):
    result = remedied(tmp_path)
    finding = result.finding("remedy")
    assert finding.facts["limit"] == "cap"
    left = {"B": np.log(0.7 * 1.2), "H": 0}
    assert finding.facts["gaps_left"] == pytest.approx(left, abs=0.002)
    assert "15.9%" in finding.text and finding.place


@pytest.mark.parametrize("budget", ["$5,000", "5,000", "5000", "5e3", 5000.0])
def test_a_budget_is_read_as_the_pay_is_and_every_group_s_gap_is_told(tmp_path, budget):
    result = remedied(tmp_path, budget=budget)
    assert result.remedy.budget == 5_000 and 4_950 < result.remedy.cost <= 5_000
    assert [(group.group, group.raised > 0) for group in result.remedy.groups] == [
        ("B", True),
        ("H", False),
    ]
    text = result.finding("remedy").text
    assert "H" not in text.partition("listed")[0] and "10.0%" in text


@pytest.mark.parametrize("budget", ["€5,000", "5%", "plenty", "-$5", "-5", "inf", ""])
def test_a_budget_that_is_no_amount_of_the_pay_is_refused(tmp_path, budget):
    with pytest.raises(fairgap.InputError, match="budget"):
        remedied(tmp_path, budget=budget)
    assert not list(tmp_path.iterdir())


def test_the_underpaid_managers_get_the_money_and_not_the_clerks(tmp_path):
    rows = [
        (sex, job, round(pay * (0.9 if (sex, job) == ("F", "manager") else 1)) + 5 * person)
        for sex in "MF"
        for job, pay in (("clerk", 30_000), ("manager", 120_000))
        for person in range(50)
    ]
    table = pl.DataFrame(rows, ["sex", "job", "pay"], orient="row")
    result, written = planned(table, tmp_path, control="job")
    assert result.remedy.cost == pytest.approx(50 * 12_000, rel=0.01)
    assert written.filter(sex="F", job="manager")["raise"].sum() > 0.99 * result.remedy.cost
    assert written["raise"].dtype.is_integer()
