"""The report of a study of treatments."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from fairgap.core import numbers
from fairgap.core.errors import preview
from fairgap.core.findings import count
from fairgap.core.units import SHARE
from fairgap.core.words import listed
from fairgap.document.charts.bars import tree_plot
from fairgap.document.charts.curves import Point, trade_off_plot
from fairgap.document.charts.grids import confusion_plot
from fairgap.document.charts.intervals import Axis
from fairgap.document.document import (
    Cell,
    Cells,
    DisplayTable,
    Document,
    Exhibit,
    Methodology,
    estimate,
    sections,
)
from fairgap.document.exhibits.conclusions import conclusion_exhibits
from fairgap.document.exhibits.examined import quoted
from fairgap.document.exhibits.gaps import gap_exhibits, interval_exhibit
from fairgap.document.exhibits.shared import Record, drawn, indexed, one, split
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import Scale, Wording, gap_scale
from fairgap.measures.definitions import MEASURES
from fairgap.verbs.compare.grid import GridCell, cell_of
from fairgap.verbs.compare.result import CompareResult
from fairgap.verbs.compare.thesis import thesis_tables

_SIDES = {"train": "training", "test": "test", "both": "training and test"}
_KINDS = {"permutation": "Quality lost when shuffled", "impurity": "Share of impurity"}
_CHANGE = Scale(numbers.signed, Axis("change", 0, parity_name="no change"))
_FIGURES = {"mcc": "quality", "gap": "gap", "selection_rate.difference": "standing"}
# A difference, seen from its other side.
_TURNED = {"estimate": -pl.col("estimate"), "low": -pl.col("high"), "high": -pl.col("low")}


def describe(result: CompareResult) -> Document:
    design, table = result.design, result.table
    target = Wording(result).column(design.target)
    counted = "given the bad outcome"
    if design.measure == "selection_rate":
        counted = f"favoured, with {quoted(design.favorable)}"
    examined = (
        f"{count(len(result.cells), 'way')} to predict {target} from "
        f"{count(len(design.features), 'column')}, each a treatment of blanks + a model, on "
        f"{count(table['rows'], 'row')} ({table['incomplete_rows']:,} with blanks). Quality runs "
        "from 0 (guessing) to 1 (perfect). The gap is the largest difference between groups in "
        f"the share {counted}."
    )
    return Document(
        result=result,
        kind="Comparison of treatments",
        title=f"Treating the blanks when predicting {target}",
        summary=summarise(result, examined, "What works best, and who fares worse?"),
        confidence=design.confidence,
        sections=sections(
            ("thesis", "As in Fricke (2020)", "", thesis_tables(result)),
            ("cells", "Accuracy against fairness", "", _cells(result)),
            ("people", "Who is affected", "", _people(result)),
            ("columns", "Why the models decide as they do", "", _columns(result)),
            ("stress", "With more blanks", "", _stress(result)),
        ),
        making=Methodology(
            [
                ("Set aside", table["set_aside_rows"]),
                ("Complete", table["complete_rows"]),
                ("With a blank feature", table["incomplete_rows"]),
            ],
            [
                f"Every pair is scored on the same {design.splits} splits, each of which tests on "
                f"{design.test_share:.0%} of the rows. Treatments and tuning never see test rows.",
                "Quality is the Matthews correlation (MCC) of predictions and outcomes.",
                "The splits overlap, so intervals take Nadeau and Bengio's correction. It is an "
                "approximation, and is not adjusted for the number of pairs.",
                f"The recorded {design.target!r} is taken as the truth.",
                "Sensitive columns are not features. Pairs are ranked by their known groups.",
            ],
            {
                "Favourable": preview(design.favorable),
                "Features": listed(design.features, 30),
                "Reference groups": listed(f"{a}: {g}" for a, g in design.references.items()),
            },
            [
                (f"with {finding.facts['attribute']} unknown", finding.facts["rows"])
                for finding in result.findings
                if finding.code == "unknown_group"
            ],
        ),
    )


def _name(result: CompareResult, record: Record) -> str:
    return cell_of(record).name(with_encoding=result.cells["encoding"].n_unique() > 1)


def _changes(frame: pl.DataFrame, label: str) -> Mapping[str, Mapping[str, Record]]:
    """Each label's change in quality and in the gap, as two series."""
    if "change" in frame.columns:
        frame = frame.with_columns(estimate="change", low="change_low", high="change_high")
    titles = {"mcc": "Change in quality", "gap": "Change in gap"}
    return {title: indexed(frame.filter(metric=metric), label) for metric, title in titles.items()}


