"""A review's document: page one, a page or so for each step, the limits, and an appendix."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairgap.core import numbers
from fairgap.core.arguments import as_texts
from fairgap.core.findings import count
from fairgap.core.units import Logarithm
from fairgap.core.words import capital, listed
from fairgap.document.document import (
    Cell,
    Cells,
    DisplayTable,
    Document,
    Exhibit,
    Line,
    Section,
    Summary,
    estimate,
)
from fairgap.document.exhibits.examined import quoted
from fairgap.document.exhibits.gaps import interval_exhibit
from fairgap.document.exhibits.shared import Record, indexed
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import gap_scale
from fairgap.verbs.review.findings import KEYS, Shown, without_flags
from fairgap.verbs.review.jobs import JOBS, OLDER, Step
from fairgap.verbs.review.result import ReviewResult, scope_of
from fairgap.verbs.review.words import WORDS, BasisPoints, PerHundredThousand, WordedGap

# Page one's table, a step's table and a step's sentences hold no more than this.
MOST_ON_PAGE_ONE, MOST_IN_A_STEP, MOST_TOLD = 8, 6, 2
_STANDINGS = {"finding": Cell("Finding", tone="bad"), "lead": Cell("Lead", tone="unsure")}
_CHANGES = {
    "wider": "now wider",
    "narrower": "now narrower",
    "reversed": "now reversed",
    "unclear": "no clear change",
}
# What a step takes from its verb's own report: findings by code or place, and its first exhibit
# whose name starts so. Any other step's exhibit is of its conclusions.
_OWN: dict[str, tuple[tuple[str, ...], str | None]] = {
    "Files to read": (("comparable_pairs",), "pairs"),
    "Pockets": (("pocket",), None),
    "Proxies": (("sure",), "methods:"),
    "Funnel": ((), "funnel:"),
    "Local Law 144": (("conclusion",), "ll144:"),
    "Categories": (("categories_flagged",), None),
    "Remedy": (("remedy",), "raises"),
    "Over time": (("conclusion",), "trend:"),
    "Ranking": ((), "ranking:"),
    "Calibration": ((), "calibration:"),
    "Alternatives": (("conclusion",), "candidates"),
}
# The tables that each field expects to find in an appendix.
_SUPPORTING = ("impact:", "ll144:", "reported:", "quartiles:", "categories:", "raises", "pockets")
_LINES_LEFT_OUT = ("title_skipped", "footer_skipped", "subheading_skipped", "header_repeated")
# The words about the pairs that are for whoever runs the review.
_FOR_THE_ANALYST = re.compile(r"^Pull the files: | To pair only .*")
_METHOD = (
    "Each step is one of fairgap's analyses, run on the same reading of the table. Its ranges "
    "allow "
    "for chance, and for the number of groups and places that the step compares. A gap that "
    "matters "
    "is one beyond four-fifths for a rate, or beyond 5% for an amount. The people affected are the "
    "gap times the size of the group."
)


def describe(result: ReviewResult) -> Document:
    shown, job, about = Shown(result), JOBS[result.job], result.about
    name = job.lead if job.lead in shown.documents else next(iter(shown.documents))
    lead = shown.documents[name]
    # The table and the steps tell the other findings. Warnings about the reading stay on top.
    doubts = [finding for finding in shown.told("reading") if finding.level != "note"]
    doubts = [finding for finding in doubts if finding.code != "engine_sample"]
    placed = [finding for finding in result.findings if finding.place]
    result = replace(result, findings=(*placed, *doubts))
    assumptions = (text for each in shown.documents.values() for text in each.making.assumptions)
    return Document(
        result=result,
        kind=job.title,
        title=about.get("title") or f"{job.title} of {result.provenance.source}",
        summary=Summary(
            examined=_examined(shown, name),
            conclusion=placed[0],
            tone=summarise(replace(result, findings=(placed[0],)), "").tone,
            grounds=[finding for finding in placed if finding.place == "verdict"],
            table=_overview(shown),
            results=(),
            advice=[finding for finding in placed if finding.place == "next"],
        ),
        sections=[
            *(_step(shown, step) for step in shown.done),
            *_closing(shown),
            *_appendix(shown),
        ],
        making=replace(lead.making, assumptions=[_METHOD, *dict.fromkeys(assumptions)]),
        confidence=lead.confidence,
        signatures=[
            ("Prepared by", about.get("preparer") or about.get("auditor", "")),
            ("Reviewed by", about.get("reviewer", "")),
        ],
    )


def _examined(shown: Shown, analysis: str) -> str:
    result, scope = shown.result, scope_of(shown.result.analyses[analysis])
    fates = shown.documents[analysis].making.rows
    used, rows = fates[-1][1], sum(number for _, number in fates)
    rows_used = f"{used:,} of the " * (used < rows) + count(rows, "row")
    whose = "".join(
        f"{joint} {result.about[key]}"
        for key, joint in (("employer", ", from"), ("period", ", for"))
        if key in result.about
    )
    groups = listed(scope.labels.get(name, name) for name in scope.methods if " & " not in name)
    source = result.analyses[analysis].provenance.source
    text = f"Examined: {rows_used} in {source}{whose}, by {groups}."
    if scope.truth_favorable:
        truth = scope.labels.get(str(scope.truth), scope.truth)
        text += f" People “did well” if {truth} is {quoted(scope.truth_favorable)}."
    if scope.where:
        text += f" Only rows with {scope.where} are used."
    # The first fate is the filter's, which has just been told.
    others = fates[bool(scope.where) : -1]
    text += "".join(f" {cause} ({count(size, 'row')})." for cause, size in others if size)
    undecided = vars(result.analyses[analysis])["table"]["blank_decision_rows"]
    if undecided and scope.decision and not scope.stages:
        text += f" No rate counts the {undecided:,} whose decision is blank or set aside."
    return text


def _overview(shown: Shown) -> Exhibit:
    """Each question gets a row. The weightiest other gaps, one for each group, fill the page."""
    steps = [step for step in shown.done if step.measures]
    distinct: dict[object, WordedGap] = {}
    for gap in (gap for gap in shown.gaps if gap.standing):
        group = (gap.record[key] for key in ("step", "attribute", "group", "adjusted"))
        distinct.setdefault((*group, gap.is_ahead), gap)
    firsts = {gap.record["step"]: gap for gap in reversed(distinct.values())}
    others = [gap for gap in distinct.values() if gap is not firsts[gap.record["step"]]]
    chosen = [*firsts.values(), *others[: max(0, MOST_ON_PAGE_ONE - len(steps))]]
    changes = indexed(shown.result.changes, "step", *KEYS)
    rows: list[Cells] = []
    for step in steps:
        gaps = [gap for gap in chosen if gap.record["step"] == step.name]
        if all(numbers.is_withheld(gap.record["estimate"]) for gap in gaps):
            # With no figure to show, a row follows the groups that the conclusion names.
            sides = shown.leading and {*shown.leading.sides}
            named = sorted(shown.of(step), key=lambda gap: {*gap.sides} != sides)[:1]
            gaps = [*(gap for gap in named if not any(gap is each for each in gaps)), *gaps]
        for gap in gaps:
            change = changes.get(tuple(gap.record[key] for key in ("step", *KEYS)))
            sureness = _sureness(gap) if gap.standing else _no_gap(shown, step)
            size = gap.size if gap.standing else ""
            rows.append([step.name, gap.who, _claim(gap), size, sureness, gap.blanks])
            rows[-1] += [_last_time(gap, change)] if changes else []
        if not shown.of(step):
            found = "Nothing to compare"
            if step.analysis == "pockets":
                found = "No pocket found" if shown.found_no_pocket(step) else "Narrower in places"
            rows.append([step.name, "All groups", found, "", "", "", *[""] * bool(changes)])
    header = ["Question", "Who", "What was found", "Size", "How sure", "Could blanks change it?"]
    header += ["Last time"] * bool(changes)
    caption = (
        "A finding holds even allowing for the review's "
        f"{count(shown.result.questions, 'question')}"
        ". A lead holds only by itself, or depends on people whose group is not recorded."
    )
    if any(gap.screen for gap in chosen):
        caption += " A shortfall is against the two groups' joint rate, and so is smaller."
    if more := sum(bool(gap.standing) for gap in shown.gaps) - len(chosen):
        caption += f" The appendix lists {more:,} more."
    table = DisplayTable(header, rows, len(header), folded=False, caption=caption, whole=True)
    return Exhibit("overview", "Findings and leads", "", table)


def _claim(gap: WordedGap) -> Cell:
    return replace(gap.claim, text=capital(gap.claim.text))


def _sureness(gap: WordedGap) -> Cell:
    if gap.standing:
        return replace(_STANDINGS[gap.standing], detail=gap.likely)
    words = {"too_few": "Too few to tell", "unclear": "Could be chance"}
    # Any other is a gap of joint applications, which is about no one kind of person.
    return Cell(words.get(gap.record["status"], "Not counted"), gap.likely)


def _no_gap(shown: Shown, step: Step) -> Cell:
    ruled_out = "is ruled out" if shown.rules_out_harm(step) else "is not ruled out for every group"
    return Cell("No clear gap", f"one that matters {ruled_out}")


def _last_time(gap: WordedGap, change: Record | None) -> Cell:
    if change is None or change["status"] == "new":
        return Cell("Not measured")
    if numbers.is_withheld(gap.record["estimate"]) or change["before"] is None:
        return Cell("Withheld", _CHANGES[change["status"]])
    figures = {name: change[f"before_{name}"] for name in ("rate", "reference_rate")}
    before = replace(gap, record={**gap.record, **figures, "estimate": change["before"]})
    return Cell(_claim(before).text, _CHANGES[change["status"]])


def _step(shown: Shown, step: Step) -> Section:
    gaps, (codes, prefix) = shown.of(step), _OWN.get(step.name, ((), None))
    standing = [gap for gap in gaps if gap.standing]
    paragraphs: list[Line] = [
        f"{capital(str(gap.standing))}. {gap.sentence}" for gap in standing[:MOST_TOLD]
    ]
    if step.name == "Disclosure":
        paragraphs.append(
            "The counts of those laid off and kept, by job title and age, are in a file of their "
            "own. It withholds nothing, and so is no part of this review."
        )
    elif shown.found_no_pocket(step):
        paragraphs.append("The search found no pocket. A small one could have been missed.")
    elif step.measures and not standing and (gaps or step.analysis != "pockets"):
        paragraphs.append(f"No gap is clear, and {_no_gap(shown, step).detail}.")
    for finding in shown.told(*codes, analysis=step.analysis)[:MOST_TOLD]:
        paragraphs.append(_FOR_THE_ANALYST.sub("", finding.text))
    scope = scope_of(shown.result.analyses[step.analysis])
    if step.analysis == "population" and "population_where" in shown.result.provenance.settings:
        paragraphs.append(_compared_with_population(shown))
    if scope.controls and any(gap.record["adjusted"] for gap in gaps):
        factors = listed((scope.labels.get(name, name) for name in scope.controls), 12)
        paragraphs.append(f"Comparable people are alike in {factors}.")
    exhibits = shown.documents[step.analysis].exhibits
    own = [each for each in exhibits if prefix and each.name.startswith(prefix)]
    # That of the attribute which the first sentence is about.
    own.sort(key=lambda each: not gaps or gaps[0].record["attribute"] not in each.name.split(":"))
    exhibits = [_shortened(own[0], step)] if own else list(_gaps(step, gaps))
    paragraphs = paragraphs or ["This step found nothing to report."]
    return Section(_anchor(step.name), step.name, exhibits, step.question, paragraphs)


def _compared_with_population(shown: Shown) -> str:
    conditions = listed(as_texts(shown.result.provenance.settings["population_where"]), 50)
    return (
        f"Only rows with {conditions} are compared with the population. "
        "The rest still count in every other step."
    )


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def _anchor(title: str) -> str:
    return title.lower().replace(" ", "-")


def _shortened(exhibit: Exhibit, step: Step) -> Exhibit:
    """A verb's own exhibit, with no more rows than fit on a step's page."""
    table, most = exhibit.table, 2 * MOST_IN_A_STEP
    caption = without_flags(table.caption)
    if len(table.rows) > most:
        caption += f" The appendix has all {len(table.rows):,} rows."
    table = replace(table, rows=table.rows[:most], caption=caption.strip())
    name, guide = _anchor(step.name), without_flags(exhibit.guide)
    return replace(exhibit, name=name, guide=guide, table=table, notes=(), main=False)


def _gaps(step: Step, gaps: Sequence[WordedGap]) -> Iterator[Exhibit]:
    """The step's weightiest gaps that can share an axis."""
    if not gaps:
        return
    first = gaps[0].measure
    alike = [gap for gap in gaps if gap.axis == gaps[0].axis][:MOST_IN_A_STEP]
    # A setting that all share is said once, in the title.
    shared = gaps[0].setting if len({gap.setting for gap in alike}) == 1 else ""
    names = [_joined(gap.who.text, "" if shared else gap.setting) for gap in alike]
    # Two columns may have groups of the same names.
    named = {
        _joined(
            name, f"by {gap.wording.column(gap.record['attribute'])}" * (names.count(name) > 1)
        ): gap
        for name, gap in zip(names, alike, strict=True)
    }
    scale = gap_scale(first)
    if isinstance(first.unit, BasisPoints):
        caption = "Differences are in basis points."
        scale = replace(scale, axis=replace(scale.axis, ticks="points"), caption=caption)
    elif isinstance(first.unit, PerHundredThousand):
        axis = replace(scale.axis, title="difference per 100,000 people")
        scale = replace(scale, axis=axis, caption="Differences are per 100,000 people.")
    elif isinstance(first.unit, Logarithm):
        scale = replace(scale, axis=replace(scale.axis, title="gap in log points", ticks="points"))
    more = len(gaps) - len(named)
    yield interval_exhibit(
        _anchor(step.name),
        _joined(f"Gaps in the {first.label}", shared),
        "",
        "who",
        {"Gap": {name: gap.figures for name, gap in named.items()}},
        scale,
        more={"How sure": {name: replace(_sureness(g), detail="") for name, g in named.items()}},
        notes=[f"The appendix has {count(more, 'more comparison')}."] if more else [],
    )


