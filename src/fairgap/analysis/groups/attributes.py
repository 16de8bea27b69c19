"""Every attribute of a table, from known groups, proxies and the models for the unknown."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.known import crossings, find_groups, known_attributes, too_small
from fairgap.analysis.groups.options import GroupOptions
from fairgap.analysis.groups.proxies import OTHER, add_proxies
from fairgap.analysis.groups.robust import add_robust
from fairgap.analysis.reading.reading import Reading
from fairgap.core.arguments import as_list
from fairgap.core.errors import TooLittleData
from fairgap.table.groups import Groups, intersect


def read_attributes(
    data: Reading,
    options: GroupOptions,
    seed: int = 0,
    *,
    robust: bool = True,
    highest_reference: bool = False,
) -> list[Attribute]:
    """With `highest_reference`, as in Local Law 144, the reference is the most selected group
    unless one is named, pairs of columns are intersected too, and robust serves only the verdict.

    >>> import polars as pl
    >>> from fairgap.table.options import ReadOptions, RoleOptions
    >>> from fairgap.table.roles import open_roles
    >>> frame = pl.DataFrame({"hired": [1, 0, 1, 1], "sex": list("MFMF"), "job": list("aabb")})
    >>> roles = RoleOptions(decision="hired", sensitive="sex=M", by="job")
    >>> data = Reading.read(*open_roles(frame, roles, ReadOptions()))
    >>> [sex] = read_attributes(data, GroupOptions())
    >>> jobs = sex.split(data.slices("job"))
    >>> {job.slice: job.compare(data.reported_measure, 0.95).gap("F").estimate for job in jobs}
    {'a': -1.0, 'b': 0.0}
    """
    columns = {named: data.groups(named) for named in data.roles.sensitive}
    parts = [groups for groups in columns.values() if groups.names]
    blank = [named for named, groups in columns.items() if not groups.names]
    if len(blank) > bool(data.roles.proxies):
        raise TooLittleData(
            f"Column {blank[-1].column!r} is blank in every row, so no group is known. "
            "Give probabilities with --proxy, or leave it out."
        )
    aside = _set_aside(data, parts, options, highest_reference)
    attributes = list(known_attributes(data, parts, options, aside, highest_reference))
    if data.roles.proxies:
        add_proxies(data, attributes, blank)
        if attributes[-1].groups is None:
            main = attributes[-1].main
            small = too_small(main.names, main.tally.assessed_rows @ main.matrix[:, :-1], options)
            named = frozenset(aside[""] | small).intersection(main.names)
            attributes[-1] = replace(attributes[-1], set_aside=named)
    return add_robust(data, attributes, seed, shown=not highest_reference) if robust else attributes


def _set_aside(
    data: Reading, parts: Sequence[Groups], options: GroupOptions, with_pairs: bool
) -> dict[str, set[str]]:
    """The groups of --set-aside by attribute. Those of the proxies are under ''."""
    aside: dict[str, set[str]] = defaultdict(set)
    if not as_list(options.set_aside):
        return aside
    joint = map(intersect, crossings(parts, options, with_pairs))
    names = {groups.attribute: groups.names for groups in (*parts, *joint)}
    if data.roles.proxies:
        names[""] = (*data.roles.proxies, OTHER)
    for typed in as_list(options.set_aside):
        for attribute, group in find_groups(str(typed), names, "--set-aside"):
            aside[attribute].add(group)
    return aside
