"""Add blanks to a table, to see how treatments hold up when missingness grows or shifts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.core.arguments import check_choice
from fairgap.core.errors import InputError
from fairgap.missingness.amputation import MECHANISMS, added_blanks
from fairgap.verbs.compare.inspection import most_predictive
from fairgap.verbs.compare.rows import StudyRows

SIDES = ("both", "train", "test")


@dataclass(frozen=True)
class Scenario:
    mechanism: str
    share: float
    where: str
    columns: tuple[str, ...]

    def apply(self, data: StudyRows, tested: np.ndarray, seed: int) -> StudyRows:
        """Every split gets the same blanks, and a larger share adds to those of a smaller."""
        exposed = {"both": True, "train": ~tested, "test": tested}[self.where]
        blanks = added_blanks(
            data.features, self.columns, self.mechanism, self.share, data.groups[0], seed
        )
        columns = [
            cells.set(pl.Series(blanks[cells.name] & exposed), None)
            if cells.name in blanks
            else cells
            for cells in data.features
        ]
        return replace(data, features=pl.DataFrame(columns))


def read_scenarios(
    texts: Iterable[str], columns: list[str], data: StudyRows
) -> tuple[Scenario, ...]:
    """Read texts of the form MECHANISM[:SHARE[:WHERE]]. SHARE may list several, with commas."""
    scenarios = []
    for text in texts:
        # Blanks in a column that no model needs would test nothing.
        columns = columns or list(most_predictive(data, max(1, data.features.width // 2)))
        mechanism, *details = (part.strip() for part in str(text).split(":"))
        check_choice(mechanism, MECHANISMS, "--ampute")
        where = details.pop() if details and details[-1] in SIDES else "both"
        if mechanism == "features" and set(columns) == set(data.features.columns):
            raise InputError(
                "--ampute features needs a feature that gets no blanks, for them to depend on. "
                "Name fewer in --ampute-columns."
            )
        for share in _shares(":".join(details) or "0.2", text):
            scenarios.append(Scenario(mechanism, share, where, tuple(columns)))
    return tuple(dict.fromkeys(scenarios))


def _shares(listed: str, text: str) -> list[float]:
    try:
        shares = [float(share) for share in listed.split(",")]
    except ValueError:
        shares = []
    if not shares or not all(0 < share < 1 for share in shares):
        raise InputError(
            f"--ampute takes MECHANISM:SHARE:WHERE, such as group:0.2:test, not {text!r}. "
            "SHARE lies between 0 and 1; WHERE is train, test or both."
        )
    return shares
