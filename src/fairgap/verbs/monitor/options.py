"""The settings of `monitor`."""

from dataclasses import dataclass

from fairgap.analysis.controls import ControlOptions
from fairgap.analysis.groups.options import GroupOptions
from fairgap.analysis.verdict.options import VerdictOptions
from fairgap.analysis.withholding.options import ReportOptions
from fairgap.core.options import ChanceOptions, Names, Options, group, listed, text
from fairgap.table.options import OUTCOME_ROLES, PEOPLE_ROLES, ReadOptions, RoleOptions

LENGTHS = ("week", "month", "quarter", "year")


@dataclass(frozen=True, kw_only=True)
class MonitorRoles(RoleOptions):
    """Roles."""

    PRESET_CONTROLS = True

    date: str | None = text("The column of dates.", label="The date", picks="column", hint="")
    control: Names = listed("Legitimate factors, whose changing mix may explain a change in a gap.")


@dataclass(frozen=True, kw_only=True)
class AlertOptions(VerdictOptions):
    """Measures and alerts."""

    method: str = text(
        "What an alert assumes about unknown groups. auto is robust.",
        "auto",
        ("auto", "known", "robust", "proxy"),
    )


@dataclass(frozen=True, kw_only=True)
class MonitorOptions(Options):
    """Periods."""

    roles: MonitorRoles = group(
        MonitorRoles,
        only=(
            *OUTCOME_ROLES,
            *PEOPLE_ROLES,
            "truth",
            "truth_favorable",
            "date",
            "control",
            "preset",
        ),
    )
    every: str = text(
        "The length of a period.", "month", LENGTHS, label="Length of a period", hint=""
    )
    until: str | None = text(
        "The last day that the table covers, if that is after its last date.",
        label="Last day covered",
    )
    verdict: AlertOptions = group(AlertOptions, without=("odds",))
    controls: ControlOptions = group(ControlOptions)
    groups: GroupOptions = group(GroupOptions, without=("share",))
    chance: ChanceOptions = group(ChanceOptions)
    reading: ReadOptions = group(ReadOptions)
    report: ReportOptions = group(ReportOptions)

    def check(self) -> None:
        self.roles.require_one_outcome()
        self.roles.require("date")
        self.verdict.check(self.roles.given_roles)
