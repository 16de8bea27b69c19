"""Doubts about what the values of a decision, a target, a truth or a stage mean."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import count
from fairgap.core.questions import Answer, Question, flag_each, repeat_flag
from fairgap.core.words import listed, split_camel_case
from fairgap.table import hmda
from fairgap.table.columns.blanks import not_missing_keys
from fairgap.table.columns.labels import is_number, label_key
from fairgap.table.directions import names_only_a_benefit, sense_of_event
from fairgap.table.doubts.direction import truth_and_score_direction
from fairgap.table.doubts.doubt import Doubt, Ending
from fairgap.table.doubts.look import MOST_ROWS, Look
from fairgap.table.doubts.numeric import unvouched
from fairgap.table.funnels import has_dates
from fairgap.table.options import HMDA
from fairgap.table.outcomes import Outcome, read_outcome, yes_no_pair

NOT_RECORDED = Doubt("outcome_not_recorded", "In {column!r}, {value!r} was read as a blank.")
LETTER_FOR_YES = Doubt("letter_for_yes", "In {column!r}, {value!r} was read as the good outcome.")
WHICH_IS_GOOD = Doubt(
    "favorable_value",
    "{column!r} holds {values}. Which is good for the person?{several}",
    {"good": "{value} is good", "bad": "{value} is bad, and all else is good"},
)
TICKED = Doubt(
    "blank_outcome",
    "{column!r} holds only {values}, and is empty for {people}. If those are left out, everyone "
    "has the same outcome and no gap can show. What does an empty cell mean?",
    {"other": "It means {other!r}", "unknown": "The outcome is not known"},
)
UNDECIDED = Doubt(
    "undecided_cases",
    "{column!r} holds {values}, which may be cases that were never decided. Do they count?",
    {"aside": "No, set them aside", "counted": "Yes, {counted}"},
)
SURVEY_CODES = Doubt(
    "outcome_codes",
    "{column!r} holds {values}. Such codes often mean 'not asked' or 'no answer'. Do they count?",
    UNDECIDED.answers,
)
IN_ONE_TABLE = Doubt(
    "value_in_one_table",
    "{column!r} holds {value}, which the other table does not. What is it for the person?",
    {"bad": "It is bad", "good": "It is good", "aside": "Neither: set those people aside"},
)
MORTGAGE_ACTIONS = Doubt(
    "mortgage_actions",
    "{column!r} has the codes of US mortgage records, in which 1, 2 and 8 are approvals, 3 and 7 "
    "are denials, and the lender decided nothing in 4 to 6. Nothing was said about {values}. "
    "How should they be read?",
    {
        "preset": "With the usual settings for these records, their groups and controls too",
        "codes": "Approvals against denials, with the rest set aside",
        "counted": "As they are, {counted}",
    },
)

# More values than this are amounts or free text.
MOST_VALUES = 100
# A longer list of answers is no help, so the column is refused with its values.
MOST_ANSWERS = 8
# Narrower than a group's non-answers: 'Refused', 'None' and 'Not selected' are outcomes.
_NOT_RECORDED = re.compile(
    r"(?i)[-–—.*_]{1,3}|unk(nown)?|missing|undefined|unspecified|<na>|n\.a\.?|#n/a|#null!|#value!"
    r"|\\n|[(<\[](blank|null|missing|empty)[)>\]]|no data|do ?n[o'’]?t know"
    r"|not (available|applicable|recorded|reported|stated|specified|known)"
)
_UNDECIDED = re.compile(
    r"(?i)\b(withdr[ae]w\w*|pending|in (progress|process|review)|under review|on hold|awaiting"
    r"|incomplete\w*|cancell?ed|abandoned|no ?show|no (answer|response|decision)|undecided|tbd"
    r"|wait ?list\w*|deferred|ongoing|loan purchased|purchased loan|but not accepted"
    r"|(offer|candidate) declined|declined offer|scheduled)\b|^((still )?open|active|new|applied)$"
)
_NO = re.compile(r"(?i)(no|not|non|none)\b")
_SURVEY_CODE = re.compile(r"-\d+|7+|8+|9+|9+[678]")
SOUNDS_GOOD = re.compile(
    r"(?i)(1|y|t|yes|true|good)$|>|hire|approv|accept|admit|pass|grant|offer|select|promot|repaid"
)
_OPPOSITES = {"1": "0", "true": "false", "yes": "no", "y": "N"}
_OPPOSITES |= {"0": "1", "false": "true", "no": "yes", "n": "Y"}


@dataclass(frozen=True)
class OutcomeColumn:
    """An outcome's values with their people, from the most common down."""

    look: Look
    role: str
    name: str
    people: dict[str, int]
    blanks: int

    @property
    def sides(self) -> tuple[list[object], list[object]]:
        return self.look.roles.sides(self.role)

    def read(self, values: Collection[str]) -> Outcome | None:
        """How the user's flags sort these values, if they can."""
        codes = self.look.table.codes.get(self.name)
        try:
            return read_outcome(
                self.name, list(values), *self.sides, codes=codes, is_real=self._is_in_twin
            )
        except InputError:
            return None

    def _is_in_twin(self, value: object) -> bool:
        return label_key(value) in self.look.table.keys_in_twin(self.name)

    @cached_property
    def unnamed(self) -> list[str]:
        """The values that would join a side without the user's having spoken of them."""
        table, named = self.look.table, [value for side in self.sides for value in side]
        keys = {key for value in named for key in table.keys_of(self.name, value)}
        keys |= {*map(label_key, named), *not_missing_keys(table.not_missing)}
        return [] if all(self.sides) else [v for v in self.people if label_key(v) not in keys]

    @cached_property
    def markers(self) -> list[str]:
        signs = ("-", "–") if "+" in self.people else ()
        return [v for v in self.unnamed if _NOT_RECORDED.fullmatch(v) and v not in signs]

    @cached_property
    def not_in_twin(self) -> list[str]:
        """Unnamed values that the other period lacks: one outcome may have changed its name."""
        table = self.look.table
        if table.twin is None or not any(self.sides) or self.look.roles.options.preset == HMDA:
            return []
        if yes_no_pair(self.without(self.markers)):
            return []
        unnamed = self.unnamed
        if all(self.sides) and (outcome := self.read(self.people)):
            # With both sides named the rest is set aside, which is right for a withdrawal.
            unnamed = [value for value in outcome.neither if not sounds_undecided(value)]
        known = table.keys_in_twin(self.name) | {*map(label_key, self.markers)}
        return [value for value in unnamed if label_key(value) not in known]

    @cached_property
    def undecided(self) -> list[str]:
        values = list(filter(sounds_undecided, self.unnamed))
        values += [value for value in self.unclear if value not in values]
        return values if self.has_both_sides(values) else []

    @property
    def unclear(self) -> list[str]:
        """Values that say nothing of their side, where others, such as 'Rejected', plainly do."""
        unnamed = [value for value in self.unnamed if value not in self.markers]
        letters = {value: label_key(value) for value in self.people if len(value) == 1}
        # Beside D for denied or R for rejected, W is withdrawn and P pending. Grades have a B.
        keys = set(letters.values())
        if len(letters) == len(self.people) > 2 and keys & {"d", "r"} and "b" not in keys:
            return [value for value in unnamed if letters[value] in "wpi"]
        senses = {value: sense_of_event(value) for value in self.people}
        other_side = "good" if self.sides[1] else "bad"
        has_both = any(self.sides) or "good" in senses.values()
        if not (has_both and any(senses[value] == other_side for value in unnamed)):
            return []
        words = (value for value in unnamed if not (is_number(value) or _NO.match(value)))
        return [value for value in words if senses[value] is None]

    @cached_property
    def survey_codes(self) -> list[str]:
        codes = self.look.table.codes.get(self.name, {})
        keys = {value: label_key(codes.get(value, value)) for value in self.people}
        apart = _codes_apart(keys.values())
        values = [value for value in self.unnamed if keys[value] in apart]
        return values if self.has_both_sides(values) else []

    def without(self, values: Collection[str]) -> list[str]:
        return [value for value in self.people if value not in values]

    def has_both_sides(self, left_out: Collection[str]) -> bool:
        """Whether both outcomes remain without some values. If not, those are the other outcome."""
        rest = self.without(left_out)
        if outcome := self.read(rest):
            return bool(outcome.favorable and outcome.unfavorable)
        return len(set(map(label_key, rest))) > 1

    def describe(self, values: Iterable[str]) -> str:
        return listed([f"{preview([v])} ({self.people[v]:,})" for v in values], MOST_ANSWERS)

    def for_each(self, flag: str, values: Iterable[str]) -> list[str]:
        return flag_each(flag, self.name, values)

    @property
    def counted(self) -> str:
        """Where the values go that nobody named."""
        return f"counted as {'good' if self.sides[1] else 'bad'} for the person"


