"""The settings of a study."""

from dataclasses import dataclass
from typing import Any

from fairgap.analysis.withholding.options import ReportOptions
from fairgap.core.errors import InputError
from fairgap.core.options import (
    ChanceOptions,
    Names,
    Options,
    group,
    listed,
    path,
    repeated,
    text,
    whole,
)
from fairgap.table.options import HMDA, HMDA_HELP, ReadOptions, RoleOptions

_OUTCOME = ("target", "favorable", "unfavorable")


@dataclass(frozen=True, kw_only=True)
class CompareRoles(RoleOptions):
    """Roles."""

    PRESET_OUTCOME = "target"

    preset: str | None = text(
        f"fricke: the protocol of Fricke (2020), with tuning. {HMDA_HELP}", choices=("fricke", HMDA)
    )


@dataclass(frozen=True, kw_only=True)
class StudyOptions(Options):
    """Study."""

    treatments: Any = listed(
        "Some of listwise, drop_columns, simple, mode, indicator, chained, boosted, native, "
        "weighted and sampled. The default leaves out mode, boosted, weighted and sampled."
    )
    models: Any = listed(
        "Some of tree, forest, logistic, boosting and fair. The default leaves out forest and fair."
    )
    encode: Names = listed(
        "How text reaches the models: integer, onehot or both. The default is onehot, or integer "
        "where there are many levels."
    )
    subsets: Names = listed("The rows to train within: all, complete and incomplete, by default.")
    splits: int = whole("How many times to split the rows for training and testing.", 10, 2, 1_000)
    tune: int | None = whole("Try this many random settings for each model.", most=10_000)
    inspect: Names = repeated("TREATMENT:MODEL, to explain by shuffling and leaving out; or none.")
    drop: Names = repeated(
        "Features, as a,b: also refit the inspected model without them together."
    )
    select: int | None = whole("How many features the selector keeps. By default, half.", least=1)
    ampute: Names = repeated(
        "MECHANISM:SHARE:WHERE, such as group:0.2:test. Also run with blanks added at random, or "
        "by features, group or value; in train, test or both."
    )
    ampute_columns: Names = listed("The columns that get them. By default, the most telling half.")


@dataclass(frozen=True, kw_only=True)
class RunningOptions(Options):
    """Running."""

    jobs: int | None = whole("How many processes. By default, one for each core.", None, -1, 1_024)
    scheduler: str | None = text("Run on the Dask cluster at an address such as tcp://HOST:8786.")
    cache: str | None = path("A folder that keeps finished tasks for later runs.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.jobs == 0:
            raise InputError("--jobs takes a number of processes, or -1 for one on each core.")
        if self.jobs and self.scheduler:
            raise InputError("Give --jobs or --scheduler, not both: a cluster has its own workers.")


@dataclass(frozen=True, kw_only=True)
class CompareOptions(Options):
    roles: RoleOptions = group(
        CompareRoles, only=(*_OUTCOME, "sensitive", "cluster", "features", "ignore", "preset")
    )
    study: StudyOptions = group(StudyOptions)
    chance: ChanceOptions = group(ChanceOptions)
    running: RunningOptions = group(RunningOptions)
    reading: ReadOptions = group(ReadOptions)
    report: ReportOptions = group(ReportOptions)
