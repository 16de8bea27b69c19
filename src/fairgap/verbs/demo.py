"""A generated table of admissions, whose true gap is known and whose blanks hide it."""

import numpy as np
import polars as pl
from scipy.special import expit

APPLICANTS = 3_500
PROGRAMMES = {"Arts": 0.3, "Business": 0.0, "Engineering": -0.2, "Medicine": -0.7}
# The log-odds that women lose, at equal merit.
BIAS = 0.6
# The chance that a test score is lost, for women and men who were rejected and admitted.
LOST_SCORES = {
    ("Female", "no"): 0.5,
    ("Female", "yes"): 0.05,
    ("Male", "no"): 0.1,
    ("Male", "yes"): 0.2,
}
_MERIT, _BASE = 1.1, -0.1


def admissions(seed: int = 0) -> pl.DataFrame:
    """Each applicant applies to one, two or three programmes."""
    random = np.random.default_rng(seed)
    merit, female = random.normal(size=APPLICANTS), random.random(APPLICANTS) < 0.5
    minority = random.random(APPLICANTS) < 0.3

    def measured(centre: float, spread: float, low: float, high: float) -> np.ndarray:
        return np.clip(
            centre + spread * (0.8 * merit + random.normal(0, 0.6, APPLICANTS)), low, high
        )

    def sometimes_blank(values: np.ndarray, chance: float | np.ndarray) -> pl.Series:
        return pl.Series(values).set(pl.Series(random.random(len(values)) < chance), None)

    people = pl.DataFrame(
        {
            "applicant": [f"A{number:04}" for number in range(1, APPLICANTS + 1)],
            "gpa": sometimes_blank(measured(3.2, 0.35, 2, 4).round(2), 0.04),
            "test_score": measured(600, 70, 200, 800).round().astype(int),
            "experience": random.poisson(np.where(minority, 3, 2) + female),
            "sex": np.where(female, "Female", "Male"),
            "ethnicity": sometimes_blank(np.where(minority, "Minority", "Majority"), 0.12),
        }
    )
    applications = random.choice([1, 2, 3], APPLICANTS, p=[0.5, 0.3, 0.2])
    choices = random.permuted(np.tile(np.arange(len(PROGRAMMES)), (APPLICANTS, 1)), axis=1)
    who, turn = np.nonzero(np.arange(len(PROGRAMMES)) < applications[:, None])
    programme = choices[who, turn]
    chance = _chance(merit[who], female[who], np.array(list(PROGRAMMES.values()))[programme])
    rows = people[who].with_columns(
        programme=np.array(list(PROGRAMMES))[programme],
        admitted=np.where(random.random(len(who)) < chance, "yes", "no"),
    )
    lost = np.array([LOST_SCORES[kind] for kind in rows.select("sex", "admitted").iter_rows()])
    rows = rows.with_columns(test_score=sometimes_blank(rows["test_score"].to_numpy(), lost))
    return rows.select("applicant", "programme", pl.exclude("applicant", "programme"))


def true_gap() -> float:
    """Women's chance of admission minus men's, over all who could apply."""
    merit, weights = np.polynomial.hermite_e.hermegauss(40)
    ease = np.array(list(PROGRAMMES.values()))[:, None]
    gaps = _chance(merit, np.array(True), ease) - _chance(merit, np.array(False), ease)
    return float(gaps.mean(axis=0) @ weights / weights.sum())


def _chance(merit: np.ndarray, female: np.ndarray, ease: np.ndarray) -> np.ndarray:
    return expit(_BASE + _MERIT * merit + ease - BIAS * female)
