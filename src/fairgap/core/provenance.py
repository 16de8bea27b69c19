"""How a result was made, so that a reader can check it and repeat it."""

import hashlib
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fairgap.core.arguments import as_list
from fairgap.core.options import Options, flag_name
from fairgap.core.passwords import is_url, without_password
from fairgap.version import __version__

# Model files of format 1 store these settings as lists.
_COMMA_LISTS = ("features", "ignore", "columns")
# These verbs do not run without a file to write.
_OUTPUTS = {"fit": "model.fairgap", "impute": "imputed.csv", "proxy": "with-probabilities.csv"}
_NO_FILES = ("the table", "standard input")
SAMPLE_OF = "a sample of "
_PYTHON_ONLY = ("audit_model", "by_group")


@dataclass(frozen=True)
class Provenance:
    """The inputs of a run. `settings` holds its keywords, which mirror the flags of `verb`."""

    verb: str
    source: str
    settings: Mapping[str, Any]
    # Each input file, with its size and time of change when it was read.
    files: tuple[tuple[Path, int, int], ...] = ()
    version: str = __version__
    # The folder or pattern that named the files, in full. `source` leaves its folders out.
    within: Path | None = None
    # Where each shortened name leads, so that the terminal's commands can be pasted.
    full_names: Mapping[str, str] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        names, settings = dict(self.full_names), dict(self.settings)
        if isinstance(out := settings.get("out"), str):
            settings["out"] = short_name(out)
            names.setdefault(settings["out"], out)
        is_file = self._has_file and not is_url(self.address)
        if is_file and (full := self.inputs[0]) != Path(self.address).absolute():
            names[self.address] = str(full)
        object.__setattr__(self, "settings", settings)
        object.__setattr__(self, "full_names", names)

    @classmethod
    def of_options(
        cls, verb: str, source: str, paths: Iterable[Path], options: Options
    ) -> "Provenance":
        """Record a run: its files, its seed, and the options that differ from their defaults."""
        flags = {keyword: flag for keyword, flag, _ in options.flags()}
        settings = options.given()
        if "seed" in flags:
            settings.setdefault("seed", flags["seed"].default)
        joins = {}
        for keyword, value in settings.items():
            if keyword == "join":
                shown = [replace(join, source=short_name(join.file or "TABLE")) for join in value]
                settings[keyword] = list(map(str, shown))
                joins = dict(zip(settings[keyword], map(str, value), strict=True))
            elif flags[keyword].kind == "listed":
                settings[keyword] = ",".join(map(str, as_list(value)))
            elif flags[keyword].kind in ("path", "output"):
                settings[keyword] = short_name(str(value))
            elif isinstance(value, float) and value.is_integer():
                settings[keyword] = int(value)
        paths = [path.absolute() for path in paths]
        files = tuple((path, *_stamp(path)) for path in paths if path.is_file())
        within = next((path for path in paths if not path.is_file()), None)
        # A frame is named by a phrase, such as "The table", which reports use mid-sentence.
        is_named = "://" in source or (files and source.lower() not in _NO_FILES)
        source = source if is_named else source.lower()
        return cls(verb, source, settings, files, within=within, full_names=joins)

    @property
    def address(self) -> str:
        """What a command would name. The `source` also says which table of a database it was."""
        table = f" ({self.settings.get('db_table')})"
        return self.source.removeprefix(SAMPLE_OF).removesuffix(table)

    @property
    def _has_file(self) -> bool:
        """Whether the table itself is one, or a database. A file may be joined to a frame."""
        return is_url(self.address) or (bool(self.files) and self.address not in _NO_FILES)

    @property
    def inputs(self) -> list[str | Path]:
        """The files that were read, and the folder or pattern that named them."""
        return [*filter(None, [self.within]), *(path for path, *_ in self.files)]

    def sha256(self) -> dict[str, str | None]:
        """Each file's digest by name, or None for a file that has changed since it was read."""
        digests: dict[str, str | None] = {}
        for number, (path, *stamp) in enumerate(self.files, 1):
            names = (path.name, str(Path(*path.parts[-2:])), f"{path.name} ({number})")
            name = next(name for name in names if name not in digests)
            digests[name] = None
            if path.is_file() and list(_stamp(path)) == stamp:
                with path.open("rb") as file:
                    digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
        return digests

    @property
    def has_command(self) -> bool:
        return self.verb not in _PYTHON_ONLY

    @property
    def command(self) -> str:
        return command_line(self.words)

    @property
    def words(self) -> list[str]:
        """The command that repeats the result. TABLE stands for an input that was no file."""
        words = ["fairgap", self.verb, self.address if self._has_file else "TABLE"]
        for name, value in self.settings.items():
            words += _flag_words(name, value)
        if self.verb in _OUTPUTS and "out" not in self.settings:
            words += ["--out", _OUTPUTS[self.verb]]
        return words


def short_name(name: str) -> str:
    """A path as a report may give it. Only one below the working folder keeps its folders.

    >>> short_name("/home/ann/pay.csv"), short_name("hr/pay.csv"), short_name("~/hr/20*/pay.csv")
    ('pay.csv', 'hr/pay.csv', '20*/pay.csv')
    """
    if is_url(name):
        return without_password(name)
    path = Path(name)
    if name == os.devnull or not (path.anchor or name.startswith("~") or ".." in path.parts):
        return name
    patterns = (place for place, part in enumerate(path.parts) if re.search(r"[*?[]", part))
    start = next((place for place in patterns if not Path(*path.parts[: place + 1]).exists()), -1)
    return str(Path(*path.parts[start:]))


def command_line(words: Iterable[str]) -> str:
    """Words for a shell, on one line that can be pasted whatever characters they hold."""
    if sys.platform == "win32":
        return " ".join(map(_double_quoted, words))
    return " ".join(shlex.quote(word) if word.isprintable() else _escaped(word) for word in words)


def requoted(text: str) -> str:
    """A fixed text whose examples stand in single quotes, with the quotes of this system."""
    if sys.platform != "win32":
        return text
    return re.sub(r"(?<!\w)'([^']*)'(?!\w)", r'"\1"', text)


def _double_quoted(word: str) -> str:
    """For Windows, whose Command Prompt takes a single quote as a part of the word."""
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    # Backslashes are special only before a quote.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'


def _escaped(word: str) -> str:
    characters = (
        letter
        if letter.isprintable() and letter not in "'\\"
        else "".join(f"\\x{byte:02x}" for byte in letter.encode(errors="surrogateescape"))
        for letter in word
    )
    return f"$'{''.join(characters)}'"


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _flag_words(name: str, value: Any) -> Iterator[str]:
    flag = flag_name(name)
    if value is True and "favorable" not in name:
        yield flag
        return
    if isinstance(value, Mapping):
        texts = [
            str(key) if item is None else f"{key}={item}"
            for key, items in value.items()
            for item in as_list(items) or [None]
        ]
    else:
        texts = [str(item) for item in as_list(value)]
    for text in [",".join(texts)] if name in _COMMA_LISTS else texts:
        yield from [f"{flag}={text}"] if text.startswith("-") else [flag, text]
