"""Tables as their owners keep them give the figures that those owners would work out by hand."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import fairgap
from fairgap.core.errors import InputError


def people(columns, *rows):
    """Each row ends with the number of times that it occurs."""
    return pl.DataFrame([row[:-1] for row in rows for _ in range(row[-1])], columns, orient="row")


def rates(result, measure="selection_rate"):
    found = result.rates.filter(measure=measure, subset="all", method="known")
    return {
        group: rate for group, rate in found.select("group", "estimate").rows() if group != "(rest)"
    }


def gap(result, group, adjusted=False, measure=None):
    found = result.comparisons.filter(
        pl.col("by").is_null(),
        group=group,
        contrast="difference",
        method="known",
        adjusted=adjusted,
        measure=measure or result.design.measure.replace("adverse", "selection"),
    )
    return found["estimate"].item()


def type_of(result, column):
    return result.column_types.filter(column=column).select("type", "unit").row(0)


def remedy(finding):
    """A finding's flags as keywords."""
    flag, *value = finding.facts["flags"]
    return {flag[2:].replace("-", "_"): value[0] if value else True}


class TestDirection:
    LAYOFFS = people(
        ["team", "laid_off"], ("A", "yes", 8), ("A", "no", 72), ("B", "yes", 30), ("B", "no", 30)
    )

    def test_a_harm_is_named_alone(self):
        result = fairgap.audit(
            self.LAYOFFS, decision="laid_off", unfavorable="yes", sensitive="team"
        )
        assert rates(result) == pytest.approx({"A": 0.9, "B": 0.5})
        ratio = result.comparisons.filter(
            pl.col("by").is_null(), measure="adverse_rate", contrast="ratio", group="B"
        )
        assert ratio["estimate"].to_list() == pytest.approx([5])


class TestOutcomes:
    def test_a_cut_off_on_a_score(self):
        rng = np.random.default_rng(0)
        table = pd.DataFrame({"sex": rng.choice(["F", "M"], 12_000), "grade": rng.random(12_000)})
        table["repaid"] = (rng.random(12_000) < table.grade).astype(int)
        result = fairgap.audit(
            table.astype(str),
            decision="grade",
            favorable="0.5..",
            score="grade",
            truth="repaid",
            truth_favorable=1,
            sensitive="sex",
            features=[],
        )
        passed, by_sex = table.grade >= 0.5, table.sex
        assert rates(result) == pytest.approx(passed.groupby(by_sex).mean().to_dict())
        assert rates(result, "mean_score") == pytest.approx(
            table.grade.groupby(by_sex).mean().to_dict()
        )
        expected = passed[table.repaid == 1].groupby(by_sex).mean().to_dict()
        assert rates(result, "true_positive_rate") == pytest.approx(expected)

    def test_two_ranges_set_the_middle_aside_and_must_not_overlap(self):
        table = pl.DataFrame({"sex": list("FFFMMM"), "mark": [1, 5, 9, 8, 9, None]})
        keywords = {"decision": "mark", "sensitive": "sex", "favorable": "7.."}
        result = fairgap.audit(table, **keywords, unfavorable="..3")
        assert rates(result) == {"F": 0.5, "M": 1}
        assert (result.table["set_aside_rows"], result.table["blank_decision_rows"]) == (1, 1)
        assert type_of(result, "mark") == ("number", None)
        with pytest.raises(InputError, match="overlap"):
            fairgap.audit(table, **keywords, unfavorable="..7")

    def test_saved_settings_survive_a_small_slice(self):
        table = people(
            ["bank", "sex", "action"],
            *(("big", "X", 2, 3), ("small", "F", 1, 1), ("small", "F", 3, 1)),
            *(("small", "M", 1, 2), ("small", "M", 3, 1), ("none", "F", 3, 2), ("none", "M", 3, 1)),
        )
        saved = {"decision": "action", "favorable": [1, 2], "unfavorable": 3, "sensitive": "sex=X"}
        result = fairgap.audit(table, **saved, where="bank=small")
        assert rates(result) == pytest.approx({"F": 1 / 2, "M": 2 / 3})
        assert result.finding("value_absent").facts["values"] == ["2"]
        assert result.finding("reference_absent").facts["reference"] == "M"
        assert rates(fairgap.audit(table, **saved, where="bank=none")) == {"F": 0, "M": 0}

    @pytest.mark.parametrize("favorable", [["Hired", "Ofered"], ["Accepted"]])
    def test_a_mistyped_value_is_still_refused(self, favorable):
        table = pl.DataFrame({"sex": list("FMF"), "result": ["Hired", "Offered", "Rejected"]})
        with pytest.raises(InputError, match=favorable[-1]):
            fairgap.audit(table, decision="result", favorable=favorable, sensitive="sex")


