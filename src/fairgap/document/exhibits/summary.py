"""A first screen from a result's findings."""

from fairgap.core.findings import Finding
from fairgap.core.result import Result
from fairgap.document.document import Summary, Tone

MOST_RESULTS, MOST_LINES = 5, 3
VERDICTS: dict[str | None, tuple[str, Tone]] = {
    "fail": ("Fails: a requirement is not met", "bad"),
    "undecided": ("Undecided: too close to call", "unsure"),
    "pass": ("Passes: every requirement is met", "good"),
    None: ("", "neutral"),
}


def summarise(result: Result, examined: str, question: str = Summary.question) -> Summary:
    """Place each finding by its fact `answers`: "verdict", "who", "sure" or "next".

    They keep the result's order. If none answers "who", the alerts do, or else the first finding.
    For anything else, `dataclasses.replace` the summary or make your own.
    """

    def answering(asked: str | None) -> list[Finding]:
        return [found for found in result.findings if found.place == asked]

    others = [finding for finding in answering(None) if finding.place != "reading"]
    alerts = [finding for finding in others if finding.level == "alert"]
    label, tone = VERDICTS[getattr(result, "verdict", None)]
    return Summary(
        examined,
        (answering("who") or alerts or others[:1])[:MOST_RESULTS],
        answering("sure")[:MOST_LINES],
        answering("next")[:MOST_LINES],
        label,
        tone,
        answering("verdict")[:MOST_LINES],
        question,
    )
