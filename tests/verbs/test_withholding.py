"""No report gives away the outcome of a few people: not outright, and not by arithmetic."""

import io
import json
import re
import zipfile
from itertools import combinations, product

import docx
import numpy as np
import openpyxl
import polars as pl
import pytest

import fairgap
from fairgap.cli.app import run as run_command
from fairgap.core.numbers import Written, is_withheld
from fairgap.document.html import page
from fairgap.document.terminal import show
from fairgap.document.word.layout import word_file
from fairgap.document.workbook import workbook
from fairgap.metrics import by_group
from fairgap.verbs.fit.options import FitOptions
from fairgap.verbs.fit.run import run_fit
from tests.verbs.listing import VERBS, people, run

SALARY = 71_234.0


def staff(sex="F", race="b", job="chief", salary=SALARY, size=240):
    """The last person is the one to find."""
    random = np.random.default_rng(1)
    table = pl.DataFrame(
        {
            "sex": random.choice(["M", "F"], size),
            "race": random.choice(["w", "b", "a"], size, p=[0.5, 0.3, 0.2]),
            "job": random.choice(["clerk", "analyst", "manager", "driver"], size),
            "day": random.choice(["2024-03-31", "2024-06-30", "2024-09-30"], size),
        }
    )
    pay = random.normal(40_000, 3_000, size) - 3_000 * (table["sex"] == "F").to_numpy()
    planted = {"sex": sex, "race": race, "job": job, "salary": salary}
    planted["day"] = "2024-12-31" if job == "chief" else "2024-03-31"
    return pl.concat([table.with_columns(salary=pay), pl.DataFrame([planted])], how="diagonal")


def on_terminal(document, full=True):
    screen = io.StringIO()
    show(document, full, screen)
    return screen.getvalue()


def drawn_numbers(value):
    """Whatever a chart is given, from which all its geometry and labels come."""
    if isinstance(value, float):
        yield value
    elif isinstance(value, dict):
        yield from drawn_numbers(list(value.values()))
    elif isinstance(value, list | tuple | np.ndarray):
        for item in value:
            yield from drawn_numbers(item)
    elif hasattr(value, "__dataclass_fields__"):
        yield from drawn_numbers(vars(value))


def in_word(content):
    """Its text, and its pictures' descriptions."""
    return " ".join(docx.Document(io.BytesIO(content)).element.xpath("//w:t/text() | //@descr"))


def exact_figures(document):
    """The workbook's unrounded cells, and the charts' data."""
    book = openpyxl.load_workbook(io.BytesIO(workbook(document)))
    cells = [value for sheet in book for row in sheet.values for value in row]
    charts = [each.draw for each in (*document.exhibits, document.summary.chart) if each]
    figures = [float(cell) for cell in cells if isinstance(cell, int | float)]
    figures += drawn_numbers([chart.args for chart in charts if chart])
    return np.array([figure for figure in figures if np.isfinite(figure)])


def can_be_solved(table, figures):
    """Whether the last salary follows from the means, gaps and ratios among the `figures`."""
    pay = table["salary"].to_numpy()

    def is_shown(value):
        return np.isclose(np.abs(figures), abs(value), rtol=1e-10, atol=0).any()

    def splits(columns):
        keys = np.array(["|".join(row) for row in table.select(columns).rows()])
        return [keys == key for key in sorted(set(keys))]

    everyone = np.ones(len(pay), bool)
    slicings = [[everyone], splits(["job"]), splits(["day"])]
    equations = [rows / rows.sum() for each in slicings for rows in each]
    equations = [weights for weights in equations if is_shown(weights @ pay)]
    for columns, slices in product((["sex"], ["race"], ["sex", "race"]), slicings):
        groups = splits(columns)
        for pair in [*combinations(groups, 2), *((~group, group) for group in groups)]:
            pooled, total = np.zeros(len(pay)), 0
            for rows in slices:
                sides = [side & rows for side in pair if (side & rows).any()]
                means = [side / side.sum() for side in sides]
                equations += [mean for mean in means if is_shown(mean @ pay)]
                if len(sides) < 2:
                    continue
                weight = 1 / sum(1 / side.sum() for side in sides)
                pooled, total = pooled + weight * (means[0] - means[1]), total + weight
                equations += [means[0] - means[1]] * bool(is_shown((means[0] - means[1]) @ pay))
                for one, other in (means, means[::-1]):
                    ratio = (one @ pay) / (other @ pay)
                    if is_shown(ratio) or is_shown(1 - ratio):
                        equations.append(one - ratio * other)
            equations += [pooled / total] if total and is_shown(pooled @ pay / total) else []
    known, wanted = np.array(equations).T, np.eye(len(pay))[-1]
    return np.allclose(known @ np.linalg.lstsq(known, wanted)[0], wanted, atol=1e-7)


