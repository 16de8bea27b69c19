"""Save and load a fair classifier as data only. docs/model-file.md describes the format."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from itertools import product
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import Status
from fairgap.core.errors import InputError
from fairgap.core.provenance import Provenance
from fairgap.core.records import strict, tidy
from fairgap.learn.features import Schema
from fairgap.learn.predictor import Predictor
from fairgap.table.destinations import check_output
from fairgap.verbs.fit.archive import FORMAT, damaged, read_archive, write_archive
from fairgap.verbs.fit.classifier import FairClassifier
from fairgap.verbs.fit.migration import FIRST_WITH_SUMMARY, migrate
from fairgap.verbs.fit.page import describe
from fairgap.verbs.fit.result import METRICS, MODELS, PLAIN_WORDS, FitResult
from fairgap.verbs.fit.stored_rule import RulePacker, RuleUnpacker, Stored, require
from fairgap.verbs.fit.summary import with_summary
from fairgap.version import __version__

_MODEL, _REPORT = "model.json", "report.json"
_LABEL_TYPES: dict[str, Any] = {"text": str, "boolean": bool, "integer": int, "number": float}
_UNSOUND = (ValueError, LookupError, TypeError, AttributeError, OverflowError)
# The facts of a finding that its page reads.
_SHOWN_FACTS: dict[str, Any] = {
    "flags": tuple[str, ...],
    "command": tuple[str, ...],
    "verdict": str,
    "rows": float,
    "rows_needed": float,
    "gaps_holding": int,
}


def save(model: FairClassifier, path: str | os.PathLike[str]) -> None:
    check_output(path, model.result_.provenance.inputs if model.result_ else [])
    predictor, packer, parameters = model._predictor, RulePacker(), model.get_params(deep=False)
    inputs: dict[str, Any] = {
        "count": model.n_features_in_,
        "names": getattr(model, "feature_names_in_", None),
    }
    if predictor.scorer:
        raise InputError(
            "A model file holds data only, so it cannot hold your prefit model. Store the whole "
            "with joblib.dump; or put your model's score in a column of X and fit with "
            "score_column, which save accepts."
        )
    if not all(isinstance(parameters[key], str | None) for key in ("estimator", "group_estimator")):
        raise InputError(
            "A model built on your own estimator cannot be saved as data only. Store it with "
            "joblib.dump, and load only files that you trust; or fit with estimator='boosting' or "
            "'logistic', which save accepts."
        )
    for name in ("increasing", "decreasing"):
        # A set has no order, and the same model must give the same bytes.
        if isinstance(parameters[name], set | frozenset):
            parameters[name] = sorted(parameters[name])
    if not isinstance(model.random_state, int | np.integer):
        parameters["random_state"] = None
    reading = strict(predictor.schema)
    document = {
        "parameters": parameters,
        "labels": _pack_labels(predictor) | {"from_file": model._has_file_labels},
        "inputs": inputs,
        "schema": reading.pop("features"),
        "reading": reading,
        "groups": predictor.group_names,
    }
    members = {_MODEL: _json(strict(document) | {"rule": packer.rule(predictor.rule)})}
    if result := model.result_:
        # No folder goes in: the file may travel further than its author's paths should.
        source = os.path.basename(result.provenance.source)  # noqa: PTH119
        made = {"source": source, "settings": strict(result.provenance.settings)}
        members[_REPORT] = _json(result.to_dict() | made)
    members |= packer.texts
    try:
        _unpack(dict(members), FORMAT, __version__)
    except _UNSOUND as error:
        raise InputError(
            f"This model cannot be saved, as its file would not load ({error!r:.80}). Store it "
            "with joblib.dump."
        ) from None
    write_archive(members, path)


def load(path: str | os.PathLike[str]) -> FairClassifier:
    """Read a model that `FairClassifier.save` or `fairgap fit` wrote. No code in it is run.

    Parameters
    ----------
    path
        The model file, of any format that fairgap has written.
    """
    texts, file_format, version = read_archive(path)
    try:
        return _unpack(texts, file_format, version)
    except _UNSOUND as error:
        raise damaged(os.fspath(path), f"it holds what no model does ({error!r:.80})") from None


def _unpack(texts: dict[str, str], file_format: int, version: str) -> FairClassifier:
    document, known = json.loads(texts[_MODEL]), FairClassifier().get_params()
    report = json.loads(texts[_REPORT]) if _REPORT in texts else None
    migrate(document, report, file_format)
    model = FairClassifier(**{k: v for k, v in document["parameters"].items() if k in known})
    model.result_ = _unpack_report(report, version) if _REPORT in texts else None
    if model.result_ and file_format < FIRST_WITH_SUMMARY:
        model.result_ = with_summary(model.result_)
    schema, labels = _unpack_schema(document), document["labels"]
    kind = _LABEL_TYPES[labels["type"]]
    classes = np.array(
        [_checked(kind, c) for c in labels["classes"]], object if kind is str else kind
    )
    require(classes.shape == (2,) and _checked(int, labels["favorable"]) in (0, 1), "bad labels")
    groups = _checked(tuple[str, ...], document["groups"])
    rule = RuleUnpacker(texts, schema.widths, groups).rule(document["rule"])
    model._predictor = Predictor(schema, rule, classes, labels["favorable"], groups)
    model._has_file_labels = kind is str and _checked(bool, labels["from_file"])
    count, names = _checked(int, document["inputs"]["count"]), document["inputs"]["names"]
    require(names is None or len(set(_checked(tuple[str, ...], names))) == count, "bad inputs")
    model._set_inputs(count, names)
    return model


def _unpack_schema(document: Stored) -> Schema:
    features = document["schema"]
    schema: Schema = _checked(Schema, document["reading"] | {"features": features})
    require(features and len(set(schema.names)) == len(features), "a bad schema")
    typical = (0,) * len(features) if schema.typical is None else schema.typical
    for feature, width, value in zip(schema.features, schema.widths, typical, strict=True):
        fits = feature.type.kind == "band" or feature.type.is_numeric != bool(width)
        require(fits and feature.type.date_order in (None, "ymd", "dmy", "mdy"), "a bad type")
        require(feature.type.decimal in (None, ".", ","), "a bad decimal mark")
        require(not width or value in range(width), "a typical value that is no level")
        require(0 <= feature.blank_share <= 1 and 0 <= feature.other_share <= 1, "a bad share")
        if spread := feature.spread:
            require(len(spread.cuts) == len(spread.shares) > 0, "a bad spread")
            require(all(0 <= s <= 1 for s in (*spread.shares, spread.far_share)), "a bad share")
    require(schema.score in (None, schema.names[-1]), "a score that is not the last feature")
    return schema


def _unpack_report(report: Any, version: str) -> FitResult:
    provenance = Provenance("fit", _checked(str, report["source"]), dict(report["settings"]))
    made: Stored = {"provenance": replace(provenance, version=version)}
    for name, columns in FitResult.SCHEMAS.items():
        made[name] = tidy((_checked_record(columns, record) for record in report[name]), columns)
    result: FitResult = _checked(FitResult, report, **made, _describe=describe)
    _check_records(result)
    _check_conclusions(result)
    return result


def _checked_record(columns: Mapping[str, Any], record: Stored) -> Stored:
    """A column that the record lacks is null."""
    return {
        name: _checked_record(dtype.to_schema(), record[name])
        if dtype == pl.Struct and record.get(name) is not None
        else _checked(dtype.to_python() | None, record.get(name))
        for name, dtype in columns.items()
    }


def _check_records(result: FitResult) -> None:
    """A page needs a record for every combination of the keys that it meets."""
    measures, groups = set(result.gaps["measure"]), set(result.rates["group"])
    rated = set(result.rates["measure"])
    require({"selection_rate"} <= measures <= rated <= set(PLAIN_WORDS), "an unknown measure")
    for frame, keys in (
        (result.performance, {"metric": METRICS}),
        (result.gaps, {"measure": measures}),
        (result.rates, {"measure": rated, "group": groups - {None}}),
    ):
        present = frame.select("model", *keys).rows()
        wanted = set(product(MODELS, *keys.values()))
        require(
            present and len(present) == len(wanted) and set(present) == wanted, "missing records"
        )
    require(result.frontier["chosen"].sum() == 1, "no chosen rule")
    limits = (result.bound, result.held_bound), (result.ratio, result.held_ratio)
    require(None not in limits[result.ratio is not None], "no bound")
    for frame in (
        result.importance,
        result.group_model,
        result.indices,
        result.column_types[:, :3],
    ):
        require(frame.equals(frame.drop_nulls(pl.selectors.string())), "a record with no name")
    for finding in result.findings:
        for name in _SHOWN_FACTS.keys() & finding.facts.keys():
            _checked(_SHOWN_FACTS[name], finding.facts[name])
    if unsupported := result.finding("bound_unsupported"):
        _checked(int, unsupported.facts.get("gaps", 0))


def _check_conclusions(result: FitResult) -> None:
    """A page needs each conclusion's names, and the sizes of the groups that it compares."""
    if result.conclusions.is_empty():
        return
    names = ("model", "attribute", "group", "reference", "measure", "method")
    for frame in (
        result.conclusions.select(names),
        result.conclusions.drop_nulls("people").select("estimate"),
        result.comparisons.select(*names, "n", "reference_n"),
    ):
        require(frame.equals(frame.drop_nulls()), "an incomplete conclusion")
    require(set(result.conclusions["status"]) <= set(get_args(Status)), "an unknown status")


