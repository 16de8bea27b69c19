"""The report of a fair classifier beside the unconstrained one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from fairgap.core import numbers
from fairgap.core.errors import preview
from fairgap.core.findings import Finding, count
from fairgap.core.units import SHARE
from fairgap.core.words import capital, listed
from fairgap.document.charts.bars import bar_plot
from fairgap.document.charts.curves import Look, Point, trade_off_plot
from fairgap.document.charts.intervals import Axis
from fairgap.document.document import (
    Cell,
    Cells,
    DisplayTable,
    Document,
    Exhibit,
    Methodology,
    Summary,
    estimate,
    sections,
)
from fairgap.document.exhibits.conclusions import conclusion_exhibits
from fairgap.document.exhibits.gaps import interval_exhibit
from fairgap.document.exhibits.shared import MOST_DRAWN, Record, indexed, one
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import Scale, Wording, rate_scale
from fairgap.learn.constraints import rounded_up
from fairgap.measures.definitions import MEASURES
from fairgap.verbs.fit.result import LIMITS, METRICS, MODELS, PLAIN_WORDS, FitResult
from fairgap.verbs.fit.summary import predict_command

_HEADINGS = dict(zip(MODELS, ("Without the bound", "Fair model"), strict=True))
_INDICES = {
    "prejudice_index": "Mutual information of group and decision",
    "strong_demographic_parity": "Strong demographic parity",
}
_GROUP_MODEL = {
    "training": "On its training rows",
    "held_out": "On held-out rows",
    "baseline": "Always guessing the largest group",
}
_GROUP_INPUTS = {"imputed": "Infers the group", "unused": "Infers no group"}
_LIMITS = ("Asked for", "Held by this model", "Tightest that the data support")
# The findings that count some of the training rows.
_UNKNOWN_ROWS = {
    "unknown_groups": "of unknown group",
    "unknown_groups_unmeasured": "of unknown group",
    "poor_overlap": "of unknown group, and unlike every row of known group",
}


def describe(result: FitResult) -> Document:
    wording = Wording(result)
    set_aside = [("Set aside", result.set_aside_rows)] if result.set_aside_rows else []
    facts = {
        "Features": listed(result.features, 30),
        "Score kept": result.score,
        "More never hurts": listed(result.increasing, 30),
        "More never helps": listed(result.decreasing, 30),
        "Penalty, λ": None if result.penalty is None else f"{result.penalty:g}",
    }
    return Document(
        result=result,
        kind="Fair classifier",
        title=f"Predicting {wording.column(result.target)}, "
        f"fairly by {wording.column(result.attribute)}",
        summary=_summary(result),
        sections=sections(
            ("conclusions", "Conclusions", "", [*_conclusions(result), _limits(result)]),
            ("groups", "Each group, before and after", "", _group_rates(result)),
            (
                "cost",
                "What the bound costs",
                "",
                [_accuracy(result), *_group_inputs(result), *_gaps(result), _frontier(result)],
            ),
            (
                "features",
                "What the model relies on",
                "",
                [*_importance(result), *_inference(result)],
            ),
        ),
        making=Methodology(
            [*set_aside, ("Used to learn and to check, in turn", result.rows)],
            [
                "New people resemble those in this table. The promise does not survive a change "
                "in who applies, or in how the features are recorded.",
                f"The recorded {result.target!r} is taken as the truth. Any bias in it is learnt.",
                f"The bound covers {result.attribute!r} and the measures marked as bounded. Other "
                "gaps can widen.",
                "A rule that meets a bound uses the group, or may infer it from the features. Some "
                "laws forbid either.",
            ],
            {name: text for name, text in facts.items() if text},
            [
                (_UNKNOWN_ROWS[finding.code], finding.facts.get("rows", 0))
                for finding in result.findings
                if finding.code in _UNKNOWN_ROWS
            ],
        ),
    )


def _summary(result: FitResult) -> Summary:
    sources = [f"your score {result.score!r}"] if result.score else []
    sources += [count(len(result.features), "other column" if sources else "column")]
    side, values = ("bad", result.harm) if result.harm else ("good", result.favorable)
    aside = f" ({result.set_aside_rows:,} more were set aside)" if result.set_aside_rows else ""
    examined = (
        f"A rule that decides from {listed(sources if result.features else sources[:1])}, learnt "
        f"from {count(result.rows, 'row')}{aside}. The {side} outcome is {preview(values)}."
    )
    summary = summarise(result, examined)
    # The command knows where it saved the model, which the model's own findings must not reveal.
    saved = {"command": predict_command(result.provenance.settings.get("out", "MODEL"))}
    advice = [
        replace(step, facts={**step.facts, **saved})
        if isinstance(step, Finding) and step.facts.get("step") == "predict"
        else step
        for step in summary.advice
    ]
    return replace(summary, advice=advice)


def _conclusions(result: FitResult) -> Iterator[Exhibit]:
    """The measures that the bound covers come first, and are the main tables."""
    bounded = [result.reported(name) for name in result.bounded_measures]
    headings = pl.col("model").replace(_HEADINGS)
    comparisons = result.comparisons.with_columns(headings)
    for name in dict.fromkeys([*bounded, *PLAIN_WORDS]):
        conclusions = result.conclusions.filter(measure=name).with_columns(headings)
        yield from conclusion_exhibits(
            Wording(result), conclusions, comparisons, main=name in bounded, key="model"
        )


def _limits(result: FitResult) -> Exhibit:
    limit = "ratio" if result.ratio else "bound"
    figures = dict(zip(_LIMITS, (getattr(result, key) for key in LIMITS[limit]), strict=True))
    figures |= {"Confidence": result.confidence, "Share to favour": result.rate}
    figures["Odds allowed for among unknown groups"] = result.odds
    rows = [[name, numbers.decimal(value)] for name, value in figures.items() if value is not None]
    if unsupported := result.finding("bound_unsupported"):
        counts = {"gaps": "Gaps", "gaps_holding": "Gaps that hold", "rows_needed": "Rows needed"}
        facts = unsupported.facts
        rows += [[name, numbers.whole(facts[key])] for key, name in counts.items() if key in facts]
    return Exhibit(
        "limits", f"The {limit}", result.promise, DisplayTable(["Figure", "Value"], rows)
    )


def _group_rates(result: FitResult) -> Iterator[Exhibit]:
    for bounded in dict.fromkeys([*result.bounded_measures, "selection_rate"]):
        name = result.reported(bounded)
        rates, measure = result.rates.filter(measure=name), MEASURES[name]
        free, fair = (indexed(rates.filter(model=model), "group") for model in MODELS)
        deciding = one(result.gaps, model="fair", measure=bounded)
        yield interval_exhibit(
            f"rates:{name}",
            capital(PLAIN_WORDS[name]),
            "The closer the fair model's marks line up, the smaller the gap. See whether it "
            "closes by raising a group or by lowering one.",
            Wording(result).column(result.attribute),
            dict(zip(_HEADINGS.values(), (free, fair), strict=True)),
            rate_scale(replace(measure, unit=SHARE)),
            more={
                "Change, points": {group: _change(free[group], fair[group]) for group in fair},
                "Rows": {group: numbers.whole(fair[group]["n"]) for group in fair},
            },
            always=[deciding["highest"], deciding["lowest"]],
            main=bounded in result.bounded_measures and result.conclusions.is_empty(),
        )


def _accuracy(result: FitResult) -> Exhibit:
    scores = indexed(result.performance, "metric", "model")
    rows: list[Cells] = [
        [label, *(estimate(scores[metric, model]) for model in MODELS)]
        for metric, label in METRICS.items()
    ]
    for index, label in _INDICES.items():
        if values := indexed(result.indices.filter(index=index), "model"):
            figures = (values.get(model, {}).get("estimate") for model in MODELS)
            rows.append([label, *(numbers.fixed(figure, 4) for figure in figures)])
    guide = "Each row was decided by a model that had not seen it."
    return Exhibit(
        "accuracy", "Accuracy", guide, DisplayTable(["Measure", *_HEADINGS.values()], rows)
    )


def _group_inputs(result: FitResult) -> Iterator[Exhibit]:
    limit = "ratio" if result.ratio else "bound"
    columns = {
        f"held_{limit}": f"{capital(limit)} held",
        "rate": "Favoured",
        "accuracy": "Accuracy",
    }
    columns["unconstrained_accuracy"] = "Without the bound"
    rules = indexed(result.group_inputs, "group_input")
    rows: list[Cells] = [
        [
            Cell(f"{label} (this model)", tone="marked") if rules[key]["chosen"] else label,
            *(numbers.decimal(rules[key][column]) for column in columns),
        ]
        for key, label in _GROUP_INPUTS.items()
        if key in rules
    ]
    if rows:
        yield Exhibit(
            "group_inputs",
            "With and without inferring the group",
            "Both rules were fitted to the same rows and goal. The one that infers no group is "
            "linear: the last column shows what that alone costs.",
            DisplayTable(["Rule", *columns.values()], rows, folded=False),
        )


def _gaps(result: FitResult) -> Iterator[Exhibit]:
    """The bound is drawn only over the measures that it covers."""
    for bounded, name in ((True, "gaps"), (False, "other_gaps")):
        gaps = result.gaps.filter(constrained=bounded)
        limits = [result.bound] if bounded and result.bound is not None else []
        title = "largest gap between two groups, points"
        axis = Axis(title, 0, limits, limit_name="bound asked for", ticks="points")
        series = {
            heading: {
                capital(MEASURES[result.reported(gap["measure"])].label): gap
                for gap in gaps.filter(model=model).to_dicts()
            }
            for model, heading in _HEADINGS.items()
        }
        yield interval_exhibit(
            name,
            "Gaps that are bounded" if bounded else "Gaps that are not bounded",
            "A gap is the highest group's rate less the lowest's. Closing one can widen another.",
            "Measure",
            series,
            Scale(partial(numbers.points, sign=""), axis, "Gaps are in percentage points."),
        )


def _frontier(result: FitResult) -> Exhibit:
    limit, asked = ("ratio", result.ratio) if result.ratio else ("bound", result.bound or 0)
    columns = {limit: capital(limit), "gap": "Gap", "rate": "Favoured", "accuracy": "Accuracy"}
    columns |= {"mcc": "MCC"} | ({} if result.penalty is None else {"penalty": "λ"})
    points, rows = [], list[Cells]()
    for place, rule in enumerate(result.frontier.to_dicts()):
        look: Look = "strong" if rule["chosen"] else "plain" if place else "faint"
        points.append(
            Point((rule[limit], None, None), (rule["accuracy"], None, None), look, joined=True)
        )
        marks = {"unconstrained": place == 0, "chosen": rule["chosen"]}
        name = ", ".join(mark for mark, applies in marks.items() if applies)
        if rule[limit] is not None:
            rule[limit] = -rounded_up(-rule[limit]) if result.ratio else rounded_up(rule[limit])
        label = Cell(name or f"rule {place}", tone="marked" if name else "neutral")
        rows.append([label, *(numbers.decimal(rule[column]) for column in columns)])
    return Exhibit(
        "frontier",
        f"Accuracy against the {limit}",
        f"Each point is a rule that was tried: further {'right' if result.ratio else 'left'} is "
        f"fairer, higher is more accurate. A rule's {limit} includes a margin for chance.",
        DisplayTable(["Rule", *columns.values()], rows, folded=False),
        partial(
            trade_off_plot,
            points,
            (f"{limit} that the rule holds", "accuracy"),
            {"strong": "chosen", "plain": "other rules", "faint": "unconstrained"},
            (f"{limit} asked for", asked),
        ),
    )


def _importance(result: FitResult) -> Iterator[Exhibit]:
    sizes = result.importance.fill_null(0)
    if sizes.is_empty():
        return
    # The features that lead on either count.
    shown = sizes.filter(
        (sizes["overall"].rank("ordinal", descending=True) <= MOST_DRAWN // 2)
        | (sizes["correction"].rank("ordinal", descending=True) <= MOST_DRAWN // 2)
    )
    series = {"overall": shown["overall"].to_list(), "for fairness": shown["correction"].to_list()}
    rows = [[name, *map(numbers.decimal, figures)] for name, *figures in sizes.iter_rows()]
    yield Exhibit(
        "importance",
        "Which features matter",
        "How far the deciding score moves, on average, if a feature is given a typical favoured "
        "person's value. The second figure is what the correction for fairness leans on: such a "
        "feature stands in for the group.",
        DisplayTable(["Feature", "Overall", "For fairness"], rows),
        partial(bar_plot, shown["feature"].to_list(), series, "mean change in the score", "plain"),
    )


def _inference(result: FitResult) -> Iterator[Exhibit]:
    accuracies = indexed(result.group_model, "rows")
    rows = [
        [label, numbers.percent(accuracies[key]["accuracy"])]
        for key, label in _GROUP_MODEL.items()
        if key in accuracies
    ]
    if rows:
        guide = "How often the likeliest group, by the features alone, is the true one."
        title = f"How well the features reveal {result.attribute}"
        yield Exhibit("group_model", title, guide, DisplayTable(["Guess", "Accuracy"], rows))


def _change(before: Record, after: Record) -> str:
    rates = before["estimate"], after["estimate"]
    return numbers.points(None if None in rates else rates[1] - rates[0])