def _on(verb, columns, **settings):
    def result(table, **keywords):
        table = table.select("salary", "sex", *columns.split())
        return verb(table, **({"sensitive": "sex=M", "as_is": "salary"} | settings), **keywords)

    return result


_SCORE = {"score": "salary", "higher_is_better": True}
_BOTH = {"sensitive": ["sex=M", "race=w"], "intersect": True}
ON_SALARIES = {
    "pay": _on(fairgap.pay, "job", pay="salary", by="job"),
    "pay, crossed": _on(fairgap.pay, "job race", pay="salary", by="job", control="job", **_BOTH),
    "review": _on(fairgap.review, "job", job="pay", pay="salary", by="job", control="job"),
    "audit": _on(fairgap.audit, "job", **_SCORE, by="job"),
    "audit, crossed": _on(fairgap.audit, "job race", **_SCORE, by="job", **_BOTH),
    "explain": _on(fairgap.explain, "job", **_SCORE, by="job", control="job"),
    "monitor": _on(fairgap.monitor, "day", **_SCORE, date="day", every="quarter"),
    "scan": _on(fairgap.scan, "job race", **_SCORE),
    "by_group": lambda table, **keywords: by_group(
        "mean_score",
        None,
        table["salary"],
        sensitive_features=table["sex"],
        control_features=table["job"],
        **keywords,
    ),
}
PLANTED = {"a group of one": {"sex": "X", "job": "clerk"}, "a stratum of one": {}}
CASES = [case for case in product(ON_SALARIES, PLANTED) if case != ("scan", "a stratum of one")]


@pytest.mark.slow
@pytest.mark.parametrize(("verb", "planted"), CASES)
def test_one_salary_is_in_no_report_and_follows_from_no_figures(verb, planted):
    table = staff(**PLANTED[planted])
    result = ON_SALARIES[verb](table)
    document = result.document()
    figures = exact_figures(document)
    assert not np.isclose(figures, SALARY, atol=1).any()
    assert not can_be_solved(table, figures)
    texts = [on_terminal(document), on_terminal(document, full=False)]
    texts += [] if "crossed" in verb else [result.to_html()]
    texts += [in_word(word_file(document))] if verb == "review" else []
    assert all("withheld" in text and not re.search(r"71,?23\d", text) for text in texts)
    # The same search finds it where nothing is withheld, and the analyst's data has it.
    whole = ON_SALARIES[verb](table, min_cell=1) if verb == "review" else result
    assert can_be_solved(table, exact_figures(whole._describe(whole)))
    assert "71234" in json.dumps(result.to_dict()).replace("71233.99", "71234")


def test_one_person_in_an_intersection_of_large_groups_cannot_be_worked_out():
    table = staff(race="a", job="clerk")
    is_alike = (pl.col("sex") == "F") & (pl.col("race") == "a") & (pl.col("salary") != SALARY)
    table = table.filter(~is_alike)
    result = ON_SALARIES["audit, crossed"](table)
    assert not can_be_solved(table, exact_figures(result.document()))
    assert not any(map(is_withheld, shown(result).conclusions.filter(_WHOLE_SEX)["estimate"]))


_WHOLE_SEX = (pl.col("attribute") == "sex") & pl.col("by").is_null() & (pl.col("group") == "F")


def shown(result):
    return result.document().result


@pytest.mark.parametrize("planted", PLANTED)
@pytest.mark.parametrize("verb", ["pay, crossed", "audit, crossed", "monitor"])
def test_the_gap_between_large_groups_and_every_count_and_status_stay(verb, planted):
    result = ON_SALARIES[verb](staff(**PLANTED[planted]))
    report = shown(result)
    assert report.conclusions.filter(_WHOLE_SEX).equals(result.conclusions.filter(_WHOLE_SEX))
    assert report.comparisons["n"].equals(result.comparisons["n"])
    assert report.conclusions["status"].equals(result.conclusions["status"])


