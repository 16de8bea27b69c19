"""Fairness audits and fair models for data with holes."""

# Generated from the options by `python -m scripts.stub`. Do not edit.

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypeVar, overload

import polars as pl

from fairgap import impute as impute
from fairgap import metrics as metrics
from fairgap.core.arguments import Estimator, Frame, Label, TableLike
from fairgap.core.errors import InputError as InputError
from fairgap.core.findings import Finding as Finding
from fairgap.core.questions import Answer as Answer
from fairgap.core.questions import OpenQuestions as OpenQuestions
from fairgap.core.questions import Question as Question
from fairgap.impute.chained import ChainedImputer as ChainedImputer
from fairgap.impute.pooling import JointTest as JointTest
from fairgap.impute.pooling import Pooled as Pooled
from fairgap.impute.pooling import pool as pool
from fairgap.verbs.alternatives.result import AlternativesResult as AlternativesResult
from fairgap.verbs.audit.result import AuditResult as AuditResult
from fairgap.verbs.audit_model.result import PooledAudit as PooledAudit
from fairgap.verbs.by_group.result import GroupMetrics as GroupMetrics
from fairgap.verbs.compare.result import CompareResult as CompareResult
from fairgap.verbs.explain.result import ExplainResult as ExplainResult
from fairgap.verbs.fit.classifier import FairClassifier as FairClassifier
from fairgap.verbs.fit.model_file import load as load
from fairgap.verbs.fit.result import FitResult as FitResult
from fairgap.verbs.impute.result import ImputationResult as ImputationResult
from fairgap.verbs.monitor.result import MonitorResult as MonitorResult
from fairgap.verbs.pay.result import PayResult as PayResult
from fairgap.verbs.proxy.result import ProxyResult as ProxyResult
from fairgap.verbs.review.result import ReviewResult as ReviewResult
from fairgap.verbs.scan.result import ScanResult as ScanResult
from fairgap.version import __version__ as __version__

__all__ = [
    "AlternativesResult",
    "Answer",
    "AuditResult",
    "ChainedImputer",
    "CompareResult",
    "ExplainResult",
    "FairClassifier",
    "Finding",
    "FitResult",
    "GroupMetrics",
    "ImputationResult",
    "InputError",
    "JointTest",
    "MonitorResult",
    "OpenQuestions",
    "PayResult",
    "Pooled",
    "PooledAudit",
    "ProxyResult",
    "Question",
    "ReviewResult",
    "ScanResult",
    "alternatives",
    "ampute",
    "audit",
    "audit_model",
    "compare",
    "diagnose_imputer",
    "explain",
    "load",
    "monitor",
    "pay",
    "pool",
    "proxy",
    "review",
    "scan",
]

_Path: TypeAlias = str | PathLike[str]
_Frame = TypeVar("_Frame", bound=Frame)

class _Model(Protocol):
    @property
    def predict(self) -> Callable[..., Any]: ...

_Candidate: TypeAlias = str | Estimator | tuple[str, Estimator]

def audit(
    table: TableLike,
    *,
    decision: str | None = None,
    favorable: Label | Iterable[Label] | None = None,
    unfavorable: Label | Iterable[Label] | None = None,
    sensitive: str | Iterable[str] | Mapping[str, Any] | None = None,
    truth: str | None = None,
    truth_favorable: Label | Iterable[Label] | None = None,
    score: str | None = None,
    lower_is_better: bool = False,
    higher_is_better: bool = False,
    count: str | None = None,
    out_of: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    features: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    where: str | Iterable[str] | Mapping[str, Any] | None = None,
    control: str | Iterable[str] | None = None,
    by: str | Iterable[str] | Mapping[str, Any] | None = None,
    explain: str | Iterable[str] | None = None,
    proxy: str | Iterable[str] | Mapping[str, Any] | None = None,
    area: str | None = None,
    preset: Literal["ll144", "hmda"] | None = None,
    found: str | None = None,
    stage: str | Iterable[str] | None = None,
    reached: str | None = None,
    left: str | Iterable[str] | Mapping[str, Any] | None = None,
    population: TableLike | None = None,
    consistency: bool = False,
    each: bool = False,
    about: str | Iterable[str] | Mapping[str, Any] | None = None,
    linear: str | Iterable[str] | None = None,
    blanks: Literal["impute", "indicator", "drop"] | None = None,
    not_applicable: str | Iterable[str] | None = None,
    intersect: bool = False,
    set_aside: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    min_group: float | None = None,
    share: str | Iterable[str] | Mapping[str, Any] | None = None,
    measure: str | Iterable[str] | None = None,
    require: str | Iterable[str] | None = None,
    method: Literal["auto", "known", "robust", "proxy", "bounds"] = "auto",
    odds: float = 2,
    confidence: float = 0.95,
    seed: int = 0,
    join: str | Iterable[str] | Mapping[str, Any] | None = None,
    join_rule: str | Iterable[str] | Mapping[str, Any] | None = None,
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    as_is: str | Iterable[str] | Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    compute: str | Iterable[str] | Mapping[str, Any] | None = None,
    recode: str | Iterable[str] | Mapping[str, Any] | None = None,
    label: str | Iterable[str] | Mapping[str, Any] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    ragged: bool = False,
    sheet: str | int | None = None,
    db_table: str | None = None,
    fetch_rows: int = 100000,
    min_cell: int = 5,
) -> AuditResult:
    """Measure the disparities between groups in a table of decisions, keeping every row.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame.
    decision
        The column of decisions.
    favorable
        A favourable outcome, or a range LOW..HIGH. Not needed for 0/1, true/false or yes/no.
        Several as a list; NAME=VALUE as a mapping.
    unfavorable
        An unfavourable outcome. Alone, it names a harm, and all else is favourable. With
        --favorable, rows that are neither are set aside. Several as a list; NAME=VALUE as a
        mapping.
    sensitive
        COL, COL=REFERENCE or COL=LOW..HIGH: the groups. The default reference is the largest.
        Several as a list; NAME=VALUE as a mapping.
    truth
        The column of true outcomes, for error rates.
    truth_favorable
        A favourable truth. By default, as --favorable. Several as a list; NAME=VALUE as a mapping.
    score
        A column of numbers, such as a model's score, a price or pay.
    lower_is_better
        A lower score is better for the person, as a price or a risk.
    higher_is_better
        A higher score is better for the person, whatever its name.
    count
        A column that says how many people each row stands for.
    out_of
        A column of people, of whom the decision column counts the favoured.
    weight
        A column of sampling weights.
    cluster
        A column that ties rows together, such as one person's.
    features
        The features. By default, all columns that have no role. Also a list.
    ignore
        Columns that are neither features nor controls. Also a list.
    where
        COL=VALUE, COL!=VALUE, COL>=LIMIT or COL=LOW..HIGH: use only these rows. Several as a list;
        NAME=VALUE as a mapping.
    control
        Legitimate factors, for the gap among comparable rows. Also a list.
    by
        Compare within each value of this column. Several are also crossed. Several as a list;
        NAME=VALUE as a mapping.
    explain
        A column, or all: the part of the gap that each explains. Several as a list; NAME=VALUE as a
        mapping.
    proxy
        GROUP=COL: a column of probabilities of being in the group. Several as a list; NAME=VALUE as
        a mapping.
    area
        With --proxy: the areas from which the probabilities were made.
    preset
        ll144: the tables of New York City's Local Law 144. hmda: the settings for US mortgage
        records, public or as filed. One of ll144, hmda.
    found
        A column that says whether a search found something, for hit rates.
    stage
        In place of --decision: each step of a funnel, in order: passes or dates. Several as a list;
        NAME=VALUE as a mapping.
    reached
        The column of each person's last stage. --stage names its values.
    left
        A condition, as for --where: who withdrew, or is still open. Several as a list; NAME=VALUE
        as a mapping.
    population
        A table with the columns of --sensitive and --by, and a column population: count events for
        each head. With no --decision, every row is an event.
    consistency
        Also measure whether similar rows get the same decision.
    each
        Judge the requirements in every stratum of --by too.
    about
        KEY=TEXT: words for the report. The keys are title, period, tool, employer, auditor,
        audit_date, distribution_date, data_source, data_explanation, exclusions, preparer,
        reviewer. Several as a list; NAME=VALUE as a mapping.
    linear
        Controls that keep one straight slope, even where a curve matters. Also a list.
    blanks
        Fill blank controls in, flag them, or leave their rows out. By default they are filled in,
        with a question if they may mean 'does not apply'. One of impute, indicator, drop.
    not_applicable
        Controls whose blanks mean 'does not apply', and keep a flag. Also a list.
    intersect
        Also compare the combinations of the sensitive columns.
    set_aside
        GROUP or COL:GROUP: list this group but do not judge it. Several as a list; NAME=VALUE as a
        mapping.
    min_group
        Set aside groups with fewer rows than this or, if it is below 1, with a smaller share.
    share
        GROUP=FRACTION: the group's known share of the table, which narrows the bounds. Several as a
        list; NAME=VALUE as a mapping.
    measure
        A measure beyond the default ones, such as median_score. Several as a list; NAME=VALUE as a
        mapping.
    require
        A limit for every group, such as 'selection_rate.ratio>=0.8'. Several as a list; NAME=VALUE
        as a mapping.
    method
        What a verdict assumes about unknown groups. One of auto, known, robust, proxy, bounds.
    odds
        How far the odds of the unknown rows' groups may shift under auto.
    confidence
        The level of the intervals.
    seed
        Seeds every sample, fold and draw.
    join
        'FILE on KEY[,KEY]': add the columns of another table. A KEY may be OURS=THEIRS. Several as
        a list; NAME=VALUE as a mapping.
    join_rule
        KEY=RULE: the answer to a question about a join. One of blank, last, first, exact, loose or
        sparse. Several as a list; NAME=VALUE as a mapping.
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Several as a list; NAME=VALUE as a
        mapping.
    not_missing
        TOKEN or COL=TOKEN: keep a marker, such as NA, as a value. Several as a list; NAME=VALUE as
        a mapping.
    as_is
        Take this column as it is stored: settle and ask nothing about it. Several as a list;
        NAME=VALUE as a mapping.
    categorical
        Columns of numbers that are codes, and not amounts. Also a list.
    compute
        'NEW=FORMULA': make a column, with + - * / **, log(x) and years(from, to). Several as a
        list; NAME=VALUE as a mapping.
    recode
        'COL=NEW where CONDITION': rewrite cells, or make a new column. Several as a list;
        NAME=VALUE as a mapping.
    label
        'COL=Words for readers': what reports call a column. Several as a list; NAME=VALUE as a
        mapping.
    date_order
        The order of day, month and year, for dates that leave it in doubt. One of dmy, mdy, ymd.
    columns
        Names for a file with no header. Also a list.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab or space, if that is in doubt.
    header_row
        The row of column names, counted from 1, if that is in doubt; 0 for none.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    db_table
        With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME.
    fetch_rows
        The most rows to fetch from a database or Spark. Past that, a seeded sample.
    min_cell
        Reports withhold the outcomes of fewer people than this. 1 shows everything.

    Raises
    ------
    InputError
        If the table or the settings cannot give a trustworthy answer.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"sex": list("FFMM") + [None], "hired": [1, 0, 1, 1, 0]})
    >>> result = audit(table, decision="hired", sensitive={"sex": "M"})
    >>> result.bounds.select("lowest", "highest").row(0)
    (-0.666..., -0.166...)
    """

