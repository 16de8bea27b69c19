"""Whether another score or cut-off does as well with less disparity, in words."""

from collections.abc import Iterator, Sequence

import polars as pl

from fairgap.analysis.verdict.requirements import FAIL, PASS, UNDECIDED
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.core.units import SHARE
from fairgap.core.words import listed
from fairgap.measures.definitions import MEASURES
from fairgap.narrative.terms import Terms
from fairgap.verbs.alternatives.judging import Judgement, Move
from fairgap.verbs.alternatives.result import AlternativesResult

_MOST_TOLD = 2
_WORDS = {"auc": "ordering people", "accuracy": "accuracy"}


def gates(result: AlternativesResult, terms: Terms) -> Iterator[Finding]:
    """For each limit on a change, the record that decides it."""
    openings = {FAIL: "Not met", UNDECIDED: "Too close to call", PASS: "Met"}
    levels = {FAIL: alert, UNDECIDED: caution, PASS: note}
    ranked = result.requirements.filter(pl.col("requirement").str.contains(r"\.change")).sort(
        pl.col("verdict").replace_strict({name: at for at, name in enumerate(openings)}),
        pl.when(pl.col("operator") == ">=").then(pl.col("estimate")).otherwise(-pl.col("estimate")),
        nulls_last=True,
    )
    for record in ranked.unique("requirement", keep="first", maintain_order=True).to_dicts():
        measure, contrast = MEASURES[record["measure"]], record["contrast"]
        figure, form = f"everyone's {measure.label}", measure.unit.gap
        if contrast:
            figure = (
                f"the {contrast} in {measure.label} of {record['group']} to {record['reference']}"
            )
        written = numbers.signed if contrast == "ratio" else form
        text = (
            f"{openings[record['verdict']]}: with {terms.column(record['candidate'])}, {figure} "
            f"changes by {written(record['estimate'])} (probably "
            f"{numbers.span(record['low'], record['high'], written) or 'anything'}), and the limit "
            f"is {written(record['limit'])}."
        )
        yield levels[record["verdict"]]("verdict", text, **record).at("verdict")


def candidates(judgements: Sequence[Judgement], terms: Terms) -> Iterator[Finding]:
    """The better ones first."""
    for place, judged in enumerate(sorted(judgements, key=lambda each: each.reason is not None)):
        name, accuracy = judged.change.candidate.name, judged.change.in_everyones("accuracy", 0.95)
        title, shift = terms.column(name), SHARE.gap(float(accuracy.estimate[0]))
        gains, harms = _told(judged.narrowed), _told(judged.widened)
        text = {
            None: (
                f"{title} does as well with less disparity: {gains}. Accuracy changes by {shift}."
            ),
            "harms_a_group": f"{title} widens a gap: {harms}."
            + (f" But {gains}." if gains else ""),
            "no_clear_gain": f"{title} narrows no gap by more than chance could.",
            "less_accurate": f"With {title}, {gains}, but it may cost too much in "
            f"{listed(map(_WORDS.__getitem__, judged.worse_in))}. Accuracy changes by {shift}.",
        }[judged.reason]
        yield (note if judged.reason else alert)(
            "candidate_not_better" if judged.reason else "better_candidate",
            text,
            candidate=name,
            reason=judged.reason,
            narrowed=[vars(move) for move in judged.narrowed],
            widened=[vars(move) for move in judged.widened],
            worse_in=judged.worse_in,
        ).at("who" if place < _MOST_TOLD else None)
    if judgements:
        text = (
            f"The {count(len(judgements), 'candidate')} and the first score were compared on the "
            "same people, selecting the same share. A gain counts only if it is too large to come "
            "from chance, or from trying that many."
        )
        yield note("candidates_tried", text, tried=len(judgements)).at("sure")


def cutoffs(result: AlternativesResult, terms: Terms) -> Iterator[Finding]:
    """For each score, the nearest cut-off at which the marked requirements hold."""
    rule = (
        "the four-fifths rule"
        if result.marked == ("selection_rate.ratio>=0.8",)
        else "the requirement"
    )
    for place, now in enumerate(result.candidates.to_dicts()):
        name = now["candidate"]
        holding = holding_cutoffs(result.curves, name)
        distance = (pl.col("selection_rate") - now["selection_rate"]).abs()
        nearest = next(iter(holding.sort(distance).to_dicts()), None)
        text = f"No cut-off of {terms.column(name)} clearly meets {rule}."
        # The curve has a limited number of cut-offs, which may not include this very one.
        here = result.curves.filter(candidate=name).sort(distance)["cutoff"].first()
        if nearest and nearest["cutoff"] == here:
            about = "" if here == now["cutoff"] else "about "
            text = f"At {about}this cut-off, {terms.column(name)} meets {rule}."
        elif nearest:
            text = (
                f"The nearest cut-off at which {terms.column(name)} clearly meets {rule} is "
                f"{numbers.amount(nearest['cutoff'])}. It selects "
                f"{numbers.percent(nearest['selection_rate'])} in place of "
                f"{numbers.percent(now['selection_rate'])}, and is right "
                f"{numbers.percent(nearest['accuracy'])} of the time in place of "
                f"{numbers.percent(now['accuracy'])}."
            )
        facts = nearest or {"cutoff": None}
        yield note("cutoff_that_holds", text, candidate=name, **facts).at(None if place else "who")


def holding_cutoffs(curves: pl.DataFrame, candidate: str) -> pl.DataFrame:
    cuts = curves.filter(candidate=candidate).group_by(
        "cutoff", "selection_rate", "accuracy", maintain_order=True
    )
    return cuts.agg(holds=(pl.col("verdict") == PASS).all()).filter("holds").drop("holds")


def ties(result: AlternativesResult, terms: Terms) -> Iterator[Finding]:
    for name, rows in result.candidates.filter(pl.col("tied_rows") > 1)[
        "candidate", "tied_rows"
    ].rows():
        text = (
            f"{terms.people(rows)} tie at the cut-off of {terms.column(name)}. To select the same "
            "share, they count as selected in part, as a lottery among them would on average."
        )
        yield note("tied_at_cutoff", text, candidate=name, rows=rows)


def advice(judgements: Sequence[Judgement], has_margin: bool, terms: Terms) -> Iterator[Finding]:
    better = [terms.column(each.change.candidate.name) for each in judgements if not each.reason]
    if better:
        text = f"Try {listed(better, 3)} on new people before adopting it."
        yield note("next_step", text, step="confirm").at("next")
    if not has_margin and any(each.reason in (None, "less_accurate") for each in judgements):
        text = (
            "Say how much accuracy you would give up. So far only a clear loss counts against one."
        )
        yield note("next_step", text, step="margin", flags=["--margin", "0.01"]).at("next")
    elif not better:
        text = (
            "Train other models, or a fair rule on this score, and add their scores to the table."
        )
        yield note("next_step", text, step="more_candidates").at("next")


def _told(moves: Sequence[Move]) -> str:
    clauses = (
        f"{move.group} is selected at {numbers.percent(move.after)} of the rate of "
        f"{move.reference}, in place of {numbers.percent(move.before)}"
        for move in moves
    )
    return listed(clauses, 2)
