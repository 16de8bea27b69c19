"""Where a gap arises, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from fairgap.analysis.handover import command_for
from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.measures.measure import Measure
from fairgap.narrative.terms import Terms, apart, between
from fairgap.verbs.scan.conditions import FEWEST_PEOPLE
from fairgap.verbs.scan.result import ScanResult

MOST_TOLD = 4


def pockets(result: ScanResult, lead: Measure, terms: Terms) -> Iterator[Finding]:
    for place, pocket in enumerate(result.pockets.to_dicts()):
        first, second = map(lead.unit.value, (pocket["rate"], pocket["reference_rate"]))
        text = (
            f"Where {pocket['rule']} ({terms.people(pocket['rows'])}), {pocket['group']} is "
            f"{apart(lead, pocket['inside'])} than {pocket['reference']} "
            f"({terms.event(lead) or terms.figure(lead)}: {first} against {second}). Elsewhere it "
            f"is {apart(lead, pocket['outside'])}."
        )
        if pocket["people"] is not None:
            side = "worse" if (pocket["excess"] < 0) == lead.higher_is_better else "better"
            text += f" About {terms.people(pocket['people'])} in it fare {side} for that."
        yield alert("pocket", text, **pocket).at("who" if place < MOST_TOLD else None)


def certainty(result: ScanResult, lead: Measure) -> Iterator[Finding]:
    rules = sum(result.searches["rules"])
    if not rules:
        text = (
            f"Nothing could be searched: no rule has {FEWEST_PEOPLE} people of each of two groups, "
            "both inside it and outside."
        )
        yield caution("no_pocket", text, rules=0).at("who")
    elif result.pockets.is_empty():
        best = result.searches.drop_nulls("missed_excess").sort("missed_share", "missed_excess")
        text = f"No pocket stands out among the {count(rules, 'rule')} searched."
        yield note("no_pocket", text, rules=rules).at("who")
        for search in best.head(1).to_dicts():
            yield note("could_be_missed", _missed(search, lead), **search).at("sure")
    for pocket in result.pockets.head(1).to_dicts():
        text = (
            f"The first pocket stands out by more than a search of {count(rules, 'rule')} would "
            "give by chance. A search flatters what it finds: allowing for that, "
            f"{pocket['group']} "
            f"is {between(lead, pocket['low'], pocket['high'])} there than elsewhere."
        )
        yield note("search_certainty", text, rules=rules).at("sure")
    if any(method.startswith("proxy") for method in result.examined.methods.values()):
        text = (
            "Groups are estimated. That shrinks gaps, and shrinks them unevenly, so a pocket may "
            "only be a place where names tell more."
        )
        yield caution("pockets_from_proxies", text).at("sure")


def advice(result: ScanResult, standing: Mapping[str, list[str]]) -> Iterator[Finding]:
    """`standing` holds the user's own conditions by column, which a pocket's replace or join."""
    if result.pockets.is_empty():
        text = "These columns do not single out a place to look. Audit the table as a whole."
        command = command_for("audit", result.provenance)
        yield note("next_step", text, step="audit", command=command).at("next")
    for pocket in result.pockets.filter(pl.int_range(pl.len()) == 0).to_dicts():
        settled = [each["column"] for each in pocket["conditions"] if ".." not in each["value"]]
        kept = [
            text for column, texts in standing.items() if column not in settled for text in texts
        ]
        command = command_for("audit", result.provenance, where=[*kept, *pocket["where"]])
        text = (
            "Find out what differs in how decisions are made there, starting with an audit of it."
        )
        yield note("next_step", text, step="audit_pocket", command=command).at("next")


def _missed(search: Mapping[str, Any], lead: Measure) -> str:
    return (
        f"That does not show that there is none. In a pocket of {search['missed_share']:.0%} of "
        f"the rows, the gap between {search['group']} and {search['reference']} would have to "
        f"differ from elsewhere by about {lead.unit.gap(search['missed_excess'], '')} to be found."
    )