def review(
    table: TableLike,
    *,
    job: Literal["lending", "hiring", "layoffs", "pay", "stops", "model"] | None = None,
    decision: str | None = None,
    favorable: Label | Iterable[Label] | None = None,
    unfavorable: Label | Iterable[Label] | None = None,
    sensitive: str | Iterable[str] | Mapping[str, Any] | None = None,
    truth: str | None = None,
    truth_favorable: Label | Iterable[Label] | None = None,
    score: str | Iterable[str] | None = None,
    lower_is_better: bool = False,
    higher_is_better: bool = False,
    count: str | None = None,
    out_of: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    features: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    where: str | Iterable[str] | Mapping[str, Any] | None = None,
    control: str | Iterable[str] | None = None,
    by: str | Iterable[str] | Mapping[str, Any] | None = None,
    proxy: str | Iterable[str] | Mapping[str, Any] | None = None,
    area: str | None = None,
    preset: Literal["hmda", "ll144", "uk", "eu"] | None = None,
    date: str | None = None,
    pay: str | Iterable[str] | Mapping[str, Any] | None = None,
    bonus: str | None = None,
    id: str | None = None,
    match: str | Iterable[str] | None = None,
    found: str | None = None,
    stage: str | Iterable[str] | None = None,
    reached: str | None = None,
    left: str | Iterable[str] | Mapping[str, Any] | None = None,
    price: str | None = None,
    neighborhood: str | None = None,
    before: TableLike | None = None,
    population_where: str | Iterable[str] | Mapping[str, Any] | None = None,
    publish: _Path | None = None,
    disclose: _Path | None = None,
    job_title: str | None = None,
    age: str | None = None,
    population: TableLike | None = None,
    each: bool = False,
    about: str | Iterable[str] | Mapping[str, Any] | None = None,
    pairs: _Path | None = None,
    within: str | Iterable[str] | Mapping[str, Any] | None = None,
    without: str | Iterable[str] | None = None,
    raises: _Path | None = None,
    cap: float = 0.2,
    budget: float | str | None = None,
    depth: int = 3,
    every: Literal["week", "month", "quarter", "year"] = "month",
    until: str | None = None,
    cutoff: float | None = None,
    rate: float | None = None,
    margin: float = 0.01,
    linear: str | Iterable[str] | None = None,
    blanks: Literal["impute", "indicator", "drop"] | None = None,
    not_applicable: str | Iterable[str] | None = None,
    intersect: bool = False,
    set_aside: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    min_group: float | None = None,
    share: str | Iterable[str] | Mapping[str, Any] | None = None,
    require: str | Iterable[str] | None = None,
    method: Literal["auto", "known", "robust", "proxy", "bounds"] = "auto",
    odds: float = 2,
    confidence: float = 0.95,
    seed: int = 0,
    join: str | Iterable[str] | Mapping[str, Any] | None = None,
    join_rule: str | Iterable[str] | Mapping[str, Any] | None = None,
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    as_is: str | Iterable[str] | Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    compute: str | Iterable[str] | Mapping[str, Any] | None = None,
    recode: str | Iterable[str] | Mapping[str, Any] | None = None,
    label: str | Iterable[str] | Mapping[str, Any] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    ragged: bool = False,
    sheet: str | int | None = None,
    db_table: str | None = None,
    fetch_rows: int = 100000,
    min_cell: int = 5,
) -> ReviewResult:
    """Run the verbs that a job calls for, on one reading of a table, for one short document.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame.
    job
        What is reviewed, which decides the steps. One of lending, hiring, layoffs, pay, stops,
        model.
    decision
        The column of decisions.
    favorable
        A favourable outcome, or a range LOW..HIGH. Not needed for 0/1, true/false or yes/no.
        Several as a list; NAME=VALUE as a mapping.
    unfavorable
        An unfavourable outcome. Alone, it names a harm, and all else is favourable. With
        --favorable, rows that are neither are set aside. Several as a list; NAME=VALUE as a
        mapping.
    sensitive
        COL, COL=REFERENCE or COL=LOW..HIGH: the groups. The default reference is the largest.
        Several as a list; NAME=VALUE as a mapping.
    truth
        The column of true outcomes, for error rates.
    truth_favorable
        A favourable truth. By default, as --favorable. Several as a list; NAME=VALUE as a mapping.
    score
        A model's scores. The first is today's, and any others are candidates. Several as a list;
        NAME=VALUE as a mapping.
    lower_is_better
        A lower score is better for the person, as a price or a risk.
    higher_is_better
        A higher score is better for the person, whatever its name.
    count
        A column that says how many people each row stands for.
    out_of
        A column of people, of whom the decision column counts the favoured.
    weight
        A column of sampling weights.
    cluster
        A column that ties rows together, such as one person's.
    features
        The features. By default, all columns that have no role. Also a list.
    ignore
        Columns that are neither features nor controls. Also a list.
    where
        COL=VALUE, COL!=VALUE, COL>=LIMIT or COL=LOW..HIGH: use only these rows. Several as a list;
        NAME=VALUE as a mapping.
    control
        Legitimate factors, for the gap among comparable rows. Also a list.
    by
        Compare within each value of this column. Several are also crossed. Several as a list;
        NAME=VALUE as a mapping.
    proxy
        GROUP=COL: a column of probabilities of being in the group. Several as a list; NAME=VALUE as
        a mapping.
    area
        With --proxy: the areas from which the probabilities were made.
    preset
        hmda: the settings for US mortgage records, public or as filed. It implies --job lending.
        ll144: with hiring, the tables of New York City's Local Law 144. uk or eu: with pay, the
        figures of that rule. One of hmda, ll144, uk, eu.
    date
        The column of dates.
    pay
        The column of pay, for an hour or for a year of full-time work. A later one from --compute
        replaces it. Several as a list; NAME=VALUE as a mapping.
    bonus
        The column of bonuses. Zero or blank is none.
    id
        With --pairs or --raises: the column that identifies a row.
    match
        With --pairs: columns on which the two rows of a pair must agree. Also a list.
    found
        A column that says whether a search found something, for hit rates.
    stage
        In place of --decision: each step of a funnel, in order: passes or dates. Several as a list;
        NAME=VALUE as a mapping.
    reached
        The column of each person's last stage. --stage names its values.
    left
        A condition, as for --where: who withdrew, or is still open. Several as a list; NAME=VALUE
        as a mapping.
    price
        The column of a loan's price, such as its rate. Lower is better.
    neighborhood
        COL, COL=REFERENCE or COL=LOW..HIGH: the kinds of area that a lender's --population counts.
        By default it counts the groups of --sensitive.
    before
        Last time's table, with the same columns: show what has changed.
    population_where
        A condition, as for --where, that holds only for the comparison with --population. Several
        as a list; NAME=VALUE as a mapping.
    publish
        Write the summary of Local Law 144, or the public figures of a pay --preset, as one page.
    disclose
        With layoffs: write the counts of those laid off and kept, by job title and single age.
    job_title
        With --disclose: the column of job titles.
    age
        With --disclose: the column of ages, if --sensitive names none.
    population
        A table with the columns of --sensitive and --by, and a column population: count events for
        each head. With no --decision, every row is an event.
    each
        Judge the requirements in every stratum of --by too.
    about
        KEY=TEXT: words for the report. The keys are title, period, tool, employer, auditor,
        audit_date, distribution_date, data_source, data_explanation, exclusions, preparer,
        reviewer. Several as a list; NAME=VALUE as a mapping.
    pairs
        Write comparable pairs of rows with unlike outcomes to this file.
    within
        With --pairs: COL=AMOUNT, the most that a pair may differ in a numeric control. The default
        is half its standard deviation. Several as a list; NAME=VALUE as a mapping.
    without
        With --preset: bonus or categories, if the table lacks them. Also a list.
    raises
        Write the table with raises for the underpaid that close the gap.
    cap
        The largest raise, as a share of a person's pay.
    budget
        The most that the raises may cost, in the pay's unit.
    depth
        The most conditions in a rule.
    every
        The length of a period. One of week, month, quarter, year.
    until
        The last day that the table covers, if that is after its last date.
    cutoff
        The first score selects those at this value or a better one.
    rate
        In place of --cutoff: the share selected.
    margin
        The loss of accuracy or AUC that still counts as doing as well.
    linear
        Controls that keep one straight slope, even where a curve matters. Also a list.
    blanks
        Fill blank controls in, flag them, or leave their rows out. By default they are filled in,
        with a question if they may mean 'does not apply'. One of impute, indicator, drop.
    not_applicable
        Controls whose blanks mean 'does not apply', and keep a flag. Also a list.
    intersect
        Also compare the combinations of the sensitive columns.
    set_aside
        GROUP or COL:GROUP: list this group but do not judge it. Several as a list; NAME=VALUE as a
        mapping.
    min_group
        Set aside groups with fewer rows than this or, if it is below 1, with a smaller share.
    share
        GROUP=FRACTION: the group's known share of the table, which narrows the bounds. Several as a
        list; NAME=VALUE as a mapping.
    require
        A limit for every group, such as 'selection_rate.ratio>=0.8'. Several as a list; NAME=VALUE
        as a mapping.
    method
        What a verdict assumes about unknown groups. One of auto, known, robust, proxy, bounds.
    odds
        How far the odds of the unknown rows' groups may shift under auto.
    confidence
        The level of the intervals.
    seed
        Seeds every sample, fold and draw.
    join
        'FILE on KEY[,KEY]': add the columns of another table. A KEY may be OURS=THEIRS. Several as
        a list; NAME=VALUE as a mapping.
    join_rule
        KEY=RULE: the answer to a question about a join. One of blank, last, first, exact, loose or
        sparse. Several as a list; NAME=VALUE as a mapping.
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Several as a list; NAME=VALUE as a
        mapping.
    not_missing
        TOKEN or COL=TOKEN: keep a marker, such as NA, as a value. Several as a list; NAME=VALUE as
        a mapping.
    as_is
        Take this column as it is stored: settle and ask nothing about it. Several as a list;
        NAME=VALUE as a mapping.
    categorical
        Columns of numbers that are codes, and not amounts. Also a list.
    compute
        'NEW=FORMULA': make a column, with + - * / **, log(x) and years(from, to). Several as a
        list; NAME=VALUE as a mapping.
    recode
        'COL=NEW where CONDITION': rewrite cells, or make a new column. Several as a list;
        NAME=VALUE as a mapping.
    label
        'COL=Words for readers': what reports call a column. Several as a list; NAME=VALUE as a
        mapping.
    date_order
        The order of day, month and year, for dates that leave it in doubt. One of dmy, mdy, ymd.
    columns
        Names for a file with no header. Also a list.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab or space, if that is in doubt.
    header_row
        The row of column names, counted from 1, if that is in doubt; 0 for none.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    db_table
        With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME.
    fetch_rows
        The most rows to fetch from a database or Spark. Past that, a seeded sample.
    min_cell
        Reports withhold the outcomes of fewer people than this. 1 shows everything.

    Raises
    ------
    InputError
        If the table or the settings cannot give a trustworthy answer.

    Examples
    --------
    >>> table = {"age": [25, 31, 42, 48] * 50, "laid_off": [0, 0, 1, 0] * 50}
    >>> result = review(table, job="layoffs", decision="laid_off", sensitive="age")
    >>> result.conclusions.select("step", "estimate", "standing").rows()
    [('Layoffs', 0.5, 'finding')]
    """

