"""Ten million rows joined to a million: python -m benchmarks.scale.join [FOLDER]

The groups come from a survey of a million applicants. The plain audit reads the same rows,
joined beforehand. In the CSV survey the keys have leading zeros. The tables take 2 GB of disk.
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.common import print_table, run_python
from benchmarks.scale.__main__ import AUDIT

WRITE = "import sys; from benchmarks.scale.join import write; write(sys.argv[1])"


def write(folder: str) -> None:
    import polars as pl

    from benchmarks.scale.tables import BLOCK, applications

    survey = applications(0, "plain").select("applicant", "race", "sex")
    key = pl.col("applicant")
    blocks = (applications(block, "plain").drop("race", "sex") for block in range(10))
    main = pl.concat(blocks).with_columns(key % BLOCK)
    whole = main.join(survey, on="applicant", maintain_order="left")
    for name, table in {"main": main, "whole": whole, "survey": survey}.items():
        table.write_parquet(Path(folder, f"{name}.parquet"))
        typed = table.with_columns(key.cast(pl.String).str.zfill(8)) if name == "survey" else table
        typed.write_csv(Path(folder, f"{name}.csv"))


def measure(*arguments: object) -> tuple[float, float, float]:
    """Seconds, peak gigabytes and processor seconds."""
    before = sum(os.times()[2:4])
    # Applicants repeat, and as clusters they would slow both runs and hide the join's cost.
    seconds, peak = run_python(*AUDIT.split(), "--as-is", "applicant", *arguments)
    return seconds, peak, sum(os.times()[2:4]) - before


def compare(folder: Path, ending: str) -> list[str]:
    plain = measure(folder / f"whole.{ending}")
    joined = measure(folder / f"main.{ending}", "--join", f"{folder}/survey.{ending} on applicant")
    times = (plain[2], joined[2], joined[2] / plain[2], joined[0] / plain[0])
    return [ending, *(f"{figure:.2f}" for figure in (*times, plain[1], joined[1]))]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        if not (folder / "survey.csv").exists():
            # A child's peak memory starts from its parent's, so the parent must stay small.
            run_python("-c", WRITE, folder)
        times = ["plain (CPU s)", "joined (CPU s)", "times the CPU", "times the clock"]
        print_table(
            ["format", *times, "plain (GB)", "joined (GB)"],
            (compare(folder, ending) for ending in ("parquet", "csv")),
        )


if __name__ == "__main__":
    main()
