"""Generated loan applications of any size: python -m benchmarks.scale.tables FILE"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

BLOCK = 1_000_000
RACES = {"White": 0.6, "Black": 0.14, "Hispanic": 0.17, "Asian": 0.07, "Native": 0.02}
LABELS = {"purpose": 4, "state": 50, "lender": 300, "occupation": 14}
BLANK = {"income": 0.1, "debt_ratio": 0.15, "credit_score": 0.05, "occupation": 0.08, "state": 0.02}
MORE_BLANK = {
    "unknown": {"race": 0.3},
    "holed": dict.fromkeys(["age", "amount", "rate", "term", "purpose"], 0.1),
}


def applications(block: int, kind: str) -> pl.DataFrame:
    """15 columns, of 2 million applicants. `kind` may blank the race, or five more features."""
    random = np.random.default_rng(block)
    race = random.choice(len(RACES), BLOCK, p=list(RACES.values()))
    merit = random.normal(size=BLOCK) - 0.3 * (race > 0)
    noise = iter(random.normal(size=(5, BLOCK)))
    table = pl.DataFrame(
        {
            "approved": 1 * (merit + random.logistic(size=BLOCK) > -0.5),
            "race": pl.Series(list(RACES))[race],
            "sex": pl.Series(["Male", "Female"])[random.integers(2, size=BLOCK)],
            "age": random.integers(18, 90, BLOCK),
            "income": np.exp(4.2 + 0.3 * merit + 0.4 * next(noise)).astype(int),
            "amount": np.exp(5.3 + 0.5 * next(noise)).astype(int),
            "debt_ratio": (35 - 4 * merit + 8 * next(noise)).round(1),
            "credit_score": (700 + 40 * merit + 30 * next(noise)).astype(int),
            "rate": (5 + 0.5 * next(noise)).round(2),
            "term": random.choice([180, 240, 360], BLOCK),
            "applicant": random.permutation(BLOCK) + BLOCK * (block % 2),
        }
        | {
            name: pl.Series([f"{name} {at}" for at in range(n)])[random.integers(n, size=BLOCK)]
            for name, n in LABELS.items()
        }
    )
    blank = BLANK | MORE_BLANK.get(kind, {})
    return table.with_columns(
        pl.when(pl.Series(random.random(BLOCK) >= share)).then(name)
        for name, share in blank.items()
    )


def wide(rows: int) -> pl.DataFrame:
    """1,000 columns, each 10% blank at random, so that every row has its own pattern."""
    random = np.random.default_rng(0)
    cells = random.normal(size=(rows, 1_000)).round(2)
    cells[random.random(cells.shape) < 0.1] = np.nan
    roles = applications(0, "plain").head(rows).select("approved", "race", "sex")
    return roles.hstack(pl.DataFrame(cells).fill_nan(None))


def small(rows: int, groups: int, is_hidden: bool) -> pl.DataFrame:
    """The first applications, with each race split into several, and perhaps 20% of them blank."""
    random, table = np.random.default_rng(0), applications(0, "plain").head(rows)
    parts = pl.Series(["", *map(str, range(1, groups // len(RACES)))])
    race = pl.col("race") + parts[random.integers(len(parts), size=rows)]
    return table.with_columns(pl.when(pl.Series(random.random(rows) >= 0.2 * is_hidden)).then(race))


def write(path: Path) -> None:
    """The name says what to write, as in unknown-10000000.parquet or 50hidden-100000.parquet."""
    kind, rows = path.stem.split("-")
    blocks = (applications(block, kind) for block in range(int(rows) // BLOCK))
    if kind.endswith(("groups", "hidden")):
        groups = int(kind.removesuffix("groups").removesuffix("hidden"))
        small(int(rows), groups, kind.endswith("hidden")).write_parquet(path)
    elif kind == "wide":
        wide(int(rows)).write_parquet(path)
    elif path.suffix == ".csv":
        with path.open("wb") as file:
            for at, block in enumerate(blocks):
                block.write_csv(file, include_header=not at)
    else:
        schema = applications(0, kind).to_arrow().schema
        with pq.ParquetWriter(path, schema, compression="zstd") as writer:
            for block in blocks:
                writer.write_table(block.to_arrow(), row_group_size=BLOCK // 4)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
