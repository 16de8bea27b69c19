"""Tables of areas: the Census Bureau's and the CFPB's as downloaded, or a column for each group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairgap.core.errors import InputError, preview, suggest
from fairgap.core.findings import Finding, caution, note
from fairgap.core.words import listed
from fairgap.membership.bisg import CensusCounts, area_key, group_key
from fairgap.verbs.proxy.census import SHARE, CensusTable, first_of, is_given_group

# The largest gap in a group's share that two tables of one population would show.
SAME_POPULATION = 0.1
_KEYS = (
    *("area", "zcta5", "geo_id", "geoid"),
    *(f"geoid{year}_{level}" for level in ("blkgrp", "tract") for year in (20, 10)),
)
_TRACTS_AND_BLOCK_GROUPS = ("140", "150")
# Puerto Rico and the Virgin Islands, whose people the Census Bureau's surnames leave out.
_OUTLYING = r"^(.*US)?(00[6-9][0-9]{2}|72[0-9]{9,10})$"


@dataclass(frozen=True)
class AreaLayout:
    """A published table. Each group is the sum of some columns."""

    name: str
    groups: Mapping[str, Sequence[str]]
    # People of 'some other race' who are not Hispanic. The surnames have no such group.
    other: str
    # Columns that the one for two or more races includes, but that count toward a single race.
    moved: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        return [self.other, *(column for columns in self.groups.values() for column in columns)]


_CFPB_MOVED = {
    "white": ["NH_White_Other"],
    "black": ["NH_Black_Other"],
    "aian": ["NH_AIAN_Other"],
    "api": ["NH_API_Other", "NH_Asian_HPI", "NH_Asian_HPI_Other"],
}
LAYOUTS = (
    AreaLayout(
        "the CFPB's table of adults",
        {group: [f"NH_{group}_alone", *moved] for group, moved in _CFPB_MOVED.items()}
        | {"2prace": ["NH_Mult_Total"], "hispanic": ["Hispanic_Total"]},
        "NH_Other_alone",
        [column for moved in _CFPB_MOVED.values() for column in moved],
    ),
    AreaLayout(
        "table B03002 of the American Community Survey",
        {
            "white": ["B03002_003E"],
            "black": ["B03002_004E"],
            "aian": ["B03002_005E"],
            "api": ["B03002_006E", "B03002_007E"],
            "2prace": ["B03002_009E"],
            "hispanic": ["B03002_012E"],
        },
        "B03002_008E",
    ),
)


def read_areas(
    path: str,
    column: str,
    groups: Sequence[str],
    surnames: CensusCounts,
    named: Sequence[tuple[str, str]] = (),
) -> tuple[CensusCounts, list[Finding]]:
    """Read the areas, whose codes may be under `column`. `named` pairs groups with columns."""
    census = _finest(CensusTable.open(path, (column, *_KEYS), has_names=False))
    layout = None if named else _layout_of(census, groups)
    if layout:
        people = _published(census, layout, groups)
        totals = people[~census.keys.str.contains(_OUTLYING).to_numpy()].sum(axis=0)
        areas = CensusCounts(
            census.index(area_key), people, totals if totals.all() else people.sum(0)
        )
        notes = [note("areas_read", f"The areas are read as {layout.name}.", layout=layout.name)]
    else:
        columns = _group_columns(census, groups, named)
        if any(census.key in names for names in columns.values()):
            raise InputError(f"{census.table.name} needs the areas' codes in a column {column!r}.")
        areas, notes = _plain(census, columns, surnames), _column_notes(columns)
    if empty := [group for group, total in zip(groups, areas.totals, strict=True) if not total]:
        raise InputError(
            f"Nobody in {census.table.name} is in {preview(empty)}. The areas must cover the "
            "population that the surnames do: add a row for the rest of it."
        )
    if not (areas.is_counted and surnames.is_counted):
        return areas, notes
    widest = int(abs(areas.population - surnames.population).argmax())
    shares = float(areas.population[widest]), float(surnames.population[widest])
    is_region = abs(shares[0] - shares[1]) > SAME_POPULATION
    # Only a table that ends with ALL OTHER NAMES counts the whole country.
    is_mended = is_region and layout is not None and surnames.other_names >= 0
    if is_region:
        notes.append(_region_note(groups[widest], *shares, is_mended))
    return replace(areas, totals=surnames.totals) if is_mended else areas, notes


def _finest(census: CensusTable) -> CensusTable:
    """The smallest areas of a Census download, without its second header, states or counties."""
    levels = census.keys.str.extract(r"^([0-9]{3})[0-9A-Z]{4,6}US")
    if levels.null_count() > 1 or levels.null_count() == len(levels):
        return census
    usual = levels.drop_nulls().mode().max()
    return census.where(levels.is_in([usual, *_TRACTS_AND_BLOCK_GROUPS]))


def _layout_of(census: CensusTable, groups: Sequence[str]) -> AreaLayout | None:
    for layout in LAYOUTS:
        has_columns = all(first_of(census.table, [column]) for column in layout.columns)
        if has_columns and all(group_key(group) in layout.groups for group in groups):
            return layout
    return None


def _published(census: CensusTable, layout: AreaLayout, groups: Sequence[str]) -> np.ndarray:
    """Each area's people. As the CFPB does, the non-Hispanic groups share 'some other race'."""
    figures = _complete(census, [census.table.find(column) for column in layout.columns])
    cells = dict(zip(layout.columns, figures.T, strict=True))
    people = {group: sum(cells[name] for name in names) for group, names in layout.groups.items()}
    people["2prace"] = np.maximum(people["2prace"] - sum(cells[name] for name in layout.moved), 0)
    races = [group for group in people if group != "hispanic"]
    everyone = sum(people[race] for race in races)
    for race in races:
        share = np.where(everyone > 0, people[race] / np.maximum(everyone, 1e-300), 1 / len(races))
        people[race] = people[race] + share * cells[layout.other]
    return np.column_stack([people[group_key(group)] for group in groups])


