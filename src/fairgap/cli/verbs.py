"""Each verb as a command: its example, the files that it writes, and its exit status."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fairgap.cli.command import command
from fairgap.cli.output import EXIT_STATUS, STANDARD_OUTPUT, Outputs
from fairgap.core.errors import InputError
from fairgap.core.options import Options, group, output, switch, text, whole
from fairgap.table.options import HMDA, ReadOptions
from fairgap.verbs.alternatives.options import AlternativesOptions
from fairgap.verbs.audit.options import AuditOptions
from fairgap.verbs.compare.options import CompareOptions
from fairgap.verbs.explain.options import ExplainOptions
from fairgap.verbs.fit.options import FitOptions
from fairgap.verbs.impute.options import ImputeOptions
from fairgap.verbs.monitor.options import MonitorOptions
from fairgap.verbs.pay.options import PayOptions
from fairgap.verbs.proxy.options import ProxyOptions
from fairgap.verbs.review.options import ReviewOptions
from fairgap.verbs.scan.options import ScanOptions

if TYPE_CHECKING:
    import polars as pl


@command(
    essential=("job", "preset", "decision", "pay", "sensitive", "control", "by", "html"),
    example="fairgap review staff.csv --job layoffs --decision laid_off --sensitive age "
    "--sensitive sex --html review.html",
)
def review(table: str, options: ReviewOptions, outputs: Outputs) -> int:
    """Run the steps that a job calls for, and write one short document.

    With --require, the exit status is an audit's: 0 for a pass, 1 for a failure and 3 if undecided.
    """
    from fairgap.verbs.review.run import run_review

    result = run_review(table, options)
    outputs.deliver(result)
    return EXIT_STATUS[result.verdict]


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


@command(
    essential=("decision", "favorable", "score", "log", "sensitive", "control", "pairs", "html"),
    example="fairgap explain loans.csv --decision approved --sensitive race --control income,debt",
)
def explain(table: str, options: ExplainOptions, outputs: Outputs) -> None:
    """Find how much of a gap the legitimate factors explain, and the cases behind the rest."""
    from fairgap.verbs.explain.run import run_explain

    outputs.deliver(run_explain(table, options))


@dataclass(frozen=True, kw_only=True)
class PayOutputs(Outputs):
    """Output."""

    publish: str | None = output("With --preset: write the rule's public figures, as one page.")
    for_workers: str | None = output("With --preset eu: write the gaps by category, as one page.")


@command(
    essential=("pay", "sensitive", "bonus", "by", "preset", "control", "raises", "html"),
    example="fairgap pay staff.csv --pay hourly_pay --sensitive sex=M --control job,hired",
)
def pay(table: str, options: PayOptions, outputs: PayOutputs) -> None:
    """Report pay gaps, and price the raises that would close them."""
    from fairgap.verbs.pay.publish import check_request
    from fairgap.verbs.pay.run import run_pay

    if outputs.publish or outputs.for_workers:
        check_request(options.preset, options.roles.by, bool(outputs.for_workers))
    result = run_pay(table, options)
    if outputs.publish:
        result.publish(outputs.publish)
    if outputs.for_workers:
        result.publish(outputs.for_workers, for_workers=True)
    outputs.deliver(result)


@command(
    essential=("decision", "favorable", "score", "sensitive", "features", "html"),
    example="fairgap scan loans.csv --decision approved --sensitive race=White --html scan.html",
)
def scan(table: str, options: ScanOptions, outputs: Outputs) -> None:
    """Search for the products, places or people among whom a gap differs from elsewhere."""
    from fairgap.verbs.scan.run import run_scan

    outputs.deliver(run_scan(table, options))


@command(
    essential=("decision", "favorable", "score", "sensitive", "date", "every", "require", "html"),
    example="fairgap monitor months/ --decision approved --sensitive race=White --date decided_on "
    "--require 'selection_rate.ratio>=0.8'",
)
def monitor(table: str, options: MonitorOptions, outputs: Outputs) -> int:
    """Follow a gap over calendar periods.

    The exit status is 1 once a requirement has raised an alert, and 3 if it could not be judged.
    No alert is no proof of compliance.
    """
    from fairgap.verbs.monitor.run import run_monitor

    result = run_monitor(table, options)
    outputs.deliver(result)
    return 1 if result.alerts.height else 3 if result.undecided else 0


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


@dataclass(frozen=True, kw_only=True)
class FitOutputs(Outputs):
    """Output."""

    out: str | None = output("Where to write the model.")


@command(
    essential=("target", "sensitive", "bound", "ratio", "rate", "score", "out"),
    example="fairgap fit loans.csv --target repaid --sensitive race --out model.fairgap",
)
def fit(table: str, options: FitOptions, outputs: FitOutputs) -> int:
    """Train a classifier that keeps the gap between groups within a bound.

    The groups are needed only in training, and may be partly blank. Several are intersected.
    The exit status is 3 if the data cannot support the promise. The model is still saved.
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
    is_kept = model.result_.supported and not model.result_.finding("rate_unreachable")
    return EXIT_STATUS["pass" if is_kept else "undecided"]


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
    preset: str | None = text(
        "hmda: first give US mortgage records the columns that fit made of them.", choices=(HMDA,)
    )
    # The model already knows each feature's type.
    reading: ReadOptions = group(ReadOptions, without=("categorical", "label", "as_is"))


