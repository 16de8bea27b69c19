"""An audit's rows, roles and assumptions."""

from collections.abc import Iterator, Sequence

from fairgap.analysis.scope import ASSUMPTIONS
from fairgap.core import numbers
from fairgap.core.errors import preview
from fairgap.core.findings import count
from fairgap.core.words import listed
from fairgap.document.document import Methodology
from fairgap.verbs.audit.page.attributes import AttributeView
from fairgap.verbs.audit.result import AuditResult


def making(result: AuditResult, attributes: Sequence[AttributeView]) -> Methodology:
    table = result.table
    rows = [
        ("Left out by a filter", table["filtered_rows"]),
        ("Set aside: neither favourable nor unfavourable", table["set_aside_rows"]),
        ("Audited", table["complete_rows"] + table["incomplete_rows"]),
    ]
    among = [
        ("with a blank decision", table["blank_decision_rows"]),
        ("with a blank truth", table["blank_truth_rows"]),
        ("with a blank score", table["blank_score_rows"]),
        ("with a blank feature", table["incomplete_rows"]),
    ]
    unknown = result.attributes.select("attribute", "unknown_rows").rows()
    among += [(f"with {attribute} unknown", size) for attribute, size in unknown]
    return Methodology(
        rows,
        list(_assumptions(result, attributes)),
        {name: text for name, text in _facts(result) if text},
        [(f"of which {which}", size) for which, size in among if size],
    )


def _facts(result: AuditResult) -> Iterator[tuple[str, str]]:
    design = result.design
    if design.decision:
        yield "Decision", f"{design.decision}; favourable: {preview(design.favorable)}"
    if design.truth:
        yield "Truth", f"{design.truth}; favourable: {preview(design.truth_favorable)}"
    references = result.attributes.select("attribute", "reference").rows()
    yield "Reference groups", listed([f"{name}: {group}" for name, group in references], 30)
    yield "Features", listed(design.features, 20)
    markers = [
        f"{repr(marker) if marker else 'empty'} in {count(cells, 'cell')}"
        for marker, cells in result.missingness.markers.rows()
    ]
    yield "Read as blank", listed(markers, 30)


def _assumptions(result: AuditResult, attributes: Sequence[AttributeView]) -> Iterator[str]:
    design, table = result.design, result.table
    units = f"Rows with different {design.cluster!r}" if design.cluster else "Rows"
    yield (
        f"Intervals are at {numbers.level(design.confidence)}. {units} are taken as independent "
        "draws from the process that made the decisions."
    )
    if design.weight:
        yield f"Rates are weighted by {design.weight!r}. Counts of rows are not."
    if design.truth:
        yield f"The recorded {design.truth!r} is taken as the truth."
    for attribute in attributes:
        if attribute.has_unknown:
            method = attribute.methods[0]
            yield (
                f"Figures by {attribute.name} use the method {method!r} unless they say otherwise. "
                f"It assumes that, {ASSUMPTIONS[method]}."
            )
    if "auto" in result.requirements["method"] and len(result.tipping):
        yield (
            "The verdict must hold for the known rows alone, and also when the odds of an unknown "
            f"row's group are up to {design.odds:g} times what the model expects."
        )
    if 0 < table["sample_rows"] < table["complete_rows"] + table["incomplete_rows"]:
        yield (
            f"Little's test and any model of the groups were fitted on a sample of "
            f"{count(table['sample_rows'], 'row')}, drawn with seed {design.seed}."
        )
    yield "A gap shows that outcomes differ between groups. It does not show why."
