"""Fit a fair classifier to a table, by the roles that the user gave its columns."""

from typing import Any

import numpy as np

from fairgap.analysis.reading.held import HeldRows
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, note
from fairgap.table.columns.labels import Levels
from fairgap.table.doubts.settling import open_settled
from fairgap.table.proposals.proposing import proposing
from fairgap.verbs.fit.classifier import FairClassifier
from fairgap.verbs.fit.fitting import Examples
from fairgap.verbs.fit.labels import as_values
from fairgap.verbs.fit.options import FitOptions


def run_fit(source: Any, options: FitOptions) -> FairClassifier:
    """A fitted model, whose `result_` holds its evaluation."""
    with proposing(source, options, "fit"):
        options.roles.require("target")
        options.roles.require("sensitive")
    rows = HeldRows.of(*open_settled(source, options, "fit", may_sample=True)).with_target()
    if rows.roles.score == rows.roles.target:
        raise InputError(f"{rows.roles.score!r} cannot be both the score and the target.")
    (refused, favoured), notes = _name_classes(rows)
    bad, good = as_values([refused, favoured])
    classes = np.array([refused, favoured] if good > bad else [favoured, refused], dtype=object)
    examples = Examples(rows, options, rows.outcome("target"), classes, int(good > bad), notes)
    parameters = FairClassifier().get_params()
    given = {name: value for name, value in options.given().items() if name in parameters}
    model = FairClassifier(**given).set_params(
        favorable=good, score_column=rows.roles.score, random_state=options.seed
    )
    model._learn(examples)
    model._has_file_labels = True
    model._set_inputs(len(examples.schema.names), examples.schema.names)
    return model


def _name_classes(rows: HeldRows) -> tuple[list[str], tuple[Finding, ...]]:
    """The labels to predict, unfavourable first: the most common one on each side."""
    labels, truth = rows.labels(rows.outcome("target").column), rows.coded("target")
    classes, notes = [], []
    for code, side in enumerate(("unfavourable", "favourable")):
        levels = Levels.of(labels.filter(truth == code)).labels
        classes.append(levels[0])
        if len(levels) > 1:
            text = (
                f"The prediction {levels[0]!r} stands for every {side} outcome: {preview(levels)}."
            )
            notes.append(note("outcomes_merged", text, prediction=levels[0], outcomes=levels))
    return classes, tuple(notes)