@pytest.mark.parametrize("verb", ["pay", "by_group"])
def test_a_min_cell_of_one_shows_everything_and_a_larger_one_withholds_more(verb):
    table = staff()
    everything = on_terminal(ON_SALARIES[verb](table, min_cell=1).document())
    assert "71,234" in everything and "withheld" not in everything
    gaps = shown(ON_SALARIES[verb](table, min_cell=50)).conclusions.drop_nulls("estimate")
    assert all(map(is_withheld, gaps.drop_nulls("by")["estimate"]))


def test_the_command_withholds_in_every_report_and_not_in_the_json(cli, tmp_path):
    staff(sex="X", job="clerk").write_csv(path := tmp_path / "staff.csv")
    flags = ["--pay", "salary", "--sensitive", "sex=M", "--by", "job", "--as-is", "salary"]
    page, word, book, data = (tmp_path / f"pay.{end}" for end in ("html", "docx", "xlsx", "json"))
    flags += ["--html", page, "--docx", word, "--xlsx", book, "--json", data]

    def has_salary(*more):
        run = cli("pay", path, *flags, *more)
        cells = [
            cell for sheet in openpyxl.load_workbook(book) for row in sheet.values for cell in row
        ]
        texts = run.out, page.read_text(encoding="utf-8"), str(cells), in_word(word.read_bytes())
        return [bool(re.search(r"71,?234", text)) for text in (*texts, data.read_text())]

    assert has_salary("--full") == [False, False, False, False, True]
    assert has_salary("--full", "--min-cell", "1") == [True] * 5


def with_two(outcome, unknown=0.0):
    table = people(size=600, unknown=unknown)
    return pl.concat([table, table.head(2).with_columns(group=pl.lit("X"), action=pl.lit(outcome))])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:These data cannot support")
@pytest.mark.parametrize("verb", [name for name in VERBS if VERBS[name].compares_groups])
def test_a_group_of_two_has_its_count_and_no_figure_in_any_verb(verb):
    table = with_two("denied")
    # Enough of them to be among the rows that are held out or hidden.
    table = pl.concat([table, table.tail(2)]) if VERBS[verb].draws else table
    result = run(verb, table.select("group", *VERBS[verb].columns.split()))
    rows = [
        row
        for exhibit in result.document().exhibits
        if not exhibit.name.startswith(("blanks", "unserved"))
        for row in exhibit.table.cells()
        if any(re.fullmatch(r"(group[:=] ?)?X( against A)?", cell.text) for cell in row[:2])
    ]
    figures = {cell.text for row in rows for cell in row if isinstance(cell.text, Written)}
    assert rows and figures <= set("01234")
    assert "withheld" in result.to_html()


@pytest.mark.parametrize("outcome", [{"favorable": "approved"}, {"unfavorable": "denied"}])
def test_an_audit_has_the_same_figures_whether_two_people_were_approved_or_not(outcome):
    def tables(decision):
        table = with_two(decision).select("group", "action")
        result = fairgap.audit(table, decision="action", sensitive="group=A", **outcome)
        return {
            exhibit.name: sorted([cell.text for cell in row] for row in exhibit.table.cells())
            for exhibit in result.document().exhibits
        }

    assert tables("denied") == tables("approved")


@pytest.mark.parametrize(
    "settings",
    [
        {"require": "selection_rate.ratio>=0.8"},
        {"preset": "ll144", "by": "region"},
        {"sensitive": "group=X", "control": "grade"},
    ],
)
def test_a_verdict_still_uses_a_group_whose_figures_are_withheld(settings):
    table = with_two("denied", unknown=0.1).select("group", "action", "region", "grade")
    settings = {"decision": "action", "favorable": "approved", "sensitive": "group"} | settings
    result = fairgap.audit(table, **settings)
    report = shown(result)
    assert report.findings[0].facts.get("verdict") == result.verdict
    assert report.requirements["verdict"].equals(result.requirements["verdict"])
    assert all(map(is_withheld, report.rates.filter(pl.col("n") != 0, group="X")["estimate"]))
    assert "withheld" in result.to_html()


