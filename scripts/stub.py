"""Write `fairgap/__init__.pyi`, from which editors and type checkers learn the verbs' keywords.

uv run python -m scripts.stub
"""

import inspect
import subprocess
import sys
import textwrap
from dataclasses import fields
from pathlib import Path
from typing import Any

import fairgap

STUB = Path(fairgap.__file__).with_suffix(".pyi")

_HEADER = '''"""{doc}"""

# Generated from the options by `python -m scripts.stub`. Do not edit.

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypeVar, overload

import polars as pl

from fairgap import impute as impute
from fairgap import metrics as metrics
from fairgap.core.arguments import Estimator, Frame, Label, TableLike
from fairgap.version import __version__ as __version__
{imports}

__all__ = {names}

_Path: TypeAlias = str | PathLike[str]
_Frame = TypeVar("_Frame", bound=Frame)

class _Model(Protocol):
    @property
    def predict(self) -> Callable[..., Any]: ...

_Candidate: TypeAlias = str | Estimator | tuple[str, Estimator]
'''
_INPUT_TYPES = {"table": "TableLike", "model": "_Model | Callable[..., Any]"}
_KIND_TYPES = {
    "text": "str",
    "path": "_Path",
    "output": "_Path",
    "number": "float",
    "money": "float | str",
    "whole": "int",
    "switch": "bool",
    "listed": "str | Iterable[str]",
    "repeated": "str | Iterable[str]",
}
# An option that is annotated as Any takes more in Python than it can on the command line.
_WIDER_KIND_TYPES = {
    "path": "TableLike",
    "listed": "_Candidate | Iterable[_Candidate]",
    "repeated": "str | Iterable[str] | Mapping[str, Any]",
}
_KEYWORD_TYPES = {
    "sheet": "str | int",
    **dict.fromkeys(["favorable", "unfavorable", "truth_favorable"], "Label | Iterable[Label]"),
    **dict.fromkeys(
        ["missing", "not_missing", "set_aside"], "Label | Iterable[Label] | Mapping[str, Any]"
    ),
}


def stub():
    imports, verbs = [], []
    for name in fairgap.__all__:
        public = getattr(fairgap, name)
        if hasattr(public, "options"):
            verbs.append(_verb(public))
        else:
            imports.append(f"from {public.__module__} import {name} as {name}")
    header = _HEADER.format(
        doc=fairgap.__doc__, imports="\n".join(imports), names=sorted(fairgap.__all__)
    )
    return _ruff("format", _ruff("check", "\n".join([header, *verbs]), "--fix-only"))


def _verb(verb):
    signature = inspect.signature(verb)
    inputs = [name for name, p in signature.parameters.items() if p.kind != p.KEYWORD_ONLY]
    if signature.return_annotation is not Any:
        parameters = ", ".join(f"{name}: {_INPUT_TYPES[name]}" for name in inputs)
        return _definition(verb, parameters, signature.return_annotation.__name__)
    # A verb with no result class returns a table, of the kind that it was given.
    forms = {"table: _Path | Mapping[str, Any]": "pl.DataFrame", "table: _Frame": "_Frame"}
    return "".join(f"@overload\n{_definition(verb, *form)}" for form in forms.items())


def _definition(verb, inputs, returned):
    annotations = dict(_annotations(verb.options))
    keywords = ", ".join(
        f"{keyword}: {_type(keyword, flag, annotations[keyword])} = {flag.default!r}"
        for keyword, flag, _ in verb.options.flags()
    )
    docstring = textwrap.indent(f'"""{inspect.getdoc(verb)}\n"""', "    ")
    return f"def {verb.__name__}({inputs}, *, {keywords}) -> {returned}:\n{docstring}\n"


def _annotations(options):
    for option in fields(options):
        if group := option.metadata.get("group"):
            offered = {keyword for keyword, *_ in group.flags()}
            yield from (pair for pair in _annotations(group.kind) if pair[0] in offered)
        else:
            yield option.name, option.type


def _type(keyword, flag, annotation):
    by_kind = _KIND_TYPES | _WIDER_KIND_TYPES if annotation is Any else _KIND_TYPES
    hint = _KEYWORD_TYPES.get(keyword, by_kind[flag.kind])
    if flag.choices:
        hint = f"Literal{list(flag.choices)}"
    return f"{hint} | None" if flag.default is None else hint


def _ruff(action, source, *flags):
    command = [sys.executable, "-m", "ruff", action, *flags, "--quiet", "--stdin-filename", STUB]
    return subprocess.check_output(command, input=source, encoding="utf-8")


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