def _cells(result: CompareResult) -> Iterator[Exhibit]:
    yield _standings(result)
    yield from _other_treatments(result)
    yield from _clear_differences(result)
    yield _confusion(result)
    if len(result.tuned):
        rows = [
            ["" if value is None else str(value) for value in row] for row in result.tuned.rows()
        ]
        header = ["Treatment", "Model", "Encoding", "Trained on", "Split", "Settings"]
        yield Exhibit("tuned", "The settings that tuning chose", "", DisplayTable(header, rows, 6))


def _standings(result: CompareResult) -> Exhibit:
    whole = result.results.filter(trained_on="all", subset="all", metric="accuracy")
    accuracy, points = indexed(whole, *GridCell._fields), []
    rows: list[Cells] = []
    for rank, cell in enumerate(result.cells.iter_rows(named=True), 1):
        unbeaten, close = cell["unbeaten"], cell["within_noise"]
        gap, mcc = numbers.ends(cell, "gap"), numbers.ends(cell, "mcc")
        if not cell["chosen"]:
            gap, mcc = (gap[0], None, None), (mcc[0], None, None)
        if unbeaten:
            points.append(Point(gap, mcc, "strong", joined=True, tag=str(rank)))
        else:
            tag = str(rank) if cell["chosen"] else ""
            points.append(Point(gap, mcc, "plain" if close else "faint", tag=tag))
        marks = {"chosen": cell["chosen"], "unbeaten": unbeaten, "close": close}
        standing = ", ".join(mark for mark, applies in marks.items() if applies)
        rows.append(
            [
                Cell(
                    f"{rank}. {_name(result, cell)}", standing, "marked" if unbeaten else "neutral"
                ),
                numbers.percent(accuracy[cell_of(cell)]["estimate"]),
                estimate(cell, name="mcc"),
                estimate(cell, partial(SHARE.bare_gap, sign=""), "gap"),
            ]
        )
    return Exhibit(
        "trade_off",
        f"Quality of prediction against the gap, over {result.design.splits} splits",
        "Top left is best. Nothing is better than a numbered diamond on both counts; the grey "
        "cross is the chosen one's range.",
        DisplayTable(["Treatment + model", "Right", "Quality", "Gap, points"], rows, folded=False),
        partial(
            trade_off_plot,
            points,
            (f"largest gap in {MEASURES[result.design.measure].label}", "quality (MCC)"),
            {"strong": "unbeaten", "plain": "close", "faint": "beaten"},
        ),
        main=True,
    )


def _other_treatments(result: CompareResult) -> Iterator[Exhibit]:
    best = one(result.cells, chosen=True)
    pairs = result.differences.filter(subset="all", model=best["model"], encoding=best["encoding"])
    turned = pairs.filter(treatment=best["treatment"]).with_columns(treatment="baseline", **_TURNED)
    pairs = pl.concat([turned, pairs.filter(baseline=best["treatment"])])
    if len(pairs) and result.table["incomplete_rows"]:
        clear = pairs.filter(~pl.col("noise"), pl.col("metric").is_in(["mcc", "gap"]))
        beyond = {
            name: listed(records["metric"].replace({"mcc": "quality"}))
            for (name,), records in split(clear, "treatment")
        }
        yield interval_exhibit(
            "treatments",
            f"Other treatments against {_name(result, best)}",
            "The change on the same splits. The last column allows for all the pairs tried.",
            "treatment",
            _changes(pairs, "treatment"),
            _CHANGE,
            more={"Beyond chance": beyond},
        )


