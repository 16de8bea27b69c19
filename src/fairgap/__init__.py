"""Fairness audits and fair models for data with holes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairgap.errors import InputError
from fairgap.version import __version__ as __version__

if TYPE_CHECKING:
    from fairgap.auditing.audit import audit as audit
    from fairgap.auditing.imputation import diagnose_imputer as diagnose_imputer
    from fairgap.auditing.pooled import audit_model as audit_model
    from fairgap.auditing.result import AuditResult as AuditResult
    from fairgap.impute.chained import ChainedImputer as ChainedImputer
    from fairgap.impute.pooling import pool as pool
    from fairgap.learn.classifier import FairClassifier as FairClassifier
    from fairgap.learn.model_file import load as load
    from fairgap.study.compare import compare as compare

# Names load on first use, so that an audit does not wait for scikit-learn or LightGBM.
_HOMES = {
    "audit": "auditing.audit",
    "AuditResult": "auditing.result",
    "audit_model": "auditing.pooled",
    "diagnose_imputer": "auditing.imputation",
    "ChainedImputer": "impute.chained",
    "pool": "impute.pooling",
    "FairClassifier": "learn.classifier",
    "load": "learn.model_file",
    "compare": "study.compare",
}

__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairgap' has no attribute {name!r}")
    return getattr(import_module(f"fairgap.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
