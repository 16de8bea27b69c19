"""Each value of a decision or a truth, marked as good, bad or set aside."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, Self

from fairgap.core.errors import InputError, preview
from fairgap.core.settings import Settings
from fairgap.table import hmda
from fairgap.table.columns.blanks import not_missing_keys
from fairgap.table.columns.labels import label_key
from fairgap.table.directions import Sense, sense_of_event
from fairgap.table.doubts.outcomes import sounds_undecided
from fairgap.table.options import HMDA
from fairgap.table.outcomes import read_outcome, yes_no_pair
from fairgap.table.proposals.glance import Values
from fairgap.table.table import Table
from fairgap.verbs.review.jobs import Job

Mark = Literal["good", "bad", "aside"]
Marks = dict[str, Mark | None]
# The keywords that name each role's good values, and its bad ones.
KEYWORDS = {"decision": ("favorable", "unfavorable"), "truth": ("truth_favorable",)}
# The marks of a yes and of a no, by what a name says of the yes.
_YES_NO: dict[Sense | None, tuple[Mark, Mark]] = {"good": ("good", "bad"), "bad": ("bad", "good")}
_WORDS: dict[Mark, str] = {"good": "good for the person", "bad": "bad", "aside": "set aside"}


@dataclass(frozen=True)
class Sides:
    role: str
    column: str
    values: Values
    # None is for a value that nobody has marked yet.
    marks: Marks
    # Whether reports tell it as a harm, such as the share laid off.
    is_harm: bool
    # The marks that a preset gives, which need no keyword.
    implied: Marks | None = None

    @classmethod
    def of(cls, table: Table, role: str, values: Values, job: Job, settings: Settings) -> Self:
        """As the `settings` name the values, or else as their words and the column's suggest."""
        column = settings[role]
        sense = sense_of_event(column)
        if role == "decision" and sense in (None, "either") and job.decision_is_harm:
            sense = "bad"
        elif role == "decision" and sense == "either" and job.name != "model":
            sense = "good"
        good, bad = (settings.get(keyword, []) for keyword in (*KEYWORDS[role], "")[:2])
        is_harm = role == "decision" and (job.decision_is_harm or sense == "bad")
        marks = _likely_marks(table, column, list(values.rows or ()), sense)
        if good or bad:
            with suppress(InputError):
                marks = _named_marks(table, column, list(values.rows or ()), good, bad, settings)
                is_harm = not good
        return cls(role, column, values, marks, is_harm)

    def marked(self, marks: Mapping[str, Mark | None]) -> Self:
        """With these marks for the values that they have. A form may respell line breaks."""
        by_key = {label_key(value): mark for value, mark in marks.items()}
        return replace(self, marks={v: by_key.get(label_key(v), m) for v, m in self.marks.items()})

    def having(self, mark: Mark | None) -> list[str]:
        return [value for value in self.marks if self.marks[value] == mark]

    @property
    def sentence(self) -> str:
        sides = ((words, self.having(mark)) for mark, words in _WORDS.items())
        told = [
            f"{preview(values, len(values))} {'is' if len(values) == 1 else 'are'} {words}"
            for words, values in sides
            if values
        ]
        return f"In {self.column!r}, {'; '.join(told)}." if told else ""

    @property
    def settings(self) -> Settings:
        named = {} if self.marks == self.implied else self._named()
        return {keyword: values for keyword, values in named.items() if values}

    def _named(self) -> Settings:
        good, bad = self.having("good"), self.having("bad")
        blank = [f"{self.column}={value}" for value in self.having("aside")]
        if self.role == "truth":
            return {"truth_favorable": good, "missing": blank}
        if not (self.is_harm and bad) or "=" in self.column:
            return {"favorable": good, "unfavorable": bad}
        # Only a harm that is named alone is told as one, so the others are vouched for instead.
        vouched = [f"{self.column}={value}" for value in good] if len(good) > 1 else []
        return {"unfavorable": bad, "missing": blank, "not_missing": vouched}


def _likely_marks(table: Table, column: str, values: list[str], sense: Sense | None) -> Marks:
    keys = {value: label_key(value) for value in values}
    if hmda.is_action(table, column, values):
        actions: Marks = dict.fromkeys(hmda.FAVORABLE, "good")
        actions |= dict.fromkeys(hmda.UNFAVORABLE, "bad")
        return {value: actions.get(keys[value], "aside") for value in values}
    decided = [value for value in values if not sounds_undecided(value)]
    pair = ("y", "n") if {keys[value] for value in decided} <= {"y", "n"} else yes_no_pair(decided)
    marks: Marks = {}
    for value in values:
        if value not in decided:
            marks[value] = "aside"
        elif pair and sense in _YES_NO:
            marks[value] = _YES_NO[sense][pair.index(keys[value])]
        else:
            marks[value] = _YES_NO.get(sense_of_event(value), (None,))[0]
    return marks


def _named_marks(
    table: Table,
    column: str,
    values: list[str],
    good: list[str],
    bad: list[str],
    settings: Settings,
) -> Marks:
    """As the command would read them. A value that may be new since they were named has none."""
    codes = table.codes.get(column)
    outcome = read_outcome(column, values, good, bad, codes=codes, is_real=lambda value: True)
    marks: Marks = dict.fromkeys(values, "aside")
    marks |= dict.fromkeys(outcome.favorable, "good")
    marks |= dict.fromkeys(outcome.unfavorable, "bad")
    if good and bad:
        is_plain = (v for v in outcome.neither if sense_of_event(v) and not sounds_undecided(v))
        return marks | dict.fromkeys(() if settings.get("preset") == HMDA else is_plain)
    vouched = not_missing_keys(settings.get("not_missing"))
    rest = outcome.unfavorable if good else outcome.favorable
    return marks | {v: None for v in rest if len(rest) > 1 and label_key(v) not in vouched}
