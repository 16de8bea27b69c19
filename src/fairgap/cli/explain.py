"""`fairgap explain`."""

from fairgap.cli.command import command
from fairgap.cli.output import Outputs
from fairgap.verbs.explain.options import ExplainOptions


@command(
    essential=("decision", "favorable", "score", "log", "sensitive", "control", "pairs", "html"),
    example="fairgap explain loans.csv --decision approved --sensitive race --control income,debt",
)
def explain(table: str, options: ExplainOptions, outputs: Outputs) -> None:
    """Find how much of a gap the legitimate factors explain, and the cases behind the rest."""
    from fairgap.verbs.explain.run import run_explain

    outputs.deliver(run_explain(table, options))
