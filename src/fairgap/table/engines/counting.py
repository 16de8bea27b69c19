"""Let the engine count what an audit counts. Its cells come back as a table of counts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, count, note
from fairgap.core.words import listed
from fairgap.table.columns.blanks import is_non_answer
from fairgap.table.doubts.rows import COUNT_NAME, PERSON_NAME
from fairgap.table.engines.grouping import ByBins, ByBlank, ByCuts, Grouping
from fairgap.table.engines.planning import groupings_for, layout_columns
from fairgap.table.engines.remote import Remote
from fairgap.table.roles import IS_SAMPLED, PEOPLE, SAMPLED, Opening, Roles
from fairgap.table.table import Table

# With any of these, no figure can be summed from cells.
_NO_SUMS = ("cluster", "proxy", "explain")
# A shorter table with whole numbers may be one of counts, and only its rows show that.
_FEW_ROWS = 1_000
_MOST_FAR_ROWS = 10


def from_cells_alone(opening: Opening, remote: Remote) -> Opening | None:
    """The table as the engine counts it, if its rows could add nothing to that."""
    first = remote.table_of(remote.fetch(remote.rows.limit(1)))
    try:
        table, roles = replace(opening, stored=first).assign()
    except InputError:
        return None
    groupings = groupings_for(remote, table, roles, first.collect())
    are_people = any(PERSON_NAME.fullmatch(n) or COUNT_NAME.fullmatch(n) for n in remote.names)
    if groupings is None or are_people or _has_cut_groups(roles, groupings):
        return None
    if (cells := _cells(remote, groupings)) is None:
        return None
    counted = remote.table_of(cells)
    if _needs_rows(*replace(opening, stored=counted).assign(), remote):
        return None
    if roles.features:
        text = "Only counts left the engine. The other columns have no blanks, and were not read."
        counted = replace(counted, notes=(*counted.notes, note("engine_cells", text)))
    if remote.size <= remote.most_rows:
        rows = cells[np.repeat(np.arange(cells.height), cells[PEOPLE])].drop(PEOPLE)
        return replace(opening, stored=replace(remote.table_of(rows), notes=counted.notes))
    return replace(opening, stored=counted, options=replace(opening.options, count=PEOPLE))


def with_the_rest(
    opening: Opening, table: Table, roles: Roles, flags: Sequence[str]
) -> tuple[Table, Roles]:
    """A sample's rows, and then cells for all the others. Or the sample alone, if that cannot be.

    `table` and `roles` are the `opening`'s under the `flags`.
    """
    remote, sample = opening.stored.origin, opening.stored.collect()
    has_no_sums = any(map(roles.columns, _NO_SUMS)) or (roles.weight and roles.score)
    # Local Law 144 counts those above the median score.
    has_no_sums = has_no_sums or (roles.options.preset == "ll144" and roles.score)
    groupings = None if has_no_sums else groupings_for(remote, table, roles, sample)
    cells = None if groupings is None else _cells(remote, groupings)
    if groupings is None or cells is None:
        return table, roles
    sample, rest = _without(cells, sample, groupings)
    marked = [
        sample.with_columns(pl.lit(1, pl.Int64).alias(PEOPLE), pl.lit(True).alias(IS_SAMPLED)),
        rest.with_columns(pl.lit(False).alias(IS_SAMPLED)),
    ]
    rows = pl.concat(marked, how="diagonal_relaxed")
    stored = replace(
        opening.stored,
        rows=rows.with_columns(**layout_columns(remote, roles, sample)).lazy(),
        notes=(*_without_sample_note(opening.stored), _note(remote, sample.height, roles)),
        row_names=(*opening.stored.row_names, IS_SAMPLED),
        rows_left_out=remote.empty.rows_left_out,
        origin=None,
        name=remote.empty.name,
    )
    options = replace(opening.options, count=PEOPLE)
    whole, roles = replace(opening, stored=stored, options=options).assign(flags)
    settled = [finding for finding in table.notes if "applied" in finding.facts]
    whole = replace(whole, notes=(*whole.notes, *settled))
    return whole, replace(roles, named={**roles.named, SAMPLED: (IS_SAMPLED,)})


def with_far_values(sample: Table, counted: Table, score: str) -> Table:
    """The sample, and rows for the scores beyond its range. A code such as 9999999 may be rare."""
    rows, cells = sample.collect(), counted.collect()
    seen, amounts = sample.amounts(rows[score]), counted.amounts(cells[score])
    is_far = (amounts < np.nanmin(seen, initial=np.inf)) | (
        amounts > np.nanmax(seen, initial=-np.inf)
    )
    times = np.minimum(cells[PEOPLE].to_numpy(), _MOST_FAR_ROWS) * is_far
    far = cells[rows.columns][np.repeat(np.arange(len(cells)), times)]
    return replace(sample, rows=pl.concat([rows, far], how="vertical_relaxed").lazy())


def _without_sample_note(table: Table) -> Iterator[Finding]:
    return (finding for finding in table.notes if finding.code != "engine_sample")


def _note(remote: Remote, rows: int, roles: Roles) -> Finding:
    served = ["Little's test", *["gaps among comparable people"] * bool(roles.controls)]
    served += ["medians and rankings"] * bool(roles.score)
    text = (
        f"The engine counted all {remote.size:,} rows. A seeded sample of {count(rows, 'row')} "
        f"serves for {listed([*served, 'what allowing for unknown groups changes'])}. Those "
        "intervals are wider than all the rows would give."
    )
    flags = ["--fetch-rows", str(remote.size)]
    return note("engine_sample", text, rows=rows, of=remote.size, flags=flags).at("reading")


def _has_cut_groups(roles: Roles, groupings: Mapping[str, Grouping]) -> bool:
    """A code such as 999 among ages shows only in rows."""
    names = (*roles.columns("sensitive"), *roles.uncut)
    return any(isinstance(groupings.get(name), ByCuts) for name in names)


def _needs_rows(table: Table, roles: Roles, remote: Remote) -> bool:
    """The features' values matter if some are blank, or if they may tell of unknown groups."""
    if not (features := [name for name in roles.features if name != PEOPLE]):
        return False
    cells = table.collect()
    if remote.size <= _FEW_ROWS and any(cells[name].dtype.is_integer() for name in features):
        return True
    if any(table.blank_cells(cells, name).any() for name in features):
        return True
    labels = (table.labels(cells[name].unique()) for name in roles.columns("sensitive"))
    return any(_may_be_unknown(label) for column in labels for label in column)


