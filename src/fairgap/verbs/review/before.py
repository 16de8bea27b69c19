"""`--before`: last time's gaps, and whether each change is beyond chance."""

import polars as pl

from fairgap.core.records import tidy
from fairgap.verbs.review.options import ReviewOptions
from fairgap.verbs.review.result import SCHEMAS
from fairgap.verbs.review.running import Analysed


def changes(now: Analysed, options: ReviewOptions) -> pl.DataFrame:
    return tidy([], SCHEMAS["changes"])
