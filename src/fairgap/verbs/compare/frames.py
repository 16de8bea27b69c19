"""The grid as the records of each frame of the result."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.core.records import texts, tidy
from fairgap.measures.comparison import Comparison, gap_frame
from fairgap.measures.definitions import MEASURES
from fairgap.measures.intervals import rate_intervals
from fairgap.measures.membership import Membership
from fairgap.measures.rates import estimate_rates
from fairgap.measures.tally import SUBSETS, Tally, known_membership
from fairgap.verbs.compare.grid import Grid, GridCell, Record, Run, differences, standings
from fairgap.verbs.compare.inspection import rank_features
from fairgap.verbs.compare.plan import LISTWISE
from fairgap.verbs.compare.result import SCHEMAS
from fairgap.verbs.compare.scores import CellScores, interval_at


def build_frames(grid: Grid) -> dict[str, pl.DataFrame]:
    records = {
        "cells": standings(grid),
        "results": _by_subset(grid, CellScores.results),
        "confusion": _by_subset(grid, CellScores.confusion),
        "differences": differences(grid),
        "unserved": _unserved(grid),
        "importances": _importances(grid),
        "ablation": _ablation(grid),
        "ranking": _ranking(grid),
        "selection": _selection(grid),
        "tree": _tree(grid),
        "stress": _stress(grid),
        "tuned": _tuned(grid),
    }
    frames = {name: tidy(rows, SCHEMAS[name]) for name, rows in records.items()}
    return frames | {"recorded": _recorded(grid)}


def group_comparisons(grid: Grid, target: str) -> Iterator[Comparison]:
    for (run, _), scores in grid.scores.items():
        if run.scenario is None:
            keys = run.cell._asdict() | {"trained_on": run.trained_on, "outcome": target}
            yield from scores.of_the_table(**keys)


def _by_subset(grid: Grid, measure: Any) -> Iterator[Record]:
    for (run, subset), scores in grid.scores.items():
        if run.scenario is None:
            keys = run.cell._asdict() | {"trained_on": run.trained_on, "subset": subset}
            yield from (keys | record for record in measure(scores))


def _recorded(grid: Grid) -> pl.DataFrame:
    data = grid.data
    tally = Tally.of_rows(truth=data.truth, complete=data.complete, cluster=data.shared_clusters)
    comparisons = [
        Membership.known(groups, tally).compare(MEASURES["base_rate"], grid.plan.confidence, subset)
        for groups in data.groups
        for subset in SUBSETS
        if data.in_subset(subset).any()
    ]
    gaps = gap_frame(comparisons, SCHEMAS["recorded"] | texts("contrast"))
    return gaps.filter(contrast="difference").drop("contrast")


def _unserved(grid: Grid) -> Iterator[Record]:
    """No split is involved: these are shares of the whole table."""
    data = grid.data
    if LISTWISE not in grid.plan.treatments:
        return
    tally = Tally.of_rows(decision=~data.complete, cluster=data.shared_clusters)
    everyone: Any = (None, [None], np.zeros(len(data.truth), int))
    attributes = [(groups.attribute, groups.names, groups.codes) for groups in data.groups]
    for attribute, names, codes in [everyone, *attributes]:
        membership = known_membership(codes, len(names))
        rates = estimate_rates(tally, membership, MEASURES["selection_rate"])
        shares = rate_intervals(rates, grid.plan.confidence)
        for column, name in enumerate(names):
            who = {"attribute": attribute, "group": name, "rows": round(rates.rows[column])}
            yield who | interval_at(shares, column)


def _whole_table_runs(grid: Grid, having: str) -> Iterator[tuple[GridCell, list[Record]]]:
    for run, records in grid.records.items():
        if run == Run(run.cell) and records[0].get(having):
            yield run.cell, records


def _importances(grid: Grid) -> Iterator[Record]:
    for kind, limits in (("impurity", (0, 1)), ("permutation", (-2, 2))):
        for cell, records in _whole_table_runs(grid, kind):
            intervals = [
                {"column": name}
                | grid.repeats.interval(
                    np.array([r[kind].get(name, 0.0) for r in records]), *limits
                )
                for name in dict.fromkeys(name for record in records for name in record[kind])
            ]
            for record in sorted(intervals, key=lambda record: -record["estimate"]):
                yield cell._asdict() | {"kind": kind} | record


def _paired_changes(before: CellScores | None, after: CellScores) -> Iterator[Record]:
    """MCC and the gap, each with its paired change."""
    for metric, (values, interval) in after.headline().items():
        change = {}
        if before:
            earlier = before.headline()[metric][0]
            change = after.repeats.change(values, earlier)
            change["p_value"] = after.repeats.p_value(values - earlier)
        yield {"metric": metric} | interval | change


def _refitted(grid: Grid, cell: GridCell, by_split: Sequence[Any]) -> Iterator[Record]:
    if all(by_split):
        yield from (
            cell._asdict() | r for r in _paired_changes(grid.cells[cell], grid.measure(by_split))
        )


def _ablation(grid: Grid) -> Iterator[Record]:
    for cell, records in _whole_table_runs(grid, "ablation"):
        for name in records[0]["ablation"]:
            by_split = [record["ablation"].get(name) for record in records]
            yield from ({"column": name} | r for r in _refitted(grid, cell, by_split))


def _selection(grid: Grid) -> Iterator[Record]:
    for cell, records in _whole_table_runs(grid, "selection"):
        kept, by_split = len(records[0]["kept"]), [record["selection"] for record in records]
        yield from ({"columns": kept} | r for r in _refitted(grid, cell, by_split))


def _ranking(grid: Grid) -> Iterator[Record]:
    """The selector sees the untreated rows, so every inspected cell has the same ranking."""
    for _, records in list(_whole_table_runs(grid, "merits"))[:1]:
        merits = {
            name: np.mean([record["merits"][name] for record in records], axis=0).tolist()
            for name in records[0]["merits"]
        }
        for rank, name in enumerate(rank_features(merits), 1):
            kept = np.mean([name in record["kept"] for record in records])
            yield dict(zip(SCHEMAS["ranking"], (name, rank, *merits[name], kept), strict=True))


def _tree(grid: Grid) -> Iterator[Record]:
    for cell, records in list(_whole_table_runs(grid, "tree"))[:1]:
        keys = {"treatment": cell.treatment, "encoding": cell.encoding}
        yield from (keys | node for node in records[0]["tree"])


def _stress(grid: Grid) -> Iterator[Record]:
    for scenario in grid.plan.scenarios:
        keys = {"mechanism": scenario.mechanism, "share": scenario.share, "where": scenario.where}
        for (run, _), after in grid.scores.items():
            if run.scenario != scenario:
                continue
            before = grid.cells.get(run.cell)
            records = list(_paired_changes(before, after))
            if run.cell.treatment == LISTWISE.name and before:
                shares = _incomplete_shares(after)
                change = grid.repeats.change(shares, _incomplete_shares(before))
                records.append(
                    {"metric": "unserved"} | grid.repeats.interval(shares, 0, 1) | change
                )
            yield from (keys | run.cell._asdict() | record for record in records)


def _incomplete_shares(scores: CellScores) -> np.ndarray:
    incomplete = replace(scores, subset="incomplete")
    return incomplete.matrices.sum(axis=1) / scores.matrices.sum(axis=1)


def _tuned(grid: Grid) -> Iterator[Record]:
    chosen: dict[tuple[Any, ...], Mapping[str, Any]] = {}
    for run, records in grid.records.items():
        for split, record in enumerate(records):
            key: tuple[Any, ...] = (*run.cell, run.trained_on, split)
            if grid.plan.splitter.reserve:
                key = (None, run.cell.model, run.cell.encoding, "complete", None)
            if record["parameters"] and run.scenario is None:
                chosen[key] = record["parameters"]
    for key, parameters in chosen.items():
        named = {name.rpartition("__")[2]: value for name, value in parameters.items()}
        yield dict(zip(SCHEMAS["tuned"], (*key, json.dumps(named, sort_keys=True)), strict=True))
