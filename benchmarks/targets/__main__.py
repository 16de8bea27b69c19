"""Every speed target, each beside its peer in one run. Words pick the rows that hold one of them.

uv run python -m benchmarks.targets [WORD ...]
"""

import sys

from benchmarks.targets import files, in_memory, regressions, small

for module in (in_memory, files, small, regressions):
    for words, measure in module.ROWS.items():
        if not sys.argv[1:] or any(word in words for word in sys.argv[1:]):
            print(f"| {words} | {measure()} |", flush=True)
