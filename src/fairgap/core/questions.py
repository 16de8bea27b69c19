"""What only the owner of a table can say about it, and the error that asks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from fairgap.core.errors import InputError
from fairgap.core.findings import count


@dataclass(frozen=True)
class Answer:
    """One way to read the table, in words and as the words to add to the command line."""

    text: str
    flags: list[str]

    @property
    def keywords(self) -> dict[str, Any]:
        """The same flags for Python. Add a value to any that the call has for its keyword.

        >>> Answer("", ["--missing", "age=999", "--lower-is-better"]).keywords
        {'missing': 'age=999', 'lower_is_better': True}
        """
        return {
            keyword: (values[0] if len(values) == 1 else values or True)
            for keyword, values in values_by_keyword(self.flags).items()
        }


@dataclass(frozen=True)
class Question:
    """A doubt that the table cannot settle. `text` gives the evidence, and then asks."""

    code: str
    column: str
    text: str
    answers: list[Answer]


class LayoutInDoubt(InputError):
    """A file that reads only once a flag is given. `question` asks the same without naming one."""

    def __init__(self, message: str, question: Question) -> None:
        super().__init__(message)
        self.question = question

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.question)

    @classmethod
    def of(cls, cause: str, remedy: str, ask: str, answers: Mapping[str, list[str]]) -> Self:
        offered = [Answer(text, flags) for text, flags in answers.items()]
        return cls(f"{cause} {remedy}", Question("layout", "", f"{cause} {ask}", offered))


class OpenQuestions(InputError):
    """No result can be trusted until each of `questions` is answered."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self.questions = list(questions)
        super().__init__("\n".join(self.lines(as_call)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.questions,)

    def lines(self, spell: Callable[[Answer], str]) -> list[str]:
        """Every question with its answers. `spell` writes an answer as the user will type it."""
        one = len(self.questions) == 1
        lines = [
            f"{count(len(self.questions), 'question')} about the table must be answered first. "
            f"Add one answer{'' if one else ' to each'}, and run again."
        ]
        for number, question in enumerate(self.questions, start=1):
            lines += ["", f"{number}. {question.text}"]
            for answer in question.answers:
                lines += [f"   {answer.text}:", f"       {spell(answer)}"]
        return lines


def repeat_flag(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


def flag_each(flag: str, column: str, labels: Iterable[str]) -> list[str]:
    """The flag with COLUMN=LABEL, once for each label."""
    return repeat_flag(flag, (f"{column}={label}" for label in labels))


def values_by_keyword(flags: Sequence[str]) -> dict[str, list[str]]:
    """Command-line words, in which a flag has one value or none, sorted by keyword."""
    values: dict[str, list[str]] = {}
    for word in flags:
        if word.startswith("--") and word[2:].replace("-", "").isalpha():
            current = values.setdefault(word[2:].replace("-", "_"), [])
        else:
            current.append(word)
    return values


def as_call(answer: Answer) -> str:
    return ", ".join(f"{keyword}={value!r}" for keyword, value in answer.keywords.items())
