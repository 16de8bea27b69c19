import warnings

import numpy as np
import pytest

from fairgap import FairClassifier
from fairgap.verbs.compare.models import FairModel


@pytest.mark.parametrize("rows", [150, 1_500])
def test_the_fair_model_decides_as_the_default_classifier_does(rows):
    random = np.random.default_rng(0)
    member = random.random(rows) < 0.4
    matrix = (random.normal(size=(rows, 3)) + member[:, None]).astype(np.float32)
    truth = (matrix.sum(axis=1) + random.normal(size=rows) > 1).astype(np.int8)
    matrix[random.random(rows) < 0.2, 0] = np.nan
    extras = {
        "sensitive_features": np.where(random.random(rows) < 0.1, None, np.where(member, "a", "b")),
        "cluster": random.integers(rows // 2, size=rows),
        "sample_weight": random.uniform(1, 3, rows),
    }
    new = random.normal(size=(300, 3)).astype(np.float32)
    new[::7] = np.nan
    model = FairModel(seed=3)
    model.fit(matrix, truth, **extras)
    with warnings.catch_warnings(action="ignore"):
        classifier = FairClassifier(random_state=3).fit(matrix, truth, **extras)
        assert np.array_equal(model.predict(new), classifier.predict(new))
    assert (model.loosened_bound or classifier.bound) == classifier.bound_