def test_a_funnel_withholds_how_many_of_a_small_group_reached_a_stage():
    passed = pl.col("action") == "approved"
    table = with_two("approved").select(
        "group", screen=passed, hired=pl.when(passed).then(pl.col("truth") == "approved")
    )
    result = fairgap.audit(table, stage=["screen", "hired"], sensitive="group")
    reached = dict(shown(result).impact.filter(group="X").select("outcome", "n").rows())
    assert reached["screen"] == 2 and is_withheld(reached["hired"])
    assert "withheld" in result.to_html()


@pytest.mark.parametrize("job", ["chief", "actuary"])
def test_a_level_of_one_person_has_no_coefficient_and_is_no_baseline(job):
    result = _on(fairgap.explain, "job", **_SCORE, control="job")(staff(job=job))
    terms = dict(shown(result).coefficients.select("term", "estimate").rows())
    hidden = {term for term, estimate in terms.items() if is_withheld(estimate)}
    jobs = {term for term in terms if term.startswith("job=")}
    assert "Intercept" in hidden and "sex=F" not in hidden
    assert hidden >= jobs if job == "actuary" else "job=chief" in hidden and len(hidden & jobs) == 2


def test_no_caution_says_that_two_people_fared_alike():
    table = with_two("denied").select("group", "action", "grade")
    result = fairgap.explain(
        table, decision="action", favorable="approved", sensitive="group", control="grade"
    )
    assert result.finding("separation").facts["groups"] == ["X"]
    assert shown(result).finding("separation") is None


def test_a_study_recommends_without_quoting_a_gap_that_is_withheld():
    table = people(size=400).select("group", "action", "grade")
    study = {"treatments": "simple", "models": "logistic", "splits": 2, "jobs": 1, "min_cell": 999}
    result = fairgap.compare(
        table, target="action", favorable="approved", sensitive="group", **study
    )
    assert re.search(r"\d", result.findings[0].text)
    assert not re.search(r"\d", result.document().summary.conclusion.text)


def test_a_row_that_moves_the_gap_is_named_without_how_far():
    result = _on(fairgap.explain, "race", **_SCORE, control="race")(staff(salary=171_234.0))
    report = shown(result)
    assert report.influential["row"][0] == 241
    assert is_withheld(report.influential["gap_without"][0])
    assert re.findall(r"\d+", report.finding("influential_row").text) == ["241"]


def test_the_cost_of_raises_for_one_person_is_withheld(tmp_path):
    table = staff(sex="X", job="clerk", salary=31_234.0).filter(pl.col("sex") != "F")
    pay = _on(fairgap.pay, "job", pay="salary", control="job", by="job")
    result = pay(table, raises=tmp_path / "raises.csv")
    document, costs = result.document(), [result.remedy.cost, result.remedy.equal_cost]
    assert result.remedy.raised == 1
    for cost in costs:
        assert not np.isclose(exact_figures(document), cost).any()
        assert f"{cost:,.0f}" not in on_terminal(document)
    assert "31234" in (tmp_path / "raises.csv").read_text()


def tables_of(document):
    return {
        exhibit.name.removeprefix("pay:"): [
            [cell.text for cell in row] for row in exhibit.table.cells()
        ]
        for exhibit in document.exhibits
    }


def planned(verb, table, tmp_path):
    settings = {"raises": tmp_path / "r.csv", "control": "job"} if verb == "pay" else {}
    return ON_SALARIES[verb](table, **settings)


def with_two_chiefs():
    table = staff(size=600)
    return pl.concat([table.tail(1).with_columns(sex=pl.lit("M"), salary=99_000.0), table])


