"""A limit on a change from the first score, such as selection_rate.ratio.change>=-0.02."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fairgap.analysis.verdict.judging import Verdict
from fairgap.analysis.verdict.requirements import FAIL, Requirement
from fairgap.core.arguments import as_number, check_choice
from fairgap.core.errors import InputError
from fairgap.core.provenance import command_line
from fairgap.measures.definitions import CONTRASTS, MEASURES
from fairgap.measures.multiplicity import bonferroni
from fairgap.verbs.alternatives.changes import Change, Paired
from fairgap.verbs.alternatives.options import OVERALL

_FORM = re.compile(r"\s*(\w+)(?:\.(\w+))?\.change\s*(>=|<=)\s*(\S+)\s*")


@dataclass(frozen=True)
class ChangeLimit(Requirement):
    """With an empty `contrast`, it limits the change in everyone's figure."""

    def __str__(self) -> str:
        figure = ".".join(filter(None, [self.measure.name, self.contrast]))
        return f"{figure}.change{self.operator}{self.limit:.15g}"

    @property
    def is_symmetric(self) -> bool:
        return False


def parse_change_limit(text: str) -> ChangeLimit:
    if not (match := _FORM.fullmatch(str(text).lower())):
        example = command_line(["selection_rate.ratio.change>=-0.02"])
        raise InputError(f"A limit on a change reads like {example}, not {text!r:.80}.")
    measure, contrast, operator, typed = match.groups("")
    check_choice(measure, MEASURES if contrast else OVERALL, "The measure in --require")
    check_choice(contrast or CONTRASTS[0], CONTRASTS, "The contrast in --require")
    limit = as_number(typed, "The limit in --require", -1e100, 1e100)
    return ChangeLimit(MEASURES[measure], contrast, operator, limit)


def judge_change(
    limit: ChangeLimit, change: Change, method: str, confidence: float, tries: int
) -> list[Verdict]:
    """By the rule of `judge`: a failure is corrected for the groups and for the `tries`."""
    tests, verdicts = list(_tests(limit, change, method)), []
    strict = bonferroni(confidence, len(tests) * tries)
    for verdict_at in tests:
        verdict = verdict_at(confidence)
        if verdict.status == FAIL and len(tests) * tries > 1:
            verdict = replace(verdict_at(strict), corrected=True)
        verdicts.append(verdict)
    return verdicts or [Verdict(limit, "", method, reason="there are no two groups to compare")]


def _tests(limit: ChangeLimit, change: Change, method: str) -> Iterator[Callable[[float], Verdict]]:
    """For everyone, or for each judged group: its verdict at a given confidence."""
    if not limit.contrast:
        yield partial(_of_everyone, limit, change)
        return
    for attribute in change.candidate.attributes:
        every = change.by_method(attribute, limit.measure.name)
        methods = [paired for paired in every if paired.membership.method == method] or every
        name = method if len(methods) > 1 else methods[0].membership.method
        for group in attribute.judged:
            if group != attribute.main.reference:
                yield partial(_of_group, limit, methods, name, group)


def _of_everyone(limit: ChangeLimit, change: Change, confidence: float) -> Verdict:
    moved = change.in_everyones(limit.measure.name, confidence)
    return Verdict(
        limit, "", "known", estimate=moved.estimate[0], low=moved.low[0], high=moved.high[0]
    )


def _of_group(
    limit: ChangeLimit, methods: Sequence[Paired], method: str, group: int, confidence: float
) -> Verdict:
    """Its interval spans those of the methods."""
    main = methods[0].membership
    changes = [paired.change(limit.contrast, confidence) for paired in methods]
    return Verdict(
        limit,
        main.attribute,
        method,
        group=main.names[group],
        reference=main.names[main.reference],
        estimate=changes[0].estimate[group],
        low=np.min([moved.low[group] for moved in changes]),
        high=np.max([moved.high[group] for moved in changes]),
    )
