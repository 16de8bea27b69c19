"""`fairgap pay`."""

from fairgap.cli.command import command
from fairgap.cli.output import Outputs
from fairgap.verbs.pay.options import PayOptions


@command(
    essential=("pay", "sensitive", "bonus", "by", "control", "raises", "html"),
    example="fairgap pay staff.csv --pay hourly_pay --sensitive sex=M --control job,hired",
)
def pay(table: str, options: PayOptions, outputs: Outputs) -> None:
    """Report pay gaps as UK and EU rules ask, and price the raises that would close them."""
    from fairgap.verbs.pay.run import run_pay

    outputs.deliver(run_pay(table, options))
