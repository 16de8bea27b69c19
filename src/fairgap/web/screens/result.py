"""The last two screens: the review, and how to repeat it."""

from starlette.datastructures import FormData
from starlette.responses import FileResponse, Response

from fairgap.core.provenance import command_line
from fairgap.verbs.review.forms import FORMS
from fairgap.web import stored
from fairgap.web.desk import Desk
from fairgap.web.pages import message, page
from fairgap.web.runs import CONFIG, PERSONAL, VIEW, WORD, Run
from fairgap.web.workspace import Workspace


def show(desk: Desk, workspace: Workspace) -> Response | str:
    if workspace.run and workspace.run.is_running:
        steps = workspace.run.worker.steps
        counted = next((step for step in steps if step.total), None)
        question = FORMS[workspace.run.keywords["job"]].question
        return page("running", workspace=workspace, steps=steps, counted=counted, title=question)
    if not (run := workspace.finished_run()):
        return workspace.address(workspace.refusal.screen if workspace.refusal else "columns")
    return page(
        "result",
        workspace=workspace,
        run=run,
        view=(run.folder / VIEW).read_text(encoding="utf-8"),
        is_outdated=_is_outdated(workspace, run),
        personal=[text for name, text in run.downloads.items() if name in PERSONAL],
    )


def cancel(desk: Desk, workspace: Workspace, form: FormData) -> str:
    if workspace.run and workspace.run.is_running:
        workspace.discard_run()
    return workspace.address("columns")


def download(desk: Desk, workspace: Workspace, run: str, name: str) -> Response:
    """An address names its run, so that an old tab gets no other review than the one it shows."""
    finished = workspace.finished_run()
    if not (finished and finished.key == run and name in (*finished.downloads, CONFIG)):
        text = "The review has been run again since, or has no such file."
        return message("That file is not here", text, 404, back=workspace.address("result"))
    if name == CONFIG:
        headers = {"Content-Disposition": f'attachment; filename="{CONFIG}"'}
        text = stored.config_of(workspace, finished.keywords)
        return Response(text, headers=headers, media_type="application/toml")
    return FileResponse(finished.folder / name, filename=name)


def next_time(desk: Desk, workspace: Workspace) -> Response | str:
    if not (run := workspace.finished_run()):
        return workspace.address("result")
    words = ["fairgap", "review", workspace.name, "--config", CONFIG, "--docx", WORD]
    return page(
        "next",
        workspace=workspace,
        run=run,
        config=CONFIG,
        command=command_line(words),
        is_outdated=_is_outdated(workspace, run),
    )


def _is_outdated(workspace: Workspace, run: Run) -> bool:
    return workspace.job not in workspace.choices or workspace.keywords() != run.keywords
