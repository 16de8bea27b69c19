"""Tables of surnames and of first names."""

from collections.abc import Sequence

import numpy as np

from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, caution
from fairgap.membership.bisg import Listing
from fairgap.membership.spelling import name_key
from fairgap.table.columns.labels import label_key
from fairgap.verbs.proxy.sheet import SHARE, SIZES, Sheet, group_name, is_given_group

MOST_GROUPS = 50
_NOT_GROUPS = (*SIZES, "rank", "prop100k", "cum_prop100k")


def read_surnames(path: str) -> tuple[list[str], Listing]:
    """Read the Census Bureau's layout, or a column of names and one column for each group."""
    sheet = Sheet.open(path, ("name", "surname"), has_names=True)
    header = sheet.table.columns
    others = [name for name in header if name != sheet.key and label_key(name) not in _NOT_GROUPS]
    columns = [column for column in others if SHARE.match(column)] or others
    groups = [group_name(column) for column in columns]
    if not 2 <= len(set(groups)) == len(groups) <= MOST_GROUPS:
        raise InputError(
            f"{sheet.table.name} needs a column of names and one column of shares for each of 2 to "
            f"{MOST_GROUPS} groups, such as pctwhite. It has {preview(header)}."
        )
    figures = sheet.figures(columns)
    if len(figures) > 10 * len(groups) and is_given_group(figures):
        raise InputError(
            f"{sheet.table.name} splits each group among the names. For surnames, give the table "
            "that splits each name among the groups."
        )
    return groups, _from_shares(sheet, figures)


def read_first_names(path: str, groups: Sequence[str]) -> tuple[Listing, list[Finding]]:
    """Read each name's shares of the groups or people in them, or each group's names."""
    sheet = Sheet.open(path, ("name", "firstname", "first_name"), has_names=True)
    columns = []
    for group in groups:
        if (column := sheet.column_of(group)) is None:
            raise InputError(
                f"{sheet.table.name} has no column for the group {group!r}. It needs one for each "
                f"of {preview(groups)}, and has {preview(sheet.table.columns)}."
            )
        columns.append(column)
    figures = sheet.figures(columns)
    sums = np.nansum(figures, axis=1)
    are_shares = any(map(SHARE.match, columns)) or np.ptp(sums) <= 0.06 * sums.max()
    if are_shares and not is_given_group(figures):
        listing = _from_shares(sheet, figures)
    else:
        people = np.nan_to_num(sheet.people(columns))
        listing = _pooled(sheet, people, is_counted=not _are_rescaled_shares(people))
    if not listing.totals.all():
        raise InputError(
            f"No name in {sheet.table.name} is in {groups[int(listing.totals.argmin())]!r}."
        )
    if listing.is_counted:
        return listing, []
    text = (
        "The table of first names does not reflect how common each name is, so a rare name weighs "
        "as much as a common one. That understates groups with many rare names. A table with a "
        "count for each name avoids it."
    )
    return listing, [caution("first_names_uncounted", text, table=sheet.table.name)]


def _from_shares(sheet: Sheet, figures: np.ndarray) -> Listing:
    """Suppressed cells split equally what the row's other cells leave."""
    hidden, shown = np.isnan(figures), np.nansum(figures, axis=1, keepdims=True)
    if not shown.all():
        raise InputError(f"The name {sheet.keys[int(shown.argmin())]!r} has no share in any group.")
    whole = 100 if shown.max() > 1.5 else 1
    spare = np.maximum(whole - shown, 0) / np.maximum(hidden.sum(axis=1, keepdims=True), 1)
    shares = np.where(hidden, spare, figures)
    shares /= shares.sum(axis=1, keepdims=True)
    sizes = sheet.sizes()
    if sizes is None or np.isnan(sizes).any() or not sizes.all():
        return Listing(sheet.index(name_key), shares, shares.sum(axis=0), is_counted=False)
    return _pooled(sheet, shares * sizes[:, None], is_counted=True)


def _pooled(sheet: Sheet, people: np.ndarray, is_counted: bool) -> Listing:
    """Add up the spellings, such as MUÑOZ and MUNOZ, that have one key."""
    if (nobody := ~people.any(axis=1)).any():
        raise InputError(
            f"The name {sheet.keys[int(nobody.argmax())]!r} has no share in any group."
        )
    rows: dict[str, int] = {}
    row = np.array([rows.setdefault(name_key(name), len(rows)) for name in sheet.keys.to_list()])
    pooled = np.column_stack([np.bincount(row, column) for column in people.T])
    return Listing(rows, pooled, pooled.sum(axis=0), is_counted)


def _are_rescaled_shares(figures: np.ndarray) -> bool:
    """Whether some scaling of the columns makes all names equally common, as in surgeo's table."""
    scales = np.linalg.lstsq(figures, np.ones(len(figures)))[0]
    return len(figures) > 2 * len(scales) and np.allclose(figures @ scales, 1, atol=0.01)
