"""What to do next, as it follows from the findings so far."""

from collections.abc import Iterator, Sequence

import polars as pl

from fairgap.analysis.handover import command_for
from fairgap.core.findings import Finding, note
from fairgap.core.words import listed
from fairgap.narrative.rows import TOO_FEW
from fairgap.verbs.audit.options import LL144
from fairgap.verbs.audit.result import AuditResult


def markers_to_declare(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Alerts already stand at the top, each with its remedy."""
    suspects = [
        each.facts for each in findings if (each.code, each.level) == ("likely_marker", "caution")
    ]
    if suspects:
        markers = [facts["marker"] for facts in suspects]
        text = f"Declare {listed(map(repr, markers), 3)} blank, if that means 'not known'."
        yield _step(
            "declare_markers", text, flags=[w for facts in suspects for w in facts["flags"]]
        )


def next_steps(result: AuditResult, findings: Sequence[Finding]) -> Iterator[Finding]:
    """At least one, unless a finding already says what to do."""
    steps = [*_about_the_verdict(result, findings), *_about_the_gaps(result, findings)]
    if steps or any(finding.place == "next" for finding in findings):
        yield from steps
    else:
        text = "Nothing here calls for action. More rows would show smaller gaps: audit again."
        yield _step("repeat", text)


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
        yield _step("set_aside", text, flags=["--min-group", least])
    is_uneven = any(each.code in ("stratum_gap", "simpsons_paradox") for each in findings)
    if result.verdict and is_uneven and "each" not in settings:
        text = "The verdict is on everyone together. Judge each stratum too."
        yield _step("each", text, flags=["--each"])


def _about_the_gaps(result: AuditResult, findings: Sequence[Finding]) -> Iterator[Finding]:
    design, settings = result.design, result.provenance.settings
    codes = {finding.code for finding in findings}
    if "stage_loss" in codes:
        yield _step("review_stage", "Review how decisions are made at the stages named above.")
    if not ({"gap", "stratum_gap", "many_blank_controls"} & codes or result.verdict == "fail"):
        if "adverse_impact" in codes and result.verdict is None:
            text = "Chance could explain the low ratio. Test it, to see what would settle it."
            yield _step("require", text, flags=["--require", "selection_rate.ratio>=0.8"])
        return
    # A preset's rules and the stages are the audit's alone.
    if design.controls and not design.stages and design.preset in (None, LL144):
        unused = ["by", "measure", *(["score", "lower_is_better"] if design.decision else [])]
        words = command_for("explain", result.provenance, **dict.fromkeys(unused))
        text = "See how much of the gap each factor accounts for, and what their blanks change."
        yield _step("explain", text, command=words)
    elif design.features and not {"explain", "proxy"} & set(settings):
        text = "A gap does not show its cause. See which columns account for it."
        yield _step("explain_columns", text, flags=["--explain", "all"])
    else:
        text = "A gap does not show its cause. Review the decisions on comparable people."
        yield _step("review", text)


def _step(step: str, text: str, **remedy: list[str]) -> Finding:
    return note("next_step", text, step=step, **remedy).at("next")
