"""The settings of an imputation."""

from dataclasses import dataclass

from fairgap.analysis.imputation.options import DrawOptions
from fairgap.analysis.withholding.options import ReportOptions
from fairgap.core.options import (
    ChanceOptions,
    Names,
    Options,
    group,
    listed,
    text,
)
from fairgap.table.options import ReadOptions, RoleOptions


@dataclass(frozen=True, kw_only=True)
class FilledRoles(RoleOptions):
    """Roles."""

    PRESET_OUTCOME = None

    features: Names = listed("Use and fill only these columns. The others are copied.")
    ignore: Names = listed("Columns to copy, neither used nor filled.")
    cluster: str | None = text(
        "A column that ties rows together. What is constant in one stays so."
    )


@dataclass(frozen=True, kw_only=True)
class ImputeOptions(Options):
    roles: FilledRoles = group(
        FilledRoles, only=("sensitive", "cluster", "features", "ignore", "preset")
    )
    drawing: DrawOptions = group(DrawOptions)
    chance: ChanceOptions = group(ChanceOptions)
    reading: ReadOptions = group(ReadOptions)
    report: ReportOptions = group(ReportOptions)
