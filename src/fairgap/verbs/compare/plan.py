"""The user's settings, checked against a protocol, and the tasks that follow from them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from fairgap.core.arguments import as_list, as_names, check_choice
from fairgap.core.errors import InputError
from fairgap.core.options import Names
from fairgap.measures.tally import SUBSETS
from fairgap.missingness.amputation import MECHANISMS
from fairgap.table.options import HMDA
from fairgap.table.table import Table
from fairgap.verbs.compare.inspection import Inspection, most_predictive
from fairgap.verbs.compare.models import MODELS, Choice, check_lightgbm, read_choices
from fairgap.verbs.compare.options import CompareOptions, StudyOptions
from fairgap.verbs.compare.rows import Splitter, StudyRows, share_for_testing
from fairgap.verbs.compare.treatments import (
    ENCODINGS,
    REBALANCING,
    TREATMENTS,
    default_encoding,
    keeps_complete_rows,
)
from fairgap.verbs.compare.trial import Scenario, Trial
from fairgap.verbs.compare.tuning import Parameters

MAX_INSPECTED_COLUMNS = 30
SIDES = ("both", "train", "test")
LISTWISE = Choice("listwise")

# The cell to inspect by default keeps the most of the table, and is quick to refit.
_TREATMENTS_TO_INSPECT = ("indicator", "native", "chained", "boosted", "simple", "mode")
_MODELS_TO_INSPECT = ("boosting", "tree", "logistic", "forest")


@dataclass(frozen=True)
class StudyProtocol:
    """The first five fields are defaults, which flags override."""

    treatments: str = "listwise,drop_columns,simple,indicator,chained,native"
    models: str = "tree,logistic,boosting"
    encode: str | None = None
    tune: int = 0
    inspect: tuple[str, str] | None = None
    # The share of rows on which tuning runs once. With none, it runs within every split.
    tuning_share: float = 0.0
    # Whether chained imputation makes Gaussian draws on integer codes.
    draws_on_codes: bool = False
    # Whether explained disparity leaves blanks out, or takes them as a level.
    skips_blanks: bool = False


PROTOCOLS = {
    None: StudyProtocol(),
    HMDA: StudyProtocol(),
    "fricke": StudyProtocol(
        treatments="listwise,drop_columns,simple,mode,chained",
        models="tree,forest",
        encode="integer",
        tune=100,
        # What the thesis calls the mean is the mode, for numbers too (its section 4.3).
        inspect=("mode", "forest"),
        tuning_share=0.25,
        draws_on_codes=True,
        skips_blanks=True,
    ),
}


@dataclass(frozen=True)
class Plan:
    treatments: tuple[Choice, ...]
    models: tuple[Choice, ...]
    encodings: tuple[str, ...]
    subsets: tuple[str, ...]
    splitter: Splitter
    splits: int
    draws: int
    protocol: StudyProtocol
    inspections: Mapping[str, Inspection]
    confidence: float
    scenarios: tuple[Scenario, ...] = ()
    pandas: bool = False

    def trials(self, tuned: dict[tuple[str, str], Parameters]) -> Iterator[Trial]:
        """Every task, split by split."""
        treatments = list(self.treatments)
        # Its model of the complete rows is that of every treatment that only fills blanks.
        needs_listwise = "complete" in self.subsets and any(map(keeps_complete_rows, treatments))
        if needs_listwise and LISTWISE not in treatments:
            treatments.append(LISTWISE)
        for split, treatment in product(range(self.splits), treatments):
            trial = Trial(
                self.splitter,
                split,
                treatment,
                self.models,
                self.encodings,
                ("all",),
                0 if self.splitter.reserve else self.draws,
                tuned,
                on_codes=self.protocol.draws_on_codes,
                pandas=self.pandas and treatment.estimator is not None,
            )
            inspection = self.inspections.get(treatment.name)
            yield replace(trial, subsets=self._trained_subsets(treatment), inspection=inspection)
            for scenario in self.scenarios if treatment in self.treatments else ():
                yield replace(trial, scenario=scenario)

    def _trained_subsets(self, treatment: Choice) -> tuple[str, ...]:
        if treatment.name in (LISTWISE.name, *REBALANCING):
            return ("all",)
        shared = "complete" if keeps_complete_rows(treatment) else None
        return tuple(subset for subset in self.subsets if subset != shared)


def make_plan(data: StudyRows, table: Table, options: CompareOptions) -> Plan:
    protocol = PROTOCOLS[options.roles.preset]
    defaults = {
        name: getattr(protocol, name) for name in ("treatments", "models", "encode", "tune")
    }
    asked = replace(options.study, **defaults | options.study.given())
    treatments = read_choices(asked.treatments, TREATMENTS, "--treatments", "transform")
    models = read_choices(asked.models, MODELS, "--models", "predict")
    check_lightgbm((*models, *treatments))
    encodings = _some_of(asked.encode, ENCODINGS, "--encode") or (default_encoding(data.features),)
    subsets = ("all", *(_some_of(asked.subsets, SUBSETS, "--subsets") or SUBSETS))
    reserve = protocol.tuning_share if asked.tune else 0.0
    inspected = _inspected(asked.inspect, treatments, models, protocol)
    return Plan(
        treatments,
        models,
        encodings,
        ("all",) if data.complete.all() else tuple(dict.fromkeys(subsets)),
        Splitter(options.chance.seed, share_for_testing(data.features.width), reserve),
        asked.splits,
        asked.tune or 0,
        protocol,
        _inspections(data, table, asked, protocol, inspected, encodings[0], models),
        options.chance.confidence,
        _scenarios(data, table, asked),
    )


def _features(data: StudyRows, table: Table, names: Names, flag: str) -> tuple[str, ...]:
    columns = table.find_all(names)
    if others := [name for name in columns if name not in data.features.columns]:
        raise InputError(f"{flag} takes features, and {others[0]!r} is not one.")
    return columns


def _scenarios(data: StudyRows, table: Table, asked: StudyOptions) -> tuple[Scenario, ...]:
    if asked.ampute_columns and not asked.ampute:
        raise InputError("--ampute-columns needs --ampute, such as --ampute random:0.2.")
    columns = _features(data, table, asked.ampute_columns, "--ampute-columns")
    return read_scenarios(as_list(asked.ampute), list(columns), data)


def _some_of(value: Any, choices: Sequence[str], flag: str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(as_names(value)))
    for name in names:
        check_choice(name, choices, flag)
    return names


def _inspected(
    asked: Any, treatments: Sequence[Choice], models: Sequence[Choice], protocol: StudyProtocol
) -> list[tuple[str, str]]:
    """Read texts of the form TREATMENT:MODEL."""
    treatment_names, model_names = ([choice.name for choice in c] for c in (treatments, models))
    texts = [str(text) for text in as_list(asked)]
    if texts == ["none"]:
        return []
    if not texts and protocol.inspect in list(product(treatment_names, model_names)):
        texts = [":".join(protocol.inspect or ())]
    if not texts:
        custom = [choice.name for choice in treatments if choice.estimator is not None]
        ranked = [*_TREATMENTS_TO_INSPECT, *custom, "drop_columns", *REBALANCING, "listwise"]
        model = next(name for name in (*_MODELS_TO_INSPECT, *model_names) if name in model_names)
        if model not in ("boosting", "tree", "forest", "fair"):
            ranked.append(ranked.pop(ranked.index("native")))
        return [(next(name for name in ranked if name in treatment_names), model)]
    cells = []
    for text in texts:
        treatment, colon, model = (part.strip() for part in text.partition(":"))
        if not colon:
            raise InputError(f"--inspect takes TREATMENT:MODEL or none, not {text!r}.")
        check_choice(treatment, treatment_names, "The treatment of --inspect")
        check_choice(model, model_names, "The model of --inspect")
        cells.append((treatment, model))
    return cells


def _inspections(
    data: StudyRows,
    table: Table,
    asked: StudyOptions,
    protocol: StudyProtocol,
    cells: Sequence[tuple[str, str]],
    encoding: str,
    models: Sequence[Choice],
) -> dict[str, Inspection]:
    width, select = data.features.width, asked.select
    together = tuple(_features(data, table, names, "--drop") for names in as_list(asked.drop))
    if (select is not None or together) and not cells:
        flag = "--drop" if together else "--select"
        raise InputError(f"{flag} needs a cell to inspect, so it cannot go with --inspect none.")
    if any(not 0 < len(names) < width for names in together):
        raise InputError("--drop takes some of the features, and must leave at least one.")
    if not cells:
        return {}
    if select and select > width:
        raise InputError(f"--select takes a whole number from 1 to {width:,}, not {select}.")
    tried = most_predictive(data, MAX_INSPECTED_COLUMNS)
    passed_over = tuple(name for name in data.features.columns if name not in tried)
    return {
        treatment: Inspection(
            tuple(model for treated, model in cells if treated == treatment),
            encoding,
            passed_over,
            select or (width + 1) // 2,
            skip_blanks=protocol.skips_blanks,
            together=together,
            # A study without boosting must run where LightGBM cannot load.
            ranker="boosting" if Choice("boosting") in models else "forest",
        )
        for treatment, _ in cells
    }


def read_scenarios(
    texts: Iterable[str], columns: list[str], data: StudyRows
) -> tuple[Scenario, ...]:
    """Read texts of the form MECHANISM[:SHARE[:WHERE]]. SHARE may list several, with commas."""
    scenarios = []
    for text in texts:
        # Blanks in a column that no model needs would test nothing.
        columns = columns or list(most_predictive(data, max(1, data.features.width // 2)))
        mechanism, *details = (part.strip() for part in str(text).split(":"))
        check_choice(mechanism, MECHANISMS, "--ampute")
        where = details.pop() if details and details[-1] in SIDES else "both"
        if mechanism == "features" and set(columns) == set(data.features.columns):
            raise InputError(
                "--ampute features needs a feature that gets no blanks, for them to depend on. "
                "Name fewer in --ampute-columns."
            )
        for share in _shares(":".join(details) or "0.2", text):
            scenarios.append(Scenario(mechanism, share, where, tuple(columns)))
    return tuple(dict.fromkeys(scenarios))


def _shares(listed: str, text: str) -> list[float]:
    try:
        shares = [float(share) for share in listed.split(",")]
    except ValueError:
        shares = []
    if not shares or not all(0 < share < 1 for share in shares):
        raise InputError(
            f"--ampute takes MECHANISM:SHARE:WHERE, such as group:0.2:test, not {text!r}. "
            "SHARE lies between 0 and 1; WHERE is train, test or both."
        )
    return shares
