"""Populations in which every group is known, and the ways of hiding some."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit

from benchmarks.common import shared_file

SIMULATED_ROWS = 1_000_000
MECHANISMS = ("random", "features", "decision", "group", "group and decision")
HOUSEHOLD = 4
SHARES = {2: [0.7, 0.3], 4: [0.55, 0.25, 0.12, 0.08]}
RARE_SHARES = [0.7, 0.22, 0.06, 0.02]


@dataclass(frozen=True)
class Sample:
    """One table to audit. A hidden group's code is -1."""

    features: pl.DataFrame
    decision: np.ndarray
    codes: np.ndarray
    weight: np.ndarray | None
    cluster: np.ndarray | None


@dataclass(frozen=True)
class Population:
    """Group 0 is the reference. Samples are drawn from these rows with replacement."""

    features: pl.DataFrame
    decision: np.ndarray
    codes: np.ndarray
    # The log odds of hiding one's group, under the 'features' mechanism.
    reticence: np.ndarray
    weight: np.ndarray | None = None
    # Rows are sampled, and hidden, in runs of this length.
    cluster_rows: int = 1

    @property
    def groups(self) -> int:
        return int(self.codes.max()) + 1

    def true_rates(self) -> np.ndarray:
        weight = np.ones(len(self.codes)) if self.weight is None else self.weight
        return np.bincount(self.codes, weight * self.decision) / np.bincount(self.codes, weight)

    def chance_of_hiding(self, mechanism: str, share: float) -> np.ndarray:
        rejected, minority = 1 - self.decision, self.codes > 0
        log_odds = {
            "random": 0 * rejected,
            "features": self.reticence,
            "decision": 1.5 * rejected,
            "group": 1.2 * minority,
            "group and decision": 1.5 * minority * rejected,
        }[mechanism]
        return expit(log_odds + brentq(lambda at: expit(log_odds + at).mean() - share, -9, 9))

    def sample(self, rows: int, chance: np.ndarray, random: np.random.Generator) -> Sample:
        """Draw rows, and hide each one's group with its `chance`."""
        size = self.cluster_rows
        first = size * random.integers(len(chance) // size, size=rows // size)
        drawn = (first[:, None] + np.arange(size)).ravel()
        hidden = random.random(len(first)).repeat(size) < chance[drawn]
        return Sample(
            self.features[drawn],
            self.decision[drawn],
            np.where(hidden, -1, self.codes[drawn]),
            None if self.weight is None else self.weight[drawn],
            np.arange(len(drawn)) // size if size > 1 else None,
        )


@cache
def population(source: str, groups: int) -> Population:
    if source == "Adult":
        return _adult()
    if source == "COMPAS":
        return _compas(groups)
    shares = RARE_SHARES if source == "rare group" else SHARES[groups]
    return _simulated(shares, survey=source == "survey")


def _simulated(shares: list[float], survey: bool) -> Population:
    """Applicants whose decision depends on their features, not additively, and on their group.

    In the survey they have unequal weights and come in households, which share a group, a
    region and some luck.
    """
    groups, rows = len(shares), SIMULATED_ROWS
    random = np.random.default_rng(groups)
    size = HOUSEHOLD if survey else 1
    codes = random.choice(groups, rows // size, p=shares).repeat(size)
    region = (random.binomial(5, 0.4, rows // size).repeat(size) + codes) % 6
    luck = random.normal(0, 0.8 * survey, rows // size).repeat(size)
    merit = random.normal(np.take([0, -0.8, 0.5, -0.4], codes))
    income = random.lognormal(np.take([0, -0.3, -0.4, 0.3], codes), 0.6)
    urban = region >= 3
    log_odds = 0.5 + 0.8 * merit + 0.6 * np.log(income) - 0.4 * urban + 0.4 * merit * urban
    log_odds += np.take([0, -0.6, -0.3, -0.9], codes) + luck
    no_income = random.random(rows) < 0.1
    features = pl.DataFrame(
        {
            "merit": merit,
            "income": pl.Series(np.where(no_income, np.nan, income), nan_to_null=True),
            "region": pl.Series(list("abcdef")).gather(region),
            "noise": random.normal(size=rows),
        }
    )
    reticence = -1.2 * np.tanh(merit) + 0.5 * urban + 0.6 * no_income + 0.5 * urban * (merit > 0)
    decision = (random.random(rows) < expit(log_odds)).astype(float)
    weight = random.lognormal(0.3 * urban, 0.5) if survey else None
    return Population(features, decision, codes, reticence, weight, size)


def _adult() -> Population:
    """Income above $50,000, by sex."""
    table = pl.read_csv(shared_file("data/adult.csv.gz"), null_values="?")
    reticence = table.select(
        1.2 * (pl.col("marital-status") != "Married-civ-spouse")
        + 0.8 * (pl.col("education-num") < 10)
        + 0.6 * (pl.col("hours-per-week") < 40)
    )
    return _real(table, "sex", ["Male", "Female"], "income", ">50K", reticence)


def _compas(groups: int) -> Population:
    """A low risk score, by race: Caucasian, African-American, Hispanic and all others."""
    columns = ["sex", "age", "race", "juv_fel_count", "juv_misd_count", "priors_count"]
    columns += ["days_b_screening_arrest", "c_charge_degree", "c_charge_desc", "score_text"]
    table = pl.read_csv(shared_file("data/compas-scores-two-years.csv.gz")).select(columns)
    reticence = table.select(
        1.2 * (pl.col("priors_count") > 2)
        + 0.8 * (pl.col("age") < 30)
        + 0.5 * (pl.col("c_charge_degree") == "F")
    )
    names = ["Caucasian", "African-American", "Hispanic"][: groups - 1]
    return _real(table, "race", names, "score_text", "Low", reticence)


def _real(table, sensitive, names, outcome, favourable, reticence) -> Population:
    codes = table[sensitive].replace_strict(names, range(len(names)), default=len(names))
    features = table.drop(sensitive, outcome).with_columns(pl.selectors.numeric().cast(float))
    decision = (table[outcome] == favourable).cast(float)
    return Population(
        features, decision.to_numpy(), codes.to_numpy(), reticence.to_series().to_numpy()
    )
