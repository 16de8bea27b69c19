import numpy as np

import fairgap


def test_a_small_group_that_today_s_score_shuts_out_counts():
    random = np.random.default_rng(0)
    group = np.repeat(["A", "B", "C"], [3_000, 3_000, 28])
    merit = random.normal(size=len(group))
    merit[group == "C"] = np.linspace(-2, 2, 28)
    table = {"group": group, "today": merit - 10 * (group == "C"), "cand": merit}
    table["repaid"] = merit + random.normal(size=len(group)) > 0
    roles = {"score": ["today", "cand"], "truth": "repaid", "sensitive": "group=A"}
    result = fairgap.alternatives(table, **roles, rate=0.4)
    assert result.finding("conclusion").facts["use"] == "cand"
