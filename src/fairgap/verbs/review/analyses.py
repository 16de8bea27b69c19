"""The runs of verbs that answer a review's steps, and the keywords that each is given."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fairgap.analysis.verdict.requirements import parse_requirement
from fairgap.core.arguments import as_list, as_names, as_texts
from fairgap.core.errors import InputError, preview
from fairgap.core.options import Options, flag_name
from fairgap.core.settings import without
from fairgap.core.words import listed
from fairgap.document.report import Report
from fairgap.table import hmda
from fairgap.table.columns.conditions import parse_range, within
from fairgap.table.columns.numbers import names_an_age
from fairgap.table.directions import sense_of_event
from fairgap.table.groups import parse_sensitive
from fairgap.table.hmda_layouts import in_public_layout
from fairgap.table.options import HMDA, OUTCOME_ROLES, ReadOptions
from fairgap.table.outcomes import yes_no_pair
from fairgap.table.population import POPULATION, open_population
from fairgap.table.source import declared
from fairgap.table.table import Table
from fairgap.verbs.alternatives.options import AlternativesOptions, is_change
from fairgap.verbs.alternatives.run import prepare_alternatives
from fairgap.verbs.audit.options import LL144, AuditOptions
from fairgap.verbs.audit.run import prepare_audit
from fairgap.verbs.explain.options import ExplainOptions
from fairgap.verbs.explain.run import prepare_explain
from fairgap.verbs.monitor.options import MonitorOptions
from fairgap.verbs.monitor.run import prepare_monitor
from fairgap.verbs.pay.options import PayOptions
from fairgap.verbs.pay.run import prepare_pay
from fairgap.verbs.review.jobs import OLDER, Job
from fairgap.verbs.review.options import ReviewOptions
from fairgap.verbs.scan.options import ScanOptions
from fairgap.verbs.scan.run import prepare_scan

Keywords = dict[str, Any]
_CONTROLS = ("control", "linear", "blanks", "not_applicable")
_TRUTH = ("truth", "truth_favorable", "found")
_FUNNEL = ("stage", "reached", "left")
_NOT_THE_DECISION = (*OUTCOME_ROLES, *_TRUTH, *_FUNNEL)
_NOT_BY_AGE = (*_CONTROLS, "by", "population", "proxy", "area", "intersect", "share", "set_aside")
# Columns that one analysis reads, and that would give the outcome away as features of another.
_OUTCOMES = ("decision", "price", "found", "truth", "reached")


@dataclass(frozen=True)
class Analysis:
    options: type[Options]
    # Reads the table and asks its questions. What it returns does the work.
    prepare: Callable[[Table, Any], Callable[[], Report]]
    # It runs if one keyword of each of these sets is given.
    needs: tuple[tuple[str, ...], ...]
    # Keywords of its verb that it is not given, and those of the review that it reads.
    without: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()

    @property
    def keywords(self) -> set[str]:
        return {keyword for keyword, *_ in self.options.flags()} - {*self.without}


ANALYSES: Mapping[str, Analysis] = {
    "decisions": Analysis(
        AuditOptions, prepare_audit, (("decision", "stage", "score"),), ("population",)
    ),
    "comparable": Analysis(
        ExplainOptions,
        partial(prepare_explain, brief=True),
        (("decision",), ("control",)),
        ("by", "score", "lower_is_better", "higher_is_better"),
    ),
    "prices": Analysis(
        AuditOptions,
        prepare_audit,
        (("price",),),
        (*_NOT_THE_DECISION, "population", "by", "each"),
        ("price",),
    ),
    "pockets": Analysis(ScanOptions, prepare_scan, (("decision", "score"),)),
    "population": Analysis(
        AuditOptions,
        prepare_audit,
        (("population",),),
        (*_NOT_THE_DECISION, *_CONTROLS, "proxy", "area", "intersect", "share"),
        ("neighborhood", "population_where"),
    ),
    **{
        name: Analysis(AuditOptions, prepare_audit, (("decision",), (name,)), _NOT_BY_AGE)
        for name in OLDER
    },
    "ll144": Analysis(
        AuditOptions, prepare_audit, ((LL144,),), (*_CONTROLS, "population", "each"), ("publish",)
    ),
    "pay": Analysis(PayOptions, prepare_pay, (("pay",),), reads=("publish", "require", "odds")),
    "periods": Analysis(
        MonitorOptions, prepare_monitor, (("decision",), ("date",)), (*_CONTROLS, *_TRUTH)
    ),
    "alternatives": Analysis(
        AlternativesOptions, prepare_alternatives, (("score",), ("truth",), ("cutoff", "rate"))
    ),
    # `pay` gives no verdict, so an audit of the pay does.
    "requirements": Analysis(AuditOptions, prepare_audit, (), _CONTROLS),
}


def keywords_of(job: Job) -> set[str]:
    """Those that some step of the job reads."""
    taken = {"job", "before", "about"}
    for name in job.analyses:
        taken |= {*ANALYSES[name].keywords, *ANALYSES[name].reads}
    if any("disclose" in step.keywords for step in job.steps):
        taken |= {"disclose", "job_title", "age"}
    return taken


def check_keywords(options: ReviewOptions) -> None:
    """Refuse a setting that none of the job's steps would read."""
    job = options.chosen_job
    # A config file may have these for `monitor`.
    taken = keywords_of(job) | {"date", "every", "until"}
    if unread := [keyword for keyword in options.given() if keyword not in taken]:
        raise InputError(f"{flag_name(unread[0])} is no part of --job {job.name}.")
    if options.population_where and options.audit.population is None:
        raise InputError("--population-where is about a --population. Give that too.")


