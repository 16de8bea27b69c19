"""The first screen: the table as it was read, and the files that go with it."""

import io
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from starlette.datastructures import FormData, UploadFile
from starlette.responses import Response

from fairgap.core.arguments import as_names
from fairgap.core.errors import InputError
from fairgap.core.questions import Question
from fairgap.core.settings import as_labels, with_flags
from fairgap.table.proposals.glance import Glance
from fairgap.verbs.review.options import FLAGS
from fairgap.verbs.review.samples import SAMPLES, sample_files
from fairgap.web import stored
from fairgap.web.desk import Desk
from fairgap.web.fields import Field, read_form
from fairgap.web.offered import LAYOUT, UPLOADED, flags_of, layout_flags
from fairgap.web.pages import message, page
from fairgap.web.refusals import Refusal
from fairgap.web.workspace import Workspace, questions_in

_SETTINGS = "settings"


def upload(desk: Desk, form: FormData) -> Response | str:
    """A table, perhaps with last time's settings and the files that they name."""
    files = _files(form)
    settings = [name for name in files if name.lower().endswith(stored.ENDING)]
    if len(files) == len(settings):
        text = "Drop the table too. Settings can come with it, or on the next screen."
        return message("There is no table", text, 400, back="/")
    workspace = desk.new_workspace()
    for name in settings:
        _add(desk, workspace, _SETTINGS, name, files.pop(name))
    tables = [name for name in files if name not in workspace.wanted or len(files) == 1]
    if len(tables) != 1:
        desk.delete(workspace)
        text = "Drop the main table alone. The next screen takes the others."
        return message("Which is the table?", text, 400, back="/")
    workspace.table = str(workspace.folder / workspace.store(tables[0], files.pop(tables[0]).file))
    for name in filter(files.__contains__, list(workspace.wanted)):
        _add(desk, workspace, workspace.wanted[name][0], name, files[name])
    return workspace.address("table")


def sample(desk: Desk, form: FormData) -> str:
    if (job := form.get("job")) not in SAMPLES:
        return "/"
    workspace = desk.new_workspace()
    for keyword, (name, content) in sample_files(str(job)).items():
        name = workspace.store(name, io.BytesIO(content))
        if keyword == "table":
            workspace.table, workspace.job = str(workspace.folder / name), str(job)
        else:
            workspace.attach(keyword, name)
    return workspace.address("table")


def show(desk: Desk, workspace: Workspace) -> Response:
    glance, questions, refusal = _look(workspace)
    kept = workspace.refusal if workspace.refusal and workspace.refusal.screen == "table" else None
    sheets = glance.sheets if glance and len(glance.sheets) > 1 else ()
    unused = {"sheet": not sheets, "join_rule": True}
    layout = [
        Field.of(keyword, None, workspace.layout, sheets if keyword == "sheet" else ())
        for keyword in LAYOUT
        if keyword in workspace.layout or not unused.get(keyword)
    ]
    keys = {
        name: [key.partition("=")[::2] for key in _key_parts(join.key, join.ours)]
        for name, join in workspace.joins.items()
    }
    return page(
        "table",
        workspace=workspace,
        glance=glance,
        is_read=not (questions or refusal),
        questions=questions,
        refusal=refusal or kept,
        layout=layout,
        keys=keys,
        flags=FLAGS,
        reword=partial(as_labels, flags=flags_of(None)),
    )


def change(desk: Desk, workspace: Workspace, form: FormData) -> str:
    workspace.refusal, before = None, workspace.source()
    if answer := form.get("answer"):
        for number, question in enumerate(_look(workspace)[1]):
            for place, offered in enumerate(question.answers):
                if answer == f"{number}-{place}":
                    flags = layout_flags() | {"as_is": FLAGS["as_is"]}
                    workspace.layout = with_flags(workspace.layout, offered.flags, flags)
    elif name := form.get("remove"):
        workspace.detach(str(name))
    else:
        vouched = {"as_is": workspace.layout["as_is"]} if "as_is" in workspace.layout else {}
        workspace.layout = read_form(form, layout_flags()) | vouched
        for number, (name, join) in enumerate(workspace.joins.items()):
            ours, theirs = (form.getlist(f"{side}-{number}") for side in ("ours", "theirs"))
            pairs = [(own, other) for own, other in zip_longest(ours, theirs) if own and other]
            key = ",".join(str(own) if own == other else f"{own}={other}" for own, other in pairs)
            workspace.joins[name] = replace(join, key=key) if ours else join
    if workspace.source() != before:
        workspace.changed()
    return workspace.address("job" if "onward" in form else "table")


def add_file(desk: Desk, workspace: Workspace, form: FormData) -> str:
    workspace.refusal = None
    if (keyword := form.get("part")) in (*UPLOADED, _SETTINGS):
        for name, file in _files(form).items():
            _add(desk, workspace, str(keyword), name, file)
    return workspace.address("table")


def ask_to_delete(desk: Desk, workspace: Workspace) -> Response:
    text = "fairgap's copies, your choices and the review will go. Your own files are not touched."
    title, back = f"Delete {workspace.name}?", workspace.address("table")
    return message(title, text, button="Delete", back=back)


def delete(desk: Desk, workspace: Workspace, form: FormData) -> str:
    desk.delete(workspace)
    return "/"


def _add(desk: Desk, workspace: Workspace, keyword: str, name: str, file: UploadFile) -> None:
    path = workspace.folder / workspace.store(name, file.file)
    try:
        if keyword == _SETTINGS:
            stored.load(workspace, path, desk.keywords)
        else:
            workspace.attach(keyword, path.name)
            return
    except InputError as error:
        workspace.refusal = replace(Refusal.of(error, None, {}, workspace.folder), keyword=keyword)
    path.unlink()


def _look(workspace: Workspace) -> tuple[Glance | None, list[Question], Refusal | None]:
    """If a join fails, the table is shown without any."""
    glance = None
    try:
        glance = workspace.glance(with_joins=False)
        if unkeyed := [name for name, join in workspace.joins.items() if not join.key]:
            text = f"Choose the columns on which {unkeyed[0]} matches the table, or remove it."
            return workspace.glance(), [], Refusal(text, "join")
        return workspace.glance(), [], None
    except InputError as error:
        if questions := questions_in(error):
            return glance, questions, None
        refusal = Refusal.of(error, None, {}, workspace.folder)
        return glance, [], replace(refusal, keyword="join") if glance else refusal


def is_read(workspace: Workspace) -> bool:
    with suppress(InputError):
        return bool(workspace.glance()) and all(join.key for join in workspace.joins.values())
    return False


def _key_parts(key: str, columns: list[str]) -> list[str]:
    return [key] if key in columns else as_names(key)


def _files(form: FormData) -> dict[str, UploadFile]:
    files = (file for file in form.getlist("file") if isinstance(file, UploadFile))
    return {file.filename: file for file in files if file.filename}
