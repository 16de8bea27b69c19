"""The time and memory of `fairgap audit` on large files: python -m benchmarks.scale [FOLDER]

Every figure is of a whole process, with its start. The tables take 4 GB of disk; those in FOLDER
are kept for the next run.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.common import print_table, run_python

AUDIT = "-m fairgap audit --decision approved --sensitive race=White --sensitive sex=Male"
# The file, further flags, whether the bare count runs too, and the runs of which the best counts.
CASES = [
    ("plain-10000000.parquet", "", True, 3),
    ("plain-10000000.csv", "", True, 3),
    ("plain-100000000.parquet", "", True, 1),
    ("unknown-10000000.parquet", "", False, 2),
    ("5groups-100000.parquet", "", False, 3),
    ("5hidden-100000.parquet", "", False, 3),
    ("50groups-100000.parquet", "", False, 3),
    ("50hidden-100000.parquet", "", False, 3),
    ("wide-10000.parquet", "", False, 1),
    ("wide-40000.parquet", "", False, 1),
    ("wide-160000.parquet", "", False, 1),
]


def measure(path: Path, flags: str, with_bare: bool, runs: int) -> list[str]:
    if not path.exists():
        run_python("-m", "benchmarks.scale.tables", path)
    seconds, peak = min(run_python(*AUDIT.split(), path, *flags.split()) for _ in range(runs))
    against = ["", ""]
    if with_bare:
        bare = min(run_python("-m", "benchmarks.scale.bare", path)[0] for _ in range(runs))
        against = [f"{bare:.1f}", f"{seconds / bare:.2f}"]
    return [f"{path.name} {flags}".strip(), f"{seconds:.1f}", f"{peak:.2f}", *against]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        print_table(
            ["table", "seconds", "peak GB", "bare count (s)", "times the bare count"],
            (measure(folder / name, *settings) for name, *settings in CASES),
        )


if __name__ == "__main__":
    main()
