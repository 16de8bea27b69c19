"""Write `staff.csv` beside this file: made-up staff, and who is chosen for layoff.

The choice follows each person's unit and rating. In Sales alone, people aged 40 or more are also
chosen more often than equally rated others. Sex and race play no part.
"""

from pathlib import Path

import numpy as np
import polars as pl

ROWS = 1_800
UNITS = {"Sales": -1.6, "Engineering": -2.2, "Operations": -1.7}
RACES = {"White": 0.55, "Hispanic": 0.17, "Black": 0.15, "Asian": 0.13}


def staff(random: np.random.Generator) -> pl.DataFrame:
    unit, age = random.choice(list(UNITS), ROWS), random.integers(22, 65, ROWS)
    rating = random.integers(1, 6, ROWS)
    log_odds = -0.5 * (rating - 3) + [UNITS[name] for name in unit]
    log_odds += 1.4 * ((unit == "Sales") & (age >= 40))
    return pl.DataFrame(
        {
            "Unit": unit,
            "Job": random.choice(["Associate", "Specialist", "Manager"], ROWS, p=[0.5, 0.35, 0.15]),
            "Rating": rating,
            "Age": age,
            "Sex": random.choice(["Female", "Male"], ROWS),
            "Race": random.choice(list(RACES), ROWS, p=list(RACES.values())),
            "Laid off": np.where(random.logistic(size=ROWS) < log_odds, "yes", "no"),
        }
    )


if __name__ == "__main__":
    staff(np.random.default_rng(0)).write_csv(Path(__file__).with_name("staff.csv"))
