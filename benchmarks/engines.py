"""An audit of generated rows in DuckDB, against the engine's own count of the same cells.

uv run python -m benchmarks.engines [ROWS]
"""

import resource
import sys
import time

import duckdb

import fairgap

GENERATED = """
select
    case when h % 100 < {unknown} then null
        else ['White', 'White', 'Black', 'Hispanic', 'Asian'][1 + (h >> 8) % 5] end as race,
    ['F', 'M'][1 + (h >> 16) % 2] as sex,
    (h >> 20) % 100 < 60 + (h >> 8) % 5 as approved,
    case when (h >> 28) % 100 >= {blank} then 20000 + (h >> 36) % 100000 end as income,
    case when (h >> 44) % 100 >= {blank} then (h >> 52) % 60 end as debt
from (select (hash(range) >> 1)::bigint as h from range({rows}))
"""
OWN_COUNT = "select race, sex, approved, income is null, debt is null, count(*) from t group by all"
CASES = {"No blanks": (0, 0), "20% of races and 10% of features blank": (20, 10)}


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def compare(rows, unknown, blank):
    table = duckdb.sql(GENERATED.format(rows=rows, unknown=unknown, blank=blank))
    counted, own = timed(lambda: table.query("t", OWN_COUNT).fetchall())
    result, ours = timed(
        lambda: fairgap.audit(table, decision="approved", sensitive=["race", "sex"]).to_dict()
    )
    assert result["table"]["rows"] == sum(cell[-1] for cell in counted) == rows
    return own, ours


def main():
    rows = int(float(sys.argv[1])) if sys.argv[1:] else 10**9
    # The first audit loads the libraries.
    compare(200_000, 20, 10)
    for name, shares in CASES.items():
        own, ours = compare(rows, *shares)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"| {name} | {own:.1f} | {ours:.1f} | {ours / own:.1f} | {peak:.2f} |")


if __name__ == "__main__":
    main()
