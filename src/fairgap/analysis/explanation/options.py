"""The settings that `explain` and `pay` share."""

from fairgap.table.options import PEOPLE_ROLES

SHARED_ROLES = (*PEOPLE_ROLES, "control", "by")
