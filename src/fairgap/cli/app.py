"""The `fairgap` command: its verbs, and how it ends."""

import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from fairgap.cli.output import discard_output, has_reader_left
from fairgap.core.errors import InputError, preview
from fairgap.core.passwords import without_password
from fairgap.core.proposals import RolesProposed
from fairgap.core.questions import OpenQuestions
from fairgap.document.text import printable
from fairgap.version import __version__

BAD_INPUT = 2
UNEXPECTED = 70
INTERRUPTED = 130
READER_LEFT = 141
_LONGEST_MESSAGE = 2_000
# Each verb, under the question that it answers.
VERBS = {
    "open": "No terminal? Do a whole review in your browser, on this computer.",
    "demo": "What can fairgap do? Audit a generated table, and see how dropping rows misleads.",
    "review": "Do we lend, hire or pay fairly? Run a whole review, for one short document.",
    "audit": "Does a group fare worse? Measure the gaps, keeping every row.",
    "explain": "Why is there a gap? Adjust it for other factors, and list the cases to review.",
    "pay": "What is the pay gap, and what would it cost to close?",
    "scan": "Where does the gap arise? Search for the products, places or people behind it.",
    "monitor": "When did the gap change? Follow it over time, and raise an alert.",
    "proxy": "Nobody's race is recorded? Estimate it from names and areas, for an audit.",
    "alternatives": "Does another score or cut-off do as well with less disparity?",
    "fit": "Can a model be fairer? Train one that keeps the gap within a bound.",
    "predict": "What does that model decide, and why? Add its decisions to a table.",
    "impute": "What might the blanks hold? Fill them.",
    "compare": "Which treatment of blanks is best? Compare their accuracy and fairness.",
}

app = App(
    name="fairgap",
    help="Fairness audits and fair models for data with holes.",
    version=__version__,
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for order, (verb, summary) in enumerate(VERBS.items()):
    module = verb if verb in ("open", "demo") else "verbs"
    app.command(f"fairgap.cli.{module}:{verb}", name=verb, help=summary, sort_key=order)


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status. Only a verdict gives 1 or 3."""
    try:
        if arguments and _is_table(arguments[0]):
            arguments = ["audit", *arguments]
        if arguments and arguments[0] in VERBS:
            # The verb's own help, with its example, takes the place of its line in the list.
            app[arguments[0]].help = None
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _print_error(f"warning: {message}")
            return app(list(arguments), exit_on_error=False, print_error=False) or 0
    except UnusedCliTokensError as error:
        _print_error(
            f"Too many arguments: {preview(map(without_password, error.unused_tokens or []))}. "
            "Check the spelling of the "
            "flags, and quote a pattern of files or a value with spaces."
        )
        return BAD_INPUT
    except OpenQuestions as error:
        _print_questions(error)
        return BAD_INPUT
    except RolesProposed as error:
        _print_proposals(error, arguments[1:])
        return BAD_INPUT
    except (InputError, CycloptsError, OSError, SystemExit) as error:
        if has_reader_left(error):
            discard_output()
            return READER_LEFT
        _print_error(str(error))
        return BAD_INPUT
    except MemoryError:
        _print_error(
            "ran out of memory, so there is no result. Use fewer rows, columns or levels, or a "
            "machine with more memory."
        )
        return BAD_INPUT
    except KeyboardInterrupt:
        _print_error("interrupted")
        return INTERRUPTED
    except BaseException as error:  # A panic in Polars is no Exception.
        if os.environ.get("FAIRGAP_DEBUG"):
            traceback.print_exc()
        _print_error(
            f"unexpected {type(error).__name__}: {str(error)[:200]}. This is a fault in fairgap "
            f"{__version__}, and no verdict. To report it, run the command again with "
            "FAIRGAP_DEBUG=1 and send its output to the maintainers."
        )
        return UNEXPECTED


def _is_table(word: str) -> bool:
    """Whether the first word names a file. Any other unknown word is a mistyped verb."""
    if word in VERBS or word.startswith("-"):
        return word == "-"
    return any(mark in word for mark in "./*") or Path(word).exists()


def _print_questions(error: OpenQuestions) -> None:
    from fairgap.core.provenance import command_line

    _print_lines(error.lines(lambda answer: command_line(answer.flags)))


def _print_proposals(error: RolesProposed, typed: Sequence[str]) -> None:
    from fairgap.core.provenance import command_line

    typed = list(map(without_password, typed))
    command = command_line(["fairgap", error.proposals.verb, *typed, *error.proposals.flags])
    _print_lines(error.lines(command_line, command))


def _print_lines(lines: Sequence[str]) -> None:
    with suppress(OSError):
        print("fairgap: " + "\n".join(map(printable, lines)), file=sys.stderr)


def _print_error(message: str) -> None:
    line = " ".join(map(without_password, " ".join(message.splitlines()).split(" ")))
    line = line if len(line) <= _LONGEST_MESSAGE else line[:_LONGEST_MESSAGE] + "…"
    with suppress(OSError):
        print(f"fairgap: {printable(line)}", file=sys.stderr)
