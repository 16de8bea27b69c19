"""How few people a report may give the outcome of."""

from dataclasses import dataclass

from fairgap.core.options import Options, whole

MIN_CELL = 5


@dataclass(frozen=True, kw_only=True)
class ReportOptions(Options):
    """Output."""

    min_cell: int = whole(
        "Reports withhold the outcomes of fewer people than this. 1 shows everything.",
        MIN_CELL,
        1,
        label="Fewest people to show",
    )
