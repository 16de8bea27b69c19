"""The settings of `proxy`."""

from collections.abc import Mapping
from dataclasses import dataclass

from fairgap.core.arguments import as_list, as_pairs
from fairgap.core.errors import InputError
from fairgap.core.options import Options, Values, flag_name, group, path, repeated, text
from fairgap.table.options import ReadOptions, RoleOptions


@dataclass(frozen=True, kw_only=True)
class ProxyRoles(RoleOptions):
    """Roles."""

    surname: str | None = text("The column of surnames.")
    first_name: str | None = text("The column of first names.")
    area: str | None = text("The column of areas, such as ZIP codes, tracts or block groups.")
    sensitive: Values = text("A column with some rows' real group, to check the probabilities.")


@dataclass(frozen=True, kw_only=True)
class ProxyOptions(Options):
    """Census tables."""

    roles: ProxyRoles = group(ProxyRoles, only=("surname", "first_name", "area", "sensitive"))
    surnames: str | None = path("Each surname's shares of the groups, such as the Census Bureau's.")
    first_names: str | None = path("Each first name's shares of the groups.")
    areas: str | None = path("The number of people of each group in each area.")
    area_group: Values = repeated("GROUP=COL: a column of --areas that counts toward the group.")
    reading: ReadOptions = group(ReadOptions)

    def check(self) -> None:
        self.roles.require("surname")
        if self.surnames is None:
            raise InputError("Name the census table of surnames with --surnames.")
        for role, table in (("first_name", self.first_names), ("area", self.areas)):
            if (getattr(self.roles, role) is None) != (table is None):
                flag = flag_name(role)
                raise InputError(f"{flag} names the column and {flag}s its table: give both.")
        if self.area_columns and self.areas is None:
            raise InputError("--area-group names columns of --areas, which is not given.")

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
