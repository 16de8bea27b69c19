"""`fairgap.metrics.by_group`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import Conclusion, conclude, conclusion_frame
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.bounds import sensitivity_frame
from fairgap.analysis.groups.rows import row_attribute
from fairgap.analysis.reading.reading import BLANK_STRATUM
from fairgap.analysis.withholding.options import MIN_CELL, ReportOptions
from fairgap.core.arguments import ColumnLike, Label, as_list, as_number, check_choice
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, caution, count
from fairgap.core.options import ChanceOptions
from fairgap.core.provenance import Provenance
from fairgap.core.records import tidy
from fairgap.core.threads import one_thread
from fairgap.measures.comparison import Comparison, gap_frame, rate_frame
from fairgap.measures.definitions import MEASURES
from fairgap.measures.measure import Measure
from fairgap.measures.rates import estimate_rates
from fairgap.measures.tally import Slices, Tally
from fairgap.narrative.conclusions import (
    certainty,
    further_gap,
    headline,
    next_step,
    undefined,
    when_nothing_stands_out,
    who_fares_worse,
)
from fairgap.narrative.terms import Terms
from fairgap.narrative.unknown_groups import methods_disagree, unknown_groups
from fairgap.table.groups import REST, Groups, given_labels, non_answer_alerts
from fairgap.verbs.by_group.bootstrap import MetricFunction, bootstrap, function_measure
from fairgap.verbs.by_group.inputs import CELL_READER, MetricInputs, crossed, groups_in
from fairgap.verbs.by_group.page import describe
from fairgap.verbs.by_group.result import SCHEMAS, GroupMetrics, PandasView

Metric = str | Callable[..., Any]


def by_group(
    metrics: Metric | Iterable[Metric] | Mapping[str, Metric],
    y_true: ColumnLike | None,
    y_pred: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    control_features: ColumnLike | None = None,
    sample_weight: ColumnLike | None = None,
    cluster: ColumnLike | None = None,
    features: ColumnLike | None = None,
    reference: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    pos_label: Label | None = None,
    confidence: float = 0.95,
    resamples: int = 200,
    seed: int = 0,
    min_cell: int = MIN_CELL,
) -> GroupMetrics:
    """Each metric in each group, and each group against the reference, with intervals.

    Parameters
    ----------
    metrics
        The name of a measure, such as "auc", or a function of (y_true, y_pred). Several as a list,
        or as a mapping that names the functions.
    y_true, y_pred
        The true outcomes, and the decisions or scores.
    sensitive_features
        Each row's group. Several columns are compared one by one, and then crossed.
    control_features
        Also compare within each value of these columns.
    sample_weight
        A weight for each row.
    cluster
        A label that ties rows together, such as one person's.
    features
        Other columns, from which blank groups are estimated for the named measures.
    reference
        The group that others are compared with, or one for each column. By default, the largest.
    pos_label
        The value of `y_true` and `y_pred` that is good for the person, if it is not 1, true or
        yes. Where 1 is a harm, such as a default, give 0. A function gets the values as they are.
    confidence
        The level of the intervals.
    resamples, seed
        For the bootstrap of a function. The seed also serves the estimates of blank groups.
    min_cell
        The result's page withholds the figures of fewer people than this. Its frames are whole.

    Returns
    -------
    GroupMetrics
        With the frames `conclusions`, `rates`, `overall`, `comparisons`, `unknown` and `bounds`.

    Examples
    --------
    >>> table = by_group("accuracy", [1, 0, 1, 0], [1, 0, 0, 0], sensitive_features=list("aabb"))
    >>> table.rates.select("group", "estimate").rows()
    [('a', 1.0), ('b', 0.5)]
    """
    chance = ChanceOptions(confidence=confidence, seed=seed)
    arguments = y_true, y_pred, sensitive_features, sample_weight, cluster, control_features
    inputs = MetricInputs.of(*arguments, features).favouring(pos_label)
    rounds = int(as_number(resamples, "resamples", 2, 1e6))
    result = _measure(inputs, *_metrics(metrics), reference, chance, rounds)
    settings = {**result.provenance.settings, **ReportOptions(min_cell=min_cell).given()}
    result = replace(result, provenance=replace(result.provenance, settings=settings))
    is_pandas = any(hasattr(argument, "iloc") for argument in (*arguments, features))
    return cast(GroupMetrics, PandasView(result)) if is_pandas else result


def _metrics(given: Any) -> tuple[dict[str, str], dict[str, Callable[..., float]]]:
    """The measures and the functions, each under the name that the result gives it."""
    listed = given.items() if isinstance(given, Mapping) else ((None, m) for m in as_list(given))
    measures, functions = {}, dict[str, Callable[..., float]]()
    for key, metric in listed:
        if not callable(metric):
            check_choice(metric, MEASURES, "A measure")
            measures[str(key or metric)] = metric
            continue
        name = str(key or getattr(getattr(metric, "func", metric), "__name__", "metric"))
        if functions.setdefault(name, metric) is not metric:
            raise InputError(f"Two functions are called {name!r}. Name them in a mapping.")
    if not (measures or functions):
        raise InputError("Give at least one measure or function.")
    return measures, functions


@one_thread()
def _measure(
    inputs: MetricInputs,
    names: Mapping[str, str],
    functions: Mapping[str, Callable[..., float]],
    reference: Any,
    chance: ChanceOptions,
    resamples: int,
) -> GroupMetrics:
    measures = [replace(MEASURES[measure], name=name) for name, measure in names.items()]
    tally, confidence = inputs.tally(measures), chance.confidence
    parts = [
        replace(groups, notes=(*groups.notes, *non_answer_alerts([groups])))
        for groups in inputs.groups(reference)
    ]
    slices = _slices(inputs.controls)
    if slices or inputs.features:
        tally = replace(tally, place=np.arange(len(tally.rows)), is_by_row=True)
    features = _features(inputs) if measures else None
    groupings = [*parts, crossed(parts)] if len(parts) > 1 else parts
    wholes = [row_attribute(groups, tally, features, chance.seed) for groups in groupings]
    sliced = [part for whole in wholes for part in (whole.split(slices) if slices else ())]
    named = [attribute.comparisons(measures, confidence) for attribute in (*wholes, *sliced)]
    resampler = partial(_resampled, inputs, tally, slices, chance, resamples)
    comparisons = [replace(c, absent=c.absent | {len(c.labels) - 1}) for cs in named for c in cs]
    comparisons += [c for pair in functions.items() for g in groupings for c in resampler(*pair, g)]
    everyone = Groups("", ("",), np.zeros(len(tally.rows), int), 0, False)
    overall = [c for pair in functions.items() for c in resampler(*pair, everyone)]
    overall = [*_overall(wholes[0], measures, tally, slices, confidence), *overall]
    conclusions = conclude(comparisons)
    findings = [
        *_findings(inputs, wholes, conclusions, [*names, *functions]),
        *undefined(c for c in comparisons if c.by is None and c.method == "known"),
    ]
    unknown = ({"attribute": whole.name, "rows": whole.unknown_rows} for whole in wholes)
    is_group = pl.col("group") != REST
    return GroupMetrics(
        rows=len(tally.rows),
        confidence=confidence,
        conclusions=conclusion_frame(conclusions),
        rates=rate_frame(comparisons, SCHEMAS["rates"]).filter(is_group),
        overall=rate_frame(overall, SCHEMAS["overall"]),
        comparisons=gap_frame(comparisons),
        unknown=tidy(unknown, SCHEMAS["unknown"]),
        bounds=sensitivity_frame([*wholes, *sliced], measures, confidence).filter(is_group),
        findings=tuple(dict.fromkeys(findings)),
        provenance=Provenance("by_group", "the arrays given", {"seed": chance.seed}),
        _describe=partial(describe, names=names),
    )


def _features(inputs: MetricInputs) -> pl.DataFrame | None:
    """What the models for blank groups see. They must know of the slices."""
    if not inputs.features:
        return None
    columns = {cells.name: cells for cells in (*inputs.features, *inputs.controls)}
    return CELL_READER.typed(pl.DataFrame(columns))


def _slices(controls: Sequence[pl.Series]) -> Slices | None:
    """The combinations of the controls' values, of which a blank is one."""
    if not controls:
        return None
    strata = crossed(
        [groups_in(given_labels(CELL_READER, cells).fill_null(BLANK_STRATUM)) for cells in controls]
    )
    return Slices(strata.attribute, strata.names, strata.codes)


