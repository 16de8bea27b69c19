"""The floor: a streaming Polars count of groups × decisions × blank patterns, with no checks."""

import sys

import polars as pl

ROLES = ["approved", "race", "sex"]

if __name__ == "__main__":
    path = sys.argv[1]
    rows = pl.scan_csv(path) if path.endswith(".csv") else pl.scan_parquet(path)
    blanks = pl.exclude(ROLES).is_null()
    print(rows.group_by(*ROLES, blanks).len().collect(engine="streaming"))