def sounds_undecided(value: str) -> bool:
    return bool(_UNDECIDED.search(re.sub(r"[-_]", " ", split_camel_case(value))))


def check_named_values(look: Look) -> None:
    """Refuse a mistyped value before any question: some would be asked only because of it."""
    for column in _outcome_columns(look):
        is_borrowed = column.role == "truth" and not as_list(look.roles.options.truth_favorable)
        # Where there is one value, an answer may yet give the blanks the other.
        if any(column.sides) and not is_borrowed and len(column.without(column.markers)) > 1:
            look.roles.outcome(look.table, column.role, look.whole(column.name)[0])


def outcome_values(look: Look) -> Iterator[Ending]:
    columns = list(_outcome_columns(look))
    actions = [column for column in columns if _holds_mortgage_actions(column)]
    for column in columns:
        if column in actions:
            yield from mortgage_actions(column)
            continue
        if _needs_naming(column, columns) and not _is_asked_as_direction(column):
            yield from which_is_good(column)
        yield from not_recorded(column)
        yield from ticked(column)
        yield from in_one_table(column)
        for doubt, values in ((UNDECIDED, column.undecided), (SURVEY_CODES, column.survey_codes)):
            yield from uncounted(column, doubt, [v for v in values if v not in column.not_in_twin])


