"""Every verb, on one made-up table. A verb joins the property tests by being listed here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import fairgap
from fairgap.metrics import by_group
from fairgap.verbs.fit.options import FitOptions
from fairgap.verbs.fit.run import run_fit


@cache
def people(seed=0, unknown=0.0, size=2_400):
    """B is denied more often and paid less. Every column has few values, so that rows repeat."""
    random = np.random.default_rng(seed)
    group = random.choice(["A", "B", "C"], size, p=[0.55, 0.3, 0.15])
    grade, region = random.integers(1, 5, size), random.choice(["north", "south"], size)
    is_b = group == "B"
    repays = random.random(size) < 0.3 + 0.12 * grade
    denied = random.random(size) < 0.55 - 0.08 * grade + is_b * np.where(
        region == "north", 0.3, 0.05
    )
    hidden = random.random(size) < unknown * np.where(denied, 1.5, 0.7)
    return pl.DataFrame(
        {
            "group": np.where(hidden, None, group).tolist(),
            "action": np.where(denied, "denied", "approved"),
            "truth": np.where(repays, "approved", "denied"),
            "salary": 30.0 + 5 * grade - 4 * is_b + 2 * random.integers(0, 3, size),
            "grade": grade * 1.0,
            "region": region,
            "today": 1.0 * grade + 2 * repays - is_b + random.integers(0, 3, size),
            "candidate": 1.0 * grade + 2 * repays + random.integers(0, 3, size),
            "day": random.choice(["2024-03-31", "2024-06-30", "2024-09-30"], size),
        }
    )


@dataclass(frozen=True)
class Verb:
    # Takes the table, and any of the keywords favorable, unfavorable and count.
    run: Callable
    # The columns that it reads, beside the group.
    columns: str
    compares_groups: bool = True
    takes_harm: bool = True
    takes_counts: bool = True
    # Whether it splits or draws at random even when every group is known.
    draws: bool = False
    # The frames of its JSON that its page leaves out, with the reason.
    not_shown: str = ""


def _fit(table, **outcome):
    """As the command fits, since only it can name a harm."""
    models = {"estimator": "logistic", "group_estimator": "logistic", "bound": 0.2}
    options = FitOptions.from_keywords({"target": "action", **_GROUPS, **models, **outcome})
    return run_fit(table, options).result_


def _with_blanks(table):
    return table.with_columns(grade=pl.when(pl.col("salary") % 3 > 0).then("grade"))


def _model(table, **keywords):
    return fairgap.audit_model(
        lambda rows: np.asarray(rows["grade"]) > np.mean(np.asarray(rows["grade"])),
        _with_blanks(table),
        features=["grade"],
        draws=20,
        sensitive=_GROUPS["sensitive"],
        **keywords,
    )


def _proxy(table, **keywords):
    with TemporaryDirectory() as folder:
        names = Path(folder, "surnames.csv")
        names.write_text("name,pctwhite,pctblack\nNORTH,80,20\nSOUTH,30,70\n")
        return fairgap.proxy(table, surname="region", surnames=names, **keywords)


_GROUPS = {"sensitive": "group=A"}
_DECISION = _GROUPS | {"decision": "action"}
_SLICED = {"control": "grade", "by": "region"}


def _table_verb(function, **settings):
    return lambda table, **keywords: function(table, **settings, **keywords)


VERBS = {
    "audit": Verb(
        _table_verb(fairgap.audit, **_DECISION, **_SLICED),
        "action grade region",
        # These repeat figures that the page takes from `comparisons` and `impact`.
        not_shown="disparities adjusted strata groups attributes tests",
    ),
    "review": Verb(
        _table_verb(fairgap.review, job="layoffs", **_DECISION, **_SLICED), "action grade region"
    ),
    "explain": Verb(_table_verb(fairgap.explain, **_DECISION, **_SLICED), "action grade region"),
    "pay": Verb(
        _table_verb(fairgap.pay, pay="salary", **_GROUPS, **_SLICED),
        "salary grade region",
        takes_harm=False,
    ),
    "scan": Verb(_table_verb(fairgap.scan, **_DECISION), "action grade region"),
    "monitor": Verb(
        _table_verb(fairgap.monitor, **_DECISION, date="day", every="quarter"),
        "action grade region day",
    ),
    "alternatives": Verb(
        _table_verb(
            fairgap.alternatives, score=["today", "candidate"], truth="truth", rate=0.5, **_GROUPS
        ),
        "truth today candidate",
        # It repeats the rates in `comparisons`.
        not_shown="rates",
    ),
    "fit": Verb(
        _fit,
        "action grade region",
        takes_counts=False,
        draws=True,
        # It repeats part of `comparisons`.
        not_shown="disparities",
    ),
    "compare": Verb(
        lambda table, **outcome: fairgap.compare(
            _with_blanks(table),
            target="action",
            treatments="listwise,simple",
            models="logistic",
            splits=3,
            jobs=1,
            **_GROUPS,
            **outcome,
        ),
        "action grade salary",
        takes_counts=False,
        draws=True,
        # It is the thesis's Table 5.1, which the page has under --preset fricke.
        not_shown="recorded",
    ),
    "impute": Verb(
        # The salary would give every grade away, and leave no error to compare.
        lambda table, **keywords: fairgap.diagnose_imputer(
            _with_blanks(table), **{"ignore": "salary"} | _GROUPS | keywords
        ),
        "grade salary region",
        takes_harm=False,
        takes_counts=False,
        draws=True,
        # It repeats part of `comparisons` and `conclusions`.
        not_shown="error_gaps",
    ),
    "audit_model": Verb(
        _model,
        "grade salary",
        takes_harm=False,
        takes_counts=False,
        draws=True,
        # It repeats the rates in `comparisons`.
        not_shown="rates",
    ),
    "by_group": Verb(
        lambda table: by_group(
            "selection_rate",
            None,
            table["action"] == "approved",
            sensitive_features=table["group"],
            features=table.select("grade", "region"),
            reference="A",
        ),
        "action grade region",
        takes_harm=False,
        takes_counts=False,
    ),
    "proxy": Verb(_proxy, "region", compares_groups=False, takes_harm=False, takes_counts=False),
}


def measuring(result):
    """The result that read the table and holds the comparisons: for a review, its first step's."""
    return next(iter(result.analyses.values())) if hasattr(result, "analyses") else result


def table_for(verb, **settings):
    return people(**settings).select("group", *VERBS[verb].columns.split())


def run(verb, table, **keywords):
    """The outcome is named by its benefit, unless the keywords name its harm."""
    if VERBS[verb].takes_harm and "unfavorable" not in keywords:
        keywords["favorable"] = "approved"
    return VERBS[verb].run(table, **keywords)


@cache
def usual(verb, unknown=0.0, harm=False):
    outcome = {"unfavorable": "denied"} if harm else {}
    return run(verb, table_for(verb, unknown=unknown), **outcome)


def having(ability):
    return [name for name, verb in VERBS.items() if getattr(verb, ability)]
