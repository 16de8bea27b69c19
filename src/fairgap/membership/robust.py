"""The `robust` memberships: augmented inverse-probability weighting (Robins, Rotnitzky and Zhao).

They are right when, given the features and the outcomes, being unknown is unrelated to the group.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import polars as pl

from fairgap.core.errors import preview
from fairgap.core.findings import Finding, caution, count, note
from fairgap.core.threads import one_thread
from fairgap.membership.encoding import EncodedFeature, encode_columns
from fairgap.membership.group_model import GROUP_ROWS, GroupModel, fit_group_model
from fairgap.membership.twins import doubtful_twins, find_twins

FEWEST_KNOWN_ROWS = 20


@dataclass(frozen=True)
class GroupEstimates:
    """What the features and outcomes say about each row's group."""

    # Rows × groups: P(group | features, outcomes), which never reads the row's own group.
    probabilities: np.ndarray
    # Rows × groups. Each row sums to 1, and an entry can be negative.
    membership: np.ndarray
    # Unknown rows that resemble no known row.
    below_floor: np.ndarray
    left_out: tuple[str, ...]
    auc: float | None
    notes: tuple[Finding, ...]
    _model: GroupModel = field(repr=False)

    @property
    def columns(self) -> tuple[str, ...]:
        """The features that `apply` reads."""
        return self._model.columns

    def apply(
        self, features: pl.DataFrame, outcomes: Mapping[str, np.ndarray], codes: np.ndarray
    ) -> "GroupEstimates":
        """The estimates for rows outside the fitting sample. The notes stay those of the sample."""
        probabilities, chance = self._model.predict(features, outcomes, len(codes))
        membership, below = _augment(probabilities, chance, codes, self._model.overlap.floor)
        return replace(self, probabilities=probabilities, membership=membership, below_floor=below)


def estimate_groups(
    features: pl.DataFrame,
    outcomes: Mapping[str, np.ndarray],
    codes: np.ndarray,
    names: Sequence[str],
    *,
    attribute: str,
    weight: np.ndarray | None = None,
    cluster: np.ndarray | None = None,
    seed: int = 0,
) -> GroupEstimates | None:
    """Estimate every row's membership, or return None if too few rows have a known group.

    `features` holds floats and text. `outcomes` maps 'decision', 'truth' and 'score' to floats,
    with NaN for blanks. `codes` indexes `names`, and is -1 where the group is unknown.
    """
    codes = np.asarray(codes, np.intp)
    known = codes >= 0
    weight = np.ones(len(codes)) if weight is None else np.asarray(weight, float)
    if np.count_nonzero(weight[known]) < FEWEST_KNOWN_ROWS:
        return None
    # Scaled to sum to Kish's size, which is what the models' penalties weigh themselves against.
    weight = weight / weight.max()
    weight *= weight.sum() / (weight @ weight)
    columns = encode_columns(features)
    twins = find_twins(columns, codes, attribute)
    left_out = tuple(column.name for column in twins)
    usable = [column for column in columns if column.name not in left_out]
    with one_thread(None):
        model, probabilities, chance = fit_group_model(
            usable, twins, outcomes, codes, len(names), weight, cluster, seed
        )
    floor = model.overlap.floor
    membership, below = _augment(probabilities, chance, codes, floor)
    auc = _auc(probabilities[known], codes[known], model.class_of)
    notes = (
        *_twins_note(attribute, left_out),
        *_doubtful_twin_note(attribute, dict(doubtful_twins(twins, codes, attribute, names))),
        *_predictability_note(attribute, auc),
        *_overlap_note(attribute, below, known, floor, usable),
        *_rare_groups_note(attribute, names, codes, model.class_of),
        *_simple_model_note(attribute, known, model),
    )
    return GroupEstimates(probabilities, membership, below, left_out, auc, notes, model)


def unavailable(attribute: str, reason: str = "too few rows have a known group") -> Finding:
    text = (
        f"No estimate for {attribute!r} allows for the people whose group is unknown: {reason}. "
        "A verdict by default takes their worst case instead."
    )
    return caution("robust_unavailable", text, attribute=attribute, reason=reason)


