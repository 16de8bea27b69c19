import gc
import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from fairgap.cli.app import run

os.environ["FAIRGAP_DEBUG"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:
    # Every core already has a worker, and further threads would only wait for each other.
    pools = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"
    os.environ |= dict.fromkeys(pools, "1")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("FAIRGAP_FUZZ", "40")),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The libraries are loaded by now, and need not be searched for garbage again and again."""
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    """The folder with `data/` (real tables) and `reference/` (values computed by R)."""
    folder = os.environ.get("FAIRGAP_SHARED")
    if not folder or not Path(folder, "data").is_dir():
        pytest.skip("FAIRGAP_SHARED does not name the folder of real tables")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def r_values(shared):
    return json.loads((shared / "reference" / "r_values.json").read_text())


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refusal(self):
        """The one line that bad input must get."""
        assert self.status == 2
        assert len(self.err.splitlines()) == 1, self.err
        return self.err


@pytest.fixture
def cli(capsys):
    """Run the command in this process."""

    def invoke(*arguments):
        status = run([str(argument) for argument in arguments])
        return Run(status, *capsys.readouterr())

    return invoke
