"""How much of a raw gap goes with each control (Gelbach 2016)."""

import numpy as np

from fairgap.measures.intervals import Estimates, critical_value
from fairgap.regression.effects import coefficient, scalar_estimates
from fairgap.regression.fit import Sandwich, cluster_influences

UNEXPLAINED = "(unexplained)"


def decompose(errors: Sandwich, group: int, confidence: float) -> dict[str, Estimates]:
    """The parts of a group's raw gap in a linear fit, which sum to it.

    A control's part is its coefficients times the two sides' difference in its columns' means. The
    standard errors are the rows' plain influences. The unexplained part is the adjusted gap, and
    keeps that gap's interval.
    """
    fit = errors.fit
    sample, design, column = fit.sample, fit.design, fit.design.column_of(group)
    inside, outside = sample.mean_weights(group), sample.mean_weights(0)
    differences = design.sums((inside - outside) * sample.count)
    quantile = float(critical_value(confidence, errors.freedom(inside - outside)))
    parts = {}
    for owner, control in enumerate(fit.controls):
        coefficients = fit.coefficients * (fit.owners == owner)
        contribution = design.merit(coefficients)
        means = [np.sum(side @ (sample.count * contribution)) for side in (inside, outside)]
        influence = inside * (contribution - means[0]) - outside * (contribution - means[1])
        influence += fit.sensitivity(differences * (fit.owners == owner)) * fit.residuals
        part, se = means[0] - means[1], float(np.linalg.norm(cluster_influences(sample, influence)))
        margin = np.inf if np.isinf(quantile) else quantile * se
        parts[control.name] = scalar_estimates(part, se, part - margin, part + margin)
    gap = coefficient(errors, column, confidence)
    influence = fit.sensitivity(fit.unit(column)) * fit.residuals
    se = float(np.linalg.norm(cluster_influences(sample, influence)))
    return parts | {UNEXPLAINED: Estimates(gap.estimate, np.array([se]), gap.low, gap.high)}
