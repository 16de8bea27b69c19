"""Treatments of missing values, and Rubin's rules."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

METHODS: tuple[Literal["chained", "boosted"], ...] = ("chained", "boosted")
MAX_DRAWS = MAX_SWEEPS = 1_000

if TYPE_CHECKING:
    from fairgap.impute.base import Treatment as Treatment
    from fairgap.impute.chained import ChainedImputer as ChainedImputer
    from fairgap.impute.treatments import ColumnDropper as ColumnDropper
    from fairgap.impute.treatments import IndicatorImputer as IndicatorImputer
    from fairgap.impute.treatments import ListwiseDeleter as ListwiseDeleter
    from fairgap.impute.treatments import NativeBlanks as NativeBlanks
    from fairgap.impute.treatments import SimpleImputer as SimpleImputer
    from fairgap.impute.treatments import make_treatment as make_treatment
else:
    # Names load on first use, so that Rubin's rules do not wait for scikit-learn. A type checker
    # that saw __getattr__ would accept any name.
    __all__ = [
        "ChainedImputer",
        "ColumnDropper",
        "IndicatorImputer",
        "ListwiseDeleter",
        "NativeBlanks",
        "SimpleImputer",
        "Treatment",
        "make_treatment",
    ]

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'fairgap.impute' has no attribute {name!r}")
        return getattr(import_module("fairgap.impute.treatments"), name)
