"""`fairgap.scan`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fairgap.analysis.conclusion import Conclusion, conclude, conclusion_frame
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.attributes import read_attributes
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.reading.settled import read_settled
from fairgap.analysis.scope import Scope
from fairgap.core.findings import Finding
from fairgap.core.options import public
from fairgap.core.provenance import Provenance
from fairgap.core.records import tidy
from fairgap.core.threads import one_thread
from fairgap.core.words import listed
from fairgap.measures.comparison import gap_frame
from fairgap.measures.intervals import critical_value
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.multiplicity import bonferroni, bonferroni_p_value
from fairgap.measures.tally import Slices, dense
from fairgap.narrative.rows import about_the_table
from fairgap.narrative.terms import Terms
from fairgap.regression.controls import Control
from fairgap.regression.fit import regress
from fairgap.regression.sample import Sample
from fairgap.table.proposals.proposing import proposing
from fairgap.verbs.scan.columns import Space, spaces
from fairgap.verbs.scan.conditions import FEWEST_PEOPLE, PocketCondition
from fairgap.verbs.scan.findings import scan_findings
from fairgap.verbs.scan.options import ScanOptions
from fairgap.verbs.scan.page import describe
from fairgap.verbs.scan.result import POCKET, SCHEMAS, ScanResult, widens
from fairgap.verbs.scan.search import Pair, Pocket, PocketSearch

# The sizes of pocket for which the report may say what could have been missed.
_SHARES = (0.02, 0.05, 0.1, 0.25, 0.5)
# A pocket this many errors past the critical value is found four times in five.
_POWER = 0.84


def run_scan(table: Any, options: ScanOptions) -> ScanResult:
    """Search for pockets: rules within which a gap between groups differs from elsewhere.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame.
    {options}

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
    return prepare_scan(table, options)()


scan = public(run_scan, ScanOptions)


def prepare_scan(table: Any, options: ScanOptions) -> Callable[[], ScanResult]:
    """Read the table, or ask about it. What is returned does the work."""
    with proposing(table, options, "scan"):
        options.check()
    read = partial(
        Reading.read, seed=options.chance.seed, each_row=True, measures=options.asked.measures
    )
    data = read_settled(table, options, "scan", read)
    provenance = Provenance.of_options("scan", data.table.name, data.table.paths, options)
    return partial(_scan, data, options, provenance)


@dataclass(frozen=True)
class _Searched:
    """One group against its reference."""

    attribute: Attribute
    membership: Membership
    group: int
    search: PocketSearch

    @property
    def keys(self) -> dict[str, str]:
        names, reference = self.membership.names, self.membership.reference
        pair = {"group": names[self.group], "reference": names[reference]}
        return {"attribute": self.attribute.name, "method": self.membership.method, **pair}

    def conditions(self, pocket: Pocket) -> list[PocketCondition]:
        return [self.search.dimensions[at].conditions[which] for at, which in pocket.rule]

    def inside(self, pocket: Pocket, terms: Terms) -> Attribute:
        """The attribute among a pocket's rows. Its slice is the rule in words."""
        rule = listed(f"{terms.column(c.column)} {c.words}" for c in self.conditions(pocket))
        codes = np.where(self.search.meets(pocket.rule), 0, -1)
        return next(self.attribute.split(Slices(POCKET, [rule], codes)))


@one_thread()
def _scan(data: Reading, options: ScanOptions, provenance: Provenance) -> ScanResult:
    confidence, measure = options.chance.confidence, data.reported_measure
    method = options.groups.method
    attributes = read_attributes(data, options.groups, options.chance.seed)
    scope = Scope.of(data, attributes, options.chance, method)
    pairs, notes = list[_Searched](), list[Finding]()
    for attribute, space in zip(attributes, spaces(data, attributes, options.depth), strict=True):
        pairs += _searches(attribute, _searched_membership(attribute, method), measure, space)
        notes += space.notes(options.depth)
    tests = max(sum(pair.search.rules for pair in pairs), 1)
    level, terms = bonferroni(confidence, tests), Terms.of(scope)
    records, insides = [], dict[tuple[str, str | None], Attribute]()
    for pair in pairs:
        for pocket in pair.search.pockets(tests, confidence):
            inside = pair.inside(pocket, terms)
            insides[inside.name, inside.slice] = inside
            record = _pocket_record(pair, pocket, inside, measure, level)
            records.append(record | {"p_value": bonferroni_p_value(pocket.p_value, tests)})
    comparisons = [c for whole in attributes for c in whole.comparisons(data.measures, confidence)]
    comparisons += [c for part in insides.values() for c in part.comparisons(data.measures, level)]
    concluded = (measure.name, *data.asked)
    conclusions = conclude((c for c in comparisons if c.measure.name in concluded), method)
    reported = [
        conclusion
        for conclusion in conclusions
        if conclusion.comparison.measure.name == measure.name
    ]
    pockets = _with_conclusions(records, reported)
    result = ScanResult(
        _describe=describe,
        table=data.row_counts,
        examined=scope,
        findings=(),
        conclusions=conclusion_frame(conclusions),
        pockets=tidy((record for record, _ in pockets), SCHEMAS["pockets"]),
        searches=tidy((_search_record(pair, level) for pair in pairs), SCHEMAS["searches"]),
        comparisons=gap_frame(comparisons),
        column_types=data.column_types,
        provenance=provenance,
    )
    whole = [each for each in reported if each.comparison.by is None]
    findings = [
        *scan_findings(result, data, attributes, whole, [inside for _, inside in pockets]),
        *notes,
        *about_the_table(data, attributes),
    ]
    return replace(result, findings=tuple(dict.fromkeys(findings)))


