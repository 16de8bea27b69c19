"""What a reader must know before trusting an adjusted gap."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fairgap.core.errors import preview
from fairgap.core.findings import Finding, caution, count, note
from fairgap.regression.adjusted import Adjustment
from fairgap.regression.controls import Control
from fairgap.regression.fit import Fit
from fairgap.regression.sample import Sample
from fairgap.table.columns.association import variance_explained
from fairgap.table.groups import REST

# The share of a group's variance that one control explains.
PROXY = 0.25
FEWEST_PROXY_ROWS = 10
FEWEST_ROWS_PER_TERM = 10
# The figure that a group lacks, and why, by the cause.
_NO_FIGURE = {
    "aliased": ("collinear_controls", "gap", "the controls alone tell the groups apart"),
    "decided": ("separation", "gap", "no comparable rows have outcomes that differ"),
    "unsettled": ("separation", "gap", "too few rows are known for the comparison to settle"),
    "uniform": ("separation", "odds ratio", "one side's comparable rows all have one outcome"),
}


def cautions(adjustment: Adjustment, stage: str | None = None) -> Iterator[Finding]:
    """Give the `stage` if the regression is of one step of a funnel."""
    for control in adjustment.controls:
        yield from _proxy_for_group(control, adjustment.sample, stage)
    yield from lacking_figures(adjustment, stage=stage)
    yield from _fit_cautions(adjustment.fit, stage)


def lacking_figures(
    adjustment: Adjustment, method: str | None = None, stage: str | None = None
) -> Iterator[Finding]:
    """Why some groups have no adjusted gap. Give the `method` if it is not the main one."""
    sample, lacking = adjustment.sample, defaultdict(list)
    labels = dict(zip(sample.columns[1:], sample.labels[1:], strict=True))
    if len(labels) > 1 and adjustment.with_rest:
        labels[sample.rest] = REST
    for column, label in labels.items():
        if cause := adjustment.effects[column].cause:
            lacking[cause].append(label)
    for cause, groups in lacking.items():
        code, figure, reason = _NO_FIGURE[cause]
        sides = f"{sample.attribute} {preview(groups)} against {sample.labels[0]!r}"
        opening = "With estimated groups, there" if method else "There"
        text = f"{opening} is no adjusted {figure} for {sides}{_at(stage)}: {reason}."
        facts = {"attribute": sample.attribute, "groups": groups, "reference": sample.labels[0]}
        yield caution(code, text, cause=cause, method=method, **_stage_fact(stage), **facts)


def _proxy_for_group(control: Control, sample: Sample, stage: str | None) -> Iterator[Finding]:
    """A control that tells some group from the reference."""
    names, attribute = sample.labels, sample.attribute
    bins = control.bins
    cells = (bins.max() + 1) * len(names)
    table = np.bincount(bins * len(names) + sample.likeliest, sample.count, cells)
    reference, *others = table.reshape(-1, len(names)).T
    # Each bin twice: for its rows of the reference, and for those of the group.
    is_member, bins = np.divmod(np.arange(2 * len(reference)), len(reference))
    shares = [
        (variance_explained(bins, is_member, np.append(reference, members)), name)
        for members, name in zip(others, names[1:], strict=True)
        if min(members.sum(), reference.sum()) >= FEWEST_PROXY_ROWS
    ]
    share, name = max(shares, default=(0, ""))
    if share >= PROXY:
        text = (
            f"Control {control.name!r} largely stands in for {attribute}{_at(stage)}: it goes far "
            "to tell "
            f"{name!r} from {names[0]!r}. Allowing for it may hide part of the gap."
        )
        facts = {"column": control.name, "attribute": attribute, "correlation": share**0.5}
        yield caution(
            "control_is_proxy", text, group=name, reference=names[0], **_stage_fact(stage), **facts
        )


def _fit_cautions(fit: Fit, stage: str | None) -> Iterator[Finding]:
    controls, attribute = fit.controls, fit.sample.attribute
    if constant := [control.name for control in controls if not control.width]:
        text = f"Controls that never vary{_at(stage)} adjust for nothing: {preview(constant)}."
        yield note("collinear_controls", text, columns=constant, **_stage_fact(stage))
    if collinear := fit.named(fit.columns.aliased):
        repeated = "each other in part. The overlap counts once, which leaves the gap as it is."
        if fit.columns.aliased[fit.design.spans[-1]].any():
            repeated = f"what {attribute} or another control says."
        text = f"The values or blanks of {preview(collinear)}{_at(stage)} repeat {repeated}"
        yield note("collinear_controls", text, columns=collinear, **_stage_fact(stage))
    rows, terms = fit.sample.people, sum(control.width for control in controls)
    if separating := fit.named(fit.separated):
        certain = np.abs(fit.residuals).max(axis=0) < 100 * fit.ridge
        decided = round(fit.sample.count @ certain)
        text = (
            f"Some values of {preview(separating)} go with one outcome only{_at(stage)}. Rows "
            f"whose outcome is certain, here {decided:,} of {rows:,}, say nothing of the odds "
            f"ratio by {attribute}."
        )
        yield note(
            "separation", text, columns=separating, decided=decided, rows=rows, **_stage_fact(stage)
        )
    if fit.sample.binary and rows < FEWEST_ROWS_PER_TERM * terms:
        text = (
            f"The controls have {count(terms, 'value')} to weigh in only {count(rows, 'row')}"
            f"{_at(stage)}, which exaggerates gaps in the odds. Merge rare values, or compare "
            "within each."
        )
        yield caution("too_many_controls", text, terms=terms, rows=rows, **_stage_fact(stage))


def _at(stage: str | None) -> str:
    return "" if stage is None else f" at the stage {stage!r}"


def _stage_fact(stage: str | None) -> dict[str, str]:
    return {} if stage is None else {"stage": stage}
