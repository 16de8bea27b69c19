"""What the blanks are related to."""

from collections.abc import Iterator

import numpy as np

from fairgap.auditing.result import Missingness
from fairgap.auditing.sentences import words
from fairgap.auditing.sentences.story import Story
from fairgap.findings import Finding

LEAK_CORRELATION = 0.7
# A side of a column gives the outcome away if it lacks all but this share of the many
# exceptions that chance would put there.
_EXCEPTIONS, _MANY = 0.02, 25


def leaks(story: Story, profile: Missingness) -> Iterator[Finding]:
    data = story.data
    holed = profile.columns.filter(profile.columns["missing"] > 0)["column"].to_list()
    places = {name: at for at, name in enumerate(data.roles.features)}
    for coded in filter(None, (data.decision, data.truth)):
        outcome, found = coded.values[data.merged.key], []
        counted = data.merged.rows * ~np.isnan(outcome)
        for name in holed:
            cell = 2 * data.merged.is_blank(places[name]) + (outcome == 1)
            counts = np.bincount(cell, counted, 4).reshape(2, 2)
            if strength := _leak(counts):
                found.append((-strength, name, counts[:, 1] / counts.sum(axis=1)))
        if found:
            (_, name, (filled, blank)), *others = sorted(found, key=lambda own: own[:2])
            also = f" So do those of {words.listed(own[1] for own in others)}." if others else ""
            yield Finding(
                "blanks_leak_outcome",
                f"The blanks of {name} all but give away {coded.outcome.column}: it is favourable "
                f"in {words.percent(blank)} of the rows where {name} is blank and "
                f"{words.percent(filled)} of the others.{also} Such a column may be filled in "
                "after the decision: consider --ignore.",
            )


def randomness(story: Story, profile: Missingness) -> Iterator[Finding]:
    level, test = 1 - story.settings.confidence, profile.mcar_test
    related: dict[str, list[str]] = {}
    for own in profile.dependence.iter_rows(named=True):
        if own["p_value"] is not None and own["p_value"] < level:
            related.setdefault(own["against"], []).append(own["column"])
    rejected = test is not None and test["p_value"] < level
    evidence = (
        [f"Little's test rejects it ({words.p_value(test['p_value'])})"]
        if test and rejected
        else []
    )
    evidence += [f"blanks in {words.listed(own, 3)} depend on {on}" for on, own in related.items()]
    if evidence:
        yield Finding(
            "not_mcar",
            f"Values are not missing completely at random: {'; '.join(evidence)}. No test can "
            "tell whether blanks also depend on the values that they hide.",
        )
    elif test:
        yield Finding(
            "mcar_not_rejected",
            f"Little's test finds no pattern in the blanks ({words.p_value(test['p_value'])}). "
            "That does not show that there is none: no test can tell whether blanks depend on the "
            "values that they hide.",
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
