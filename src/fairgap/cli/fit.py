"""`fairgap fit`."""

from dataclasses import dataclass, replace

from fairgap.cli.command import command
from fairgap.cli.output import STANDARD_OUTPUT, Outputs
from fairgap.core.errors import InputError
from fairgap.core.options import output
from fairgap.verbs.fit.options import FitOptions


@dataclass(frozen=True, kw_only=True)
class FitOutputs(Outputs):
    """Output."""

    out: str | None = output("Where to write the model.")


@command(
    essential=("target", "sensitive", "bound", "ratio", "rate", "score", "out"),
    example="fairgap fit loans.csv --target repaid --sensitive race --out model.fairgap",
)
def fit(table: str, options: FitOptions, outputs: FitOutputs) -> None:
    """Train a classifier that keeps the gap between groups within a bound.

    The groups are needed only in training, and may be partly blank. Several are intersected.
    """
    if not outputs.out or outputs.out == STANDARD_OUTPUT:
        raise InputError("A model is a file. Name one with --out, such as model.fairgap.")
    from fairgap.verbs.fit.run import run_fit

    model = run_fit(table, options)
    assert model.result_ is not None
    model.save(outputs.out)
    # The report names the model's path, which the model itself does not keep.
    made = model.result_.provenance
    made = replace(made, settings={**made.settings, "out": outputs.out})
    outputs.deliver(replace(model.result_, provenance=made))
