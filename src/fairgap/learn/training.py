"""The rows that a fit learns from, whether they came from a file or from Python."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fairgap.learn.features import Features
from fairgap.learn.learners import CrossFit, cross_fit
from fairgap.measures.membership import Membership
from fairgap.measures.tally import Tally, condense, merge_cells
from fairgap.membership.robust import GroupEstimates
from fairgap.table.groups import Groups

FOLDS = 4


@dataclass(frozen=True)
class Training:
    features: Features
    truth: np.ndarray  # 1 where favourable, else 0
    groups: Groups
    weight: np.ndarray  # with a mean of 1
    cluster: np.ndarray | None
    seed: int
    # A group with fewer known rows than this is outside the bound.
    min_group: int = 0
    # None where every group is known, or too few are.
    estimates: GroupEstimates | None = None

    @cached_property
    def membership(self) -> np.ndarray:
        """Rows × groups: 1 or 0 where all are known, and otherwise the robust estimates."""
        known = (self.groups.codes[:, None] == np.arange(len(self.groups.names))).astype(float)
        if self.estimates is None:
            return known
        # With no known row of a group and outcome, a rate there would be a ratio of two noises.
        witnessed = np.array([known[self.truth == y].any(axis=0) for y in (0, 1)])
        return self.estimates.membership * witnessed[self.truth]

    @cached_property
    def bounded(self) -> np.ndarray:
        """The codes of the groups that the bound covers."""
        sizes = np.bincount(self.groups.codes + 1, minlength=len(self.groups.names) + 1)[1:]
        return np.flatnonzero(sizes >= self.min_group)

    @cached_property
    def folds(self) -> np.ndarray:
        """Each row's fold: clusters stay whole, and otherwise groups and outcomes are balanced."""
        random = np.random.default_rng(self.seed)
        if self.cluster is None:
            order = np.lexsort((random.random(len(self.truth)), self.groups.codes, self.truth))
            return np.argsort(order) % FOLDS
        sizes = np.bincount(self.cluster)
        order = np.lexsort((random.random(len(sizes)), -sizes))
        return np.argsort(order)[self.cluster] % FOLDS

    def fit_outcome(self, learner: Any) -> CrossFit:
        return cross_fit(learner, self.features, self.truth, 2, self.weight, self.folds, self.seed)

    def fit_groups(self, learner: Any, features: Features) -> CrossFit:
        """A model of the group, from the rows where it is known.

        It does not see the features that have a direction, or it could undo that direction.
        """
        codes, classes = np.maximum(self.groups.codes, 0), len(self.groups.names)
        weight = np.where(self.groups.codes >= 0, self.weight, 0.0)
        hidden = tuple(features.directions)
        seen = features.without(hidden) if hidden else features
        fitted = cross_fit(learner, seen, codes, classes, weight, self.folds, self.seed)
        return fitted.blinded(hidden) if hidden else fitted


@dataclass(frozen=True)
class HeldOutCases:
    """The decisions by which a rule is measured: first, one for each training row.

    A rule that is given the group decides otherwise when it is blank. A known row then stands in
    for the unknown ones through a second case, in which the rule is not given it.
    """

    training: Training
    rows: np.ndarray
    # The group that the rule is given, or -1.
    given_codes: np.ndarray
    membership: np.ndarray
    tally: Tally

    @classmethod
    def of(cls, training: Training, is_given_group: bool) -> "HeldOutCases":
        codes, membership, cluster = training.groups.codes, training.membership, training.cluster
        rows, given = np.arange(len(codes)), codes if is_given_group else np.full(len(codes), -1)
        if is_given_group and training.estimates:
            known = np.flatnonzero(codes >= 0)
            certain = np.eye(len(training.groups.names))[codes[known]]
            membership = np.vstack([membership, membership[known] - certain])
            membership[known] = certain
            rows, given = np.append(rows, known), np.append(given, np.full(len(known), -1))
            cluster = rows if cluster is None else cluster[rows]
        truth, weight = training.truth[rows], training.weight[rows]
        tally = Tally.of_rows(truth=truth, weight=weight, cluster=cluster)
        return cls(training, rows, given, membership, tally)

    @property
    def actual(self) -> slice:
        """The cases that are the training rows themselves."""
        return slice(len(self.training.truth))

    def robust(self, tally: Tally) -> Membership:
        """The memberships of the `tally`, in a few cells, with any unknown groups estimated."""
        if self.training.estimates is None:
            return self.known(tally)
        groups, cells = self.training.groups, condense(tally, self.membership)
        return Membership.of("robust", groups.names, groups.reference, *cells, groups.attribute)

    def known(self, tally: Tally) -> Membership:
        """The memberships of the `tally`, in a few cells, with unknown rows in no group."""
        groups, codes = self.training.groups, np.full(len(self.rows), -1)
        codes[self.actual] = groups.codes
        cells = merge_cells(tally, codes)
        return Membership.of_codes(groups.attribute, groups.names, groups.reference, *cells)
