"""One result, however the tasks are run and however often the run is interrupted."""

import json
import os
import signal
import socket
import sys
import threading
from multiprocessing import forkserver
from types import SimpleNamespace

import polars as pl
import pytest
from sklearn.impute import SimpleImputer

from fairgap import InputError
from fairgap.verbs.compare import runner
from fairgap.verbs.compare.trial import Trial

GRID = {
    "treatments": "listwise,chained",
    "models": "logistic,boosting",
    "subsets": None,
    "inspect": None,
    "splits": 4,
}


@pytest.fixture(scope="module")
def alone(study, applicants, tmp_path_factory):
    return study(applicants(), jobs=1, cache=tmp_path_factory.mktemp("alone"), **GRID).to_dict()


@pytest.fixture
def runs(monkeypatch):
    """The splits of the trials that really run. A None in the list interrupts the third."""
    splits, run = [], Trial.run

    def watched(trial, data):
        if splits[:1] == [None] and len(splits) == 3:
            raise KeyboardInterrupt
        splits.append(trial.split)
        return run(trial, data)

    monkeypatch.setattr(Trial, "run", watched)
    return splits


@pytest.mark.slow
def test_several_jobs_give_the_same_result(study, applicants, alone):
    assert study(applicants(), jobs=2, **GRID).to_dict() == alone


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_result(study, applicants, alone, cache_home):
    distributed = pytest.importorskip("distributed")
    # Workers that fork from one server import the libraries once between them.
    forkserver.set_forkserver_preload(["distributed", "fairgap.verbs.compare.run"])
    forkserver.ensure_running()
    settings = {"multiprocessing-method": "forkserver", "profile.enabled": False}
    with (
        pytest.importorskip("dask").config.set(
            {f"distributed.worker.{name}": value for name, value in settings.items()}
        ),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=cache_home.parent / "dask",
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        pids, finished, done_at_death = client.run(os.getpid), threading.Event(), []

        def kill_a_busy_worker():
            while not (done_at_death or finished.wait(0.02)):
                if not (done := len(list(cache_home.glob("*.task")))):
                    continue
                if busy := [address for address, tasks in client.processing().items() if tasks]:
                    os.kill(pids[busy[0]], signal.SIGKILL)
                    done_at_death.append(done)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        try:
            result = study(applicants(), scheduler=cluster.scheduler_address, **GRID)
        finally:
            finished.set()
            killer.join()
    assert 0 < done_at_death[0] < 8
    assert result.to_dict() == alone


def test_a_cluster_with_other_versions_is_refused():
    client = SimpleNamespace(run=lambda *_, **__: {"worker": "0.0.1"})
    with pytest.raises(InputError, match="Some workers do not have fairgap"):
        runner._check_versions(client)


def test_a_scheduler_that_does_not_answer_is_named(study, applicants, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(runner, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at '{address}'"):
            study(applicants(), scheduler=address)


def test_without_dask_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"fairgap\[dask\]"), runner.connect("anywhere"):
        pass


def test_an_interrupted_study_resumes_and_leaves_nothing_behind(
    study, applicants, runs, cache_home, tmp_path, monkeypatch
):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    expected = study(applicants(), splits=5).to_dict()
    runs[:] = [None]
    with pytest.raises(KeyboardInterrupt):
        study(applicants(), splits=5)
    runs.clear()
    assert study(applicants(), splits=5).to_dict() == expected
    assert runs == [2, 3, 4]
    assert not [*cache_home.iterdir(), *(tmp_path / "work").iterdir()]


def test_damaged_entries_are_computed_again(study, applicants, runs, tmp_path):
    expected = study(applicants(), splits=5, cache=tmp_path).to_dict()
    cut, changed, emptied, swapped, intact = tmp_path.glob("*.task")
    assert json.loads(intact.read_text().partition("\n")[2])[0]["model"] == "tree"
    cut.write_bytes(cut.read_bytes()[:-9])
    changed.write_bytes(changed.read_bytes().replace(b'"rows": [', b'"rows": [1'))
    emptied.write_bytes(b"")
    swapped.write_bytes(intact.read_bytes())
    runs.clear()
    assert study(applicants(), splits=5, cache=tmp_path).to_dict() == expected
    assert len(runs) == 4


@pytest.mark.slow
def test_the_cache_is_keyed_on_data_and_settings(study, applicants, runs, tmp_path):
    table = applicants()

    def computed(table, **keywords):
        runs.clear()
        study(table, cache=tmp_path, **{"splits": 2} | keywords)
        return len(runs)

    assert [computed(table), computed(table), computed(table, splits=3)] == [2, 0, 1]
    one_cell = table.with_columns(skill=pl.col("skill") + (pl.int_range(600) == 7) * 1e-9)
    assert computed(one_cell) == computed(table, seed=1) == computed(table, encode="integer") == 2
    assert computed(table, sensitive="group=b") == computed(table, favorable=0) == 2
    for strategy, expected in [("mean", 2), ("median", 2), ("mean", 0)]:
        assert computed(table, treatments=SimpleImputer(strategy=strategy)) == expected


def test_a_cache_that_cannot_be_written_does_not_stop_the_study(study, applicants, cache_home):
    cache_home.parent.write_text("a file, where the folder should be")
    with pytest.warns(UserWarning, match="could not resume"):
        assert len(study(applicants()).cells) == 1
    with pytest.raises(InputError, match="`cache` cannot use"):
        study(applicants(), cache=cache_home)
