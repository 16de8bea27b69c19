"""The study's unit of work: one treatment on one split, with every model that uses it."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.core.errors import InputError
from fairgap.missingness.amputation import added_blanks
from fairgap.verbs.compare.fold import Fold
from fairgap.verbs.compare.inspection import Inspection, tree_top
from fairgap.verbs.compare.models import Choice, takes_blanks
from fairgap.verbs.compare.rows import Splitter, StudyRows, can_train
from fairgap.verbs.compare.treatments import (
    LEARN_FROM_COMPLETE,
    SAMPLED,
    WEIGHTED,
    TreatedFeatures,
    completeness_weights,
    preferring_incomplete,
    treat,
)
from fairgap.verbs.compare.tuning import Parameters, best, candidates, score_candidates

# Why a model was not fitted. Any other reason is a sentence.
TOO_SMALL = "too small"


@dataclass(frozen=True)
class Scenario:
    """Blanks added to a table, to see how treatments hold up when missingness grows or shifts."""

    mechanism: str
    share: float
    where: str
    columns: tuple[str, ...]

    def apply(self, data: StudyRows, tested: np.ndarray, seed: int) -> StudyRows:
        """Every split gets the same blanks, and a larger share adds to those of a smaller."""
        exposed = {"both": True, "train": ~tested, "test": tested}[self.where]
        blanks = added_blanks(
            data.features, self.columns, self.mechanism, self.share, data.groups[0], seed
        )
        columns = [
            cells.set(pl.Series(blanks[cells.name] & exposed), None)
            if cells.name in blanks
            else cells
            for cells in data.features
        ]
        return replace(data, features=pl.DataFrame(columns))


@dataclass(frozen=True)
class Trial:
    """Everything but the data that decides a task's value, and so its key in the cache."""

    splitter: Splitter
    split: int
    treatment: Choice
    models: tuple[Choice, ...]
    encodings: tuple[str, ...]
    subsets: tuple[str, ...]
    draws: int
    # Parameters that were tuned once for all splits, by model and encoding.
    tuned: dict[tuple[str, str], Parameters]
    on_codes: bool
    pandas: bool
    scenario: Scenario | None = None
    inspection: Inspection | None = None

    @property
    def is_builtin(self) -> bool:
        return all(choice.estimator is None for choice in (self.treatment, *self.models))

    @property
    def _seed(self) -> int:
        return int(np.random.default_rng([self.splitter.seed, 6, self.split]).integers(2**31))

    def run(self, data: StudyRows) -> list[dict[str, Any]]:
        """A record for each subset, encoding and model: its counts, or why it was `skipped`."""
        tested = self.splitter.tested(data, self.split)
        if self.scenario:
            data = self.scenario.apply(data, tested, self.splitter.seed)
        train, test = data.filter(~tested), data.filter(tested)
        with warnings.catch_warnings():
            # Such a column is left out below, so the treatment's warning does not apply.
            warnings.filterwarnings("ignore", ".*no value to learn from")
            treated = treat(
                self.treatment,
                train,
                test.features,
                self._seed,
                on_codes=self.on_codes,
                pandas=self.pandas,
            )
        return [
            {"trained_on": subset, "encoding": encoding, "model": choice.name} | record
            for subset in self.subsets
            for encoding in self.encodings
            for choice, record in zip(
                self.models, self._fit_models(train, test, treated, subset, encoding), strict=True
            )
        ]

    def _fit_models(
        self,
        train: StudyRows,
        test: StudyRows,
        treated: TreatedFeatures,
        subset: str,
        encoding: str,
    ) -> Iterator[dict[str, Any]]:
        trained = "complete" if self.treatment.name in LEARN_FROM_COMPLETE else subset
        serving = trained if self.treatment.name == "listwise" else subset
        taught = train
        if self.treatment.name == SAMPLED:
            kept = preferring_incomplete(train, self._seed)
            taught, treated = train.filter(kept), replace(treated, train=treated.train.filter(kept))
        if not treated.origins:
            yield from [{"skipped": "No column is left."}] * len(self.models)
        elif not can_train(taught.truth[taught.in_subset(trained)]):
            yield from [{"skipped": TOO_SMALL}] * len(self.models)
        else:
            if self.treatment.name == WEIGHTED:
                taught = train = replace(train, weight=completeness_weights(train))
            fold = Fold.of(taught, test, treated, encoding, trained, serving, subset)
            inspection = self.inspection if subset == "all" else None
            if inspection and inspection.encoding != encoding:
                inspection = None
            for choice in self.models:
                yield self._fit(fold, train, choice, encoding, inspection)

    def _fit(
        self,
        fold: Fold,
        train: StudyRows,
        choice: Choice,
        encoding: str,
        inspection: Inspection | None,
    ) -> dict[str, Any]:
        if not takes_blanks(choice) and fold.has_blanks:
            return {"skipped": "The model cannot take the blanks that remain."}
        try:
            parameters = self._parameters(fold, choice, encoding)
            model = fold.fit(choice, self._seed, parameters)
        except InputError as error:
            return {"skipped": str(error)}
        record: dict[str, Any] = {
            "counts": fold.count(choice, model),
            "impurity": fold.impurity(model),
            "parameters": parameters,
        }
        if choice.name == "fair" and model.loosened_bound:
            record["loosened_bound"] = model.loosened_bound
        if inspection and choice.name in inspection.models:
            record |= inspection.run(fold, train, choice, model, parameters, self._seed)
            if self.split == 0:
                tree = Choice("tree")
                settings = self._parameters(fold, tree, encoding)
                record["tree"] = tree_top(fold, fold.fit(tree, self._seed, settings))
        return record

    def _parameters(self, fold: Fold, choice: Choice, encoding: str) -> Parameters:
        tried = candidates(choice, self.draws, self.splitter.seed)
        if not tried:
            return self.tuned.get((choice.name, encoding), {})
        return best(
            tried, score_candidates(choice, tried, fold.train_matrix, fold.train, self._seed)
        )
