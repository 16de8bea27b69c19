"""Each verb's result as a `Document`."""

from importlib import import_module

from fairgap.core.result import Result
from fairgap.document.document import Document


def describe(result: Result) -> Document:
    # A page is imported alone, so that an audit loads no model library.
    return import_module(f"fairgap.verbs.{result.provenance.verb}.page").describe(result)