def not_recorded(column: OutcomeColumn) -> Iterator[Ending]:
    for value in column.markers if column.has_both_sides(column.markers) else ():
        yield NOT_RECORDED.settle(column.name, column.for_each("--missing", [value]), value=value)


def which_is_good(column: OutcomeColumn) -> Iterator[Ending]:
    values = column.without([*column.markers, *column.undecided, *column.survey_codes])
    values = list({label_key(value): value for value in reversed(values)}.values())[::-1]
    letters = {label_key(value): value for value in values}
    if set(letters) == {"y", "n"} and _is_plainly_good(column):
        flags, undo = ([_favorable_flag(column), letters[letter]] for letter in "yn")
        yield LETTER_FOR_YES.settle(column.name, flags, value=letters["y"], undo=undo)
    elif 0 < len(values) <= MOST_ANSWERS:
        several = " If several are, add the answer for each." if len(values) > 2 else ""
        question = WHICH_IS_GOOD.ask(
            column.name, {}, values=column.describe(values), several=several
        )
        question.answers.extend(_naming_answers(column, values))
        yield question


def ticked(column: OutcomeColumn) -> Iterator[Question]:
    values, name = column.without(column.markers), column.name
    empty = column.blanks + sum(column.people[marker] for marker in column.markers)
    if not (empty and values) or column.has_both_sides(column.markers) or _is_explained(column):
        return
    other = _other_outcome(column, values)
    spellings = [*([""] if column.blanks else []), *column.markers]
    flags = {
        "other": repeat_flag("--recode", (f"{name}={other} where {name}={v}" for v in spellings))
    }
    # The other verbs have nothing to say about one outcome.
    if column.look.purpose.verb in ("audit", "monitor", "audit_model"):
        flags["unknown"] = [*column.for_each("--missing", column.markers), "--as-is", name]
    people = count(empty, "person", "people") + (
        f" (or has {preview(column.markers)})" * bool(column.markers)
    )
    yield TICKED.ask(name, flags, values=column.describe(values), people=people, other=other)


