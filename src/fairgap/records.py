"""Tidy frames in a result, and the strict JSON that they become."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import polars as pl


def tidy(records: Iterable[Mapping[str, Any]], schema: Mapping[str, Any]) -> pl.DataFrame:
    """Records as a frame that has its columns even when it is empty."""
    return pl.DataFrame([strict(record) for record in records], schema=dict(schema))


def strict(value: Any) -> Any:
    """Plain lists, dicts and numbers, with None for what is undefined or unbounded."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, np.generic | np.ndarray):
        return strict(value.tolist())
    if isinstance(value, pl.DataFrame):
        return strict(value.to_dicts())
    if isinstance(value, Mapping):
        return {str(key): strict(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [strict(item) for item in value]
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: strict(getattr(value, field.name)) for field in fields(value)}
    return str(value)
