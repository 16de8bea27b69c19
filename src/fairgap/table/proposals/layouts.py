"""Layouts in which several columns make one outcome. Each gives its flags, or none."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fairgap.core.questions import repeat_flag
from fairgap.table import hmda
from fairgap.table.columns.labels import label_key
from fairgap.table.directions import names_applicants, sense_of_event
from fairgap.table.doubts.identifiers import is_whole, spaced
from fairgap.table.doubts.look import Look
from fairgap.table.doubts.rows import COUNT_NAME
from fairgap.table.options import HMDA
from fairgap.table.outcomes import yes_no_pair
from fairgap.table.proposals.candidates import distinct

# The steps of hiring, in their usual order.
_STAGES = ("screen", "shortlist", "assess", "interview", "on ?site", "offer", "hire")
_FROM_APPLYING = ("appl", *_STAGES)


def mortgages(look: Look) -> list[str]:
    """An extract whose actions were recoded has the layout, but not the codes."""
    if not hmda.suits(look.table, look.purpose.verb):
        return []
    # A file of labels has no codes to check.
    is_coded = look.table.has("action_taken")
    actions = distinct(look, look.table.find("action_taken")) if is_coded else ()
    return ["--preset", HMDA] if set(map(label_key, actions)) <= hmda.VALID else []


def funnel(look: Look, names: list[str]) -> list[str]:
    """Two steps of hiring or more: each as yes or no, each as a date, or the last one reached."""
    passes = [name for name in _stages(names) if _is_yes_no(look, name)]
    dates = list(filter(look.table.is_dated, _stages(names, _FROM_APPLYING)))
    for stages in (passes, dates):
        if len(stages) > 1:
            return repeat_flag("--stage", stages)
    for name in (name for name in names if re.search(r"\b(stage|step)\b", spaced(name))):
        values = sorted(look.labels(name).drop_nulls().unique())
        stages = _stages(values, _FROM_APPLYING)
        # The order of two interviews cannot be guessed.
        are_apart = all(len(_stages(values, [step])) < 2 for step in _FROM_APPLYING)
        if len(stages) == len(values) > 1 and are_apart:
            return ["--reached", name, *repeat_flag("--stage", stages)]
    return []


def totals(look: Look, names: list[str], takes_stages: bool) -> list[str]:
    """How many applied, beside how many of them were chosen, or passed each step."""
    wholes = [name for name in names if names_applicants(name) or COUNT_NAME.fullmatch(name)]
    parts = [name for name in names if name not in wholes]
    parts = list(dict.fromkeys([*_stages(parts), *filter(sense_of_event, parts)]))
    for whole in (name for name in wholes if _are_counts(look, name)):
        counted = [name for name in parts if _are_counts(look, name)]
        counted = [name for name in counted if _never_rises(look, [whole, name])]
        stages = _stages(counted)
        if takes_stages and len(stages) > 1 and _never_rises(look, stages):
            return [*repeat_flag("--stage", stages), "--out-of", whole]
        if counted:
            return ["--decision", (stages[-1:] or counted)[0], "--out-of", whole]
    return []


def _stages(names: list[str], order: Sequence[str] = _STAGES) -> list[str]:
    names = [name for name in names if sense_of_event(name) != "bad"]
    steps = ([name for name in names if re.search(rf"\b{step}", spaced(name))] for step in order)
    return list(dict.fromkeys(name for step in steps for name in step))


def _is_yes_no(look: Look, name: str) -> bool:
    keys = distinct(look, name)
    return bool(keys and (yes_no_pair(list(keys)) or keys <= {"y", "n"}))


def _are_counts(look: Look, name: str) -> bool:
    """Ones and twos could as well be the codes for yes and no."""
    numbers = look.numbers(name)
    return is_whole(look, name) and bool((numbers >= 0).all()) and numbers.max(initial=0) > 2


def _never_rises(look: Look, names: list[str]) -> bool:
    return all(np.all(more >= fewer) for more, fewer in pairwise(map(look.numbers, names)))
