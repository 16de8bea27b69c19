"""Little's (1988) test of whether values are missing completely at random.

χ² is right when every pattern's mean is nearly normal. A skewed column or a rare level in a
pattern of a few rows breaks that, and χ² then rejects far too often. So the p-value is checked by
permuting the rows among the patterns.
"""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import chdtrc, chdtri, gammaincc

from fairgap.core.errors import preview
from fairgap.core.findings import Finding, count, note
from fairgap.missingness.em import WhitenedRows, fit_normal
from fairgap.missingness.encoding import encode

# Cells that the shuffles may touch, and cells that the draws may.
SHUFFLE_WORK = 2_000_000
DRAW_WORK = 3_000_000
MOST_SHUFFLES = 40
FEWEST_DRAWS, MOST_DRAWS = 400, 2_000
DONOR_CANDIDATES = 6
# χ² stands if, at level 5%, it rejects no more than this share of the permutations.
TOLERATED_SIZE = 0.06


@dataclass(frozen=True)
class McarTest:
    """Little's test. A small `p_value` says "not MCAR", and a large one proves nothing.

    `statistic` and `df` are the classical ones. `calibration` names the source of `p_value`,
    'chi-squared' or 'permutation'. `rows` and `columns` count what the test used.
    """

    statistic: float
    df: int
    p_value: float
    calibration: str
    rows: int
    columns: int
    notes: tuple[Finding, ...]


def little_test(features: pl.DataFrame, seed: int = 0) -> McarTest | None:
    """Test typed features, or return None if no column's values can be compared across patterns."""
    encoded = encode(features)
    if encoded is None:
        return None
    normal = fit_normal(encoded.table)
    whitened = WhitenedRows.of(encoded.table, normal)
    if whitened.df < 1:
        return None
    p_value, calibration = calibrated_p(whitened, seed)
    notes = []
    if encoded.skipped:
        text = (
            f"Little's test leaves out the values of {count(len(encoded.skipped), 'column')} "
            f"({preview(encoded.skipped, 3)}): they have too few values, or the table has too "
            "many columns or patterns of blanks. Choose the columns with --features."
        )
        notes.append(note("mcar_columns_left_out", text, columns=encoded.skipped))
    earlier = WhitenedRows.of(encoded.table, normal.halfway) if normal.halfway else whitened
    if not math.isclose(earlier.statistic, whitened.statistic, rel_tol=0.02, abs_tol=0.01):
        text = (
            "The covariances behind Little's test had not settled, as happens when columns are "
            "seldom observed together, so its statistic is approximate."
        )
        notes.append(note("mcar_not_converged", text))
    return McarTest(
        statistic=whitened.statistic,
        df=whitened.df,
        p_value=p_value,
        calibration=calibration,
        rows=features.height,
        columns=len(encoded.used),
        notes=tuple(notes),
    )


def calibrated_p(table: WhitenedRows, seed: int) -> tuple[float, str]:
    """The p-value, never below that of χ², and the name of the method that gave it."""
    statistic, df = table.statistic, table.df
    classical = float(chdtrc(df, statistic))
    draws = _permuted_statistics(table, np.random.default_rng(seed))
    reached = int(np.sum(draws >= statistic * (1 - 1e-9)))
    # One outlier can leave χ² right at 5% and still wrong by many powers of ten further out.
    tail_holds = reached <= 2 + 3 * classical * len(draws)
    if tail_holds and np.mean(draws > chdtri(df, 0.05)) <= TOLERATED_SIZE:
        return classical, "chi-squared"
    permuted = (reached + 1) / (len(draws) + 1)
    if not reached:
        permuted = min(permuted, _fitted_tail(draws, statistic))
    return (permuted, "permutation") if permuted > classical else (classical, "chi-squared")


