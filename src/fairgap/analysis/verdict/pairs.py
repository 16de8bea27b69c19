"""Which pairs of groups a requirement holds between."""

from collections.abc import Sequence
from itertools import permutations

from fairgap.analysis.verdict.requirements import Requirement


def judged_pairs(
    judged: Sequence[int], reference: int, is_named: bool, wanted: Requirement
) -> list[tuple[int, int]]:
    """Each group and the one that it is held to: the named reference, or else every other.

    A limit on the size of a difference needs each pair only once.
    """
    if is_named:
        return [(group, reference) for group in judged if group != reference]
    ordered = sorted(judged, key=lambda group: group != reference)
    pairs = permutations(range(len(ordered)), 2)
    return [(ordered[a], ordered[b]) for a, b in pairs if a > b or not wanted.is_symmetric]