@pytest.mark.parametrize("verb", ["pay", "review"])
@pytest.mark.parametrize("others", ["M", "MF"])
def test_no_report_says_whether_a_group_of_one_is_raised(verb, others, tmp_path):
    def plan(salary):
        table = staff(sex="X", job="clerk", salary=salary)
        document = planned(
            verb, table.filter(pl.col("sex").is_in([*others, "X"])), tmp_path
        ).document()
        text = " ".join(on_terminal(document).split())
        assert not re.search(r"\b(cost|or|largest is) withheld|gap for X is not clear", text)
        tables = {name: rows for name, rows in tables_of(document).items() if "raises" in name}
        return tables, re.findall(r"(?:The raises, for|No group large).*?not shown", text)

    tables, sentences = plan(31_234.0)
    assert sentences and (tables, sentences) == plan(SALARY)
    assert [row[0] for row in tables.get("raises", [])] == list(others[1:])


@pytest.mark.parametrize("verb", ["pay", "review"])
def test_a_lone_pair_is_not_shown_as_raised_and_the_equal_raise_is_for_the_whole_gap(
    verb, tmp_path
):
    result = planned(verb, with_two_chiefs(), tmp_path)
    remedy = (result if verb == "pay" else result.analyses["pay"]).remedy
    document = result.document()
    tables = tables_of(document)
    raised = {row[0]: row[1] for row in tables["raises:categories"]}
    assert raised["chief"] == "withheld" and list(raised.values()).count("withheld") == 2
    assert remedy.category_gaps and remedy.groups[0].equal_share < 0.01
    assert tables["raises"][0][-1] == f"{np.expm1(-remedy.gap_before):.1%}"
    # What the categories' equal raises leave is the pair's gap, times a known weight.
    assert not _has(exact_figures(document), remedy.groups[0].equal_share)
    assert {row[-1] for row in tables["raises:categories"]} == {"withheld"}


def test_a_lone_pair_takes_two_categories_along_since_one_would_leave_its_total():
    table = with_two_chiefs()
    result = ON_SALARIES["pay"](table, control="job")
    gaps = shown(result).conclusions.filter(adjusted=True).drop_nulls("by")
    assert sum(not is_withheld(gap) for gap in gaps["estimate"]) == 2
    assert not can_be_solved(table, exact_figures(result.document()))


@pytest.mark.parametrize(("reference", "side"), [("M", "lower"), ("F", "higher")])
def test_page_one_gives_the_side_of_a_withheld_gap_and_why_it_has_no_figure(reference, side):
    table = with_two_chiefs().filter(pl.col("job").is_in(["chief", "clerk", "driver"]))
    settings = {"pay": "salary", "by": "job", "control": "job", "sensitive": f"sex={reference}"}
    summary = _on(fairgap.review, "job", job="pay", **settings)(table).document().summary
    claims = [row[2] for row in summary.table.table.cells() if row[0].text == "Categories"]
    assert claims and all(claim.text.endswith(side) for claim in claims)
    assert all("withheld" in claim.detail and "few people" in claim.detail for claim in claims)


def test_an_imputation_names_neither_the_highest_value_nor_the_lowest():
    blanked = pl.when(pl.int_range(pl.len()) % 7 > 0).then(pl.col("salary").round())
    table = staff().select("sex", "race", salary=blanked)
    result = fairgap.diagnose_imputer(table, sensitive="sex", as_is="salary")
    ends = [f"{end:.0f}" for end in (table["salary"].min(), SALARY)]
    assert all(end in str(result.distributions["bin"].to_list()) for end in ends)
    assert not any(end in on_terminal(result.document()) for end in ends)
    assert shown(result).distributions["observed"].sum() == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:These data cannot support")
def test_no_report_or_model_file_quotes_a_skipped_line_or_a_full_path(tmp_path):
    folder = tmp_path / "secret-folder"
    folder.mkdir()
    rows = people(size=600).select("group", "action", "grade", "salary").write_csv()
    (folder / "t.csv").write_text(f"Kept for Zebedee Quill\n{rows}Note: Zebedee Quill is ill\n")
    outputs = {name: str(folder / f"out.{name}") for name in ("html", "docx", "xlsx", "json")}
    flags = [word for name, path in outputs.items() for word in (f"--{name}", path)]
    flags += [str(folder / "t.csv"), "--sensitive", "group=A"]
    model = ["--target", "action", "--favorable", "approved", "--out", str(folder / "m.fairgap")]
    model += ["--estimator", "logistic", "--group-estimator", "logistic", "--bound", "0.5"]
    raises = ["--pay", "salary", "--control", "grade", "--raises", str(folder / "raises.csv")]
    for words in (["pay", *raises], ["fit", *model]):
        assert run_command([*words, *flags]) == 0
        for path in (*folder.glob("out.*"), *folder.glob("*.fairgap")):
            content = path.read_bytes()
            if zipfile.is_zipfile(path):
                with zipfile.ZipFile(path) as archive:
                    content = b"".join(map(archive.read, archive.namelist()))
            assert b"Zebedee" not in content and b"secret-folder" not in content, path.name