def explain(
    table: TableLike,
    *,
    decision: str | None = None,
    favorable: Label | Iterable[Label] | None = None,
    unfavorable: Label | Iterable[Label] | None = None,
    sensitive: str | Iterable[str] | Mapping[str, Any] | None = None,
    score: str | None = None,
    lower_is_better: bool = False,
    higher_is_better: bool = False,
    count: str | None = None,
    out_of: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    features: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    where: str | Iterable[str] | Mapping[str, Any] | None = None,
    control: str | Iterable[str] | None = None,
    by: str | None = None,
    proxy: str | Iterable[str] | Mapping[str, Any] | None = None,
    area: str | None = None,
    preset: Literal["hmda"] | None = None,
    match: str | Iterable[str] | None = None,
    id: str | None = None,
    log: bool = False,
    shift: str | Iterable[str] | Mapping[str, Any] | None = None,
    pairs: _Path | None = None,
    within: str | Iterable[str] | Mapping[str, Any] | None = None,
    linear: str | Iterable[str] | None = None,
    blanks: Literal["impute", "indicator", "drop"] | None = None,
    not_applicable: str | Iterable[str] | None = None,
    intersect: bool = False,
    set_aside: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    min_group: float | None = None,
    method: Literal["auto", "known", "robust", "proxy", "proxy_likelihood"] = "auto",
    measure: str | Iterable[str] | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    join: str | Iterable[str] | Mapping[str, Any] | None = None,
    join_rule: str | Iterable[str] | Mapping[str, Any] | None = None,
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    as_is: str | Iterable[str] | Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    compute: str | Iterable[str] | Mapping[str, Any] | None = None,
    recode: str | Iterable[str] | Mapping[str, Any] | None = None,
    label: str | Iterable[str] | Mapping[str, Any] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    ragged: bool = False,
    sheet: str | int | None = None,
    db_table: str | None = None,
    fetch_rows: int = 100000,
    min_cell: int = 5,
) -> ExplainResult:
    """Regress a decision or a number on groups and controls, and split its gap into parts.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame.
    decision
        The column of decisions.
    favorable
        A favourable outcome, or a range LOW..HIGH. Not needed for 0/1, true/false or yes/no.
        Several as a list; NAME=VALUE as a mapping.
    unfavorable
        An unfavourable outcome. Alone, it names a harm, and all else is favourable. With
        --favorable, rows that are neither are set aside. Several as a list; NAME=VALUE as a
        mapping.
    sensitive
        COL, COL=REFERENCE or COL=LOW..HIGH: the groups. The default reference is the largest.
        Several as a list; NAME=VALUE as a mapping.
    score
        A column of numbers, such as a model's score, a price or pay.
    lower_is_better
        A lower score is better for the person, as a price or a risk.
    higher_is_better
        A higher score is better for the person, whatever its name.
    count
        A column that says how many people each row stands for.
    out_of
        A column of people, of whom the decision column counts the favoured.
    weight
        A column of sampling weights.
    cluster
        A column that ties rows together, such as one person's.
    features
        The features. By default, all columns that have no role. Also a list.
    ignore
        Columns that are neither features nor controls. Also a list.
    where
        COL=VALUE, COL!=VALUE, COL>=LIMIT or COL=LOW..HIGH: use only these rows. Several as a list;
        NAME=VALUE as a mapping.
    control
        Legitimate factors, for the gap among comparable rows. Also a list.
    by
        Repeat the regression within each value of this column.
    proxy
        GROUP=COL: a column of probabilities of being in the group. Several as a list; NAME=VALUE as
        a mapping.
    area
        With --proxy: the areas from which the probabilities were made.
    preset
        hmda: the settings for US mortgage records, public or as filed. One of hmda.
    match
        With --pairs: columns on which the two rows of a pair must agree. Also a list.
    id
        With --pairs: the column that identifies a row.
    log
        Regress the logarithm of the score, and report gaps in percent.
    shift
        For filled blanks. COL=AMOUNT moves a number's draws, and COL=LABEL*ODDS a label's odds. Add
        ' where sex=F' for some rows only. Also finds the shift that changes the finding; then COL
        alone will do. Several as a list; NAME=VALUE as a mapping.
    pairs
        Write comparable pairs of rows with unlike outcomes to this file.
    within
        With --pairs: COL=AMOUNT, the most that a pair may differ in a numeric control. The default
        is half its standard deviation. Several as a list; NAME=VALUE as a mapping.
    linear
        Controls that keep one straight slope, even where a curve matters. Also a list.
    blanks
        Fill blank controls in, flag them, or leave their rows out. By default they are filled in,
        with a question if they may mean 'does not apply'. One of impute, indicator, drop.
    not_applicable
        Controls whose blanks mean 'does not apply', and keep a flag. Also a list.
    intersect
        Also compare the combinations of the sensitive columns.
    set_aside
        GROUP or COL:GROUP: list this group but do not judge it. Several as a list; NAME=VALUE as a
        mapping.
    min_group
        Set aside groups with fewer rows than this or, if it is below 1, with a smaller share.
    method
        Which method for unknown groups the findings quote. One of auto, known, robust, proxy,
        proxy_likelihood.
    measure
        A measure beyond the default ones, such as median_score. Several as a list; NAME=VALUE as a
        mapping.
    confidence
        The level of the intervals.
    seed
        Seeds every sample, fold and draw.
    join
        'FILE on KEY[,KEY]': add the columns of another table. A KEY may be OURS=THEIRS. Several as
        a list; NAME=VALUE as a mapping.
    join_rule
        KEY=RULE: the answer to a question about a join. One of blank, last, first, exact, loose or
        sparse. Several as a list; NAME=VALUE as a mapping.
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Several as a list; NAME=VALUE as a
        mapping.
    not_missing
        TOKEN or COL=TOKEN: keep a marker, such as NA, as a value. Several as a list; NAME=VALUE as
        a mapping.
    as_is
        Take this column as it is stored: settle and ask nothing about it. Several as a list;
        NAME=VALUE as a mapping.
    categorical
        Columns of numbers that are codes, and not amounts. Also a list.
    compute
        'NEW=FORMULA': make a column, with + - * / **, log(x) and years(from, to). Several as a
        list; NAME=VALUE as a mapping.
    recode
        'COL=NEW where CONDITION': rewrite cells, or make a new column. Several as a list;
        NAME=VALUE as a mapping.
    label
        'COL=Words for readers': what reports call a column. Several as a list; NAME=VALUE as a
        mapping.
    date_order
        The order of day, month and year, for dates that leave it in doubt. One of dmy, mdy, ymd.
    columns
        Names for a file with no header. Also a list.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab or space, if that is in doubt.
    header_row
        The row of column names, counted from 1, if that is in doubt; 0 for none.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    db_table
        With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME.
    fetch_rows
        The most rows to fetch from a database or Spark. Past that, a seeded sample.
    min_cell
        Reports withhold the outcomes of fewer people than this. 1 shows everything.

    Raises
    ------
    InputError
        If the table or the settings cannot give a trustworthy answer.

    Examples
    --------
    >>> import polars as pl
    >>> table = {"pay": [9, 9, 8, 5, 4, 4], "sex": list("MMFMFF"), "job": list("aaabbb")}
    >>> result = explain(table, score="pay", sensitive="sex=M", control="job")
    >>> result.decomposition.select("part", pl.col("estimate").round(2)).rows()
    [('job', -1.33), ('(unexplained)', -1.0)]
    """

