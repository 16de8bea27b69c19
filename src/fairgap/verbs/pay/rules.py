"""What the UK's and the EU's rules ask for, and which of it a run cannot give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, caution, count, note
from fairgap.core.numbers import amount
from fairgap.core.provenance import command_line
from fairgap.core.words import listed
from fairgap.table.doubts import eeo
from fairgap.table.doubts.groups import SEX_NAME, label_of_men
from fairgap.table.doubts.pay_rules import EU, UK, looks_hourly, typical_amount
from fairgap.verbs.pay.result import Statute, StatutoryFigure

# The gap in a category with fewer women or men than this may tell one person's pay.
FEWEST_IN_CATEGORY = 5


@dataclass(frozen=True)
class Rule:
    title: str
    # For the mean and median of pay, those of bonuses, and the shares who get one.
    provisions: tuple[str, str, str, str, str]
    quartiles: str
    pay: str
    bonus: str
    # What only the employer can vouch for, and how fairgap reads what the text leaves open.
    preparation: str
    basis: str


RULES = {
    UK: Rule(
        "the UK's Gender Pay Gap Information Regulations (SI 2017/172)",
        ("Reg. 8", "Reg. 9", "Reg. 10", "Reg. 11", "Reg. 12"),
        "Reg. 13",
        "hourly pay",
        "bonus pay",
        "everyone employed on the snapshot date; their gross hourly pay, blank for anyone on "
        "reduced pay for leave; and their bonuses for the twelve months to that date",
        "The gaps in bonus pay cover those who got any.",
    ),
    EU: Rule(
        "Article 9 of Directive (EU) 2023/970",
        ("Art. 9(1)(a)", "Art. 9(1)(c)", "Art. 9(1)(b)", "Art. 9(1)(d)", "Art. 9(1)(e)"),
        "Art. 9(1)(f)",
        "total pay",
        "variable pay",
        "gross basic pay for the calendar year; every complementary or variable part of pay, for "
        "the same period; and categories of work of equal value",
        "Total pay is basic and variable pay together. The gaps in variable pay cover every "
        "worker, with zero for those who got none.",
    ),
}


def women_and_men(data: Reading, attribute: Attribute) -> tuple[str, str]:
    """The two labels that a rule compares. Any other grouping gets no legal label."""
    column, names = attribute.name, attribute.main.names
    reference, men = names[attribute.main.reference], label_of_men(column, names)
    if data.roles.weight:
        raise InputError("--preset counts people, so it takes no --weight. See --count.")
    if not (men or SEX_NAME.search(f"{column} {data.roles.titles.get(column, '')}")):
        raise InputError(
            f"--preset compares women with men, and {column!r} holds {preview(names)}. If it is "
            f"their sex, say so with {command_line(['--label', f'{column}=sex'])}."
        )
    if (men and men != reference) or not attribute.reference_named:
        raise InputError(
            f"--preset measures gaps from men: give --sensitive '{column}={men or 'LABEL'}'."
        )
    others = [name for name in names if name != reference]
    women = [name for name in others if eeo.category(eeo.SEX, name) == "Female"] or others
    if len(women) != 1:
        raise InputError(
            f"--preset compares women with men, and beside {reference!r}, {column!r} holds "
            f"{preview(others) or 'nothing'}. Say who the women are, as in --recode "
            f"'{column}=Female where {column}=LABEL'."
        )
    return women[0], reference


def outcomes_of(preset: str | None, pay: str, bonus: str | None) -> tuple[str, str | None]:
    """The outcomes whose gaps the rule asks for. The EU counts everyone's variable pay as pay."""
    if preset == EU and bonus:
        return f"{pay} + {bonus}", f"{bonus} per worker"
    return pay, bonus


