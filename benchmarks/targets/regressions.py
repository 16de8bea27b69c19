"""`explain` and `pay` as the controls grow, and as the rows do."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import best_time, run_python

OUTCOMES = {"explain": ("decision", "promoted"), "pay": ("pay", "pay")}
FEW_CONTROLS = 4
_WRITE = "from benchmarks.targets.regressions import staff; staff({}, {}).write_parquet({!r})"


def staff(people: int, controls: int) -> pl.DataFrame:
    """The controls are by turns a number, of which half need a curve, and a label."""
    rng = np.random.default_rng(0)
    woman = rng.random(people) < 0.45
    merit, columns = -0.03 * woman, {}
    for place in range(controls):
        if place % 2:
            levels = (12, 5, 30)[place // 2 % 3]
            codes = rng.integers(levels, size=people)
            merit += rng.normal(0, 0.1, levels)[codes]
            columns[f"c{place}"] = pl.Series([f"level {code}" for code in range(levels)])[codes]
        else:
            years = columns[f"c{place}"] = (rng.gamma(4, 3, people) - woman).round(1)
            merit += 0.01 * years - (place % 4 == 0) * 0.0002 * years**2
    return pl.DataFrame(
        {
            "sex": pl.Series(["M", "F"])[1 * woman],
            "pay": np.exp(11 + merit + rng.normal(0, 0.15, people)).round(2),
            "promoted": 1 * (3 * merit + rng.logistic(size=people) > 0),
            **columns,
        }
    )


def _controls(number: int) -> str:
    return ",".join(f"c{place}" for place in range(number))


def ten_times_the_controls(people: int = 50_000) -> str:
    import fairgap

    table, lines = staff(people, 10 * FEW_CONTROLS), []
    for verb, (role, column) in OUTCOMES.items():
        few, many = (
            best_time(
                partial(
                    getattr(fairgap, verb),
                    table.select("sex", column, *_controls(number).split(",")),
                    **{role: column, "sensitive": "sex=M", "control": _controls(number)},
                ),
                2,
                time.process_time,
            )
            for number in (FEW_CONTROLS, 10 * FEW_CONTROLS)
        )
        lines.append(f"`{verb}` {many / few:.1f} times ({few:.2f} s and {many:.1f} s)")
    return "; ".join(lines)


def five_million_rows(people: int = 5_000_000) -> str:
    path, lines = Path(tempfile.gettempdir(), f"fairgap-staff-{people}.parquet"), []
    if not path.exists():
        run_python("-c", _WRITE.format(people, FEW_CONTROLS, str(path)))
    for verb, (role, column) in OUTCOMES.items():
        roles = f"--{role}", column, "--sensitive", "sex=M", "--control", _controls(FEW_CONTROLS)
        seconds, peak = run_python("-m", "fairgap", verb, path, *roles)
        lines.append(f"`{verb}` {peak:.2f} GB in {seconds:.0f} s")
    return "; ".join(lines)


ROWS = {
    "`explain` and `pay`, with ten times the controls": ten_times_the_controls,
    "The same, on five million rows": five_million_rows,
}