def _last(column, value):
    return pl.when(pl.col("salary") == SALARY).then(pl.lit(value)).otherwise(column).alias(column)


def _has(figures, value):
    return np.isclose(np.abs(figures), abs(value), rtol=1e-9, atol=0).any()


@pytest.mark.parametrize("verb", ["pay", "audit", "explain"])
@pytest.mark.parametrize("sensitive", [["sex=M", "race=w"], ["race=w"]])
@pytest.mark.slow
def test_one_person_of_unknown_group_cannot_be_worked_out(verb, sensitive):
    table = staff(job="clerk").with_columns(_last("race", None))
    outcome = {"pay": "salary"} if verb == "pay" else _SCORE
    settings = {"sensitive": sensitive, "control": "job", **outcome}
    result = _on(getattr(fairgap, verb), "race job", **settings)(table)
    document = result.document()
    figures, report = exact_figures(document), document.result
    assert not can_be_solved(table.fill_null("unknown"), figures)
    robust = result.comparisons.filter(attribute="race", method="robust")
    moved = [*robust["estimate"].drop_nulls(), *robust["rate"].drop_nulls()]
    moved += [*result.bounds["lowest"].drop_nulls()] if verb == "audit" else []
    known = result.comparisons.filter(method="known").select("estimate", "rate").to_numpy()
    assert moved and not any(_has(figures, value) and not _has(known, value) for value in moved)
    assert "Allowing for them" not in on_terminal(document)
    # Only the smallest race's mean goes, and only where the sexes give the total.
    gone = {
        (gap["group"], gap["measure"], gap["adjusted"])
        for gap in report.conclusions.to_dicts()
        if is_withheld(gap["estimate"])
    }
    assert gone == ({("a", "mean_score", False)} if len(sensitive) > 1 else set())


@pytest.mark.parametrize("verb", ["pay", "audit"])
@pytest.mark.parametrize("drivers", [1, 4, 5])
def test_an_adjusted_gap_that_rests_on_a_few_peers_is_withheld(verb, drivers, tmp_path):
    is_woman = pl.col("sex") == "F"
    job = pl.when(is_woman & (is_woman.cum_sum() > drivers)).then(pl.lit("carer"))
    table = staff().with_columns(job=job.otherwise(pl.lit("driver")))
    settings = {"pay": "salary", "raises": tmp_path / "r.csv"} if verb == "pay" else _SCORE
    result = _on(getattr(fairgap, verb), "job", control="job", **settings)(table)
    assert result.finding("few_peers").facts["people"] == drivers
    figures = [*shown(result).comparisons.filter("adjusted")["estimate"]]
    if verb == "pay":
        report = shown(result)
        figures += [*report.coefficients["estimate"], *report.decomposition["estimate"]]
        figures += [group.equal_share for group in report.remedy.groups]
    assert set(map(is_withheld, figures)) == {drivers < 5}
    assert not any(map(is_withheld, shown(result).comparisons.filter(adjusted=False)["estimate"]))


def test_the_bonus_of_one_person_with_no_salary_does_not_follow_from_total_pay():
    table = staff().with_columns(_last("salary", None), bonus=pl.col("salary") % 977)
    pay = _on(fairgap.pay, "bonus", pay="salary", bonus="bonus", preset="eu", without="categories")
    document = pay(table).document()
    figures, women = exact_figures(document), table.filter(sex="F")
    assert _has(figures, women["bonus"].mean()) and _has(figures, women["salary"].median())
    assert _has(figures, (women["salary"] + women["bonus"]).mean())
    basic, men = women["salary"].mean(), table.filter(sex="M")["salary"].mean()
    assert not any(_has(figures, value) for value in (basic, basic - men, 1 - basic / men))
    assert "Mean salary is" not in " ".join(on_terminal(document).split())


