"""`fairgap monitor`."""

from fairgap.cli.command import command
from fairgap.cli.output import Outputs
from fairgap.verbs.monitor.options import MonitorOptions


@command(
    essential=("decision", "favorable", "score", "sensitive", "date", "every", "require", "html"),
    example="fairgap monitor months/ --decision approved --sensitive race=White --date decided_on "
    "--require 'selection_rate.ratio>=0.8'",
)
def monitor(table: str, options: MonitorOptions, outputs: Outputs) -> int:
    """Follow a gap over calendar periods.

    The exit status is 1 once a requirement has raised an alert. No alert is no proof of compliance.
    """
    from fairgap.verbs.monitor.run import run_monitor

    result = run_monitor(table, options)
    outputs.deliver(result)
    return 1 if result.alerts.height else 0
