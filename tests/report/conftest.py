"""Small results of every kind, and a real browser to read their reports in."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import polars as pl
import pytest

import fairgap
from tests.report.browsers import chromium_page, firefox_page

SCRIPT = "<script>document.title='run'</script>"
AWKWARD = [
    SCRIPT,
    "$x^$",
    '"><img src=x> {{ 7*7 }} &amp;',
    "少数民族自治州の応募者グループ",
    "مجموعة الأقلية",
    "Native Hawaiian or Other Pacific Islander, alone or with another race, born abroad",
    "W" * 90,
]
SCRIPTS = [
    "יהודי-ערבי",
    "ערבי-יהודי",
    "فارسی\u200cزبان",
    "ผู้สมัครชาวไทยเชื้อสายจีนในภาคเหนือ",
    "한국계 지원자",
]
_TABLES = """() => Object.fromEntries([...document.querySelectorAll('article')].map(article => [
    article.dataset.name,
    [...article.querySelectorAll('tr')].map(row => [...row.cells].map(cell => [
        (cell.querySelector('span') ?? cell).textContent.replaceAll('−', '-'),
        cell.querySelector('small')?.textContent.replaceAll('−', '-') ?? '',
    ])),
]))"""


def _blanked(values, where):
    return pl.Series(values).scatter(np.flatnonzero(where), None)


@cache
def applicants(rows=900):
    random = np.random.default_rng(0)
    sex = random.choice(["Male", "Female"], rows, p=[0.6, 0.4])
    race = random.choice(["White", "Black", SCRIPT, "$x^$"], rows, p=[0.55, 0.3, 0.135, 0.015])
    skill = random.normal(size=rows)
    score = skill + 0.8 * (sex == "Male") + random.normal(size=rows)
    return pl.DataFrame(
        {
            "name": _blanked([f"Person-{at}" for at in range(rows)], np.arange(rows) < 20),
            "skill": _blanked(skill.round(2), random.random(rows) < 0.1 + 0.1 * (sex == "Female")),
            "years $x^$": _blanked(random.integers(0, 20, rows), random.random(rows) < 0.1),
            "job": random.choice(["clerk", "driver", "<b>chef</b>"], rows),
            "sex": _blanked(sex, random.random(rows) < 0.15),
            "race": race,
            "pay": (40_000 + 3_000 * score).round(),
            "hired": np.where(score > 0.3, "yes", "no"),
            "able": np.where(skill > 0, "yes", "no"),
            "applied": np.datetime64("2024-01-01") + np.arange(rows) * 366 // rows,
            "second score": (skill + random.normal(size=rows)).round(2),
        }
    )


def crowded(rows=1_200):
    """Sixty groups, 300 strata and 100 columns, forty of them with blanks."""
    random = np.random.default_rng(1)
    names = [*AWKWARD, *(f"group {at}" for at in range(60 - len(AWKWARD)))]
    group = np.where(np.arange(rows) < 300, 59, np.arange(rows) % 60)
    columns = {f"column_{at}": pl.Series(random.integers(0, 5, rows)) for at in range(60)}
    for at in range(40):
        name = f"{AWKWARD[at % len(AWKWARD)]}_{at}"
        columns[name] = _blanked(random.integers(0, 5, rows), random.random(rows) < 0.1 / (at + 1))
    return pl.DataFrame(columns).with_columns(
        group=pl.Series(np.array(names)[group]),
        branch=pl.Series([f"branch {at % 300}" for at in range(rows)]),
        hired=pl.Series(random.random(rows) < 0.3 + group / 150),
    )


def in_other_scripts():
    people = np.arange(1_000)
    group = people % len(SCRIPTS)
    return pl.DataFrame({"קבוצה": np.array(SCRIPTS)[group], "합격": people % 101 < 25 + 12 * group})


_FEATURES = ["skill", "years $x^$", "job"]
_HIRING = {"decision": "hired", "features": _FEATURES}
_RECIPES = {
    "audit": lambda path: fairgap.audit(
        path,
        **_HIRING,
        truth="able",
        sensitive={"sex": "Male", "race": "White"},
        require="selection_rate.ratio>=0.8",
        control="skill",
        by="job",
        explain="all",
        min_cell=1,
    ),
    "ll144": lambda path: fairgap.audit(
        path, **_HIRING, score="pay", sensitive=["sex", "race"], preset="ll144", min_cell=1
    ),
    "salaries": lambda path: fairgap.audit(
        path,
        score="pay",
        sensitive="race",
        features=_FEATURES,
        control="skill",
        by="job",
        min_cell=1,
    ),
    "scripts": lambda _: fairgap.audit(
        in_other_scripts(), decision="합격", sensitive="קבוצה", require="selection_rate.ratio>=0.8"
    ),
    "crowded": lambda _: fairgap.audit(
        crowded(),
        decision="hired",
        sensitive="group",
        by="branch",
        require="selection_rate.difference<=0.1",
    ),
    "explain": lambda path: fairgap.explain(
        path, **_HIRING, sensitive="sex=Male", control=_FEATURES
    ),
    "pay": lambda path: fairgap.pay(
        path, pay="pay", sensitive="race", features=_FEATURES, control="skill", by="job"
    ),
    "alternatives": lambda path: fairgap.alternatives(
        path, score=["pay", "second score"], truth="able", sensitive="race", rate=0.4, features=""
    ),
    "scan": lambda path: fairgap.scan(path, **_HIRING, sensitive="sex=Male"),
    "monitor": lambda path: fairgap.monitor(
        path, **_HIRING, sensitive="sex", date="applied", require="selection_rate.ratio>=0.8"
    ),
    "compare": lambda path: fairgap.compare(
        path,
        target="hired",
        sensitive="race",
        features=_FEATURES,
        treatments=["listwise", "indicator"],
        models=["tree"],
        splits=3,
        ampute="random:0.2",
        jobs=1,
    ),
    "fit": lambda _: (
        fairgap.FairClassifier(bound=0.3, random_state=0)
        .fit(
            applicants().select(_FEATURES),
            applicants()["hired"],
            sensitive_features=applicants()["race"],
        )
        .result_
    ),
    "impute": lambda path: fairgap.diagnose_imputer(
        path, sensitive="race", features=["name", *_FEATURES], as_is="name", draws=2, sweeps=3
    ),
}


@dataclass
class Report:
    result: Any
    path: Any
    html: str
    document: Any


@pytest.fixture(scope="session")
def applicants_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("reports") / "applicants.csv"
    applicants().write_csv(path)
    return path


@pytest.fixture(scope="session")
def report(applicants_file):
    """Each kind of report is made once."""

    @cache
    def make(kind):
        result, path = _RECIPES[kind](applicants_file), applicants_file.with_name(f"{kind}.html")
        return Report(result, path, result.to_html(path), result.document())

    return make


@pytest.fixture(params=list(_RECIPES))
def kind(request):
    return request.param


@dataclass
class Visit:
    page: Any
    errors: list = field(default_factory=list)
    requests: list = field(default_factory=list)

    def table(self, name):
        """Each cell of its body, as its text and its small print."""
        return self.page.evaluate(_TABLES)[name][1:]


@pytest.fixture(scope="module")
def chromium():
    with chromium_page() as page:
        yield page


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with firefox_page(tmp_path_factory.mktemp("firefox")) as page:
        yield page


@pytest.fixture(params=["chromium", "firefox"])
def any_page(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def tab(chromium):
    visit = Visit(chromium)
    visit.page.on("console", lambda message: visit.errors.append(message.text))
    visit.page.on("pageerror", lambda error: visit.errors.append(str(error)))
    visit.page.on("request", lambda request: visit.requests.append(request.url))
    return visit


@pytest.fixture
def visit(tab):
    def open_file(path, width=1280):
        tab.errors.clear()
        tab.requests.clear()
        tab.page.emulate_media(media="screen")
        tab.page.set_viewport_size({"width": width, "height": 800})
        tab.page.goto(path.as_uri())
        return tab

    return open_file
