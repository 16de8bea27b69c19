"""The browser's screens against reading the file, and the server's memory under a large upload.

uv run python -m benchmarks.browser [--memory]
"""

import http.client
import os
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import polars as pl

from fairgap.table.source import open_table
from fairgap.verbs.review.samples import sample_files
from tests.web.serving import started

ROWS, REPEATS, LARGE_BYTES = 100_000, 5, 500_000_000


def tables(folder):
    narrow = pl.read_csv(sample_files("lending")["table"][1])
    shapes = {"6 columns": (narrow, "lending")}
    if shared := os.environ.get("FAIRGAP_SHARED"):
        real = {"county-salaries-2016": "pay", "hmda-2024-lender": "lending"}
        for name, job in real.items():
            frame = pl.read_csv(Path(shared, "data", f"{name}.csv.gz"), infer_schema=False)
            shapes[f"{name}, {frame.width} columns"] = frame, job
    for name, (frame, job) in shapes.items():
        frame.sample(ROWS, with_replacement=True, seed=0).write_csv(folder / "t.csv")
        yield f"{name}, CSV", folder / "t.csv", job
    narrow.sample(ROWS, with_replacement=True, seed=0).write_excel(folder / "t.xlsx")
    yield "6 columns, Excel", folder / "t.xlsx", "lending"


def upload(server, path):
    """Streamed from the disk, as a browser does."""
    head = f'--edge\r\nContent-Disposition: form-data; name="file"; filename="{path.name}"\r\n\r\n'
    tail = b"\r\n--edge--\r\n"
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    headers = {
        "Cookie": server.cookie,
        "Origin": server.origin,
        "Content-Type": "multipart/form-data; boundary=edge",
        "Content-Length": len(head) + path.stat().st_size + len(tail),
    }
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(1 << 20), b"")
        body = (part for parts in ([head.encode()], chunks, [tail]) for part in parts)
        connection.request("POST", "/tables", body, headers)
    return connection.getresponse().headers["location"].removesuffix("table")


def screens(server, path, job):
    """The seconds of each, from the request that leads to it."""
    start, seconds = time.perf_counter(), {}

    def lap(name, reply):
        nonlocal start
        assert reply is None or (reply.status == 200 and 'id="refusal"' not in reply.text)
        seconds[name], start = time.perf_counter() - start, time.perf_counter()

    at = upload(server, path)
    lap("table", server.get(at + "table"))
    lap("job", server.get(at + "job"))
    server.post(at + "job", job=job)
    lap("columns", server.get(at + "columns"))
    lap("again", server.get(at + "columns"))
    return seconds


def reading(path):
    start = time.perf_counter()
    open_table(path).collect()
    return time.perf_counter() - start


def resident(pid):
    """Bytes, with its children's, less what is only mapped from files."""
    status = Path(f"/proc/{pid}/status").read_text()
    own = int(status.partition("RssAnon:")[2].split()[0]) * 1024
    listings = Path(f"/proc/{pid}/task").glob("*/children")
    return own + sum(resident(child) for each in listings for child in each.read_text().split())


def peak_memory(folder):
    rows = sample_files("lending")["table"][1]
    header, _, body = rows.partition(b"\n")
    with (folder / "large.csv").open("wb") as file:
        file.write(header + b"\n")
        for _ in range(LARGE_BYTES // len(body) + 1):
            file.write(body)
    with started(folder / "large", "--no-browser") as server:
        work = threading.Thread(target=screens, args=(server, folder / "large.csv", "lending"))
        work.start()
        peak = 0
        while work.is_alive():
            try:
                peak = max(peak, resident(server.process.pid))
            except OSError:
                continue
            time.sleep(0.02)
    return peak


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with started(folder / "server", "--no-browser") as server:
            for title, path, job in tables(folder):
                # The first visit starts the workers.
                screens(server, path, job)
                time.sleep(3)
                runs = [
                    screens(server, path, job) | {"read": reading(path)} for _ in range(REPEATS)
                ]
                medians = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
                read = medians.pop("read")
                ratios = (
                    f"{key} {value:.2f} s ({value / read:.1f})" for key, value in medians.items()
                )
                print(f"{title}: read {read:.2f} s;", ", ".join(ratios))
        if "--memory" in sys.argv:
            print(
                f"A 500 MB upload, through the screen of columns: {peak_memory(folder) / 1e9:.2f} "
                "GB"
            )


if __name__ == "__main__":
    main()
