"""Check probabilities against a column that gives some rows' group."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from fairgap.core.errors import preview
from fairgap.core.findings import Finding, caution, count, note
from fairgap.core.numbers import percent
from fairgap.core.records import booleans, counts, figures, texts, tidy
from fairgap.core.words import listed
from fairgap.membership.accuracy import Accuracy, Reliability
from fairgap.membership.bisg import group_key

ACCURACY = (
    texts("group")
    | counts("members")
    | figures("known_share", "predicted_share", "auc", "slope", "slope_low", "slope_high")
    | booleans("calibrated")
)
CALIBRATION = (
    texts("group") | figures("from") | counts("rows") | figures("predicted_share", "known_share")
)


class Validation:
    """A check of group probabilities against the known rows, gathered a batch at a time."""

    def __init__(self, column: str, groups: Sequence[str]) -> None:
        self.column, self.groups = column, groups
        self.reliability = Reliability(len(groups))
        # The rows under each label that names none of the groups.
        self._unmatched: Counter[str] = Counter()

    def add(self, probabilities: np.ndarray, labels: pl.Series) -> None:
        places = {group_key(group): code for code, group in enumerate(self.groups)}
        sizes = dict(labels.drop_nulls().rename("label").value_counts().iter_rows())
        codes = {label: places.get(group_key(label), -1) for label in sizes}
        self._unmatched.update({label: sizes[label] for label in sizes if codes[label] < 0})
        coded = labels.replace_strict(codes, default=-1, return_dtype=pl.Int64)
        self.reliability.add(probabilities, coded.to_numpy())

    def accuracy(self) -> pl.DataFrame:
        records = ({"group": group} | asdict(check) for group, check in self._by_group().items())
        return tidy(records, ACCURACY)

    def calibration(self) -> pl.DataFrame:
        records = (
            dict(zip(CALIBRATION, (group, *tenth), strict=True))
            for code, group in enumerate(self.groups)
            for tenth in self.reliability.tenths(code)
        )
        return tidy(records, CALIBRATION)

    def findings(self) -> Iterator[Finding]:
        """What the known rows show, and which of them could not be used."""
        known, by_group = self.reliability.rows, self._by_group()
        judged = {group: check for group, check in by_group.items() if check.calibrated is not None}
        people = f"the {count(known, 'person', 'people')} whose {self.column} is known"
        if off := [group for group, check in judged.items() if not check.calibrated]:
            faults = "; ".join(_fault(group, judged[group]) for group in off[:4])
            text = f"The probabilities do not fit {people}: {faults}. Gaps may be off too."
            yield caution("proxy_miscalibrated", text, rows=known, groups=off).at("sure")
        elif judged:
            text = f"Among {people}, no group's probabilities are clearly too high or too low."
            yield note("proxy_calibrated", text, rows=known, groups=list(judged)).at("sure")
        else:
            text = f"The probabilities cannot be checked against just {people}."
            yield caution("proxy_unchecked", text, rows=known).at("sure")
        if aucs := {group: check.auc for group, check in judged.items()}:
            shares = listed((f"{auc:.0%} of the time for {name}" for name, auc in aucs.items()), 6)
            text = f"A member of a group gets a higher probability than someone else {shares}."
            yield note("proxy_accuracy", text, rows=known, auc=aucs)
        if self._unmatched:
            labels = sorted(self._unmatched, key=lambda label: (-self._unmatched[label], label))
            yield caution(
                "known_group_unmatched",
                f"The check leaves out {count(self._unmatched.total(), 'row')} whose {self.column} "
                f"is {preview(labels, 4)}, which is none of {listed(self.groups, 8)}.",
                rows=self._unmatched.total(),
                labels=labels[:50],
                flags=["--recode", f"{self.column}=GROUP where {self.column}={labels[0]}"],
            )

    def _by_group(self) -> dict[str, Accuracy]:
        groups = self.groups if self.reliability.rows else ()
        return {group: self.reliability.accuracy(code) for code, group in enumerate(groups)}


def _fault(group: str, check: Accuracy) -> str:
    if check.share_is_off:
        return f"{percent(check.known_share)} are {group}, not {percent(check.predicted_share)}"
    return f"those for {group} are too {'timid' if check.slope > 1 else 'confident'}"
