"""Take a sample through an installed `fairgap-open` to its Word file, as a browser would."""

import re
import subprocess
import time
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener


def main():
    with subprocess.Popen(["fairgap-open", "--no-browser"], stdout=subprocess.PIPE) as server:
        try:
            visit(re.search(r"http://\S+", server.stdout.readline().decode())[0])
            assert server.wait(20) == 0
        finally:
            server.terminate()


def visit(address):
    browser = build_opener(HTTPCookieProcessor(), ProxyHandler({}))
    browser.addheaders = [("Origin", urljoin(address, "/").removesuffix("/"))]

    def go(path, **form):
        nonlocal address
        body = urlencode(form).encode() if form else None
        with browser.open(urljoin(address, path), body) as response:
            address = response.url
            return response.read().decode(errors="replace")

    go(address)
    assert "addEventListener" in go("/script.js")
    go("/samples", job="layoffs")
    confirm = re.search(r'id="confirm" value="(\w+)"', go("job", job="layoffs"))[1]
    page = go(
        "columns", job="layoffs", decision="Laid off", sensitive="Sex", confirm=confirm, run=1
    )
    while "<progress" in page:
        time.sleep(0.5)
        page = go("result")
    assert go(re.search(r'href="(\S+\.docx)"', page)[1]).startswith("PK")
    go("/quit", sure=1)


if __name__ == "__main__":
    main()