def _clear_differences(result: CompareResult) -> Iterator[Exhibit]:
    clear = result.differences.filter(
        pl.col("metric").is_in(list(_FIGURES)), subset="all", noise=False
    )
    rows: list[Cells] = [
        [
            _name(result, record),
            record["baseline"],
            " of ".join(filter(None, [_FIGURES[record["metric"]], record["group"]])),
            estimate(record, numbers.signed),
        ]
        for record in clear.iter_rows(named=True)
    ]
    if rows:
        yield Exhibit(
            "differences",
            "Every difference between treatments that is beyond chance",
            "A group's standing is how it fares against its reference. Higher is better for it.",
            DisplayTable(["Treatment + model", "Against", "In", "Difference"], rows, labels=3),
        )


def _confusion(result: CompareResult) -> Exhibit:
    whole = result.confusion.filter(trained_on="all", subset="all")
    matrices = []
    rows: list[Cells] = []
    for cell in result.cells.iter_rows(named=True):
        shares, name = whole.filter(**cell_of(cell)._asdict()), _name(result, cell)
        values = np.array(shares["estimate"], float).reshape(2, 2)
        matrices.append(((cell["chosen"], cell["unbeaten"]), (name, values)))
        rows.append([name, *(estimate(share, numbers.percent) for share in shares[::3].to_dicts())])
    shown, notes = drawn(
        matrices, lambda pair: pair[0], "pairs", "the chosen and the unbeaten first", 6
    )
    return Exhibit(
        "confusion",
        "Confusion matrices",
        "Each row of a matrix is a true outcome, split by what the model decided. A good model "
        "is dark from top left to bottom right.",
        DisplayTable(["Treatment + model", "Right, if favourable", "Right, if unfavourable"], rows),
        partial(confusion_plot, [matrix for _, matrix in shown]),
        notes,
    )


def _people(result: CompareResult) -> Iterator[Exhibit]:
    best = one(result.cells, chosen=True)
    name, measure = _name(result, best), result.design.measure
    whole = pl.col("by").is_null()
    gaps = result.comparisons.filter(whole, contrast="difference", **cell_of(best)._asdict())
    conclusions = result.conclusions.filter(whole, **cell_of(best)._asdict())
    for exhibit in conclusion_exhibits(Wording(result), conclusions, gaps):
        yield replace(exhibit, title=f"{exhibit.title}, under {name}")
    sides = _model_and_data(gaps, "measure", measure)
    unknown = pl.when(method="known").then(pl.lit("")).otherwise(pl.lit(", with unknown groups"))
    sides = sides.with_columns(source=pl.col("source") + unknown, measure=pl.lit(measure))
    yield from gap_exhibits(result, sides, "source", name="groups")
    if best["group"] is not None and result.table["incomplete_rows"]:
        rows = pl.format("{} → {}", "trained_on", "subset")
        scored = result.results.filter(**cell_of(best)._asdict()).with_columns(rows=rows)
        group = scored.filter(attribute=best["attribute"], group=best["group"])
        sides = _model_and_data(group, "metric", measure, ".difference")
        quality = indexed(scored.filter(metric="mcc"), "rows")
        yield interval_exhibit(
            "subsets",
            f"All, complete and incomplete rows under {name}",
            f"The gap of {best['attribute']} {best['group']!r}, by the rows that the model was "
            "trained on and scored on.",
            "trained → scored",
            {source: indexed(records, "rows") for (source,), records in split(sides, "source")},
            gap_scale(MEASURES[measure]),
            more={"Quality": {label: estimate(record) for label, record in quality.items()}},
        )
    if result.unserved["estimate"].sum():
        who = pl.format("{}: {}", "attribute", "group").fill_null("everyone")
        unserved = indexed(result.unserved.with_columns(who=who), "who")
        yield interval_exhibit(
            "unserved",
            "People whom listwise deletion cannot serve",
            "A model that needs complete rows gives these people no answer at all.",
            "group",
            {"Unserved": unserved},
            Scale(numbers.percent, Axis("share with a blank feature", ticks="percent")),
            more={
                "Rows": {label: numbers.whole(group["rows"]) for label, group in unserved.items()}
            },
            weight=lambda label: unserved[label]["rows"],
        )