def _overall(
    attribute: Attribute,
    measures: Sequence[Measure],
    tally: Tally,
    slices: Slices | None,
    confidence: float,
) -> Iterator[Comparison]:
    for name, rows in _rows_by_slice(tally, slices):
        # Without slices, the attribute's cells are the same rows in fewer numbers.
        part = attribute.main.tally if name is None else tally.take(rows)
        for measure in measures:
            rates = estimate_rates(part, np.ones((len(part.rows), 1)), measure)
            by = slices.by if slices and name else None
            yield Comparison("", measure, "known", [""], 0, rates, confidence, by=by, slice=name)


def _rows_by_slice(tally: Tally, slices: Slices | None) -> Iterator[tuple[str | None, np.ndarray]]:
    yield None, np.arange(len(tally.rows))
    if slices:
        yield from zip(slices.names, slices.cells(tally), strict=True)


def _resampled(
    inputs: MetricInputs,
    tally: Tally,
    slices: Slices | None,
    chance: ChanceOptions,
    resamples: int,
    name: str,
    call: Callable[..., float],
    groups: Groups,
) -> Iterator[Comparison]:
    """A function sees the rows whose group is known, and that have both values."""
    truth, predictions = inputs.given.get("y_true"), inputs.given["y_pred"]
    is_given = (predictions.is_not_null() & (truth is None or truth.is_not_null())).to_numpy()
    values = [None if cells is None else _as_given(cells) for cells in (truth, predictions)]
    weight = tally.weight if "sample_weight" in inputs.given else None
    function = MetricFunction(name, call, values[0], np.asarray(values[1]), weight)
    for part, rows in _rows_by_slice(tally, slices):
        rows = rows[is_given[rows]]
        members = [rows[groups.codes[rows] == code] for code in range(len(groups.names))]
        rates = bootstrap(function, members, tally.cluster, resamples, chance.seed)
        yield Comparison(
            groups.attribute,
            function_measure(name),
            "known",
            groups.names,
            groups.reference,
            rates,
            chance.confidence,
            by=slices.by if slices and part else None,
            slice=part,
            absent=frozenset(code for code, own in enumerate(members) if part and not len(own)),
            reference_named=groups.reference_named,
        )