def in_one_table(column: OutcomeColumn) -> Iterator[Question]:
    table, (good, bad) = column.look.table, column.sides
    flag, borrowed = _favorable_flag(column), []
    if flag == "--truth-favorable" and not as_list(column.look.roles.options.truth_favorable):
        # That flag ends the truth's use of the decision's values.
        borrowed = [str(value) for value in good if table.ever_holds(column.name, value)]
    for value in column.not_in_twin:
        with_the_rest = column.for_each("--not-missing", [value])
        flags = {
            "bad": ["--unfavorable", value] if bad else with_the_rest,
            "good": repeat_flag(flag, [*borrowed, value]) if good else with_the_rest,
            "aside": column.for_each("--missing", [value]),
        }
        yield IN_ONE_TABLE.ask(column.name, flags, value=column.describe([value]))


def uncounted(column: OutcomeColumn, doubt: Doubt, values: list[str]) -> Iterator[Question]:
    if not values:
        return
    aside = column.for_each("--missing", values)
    rest = [value for value in column.unnamed if value not in values]
    # Naming the other side is better where it is free: the report then lists what was set aside.
    is_alone = not (column.undecided and column.survey_codes) and column.look.table.twin is None
    if column.role in ("decision", "target") and column.sides[0] and is_alone:
        outcome = column.read(column.people)
        rest = [value for value in rest if outcome and value in outcome.unfavorable]
        aside = repeat_flag("--unfavorable", rest) if 0 < len(rest) <= MOST_ANSWERS else aside
    flags = {"aside": aside, "counted": column.for_each("--not-missing", values)}
    counted = column.counted if any(column.sides) else "counted against the value that you name"
    yield doubt.ask(column.name, flags, values=column.describe(values), counted=counted)


def mortgage_actions(column: OutcomeColumn) -> Iterator[Question]:
    good, bad = ({*map(label_key, side)} for side in column.sides)
    approvals, denials = (
        [value for value in sorted(column.unnamed) if label_key(value) in side]
        for side in (hmda.FAVORABLE, hmda.UNFAVORABLE)
    )
    # The codes that nobody named join the other side, which is right only for that side's own.
    rightly_read = denials if good else approvals if bad else []
    if not (misread := sorted(set(column.unnamed) - set(rightly_read))):
        return
    flags = {}
    look, given = column.look, column.look.purpose.given
    is_valid = set(map(label_key, column.people)) <= hmda.VALID
    if is_valid and hmda.suits(look.table, look.purpose.verb) and not given.get("preset"):
        flags["preset"] = ["--preset", HMDA]
    # An absent side is named too, or the rest would not be set aside.
    flags["codes"] = [
        *repeat_flag("--favorable", approvals or ([] if good else hmda.FAVORABLE[:1])),
        *repeat_flag("--unfavorable", denials or ([] if bad else hmda.UNFAVORABLE[:1])),
    ]
    if good or bad:
        flags["counted"] = ["--as-is", column.name]
    values = column.describe(misread)
    yield MORTGAGE_ACTIONS.ask(column.name, flags, values=values, counted=column.counted)


