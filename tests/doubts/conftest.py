import shlex
from dataclasses import dataclass

import polars as pl
import pytest

from fairgap.cli import app


@pytest.fixture
def saved(tmp_path):
    """Write columns as a CSV file."""

    def save(columns, name="table.csv"):
        pl.DataFrame(columns, strict=False).write_csv(tmp_path / name)
        return tmp_path / name

    return save


@dataclass
class Asked:
    question: object
    # The run that follows each answer, in their order.
    runs: list


@pytest.fixture
def ask(cli, monkeypatch):
    """Run a command that must ask, and then once with each answer, pasted as it was printed.

    The other questions get their first answers, and that one more run must be enough.
    """
    raised, show = [], app._print_questions
    monkeypatch.setattr(app, "_print_questions", lambda error: (raised.append(error), show(error)))

    def run(*arguments):
        first = cli(*arguments)
        assert (first.status, first.out) == (2, "")
        assert raised, first.err
        questions = raised.pop().questions
        printed = iter(line for line in first.err.splitlines() if line.startswith(" " * 7))
        pasted = [[shlex.split(next(printed)) for _ in asked.answers] for asked in questions]
        by_code = {}
        for question, answers in zip(questions, pasted, strict=True):
            others = [word for other in pasted if other is not answers for word in other[0]]
            runs = [cli(*arguments, *others, *answer) for answer in answers]
            for answer, after in zip(answers, runs, strict=True):
                assert after.status in (0, 1, 3), f"{answer}: {after.err}"
            by_code[question.code] = Asked(question, runs)
        return by_code

    return run
