"""The settings of `pay`."""

from dataclasses import dataclass

from fairgap.analysis.controls import ControlOptions
from fairgap.analysis.explanation.options import SHARED_ROLES
from fairgap.analysis.groups.options import LeadOptions
from fairgap.analysis.withholding.options import ReportOptions
from fairgap.core.arguments import as_list, as_names, as_texts, check_choice
from fairgap.core.errors import InputError
from fairgap.core.options import (
    ChanceOptions,
    Names,
    Options,
    Values,
    group,
    listed,
    money,
    number,
    output,
    repeated,
    text,
)
from fairgap.table.options import ReadOptions, RoleOptions

CAP = 0.2


@dataclass(frozen=True, kw_only=True)
class PayRoles(RoleOptions):
    """Roles."""

    pay: Values = repeated(
        "The column of pay, for an hour or for a year of full-time work. A later one from "
        "--compute replaces it.",
        label="The pay",
        picks="column",
        hint="For an hour, or for a year of full-time work.",
    )
    bonus: str | None = text(
        "The column of bonuses. Zero or blank is none.", label="The bonus", picks="column"
    )
    by: str | None = text("The categories of workers. Gaps of 5% or more in one are flagged.")
    id: str | None = text("With --raises: the column that identifies a person. It comes first.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(named := as_list(self.pay)) == 1:
            object.__setattr__(self, "pay", named[0])


@dataclass(frozen=True, kw_only=True)
class PayOptions(Options):
    """Reporting and raises."""

    roles: PayRoles = group(PayRoles, only=("pay", "bonus", *SHARED_ROLES, "id"))
    preset: str | None = text(
        "uk: the figures of the UK's SI 2017/172. eu: those of Directive (EU) 2023/970.",
        choices=("uk", "eu"),
    )
    without: Names = listed(
        "With --preset: bonus or categories, if the table lacks them.", label="What the table lacks"
    )
    raises: str | None = output(
        "Write the table with raises for the underpaid that close the gap.", label="The raises"
    )
    cap: float = number(
        "The largest raise, as a share of a person's pay.", CAP, 0, 1e6, label="Largest raise"
    )
    budget: float | str | None = money(
        "The most that the raises may cost, in the pay's unit.", label="Budget for raises"
    )
    controls: ControlOptions = group(ControlOptions)
    groups: LeadOptions = group(LeadOptions, without=("share",))
    chance: ChanceOptions = group(ChanceOptions)
    reading: ReadOptions = group(ReadOptions)
    report: ReportOptions = group(ReportOptions)

    def check(self) -> None:
        roles = self.roles
        roles.require("pay")
        roles.require("sensitive", "proxy")
        # An answer is added to the command, so its computed pay must overrule what stands there.
        computed = [text.partition("=")[0].strip() for text in as_texts(self.reading.compute)]
        if any(name not in computed for name in as_list(roles.pay)[1:]):
            raise InputError("--pay takes one column. To add up several, use --compute.")
        self._check_preset()
        if self.raises is None:
            if self.budget is not None or self.cap != CAP:
                raise InputError("--cap and --budget limit the raises that --raises writes.")
            if roles.id:
                raise InputError("--id is for the file that --raises writes.")
        elif not roles.control:
            raise InputError("--raises closes the gap among comparable people, so give --control.")
        elif not roles.sensitive:
            raise InputError("--raises needs known groups, from --sensitive.")
        elif roles.weight:
            raise InputError("--raises needs the whole payroll, a row to a person: no --weight.")
        else:
            roles.refuse_counts("--raises")

    def _check_preset(self) -> None:
        for name in as_names(self.without):
            check_choice(name, ("bonus", "categories"), "--without")
        if self.preset is None:
            if self.without:
                raise InputError("--without says what a table lacks for --preset.")
        elif self.roles.proxy or self.groups.method not in ("auto", "known"):
            raise InputError("--preset goes by recorded sex, so it takes no --proxy or --method.")
        elif len(as_list(self.roles.sensitive)) > 1:
            raise InputError("--preset compares women with men: give --sensitive only for sex.")