def codes_in_ranges(look: Look) -> Iterator[Question]:
    """A range such as 3.. puts a code such as -9 on a side, like any other number."""
    for name, table in look.roles.uncut.items():
        cells = table.head(MOST_ROWS, [name]).to_series()
        people = dict(table.labels(cells).alias("label").drop_nulls().value_counts().rows())
        apart = _codes_apart([*map(label_key, people)]) if len(people) <= MOST_VALUES else ()
        # A mark of 8 or 9 may well stand above a gap in the scale.
        codes = sorted(value for value in people if label_key(value) in apart and len(value) > 1)
        if codes := unvouched(replace(look, table=table), name, codes):
            flags = {"aside": "--missing", "counted": "--not-missing"}
            answers = {answer: flag_each(flag, name, codes) for answer, flag in flags.items()}
            yield SURVEY_CODES.ask(name, answers, values=preview(codes), counted="as numbers")


DETECTORS = (outcome_values, codes_in_ranges)


def _outcome_columns(look: Look) -> Iterator[OutcomeColumn]:
    # With --out-of, a stage holds numbers of people.
    are_outcomes = not (look.purpose.given.get("out_of") or has_dates(look.table, look.roles))
    stages = ("stage",) if are_outcomes else ()
    for role in ("decision", "target", *stages, "truth"):
        for name in look.roles.columns(role):
            if name in look.roles.were_numbers or name not in look.columns:
                continue
            if look.cells[name].n_unique() > MOST_VALUES:
                continue
            if look.is_whole or role in ("decision", "truth"):
                tally = look.tally(name)
            else:
                tally = Counter(dict(look.table.labels(look.whole(name)[0]).value_counts().rows()))
            ordered = sorted(tally, key=lambda value: (-tally[value], value or ""))
            people = {value: tally[value] for value in ordered if value is not None}
            column = OutcomeColumn(look, role, name, people, tally[None])
            if people and not _may_be_amounts(column):
                yield column


def _may_be_amounts(column: OutcomeColumn) -> bool:
    """A score may estimate a number, such as a cost."""
    roles, given = column.look.roles, column.look.purpose.given
    if column.role != "truth" or roles.decision or not roles.score or any(column.sides):
        return False
    keys = list(map(label_key, column.people))
    is_many = len(keys) > MOST_ANSWERS or any("." in key for key in keys)
    is_measured = given.get("measure") or given.get("require")
    return all(map(is_number, keys)) and not yes_no_pair(keys) and bool(is_many or is_measured)


def _holds_mortgage_actions(column: OutcomeColumn) -> bool:
    """Unless the user named other codes than the usual ones, and so asks something else."""
    return (
        column.role in ("decision", "target")
        and hmda.is_action(column.look.table, column.name, column.people)
        and hmda.agrees_with(*column.sides)
    )


def _needs_naming(column: OutcomeColumn, columns: list[OutcomeColumn]) -> bool:
    """The values named for a decision or a stage are those of the truth and of every stage."""
    roles, keys = column.look.roles, set(map(label_key, column.people))
    decisions = [other for other in columns if other.role != "truth"]
    earlier = columns[: columns.index(column)]
    if any(column.sides):
        # Any other value that does not fit was mistyped, and is refused.
        is_borrowed = column.role == "truth" and not as_list(roles.options.truth_favorable)
        fits = [other.read(other.people) for other in decisions]
        is_known = any(column.look.table.is_declared(column.name, v) for v in column.sides[0])
        return (
            is_borrowed
            and bool(fits and all(fits))
            and not (is_known or column.read(column.people))
            and not _is_elsewhere(column)
        )
    if all(other.read(other.people) for other in (column, *decisions)):
        return False
    asked = [other for other in earlier if _needs_naming(other, columns)]
    return not any(_share_values(keys, other) for other in asked)


def _is_asked_as_direction(column: OutcomeColumn) -> bool:
    endings = truth_and_score_direction(column.look) if column.role == "truth" else ()
    return any(ending.column == column.name for ending in endings)


def _share_values(keys: set[str], other: OutcomeColumn) -> bool:
    """Whether any answer about the `other` column names one of these values too."""
    doubtful = [*other.markers, *other.undecided, *other.survey_codes]
    return set(map(label_key, other.without(doubtful))) <= keys


