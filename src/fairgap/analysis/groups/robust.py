"""Robust memberships: fit the models for unknown groups on a sample, and apply them to all."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute, Robust
from fairgap.analysis.reading.reading import Reading, Rows
from fairgap.core.progress import working
from fairgap.core.threads import read_ahead
from fairgap.measures.membership import Membership
from fairgap.measures.tally import Tally, condense, with_rest
from fairgap.membership.encoding import CODE_VALUES
from fairgap.membership.robust import GroupEstimates, estimate_groups, unavailable
from fairgap.membership.tipping import MOST_SHIFTED_ROWS, UnknownRows
from fairgap.table.groups import Groups
from fairgap.table.roles import SAMPLED

# Where cells are rows, each one's memberships stay in memory.
MOST_HELD_MEMBERSHIPS = 60_000_000
_FEWEST_SHIFTED_IN_STRATUM = 500
# The roles that say nothing of a person, or that the models get in another form.
_UNSEEN = (
    *("decision", "truth", "score", "sensitive", "proxy", "weight", "cluster", "count", "out_of"),
    *("features", "ignore", "id", SAMPLED),
)
_BLOCK_ENTRIES = 4_000_000


def add_robust(
    data: Reading, attributes: Sequence[Attribute], seed: int, shown: bool
) -> list[Attribute]:
    """The attributes, with robust estimates wherever some rows' group is unknown."""
    done, fits = list(attributes), dict[int, _RobustFit]()
    for place, attribute in enumerate(attributes):
        groups = len(attribute.main.names)
        if attribute.groups is None or not attribute.unknown_rows or groups < 2:
            continue
        if data.tally.is_by_row and len(data.tally.rows) * groups > MOST_HELD_MEMBERSHIPS:
            done[place] = _unavailable(attribute, "it has too many rows and groups")
            continue
        if attribute.has_too_few_sampled:
            done[place] = _unavailable(attribute, "the sample holds too few of them")
            continue
        sample, features = data.sample, _inputs(data, attribute, attributes)
        if fit := _RobustFit.of(
            attribute, attribute.groups, sample.key, features, sample.tally, seed
        ):
            fits[place] = fit
        else:
            done[place] = _unavailable(attribute)
    if fits and data.sample_rows < data.rows:
        # The sample's rows already have estimates, from models that did not see them.
        read = [name for fit in fits.values() for name in fit.estimates.columns]
        with working("Estimating unknown groups", data.rows - data.sample_rows) as advance:
            for rows, features in read_ahead(data.outside_sample(read)):
                for fit in fits.values():
                    fit.apply(rows, features)
                advance(rows.tally.rows.sum())
    for place, fit in fits.items():
        done[place] = fit.finished(fit.attribute.main, shown)
    return done


def add_robust_in_memory(
    attribute: Attribute, groups: Groups, features: pl.DataFrame, tally: Tally, seed: int
) -> Attribute:
    """`add_robust` where every row is at hand: `groups` and `tally` have an entry for each."""
    if not attribute.unknown_rows or len(groups.names) < 2:
        return attribute
    rows = np.arange(len(groups.codes))
    by_row = replace(tally, place=rows, is_by_row=True)
    fit = _RobustFit.of(attribute, groups, rows, features, by_row, seed)
    return fit.finished(Membership.known(groups, tally), True) if fit else _unavailable(attribute)


def group_estimates(
    groups: Groups, features: pl.DataFrame, tally: Tally, seed: int
) -> GroupEstimates | None:
    """What the features and the outcomes say of each row's group, or None if too few are known."""
    return estimate_groups(
        features,
        tally.outcomes,
        groups.codes,
        groups.names,
        attribute=groups.attribute,
        weight=tally.weight,
        cluster=tally.cluster,
        seed=seed,
    )


