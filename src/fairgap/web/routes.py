"""Every address of the server, and the screens that need no table."""

from collections.abc import Callable
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from fairgap.verbs.review.forms import FORMS
from fairgap.web.desk import Desk
from fairgap.web.pages import TEMPLATES, message, page
from fairgap.web.screens import columns, result, table

Screen = Callable[..., Response | str]
_MOST_FILES, _MOST_FIELDS = 10, 10_000
_GONE = "It was deleted, or belongs to an earlier start of fairgap."


def application(desk: Desk) -> Starlette:
    """A GET shows a screen. A POST changes something, and then leads to a screen by a GET."""
    general: dict[str, Screen] = {
        "GET /": _start,
        "POST /tables": table.upload,
        "POST /samples": table.sample,
        "GET /script.js": _script,
        "GET /quit": _ask_to_quit,
        "POST /quit": _quit,
    }
    of_a_table: dict[str, Screen] = {
        "GET table": table.show,
        "POST table": table.change,
        "POST files": table.add_file,
        "GET job": columns.show_jobs,
        "POST job": columns.choose_job,
        "GET columns": columns.show,
        "POST columns": columns.change,
        "GET result": result.show,
        "POST cancel": result.cancel,
        "GET download/{run}/{name}": result.download,
        "GET next": result.next_time,
        "GET delete": table.ask_to_delete,
        "POST delete": table.delete,
    }
    routes = [_route(where, "", partial(screen, desk)) for where, screen in general.items()]
    for where, screen in of_a_table.items():
        routes.append(_route(where, "/tables/{key}/", partial(_in_workspace, desk, screen)))
    handlers: dict[Any, Any] = {HTTPException: _refused, OSError: _no_room, Exception: _fault}
    return Starlette(routes=routes, exception_handlers=handlers)


def _route(where: str, prefix: str, screen: Screen) -> Route:
    """A screen that returns an address sends the browser there."""
    method, path = where.split()

    async def endpoint(request: Request) -> Response:
        async with request.form(max_files=_MOST_FILES, max_fields=_MOST_FIELDS) as form:
            given = [form] * (method == "POST")
            answer = await run_in_threadpool(screen, *given, **request.path_params)
        return RedirectResponse(answer, 303) if isinstance(answer, str) else answer

    return Route(prefix + path, endpoint, methods=[method])


def _in_workspace(
    desk: Desk, screen: Screen, *form: FormData, key: str, **named: str
) -> Response | str:
    if key not in desk.workspaces:
        return message("That table is no longer here", _GONE, 404, back="/")
    workspace = desk.workspaces[key]
    with workspace.lock:
        return screen(desk, workspace, *form, **named)


def _start(desk: Desk) -> Response:
    return page("start", forms=FORMS, workspaces=list(desk.workspaces.values()))


def _script(desk: Desk) -> Response:
    return Response(TEMPLATES.get_template("web/script.js").render(), media_type="text/javascript")


def _ask_to_quit(desk: Desk) -> Response:
    text = "Its copies of your files, your choices and the reviews go too. Download them first."
    return message("Quit fairgap?", text, button="Quit and delete", back="/")


def _quit(desk: Desk, form: FormData) -> Response:
    desk.has_quit.set()
    return message("fairgap is closed", "Its copies of your files are deleted. Close this tab.")


def _refused(request: Request, error: HTTPException) -> Response:
    title = "There is no such page" if error.status_code == 404 else "That could not be read"
    return message(title, "", error.status_code, back="/")


def _no_room(request: Request, error: OSError) -> Response:
    text = f"fairgap could not use its temporary folder: {error.strerror}."
    return message("The file could not be kept", text, 507, back="/")


def _fault(request: Request, error: Exception) -> Response:
    text = f"This is a fault in fairgap ({type(error).__name__}). Your choices are kept."
    return message("Something went wrong", text, 500, back="/")
