"""Doubts about which way is good for the person.

A decision, its truth and a score are judged together, since the answer about one turns another.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairgap.core.arguments import as_list
from fairgap.core.errors import preview
from fairgap.core.questions import Question, repeat_flag
from fairgap.table.columns.labels import label_key
from fairgap.table.directions import is_placeholder
from fairgap.table.doubts.doubt import Doubt, Ending
from fairgap.table.doubts.look import Look
from fairgap.table.groups import read_groups
from fairgap.table.outcomes import Outcome, yes_no_pair

EVENT = Doubt(
    "outcome_direction",
    "{column!r} {holds} {yes_people:,} of {people:,} people, and {evidence}. Is that good or bad "
    "for them?",
    {"bad": "It is bad for them", "good": "It is good for them"},
)
STAGES = Doubt(
    "stage_direction",
    "A stage is passed with {yes!r}, but {names} sounds like something that people would rather "
    "avoid. Is {yes!r} there good or bad for them?",
    {"bad": "It is bad: they pass with {no!r}", "good": "It is good: they pass with {yes!r}"},
)
TRUTH = Doubt(
    "truth_direction",
    "{column!r} is {yes!r} for {yes_people:,} of {people:,} people, and {evidence}. Is that a good "
    "or a bad result for them?",
    {
        "bad": "It is a bad result",
        "good": "It is a good result",
        "predicted": "It is a bad result, and what the model predicts",
    },
)
SCORE = Doubt(
    "score_direction",
    "{evidence}. Is a lower or a higher {column!r} better for the person?",
    {"bad": "Lower is better, as for a price or a risk", "good": "Higher is better"},
)
SCORE_FITS_TRUTH = Doubt(
    "score_follows_truth",
    "A higher {column!r} was taken to be better, since it goes with a good {truth!r}.",
)
OPPOSITE_SCORE = Doubt(
    "opposite_scores",
    "{column!r} runs the opposite way to {first!r} against {truth!r}. If it is on a reversed "
    "scale, reverse it in the table. Should it be judged as it stands?",
    {"as_is": "Judge it as it stands"},
)
_SOUNDS_BAD = "its name suggests something that people would rather avoid"
_EITHER = "the result turns on what it means, but its name could go either way"

# These read as yes and no, but have no default: which is good is asked as for any other words.
_LETTERS = (("y", "n"), ("t", "f"))

# An unrelated score passes this many standard errors, either way, in one table of a thousand.
CLEAR_ERRORS = 3.3
# In a long table, an AUC nearer to a half than this is clear, but says nothing of the scale.
LEAST_AUC_MARGIN = 0.05
# These verbs recommend a rule, which would favour the other people if the direction turned.
_REMEDIES = ("fit", "compare", "alternatives")
# The size of a difference in these measures is the same whichever way is good.
_SYMMETRIC = re.compile(r"(selection_rate|adverse_rate|mean_score|median_score)\.difference<=")
_RATIO_FLOOR = re.compile(r"(?:selection|adverse)_rate\.ratio>=(\d*\.?\d+)")
# The requirements that do not read a role.
_BLIND_TO = {
    "decision": r"\w+_score|auc|calibration|mean_|base_",
    "truth": r"\w+_score|selection|adverse|mean_",
    "score": r"\w+_rate|precision|accuracy|equalized|mean_absolute",
}


def event_direction(look: Look) -> Iterator[Question]:
    """A decision or a target whose yes may be a harm."""
    role = "target" if look.roles.target else "decision"
    evidence = _doubt_about_event(look, role)
    if not (evidence and (event := _YesNo.of(look, look.roles.column(role)))):
        return
    flags = {"bad": ["--unfavorable", event.yes], "good": ["--favorable", event.yes]}
    holds = f"is {event.yes!r} for"
    if look.roles.options.out_of:
        flags, holds = {"bad": ["--lower-is-better"], "good": ["--higher-is-better"]}, "counts"
        if look.roles.score:
            # Both switches then speak of the score.
            flags = {"good": ["--as-is", event.column]}
    yield EVENT.ask(event.column, flags, holds=holds, evidence=evidence, **event.facts)


def stage_direction(look: Look) -> Iterator[Question]:
    """One flag turns every stage, so a harm among benefits has its cells swapped."""
    roles, stages = look.roles, look.roles.columns("stage")
    names = [name for name in stages if roles.open_sense("stage", name) == "bad"]
    if not (harms := list(filter(None, (_YesNo.of(look, name) for name in names)))):
        return
    first, bad = harms[0], ["--unfavorable", harms[0].yes]
    good = ["--favorable", first.yes]
    if len(harms) < len(stages):
        bad = [*(word for harm in harms for word in harm.swapped), *good]
    yield STAGES.ask(first.column, {"bad": bad, "good": good}, names=preview(names), **first.facts)


def truth_and_score_direction(look: Look) -> Iterator[Ending]:
    truth, score = _Truth.of(look), _Score.of(look)
    if truth and score:
        yield from _against_truth(look, truth, score)
    elif truth and truth.doubt:
        yield truth.ask(look, truth.doubt)
    elif score and score.doubt:
        yield score.ask(score.doubt)
    elif score and not score.is_stated and _follows_unnamed_truth(look, score.column):
        yield score.ask(f"{score.column!r} clearly goes with {look.roles.truth!r}")


DETECTORS = (event_direction, stage_direction, truth_and_score_direction)


@dataclass(frozen=True)
class _YesNo:
    """A column of yes and no, in its own spellings."""

    column: str
    yes: str
    no: str
    yes_people: int
    people: int

    @classmethod
    def of(cls, look: Look, column: str | None, letters: bool = False) -> "_YesNo | None":
        if column is None or column not in look.columns:
            return None
        tally = {label: size for label, size in look.tally(column).items() if label is not None}
        spelt = {label_key(label): label for label in tally}
        lettered = (pair for pair in _LETTERS if letters and set(spelt) <= set(pair))
        if not (tally and (pair := yes_no_pair(list(tally)) or next(lettered, None))):
            return None
        yes_people = sum(size for label, size in tally.items() if label_key(label) == pair[0])
        yes, no = (spelt.get(key, key) for key in pair)
        return cls(column, yes, no, yes_people, sum(tally.values()))

    @property
    def facts(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "column"}

    @property
    def swapped(self) -> list[str]:
        sides = ((self.yes, self.no), (self.no, self.yes))
        rules = (f"{self.column}={new} where {self.column}={old}" for old, new in sides)
        return repeat_flag("--recode", rules)


@dataclass(frozen=True)
class _Truth:
    """A truth's likeliest reading, which is in `doubt` if the name objects."""

    column: str
    yes_no: _YesNo | None = None
    is_yes_good: bool = True
    doubt: str = ""
    # Whether only the default, and neither the user nor the name, says which way is good.
    is_assumed: bool = False

    @classmethod
    def of(cls, look: Look) -> "_Truth | None":
        roles, column = look.roles, look.roles.truth
        if column is None or column not in look.columns:
            return None
        has_decision, has_sides = (
            roles.decision or roles.columns("stage"),
            any(roles.sides("truth")),
        )
        is_stated = as_list(roles.options.truth_favorable) if has_decision else has_sides
        yes_no = _YesNo.of(look, column, has_sides or _is_lettered(look, roles.decision))
        if is_stated or yes_no is None:
            return cls(column) if has_sides and roles.score else None
        is_read_good = not has_sides or bool(
            (_coded(look, "truth", column) == _holds(look, column, yes_no.yes)).any()
        )
        is_yes_good, doubt = _likeliest_truth(look, column, yes_no.yes, is_read_good)
        is_assumed = roles.sense("truth", column) not in ("good", "bad")
        return cls(column, yes_no, is_yes_good, doubt, is_assumed)

    def good(self, look: Look) -> np.ndarray:
        """The rows, coded by this reading."""
        if self.yes_no is None:
            return _coded(look, "truth", self.column)
        is_yes = _holds(look, self.column, self.yes_no.yes)
        return is_yes if self.is_yes_good else 1 - is_yes

    def ask(self, look: Look, evidence: str, rank: float = 0) -> Question:
        """An answer under which a score with this `rank` would run backwards vouches for it."""
        assert self.yes_no is not None
        sides = {"good": self.yes_no.yes, "bad": self.yes_no.no}
        order = ("good", "bad") if self.is_yes_good else ("bad", "good")
        flags = {answer: ["--truth-favorable", sides[answer]] for answer in order}
        if rank > 0:
            flags[order[1]].append("--higher-is-better")
        if look.purpose.verb == "audit_model":
            flags = {"predicted": ["--favorable", self.yes_no.no], **flags}
        return TRUTH.ask(self.column, flags, evidence=evidence, **self.yes_no.facts)