def pay(
    table: TableLike,
    *,
    sensitive: str | Iterable[str] | Mapping[str, Any] | None = None,
    count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    features: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    where: str | Iterable[str] | Mapping[str, Any] | None = None,
    control: str | Iterable[str] | None = None,
    by: str | None = None,
    proxy: str | Iterable[str] | Mapping[str, Any] | None = None,
    area: str | None = None,
    pay: str | Iterable[str] | Mapping[str, Any] | None = None,
    bonus: str | None = None,
    id: str | None = None,
    preset: Literal["uk", "eu"] | None = None,
    without: str | Iterable[str] | None = None,
    raises: _Path | None = None,
    cap: float = 0.2,
    budget: float | str | None = None,
    linear: str | Iterable[str] | None = None,
    blanks: Literal["impute", "indicator", "drop"] | None = None,
    not_applicable: str | Iterable[str] | None = None,
    intersect: bool = False,
    set_aside: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    min_group: float | None = None,
    method: Literal["auto", "known", "robust", "proxy", "proxy_likelihood"] = "auto",
    confidence: float = 0.95,
    seed: int = 0,
    join: str | Iterable[str] | Mapping[str, Any] | None = None,
    join_rule: str | Iterable[str] | Mapping[str, Any] | None = None,
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    as_is: str | Iterable[str] | Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    compute: str | Iterable[str] | Mapping[str, Any] | None = None,
    recode: str | Iterable[str] | Mapping[str, Any] | None = None,
    label: str | Iterable[str] | Mapping[str, Any] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    ragged: bool = False,
    sheet: str | int | None = None,
    db_table: str | None = None,
    fetch_rows: int = 100000,
    min_cell: int = 5,
) -> PayResult:
    """Measure pay gaps, explain them, and price their remedy.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame, with a row for each worker.
    sensitive
        COL, COL=REFERENCE or COL=LOW..HIGH: the groups. The default reference is the largest.
        Several as a list; NAME=VALUE as a mapping.
    count
        A column that says how many people each row stands for.
    weight
        A column of sampling weights.
    cluster
        A column that ties rows together, such as one person's.
    features
        The features. By default, all columns that have no role. Also a list.
    ignore
        Columns that are neither features nor controls. Also a list.
    where
        COL=VALUE, COL!=VALUE, COL>=LIMIT or COL=LOW..HIGH: use only these rows. Several as a list;
        NAME=VALUE as a mapping.
    control
        Legitimate factors, for the gap among comparable rows. Also a list.
    by
        The categories of workers. Gaps of 5% or more in one are flagged.
    proxy
        GROUP=COL: a column of probabilities of being in the group. Several as a list; NAME=VALUE as
        a mapping.
    area
        With --proxy: the areas from which the probabilities were made.
    pay
        The column of pay, for an hour or for a year of full-time work. A later one from --compute
        replaces it. Several as a list; NAME=VALUE as a mapping.
    bonus
        The column of bonuses. Zero or blank is none.
    id
        With --raises: the column that identifies a person. It comes first.
    preset
        uk: the figures of the UK's SI 2017/172. eu: those of Directive (EU) 2023/970. One of uk,
        eu.
    without
        With --preset: bonus or categories, if the table lacks them. Also a list.
    raises
        Write the table with raises for the underpaid that close the gap.
    cap
        The largest raise, as a share of a person's pay.
    budget
        The most that the raises may cost, in the pay's unit.
    linear
        Controls that keep one straight slope, even where a curve matters. Also a list.
    blanks
        Fill blank controls in, flag them, or leave their rows out. By default they are filled in,
        with a question if they may mean 'does not apply'. One of impute, indicator, drop.
    not_applicable
        Controls whose blanks mean 'does not apply', and keep a flag. Also a list.
    intersect
        Also compare the combinations of the sensitive columns.
    set_aside
        GROUP or COL:GROUP: list this group but do not judge it. Several as a list; NAME=VALUE as a
        mapping.
    min_group
        Set aside groups with fewer rows than this or, if it is below 1, with a smaller share.
    method
        Which method for unknown groups the findings quote. One of auto, known, robust, proxy,
        proxy_likelihood.
    confidence
        The level of the intervals.
    seed
        Seeds every sample, fold and draw.
    join
        'FILE on KEY[,KEY]': add the columns of another table. A KEY may be OURS=THEIRS. Several as
        a list; NAME=VALUE as a mapping.
    join_rule
        KEY=RULE: the answer to a question about a join. One of blank, last, first, exact, loose or
        sparse. Several as a list; NAME=VALUE as a mapping.
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Several as a list; NAME=VALUE as a
        mapping.
    not_missing
        TOKEN or COL=TOKEN: keep a marker, such as NA, as a value. Several as a list; NAME=VALUE as
        a mapping.
    as_is
        Take this column as it is stored: settle and ask nothing about it. Several as a list;
        NAME=VALUE as a mapping.
    categorical
        Columns of numbers that are codes, and not amounts. Also a list.
    compute
        'NEW=FORMULA': make a column, with + - * / **, log(x) and years(from, to). Several as a
        list; NAME=VALUE as a mapping.
    recode
        'COL=NEW where CONDITION': rewrite cells, or make a new column. Several as a list;
        NAME=VALUE as a mapping.
    label
        'COL=Words for readers': what reports call a column. Several as a list; NAME=VALUE as a
        mapping.
    date_order
        The order of day, month and year, for dates that leave it in doubt. One of dmy, mdy, ymd.
    columns
        Names for a file with no header. Also a list.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab or space, if that is in doubt.
    header_row
        The row of column names, counted from 1, if that is in doubt; 0 for none.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    db_table
        With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME.
    fetch_rows
        The most rows to fetch from a database or Spark. Past that, a seeded sample.
    min_cell
        Reports withhold the outcomes of fewer people than this. 1 shows everything.

    Raises
    ------
    InputError
        If the table or the settings cannot give a trustworthy answer.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"wage": [10, 20, 30, 9, 12, 24], "sex": list("MMMFFF")})
    >>> pay(table, pay="wage", sensitive="sex=M").reported.select("measure", "gap").rows()
    [('mean_score', 0.25), ('median_score', 0.4)]
    """

