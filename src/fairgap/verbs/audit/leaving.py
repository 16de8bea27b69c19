"""Those who leave a funnel undecided: how many they are, and what cannot allow for them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairgap.analysis.conclusion import TOO_FEW, Conclusion
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, caution, note
from fairgap.core.numbers import percent
from fairgap.core.provenance import command_line
from fairgap.core.words import listed
from fairgap.measures.definitions import MEASURES
from fairgap.measures.membership import Membership
from fairgap.narrative.conclusions import gap_facts, sureness
from fairgap.narrative.terms import Terms, pair

# A gap that moves by less than this many standard errors may ignore those who left.
_SLIGHT = 0.25
_SELECTION = MEASURES["selection_rate"]


def shares_who_left(groups: Membership) -> np.ndarray:
    """Of each group's people who were judged at any stage."""
    tally = groups.tally
    entered = tally.assessed_rows > 0
    left, everyone = (tally.weight * np.array([tally.has_left, entered])) @ groups.matrix
    return np.divide(left, everyone, out=np.full(len(left), np.nan), where=everyone > 0)


def leaving_moves_a_gap(attribute: Attribute) -> bool:
    """Whether it would mislead to count only those with a final decision."""
    main = attribute.main
    if main.tally.stages is None:
        return False
    right, decided = (
        groups.compare(_SELECTION).contrasts["difference"].take(attribute.judged)
        for groups in (main, main.over(replace(main.tally, stages=None)))
    )
    moves = abs(right.estimate - decided.estimate) > _SLIGHT * right.se + 1e-12
    # Where all who passed left, only those who failed have a final decision.
    return bool((moves | (np.isnan(right.estimate) != np.isnan(decided.estimate))).any())


def check_leaving(data: Reading, attributes: Sequence[Attribute]) -> None:
    """These see only those with a final decision, and have no figure for a single stage."""
    roles = data.roles
    given = {"--explain": roles.explain, "--proxy": roles.proxies}
    flags = [flag for flag, columns in given.items() if columns]
    if flags and any(map(leaving_moves_a_gap, attributes)):
        refusal = (
            f"{listed(flags)} cannot allow for people who leave between stages, and here they "
            "change the gap."
        )
        if getattr(roles.options, "left", None):
            raise InputError(f"{refusal} Without it, --control gives each stage's adjusted gap.")
        first, *later = stages = roles.columns("stage")
        runs = [["--decision", first]] + [
            ["--decision", stage, "--where", f"{before}=PASSED"]
            for before, stage in zip(stages, later, strict=False)
        ]
        raise InputError(
            f"{refusal} Audit each stage by itself, with these in place of --stage: "
            f"{'; then '.join(map(command_line, runs))}. For PASSED, write the value that passes."
        )


def few_stayed(attributes: Sequence[Attribute], terms: Terms) -> Iterator[Finding]:
    """The groups whose rate from first to last rests on a few people, or on none."""
    for attribute in attributes:
        main = attribute.main
        if main.tally.stages is None:
            continue
        rates = main.rates(_SELECTION)
        few = [at for at in attribute.judged if rates.fewer_stayed_than(TOO_FEW)[at]]
        stayers = {main.names[at]: round(rates.rests_on[at]) for at in few}
        named = (
            f"{terms.people(stayers[group]) if stayers[group] else 'nobody'} of "
            f"{terms.group(attribute.name, group)}"
            for group in sorted(stayers, key=stayers.__getitem__)
        )
        if stayers:
            text = (
                "So many left between stages that rates from first to last rest on few or none: "
                f"{listed(named, 4)}. Find out why they left."
            )
            finding = caution("few_stayed", text, attribute=attribute.name, groups=stayers)
            yield finding.at("sure" if len(attribute.parts) == 1 else None)


def adjusted_at_stages(
    conclusions: Sequence[Conclusion], controls: Sequence[str], terms: Terms
) -> Iterator[Finding]:
    """Each stage's first gap among comparable people, in place of one from first to last."""
    firsts: dict[str | None, Conclusion] = {}
    for conclusion in conclusions:
        firsts.setdefault(conclusion.comparison.measure.outcome, conclusion.from_worse_side())
    if not firsts:
        return
    clauses = []
    for stage, conclusion in firsts.items():
        gap = conclusion.gap
        words = f"{terms.standing(gap)}, which {sureness(gap)}"
        if np.isnan(gap.estimate):
            words = f"there are none by which to compare {pair(gap)}"
        elif conclusion.status == "depends_on_unknown":
            words = f"{terms.standing(gap)}, though the unknown groups leave it open"
        clauses.append(f"{terms.at_stage(stage).strip()}, {words}")
    text = (
        f"Among people alike in {listed(map(terms.column, controls), 3)}: {'; '.join(clauses)}. "
        "From first to last none is given, since it could not allow for those who left."
    )
    gaps, stands_out = list(map(gap_facts, firsts.values())), conclusions[0].stands_out
    finding = (caution if stands_out else note)("adjusted_stage_gaps", text, gaps=gaps)
    yield finding.at("who" if stands_out else "sure")


def who_left(attributes: Sequence[Attribute], terms: Terms) -> Iterator[Finding]:
    """Of a funnel: those who left between stages, and those with no decision even at the first."""
    for attribute in (each for each in attributes if len(each.parts) == 1):
        main, tally = attribute.main, attribute.main.tally
        unassessed = tally.assessed_rows == 0
        masks = np.array([unassessed, unassessed | tally.has_left, np.ones_like(unassessed)])
        never, ever, everyone = (tally.weight * masks) @ main.matrix
        if tally.stages is None and not unassessed.any():
            continue
        with np.errstate(divide="ignore", invalid="ignore"):
            between, at_first, in_all = (
                {
                    group: share
                    for group, share in zip(main.names, shares.tolist(), strict=False)
                    if not np.isnan(share)
                }
                for shares in (shares_who_left(main), never / everyone, ever / everyone)
            )
        named = listed(
            (
                f"{percent(in_all[group])} of {terms.group(attribute.name, group)}"
                for group in sorted(in_all, key=lambda group: -in_all[group])
            ),
            4,
        )
        if not unassessed.any():
            text = f"Some left between stages with no decision: {named}."
        elif tally.stages is None:
            text = f"Some have no decision at the first stage, and are in no rate: {named}."
        else:
            most = max(at_first, key=at_first.__getitem__)
            text = (
                f"Some left with no decision: {named}. That includes those with none at the first "
                f"stage ({percent(at_first[most])} of {terms.group(attribute.name, most)}), who "
                "are in no rate."
            )
        if tally.stages is not None:
            text += (
                " Rates from first to last assume that those who left between stages would have "
                "fared like those of their group who stayed."
            )
        facts = {"groups": between, "at_first_stage": at_first, "in_all": in_all}
        finding = caution("left_between_stages", text, attribute=attribute.name, **facts)
        yield finding.at("sure" if attribute is attributes[0] else None)
