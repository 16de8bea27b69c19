"""Group probabilities from surnames and areas (BISG; Elliott et al. 2009), and from first names too
(BIFSG; Voicu 2018). Groups and area codes are first reduced to the keys that a census lists.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from fairgap.table.columns.labels import label_key
from fairgap.table.columns.names import NULL_LIKE, name_keys

# Probabilities are whole millionths.
UNITS = 1_000_000
NOWHERE = -1
# However coarse its figures, a table is taken to rest on this many people of each group.
_FEWEST_COUNTED = 500

OTHER_NAMES = ("ALLOTHERNAMES", "ALLOTHERFIRSTNAMES")
# The Census Bureau's summary level, as in 1400000US06001400100, and its word for a ZIP area.
_AREA_PREFIX = re.compile(r"^([0-9]{3}[0-9a-z]{4,6}us|zcta5)(?=[0-9])")
# The census's groups, and what else tables call them.
_GROUP_NAMES = {
    "white": "white|caucasian",
    "black": "black|(black(or)?)?africanamerican",
    "api": "a?api|asian((or|and)?pacificislander)?",
    "aian": "aian|native(american)?|americanindian((or|and)?alaskan?native)?",
    "2prace": "2prace|mult(i|iple|iracial)?|twoormore(races)?",
    "hispanic": "hisp(anic)?|(hispanic(or)?)?latin[oax]",
}
_QUALIFIERS = re.compile(r"^(nh|no[nt]hispanic)|(alone|total|no[nt]hispanic)+$")


@dataclass(frozen=True)
class CensusCounts:
    """A census table: the people of each group with each name, or in each area."""

    rows: Mapping[str, int]
    # Rows × groups.
    people: np.ndarray
    # Each group's people in the whole population.
    totals: np.ndarray
    # False where the table holds only shares, so that `totals` are no population's.
    is_counted: bool = True

    @property
    def population(self) -> np.ndarray:
        return self.totals / self.totals.sum()

    @property
    def other_names(self) -> int:
        return next((self.rows[key] for key in OTHER_NAMES if key in self.rows), NOWHERE)

    def at(self, rows: np.ndarray) -> np.ndarray:
        return self.people[rows] * (rows != NOWHERE)[:, None]

    def smoothed(self) -> "CensusCounts":
        """The table with each zero raised to under half a person, so no group is impossible.

        That is the mean of a gamma prior of shape ½ around the people expected by chance, once
        none were seen. A group's smallest figure stands for one person.
        """
        smallest = np.where(self.people > 0, self.people, np.inf).min(axis=0)
        half = np.minimum(smallest, self.totals / _FEWEST_COUNTED) / 2
        expected = np.outer(self.people.sum(axis=1), self.population)
        unseen = expected * half / np.maximum(expected + half, 1e-300)
        return replace(self, people=np.where(self.people > 0, self.people, unseen))


@dataclass
class Matches:
    """How many rows were matched, matched in part, unmatched or blank."""

    # By role: surname, first_name and area.
    statuses: dict[str, Counter[str]] = field(default_factory=dict)
    null_like: int = 0
    # Rows whose area holds nobody of any group that their name allows.
    conflicting: int = 0
    unestimated: int = 0


class Bisg:
    """A group weighs P(group | surname) · P(first name | group) · P(area | group)."""

    def __init__(self, listings: Mapping[str, CensusCounts]) -> None:
        """`listings` holds a table for "surname", and perhaps for "first_name" and "area"."""
        self.is_smoothed = "first_name" in listings
        self.listings = {
            role: listing.smoothed() if self.is_smoothed else listing
            for role, listing in listings.items()
        }
        self.matches = Matches({role: Counter() for role in listings})
        # By role, the status of each row that `probabilities` was last given.
        self.row_statuses: dict[str, pl.Series] = {}

    def probabilities(self, cells: Mapping[str, pl.Series]) -> np.ndarray:
        """Rows × groups, from each role's labels. A row is NaN if none of them says anything."""
        rows = {role: self._look_up(role, cells[role]) for role in self.listings}
        self.matches.null_like += int(cells["surname"].str.to_uppercase().is_in(NULL_LIKE).sum())
        surnames = self.listings["surname"]
        weights = surnames.at(rows["surname"])
        if areas := self.listings.get("area"):
            people, named = areas.at(rows["area"]), weights.any(axis=1)
            joint = weights * people / areas.totals
            possible = joint.any(axis=1)
            self.matches.conflicting += int(np.sum(named & (rows["area"] != NOWHERE) & ~possible))
            weights[possible] = joint[possible]
            if areas.is_counted:
                weights[~named] = people[~named]
        if first_names := self.listings.get("first_name"):
            people, listed = first_names.at(rows["first_name"]), rows["first_name"] != NOWHERE
            if surnames.is_counted:
                weights[listed & ~weights.any(axis=1)] = surnames.totals
            weights[listed] *= people[listed] / first_names.totals
        self.matches.unestimated += int(np.sum(~weights.any(axis=1)))
        return _rounded(weights, least=1 if self.is_smoothed else 0)

    def _look_up(self, role: str, cells: pl.Series) -> np.ndarray:
        """Each cell's row in its census table, finding each distinct value once."""
        listing, statuses = self.listings[role], self.matches.statuses[role]
        distinct = cells.drop_nulls().rename("value").value_counts()
        rows, row_statuses = [], []
        for value, number in distinct.iter_rows():
            row, status = _FINDERS[role](listing, value)
            rows.append(row)
            row_statuses.append(status)
            statuses[status] += number
        statuses["blank"] += cells.null_count()
        self.row_statuses[role] = cells.replace_strict(
            distinct["value"], row_statuses, default="blank", return_dtype=pl.String
        )
        return cells.replace_strict(
            distinct["value"], rows, default=NOWHERE, return_dtype=pl.Int64
        ).to_numpy()


