"""`fairgap pay` with 2,000 job titles beside statsmodels, and the time to find comparable pairs.

statsmodels writes out every indicator, and needs about 80 MB for each 1,000 people. Give the most
people that it is to be tried on.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import print_table, run_python
from fairgap.regression.pairs import Cases

PEOPLE, TITLES = 200_000, 2_000
STATSMODELS = """
import sys, numpy as np, pandas as pd, statsmodels.formula.api as smf
smf.ols("np.log(pay) ~ sex + title + years", pd.read_csv(sys.argv[1])).fit(cov_type="HC1").bse
"""


def payroll(people: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    title, years = rng.integers(TITLES, size=people), rng.gamma(2, 5, people).round(1)
    woman = rng.random(people) < rng.beta(3, 3, TITLES)[title]
    logs = rng.normal(11, 0.3, TITLES)[title] + 0.01 * years - 0.03 * woman
    pay = np.exp(logs + rng.normal(0, 0.1, people)).round(2)
    columns = {"sex": np.where(woman, "F", "M"), "title": title, "years": years, "pay": pay}
    return pl.DataFrame(columns).with_columns(title=pl.format("title {}", "title"))


def regression_line(people: int, with_peer: bool) -> list[str]:
    """Whole processes. Ours also finds the parts, the quartiles and the raises."""
    with tempfile.TemporaryDirectory() as folder:
        payroll(people).write_csv(table := Path(folder, "pay.csv"))
        flags = ["--pay", "pay", "--sensitive", "sex=M", "--control", "title,years"]
        files = ["--raises", Path(folder, "raises.csv"), "--json", Path(folder, "pay.json")]
        seconds, memory = run_python("-m", "fairgap", "pay", table, *flags, *files)
        line = [f"{people:,}", f"{seconds:.1f} s", f"{memory:.2f} GB"]
        if not with_peer:
            return [*line, "", "", ""]
        peer, peer_memory = run_python("-c", STATSMODELS, table)
        return [*line, f"{peer:.0f} s", f"{peer_memory:.1f} GB", f"{peer / seconds:.0f}×"]


def pairs_line(rows: int) -> list[str]:
    first, second, noise = np.random.default_rng(0).normal(size=(3, rows))
    merit, positions = first + second, np.column_stack([first, second]) / 0.5
    cases = Cases(merit, 1.0 * (merit + noise > -1), positions, [np.zeros(rows, int)])
    start = time.process_time()
    pairs = cases.pairs(np.arange(0, rows, 2), np.arange(1, rows, 2))
    return [f"{rows:,}", f"{len(pairs):,}", f"{time.process_time() - start:.1f} s"]


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else PEOPLE
    print_table(
        ["people", "fairgap", "its memory", "statsmodels", "its memory", "faster"],
        (regression_line(people, people == most) for people in sorted({most, PEOPLE})),
    )
    print_table(["rows", "pairs", "processor time"], map(pairs_line, (10_000, 100_000)))
