"""Cut a reading loose from its table, so that a result can keep it."""

from dataclasses import replace

import polars as pl

from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.reading.scan import SAMPLE_ROWS


def can_detach(data: Reading) -> bool:
    """Whether it has no entry for each row, and no more cells than a sample may have rows."""
    return data.scan.each_row is None and len(data.scan.cells.key) <= SAMPLE_ROWS


def detached(data: Reading) -> Reading:
    """With no way back to the table, which its owner may then change, delete or free."""
    rows = pl.LazyFrame(schema=data.table.schema)
    table = replace(data.table, rows=rows, given=None, origin=None)
    # Only what is said of the features goes back to the sample.
    sample = _copied(data.scan.sample) if data.roles.features else pl.DataFrame()
    scan = replace(data.scan, keys=_copied(data.scan.keys), sample=sample)
    alone = replace(data, table=table, where=replace(data.where, table=table), scan=scan)
    # Telling the order of a column's dates may take all of its rows.
    vars(alone).update(types=data.types, sample_rows=data.sample_rows, tally=data.tally)
    return alone


def _copied(cells: pl.DataFrame) -> pl.DataFrame:
    """Polars shares memory with NumPy's arrays, and a few texts keep all the others alive."""
    return pl.DataFrame.deserialize(cells.serialize())