@dataclass(frozen=True)
class _Score:
    column: str
    is_stated: bool
    doubt: str

    @classmethod
    def of(cls, look: Look) -> "_Score | None":
        roles, column = look.roles, look.roles.score
        # A model learns from its target which way a score runs.
        if column is None or column not in look.columns or roles.target:
            return None
        sense, doubt = roles.open_sense("score", column), ""
        if sense == "bad" or (sense == "either" and _turns_result(look, "score")):
            doubt = f"{column!r} is the score, and {_SOUNDS_BAD if sense == 'bad' else _EITHER}"
        return cls(column, roles.options.lower_is_better or roles.options.higher_is_better, doubt)

    def ask(self, evidence: str) -> Question:
        flags = {"bad": ["--lower-is-better"], "good": ["--higher-is-better"]}
        return SCORE.ask(self.column, flags, evidence=evidence)


def _against_truth(look: Look, truth: _Truth, score: _Score) -> Iterator[Ending]:
    """A score that clearly runs backwards shows that it, or else its truth, is misread."""
    names = [name for name in look.roles.columns("score") if name in look.columns]
    is_good = truth.good(look)
    ranks = {name: _clear_rank(look, look.numbers(name), is_good) for name in names}
    first = next((name for name in names if ranks[name]), score.column)
    rank, is_firm = ranks[first], not (truth.doubt or truth.is_assumed)
    for name in (name for name in names if ranks[name] * rank < 0):
        flags = {"as_is": ["--as-is", name]}
        yield OPPOSITE_SCORE.ask(name, flags, first=first, truth=truth.column)
    if rank > 0 and is_firm and look.roles.open_sense("score", score.column) in ("bad", "either"):
        yield SCORE_FITS_TRUTH.settle(score.column, ["--higher-is-better"], truth=truth.column)
        return
    is_backwards = (-rank if look.roles.options.lower_is_better else rank) < 0
    asks_score = not score.is_stated and bool(is_backwards or score.doubt)
    if truth.doubt or (truth.is_assumed and (is_backwards or (asks_score and rank))):
        side = "higher" if (rank > 0) == truth.is_yes_good else "lower"
        evidence = truth.doubt or f"they tend to have a {side} {first!r}"
        yield truth.ask(look, evidence, 0 if asks_score or score.is_stated else rank)
    if asks_score and is_backwards:
        good = "good for them"
        if truth.yes_no:
            good = repr(truth.yes_no.yes if truth.is_yes_good else truth.yes_no.no)
        yield score.ask(
            f"People whose {truth.column!r} is {good} have a lower {first!r} than the others "
            f"{0.5 - rank:.0%} of the time"
        )
    elif asks_score:
        yield score.ask(score.doubt)


