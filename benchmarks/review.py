"""How often a review reports a finding, and how long the mortgage review takes.

uv run python -m benchmarks.review findings [REVIEWS]
uv run python -m benchmarks.review time HMDA_FILE RELEASE_SRC
"""

import os
import resource
import subprocess
import sys
from collections import Counter
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import fairgap

ROWS = 1_000
POPULATION = pl.DataFrame({"race": list("ABC"), "population": [60_000, 25_000, 15_000]})
JOBS = {
    "lending": {"decision": "denied", "unfavorable": 1, "control": "grade", "price": "rate"},
    "hiring": {"stage": ["screened", "hired"], "by": "unit", "population": POPULATION},
    "layoffs": {"decision": "denied", "by": "unit", "control": "grade"},
    "pay": {"pay": "salary", "by": "unit", "control": "grade"},
    "stops": {"decision": "denied", "found": "found", "date": "day", "population": POPULATION},
    "model": {"decision": "screened", "favorable": 1, "truth": "repaid", "score": "score"},
}
_COLUMNS = {
    "lending": ["denied", "rate"],
    "hiring": ["screened", "hired"],
    "layoffs": ["denied"],
    "pay": ["salary"],
    "stops": ["denied", "found", "day"],
    "model": ["screened", "repaid", "score"],
}


def table(seed: int, planted: bool) -> pl.DataFrame:
    """If `planted`, group B has 20 points more of each harm, and 8% less pay."""
    random = np.random.default_rng(seed)
    race = random.choice(list("ABC"), ROWS, p=[0.6, 0.25, 0.15])
    grade, harmed = random.integers(1, 6, ROWS), planted * (race == "B")
    denied = random.random(ROWS) < 0.45 - 0.05 * grade + 0.2 * harmed
    score = random.uniform(0.1, 0.9, ROWS)
    screened = score > 0.4 + 0.16 * harmed
    return pl.DataFrame(
        {
            "race": race,
            "sex": random.choice(["F", "M"], ROWS),
            "grade": grade,
            "unit": random.choice(["north", "south", "west"], ROWS),
            "day": random.choice(["2024-01-31", "2024-02-29", "2024-03-31"], ROWS),
            "denied": denied * 1,
            "found": denied * (random.random(ROWS) < 0.4) * 1,
            "rate": np.where(denied, np.nan, random.normal(7 - 0.2 * grade, 0.5)),
            "salary": np.exp(random.normal(10.5 + 0.1 * grade - 0.08 * harmed, 0.1)).round(),
            "score": score,
            "screened": screened * 1,
            "hired": screened * (random.random(ROWS) < 0.5) * 1,
            "repaid": (random.random(ROWS) < score) * 1,
        }
    )


def findings(reviews: int) -> None:
    for planted, number in ((False, reviews), (True, reviews // 8)):
        counts = {job: Counter[str]() for job in JOBS}
        for seed in range(number):
            job = list(JOBS)[seed % len(JOBS)]
            rows = table(seed, planted).select("race", "sex", "grade", "unit", *_COLUMNS[job])
            result = fairgap.review(rows, job=job, sensitive=["race=A", "sex=M"], **JOBS[job])
            gaps = result.conclusions.filter(pl.col("standing").is_not_null())
            gaps = gaps.filter(group="B", status="worse") if planted else gaps
            has_finding = "finding" in gaps["standing"]
            counts[job].update(reviews=1, finding=has_finding, finding_or_lead=gaps.height > 0)
        print("Planted" if planted else "No effect")
        for job, counted in {**counts, "all": sum(counts.values(), Counter())}.items():
            print(f"  {job:8}", dict(counted), flush=True)


def seconds(verb: str, path: str, source: str | None) -> float:
    """The processor time of the whole command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = os.environ | ({"PYTHONPATH": source} if source else {})
    with TemporaryDirectory() as folder:
        words = [verb, path, "--preset", "hmda", "--html", f"{folder}/report.html"]
        command = [sys.executable, "-m", "fairgap", *words]
        subprocess.run(command, env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time(path: str, release: str) -> None:
    pairs = [(seconds("review", path, None), seconds("audit", path, release)) for _ in range(3)]
    print(*(f"review {review:.1f} s, audit {audit:.1f} s" for review, audit in pairs), sep="\n")
    print(f"Median ratio {median(review / audit for review, audit in pairs):.2f}")


if __name__ == "__main__":
    if sys.argv[1] == "time":
        time(*sys.argv[2:])
    else:
        findings(int(sys.argv[2]) if sys.argv[2:] else 500)
