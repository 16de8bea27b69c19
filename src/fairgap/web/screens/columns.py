"""The second and third screens: the job, and the part that each column plays in it."""

import hashlib
from collections import defaultdict
from dataclasses import replace
from functools import partial

from starlette.datastructures import FormData
from starlette.responses import Response

from fairgap.core.errors import InputError
from fairgap.core.settings import Settings, as_labels, less, merged, of_flags, without
from fairgap.table.columns.labels import label_key
from fairgap.table.groups import range_in_words
from fairgap.table.options import HMDA
from fairgap.verbs.audit.options import ABOUT, ABOUT_REQUIRED, LL144
from fairgap.verbs.review.analyses import keywords_of
from fairgap.verbs.review.drafting import DIRECTIONS, Draft
from fairgap.verbs.review.forms import FORMS
from fairgap.verbs.review.options import ReviewOptions
from fairgap.verbs.review.sides import KEYWORDS
from fairgap.web.desk import Desk
from fairgap.web.fields import MARKS, Field, options_for, read_form, read_marks
from fairgap.web.offered import chosen_flags, flags_of, layout_flags
from fairgap.web.pages import page
from fairgap.web.refusals import Refusal
from fairgap.web.screens.table import is_read
from fairgap.web.workspace import Choices, Workspace

_CONFIRM = "confirm"
_HEADINGS = {keyword: heading for keyword, _, heading in ReviewOptions.flags()}


def show_jobs(desk: Desk, workspace: Workspace) -> Response | str:
    if not is_read(workspace):
        return workspace.address("table")
    return page("job", workspace=workspace, forms=FORMS)


def choose_job(desk: Desk, workspace: Workspace, form: FormData) -> str:
    if form.get("job") in FORMS:
        workspace.job, workspace.refusal = str(form["job"]), None
    return workspace.address("columns")


def show(desk: Desk, workspace: Workspace) -> Response | str:
    workspace.finished_run()
    if not (workspace.job and is_read(workspace)):
        return workspace.address("job")
    try:
        choices = workspace.redraft()
    except InputError as error:
        return _back_to_table(workspace, error)
    job, draft, refusal = workspace.job, choices.draft, workspace.refusal
    if draft.refusal:
        refusal = Refusal.of(draft.refusal, job, draft.settings, workspace.folder)
    main, more = _fields(draft)
    about = dict(text.partition("=")[::2] for text in draft.settings.get("about", ()))
    is_statutory = job == "hiring" and (
        "publish" in draft.settings or LL144 in draft.shown.values()
    )
    for_the_law = (*ABOUT_REQUIRED, "exclusions")
    response = page(
        "columns",
        workspace=workspace,
        form=FORMS[job],
        choices=choices,
        draft=draft,
        main=main,
        more=more,
        about={
            key: about.get(key, "")
            for key in ABOUT
            if is_statutory or key in about or key not in for_the_law
        },
        refusal=refusal,
        unused=[
            name for key, name in workspace.others.items() if key not in keywords_of(draft.job)
        ],
        directions=_digest(draft),
        marks=MARKS,
        in_words=range_in_words,
        reword=partial(as_labels, flags=flags_of(job)),
    )
    desk.prepare_run()
    return response


def change(desk: Desk, workspace: Workspace, form: FormData) -> str:
    """The form holds every choice, so what is run is what was on the screen."""
    if form.get("job") not in FORMS:
        return workspace.address("job")
    workspace.job, workspace.refusal = str(form["job"]), None
    try:
        choices = workspace.choices.get(workspace.job) or workspace.redraft()
        last = choices.draft
        settings = read_form(form, chosen_flags(workspace.job))
        settings, has_answered = _with_answer(workspace, choices, settings, form)
        sides = {role: read_marks(form, sides) for role, sides in last.sides.items()}
        workspace.redraft(_beyond_preset(settings, last), replace(last, sides=sides))
    except InputError as error:
        return _back_to_table(workspace, error)
    choices.confirmed = str(form.get(_CONFIRM, ""))
    if "run" not in form and not (has_answered and not choices.questions):
        return workspace.address("columns")
    draft = choices.draft
    workspace.refusal = next((Refusal(text, key) for key, text in draft.unfinished()), None)
    if draft.directions and choices.confirmed != _digest(draft) and not workspace.refusal:
        text = "Read which way is good, and tick the box. A review the wrong way round misleads."
        workspace.refusal = Refusal(text, _CONFIRM)
    if workspace.refusal or draft.refusal:
        return workspace.address("columns")
    choices.questions, choices.is_proposed = [], False
    desk.run(workspace, workspace.keywords())
    return workspace.address("result")


