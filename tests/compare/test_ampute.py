import numpy as np
import pytest

from fairgap.verbs.compare.plan import MECHANISMS
from fairgap.verbs.compare.trial import Scenario


@pytest.fixture(scope="module")
def data(applicants, as_data):
    return as_data(applicants(4_000).select("skill", "score", "noise", "group", "hired"))


def added(data, mechanism, share=0.3, where="both", tested=None):
    tested = np.zeros(4_000, bool) if tested is None else tested
    after = Scenario(mechanism, share, where, ("skill", "score")).apply(data, tested, 0)
    assert after.features["noise"].equals(data.features["noise"])
    return (after.features["score"].is_null() & data.features["score"].is_not_null()).to_numpy()


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_blanks_depend_on_their_cause_and_on_nothing_else(data, mechanism):
    observed = data.features["score"].is_not_null().to_numpy()
    blank = added(data, mechanism)
    assert blank[observed].mean() == pytest.approx(0.3, abs=0.001)
    causes = {
        "features": data.features["noise"].to_numpy(),
        "group": data.groups[0].codes,
        "value": data.features["score"].to_numpy(),
    }
    for name, cause in causes.items():
        correlation = np.corrcoef(blank[observed], cause[observed])[0, 1]
        assert correlation > 0.3 if name == mechanism else abs(correlation) < 0.06
    assert (added(data, mechanism, 0.5) >= blank).all()


def test_blanks_go_to_the_side_that_is_named(data):
    tested, both = np.arange(4_000) % 3 == 0, added(data, "random")
    assert (added(data, "random", where="test", tested=tested) == both & tested).all()
    assert (added(data, "random", where="train", tested=tested) == both & ~tested).all()


def test_stress_shows_the_harm_grow_and_leaves_the_main_results_alone(study, applicants):
    table, grid = applicants(2_000), {"treatments": "listwise,simple", "models": "logistic"}
    result = study(table, ampute="random:0.2,0.7:test", **grid)
    assert result.results.equals(study(table, **grid).results)
    mild, severe = result.stress.filter(treatment="simple", metric="mcc")["change"]
    assert severe < mild < 0
    unserved = result.stress.filter(metric="unserved", share=0.2)["estimate"][0]
    assert unserved == pytest.approx(1 - 0.7 * 0.8**2, abs=0.04)
    assert result.finding("stress").facts["columns"] == ["skill", "district"]
    assert result.finding("stress").facts["sturdiest_first"] == ["simple", "listwise"]
