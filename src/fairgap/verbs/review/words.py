"""One of a review's conclusions, in its job's words and by its field's usual screen."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from fairgap.analysis.conclusion import FEWEST_TO_SET_STANDARD, FOUR_FIFTHS
from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.numbers import is_number
from fairgap.core.units import Logarithm, PerHead, Unit
from fairgap.document.document import Cell
from fairgap.document.exhibits.shared import Record
from fairgap.document.exhibits.wording import Wording
from fairgap.measures.measure import Measure
from fairgap.measures.significance import two_by_two
from fairgap.narrative.conclusions import times_as_often
from fairgap.narrative.terms import Terms, apart, between
from fairgap.verbs.audit.result import ALL_STAGES
from fairgap.verbs.pay.result import PayResult
from fairgap.verbs.review.result import scope_of
from fairgap.verbs.scan.result import POCKET


@dataclass(frozen=True)
class JobWords:
    row: str
    # What follows "they were", where the decision's column does not say.
    benefit: str
    harm: str
    # What to do about a finding. It is given the groups.
    action: str
    # What such a table seldom holds.
    limit: str


WORDS = {
    "lending": JobWords(
        "application",
        "approved",
        "denied",
        "Have the files of {} read beside those of similar applicants who fared better, and "
        "record the reason for each difference.",
        "Credit scores, reserves and other grounds for a decision count only if the table holds "
        "them and they were allowed for.",
    ),
    "hiring": JobWords(
        "applicant",
        "selected",
        "rejected",
        "Find the test or criterion that holds back {}. Show that the job needs it, or replace it.",
        "The table says nothing of people who never applied, or of qualifications that it does "
        "not record.",
    ),
    "layoffs": JobWords(
        "employee",
        "kept",
        "laid off",
        "Before any further notice goes out, have counsel review how people in {} were chosen, and "
        "record the business reason for each choice.",
        "Ratings and other grounds for a choice may themselves reflect bias.",
    ),
    "pay": JobWords(
        "employee",
        "paid a bonus",
        "paid no bonus",
        "Review how pay is set for {}. Record a reason for each gap, or close it.",
        "Job titles and grades may themselves reflect bias, so that allowing for them hides a gap.",
    ),
    "stops": JobWords(
        "stop",
        "let go",
        "searched",
        "Have the grounds recorded for stops and searches of {} read, by place and by officer.",
        "The table holds only those who were stopped, and residents are not the same people as "
        "those on the road or street.",
    ),
    "model": JobWords(
        "case",
        "favoured",
        "flagged",
        "Decide whether the model's use justifies its effect on {}, and test other models or "
        "cut-offs before relying on it further.",
        "The recorded outcome is taken as the truth, though it may itself reflect bias. Where true "
        "outcomes differ between groups, no model can be even by every measure.",
    ),
}
PLAIN_NAMES = {
    "true_positive_rate": "share favoured among those who did well",
    "false_negative_rate": "share flagged among those who did well",
    "false_positive_rate": "share favoured among those who did badly",
    "true_negative_rate": "share flagged among those who did badly",
    "precision": "share of the favoured who did well",
    "false_omission_rate": "share of the flagged who did well",
    "error_rate": "share of wrong decisions",
    "accuracy": "share of right decisions",
    "base_rate": "share who did well",
    "auc": "share of pairs ranked rightly",
    "calibration_gap": "share who did well at the same score",
    "hit_rate": "share of searches that found something",
}
_HARMS = {
    "selection_rate": "adverse_rate",
    "true_positive_rate": "false_negative_rate",
    "false_positive_rate": "true_negative_rate",
}
_WHY_WITHHELD = "they could give away a few people's outcomes"
_PRICE_IN_PERCENT = re.compile(r"(?i)rate|spread|\bapr\b")


@dataclass(frozen=True)
class BasisPoints(Unit):
    """Gaps in a rate of interest that is written in percent."""

    def bare_gap(self, value: float | None, sign: str = "+") -> str:
        return numbers.fixed(None if value is None else 100 * value, 1, sign)

    def gap(self, value: float | None, sign: str = "+") -> str:
        return self.bare_gap(value, sign) + " basis points" * is_number(value)

    @property
    def heading(self) -> str:
        return ", basis points"


@dataclass(frozen=True)
class PerHundredThousand(Unit):
    """Events for so many people, since those for one have too many zeros to read."""

    def gap(self, value: float | None, sign: str = "+") -> str:
        return self.bare_gap(value, sign) + " per 100,000" * is_number(value)


@dataclass(frozen=True)
class WordedGap:
    """A `record` of the review's conclusions, and the `analysis` that it came from."""

    job: str
    record: Record
    analysis: Any
    wording: Wording
    # Whether it is told as the reference against the group.
    from_reference: bool = False

    def from_worse_side(self) -> "WordedGap":
        """A share's screen is of the side that fares worse. A handful of people set no standard."""
        rows, is_share = self.record["n"], self.measure.is_proportion and not self.terms.undirected
        is_standard = is_number(rows) and rows >= FEWEST_TO_SET_STANDARD
        is_behind = bool(self.standing) and self.is_ahead
        return replace(self, from_reference=is_share and is_standard and is_behind)

    @cached_property
    def terms(self) -> Terms:
        terms, words = self.wording.terms, WORDS[self.job]
        # A pay review has no decision, and its only share is of those with a bonus.
        is_unsaid = terms.benefit == Terms.benefit or self.job == "pay"
        benefit = words.benefit if is_unsaid else terms.benefit
        harm = words.harm if terms.harm == Terms.harm else terms.harm
        return replace(terms, benefit=benefit, harm=harm)

    @cached_property
    def measure(self) -> Measure:
        record, scope = self.record, self.wording.scope
        name = _HARMS[record["measure"]] if self._is_turned else record["measure"]
        measure = self.wording.measure(name, record["outcome"])
        if measure.is_per_head:
            unit = PerHundredThousand() if isinstance(measure.unit, PerHead) else measure.unit
            return replace(measure, label=f"number of {WORDS[self.job].row}s per head", unit=unit)
        if measure.is_proportion:
            label = f"share {event}" if (event := self.terms.event(measure)) else measure.label
            return replace(measure, label=PLAIN_NAMES.get(measure.name, label))
        # Pay's raw gaps are in money, whatever its regression is of.
        if scope and scope.log and (record["adjusted"] or not isinstance(self.analysis, PayResult)):
            return replace(measure, unit=Logarithm())
        if self.job == "lending" and _PRICE_IN_PERCENT.search(record["outcome"] or ""):
            # A rate may be written as a fraction, and then a hundredth of it is no basis point.
            levels = self.analysis.comparisons["reference_rate"].drop_nans().abs()
            if "spread" in record["outcome"].lower() or (levels > 1).any():
                return replace(measure, unit=BasisPoints("%"))
        return measure

    @cached_property
    def figures(self) -> Record:
        """The record in terms of its `measure`."""
        record = dict(self.record)
        if isinstance(self.measure.unit, PerHundredThousand):
            rates = ("estimate", "low", "high", "rate", "reference_rate")
            record |= {name: 100_000 * record[name] for name in rates if is_number(record[name])}
        if self._is_turned != self.from_reference:
            opposites = {"estimate": "estimate", "low": "high", "high": "low"}
            record |= {name: record[other] and -record[other] for name, other in opposites.items()}
        if self._is_turned:
            shares = ("rate", "reference_rate")
            record |= {name: 1 - record[name] for name in shares if is_number(record[name])}
        if self.from_reference:
            if is_number(record["people"]):
                record["people"] *= record["reference_n"] / record["n"]
            for own, other in (("rate", "reference_rate"), ("n", "reference_n")):
                record[own], record[other] = record[other], record[own]
        return record

    @property
    def axis(self) -> tuple[object, ...]:
        """What gaps must share to stand under one title. A stage is told in the `setting`."""
        scope = self.wording.scope
        outcome = None if scope and scope.stages else self.record["outcome"]
        return self.measure.name, self.measure.unit, outcome

    @property
    def standing(self) -> str | None:
        return self.record["standing"]

    @property
    def is_estimated(self) -> bool:
        return str(self.record["method"]).startswith("proxy")

    @property
    def sides(self) -> list[str]:
        return self.terms.sides(self.record)[:: -1 if self.from_reference else 1]

    @property
    def is_ahead(self) -> bool:
        """Whether it is the reference that fares worse."""
        gap, status = self.figures["estimate"], self.record["status"]
        if is_number(gap) and status != "worse":
            return ((gap > 0) == self.measure.higher_is_better) != self.from_reference
        return status == "better"

    @property
    def worse_off(self) -> str:
        return self.terms.sides(self.record)[self.is_ahead]

    @property
    def setting(self) -> str:
        """'among comparable people, where job is driver', or nothing."""
        record, scope = self.record, self.wording.scope
        place = self.terms.where(record["by"], record["slice"])
        if record["by"] == POCKET:
            place = f"where {record['slice']}"
        is_stage = scope and scope.stages and record["outcome"] != scope.outcome
        stage = f"from {self.wording.column(record['outcome'])}" if is_stage else ""
        if " to " not in stage:
            stage = self.terms.at_stage(record["outcome"] if is_stage else None)
        alike = "among comparable people" if record["adjusted"] else ""
        return ", ".join(filter(None, [alike, stage.strip(), place.strip()]))

    @property
    def who(self) -> Cell:
        return Cell(" against ".join(self.sides), self.setting)

    @property
    def event(self) -> str | None:
        return None if self.terms.undirected else self.terms.event(self.measure)

    @property
    def quantity(self) -> str:
        if self.record["adjusted"] and not self.measure.is_proportion:
            return self.wording.column(self.record["outcome"])
        return self.terms.figure(self.measure) if self.terms.undirected else self.measure.label

    @property
    def is_lower(self) -> bool | None:
        """A withheld figure's status still tells which side is lower."""
        gap, status = self.figures["estimate"], self.record["status"]
        if is_number(gap):
            return bool(gap < 0)
        if numbers.is_withheld(gap) and status in ("worse", "better"):
            return (status == "worse") == self.measure.higher_is_better
        return None

    @property
    def statement(self) -> str:
        """With no figure: 'the F group was laid off more often than the M group'."""
        group, reference = map(self.terms.subject, self.sides)
        is_lower, is_sure = self.is_lower, self.standing == "finding"
        setting = f", {self.setting}" if self.setting else ""
        if is_lower is None:
            return f"{group} and {reference} {'differ' if is_sure else 'may differ'}{setting}"
        if self.event:
            verb = "may have been" if not is_sure else "were" if self.terms.noun else "was"
            often = "less" if is_lower else "more"
            return f"{group} {verb} {self.event} {often} often than {reference}{setting}"
        side = f"{'is' if is_sure else 'may be'} {'lower' if is_lower else 'higher'}"
        return f"the {self.quantity} {side} for {group} than for {reference}{setting}"

    @property
    def claim(self) -> Cell:
        """'laid off 2.1 times as often', over the two rates."""
        measure, gap, event = self.measure, self.figures["estimate"], self.event
        rates = [self.figures["rate"], self.figures["reference_rate"]]
        if numbers.is_withheld(gap):
            if self.is_lower is None:
                return Cell("figures withheld", _WHY_WITHHELD)
            often, side = ("less", "lower") if self.is_lower else ("more", "higher")
            text = f"{event} {often} often" if event else f"{self.quantity} {side}"
            return Cell(text, f"figures withheld, as {_WHY_WITHHELD}")
        if not is_number(gap):
            return Cell("cannot be measured")
        is_modelled = self.record["adjusted"] or isinstance(measure.unit, Logarithm)
        if is_modelled or not all(map(is_number, rates)):
            rates = []
        both = " against ".join(map(measure.unit.value, rates))
        times = times_as_often(*rates) if rates and min(rates) > 0 else None
        if measure.is_per_head and times:
            both += " per 100,000" * isinstance(measure.unit, PerHundredThousand)
            return Cell(f"{times} times as many {WORDS[self.job].row}s per head", both)
        if event and times and self.job == "lending":
            return Cell(f"denial ratio {times}", both)
        if event and times and self.job == "hiring" and measure.higher_is_better:
            ratio = rates[0] / rates[1]
            screen = ", below four-fifths" if ratio < FOUR_FIFTHS else ""
            return Cell(f"{event} at {numbers.percent(ratio)} of the rate{screen}", both)
        if event and times:
            return Cell(f"{event} {times} times as often", both)
        size = measure.unit.gap(measure.unit.size(gap), "")
        if event:
            return Cell(f"{event} {size} {'less' if gap < 0 else 'more'} often", both)
        if self.job == "pay" and times and not measure.is_proportion:
            size = numbers.percent(abs(gap / rates[1]))
        return Cell(f"{self.quantity} {size} {'lower' if gap < 0 else 'higher'}", both)

    @property
    def size(self) -> Cell:
        """In people or in money."""
        record, measure = self.figures, self.measure
        nouns = ("search", "searches") if "found" in measure.needs else (WORDS[self.job].row,)
        rows = count(record["n"], *nouns) if is_number(record["n"]) else ""
        if not is_number(record["estimate"]) or measure.is_of_events:
            return Cell(rows)
        if is_number(record["people"]):
            is_fewer = record["estimate"] < 0
            people = f"About {record['people']:,.0f} {'fewer' if is_fewer else 'more'}"
            return Cell(f"{people} among {rows}", self.screen)
        if self.job != "pay" or isinstance(measure.unit, Logarithm) or measure.is_proportion:
            return Cell(rows, self.cost or self.screen)
        return Cell(f"{apart(measure, record['estimate'])} each", rows)

    @property
    def screen(self) -> str:
        """What courts ask of hiring and layoffs, if both groups' rates are of plain counts."""
        record, scope = self.record, self.wording.scope
        if self.job not in ("hiring", "layoffs") or record["adjusted"] or not scope:
            return ""
        if scope.cluster or not is_number(record["estimate"]):
            return ""
        outcomes = [record["outcome"], *[ALL_STAGES] * (record["outcome"] == scope.outcome)]
        counts: dict[str, tuple[Any, Any]] = {
            row["group"]: (row["selected"], row["n"])
            for row in self.analysis.impact.iter_rows(named=True)
            if all(row[key] == record[key] for key in ("attribute", "by", "slice"))
            and row["outcome"] in outcomes
            and is_number(row["selected"])
            # The audit gives no test at all once anyone has left, even from another group.
            and (is_number(row["shortfall"]) or (row["left"] == 0 and not scope.weight))
        }
        if not {record["group"], record["reference"]} <= counts.keys():
            return ""
        test = two_by_two(*counts[record["group"]], *counts[record["reference"]])
        if not is_number(test.z) or (test.shortfall < 0) != self.from_reference:
            return ""
        shortfall = numbers.whole(abs(test.shortfall))
        return f"{abs(test.z):.1f} standard deviations; shortfall {shortfall}"

    @property
    def likely(self) -> str:
        """'probably 1.0 to 7.0 points worse off'."""
        low, high = self.figures["low"], self.figures["high"]
        if not (is_number(low) and is_number(high)):
            return ""
        return f"probably {between(self.measure, low, high)}"

    @property
    def blanks(self) -> Cell:
        """Whether the blanks could change it."""
        record, scope = self.record, self.wording.scope
        unknown = scope.unknown_rows.get(record["attribute"], 0) if scope else 0
        detail = f"{unknown:,} of unknown group" if unknown else ""
        factors = self.analysis.finding("blank_controls") if record["adjusted"] else None
        if record["status"] == "depends_on_unknown":
            if self.analysis.finding("engine_sample"):
                return Cell("Perhaps", "the sample leaves it open")
            return Cell("Yes", detail)
        if factors and factors.facts.get("matters"):
            return Cell("Yes", "blank factors")
        if self.is_estimated:
            return Cell("Groups are estimated")
        # A funnel's rates allow for those who left it.
        if (undecided := self.analysis.table["blank_decision_rows"]) and not (
            scope and scope.stages
        ):
            return Cell("Not tested", f"{undecided:,} with no decision")
        if not unknown:
            return Cell("Unlikely" if factors else "No")
        keys = {key: record[key] for key in ("attribute", "measure", "adjusted")}
        is_pair = pl.col("group").is_in([record["group"], record["reference"]])
        robust = self.analysis.comparisons.filter(is_pair, method="robust", **keys)
        # A figure that is only withheld was still tested.
        is_tested = any(numbers.is_withheld(each) or is_number(each) for each in robust["estimate"])
        return Cell("Unlikely" if is_tested else "Not tested", detail)

    @property
    def sentence(self) -> str:
        who, claim = self.who, self.claim
        figures = "; ".join(filter(None, [claim.detail, self.likely, self.screen]))
        text = ", ".join(filter(None, [who.text, who.detail])) + f": {claim.text}"
        return f"{text} ({figures})." if figures else f"{text}."

    @property
    def _is_turned(self) -> bool:
        """Lenders and layoffs are judged by the harm, whichever side the user named."""
        is_benefit = self.record["measure"] in _HARMS and not self.terms.undirected
        return is_benefit and (self.job in ("lending", "layoffs") or self.terms.is_harm)

    @property
    def cost(self) -> str:
        remedy, record = getattr(self.analysis, "remedy", None), self.record
        if not remedy or record["by"] or remedy.attribute != record["attribute"]:
            return ""
        if record["outcome"] != scope_of(self.analysis).outcome:
            return ""
        money = self.wording.measure(record["measure"], record["outcome"]).unit.value
        for each in remedy.groups:
            if each.group == record["group"] and is_number(each.cost):
                partly = f"raises of {money(each.cost)} would close only part"
                return f"raises would cost {money(each.cost)}" if each.closed else partly
        return ""
