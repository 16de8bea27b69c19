"""`fairgap audit`."""

from dataclasses import dataclass

from fairgap.cli.command import command
from fairgap.cli.output import EXIT_STATUS, Outputs
from fairgap.core.options import output
from fairgap.verbs.audit.options import AuditOptions


@dataclass(frozen=True, kw_only=True)
class AuditOutputs(Outputs):
    """Output."""

    publish: str | None = output("Write the summary that Local Law 144 requires, as one page.")


@command(
    essential=("decision", "favorable", "score", "sensitive", "require", "html"),
    example="fairgap audit loans.csv --decision approved --sensitive race --html audit.html",
)
def audit(table: str, options: AuditOptions, outputs: AuditOutputs) -> int:
    """Measure disparities between groups, keeping every row.

    The exit status is 0 when done or passed, 1 when a requirement fails, 2 for bad input, and 3
    when a requirement is undecided.
    """
    from fairgap.verbs.audit.publishing import check_request
    from fairgap.verbs.audit.run import run_audit

    if outputs.publish:
        check_request(options.preset, options.described())
    result = run_audit(table, options)
    if outputs.publish:
        result.publish(outputs.publish)
    outputs.deliver(result)
    return EXIT_STATUS[result.verdict]
