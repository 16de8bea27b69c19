"""Coverage of `known`, `robust` and the bounds when some rows' groups are hidden."""

from dataclasses import dataclass

import numpy as np

from benchmarks.coverage.populations import Population, population
from benchmarks.coverage.scoring import Scores, scored, true_contrasts
from fairgap.measures.bounds import PartlyKnown
from fairgap.measures.definitions import CONTRASTS, MEASURES
from fairgap.measures.rates import estimate_rates
from fairgap.measures.tally import Tally, known_membership
from fairgap.membership.robust import estimate_groups

SELECTION = MEASURES["selection_rate"]
# The mechanisms under which each method's assumption holds. The bounds make none.
HOLDS = {"known": ("random", "group"), "robust": ("random", "features", "decision")}


@dataclass(frozen=True)
class Setting:
    source: str
    mechanism: str
    share: float
    groups: int
    rows: int

    def holds(self, method: str) -> bool:
        return method not in HOLDS or self.mechanism in HOLDS[method]


def simulate(setting: Setting, runs: int, random: np.random.Generator) -> dict[str, Scores]:
    people = population(setting.source, setting.groups)
    chance = people.chance_of_hiding(setting.mechanism, setting.share)
    truth = true_contrasts(people.true_rates())
    results = [_run(people, chance, setting.rows, truth, random) for _ in range(runs)]
    return {method: Scores.of([run[method] for run in results]) for method in results[0]}


def _run(
    people: Population,
    chance: np.ndarray,
    rows: int,
    truth: np.ndarray,
    random: np.random.Generator,
) -> dict[str, np.ndarray]:
    size, groups = people.cluster_rows, people.groups
    first = size * random.integers(len(chance) // size, size=rows // size)
    drawn = (first[:, None] + np.arange(size)).ravel()
    hidden = random.random(len(first)).repeat(size) < chance[drawn]
    codes, decision = np.where(hidden, -1, people.codes[drawn]), people.decision[drawn]
    design = {
        "weight": None if people.weight is None else people.weight[drawn],
        "cluster": np.arange(len(drawn)) // size if size > 1 else None,
    }
    tally = Tally.of_rows(decision=decision, **design)
    names = list(map(str, range(groups)))
    robust = estimate_groups(
        people.features[drawn], {"decision": decision}, codes, names, attribute="group", **design
    )
    memberships = {"known": known_membership(codes, groups), "robust": robust.membership}
    results = {
        method: scored(estimate_rates(tally, membership, SELECTION), truth)
        for method, membership in memberships.items()
    }
    return results | {"bounds": _bounds(PartlyKnown(tally, codes, groups), truth)}


def _bounds(table: PartlyKnown, truth: np.ndarray) -> np.ndarray:
    found = [
        [table.bounds(SELECTION, contrast, [group], [0]) for group in range(1, table.groups)]
        for contrast in CONTRASTS
    ]
    low, high = (
        np.array([[getattr(each, end) for each in row] for row in found]) for end in ("low", "high")
    )
    return np.array([np.full_like(low, np.nan), low - truth, high - truth])
