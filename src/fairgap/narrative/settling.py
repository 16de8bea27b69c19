"""What would settle an undecided verdict: more rows, or knowing more about the groups."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairgap.analysis.verdict.judging import Verdict, deciding, overall_status
from fairgap.analysis.verdict.requirements import FAIL, UNDECIDED
from fairgap.core.findings import Finding, caution, note
from fairgap.narrative.terms import Terms


def settling(verdicts: Sequence[Verdict], rows: int, terms: Terms) -> Iterator[Finding]:
    """One failure settles a verdict, but a pass needs every group to pass."""
    if not verdicts or overall_status(verdicts) != UNDECIDED:
        return
    undecided = [each for each in verdicts if each.status == UNDECIDED and not each.reason]
    growth = [(verdict, _growth(verdict)) for verdict in undecided]
    failing = [pair for pair in growth if _in_the_end(pair[0]) == FAIL and math.isfinite(pair[1])]
    stuck = [verdict for verdict in undecided if _in_the_end(verdict) == UNDECIDED]
    if failing:
        yield _rows_needed(*min(failing, key=lambda pair: pair[1]), rows, terms)
    elif stuck:
        yield _rows_cannot_help(deciding(stuck), terms)
    elif growth:
        yield _rows_needed(*max(growth, key=lambda pair: pair[1]), rows, terms)


def _in_the_end(verdict: Verdict) -> str:
    """The verdict with no sampling error left. An estimate on the limit itself never settles."""
    ends = np.array([verdict.lowest, verdict.highest])
    if np.isclose(verdict.requirement.margins(*ends), 0, atol=1e-9).any():
        return UNDECIDED
    return str(verdict.requirement.judge(*ends))


def _growth(verdict: Verdict) -> float:
    """How many times today's rows it takes, since a margin shrinks with their square root."""
    wanted = verdict.requirement
    ends = np.array([verdict.low, verdict.high, verdict.lowest, verdict.highest])
    if wanted.contrast == "ratio" and wanted.limit > 0 and (ends > 0).all():
        wanted, ends = replace(wanted, limit=math.log(wanted.limit)), np.log(ends)
    side = int(_in_the_end(verdict) == FAIL)
    now, final = wanted.margins(*ends[:2])[side], wanted.margins(*ends[2:])[side]
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.nan_to_num(((final - now) / final) ** 2, nan=np.inf, posinf=np.inf))


def _rows_needed(verdict: Verdict, growth: float, rows: int, terms: Terms) -> Finding:
    outcome, facts = _in_the_end(verdict), _facts(verdict)
    if not math.isfinite(growth):
        text = (
            f"There are too few in {verdict.group} or {verdict.reference} to say what it would "
            "take."
        )
        return note("rows_needed", text, rows=None, verdict=outcome, **facts).at("next")
    more = max(rows * (growth - 1), 1)
    step = 10 ** max(math.floor(math.log10(more)) - 1, 0)
    more = math.ceil(more / step) * step
    text = (
        f"If the figures for {verdict.group} and {verdict.reference} hold, about another "
        f"{terms.people(more)}, in today's mix, would settle it as a "
        f"{'failure' if outcome == FAIL else 'pass'}."
    )
    return note("rows_needed", text, rows=more, verdict=outcome, **facts).at("next")


def _rows_cannot_help(verdict: Verdict, terms: Terms) -> Finding:
    name, facts = terms.column(verdict.attribute), _facts(verdict)
    text = "At these figures, no number of further rows would settle it: "
    if math.isclose(verdict.lowest, verdict.highest):
        text += f"{verdict.group} stands right at the limit."
        return caution("more_rows_cannot_help", text, cause="at_limit", **facts).at("next")
    text += (
        f"the doubt comes from the people of unknown {name}. Find out their groups, or accept a "
        "verdict that assumes more about them."
    )
    # A tipping point exists only where the robust estimate settles the verdict by itself.
    if verdict.method != "robust" and not np.isnan(verdict.tipping_odds):
        facts["flags"] = ["--method", "robust"]
    return caution("more_rows_cannot_help", text, cause="unknown_groups", **facts).at("next")


def _facts(verdict: Verdict) -> dict[str, object]:
    names = ("attribute", "group", "reference", "by", "slice", "lowest", "highest")
    facts = {name: getattr(verdict, name) for name in names}
    return facts | {"requirement": str(verdict.requirement)}
