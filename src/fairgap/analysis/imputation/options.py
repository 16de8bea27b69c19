"""The settings of the draws that fill blanks."""

from dataclasses import dataclass

from fairgap.core.errors import InputError
from fairgap.core.options import (
    Names,
    Options,
    Values,
    repeated,
    switch,
    text,
    whole,
)
from fairgap.impute import MAX_DRAWS, MAX_SWEEPS, METHODS

SHIFT_HELP = (
    "COL=AMOUNT moves a number's draws, and COL=LABEL*ODDS a label's odds. Add ' where sex=F' for "
    "some rows only."
)
TIPPING_HELP = (
    f"{SHIFT_HELP} Also finds the shift that changes the finding; then COL alone will do."
)


@dataclass(frozen=True, kw_only=True)
class DrawOptions(Options):
    """Imputation."""

    method: str = text(
        "chained uses linear models, and boosted uses trees. simple takes the mean or mode, and "
        "indicator adds a flag for each column with blanks.",
        "chained",
        (*METHODS, "simple", "indicator"),
    )
    draws: int = whole("Complete the table this many times, as one long table.", 1, 1, MAX_DRAWS)
    sweeps: int = whole("How many times each column is drawn anew.", 5, 1, MAX_SWEEPS)
    point_estimate: bool = switch("Give each blank its best single value, not a random draw.")

    derive: Names = repeated("A rule that must hold in every row, such as 'total=base+overtime'.")
    shift: Values = repeated(SHIFT_HELP)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.derive or self.shift) and self.method not in METHODS:
            raise InputError(
                f"--derive and --shift need a model, which --method {self.method} lacks."
            )
        if self.draws > 1 and (self.point_estimate or self.method not in METHODS):
            cause = "--point-estimate" if self.point_estimate else f"--method {self.method}"
            raise InputError(
                f"{cause} makes no random draws, so pooled intervals would be too narrow. "
                "Leave it out, or leave out --draws."
            )
