"""Fairness metrics on arrays, lists, series and frames, with Fairlearn's names."""

from fairgap.metrics.scalars import (
    demographic_parity_difference,
    demographic_parity_ratio,
    equal_opportunity_difference,
    equal_opportunity_ratio,
    equalized_odds_difference,
    equalized_odds_ratio,
)
from fairgap.metrics.scoring import scorer
from fairgap.verbs.by_group.run import by_group

__all__ = [
    "by_group",
    "demographic_parity_difference",
    "demographic_parity_ratio",
    "equal_opportunity_difference",
    "equal_opportunity_ratio",
    "equalized_odds_difference",
    "equalized_odds_ratio",
    "scorer",
]
