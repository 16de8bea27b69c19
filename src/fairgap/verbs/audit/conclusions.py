"""An audit's conclusions, sorted by the question that they answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairgap.analysis.conclusion import TOO_FEW, Conclusion, conclude
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.known import highest_group
from fairgap.analysis.reading.reading import Reading
from fairgap.measures.comparison import Comparison
from fairgap.measures.definitions import MEASURES
from fairgap.measures.tally import BLANKS
from fairgap.verbs.audit.options import AuditOptions
from fairgap.verbs.audit.tables.ll144 import SMALL_SHARE


@dataclass(frozen=True)
class Conclusions:
    """Each list is ranked. All but the `further` ones are in the reported measure."""

    raw: list[Conclusion]
    adjusted: list[Conclusion]
    at_stages: list[Conclusion]
    adjusted_at_stages: list[Conclusion]
    in_strata: list[Conclusion]
    # By other measures, and for complete and incomplete rows.
    further: list[Conclusion]

    @classmethod
    def of(
        cls,
        data: Reading,
        attributes: Sequence[Attribute],
        comparisons: Sequence[Comparison],
        options: AuditOptions,
    ) -> "Conclusions":
        reported, sorted_out = data.reported_measure, cls([], [], [], [], [], [])
        is_split = not data.merged.complete.all()
        wanted = [
            each
            for each in data.to_conclude(comparisons)
            if each.by != BLANKS or (is_split and each.measure.name == reported.name)
        ]
        if options.is_ll144:
            references = {attribute.name: _large_reference(attribute) for attribute in attributes}
            wanted = [
                each if each.adjusted else replace(each, reference=references[each.attribute])
                for each in wanted
            ]
        for conclusion in conclude(wanted, options.verdict.method):
            comparison = conclusion.comparison
            if comparison.measure.name != reported.name or comparison.by == BLANKS:
                sorted_out.further.append(conclusion)
            elif comparison.measure.outcome != reported.outcome:
                alike, raw = sorted_out.adjusted_at_stages, sorted_out.at_stages
                (alike if comparison.adjusted else raw).append(conclusion)
            elif comparison.by is not None:
                sorted_out.in_strata.append(conclusion)
            else:
                (sorted_out.adjusted if comparison.adjusted else sorted_out.raw).append(conclusion)
        return sorted_out

    @property
    def reported(self) -> list[Conclusion]:
        staged = *self.at_stages, *self.adjusted_at_stages
        return [*self.raw, *self.adjusted, *staged, *self.in_strata]

    @property
    def by_other_measures(self) -> list[Conclusion]:
        """In the whole table. A gap in the truth itself is no fault of the decisions."""
        whole = (each for each in self.further if each.comparison.by is None)
        return [each for each in whole if each.comparison.measure.needs != ("truth",)]

    @property
    def every(self) -> list[Conclusion]:
        return [*self.reported, *self.further]


def small_groups(attribute: Attribute) -> frozenset[str]:
    """Those too small to set the standard for the others, if any group is large enough to."""
    main = attribute.main
    sizes = (main.tally.rows @ main.matrix)[:-1]
    is_small = sizes < max(TOO_FEW, SMALL_SHARE * sizes.sum())
    if main.tally.stages is not None:
        is_small |= main.rates(MEASURES["selection_rate"]).fewer_stayed_than(TOO_FEW)[:-1]
    if is_small[attribute.judged].all():
        return frozenset()
    return frozenset(name for name, small in zip(main.names, is_small, strict=True) if small)


def _large_reference(attribute: Attribute) -> int:
    """Local Law 144 compares with the highest category, however few are in it."""
    main, ineligible = attribute.main, small_groups(attribute) | attribute.set_aside
    if attribute.reference_named or main.names[main.reference] not in ineligible:
        return main.reference
    eligible = [name not in ineligible for name in main.names]
    return highest_group(main.rates(MEASURES["selection_rate"]).estimate[:-1], eligible)
