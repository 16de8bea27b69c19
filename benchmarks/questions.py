"""What the search for doubts adds to a plain audit of ten million rows."""

import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

import fairgap
from benchmarks.common import best_time, print_table
from fairgap.analysis.reading import settled

ROWS = 10_000_000


def applications() -> pl.DataFrame:
    random = np.random.default_rng(0)

    def labels(*names: str) -> pl.Series:
        return pl.Series(names).gather(random.integers(len(names), size=ROWS))

    return pl.DataFrame(
        {
            "applicant_id": np.arange(ROWS),
            "sex": labels("Female", "Male"),
            "race": labels("White", "Black", "Asian", "Other"),
            "branch": labels("North", "South", "East"),
            "age": random.integers(18, 80, ROWS),
            "income": np.exp(random.normal(11, 0.6, ROWS)).round(),
            "approved": random.integers(2, size=ROWS),
        }
    )


def unchecked(source, options, verb, read, named, later):
    """In place of `read_settled`: the same reading, with no look at the table."""
    return read(*settled.Opening.of(source, named, options.reading).assign())


def time_unchecked(audit) -> float:
    with mock.patch("fairgap.verbs.audit.run.read_settled", unchecked):
        return best_time(audit, 1)


def main() -> None:
    frame, rows = applications(), []
    with tempfile.TemporaryDirectory() as folder:
        sources = {"CSV": Path(folder, "t.csv"), "Parquet": Path(folder, "t.parquet")}
        frame.write_csv(sources["CSV"])
        frame.write_parquet(sources["Parquet"])
        for kind, source in (sources | {"Polars frame": frame}).items():
            for features in (None, []):

                def audit(source=source, features=features):
                    fairgap.audit(source, decision="approved", sensitive="sex", features=features)

                # In turn, so that a busy moment falls on both.
                pairs = [(time_unchecked(audit), best_time(audit, 1)) for _ in range(9)]
                plain, checked = np.min(pairs, axis=0)
                times = [f"{plain:.2f}", f"{checked:.2f}", f"{checked / plain - 1:+.1%}"]
                rows.append([kind, "all" if features is None else "none", *times])
    print_table(["Table", "Features", "No checks (s)", "With checks (s)", "Added"], rows)


if __name__ == "__main__":
    main()
