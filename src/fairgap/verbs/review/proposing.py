"""The likely columns for each part of a job. Like any proposal, it never says which way is good."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

from fairgap.core.settings import Settings, with_flags
from fairgap.table.doubts.identifiers import spaced
from fairgap.table.doubts.look import Look, Purpose
from fairgap.table.doubts.outcomes import MOST_ANSWERS
from fairgap.table.options import HMDA, RoleOptions
from fairgap.table.proposals import candidates, layouts
from fairgap.table.proposals.glance import Seen, Values
from fairgap.table.roles import Roles
from fairgap.verbs.review.forms import FORMS, Part
from fairgap.verbs.review.jobs import Job
from fairgap.verbs.review.options import FLAGS

_MOST_SLICES = 60
# One column may well be both a factor and a way to slice.
_SHARED = ("control", "by")


def likely_settings(seen: Seen, job: Job, values: Callable[[], Mapping[str, Values]]) -> Settings:
    """`values` gives each column's, which a preset does not need."""
    sample, cells = seen.sample, seen.sample.collect()
    roles = Roles.resolve(RoleOptions(), sample)
    look = Look(sample, roles, Purpose("audit"), cells, cells.height == seen.glance.rows)
    if HMDA in job.presets and (flags := layouts.mortgages(look)):
        return with_flags({}, flags, FLAGS)
    parts = {part.keyword: part for part in FORMS[job.name].parts}
    names = [name for name in roles.features if not sample.schema[name].is_nested()]
    flags = _groups(look, names, job)
    if "decision" in parts:
        layout = layouts.totals(look, names, "stage" in parts)
        flags += layout or (layouts.funnel(look, names) if "stage" in parts else [])
    settings = with_flags({}, flags, FLAGS)
    free = [name for name in names if name not in flags]
    for keyword, part in sorted(parts.items(), key=lambda item: item[0] in _SHARED):
        if keyword in settings or (keyword == "decision" and "stage" in settings):
            continue
        likely = list(dict.fromkeys(_likely(look, free, part, values())))
        if keyword == "decision" and not (likely or "truth" in parts):
            likely += [each.column for each in candidates.decisions(look, free, "--decision")]
        for name in likely if keyword == "control" else likely[:1]:
            settings = with_flags(settings, [f"--{keyword}", name], FLAGS)
            free = free if keyword in _SHARED else [other for other in free if other != name]
    return settings


def _groups(look: Look, names: list[str], job: Job) -> list[str]:
    first: dict[str | None, list[str]] = {}
    for candidate in candidates.groups(look, names):
        first.setdefault(candidates.group_kind(look, candidate.column), candidate.flags)
    first.pop("not theirs", None)
    usual = [*["age"] * bool(job.reference_ages), "race", "sex", "ethnicity"]
    kinds = [kind for kind in usual if kind in first] or list(first)[:1]
    estimated = [each.flags for each in candidates.probabilities(look, names)]
    return [word for flags in [first[kind] for kind in kinds] or estimated for word in flags]


def _likely(
    look: Look, free: Sequence[str], part: Part, values: Mapping[str, Values]
) -> Iterator[str]:
    """For each of the part's words, the first column that has them and fits."""
    for words in part.names:
        named = (name for name in free if re.search(rf"\b({words})\b", spaced(name)))
        yield from islice((n for n in named if _fits(look, n, values[n], part.keyword)), 1)


def _fits(look: Look, name: str, values: Values, keyword: str) -> bool:
    if keyword in ("decision", "truth", "found"):
        return 1 <= len(values.rows or ()) <= MOST_ANSWERS
    if keyword == "date":
        return bool(candidates.dates(look, [name]))
    if keyword == "by":
        return 2 <= look.cells[name].n_unique() <= _MOST_SLICES
    if keyword == "control":
        return values.rows is None or len(values.rows) > 1
    return values.is_amount and (keyword != "pay" or candidates.is_pay(name))
