"""Listen on loopback, and leave nothing behind."""

import os
import re
import shutil
import socket
import tempfile
import threading
import time
import webbrowser
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import uvicorn

from fairgap.core.errors import InputError
from fairgap.web.desk import Desk
from fairgap.web.guard import LOOPBACK, Guard
from fairgap.web.routes import application

# A shortcut has no window to close, so a server that is forgotten ends itself.
MOST_IDLE_HOURS = 24
_PREFIX = "fairgap-open-"


def serve(table: str | None, port: int, opens_browser: bool, keywords: Collection[str]) -> None:
    """Run until the user quits. `keywords` are all that a config file may hold."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Name another, or "
            "leave --port out."
        ) from None
    port = listener.getsockname()[1]
    _sweep(port)
    with listener, Desk(Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{port}-")), keywords) as desk:
        guard = Guard(application(desk), port, desk.open_in_place(table) if table else "/")
        config = uvicorn.Config(
            guard,
            log_config=None,
            log_level="error" if os.environ.get("FAIRGAP_DEBUG") else "critical",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        print(f"fairgap is open at {guard.address()} until you quit it.", flush=True)
        if opens_browser:
            # Other users can read a browser's command line, so its token works only once.
            threading.Thread(
                target=webbrowser.open, args=[guard.address(once=True)], daemon=True
            ).start()
        threading.Thread(target=_stop_when_done, args=[server, desk, guard], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run([listener])


def _stop_when_done(server: uvicorn.Server, desk: Desk, guard: Guard) -> None:
    while not (desk.has_quit.wait(0.2) or server.should_exit):
        if time.time() - guard.last_use > MOST_IDLE_HOURS * 3600:
            break
    server.should_exit = True
    # A request that waits for a long read would hold up the end.
    desk.close()


def _sweep(own_port: int) -> None:
    """Delete what a server left when the power failed: its port is then free."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        if named := re.match(rf"{_PREFIX}(\d+)-", folder.name):
            with suppress(OSError, OverflowError):
                if int(named[1]) != own_port:
                    socket.create_server((LOOPBACK, int(named[1]))).close()
                shutil.rmtree(folder)