def _permuted_statistics(table: WhitenedRows, rng: np.random.Generator) -> np.ndarray:
    """Draws of the statistic when patterns have nothing to do with values.

    A pattern takes a run of consecutive shuffled rows, whose sum is a difference of two running
    totals. One shuffle therefore serves many draws, each costing patterns and not rows.
    """
    order = _canonical_order(table)
    pool = _completed(table, order, rng)
    rows, width = pool.shape
    whitener = _whitener(pool)
    shuffles = int(np.clip(SHUFFLE_WORK // pool.size, 1, MOST_SHUFFLES))
    wanted = np.clip(DRAW_WORK // (len(table.counts) * width), FEWEST_DRAWS, MOST_DRAWS)
    # Long runs of few shuffles would repeat each other; a shorter run is no nearer to normal.
    runs = np.minimum(table.counts, max(200, rows * shuffles // 200))
    batch = min(int(wanted) // shuffles, 50)
    totals, draws = np.zeros((rows + 1, width)), []
    for _ in range(shuffles):
        pool.take(order[rng.permutation(rows)], axis=0, out=totals[1:], mode="clip")
        np.cumsum(totals, axis=0, out=totals)
        for _ in range(wanted // shuffles // batch):
            sums = _run_sums(totals, runs, batch, rng)
            draws.append(table.distances(sums @ whitener / np.sqrt(runs)[:, None, None]))
    return np.concatenate(draws)


def _run_sums(
    totals: np.ndarray, runs: np.ndarray, draws: int, rng: np.random.Generator
) -> np.ndarray:
    """Patterns × draws × dimensions: runs laid end to end round the rows, in a random order."""
    rows, turn = len(totals) - 1, rng.permutation(len(runs))
    ends = np.empty_like(runs)
    ends[turn] = np.cumsum(runs[turn])
    ends = ends[:, None] + rng.integers(rows, size=draws)
    # The pool is centred, so a run that wraps round needs no correction.
    return totals.take(ends % rows, axis=0) - totals.take((ends - runs[:, None]) % rows, axis=0)


def _canonical_order(table: WhitenedRows) -> np.ndarray:
    """The rows by pattern, then by a distance that ignores units, labels and the file's order."""
    anchor = np.sqrt(np.arange(len(table.counts)) + 2) @ table.scaled_means
    distance = np.einsum("ia,ia->i", table.rows, table.rows) - table.rows @ anchor
    blocks = zip(table.starts, np.split(distance, table.starts[1:]), strict=True)
    return np.concatenate([start + np.argsort(block) for start, block in blocks])


def _completed(table: WhitenedRows, order: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Centred rows whose unseen part comes from another row, so that it keeps the real skew."""
    width = table.rows.shape[1]
    pattern = np.repeat(np.arange(len(table.counts)), table.counts)
    ranks = np.einsum("jaa->j", table.projectors).round()
    incomplete = np.flatnonzero(ranks[pattern] < width)
    candidates = rng.integers(len(order), size=(len(incomplete), DONOR_CANDIDATES))
    flat = table.projectors.reshape(len(ranks), -1)
    # How much a row of each pattern sees of what each other pattern does not.
    added_rank = (ranks - flat @ flat.T).round(4)
    best = added_rank[pattern[incomplete, None], pattern[candidates]].argmax(axis=1)
    donors = order[candidates[np.arange(len(incomplete)), best]]
    pool, done = table.rows.copy(), 0
    for index in np.flatnonzero(ranks < width):
        part = slice(done, done + table.counts[index])
        done = part.stop
        unseen = np.eye(width) - table.projectors[index]
        pool[order[incomplete[part]]] += table.rows[donors[part]] @ unseen
    pool -= pool.mean(axis=0)
    return pool


def _whitener(pool: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(pool.T @ pool / len(pool))
    return (axes / np.sqrt(np.maximum(variances, 1e-9))) @ axes.T


def _fitted_tail(draws: np.ndarray, statistic: float) -> float:
    """Beyond the largest draw: the tail of the gamma curve with the draws' first three moments."""
    mean, spread = draws.mean(), max(draws.std(), 1e-12)
    skew = max(np.mean(((draws - mean) / spread) ** 3), 2 * spread / mean)
    shape = 4 / skew**2
    return float(gammaincc(shape, shape + np.sqrt(shape) * (statistic - mean) / spread))
