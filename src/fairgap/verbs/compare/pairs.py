"""Cells against each other, paired by split: what is better, and what is only noise."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from fairgap.measures.multiplicity import holm
from fairgap.verbs.compare.grid import Grid, GridCell, Record
from fairgap.verbs.compare.scores import CellScores

_ROUNDING = 1e-12


def differences(grid: Grid) -> list[Record]:
    """Every two treatments under one model. Holm's adjustment spans each metric and subset."""
    by_model = defaultdict(list)
    for (run, subset), scores in grid.scores.items():
        if run.trained_on == "all" and run.scenario is None:
            by_model[run.cell.model, run.cell.encoding, subset].append((run.cell.treatment, scores))
    families = defaultdict(list)
    for (model, encoding, subset), treated in by_model.items():
        for (baseline, before), (treatment, after) in combinations(treated, 2):
            keys = {"treatment": treatment, "baseline": baseline, "model": model}
            keys |= {"encoding": encoding, "subset": subset}
            for what, change in _changes(before, after):
                test = grid.repeats.interval(change) | {"p_value": grid.repeats.p_value(change)}
                families[subset, what["metric"]].append(keys | what | test)
    for family in families.values():
        adjusted = holm(np.array([record["p_value"] for record in family]))
        for record, p_value in zip(family, adjusted, strict=True):
            record |= {"p_value": p_value, "noise": not p_value < 1 - grid.repeats.confidence}
    return [record for family in families.values() for record in family]


def _changes(before: CellScores, after: CellScores) -> Iterator[tuple[Record, np.ndarray]]:
    yield {"metric": "accuracy"}, after.accuracy - before.accuracy
    yield {"metric": "mcc"}, after.mcc - before.mcc
    yield {"metric": "gap"}, after.gap.by_split - before.gap.by_split
    sides = zip(after.selection_differences, before.selection_differences, strict=True)
    for attribute, (new, old) in zip(after.attributes, sides, strict=True):
        for group in attribute.compared:
            who = {"attribute": attribute.attribute, "group": attribute.labels[group]}
            yield {"metric": "selection_rate.difference"} | who, (new - old)[:, group]


def standings(grid: Grid) -> list[Record]:
    """Each cell's MCC and gap, and whether another cell beats it, highest MCC first."""
    records = []
    for cell, scores in grid.cells.items():
        record: Record = cell._asdict()
        for metric, (_, interval) in scores.headline().items():
            names = (metric, f"{metric}_low", f"{metric}_high")
            record |= dict(zip(names, interval.values(), strict=True))
        beaters = [other for other in grid.cells.values() if _beats(other, scores)]
        record |= {"attribute": scores.gap.attribute, "group": scores.gap.group}
        clear = any(_differs_clearly(grid, other, scores) for other in beaters)
        records.append(
            record | {"unbeaten": not beaters, "within_noise": bool(beaters) and not clear}
        )
    return sorted(records, key=_standing)


def _standing(record: Record) -> tuple[float, bool, bool]:
    """Among equals, a treatment that throws nothing away comes first."""
    discards = record["treatment"] in ("listwise", "drop_columns")
    return -round(record["mcc"], 12), not record["unbeaten"], discards


def cell_of(record: Record) -> GridCell:
    return GridCell(*(record[name] for name in GridCell._fields))


def _beats(first: CellScores, second: CellScores) -> bool:
    gains = np.array([first.mcc - second.mcc, second.gap.by_split - first.gap.by_split])
    gains = np.nan_to_num(gains).mean(axis=1)
    return bool(gains.min() >= -_ROUNDING and gains.max() > _ROUNDING)


def _differs_clearly(grid: Grid, first: CellScores, second: CellScores) -> bool:
    changes = first.mcc - second.mcc, first.gap.by_split - second.gap.by_split
    return any(is_clear(grid, change) for change in changes)


def is_clear(grid: Grid, change: np.ndarray) -> bool:
    """With Bonferroni's allowance for setting a cell against all the others, on two counts."""
    return grid.repeats.p_value(change) < (1 - grid.repeats.confidence) / (2 * len(grid.cells) - 2)