def _checked(hint: Any, value: Any, **made: Any) -> Any:
    """A value from JSON as the type `hint`. A dataclass takes the fields `made` as they are."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any or (origin is Literal and value in arguments):
        return value
    if origin in (UnionType, Union):
        return None if value is None else _checked(arguments[0], value)
    if origin is tuple and isinstance(value, list):
        return tuple(_checked(arguments[0], item) for item in value)
    if origin is Mapping and isinstance(value, dict):
        return {key: _checked(arguments[1], item) for key, item in value.items()}
    if isinstance(hint, type) and is_dataclass(hint) and isinstance(value, dict):
        hints, names = get_type_hints(hint), {field.name for field in fields(hint)} - set(made)
        return hint(
            **{name: _checked(hints[name], value[name]) for name in names & set(value)}, **made
        )
    if hint is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    require(type(value) is hint is not float, f"{value!r:.30} in the wrong place")
    # JSON can spell half of a character, which no table or page can hold.
    return value.encode().decode() if hint is str else value


def _pack_labels(predictor: Predictor) -> Stored:
    classes = [c.item() if isinstance(c, np.generic) else c for c in predictor.classes]
    if {type(label) for label in classes} == {int, float}:
        classes = list(map(float, classes))
    kind = next((name for name, kind in _LABEL_TYPES.items() if type(classes[0]) is kind), None)
    if kind is None or predictor.classes.dtype.kind in "mM":
        raise InputError("Only labels that are text, numbers or true/false can be saved. Recode y.")
    return {"type": kind, "classes": classes, "favorable": predictor.favorable}


def _json(document: Any) -> str:
    return json.dumps(document, allow_nan=False) + "\n"