def _fields(draft: Draft) -> tuple[list[Field], dict[str, list[Field]]]:
    """The job's own parts, and the other options under their headings."""
    job, shown = draft.job.name, draft.shown
    parts = [part.keyword for part in FORMS[job].parts]
    # Marks stand for the values of a column that has few. Ranges are typed beside one with many.
    marked = {keyword for role in draft.sides for keyword in KEYWORDS[role]}
    for role, keywords in KEYWORDS.items():
        if role in parts and role in shown and role not in draft.sides and "out_of" not in shown:
            parts[parts.index(role) + 1 : parts.index(role) + 1] = keywords
    if "out_of" in shown:
        parts.insert(parts.index("sensitive"), "out_of")
    if draft.directed:
        parts.insert(parts.index("score" if "score" in parts else "decision") + 1, DIRECTIONS[0])
    fields = {
        keyword: Field.of(keyword, job, shown, options_for(keyword, flag, draft))
        for keyword, flag in chosen_flags(job).items()
        if keyword in parts or keyword not in (*marked, *DIRECTIONS)
    }
    main, more = [fields.pop(keyword) for keyword in (*parts, "about")], defaultdict(list)
    for keyword, field in fields.items():
        more[_HEADINGS[keyword]].append(field)
    return main, more


def _with_answer(
    workspace: Workspace, choices: Choices, settings: Settings, form: FormData
) -> tuple[Settings, bool]:
    """An answer becomes a choice like any other. Also whether one was given."""
    flags = chosen_flags(str(workspace.job))
    for number, (_, answer) in enumerate(choices.answered):
        if form.get("undo") == str(number):
            del choices.answered[number]
            workspace.layout = less(workspace.layout, of_flags(answer.flags, layout_flags()))
            return less(settings, of_flags(answer.flags, flags)), False
    for question in choices.questions:
        for place, answer in enumerate(question.answers):
            if form.get("answer") == f"{question.code}-{label_key(question.column)}-{place}":
                choices.questions.remove(question)
                choices.answered.append((question, answer))
                workspace.layout = merged(workspace.layout, of_flags(answer.flags, layout_flags()))
                added = of_flags(answer.flags, flags)
                turned = DIRECTIONS if added.keys() & {*DIRECTIONS} else ()
                return merged(without(settings, *turned), added), True
    return settings, False


def _beyond_preset(settings: Settings, last: Draft) -> Settings:
    """What a preset chose is left to it, since it fits that choice to each step and each table."""
    preset = settings.get("preset")
    if preset != last.settings.get("preset"):
        is_published = preset not in (None, HMDA)
        return settings | {"publish": True} if is_published else without(settings, "publish")
    for keyword, implied in last.implied.items():
        value = settings.get(keyword, [])
        if (
            (sorted(value) == sorted(implied))
            if isinstance(implied, list)
            else value in (implied, [])
        ):
            settings = without(settings, keyword)
        else:
            settings[keyword] = value
    return settings


def _digest(draft: Draft) -> str:
    return hashlib.sha256(repr(draft.directions).encode()).hexdigest()[:16]


def _back_to_table(workspace: Workspace, error: InputError) -> str:
    workspace.refusal = replace(Refusal.of(error, None, {}, workspace.folder), keyword="table")
    return workspace.address("table")
