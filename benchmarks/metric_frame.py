"""`MetricFrame` on 100,000 rows beside Fairlearn's, in processor time.

uv run --group benchmarks python -m benchmarks.metric_frame
"""

import time
from functools import partial

import numpy as np
import pandas as pd
from fairlearn import metrics as fairlearn

from benchmarks.common import best_time, print_table
from fairgap import metrics

ROWS = 100_000
RESAMPLES, TIMED_RESAMPLES = 1_000, 5
RATES = [
    "selection_rate",
    "true_positive_rate",
    "false_positive_rate",
    "true_negative_rate",
    "false_negative_rate",
]


def people():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=ROWS)
    return pd.DataFrame(
        {
            "truth": truth,
            "decision": 1 * (truth + random.normal(size=ROWS) > 0.5),
            "race": random.choice(["Asian", "Black", "Hispanic", "Other", "White"], ROWS),
            "sex": random.choice(["Female", "Male"], ROWS),
        }
    )


def results(module, table, names, features, resamples=None):
    frame = module.MetricFrame(
        metrics={name: getattr(module, name) for name in names},
        y_true=table.truth,
        y_pred=table.decision,
        sensitive_features=table[features],
        n_boot=resamples,
        ci_quantiles=[0.025, 0.975] if resamples else None,
    )
    figures = [frame.overall, frame.by_group, frame.difference(), frame.ratio()]
    if resamples:
        figures += [frame.overall_ci, frame.by_group_ci, frame.difference_ci(), frame.ratio_ci()]
    return figures


def lines():
    table, seconds = people(), partial(best_time, clock=time.process_time)
    for work, *case in [
        ("selection rate, 5 groups", RATES[:1], ["race"]),
        ("five rates, 5 groups", RATES, ["race"]),
        ("five rates and count, 10 crossed groups", [*RATES, "count"], ["race", "sex"]),
    ]:
        ours, theirs = (partial(results, module, table, *case) for module in (metrics, fairlearn))
        np.testing.assert_allclose(ours()[1], theirs()[1])
        point = seconds(theirs)
        resample = (seconds(partial(theirs, TIMED_RESAMPLES), 1) - point) / TIMED_RESAMPLES
        for kind, mine, peer in [
            ("values", seconds(ours, 7), point),
            ("with intervals", seconds(partial(ours, RESAMPLES), 7), point + RESAMPLES * resample),
        ]:
            yield work, kind, f"{mine:.4f}", f"{peer:.3f}", f"{peer / mine:,.1f}"


if __name__ == "__main__":
    print_table(["work", "results", "fairgap, s", "Fairlearn, s", "ratio"], lines())
