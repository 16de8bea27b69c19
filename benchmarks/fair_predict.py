"""Whether `fairgap predict` streams: its peak memory as the table grows."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.common import print_table
from benchmarks.fair_world import draw
from fairgap import FairClassifier

BLOCK = 100_000
SIZES = (4_000_000, 16_000_000)


def features(rows: int, seed: int) -> pl.DataFrame:
    return pl.DataFrame(draw(rows, 2, seed).X.round(3)).fill_nan(None)


def measure(model: Path, rows: int, ending: str) -> list[object]:
    table, out = model.with_name(f"table.{ending}"), model.with_name(f"out.{ending}")
    blocks = pl.concat([features(BLOCK, 1).lazy()] * (rows // BLOCK))
    getattr(blocks, f"sink_{ending}")(table)
    process = subprocess.Popen(
        [sys.executable, "-m", "fairgap", "predict", model, table, "--out", out]
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("fairgap predict failed.")
    seconds = usage.ru_utime + usage.ru_stime
    return [ending, f"{rows:,}", f"{usage.ru_maxrss / 1024:,.0f}", f"{seconds:.0f}"]


def main() -> None:
    train = draw(5_000, 2, 0)
    # Linear models keep the run short, and the reading and writing are the same for trees.
    model = FairClassifier(estimator="logistic", group_estimator="logistic")
    model.fit(features(5_000, 0), train.y, sensitive_features=train.z)
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.fairgap"))
        print_table(
            ["format", "rows", "peak memory, MB", "CPU seconds"],
            (measure(path, rows, ending) for ending in ("parquet", "csv") for rows in SIZES),
        )


if __name__ == "__main__":
    main()
