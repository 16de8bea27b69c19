"""How far each disparity moves when the incomplete rows are dropped."""

from collections.abc import Sequence
from itertools import product

import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.core.records import Stack
from fairgap.measures.derived import deletion_bias
from fairgap.measures.measure import Measure
from fairgap.verbs.audit.result import SCHEMAS


def deletion_table(
    attributes: Sequence[Attribute], measures: Sequence[Measure], confidence: float
) -> pl.DataFrame:
    table = Stack(SCHEMAS["deletion_bias"])
    memberships = [each for attribute in attributes for each in attribute.memberships.values()]
    for membership, measure in product(memberships, measures):
        tally, compared = membership.tally, membership.compared
        if membership.is_regression or not tally.in_subset("incomplete").any():
            continue
        keys = {"attribute": membership.attribute, "method": membership.method}
        biases = deletion_bias(tally, membership.matrix, measure, membership.reference, confidence)
        for contrast, bias in biases.items():
            figures = membership.pairs() | vars(bias.take(compared))
            table.add(len(compared), contrast=contrast, measure=measure.name, **keys, **figures)
    return table.frame()
