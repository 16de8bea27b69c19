"""What a study shows, the recommendation first, and then what limits it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from fairgap.analysis.conclusion import Conclusion
from fairgap.core.errors import preview
from fairgap.core.findings import Finding, caution, count, note
from fairgap.core.numbers import percent
from fairgap.core.units import SHARE
from fairgap.core.words import listed
from fairgap.measures.intervals import critical_value
from fairgap.measures.multiplicity import bonferroni
from fairgap.narrative.conclusions import next_step, who_fares_worse
from fairgap.narrative.terms import Terms
from fairgap.verbs.compare.grid import Grid, GridCell, Record, Run, cell_of, is_clear
from fairgap.verbs.compare.plan import LISTWISE
from fairgap.verbs.compare.rows import FEWEST_TRAINING_ROWS
from fairgap.verbs.compare.scores import FEWEST_ROWS_FOR_GAP
from fairgap.verbs.compare.trial import TOO_SMALL

Frames = Mapping[str, pl.DataFrame]
_FEW_SPLITS = 5
# A model that finds less than this share of one outcome is hardly deciding anything.
_FEW_FOUND = 0.2


def write_findings(
    grid: Grid, frames: Frames, conclusions: Sequence[Conclusion], terms: Terms
) -> Iterator[Finding]:
    cells = frames["cells"].to_dicts()
    best = next(cell for cell in cells if cell["chosen"])
    whole = [conclusion for conclusion in conclusions if conclusion.comparison.by is None]
    own = [each for each in whole if cell_of(each.comparison.keys) == cell_of(best)]
    gaps = list(who_fares_worse(own, terms, f"under {_name(grid, best)}"))
    yield from _recommendation(grid, cells, best)
    yield from _runners_up(grid, cells)
    yield from gaps[:1]
    yield from _treatment_effects(grid, frames["differences"].filter(subset="all"), terms)
    yield from _unserved(grid, frames["unserved"], terms)
    yield from _largest_gap(grid, frames["results"], best, terms)
    yield from gaps[1:]
    yield from _rare_outcome(grid, frames["confusion"], best)
    yield from _gap_driver(grid, frames["ablation"])
    yield from _stress(grid, frames["stress"], best)
    text = "The best of many looks a little better than it is. Confirm your choice on new rows."
    yield next_step("confirm", text)
    yield from _undefined(frames["results"])
    yield from _settings(grid, frames["tuned"])
    yield from _left_out(grid)


def _name(grid: Grid, record: Record) -> str:
    return cell_of(record).name(with_encoding=len(grid.plan.encodings) > 1)


def _recommendation(grid: Grid, cells: Sequence[Record], best: Record) -> Iterator[Finding]:
    """The sentence that concludes, and then any cells that buy a smaller gap with quality."""

    def described(cell: Record) -> str:
        figures = f"quality {cell['mcc']:z.2f}, gap {SHARE.gap(cell['gap'], '')}"
        if not grid.answers_everyone(cell_of(cell)):
            figures += f", no answer for {percent(1 - grid.data.complete.mean())}"
        return f"{_name(grid, cell)} ({figures})"

    fairer, predicts = _fairer(grid, cells, best), best["mcc_low"] > 0
    if not predicts:
        text = f"Nothing to recommend: {described(best)} is not clearly better than guessing."
        text += " More splits may tell." if grid.plan.splits < _FEW_SPLITS else ""
    elif len(cells) == 1:
        text = f"Only {described(best)} was tried."
    else:
        reason = "nothing predicts better"
        if best is not cells[0]:
            reason = "it answers everyone, nothing predicts clearly better"
        gap = "and no useful model that answers everyone has a clearly smaller gap"
        gap = "though others have a clearly smaller gap" if fairer else gap
        text = f"Use {described(best)}: {reason}, {gap}."
    names = [_name(grid, cell) for cell in fairer]
    facts = {"recommended": _name(grid, best) if predicts else None, "fairer": names}
    level = note if predicts else caution
    yield level("recommendation", text, **facts).at("conclusion")
    if fairer and predicts:
        text = f"For a clearly smaller gap, take {' or '.join(map(described, fairer))}."
        yield next_step("fairer", text)


def _fairer(grid: Grid, cells: Sequence[Record], best: Record) -> list[Record]:
    """A few cells whose gap is clearly smaller than that of the `best`."""

    def narrows(cell: Record) -> bool:
        change = grid.cells[cell_of(best)].gap.by_split - grid.cells[cell_of(cell)].gap.by_split
        return bool(change.mean() > 0) and is_clear(grid, change)

    # Treating everyone alike narrows a gap, as does refusing people unseen. Neither is of use.
    useful = [c for c in cells if c["mcc_low"] > 0 and grid.answers_everyone(cell_of(c))]
    fairer = list(filter(narrows, useful))
    fairer = [cell for cell in fairer if cell["unbeaten"]] or fairer
    return fairer if len(fairer) <= 3 else [*fairer[:2], fairer[-1]]


def _runners_up(grid: Grid, cells: Sequence[Record]) -> Iterator[Finding]:
    if len(names := [_name(grid, cell) for cell in cells if cell["unbeaten"]]) > 1:
        text = f"Not beaten on both quality and gap: {listed(names, most=12)}."
        yield note("unbeaten", text, cells=names)
    if names := [_name(grid, cell) for cell in cells if cell["within_noise"]]:
        text = f"Beaten, but by no more than chance: {listed(names)}."
        yield note("within_noise", text, cells=names)


def _treatment_effects(grid: Grid, differences: pl.DataFrame, terms: Terms) -> Iterator[Finding]:
    if grid.data.complete.all():
        yield note("no_blanks", "No feature has a blank, so there is none to treat.")
        return
    labels, noisy = {"mcc": "quality", "gap": "gap"}, []
    for metric, label in labels.items():
        pairs = differences.filter(metric=metric).drop_nulls("estimate")
        if top := _largest(pairs):
            size = SHARE.gap(top["size"], "") if metric == "gap" else f"{top['size']:.3f}"
            text = (
                f"The treatment of blanks changes the {label}. Most of all: with {top['model']}, "
                f"it is {size} higher under {top['higher']} than under {top['lower']}."
            )
            yield note(f"treatment_changes_{metric}", text, **top).at("sure")
        elif len(pairs):
            noisy.append(metric)
    if noisy:
        which = " or the ".join(labels[metric] for metric in noisy)
        text = f"No treatment of blanks changes the {which} by more than chance."
        yield note("treatments_within_noise", text, metrics=noisy).at("sure")
    if top := _largest(differences.filter(metric="selection_rate.difference")):
        attribute = top["attribute"]
        reference = grid.data.references[attribute]
        text = (
            f"The treatment matters most to {terms.group(attribute, top['group'])}, who with "
            f"{top['model']} fare {SHARE.gap(top['size'], '')} worse against "
            f"{terms.group(attribute, reference)} under {top['lower']} than under {top['higher']}."
        )
        yield caution("treatment_hurts_group", text, reference=reference, **top).at("who")


def _largest(differences: pl.DataFrame) -> Record:
    """The largest clear difference, with the treatments under which it is higher and lower."""
    clear = differences.filter(~pl.col("noise"))
    if clear.is_empty():
        return {}
    # With two groups `(rest)` ties with the other one, whose name comes first.
    top = clear.row(clear["estimate"].abs().round(12).arg_max() or 0, named=True)
    higher, lower = (top["treatment"], top["baseline"])[:: 1 if top["estimate"] > 0 else -1]
    who = {key: top[key] for key in ("model", "attribute", "group")}
    return who | {"higher": higher, "lower": lower, "size": abs(top["estimate"])}


def _unserved(grid: Grid, unserved: pl.DataFrame, terms: Terms) -> Iterator[Finding]:
    if unserved.is_empty() or not (share := unserved["estimate"][0]):
        return
    text = f"A model of complete rows (listwise) has no answer for {percent(share)} of people"
    groups = unserved.filter(
        pl.col("rows") >= FEWEST_ROWS_FOR_GAP, pl.col("estimate") > share + 1e-9
    )
    worst = groups.row(groups["estimate"].arg_max() or 0, named=True) if len(groups) else None
    if worst:
        group = terms.subject(terms.group(worst["attribute"], worst["group"]))
        text += f", and {percent(worst['estimate'])} of {group}"
    if any(cell.treatment == LISTWISE.name for cell in grid.cells):
        text += ". They count as refused"
    yield caution("unserved", f"{text}.", share=share, worst=worst).at("who")


def _largest_gap(
    grid: Grid, results: pl.DataFrame, best: Record, terms: Terms
) -> Iterator[Finding]:
    if best["group"] is None:
        return
    keys = {name: best[name] for name in (*GridCell._fields, "attribute", "group")}
    records = results.filter(trained_on="all", subset="all", **keys)
    model, data = (
        records.filter(metric=f"{measure}.difference")["estimate"][0]
        for measure in ("selection_rate", "base_rate")
    )
    reference = grid.data.references[best["attribute"]]
    pair = listed(terms.group(best["attribute"], name) for name in (best["group"], reference))
    text = (
        f"The largest gap, between {pair}, is {SHARE.gap(abs(model), '')} in the model, and "
        f"{SHARE.gap(abs(data), '')}{' the other way' if model * data < 0 else ''} in the recorded "
        "outcomes."
    )
    facts = {"reference": reference, "in_model": model, "in_data": data}
    yield note("largest_gap", text, **facts, **keys).at("who")


def _gap_driver(grid: Grid, ablation: pl.DataFrame) -> Iterator[Finding]:
    gaps, confidence = ablation.filter(metric="gap"), grid.plan.confidence
    # Bonferroni's allowance: among many columns, one would seem to narrow the gap by luck.
    usual, strict = (
        float(critical_value(bonferroni(confidence, tests), grid.plan.splits - 1))
        for tests in (1, max(len(gaps), 1))
    )
    margin = (pl.col("change_high") - pl.col("change")) * strict / usual
    narrowing = gaps.filter(pl.col("change") + margin < -1e-12)
    if narrowing.is_empty():
        return
    top = narrowing.row(narrowing["change"].arg_min() or 0, named=True)
    keys = {name: top[name] for name in (*GridCell._fields, "column")}
    cost = ablation.filter(metric="mcc", **keys)["change"][0]
    text = (
        f"In {_name(grid, top)}, leaving out {top['column']!r} narrows the gap most: by "
        f"{SHARE.gap(-top['change'], '')}, while the quality changes by {cost:+z.3f}."
    )
    yield note("gap_driver", text, gap_change=top["change"], mcc_change=cost, **keys).at("next")


def _stress(grid: Grid, stress: pl.DataFrame, best: Record) -> Iterator[Finding]:
    if not grid.plan.scenarios:
        return
    columns = list(grid.plan.scenarios[0].columns)
    text = f"Blanks were also added to {preview(columns)}."
    scored = stress.filter(metric="mcc", model=best["model"], encoding=best["encoding"])
    worst = scored.group_by("treatment").agg(pl.min("estimate"), pl.len())
    # A treatment that could not run under the harshest blanks would look sturdier than it is.
    worst = worst.filter(len=len(grid.plan.scenarios)).sort("estimate", "treatment")
    ranked = worst["treatment"].reverse().to_list()
    if len(ranked) > 1:
        text += f" {best['model']} holds up best under {ranked[0]} and worst under {ranked[-1]}."
    yield note("stress", text, columns=columns, sturdiest_first=ranked)


def _undefined(results: pl.DataFrame) -> Iterator[Finding]:
    differences = results.filter(pl.col("metric").str.ends_with(".difference"))
    if len(undefined := differences.filter(pl.col("estimate").is_null())):
        first = undefined.select("metric", "subset", "attribute", "group").row(0, named=True)
        text = (
            f"Some gaps are undefined, such as {first['metric']} on {first['subset']} rows where "
            f"{first['attribute']} is {first['group']}: a group has no test row for it to count."
        )
        yield note("undefined_rates", text, **first)


def _rare_outcome(grid: Grid, confusion: pl.DataFrame, best: Record) -> Iterator[Finding]:
    shares = confusion.filter(trained_on="all", subset="all", **cell_of(best)._asdict())
    right = shares.filter(pl.col("truth") == pl.col("predicted")).sort("estimate")
    truth, share = right.select("truth", "estimate").row(0)
    if abs(grid.data.truth.mean() - 0.5) > 0.25 and share < _FEW_FOUND and not grid.plan.draws:
        text = (
            f"One outcome is rare, and {_name(grid, best)} finds only {percent(share)} of the "
            f"{truth.replace('favor', 'favour')} rows, which keeps the gaps small. Tuning may help."
        )
        finding = caution("rare_outcome", text, truth=truth, found=share, flags=["--tune", "20"])
        yield finding.at("next")


def _settings(grid: Grid, tuned: pl.DataFrame) -> Iterator[Finding]:
    plan, data = grid.plan, grid.data
    if plan.splits < _FEW_SPLITS:
        text = f"With only {plan.splits} splits, real differences can pass for chance. Use more."
        yield caution("few_splits", text, splits=plan.splits, flags=["--splits", "10"]).at("next")
    if len(data.groups) > 1 and any(model.name == "fair" for model in plan.models):
        first = data.groups[0].attribute
        text = f"The fair model bounds the gap in {first!r} only."
        yield caution("fair_first_attribute", text, attribute=first)
    records = (record for run in grid.records.values() for record in run)
    if bound := max(record.get("loosened_bound", 0) for record in records):
        text = f"With few rows of a group, the fair model loosened its bound, up to {bound:.3f}."
        yield caution("fair_bound_loosened", text, bound=bound)
    if columns := next((list(i.passed_over) for i in plan.inspections.values()), []):
        text = f"Not inspected: the {count(len(columns), 'column')} least related to the outcome."
        yield note("columns_not_inspected", text, columns=columns)
    if plan.splitter.reserve:
        rows = int((plan.splitter.reserved(data) & data.complete).sum())
        kept = f"{count(rows, 'complete row')} that no split tests on"
        if tuned.is_empty():
            yield caution("not_tuned", f"No model could be tuned on the {kept}.", rows=rows)
        else:
            yield note("tuned_once", f"Tuning ran once, on {kept}.", rows=rows)


def _left_out(grid: Grid) -> Iterator[Finding]:
    by_reason: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run, reason in grid.skipped.items():
        if run.scenario is None and reason == TOO_SMALL:
            subset = "incomplete" if run.trained_on == "incomplete" else "complete"
            by_reason[reason, subset].append(run)
        elif run.scenario is None or Run(run.cell) not in grid.skipped:
            by_reason[reason, "stress" if run.scenario else "all"].append(run)
    for (reason, where), runs in by_reason.items():
        on_all = any(run.trained_on == "all" for run in runs)
        if reason == TOO_SMALL and where != "stress":
            rows = int(grid.data.in_subset(where).sum())
            text = (
                f"No model was trained within the {count(rows, f'{where} row')}: every split "
                f"needs {FEWEST_TRAINING_ROWS} training rows, two of each outcome."
            )
            text += " So listwise was not run." if on_all else ""
            yield note("subset_too_small", text, subset=where, rows=rows)
            continue
        why = "Too few complete rows remain." if reason == TOO_SMALL else reason
        names = list(dict.fromkeys(_name(grid, run.cell._asdict()) for run in runs))
        when = " with some added blanks" if where == "stress" else ""
        when = when if on_all else " within a subset"
        yield note("cells_skipped", f"Not run{when}: {listed(names)}. {why}", cells=names)
