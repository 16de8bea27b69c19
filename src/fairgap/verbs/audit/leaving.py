"""Those who leave a funnel undecided: how many they are, and what cannot allow for them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, caution
from fairgap.core.numbers import percent
from fairgap.core.words import listed
from fairgap.measures.definitions import MEASURES
from fairgap.measures.membership import Membership
from fairgap.narrative.terms import Terms

# A gap that moves by less than this many standard errors may ignore those who left.
_SLIGHT = 0.25
_SELECTION = MEASURES["selection_rate"]


def shares_who_left(groups: Membership) -> np.ndarray:
    """Of each group's people who were judged at any stage."""
    tally = groups.tally
    entered = tally.assessed_rows > 0
    left, everyone = (tally.weight * np.array([tally.has_left, entered])) @ groups.matrix
    return np.divide(left, everyone, out=np.full(len(left), np.nan), where=everyone > 0)


def leaving_moves_a_gap(attribute: Attribute) -> bool:
    """Whether it would mislead to count only those with a final decision."""
    main = attribute.main
    if main.tally.stages is None:
        return False
    right, decided = (
        groups.compare(_SELECTION).contrasts["difference"].take(attribute.judged)
        for groups in (main, main.over(replace(main.tally, stages=None)))
    )
    return bool((abs(right.estimate - decided.estimate) > _SLIGHT * right.se + 1e-12).any())


def check_leaving(data: Reading, attributes: Sequence[Attribute]) -> None:
    """Regressions see only those with a final decision."""
    roles = data.roles
    given = {"--control": roles.controls, "--explain": roles.explain, "--proxy": roles.proxies}
    flags = [flag for flag, columns in given.items() if columns]
    if flags and any(map(leaving_moves_a_gap, attributes)):
        raise InputError(
            f"{listed(flags)} cannot allow for people who leave between stages, and here they "
            "change the gap. Audit one stage at a time, with --decision in place of --stage."
        )


def who_left(attributes: Sequence[Attribute], terms: Terms) -> Iterator[Finding]:
    for attribute in attributes:
        main = attribute.main
        if main.tally.stages is None or len(attribute.parts) > 1:
            continue
        shares = dict(zip(main.names, shares_who_left(main).tolist(), strict=False))
        shares = {group: share for group, share in shares.items() if not np.isnan(share)}
        named = (
            f"{percent(shares[group])} of {terms.group(attribute.name, group)}"
            for group in sorted(shares, key=lambda group: -shares[group])
        )
        text = (
            f"Some left between stages with no decision: {listed(named, 4)}. Rates from first to "
            "last assume that they would have fared like those of their group who stayed."
        )
        finding = caution("left_between_stages", text, attribute=attribute.name, groups=shares)
        yield finding.at("sure" if attribute is attributes[0] else None)
