import polars as pl

import fairgap


def test_a_large_group_is_not_cleared_while_its_reference_is_too_few():
    rows = []
    for month in range(1, 13):
        sizes = (300, 200, 300, 200) if month < 7 else (1, 1, 10, 490)
        cells = zip("AABB", (1, 0, 1, 0), sizes, strict=True)
        rows += [{"day": f"2025-{month:02}-28", "g": g, "y": y, "n": n} for g, y, n in cells]
    roles = {"decision": "y", "sensitive": "g=A", "count": "n", "date": "day"}
    result = fairgap.monitor(
        pl.DataFrame(rows), **roles, until="2025-12-31", require="selection_rate.ratio>=0.8"
    )
    assert result.undecided
    assert result.unjudged.select("group", "people").rows() == [("B", 3_000)]
