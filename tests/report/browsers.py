"""Chromium and Firefox, each with a dark preference and no network, behind one small interface."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

_CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_FIREFOX_PREFERENCES = {
    "marionette.port": 0,
    "layout.css.prefers-color-scheme.content-override": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "browser.region.update.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
    "dom.push.connection.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


def _program(variable, *names):
    found = os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"No {names[0]} is on PATH, and {variable} names none")


@contextmanager
def chromium():
    program = _program("FAIRGAP_BROWSER", "chromium", "chromium-browser", "google-chrome")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_CHROMIUM_FLAGS)


@contextmanager
def chromium_page():
    with chromium() as browser:
        yield browser.new_page(color_scheme="dark")


@contextmanager
def firefox_page(profile):
    program = _program("FAIRGAP_FIREFOX", "firefox", "firefox-esr")
    settings = (json.dumps(pair)[1:-1] for pair in _FIREFOX_PREFERENCES.items())
    (profile / "user.js").write_text("".join(f"user_pref({pair});\n" for pair in settings))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        with socket.create_connection(("127.0.0.1", _port(profile)), timeout=60) as connection:
            yield Marionette(connection)
    finally:
        process.terminate()
        process.wait()


def _port(profile):
    announcement = profile / "MarionetteActivePort"
    for _ in range(600):
        if announcement.exists() and announcement.read_text():
            return int(announcement.read_text())
        time.sleep(0.1)
    raise TimeoutError("Firefox did not start")


class Marionette:
    """Firefox's own protocol, with the two methods of a Playwright page that the tests need.

    Playwright drives only its own build of Firefox, and this drives the one that readers have.
    """

    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._receive()
        self.send("NewSession")

    def goto(self, url):
        self.send("Navigate", url=url)

    def evaluate(self, function, argument=None):
        script = f"return ({function})(arguments[0])"
        return self.send("ExecuteScript", script=script, args=[argument])["value"]

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._receive()
        assert error is None, error
        return result

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))
