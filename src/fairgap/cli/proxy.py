"""`fairgap proxy`: add group probabilities from surnames and areas."""

from dataclasses import dataclass

from fairgap.cli.command import command
from fairgap.cli.output import Outputs
from fairgap.core.errors import InputError
from fairgap.core.options import output
from fairgap.verbs.proxy.options import ProxyOptions


@dataclass(frozen=True, kw_only=True)
class ProxyOutputs(Outputs):
    """Output."""

    out: str | None = output("Write the table here, with a column p_GROUP for each group.")


@command(
    essential=("surname", "surnames", "out"),
    example="fairgap proxy loans.csv --surname last --surnames Names_2010Census.csv --out out.csv",
)
def proxy(table: str, options: ProxyOptions, outputs: ProxyOutputs) -> None:
    """Add group probabilities from surnames and areas. You supply the census tables."""
    from fairgap.table.output import check_table_output, write_table
    from fairgap.verbs.proxy.run import ProxyRun

    if outputs.out is None:
        raise InputError("Name the table to write with --out.")
    check_table_output(outputs.out)
    run = ProxyRun(table, options)
    write_table(run.batches(), outputs.out, composed=run.columns.values())
    outputs.deliver(run.result(outputs.out))
