"""How to read a table, and which part each column plays: the settings that verbs share."""

from dataclasses import dataclass
from typing import ClassVar

from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError
from fairgap.core.joins import as_joins
from fairgap.core.options import (
    Names,
    Options,
    Values,
    flag_name,
    listed,
    repeated,
    switch,
    text,
    whole,
)
from fairgap.core.proposals import MissingRole

_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}
HMDA = "hmda"
HMDA_HELP = "hmda: the settings for US mortgage records, public or as filed."
# The roles that every verb which compares groups offers, and those of its one outcome.
PEOPLE_ROLES = (
    *("sensitive", "count", "weight", "cluster", "features", "ignore", "where", "proxy", "area"),
)
OUTCOME_ROLES = (
    *("decision", "favorable", "unfavorable", "out_of", "score"),
    *("lower_is_better", "higher_is_better"),
)


@dataclass(frozen=True, kw_only=True)
class RoleOptions(Options):
    """Roles.

    A verb offers some of these with `group(RoleOptions, only=...)`. For a role of its own, or to
    let one be repeated, it declares the field in a subclass, and reads `roles.columns("pay")`.
    """

    # Every other field is a role, and names columns.
    NOT_COLUMNS: ClassVar[tuple[str, ...]] = (
        "favorable",
        "unfavorable",
        "truth_favorable",
        "where",
        "explain",
        "lower_is_better",
        "higher_is_better",
        "preset",
    )
    # The role in which a preset puts its outcome, and whether the verb takes its controls.
    PRESET_OUTCOME: ClassVar[str | None] = "decision"
    PRESET_CONTROLS: ClassVar[bool] = False

    decision: str | None = text(
        "The column of decisions.",
        label="The decision",
        picks="column",
        hint="The column that says what was decided for each person.",
    )
    target: str | None = text("The column of outcomes to learn.")
    favorable: Values = repeated(
        "A favourable outcome, or a range LOW..HIGH. Not needed for 0/1, true/false or yes/no.",
        label="Good outcomes",
        hint="One on each line. 70.. means 70 and over. If only these are named, all else is bad.",
    )
    unfavorable: Values = repeated(
        "An unfavourable outcome. Alone, it names a harm, and all else is favourable. With "
        "--favorable, rows that are neither are set aside.",
        label="Bad outcomes",
        hint="If only these are named, all else is good.",
    )
    sensitive: Values = repeated(
        "COL, COL=REFERENCE or COL=LOW..HIGH: the groups. The default reference is the largest.",
        label="The groups",
        picks="column",
        hint="Each group is compared with a reference group. People whose group is blank are kept.",
    )
    truth: str | None = text(
        "The column of true outcomes, for error rates.",
        label="What really happened",
        picks="column",
    )
    truth_favorable: Values = repeated(
        "A favourable truth. By default, as --favorable.",
        label="Good true outcomes",
        hint="One on each line. 70.. means 70 and over. If only these are named, all else is bad.",
    )
    score: str | None = text("A column of numbers, such as a model's score, a price or pay.")
    lower_is_better: bool = switch(
        "A lower score is better for the person, as a price or a risk.", label="Lower is better"
    )
    higher_is_better: bool = switch(
        "A higher score is better for the person, whatever its name.", label="Higher is better"
    )
    count: str | None = text(
        "A column that says how many people each row stands for.",
        label="People in each row",
        picks="column",
    )
    out_of: str | None = text(
        "A column of people, of whom the decision column counts the favoured.",
        label="Out of how many",
        picks="column",
    )
    weight: str | None = text(
        "A column of sampling weights.", label="Sampling weights", picks="column"
    )
    cluster: str | None = text(
        "A column that ties rows together, such as one person's.",
        label="Rows of one person",
        picks="column",
    )
    features: Names = listed(
        "The features. By default, all columns that have no role.",
        label="Other details to use",
        picks="column",
        hint="They help to estimate unknown groups. By default, every column with no other part.",
    )
    ignore: Names = listed(
        "Columns that are neither features nor controls.",
        label="Columns to leave out",
        picks="column",
        hint="",
    )
    where: Values = repeated(
        "COL=VALUE, COL!=VALUE, COL>=LIMIT or COL=LOW..HIGH: use only these rows.",
        label="Use only these rows",
        picks="cell",
        hint="Such as Region=North, Region!=North or Age>=40. Leave it empty to use all.",
    )
    control: Names = listed(
        "Legitimate factors, for the gap among comparable rows.",
        label="Factors that may rightly be weighed",
        picks="columns",
        hint="The review also compares people who are alike in these. Tick only what was "
        "known before the decision, and what you could defend as a reason for it.",
    )
    by: str | None = text("Compare within each value of this column.")
    explain: Names = repeated("A column, or all: the part of the gap that each explains.")
    proxy: Values = repeated(
        "GROUP=COL: a column of probabilities of being in the group.", label="Estimated groups"
    )
    area: str | None = text(
        "With --proxy: the areas from which the probabilities were made.",
        label="Areas behind the estimates",
        picks="column",
    )
    preset: str | None = text(HMDA_HELP, choices=(HMDA,))

    def require(self, *roles: str) -> None:
        """Refuse to go on unless at least one of these `roles` is given."""
        if not set(roles) & set(self.given_roles):
            flags = " or ".join(map(flag_name, roles))
            raise MissingRole(f"Name the {roles[0].replace('_', ' ')} column with {flags}.")

    def require_one_outcome(self) -> None:
        """For the verbs that compare groups in a decision or in a score."""
        self.require("decision", "score")
        self.require("sensitive", "proxy")
        if self.decision and self.score:
            raise InputError("Give --decision or --score, not both: one outcome is examined.")

    def refuse_counts(self, what: str) -> None:
        if self.count or self.out_of:
            raise InputError(f"{what} needs a row for each person, so it cannot take counts.")

    @property
    def given_roles(self) -> list[str]:
        """Those that were named, and those that a preset will name."""
        given = [role for role, *_ in self.flags() if as_list(getattr(self, role))]
        if self.preset != HMDA:
            return given
        outcome = None if self.score and self.PRESET_OUTCOME == "decision" else self.PRESET_OUTCOME
        return [*given, *as_list(outcome), "sensitive", "control", "date"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """Reading the file."""

    join: Values = repeated(
        "'FILE on KEY[,KEY]': add the columns of another table. A KEY may be OURS=THEIRS.",
        label="Joined files",
        hint="Such as a survey of race and sex. Its columns are added to the rows that match.",
    )
    join_rule: Values = repeated(
        "KEY=RULE: the answer to a question about a join. One of blank, last, first, exact, loose "
        "or sparse.",
        label="Answers about joins",
    )
    missing: Values = repeated(
        "TOKEN or COL=TOKEN: another marker that means blank.",
        label="Values that mean blank",
        picks="cell",
        hint="Such as Declined, or Age=999 for one column.",
    )
    not_missing: Values = repeated(
        "TOKEN or COL=TOKEN: keep a marker, such as NA, as a value.",
        label="Values that are no blanks",
        picks="cell",
        hint="Such as Region=NA.",
    )
    as_is: Values = repeated(
        "Take this column as it is stored: settle and ask nothing about it.",
        label="Columns to take as they are",
        picks="column",
        hint="Nothing is settled or asked about them.",
    )
    categorical: Names = listed(
        "Columns of numbers that are codes, and not amounts.",
        label="Numbers that are codes",
        picks="column",
    )
    compute: Values = repeated(
        "'NEW=FORMULA': make a column, with + - * / **, log(x) and years(from, to).",
        label="Computed columns",
        hint="One on each line, such as Hourly=Salary/Hours or Age=years(Born, 2026-12-31).",
    )
    recode: Values = repeated(
        "'COL=NEW where CONDITION': rewrite cells, or make a new column.",
        label="Rewritten values",
        hint="One on each line, such as Sex=Female where Sex=F.",
    )
    label: Values = repeated(
        "'COL=Words for readers': what reports call a column.",
        label="Names for readers",
        hint="One on each line, such as emp_sex=sex.",
    )
    date_order: str | None = text(
        "The order of day, month and year, for dates that leave it in doubt.",
        choices=("dmy", "mdy", "ymd"),
        label="Order of dates",
        titles={"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"},
    )
    columns: Names = listed(
        "Names for a file with no header.",
        label="Column names",
        hint="For a file with no header: one name on each line.",
    )
    encoding: str | None = text(
        "The encoding of a text file that is not UTF-8, such as cp1252.", label="Encoding"
    )
    decimal: str | None = text(
        "The decimal mark, . or , for a file that leaves it in doubt.", label="Decimal mark"
    )
    separator: str | None = text(
        "The character between cells, or tab or space, if that is in doubt.", label="Separator"
    )
    header_row: int | None = whole(
        "The row of column names, counted from 1, if that is in doubt; 0 for none.",
        most=100_000,
        label="Header row",
    )
    ragged: bool = switch(
        "Accept rows that end early. Their absent cells are blank.", label="Rows may end early"
    )
    sheet: str | None = text(
        "The name or number of the sheet to read from a workbook.", label="Sheet"
    )
    db_table: str | None = text(
        "With a database's URL or file: the table or view to read, as NAME or SCHEMA.NAME."
    )
    fetch_rows: int = whole(
        "The most rows to fetch from a database or Spark. Past that, a seeded sample.",
        100_000,
        least=1_000,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "join", as_joins(self.join) or None)
        if self.join_rule and not self.join:
            raise InputError("--join-rule is about a --join. Give that too.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes . or , and not {self.decimal!r}.")
        mark = self.separator and _SEPARATORS.get(self.separator, self.separator)
        object.__setattr__(self, "separator", mark)
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise InputError(
                f"--separator takes one ASCII character, 'tab' or 'space', not {mark!r}."
            )
