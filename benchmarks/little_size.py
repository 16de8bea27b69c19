"""How often Little's test rejects at level 5%: under true MCAR (size), and under MAR (power)."""

import argparse
import time
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import polars as pl
from scipy.special import chdtrc

from benchmarks.common import best_time, print_table, shared_file
from fairgap.missingness.little import little_test
from fairgap.table.source import open_table

LEVEL, TARGET = 0.05, 0.08
Source = Callable[[np.random.Generator, int], pl.DataFrame]


@cache
def real(name: str) -> pl.DataFrame:
    table = open_table(shared_file(f"data/{name}"))
    return table.typed(table.collect())


@cache
def adult_features() -> pl.DataFrame:
    return real("adult.csv.gz").drop("sex", "race", "income")


def normal(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    return pl.DataFrame((rng.normal(size=(rows, 6)) + rng.normal(size=(rows, 1))) / np.sqrt(2))


def lognormal(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    return normal(rng, rows).select((pl.all() * 1.5).exp())


def adult_mixed(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    return adult_features().drop_nulls().sample(rows, seed=int(rng.integers(2**31)))


def adult_numbers(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    return adult_mixed(rng, rows).select(pl.col(pl.Float64))


# The data, its rows, how many of its last columns have blanks, and the share blank in each.
SETTINGS: list[tuple[str, Source, int, int, float]] = [
    ("normal", normal, 500, 5, 0.1),
    ("log-normal", lognormal, 60, 3, 0.1),
    ("log-normal", lognormal, 500, 5, 0.1),
    ("log-normal", lognormal, 500, 3, 0.4),
    ("log-normal", lognormal, 5_000, 5, 0.02),
    ("Adult's numbers", adult_numbers, 300, 5, 0.1),
    ("Adult's numbers", adult_numbers, 2_000, 5, 0.05),
    ("Adult, mixed", adult_mixed, 300, 3, 0.05),
    ("Adult, mixed", adult_mixed, 2_000, 4, 0.05),
]


def with_blanks(
    table: pl.DataFrame, columns: int, share: float, tilt: float, rng: np.random.Generator
) -> pl.DataFrame:
    """Blank each cell with a chance that rises with the rank of the first column, if tilted."""
    rank = table.to_series(0).rank().to_numpy() / table.height
    chance = share * (1 + tilt * (2 * rank - 1))
    return table.with_columns(
        table[name].set(pl.Series(rng.random(table.height) < chance), None)
        for name in table.columns[-columns:]
    )


def rejections(setting: tuple[str, Source, int, int, float], tilt: float, runs: int) -> np.ndarray:
    """The shares rejected by χ² alone and by the calibrated p-value."""
    _, source, rows, columns, share = setting
    rng, p_values = np.random.default_rng(0), []
    for _ in range(runs):
        test = little_test(with_blanks(source(rng, rows), columns, share, tilt, rng))
        p_values.append((chdtrc(test.df, test.statistic), test.p_value) if test else (1, 1))
    return np.mean(np.array(p_values) < LEVEL, axis=0)


def print_times() -> None:
    rng = np.random.default_rng(0)
    tables = {
        "Adult": adult_features(),
        "HMDA 2017, Illinois": real("hmda-2017-il.csv.gz"),
        "HMDA since 2018": real("hmda-post2018-extract.csv.gz"),
        "COMPAS": real("compas-scores-two-years.csv.gz"),
    }
    for rows, columns, share in [(100_000, 15, 0.02), (5_000, 1_000, 0.1)]:
        numbers = pl.DataFrame(rng.lognormal(size=(rows, columns)))
        tables[f"log-normal, {share:.0%} blank"] = with_blanks(numbers, columns, share, 0, rng)
    lines = []
    for name, table in tables.items():
        seconds = best_time(partial(little_test, table), clock=time.process_time)
        lines.append([name, f"{table.height:,} × {table.width:,}", f"{seconds:.2f}"])
    print_table(["table", "shape", "CPU seconds"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000, help="tables for each size")
    runs = parser.parse_args().runs
    lines, sizes = [], []
    for setting in SETTINGS:
        name, _, rows, columns, share = setting
        size, power = rejections(setting, 0, runs), rejections(setting, 1, runs // 5)
        figures = [f"{value:.1%}" for value in size] + [f"{value:.0%}" for value in power]
        lines.append([name, f"{rows:,}", f"{columns} × {share:.0%}", *figures])
        sizes.append(size[1])
    print_table(["data", "rows", "blanks", "size, χ²", "size", "power, χ²", "power"], lines)
    print(f"\nLargest size {max(sizes):.1%}; the target is at most {TARGET:.0%}.\n")
    print_times()


if __name__ == "__main__":
    main()
