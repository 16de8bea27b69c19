"""Groups from the user's columns of probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.validation import Validation
from fairgap.analysis.reading.cells import PROXY_SLACK
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError, preview, suggest
from fairgap.core.findings import Finding, caution, count
from fairgap.measures.membership import Membership
from fairgap.membership.likelihood import FittedMembership
from fairgap.table.columns.labels import Levels, label_key
from fairgap.table.groups import REST, Sensitive
from fairgap.table.roles import PROXY

# Everyone whom the probabilities leave over.
OTHER = "(other)"


def add_proxies(data: Reading, attributes: list[Attribute], blank: Sequence[Sensitive]) -> None:
    """Give the probabilities to the attribute that has their groups, or make one of them.

    `blank` holds the sensitive columns with no known row, of which the probabilities serve one.
    """
    keys = set(map(label_key, data.roles.proxies))
    shared = [len(keys & set(map(label_key, attribute.main.names))) for attribute in attributes]
    if not blank and any(shared):
        at = shared.index(max(shared))
        attributes[at] = _beside_known(data, attributes[at])
        return
    wanted = blank[0] if blank else Sensitive(PROXY, data.roles.proxy_reference)
    names, probabilities = _probabilities(data, ())
    reference = _largest(data, names, probabilities)
    if wanted.reference is not None:
        if label_key(wanted.reference) not in (found := [label_key(name) for name in names]):
            raise InputError(
                f"The reference {wanted.reference!r} has no --proxy. "
                + suggest(wanted.reference, names)
            )
        reference = found.index(label_key(wanted.reference))
    memberships = _memberships(data, wanted.column, names, reference, probabilities)
    notes = _blank_note(data, wanted.column)
    attributes.append(
        Attribute(wanted.column, memberships, wanted.reference is not None, data.rows, notes=notes)
    )


def _beside_known(data: Reading, attribute: Attribute) -> Attribute:
    known = attribute.main
    names, probabilities = _probabilities(data, known.names)
    wanted = known.names[known.reference]
    reference = names.index(wanted) if wanted in names else _largest(data, names, probabilities)
    notes = attribute.notes + _blank_note(data, attribute.name)
    if strange := [name for name in names if name not in (*known.names, OTHER)]:
        text = (
            f"The probabilities are taken to describe {attribute.name!r}, although no known row "
            f"is in {preview(strange)}."
        )
        notes += (
            caution("proxy_groups_unmatched", text, attribute=attribute.name, groups=strange),
        )
    else:
        notes += _checked(data, attribute, names, probabilities)
    memberships = {
        **attribute.memberships,
        **_memberships(data, attribute.name, names, reference, probabilities),
    }
    return replace(attribute, memberships=memberships, notes=notes)


def _checked(
    data: Reading, attribute: Attribute, names: Sequence[str], probabilities: np.ndarray
) -> tuple[Finding, ...]:
    """How well the probabilities predict the groups that are known."""
    assert attribute.groups is not None
    # A known group that has no probability of its own is among the others, if there are any.
    other = names.index(OTHER) if OTHER in names else -1
    places = [names.index(name) if name in names else other for name in attribute.groups.names]
    codes = np.array([*places, -1])[attribute.groups.codes[data.cells.key]]
    validation = Validation(attribute.name, names)
    validation.reliability.add(probabilities, codes, data.cells.rows)
    return tuple(validation.findings())


def _probabilities(data: Reading, known: Sequence[str]) -> tuple[tuple[str, ...], np.ndarray]:
    """The groups, spelled as the `known` ones are, and rows × groups. A blank row is all 0."""
    values = data.cells.proxies
    assert values is not None
    spelled = {label_key(name): name for name in known}
    names = [spelled.get(label_key(name), name) for name in data.roles.proxies]
    if reserved := [name for name in names if name in (REST, OTHER)]:
        raise InputError(f"--proxy cannot name a group {reserved[0]!r}, which is reserved.")
    if np.isnan(values).all():
        raise InputError(f"No row has a value in {preview(data.roles.proxies.values())}.")
    left = 1 - values.sum(axis=1)
    if len(names) > 1 and np.nanmax(left) <= PROXY_SLACK:
        return tuple(names), np.nan_to_num(values / (1 - left)[:, None])
    uncovered = [name for name in known if name not in names]
    is_complement = len(uncovered) == 1 and len(names) == len(known) - 1
    probabilities = np.nan_to_num(np.column_stack([values, np.maximum(left, 0)]))
    return (*names, uncovered[0] if is_complement else OTHER), probabilities


def _largest(data: Reading, names: Sequence[str], probabilities: np.ndarray) -> int:
    """In a tie the user's group is the one to compare, and the remainder is the reference."""
    sizes = (data.cells.rows @ probabilities).round(6)
    return (
        len(names) - 1 if names[-1] == OTHER and sizes[-1] == sizes.max() else int(sizes.argmax())
    )


def _memberships(
    data: Reading, attribute: str, names: tuple[str, ...], reference: int, probabilities: np.ndarray
) -> dict[str, Membership]:
    weighted = Membership.of("proxy", names, reference, data.tally, probabilities, attribute)
    areas = None
    if column := data.roles.column("area"):
        [cells] = data.columns([column])
        areas = Levels.of(cells).codes
    return {
        "proxy": weighted,
        "proxy_linear": replace(weighted, method="proxy_linear"),
        "proxy_likelihood": FittedMembership.beside(weighted, areas),
    }


def _blank_note(data: Reading, attribute: str) -> tuple[Finding, ...]:
    assert data.cells.proxies is not None
    if not (rows := int(np.isnan(data.cells.proxies[:, 0]).sum())):
        return ()
    text = (
        f"A group probability is blank in {count(rows, 'row')}. The proxy estimates for "
        f"{attribute!r} cannot use them; the bounds allow for them."
    )
    return (caution("proxy_blank", text, attribute=attribute, rows=rows),)
