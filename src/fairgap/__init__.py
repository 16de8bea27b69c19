"""Fairness audits and fair models for data with holes."""

from importlib import import_module
from typing import Any

from fairgap.core.errors import InputError
from fairgap.version import __version__ as __version__

# Names load on first use, so that an audit does not wait for scikit-learn or LightGBM. Editors read
# __init__.pyi instead, which scripts/stub.py writes from this table.
_MODULE_OF = {
    "audit": "verbs.audit.run",
    "AuditResult": "verbs.audit.result",
    "review": "verbs.review.run",
    "ReviewResult": "verbs.review.result",
    "explain": "verbs.explain.run",
    "ExplainResult": "verbs.explain.result",
    "pay": "verbs.pay.run",
    "PayResult": "verbs.pay.result",
    "scan": "verbs.scan.run",
    "ScanResult": "verbs.scan.result",
    "monitor": "verbs.monitor.run",
    "MonitorResult": "verbs.monitor.result",
    "proxy": "verbs.proxy.run",
    "ProxyResult": "verbs.proxy.result",
    "alternatives": "verbs.alternatives.run",
    "AlternativesResult": "verbs.alternatives.result",
    "compare": "verbs.compare.run",
    "CompareResult": "verbs.compare.result",
    "audit_model": "verbs.audit_model.run",
    "PooledAudit": "verbs.audit_model.result",
    "diagnose_imputer": "verbs.impute.run",
    "ImputationResult": "verbs.impute.result",
    "FairClassifier": "verbs.fit.classifier",
    "FitResult": "verbs.fit.result",
    "load": "verbs.fit.model_file",
    "ChainedImputer": "impute.chained",
    "pool": "impute.pooling",
    "Pooled": "impute.pooling",
    "JointTest": "impute.pooling",
    "ampute": "verbs.ampute",
    "GroupMetrics": "verbs.by_group.result",
    "Finding": "core.findings",
    "OpenQuestions": "core.questions",
    "Question": "core.questions",
    "Answer": "core.questions",
}
_SUBPACKAGES = ("impute", "metrics")
__all__ = ["InputError", *_MODULE_OF]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"fairgap.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'fairgap' has no attribute {name!r}")
    return getattr(import_module(f"fairgap.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBPACKAGES])
