"""A small file's whole report, where fixed costs are all, and imputing."""

import tempfile
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.common import run_python, shared_file


def mortgage_page(repeats: int = 3) -> str:
    """Whole processes by the clock, taken in turns."""
    table = shared_file("data/hmda-2024-lender.csv.gz")
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        processes = [
            ("-m", "fairgap", "audit", table, "--preset", "hmda", "--html", page),
            ("-c", "import polars, scipy.stats"),
            ("-c", "import polars, scipy.special"),
        ]
        turns = [[run_python(*process)[0] for process in processes] for _ in range(repeats)]
    ours, stats, special = map(min, zip(*turns, strict=True))
    return (
        f"{ours / stats:.1f} times `import polars, scipy.stats` ({ours:.2f} s against "
        f"{stats:.2f} s); {ours / special:.1f} times `import polars, scipy.special` "
        f"({special:.2f} s)"
    )


def imputing(rows: int = 100_000) -> str:
    """Processor time on one thread."""
    from benchmarks.impute_speed import SWEEPS, iterative_imputer, measure
    from fairgap import ChainedImputer

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        peer = measure(iterative_imputer(), rows, 2)[0]
        ours = measure(ChainedImputer(SWEEPS), rows, 5)[0]
    return f"{peer / ours:.1f} times ({ours:.2f} s against {peer:.2f} s)"


ROWS = {
    "The mortgage file's 1,442 rows to a page, against importing Polars and SciPy": mortgage_page,
    "Imputing 100,000 × 20 from pandas, against `IterativeImputer`": imputing,
}
