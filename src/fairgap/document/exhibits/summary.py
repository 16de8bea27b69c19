"""A first screen from a result's findings."""

from collections.abc import Iterable

from fairgap.core.findings import Finding, Place
from fairgap.core.result import Result
from fairgap.document.document import Chart, Exhibit, Summary, Tone

# The lines under the sentence that concludes. Each question gets its first, and they then take
# turns in this order.
MOST_LINES = 8
_TURNS: tuple[Place, ...] = (
    *("who", "sure", "next", "verdict", "who", "sure", "who", "next"),
    *("verdict", "sure", "who", "next", "who", "sure", "verdict"),
)
TONES: dict[str | None, Tone] = {"fail": "bad", "undecided": "unsure", "pass": "good"}
_LEVEL_TONES: dict[str, Tone] = {"alert": "bad", "caution": "unsure", "note": "neutral"}


def summarise(
    result: Result,
    examined: str,
    question: str = Summary.question,
    pictured: Iterable[Exhibit] = (),
) -> Summary:
    """Set each finding at its `place`, in the result's order, as far as there is room.

    The first verdict concludes, since the user asked for it. Otherwise the conclusion does.
    The first chart among the `pictured` exhibits stands beside it.
    """
    waiting: dict[Place | None, list[Finding]] = {place: [] for place in (*_TURNS, "conclusion")}
    for finding in result.findings:
        waiting.setdefault(finding.place, []).append(finding)
    is_neutral = any(finding.code == "direction_unknown" for finding in waiting["next"])
    if is_neutral and question == Summary.question:
        question = "How do the groups differ?"
    openers = waiting["verdict"] or waiting["conclusion"]
    opening = openers.pop(0) if openers else None
    waiting["who"][:0] = waiting["conclusion"][:1]
    placed: dict[Place, list[Finding]] = {place: [] for place in _TURNS}
    for place in _TURNS:
        if waiting[place] and sum(map(len, placed.values())) < MOST_LINES:
            placed[place].append(waiting[place].pop(0))
    return Summary(
        conclusion=opening or "",
        tone=_tone(opening) if opening else "neutral",
        examined=examined,
        grounds=placed["verdict"],
        results=placed["who"],
        certainty=placed["sure"],
        advice=placed["next"],
        question=question,
        chart=next((Chart(shown.title, shown.draw) for shown in pictured if shown.draw), None),
    )


def _tone(finding: Finding) -> Tone:
    return TONES.get(finding.facts.get("verdict")) or _LEVEL_TONES[finding.level]
