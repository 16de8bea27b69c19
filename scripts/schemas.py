"""Write the published JSON Schemas from the results' own definitions.

    uv run python -m scripts.schemas

The schemas allow keys that they do not list, because a later release may add some.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import polars as pl

import fairgap.verbs
from fairgap.core.result import FORMAT, Result
from fairgap.document.report import Report
from fairgap.measures.definitions import CONTRASTS
from fairgap.measures.tally import SUBSETS

FOLDER = Path(__file__).parents[1] / "docs" / "schemas"
Schema = dict[str, Any]

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
_CHOICES = {
    "subset": SUBSETS,
    "trained_on": SUBSETS,
    "contrast": (*CONTRASTS, "odds_ratio"),
    "verdict": ("pass", "fail", "undecided"),
}


def schemas() -> dict[str, Schema]:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {
        verb: {"$schema": dialect, "title": f"fairgap {verb}"}
        | _object({"format": {"const": FORMAT}} | _fields(result))
        for verb, result in _results().items()
    }


def _results() -> dict[str, type]:
    """Each verb's result class, which is the last in its `result` module."""
    found = {}
    for path in sorted(Path(fairgap.verbs.__file__).parent.glob("*/result.py")):
        module = import_module(f"fairgap.verbs.{path.parent.name}.result")
        classes = [kind for kind in vars(module).values() if isinstance(kind, type)]
        found[path.parent.name] = [kind for kind in classes if issubclass(kind, Result)][-1]
    return found


def _fields(record: type) -> dict[str, Schema]:
    hints = get_type_hints(record)
    names = hints if is_typeddict(record) else [field.name for field in fields(record)]
    return {
        name: _records(record.SCHEMAS[name])
        if hints[name] is pl.DataFrame
        else _chosen(name, _value(hints[name]))
        for name in names
        if name != "provenance" and not name.startswith("_")
    }


def _records(columns: Mapping[str, Any]) -> Schema:
    cells = {name: _chosen(name, _or_null(_cell(dtype))) for name, dtype in columns.items()}
    return {"type": "array", "items": _object(cells)}


def _cell(dtype: Any) -> Schema:
    if dtype == pl.List:
        return {"type": "array", "items": _cell(dtype.inner)}
    if dtype == pl.Struct:
        return _records(dtype.to_schema())["items"]
    return _value(dtype.to_python())


def _value(hint: Any) -> Schema:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (UnionType, Union):
        return _or_null(_value(next(kind for kind in arguments if kind is not NoneType)))
    if origin is Literal:
        return {"type": "string", "enum": list(arguments)}
    if origin in (list, tuple, Sequence):
        return {"type": "array", "items": _value(arguments[0])}
    if origin in (Mapping, dict):
        return {"type": "object", "additionalProperties": _value(arguments[1])}
    if hint is Any:
        return {}
    if hint is Report:
        # Each follows its own verb's schema.
        return {"type": "object"}
    if is_dataclass(hint) or is_typeddict(hint):
        return _object(_fields(hint))
    return {"type": _TYPES[hint]}


def _chosen(name: str, schema: Schema) -> Schema:
    return schema | {"enum": [*_CHOICES[name], None]} if name in _CHOICES else schema


def _object(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "required": list(properties), "properties": properties}


def _or_null(schema: Schema) -> Schema:
    choices = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    return schema | {"type": [schema["type"], "null"]} | choices


def _text(value: Any, indent: str = "") -> str:
    """JSON with one line for each key of a result."""
    if not (isinstance(value, dict) and any(isinstance(part, dict) for part in value.values())):
        return json.dumps(value)
    inner = indent + "  "
    lines = (f"{inner}{json.dumps(key)}: {_text(part, inner)}" for key, part in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


if __name__ == "__main__":
    for verb, content in schemas().items():
        (FOLDER / f"{verb}.json").write_text(_text(content) + "\n")
