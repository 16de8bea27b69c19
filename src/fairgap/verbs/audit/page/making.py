"""An audit's rows, roles and assumptions."""

from collections.abc import Iterator
from dataclasses import replace

from fairgap.core.errors import preview
from fairgap.core.findings import count
from fairgap.core.words import listed
from fairgap.document.document import Methodology
from fairgap.document.exhibits import examined
from fairgap.table.outcomes import EVERY_ROW
from fairgap.verbs.audit.result import AuditResult


def making(result: AuditResult) -> Methodology:
    facts = {name: text for name, text in _facts(result) if text}
    return replace(
        examined.making(result.design, result.table, list(_assumptions(result))), facts=facts
    )


def _facts(result: AuditResult) -> Iterator[tuple[str, str]]:
    design = result.design
    if design.decision and design.decision != EVERY_ROW:
        side = "counted" if design.decision in design.undirected else "favourable"
        yield "Decision", f"{design.decision}; {side}: {preview(design.favorable)}"
    if design.truth:
        yield "Truth", f"{design.truth}; favourable: {preview(design.truth_favorable)}"
    yield "Population", design.population or ""
    yield "Found", design.found or ""
    references = result.attributes.select("attribute", "reference").rows()
    yield "Reference groups", listed([f"{name}: {group}" for name, group in references], 30)
    yield "Features", listed(design.features, 20)
    markers = [
        f"{repr(marker) if marker else 'empty'} in {count(cells, 'cell')}"
        for marker, cells in result.missingness.markers.rows()
    ]
    yield "Read as blank", listed(markers, 30)


def _assumptions(result: AuditResult) -> Iterator[str]:
    design, table = result.design, result.table
    if design.truth:
        yield f"The recorded {design.truth!r} is taken as the truth."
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
