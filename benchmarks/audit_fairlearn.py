"""The audit of Adult beside Fairlearn: the same estimates, the time in memory, and the command.

The decision is "has a bachelor's degree or more", and the truth is an income above 50K.
"""

import numpy as np
import pandas as pd
from fairlearn import metrics
from sklearn.metrics import precision_score, zero_one_loss

import fairgap
from benchmarks.common import best_time, print_table, run_python, shared_file

MEASURES = {
    "selection_rate": metrics.selection_rate,
    "true_positive_rate": metrics.true_positive_rate,
    "false_positive_rate": metrics.false_positive_rate,
    "precision": precision_score,
    "error_rate": zero_one_loss,
}
GROUPS = ["sex", "race"]
RESAMPLES, TIMED_RESAMPLES = 1_000, 20
ROLES = "--decision income --favorable >50K --sensitive sex=Male --sensitive race=White"


def with_fairgap(table: pd.DataFrame) -> fairgap.AuditResult:
    """Every measure for each attribute and their intersection, with disparities and findings."""
    return fairgap.audit(table, decision="d", truth="y", sensitive=GROUPS, intersect=True)


def with_fairlearn(table: pd.DataFrame, resamples: int | None = None) -> metrics.MetricFrame:
    bootstrap = {"n_boot": resamples, "ci_quantiles": [0.025, 0.975]} if resamples else {}
    return metrics.MetricFrame(
        metrics=MEASURES,
        y_true=table["y"],
        y_pred=table["d"],
        sensitive_features=table[GROUPS],
        random_state=0,
        **bootstrap,
    )


def largest_difference(table: pd.DataFrame) -> float:
    ours = with_fairgap(table).rates.filter(attribute=" & ".join(GROUPS), subset="all")
    return np.max(
        [
            abs(ours.filter(group=" & ".join(group), measure=measure)["estimate"].item() - value)
            for group, row in with_fairlearn(table).by_group.iterrows()
            for measure, value in row.items()
        ]
    )


def main() -> None:
    path = shared_file("data/adult.csv.gz")
    adult = pd.read_csv(path)
    table = adult[GROUPS].assign(
        d=1 * (adult["education-num"] >= 13), y=1 * (adult.income > "<=50K")
    )
    print(f"The estimates differ by at most {largest_difference(table):.0e}.\n")
    ours, once = (
        best_time(lambda: with_fairgap(table), 20),
        best_time(lambda: with_fairlearn(table)),
    )
    some = best_time(lambda: with_fairlearn(table, TIMED_RESAMPLES), 1)
    scaled = once + (some - once) * RESAMPLES / TIMED_RESAMPLES
    commands = [
        ("-m", "fairgap", "audit", path, *ROLES.split()),
        ("-c", "import fairlearn.metrics"),
    ]
    command, importing = np.min([[run_python(*own)[0] for own in commands] for _ in range(7)], 0)
    rows = [
        (
            f"in memory, against {RESAMPLES:,} resamples (scaled from {TIMED_RESAMPLES})",
            ours,
            scaled,
        ),
        ("the whole command, against `import fairlearn.metrics`", command, importing),
    ]
    print_table(
        ["", "fairgap (s)", "Fairlearn (s)", "times faster"],
        ([name, f"{own:.3f}", f"{peer:,.2f}", f"{peer / own:,.1f}"] for name, own, peer in rows),
    )


if __name__ == "__main__":
    main()