@command(
    essential=("out", "reasons"), example="fairgap predict model.fairgap new.csv --out decided.csv"
)
def predict(model: str, table: str, outputs: PredictOutputs, options: PredictOptions) -> None:
    """Add a saved model's predictions to a table.

    The table needs the model's features. Its other columns pass through unread.
    """
    if not outputs.out:
        raise InputError("Name the file to write with --out, or - for standard output.")
    from fairgap.table.hmda_layouts import in_public_layout
    from fairgap.table.output import check_table_output, write_table
    from fairgap.table.source import declared, open_stored
    from fairgap.verbs.fit.model_file import load
    from fairgap.verbs.fit.predict import AddedColumns, with_predictions

    check_table_output(outputs.out)
    predictor = load(model)._predictor
    schema = predictor.schema
    # A rule or a formula may make a feature that the file does not have.
    header = [] if schema.rules or schema.computed else schema.names
    stored = open_stored(table, options.reading, header)
    opened = declared(in_public_layout(stored) if options.preset else stored, options.reading)
    # There is no report, and a row with no match is decided on blanks.
    for finding in opened.notes:
        if finding.code == "joined" and finding.facts["unmatched"]:
            warnings.warn(finding.text, stacklevel=1)
    added = AddedColumns(outputs.scores, outputs.reasons, outputs.prefix, schema.score is not None)
    batches = with_predictions(predictor, opened, added)
    write_table(batches, outputs.out, composed=added.names)


@dataclass(frozen=True, kw_only=True)
class ImputeOutputs(Outputs):
    """Output."""

    out: str | None = output(
        "The table to write: .csv, .tsv, .csv.gz, .parquet or .jsonl, or - for standard output."
    )
    overwrite: bool = switch("Allow --out to name the input.")


@command(essential=("out", "draws"), example="fairgap impute loans.csv --out filled.csv")
def impute(table: str, options: ImputeOptions, outputs: ImputeOutputs) -> None:
    """Fill the blanks of a table.

    Each blank takes a real value of its column. All other cells come out as they went in.
    """
    from fairgap.table.output import check_table_output, write_table

    if outputs.out is None:
        raise InputError("Name the table to write with --out.")
    check_table_output(outputs.out)

    from fairgap.verbs.impute.run import Imputation
    from fairgap.verbs.impute.written import written_tables

    run = Imputation(table, options)
    tables = written_tables(run, options.reading.recode, outputs.out)
    if options.drawing.draws == 1:
        (filled,) = tables
        write_table([filled], outputs.out, composed=filled.columns[run.held.stored.width :])
    else:
        write_table(_numbered(tables), outputs.out)
    run.provenance = replace(
        run.provenance, settings={"out": outputs.out, **run.provenance.settings}
    )
    result = run.result(
        with_errors=bool(run.groups or outputs.full or len(outputs.files("output")) > 1)
    )
    if holes := result.finding("column_not_imputed"):
        warnings.warn(holes.text, stacklevel=1)
    outputs.deliver(result)


def _numbered(tables: Iterable["pl.DataFrame"]) -> Iterator["pl.DataFrame"]:
    import polars as pl

    from fairgap.verbs.impute.run import unused_name

    for draw, table in enumerate(tables, 1):
        numbers = {
            unused_name("draw", table.columns): pl.repeat(draw, len(table), dtype=pl.Int64),
            unused_name("row", table.columns): pl.int_range(1, len(table) + 1),
        }
        yield pl.select(column.alias(name) for name, column in numbers.items()).hstack(table)


@command(
    essential=("target", "favorable", "sensitive", "ignore"),
    example="fairgap compare loans.csv --target repaid --sensitive race",
)
def compare(table: str, options: CompareOptions, outputs: Outputs) -> None:
    """Compare treatments of missing values by accuracy and fairness."""
    from fairgap.verbs.compare.run import run_compare

    outputs.deliver(run_compare(table, options))
