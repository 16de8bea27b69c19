"""What is too large to compute is bad input, and no fault."""

import numpy as np
import polars as pl
import pytest


@pytest.fixture
def explain(cli, tmp_path):
    def run(largest):
        values = np.append([largest, largest], np.arange(78.0) % 9)
        rows = {"g": ["A", "B"] * 40, "tenure": values, "y": [0, 1, 1, 0, 1] * 16}
        pl.DataFrame(rows).write_csv(tmp_path / "t.csv")
        roles = "--decision y --sensitive g --control tenure --as-is tenure"
        return cli("explain", tmp_path / "t.csv", *roles.split())

    return run


@pytest.mark.parametrize("largest", [1e200, -1e308])
def test_an_extreme_control_is_named(explain, largest):
    run = explain(largest)
    assert run.status == 2 and "tenure" in run.err and f"{largest:g}" in run.err


def test_running_out_of_memory_is_told(explain, monkeypatch):
    def fail(*arguments):
        raise MemoryError

    monkeypatch.setattr("fairgap.regression.controls.Control.of", fail)
    run = explain(9)
    assert run.status == 2 and "memory" in run.err
