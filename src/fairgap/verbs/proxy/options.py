"""The settings of `proxy`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from fairgap.analysis.withholding.options import ReportOptions
from fairgap.core.arguments import as_list, as_pairs
from fairgap.core.errors import InputError
from fairgap.core.options import (
    Names,
    Options,
    Values,
    flag_name,
    group,
    listed,
    path,
    repeated,
    text,
)
from fairgap.table.columns.labels import label_key
from fairgap.table.options import ReadOptions, RoleOptions


@dataclass(frozen=True, kw_only=True)
class ProxyRoles(RoleOptions):
    """Roles."""

    surname: str | None = text("The column of surnames.")
    full_name: str | None = text("A column of names such as 'Ana M. Lopez' or 'Lopez, Ana'.")
    first_name: str | None = text("The column of first names.")
    area: Names = listed(  # type: ignore[assignment]
        "The column of areas, such as ZIP codes or tracts, or its parts: state,county,tract."
    )
    sensitive: Values = text("A column with some rows' real group, to check the probabilities.")


@dataclass(frozen=True, kw_only=True)
class ProxyOptions(Options):
    """Census tables."""

    roles: ProxyRoles = group(
        ProxyRoles, only=("surname", "full_name", "first_name", "area", "sensitive")
    )
    surnames: str | None = path("Each surname's shares of the groups, such as the Census Bureau's.")
    first_names: str | None = path("Each first name's shares of the groups.")
    areas: str | None = path("The number of people of each group in each area.")
    area_group: Values = repeated("GROUP=COL: a column of --areas that counts toward the group.")
    reading: ReadOptions = group(ReadOptions)
    report: ReportOptions = group(ReportOptions)

    def check(self) -> None:
        roles = self.roles
        roles.require("surname", "full_name")
        if self.named.surname and roles.full_name:
            raise InputError("Give --surname or --full-name, not both.")
        if self.surnames is None:
            raise InputError("Name the census table of surnames with --surnames.")
        first_name = roles.first_name or (roles.full_name if self.first_names else None)
        pairs = {"first_name": (first_name, self.first_names), "area": (roles.area, self.areas)}
        for role, (column, table) in pairs.items():
            if (column is None) != (table is None):
                flag = flag_name(role)
                raise InputError(f"{flag} names the column and {flag}s its table: give both.")
        if self.area_columns and self.areas is None:
            raise InputError("--area-group names columns of --areas, which is not given.")

    @property
    def named(self) -> ProxyRoles:
        """The roles. --full-name answers a question about --surname, and so overrules it."""
        surname, full_name = self.roles.surname, self.roles.full_name
        is_overruled = surname and full_name and label_key(surname) == label_key(full_name)
        return replace(self.roles, surname=None) if is_overruled else self.roles

    @property
    def area_columns(self) -> list[tuple[str, str]]:
        """Groups and their columns in the table of areas. A group may have several."""
        given = self.area_group
        parts = [given] if isinstance(given, Mapping) else [[pair] for pair in as_list(given)]
        return [
            (name, str(column))
            for part in parts
            for name, columns in as_pairs(part, "--area-group", "GROUP=COLUMN").items()
            for column in as_list(columns)
        ]