def scan(
    table: TableLike,
    *,
    decision: str | None = None,
    favorable: Label | Iterable[Label] | None = None,
    unfavorable: Label | Iterable[Label] | None = None,
    sensitive: str | Iterable[str] | Mapping[str, Any] | None = None,
    score: str | None = None,
    lower_is_better: bool = False,
    higher_is_better: bool = False,
    count: str | None = None,
    out_of: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    features: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    where: str | Iterable[str] | Mapping[str, Any] | None = None,
    proxy: str | Iterable[str] | Mapping[str, Any] | None = None,
    area: str | None = None,
    preset: Literal["hmda"] | None = None,
    depth: int = 3,
    intersect: bool = False,
    set_aside: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    min_group: float | None = None,
    method: Literal["auto", "known", "robust", "proxy", "proxy_likelihood"] = "auto",
    measure: str | Iterable[str] | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    join: str | Iterable[str] | Mapping[str, Any] | None = None,
    join_rule: str | Iterable[str] | Mapping[str, Any] | None = None,
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    as_is: str | Iterable[str] | Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    compute: str | Iterable[str] | Mapping[str, Any] | None = None,
    recode: str | Iterable[str] | Mapping[str, Any] | None = None,
    label: str | Iterable[str] | Mapping[str, Any] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    ragged: bool = False,
    sheet: str | int | None = None,
    db_table: str | None = None,
    fetch_rows: int = 100000,
    min_cell: int = 5,
) -> ScanResult:
    """Search for pockets: rules within which a gap between groups differs from elsewhere.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame.
    decision
        The column of decisions.
    favorable
        A favourable outcome, or a range LOW..HIGH. Not needed for 0/1, true/false or yes/no.
        Several as a list; NAME=VALUE as a mapping.
    unfavorable
        An unfavourable outcome. Alone, it names a harm, and all else is favourable. With
        --favorable, rows that are neither are set aside. Several as a list; NAME=VALUE as a
        mapping.
    sensitive
        COL, COL=REFERENCE or COL=LOW..HIGH: the groups. The default reference is the largest.
        Several as a list; NAME=VALUE as a mapping.
    score
        A column of numbers, such as a model's score, a price or pay.
    lower_is_better
        A lower score is better for the person, as a price or a risk.
    higher_is_better
        A higher score is better for the person, whatever its name.
    count
        A column that says how many people each row stands for.
    out_of
        A column of people, of whom the decision column counts the favoured.
    weight
        A column of sampling weights.
    cluster
        A column that ties rows together, such as one person's.
    features
        The columns to search. By default, all that have no role. Also a list.
    ignore
        Columns that are neither features nor controls. Also a list.
    where
        COL=VALUE, COL!=VALUE, COL>=LIMIT or COL=LOW..HIGH: use only these rows. Several as a list;
        NAME=VALUE as a mapping.
    proxy
        GROUP=COL: a column of probabilities of being in the group. Several as a list; NAME=VALUE as
        a mapping.
    area
        With --proxy: the areas from which the probabilities were made.
    preset
        hmda: the settings for US mortgage records, public or as filed. One of hmda.
    depth
        The most conditions in a rule.
    intersect
        Also compare the combinations of the sensitive columns.
    set_aside
        GROUP or COL:GROUP: list this group but do not judge it. Several as a list; NAME=VALUE as a
        mapping.
    min_group
        Set aside groups with fewer rows than this or, if it is below 1, with a smaller share.
    method
        Which method for unknown groups the findings quote. One of auto, known, robust, proxy,
        proxy_likelihood.
    measure
        A measure beyond the default ones, such as median_score. Several as a list; NAME=VALUE as a
        mapping.
    confidence
        The level of the intervals.
    seed
        Seeds every sample, fold and draw.
    join
        'FILE on KEY[,KEY]': add the columns of another table. A KEY may be OURS=THEIRS. Several as
        a list; NAME=VALUE as a mapping.
    join_rule
        KEY=RULE: the answer to a question about a join. One of blank, last, first, exact, loose or
        sparse. Several as a list; NAME=VALUE as a mapping.
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Several as a list; NAME=VALUE as a
        mapping.
    not_missing
        TOKEN or COL=TOKEN: keep a marker, such as NA, as a value. Several as a list; NAME=VALUE as
        a mapping.
    as_is
        Take this column as it is stored: settle and ask nothing about it. Several as a list;
        NAME=VALUE as a mapping.
    categorical
        Columns of numbers that are codes, and not amounts. Also a list.
    compute
        'NEW=FORMULA': make a column, with + - * / **, log(x) and years(from, to). Several as a
        list; NAME=VALUE as a mapping.
    recode
        'COL=NEW where CONDITION': rewrite cells, or make a new column. Several as a list;
        NAME=VALUE as a mapping.
    label
        'COL=Words for readers': what reports call a column. Several as a list; NAME=VALUE as a
        mapping.
    date_order
        The order of day, month and year, for dates that leave it in doubt. One of dmy, mdy, ymd.
    columns
        Names for a file with no header. Also a list.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab or space, if that is in doubt.
    header_row
        The row of column names, counted from 1, if that is in doubt; 0 for none.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    db_table
        With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME.
    fetch_rows
        The most rows to fetch from a database or Spark. Past that, a seeded sample.
    min_cell
        Reports withhold the outcomes of fewer people than this. 1 shows everything.

    Raises
    ------
    InputError
        If the table or the settings cannot give a trustworthy answer.

    Examples
    --------
    >>> shop, sex = list("aabbcc") * 100, list("MF") * 300
    >>> hired = [at % 7 < 4 and (shop[at], sex[at]) != ("b", "F") for at in range(600)]
    >>> table = {"shop": shop, "sex": sex, "hired": hired}
    >>> scan(table, decision="hired", sensitive="sex=M").pockets["rule"].to_list()
    ['shop is b']
    """

def monitor(
    table: TableLike,
    *,
    decision: str | None = None,
    favorable: Label | Iterable[Label] | None = None,
    unfavorable: Label | Iterable[Label] | None = None,
    sensitive: str | Iterable[str] | Mapping[str, Any] | None = None,
    truth: str | None = None,
    truth_favorable: Label | Iterable[Label] | None = None,
    score: str | None = None,
    lower_is_better: bool = False,
    higher_is_better: bool = False,
    count: str | None = None,
    out_of: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    features: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    where: str | Iterable[str] | Mapping[str, Any] | None = None,
    control: str | Iterable[str] | None = None,
    proxy: str | Iterable[str] | Mapping[str, Any] | None = None,
    area: str | None = None,
    preset: Literal["hmda"] | None = None,
    date: str | None = None,
    every: Literal["week", "month", "quarter", "year"] = "month",
    until: str | None = None,
    measure: str | Iterable[str] | None = None,
    require: str | Iterable[str] | None = None,
    method: Literal["auto", "known", "robust", "proxy"] = "auto",
    linear: str | Iterable[str] | None = None,
    blanks: Literal["impute", "indicator", "drop"] | None = None,
    not_applicable: str | Iterable[str] | None = None,
    intersect: bool = False,
    set_aside: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    min_group: float | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    join: str | Iterable[str] | Mapping[str, Any] | None = None,
    join_rule: str | Iterable[str] | Mapping[str, Any] | None = None,
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    as_is: str | Iterable[str] | Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    compute: str | Iterable[str] | Mapping[str, Any] | None = None,
    recode: str | Iterable[str] | Mapping[str, Any] | None = None,
    label: str | Iterable[str] | Mapping[str, Any] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    ragged: bool = False,
    sheet: str | int | None = None,
    db_table: str | None = None,
    fetch_rows: int = 100000,
    min_cell: int = 5,
) -> MonitorResult:
    """Follow a gap over calendar periods, and raise an alert once a breach is clear.

    Parameters
    ----------
    table
        A path, a folder of files, or a pandas, Polars or Arrow frame.
    decision
        The column of decisions.
    favorable
        A favourable outcome, or a range LOW..HIGH. Not needed for 0/1, true/false or yes/no.
        Several as a list; NAME=VALUE as a mapping.
    unfavorable
        An unfavourable outcome. Alone, it names a harm, and all else is favourable. With
        --favorable, rows that are neither are set aside. Several as a list; NAME=VALUE as a
        mapping.
    sensitive
        COL, COL=REFERENCE or COL=LOW..HIGH: the groups. The default reference is the largest.
        Several as a list; NAME=VALUE as a mapping.
    truth
        The column of true outcomes, for error rates.
    truth_favorable
        A favourable truth. By default, as --favorable. Several as a list; NAME=VALUE as a mapping.
    score
        A column of numbers, such as a model's score, a price or pay.
    lower_is_better
        A lower score is better for the person, as a price or a risk.
    higher_is_better
        A higher score is better for the person, whatever its name.
    count
        A column that says how many people each row stands for.
    out_of
        A column of people, of whom the decision column counts the favoured.
    weight
        A column of sampling weights.
    cluster
        A column that ties rows together, such as one person's.
    features
        The features. By default, all columns that have no role. Also a list.
    ignore
        Columns that are neither features nor controls. Also a list.
    where
        COL=VALUE, COL!=VALUE, COL>=LIMIT or COL=LOW..HIGH: use only these rows. Several as a list;
        NAME=VALUE as a mapping.
    control
        Legitimate factors, whose changing mix may explain a change in a gap. Also a list.
    proxy
        GROUP=COL: a column of probabilities of being in the group. Several as a list; NAME=VALUE as
        a mapping.
    area
        With --proxy: the areas from which the probabilities were made.
    preset
        hmda: the settings for US mortgage records, public or as filed. One of hmda.
    date
        The column of dates.
    every
        The length of a period. One of week, month, quarter, year.
    until
        The last day that the table covers, if that is after its last date.
    measure
        A measure beyond the default ones, such as median_score. Several as a list; NAME=VALUE as a
        mapping.
    require
        A limit for every group, such as 'selection_rate.ratio>=0.8'. Several as a list; NAME=VALUE
        as a mapping.
    method
        What an alert assumes about unknown groups. auto is robust. One of auto, known, robust,
        proxy.
    linear
        Controls that keep one straight slope, even where a curve matters. Also a list.
    blanks
        Fill blank controls in, flag them, or leave their rows out. By default they are filled in,
        with a question if they may mean 'does not apply'. One of impute, indicator, drop.
    not_applicable
        Controls whose blanks mean 'does not apply', and keep a flag. Also a list.
    intersect
        Also compare the combinations of the sensitive columns.
    set_aside
        GROUP or COL:GROUP: list this group but do not judge it. Several as a list; NAME=VALUE as a
        mapping.
    min_group
        Set aside groups with fewer rows than this or, if it is below 1, with a smaller share.
    confidence
        The level of the intervals.
    seed
        Seeds every sample, fold and draw.
    join
        'FILE on KEY[,KEY]': add the columns of another table. A KEY may be OURS=THEIRS. Several as
        a list; NAME=VALUE as a mapping.
    join_rule
        KEY=RULE: the answer to a question about a join. One of blank, last, first, exact, loose or
        sparse. Several as a list; NAME=VALUE as a mapping.
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Several as a list; NAME=VALUE as a
        mapping.
    not_missing
        TOKEN or COL=TOKEN: keep a marker, such as NA, as a value. Several as a list; NAME=VALUE as
        a mapping.
    as_is
        Take this column as it is stored: settle and ask nothing about it. Several as a list;
        NAME=VALUE as a mapping.
    categorical
        Columns of numbers that are codes, and not amounts. Also a list.
    compute
        'NEW=FORMULA': make a column, with + - * / **, log(x) and years(from, to). Several as a
        list; NAME=VALUE as a mapping.
    recode
        'COL=NEW where CONDITION': rewrite cells, or make a new column. Several as a list;
        NAME=VALUE as a mapping.
    label
        'COL=Words for readers': what reports call a column. Several as a list; NAME=VALUE as a
        mapping.
    date_order
        The order of day, month and year, for dates that leave it in doubt. One of dmy, mdy, ymd.
    columns
        Names for a file with no header. Also a list.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab or space, if that is in doubt.
    header_row
        The row of column names, counted from 1, if that is in doubt; 0 for none.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    db_table
        With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME.
    fetch_rows
        The most rows to fetch from a database or Spark. Past that, a seeded sample.
    min_cell
        Reports withhold the outcomes of fewer people than this. 1 shows everything.

    Raises
    ------
    InputError
        If the table or the settings cannot give a trustworthy answer.

    Examples
    --------
    >>> table = {"on": ["2024-01-31"] * 2 + ["2024-03-02"] * 2, "sex": list("MFMF")}
    >>> table["hired"] = [1, 0, 1, 0]
    >>> monitor(table, decision="hired", sensitive="sex", date="on").periods["status"].to_list()
    ['complete', 'empty', 'partial']
    """