def _with_conclusions(
    pockets: Sequence[dict[str, Any]], conclusions: Sequence[Conclusion]
) -> list[tuple[dict[str, Any], Conclusion | None]]:
    """Each pocket with the conclusion inside it, in the order of the conclusions.

    A pocket gets none, and comes last, if its gap is only narrower than elsewhere, or if nobody in
    it is known to be in the group.
    """
    waiting = {(pocket["attribute"], pocket["group"], pocket["rule"]): pocket for pocket in pockets}
    matched = []
    for conclusion in conclusions:
        key = conclusion.comparison.attribute, conclusion.gap.group, conclusion.comparison.slice
        if key in waiting and widens(waiting[key]):
            matched.append((waiting.pop(key), conclusion))
    return [*matched, *((pocket, None) for pocket in waiting.values())]


def _searched_membership(attribute: Attribute, asked: str) -> Membership:
    """Never the likelihood's, which would have to be fitted anew for every rule."""
    method = attribute.quoted_method(asked, "robust")
    return attribute.memberships["proxy" if method == "proxy_likelihood" else method]


def _searches(
    attribute: Attribute, membership: Membership, measure: Measure, space: Space
) -> Iterator[_Searched]:
    if not (space.dimensions and (sample := Sample.of(membership, measure))):
        return
    controls = [
        Control.of_codes(each.name, each.codes[sample.places], sample.count)
        for each in space.dimensions
    ]
    fit, reference = regress(sample, controls), membership.reference
    for code, group in enumerate(sample.columns[1:], 1):
        shares = dense(membership.matrix[:, [group, reference]])[sample.cells].T
        is_large = (shares @ sample.count).min() >= 2 * FEWEST_PEOPLE
        if is_large and membership.names[group] not in attribute.set_aside:
            pair = Pair.of(fit, membership.tally, shares, code)
            yield _Searched(
                attribute, membership, group, PocketSearch(pair, space.dimensions, space.depth)
            )


def _pocket_record(
    searched: _Searched, pocket: Pocket, inside: Attribute, measure: Measure, level: float
) -> dict[str, Any]:
    conditions, excess = searched.conditions(pocket), pocket.excess
    rates = inside.memberships[searched.membership.method].rates(measure)
    pair = [searched.group, searched.membership.reference]
    people, margin = rates.rows[pair], excess.margin(level)
    return searched.keys | {
        "conditions": [
            {"column": condition.column, "value": condition.value} for condition in conditions
        ],
        "where": list(map(str, conditions)),
        "rows": round(inside.main.tally.rows.sum()),
        "measure": measure.name,
        "inside": excess.inside,
        "outside": excess.outside,
        "excess": excess.estimate,
        "low": excess.estimate - margin,
        "high": excess.estimate + margin,
        "rule": inside.slice,
        "n": round(people[0]),
        "reference_n": round(people[1]),
        "rate": rates.estimate[pair[0]],
        "reference_rate": rates.estimate[pair[1]],
        "people": abs(excess.estimate) * people[0] if measure.is_proportion else None,
    }


def _search_record(searched: _Searched, level: float) -> dict[str, Any]:
    search = searched.search
    record = {"columns": len(search.dimensions), "depth": search.depth, "rules": search.rules}
    people = (search.pair.shares @ search.pair.tally.rows).min()
    share = next((each for each in _SHARES if each * people >= FEWEST_PEOPLE), _SHARES[-1])
    se = search.pair.whole_error() / np.sqrt(share * (1 - share))
    missed = {"missed_share": share, "missed_excess": float(critical_value(level) + _POWER) * se}
    return searched.keys | record | missed
