"""The settings of a model's audit."""

from dataclasses import dataclass

from fairgap.analysis.imputation.options import TIPPING_HELP, DrawOptions
from fairgap.analysis.withholding.options import ReportOptions
from fairgap.core.options import ChanceOptions, Options, Values, group, repeated, text, whole
from fairgap.impute import MAX_DRAWS, METHODS
from fairgap.table.options import ReadOptions, RoleOptions

_OUTCOMES = ("favorable", "truth", "truth_favorable")


@dataclass(frozen=True, kw_only=True)
class PooledDraws(DrawOptions):
    method: str = text("chained uses linear models, and boosted uses trees.", "chained", METHODS)
    draws: int = whole("How many completed tables the model decides on.", 20, 2, MAX_DRAWS)
    shift: Values = repeated(TIPPING_HELP)


@dataclass(frozen=True, kw_only=True)
class AuditModelOptions(Options):
    roles: RoleOptions = group(
        RoleOptions, only=("sensitive", *_OUTCOMES, "weight", "cluster", "features", "ignore")
    )
    drawing: PooledDraws = group(PooledDraws, without=("point_estimate",))
    chance: ChanceOptions = group(ChanceOptions)
    reading: ReadOptions = group(ReadOptions)
    report: ReportOptions = group(ReportOptions)
