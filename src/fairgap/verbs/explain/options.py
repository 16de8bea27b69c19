"""The settings of `explain`."""

import math
from dataclasses import dataclass

from fairgap.analysis.controls import ControlOptions
from fairgap.analysis.explanation.options import SHARED_ROLES
from fairgap.analysis.groups.options import LeadOptions
from fairgap.analysis.imputation.options import TIPPING_HELP
from fairgap.analysis.verdict.options import VerdictOptions
from fairgap.analysis.withholding.options import ReportOptions
from fairgap.core.arguments import as_number, as_pairs
from fairgap.core.errors import InputError
from fairgap.core.options import (
    ChanceOptions,
    Names,
    Options,
    Values,
    group,
    listed,
    output,
    repeated,
    switch,
    text,
)
from fairgap.table.options import OUTCOME_ROLES, ReadOptions, RoleOptions


@dataclass(frozen=True, kw_only=True)
class ExplainRoles(RoleOptions):
    """Roles."""

    PRESET_CONTROLS = True

    by: str | None = text("Repeat the regression within each value of this column.")
    match: Names = listed(
        "With --pairs: columns on which the two rows of a pair must agree.",
        label="Pairs must agree on",
        picks="column",
        hint="",
    )
    id: str | None = text("With --pairs: the column that identifies a row.")


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(Options):
    """The regression."""

    roles: ExplainRoles = group(
        ExplainRoles, only=(*OUTCOME_ROLES, *SHARED_ROLES, "match", "id", "preset")
    )
    log: bool = switch("Regress the logarithm of the score, and report gaps in percent.")
    shift: Values = repeated(f"For filled blanks. {TIPPING_HELP}")
    pairs: str | None = output(
        "Write comparable pairs of rows with unlike outcomes to this file.",
        label="The files to read",
    )
    within: Values = repeated(
        "With --pairs: COL=AMOUNT, the most that a pair may differ in a numeric control. "
        "The default is half its standard deviation.",
        label="Most that a pair may differ",
        hint="One factor on each line, such as Income=10000.",
    )
    controls: ControlOptions = group(ControlOptions)
    groups: LeadOptions = group(LeadOptions, without=("share",))
    asked: VerdictOptions = group(VerdictOptions, only=("measure",))
    chance: ChanceOptions = group(ChanceOptions)
    reading: ReadOptions = group(ReadOptions)
    report: ReportOptions = group(ReportOptions)

    @property
    def tolerances(self) -> dict[str, float]:
        stated = as_pairs(self.within, "--within", "COL=AMOUNT")
        return {name: as_number(amount, "--within", 0, math.inf) for name, amount in stated.items()}

    def check(self) -> None:
        roles = self.roles
        roles.require_one_outcome()
        self.asked.check(roles.given_roles)
        if "control" not in roles.given_roles:
            raise InputError("Name the factors that may explain the gap with --control.")
        if self.pairs is not None:
            roles.refuse_counts("--pairs")
        if self.log and not roles.score:
            raise InputError("--log takes the logarithm of a --score, and not of a decision.")
        if (self.tolerances or roles.match or roles.id) and self.pairs is None:
            raise InputError("--match, --within and --id are for the file that --pairs writes.")
        if self.pairs is not None and "sensitive" not in roles.given_roles:
            raise InputError("--pairs needs known groups, from --sensitive.")
