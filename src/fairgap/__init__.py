"""Fairness audits and fair models for data with holes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairgap.core.errors import InputError
from fairgap.version import __version__ as __version__

if TYPE_CHECKING:
    from fairgap import metrics as metrics
    from fairgap.impute.chained import ChainedImputer as ChainedImputer
    from fairgap.impute.pooling import pool as pool
    from fairgap.verbs.alternatives.run import alternatives as alternatives
    from fairgap.verbs.ampute import ampute as ampute
    from fairgap.verbs.audit.result import AuditResult as AuditResult
    from fairgap.verbs.audit.run import audit as audit
    from fairgap.verbs.audit_model.run import audit_model as audit_model
    from fairgap.verbs.compare.run import compare as compare
    from fairgap.verbs.explain.run import explain as explain
    from fairgap.verbs.fit.classifier import FairClassifier as FairClassifier
    from fairgap.verbs.fit.model_file import load as load
    from fairgap.verbs.impute.run import diagnose_imputer as diagnose_imputer
    from fairgap.verbs.monitor.run import monitor as monitor
    from fairgap.verbs.pay.run import pay as pay
    from fairgap.verbs.proxy.run import proxy as proxy
    from fairgap.verbs.scan.run import scan as scan

# Names load on first use, so that an audit does not wait for scikit-learn or LightGBM.
_HOMES = {
    "audit": "verbs.audit.run",
    "AuditResult": "verbs.audit.result",
    "audit_model": "verbs.audit_model.run",
    "diagnose_imputer": "verbs.impute.run",
    "ChainedImputer": "impute.chained",
    "pool": "impute.pooling",
    "FairClassifier": "verbs.fit.classifier",
    "load": "verbs.fit.model_file",
    "proxy": "verbs.proxy.run",
    "compare": "verbs.compare.run",
    "ampute": "verbs.ampute",
    "explain": "verbs.explain.run",
    "pay": "verbs.pay.run",
    "alternatives": "verbs.alternatives.run",
    "scan": "verbs.scan.run",
    "monitor": "verbs.monitor.run",
}

_MODULES = ("impute", "metrics")
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"fairgap.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fairgap' has no attribute {name!r}")
    return getattr(import_module(f"fairgap.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES])
