"""Large files. Each time is of a whole process by the clock, the best of runs taken in turns."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.common import run_python
from benchmarks.scale.__main__ import AUDIT


def plain_rows(rows: int = 10_000_000) -> str:
    table = _table(f"plain-{rows}.parquet")
    return _compared([*AUDIT.split(), table], ["-m", "benchmarks.scale.bare", table], runs=5)


def clusters(rows: int = 5_000_000) -> str:
    plain = [*AUDIT.split(), _table(f"holed-{rows}.parquet")]
    return _compared([*plain, "--cluster", "applicant"], plain, runs=3)


def _table(name: str) -> Path:
    path = Path(tempfile.gettempdir(), "fairgap-benchmarks", name)
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        unfinished = path.with_suffix(".part")
        run_python("-m", "benchmarks.scale.tables", unfinished)
        unfinished.rename(path)
    return path


def _compared(ours: Sequence[object], peer: Sequence[object], runs: int) -> str:
    turns = [(run_python(*ours)[0], run_python(*peer)[0]) for _ in range(runs)]
    seconds, peer_seconds = map(min, zip(*turns, strict=True))
    return f"{seconds / peer_seconds:.1f} times ({seconds:.2f} s against {peer_seconds:.2f} s)"


ROWS = {
    "Clusters, on five million rows with ten features that have blanks": clusters,
    "Ten million plain rows, against a bare count": plain_rows,
}
