"""The reasons for unfavourable decisions, from the score that decided them.

docs/methods/fair-classifier.md gives the method. No person's reasons depend on another's row.
"""

from dataclasses import dataclass

import numpy as np

from fairgap.core.progress import track
from fairgap.learn.features import Features
from fairgap.learn.predictor import Predictor
from fairgap.learn.published import PublishedRule
from fairgap.learn.substitution import made_typical, mixed, outputs, substituted, usual_values

_SAMPLE_CELLS, _FEWEST_SAMPLED, _MOST_SAMPLED = 10_000, 50, 400
_CELLS_AT_ONCE = 400_000
# A reason is negligible below this share of the person's largest, or below this weight.
_LEAST_SHARE, _LEAST_WEIGHT = 0.05, 0.002
# Behind another fault, a gain may fall below 0 by this share of the loss.
_NOISE = 0.1
_PROBE_TRIALS, _FEWEST_PROBES, _MOST_PROBES = 10_000, 16, 64
# A value may do this many times as much for a person as it did for any probe.
_SLACK = 1.5
# The values tried for one feature; and for one person, by the features that are not typical.
_ROUNDS, _FREE_TRIALS, _TRIALS_PER_FEATURE = 4, 3, 1.25
# Nearer to ±1 than this, a score's log odds are off by more than the rounding allowed for.
_NEARLY_ONE, _ROUNDING = 1 - 1e-9, 1e-6


@dataclass(frozen=True)
class Reasons:
    """An entry for each reason, by row and then by rank."""

    rows: np.ndarray
    ranks: np.ndarray  # from 0
    # One past the last feature stands for the group, where the rule is told it.
    features: np.ndarray
    # The encoded value that the person's was set against.
    compared: np.ndarray
    gains: np.ndarray
    weights: np.ndarray
    reverses: np.ndarray
    through_correction: np.ndarray