class TestGroups:
    def test_a_non_answer_never_becomes_the_benchmark(self):
        shy = "I don't wish to answer"
        table = people(
            ["gender", "advanced"],
            ("F", 1, 20),
            ("F", 0, 20),
            ("M", 1, 25),
            ("M", 0, 20),
            (shy, 1, 9),
        )
        keywords = {"decision": "advanced", "sensitive": "gender", "preset": "ll144"}
        assert set(rates(fairgap.audit(table, **keywords))) == {"F", "M"}
        assert shy in rates(fairgap.audit(table, **keywords, not_missing=shy))

    def test_a_declined_loan_is_no_blank(self):
        table = pl.DataFrame({"sex": list("FMFM"), "loan": ["Refused", "Made", "Made", "Made"]})
        result = fairgap.audit(table, decision="loan", favorable="Made", sensitive="sex")
        assert not result.finding("likely_marker")

    def test_labels_are_pooled_into_a_new_column_and_their_source_is_no_feature(self):
        table = people(
            ["status", "good"],
            *(("m single", 1, 3), ("m wed", 0, 1), ("f single", 1, 1), ("f wed", 0, 1)),
        )
        rules = [f"sex={s} where status={s} {state}" for s in "mf" for state in ("single", "wed")]
        result = fairgap.audit(table, decision="good", sensitive="sex", recode=rules)
        assert rates(result) == {"m": 0.75, "f": 0.5}
        assert result.design.features == ()

    def test_bands_in_a_condition_and_in_a_range(self):
        table = people(
            ["dti", "age", "ok"],
            *(("<20%", "<25", 1, 3), ("43", "55-64", 0, 1), ("20%-<30%", ">74", 0, 2)),
            *(("44", "65-74", 1, 5), ("Exempt", "<25", 0, 7), (">60%", "<25", 0, 7)),
        )
        result = fairgap.audit(
            table, decision="ok", sensitive="age=..64", where="dti<=43", missing="Exempt"
        )
        assert rates(result) == {"..64": 0.75, "outside ..64": 0}
        assert type_of(result, "age") == ("band", None)

    def test_a_code_is_declared_blank_by_its_number(self, tmp_path):
        table = pd.DataFrame({"sex": [1, 1, 2, 2, 9, 9, 9], "hired": [1, 0, 1, 1, 0, 0, 0]})
        labels = {"sex": {1: "Male", 2: "Female", 9: "Refused"}}
        pyreadstat.write_dta(table, tmp_path / "t.dta", variable_value_labels=labels)
        result = fairgap.audit(
            tmp_path / "t.dta", decision="hired", sensitive="sex=1", missing="sex=9"
        )
        assert rates(result) == {"Male": 0.5, "Female": 1}

    def test_too_many_intersections_are_refused(self):
        rng = np.random.default_rng(0)
        table = pl.DataFrame({f"g{n}": rng.permutation(600) % 200 for n in range(9)})
        with pytest.raises(InputError, match="500 groups"):
            fairgap.audit(
                table.with_columns(y=1),
                decision="y",
                sensitive=table.columns,
                categorical=table.columns,
                intersect=True,
            )

    @pytest.mark.parametrize("column", ["sex", "hired", "site"])
    def test_an_enormous_label_is_refused(self, column):
        table = {"sex": ["F", "M"], "hired": ["Y", "N"], "site": ["a", "b"]}
        table[column][1] = "x" * 1_001
        with pytest.raises(InputError, match="limit is 1,000"):
            fairgap.audit(
                pl.DataFrame(table), decision="hired", favorable="Y", sensitive="sex", by="site"
            )