def proxy(
    table: TableLike,
    *,
    sensitive: str | None = None,
    area: str | Iterable[str] | None = None,
    surname: str | None = None,
    full_name: str | None = None,
    first_name: str | None = None,
    surnames: _Path | None = None,
    first_names: _Path | None = None,
    areas: _Path | None = None,
    area_group: str | Iterable[str] | Mapping[str, Any] | None = None,
    join: str | Iterable[str] | Mapping[str, Any] | None = None,
    join_rule: str | Iterable[str] | Mapping[str, Any] | None = None,
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    as_is: str | Iterable[str] | Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    compute: str | Iterable[str] | Mapping[str, Any] | None = None,
    recode: str | Iterable[str] | Mapping[str, Any] | None = None,
    label: str | Iterable[str] | Mapping[str, Any] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    ragged: bool = False,
    sheet: str | int | None = None,
    db_table: str | None = None,
    fetch_rows: int = 100000,
    min_cell: int = 5,
) -> ProxyResult:
    """Add group probabilities from surnames, and from first names and areas if you give them.

    The result's `table` is yours with a column p_GROUP for each group, and proxy_matched, as the
    kind of frame that you gave. A file becomes a Polars frame of its cells as stored.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame.
    sensitive
        A column with some rows' real group, to check the probabilities.
    area
        The column of areas, such as ZIP codes or tracts, or its parts: state,county,tract. Also a
        list.
    surname
        The column of surnames.
    full_name
        A column of names such as 'Ana M. Lopez' or 'Lopez, Ana'.
    first_name
        The column of first names.
    surnames
        Each surname's shares of the groups, such as the Census Bureau's.
    first_names
        Each first name's shares of the groups.
    areas
        The number of people of each group in each area.
    area_group
        GROUP=COL: a column of --areas that counts toward the group. Several as a list; NAME=VALUE
        as a mapping.
    join
        'FILE on KEY[,KEY]': add the columns of another table. A KEY may be OURS=THEIRS. Several as
        a list; NAME=VALUE as a mapping.
    join_rule
        KEY=RULE: the answer to a question about a join. One of blank, last, first, exact, loose or
        sparse. Several as a list; NAME=VALUE as a mapping.
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Several as a list; NAME=VALUE as a
        mapping.
    not_missing
        TOKEN or COL=TOKEN: keep a marker, such as NA, as a value. Several as a list; NAME=VALUE as
        a mapping.
    as_is
        Take this column as it is stored: settle and ask nothing about it. Several as a list;
        NAME=VALUE as a mapping.
    categorical
        Columns of numbers that are codes, and not amounts. Also a list.
    compute
        'NEW=FORMULA': make a column, with + - * / **, log(x) and years(from, to). Several as a
        list; NAME=VALUE as a mapping.
    recode
        'COL=NEW where CONDITION': rewrite cells, or make a new column. Several as a list;
        NAME=VALUE as a mapping.
    label
        'COL=Words for readers': what reports call a column. Several as a list; NAME=VALUE as a
        mapping.
    date_order
        The order of day, month and year, for dates that leave it in doubt. One of dmy, mdy, ymd.
    columns
        Names for a file with no header. Also a list.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab or space, if that is in doubt.
    header_row
        The row of column names, counted from 1, if that is in doubt; 0 for none.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    db_table
        With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME.
    fetch_rows
        The most rows to fetch from a database or Spark. Past that, a seeded sample.
    min_cell
        Reports withhold the outcomes of fewer people than this. 1 shows everything.
    """

def alternatives(
    table: TableLike,
    *,
    favorable: Label | Iterable[Label] | None = None,
    unfavorable: Label | Iterable[Label] | None = None,
    sensitive: str | Iterable[str] | Mapping[str, Any] | None = None,
    truth: str | None = None,
    truth_favorable: Label | Iterable[Label] | None = None,
    score: str | Iterable[str] | None = None,
    lower_is_better: bool = False,
    higher_is_better: bool = False,
    count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    features: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    where: str | Iterable[str] | Mapping[str, Any] | None = None,
    proxy: str | Iterable[str] | Mapping[str, Any] | None = None,
    area: str | None = None,
    preset: Literal["hmda"] | None = None,
    cutoff: float | None = None,
    rate: float | None = None,
    margin: float = 0.01,
    require: str | Iterable[str] | None = None,
    measure: str | Iterable[str] | None = None,
    method: Literal["auto", "known", "robust", "proxy", "bounds"] = "auto",
    odds: float = 2,
    intersect: bool = False,
    set_aside: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    min_group: float | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    join: str | Iterable[str] | Mapping[str, Any] | None = None,
    join_rule: str | Iterable[str] | Mapping[str, Any] | None = None,
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    as_is: str | Iterable[str] | Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    compute: str | Iterable[str] | Mapping[str, Any] | None = None,
    recode: str | Iterable[str] | Mapping[str, Any] | None = None,
    label: str | Iterable[str] | Mapping[str, Any] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    ragged: bool = False,
    sheet: str | int | None = None,
    db_table: str | None = None,
    fetch_rows: int = 100000,
    min_cell: int = 5,
) -> AlternativesResult:
    """Find whether another score, or another cut-off, does as well with less disparity.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame, of rows that no model was trained on.
    favorable
        A favourable truth. Not needed for 0/1, true/false or yes/no. Several as a list; NAME=VALUE
        as a mapping.
    unfavorable
        An unfavourable truth, such as a default. All else is favourable. Several as a list;
        NAME=VALUE as a mapping.
    sensitive
        COL, COL=REFERENCE or COL=LOW..HIGH: the groups. The default reference is the largest.
        Several as a list; NAME=VALUE as a mapping.
    truth
        The column of true outcomes, for error rates.
    truth_favorable
        A favourable truth. By default, as --favorable. Several as a list; NAME=VALUE as a mapping.
    score
        A model's scores. The first is today's, and the others are candidates. Several as a list;
        NAME=VALUE as a mapping.
    lower_is_better
        A lower score is better for the person, as a price or a risk.
    higher_is_better
        A higher score is better for the person, whatever its name.
    count
        A column that says how many people each row stands for.
    weight
        A column of sampling weights.
    cluster
        A column that ties rows together, such as one person's.
    features
        The features. By default, all columns that have no role. Also a list.
    ignore
        Columns that are neither features nor controls. Also a list.
    where
        COL=VALUE, COL!=VALUE, COL>=LIMIT or COL=LOW..HIGH: use only these rows. Several as a list;
        NAME=VALUE as a mapping.
    proxy
        GROUP=COL: a column of probabilities of being in the group. Several as a list; NAME=VALUE as
        a mapping.
    area
        With --proxy: the areas from which the probabilities were made.
    preset
        hmda: the settings for US mortgage records, public or as filed. One of hmda.
    cutoff
        The first score selects those at this value or a better one.
    rate
        In place of --cutoff: the share selected.
    margin
        The loss of accuracy or AUC that still counts as doing as well.
    require
        A limit, such as 'selection_rate.ratio>=0.8', or one on a change from the first score, such
        as 'selection_rate.ratio.change>=-0.02' or 'auc.change>=-0.01'. Several as a list;
        NAME=VALUE as a mapping.
    measure
        A measure beyond the default ones, such as median_score. Several as a list; NAME=VALUE as a
        mapping.
    method
        What a verdict assumes about unknown groups. One of auto, known, robust, proxy, bounds.
    odds
        How far the odds of the unknown rows' groups may shift under auto.
    intersect
        Also compare the combinations of the sensitive columns.
    set_aside
        GROUP or COL:GROUP: list this group but do not judge it. Several as a list; NAME=VALUE as a
        mapping.
    min_group
        Set aside groups with fewer rows than this or, if it is below 1, with a smaller share.
    confidence
        The level of the intervals.
    seed
        Seeds every sample, fold and draw.
    join
        'FILE on KEY[,KEY]': add the columns of another table. A KEY may be OURS=THEIRS. Several as
        a list; NAME=VALUE as a mapping.
    join_rule
        KEY=RULE: the answer to a question about a join. One of blank, last, first, exact, loose or
        sparse. Several as a list; NAME=VALUE as a mapping.
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Several as a list; NAME=VALUE as a
        mapping.
    not_missing
        TOKEN or COL=TOKEN: keep a marker, such as NA, as a value. Several as a list; NAME=VALUE as
        a mapping.
    as_is
        Take this column as it is stored: settle and ask nothing about it. Several as a list;
        NAME=VALUE as a mapping.
    categorical
        Columns of numbers that are codes, and not amounts. Also a list.
    compute
        'NEW=FORMULA': make a column, with + - * / **, log(x) and years(from, to). Several as a
        list; NAME=VALUE as a mapping.
    recode
        'COL=NEW where CONDITION': rewrite cells, or make a new column. Several as a list;
        NAME=VALUE as a mapping.
    label
        'COL=Words for readers': what reports call a column. Several as a list; NAME=VALUE as a
        mapping.
    date_order
        The order of day, month and year, for dates that leave it in doubt. One of dmy, mdy, ymd.
    columns
        Names for a file with no header. Also a list.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab or space, if that is in doubt.
    header_row
        The row of column names, counted from 1, if that is in doubt; 0 for none.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    db_table
        With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME.
    fetch_rows
        The most rows to fetch from a database or Spark. Past that, a seeded sample.
    min_cell
        Reports withhold the outcomes of fewer people than this. 1 shows everything.

    Raises
    ------
    InputError
        If the table or the settings cannot give a trustworthy answer.

    Examples
    --------
    >>> table = {"old": [4, 3, 2, 1], "new": [4, 2, 3, 1], "paid": [1, 0, 1, 0]}
    >>> table["sex"] = list("MMFF")
    >>> result = alternatives(table, score=["old", "new"], truth="paid", sensitive="sex", rate=0.5)
    >>> result.changes.select("measure", "estimate").row(0)
    ('auc', 0.25)
    """

