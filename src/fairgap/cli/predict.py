"""`fairgap predict`."""

from dataclasses import dataclass

from fairgap.cli.command import command
from fairgap.core.errors import InputError
from fairgap.core.options import Options, group, output, switch, text, whole
from fairgap.table.options import ReadOptions


@dataclass(frozen=True, kw_only=True)
class PredictOutputs(Options):
    """Output."""

    out: str | None = output(
        "Where to write the table with its predictions, or - for the terminal."
    )
    scores: bool = switch(
        "Also write risk, the unadjusted probability of the favourable outcome, and fair_score, "
        "which is positive where the prediction is favourable."
    )
    reasons: int = whole(
        "Add this many columns, reason_1 and on, with the main factors behind each unfavourable "
        "decision.",
        0,
        most=100,
    )
    prefix: str = text("Text to put before the names of the new columns.", "")


@dataclass(frozen=True, kw_only=True)
class PredictOptions(Options):
    # The model already knows each feature's type.
    reading: ReadOptions = group(ReadOptions, without=("categorical", "label"))


@command(
    essential=("out", "reasons"), example="fairgap predict model.fairgap new.csv --out decided.csv"
)
def predict(model: str, table: str, outputs: PredictOutputs, options: PredictOptions) -> None:
    """Add a saved model's predictions to a table.

    The table needs the model's features. Its other columns pass through unread.
    """
    if not outputs.out:
        raise InputError("Name the file to write with --out, or - for standard output.")
    from fairgap.table.output import check_table_output, write_table
    from fairgap.table.source import open_table
    from fairgap.verbs.fit.model_file import load
    from fairgap.verbs.fit.predict import AddedColumns, with_predictions

    check_table_output(outputs.out)
    predictor = load(model)._predictor
    schema = predictor.schema
    # A rule of --recode may make a feature that the file does not have.
    opened = open_table(table, options.reading, schema.names if not schema.rules else [])
    added = AddedColumns(outputs.scores, outputs.reasons, outputs.prefix)
    batches = with_predictions(predictor, opened, added)
    write_table(batches, outputs.out, composed=added.names)