class TestAmounts:
    @pytest.fixture
    def payroll(self):
        rng = np.random.default_rng(1)
        clean = pd.DataFrame({"sex": rng.choice(["F", "M"], 300), "job": rng.integers(1, 6, 300)})
        clean["day"] = rng.integers(9_000, 16_000, 300) + 900 * (clean.sex == "F")
        level = np.array([0, 5, 1, 9, 2, 4])[clean.job] * 4_000
        clean["pay"] = (9e4 + level - 2 * clean.day + rng.normal(0, 900, 300)).round(2)
        kept = pd.DataFrame(
            {
                "sex=at birth": clean.sex,
                "job": clean.job,
                "Hired, first": pd.to_datetime(clean.day, unit="D").dt.strftime("%m/%d/%Y"),
                "pay": clean.pay.map("${:,.2f}".format),
            }
        )
        return clean, kept

    def test_money_dates_codes_and_awkward_names(self, payroll, cli, tmp_path):
        clean, kept = payroll
        kept.to_csv(tmp_path / "pay.csv", index=False)
        found = cli(
            *("audit", tmp_path / "pay.csv", "--score", "pay", "--sensitive", "sex=at birth=M"),
            *("--control", "job,Hired, first", "--categorical", "job", "--label", "pay=Base pay"),
            *("--where", "Hired, first>=2000-01-01", "--json", "-"),
        ).json
        model = smf.ols("pay ~ C(sex) + C(job) + day", clean[clean.day >= 10_957]).fit()
        adjusted = [row for row in found["adjusted"] if row["contrast"] == "difference"]
        assert adjusted[0]["estimate"] == pytest.approx(-model.params["C(sex)[T.M]"])
        types = {
            row["column"]: (row["type"], row["unit"], row["label"]) for row in found["column_types"]
        }
        assert types["pay"] == ("number", "$", "Base pay")
        assert (types["job"][0], types["Hired, first"][0]) == ("label", "date")

    def test_a_control_whose_dates_read_both_ways_is_asked_about(self, payroll):
        kept = payroll[1].drop(columns="Hired, first")
        kept = kept.assign(start=["01/02/2020", "03/04/2020", "02/01/2020"] * 100)
        keywords = {"score": "pay", "sensitive": "sex=at birth", "control": "start"}
        with pytest.raises(InputError, match="date_order"):
            fairgap.audit(kept, **keywords)
        assert type_of(fairgap.audit(kept, **keywords, date_order="dmy"), "start")[0] == "date"


class TestCounts:
    @settings(max_examples=5)
    @given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 30)), min_size=3, max_size=3))
    def test_out_of_equals_the_rows_written_out(self, cells):
        groups = ["f", "m", None]
        wide = [(group, yes, yes + no) for group, (yes, no) in zip(groups, cells, strict=True)]
        table = pl.DataFrame(wide, ["sex", "picked", "of"], orient="row")
        rows = people(
            ["sex", "picked"],
            *((group, 1, yes) for group, yes, _ in wide),
            *((group, 0, total - yes) for group, yes, total in wide),
        )
        counted = fairgap.audit(table, decision="picked", out_of="of", sensitive="sex=m")
        expanded = fairgap.audit(rows, decision="picked", sensitive="sex=m")
        for name in ("bounds", "tests", "groups"):
            pd.testing.assert_frame_equal(
                *(getattr(result, name).to_pandas() for result in (counted, expanded))
            )
        assert gap(counted, "f") == pytest.approx(gap(expanded, "f"))

    def test_out_of_can_count_the_harmed_and_ignores_rows_left_out(self):
        table = pl.DataFrame({"g": list("abc"), "stopped": [1.0, 5, 9.5], "of": [10, 10, 3]})
        keywords = {"decision": "stopped", "out_of": "of", "sensitive": "g=a"}
        result = fairgap.audit(table, **keywords, where="of>=10", lower_is_better=True)
        assert rates(result, "adverse_rate") == pytest.approx({"a": 0.1, "b": 0.5})

    @pytest.mark.parametrize(
        "picked, of, cause",
        [(5, 3, "only 3"), (1.5, 3, "whole"), (1, -3, "whole"), (1, None, "blank")],
    )
    def test_impossible_counts_are_refused(self, picked, of, cause):
        table = pl.DataFrame({"g": ["a", "b"], "picked": [float(picked), 1], "of": [of, 2]})
        with pytest.raises(InputError, match=cause):
            fairgap.audit(table, decision="picked", out_of="of", sensitive="g")


class TestHmda:
    def test_every_action_is_accounted_for_and_hispanic_applicants_are_a_group(self):
        not_hispanic, hispanic = "Not Hispanic or Latino", "Hispanic or Latino"
        table = people(
            ["action_taken", "derived_race", "derived_ethnicity"],
            *((action, "White", not_hispanic, action) for action in range(1, 9)),
            *((1, "White", hispanic, 1), (3, "Race Not Available", hispanic, 3)),
            *((3, "White", "Joint", 2), (1, "Race Not Available", "Ethnicity Not Available", 2)),
        )
        result = fairgap.audit(table, preset="hmda")
        assert rates(result) == pytest.approx({"White": 11 / 21, hispanic: 1 / 4, "Joint": 0})
        assert result.table["set_aside_rows"] == 4 + 5 + 6
        codes = {finding.code for finding in result.findings}
        assert not codes & {"likely_marker", "marker_unmatched", "recode_unmatched"}

    def test_another_layout_is_refused(self):
        with pytest.raises(InputError, match="derived_race"):
            fairgap.audit(pl.DataFrame({"action_taken": [1]}), preset="hmda")


