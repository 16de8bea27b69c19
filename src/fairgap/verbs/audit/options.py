"""The settings of an audit, checked before any table is read."""

import re
from dataclasses import dataclass
from typing import Any

from fairgap.analysis.controls import ControlOptions
from fairgap.analysis.groups.options import GroupOptions
from fairgap.analysis.verdict.options import VerdictOptions
from fairgap.analysis.withholding.options import ReportOptions
from fairgap.core.arguments import as_list, as_pairs, check_choice
from fairgap.core.errors import InputError
from fairgap.core.options import (
    ChanceOptions,
    Names,
    Options,
    Values,
    flag_name,
    group,
    repeated,
    switch,
    table_path,
    text,
)
from fairgap.table.columns.labels import label_key
from fairgap.table.options import (
    HMDA,
    HMDA_HELP,
    OUTCOME_ROLES,
    PEOPLE_ROLES,
    ReadOptions,
    RoleOptions,
)

LL144 = "ll144"
# What --about can say, and what a published summary cannot do without.
ABOUT_REQUIRED = (
    *("tool", "employer", "auditor", "audit_date", "distribution_date"),
    *("data_source", "data_explanation"),
)
ABOUT = ("title", "period", *ABOUT_REQUIRED, "exclusions", "preparer", "reviewer")
_ROLES = (
    *OUTCOME_ROLES,
    *PEOPLE_ROLES,
    *("truth", "truth_favorable", "control", "by", "explain", "preset", "found"),
    *("stage", "reached", "left"),
)


@dataclass(frozen=True, kw_only=True)
class AuditRoles(RoleOptions):
    """Roles."""

    NOT_COLUMNS = (*RoleOptions.NOT_COLUMNS, "left")

    found: str | None = text(
        "A column that says whether a search found something, for hit rates.",
        label="Whether something was found",
        picks="column",
    )
    PRESET_CONTROLS = True

    preset: str | None = text(
        f"ll144: the tables of New York City's Local Law 144. {HMDA_HELP}", choices=(LL144, HMDA)
    )
    by: Values = repeated(
        "Compare within each value of this column. Several are also crossed.",
        label="Also compare within",
        picks="column",
        hint="Such as each job, unit or product.",
    )
    stage: Names = repeated(
        "In place of --decision: each step of a funnel, in order: passes or dates.",
        label="The stages, in order",
        picks="column",
        hint="A column for each stage, of yes and no or of dates. Or else the values of the last "
        "stage reached.",
    )
    reached: str | None = text(
        "The column of each person's last stage. --stage names its values.",
        label="The last stage reached",
        picks="column",
        hint="If one column says how far each person got.",
    )
    left: Values = repeated(
        "A condition, as for --where: who withdrew, or is still open.",
        label="Who withdrew, or is still open",
        picks="cell",
        hint="Such as Status=Withdrawn. They do not count as rejected.",
    )

    def check_funnel(self) -> None:
        if self.reached and len({label_key(stage) for stage in as_list(self.stage)}) < 2:
            raise InputError(
                f"--reached needs a --stage for each value of {self.reached!r}, in order: two or "
                "more."
            )
        if self.left and not self.stage:
            raise InputError(
                "--left is for a funnel, with --stage. With --decision, name both --favorable and "
                "--unfavorable, and the rest are set aside."
            )
        if self.out_of and (self.reached or self.left):
            raise InputError(
                "--reached and --left cannot take --out-of. If a row stands for several people "
                "who fared alike, use --count."
            )


@dataclass(frozen=True, kw_only=True)
class AuditOptions(Options):
    """Further questions."""

    roles: AuditRoles = group(AuditRoles, only=_ROLES)
    population: Any = table_path(
        "A table with the columns of --sensitive and --by, and a column population: count events "
        "for each head. With no --decision, every row is an event.",
        label="The population",
        hint="A table with the columns of the groups, and a column named population.",
    )
    consistency: bool = switch("Also measure whether similar rows get the same decision.")
    each: bool = switch(
        "Judge the requirements in every stratum of --by too.",
        label="Judge the limits in every slice too",
        hint="",
    )
    about: Values = repeated(
        f"KEY=TEXT: words for the report. The keys are {', '.join(ABOUT)}.",
        label="Words for the document",
        hint="",
    )
    controls: ControlOptions = group(ControlOptions)
    groups: GroupOptions = group(GroupOptions)
    verdict: VerdictOptions = group(VerdictOptions)
    chance: ChanceOptions = group(ChanceOptions)
    reading: ReadOptions = group(ReadOptions)
    report: ReportOptions = group(ReportOptions)

    def check(self) -> None:
        roles = self.roles
        roles.check_funnel()
        if self.has_events:
            self._check_events()
        else:
            roles.require("decision", "score", "stage")
        roles.require("sensitive", "proxy")
        if roles.stage and (roles.decision or self.preset == HMDA):
            raise InputError("--stage takes the place of --decision: make that the last stage.")
        if self.each and not (roles.by and self.verdict.require):
            raise InputError("--each judges a --require in every stratum of --by. Give both.")
        if self.is_ll144 and roles.proxy:
            raise InputError(
                "--preset ll144 cannot take --proxy: that law forbids inferred groups."
            )
        if self.is_ll144 and roles.weight:
            raise InputError(
                "--preset ll144 cannot take --weight: that law counts people. If a row stands for "
                "several, use --count."
            )
        self.described()

    @property
    def has_events(self) -> bool:
        return self.population is not None or bool(self.roles.found)

    def _check_events(self) -> None:
        """These ask about the table's own people, or read a column that is spoken for."""
        given, unfit = self.given(), ["stage", "truth", "truth_favorable", "score"]
        if self.population is not None:
            unfit += ["proxy", "intersect", "share"]
        if self.population is not None or not self.roles.decision:
            unfit += ["control", "explain", "consistency"]
        flag = "--found" if self.population is None else "--population"
        for name in filter(given.__contains__, unfit):
            remedy = "Use --by for that." if name in ("control", "explain") else "Run them apart."
            raise InputError(f"{flag} cannot be combined with {flag_name(name)}. {remedy}")
        if self.is_ll144:
            raise InputError(f"{flag} is no part of --preset ll144. Run them apart.")
        if not (self.roles.decision or self.preset) and {"favorable", "unfavorable"} & {*given}:
            raise InputError(
                "--favorable and --unfavorable name values of --decision. If every row is an "
                "event, say which way is good with --lower-is-better or --higher-is-better."
            )

    @property
    def preset(self) -> str | None:
        return self.roles.preset

    @property
    def is_ll144(self) -> bool:
        return self.preset == LL144

    def described(self) -> dict[str, str]:
        """The words of --about, by key."""
        words = {}
        for typed, value in as_pairs(self.about, "--about", "KEY=TEXT").items():
            key = re.sub(r"[-\s]+", "_", typed.strip().lower())
            check_choice(key, ABOUT, "The key of --about")
            words[key] = str(value).strip()
        return {key: value for key, value in words.items() if value}