def _augment(
    probabilities: np.ndarray, chance: np.ndarray, codes: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    """p + k/e·([z = a] − p), and the unknown rows whose e is under the floor."""
    known = codes >= 0
    boost = known / np.maximum(chance, floor)
    membership = probabilities * (1 - boost)[:, None]
    membership[np.arange(len(codes)), codes] += boost
    return membership, ~known & (chance < floor)


def _auc(probabilities: np.ndarray, codes: np.ndarray, class_of: np.ndarray) -> float | None:
    """The AUC of each separately modelled group against the rest, averaged by size."""
    sizes = np.bincount(codes, minlength=len(class_of))
    alone = (np.bincount(class_of, sizes)[class_of] == sizes) & (sizes > 0) & (sizes < len(codes))
    areas = []
    for group in np.flatnonzero(alone):
        # Rounded, so that rows which differ only by rounding error tie.
        values, inside = probabilities[:, group].round(9), codes == group
        members, others = np.sort(values[inside]), np.sort(values[~inside])
        below, not_above = others.searchsorted(members), others.searchsorted(members, "right")
        areas.append((below + not_above).mean() / 2 / len(others))
    return float(np.average(areas, weights=sizes[alone])) if areas else None


def _twins_note(attribute: str, left_out: Sequence[str]) -> Iterator[Finding]:
    if left_out:
        verbs = "restates it or is" if len(left_out) == 1 else "restate it or are"
        text = (
            f"The robust estimate for {attribute!r} leaves out {count(len(left_out), 'column')} "
            f"that {verbs} withheld together with it: {preview(left_out, 24)}."
        )
        yield note("twins_left_out", text, attribute=attribute, columns=list(left_out))


def _doubtful_twin_note(attribute: str, groups: Mapping[str, str]) -> Iterator[Finding]:
    for column, group in list(groups.items())[:1]:
        text = (
            f"By {column!r}, everyone of unknown {attribute!r} would be {group}. It was left out, "
            f"as a column worked out from {attribute!r} with a default for blanks. If it was "
            "recorded separately, the estimate for the unknown is wrong: fill in their group."
        )
        facts = {"attribute": attribute, "column": column, "group": group}
        yield caution("twin_in_doubt", text, **facts).at("sure")


def _predictability_note(attribute: str, auc: float | None) -> Iterator[Finding]:
    if auc is None:
        return
    manner = "well" if auc >= 0.85 else "moderately well" if auc >= 0.7 else "poorly"
    text = (
        f"The other columns predict {attribute!r} {manner} where it is known "
        f"(AUC {auc:.2f}; 0.5 is chance and 1 is certainty)."
    )
    if auc < 0.7:
        text += " The robust estimate therefore rests mostly on its assumption."
    yield note("group_predictability", text, attribute=attribute, auc=auc)


def _overlap_note(
    attribute: str,
    below: np.ndarray,
    known: np.ndarray,
    floor: float,
    columns: Sequence[EncodedFeature],
) -> Iterator[Finding]:
    if not below.any():
        return
    rows, share = int(below.sum()), float(below.sum() / (~known).sum())
    text = (
        f"{share:.1%} of the rows with unknown {attribute!r} resemble almost no known row: rows "
        f"like them have under a {100 * floor:.2g}% chance of a known group. The estimate that "
        "allows for them is a guess there, and a verdict takes their worst case."
    )
    marks = [_share_marked(column, below, known) for column in columns]
    marking = columns[marks.index(max(marks))].name if max(marks, default=0) >= 0.5 else None
    if marking:
        text += f" The column that most sets them apart is {marking!r}."
    facts = {"rows": rows, "share": share, "floor": floor, "column": marking}
    yield caution("poor_overlap", text, attribute=attribute, **facts)


def _rare_groups_note(
    attribute: str, names: Sequence[str], codes: np.ndarray, class_of: np.ndarray
) -> Iterator[Finding]:
    sizes = np.bincount(codes[codes >= 0], minlength=len(names))
    pooled = (sizes < GROUP_ROWS) | (np.bincount(class_of, sizes)[class_of] > sizes)
    if pooled.any():
        rare = list(compress(names, pooled))
        have = "has" if len(rare) == 1 else "have"
        text = (
            f"{count(len(rare), 'group')} of {attribute!r} {have} too few known rows, or too small "
            f"a share of them, for a separate model: {preview(rare, 4)}. There the robust estimate "
            "mainly reweights the known rows."
        )
        yield note("rare_groups", text, attribute=attribute, groups=rare)


def _simple_model_note(attribute: str, known: np.ndarray, model: GroupModel) -> Iterator[Finding]:
    unknown, has_features = int((~known).sum()), bool(model.columns)
    if not has_features:
        reason = "no feature is usable, so it rests on the outcomes alone"
    elif known.sum() < model.coding.feature_rows:
        reason = f"only {known.sum()} rows have a known group, so it rests on the outcomes alone"
    elif 0 < unknown < GROUP_ROWS:
        reason = (
            f"with only {count(unknown, 'unknown row')}, the chance of being unknown is estimated "
            "from the outcomes alone"
        )
    else:
        return
    text = f"The robust estimate for {attribute!r} is a simple one: {reason}."
    facts = {"has_features": has_features, "known_rows": int(known.sum()), "unknown_rows": unknown}
    yield note("simple_group_model", text, attribute=attribute, **facts)


def _share_marked(column: EncodedFeature, below: np.ndarray, known: np.ndarray) -> float:
    """How much more often the rows below the floor have some values than known rows do."""
    counts = column.crosstab(below + 2 * known, 3)
    return float(np.abs(counts[:, 1] / below.sum() - counts[:, 2] / known.sum()).sum() / 2)