def statute_of(
    preset: str,
    data: Reading,
    sexes: tuple[str, str],
    reported: pl.DataFrame,
    categories: Sequence[str],
) -> Statute:
    rule, column = RULES[preset], data.roles.column("bonus")
    pay, bonus = outcomes_of(preset, str(data.roles.score), column)
    asked = [
        (f"Mean gap in {rule.pay}", pay, "mean_score"),
        (f"Median gap in {rule.pay}", pay, "median_score"),
        (f"Mean gap in {rule.bonus}", bonus, "mean_score"),
        (f"Median gap in {rule.bonus}", bonus, "median_score"),
        (f"Shares who got {rule.bonus}", column, "selection_rate"),
    ]
    figures = [
        StatutoryFigure(provision, *figure)
        for provision, figure in zip(rule.provisions, asked, strict=True)
    ]
    gaps = reported.filter(group=sexes[0], method="known").drop_nulls("gap")
    absent = list(_absent_figures(figures, gaps))
    if preset == EU:
        absent += _absent_in_eu(data, gaps.filter(outcome=pay), categories)
    return Statute(*sexes, pay, bonus, figures, absent, list(_left_out(data, gaps, pay)))


def statute_findings(
    preset: str, statute: Statute, data: Reading, reported: pl.DataFrame
) -> Iterator[Finding]:
    if statute.absent:
        text = f"Absent from the figures to report: {'; '.join(statute.absent)}."
        yield caution("figures_absent", text, absent=statute.absent).at("sure")
    if statute.left_out:
        text = f"Left out of the figures to report: {'; '.join(statute.left_out)}."
        yield note("people_left_out", text, left_out=statute.left_out)
    pay, typical = str(data.roles.score), typical_amount(data.tally.outcomes["score"])
    if preset == UK and not looks_hourly(pay, typical):
        text = (
            f"{pay} is typically {amount(typical)}, and was taken as pay for one hour. If it is "
            "not, these are not the UK's figures."
        )
        yield caution("taken_as_hourly", text, column=pay, typical=typical).at("reading")
    small = reported.filter(
        pl.min_horizontal("n", "reference_n") < FEWEST_IN_CATEGORY,
        group=statute.women,
        method="known",
    ).drop_nulls("flagged")["slice"]
    if preset == EU and len(small):
        text = (
            f"With fewer than {FEWEST_IN_CATEGORY} women or men, the gap in {listed(small, 3)} "
            "may reveal a person's pay. National law may keep it for the workers' "
            "representatives (Article 12(3)), so check before you hand it to all workers."
        )
        yield caution("small_categories", text, slices=small.to_list())


def _absent_figures(figures: Sequence[StatutoryFigure], gaps: pl.DataFrame) -> Iterator[str]:
    given = gaps.filter(pl.col("by").is_null())["outcome", "measure"].rows()
    if unnamed := [figure.provision for figure in figures if figure.outcome is None]:
        yield f"{listed(unnamed)}, since no bonuses were given"
    undefined = [
        figure.provision
        for figure in figures
        if figure.outcome and (figure.outcome, figure.measure) not in given
    ]
    if undefined:
        yield f"{listed(undefined, 5)}, since the men's figure is zero, or a sex has none"


def _absent_in_eu(data: Reading, gaps: pl.DataFrame, categories: Sequence[str]) -> Iterator[str]:
    if not data.roles.column("bonus"):
        yield "any variable pay, which total pay should include"
    if not categories:
        yield "Art. 9(1)(g), since no categories were given"
    elif lacking := len(set(categories) - set(gaps["slice"])):
        number = count(lacking, "category", "categories")
        yield f"Art. 9(1)(g) for {number} without both women and men"
    yield "either the annual or the hourly figures, since the rule asks for both and a run has one"


def _left_out(data: Reading, gaps: pl.DataFrame, pay: str) -> Iterator[str]:
    if where := str(data.where):
        yield f"everyone outside {where}"
    unpaid = round(data.tally.blank_rows("score").sum())
    whole = gaps.filter(pl.col("by").is_null(), outcome=pay, measure="mean_score")
    for women, men in whole["n", "reference_n"].rows():
        if others := round(data.tally.rows.sum()) - unpaid - women - men:
            yield f"{count(others, 'person', 'people')} not recorded as a woman or a man"
    if unpaid:
        yield f"{count(unpaid, 'person', 'people')} with blank pay, from all but the bonus figures"
