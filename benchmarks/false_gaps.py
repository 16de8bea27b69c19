"""How often an adjusted gap is called clear where there is none, with awkward controls."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.common import print_table
from fairgap import OpenQuestions
from fairgap.analysis.conclusion import conclude
from fairgap.analysis.controls import ControlColumns, ControlOptions
from fairgap.analysis.explanation.blanks import explained
from fairgap.analysis.explanation.choices import choose_controls
from fairgap.analysis.explanation.explanation import Specification
from fairgap.analysis.groups.attributes import read_attributes
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.reading.settled import read_settled
from fairgap.core.threads import one_thread
from fairgap.verbs.explain.options import ExplainOptions

RUNS, ROWS, BLANK, UNKNOWN = 500, 2_000, 0.3, 0.3
SETTINGS = ("blank", "logarithm", "U with blanks", "codes", "does not apply")
# The effects of twelve codes, in no order.
CODES = np.array([0.2, -1.1, 1.3, 0.4, -0.6, 1.0, -1.4, 0.9, -0.2, 1.5, -0.9, 0.1])


def table(setting: str, role: str, unknown: float, seed: int, rows: int = ROWS) -> pl.DataFrame:
    """The groups differ in `x`, and the outcome follows `x` and `z` alone."""
    rng = np.random.default_rng(seed)
    member, z = rng.random(rows) < 0.4, rng.normal(size=rows)
    x, blank = rng.normal(-0.8 * member) + 0.3 * z, rng.random(rows) < BLANK
    merit = x
    if setting == "logarithm":
        x = np.exp(x)
    elif setting == "U with blanks":
        x = rng.normal(-0.3 * member, 1.3 - 0.5 * member)
        merit = 0.7 * x**2 - 1
    elif setting == "codes":
        x = (np.where(member[:, None], -CODES, CODES) + 2 * rng.gumbel(size=(rows, 12))).argmax(1)
        merit = CODES[x]
    elif setting == "does not apply":
        blank = rng.random(rows) < np.where(member, 0.4, 0.23)
        merit = np.where(blank, -1, x)
    if setting in ("blank", "U with blanks", "does not apply"):
        x = np.where(blank, np.nan, x)
    merit = merit + 0.5 * z
    if role == "score":
        outcome = merit + 0.7 * rng.normal(size=rows)
    else:
        outcome = 1 * (1.5 * merit + rng.logistic(size=rows) > 0)
    group = pl.Series(np.where(member, "B", "A")).set(pl.Series(rng.random(rows) < unknown), None)
    return pl.DataFrame({"y": outcome, "group": group, "x": x, "z": z}, nan_to_null=True)


@one_thread()
def statuses(frame: pl.DataFrame, role: str, seed: int, applies: bool = True) -> list[str]:
    """The conclusion by default, whether that took a question, and with a line and a flag."""
    keywords = {role: "y", "sensitive": "group=A", "control": "x,z", "seed": seed}
    options = ExplainOptions.from_keywords(keywords | {"higher_is_better": role == "score"})
    data = read_settled(frame, options, "explain", partial(Reading.read, seed=seed))
    attributes, measure = read_attributes(data, options.groups, seed), data.reported_measure

    def status(controls: ControlColumns) -> str:
        gaps = explained(Specification(attributes[0], measure, controls, 0.95), "gaps")
        return conclude([each.gap for each in gaps], "auto")[0].status

    choose = partial(choose_controls, data, attributes, measure, chance=options.chance)
    try:
        chosen, asked = choose(ControlOptions()), ""
    except OpenQuestions:
        answer = ControlOptions(blanks="impute") if applies else ControlOptions(not_applicable="x")
        chosen, asked = choose(answer), "asked"
    return [
        status(chosen),
        asked,
        status(ControlColumns(frame["x", "z"].cast(float).get_columns())),
    ]


def line(setting: str, role: str, unknown: float, runs: int = RUNS) -> list[str]:
    found = np.array([
        statuses(table(setting, role, unknown, seed), role, seed, setting != "does not apply")
        for seed in range(runs)
    ])  # fmt: skip
    default, _, straight = np.isin(found, ("worse", "better")).mean(axis=0)
    shares = default, np.mean(found[:, 0] == "depends_on_unknown"), np.mean(found[:, 1] == "asked")
    return [setting, role, f"{unknown:.0%}", *(f"{share:.1%}" for share in (*shares, straight))]


if __name__ == "__main__":
    header = ["control", "outcome", "unknown", "clear", "depends", "asked", "line and flag"]
    settings = [(each, 0) for each in SETTINGS] + [(each, UNKNOWN) for each in SETTINGS[:-1]]
    cases = [(each, role, unknown) for each, unknown in settings for role in ("decision", "score")]
    print_table(header, (line(*case) for case in cases))