@dataclass(frozen=True)
class Plan:
    """What the user said, with what the job and its preset add for this table."""

    job: Job
    table: Table
    given: Keywords
    # The keywords that are given, or that a preset will give.
    named: frozenset[str]
    # Where the pairs or raises go that nobody asked for. With none, they are only counted.
    folder: Path | None = None

    @classmethod
    def of(cls, table: Table, options: ReviewOptions) -> "Plan":
        job, given = options.chosen_job, options.given()
        if job.decision_is_harm or job.reference_ages:
            opened = declared(table, options.reading)
            given |= _as_harm(opened, given) if job.decision_is_harm else {}
            if job.reference_ages and "sensitive" in given:
                given["sensitive"] = _with_ages(opened, given["sensitive"], job.reference_ages)
                given |= dict(_older(opened, given["sensitive"], job.reference_ages))
        named = {keyword for keyword, value in given.items() if _is_given(value)}
        if options.roles.preset == HMDA:
            named |= {"decision", "sensitive", *({"control"} - {*given})}
            if price := given.get("price") or hmda.usual_price(in_public_layout(table)):
                given["price"] = price
                named.add("price")
        if options.roles.preset == LL144 or options.publish:
            named.add(LL144)
        return cls(job, table, given, frozenset(named))

    def runs(self) -> dict[str, Keywords]:
        """Each analysis whose columns are named. With none, the lead one says what it lacks."""
        ready = [
            name
            for name in self.job.analyses
            if all(self.named.intersection(some) for some in ANALYSES[name].needs)
        ]
        runs = {name: self._keywords(name) for name in ready or [self.job.lead]}
        for text in as_list(self.given.get("require")):
            name = self._judge_of(text)
            if name not in runs:
                # It says what it lacks, so that no requirement goes unjudged.
                runs[name] = self._keywords(name)
            runs[name].setdefault("require", []).append(text)
        for keywords in runs.values():
            if "require" not in keywords or "by" not in keywords:
                keywords.pop("each", None)
        if "each" in self.given and not any("each" in keywords for keywords in runs.values()):
            raise InputError("--each judges a --require in every stratum of --by. Give both.")
        for step in self.job.steps:
            if step.file and step.analysis in runs and self.named.issuperset(step.keywords):
                unasked = str(self.folder / f"{step.file}.csv") if self.folder else os.devnull
                runs[step.analysis].setdefault(step.file, unasked)
            elif step.file in self.given:
                raise InputError(f"{flag_name(step.file)} needs {step.needs}.")
        return runs

    def _judge_of(self, requirement: str) -> str:
        """The analysis that has the requirement's measure."""
        if is_change(requirement) and "alternatives" in self.job.analyses:
            return "alternatives"
        needs = {role for wanted in parse_requirement(requirement) for role in wanted.measure.needs}
        if "population" in needs and "population" in self.named:
            return "population"
        if needs == {"score"} and "price" in self.named and "score" not in self.named:
            return "prices"
        return "requirements" if self.job.lead == "pay" else self.job.lead

    def _keywords(self, name: str) -> Keywords:
        given, taken = self.given, ANALYSES[name].keywords - {"require"}
        keywords = {keyword: value for keyword, value in given.items() if keyword in taken}
        if given.get("preset") != HMDA and name != "pay":
            keywords.pop("preset", None)
        if "score" in keywords and name != "alternatives":
            keywords["score"] = as_list(keywords["score"])[0]
        if name == "decisions" and "comparable" in self.job.analyses:
            # The gaps among comparable rows are fitted once, with the pairs.
            keywords = without(keywords, *_CONTROLS)
            keywords |= {"control": []} if "preset" in keywords else {}
        elif name == "prices":
            keywords |= {"score": given["price"], "lower_is_better": True}
        elif name == "pockets" and "decision" in self.named and "score" in keywords:
            keywords = without(keywords, "score", "lower_is_better", "higher_is_better")
        elif name == "pockets" and "decision" not in self.named:
            # These are then about the truth, which a scan does not take.
            keywords = without(keywords, "favorable", "unfavorable")
        elif name == "population":
            keywords = self._against_population(keywords)
        elif name in OLDER:
            keywords["sensitive"] = given[name]
        elif name == LL144:
            keywords["preset"] = LL144
        elif name == "pay" and len(by := as_list(keywords.get("by"))) == 1:
            keywords["by"] = by[0]
        elif name == "requirements" and "pay" in given:
            keywords |= {"score": as_list(given["pay"])[-1], "higher_is_better": True}
        if name not in ("decisions", "requirements") and "require" not in given:
            keywords = without(keywords, "odds")
        if keywords.get("method") == "bounds" and ANALYSES[name].options is not AuditOptions:
            del keywords["method"]
        return keywords | self._ignoring(keywords)

    def _against_population(self, keywords: Keywords) -> Keywords:
        """Every row is an event, and only the columns that the population has are compared."""
        usual = hmda.USUAL_GROUPS if "preset" in keywords else None
        groups = self.given.get("neighborhood") or keywords.get("sensitive", usual)
        named, events = parse_sensitive(groups, self.table), self.table
        with suppress(InputError):
            events = declared(events, ReadOptions.from_keywords(self.given), checks=False)
        columns = [each.column for each in named]
        population = open_population(self.given["population"], events, columns)
        has = population.has
        sensitive = {each.column: each.reference for each in named if has(each.column)}
        if named and not sensitive:
            wanted = listed(map(repr, columns), joined="or")
            raise InputError(
                f"--population needs a column of groups, named {wanted}, and one named "
                f"{POPULATION!r}, but {population.name} has {preview(population.columns)}."
            )
        if conditions := as_texts(self.given.get("population_where")):
            keywords["where"] = [*as_texts(keywords.get("where")), *conditions]
        if (sensitive or groups) != keywords.get("sensitive") and "neighborhood" in self.given:
            keywords = without(keywords, "set_aside")
        by = list(filter(has, as_list(keywords.get("by"))))
        direction = "lower_is_better" if self.job.row_is_harm else "higher_is_better"
        keywords = without(keywords, "by") | {"sensitive": sensitive or groups, direction: True}
        if "out_of" in self.given:
            keywords["count"] = self.given["out_of"]
        return keywords | ({"by": by} if by else {})

    def _ignoring(self, keywords: Keywords) -> Keywords:
        """Another analysis's outcome is no feature of this one. A preset names its own features."""
        if "features" in keywords or keywords.get("preset") == HMDA:
            return {}
        used = {*as_list(keywords.get("score")), *as_names(keywords.get("control"))}
        others = [self.given[role] for role in _OUTCOMES if role in self.given.keys() - keywords]
        others += as_list(self.given.get("score"))
        if "reached" not in self.given and "stage" not in keywords:
            others += as_list(self.given.get("stage"))
        if not (others := [name for name in others if name not in used]):
            return {}
        ignored = keywords.get("ignore")
        if isinstance(ignored, str):
            return {"ignore": ",".join([ignored, *others])}
        return {"ignore": [*as_names(ignored), *others]}