@pytest.mark.parametrize("verb", ["explain", "audit"])
def test_no_gap_is_shown_both_with_and_without_one_row_that_has_a_blank(verb):
    table = staff(job="clerk").with_columns(years=pl.int_range(pl.len()) % 9)
    table = table.with_columns(_last("years", None))
    settings = {"control": "years", "blanks": "impute"} if verb == "explain" else {}
    run_verb = _on(getattr(fairgap, verb), "years", **_SCORE, **settings)
    result = run_verb(table)
    dropped = run_verb(table.drop_nulls()).conclusions.filter(adjusted=verb == "explain")
    gap, document = dropped["estimate"][0], result.document()
    assert f"{abs(gap):,.0f}" in on_terminal(result._describe(result))
    assert not _has(exact_figures(document), gap)
    assert f"{abs(gap):,.0f}" not in on_terminal(document)


def test_a_category_keeps_its_gap_if_another_can_go_and_a_withheld_flag_is_not_told():
    sizes = {"sales": (5, 6), "support": (7, 2), "engineer": (1, 11), "manager": (1, 4)}
    rows = [
        {"job": job, "sex": sex, "salary": 40_000.0 + 9_000 * (sex == "M") + 130 * number}
        for job, both in sizes.items()
        for sex, size in zip("FM", both, strict=True)
        for number in range(size)
    ]
    result = ON_SALARIES["pay"](pl.DataFrame(rows))
    document = result.document()
    [table] = (each.table for each in document.exhibits if each.name.startswith("categories"))
    flags = {row[0].text: row[2].text for row in table.cells()}
    assert flags == dict.fromkeys(sizes, "withheld") | {"sales": "flagged"}
    told = document.result.finding("categories_flagged")
    assert told.facts["slices"] == ["sales"] and "engineer" not in told.text
    assert "subtraction" in document.result.finding("withheld").text


_STUDY = {"treatments": "simple", "models": "logistic", "splits": 2, "jobs": 1}
_TARGET = {"target": "action", "favorable": "approved", "sensitive": "sex=M"}
_LOGISTIC = {"estimator": "logistic", "group_estimator": "logistic", "bound": 0.5}
WITH_A_SALARY_COLUMN = {
    "impute": lambda table: fairgap.diagnose_imputer(table, sensitive="sex=M", as_is="salary"),
    "compare": lambda table: fairgap.compare(table, **_TARGET, **_STUDY, as_is="salary"),
    "fit": lambda table: (
        run_fit(table, FitOptions.from_keywords(_TARGET | _LOGISTIC | {"as_is": "salary"})).result_
    ),
    "alternatives": lambda table: fairgap.alternatives(
        table.drop_nulls("salary").with_columns(other=pl.col("salary") % 977),
        **{"score": ["salary", "other"], "truth": "action", "favorable": "approved"},
        **{"rate": 0.5, "sensitive": "sex=M", "as_is": "salary"},
    ),
    "audit_model": lambda table: fairgap.audit_model(
        lambda rows: np.nan_to_num(np.asarray(rows["salary"], float), nan=30_000) > 38_000,
        table,
        **{"features": ["salary"], "draws": 20, "sensitive": "sex=M", "as_is": "salary"},
    ),
    "proxy": lambda table: VERBS["proxy"].run(table.with_columns(region=pl.lit("north"))),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:These data cannot support")
@pytest.mark.parametrize("sex", ["X", "F", None])
@pytest.mark.parametrize("verb", WITH_A_SALARY_COLUMN)
def test_one_salary_among_the_other_columns_is_in_no_report(verb, sex):
    number = pl.int_range(pl.len())
    table = staff(job="clerk").select(
        _last("sex", sex),
        "job",
        salary=pl.when(number % 7 > 0).then(pl.col("salary").round()),
        action=pl.when(number % 3 > 0).then(pl.lit("approved")).otherwise(pl.lit("denied")),
    )
    document = WITH_A_SALARY_COLUMN[verb](table).document()
    assert not np.isclose(exact_figures(document), SALARY, atol=1).any()
    texts = on_terminal(document) + page(document) + in_word(word_file(document))
    assert not re.search(r"\b71,?23\d\b|7\.123e", texts)
