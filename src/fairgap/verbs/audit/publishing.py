"""What Local Law 144 requires of a published summary (6 RCNY 5-301 and 5-303)."""

import re
from collections.abc import Mapping

from fairgap.core.errors import InputError
from fairgap.core.words import listed
from fairgap.table.columns.labels import label_key
from fairgap.verbs.audit.options import ABOUT_REQUIRED, LL144
from fairgap.verbs.audit.result import AuditResult

SEX, RACE, BOTH = "sex", "race and ethnicity", "their intersection"
# A column is known by its name or label, or else by its categories.
_NAMES = {SEX: r"sex|gender", RACE: r"race|ethnic"}
_CATEGORIES = {SEX: r"(f|female|wom[ae]n)$", RACE: r"white|black|asian|hispanic|african"}


def check_request(preset: str | None, about: Mapping[str, str]) -> None:
    """What can be refused before the table is read."""
    if preset != LL144:
        raise InputError("--publish writes the summary of Local Law 144: add --preset ll144.")
    if absent := [key for key in ABOUT_REQUIRED if key not in about]:
        raise InputError(
            f"A published summary must state {listed(absent, len(absent))}. Give each as in "
            f"--about '{absent[0]}=TEXT'."
        )


def check_publishable(result: AuditResult) -> None:
    check_request(result.design.preset, result.design.about)
    if absent := absent_tables(result):
        raise InputError(
            f"A published summary needs tables by {listed(absent)}. Name those columns with "
            "--sensitive; if they are named, say which is which, as in --label 'COL=sex'."
        )
    excluded = result.ll144.filter(set_aside=True)["group"].unique(maintain_order=True)
    if len(excluded) and "exclusions" not in result.design.about:
        raise InputError(
            f"A published summary must say why it leaves out {listed(excluded, 3)}. Give the "
            "reason with --about 'exclusions=TEXT'."
        )


def absent_tables(result: AuditResult) -> list[str]:
    """Those of the three required tables that the sensitive columns do not give."""
    columns = [parts[0] for parts in result.attributes["columns"] if len(parts) == 1]
    absent = [kind for kind in _NAMES if not any(_holds(result, name, kind) for name in columns)]
    return [*absent, BOTH] if absent or len(columns) < 2 else []


def _holds(result: AuditResult, column: str, kind: str) -> bool:
    words = label_key(f"{column} {result.design.labels.get(column, '')}")
    categories = map(label_key, result.groups.filter(attribute=column)["group"])
    return bool(re.search(_NAMES[kind], words)) or any(
        re.match(_CATEGORIES[kind], category) for category in categories
    )
