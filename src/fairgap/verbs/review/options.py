"""The settings of `review`: its job, and those of the verbs that it runs."""

from dataclasses import dataclass
from typing import Any

from fairgap.analysis.controls import ControlOptions
from fairgap.analysis.groups.options import GroupOptions
from fairgap.analysis.verdict.options import VerdictOptions
from fairgap.analysis.withholding.options import ReportOptions
from fairgap.core.errors import InputError
from fairgap.core.options import (
    ChanceOptions,
    Names,
    Options,
    Values,
    group,
    output,
    repeated,
    table_path,
    text,
)
from fairgap.table.options import HMDA, HMDA_HELP, ReadOptions
from fairgap.verbs.alternatives.options import AlternativesOptions
from fairgap.verbs.audit.options import AuditOptions, AuditRoles
from fairgap.verbs.explain.options import ExplainOptions, ExplainRoles
from fairgap.verbs.monitor.options import MonitorOptions, MonitorRoles
from fairgap.verbs.pay.options import PayOptions, PayRoles
from fairgap.verbs.review.jobs import JOBS, Job
from fairgap.verbs.scan.options import ScanOptions


@dataclass(frozen=True, kw_only=True)
class ReviewRoles(AuditRoles, ExplainRoles, PayRoles, MonitorRoles):
    """Roles."""

    NOT_COLUMNS = (*AuditRoles.NOT_COLUMNS, "neighborhood")

    score: Names = repeated(
        "A model's scores. The first is today's, and any others are candidates.",
        label="Scores",
        picks="column",
    )  # type: ignore[assignment]
    price: str | None = text(
        "The column of a loan's price, such as its rate. Lower is better.",
        label="The price",
        picks="column",
    )
    neighborhood: str | None = text(
        "COL, COL=REFERENCE or COL=LOW..HIGH: the kinds of area that a lender's --population "
        "counts. By default it counts the groups of --sensitive.",
        label="Kinds of area",
        picks="column",
        hint="The column of areas that the population counts, if it does not count the groups.",
    )
    id: str | None = text(
        "With --pairs or --raises: the column that identifies a row.",
        label="Row identifier",
        picks="column",
        hint="It is shown in the file of pairs or raises.",
    )
    preset: str | None = text(
        f"{HMDA_HELP} It implies --job lending. ll144: with hiring, the tables of New York City's "
        "Local Law 144. uk or eu: with pay, the figures of that rule.",
        choices=[preset for job in JOBS.values() for preset in job.presets],
        label="Special rules",
        hint="",
        titles={
            HMDA: "US mortgage records (HMDA)",
            "ll144": "New York City's Local Law 144",
            "uk": "The UK's gender pay gap report",
            "eu": "The EU's pay transparency directive",
        },
    )


@dataclass(frozen=True, kw_only=True)
class ReviewOptions(Options):
    """The review."""

    job: str | None = text(
        "What is reviewed, which decides the steps.", choices=JOBS, label="The job"
    )
    roles: ReviewRoles = group(ReviewRoles, without=("target", "explain"))
    before: Any = table_path(
        "Last time's table, with the same columns: show what has changed.",
        label="Last time's table",
        hint="With the same columns. The review then shows what has changed.",
    )
    population_where: Values = repeated(
        "A condition, as for --where, that holds only for the comparison with --population.",
        label="Rows to compare with the population",
        picks="cell",
        hint="Such as Race!=Other, if the population does not count them. Other steps keep them.",
    )
    publish: str | None = output(
        "Write the summary of Local Law 144, or the public figures of a pay --preset, as one page.",
        label="Write the public summary",
        hint="The page that the chosen rule makes an employer publish.",
    )
    disclose: str | None = output(
        "With layoffs: write the counts of those laid off and kept, by job title and single age.",
        label="Write the disclosure by job title and age",
        hint="The counts that go with a waiver of age claims in the US.",
    )
    job_title: str | None = text(
        "With --disclose: the column of job titles.",
        label="Job titles for the disclosure",
        picks="column",
        hint="",
    )
    age: str | None = text(
        "With --disclose: the column of ages, if --sensitive names none.",
        label="Ages for the disclosure",
        picks="column",
        hint="If none of the groups is a column of ages.",
    )
    audit: AuditOptions = group(AuditOptions, only=("population", "each", "about"))
    explain: ExplainOptions = group(ExplainOptions, only=("pairs", "within"))
    pay: PayOptions = group(PayOptions, only=("without", "raises", "cap", "budget"))
    scan: ScanOptions = group(ScanOptions, only=("depth",))
    monitor: MonitorOptions = group(MonitorOptions, only=("every", "until"))
    alternatives: AlternativesOptions = group(
        AlternativesOptions, only=("cutoff", "rate", "margin")
    )
    controls: ControlOptions = group(ControlOptions)
    groups: GroupOptions = group(GroupOptions)
    verdict: VerdictOptions = group(VerdictOptions, without=("measure",))
    chance: ChanceOptions = group(ChanceOptions)
    reading: ReadOptions = group(ReadOptions)
    report: ReportOptions = group(ReportOptions)

    @property
    def chosen_job(self) -> Job:
        preset = self.roles.preset
        if not (name := self.job or ("lending" if preset == HMDA else None)):
            raise InputError(f"Say what is reviewed with --job: one of {', '.join(JOBS)}.")
        if preset and preset not in JOBS[name].presets:
            raise InputError(f"--preset {preset} is no part of --job {name}.")
        return JOBS[name]


FLAGS = {keyword: flag for keyword, flag, _ in ReviewOptions.flags()}
