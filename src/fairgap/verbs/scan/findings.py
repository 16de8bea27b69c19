"""Where a gap arises, in words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from fairgap.analysis.conclusion import Conclusion
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.handover import command_for
from fairgap.analysis.reading.reading import Reading
from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.measures.measure import Measure
from fairgap.narrative.conclusions import certainty, headline, next_step, who_fares_worse
from fairgap.narrative.terms import Terms, apart, between
from fairgap.narrative.unknown_groups import methods_disagree, unknown_groups
from fairgap.verbs.scan.conditions import FEWEST_PEOPLE
from fairgap.verbs.scan.result import ScanResult

_MOST_IN_SUMMARY = 3


def scan_findings(
    result: ScanResult,
    data: Reading,
    attributes: Sequence[Attribute],
    whole: Sequence[Conclusion],
    insides: Sequence[Conclusion | None],
) -> Iterator[Finding]:
    """The first pocket concludes if its gap stands out, and otherwise the `whole` table does.

    `insides` has the conclusion inside each of the result's pockets that widens a gap.
    """
    terms = replace(Terms.of(result.examined), place="where {value}")
    measure = data.reported_measure
    standing = [each for each in insides if each and each.can_lead]
    yield headline(standing, terms) if standing else headline(whole, terms, "overall")
    for rank, (pocket, inside) in enumerate(zip(result.pockets.to_dicts(), insides, strict=True)):
        has_room, contrast = rank < _MOST_IN_SUMMARY, _against_elsewhere(pocket, measure, terms)
        if inside and inside.stands_out:
            for finding in who_fares_worse([inside], terms, code="pocket_gap"):
                yield finding.at("who" if has_room else None)
            yield contrast.at(None if rank else "sure")
        else:
            yield contrast.at("who" if has_room else None)
    yield from _search(result, measure, terms)
    yield from who_fares_worse(whole[:1], terms, "overall")
    yield from (finding.at(None) for finding in certainty(whole, terms))
    yield from unknown_groups(attributes, whole, terms)
    yield from methods_disagree(whole, terms)
    yield _next_step(result, data, is_located=bool(standing))


def _against_elsewhere(pocket: Mapping[str, Any], measure: Measure, terms: Terms) -> Finding:
    group, reference = terms.sides(pocket)
    allowing = "" if pocket["method"] == "known" else ", with unknown groups estimated"
    text = (
        f"Where {pocket['rule']} ({terms.people(pocket['rows'])}{allowing}), {group} is "
        f"{apart(measure, pocket['inside'])} than {reference}. Elsewhere it is "
        f"{apart(measure, pocket['outside'])}."
    )
    return alert("pocket", text, **pocket)


def _search(result: ScanResult, measure: Measure, terms: Terms) -> Iterator[Finding]:
    """How sure the first pocket is, or else what the search could have missed."""
    rules = sum(result.searches["rules"])
    if not rules:
        text = (
            f"Nothing could be searched: no rule has {FEWEST_PEOPLE} people of each of two groups, "
            "both inside it and outside."
        )
        yield caution("no_pocket", text, rules=0).at("who")
    elif result.pockets.is_empty():
        text = f"No pocket stands out among the {count(rules, 'rule')} searched."
        yield note("no_pocket", text, rules=rules).at("who")
        # Rows that show no spread say nothing of what a search could miss.
        best = result.searches.filter(pl.col("missed_excess") > 1e-9).sort(
            "missed_share", "missed_excess"
        )
        for search in best.head(1).to_dicts():
            text = (
                f"A pocket could have been missed. In one with {search['missed_share']:.0%} of the "
                f"rows, the gap between {' and '.join(terms.sides(search))} would have to "
                f"differ from elsewhere by about {measure.unit.gap(search['missed_excess'], '')} "
                "to be found."
            )
            yield note("could_be_missed", text, **search).at("sure")
    for pocket in result.pockets.head(1).to_dicts():
        text = (
            f"A search flatters what it finds. Allowing for all {count(rules, 'rule')}, "
            f"{terms.sides(pocket)[0]} is {between(measure, pocket['low'], pocket['high'])} in "
            "the first pocket than elsewhere."
        )
        yield note("search_certainty", text, rules=rules).at("sure")
    if any(method.startswith("proxy") for method in result.examined.methods.values()):
        text = (
            "Groups are estimated. That shrinks gaps, and shrinks them unevenly, so a pocket may "
            "only be a place where names tell more."
        )
        yield caution("pockets_from_proxies", text).at("sure")


def _next_step(result: ScanResult, data: Reading, is_located: bool) -> Finding:
    """An audit of the first pocket, whose conditions replace or join the user's own."""
    if not is_located:
        text = "These columns single out no place with a clear gap. Audit the table as a whole."
        return next_step("audit", text, command=command_for("audit", result.provenance))
    pocket = result.pockets.row(0, named=True)
    settled = [each["column"] for each in pocket["conditions"] if ".." not in each["value"]]
    kept = [str(condition) for condition in data.roles.where if condition.column not in settled]
    command = command_for("audit", result.provenance, where=[*kept, *pocket["where"]])
    text = "Find out what differs in how decisions are made in the first pocket. Audit it alone."
    return next_step("audit_pocket", text, command=command)
