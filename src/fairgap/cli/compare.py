"""`fairgap compare`."""

from fairgap.cli.command import command
from fairgap.cli.output import Outputs
from fairgap.verbs.compare.options import CompareOptions


@command(
    essential=("target", "favorable", "sensitive", "ignore"),
    example="fairgap compare loans.csv --target repaid --sensitive race",
)
def compare(table: str, options: CompareOptions, outputs: Outputs) -> None:
    """Compare treatments of missing values by accuracy and fairness."""
    from fairgap.verbs.compare.run import run_compare

    outputs.deliver(run_compare(table, options))