def compare(
    table: TableLike,
    *,
    target: str | None = None,
    favorable: Label | Iterable[Label] | None = None,
    unfavorable: Label | Iterable[Label] | None = None,
    sensitive: str | Iterable[str] | Mapping[str, Any] | None = None,
    cluster: str | None = None,
    features: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    preset: Literal["fricke", "hmda"] | None = None,
    treatments: _Candidate | Iterable[_Candidate] | None = None,
    models: _Candidate | Iterable[_Candidate] | None = None,
    encode: str | Iterable[str] | None = None,
    subsets: str | Iterable[str] | None = None,
    splits: int = 10,
    tune: int | None = None,
    inspect: str | Iterable[str] | None = None,
    drop: str | Iterable[str] | None = None,
    select: int | None = None,
    ampute: str | Iterable[str] | None = None,
    ampute_columns: str | Iterable[str] | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: _Path | None = None,
    join: str | Iterable[str] | Mapping[str, Any] | None = None,
    join_rule: str | Iterable[str] | Mapping[str, Any] | None = None,
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    as_is: str | Iterable[str] | Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    compute: str | Iterable[str] | Mapping[str, Any] | None = None,
    recode: str | Iterable[str] | Mapping[str, Any] | None = None,
    label: str | Iterable[str] | Mapping[str, Any] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    ragged: bool = False,
    sheet: str | int | None = None,
    db_table: str | None = None,
    fetch_rows: int = 100000,
    min_cell: int = 5,
) -> CompareResult:
    """Cross treatments of blanks with models, and score each pair on shared, repeated splits.

    `treatments` and `models` also take your own unfitted transformers and classifiers, alone or as
    (name, object). `jobs`, `scheduler` and `cache` never change the result.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame.
    target
        The column of outcomes to learn.
    favorable
        A favourable outcome, or a range LOW..HIGH. Not needed for 0/1, true/false or yes/no.
        Several as a list; NAME=VALUE as a mapping.
    unfavorable
        An unfavourable outcome. Alone, it names a harm, and all else is favourable. With
        --favorable, rows that are neither are set aside. Several as a list; NAME=VALUE as a
        mapping.
    sensitive
        COL, COL=REFERENCE or COL=LOW..HIGH: the groups. The default reference is the largest.
        Several as a list; NAME=VALUE as a mapping.
    cluster
        A column that ties rows together, such as one person's.
    features
        The features. By default, all columns that have no role. Also a list.
    ignore
        Columns that are neither features nor controls. Also a list.
    preset
        fricke: the protocol of Fricke (2020), with tuning. hmda: the settings for US mortgage
        records, public or as filed. One of fricke, hmda.
    treatments
        Some of listwise, drop_columns, simple, mode, indicator, chained, boosted, native, weighted
        and sampled. The default leaves out mode, boosted, weighted and sampled. Also a list.
    models
        Some of tree, forest, logistic, boosting and fair. The default leaves out forest and fair.
        Also a list.
    encode
        How text reaches the models: integer, onehot or both. The default is onehot, or integer
        where there are many levels. Also a list.
    subsets
        The rows to train within: all, complete and incomplete, by default. Also a list.
    splits
        How many times to split the rows for training and testing.
    tune
        Try this many random settings for each model.
    inspect
        TREATMENT:MODEL, to explain by shuffling and leaving out; or none. Several as a list;
        NAME=VALUE as a mapping.
    drop
        Features, as a,b: also refit the inspected model without them together. Several as a list;
        NAME=VALUE as a mapping.
    select
        How many features the selector keeps. By default, half.
    ampute
        MECHANISM:SHARE:WHERE, such as group:0.2:test. Also run with blanks added at random, or by
        features, group or value; in train, test or both. Several as a list; NAME=VALUE as a
        mapping.
    ampute_columns
        The columns that get them. By default, the most telling half. Also a list.
    confidence
        The level of the intervals.
    seed
        Seeds every sample, fold and draw.
    jobs
        How many processes. By default, one for each core.
    scheduler
        Run on the Dask cluster at an address such as tcp://HOST:8786.
    cache
        A folder that keeps finished tasks for later runs.
    join
        'FILE on KEY[,KEY]': add the columns of another table. A KEY may be OURS=THEIRS. Several as
        a list; NAME=VALUE as a mapping.
    join_rule
        KEY=RULE: the answer to a question about a join. One of blank, last, first, exact, loose or
        sparse. Several as a list; NAME=VALUE as a mapping.
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Several as a list; NAME=VALUE as a
        mapping.
    not_missing
        TOKEN or COL=TOKEN: keep a marker, such as NA, as a value. Several as a list; NAME=VALUE as
        a mapping.
    as_is
        Take this column as it is stored: settle and ask nothing about it. Several as a list;
        NAME=VALUE as a mapping.
    categorical
        Columns of numbers that are codes, and not amounts. Also a list.
    compute
        'NEW=FORMULA': make a column, with + - * / **, log(x) and years(from, to). Several as a
        list; NAME=VALUE as a mapping.
    recode
        'COL=NEW where CONDITION': rewrite cells, or make a new column. Several as a list;
        NAME=VALUE as a mapping.
    label
        'COL=Words for readers': what reports call a column. Several as a list; NAME=VALUE as a
        mapping.
    date_order
        The order of day, month and year, for dates that leave it in doubt. One of dmy, mdy, ymd.
    columns
        Names for a file with no header. Also a list.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab or space, if that is in doubt.
    header_row
        The row of column names, counted from 1, if that is in doubt; 0 for none.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    db_table
        With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME.
    fetch_rows
        The most rows to fetch from a database or Spark. Past that, a seeded sample.
    min_cell
        Reports withhold the outcomes of fewer people than this. 1 shows everything.
    """

def audit_model(
    model: _Model | Callable[..., Any],
    table: TableLike,
    *,
    favorable: Label | Iterable[Label] | None = None,
    sensitive: str | Iterable[str] | Mapping[str, Any] | None = None,
    truth: str | None = None,
    truth_favorable: Label | Iterable[Label] | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    features: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    method: Literal["chained", "boosted"] = "chained",
    draws: int = 20,
    sweeps: int = 5,
    derive: str | Iterable[str] | None = None,
    shift: str | Iterable[str] | Mapping[str, Any] | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    join: str | Iterable[str] | Mapping[str, Any] | None = None,
    join_rule: str | Iterable[str] | Mapping[str, Any] | None = None,
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    as_is: str | Iterable[str] | Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    compute: str | Iterable[str] | Mapping[str, Any] | None = None,
    recode: str | Iterable[str] | Mapping[str, Any] | None = None,
    label: str | Iterable[str] | Mapping[str, Any] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    ragged: bool = False,
    sheet: str | int | None = None,
    db_table: str | None = None,
    fetch_rows: int = 100000,
    min_cell: int = 5,
) -> PooledAudit:
    """Audit the decisions that `model` would make if `table` had no blanks.

    The blanks are drawn `draws` times, the model decides on each completed table, and Rubin's
    rules pool the rates and gaps. This assumes that cells are missing at random, given the
    features, the groups and the truth.

    Parameters
    ----------
    model
        Has a `predict` method, or is a function. It gets the `features`: by default those that it
        was fitted on, or else all columns that have no role. They come as the kind of frame that
        `table` is, or as a Polars frame if that is a path. If any is joined, computed or recoded,
        all are typed as a file's would be.
    table
        A path, or a pandas, Polars or Arrow frame.
    favorable
        A favourable outcome, or a range LOW..HIGH. Not needed for 0/1, true/false or yes/no.
        Several as a list; NAME=VALUE as a mapping.
    sensitive
        COL, COL=REFERENCE or COL=LOW..HIGH: the groups. The default reference is the largest.
        Several as a list; NAME=VALUE as a mapping.
    truth
        The column of true outcomes, for error rates.
    truth_favorable
        A favourable truth. By default, as --favorable. Several as a list; NAME=VALUE as a mapping.
    weight
        A column of sampling weights.
    cluster
        A column that ties rows together, such as one person's.
    features
        The features. By default, all columns that have no role. Also a list.
    ignore
        Columns that are neither features nor controls. Also a list.
    method
        chained uses linear models, and boosted uses trees. One of chained, boosted.
    draws
        How many completed tables the model decides on.
    sweeps
        How many times each column is drawn anew.
    derive
        A rule that must hold in every row, such as 'total=base+overtime'. Several as a list;
        NAME=VALUE as a mapping.
    shift
        COL=AMOUNT moves a number's draws, and COL=LABEL*ODDS a label's odds. Add ' where sex=F' for
        some rows only. Also finds the shift that changes the finding; then COL alone will do.
        Several as a list; NAME=VALUE as a mapping.
    confidence
        The level of the intervals.
    seed
        Seeds every sample, fold and draw.
    join
        'FILE on KEY[,KEY]': add the columns of another table. A KEY may be OURS=THEIRS. Several as
        a list; NAME=VALUE as a mapping.
    join_rule
        KEY=RULE: the answer to a question about a join. One of blank, last, first, exact, loose or
        sparse. Several as a list; NAME=VALUE as a mapping.
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Several as a list; NAME=VALUE as a
        mapping.
    not_missing
        TOKEN or COL=TOKEN: keep a marker, such as NA, as a value. Several as a list; NAME=VALUE as
        a mapping.
    as_is
        Take this column as it is stored: settle and ask nothing about it. Several as a list;
        NAME=VALUE as a mapping.
    categorical
        Columns of numbers that are codes, and not amounts. Also a list.
    compute
        'NEW=FORMULA': make a column, with + - * / **, log(x) and years(from, to). Several as a
        list; NAME=VALUE as a mapping.
    recode
        'COL=NEW where CONDITION': rewrite cells, or make a new column. Several as a list;
        NAME=VALUE as a mapping.
    label
        'COL=Words for readers': what reports call a column. Several as a list; NAME=VALUE as a
        mapping.
    date_order
        The order of day, month and year, for dates that leave it in doubt. One of dmy, mdy, ymd.
    columns
        Names for a file with no header. Also a list.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab or space, if that is in doubt.
    header_row
        The row of column names, counted from 1, if that is in doubt; 0 for none.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    db_table
        With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME.
    fetch_rows
        The most rows to fetch from a database or Spark. Past that, a seeded sample.
    min_cell
        Reports withhold the outcomes of fewer people than this. 1 shows everything.
    """