@dataclass
class _RobustFit:
    """One attribute's models, and the sums over the rows that they have been applied to."""

    attribute: Attribute
    codes: np.ndarray  # by key
    estimates: GroupEstimates
    random: np.random.Generator
    parts: list[tuple[Tally, np.ndarray]] = field(default_factory=list)
    unknown: list[UnknownRows] = field(default_factory=list)
    unlike_known_rows: int = 0

    @classmethod
    def of(
        cls,
        attribute: Attribute,
        groups: Groups,
        key: np.ndarray,
        features: pl.DataFrame,
        tally: Tally,
        seed: int,
    ) -> "_RobustFit | None":
        """Fit on the rows of `features` and `tally`, each of which has a `key` into `groups`."""
        sampled = replace(groups, codes=groups.codes[key])
        if (estimates := group_estimates(sampled, features, tally, seed)) is None:
            return None
        fit = cls(attribute, groups.codes, estimates, np.random.default_rng(seed))
        fit._add(tally, sampled.codes, estimates)
        return fit

    def apply(self, rows: Rows, features: pl.DataFrame) -> None:
        step = _BLOCK_ENTRIES // len(self.attribute.main.names)
        for start in range(0, len(rows.key), step):
            block = slice(start, start + step)
            tally, codes = rows.tally.take(block), self.codes[rows.key[block]]
            estimates = self.estimates.apply(features.slice(start, step), tally.outcomes, codes)
            self._add(tally, codes, estimates)

    def finished(self, known: Membership, shown: bool) -> Attribute:
        """The attribute with its estimates. Where cells are rows, `known` has a cell for each."""
        attribute, fitted = self.attribute, self.estimates
        tally, matrix = self._joined()
        if tally.is_by_row and tally.place is not None:
            # The people of a counted row may have met different models, and share their mean.
            sums = [np.bincount(tally.place, tally.rows * column) for column in matrix.T]
            beside, matrix = known.sampled, np.column_stack(sums)
            matrix = (
                matrix if beside is known else matrix[beside.tally.place]
            ) / beside.tally.rows[:, None]
        else:
            matrix, flags = np.hsplit(matrix, 2)
            beside = Membership.of(
                "known", known.names, known.reference, tally, flags, known.attribute
            )
        membership = replace(beside, method="robust", matrix=with_rest(matrix, known.reference))
        if known.sampled is not known:
            membership, beside = known.corrected_by(membership), known
        unknown = UnknownRows.stack(self.unknown)
        first = {"known": attribute.main, "robust": membership} if shown else {}
        return replace(
            attribute,
            memberships={**first, **attribute.memberships},
            robust=Robust(
                membership, beside, unknown, fitted.auc, fitted.left_out, self.unlike_known_rows
            ),
            notes=attribute.notes + fitted.notes,
        )

    def _add(self, tally: Tally, codes: np.ndarray, estimates: GroupEstimates) -> None:
        if tally.is_by_row:
            self.parts.append((tally, estimates.membership))
        else:
            # The known groups ride along, so that the sums keep the two methods' cross-products.
            flags = codes[:, None] == np.arange(estimates.membership.shape[1])
            self.parts.append(condense(tally, np.hstack([estimates.membership, flags])))
            self.parts = [condense(*self._joined())]
        self.unlike_known_rows += round(tally.rows @ estimates.below_floor)
        rows = UnknownRows(tally, estimates.probabilities, estimates.below_floor)
        unknown = rows.take(np.flatnonzero(codes < 0))
        if not tally.is_by_row:
            unknown = unknown.thinned(self._chance(unknown.tally), self.random)
        self.unknown.append(unknown)

    def _joined(self) -> tuple[Tally, np.ndarray]:
        tallies, matrices = zip(*self.parts, strict=True)
        return Tally.stack(tallies), np.vstack(matrices)

    def _chance(self, unknown: Tally) -> np.ndarray:
        """Each unknown cell's chance to be kept for shifting. Every stratum keeps enough."""
        known, chance = self.attribute.known, MOST_SHIFTED_ROWS / self.attribute.unknown_rows
        assert known is not None
        if unknown.place is None or known.tally.place is None:
            return chance * unknown.rows
        in_stratum = np.bincount(known.tally.place, known.tally.rows * (known.codes < 0))
        least = _FEWEST_SHIFTED_IN_STRATUM / in_stratum[unknown.place]
        return np.maximum(chance, least) * unknown.rows


def _inputs(data: Reading, attribute: Attribute, everyone: Sequence[Attribute]) -> pl.DataFrame:
    """What the models see beside the outcomes: every column that a comparison may depend on."""
    # A part's blanks would mark the intersection's unknown rows.
    hidden = [
        other.name for other in everyone if other.name in attribute.parts and other.unknown_rows
    ]
    others = [other.name for other in everyone if len(other.parts) == 1]
    roles = data.roles
    further = [name for role, names in roles.named.items() if role not in _UNSEEN for name in names]
    names = [name for name in (*others, *roles.proxies.values(), *further) if name not in hidden]
    values = data.sample_values(names)
    # Codes for many strata are no scale, along which neighbours would be alike.
    coded = [
        name
        for name in roles.columns("by")
        if name in values and values[name].n_unique() > CODE_VALUES
    ]
    return values.with_columns(values[name].cast(pl.String) for name in coded)


def _unavailable(attribute: Attribute, *reason: str) -> Attribute:
    return replace(attribute, notes=(*attribute.notes, unavailable(attribute.name, *reason)))
