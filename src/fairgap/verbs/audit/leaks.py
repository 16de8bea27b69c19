"""Blanks that give the outcome away."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairgap.analysis.reading.reading import Reading
from fairgap.core import numbers
from fairgap.core.findings import Finding, caution
from fairgap.core.words import listed

LEAK_CORRELATION = 0.7
# A side of a column gives the outcome away if it lacks all but this share of the many
# exceptions that chance would put there.
_EXCEPTIONS, _MANY = 0.02, 25


def leaks(data: Reading, holed: Sequence[str]) -> Iterator[Finding]:
    """Among the features that have blanks."""
    places = {name: at for at, name in enumerate(data.roles.features)}
    for coded in filter(None, (data.decision, data.truth)):
        outcome, found = coded.values[data.merged.key], []
        counted = np.where(np.isnan(outcome), 0, data.merged.rows)
        for name in holed:
            cell = 2 * data.merged.is_blank(places[name]) + (outcome == 1)
            counts = np.bincount(cell, counted, 4).reshape(2, 2)
            if strength := _leak(counts):
                found.append((-strength, name, counts[:, 1] / counts.sum(axis=1)))
        if found:
            found.sort(key=lambda leak: leak[:2])
            names, (filled, blank) = [name for _, name, _ in found], found[0][2]
            yield caution(
                "blanks_leak_outcome",
                f"The blanks of {listed(names)} all but give away {coded.outcome.column}: it is "
                f"favourable in {numbers.percent(blank)} of the rows where {names[0]} is blank, "
                f"and {numbers.percent(filled)} of the others. Ignore a column that is filled in "
                "after the decision.",
                columns=names,
                outcome=coded.outcome.column,
                flags=["--ignore", ",".join([*data.roles.columns("ignore"), *names])],
            )


def _leak(counts: np.ndarray) -> float:
    """How strongly blanks (rows) give away the outcome (columns), or 0 if they do not."""
    margins = np.outer(counts.sum(axis=1), counts.sum(axis=0))
    if not margins.all():
        return 0.0
    expected = margins / counts.sum()
    correlation = abs(np.linalg.det(counts)) / np.sqrt(margins[0, 0] * margins[1, 1])
    # In a handful of rows, any two columns may happen to agree.
    is_sure = correlation**2 * counts.sum() > 15
    one_sided = ((expected >= _MANY) & (counts <= _EXCEPTIONS * expected)).any()
    return float(correlation) if (correlation >= LEAK_CORRELATION and is_sure) or one_sided else 0.0
