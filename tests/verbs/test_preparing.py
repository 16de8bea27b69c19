"""--join and --compute give every verb what a table that was prepared beforehand gives it."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fairgap
from tests.verbs import listing
from tests.verbs.listing import VERBS, run, table_for

NUMBERS = ("grade", "salary", "today", "candidate")


# `by_group` takes arrays, and reads no table.
@pytest.mark.slow
@pytest.mark.parametrize("verb", [verb for verb in VERBS if verb != "by_group"])
def test_a_joined_and_computed_run_equals_that_on_the_prepared_table(verb, tmp_path, monkeypatch):
    whole = table_for(verb, unknown=0.1, size=600)
    if verb in ("compare", "impute", "audit_model"):
        whole = listing._with_blanks(whole)
        monkeypatch.setattr(listing, "_with_blanks", lambda table: table)
    if verb == "proxy":
        whole = whole.with_columns(grade=2.0)
    numbers = [name for name in NUMBERS if name in whole.columns]
    parts = whole.with_columns(
        pl.col(numbers).mul(2).name.prefix("twice_"), id=pl.int_range(pl.len())
    ).drop(numbers)
    others = [name for name in parts.columns if name != "id"]
    # All that the verb reads is joined, from a file in another order with a row that none takes.
    spare = parts[:1].with_columns(id=pl.lit(-1, pl.Int64))
    pl.concat([parts.reverse(), spare]).write_csv(tmp_path / "other.csv")
    prepared = parts.select("id", *others).hstack(whole.select(numbers))

    found = run(
        verb,
        parts.select("id"),
        join=f"{tmp_path / 'other.csv'} on id",
        compute={name: f"twice_{name}/2" for name in numbers},
        **_ignoring(verb, numbers),
    )
    expected = run(verb, prepared, **_ignoring(verb, numbers))

    frames = {name: v for name, v in vars(expected).items() if isinstance(v, pl.DataFrame)}
    assert "joined" in {finding.code for finding in listing.measuring(found).findings}
    assert any(map(len, frames.values()))
    for name, frame in frames.items():
        own = getattr(found, name)
        if name == "column_types":
            # It also lists the inputs of the formulas.
            own = own.filter(~pl.col("column").str.starts_with("twice_"))
        if (verb, name) == ("proxy", "_table"):
            # It is the frame that was given, with the probabilities.
            frame = frame.drop(*others, *numbers)
        assert_frame_equal(own, frame)


def test_a_model_gets_computed_features_in_the_kind_of_frame_that_was_given():
    table = table_for("audit_model", size=200).to_pandas()
    seen = []

    def model(rows):
        seen.append(rows)
        return rows["half"] > 1

    fairgap.audit_model(
        model, table, features=["salary", "half"], compute="half=grade/2", sensitive="group=A"
    )
    assert seen[0].equals(table.assign(half=table["grade"] / 2)[["salary", "half"]])


def _ignoring(verb, numbers):
    """The inputs of a computed outcome are no features, which a prepared table cannot know."""
    if verb in ("proxy", "audit_model"):
        return {}
    return {
        "ignore": ["id", *(f"twice_{name}" for name in numbers), *["salary"] * (verb == "impute")]
    }