def _group_columns(
    census: CensusTable, groups: Sequence[str], named: Sequence[tuple[str, str]]
) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {group: [] for group in groups}
    spelled = {group_key(group): group for group in groups}
    for group, column in named:
        if group not in columns and group_key(group) not in spelled:
            raise InputError(f"The surnames have no group {group!r}. {suggest(group, groups)}")
        sources = columns[group if group in columns else spelled[group_key(group)]]
        sources.append(census.table.find(column))
    for group in (group for group in groups if not columns[group]):
        if (alike := census.column_of(group)) is None:
            raise InputError(
                f"{census.table.name} has no column for the group {group!r}. Name it with "
                f"--area-group {group}=COLUMN. It has {preview(census.table.columns)}."
            )
        columns[group].append(alike)
    used = [column for names in columns.values() for column in names]
    if twice := [column for column in used if used.count(column) > 1]:
        raise InputError(f"Column {twice[0]!r} would be counted twice. Check --area-group.")
    return columns


def _plain(
    census: CensusTable, columns: Mapping[str, Sequence[str]], surnames: CensusCounts
) -> CensusCounts:
    """From numbers of people, each area's shares of the groups, or each group's shares of areas."""
    used = [column for names in columns.values() for column in names]
    figures = _complete(census, used)
    people = figures @ np.array([[name in names for names in columns.values()] for name in used])
    rows = census.index(area_key)
    if is_given_group(figures):
        # Without the groups' sizes, an area alone says nothing of who lives in it.
        people = people * surnames.totals / np.maximum(people.sum(axis=0), 1e-300)
        return CensusCounts(rows, people, people.sum(axis=0), surnames.is_counted)
    if _are_shares(people, used):
        sizes = census.sizes()
        if sizes is None or np.isnan(sizes[people.any(axis=1)]).any():
            raise InputError(
                f"{census.table.name} holds each area's shares. Give numbers of people instead, or "
                "add a column 'population' with a figure for every area."
            )
        people = people * (np.nan_to_num(sizes) / np.maximum(people.sum(axis=1), 1e-300))[:, None]
    return CensusCounts(rows, people, people.sum(axis=0))


def _complete(census: CensusTable, columns: Sequence[str]) -> np.ndarray:
    """Each area's figures. An area with none is empty, and one with only some is refused."""
    figures = census.people(columns)
    figures[np.isnan(figures).all(axis=1)] = 0
    if np.isnan(figures).any():
        row, column = map(int, np.argwhere(np.isnan(figures))[0])
        raise InputError(
            f"Column {columns[column]!r} has no figure for {census.keys[row]!r}. Give one."
        )
    return figures


def _are_shares(figures: np.ndarray, columns: Sequence[str]) -> bool:
    """Whether each row splits an area among the groups, instead of counting its people."""
    if any(map(SHARE.match, columns)):
        return True
    sums = figures.sum(axis=1)[figures.any(axis=1)]
    whole = np.allclose(sums, 1, rtol=0.03) or np.allclose(sums, 100, rtol=0.03)
    return bool(whole and (figures % 1).any() and not np.allclose(figures.sum(axis=0), 1))


def _column_notes(columns: Mapping[str, Sequence[str]]) -> list[Finding]:
    sources = [
        f"{group} from {' + '.join(names)}"
        for group, names in columns.items()
        if len(names) > 1 or not names[0].casefold().endswith(group.casefold())
    ]
    text = f"In the table of areas, the groups are read so: {listed(sources, 8)}."
    return [note("areas_read", text, columns=columns)] if sources else []


def _region_note(group: str, by_area: float, by_name: float, is_mended: bool) -> Finding:
    text = (
        f"The group {group!r} is {by_area:.0%} of the people in the area table but {by_name:.0%} "
        "of those in the surname table"
    )
    if is_mended:
        text += ". The areas are taken to be one region of the country that the surnames count."
    else:
        text += (
            ", which biases the probabilities. If the areas cover one region, add a row for the "
            "rest of the country."
        )
    facts = {"group": group, "share_by_area": by_area, "share_by_name": by_name}
    return (note if is_mended else caution)("areas_cover_part", text, **facts, mended=is_mended)
