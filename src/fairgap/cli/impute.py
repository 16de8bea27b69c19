"""`fairgap impute`."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fairgap.cli.command import command
from fairgap.cli.output import Outputs
from fairgap.core.errors import InputError
from fairgap.core.options import output, switch
from fairgap.verbs.impute.options import ImputeOptions

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, kw_only=True)
class ImputeOutputs(Outputs):
    """Output."""

    out: str | None = output(
        "The table to write: .csv, .tsv, .csv.gz, .parquet or .jsonl, or - for standard output."
    )
    overwrite: bool = switch("Allow --out to name the input.")


@command(essential=("out", "draws"), example="fairgap impute loans.csv --out filled.csv")
def impute(table: str, options: ImputeOptions, outputs: ImputeOutputs) -> None:
    """Fill the blanks of a table.

    Each blank takes a real value of its column. All other cells come out as they went in.
    """
    from fairgap.table.output import check_table_output, write_table

    if outputs.out is None:
        raise InputError("Name the table to write with --out.")
    check_table_output(outputs.out)

    from fairgap.verbs.impute.run import Imputation

    run = Imputation(table, options)
    if options.drawing.draws == 1:
        (filled,) = run.completed()
        write_table([filled], outputs.out, composed=filled.columns[run.held.stored.width :])
    else:
        write_table(_numbered(run.completed()), outputs.out)
    run.provenance = replace(
        run.provenance, settings={"out": outputs.out, **run.provenance.settings}
    )
    result = run.result(
        with_errors=bool(run.groups or outputs.full or len(outputs.files("output")) > 1)
    )
    if holes := result.finding("column_not_imputed"):
        warnings.warn(holes.text, stacklevel=1)
    outputs.deliver(result)


def _numbered(tables: Iterable["pl.DataFrame"]) -> Iterator["pl.DataFrame"]:
    import polars as pl

    from fairgap.verbs.impute.run import unused_name

    for draw, table in enumerate(tables, 1):
        numbers = {
            unused_name("draw", table.columns): pl.repeat(draw, len(table), dtype=pl.Int64),
            unused_name("row", table.columns): pl.int_range(1, len(table) + 1),
        }
        yield pl.select(column.alias(name) for name, column in numbers.items()).hstack(table)
