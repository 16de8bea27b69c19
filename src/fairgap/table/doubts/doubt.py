"""A kind of doubt, with its words, and the two ends that it can have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fairgap.core.findings import Finding, note
from fairgap.core.questions import Answer, Question


@dataclass(frozen=True)
class Settlement:
    """A reading that the table shows to be right: the flags that give it, and the report's line."""

    column: str
    flags: tuple[str, ...]
    note: Finding


@dataclass(frozen=True)
class Doubt:
    """`text` and `answers` are templates, filled with the column and the evidence.

    >>> doubt = Doubt("marker", "Is {value} in {column!r} real?", {"no": "It is a blank"})
    >>> question = doubt.ask("age", {"no": ["--missing", "age=999"]}, value=999)
    >>> question.text, question.answers[0].flags
    ("Is 999 in 'age' real?", ['--missing', 'age=999'])
    """

    code: str
    text: str
    answers: Mapping[str, str] = field(default_factory=dict)

    def ask(self, column: str, flags: Mapping[str, Sequence[str]], /, **evidence: Any) -> Question:
        """Offer the answers that `flags` has, in its order."""
        facts = {"column": column, **evidence}
        answers = [
            Answer(self.answers[answer].format(**facts), list(words))
            for answer, words in flags.items()
        ]
        return Question(self.code, column, self.text.format(**facts), answers)

    def settle(self, column: str, flags: Sequence[str], /, **evidence: Any) -> Settlement:
        """Read the table as if the user had given `flags`. The evidence goes into the JSON."""
        text = self.text.format(column=column, **evidence)
        facts = {"column": column, "applied": list(flags), "undo": ["--as-is", column], **evidence}
        return Settlement(column, tuple(flags), note(self.code, text, **facts).at("reading"))


Ending = Question | Settlement