def _is_given(value: Any) -> bool:
    return bool(value) if isinstance(value, str | list | tuple | dict) else True


def _as_harm(table: Table, given: Keywords) -> Keywords:
    """A yes is the harm, unless the user or a name such as 'retained' says otherwise."""
    if "decision" not in given or given.keys() & {"favorable", "unfavorable"}:
        return {}
    column = table.find(given["decision"])
    is_good = sense_of_event(column) == "good"
    if "out_of" in given:
        return {} if is_good or "higher_is_better" in given else {"lower_is_better": True}
    pair = yes_no_pair(table.labels(table.distinct(column)).drop_nulls().to_list())
    return {"unfavorable": pair[is_good]} if pair else {}


def _with_ages(table: Table, sensitive: Any, reference: str) -> dict[str, str | None]:
    groups = {each.column: each.reference for each in parse_sensitive(sensitive, table)}
    for name in (name for name in groups if groups[name] is None and names_an_age(name)):
        cells = table.labels(table.distinct(table.find(name))).drop_nulls()
        # Two values, as in age_over_40, are the groups already.
        if len(cells) > 2 and cells.str.contains(r"^\d").mean() > 0.5:  # type: ignore[operator]
            groups[name] = reference
    return groups


def _older(
    table: Table, groups: Mapping[str, str | None], reference: str
) -> Iterator[tuple[str, dict[str, str]]]:
    """The groups of each later split that the column of ages allows."""
    for column in [name for name in groups if groups[name] == reference and names_an_age(name)][:1]:
        cells = table.distinct(table.find(column))
        for analysis, age in OLDER.items():
            younger = f"..{age - 1}"
            limits = parse_range(younger, table.decimal)
            # A band such as 55-64 may lie across the split.
            with suppress(InputError):
                if limits and within(table, cells, limits).drop_nulls().n_unique() == 2:
                    yield analysis, {column: younger}