def _as_given(cells: pl.Series) -> np.ndarray:
    """Blanks, which no function is shown, must not turn whole numbers into floats."""
    return cells.fill_null(strategy="forward").fill_null(strategy="backward").to_numpy()


def _findings(
    inputs: MetricInputs,
    attributes: Sequence[Attribute],
    conclusions: Sequence[Conclusion],
    metrics: Sequence[str],
) -> Iterator[Finding]:
    """The first metric in which a gap stands out leads. Slices lead only if no whole gap does."""
    counts_people = not {"sample_weight", "cluster"} & inputs.given.keys()
    # With another `pos_label`, "selected" could be taken for a prediction of 1.
    benefit = "selected" if inputs.favorable in (None, 1) else Terms.benefit
    terms = Terms(counts_people=counts_people, benefit=benefit)
    questions: dict[tuple[bool, str], list[Conclusion]] = {
        (is_sliced, name): [] for is_sliced in (False, True) for name in metrics
    }
    for conclusion in conclusions:
        comparison = conclusion.comparison
        questions[comparison.by is not None, comparison.measure.name].append(conclusion)
    standing_out = [ranked for ranked in questions.values() if ranked and ranked[0].stands_out]
    leading = standing_out[0] if standing_out else questions[False, metrics[0]]
    yield headline(leading if standing_out else conclusions, terms)
    yield from who_fares_worse(leading, terms)
    for ranked in standing_out[1:]:
        yield from (finding.at("who") for finding in further_gap(ranked, terms))
    yield from certainty(leading, terms)
    # Only a named measure in the whole table has bounds and tipping points here.
    bounded = [c for c in leading if c.comparison.measure.needs and c.comparison.by is None]
    yield from unknown_groups(attributes, bounded, terms)
    yield from methods_disagree(conclusions, terms)
    if standing_out:
        text = "Compare other models or cut-offs on these rows, with fairgap.alternatives."
        yield next_step("alternatives", text)
    else:
        yield when_nothing_stands_out([c for c in conclusions if c.comparison.by is None])
    for attribute in attributes:
        yield from attribute.notes
    for name in sorted(inputs.given.keys() & {"y_true", "y_pred"}):
        if rows := inputs.given[name].null_count():
            text = f"{name} is blank in {count(rows, 'row')}, which no figure that needs it counts."
            yield caution("blank_values", text, column=name, rows=rows)