def _doubt_about_event(look: Look, role: str) -> str:
    column = look.roles.column(role)
    sense = look.roles.open_sense(role, column) if column else None
    # Local Law 144 is about selection for a job.
    if sense == "either" and look.purpose.given.get("preset") != "ll144":
        is_open = _turns_result(look, role) and not _passes_both_ways(look, role)
        return _EITHER if is_open else ""
    return _SOUNDS_BAD if sense == "bad" else ""


def _likeliest_truth(look: Look, column: str, yes: str, is_read_good: bool) -> tuple[bool, str]:
    """Whether yes is good, and the reason to ask. A truth takes the values of the decision."""
    roles, sense = look.roles, look.roles.sense("truth", column)
    is_unnamed = not any(roles.sides("decision")) and _is_lettered(look, roles.decision)
    may_turn = is_unnamed or any(event_direction(look)) or any(stage_direction(look))
    if sense == "bad":
        return False, _SOUNDS_BAD if is_read_good or may_turn else ""
    if is_read_good and not may_turn:
        return True, _EITHER if sense == "either" and _turns_result(look, "truth") else ""
    follows = f"that {'may' if may_turn else 'would'} be read as a harm, like a yes in the decision"
    if sense == "good" or is_unnamed or roles.decision is None:
        return True, follows
    # Under the turned reading, the favoured should be the people who have no yes.
    favoured = _coded(look, "decision", roles.decision)
    rank = _clear_rank(look, 1 - favoured if may_turn else favoured, 1 - _holds(look, column, yes))
    agrees = rank > 0 or (rank == 0 and is_placeholder(column))
    return not agrees, "" if agrees else follows