def _closing(shown: Shown) -> Iterator[Section]:
    if shown.needs:
        paragraphs = [f"{name}. {needs}" for name, needs in shown.needs.items()]
        opening = "The review says nothing about these."
        yield Section("not-done", "Steps not done", (), opening, paragraphs)
    limits: list[Line] = [
        "The review measures gaps in outcomes. It cannot show why they arose, and it is no legal "
        "opinion.",
        WORDS[shown.result.job].limit,
    ]
    if "population_where" in shown.result.provenance.settings:
        limits.append(_compared_with_population(shown))
    if shown.splits:
        limits.append(f"Only {shown.splits} was tested. Another split could show another gap.")
    unknown = {
        scope.labels.get(name, name): rows
        for scope in map(scope_of, reversed(list(shown.result.analyses.values())))
        for name, rows in scope.unknown_rows.items()
        if rows and " & " not in name and not scope.methods[name].startswith("proxy")
    }
    if unknown:
        counts = listed(f"{name} for {count(rows, 'row')}" for name, rows in unknown.items())
        limits.append(
            f"Not recorded: {counts}. Blanks are called unlikely to change an answer if it stays "
            "the same when those people's groups are estimated from their other details. If they "
            "differ in ways that the table does not show, a gap could still be larger or smaller."
        )
    if too_few := {gap.sides[0]: 0 for gap in shown.gaps if _is_too_few(gap)}:
        limits.append(f"There are too few people to answer some questions for {listed(too_few)}.")
    limits += [
        each.text for code in ("groups_set_aside", "withheld") for each in shown.told(code)[:1]
    ]
    yield Section("limits", "Limits of these data", (), paragraphs=limits)


