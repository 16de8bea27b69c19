"""A table that is read late is the one that the call would have given."""

import copy
import gc
import pickle
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fairgap import InputError, audit
from fairgap.core.records import Records
from fairgap.table.formats import opening
from fairgap.verbs.audit import run
from fairgap.verbs.audit.options import AuditOptions

ROLES = {"decision": "hired", "sensitive": "sex=M"}


def columns(rows=600):
    random = np.random.default_rng(0)
    sex, years = random.choice(["M", "F"], rows), random.normal(9, 2, rows)
    years += 2 * (sex == "M")
    return {
        "sex": sex,
        "hired": 1 * (years + random.normal(0, 3, rows) > 10),
        "years": years,
        "test": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
    }


def at_once(table, **keywords):
    return run.prepare_audit(table, AuditOptions.from_keywords(ROLES | keywords))().to_dict()


def test_a_table_is_computed_once_when_read_and_on_one_thread(monkeypatch):
    threads, profile = [], run.profile

    def watched(*arguments):
        pools = threadpool_info()
        threads.append(max(pool["num_threads"] for pool in pools if pool["user_api"] == "blas"))
        return profile(*arguments)

    monkeypatch.setattr(run, "profile", watched)
    result = audit(columns(), **ROLES)
    assert isinstance(result.rates, Records)
    assert result.rates is result.rates
    assert not threads
    with threadpool_limits(2):
        assert result.missingness.mcar_test
        assert result.findings
    assert threads == [1]


@pytest.mark.parametrize(
    "again",
    [copy.copy, replace, lambda r: pickle.loads(pickle.dumps(r)), lambda r: type(r)(**vars(r))],
)
def test_a_copy_of_an_unread_result_is_whole(again):
    assert again(audit(columns(), **ROLES)).to_dict() == at_once(columns())


@pytest.mark.parametrize("kind", [pl.DataFrame, lambda cells: pd.DataFrame(cells, copy=False)])
@pytest.mark.parametrize("more", [{}, {"features": []}, {"score": "years"}, {"consistency": True}])
def test_a_frame_may_change_and_is_not_kept(kind, more):
    cells = columns()
    expected, result = at_once(kind(columns()), **more), audit(kind(cells), **ROLES, **more)
    for name in ("hired", "years", "test"):
        cells[name][:] = 0
    kept = [weakref.ref(values) for values in cells.values()]
    del cells
    gc.collect()
    assert not any(values() is not None for values in kept)
    assert result.to_dict() == expected


@pytest.mark.parametrize("ending", ["csv", "parquet", "ipc"])
def test_a_file_may_be_deleted(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(opening, "SMALL", 0)
    path = tmp_path / f"people.{ending.replace('ipc', 'arrow')}"
    frame = pl.DataFrame(columns()).with_columns(since=pl.lit("01/02/2020"))
    getattr(frame, f"write_{ending}")(path)
    expected, result = at_once(path, where="years>5"), audit(path, **ROLES, where="years>5")
    path.write_bytes(b"")
    path.unlink()
    assert result.to_dict() == expected


def test_the_call_itself_refuses():
    with pytest.raises(InputError, match="consistency"):
        audit({"sex": list("MFMF"), "hired": [1, 0, 0, 1]}, **ROLES, consistency=True)
