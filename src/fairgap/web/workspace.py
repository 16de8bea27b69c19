"""One table, and all that was chosen for it. Each has an address of its own, so tabs never mix."""

import re
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import IO, Any

from fairgap.core.errors import InputError
from fairgap.core.provenance import short_name
from fairgap.core.questions import Answer, LayoutInDoubt, OpenQuestions, Question
from fairgap.core.settings import Settings, merged, without
from fairgap.table.columns.labels import label_key
from fairgap.table.proposals.glance import Glance
from fairgap.verbs.review.analyses import keywords_of
from fairgap.verbs.review.drafting import Draft
from fairgap.web import reading
from fairgap.web.offered import chosen_flags
from fairgap.web.reading import Joinable, Source
from fairgap.web.refusals import Refusal
from fairgap.web.runs import Run

_LONGEST_NAME = 60
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")


@dataclass
class Choices:
    """Those for one job."""

    draft: Draft
    # Whether they are still only what was proposed.
    is_proposed: bool
    # The sentences about direction, as they stood when the user confirmed them.
    confirmed: str = ""
    questions: list[Question] = field(default_factory=list)
    answered: list[tuple[Question, Answer]] = field(default_factory=list)


@dataclass
class Workspace:
    key: str
    folder: Path
    # Calls a function of `reading` in its worker.
    read: Callable[..., Any]
    table: str = ""
    layout: Settings = field(default_factory=dict)
    # Further files, by their names in the folder.
    joins: dict[str, Joinable] = field(default_factory=dict)
    others: dict[str, str] = field(default_factory=dict)
    job: str | None = None
    choices: dict[str, Choices] = field(default_factory=dict)
    # From a file of settings: its choices, and for each further file its keyword and any key.
    loaded: Settings | None = None
    wanted: dict[str, tuple[str, str]] = field(default_factory=dict)
    refusal: Refusal | None = None
    run: Run | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def name(self) -> str:
        return short_name(self.table)

    def address(self, screen: str) -> str:
        return f"/tables/{self.key}/{screen}"

    def store(self, name: str, content: IO[bytes]) -> str:
        """Keep an upload under its own name, as far as that is safe on every system."""
        name = re.sub(r"[^\w .()&+,-]", "_", re.split(r"[/\\]", name)[-1][-_LONGEST_NAME:])
        name = name.lstrip(" .-").rstrip(" .") or "table"
        stem, dot, ending = ("_" * bool(_DEVICE.match(name)) + name).partition(".")
        names = (stem + f" ({number})" * (number > 1) + dot + ending for number in count(1))
        name = next(name for name in names if not (self.folder / name).exists())
        with (self.folder / name).open("wb") as file:
            shutil.copyfileobj(content, file)
        return name

    def attach(self, keyword: str, name: str) -> None:
        """Make a stored file the population, last time's table, or one to join."""
        if keyword == "join":
            same_name_first = sorted(self.wanted, key=lambda wanted: wanted != name)
            keys = [self.wanted[each][1] for each in same_name_first if self.wanted[each][1]]
            path = str(self.folder / name)
            self.joins[name] = self.read(reading.joinable, self.source(), path, keys)
        else:
            self.detach(self.others.get(keyword))
            self.others[keyword] = name
        self.changed()

    def detach(self, name: str | None) -> None:
        if name in self.joins or name in self.others.values():
            self.joins.pop(str(name), None)
            self.others = {key: other for key, other in self.others.items() if other != name}
            self.changed()
            (self.folder / str(name)).unlink(missing_ok=True)

    def changed(self) -> None:
        """The table has other columns or rows now, and may suggest other choices."""
        self.choices = {job: each for job, each in self.choices.items() if not each.is_proposed}
        self.discard_run()

    @property
    def lacking(self) -> dict[str, str]:
        """The files that the loaded settings used, and that have not been added, with keywords."""
        keys = [join.key for join in self.joins.values()]
        return {
            name: keyword
            for name, (keyword, key) in self.wanted.items()
            if (key not in keys and name not in self.joins if key else keyword not in self.others)
        }

    def source(self, with_joins: bool = True) -> Source:
        keyed = {name: join.key for name, join in self.joins.items() if join.key and with_joins}
        joins = [(str(self.folder / name), key) for name, key in keyed.items()]
        firsts = {label_key(re.split("[,=]", key)[0]) for key in keyed.values()}
        rules = self.layout.get("join_rule", ())
        rules = [rule for rule in rules if label_key(rule.rpartition("=")[0]) in firsts]
        joining = {"join": joins, "join_rule": rules}
        joining = {keyword: values for keyword, values in joining.items() if values}
        return Source(self.table, without(self.layout, "join_rule") | joining)

    def glance(self, with_joins: bool = True) -> Glance:
        return self.read(reading.glance, self.source(with_joins))

    def redraft(self, settings: Settings | None = None, last: Draft | None = None) -> Choices:
        """The job's choices with these `settings`, or else as they stand, or else as proposed."""
        job = str(self.job)
        choices = self.choices.get(job)
        if settings is None and choices:
            settings = choices.draft.settings
        elif settings is None and self.loaded and self.loaded.get("job", job) == job:
            settings = {key: self.loaded[key] for key in chosen_flags(job) if key in self.loaded}
        last = last or (choices.draft if choices else None)
        draft = self.read(reading.draft, self.source(), job, settings, last)
        if choices is None:
            choices = self.choices[job] = Choices(draft, is_proposed=settings is None)
        choices.is_proposed &= draft.keywords == choices.draft.keywords
        choices.draft = draft
        return choices

    def keywords(self) -> Settings:
        """All that the review is given."""
        draft = self.choices[str(self.job)].draft
        taken = keywords_of(draft.job)
        files = {key: str(self.folder / name) for key, name in self.others.items() if key in taken}
        return merged(draft.keywords, self.source().reading, files)

    def finished_run(self) -> Run | None:
        """A run that was refused hands its cause or its questions to the choices."""
        run = self.run
        if run and not run.is_running and run.error:
            self.discard_run()
            self.job = run.keywords["job"]
            if isinstance(run.error, OpenQuestions) and self.job in self.choices:
                self.choices[str(self.job)].questions = run.error.questions
            else:
                self.refusal = Refusal.of(run.error, self.job, run.keywords, self.folder)
        return self.run if self.run and self.run.command else None

    def discard_run(self) -> None:
        run, self.run = self.run, None
        if run:
            run.discard()


def questions_in(error: InputError) -> list[Question]:
    if isinstance(error, LayoutInDoubt):
        return [error.question]
    return error.questions if isinstance(error, OpenQuestions) else []
