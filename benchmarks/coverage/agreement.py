"""The runs skip most of an audit, for speed. Check that they give the figures that it reports."""

import numpy as np
import polars as pl

import fairgap
from benchmarks.coverage.grid import Setting, samples
from benchmarks.coverage.proxied import THRESHOLDED
from fairgap.measures.definitions import CONTRASTS

REQUIREMENTS = ["selection_rate.difference<=0.1", "selection_rate.ratio>=0.8"]


def check_against_audit(setting: Setting) -> None:
    """Compare every interval on the setting's first table."""
    sample = next(samples(setting, 1))
    table, keywords = setting.audit_arguments(sample)
    result = fairgap.audit(
        table, decision="decision", sensitive="group=0", require=REQUIREMENTS, **keywords
    )
    for method, answer in setting.answers(sample).items():
        if method == THRESHOLDED:
            continue
        estimates = result.disparities.filter(method=method, subset="all")
        records = {"bounds": result.bounds, "verdict": result.requirements}.get(method, estimates)
        reported = _ends(records, setting.groups)
        np.testing.assert_allclose(answer[1:], reported, atol=1e-6, err_msg=f"{setting} {method}")


def _ends(records: pl.DataFrame, groups: int) -> np.ndarray:
    ends = [
        [
            records.filter(contrast=contrast, group=str(group)).select("low", "high").row(0)
            for group in range(1, groups)
        ]
        for contrast in CONTRASTS
    ]
    return np.moveaxis(np.array(ends, float), 2, 0)