def _is_too_few(gap: WordedGap) -> bool:
    return gap.record["status"] == "too_few" and gap.record["by"] is None


def _appendix(shown: Shown) -> Iterator[Section]:
    rows: list[Cells] = [
        [
            *(gap.record["step"], gap.who, _claim(gap), replace(_sureness(gap), detail="")),
            estimate(gap.figures, gap.measure.unit.gap),
            numbers.whole(gap.figures["n"]),
        ]
        for gap in shown.gaps
    ]
    header = ["Question", "Who", "What was found", "How sure", "Gap", "Rows"]
    every = Exhibit("comparisons", "Every comparison", "", DisplayTable(header, rows, labels=4))
    opening = ["A gap is the first group's figure less the second's, by the step's own measure."]
    yield Section("comparisons", "All comparisons", [every], paragraphs=opening, appendix=True)
    prefixes = (*_SUPPORTING, *filter(None, (prefix for _, prefix in _OWN.values())))
    tables = {
        exhibit.title: replace(exhibit, name=f"{name}:{exhibit.name}", draw=None, main=False)
        for name, document in shown.documents.items()
        for exhibit in document.exhibits
        # The tables of later splits have the same titles as those of the split at 40.
        if exhibit.name.startswith(prefixes)
        and name not in OLDER
        and (shown.result.job in ("hiring", "layoffs") or not exhibit.name.startswith("impact:"))
    }
    if tables:
        opening = ["These are as each analysis gives them."]
        yield Section("tables", "Supporting tables", [*tables.values()], "", opening, appendix=True)
    findings = (each for document in shown.documents.values() for each in document.result.findings)
    notes = {
        each.text: 0
        for each in findings
        if each.place in ("reading", "sure")
        or (each.place is None and (each.level != "note" or each.code in _LINES_LEFT_OUT))
    }
    if notes:
        yield Section("notes-of-steps", "Notes and cautions", (), "", list(notes), appendix=True)
