"""A measure: what is summed for each group, its unit, its direction and its words."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from fairgap.core.units import SHARE, Unit
from fairgap.measures.tally import Matrix, Tally

# Decision, truth and score, with NaN for blanks, to one value for each row.
Term = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray | float]
# From each counted cell's part in each group: the groups' estimates, and the influence on them of
# a row of weight 1 in each cell.
Estimator = Callable[[Tally, Matrix], tuple[np.ndarray, Matrix]]
# Stands for the unit of the measured column, until `Measure.of` is told it.
OUTCOME_UNIT = Unit()


@dataclass(frozen=True)
class Measure:
    """Σ w·m·numerator / Σ w·m·denominator in each group, unless it has an `estimator`."""

    name: str
    label: str
    # The roles that it reads. The first is the one that it is a measure of.
    needs: tuple[str, ...]
    numerator: Term
    denominator: Term = lambda d, y, s: 1.0
    _: KW_ONLY
    estimator: Estimator | None = None
    # Whether it reads the truth as a number, and not as favourable or not.
    truth_is_amount: bool = False
    unit: Unit = SHARE
    # Whether a high value is good for the person, and whether the outcome's direction decides that.
    higher_is_better: bool = True
    follows_outcome: bool = False
    # False where nobody has said which way is good, as for a user's own function.
    has_direction: bool = True
    # A default is reported wherever its roles are given; any other only when it is asked for.
    is_default: bool = False
    # Words for readers: what it is, the rows that it counts, the people who raise it and those who
    # lower it, and the measure whose figure it shares.
    meaning: str = ""
    counted: str = "rows that count for it"
    sides: tuple[str, str] = ("those with high values", "those with low values")
    beside: str | None = None
    # The measured column, once `of` has been told it.
    outcome: str | None = None

    def of(
        self, outcome: str | None, unit: Unit = OUTCOME_UNIT, lower_is_better: bool = False
    ) -> "Measure":
        """The measure of one column, in that column's unit and direction where those apply."""
        turned = lower_is_better and self.follows_outcome
        return replace(
            self,
            outcome=outcome,
            unit=unit if self.unit is OUTCOME_UNIT else self.unit,
            higher_is_better=False if turned else self.higher_is_better,
        )

    def terms(self, tally: Tally, subset: str = "all") -> tuple[np.ndarray, np.ndarray]:
        """Each cell's numerator and denominator: 0 outside the subset, or where a value is blank.

        A row whose decision is blank counts for no measure, so that all speak of the same people.
        """
        counted = tally.in_subset(subset)
        if tally.decision is not None:
            counted &= ~np.isnan(tally.decision)
        if self.estimator and tally.sampled is not None:
            # An engine's cells keep the mean of their scores, but not their ranks.
            counted &= tally.sampled
        truth = tally.true_amount if self.truth_is_amount else tally.truth
        values: dict[str, Any] = {"decision": tally.decision, "truth": truth, "score": tally.score}
        if self.is_of_events and tally.events_are_harms:
            values["decision"] = 1 - values["decision"]
        for role in values.keys() & self.needs:
            counted = counted & ~np.isnan(values[role])
        return (
            np.where(counted, self.numerator(*values.values()), 0.0),
            np.where(counted, self.denominator(*values.values()), 0.0),
        )

    @property
    def is_proportion(self) -> bool:
        return self.unit.is_share

    @property
    def is_per_head(self) -> bool:
        """Whether its denominator is a population outside the table."""
        return "population" in self.needs

    @property
    def is_of_events(self) -> bool:
        """Whether it reads the decision as 1 for an event, be that good or bad."""
        return self.is_per_head or "found" in self.needs

    @property
    def judges_errors(self) -> bool:
        """Whether it sets decisions or scores against the truth."""
        return "truth" in self.needs and len(self.needs) > 1 and not self.is_of_events