def _model_and_data(gaps: pl.DataFrame, key: str, measure: str, suffix: str = "") -> pl.DataFrame:
    """The gaps in the model's decisions and in the recorded outcomes, told apart by `source`."""
    model, data = (gaps.filter(pl.col(key) == name + suffix) for name in (measure, "base_rate"))
    # The base rate counts good outcomes, so the gap in a harm is its opposite.
    data = data.with_columns(**_TURNED) if measure == "adverse_rate" else data
    sources = {"In the model": model, "In the data": data}
    return pl.concat(frame.with_columns(source=pl.lit(name)) for name, frame in sources.items())


def _columns(result: CompareResult) -> Iterator[Exhibit]:
    inspected = result.importances.filter(kind="permutation")
    cells = inspected if len(inspected) else result.importances.head(1)
    for cell in cells.select(GridCell._fields).unique(maintain_order=True).iter_rows(named=True):
        yield _importances(result, cell)
        yield from _ablation(result, cell)
    if len(result.ranking):
        rows = [
            [f"{rank}. {column}", *map(numbers.decimal, merits), numbers.percent(kept)]
            for column, rank, *merits, kept in result.ranking.rows()
        ]
        yield Exhibit(
            "ranking",
            "Columns ranked by importance against unexplained gap",
            "Unexplained is what remains of the data's gap among rows alike in the column. A "
            "column that is closely associated with the group may be a proxy for it.",
            DisplayTable(
                ["Column", "Importance", "Unexplained", "Association", "Splits kept"], rows
            ),
        )
    if len(result.tree) > 1:
        yield _tree(result.tree)


def _importances(result: CompareResult, cell: Record) -> Exhibit:
    importances = result.importances.filter(**cell)
    first, *others = (kind for kind in _KINDS if kind in importances["kind"])
    records = {kind: indexed(importances.filter(kind=kind), "column") for kind in (first, *others)}
    return interval_exhibit(
        ":".join(["importances", *cell.values()]),
        f"Importances in {_name(result, cell)}",
        "The further right, the more the model leans on the column. Columns that copy each other "
        "share the credit.",
        "column",
        {_KINDS[first]: records[first]},
        Scale(numbers.decimal, Axis(_KINDS[first].lower(), 0, parity_name="")),
        more={_KINDS[k]: {name: estimate(r) for name, r in records[k].items()} for k in others},
    )


def _ablation(result: CompareResult, cell: Record) -> Iterator[Exhibit]:
    selection = result.selection.with_columns(column=pl.format("all but the best {}", "columns"))
    records = pl.concat([result.ablation, selection], how="diagonal").filter(**cell)
    if len(records):
        yield interval_exhibit(
            ":".join(["ablation", *cell.values()]),
            f"Leaving columns out of {_name(result, cell)}",
            "The model is fitted again without them. A square left of the line means a smaller "
            "gap, and a circle left of it a worse model.",
            "left out",
            _changes(records, "column"),
            _CHANGE,
        )


def _tree(tree: pl.DataFrame) -> Exhibit:
    nodes = tree.select(
        "depth", pl.col("condition").fill_null("everyone"), "favorable_share"
    ).rows()
    rows: list[Cells] = [
        [Cell(condition, indent=depth), numbers.whole(size), numbers.percent(share)]
        for (depth, condition, share), size in zip(nodes, tree["rows"], strict=True)
    ]
    return Exhibit(
        "tree",
        f"The top of a decision tree, with {tree['treatment'][0]}",
        "Each line narrows the one that it hangs from. The tree is that of the first split's "
        "training rows.",
        DisplayTable(["Rows where", "Rows", "Favourable"], rows, folded=False),
        partial(tree_plot, nodes, "favourable"),
    )


def _stress(result: CompareResult) -> Iterator[Exhibit]:
    for (mechanism, share, where), records in split(result.stress, "mechanism", "share", "where"):
        names = pl.Series([_name(result, record) for record in records.to_dicts()])
        yield interval_exhibit(
            f"stress:{mechanism}:{share:g}:{where}",
            f"With {numbers.level(share)} more blanks ({mechanism}) in {_SIDES[where]} rows",
            "The change from the table as it is, on the same splits. A sturdy pair stays near 0.",
            "treatment + model",
            _changes(records.with_columns(name=names), "name"),
            _CHANGE,
        )
