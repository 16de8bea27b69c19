"""The sensitive columns and their intersection, as attributes whose groups are known in part."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, compress

import numpy as np

from fairgap.analysis.conclusion import FEWEST_TO_SET_STANDARD
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.options import GroupOptions
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError, suggest
from fairgap.core.provenance import command_line
from fairgap.measures.bounds import Candidates, PartlyKnown
from fairgap.measures.definitions import MEASURES
from fairgap.measures.membership import Membership
from fairgap.measures.rates import Rates
from fairgap.measures.tally import merge_cells
from fairgap.table.columns.labels import label_key
from fairgap.table.groups import Groups, intersect

# A share is seldom known to more than a tenth of a per cent.
SHARE_TOLERANCE = 0.0005


def known_attributes(
    data: Reading,
    parts: Sequence[Groups],
    options: GroupOptions,
    aside: Mapping[str, set[str]],
    highest_reference: bool,
) -> Iterator[Attribute]:
    """`aside` holds the groups that the user set aside, by attribute."""
    shares = _match_shares(parts, options.shares)
    for part in parts:
        named = aside[part.attribute]
        attribute = _attribute(data, part, [part], options, named, highest_reference)
        yield _with_shares(attribute, shares[part.attribute])
    for crossed in crossings(parts, options, highest_reference):
        if not np.logical_and.reduce([part.codes >= 0 for part in crossed]).any():
            raise InputError("No row has all the sensitive columns, so none can be intersected.")
        joint = intersect(crossed, data.key_rows)
        named = set(aside[joint.attribute])
        for part, codes in zip(crossed, _part_codes(joint, crossed).T, strict=True):
            is_aside = [part.names[code] in aside[part.attribute] for code in codes]
            named.update(compress(joint.names, is_aside))
        yield _attribute(data, joint, crossed, options, named, highest_reference)


def crossings(
    parts: Sequence[Groups], options: GroupOptions, with_pairs: bool
) -> list[Sequence[Groups]]:
    """The sets of columns to intersect: all of them and then, if wanted, each pair."""
    if not options.intersect or len(parts) < 2:
        return []
    return [parts, *combinations(parts, 2)] if with_pairs and len(parts) > 2 else [parts]


def too_small(names: Sequence[str], rows: np.ndarray, options: GroupOptions) -> set[str]:
    """The groups that are under --min-group."""
    least = options.min_group or 0
    return set(compress(names, rows < (least * rows.sum() if least < 1 else least)))


def find_groups(typed: str, names: Mapping[str, Sequence[str]], flag: str) -> list[tuple[str, str]]:
    """The attributes and groups that GROUP or ATTRIBUTE:GROUP stands for."""
    key = label_key(typed)
    found = [
        (attribute, name)
        for attribute, groups in names.items()
        for name in groups
        if key in (label_key(name), label_key(f"{attribute}:{name}"))
    ]
    if not found:
        choices = [name for groups in names.values() for name in groups]
        raise InputError(f"{flag} names {typed!r}, which is no group. {suggest(typed, choices)}")
    return found


def _attribute(
    data: Reading,
    groups: Groups,
    parts: Sequence[Groups],
    options: GroupOptions,
    aside: set[str],
    highest_reference: bool,
) -> Attribute:
    known, name, names = _partly_known(data, groups, parts), groups.attribute, groups.names
    rows = np.bincount(known.codes + 1, known.tally.rows, len(names) + 1)
    if options.min_group:
        assessed = np.bincount(known.codes + 1, known.tally.assessed_rows, len(names) + 1)
        aside = aside | too_small(names, assessed[1:], options)
    if groups.reference_named and names[groups.reference] in aside:
        raise InputError(
            f"{names[groups.reference]!r} is the reference of {name!r}, so it cannot be set aside."
        )
    membership = Membership.of_codes(name, names, groups.reference, known.tally, known.codes)
    if not groups.reference_named and (highest_reference or known.tally.stages is not None):
        rates = membership.rates(MEASURES["selection_rate"])
        eligible = may_set_standard([group not in aside for group in names], rates)
        reference = groups.reference
        if highest_reference:
            reference = highest_group(rates.estimate[:-1], eligible)
        elif not eligible[reference] and any(eligible):
            # Names come largest first.
            reference = eligible.index(True)
        membership = Membership.of_codes(name, names, reference, known.tally, known.codes)
    return Attribute(
        name,
        {"known": membership},
        groups.reference_named,
        unknown_rows=int(rows[0]),
        parts=tuple(part.attribute for part in parts),
        groups=groups,
        known=known,
        set_aside=frozenset(aside),
        notes=groups.notes,
    )


def may_set_standard(eligible: Sequence[bool], rates: Rates) -> list[bool]:
    """Less the groups whose rate rests on a handful who stayed in a funnel, unless all do."""
    is_handful = rates.fewer_stayed_than(FEWEST_TO_SET_STANDARD)[: len(eligible)]
    others = np.logical_and(eligible, ~is_handful)
    return others.tolist() if others.any() else list(eligible)


def highest_group(rates: np.ndarray, eligible: Sequence[bool]) -> int:
    """Ties go to the earlier, which is the larger."""
    return int(np.argmax(np.where(np.array(eligible) & ~np.isnan(rates), rates, -np.inf)))


def _partly_known(data: Reading, groups: Groups, parts: Sequence[Groups]) -> PartlyKnown:
    count, key = len(groups.names), data.cells.key
    if len(parts) == 1 or (groups.codes[data.is_audited] >= 0).all():
        return PartlyKnown(*merge_cells(data.tally, groups.codes[key]), count)
    # Unknown rows stay apart by the parts that they do have, which limit where they can belong.
    by_part = np.column_stack([part.codes for part in parts])
    kinds, kind = np.unique(by_part, axis=0, return_inverse=True)
    tally, merged = merge_cells(data.tally, kind.astype(np.int32)[key])
    group_of_kind = np.empty(len(kinds), np.int32)
    group_of_kind[kind] = groups.codes
    sizes = np.array([len(part.names) for part in parts])
    fits = Candidates.fitting(kinds, _part_codes(groups, parts), sizes)
    return PartlyKnown(tally, group_of_kind[merged], count, candidates=Candidates(fits, merged))


def _part_codes(joint: Groups, parts: Sequence[Groups]) -> np.ndarray:
    """Groups × parts."""
    known = np.flatnonzero(joint.codes >= 0)
    examples = known[np.unique(joint.codes[known], return_index=True)[1]]
    return np.column_stack([part.codes[examples] for part in parts])


def _match_shares(
    parts: Sequence[Groups], shares: Mapping[str, float]
) -> dict[str, dict[str, float]]:
    names = {part.attribute: part.names for part in parts}
    if shares and not names:
        raise InputError("--share needs some rows of known group: proxies already fix each share.")
    matched: dict[str, dict[str, float]] = {attribute: {} for attribute in names}
    for typed, share in shares.items():
        (attribute, group), *others = find_groups(typed, names, "--share")
        if others:
            raise InputError(
                f"Both {attribute!r} and {others[0][0]!r} have a group {group!r}. "
                f"Say which, as in --share {command_line([f'{attribute}:{group}={share:g}'])}."
            )
        matched[attribute][group] = share
    return matched


def _with_shares(attribute: Attribute, shares: Mapping[str, float]) -> Attribute:
    """Fix how much of the unknown weight belongs to each group whose share is given."""
    known, names = attribute.known, attribute.main.names
    if not shares or known is None:
        return attribute
    weights = np.bincount(known.codes + 1, known.tally.weight, len(names) + 1)
    unknown, *known_shares = weights / weights.sum()
    quotas = {}
    for name, share in shares.items():
        least = known_shares[names.index(name)]
        if not least - SHARE_TOLERANCE <= share <= least + unknown + SHARE_TOLERANCE:
            raise InputError(
                f"--share {name}={share:g} contradicts the known rows, by which {name!r} is "
                f"between {least:.4f} and {least + unknown:.4f} of the table."
            )
        quotas[names.index(name)] = min(max(share - least, 0.0), unknown)
    total, covers_all = sum(quotas.values()), len(quotas) == len(names)
    slack = SHARE_TOLERANCE * len(quotas)
    if total > unknown + slack or (covers_all and total < unknown - slack):
        raise InputError(
            f"The shares of {attribute.name!r} contradict the known rows: they need {total:.4f} "
            f"of the table from the unknown rows, which are {unknown:.4f} of it."
        )
    scale = weights.sum() * (unknown / total if total and (covers_all or total > unknown) else 1)
    quotas = {group: quota * scale for group, quota in quotas.items()}
    return replace(attribute, known=replace(known, quotas=quotas))
