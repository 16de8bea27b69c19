"""Each value of a decision or a truth, marked as good, bad or set aside."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

from fairgap.core.errors import InputError, preview
from fairgap.core.settings import Settings
from fairgap.table import hmda
from fairgap.table.columns.labels import label_key
from fairgap.table.directions import Sense, sense_of_event
from fairgap.table.doubts.outcomes import sounds_undecided
from fairgap.table.options import HMDA
from fairgap.table.outcomes import read_outcome, spellings_of, yes_no_pair
from fairgap.table.proposals.glance import Values
from fairgap.table.table import Table
from fairgap.verbs.review.jobs import Job

Mark = Literal["good", "bad", "aside"]
Marks = dict[str, Mark | None]
# The keywords that name each role's good values, and its bad ones.
KEYWORDS = {"decision": ("favorable", "unfavorable"), "truth": ("truth_favorable",)}
BLANK_KEYWORDS = ("missing", "not_missing")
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
    def of(cls, table: Table, role: str, column: str, values: Values, job: Job) -> Self:
        """Marked as far as the words of the column and of its values go."""
        sense = sense_of_event(column)
        if role == "decision" and sense in (None, "either") and job.decision_is_harm:
            sense = "bad"
        elif role == "decision" and sense == "either" and job.name != "model":
            sense = "good"
        if sense == "bad" and _is_mostly_yes(values.rows or {}):
            # A harm seldom befalls most people: in `credit_risk`, 1 may be the good risks.
            marks: Marks = dict.fromkeys(values.rows or ())
        else:
            marks = _likely_marks(table, column, list(values.rows or ()), sense, job)
        is_harm = role == "decision" and (job.decision_is_harm or sense == "bad")
        return cls(role, column, values, marks, is_harm)

    def read_as(self, table: Table, settings: Settings) -> Self:
        """As the command would read the `settings`. A value that may be new since has no mark."""
        good, bad = self._sides_in(settings)
        aside, vouched = (self.own(settings, keyword) for keyword in BLANK_KEYWORDS)
        if not (good or bad):
            return self.with_answers(table, settings)
        spoken = {*map(label_key, [*aside, *vouched])}
        values = [value for value in self.marks if label_key(value) not in map(label_key, aside)]
        codes = table.codes.get(self.column)
        try:
            read = read_outcome(self.column, values, good, bad, codes=codes, is_real=bool)
        except InputError:
            return self.with_answers(table, settings)
        marks: Marks = dict.fromkeys(self.marks, "aside")
        marks |= dict.fromkeys(read.favorable, "good")
        marks |= dict.fromkeys(read.unfavorable, "bad")
        if good and bad:
            doubtful = [v for v in read.neither if sense_of_event(v) and not sounds_undecided(v)]
        else:
            rest = read.unfavorable if good else read.favorable
            doubtful = list(rest) if len(rest) > 1 else []
        if settings.get("preset") != HMDA:
            marks |= {value: None for value in doubtful if label_key(value) not in spoken}
        return replace(self, marks=marks, is_harm=not good).with_answers(table, settings)

    def with_answers(self, table: Table, settings: Settings) -> Self:
        """Mark just the values that the `settings` name. Last time's table alone may have one."""
        good, bad = self._sides_in(settings)
        aside, vouched = (self.own(settings, keyword) for keyword in BLANK_KEYWORDS)
        named: dict[Mark, list[str]] = {"good": good, "bad": bad, "aside": aside}
        named["good" if self.is_harm else "bad"] = [*(good if self.is_harm else bad), *vouched]
        marks, codes = dict(self.marks), table.codes.get(self.column)
        for mark, values in named.items():
            for value in values:
                is_twin = yes_no_pair([value]) and yes_no_pair(list(self.marks))
                absent = [] if is_twin or settings.get("preset") == HMDA else [value]
                marks |= dict.fromkeys(spellings_of(list(marks), value, codes) or absent, mark)
        return replace(self, marks=marks)

    def own(self, settings: Settings, keyword: str) -> list[str]:
        return list(values_under(settings, keyword, self.column).values())

    def _sides_in(self, settings: Settings) -> tuple[list[str], list[str]]:
        good, *bad = (settings.get(keyword, []) for keyword in KEYWORDS[self.role])
        return good, bad[0] if bad else []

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
            # The rest are bad. Where there are several, each is vouched for, so that none is asked.
            vouched = [f"{self.column}={value}" for value in bad] if len(bad) > 1 else []
            return {"truth_favorable": good, "missing": blank, "not_missing": vouched}
        if not (self.is_harm and bad) or "=" in self.column:
            # The rest are set aside. One that only last time's table has must be named so.
            absent = (v for v in self.having("aside") if v not in (self.values.rows or ()))
            blank = [f"{self.column}={value}" for value in absent]
            return {"favorable": good, "unfavorable": bad, "missing": blank}
        # Only a harm that is named alone is told as one, so the others are vouched for instead.
        vouched = [f"{self.column}={value}" for value in good] if len(good) > 1 else []
        return {"unfavorable": bad, "missing": blank, "not_missing": vouched}


def values_under(settings: Settings, keyword: str, column: str) -> dict[str, str]:
    """Each COL=VALUE of that column, with its value."""
    pairs = {text: text.partition("=") for text in settings.get(keyword, ())}
    key = label_key(column)
    return {
        text: value for text, (name, _, value) in pairs.items() if value and label_key(name) == key
    }


def _is_mostly_yes(rows: Mapping[str, int]) -> bool:
    pair = yes_no_pair(list(rows))
    yes = sum(size for value, size in rows.items() if pair and label_key(value) == pair[0])
    return 2 * yes > sum(rows.values())


def _likely_marks(
    table: Table, column: str, values: list[str], sense: Sense | None, job: Job
) -> Marks:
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
            # An offer that was declined was still made, and active staff were kept.
            marks[value] = None if sense_of_event(value) or job.decision_is_harm else "aside"
        elif pair and sense in _YES_NO:
            marks[value] = _YES_NO[sense][pair.index(keys[value])]
        else:
            marks[value] = _YES_NO.get(sense_of_event(value), (None,))[0]
    return marks
