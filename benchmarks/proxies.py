"""The proxy methods on people simulated from the census's surnames and the CFPB's ZIP areas.

python -m benchmarks.proxies [voters] [coverage] [failures] [verdicts]
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit

import fairgap
from benchmarks.common import print_table, shared_file
from fairgap.measures.definitions import MEASURES
from fairgap.measures.membership import Membership
from fairgap.measures.tally import Tally
from fairgap.membership.likelihood import FittedMembership
from fairgap.verbs.proxy.areas import read_areas
from fairgap.verbs.proxy.census import read_surnames

SURNAMES, AREAS = "data/census-surnames-2010.csv.gz", "data/cfpb-zip-2020.csv.gz"
GROUPS = ("white", "black", "api", "aian", "2prace", "hispanic")
WHITE, BLACK, API, HISPANIC = 0, 1, 2, 5
METHODS = ("proxy", "proxy_linear", "proxy_likelihood")
# Each group's log-odds of approval, less that of White people.
EFFECTS = np.array([0, -0.6, 0.1, -0.5, -0.2, -0.4])
POPULATION = 1_000_000
RUNS = 400


@dataclass(frozen=True)
class People:
    group: np.ndarray
    by_name: np.ndarray
    area: np.ndarray
    by_name_and_area: np.ndarray
    # The share of Black and Hispanic people in the person's area.
    segregation: np.ndarray


@cache
def people() -> People:
    """Groups and surnames as in the census, and 400 of the country's ZIP areas."""
    random = np.random.default_rng(0)
    groups, names = read_surnames(str(shared_file(SURNAMES)))
    sizes = names.people.sum(axis=1)
    name = random.choice(len(sizes), POPULATION, p=sizes / sizes.sum())
    by_name = names.people[name] / sizes[name, None]
    group = random.multinomial(1, by_name).argmax(axis=1)
    everywhere = read_areas(str(shared_file(AREAS)), "zip", groups, names)[0].people
    towns = np.flatnonzero(everywhere.sum(axis=1) > 5_000)
    given_group = everywhere[random.choice(towns, 400, replace=False)]
    given_group /= given_group.sum(axis=0)
    area = np.zeros(POPULATION, int)
    for at, chances in enumerate(given_group.T):
        area[group == at] = random.choice(len(chances), np.sum(group == at), p=chances)
    joint, mix = by_name * given_group[area], given_group * names.population
    segregation = mix[:, [BLACK, HISPANIC]].sum(axis=1) / mix.sum(axis=1)
    return People(group, by_name, area, joint / joint.sum(axis=1)[:, None], segregation[area])


@dataclass(frozen=True)
class Scene:
    label: str
    rows: int = 5_000
    measure: str = "selection_rate"
    # Whether areas went into the probabilities, and whether the audit is told of them.
    with_areas: bool = False
    told_areas: bool = False
    # How much the outcome follows the group, the area's make-up, and how Black the name sounds.
    by_group: float = 1
    by_area: float = 0
    by_name: float = 0
    sampling: str = ""
    in_slice: bool = False
    # The odds by which the audited people are more often Black than the census says.
    excess: float = 1


COVERAGE = (
    Scene("decision"),
    Scene("decision, 1,000 rows", rows=1_000),
    Scene("decision, no gap", by_group=0),
    Scene("decision, three times the gap", by_group=3),
    Scene("skewed score", measure="mean_score"),
    Scene("weights", sampling="weights"),
    Scene("clusters of three", sampling="clusters"),
    Scene("a slice that differs by group", in_slice=True),
    Scene("areas", with_areas=True),
    Scene("areas, `--area`", with_areas=True, told_areas=True),
    Scene("areas that sway decisions, `--area`", with_areas=True, told_areas=True, by_area=-1),
)
FAILURES = (
    Scene("the group alone", rows=10_000),
    Scene("the name alone", rows=10_000, by_group=0, by_name=-1),
    Scene("the group and the name", rows=10_000, by_name=-0.5),
    Scene("the group and the area, without `--area`", rows=10_000, with_areas=True, by_area=-1),
    Scene("the same, with `--area`", rows=10_000, with_areas=True, told_areas=True, by_area=-1),
    Scene("the group; twice the census's odds of being Black", rows=10_000, excess=2),
)


