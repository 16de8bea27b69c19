"""Let several fits to the same rows share the work that no bound or constraint changes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import joblib
import numpy as np

from fairgap.analysis.groups import robust
from fairgap.learn import boosting
from fairgap.learn.features import Features
from fairgap.learn.leaf_tables import LeafTables
from fairgap.verbs.fit.evaluation import Evaluation


def _remembering(function: Callable, key: Callable) -> Callable:
    results = {}

    def remembered(*arguments: object, **keywords: object) -> object:
        known = key(*arguments, **keywords)
        if known not in results:
            results[known] = function(*arguments, **keywords)
        return results[known]

    return remembered


def _same_rows(features: Features, *others: object) -> str | None:
    matrix = np.ascontiguousarray(features.matrix)
    return joblib.hash([matrix, features.widths, features.directions, others])


@contextmanager
def shared_trees() -> Iterator[None]:
    """Within the block, boosting and prediction run once for the same input.

    The features' importance, which decides nothing, is left out.
    """
    # Remembered results stay alive, so no two share an id.
    keys = {
        (boosting, "boost_folds"): _same_rows,
        (robust, "estimate_groups"): lambda *given, **named: joblib.hash([given, named]),
        (LeafTables, "of"): lambda boosters: tuple(map(id, boosters)),
        (LeafTables, "log_odds"): lambda tables, matrix: (id(tables), matrix.tobytes()),
    }
    with ExitStack() as stack:
        for (owner, name), key in keys.items():
            stack.enter_context(patch.object(owner, name, _remembering(getattr(owner, name), key)))
        stack.enter_context(patch.object(Evaluation, "_importance", lambda _: []))
        yield
