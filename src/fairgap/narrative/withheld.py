"""Findings as a report gives them: one that quotes a withheld figure is told again without any."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fairgap.core.findings import Finding, note
from fairgap.core.numbers import WITHHELD, decimal
from fairgap.core.words import capital, listed
from fairgap.measures.definitions import MEASURES
from fairgap.narrative.conclusions import next_step
from fairgap.narrative.terms import Terms

Record = Mapping[str, Any]
_VERDICTS = {"fail": "Not met", "undecided": "Undecided", "pass": "Met"}
_STATUSES = {
    "worse": "{} fares worse than {}",
    "better": "{} fares better than {}",
    "differs": "{} differs from {}",
    "depends_on_unknown": "the unknown groups leave the gap between {} and {} open",
    "unclear": "no gap between {} and {} is clear",
    "too_few": "there are too few people to compare {} with {}",
}
# The findings that list groups, and how each opens.
_LISTS = {
    "adverse_impact": "Below four-fifths of the highest group's rate",
    "ll144_impact": "The impact ratio is below 0.8 for",
    "groups_set_aside": "Set aside, and so not judged",
    "small_groups": "Too few to judge, but faring worse",
}
_UNKNOWN = re.compile(r".*? is unknown for .*?%\)\.")
_WITHHELD = "Some figures are withheld."


def why_withheld(least: int, has_complements: bool) -> Finding:
    text = f"Figures that could give away the outcome of fewer than {least:,} people are withheld."
    if has_complements:
        text += " A larger group's go too, where subtraction would reveal the few."
    return note("withheld", text, min_cell=least, flags=["--min-cell", "1"]).at("reading")


def without_withheld(
    findings: Sequence[Finding], hides: Callable[[Record], bool], terms: Terms
) -> tuple[Finding, ...]:
    """A finding's facts say whose figures it quotes. One with nothing else to say is left out."""
    told: list[Finding] = []
    retold: set[str] = set()
    for finding in findings:
        records = list(_records(finding.facts))
        if finding.code.startswith("undefined"):
            # Why a figure is undefined, such as that nobody was selected, is an outcome.
            told += [] if hides(finding.facts) else [finding]
            continue
        if finding.code == "separation" and "groups" in finding.facts:
            # So is that a group's rows all fared alike.
            pairs = ({**finding.facts, "group": group} for group in finding.facts["groups"])
            told += [] if any(map(hides, pairs)) else [finding]
            continue
        if finding.code == "pay_gap" and hides({**finding.facts, "measure": "mean_score"}):
            # The sentence on the mean may follow one on the median, which can stay.
            finding = replace(finding, text=finding.text.partition(" Mean ")[0])
        if finding.code == "pooled_gap":
            records = [{**finding.facts, "slices": ()}]
        elif finding.code in ("stratum_gap", "segment_gaps"):
            records = [each for each in records if terms.place_of(each) in finding.text] or records
        elif finding.code == "bonus_gap":
            records.append({**finding.facts, "measure": "mean_score"})
        if finding.code != "influential_row" and not any(map(hides, records)):
            told.append(finding)
            continue
        # The first sentence names groups, whose labels may hold digits.
        figure = r"\d[.,]\d|\d%" if finding.code == "conclusion" else r"\d"
        text = finding.text
        if re.search(figure, text):
            text = _retold(finding, records, hides, terms)
        if text and text not in retold:
            retold.add(text)
            told.append(replace(finding, text=text, facts=_blanked(finding.facts)))
    if len(told) < len(findings) and all(finding.place != "next" for finding in told):
        told.append(next_step("more_rows", "Gather more rows before you rely on this."))
    return tuple(told)


def _records(facts: Any) -> Iterator[Record]:
    """Those that name a group and hold a figure, at any depth."""
    if isinstance(facts, Mapping):
        names_group = isinstance(facts.get("group"), str) or isinstance(facts.get("highest"), str)
        if names_group and any(isinstance(fact, float) for fact in facts.values()):
            yield facts
        facts = list(facts.values())
    if isinstance(facts, list | tuple):
        for fact in facts:
            yield from _records(fact)


def _blanked(facts: Any) -> Any:
    if isinstance(facts, Mapping):
        return {name: _blanked(fact) for name, fact in facts.items()}
    if isinstance(facts, list | tuple):
        return list(map(_blanked, facts))
    return WITHHELD if isinstance(facts, float) else facts


def _retold(
    finding: Finding, records: Sequence[Record], hides: Callable[[Record], bool], terms: Terms
) -> str:
    facts = finding.facts
    if finding.code == "influential_row":
        return f"Row {facts['row']:,} alone moves the gap. Check that it was recorded rightly."
    if finding.code.endswith("unknown_groups") and (opening := _UNKNOWN.match(finding.text)):
        return f"{opening[0]} What they change is withheld."
    if finding.code == "blank_controls":
        effect = "matters" if facts["matters"] else "changes little"
        return f"A factor is blank for {terms.people(facts['rows'])}, which {effect}."
    if finding.code == "verdict" and "requirement" in facts:
        return (
            f"{_VERDICTS[facts['verdict']]}: {facts['requirement']} for "
            f"{' against '.join(_sides(facts, terms))}{terms.place_of(facts)}, whose figures are "
            "withheld."
        )
    if finding.code in _LISTS:
        return _listed_again(finding, records, hides, terms)
    clauses = list(
        dict.fromkeys(
            _STATUSES[record["status"]].format(*_sides(record, terms))
            + " among comparable people" * bool(record.get("adjusted"))
            + _in_what(record, terms)
            + terms.place_of(record)
            for record in records
            if record.get("status") in _STATUSES
        )
    )
    if finding.place == "conclusion":
        return f"{capital(clauses[0]) if clauses else 'The leading figures are withheld'}."
    if not clauses or (finding.level == "note" and finding.place != "who"):
        return ""
    more = f"; and so on in {len(clauses) - 2:,} more" * (len(clauses) > 2)
    return f"{capital('; '.join(clauses[:2]))}{more}. {_WITHHELD}"


def _listed_again(
    finding: Finding, records: Sequence[Record], hides: Callable[[Record], bool], terms: Terms
) -> str:
    """To be on a list is an outcome too, unless a test or the user put the group there."""
    code, setting, names = finding.code, finding.facts.get("setting"), dict[str, str]()
    for record in records:
        name = _sides(record, terms)[0] + terms.place_of(record)
        alone = {key: record[key] for key in record.keys() - {"reference", "impact_ratio"}}
        ratio = None if hides(record) else record.get("ratio", record.get("impact_ratio"))
        if code == "groups_set_aside" or record.get("significant") or not hides(alone):
            benchmark = record.get("benchmark") or "".join(_sides(record, terms)[1:])
            of = f" of that of {benchmark}" if benchmark else ""
            names[name] = name if ratio is None else f"{name} ({decimal(min(ratio, 0.799))}{of})"
    ordered = sorted(names) if code == "groups_set_aside" else names.values()
    opening = f"{capital(setting)}, {_LISTS[code].lower()}" if setting else _LISTS[code]
    return f"{opening}: {listed(ordered, 3)}." if names else ""


def _sides(record: Record, terms: Terms) -> list[str]:
    names = filter(None, map(record.get, ("group", "reference")))
    return [terms.group(record.get("attribute") or "", name) for name in names]


def _in_what(record: Record, terms: Terms) -> str:
    measure = MEASURES.get(record.get("measure", ""))
    return f" in {terms.figure(measure.of(record.get('outcome')))}" if measure else ""
