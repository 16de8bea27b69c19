"""Proper draws on 100,000 × 20 numbers with 20% blank, against scikit-learn, on one thread."""

import time
import warnings

import numpy as np
import pandas as pd
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from threadpoolctl import threadpool_limits

from benchmarks.common import best_time, print_table
from fairgap import ChainedImputer

ROWS, COLUMNS, BLANK, SWEEPS = 100_000, 20, 0.2, 5


def numbers(rows: int, columns: int = COLUMNS) -> tuple[np.ndarray, np.ndarray]:
    """Five common factors and as much noise again, whole and with cells removed at random."""
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(5, columns)) / np.sqrt(5)
    truth = rng.normal(size=(rows, 5)) @ loadings + rng.normal(size=(rows, columns))
    return truth, np.where(rng.random(truth.shape) < BLANK, np.nan, truth)


def iterative_imputer() -> IterativeImputer:
    return IterativeImputer(sample_posterior=True, max_iter=SWEEPS, random_state=0)


def measure(imputer, rows: int, repeats: int, columns: int = COLUMNS) -> tuple[float, float, float]:
    """CPU seconds, the error on the removed cells, and their variance against the truth's."""
    truth, holed = numbers(rows, columns)
    frame, removed, results = pd.DataFrame(holed).add_prefix("x"), np.isnan(holed), []

    def work():
        results[:] = [imputer.fit_transform(frame)]

    seconds = best_time(work, repeats, time.process_time)
    drawn, real = np.asarray(results[0])[removed], truth[removed]
    return seconds, np.sqrt(np.mean((drawn - real) ** 2)), drawn.var() / real.var()


def main() -> None:
    ours = ChainedImputer(sweeps=SWEEPS)
    results = {
        "IterativeImputer": measure(iterative_imputer(), ROWS, 2),
        "chained": measure(ours, ROWS, 5),
        "chained, matching=False": measure(ChainedImputer(SWEEPS, matching=False), ROWS, 5),
    }
    slowest = results["IterativeImputer"][0]
    print_table(
        ["imputer", "seconds", "times faster", "RMSE", "variance / true variance"],
        [
            (name, f"{seconds:.2f}", f"{slowest / seconds:.1f}", f"{error:.4f}", f"{spread:.3f}")
            for name, (seconds, error, spread) in results.items()
        ],
    )
    print()
    shapes = [(ROWS, COLUMNS), (10 * ROWS, COLUMNS), (ROWS, 10 * COLUMNS)]
    times = [measure(ours, rows, 3, columns)[0] for rows, columns in shapes]
    print_table(
        ["table", "seconds", "times the first"],
        [
            (f"{rows:,} × {columns}", f"{seconds:.2f}", f"{seconds / times[0]:.1f}")
            for (rows, columns), seconds in zip(shapes, times, strict=True)
        ],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
