import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

from benchmarks.fair_world import draw
from fairgap import FairClassifier


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def applicants():
    """Features of numbers and text with blanks, labels in words, and groups."""
    people = draw(1500, 2, seed=1)
    jobs = np.array(["Clerk", "Home Help", "Pilot"])[np.digitize(people.X[:, 2], [-0.5, 0.8])]
    X = pl.DataFrame({"merit": people.X[:, 0], "test score": people.X[:, 1], "job": jobs})
    X = X.fill_nan(None).with_columns(pl.when(pl.int_range(pl.len()) % 15 > 0).then("job"))
    return X, np.where(people.y, "accepted", "refused"), np.array(["m", "f"])[people.z]


@pytest.fixture(scope="session")
def model(applicants):
    X, y, z = applicants
    return FairClassifier(bound=0.1, favorable="accepted").fit(X, y, sensitive_features=z)
