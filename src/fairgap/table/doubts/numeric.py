"""The columns whose numbers a result rests on, and what the user has said about their values."""

from collections.abc import Iterable

from fairgap.core.arguments import as_texts
from fairgap.table.columns.labels import label_key
from fairgap.table.doubts.look import Look

# These verbs model every feature. The others only consult them about unknown groups.
_MODELLING = ("fit", "compare", "audit_model", "impute")


def amounts(look: Look) -> list[str]:
    """The columns that can only be numbers."""
    names = (name for role in ("score", "bonus", "candidate") for name in look.roles.columns(role))
    return [
        name for name in dict.fromkeys([*names, *_inputs(look, "number")]) if name in look.columns
    ]


def predictors(look: Look) -> list[str]:
    """The controls and features that are numbers if their cells are. Groups are not among them."""
    roles, verb = look.roles, look.purpose.verb
    features = roles.offered if verb == "impute" else roles.features if verb in _MODELLING else ()
    skipped = {*roles.taken, *look.table.categorical, *_inputs(look, "number")}
    names = dict.fromkeys(
        [*roles.controls, *roles.columns("match"), *features, *_inputs(look, "date")]
    )
    return [name for name in names if name in look.columns and name not in skipped]


def unvouched(look: Look, column: str, labels: Iterable[str]) -> list[str]:
    """The `labels` that neither --not-missing nor the file declares to be real."""
    kept = [*as_texts(look.table.not_missing), *look.table.blanks.kept.get(column, ())]
    keys = set(map(label_key, kept))
    return [label for label in labels if label_key(label) not in keys]


def _inputs(look: Look, kind: str) -> list[str]:
    return [name for name, read_as in look.table.inputs.items() if read_as.kind == kind]
