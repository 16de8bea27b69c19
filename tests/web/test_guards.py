"""Each lock, on a server that the test starts."""

import os
import re
import socket
import stat
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from fairgap.verbs.review.jobs import JOBS
from fairgap.verbs.review.options import FLAGS
from fairgap.web.offered import WRITTEN, chosen_flags, layout_flags
from fairgap.web.pages import MOST_BYTES
from tests.web.serving import started

TABLE = b"sex,approved\n" + b"F,yes\nM,yes\nF,no\nM,yes\n" * 20
posix = pytest.mark.skipif(os.name != "posix", reason="It uses signals and modes")


def eventually(holds):
    for _ in range(300):
        if holds():
            return True
        time.sleep(0.1)
    return False


def run_review(server, at, **fields):
    server.post(at + "job", job="lending")
    confirm = re.search(r'id="confirm" value="(\w+)"', server.get(at + "columns").text)[1]
    choices = {"job": "lending", "decision": "approved", "sensitive": "sex", "confirm": confirm}
    server.post(at + "columns", run="", **choices, **fields)
    assert eventually(lambda: "<progress" not in server.get(at + "result").text)
    return server.get(at + "result").text


def test_it_listens_on_loopback_only(server):
    sockets = Path("/proc/net/tcp")
    if not sockets.exists():
        pytest.skip("It reads Linux's list of sockets")
    rows = [line.split() for line in sockets.read_text().splitlines()[1:]]
    listening = {row[1] for row in rows if row[3] == "0A" and int(row[1][-4:], 16) == server.port}
    assert listening == {f"0100007F:{server.port:04X}"}


def test_the_token_is_traded_for_a_strict_cookie(server):
    token = urlsplit(server.address).query.removeprefix("token=")
    cookie = server.granted.headers["set-cookie"]
    assert len(token) >= 32 and token not in cookie + server.granted.text
    assert "samesite=strict" in cookie.lower() and "httponly" in cookie.lower()


@pytest.mark.parametrize("path", ["/", "/?token=", "/?token=wrong", "/?token=%C3%A9", "/script.js"])
def test_nothing_is_served_without_it(server, path):
    for cookie in (None, server.cookie[:-2]):
        reply = server.request("GET", path, cookie=cookie)
        assert reply.status == 403 and "set-cookie" not in reply.headers


def test_another_host_is_refused_even_with_the_cookie(server):
    assert server.request("GET", "/", host=f"localhost:{server.port}", origin=None).status == 200
    for host in (f"rebound.invalid:{server.port}", "127.0.0.1", f"127.0.0.1:{server.port + 1}"):
        assert server.request("GET", "/", host=host, origin=None).status == 421


def test_another_origin_is_refused(server):
    for origin in (None, "null", "http://other.invalid", f"http://127.0.0.1:{server.port + 1}"):
        assert server.request("POST", "/quit", origin=origin).status == 403
    assert server.request("GET", "/", origin=None, sec_fetch_site="same-site").status == 403
    assert server.get("/").status == 200


def test_every_answer_has_a_policy_that_names_no_network(server):
    for reply in (server.get("/"), server.get("/nothing"), server.request("GET", "/", cookie=None)):
        policy = dict(
            part.split(None, 1) for part in reply.headers["content-security-policy"].split(";")
        )
        assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
        assert policy["script-src"] == policy["form-action"] == "'self'"
        assert "://" not in reply.text and reply.headers["cache-control"] == "no-store"


def test_an_upload_past_the_limit_is_refused_before_it_is_read(server):
    assert server.request("POST", "/tables", content_length=str(2 * MOST_BYTES)).status == 413
    assert server.request("POST", "/tables", iter([b"of no stated size"])).status == 411


@posix
def test_an_upload_stays_in_a_private_folder_until_it_is_deleted(server):
    at = server.upload({"../../kept apart.csv": TABLE})
    [copy] = [path for path in server.files if path.name == "kept apart.csv"]
    assert copy.parent.name in at and stat.S_IMODE(copy.parents[1].stat().st_mode) == 0o700
    server.post(at + "delete")
    assert not copy.parent.exists() and server.get(at + "table").status == 404


def test_no_option_that_names_a_file_is_a_field():
    for job in JOBS:
        fields = {*chosen_flags(job), *layout_flags()}
        assert {name for name in fields if FLAGS[name].is_file or name == "join"} <= {*WRITTEN}
    unlabelled = [keyword for keyword, flag in FLAGS.items() if not flag.label]
    assert unlabelled == ["db_table", "fetch_rows"]


@pytest.mark.slow
def test_no_form_setting_or_address_names_a_path(server, tmp_path):
    secret, written = tmp_path / "secret.csv", tmp_path / "written.csv"
    secret.write_text("sex,population,note\nF,10,classified\nM,10,classified\n")
    paths = {"table": secret, "population": secret, "before": secret, "pairs": written}
    paths |= {"join": f"{secret} on sex", "docx": written, "scheduler": "tcp://127.0.0.1:1"}
    settings = "\n".join(f"{key} = '{value}'" for key, value in paths.items())
    settings += "\ndecision = 'approved'\nsensitive = 'sex'"
    at = server.upload({"t.csv": TABLE, "review.toml": settings.encode()})
    server.post(at + "table", **paths)
    server.post(at + "table", remove=f"../../../../{secret}")
    assert "classified" not in server.get(at + "table").text
    downloads = re.search(r'href="(\S+/)review.docx"', run_review(server, at, **paths))[1]
    assert "secret" not in server.get(downloads + "review.toml").text
    assert secret.exists() and not written.exists()
    for name in ("view.html", "..%2Ft.csv", "../t.csv", str(secret)):
        assert server.get(downloads + name).status == 404
    assert server.get(at + "t.csv").status == 404


@pytest.mark.slow
@posix
@pytest.mark.parametrize("ending", ["quit", "terminate", "kill"])
def test_nothing_is_left_at_the_end(tmp_path, ending):
    with started(tmp_path / "temporary", "--no-browser") as server:
        assert "80 rows" in server.get(server.upload({"t.csv": TABLE}) + "table").text
        server.post("/quit") if ending == "quit" else getattr(server.process, ending)()
        assert server.process.wait(20) == (-9 if ending == "kill" else 0)
        assert eventually(lambda: not list(server.temporary.iterdir()))
        assert server.process.stdout.read() == ""


@pytest.mark.slow
@posix
def test_a_named_table_is_never_deleted_and_the_browsers_token_works_once(tmp_path):
    table, opened, browser = tmp_path / "t.csv", tmp_path / "opened", tmp_path / "browser"
    table.write_bytes(TABLE)
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    browser.chmod(0o700)
    with socket.create_server(("127.0.0.1", 0)) as free:
        stale = tmp_path / "temporary" / f"fairgap-open-{free.getsockname()[1]}-left"
    stale.mkdir(parents=True)
    with started(tmp_path / "temporary", table, BROWSER=str(browser)) as server:
        assert eventually(lambda: opened.exists() and opened.read_text()) and not stale.exists()
        once = "/?" + urlsplit(opened.read_text().strip()).query
        assert [server.request("GET", once, cookie=None).status for _ in "12"] == [200, 403]
        at = re.search(r"url=(\S+/)table", server.granted.text)[1]
        assert "80 rows" in server.get(at + "table").text
        server.post(at + "delete")
    assert table.read_bytes() == TABLE


def test_a_bad_start_gets_one_line(cli, server, tmp_path):
    assert str(server.port) in cli("open", "--no-browser", "--port", server.port).refusal()
    assert "absent.csv" in cli("open", "--no-browser", tmp_path / "absent.csv").refusal()
