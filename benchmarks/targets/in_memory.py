"""Rates and AUC in memory, beside Fairlearn and Aequitas. Each row reads what its peer computes."""

import subprocess
import sys

import numpy as np
import pandas as pd

from benchmarks.common import best_time, shared_file

GROUPS = ["sex", "race"]
QUANTILES = [0.025, 0.975]
# A bootstrap's time is scaled up from this many resamples.
TIMED_RESAMPLES = 10


def _audit(table):
    import fairgap

    return fairgap.audit(table, decision="d", truth="y", sensitive=GROUPS, intersect=True)


def _bootstrap_seconds(resamples, **arguments):
    from fairlearn.metrics import MetricFrame

    once = best_time(lambda: MetricFrame(**arguments), 2)
    timed = {"n_boot": TIMED_RESAMPLES, "ci_quantiles": QUANTILES, "random_state": 0}
    some = best_time(lambda: MetricFrame(**arguments, **timed), 1)
    return once + (some - once) * resamples / TIMED_RESAMPLES


def _ratio(ours, peer):
    return f"{peer / ours:,.{1 if peer < 100 * ours else 0}f} times ({ours:.3f} s, {peer:,.2f} s)"


def rates_on_adult(rows=None):
    """Fairlearn's frame also holds differences and ratios, so the gaps are read with the rates."""
    from fairlearn import metrics
    from sklearn.metrics import precision_score, zero_one_loss

    adult = pd.read_csv(shared_file("data/adult.csv.gz"), nrows=rows)
    table = adult[GROUPS].assign(
        d=1 * (adult["education-num"] >= 13), y=1 * (adult.income > "<=50K")
    )
    measures = {
        "selection_rate": metrics.selection_rate,
        "true_positive_rate": metrics.true_positive_rate,
        "false_positive_rate": metrics.false_positive_rate,
        "precision": precision_score,
        "error_rate": zero_one_loss,
    }
    arguments = {"y_true": table.y, "y_pred": table.d, "sensitive_features": table[GROUPS]}
    rates = _audit(table).rates.filter(attribute=" & ".join(GROUPS), subset="all")
    for group, row in metrics.MetricFrame(metrics=measures, **arguments).by_group.iterrows():
        own = dict(rates.filter(group=" & ".join(group))["measure", "estimate"].rows())
        np.testing.assert_allclose([own[name] or 0 for name in row.index], row, atol=1e-15)

    def with_gaps():
        result = _audit(table)
        return result.rates, result.disparities

    ours, alone = best_time(with_gaps, 20), best_time(lambda: _audit(table).rates, 20)
    peer = _bootstrap_seconds(1_000, metrics=measures, **arguments)
    return f"{_ratio(ours, peer)}; without the gaps, {_ratio(alone, peer)}"


def _decisions(rows, text):
    random = np.random.default_rng(0)
    truth = random.random(rows) < 0.3
    columns = {
        "sex": random.choice(["Female", "Male"], rows),
        "race": random.choice(["White", "Black", "Asian", "Native", "Other"], rows),
        "y": 1 * truth,
        "d": 1 * (random.random(rows) < np.where(truth, 0.7, 0.15)),
    }
    return pd.DataFrame(columns).astype(dict.fromkeys(GROUPS, text))


def _aequitas_seconds(rows):
    from aequitas.group import Group

    # It takes Python strings only.
    table = _decisions(rows, object).rename(columns={"d": "score", "y": "label_value"})
    return best_time(lambda: Group().get_crosstabs(table, attr_cols=GROUPS), 7)


def rates_on_a_million_rows(rows=1_000_000):
    """Aequitas pins older libraries, so it runs in an environment of its own."""
    python = ["uv", "run", "-q", "--no-project", "--isolated", "--with", "aequitas", "python"]
    peer = float(subprocess.check_output([*python, "-m", __spec__.name, str(rows)]))
    ratios = []
    for kind, text in {"Arrow strings": "string[pyarrow]", "Python strings": object}.items():
        table = _decisions(rows, text)
        ours = best_time(lambda table=table: _audit(table).rates, 7)
        ratios.append(f"{kind}: {_ratio(ours, peer)}")
    return "; ".join(ratios)


def auc_by_group(rows=100_000):
    from sklearn.metrics import roc_auc_score

    from benchmarks.scores import table
    from fairgap.metrics import by_group

    people = table(0, rows).to_pandas()
    arguments = {"y_true": people.truth, "y_pred": people.old, "sensitive_features": people.group}

    def ours():
        result = by_group("auc", **arguments)
        return result.rates, result.overall, result.comparisons

    return _ratio(best_time(ours, 20), _bootstrap_seconds(200, metrics=roc_auc_score, **arguments))


ROWS = {
    "Rates with intervals on Adult, against Fairlearn's bootstrap": rates_on_adult,
    "Rates on a million rows, against Aequitas": rates_on_a_million_rows,
    "AUC by group with intervals, against Fairlearn": auc_by_group,
}

if __name__ == "__main__":
    print(_aequitas_seconds(int(sys.argv[1])))