def diagnose_imputer(
    table: TableLike,
    *,
    sensitive: str | Iterable[str] | Mapping[str, Any] | None = None,
    cluster: str | None = None,
    features: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    preset: Literal["hmda"] | None = None,
    method: Literal["chained", "boosted", "simple", "indicator"] = "chained",
    draws: int = 1,
    sweeps: int = 5,
    point_estimate: bool = False,
    derive: str | Iterable[str] | None = None,
    shift: str | Iterable[str] | Mapping[str, Any] | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    join: str | Iterable[str] | Mapping[str, Any] | None = None,
    join_rule: str | Iterable[str] | Mapping[str, Any] | None = None,
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    as_is: str | Iterable[str] | Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    compute: str | Iterable[str] | Mapping[str, Any] | None = None,
    recode: str | Iterable[str] | Mapping[str, Any] | None = None,
    label: str | Iterable[str] | Mapping[str, Any] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    ragged: bool = False,
    sheet: str | int | None = None,
    db_table: str | None = None,
    fetch_rows: int = 100000,
    min_cell: int = 5,
) -> ImputationResult:
    """Check the imputation that `fairgap impute` makes with the same settings.

    The result holds the chains' means by sweep, the observed and imputed distributions, and the
    error on known cells that were hidden, overall and for each group of the `sensitive` columns.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame.
    sensitive
        COL, COL=REFERENCE or COL=LOW..HIGH: the groups. The default reference is the largest.
        Several as a list; NAME=VALUE as a mapping.
    cluster
        A column that ties rows together. What is constant in one stays so.
    features
        Use and fill only these columns. The others are copied. Also a list.
    ignore
        Columns to copy, neither used nor filled. Also a list.
    preset
        hmda: the settings for US mortgage records, public or as filed. One of hmda.
    method
        chained uses linear models, and boosted uses trees. simple takes the mean or mode, and
        indicator adds a flag for each column with blanks. One of chained, boosted, simple,
        indicator.
    draws
        Complete the table this many times, as one long table.
    sweeps
        How many times each column is drawn anew.
    point_estimate
        Give each blank its best single value, not a random draw.
    derive
        A rule that must hold in every row, such as 'total=base+overtime'. Several as a list;
        NAME=VALUE as a mapping.
    shift
        COL=AMOUNT moves a number's draws, and COL=LABEL*ODDS a label's odds. Add ' where sex=F' for
        some rows only. Several as a list; NAME=VALUE as a mapping.
    confidence
        The level of the intervals.
    seed
        Seeds every sample, fold and draw.
    join
        'FILE on KEY[,KEY]': add the columns of another table. A KEY may be OURS=THEIRS. Several as
        a list; NAME=VALUE as a mapping.
    join_rule
        KEY=RULE: the answer to a question about a join. One of blank, last, first, exact, loose or
        sparse. Several as a list; NAME=VALUE as a mapping.
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Several as a list; NAME=VALUE as a
        mapping.
    not_missing
        TOKEN or COL=TOKEN: keep a marker, such as NA, as a value. Several as a list; NAME=VALUE as
        a mapping.
    as_is
        Take this column as it is stored: settle and ask nothing about it. Several as a list;
        NAME=VALUE as a mapping.
    categorical
        Columns of numbers that are codes, and not amounts. Also a list.
    compute
        'NEW=FORMULA': make a column, with + - * / **, log(x) and years(from, to). Several as a
        list; NAME=VALUE as a mapping.
    recode
        'COL=NEW where CONDITION': rewrite cells, or make a new column. Several as a list;
        NAME=VALUE as a mapping.
    label
        'COL=Words for readers': what reports call a column. Several as a list; NAME=VALUE as a
        mapping.
    date_order
        The order of day, month and year, for dates that leave it in doubt. One of dmy, mdy, ymd.
    columns
        Names for a file with no header. Also a list.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab or space, if that is in doubt.
    header_row
        The row of column names, counted from 1, if that is in doubt; 0 for none.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    db_table
        With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME.
    fetch_rows
        The most rows to fetch from a database or Spark. Past that, a seeded sample.
    min_cell
        Reports withhold the outcomes of fewer people than this. 1 shows everything.
    """

@overload
def ampute(
    table: _Path | Mapping[str, Any],
    *,
    share: float = 0.2,
    mechanism: Literal["random", "features", "group", "value"] = "random",
    columns: str | Iterable[str] | None = None,
    sensitive: str | Iterable[str] | Mapping[str, Any] | None = None,
    ignore: str | Iterable[str] | None = None,
    seed: int = 0,
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    ragged: bool = False,
    sheet: str | int | None = None,
    db_table: str | None = None,
    fetch_rows: int = 100000,
) -> pl.DataFrame:
    """A copy of the table with blanks added, to see how an analysis holds up.

    Parameters
    ----------
    table
        A pandas, Polars or Arrow frame, which comes back as the same kind; or a path.
    share
        The share of each column's known cells to blank.
    mechanism
        What makes a blank likelier: nothing, high values of the other features, being outside the
        reference group, or a high value of the cell itself. One of random, features, group, value.
    columns
        The columns that get blanks. By default, every feature; or every second one, if the blanks
        depend on features. Also a list.
    sensitive
        COL, COL=REFERENCE or COL=LOW..HIGH: the groups. The default reference is the largest.
        Several as a list; NAME=VALUE as a mapping.
    ignore
        Columns that are neither features nor controls. Also a list.
    seed
        Seeds every sample, fold and draw.
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Several as a list; NAME=VALUE as a
        mapping.
    not_missing
        TOKEN or COL=TOKEN: keep a marker, such as NA, as a value. Several as a list; NAME=VALUE as
        a mapping.
    categorical
        Columns of numbers that are codes, and not amounts. Also a list.
    date_order
        The order of day, month and year, for dates that leave it in doubt. One of dmy, mdy, ymd.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab or space, if that is in doubt.
    header_row
        The row of column names, counted from 1, if that is in doubt; 0 for none.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    db_table
        With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME.
    fetch_rows
        The most rows to fetch from a database or Spark. Past that, a seeded sample.

    Examples
    --------
    >>> ampute({"age": range(10)}, share=0.3)["age"].null_count()
    3
    """

@overload
def ampute(
    table: _Frame,
    *,
    share: float = 0.2,
    mechanism: Literal["random", "features", "group", "value"] = "random",
    columns: str | Iterable[str] | None = None,
    sensitive: str | Iterable[str] | Mapping[str, Any] | None = None,
    ignore: str | Iterable[str] | None = None,
    seed: int = 0,
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    ragged: bool = False,
    sheet: str | int | None = None,
    db_table: str | None = None,
    fetch_rows: int = 100000,
) -> _Frame:
    """A copy of the table with blanks added, to see how an analysis holds up.

    Parameters
    ----------
    table
        A pandas, Polars or Arrow frame, which comes back as the same kind; or a path.
    share
        The share of each column's known cells to blank.
    mechanism
        What makes a blank likelier: nothing, high values of the other features, being outside the
        reference group, or a high value of the cell itself. One of random, features, group, value.
    columns
        The columns that get blanks. By default, every feature; or every second one, if the blanks
        depend on features. Also a list.
    sensitive
        COL, COL=REFERENCE or COL=LOW..HIGH: the groups. The default reference is the largest.
        Several as a list; NAME=VALUE as a mapping.
    ignore
        Columns that are neither features nor controls. Also a list.
    seed
        Seeds every sample, fold and draw.
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Several as a list; NAME=VALUE as a
        mapping.
    not_missing
        TOKEN or COL=TOKEN: keep a marker, such as NA, as a value. Several as a list; NAME=VALUE as
        a mapping.
    categorical
        Columns of numbers that are codes, and not amounts. Also a list.
    date_order
        The order of day, month and year, for dates that leave it in doubt. One of dmy, mdy, ymd.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab or space, if that is in doubt.
    header_row
        The row of column names, counted from 1, if that is in doubt; 0 for none.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    db_table
        With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME.
    fetch_rows
        The most rows to fetch from a database or Spark. Past that, a seeded sample.

    Examples
    --------
    >>> ampute({"age": range(10)}, share=0.3)["age"].null_count()
    3
    """
