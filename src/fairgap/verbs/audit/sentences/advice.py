"""What to do next, as it follows from the findings so far."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from fairgap.analysis.conclusion import TOO_FEW, any_can_lead
from fairgap.analysis.handover import command_for
from fairgap.analysis.scope import Scope
from fairgap.core.findings import Finding
from fairgap.core.words import listed
from fairgap.measures.definitions import MEASURES, per_head
from fairgap.narrative.conclusions import (
    after_fetching,
    collect_groups,
    next_step,
    when_nothing_stands_out,
)
from fairgap.narrative.terms import Terms
from fairgap.table.options import HMDA
from fairgap.table.outcomes import EVERY_ROW
from fairgap.verbs.audit.conclusions import Conclusions
from fairgap.verbs.audit.options import LL144
from fairgap.verbs.audit.result import AuditResult


def next_steps(
    result: AuditResult,
    conclusions: Conclusions,
    findings: Sequence[Finding],
    largest_feature: Callable[[], str | None],
) -> Iterator[Finding]:
    """At least one, unless a finding already says what to do."""
    steps = [
        *_about_the_verdict(result, findings),
        *_about_the_gaps(result, conclusions, findings, largest_feature),
    ]
    if not steps and all(finding.place != "next" for finding in findings):
        passes = result.verdict == "pass" and any(
            _limits_harm(record, result.design) for record in result.requirements.to_dicts()
        )
        is_undecided = result.verdict == "undecided"
        steps.append(when_nothing_stands_out(conclusions.reported, passes, is_undecided))
    yield from after_fetching(steps, findings)


def _limits_harm(requirement: Mapping[str, Any], design: Scope) -> bool:
    """Whether it says how much worse a group may fare in the reported outcome."""
    measure = MEASURES[requirement["measure"]]
    if measure.is_per_head:
        measure = per_head(measure, design.events_are_harms, design.population_shares)
    is_floor = requirement["operator"] == ">="
    is_guard = (
        requirement["contrast"] == "difference"
        or measure.follows_outcome
        or is_floor == measure.higher_is_better
    )
    return is_guard and measure.needs == MEASURES[design.measure].needs


def _about_the_verdict(result: AuditResult, findings: Sequence[Finding]) -> Iterator[Finding]:
    design, settings = result.design, result.provenance.settings
    undecided = result.requirements.filter(verdict="undecided")
    sizes = result.groups.filter(pl.col("rows") < TOO_FEW, set_aside=False)
    involved = {*undecided["group"], *undecided["reference"]}
    small = [group for group in sizes["group"] if group in involved]
    has_two_left = (result.groups["rows"] >= TOO_FEW).sum() > 1
    if result.verdict == "undecided" and small and has_two_left and "min_group" not in settings:
        least = "0.02" if design.preset == LL144 else str(TOO_FEW)
        text = f"Too few are in {listed(small, 3)} for any verdict. List them without judging them."
        yield next_step("set_aside", text, flags=["--min-group", least])
    is_uneven = any(finding.code in ("stratum_gap", "simpsons_paradox") for finding in findings)
    if result.verdict and is_uneven and "each" not in settings:
        text = "The verdict is on everyone together. Judge each stratum too."
        yield next_step("each", text, flags=["--each"])


def _about_the_gaps(
    result: AuditResult,
    conclusions: Conclusions,
    findings: Sequence[Finding],
    largest_feature: Callable[[], str | None],
) -> Iterator[Finding]:
    design, codes = result.design, {finding.code for finding in findings}
    standing = any_can_lead(conclusions.reported)
    if "stage_loss" in codes:
        yield next_step("review_stage", "Review how decisions are made at the stages named above.")
    for first in conclusions.raw[:1]:
        if first.status == "better" and not first.comparison.reference_named and first.compared > 1:
            text = (
                f"Groups were compared with the largest, {first.gap.reference_title}. To see who "
                f"else fares worse than {first.gap.title}, make that the reference."
            )
            yield next_step("name_reference", text)
    yield from collect_groups(conclusions.reported, Terms.of(design))
    if not (
        standing
        or {"error_gap", "further_gap", "hit_rate_gap", "many_blank_controls"} & codes
        or result.verdict == "fail"
    ):
        flagged = next((finding for finding in findings if finding.code == "adverse_impact"), None)
        if flagged and flagged.place and result.verdict is None:
            text = "Test the low ratio against chance, to see what would settle it."
            yield next_step("require", text, flags=["--require", "selection_rate.ratio>=0.8"])
        return
    # The stages are the audit's alone.
    if design.controls and not design.stages:
        unused = ["measure"]
        unused += ["score", "lower_is_better", "higher_is_better"] if design.decision else []
        is_counted = result.provenance.settings.keys() & {"count", "out_of"}
        pairs = "pairs.csv" if design.preset == HMDA and not is_counted else None
        words = command_for("explain", result.provenance, **dict.fromkeys(unused), pairs=pairs)
        text = "See how much of the gap each factor accounts for, and which files to read."
        yield next_step("explain", text, command=words)
        return
    if design.population:
        text = "A gap does not show its cause. See whether it holds against another population."
        yield next_step("other_population", text)
        return
    can_ask = (
        design.features
        and design.decision != EVERY_ROW
        and not design.controls
        and all(finding.code != "engine_cells" for finding in findings)
        and not {"explain", "proxy"} & set(result.provenance.settings)
    )
    text = "A gap does not show its cause."
    if can_ask and conclusions.raw and conclusions.raw[0].gap.side:
        if column := largest_feature():
            text += (
                f" Of the other columns, {column} accounts for the most: ask if that is a fair "
                "reason."
            )
            yield next_step("explain_columns", text, flags=["--explain", "all"])
            return
        text += " No other column is seen to account for much of it."
    yield next_step("review", f"{text} Read the files of comparable people who fared differently.")
