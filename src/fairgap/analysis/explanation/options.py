"""The settings that `explain` and `pay` share."""

from fairgap.table.options import PEOPLE_ROLES

WAYS = ("indicator", "impute", "drop")
SHARED_ROLES = (*PEOPLE_ROLES, "control", "by")