def _follows_unnamed_truth(look: Look, score: str) -> bool:
    """The answer about which of a truth's values is good might leave the score backwards."""
    truth = look.roles.truth
    if truth is None or truth not in look.columns or any(look.roles.sides("truth")):
        return False
    values = look.labels(truth).drop_nulls().unique()
    if len(values) != 2 or yes_no_pair(list(values)):
        return False
    return bool(_clear_rank(look, look.numbers(score), _holds(look, truth, values[0])))


def _is_lettered(look: Look, column: str | None) -> bool:
    return bool(_YesNo.of(look, column, letters=True)) and not _YesNo.of(look, column)


def _turns_result(look: Look, role: str) -> bool:
    """Whether a pass or a remedy rests on the direction of the column in this role."""
    given = look.purpose.given
    if look.purpose.verb in _REMEDIES or given.get("pairs") or given.get("preset") == "ll144":
        return True
    return any(
        not (_SYMMETRIC.match(text) or re.match(_BLIND_TO[role], text))
        for text in _requirements(look)
    )


def _passes_both_ways(look: Look, role: str) -> bool:
    """Whether a plain audit's groups are so alike that yes and no would both meet its ratios."""
    roles, given, event = look.roles, look.purpose.given, _YesNo.of(look, look.roles.column(role))
    floors = list(map(_RATIO_FLOOR.fullmatch, _requirements(look)))
    is_plain = look.purpose.verb == "audit" and look.is_whole and len(roles.sensitive) == 1
    is_plain &= not (roles.weight or roles.cluster or roles.proxies or roles.by)
    if not (event and is_plain and all(floors)) or "confidence" in given:
        return False
    [named], is_yes = roles.sensitive, _coded(look, role, event.column)
    codes = read_groups(look.table, look.cells[named.column], named.reference).codes
    if (codes < 0).any() or np.isnan(is_yes).any():
        return False
    # Two more of each outcome keep a small or unanimous group from seeming certain.
    people = np.bincount(codes, look.people) + 4
    rate = (np.bincount(codes, look.people * is_yes) + 2) / people
    reach = CLEAR_ERRORS * np.sqrt(rate * (1 - rate) / people)
    least = min((side - reach).min() / (side + reach).max() for side in (rate, 1 - rate))
    return all(least >= float(floor[1]) for floor in floors if floor)


def _requirements(look: Look) -> list[str]:
    required = as_list(look.purpose.given.get("require"))
    return ["".join(str(text).lower().split()) for text in required]


def _coded(look: Look, role: str, column: str) -> np.ndarray:
    """1 where the outcome is favourable as it is now read, and 0 where it is not."""
    return look.roles.outcome(look.table, role, look.cells[column]).code(look.labels(column))


def _holds(look: Look, column: str, value: str) -> np.ndarray:
    """1 for any spelling of the value, 0 for another value, and NaN for a blank."""
    labels = look.labels(column)
    spellings = set(labels.drop_nulls().unique())
    same = {text for text in spellings if label_key(text) == label_key(value)}
    return Outcome(column, tuple(same), tuple(spellings - same)).code(labels)


def _clear_rank(look: Look, scores: np.ndarray, good: np.ndarray) -> float:
    """The AUC less a half, or 0 unless that is clear by Mann and Whitney's test."""
    rows = pl.DataFrame({"score": scores, "good": look.people * good})
    rows = rows.with_columns(bad=look.people * (1 - good)).drop_nans()
    goods, bads = rows.group_by("score").sum().sort("score").drop("score").to_numpy().T
    if not (pairs := goods.sum() * bads.sum()):
        return 0
    rank = float(goods @ (np.cumsum(bads) - bads / 2) / pairs - 0.5)
    error = np.sqrt((goods.sum() + bads.sum() + 1) / (12 * pairs))
    return rank if abs(rank) > max(CLEAR_ERRORS * error, LEAST_AUC_MARGIN) else 0