class World:
    """A population with its outcomes, from which the runs are drawn."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.random, everyone = (
            scene,
            np.random.default_rng(list(scene.label.encode())),
            people(),
        )
        self.group, self.area = everyone.group, everyone.area
        self.chances = everyone.by_name_and_area if scene.with_areas else everyone.by_name
        self.inside = self.random.random(POPULATION) < np.where(self.group == BLACK, 0.6, 0.3)
        merit = scene.by_group * EFFECTS[self.group] + scene.by_area * everyone.segregation
        merit += scene.by_name * everyone.by_name[:, BLACK] + 0.5 * scene.in_slice * self.inside
        if scene.measure == "selection_rate":
            self.outcome = 1.0 * (self.random.random(POPULATION) < expit(0.8 + merit))
        else:
            self.outcome = np.exp(0.4 * merit + 0.6 * self.random.normal(size=POPULATION))
        drawn = np.where(self.group == BLACK, scene.excess, 1.0)
        # Weights undo a sampling that favours the rejected.
        self.weight = 1 + 2 * self.outcome if scene.sampling == "weights" else np.ones(POPULATION)
        self.cumulative = np.cumsum(drawn / self.weight)

    def true_gap(self, group: int) -> float:
        counted = self.inside | (not self.scene.in_slice)
        rates = [self.outcome[counted & (self.group == at)].mean() for at in (group, WHITE)]
        return rates[0] - rates[1]

    def memberships(self) -> list[Membership]:
        scene, copies = self.scene, 3 if self.scene.sampling == "clusters" else 1
        picks = self.random.random(scene.rows // copies) * self.cumulative[-1]
        rows = np.repeat(np.searchsorted(self.cumulative, picks), copies)
        role = "decision" if scene.measure == "selection_rate" else "score"
        cluster = np.arange(len(rows)) // copies if copies > 1 else None
        tally = Tally.of_rows(
            **{role: self.outcome[rows]}, weight=self.weight[rows], cluster=cluster
        )
        weighted = Membership.of("proxy", GROUPS, WHITE, tally, self.chances[rows], "race")
        fitted = FittedMembership.beside(weighted, self.area[rows] if scene.told_areas else None)
        methods = [weighted, replace(weighted, method="proxy_linear"), fitted]
        cells = np.flatnonzero(self.inside[rows])
        return [method.take(cells) for method in methods] if scene.in_slice else methods

    def errors(self, runs: int) -> np.ndarray:
        """Runs × methods × (estimate, low, high) × groups, less the truth."""
        found = []
        for _ in range(runs):
            compared = [each.compare(MEASURES[self.scene.measure]) for each in self.memberships()]
            gaps = [comparison.contrasts["difference"] for comparison in compared]
            found.append([(gap.estimate, gap.low, gap.high) for gap in gaps])
        return np.array(found)[..., :-1] - [self.true_gap(at) for at in range(len(GROUPS))]


def covered(errors: np.ndarray) -> str:
    """The share of the intervals that hold the truth, from runs × (estimate, low, high)."""
    given = errors[~np.isnan(errors[:, 0])]
    if not len(given):
        return "unidentified"
    share = f"{100 * np.mean((given[:, 1] <= 0) & (given[:, 2] >= 0)):.1f}"
    return share if len(given) == len(errors) else f"{share} of {len(given)}"


def coverage() -> Iterator[list[object]]:
    yield [
        "case",
        "true gap",
        "bias",
        "width",
        "Black",
        "Hispanic",
        "Asian",
        "proxy_linear",
        "proxy",
    ]
    for scene in COVERAGE:
        world = World(scene)
        errors = world.errors(RUNS)
        fitted = errors[:, 2]
        estimate, low, high = 100 * np.nanmean(fitted[..., BLACK], axis=0)
        figures = f"{100 * world.true_gap(BLACK):+.1f}", f"{estimate:+.1f}", f"{high - low:.1f}"
        by_group = [covered(fitted[..., group]) for group in (BLACK, HISPANIC, API)]
        yield [
            scene.label,
            *figures,
            *by_group,
            *(covered(errors[:, at, :, BLACK]) for at in (1, 0)),
        ]


def failures() -> Iterator[list[object]]:
    yield ["the decision follows", "true gap", *METHODS, "their range"]
    for scene in FAILURES:
        world = World(scene)
        errors = world.errors(RUNS // 4)[..., BLACK]
        each = [
            f"{100 * errors[:, at, 0].mean():+.1f} ({covered(errors[:, at])})" for at in range(3)
        ]
        ends = [errors[:, 0, 0], errors[:, :, 1].min(axis=1), errors[:, :, 2].max(axis=1)]
        spanned = covered(np.column_stack(ends))
        yield [scene.label, f"{100 * world.true_gap(BLACK):+.1f}", *each, f"({spanned})"]


def verdicts() -> Iterator[list[object]]:
    """Black people are approved at 0.7 times the rate of everyone else."""
    yield ["rows", "pass", "undecided", "fail", "passes by `proxy` alone"]
    everyone, random = people(), np.random.default_rng(2)
    for size in (2_000, 20_000):
        found, shrunken = [], 0
        for _ in range(200):
            rows = random.integers(POPULATION, size=size)
            approved = random.random(size) < np.where(everyone.group[rows] == BLACK, 0.49, 0.7)
            table = pl.DataFrame({"p": everyone.by_name[rows, BLACK], "approved": approved})
            result = fairgap.audit(
                table, decision="approved", proxy="black=p", require="selection_rate.ratio>=0.8"
            )
            found.append(result.verdict)
            ratios = result.comparisons.filter(group="black", contrast="ratio", method="proxy")
            shrunken += ratios["low"][0] >= 0.8
        yield [f"{size:,}", *map(found.count, ("pass", "undecided", "fail")), shrunken]


def voters() -> Iterator[list[object]]:
    yield ["probabilities from", *METHODS, "unidentified"]
    table = shared_file("data/birdie-pseudo-voters.csv")
    areas = {"area": "zip", "areas": shared_file(AREAS)}
    for label, made, told in (
        ("surnames", {}, {}),
        ("surnames and ZIP areas", areas, {}),
        ("the same, with `--area`", areas, {"area": "zip"}),
    ):
        added = fairgap.proxy(table, surname="last_name", surnames=shared_file(SURNAMES), **made)
        result = fairgap.audit(
            added.table, decision="turnout", proxy=added.columns, features="", **told
        )
        gaps = result.comparisons.filter(pl.col("by").is_null(), contrast="difference")
        black = gaps.filter(group="black").select(pl.col("estimate", "low", "high") * 100)
        figures = ["{:+.1f} ({:+.1f} to {:+.1f})".format(*gap) for gap in black.rows()]
        yield [label, *figures, ", ".join(gaps.filter(pl.col("estimate").is_null())["group"])]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (voters, coverage, failures, verdicts)}
    for name in sys.argv[1:] or parts:
        rows = parts[name]()
        print_table([str(title) for title in next(rows)], rows)
        print()
