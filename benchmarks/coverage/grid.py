"""The settings, and the runs of one."""

import zlib
from collections.abc import Iterator
from itertools import islice

import numpy as np

from benchmarks.coverage.hidden import Hidden
from benchmarks.coverage.populations import MECHANISMS, Sample
from benchmarks.coverage.proxied import Proxied
from benchmarks.coverage.scoring import Scores, true_contrasts

Setting = Hidden | Proxied

HIDDEN = [
    *(Hidden("simulated", mechanism, 0.1, 2, 1_000) for mechanism in MECHANISMS),
    *(Hidden("simulated", mechanism, 0.5, 4, 1_000) for mechanism in MECHANISMS),
    Hidden("simulated", "decision", 0.3, 2, 5_000),
    Hidden("simulated", "features", 0.3, 4, 3_000),
    Hidden("simulated", "features", 0.5, 2, 20_000),
    Hidden("survey", "features", 0.3, 2, 2_000),
    Hidden("survey", "decision", 0.5, 4, 2_000),
    Hidden("rare group", "decision", 0.3, 4, 1_000),
    *(Hidden("Adult", mechanism, 0.2, 2, 2_000) for mechanism in MECHANISMS),
    Hidden("Adult", "features", 0.5, 2, 5_000),
    *(Hidden("COMPAS", mechanism, 0.3, 4, 1_000) for mechanism in MECHANISMS),
]
PROXIED = [
    *(Proxied("simulated", cause, 2, 1_000) for cause in ("probabilities", "group", "both")),
    *(Proxied("simulated", cause, 4, 1_000) for cause in ("probabilities", "group")),
    Proxied("simulated", "group", 2, 20_000),
    Proxied("Adult", "both", 2, 2_000),
    Proxied("COMPAS", "both", 2, 2_000),
]


def samples(setting: Setting, runs: int) -> Iterator[Sample]:
    """Each setting has its own seed, so that it gives the same figures when run alone."""
    return islice(setting.samples(np.random.default_rng(zlib.crc32(repr(setting).encode()))), runs)


def simulate(setting: Setting, runs: int) -> dict[str, Scores]:
    truth = true_contrasts(setting.population.true_rates())
    answers = [setting.answers(sample) for sample in samples(setting, runs)]
    return {method: Scores.of([run[method] for run in answers], truth) for method in answers[0]}
