"""A made-up table for each job, with blanks, and with one gap put there on purpose."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

ROWS = 2_000
_RACES = {"White": 0.52, "Hispanic": 0.18, "Black": 0.18, "Asian": 0.12}
Columns = dict[str, np.ndarray | pl.Series]


class _People:
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.race = self.among(*_RACES, shares=list(_RACES.values()))
        self.sex = self.among("Female", "Male")

    def among(self, *values: str, shares: list[float] | None = None) -> np.ndarray:
        return self.random.choice(values, ROWS, p=shares)

    def normal(self, mean: float | np.ndarray = 0, spread: float = 1) -> np.ndarray:
        return self.random.normal(mean, spread, ROWS)

    def happens(self, log_odds: float | np.ndarray) -> np.ndarray:
        return self.random.logistic(size=ROWS) < log_odds

    def blanked(self, values: np.ndarray, share: float) -> pl.Series:
        return pl.Series(values).set(pl.Series(self.random.random(ROWS) < share), None)

    @property
    def groups(self) -> Columns:
        return {"Race": self.blanked(self.race, 0.08), "Sex": self.sex}


def _yes_no(happened: np.ndarray) -> np.ndarray:
    return np.where(happened, "Yes", "No")


def _lending(people: _People) -> Columns:
    """Black applicants are denied more often than others with the same income and debts."""
    income, debt = np.exp(people.normal(11.2, 0.4)), people.normal(36, 8)
    is_approved = people.happens(
        1.6 + np.log(income / 73_000) - 0.1 * (debt - 36) - 1.1 * (people.race == "Black")
    )
    decision = np.where(is_approved, "Approved", "Denied")
    decision = np.where(people.happens(-3), "Withdrawn", decision)
    rate = pl.Series(people.normal(6 + 0.02 * debt, 0.3).round(2))
    return people.groups | {
        "Income": people.blanked(income.round(-2).astype(int), 0.05),
        "Debt to income": debt.round().astype(int),
        "Decision": decision,
        "Interest rate": rate.set(pl.Series(decision != "Approved"), None),
    }


def _hiring(people: _People) -> Columns:
    """Women are interviewed less often than men with the same experience."""
    years = people.random.poisson(5, ROWS)
    is_interviewed = people.happens(0.15 * (years - 5) - 0.7 * (people.sex == "Female"))
    return people.groups | {
        "Job": people.among("Analyst", "Driver", "Technician"),
        "Years of experience": people.blanked(years, 0.05),
        "Interviewed": _yes_no(is_interviewed),
        "Hired": _yes_no(is_interviewed & people.happens(-0.2)),
    }


def _layoffs(people: _People) -> Columns:
    """In Sales, people aged 40 and over are chosen more often than equally rated others."""
    unit = people.among("Engineering", "Operations", "Sales")
    age, rating = people.random.integers(22, 65, ROWS), people.random.integers(1, 6, ROWS)
    is_chosen = people.happens(-1.9 - 0.5 * (rating - 3) + 1.5 * ((unit == "Sales") & (age >= 40)))
    job = people.among("Associate", "Specialist", "Manager")
    columns = {"Age": age, "Unit": unit, "Job": job, "Rating": rating}
    return people.groups | columns | {"Laid off": _yes_no(is_chosen)}


def _pay(people: _People) -> Columns:
    """Women are paid 4% less than men in the same job with the same service."""
    level = people.random.binomial(3, np.where(people.sex == "Female", 0.35, 0.45))
    years = people.random.poisson(7, ROWS)
    logged = people.normal(
        10.7 + 0.25 * level + 0.01 * years - 0.04 * (people.sex == "Female"), 0.08
    )
    return people.groups | {
        "Department": people.among("Engineering", "Finance", "Operations", "Sales"),
        "Job title": np.array(["Assistant", "Associate", "Specialist", "Manager"])[level],
        "Years of service": years,
        "Salary": np.exp(logged).round(-1).astype(int),
    }


def _stops(people: _People) -> Columns:
    """Black drivers are searched on less evidence, so that their searches find less."""
    evidence = people.normal()
    is_searched = evidence > np.where(people.race == "Black", 0.2, 1)
    is_found = people.happens(2 * evidence - 3)
    return people.groups | {
        "Date": np.datetime64("2025-01-01") + people.random.integers(0, 365, ROWS),
        "Searched": _yes_no(is_searched),
        "Contraband found": _yes_no(is_searched & is_found),
    }


def _model(people: _People) -> Columns:
    """The score understates how often Hispanic customers repay."""
    merit = people.normal()
    score = people.normal(650 + 50 * merit - 35 * (people.race == "Hispanic"), 20).round()
    return people.groups | {
        "Approval score": score.astype(int),
        "Approved": _yes_no(score >= 640),
        "Repaid": _yes_no(people.happens(1 + 1.5 * merit)),
    }


SAMPLES: Mapping[str, Callable[[_People], Columns]] = {
    "lending": _lending,
    "hiring": _hiring,
    "layoffs": _layoffs,
    "pay": _pay,
    "stops": _stops,
    "model": _model,
}


def sample_files(job: str) -> dict[str, tuple[str, bytes]]:
    """The name and the content of the table, and of any further file by its keyword."""
    frames = {"table": (job, pl.DataFrame(SAMPLES[job](_People())))}
    if job == "stops":
        residents = {"Race": list(_RACES), "population": [60_000, 18_000, 9_000, 13_000]}
        frames["population"] = "population", pl.DataFrame(residents)
    return {
        keyword: (f"made-up-{name}.csv", frame.write_csv().encode())
        for keyword, (name, frame) in frames.items()
    }
