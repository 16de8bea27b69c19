"""AUC and paired changes: their coverage, and their speed beside Fairlearn.

uv run python -m benchmarks.scores [coverage] [choice] [speed]
"""

import sys
from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import fairgap
from benchmarks.common import best_time, for_seeds, print_table

RUNS, RATE = 500, 0.4
SETTINGS = {
    "groups of 50": {"rows": 100},
    "groups of 500": {"rows": 1_000},
    "200 clusters of 5": {"rows": 1_000, "size": 5},
    "2,000 rows, 40% unknown": {"rows": 2_000, "hidden": True},
}


def table(seed, rows, size=1, hidden=False):
    random = np.random.default_rng(seed)
    person = np.arange(rows) // size
    member = person % 2 == 1
    skill, style = random.normal(size=(2, rows))[:, person]
    old = skill + style - 0.6 * member + (0.5 + 0.7 * member) * random.normal(size=rows)
    new = skill + 0.5 * style + 0.8 * random.normal(size=rows)
    truth = skill + 0.7 * random.normal(size=rows) > 0
    group = pl.Series(np.where(member, "b", "a"))
    if hidden:
        group = group.scatter(
            np.flatnonzero(random.random(rows) < expit(-0.9 + 0.8 * truth - 0.4 * old)), None
        )
    return pl.DataFrame({"old": old, "new": new, "truth": truth, "group": group, "person": person})


def true_figures():
    """By brute force on two million rows."""
    rows = table(10**6, 2_000_000)
    sides = [rows.filter(group=name) for name in "ba"]
    auc = [roc_auc_score(side["truth"], side["old"]) for side in sides]
    old, new = (
        [(side[name] > rows[name].quantile(1 - RATE)).mean() for side in sides]
        for name in ("old", "new")
    )
    overall = roc_auc_score(rows["truth"], rows["new"]) - roc_auc_score(rows["truth"], rows["old"])
    return (
        auc[0] - auc[1],
        overall,
        (new[0] - new[1]) - (old[0] - old[1]),
        new[0] / new[1] - old[0] / old[1],
    )


def intervals(seed, settings):
    roles = {"cluster": "person"} if "size" in settings else {"ignore": "person"}
    result = fairgap.alternatives(
        table(seed, **settings),
        score=["old", "new"],
        truth="truth",
        sensitive="group=a",
        rate=RATE,
        **roles,
    )
    keys = {"group": "b", "method": "robust" if "hidden" in settings else "known"}
    records = [
        result.comparisons.filter(candidate="old", measure="auc", contrast="difference", **keys),
        result.changes.filter(pl.col("group").is_null(), measure="auc"),
        *(
            result.changes.filter(measure="selection_rate", contrast=each, **keys)
            for each in ("difference", "ratio")
        ),
    ]
    return np.array([record.select("low", "high").row(0) for record in records], float)


def coverage():
    truth, lines = np.array(true_figures()), []
    for name, settings in SETTINGS.items():
        found = np.array(for_seeds(partial(intervals, settings=settings), RUNS))
        held = (found[..., 0] <= truth) & (truth <= found[..., 1])
        lines.append([name, *(f"{share:.1%}" for share in held.mean(axis=0))])
    print_table([f"{RUNS} runs", "AUC gap", "change in AUC", "in the gap", "in the ratio"], lines)


def biased(seed, rows, before, after):
    """Two scores of equal merit, each of which adds its own amount for each group."""
    random = np.random.default_rng(seed)
    group, (merit, luck) = np.arange(rows) % len(before), random.normal(size=(2, rows))
    return pl.DataFrame(
        {
            "old": merit + np.take(before, group),
            "new": merit + np.take(after, group),
            "truth": merit + luck > 0,
            "group": np.take(list("abcdef"), group),
        }
    )


def is_better(seed, **settings):
    """With a margin of 1 accuracy stops nothing, so the spread alone decides."""
    roles = {"score": ["old", "new"], "truth": "truth", "sensitive": "group=a"}
    result = fairgap.alternatives(biased(seed, **settings), **roles, rate=RATE, margin=1)
    return result.candidates["better"][1]


def choice():
    lines = []
    for name, rows, before, after in (
        ("mirrored, 2 groups of 400", 800, (0, -0.4), (-0.4, 0)),
        ("moved to another group, 4 groups of 500", 2_000, (0, 0, 0, -0.4), (-0.4, 0, 0, 0)),
        ("removed, 2 groups of 400", 800, (0, -0.4), (0, 0)),
    ):
        calls = for_seeds(partial(is_better, rows=rows, before=before, after=after), RUNS)
        lines.append([name, f"{np.mean(calls):.1%}"])
    print_table([f"the bias, {RUNS} runs", "called better"], lines)


def speed():
    from fairlearn import metrics as fairlearn

    def against(name, ours, theirs, repeats):
        mine, peer = best_time(ours, 7), best_time(theirs, repeats)
        return [name, f"{mine:.4f}", f"{peer:.3f}", f"{peer / mine:,.1f}"]

    def resampled(function, rows, **more):
        return fairlearn.MetricFrame(
            metrics=function,
            y_true=rows.truth,
            y_pred=rows.old,
            sensitive_features=rows.group,
            n_boot=200,
            ci_quantiles=[0.025, 0.975],
            **more,
        )

    def brier(truth, score):
        return np.mean((truth - expit(score)) ** 2)

    middling, small = (table(0, rows).to_pandas() for rows in (10_000, 1_000))
    scalar = {
        "y_true": 1 * small.truth,
        "y_pred": 1 * (small.old > 0),
        "sensitive_features": small.group,
    }
    by_group = fairgap.metrics.by_group
    print_table(
        ["work", "fairgap, s", "Fairlearn, s", "ratio"],
        [
            against(
                "demographic_parity_difference, 1,000 rows",
                lambda: fairgap.metrics.demographic_parity_difference(**scalar),
                lambda: fairlearn.demographic_parity_difference(**scalar),
                7,
            ),
            against(
                "a function's bootstrap, 10,000 rows",
                lambda: by_group(
                    brier, middling.truth, middling.old, sensitive_features=middling.group
                ),
                lambda: resampled(brier, middling),
                1,
            ),
        ],
    )
    million, roles = (
        table(0, 1_000_000).drop("person", "new"),
        {"score": "old", "truth": "truth", "sensitive": "group"},
    )
    cutoffs = best_time(lambda: fairgap.alternatives(million, **roles, rate=RATE))
    audit = best_time(
        lambda: fairgap.audit(million.with_columns(d=pl.col("old") > 0), decision="d", **roles)
    )
    print_table(
        ["all cut-offs, 1,000,000 rows, s", "one audit, s", "ratio"],
        [[f"{cutoffs:.2f}", f"{audit:.2f}", f"{cutoffs / audit:.2f}"]],
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ("coverage", "choice", "speed"):
        {"coverage": coverage, "choice": choice, "speed": speed}[name]()
