"""`fairgap compare`."""

from dataclasses import asdict, dataclass
from typing import Annotated

from cyclopts import Parameter

from fairgap.cli.flags import Reading, Text, Texts
from fairgap.cli.output import STANDARD_OUTPUT, check_outputs, write_json


@Parameter(name="*", group="Study")
@dataclass(frozen=True, kw_only=True)
class Study:
    """
    Parameters
    ----------
    treatments
        Some of listwise, drop_columns, simple, mode, indicator, chained, boosted and native, as
        a,b. The default leaves out mode and boosted.
    models
        Some of tree, forest, logistic, boosting and fair, as a,b. The default leaves out forest
        and fair.
    encode
        How text reaches the models: integer, onehot or integer,onehot. The default is onehot,
        or integer where there are many levels.
    subsets
        The rows to train within, as a,b: all, complete and incomplete. The default is all three.
    splits
        How many times to split the rows for training and testing.
    tune
        Try this many random settings for each model, on training rows only.
    preset
        fricke: the protocol of Fricke (2020), tuning included.
    inspect
        TREATMENT:MODEL, a cell to explain by permutation and ablation, or none. Repeatable.
    select
        How many features the selector keeps. The default is half.
    ampute
        MECHANISM:SHARE:WHERE, such as group:0.2:test. Also run with blanks added at random, or by
        features, group or value; in train, test or both. Repeatable.
    ampute_columns
        The columns that get those blanks, as a,b. The default is the most telling half.
    confidence
        The level of the intervals.
    seed
        The seed of the splits, treatments and models.
    """

    treatments: str | None = None
    models: str | None = None
    encode: str | None = None
    subsets: str | None = None
    splits: int = 10
    tune: int | None = None
    preset: str | None = None
    inspect: list[str] | None = None
    select: int | None = None
    ampute: list[str] | None = None
    ampute_columns: str | None = None
    confidence: float = 0.95
    seed: int = 0


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class Running:
    """
    Parameters
    ----------
    jobs
        How many processes to use. The default is one for each core.
    scheduler
        Run on the Dask cluster at this address, such as tcp://HOST:8786.
    cache
        A folder that keeps finished tasks for later runs. An interrupted run resumes without it.
    """

    jobs: int | None = None
    scheduler: str | None = None
    cache: str | None = None


def compare(
    table: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    target: str,
    sensitive: list[str],
    favorable: Texts = None,
    unfavorable: Texts = None,
    features: str | None = None,
    ignore: str | None = None,
    cluster: str | None = None,
    json: Text = None,
    html: str | None = None,
    study: Study | None = None,
    running: Running | None = None,
    reading: Reading | None = None,
) -> None:
    """Compare treatments of missing values by accuracy and fairness.

    Parameters
    ----------
    table
        The file to study.
    target
        The column that the models predict.
    sensitive
        COL or COL=REFERENCE: a column of groups, which is never a feature. Repeatable.
    favorable
        A value of the target that is good for a person. Repeatable.
    unfavorable
        A value that is bad. If any is named, rows that are neither are set aside. Repeatable.
    features
        The columns that the models see, as a,b. The default is every column without a role.
    ignore
        Columns that are no features, as a,b.
    cluster
        The column that identifies people, so that one person's rows stay on one side of a split.
    json
        Write every figure to this file, or to standard output with -.
    html
        Write the report to this file.
    """
    import fairgap
    from fairgap.report.terminal_compare import show

    check_outputs([json, html], [table])
    result = fairgap.compare(
        table,
        target=target,
        sensitive=sensitive,
        favorable=favorable,
        unfavorable=unfavorable,
        features=features,
        ignore=ignore,
        cluster=cluster,
        **asdict(study or Study()),
        **asdict(running or Running()),
        **(reading or Reading()).keywords(),
    )
    write_json(result.to_dict(), json)
    if html is not None:
        result.to_html(html)
    if json != STANDARD_OUTPUT:
        show(result)
