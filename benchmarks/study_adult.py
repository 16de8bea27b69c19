"""The cost of `fairgap compare` with its defaults, on Adult. Other flags are passed on."""

import resource
import subprocess
import sys
import tempfile
import time

from benchmarks.common import print_table, shared_file


def main() -> None:
    roles = [
        "--target",
        "income",
        "--favorable",
        ">50K",
        "--sensitive",
        "sex",
        "--sensitive",
        "race",
    ]
    command = [sys.executable, "-m", "fairgap", "compare", shared_file("data/adult.csv.gz"), *roles]
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as empty:
        subprocess.run([*command, "--cache", empty, *sys.argv[1:]], check=True)
    wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    figures = [f"{used.ru_utime + used.ru_stime:.0f}", f"{wall:.0f}", f"{used.ru_maxrss / 1e6:.2f}"]
    print()
    print_table(["CPU seconds", "wall seconds", "largest process, GB"], [figures])


if __name__ == "__main__":
    main()
