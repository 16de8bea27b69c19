"""Tables 5.2 and 5.1 of Fricke (2020), laid out as they are there, for the study's own table."""

from collections.abc import Iterator

import polars as pl

from fairgap.core import numbers
from fairgap.document.document import Cell, Cells, DisplayTable, Exhibit
from fairgap.document.exhibits.shared import Record, indexed, one
from fairgap.document.exhibits.wording import Wording
from fairgap.table.groups import REST
from fairgap.verbs.compare.result import CompareResult

_SUBSETS = {"all": "∪", "incomplete": "∩", "complete": "∖"}
_LEGEND = (
    "∪ is all rows, ∩ those with blanks, ∖ those without. SPD is the share favoured in the "
    "reference group less that in the rest, so above 0 the reference fares better."
)
# The preset runs these too, but the thesis's table has no line for them.
_BASELINES = ("listwise", "drop_columns", "simple")


def thesis_tables(result: CompareResult) -> Iterator[Exhibit]:
    if result.provenance.settings.get("preset") == "fricke":
        yield _model_fairness(result)
        yield _dataset_fairness(result)


def _model_fairness(result: CompareResult) -> Exhibit:
    # `results` is in the order of the plan, and `cells` in that of their quality.
    within = result.results.filter(pl.col("trained_on") == pl.col("subset"))
    first = one(within, model="forest") or within.row(0, named=True)
    within = within.filter(model=first["model"], encoding=first["encoding"])
    ran = within["treatment"].unique(maintain_order=True).to_list()
    treatments = [name for name in ran if name not in _BASELINES] or ran
    scores = indexed(within.filter(pl.col("group").is_null()), "treatment", "metric", "subset")
    gaps = within.filter(metric="selection_rate.difference", group=REST)
    parity = indexed(gaps, "attribute", "treatment", "subset")
    wording = Wording(result)
    rows: list[Cells] = []
    for attribute in result.design.references:
        rows.append([Cell(wording.column(attribute), tone="marked"), *[""] * 9])
        recorded = _recorded(result, attribute)
        rows.append([Cell("data", indent=1), *map(_parity, recorded.values()), *[""] * 6])
        for treatment in treatments:
            row: Cells = [Cell(treatment, indent=1)]
            row += [_parity(parity.get((attribute, treatment, subset), {})) for subset in _SUBSETS]
            row += [
                _figure(scores.get((treatment, metric, subset), {}))
                for metric in ("mcc", "accuracy")
                for subset in _SUBSETS
            ]
            rows.append(row)
    header = [f"{name} {sign}" for name in ("SPD", "MCC", "ACC") for sign in _SUBSETS.values()]
    references = "; ".join(
        f"{wording.column(name)}: {group}" for name, group in result.design.references.items()
    )
    caption = (
        f"{_LEGEND} References: {references}. MCC is quality, and ACC the share right. The "
        "thesis calls mode “mean” and chained “mice”. No figure here allows for chance."
    )
    return Exhibit(
        "model_fairness",
        f"Parity, quality and accuracy of the {first['model']}, over {result.design.splits} splits "
        "(Fricke's Table 5.2)",
        "Each model is trained and tested within one subset. “data” is the gap in the recorded "
        "outcomes of the whole subset.",
        DisplayTable(["Filling", *header], rows, folded=False, caption=caption, whole=True),
        main=True,
    )


def _dataset_fairness(result: CompareResult) -> Exhibit:
    wording = Wording(result)
    rows: list[Cells] = []
    for attribute, reference in result.design.references.items():
        recorded = _recorded(result, attribute)
        rest, majority = (recorded["all"].get(size) or 0 for size in ("n", "reference_n"))
        incomplete = recorded["incomplete"].get("n") or 0
        rows.append(
            [
                wording.column(attribute),
                Cell(reference, numbers.percent(majority / (majority + rest) if rest else None)),
                Cell(
                    numbers.whole(incomplete), numbers.percent(incomplete / rest if rest else None)
                ),
                *map(_parity, recorded.values()),
            ]
        )
    header = ["Attribute", "Reference", "The rest with blanks"]
    header += [f"SPD {sign}" for sign in _SUBSETS.values()]
    return Exhibit(
        "dataset_fairness",
        "Parity in the recorded outcomes (Fricke's Table 5.1)",
        "In brackets: the reference's share of the rows of known group, and the share of the "
        "rest's rows that have a blank.",
        DisplayTable(header, rows, labels=2, caption=_LEGEND),
    )


def _recorded(result: CompareResult, attribute: str) -> dict[str, Record]:
    rest = result.recorded.filter(attribute=attribute, group=REST)
    return {subset: one(rest, subset=subset) for subset in _SUBSETS}


def _parity(gap: Record) -> str:
    """The thesis takes the reference less the rest, which is our difference turned."""
    return _figure(gap, sign=-1)


def _figure(record: Record, sign: int = 1) -> str:
    if not record:
        return ""
    value = record["estimate"]
    return numbers.fixed(sign * value if numbers.is_number(value) else value, 4)