def find_reasons(
    predictor: Predictor, features: Features, codes: np.ndarray | None, most: int
) -> Reasons:
    """For each refused row, the features that would reverse it alone, and then the heaviest."""
    actual = outputs(predictor, features, codes)
    refused = np.flatnonzero(actual[0] <= 0)
    batches = np.array_split(refused, len(refused) * len(features.widths) // _CELLS_AT_ONCE + 1)
    parts = []
    for rows in track(batches if len(refused) else [], "Reasons"):
        refusals = _Refusals(predictor, features.take(rows), _take(codes, rows), actual[:, rows])
        places, *facts = refusals.ranked(most)
        parts.append([rows[places], *facts])
    columns = map(np.concatenate, zip(*parts, strict=True))
    return Reasons(*(columns if parts else np.empty((8, 0), int)))


def importances(
    predictor: Predictor, features: Features, codes: np.ndarray | None, weight: np.ndarray
) -> np.ndarray:
    """Features × 2: the mean size of the change in the fair score, and in its correction alone."""
    size = np.clip(_SAMPLE_CELLS // len(features.widths), _FEWEST_SAMPLED, _MOST_SAMPLED)
    sample = np.random.default_rng(0).permutation(len(features))[:size]
    features, codes = features.take(sample), _take(codes, sample)
    usual, actual = _usual(predictor), outputs(predictor, features, codes)
    gains = _gains(
        predictor, features, codes, actual, usual, _untypical(predictor, features, usual)
    )
    return np.average(abs(gains), axis=1, weights=weight[sample]).T


class _Refusals:
    """Refused rows, and what each feature does to them, as 2 × rows × features of `_change`."""

    def __init__(
        self, predictor: Predictor, people: Features, codes: np.ndarray | None, actual: np.ndarray
    ) -> None:
        self._predictor, self._people, self._codes, self._actual = predictor, people, codes, actual
        if "prospects" not in predictor.memo:
            predictor.memo["prospects"] = _Prospects(predictor)
        self._prospects: _Prospects = predictor.memo["prospects"]
        usual, self._shortfall = self._prospects.usual, -actual[0]
        self._untypical = _untypical(predictor, people, usual)
        self._gains = _gains(predictor, people, codes, actual, usual, self._untypical)
        self._losses = self._find_losses()
        self._compared = np.tile(usual.matrix[0], (len(people), 1))
        cut = predictor.schema.plain_cut
        cut = getattr(predictor.rule, "offset", 0.0) if cut is None else cut
        self._correction_decided = actual[1] > cut + 1e-12
        self._try_other_values()
        if codes is not None:
            self._try_other_groups(codes)

    def ranked(self, most: int) -> list[np.ndarray]:
        """The fields of `Reasons`, with rows counted among the refused."""
        weights, corrections = (self._gains + self._losses) / 2
        reverses = self._gains[0] > self._shortfall[:, None]
        if self._predictor.schema.score:
            # Where their score was enough, it is named only if nothing else can be.
            score = len(self._people.widths) - 1
            others = np.delete((weights > 1e-9) | reverses, score, axis=1).any(axis=1)
            cleared = self._correction_decided & others
            weights[cleared, score], reverses[cleared, score] = 0, False
        # A value that costs the typical row may yet help this person, and is then no fault.
        helps = ~reverses & (self._gains[0] < -_NOISE * self._losses[0])
        # Unless it only seems to, behind another. None suffices where one change would approve.
        doubted = helps & ~reverses.any(axis=1, keepdims=True)
        helps &= ~self._refuses_alone(doubted, weights > _LEAST_WEIGHT)
        has_other = ((weights > _LEAST_WEIGHT) & ~helps | reverses).any(axis=1, keepdims=True)
        weights[helps & has_other] = 0
        largest = weights.max(axis=1, keepdims=True)
        least = np.maximum(_LEAST_SHARE * largest, np.clip(largest, 1e-9, _LEAST_WEIGHT))
        cited = reverses | (weights >= least)
        order = np.where(cited, -weights - 2 * np.ptp(weights) * reverses, np.inf)
        best = np.argsort(order, axis=1, kind="stable")[:, :most]
        rows, ranks = np.nonzero(np.take_along_axis(cited, best, axis=1))
        cells = rows, best[rows, ranks]
        gains, weights, reverses = self._gains[0][cells], weights[cells], reverses[cells]
        # What reverses a decision is judged by that very change.
        through = np.where(
            reverses, self._gains[1][cells] > gains / 2, corrections[cells] > weights / 2
        )
        return [rows, ranks, cells[1], self._compared[cells], gains, weights, reverses, through]

    def _refuses_alone(self, doubted: np.ndarray, faults: np.ndarray) -> np.ndarray:
        """Which doubted faults still refuse, and do harm, once the person's others are mended."""
        rows, columns = np.nonzero(doubted & faults)
        people, codes = self._people.take(rows), _take(self._codes, rows)
        every = faults[rows, : len(people.widths)]
        others = every & (np.arange(len(people.widths)) != columns[:, None])
        kept, mended = (
            made_typical(self._predictor, people, self._prospects.usual, changed, codes)
            for changed in (others, every)
        )
        refuses = np.zeros_like(doubted)
        refuses[rows, columns] = (kept <= 0) & (mended > kept)
        return refuses

    def _find_losses(self) -> np.ndarray:
        """What each value costs the typical row. A fault shows here though another hides it."""
        people, usual, codes = self._people, self._prospects.usual, self._codes
        columns, rows = np.nonzero(self._untypical.T)
        first = repeats = np.arange(len(rows))
        if people.given is None:
            # People who share a value, and any group, share its trial.
            kinds = np.unique(people.matrix[rows, columns], return_inverse=True)[1]
            kinds = kinds * len(people.widths) + columns
            kinds = kinds if codes is None else kinds * (codes.max() + 2) + codes[rows] + 1
            first, repeats = np.unique(kinds, return_index=True, return_inverse=True)[1:]
        donors, top = rows[first], np.zeros(len(first), int)
        after = substituted(
            self._predictor, usual, top, people, donors, columns[first], _take(codes, donors)
        )
        before = self._prospects.typical[:, [0] if codes is None else codes[donors]]
        losses = np.zeros_like(self._gains)
        losses[:, rows, columns] = _change(self._predictor, after, before)[:, repeats]
        return losses

    def _try_other_values(self) -> None:
        """Where the typical value does not reverse a decision, look for a usual one that does."""
        people, prospects, shortfall = self._people, self._prospects, self._shortfall[:, None]
        features, states = np.arange(len(people.widths)), prospects.states(people)
        # For some, the typical row explains nothing, and so any rise is worth telling.
        unexplained = (self._gains[0] + self._losses[0]).max(axis=1) < 2 * _LEAST_WEIGHT
        any_rise = unexplained | (self._correction_decided & bool(self._predictor.schema.score))
        needed = np.where(any_rise, 0, self._shortfall)
        trials = _FREE_TRIALS + (_TRIALS_PER_FEATURE * self._untypical.sum(axis=1)).astype(int)
        for turn in range(_ROUNDS):
            reach = prospects.reach[features, states, turn]
            tried = (reach > needed[:, None]) & (self._gains[0] <= shortfall)
            over = np.flatnonzero(tried.sum(axis=1) > trials)
            order = np.argsort(-reach[over] * tried[over], axis=1, kind="stable")
            tried[over[:, None], order] &= features < trials[over, None]
            trials -= tried.sum(axis=1)
            rows, columns = np.nonzero(tried)
            values, usual = prospects.order[columns, states[rows, columns], turn], prospects.usual
            codes = _take(self._codes, rows)
            after = substituted(self._predictor, people, rows, usual, values, columns, codes)
            gains = _change(self._predictor, self._actual[:, rows], after)
            better = gains[0] > np.maximum(needed[rows], self._gains[0, rows, columns])
            rows, columns = rows[better], columns[better]
            self._gains[:, rows, columns] = gains[:, better]
            self._compared[rows, columns] = usual.matrix[values[better], columns]

    def _try_other_groups(self, codes: np.ndarray) -> None:
        """Add the group as a last feature. It counts where another would reverse the decision."""
        groups = range(len(self._predictor.group_names))
        after = np.array(
            [outputs(self._predictor, self._people, np.full_like(codes, a)) for a in groups]
        )
        best = after[:, 0].argmax(axis=0)
        gains = _change(self._predictor, self._actual, after[best, :, np.arange(len(best))].T)
        gains *= (gains[0] > self._shortfall) | self._correction_decided
        self._gains, self._losses = (np.dstack([x, gains]) for x in (self._gains, self._losses))
        self._compared = np.column_stack([self._compared, best])


class _Prospects:
    """Which usual values are worth trying, by what they do for made-up rows called probes.

    A person's value is in one of several states: at a usual value, between two, or beyond them.
    """

    def __init__(self, predictor: Predictor) -> None:
        self.usual = usual = _usual(predictor)
        distinct = [np.unique(column, return_index=True) for column in usual.matrix.T]
        self._values = [values for values, _ in distinct]
        # By feature, state and turn: the row of `usual` to try, and the most that it may gain.
        shape = len(distinct), 2 * len(usual) + 1, _ROUNDS
        self.order, self.reach = np.zeros(shape, int), np.zeros(shape)
        # A rule that is told the group has a typical score for each, and last for a blank.
        groups = predictor.rule.true_groups
        codes = None if groups is None else np.append(np.arange(len(groups)), -1)
        top = np.zeros(1 if codes is None else len(codes), int)
        self.typical = substituted(predictor, usual, top, usual, top, top, codes)

        sources = [rows for _, rows in distinct[: len(distinct) - bool(predictor.scorer)]]
        for feature, scores in enumerate(self._probe(predictor, sources) if sources else []):
            # The score before a change, in each state, is taken at its lowest.
            before = np.tile(scores.min(axis=0), (2 * len(scores) + 1, 1))
            before[1::2], before[2:-1:2] = scores, np.minimum(scores[:-1], scores[1:])
            # The typical value has been tried already.
            rises = np.maximum(scores - before[:, None], 0) * (sources[feature] > 0)[:, None]
            best = np.argsort(-(rises**2).sum(axis=2), axis=1, kind="stable")[:, :_ROUNDS]
            cells = feature, slice(len(best)), slice(best.shape[1])
            self.order[cells] = sources[feature][best]
            self.reach[cells] = _SLACK * np.take_along_axis(rises.max(axis=2), best, axis=1)

    def states(self, people: Features) -> np.ndarray:
        pairs = zip(self._values, people.matrix.T, strict=True)
        return np.array([v.searchsorted(x) + v.searchsorted(x, "right") for v, x in pairs]).T

    def _probe(self, predictor: Predictor, sources: list[np.ndarray]) -> list[np.ndarray]:
        """For each feature, values × probes: the score of each probe with each value."""
        usual, sizes, random = self.usual, list(map(len, sources)), np.random.default_rng(0)
        count = int(np.clip(_PROBE_TRIALS // sum(sizes), _FEWEST_PROBES, _MOST_PROBES))
        # The probes run from the typical row to ones with little that is typical.
        picks = np.zeros((count, len(usual.widths)), int)
        for feature, rows in enumerate(sources):
            # Levels are listed from the commonest down.
            odds = 1 / np.maximum(rows, 1) if usual.widths[feature] else np.ones(len(rows))
            changed = random.random(count) < np.linspace(0, 1, count)
            picks[:, feature] = changed * random.choice(rows, count, p=odds / odds.sum())
        names = predictor.schema.names[: len(sources)]
        given = None if usual.given is None else mixed(usual.given, picks, names)
        probes = Features(np.take_along_axis(usual.matrix, picks, axis=0), usual.widths, given)
        rows, values = np.tile(np.arange(count), sum(sizes)), np.concatenate(sources).repeat(count)
        columns = np.arange(len(sizes)).repeat(sizes).repeat(count)
        groups = predictor.rule.true_groups
        codes = None if groups is None else rows % len(groups)
        scores = substituted(predictor, probes, rows, usual, values, columns, codes)[0]
        return np.split(scores.reshape(-1, count), np.cumsum(sizes)[:-1])


def _usual(predictor: Predictor) -> Features:
    schema = predictor.schema
    return Features(usual_values(schema, predictor.rule), schema.widths, predictor.typical_rows)


def _untypical(predictor: Predictor, people: Features, usual: Features) -> np.ndarray:
    typical = usual.matrix[0]
    untypical = np.where(np.isnan(typical), ~np.isnan(people.matrix), people.matrix != typical)
    # A score that the user's model makes from the other features is no feature of its own.
    untypical[:, -1] &= predictor.scorer is None
    return untypical


def _gains(
    predictor: Predictor,
    people: Features,
    codes: np.ndarray | None,
    actual: np.ndarray,
    usual: Features,
    untypical: np.ndarray,
) -> np.ndarray:
    """2 × rows × features: the `_change` from the typical value."""
    (rows, columns), gains = np.nonzero(untypical), np.zeros((2, *untypical.shape))
    top = np.zeros_like(rows)
    after = substituted(predictor, people, rows, usual, top, columns, _take(codes, rows))
    gains[:, rows, columns] = _change(predictor, actual[:, rows], after)
    return gains


def _change(predictor: Predictor, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Between two `outputs`: the rise in the fair score, and the part that is not the risk's."""
    gain, plain = after - before
    if not isinstance(predictor.rule, PublishedRule):
        return np.array([gain, gain - plain])
    # This rule is a second model. In log odds its cut-off cancels, and its scale is a factor.
    if "scale" not in predictor.memo:
        predictor.memo["scale"] = _scale(predictor)
    fair, plain = _log_odds(after) - _log_odds(before)
    tangent = (1 - before[0] * after[0]) / 2
    slope = np.divide(gain, fair, out=tangent, where=abs(fair) > _ROUNDING)
    correction = fair - predictor.memo["scale"] * plain
    return np.array([gain, slope * correction * (abs(correction) > _ROUNDING)])


def _scale(predictor: Predictor) -> float:
    """The fair log odds for each of the risk's: a median, so that a few proxies do not move it."""
    usual = _usual(predictor)
    values, columns = np.indices((len(usual), len(usual.widths) - bool(predictor.scorer)))
    top = np.zeros(values.size, int)
    codes = None if predictor.rule.true_groups is None else top
    trials = substituted(predictor, usual, top, usual, values.ravel(), columns.ravel(), codes)
    fair, plain = _log_odds(trials).reshape(2, *values.shape)
    # Each feature is taken from its worst usual value to its best, by the risk.
    best, worst = (plain.argmax(axis=0), columns[0]), (plain.argmin(axis=0), columns[0])
    spans = plain[best] - plain[worst]
    if not spans.any():
        return 1.0
    ratios = (fair[best] - fair[worst]) / np.maximum(spans, _ROUNDING)
    return max(float(np.quantile(ratios, 0.5, weights=spans, method="inverted_cdf")), 0)


def _log_odds(scores: np.ndarray) -> np.ndarray:
    return 2 * np.arctanh(np.clip(scores, -_NEARLY_ONE, _NEARLY_ONE))


def _take(codes: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if codes is None else codes[rows]
