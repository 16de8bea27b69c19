"""Whatever the table and the flags, a verb gives a result or one line, and never a fault."""

import json
import os
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

RUNS = int(os.environ.get("FAIRGAP_FUZZ", "0")) // 100 or 3
OUTCOMES = [
    "--decision d",
    "--decision d --unfavorable 1",
    "--score s",
    "--score s --lower-is-better",
]
GROUPS = ["--sensitive g", "--sensitive g=a", "--proxy a=p", "--sensitive g --sensitive h"]
READING = ["--categorical n", "--missing n=1", "--label g=team"]
PEOPLE = [
    *READING,
    *("--weight w", "--cluster c", "--count n", "--where x>=0", "--min-group 5", "--intersect"),
    *("--proxy b=q", "--measure median_score", "--method robust", "--features x"),
]
LIMITS = ["--require selection_rate.ratio>=0.8", "--require mean_score.difference<=1"]
CONTROLS = ["--control x", "--control x,t,day", "--control n"]
WAYS = ["--blanks impute", "--blanks drop", "--linear x", "--not-applicable x"]
# For each verb: lists of which it gets one each, and last a list of which it gets a few.
VERBS = {
    "audit": [
        [*OUTCOMES, "--stage d --stage y", "--decision d --truth y --score s"],
        GROUPS,
        [*PEOPLE, *LIMITS, *CONTROLS, "--by t", "--each", "--explain all", "--preset ll144"],
    ],
    "explain": [
        OUTCOMES,
        GROUPS,
        CONTROLS,
        [*PEOPLE, "--log", "--by t", *WAYS, "--pairs out.csv", "--shift x"],
    ],
    "pay": [
        ["--pay s", "--pay w --bonus x"],
        GROUPS,
        ["--control x --raises out.csv", "--control t,day", "--by t"],
        [*PEOPLE, *WAYS, "--by t", "--budget 1"],
    ],
    "scan": [OUTCOMES, GROUPS, [*PEOPLE, "--depth 1"]],
    "monitor": [
        OUTCOMES,
        GROUPS,
        ["--date day", "--date day --every quarter", "--date day --every year"],
        [*PEOPLE, *LIMITS, *CONTROLS],
    ],
    "alternatives": [
        ["--score s --truth y", "--score s --score x --truth y"],
        GROUPS,
        ["--rate 0.4", "--cutoff 1"],
        [*PEOPLE, *LIMITS[:1], "--lower-is-better", "--require auc.change>=0", "--margin 0.1"],
    ],
    "fit": [
        ["--target d --out m.fairgap --sensitive g"],
        ["--estimator logistic --group-estimator logistic"],
        [
            *(*READING, "--ratio 0.8", "--rate 0.4", "--score s", "--increasing x", "--odds 2"),
            *("--constraint equalized_odds", "--min-group 9", "--group-input true", "--weight w"),
            *("--cluster c", "--method hinge", "--cost-ratio 3"),
        ],
    ],
    "impute": [
        ["--out out.csv"],
        [*READING, "--cluster c", "--sensitive g", "--draws 2", "--shift x=1", "--derive p=1-q"],
    ],
    "compare": [
        ["--target d --sensitive g --splits 2 --jobs 1 --models tree"],
        ["--treatments listwise,simple", "--treatments weighted,chained"],
        [*READING, "--cluster c", "--drop x,t", "--ampute group"],
    ],
}


def random_table(random):
    """Small or tiny, with columns that may be constant, lopsided or mostly blank."""
    rows = random.choice([3, 12, 80, 400], p=[0.1, 0.2, 0.3, 0.4])

    def drawn(values):
        return random.choice(
            values, rows, p=random.dirichlet([random.choice([0.3, 9, 9])] * len(values))
        )

    p = random.random(rows).round(2)
    table = {
        "d": drawn([0, 1]),
        "y": drawn([0, 1]),
        "s": drawn(random.normal(2, 1, random.choice([2, 50])).round(2)),
        "x": random.normal(size=rows).round(1),
        "g": drawn(["a", "b", "c"]),
        "h": drawn(["u", "v"]),
        "t": drawn(["k", "l", "m"]),
        "c": drawn(np.arange(random.choice([2, 40]))),
        "day": np.datetime64("2024-01-01") + random.integers(random.choice([1, 500]), size=rows),
    }
    blanks = {name: random.choice([0, 0.2, 0.9, 1], p=[0.6, 0.36, 0.03, 0.01]) for name in table}
    holed = pl.DataFrame(table).with_columns(
        pl.when(pl.Series(random.random(rows) >= share)).then(name)
        for name, share in blanks.items()
    )
    return holed.with_columns(w=drawn([0, 0.5, 2]), n=drawn([1, 2, 5]), p=p, q=(1 - p).round(2))


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(RUNS))
@pytest.mark.parametrize("verb", VERBS)
def test_a_random_command_ends_well(cli, tmp_path, monkeypatch, verb, seed):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    random = np.random.default_rng([seed, list(VERBS).index(verb)])
    random_table(random).write_csv("t.csv")
    *needed, optional = VERBS[verb]
    flags = [*map(random.choice, needed), *random.choice(optional, random.integers(4), False)]
    outputs = "--json out.json " + random.choice(["--html out.html", "--xlsx out.xlsx", "--full"])
    command = " ".join([verb, "t.csv", *flags, outputs])
    run = cli(*command.split())
    assert run.status in (0, 1, 2, 3), f"{command}\n{run.err}"
    # Whatever was asked, its first answers must be enough.
    if answers := re.findall(r"(?m)^\d+\. .*\n.*\n {7}(.*)", run.err):
        assert [path.name for path in tmp_path.glob("out.*")] == []
        run = cli(*command.split(), *shlex.split(" ".join(answers)))
        assert run.status in (0, 1, 2, 3), f"{command} {answers}\n{run.err}"
    if run.status == 2:
        run.refusal()
        assert [path.name for path in tmp_path.glob("out.*")] == []
        return
    assert json.loads(Path("out.json").read_text())["findings"] is not None
    if verb == "fit":
        assert cli("predict", "m.fairgap", "t.csv", "--reasons=2", "--out=-").status in (0, 2)