def _may_be_unknown(label: str | None) -> bool:
    with suppress(TypeError, ValueError):
        return not 0 <= float(str(label)) <= 2
    return label is None or is_non_answer(label)


def _cells(remote: Remote, groupings: Mapping[str, Grouping]) -> pl.DataFrame | None:
    """An example of each column in each cell, its people, and the sums of a column in bins."""
    sums = {}
    for name, grouping in groupings.items():
        if isinstance(grouping, ByBins):
            cells = remote.rows[remote.names[name]].cast("float64")
            above = cells - grouping.low
            sums = {"first": above.sum(), "second": (above * above).sum()}
            sums |= {"least": cells.min(), "most": cells.max()}
    if (grouped := remote.grouped(groupings, **sums)) is None:
        return None
    counted, labels = grouped
    columns = []
    for name, grouping in groupings.items():
        keys = [counted[label] for label in labels[name]]
        example = keys[-1]
        if isinstance(grouping, ByBins):
            example = counted["least"]
        elif isinstance(grouping, ByBlank):
            blank = remote.typed(name, keys[1] if len(keys) > 1 else pl.Series([None]))
            filler = pl.Series([grouping.filler], dtype=blank.dtype)
            example = blank.zip_with(keys[0].cast(pl.Boolean), filler)
        columns.append(remote.typed(name, example))
    extras = (counted[label].cast(pl.Float64).alias(f"({label})") for label in sums)
    return pl.DataFrame([*columns, counted["people"].cast(pl.Int64).alias(PEOPLE), *extras])


def _without(
    cells: pl.DataFrame, sample: pl.DataFrame, groupings: Mapping[str, Grouping]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Take the sample's rows out of their cells. One that the engine did not count is dropped."""
    ours, theirs = (
        pl.DataFrame(
            [
                way.local(rows[name]).alias(str(place))
                for place, (name, way) in enumerate(groupings.items())
            ]
        )
        for rows in (sample, cells)
    )
    numbered = theirs.with_row_index("cell").unique(theirs.columns, keep="first")
    cell = ours.join(numbered, ours.columns, "left", nulls_equal=True, maintain_order="left")[
        "cell"
    ]
    turn = cell.to_frame().select(pl.int_range(pl.len()).over("cell")).to_series()
    is_counted = (turn < cells[PEOPLE].gather(cell)).fill_null(False)
    sample, places = sample.filter(is_counted), cell.filter(is_counted).to_numpy()
    people = cells[PEOPLE].to_numpy() - np.bincount(places, minlength=cells.height)
    rest = cells.with_columns(pl.Series(PEOPLE, people))
    for name, way in groupings.items():
        if isinstance(way, ByBins):
            above = np.nan_to_num(sample[name].cast(pl.Float64).to_numpy() - way.low)
            first, second = (
                cells[f"({label})"].to_numpy() - np.bincount(places, above**power, cells.height)
                for power, label in enumerate(("first", "second"), 1)
            )
            rest = _as_two_values(rest, way, first, second)
    return sample, rest[[*groupings, PEOPLE]].filter(pl.col(PEOPLE) > 0)


def _as_two_values(
    cells: pl.DataFrame, bins: ByBins, first: np.ndarray, second: np.ndarray
) -> pl.DataFrame:
    """Two counted rows for each cell, with its mean and variance. They stay near its range."""
    people, least, most = (cells[name].to_numpy() for name in (PEOPLE, "(least)", "(most)"))
    bins.table.amounts(pl.Series(bins.column, [*least, *most], nan_to_null=True))
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.clip(bins.low + first / people, least, most)
        spread = np.sqrt(np.maximum(second / people - (first / people) ** 2, 0)) * (least < most)
        share = np.nan_to_num((most - mean) / (most - least), nan=1)
        lower = np.clip(
            np.round(share * people),
            np.minimum(1, people),
            np.maximum(people - 1, np.minimum(1, people)),
        )
        upper = people - lower
        low = np.maximum(mean - spread * np.sqrt(upper / lower), np.where(least < 0, -np.inf, 0))
        high = mean + (mean - low) * lower / upper
    return pl.concat(
        cells.with_columns(
            pl.Series(bins.column, values, nan_to_null=True),
            pl.Series(PEOPLE, sizes).cast(pl.Int64),
        )
        for values, sizes in ((low, lower), (high, upper))
    )
