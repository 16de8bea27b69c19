"""The settings of `scan`."""

from dataclasses import dataclass

from fairgap.analysis.groups.options import LeadOptions
from fairgap.analysis.verdict.options import VerdictOptions
from fairgap.analysis.withholding.options import ReportOptions
from fairgap.core.options import ChanceOptions, Names, Options, group, listed, whole
from fairgap.table.options import OUTCOME_ROLES, PEOPLE_ROLES, ReadOptions, RoleOptions


@dataclass(frozen=True, kw_only=True)
class ScanRoles(RoleOptions):
    """Roles."""

    features: Names = listed("The columns to search. By default, all that have no role.")


@dataclass(frozen=True, kw_only=True)
class ScanOptions(Options):
    """The search."""

    roles: ScanRoles = group(ScanRoles, only=(*OUTCOME_ROLES, *PEOPLE_ROLES, "preset"))
    depth: int = whole(
        "The most conditions in a rule.", 3, 1, 3, label="Most conditions in a pocket", hint=""
    )
    groups: LeadOptions = group(LeadOptions, without=("share",))
    asked: VerdictOptions = group(VerdictOptions, only=("measure",))
    chance: ChanceOptions = group(ChanceOptions)
    reading: ReadOptions = group(ReadOptions)
    report: ReportOptions = group(ReportOptions)

    def check(self) -> None:
        self.roles.require_one_outcome()
        self.asked.check(self.roles.given_roles)
