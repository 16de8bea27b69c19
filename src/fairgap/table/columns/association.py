"""How much one column says about another."""

import numpy as np

LEAK_CORRELATION = 0.7
# A side of a column gives the outcome away if it lacks all but this share of the many
# exceptions that chance would put there.
FEW_EXCEPTIONS, MANY_EXPECTED = 0.02, 25


def variance_explained(levels: np.ndarray, values: np.ndarray, rows: np.ndarray) -> float:
    """The adjusted R² of the levels' means. It is 0 for an identifier, which leaves no freedom."""
    sizes = np.bincount(levels, rows)
    freedom = sizes.sum() - np.count_nonzero(sizes)
    if freedom < sizes.sum() / 2 or not freedom:
        return 0.0
    means = np.bincount(levels, rows * values) / np.maximum(sizes, 1)
    within = rows @ (values - means[levels]) ** 2 / freedom
    total = rows @ (values - np.average(values, weights=rows)) ** 2 / (sizes.sum() - 1)
    return float(1 - within / total) if total else 0.0


def leak_strength(counts: np.ndarray) -> float:
    """How strongly blanks (rows) give away the outcome (columns), or 0 if they do not."""
    margins = np.outer(counts.sum(axis=1), counts.sum(axis=0))
    if not margins.all():
        return 0.0
    expected = margins / counts.sum()
    correlation = abs(np.linalg.det(counts)) / np.sqrt(margins[0, 0] * margins[1, 1])
    # In a handful of rows, any two columns may happen to agree.
    is_sure = correlation**2 * counts.sum() > 15
    one_sided = ((expected >= MANY_EXPECTED) & (counts <= FEW_EXCEPTIONS * expected)).any()
    return float(correlation) if (correlation >= LEAK_CORRELATION and is_sure) or one_sided else 0.0
