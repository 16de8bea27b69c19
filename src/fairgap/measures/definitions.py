"""What each measure counts. Every rate is Σ w·m·u / Σ w·m·v."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# Decision, truth and score, with NaN for blanks, to one value for each row.
Term = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray | float]


@dataclass(frozen=True)
class Measure:
    name: str
    label: str
    needs: tuple[str, ...]
    numerator: Term
    denominator: Term
    # The rows that the denominator counts, for the reason given when there are none.
    counted: str
    is_proportion: bool = True
    higher_is_better: bool = True


_BOTH = ("decision", "truth")
MEASURES = {
    measure.name: measure
    for measure in (
        Measure(
            "selection_rate",
            "selection rate",
            ("decision",),
            lambda d, y, s: d,
            lambda d, y, s: 1.0,
            "rows with a decision",
        ),
        Measure(
            "true_positive_rate",
            "true-positive rate",
            _BOTH,
            lambda d, y, s: d * y,
            lambda d, y, s: y,
            "rows whose truth is favourable",
        ),
        Measure(
            "false_positive_rate",
            "false-positive rate",
            _BOTH,
            lambda d, y, s: d * (1 - y),
            lambda d, y, s: 1 - y,
            "rows whose truth is unfavourable",
        ),
        Measure(
            "precision",
            "precision",
            _BOTH,
            lambda d, y, s: d * y,
            lambda d, y, s: d,
            "selected rows with a truth",
        ),
        Measure(
            "error_rate",
            "error rate",
            _BOTH,
            lambda d, y, s: np.abs(d - y),
            lambda d, y, s: 1.0,
            "rows with both a decision and a truth",
            higher_is_better=False,
        ),
        Measure(
            "base_rate",
            "base rate",
            ("truth",),
            lambda d, y, s: y,
            lambda d, y, s: 1.0,
            "rows with a truth",
        ),
        Measure(
            "mean_score",
            "mean score",
            ("score",),
            lambda d, y, s: s,
            lambda d, y, s: 1.0,
            "rows with a score",
            is_proportion=False,
        ),
    )
}
CONTRASTS = ("difference", "ratio")
