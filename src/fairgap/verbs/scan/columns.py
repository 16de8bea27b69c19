"""Which columns are searched, and how deep."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import TooLittleData
from fairgap.core.findings import Finding, caution, note
from fairgap.core.progress import track
from fairgap.core.words import listed
from fairgap.measures.tally import dense
from fairgap.verbs.scan.conditions import Dimension

# A column that explains these shares of the outcome's variance restates it.
LEAKS_DECISION, LEAKS_SCORE = 0.7, 0.95
MOST_COLUMNS, MOST_LABELS, MOST_LEVELS = 100, 200, 2_000
# For each pair of groups.
MOST_RULES, MOST_PASSES = 1_000_000, 2_700
# The share of the variance of being in a group.
RESTATES_GROUP = 0.8
_REASONS = {
    "identifier": "look like identifiers",
    "no_condition": "have no value that enough people share, and enough others lack",
    "restates_outcome": "restate the outcome",
    "restates_group": "restate the group",
    "screened": f"are least related to the outcome, and only {MOST_COLUMNS} columns are searched",
}


@dataclass(frozen=True)
class Space:
    """The columns of one attribute's search, and those left out by their reason."""

    attribute: str
    dimensions: Sequence[Dimension]
    depth: int
    left_out: dict[str, list[str]]

    def notes(self, depth_asked: int) -> Iterator[Finding]:
        for reason, names in self.left_out.items():
            text = f"Left out of the search, because they {_REASONS[reason]}: {listed(names, 8)}."
            yield note("columns_left_out", text, reason=reason, columns=names)
        if self.depth < min(depth_asked, len(self.dimensions)):
            text = (
                f"The {len(self.dimensions)} columns make too many rules, so a rule has at most "
                f"{self.depth} of the {depth_asked} conditions. Name fewer columns to "
                "search deeper."
            )
            yield caution("depth_lowered", text, depth=self.depth).at("sure")


def spaces(data: Reading, attributes: Sequence[Attribute], depth: int) -> list[Space]:
    names = data.roles.features
    if not names:
        raise TooLittleData("No column is left to search. Check --features and --ignore.")
    outcome, counted = data.reported_measure.terms(data.tally)
    weight, decimal = data.tally.weight * counted, data.table.decimal or "."
    most_labels = min(MOST_LABELS, MOST_LEVELS // min(len(names), MOST_COLUMNS))
    usable, left_out = {}, dict[str, list[str]]()
    for cells in track(data.columns(names), "Cutting columns", len(names)):
        dimension = Dimension.of(
            cells, data.types[cells.name], data.tally.rows, most_labels, decimal
        )
        share, reason = dimension.share_explained(outcome, weight), None
        if _is_serial(cells.to_numpy(), data) or (
            not dimension.conditions and cells.n_unique() > len(cells) / 2
        ):
            reason = "identifier"
        elif not dimension.conditions:
            reason = "no_condition"
        elif share > (LEAKS_DECISION if data.reported_measure.is_proportion else LEAKS_SCORE):
            reason = "restates_outcome"
        if reason:
            left_out.setdefault(reason, []).append(cells.name)
        else:
            usable[cells.name] = share, dimension
    screened = sorted(usable, key=lambda name: -usable[name][0])[MOST_COLUMNS:]
    left_out |= {"screened": screened} if screened else {}
    dimensions = [dimension for name, (_, dimension) in usable.items() if name not in screened]
    return [_space(attribute, dimensions, left_out, depth) for attribute in attributes]


def _is_serial(values: np.ndarray, data: Reading) -> bool:
    """Whole numbers that never repeat and leave few gaps. Dates are time, and no serial."""
    if values.dtype.kind != "f" or np.isnan(values).any() or np.any(values % 1):
        return False
    return np.ptp(values) < 10 * len(values) and len(np.unique(values)) == data.rows


def _space(
    attribute: Attribute,
    dimensions: Sequence[Dimension],
    left_out: dict[str, list[str]],
    depth: int,
) -> Space:
    main, twins = attribute.main, attribute.robust.left_out if attribute.robust else ()
    weight = main.tally.weight * (main.matrix @ np.ones(main.rest + 1) > 0)
    is_reference = dense(main.matrix[:, [main.reference]])[:, 0]
    restating = [
        dimension.name
        for dimension in dimensions
        if dimension.name in twins
        or dimension.share_explained(is_reference, weight) > RESTATES_GROUP
    ]
    kept = [dimension for dimension in dimensions if dimension.name not in restating]
    depth = max(min(depth, len(kept)), 1)
    while depth > 1 and not _is_affordable(kept, depth):
        depth -= 1
    return Space(
        attribute.name, kept, depth, left_out | ({"restates_group": restating} if restating else {})
    )


def _is_affordable(dimensions: Sequence[Dimension], depth: int) -> bool:
    if comb(len(dimensions), depth) > MOST_PASSES:
        return False
    sizes = [max(len(each.conditions), each.size) for each in dimensions]
    return np.prod(list(combinations(sizes, depth)), axis=1).sum() <= MOST_RULES
