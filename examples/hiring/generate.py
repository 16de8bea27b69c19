"""Write three made-up files beside this one, as an applicant tracker exports them.

`applications.csv` has the last stage that each person reached, `survey.csv` the sex and ethnicity
of those who chose to answer, and `requisitions.csv` each opening's job.

The screening treats women and men alike within each job. Women apply more often to the job that
interviews fewest, so the total shows a gap that the jobs do not. One ethnic group is truly
interviewed less often than equally qualified others.
"""

from pathlib import Path

import numpy as np
import polars as pl

ROWS = 12_000
STAGES = np.array(["Application Review", "Interview", "Offer"])
JOBS = {"Analyst": -1.4, "Driver": 0.4, "Technician": -0.3}
JOB_SHARES = {"Female": [0.6, 0.15, 0.25], "Male": [0.25, 0.4, 0.35]}
ETHNICITIES = {"White": 0.5, "Hispanic": 0.2, "Black": 0.17, "Asian": 0.115, "Two or more": 0.015}
PENALTY = {"Black": -0.5}


def exports(random: np.random.Generator) -> dict[str, pl.DataFrame]:
    sex = random.choice(list(JOB_SHARES), ROWS)
    ethnicity = random.choice(list(ETHNICITIES), ROWS, p=list(ETHNICITIES.values()))
    job = np.array([random.choice(list(JOBS), p=JOB_SHARES[name]) for name in sex])
    years, degree = random.poisson(5, ROWS), random.random(ROWS) < 0.4
    log_odds = 0.15 * (years - 5) + 0.5 * degree + [JOBS[name] for name in job]
    log_odds += [PENALTY.get(name, 0) for name in ethnicity]
    is_interviewed = random.logistic(size=ROWS) < log_odds
    last = is_interviewed * (1 + (random.random(ROWS) < 0.5))
    # Some withdraw, or are still waiting, at a stage that would have judged them.
    leaves_at = random.choice([0, 1, 2], ROWS, p=[0.02, 0.06, 0.92])
    has_left = (leaves_at <= last) & (leaves_at < 2)
    status = np.where(last == 2, "Hired", "Rejected")
    status = np.where(has_left, random.choice(["Withdrawn", "Active"], ROWS), status)
    openings = {name: [f"R{10 * place + n}" for n in (11, 12)] for place, name in enumerate(JOBS)}

    def sometimes(share: float, instead: str, values: np.ndarray) -> np.ndarray:
        return np.where(random.random(ROWS) < share, instead, values.astype(str))

    candidates = [f"C{number:05}" for number in range(ROWS)]
    applications = {
        "Candidate ID": candidates,
        "Requisition": [random.choice(openings[name]) for name in job],
        "Years of experience": sometimes(0.12, "N/A", years),
        "Degree": np.where(degree, "yes", "no"),
        "Last stage": STAGES[np.minimum(last, leaves_at)],
        "Status": status,
    }
    survey = {
        "Candidate ID": candidates,
        "Sex": sometimes(0.02, "Declined to answer", sex),
        "Ethnicity": sometimes(0.05, "Declined to answer", ethnicity),
    }
    requisitions = [{"Requisition": code, "Job": name} for name in JOBS for code in openings[name]]
    return {
        "applications.csv": pl.DataFrame(applications),
        "survey.csv": pl.DataFrame(survey)[random.permutation(ROWS)[: int(0.9 * ROWS)]],
        "requisitions.csv": pl.DataFrame(requisitions),
    }


if __name__ == "__main__":
    for name, table in exports(np.random.default_rng(0)).items():
        table.write_csv(Path(__file__).with_name(name))
