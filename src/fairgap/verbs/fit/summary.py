"""The first screen of a fit. It reads only the result, so that an old model file gets one too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairgap.analysis.conclusion import Conclusion
from fairgap.core.findings import Finding, Place, alert, caution, note
from fairgap.core.numbers import level, percent
from fairgap.core.units import SHARE
from fairgap.core.words import listed
from fairgap.document.exhibits.shared import indexed, one
from fairgap.document.exhibits.wording import Wording
from fairgap.narrative.conclusions import error_gaps, next_step, who_fares_worse
from fairgap.narrative.events import event_of
from fairgap.narrative.terms import Terms
from fairgap.verbs.fit.result import MODELS, PLAIN_WORDS, FitResult

_PLACES: dict[str, Place] = {
    "bound_unsupported": "verdict",
    "rate_unreachable": "verdict",
    "no_better_than_constant": "verdict",
    "gap_widened": "who",
    "levelling_down": "who",
    "costly_bound": "who",
    "score_must_be_held_out": "sure",
    "poor_overlap": "sure",
    "unknown_groups": "sure",
    "unknown_groups_unmeasured": "sure",
}


def with_summary(result: FitResult, conclusions: Sequence[Conclusion] = ()) -> FitResult:
    """Add the findings that open and close the report, and place the others.

    The `conclusions` are the fair model's, ranked.
    """
    terms = Wording(result).terms
    terms = replace(
        terms, benefit="favoured", harm=event_of(result.target, result.harm) or terms.harm
    )
    bounded = [result.reported(name) for name in result.bounded_measures]
    first = [
        conclusion for conclusion in conclusions if conclusion.comparison.measure.name in bounded
    ][:1]
    errors = [
        conclusion
        for conclusion in conclusions
        if conclusion.comparison.measure.judges_errors and conclusion not in first
    ]
    placed = [finding.at(_PLACES.get(finding.code, finding.place)) for finding in result.findings]
    findings = (
        _verdict(result, has_drawback=any(finding.place == "verdict" for finding in placed)),
        # The verdict raises any alarm: a gap within the bound is what the user asked for.
        *(replace(gap, level="note") for gap in who_fares_worse(first, terms, "under this model")),
        *(each.at("who") for each in error_gaps([errors], terms)),
        *_widest_gaps(result, terms),
        note("promise", result.promise).at("sure"),
        *_omitted_rates(result, terms),
        *placed,
        *_next_steps(result, terms),
    )
    return replace(result, findings=findings)


def _verdict(result: FitResult, has_drawback: bool) -> Finding:
    limit = f"bound of {100 * (result.bound or 0):.4g} points"
    if result.ratio:
        limit = f"ratio of {level(result.ratio)}"
    before, after = (
        one(result.performance, model=model, metric="accuracy")["estimate"] for model in MODELS
    )
    rate = one(result.frontier, chosen=True)["rate"]
    favours = "" if rate is None else f"favours {percent(rate)} of people and "
    text = (
        f"The {limit} is {'met' if result.supported else 'not met'} by this model, which {favours}"
        f"is right {percent(after)} of the time, against {percent(before)} without the bound."
    )
    facts = {"supported": result.supported, "accuracy": after, "unconstrained_accuracy": before}
    if not result.supported:
        return alert("conclusion", text, verdict="fail", **facts).at("verdict")
    if has_drawback:
        return caution("conclusion", text, **facts).at("verdict")
    return note("conclusion", text, verdict="pass", **facts).at("verdict")


def _widest_gaps(result: FitResult, terms: Terms) -> Iterator[Finding]:
    """The gaps that the bound is about: those between the highest group and the lowest."""
    sentences, gaps = [], []
    for measure in result.bounded_measures:
        free, fair = (one(result.gaps, model=model, measure=measure) for model in MODELS)
        if None in (fair["estimate"], fair["lowest"], fair["highest"]):
            continue
        pair = listed(terms.group(result.attribute, fair[end]) for end in ("lowest", "highest"))
        sentences.append(
            f"The widest gap in {PLAIN_WORDS[result.reported(measure)]}, between {pair}, is "
            f"{SHARE.gap(fair['estimate'], '')}, against {SHARE.gap(free['estimate'], '')} without "
            "the bound."
        )
        gaps.append({"measure": measure, "before": free["estimate"], "after": fair["estimate"]})
    if sentences and result.finding("unknown_groups"):
        sentences.append("This allows for the people of unknown group.")
    if sentences:
        yield note("widest_gap", " ".join(sentences), gaps=gaps).at("who")


def _omitted_rates(result: FitResult, terms: Terms) -> Iterator[Finding]:
    measure = result.reported("selection_rate")
    records = indexed(result.rates.filter(model="fair", measure=measure), "group")
    rates = {name: records[name]["estimate"] for name in result.omitted_groups if name in records}
    if rates:
        shares = (f"{percent(r)} for {terms.group(result.attribute, g)}" for g, r in rates.items())
        text = f"Too few to promise anything, but {PLAIN_WORDS[measure]} is {listed(shares)}."
        yield note("omitted_rates", text, measure=measure, rates=rates).at("who")


def _next_steps(result: FitResult, terms: Terms) -> Iterator[Finding]:
    if not result.supported:
        text = "Do not rely on the limit that you asked for. Accept the one that is held, or refit."
        yield next_step("refit", text)
    elif result.finding("no_better_than_constant"):
        text = "Look for features that say more about the outcome before you use this model."
        yield next_step("features", text)
    if result.group_input != "unused":
        use = "is told" if result.group_input == "true" else "infers"
        rule = f"a rule that {use} each person's {terms.column(result.attribute)}"
        yield next_step("law", f"Check that the law allows {rule}.")
    yield from _other_rule(result, terms)
    text = "Decide new cases, with reasons. Then audit those decisions from time to time."
    yield next_step("predict", text, command=predict_command("MODEL"))


def _other_rule(result: FitResult, terms: Terms) -> Iterator[Finding]:
    """What it costs to infer no group, whichever of the two rules this is."""
    if result.group_inputs.is_empty():
        return
    this, other = (one(result.group_inputs, chosen=chosen) for chosen in (True, False))
    attribute, limit = terms.column(result.attribute), "ratio" if result.ratio else "bound"
    opening = f"If not, use a rule that does not infer {attribute}. It"
    if other["group_input"] == "imputed":
        opening = f"This rule does not infer {attribute}. One that does, if the law allows it,"
    holds = f"meets the {limit}"
    if not other["supported"]:
        held = level(other["held_ratio"]) if result.ratio else SHARE.gap(other["held_bound"], "")
        holds = f"holds only a {limit} of {held}"
    # Favouring hardly anyone, or not the share asked for, is an easy way to meet a bound.
    text = (
        f"{opening} {holds}, favours {percent(other['rate'])} of people and is right "
        f"{percent(other['accuracy'])} of the time, against this model's "
        f"{percent(this['accuracy'])}."
    )
    # Whoever chose to infer no group is told the price, and not urged to start.
    remedy = {"flags": ["--group-input", "unused"]} if other["group_input"] == "unused" else {}
    yield next_step("group_input", text, **remedy)


def predict_command(model: str) -> list[str]:
    return ["fairgap", "predict", model, "NEW_ROWS", "--reasons", "4", "--out", "decided.csv"]