class TestRealTables:
    """One command on the file as published, against pandas or statsmodels on a cleaned copy."""

    def test_county_salaries(self, shared):
        path = shared / "data" / "county-salaries-2016.csv.gz"
        controls = ["Employee Position Title", "Assignment Category", "Date First Hired"]
        result = fairgap.audit(
            path,
            score="Current Annual Salary",
            sensitive="Gender=M",
            control=controls,
            linear=controls[2],
            features=[],
        )
        raw = pd.read_csv(path).dropna(subset="Gender")
        pay = raw["Current Annual Salary"].str.lstrip("$").astype(float)
        assert rates(result, "mean_score") == pytest.approx(
            pay.groupby(raw.Gender).mean().to_dict()
        )
        clean = pd.DataFrame(
            {
                "pay": pay,
                "female": (raw.Gender == "F").astype(float),
                "full": (raw[controls[1]] == "Fulltime-Regular").astype(float),
                "day": (pd.to_datetime(raw[controls[2]]) - pd.Timestamp(0)).dt.days,
            }
        )
        within = clean - clean.groupby(raw[controls[0]]).transform("mean")
        expected = smf.ols("pay ~ female + full + day", within).fit().params["female"]
        assert gap(result, "F", adjusted=True) == pytest.approx(expected)

    def test_police_stops(self, shared):
        path, race = shared / "data" / "nypd-stops-2020.csv.gz", "SUSPECT_RACE_DESCRIPTION"
        result = fairgap.audit(
            path,
            decision="FRISKED_FLAG",
            unfavorable="Y",
            sensitive=f"{race}=WHITE",
            missing="(null)",
            control="STOP_LOCATION_PRECINCT",
            categorical="STOP_LOCATION_PRECINCT",
            features=[],
        )
        clean = pd.read_csv(path, na_values="(null)").dropna(subset=race)
        clean["spared"] = (clean.FRISKED_FLAG == "N").astype(int)
        assert rates(result) == pytest.approx(clean.groupby(race).spared.mean().to_dict())
        model = smf.logit(f"spared ~ {race} + C(STOP_LOCATION_PRECINCT)", clean).fit(disp=0)
        black = clean[clean[race] == "BLACK"]
        as_if = [model.predict(black.assign(**{race: g})).mean() for g in ("BLACK", "WHITE")]
        frisked = gap(result, "BLACK", adjusted=True, measure="adverse_rate")
        assert frisked == pytest.approx(as_if[1] - as_if[0], abs=1e-4)

    @pytest.mark.slow
    def test_a_mortgage_lender(self, shared):
        path = shared / "data" / "hmda-2024-lender.csv.gz"
        result, clean = fairgap.audit(path, preset="hmda"), pd.read_csv(path)
        decided = clean[~clean.action_taken.isin([4, 5, 6])]
        race = decided.derived_race.mask(
            (decided.derived_ethnicity == "Joint") & (decided.derived_race == "White"), "Joint"
        ).mask(decided.derived_ethnicity == "Hispanic or Latino", "Hispanic or Latino")
        expected = decided.action_taken.isin([1, 2, 8]).groupby(race).mean()
        found = result.rates.filter(attribute="derived_race", subset="all", method="known")
        found = dict(found.filter(measure="selection_rate").select("group", "estimate").rows())
        found.pop("(rest)", None)
        assert found == pytest.approx(expected.drop("Race Not Available").to_dict())
        assert result.table["set_aside_rows"] == len(clean) - len(decided)

    def test_berkeley_admissions(self, shared):
        path = shared / "data" / "UCBAdmissions.csv"
        result = fairgap.audit(
            path, decision="Admit", favorable="Admitted", sensitive="Gender=Male", count="Freq"
        )
        counts = pd.read_csv(path).groupby(["Gender", "Admit"]).Freq.sum().unstack()
        assert rates(result) == pytest.approx((counts.Admitted / counts.sum(axis=1)).to_dict())
        found = result.comparisons.filter(pl.col("by").is_null(), contrast="difference")
        # The interval that the shared cases give for the 4,526 people.
        assert found.select("low", "high").row(0) == pytest.approx((-0.170, -0.113), abs=5e-4)
