"""Little's (1988) test of whether values are missing completely at random."""

import math
from dataclasses import dataclass

import polars as pl

from fairgap.core.errors import preview
from fairgap.core.findings import Finding, count, note
from fairgap.missingness.em import WhitenedRows, fit_normal
from fairgap.missingness.encoding import encode
from fairgap.missingness.permutation import calibrated_p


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
