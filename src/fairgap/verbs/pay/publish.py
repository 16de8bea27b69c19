"""The figures that a rule makes an employer disclose, with no interval, finding or amount."""

from collections.abc import Iterator

import polars as pl

from fairgap.core import numbers
from fairgap.core.errors import InputError
from fairgap.document.document import Cells, DisplayTable, Exhibit
from fairgap.document.exhibits.shared import indexed
from fairgap.table.doubts.pay_rules import EU
from fairgap.verbs.pay.result import PayResult, Statute
from fairgap.verbs.pay.rules import RULES

_BANDS = ("Lower", "Lower middle", "Upper middle", "Upper")
_SIGN = "A gap is a share of the men's figure, and is positive where women get less."


def check_request(preset: str | None, by: str | None, for_workers: bool) -> None:
    """What can be refused before the table is read."""
    if for_workers and not (preset == EU and by):
        raise InputError("--for-workers writes the gaps by category: add --preset eu and --by.")
    if preset is None:
        raise InputError("--publish writes the figures of a rule: add --preset uk or eu.")


def publish(result: PayResult, for_workers: bool) -> str:
    from fairgap.document.markup import fill

    check_request(result.subject.preset, result.subject.by, for_workers)
    rule, statute = RULES[str(result.subject.preset)], result.statute
    assert statute
    gaps = result.reported.filter(group=statute.women, method="known")
    exhibits = _categories if for_workers else _whole_workforce
    readers = "For workers and their representatives, and not for the public. " * for_workers
    return fill(
        "statutory.html",
        gaps["slice"].drop_nulls() if for_workers else (),
        kind=f"Figures under {rule.title}",
        title="Gender pay gap" + " by category of workers" * for_workers,
        scope=readers + rule.basis,
        exhibits=list(exhibits(result, statute, gaps)),
        notes={"Absent": statute.absent, "Left out": statute.left_out},
    )


def _whole_workforce(result: PayResult, statute: Statute, gaps: pl.DataFrame) -> Iterator[Exhibit]:
    rule = RULES[str(result.subject.preset)]
    records = indexed(gaps.filter(pl.col("by").is_null()), "outcome", "measure")
    *averages, recipients = statute.figures
    rows: list[Cells] = [
        [
            figure.title,
            figure.provision,
            _percent(records.get((figure.outcome, figure.measure), {}).get("gap")),
        ]
        for figure in averages
    ]
    yield Exhibit("gaps", "Gaps", _SIGN, DisplayTable(["Figure", "Rule", "Gap"], rows, labels=2))
    record = records.get((recipients.outcome, recipients.measure), {})
    rows = [
        ["Women", _percent(record.get("rate"))],
        ["Men", _percent(record.get("reference_rate"))],
    ]
    table = DisplayTable(["Sex", "Share"], rows)
    yield Exhibit("recipients", f"{recipients.title} ({recipients.provision})", "", table)
    women, men = (result.quartiles.filter(group=sex)["share"] for sex in statute.sexes)
    rows = [[band, *map(_percent, pair)] for band, *pair in zip(_BANDS, women, men, strict=True)]
    table = DisplayTable(["Band", "Women", "Men"], rows)
    yield Exhibit("quartiles", f"Quartile bands of {rule.pay} ({rule.quartiles})", "", table)


def _categories(result: PayResult, statute: Statute, gaps: pl.DataFrame) -> Iterator[Exhibit]:
    means = gaps.filter(pl.col("by").is_not_null(), measure="mean_score").drop_nulls("gap")
    records = indexed(means, "slice", "outcome")
    outcomes = result.subject.outcome, statute.bonus, statute.pay
    rows: list[Cells] = [
        [name, *(_percent(records.get((name, outcome), {}).get("gap")) for outcome in outcomes)]
        for name in means["slice"].unique().sort()
    ]
    header = ["Category", "Basic pay", "Variable pay", "Total pay"]
    caption = "There is no gap in variable pay where no man got any."
    table = DisplayTable(header, rows, folded=False, caption=caption)
    yield Exhibit("categories", "Mean gaps (Art. 9(1)(g))", _SIGN, table)


def _percent(share: float | None) -> str:
    return "absent" if share is None else numbers.percent(share)
