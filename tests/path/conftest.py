import numpy as np
import polars as pl
import pytest

from fairgap.analysis.groups.attributes import read_attributes
from fairgap.analysis.groups.options import GroupOptions
from fairgap.analysis.reading.reading import Reading
from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.roles import open_roles


@pytest.fixture(scope="session")
def read():
    """From a frame and its roles to its data and its first attribute."""

    def to_attribute(frame, measures=(), each_row=False, **roles):
        opened = open_roles(frame, RoleOptions(**roles), ReadOptions())
        data = Reading.read(*opened, each_row=each_row, measures=measures)
        return data, read_attributes(data, GroupOptions())[0]

    return to_attribute


@pytest.fixture(scope="session")
def staff():
    """`group` is `true_group`, hidden mostly among the unselected with a high `x`."""
    random, size = np.random.default_rng(0), 2_400
    x, job = random.normal(size=size), random.integers(3, size=size)
    is_b = random.random(size) < 1 / (1 + np.exp(-1.5 * x))
    selected = random.random(size) < 0.65 - 0.15 * job * is_b
    hidden = random.random(size) < np.where(~selected & (x > 0), 0.75, 0.1)
    group = pl.Series(np.where(is_b, "b", "a"))
    return pl.DataFrame(
        {
            "x": x,
            "job": np.array(["clerk", "driver", "nurse"])[job],
            "d": selected,
            "y": random.random(size) < 0.3 + 0.4 * selected,
            "pay": np.exp(random.normal(3 + 0.5 * selected, 0.3)).round(2),
            "w": random.uniform(0.5, 2, size),
            "true_group": group,
            "group": group.set(pl.Series(hidden), None),
        }
    )
