"""The settings of `alternatives`."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from fairgap.analysis.groups.options import GroupOptions
from fairgap.analysis.verdict.options import VerdictOptions
from fairgap.analysis.withholding.options import ReportOptions
from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError
from fairgap.core.options import ChanceOptions, Names, Options, group, number, repeated
from fairgap.table.options import PEOPLE_ROLES, ReadOptions, RoleOptions

if TYPE_CHECKING:
    from fairgap.verbs.alternatives.gate import ChangeLimit

MOST_SCORES = 50
# What "does as well" is judged by, for everyone together.
OVERALL = ("auc", "accuracy")


@dataclass(frozen=True, kw_only=True)
class ScoreRoles(RoleOptions):
    """Roles."""

    PRESET_OUTCOME = None

    score: Names = repeated(
        "A model's scores. The first is today's, and the others are candidates."
    )  # type: ignore[assignment]
    favorable: Names = repeated("A favourable truth. Not needed for 0/1, true/false or yes/no.")
    unfavorable: Names = repeated(
        "An unfavourable truth, such as a default. All else is favourable."
    )


@dataclass(frozen=True, kw_only=True)
class AlternativesOptions(Options):
    """The comparison."""

    roles: ScoreRoles = group(
        ScoreRoles,
        only=(
            "score",
            "lower_is_better",
            "higher_is_better",
            "truth",
            "truth_favorable",
            "favorable",
            "unfavorable",
            *PEOPLE_ROLES,
            "preset",
        ),
    )
    cutoff: float | None = number(
        "The first score selects those at this value or a better one.", label="The cut-off"
    )
    rate: float | None = number(
        "In place of --cutoff: the share selected.",
        least=0.001,
        most=0.999,
        label="The share selected",
    )
    margin: float = number(
        "The loss of accuracy or AUC that still counts as doing as well.",
        default=0.01,
        least=0,
        most=1,
        label="Loss that does not matter",
    )
    require: Names = repeated(
        "A limit, such as 'selection_rate.ratio>=0.8', or one on a change from the first score, "
        "such as 'selection_rate.ratio.change>=-0.02' or 'auc.change>=-0.01'."
    )
    limits: VerdictOptions = group(VerdictOptions, without=("require",))
    groups: GroupOptions = group(GroupOptions, without=("share",))
    chance: ChanceOptions = group(ChanceOptions)
    reading: ReadOptions = group(ReadOptions)
    report: ReportOptions = group(ReportOptions)

    @cached_property
    def verdict(self) -> VerdictOptions:
        """With the requirements that are not about a change."""
        plain = [text for text in as_list(self.require) if not is_change(text)]
        return VerdictOptions.from_keywords(self.limits.given() | {"require": plain})

    @cached_property
    def gates(self) -> "list[ChangeLimit]":
        from fairgap.verbs.alternatives.gate import parse_change_limit

        return [parse_change_limit(text) for text in as_list(self.require) if is_change(text)]

    def check(self) -> None:
        roles, scores = self.roles, len(as_list(self.roles.score))
        roles.require("score")
        roles.require("truth")
        roles.require("sensitive", "proxy")
        if (self.cutoff is None) == (self.rate is None):
            raise InputError("Say who is selected, with either --cutoff or --rate.")
        if scores > MOST_SCORES:
            raise InputError(f"There are {scores} scores, and the limit is {MOST_SCORES}.")
        if self.gates and scores < 2:
            raise InputError(f"--require {self.gates[0]} needs a second --score to compare.")
        self.verdict.check([*roles.given_roles, "decision"])


def is_change(requirement: object) -> bool:
    return bool(re.search(r"(?i)\.change\b", str(requirement)))
