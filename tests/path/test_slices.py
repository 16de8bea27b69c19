"""Any slice gets every method, bounds, a tipping point and a verdict."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from pytest import approx

from fairgap.analysis.conclusion import conclude
from fairgap.analysis.groups.bounds import sensitivity_frame
from fairgap.analysis.groups.rows import row_memberships
from fairgap.analysis.reading import scan
from fairgap.analysis.verdict.judging import judge
from fairgap.analysis.verdict.options import VerdictOptions
from fairgap.measures.comparison import gap_frame
from fairgap.measures.tally import BY_BLANKS, Slices
from fairgap.membership.robust import estimate_groups

ROLES = {"decision": "d", "sensitive": "group=a", "by": "job", "features": "x"}


def gap_of(rows, column):
    rates = dict(rows.group_by(column).agg(pl.mean("d")).rows())
    return rates["b"] - rates["a"]


@pytest.fixture(scope="module")
def jobs(read, staff):
    data, attribute = read(staff, **ROLES)
    return data, attribute, {part.slice: part for part in attribute.split(data.slices("job"))}


def test_each_stratum_has_the_known_gap_and_a_robust_one_that_holds_the_truth(jobs, staff):
    data, _, parts = jobs
    assert len(parts) == 3
    for job, part in parts.items():
        rows = staff.filter(job=job)
        known, robust = (each.gap("b") for each in part.comparisons([data.reported_measure], 0.95))
        assert part.unknown_rows == rows["group"].null_count()
        assert known.estimate == approx(gap_of(rows, "group"))
        assert robust.low < gap_of(rows, "true_group") < robust.high
        assert known.low > gap_of(rows, "true_group")


def test_a_stratum_is_bounded_as_if_it_were_the_whole_table(jobs, staff, read):
    data, _, parts = jobs
    _, alone = read(staff.filter(job="nurse"), decision="d", sensitive="group=a", features="x")
    [found, expected] = (
        sensitivity_frame([each], [data.reported_measure], 0.95)
        .filter(group="b")
        .row(0, named=True)
        for each in (parts["nurse"], alone)
    )
    assert (found["by"], found["slice"], found["can_reverse"]) == ("job", "nurse", True)
    assert [found["lowest"], found["highest"]] == approx([expected["lowest"], expected["highest"]])
    assert found["tipping_odds"] == approx(expected["tipping_odds"], rel=0.25)


def test_the_default_verdict_in_a_stratum_is_not_fooled_by_the_known_rows(jobs):
    driver, wanted = jobs[2]["driver"], "selection_rate.ratio>=0.8"
    [known] = judge([driver], VerdictOptions(require=wanted, method="known"), 0.95)
    [default] = judge([driver], VerdictOptions(require=wanted), 0.95)
    assert (known.status, default.status, default.slice) == ("pass", "undecided", "driver")
    assert default.low < default.lowest < default.highest < default.high


def change(attribute, measure):
    """Each robust gap less the known one, as a comparison."""
    source = {"difference": attribute.change_from_known(measure, 0.95)}
    return replace(attribute.compare(measure, 0.95), source=source)


def test_summed_cells_and_single_rows_give_the_same_strata(jobs, staff, read):
    data, _, parts = jobs
    rows, by_row = read(staff, each_row=True, **ROLES)
    for part in by_row.split(rows.slices("job")):
        found, expected = (
            gap_frame(
                [
                    *each.comparisons([data.reported_measure], 0.95),
                    change(each, data.reported_measure),
                ]
            )
            for each in (part, parts[part.slice])
        )
        for name in ("estimate", "se", "low"):
            assert found[name].to_numpy() == approx(expected[name].to_numpy())


def test_any_rows_make_a_slice_even_beyond_the_sample(staff, read, monkeypatch):
    monkeypatch.setattr(scan, "FEWEST_SAMPLE_ROWS", 100)
    monkeypatch.setattr(scan, "SAMPLE_ROWS", 1_000)
    data, attribute = read(staff, each_row=True, **ROLES)
    [high] = attribute.split(Slices("x", ["high"], np.where(staff["x"] > -0.5, 0, -1)))
    gap = high.compare(data.reported_measure, 0.95, "robust").gap("b")
    assert gap.low < gap_of(staff.filter(pl.col("x") > -0.5), "true_group") < gap.high
    is_known = staff["group"].is_not_null().to_numpy()
    strongest = attribute.robust.membership.matrix[is_known, :2].argmax(axis=1)
    assert (
        np.take(attribute.main.names, strongest).tolist() == staff["group"].drop_nulls().to_list()
    )


def test_subsets_are_bounded_like_strata(staff, read):
    holed = staff.with_columns(pl.when(pl.col("w") < 1.5).then("x"))
    data, attribute = read(holed, **ROLES)
    frame = sensitivity_frame(attribute.split(BY_BLANKS), [data.reported_measure], 0.95).filter(
        group="b"
    )
    assert frame["slice"].to_list() == ["complete", "incomplete"]
    rows = holed.filter(pl.col("x").is_null())
    worst = pl.col("group").fill_null(pl.when("d").then(pl.lit("a")).otherwise(pl.lit("b")))
    assert frame["lowest"][1] == approx(gap_of(rows.with_columns(worst), "group"))


def test_with_no_group_unknown_in_a_stratum_every_method_is_the_known_one(staff, read):
    filled = pl.when(job="nurse").then("true_group").otherwise("group").alias("group")
    data, attribute = read(staff.with_columns(filled), ["median_score"], score="pay", **ROLES)
    [nurse] = (part for part in attribute.split(data.slices("job")) if part.slice == "nurse")
    frame = gap_frame(nurse.comparisons(data.measures, 0.95))
    known, robust = (frame.filter(method=name).drop("method") for name in ("known", "robust"))
    assert known.height == 12
    assert robust.equals(known)


def test_with_no_group_unknown_the_robust_matrix_is_the_known_one(staff, read):
    data, attribute = read(staff, each_row=True, **ROLES | {"sensitive": "true_group"})
    assert list(attribute.memberships) == ["known"]
    codes, names = attribute.known.codes, attribute.main.names
    found = estimate_groups(staff.select("x"), data.tally.outcomes, codes, names, attribute="g")
    assert found.membership == approx(attribute.main.matrix[:, :2])


def test_a_group_with_no_known_row_in_a_stratum_gets_no_figure_from_the_model(staff, read):
    hidden = pl.when((pl.col("job") != "nurse") | (pl.col("group") == "a")).then("group")
    data, attribute = read(staff.with_columns(hidden), **ROLES)
    [nurse] = (part for part in attribute.split(data.slices("job")) if part.slice == "nurse")
    frame = gap_frame(nurse.comparisons([data.reported_measure], 0.95))
    assert set(frame["group"]) == {"(rest)"}
    assert frame["estimate"].is_null().all()


def test_the_methods_disagree_only_when_the_blanks_are_not_random(jobs, staff, read):
    data, attribute, _ = jobs
    at_random = pl.when(pl.int_range(pl.len()) % 3 > 0).then("true_group").alias("group")
    _, innocent = read(staff.with_columns(at_random), **ROLES)
    differ = [
        [
            c.gap.group
            for c in conclude(each.comparisons([data.reported_measure], 0.999))
            if c.methods_differ
        ]
        for each in (attribute, innocent)
    ]
    known, robust = (
        each.gap("b").estimate for each in attribute.comparisons([data.reported_measure], 0.95)
    )
    assert change(attribute, data.reported_measure).gap("b").estimate == approx(robust - known)
    assert differ == [["b"], []]


def test_rows_in_memory_get_the_figures_of_the_streaming_path(staff, read):
    data, attribute = read(staff, each_row=True, decision="d", sensitive="group=a", features="x")
    groups = replace(attribute.groups, codes=attribute.known.codes)
    memberships, _ = row_memberships(groups, staff.select("x"), data.tally)
    found = gap_frame(each.compare(data.reported_measure) for each in memberships)
    assert found.equals(gap_frame(attribute.comparisons([data.reported_measure], 0.95)))