def _is_elsewhere(column: OutcomeColumn) -> bool:
    """Whether a value that these rows lack is among the rows that were not selected."""
    named = [value for side in column.sides for value in side]
    table = column.look.table
    return bool(column.look.roles.where) and any(table.ever_holds(column.name, v) for v in named)


def _is_plainly_good(column: OutcomeColumn) -> bool:
    """A favourable value holds for every stage, so each must be named so."""
    roles = column.look.roles
    names = roles.columns("stage") or (column.name,)
    is_good = roles.sense(column.role, column.name) == "good"
    return is_good and all(map(names_only_a_benefit, names))


def _favorable_flag(column: OutcomeColumn) -> str:
    roles = column.look.roles
    has_decision = roles.decision or roles.columns("stage")
    is_second = has_decision or column.look.purpose.verb == "audit_model"
    return "--truth-favorable" if column.role == "truth" and is_second else "--favorable"


def _naming_answers(column: OutcomeColumn, values: list[str]) -> Iterator[Answer]:
    roles = column.look.roles
    is_harm = roles.sense(column.role, column.name) == "bad"
    good = _favorable_flag(column)
    has_own_flag = good == "--truth-favorable"
    values = sorted(values, key=lambda v: (_sounds_bad(v), bool(SOUNDS_GOOD.match(v)) == is_harm))
    if column.role == "stage":
        values = [value for value in values if not _sounds_bad(value)] or values
    choices = [("good", good, value) for value in values]
    # A harm that is named for one column would be looked for in the others.
    if column.role != "stage" and not has_own_flag and not (roles.decision and roles.truth):
        if is_harm and (len(values) == 1 or SOUNDS_GOOD.match(values[-1])):
            choices.insert(0, ("bad", "--unfavorable", values[-1]))
        elif len(values) == 1 or (len(values) > 2 and _sounds_bad(values[-1])):
            choices.append(("bad", "--unfavorable", values[-1]))
    for side, flag, value in choices:
        yield Answer(WHICH_IS_GOOD.answers[side].format(value=preview([value])), [flag, value])


def _sounds_bad(value: str) -> bool:
    return sense_of_event(value) == "bad"


def _is_explained(column: OutcomeColumn) -> bool:
    """Whether one outcome beside blanks has a plainer cause than a box that was left unticked."""
    look, name = column.look, column.name
    if any(column.sides) and not column.read(column.without(column.markers)):
        return True
    if look.roles.where:
        everywhere = look.table.labels(look.table.distinct(name)).drop_nulls()
        if set(everywhere) - set(column.people):
            return True
    stages = look.roles.columns("stage")
    if column.role != "stage" or column.markers or name == stages[0]:
        return False
    # Those who failed the stage before have no decision at this one.
    before = look.cells[stages[stages.index(name) - 1]]
    passed = look.roles.outcome(look.table, "stage", before).code(look.table.labels(before)) == 1
    return not look.labels(name).filter(passed).has_nulls()


def _other_outcome(column: OutcomeColumn, values: list[str]) -> str:
    outcome = column.read(values)
    absent = column.sides[bool(outcome.favorable)] if outcome else []
    if yes_no_pair(values) or not absent:
        return _OPPOSITES.get(label_key(values[0]), "no")
    return str(absent[0])


def _codes_apart(keys: Collection[str]) -> set[str]:
    """The likes of -9 and 99 that do not continue the column's scale.

    >>> sorted(_codes_apart(["1", "2", "-1", "9"])), _codes_apart(["6", "7", "8"])
    (['-1', '9'], set())
    """
    numbers = sorted(int(key) for key in keys if re.fullmatch(r"-?\d{1,9}", key))
    scale = [number for number in numbers if not _SURVEY_CODE.fullmatch(str(number))]
    # A scale may be centred on zero, as from -2 to 2.
    if not scale or (numbers[-1] > 1 and numbers == [-number for number in reversed(numbers)]):
        return set()
    for number in numbers:
        if number == max(scale) + 1:
            scale.append(number)
    return {str(number) for number in numbers if not 0 <= number <= max(scale)}
