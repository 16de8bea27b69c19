"""One attribute's part of an audit, as its pages see it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from fairgap.core.findings import count
from fairgap.document.exhibits.shared import Record, clearance, indexed, split
from fairgap.document.exhibits.wording import Wording, group_name
from fairgap.measures.definitions import MEASURES
from fairgap.measures.measure import Measure
from fairgap.table.groups import REST
from fairgap.verbs.audit.result import AuditResult


@dataclass(frozen=True)
class AttributeView:
    result: AuditResult
    wording: Wording
    # Its record in the result's `attributes`.
    record: Record
    name: str
    label: str
    reference: str
    # The first is the one that the findings quote.
    methods: Sequence[str]
    has_unknown: bool
    has_two_groups: bool

    def of(self, frame: pl.DataFrame, **keys: object) -> pl.DataFrame:
        """Its records. Of two groups, the rest is only the other one again."""
        found = frame.filter(attribute=self.name, **keys)
        return found.filter(pl.col("group") != REST) if self.has_two_groups else found

    def compared(self, **keys: object) -> pl.DataFrame:
        """Its `comparisons`: by default, raw differences in the reported measure, on all rows."""
        measure = self.measure(str(keys.get("measure", self.result.design.measure)))
        usual = {"measure": measure.name, "contrast": "difference", "method": self.methods[0]}
        keys = usual | {"adjusted": False, "by": None} | keys
        keys.setdefault("outcome", measure.outcome or self.result.design.outcome)
        chosen = (pl.col(name).eq_missing(value) for name, value in keys.items())
        return self.of(self.result.comparisons).filter(*chosen)

    def gaps(self, **keys: object) -> dict[str, Record]:
        return indexed(self.compared(**keys), "group")

    def measure(self, name: str | None = None) -> Measure:
        """By default, the leading one."""
        name = name or self.result.design.measure
        return self.wording.measure(name, getattr(self.result.design, MEASURES[name].needs[0]))

    @property
    def is_estimated(self) -> bool:
        """Whether every group comes from proxies. Then only a range is certain, and it leads."""
        return self.methods[0] != "known"

    @property
    def set_aside(self) -> list[str]:
        return self.of(self.result.groups, set_aside=True)["group"].to_list()

    @property
    def cited(self) -> list[str]:
        """The groups that decide the verdict or stand on the first screen."""
        facts = [
            finding.facts
            for finding in self.result.findings
            if finding.place not in (None, "reading")
        ]
        deciding = self.result.requirements.filter("decisive").to_dicts()
        pairs = [fact for fact in (*deciding, *facts) if fact.get("attribute") == self.name]
        groups = [pair.get(side) for side in ("group", "reference") for pair in pairs]
        return [group for group in dict.fromkeys(groups) if group]

    def leading_groups(
        self, found: pl.DataFrame, most: int
    ) -> Iterator[tuple[pl.DataFrame, list[str]]]:
        """The records of the groups that matter most and of the rest, with a note on others."""
        gaps, cited = self.gaps(), self.cited[::-1]
        groups = {group: records for (group,), records in split(found, "group")}

        def rank(group: str) -> tuple[int, float]:
            return cited.index(group) if group in cited else -1, clearance(gaps.get(group, {}))

        named = sorted((group for group in groups if group != REST), key=rank, reverse=True)
        chosen = [*named[: most - 1], REST] if REST in groups else named[:most]
        others = len(groups) - len(chosen)
        for group in chosen:
            is_noted = others and group == chosen[-1]
            note = f"The JSON has the same for {count(others, 'other group')}."
            yield groups[group], [note] if is_noted else []


def attribute_views(result: AuditResult) -> Iterator[AttributeView]:
    wording = Wording(result, result.design)
    for record in result.attributes.iter_rows(named=True):
        name = record["attribute"]
        groups = result.rates.filter(pl.col("group") != REST, attribute=name)["group"]
        yield AttributeView(
            result,
            wording,
            record,
            name,
            wording.column(name),
            record["reference"],
            record["methods"],
            has_unknown=name in result.bounds["attribute"],
            has_two_groups=groups.n_unique() <= 2,
        )


def pair_name(record: Record) -> str:
    return f"{group_name(record['group'])} against {group_name(record['reference'])}"


def lead_contrast(result: AuditResult) -> str:
    """The contrast that is required of the leading measure, or else the customary one."""
    required = result.requirements.filter(measure=result.design.measure)["contrast"]
    if len(required):
        return required[0]
    return "ratio" if result.design.decision else "difference"


def limit_lines(requirements: pl.DataFrame) -> list[float]:
    """A ceiling on a difference limits its size, so it stands on both sides of parity."""
    lines = set()
    for contrast, operator, limit in requirements.select("contrast", "operator", "limit").rows():
        lines |= {limit, -limit} if contrast == "difference" and "<" in operator else {limit}
    return sorted(lines)


def reference_limits(attribute: AttributeView, **keys: str) -> list[float]:
    """The limits that belong in a chart of gaps from the attribute's reference."""
    required = attribute.result.requirements.filter(attribute=attribute.name, **keys)
    return limit_lines(required) if (required["reference"] == attribute.reference).all() else []
