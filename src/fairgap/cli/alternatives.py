"""`fairgap alternatives`."""

from fairgap.cli.command import command
from fairgap.cli.output import EXIT_STATUS, Outputs
from fairgap.verbs.alternatives.options import AlternativesOptions


@command(
    essential=("score", "truth", "sensitive", "cutoff", "rate", "require", "html"),
    example="fairgap alternatives test.csv --score old --score new --truth repaid --sensitive race "
    "--rate 0.4",
)
def alternatives(table: str, options: AlternativesOptions, outputs: Outputs) -> int:
    """Find whether another score, or another cut-off, does as well with less disparity.

    With --require, the exit status is an audit's: 0 for a pass, 1 for a failure and 3 if undecided.
    """
    from fairgap.verbs.alternatives.run import run_alternatives

    result = run_alternatives(table, options)
    outputs.deliver(result)
    return EXIT_STATUS[result.verdict]
