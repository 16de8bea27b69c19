"""A server that a test starts as a user would, and a user at its pages."""

import http.client
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from fairgap.verbs.review.options import FLAGS

_FLAG = re.compile(rf"--({'|'.join(keyword.replace('_', '-') for keyword in FLAGS)})\b")


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str


class Server:
    def __init__(self, process, temporary):
        self.process, self.temporary = process, temporary
        self.line = process.stdout.readline()
        self.address = re.search(r"http://\S+", self.line)[0]
        self.port = urlsplit(self.address).port
        self.origin = f"http://127.0.0.1:{self.port}"
        self.cookie = ""
        granted = self.request("GET", "/?" + urlsplit(self.address).query)
        self.granted, self.cookie = granted, granted.headers["set-cookie"].partition(";")[0]

    def request(self, method, path, body=None, **headers):
        """A header that is None is not sent."""
        headers = {"cookie": self.cookie, "origin": self.origin} | headers
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        sent = {name.replace("_", "-"): value for name, value in headers.items() if value}
        connection.request(method, path, body, sent)
        response = connection.getresponse()
        reply = Reply(response.status, response.headers, response.read().decode(errors="replace"))
        connection.close()
        return reply

    def get(self, path):
        reply = self.request("GET", path)
        return self.get(reply.headers["location"]) if reply.status == 303 else reply

    def post(self, path, **fields):
        kind = "application/x-www-form-urlencoded"
        return self.request("POST", path, urlencode(fields, doseq=True), content_type=kind)

    def upload(self, files, path="/tables", part=""):
        """The address of the table's screens."""
        start = "--edge\r\nContent-Disposition: form-data; name="
        body = f'{start}"part"\r\n\r\n{part}\r\n'.encode()
        for name, content in files.items():
            body += f'{start}"file"; filename="{name}"\r\n\r\n'.encode() + content + b"\r\n"
        kind = "multipart/form-data; boundary=edge"
        reply = self.request("POST", path, body + b"--edge--\r\n", content_type=kind)
        return reply.headers["location"].removesuffix("table")

    @property
    def files(self):
        return sorted(path for path in self.temporary.rglob("*") if path.is_file())


@contextmanager
def started(temporary: Path, *arguments, **environment):
    temporary.mkdir(exist_ok=True)
    process = subprocess.Popen(
        [sys.executable, "-m", "fairgap", "open", *arguments],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(temporary)} | environment,
    )
    try:
        yield Server(process, temporary)
    finally:
        process.terminate()
        process.wait(20)
        process.stdout.close()


class User:
    """Counts its clicks, and checks every screen that it leaves for the name of a flag."""

    def __init__(self, page, server):
        self.page, self.server, self.clicks = page, server, 0
        self.faults = []
        page.on("pageerror", self.faults.append)
        page.on("request", lambda request: self._stays_here(request.url))
        page.goto(server.address)
        page.wait_for_selector("form.drop")

    def _stays_here(self, url):
        if not url.startswith((self.server.origin, "data:")):
            self.faults.append(url)

    @property
    def text(self):
        return self.page.inner_text("body")

    @property
    def screen(self):
        return self.page.url.partition("#")[0].rpartition("/")[2]

    def check_screen(self):
        shown = self.page.evaluate("[...document.body.children].map(e => e.textContent).join()")
        assert self.screen == "next" or not _FLAG.search(shown), _FLAG.search(shown)
        assert self.faults == []

    def drop(self, *paths, field=None):
        chooser = f"#field-{field} [type=file]" if field else "[type=file]"
        with self.page.expect_navigation():
            self.page.set_input_files(chooser, paths)

    def press(self, words):
        self.check_screen()
        self.clicks += 1
        with self.page.expect_navigation():
            self.page.locator("button, a").filter(has_text=words).first.click()

    def saved(self):
        self.page.wait_for_selector("form[aria-busy]", state="detached")

    def choose(self, field, value):
        self.page.select_option(f"#{field}", value)
        self.saved()

    def write(self, field, text):
        self.page.fill(f"#{field}", text)
        self.page.locator(f"#{field}").blur()
        self.saved()

    def mark(self, value, mark, role="decision"):
        self.page.check(f"[name^={role}-mark][value='{mark}:{value}']")
        self.saved()

    def chosen(self, name):
        values = "name => new FormData(document.querySelector('#columns')).getAll(name)"
        return [value for value in self.page.evaluate(values, name) if value]

    def marks(self, role="decision"):
        checked = self.page.locator(f"[name^={role}-mark]:checked").all()
        return dict(each.get_attribute("value").split(":", 1)[::-1] for each in checked)

    def job(self, question):
        self.press("Yes, continue")
        self.press(question)

    def start(self):
        if not self.page.is_checked("#confirm"):
            self.clicks += 1
            self.page.check("#confirm")
        self.press("Run the review")

    def wait(self):
        self.page.wait_for_selector(".downloads, #columns, #table", timeout=180_000)
        self.check_screen()

    def run(self):
        self.start()
        self.wait()

    def answer(self, words):
        self.press(words)
        self.wait()

    def download(self, words, folder):
        with self.page.expect_download() as download:
            self.page.get_by_role("link", name=f"↓ {words}").click()
        download.value.save_as(folder / download.value.suggested_filename)
        return folder / download.value.suggested_filename
