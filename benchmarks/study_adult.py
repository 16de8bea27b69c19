"""The cost of `fairgap compare` with its defaults on Adult, and how well its tasks divide.

The command runs here with one job. The times for more cores are then worked out from each task's
CPU time, so that other work on the machine does not enter them.
"""

import heapq
import resource
import tempfile
import time
from unittest.mock import patch

from benchmarks.common import print_table, shared_file
from fairgap.cli.app import run
from fairgap.verbs.compare.trial import Trial

IMPORT_SECONDS = time.process_time()
ROLES = "--target income --favorable >50K --sensitive sex --sensitive race"


def finishing_time(tasks: list[float], workers: int) -> float:
    """Each task in turn goes to the worker that is free first, once it has started up."""
    free = [IMPORT_SECONDS] * workers
    for seconds in tasks:
        heapq.heapreplace(free, free[0] + seconds)
    return max(free)


def main() -> None:
    tasks, untimed = [], Trial.run

    def timed(trial, data):
        start = time.process_time()
        records = untimed(trial, data)
        tasks.append(time.process_time() - start)
        return records

    table = str(shared_file("data/adult.csv.gz"))
    with tempfile.TemporaryDirectory() as empty, patch.object(Trial, "run", timed):
        run(["compare", table, *ROLES.split(), "--jobs", "1", "--cache", empty])
    total = time.process_time()
    serial, peak = total - sum(tasks), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"\n{len(tasks)} tasks, the longest {max(tasks):.1f} s; {serial:.1f} s outside them")
    print(f"{peak:.2f} GB at the peak\n")
    times = {1: total} | {cores: serial + finishing_time(tasks, cores) for cores in (2, 4, 8)}
    print_table(
        ["cores", "seconds", "speed-up"],
        ([cores, f"{seconds:.0f}", f"{total / seconds:.2f}"] for cores, seconds in times.items()),
    )


if __name__ == "__main__":
    main()
