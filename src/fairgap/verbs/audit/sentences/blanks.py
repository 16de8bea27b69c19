"""What the blanks are related to, and which figures rest on a sample."""

from collections.abc import Iterator, Sequence

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.robust import MOST_SHIFTED_ROWS
from fairgap.core import numbers
from fairgap.core.findings import Finding, count, note
from fairgap.core.words import listed
from fairgap.verbs.audit.result import Missingness, RowCounts

_UNTESTABLE = "No test can tell whether blanks also depend on the values that they hide."


def randomness(profile: Missingness, confidence: float) -> Iterator[Finding]:
    tests, level = profile.dependence, 1 - confidence
    related: dict[str, list[str]] = {}
    for column, against, _ in tests.filter(tests["p_value"] < level).rows():
        related.setdefault(column, []).append(against)
    alike: dict[str, list[str]] = {}
    for column, causes in related.items():
        alike.setdefault(listed(causes), []).append(column)
    evidence = [
        f"blanks in {listed(columns, 3)} depend on {causes}"
        for causes, columns in sorted(alike.items(), key=lambda pair: -len(pair[1]))[:3]
    ]
    p_value = profile.mcar_test["p_value"] if profile.mcar_test else None
    if p_value is not None and p_value < level:
        evidence.insert(0, f"Little's test rejects it ({numbers.p_equals(p_value)})")
    if evidence:
        text = f"Values are not missing completely at random: {'; '.join(evidence)}. {_UNTESTABLE}"
        yield note("not_mcar", text, p_value=p_value, related=related)
    elif p_value is not None:
        text = (
            f"Little's test finds no pattern in the blanks ({numbers.p_equals(p_value)}), which "
            f"does not show that there is none. {_UNTESTABLE}"
        )
        yield note("mcar_not_rejected", text, p_value=p_value)


def sampled(
    counts: RowCounts, attributes: Sequence[Attribute], profile: Missingness, consistency: bool
) -> Iterator[Finding]:
    modelled = [attribute for attribute in attributes if attribute.robust]
    uses = {
        "Little's test": profile.mcar_test is not None,
        "the models for unknown groups": bool(modelled),
        "consistency": consistency,
    }
    served, rows = [name for name, used in uses.items() if used], counts["sample_rows"]
    if served and rows < counts["complete_rows"] + counts["incomplete_rows"]:
        text = f"A seeded sample of {count(rows, 'row')} served for {listed(served)}."
        if any(attribute.unknown_rows > MOST_SHIFTED_ROWS for attribute in modelled):
            text += f" Tipping points shift about {MOST_SHIFTED_ROWS:,} unknown rows, scaled up."
        text += " Counts, rates, intervals and bounds use every row."
        yield note("sampled", text, rows=rows, served=served)
