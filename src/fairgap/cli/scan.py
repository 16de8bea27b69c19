"""`fairgap scan`."""

from fairgap.cli.command import command
from fairgap.cli.output import Outputs
from fairgap.verbs.scan.options import ScanOptions


@command(
    essential=("decision", "favorable", "score", "sensitive", "features", "html"),
    example="fairgap scan loans.csv --decision approved --sensitive race=White --html scan.html",
)
def scan(table: str, options: ScanOptions, outputs: Outputs) -> None:
    """Search for the products, places or people among whom a gap differs from elsewhere."""
    from fairgap.verbs.scan.run import run_scan

    outputs.deliver(run_scan(table, options))
