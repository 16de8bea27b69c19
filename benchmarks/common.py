"""What the benchmarks share. Run each from the repository's root: `python -m benchmarks.NAME`."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path


def shared_file(name: str) -> Path:
    """A file such as 'data/adult.csv.gz' in the folder that FAIRGAP_SHARED names."""
    path = Path(os.environ.get("FAIRGAP_SHARED", "../shared"), name)
    if not path.exists():
        sys.exit(f"{path} is missing: set FAIRGAP_SHARED to the folder of real tables.")
    return path


def best_time(
    work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The fewest seconds that `work` took."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, ready for the docs."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