def _find_name(listing: CensusCounts, name: str) -> tuple[int, str]:
    status = "blank"
    for attempt, key in enumerate(name_keys(name)):
        if key in listing.rows:
            return listing.rows[key], "matched_in_part" if attempt else "matched"
        status = "unmatched"
    return (NOWHERE if status == "blank" else listing.other_names), status


def _find_first_name(listing: CensusCounts, name: str) -> tuple[int, str]:
    """Look up a first name. Initials alone count as a blank, and not as a rare name."""
    keys = list(name_keys(name))
    if keys and len(keys[-1]) == 1 and keys[-1].isascii() and keys[0] not in listing.rows:
        return NOWHERE, "blank"
    return _find_name(listing, name)


def _find_area(listing: CensusCounts, code: str) -> tuple[int, str]:
    row = next((listing.rows[key] for key in area_keys(code) if key in listing.rows), NOWHERE)
    return row, "unmatched" if row == NOWHERE else "matched"


_FINDERS = {"surname": _find_name, "first_name": _find_first_name, "area": _find_area}


def _rounded(weights: np.ndarray, least: int) -> np.ndarray:
    """Six decimals that add up to exactly one: the largest share takes the rounding error."""
    with np.errstate(invalid="ignore"):
        units = np.maximum(np.round(weights / weights.sum(axis=1, keepdims=True) * UNITS), least)
    units[np.arange(len(units)), weights.argmax(axis=1)] += UNITS - units.sum(axis=1)
    return units / UNITS


def group_key(label: str) -> str:
    """One key for the usual names of a census group: NH_Black_alone and African American agree."""
    bare = _QUALIFIERS.sub("", re.sub(r"[\W_]", "", label.casefold()))
    known = (group for group, names in _GROUP_NAMES.items() if re.fullmatch(names, bare))
    return next(known, label_key(label))


def area_key(code: str) -> str:
    """An area's code without leading zeros, which spreadsheets strip. ZIP+4 becomes its ZIP."""
    key = _AREA_PREFIX.sub("", label_key(code))
    if re.fullmatch(r"[0-9]{5}-[0-9]{4}", key):
        key = key[:5]
    return key.lstrip("0") or "0" if key.isdigit() else key


def area_keys(code: str) -> Iterator[str]:
    """The keys to try: the code itself, and then those of the larger areas that it begins with."""
    yield area_key(code)
    digits = re.sub(r"[-.]", "", _AREA_PREFIX.sub("", label_key(code)))
    # How many digits to drop: ZIP+4, a tract with marks, a block group, and a block. Those of 7, 8
    # and 14 digits have lost leading zeros.
    endings = {7: [4], 8: [4], 9: [4], 11: [0], 12: [0, 1], 14: [3, 4], 15: [3, 4]}
    for ending in endings.get(len(digits), []) if digits.isdigit() else []:
        yield area_key(digits[: len(digits) - ending])
