"""Add each group's probability to a table of people."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from fairgap.analysis.groups.validation import Validation
from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, note
from fairgap.core.options import flag_name, public
from fairgap.core.provenance import Provenance, command_line, short_name
from fairgap.membership.bisg import Bisg, CensusCounts
from fairgap.membership.likelihood import Information
from fairgap.table.columns.labels import label_key
from fairgap.table.columns.names import NULL_LIKE, split_full_name
from fairgap.table.doubts.look import MOST_ROWS, Purpose
from fairgap.table.doubts.settling import settle
from fairgap.table.roles import Opening, Roles
from fairgap.table.table import LABEL, Table
from fairgap.verbs.proxy.areas import read_areas
from fairgap.verbs.proxy.census import read_first_names, read_surnames
from fairgap.verbs.proxy.findings import conclusion, found_rows, group_findings, match_findings
from fairgap.verbs.proxy.options import ProxyOptions
from fairgap.verbs.proxy.page import describe
from fairgap.verbs.proxy.parts import area_code
from fairgap.verbs.proxy.result import GROUPS, MatchCounts, NameCounts, ProxyResult

# With this many values and no match, the wrong column or file was named.
ENOUGH_TO_MATCH = 20
# The new columns that say what the census tables listed, and that join an area's parts.
MATCHED, AREA_CODE = "proxy_matched", "proxy_area"


def run_proxy(table: Any, options: ProxyOptions) -> ProxyResult:
    """Add group probabilities from surnames, and from first names and areas if you give them.

    The result's `table` is yours with a column p_GROUP for each group, and proxy_matched, as the
    kind of frame that you gave. A file becomes a Polars frame of its cells as stored.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame.
    {options}
    """
    run = ProxyRun(table, options)
    extended = pl.concat(run.batches())
    if not isinstance(table, str | os.PathLike):
        extended = _with_columns(table, extended.select(run.added))
    return replace(run.result("TABLE"), _table=extended)


proxy = public(run_proxy, ProxyOptions)


class ProxyRun:
    """One pass over a table: take all the `batches`, and then the `result`."""

    def __init__(self, source: Any, options: ProxyOptions) -> None:
        options.check()
        self.options = options
        self.table, self.roles = _open(source, options)
        groups, listings, self.notes = _read_census(options, self.roles)
        self.bisg = Bisg(listings)
        self.columns = {group: f"p_{group}" for group in groups}
        self.validation = Validation(self.roles.column("sensitive") or "", groups)
        self._products = np.zeros((len(groups), len(groups)))
        parts = self.roles.columns("area")
        self._area_code: pl.Expr | None = None
        if len(parts) > 1:
            self._area_code, notes = area_code(self.table, parts, listings["area"].rows)
            self.notes += notes
        self.added = [*self.columns.values(), MATCHED, *([AREA_CODE] if len(parts) > 1 else [])]
        taken = set(map(label_key, self.added))
        if clashes := [column for column in self.table.columns if label_key(column) in taken]:
            raise InputError(
                f"{self.table.name} already has {preview(clashes)}. Rename or remove them."
            )

    def batches(self) -> Iterator[pl.DataFrame]:
        """The table's own cells with a probability for each group."""
        for own, batch in self.table.batches_as_given():
            cells = {role: self._labels(batch, role) for role in self.bisg.listings}
            chances = self.bisg.probabilities(cells)
            given = np.nan_to_num(chances)
            self._products += given.T @ given
            if self.roles.sensitive:
                self.validation.add(chances, self._labels(batch, "sensitive"))
            added = pl.DataFrame(chances, list(self.columns.values()), orient="row")
            added = added.fill_nan(None).with_columns(_matched(self.bisg.row_statuses))
            if self._area_code is not None:
                added = added.with_columns(cells["area"].alias(AREA_CODE))
            yield own.hstack(added)
        self._check_some_match()

    def result(self, written: str) -> ProxyResult:
        """The report on the pass. `written` names the new table in the command that audits it."""
        matches = self.bisg.matches
        groups, accuracy = self._groups(), self.validation.accuracy()
        command = self._audit_command(written)
        advice = "To see who fares worse, put your column of decisions in place of DECISION."
        findings = [
            *self.table.notes,
            *match_findings(self.bisg),
            *self.notes,
            *group_findings(matches, groups),
            *(self.validation.findings() if self.roles.sensitive else ()),
            note("audit_next", advice, command=command).at("next"),
        ]
        paths = [*self.table.paths, *filter(Path.is_file, map(Path, self.options.files().values()))]
        provenance = Provenance.of_options("proxy", self.table.name, paths, self.options)
        return ProxyResult(
            _describe=describe,
            rows=matches.statuses["surname"].total(),
            rows_without_probabilities=matches.unestimated,
            surnames=_counted(NameCounts, matches.statuses["surname"]),
            areas=_counted(MatchCounts, matches.statuses.get("area")),
            columns=self.columns,
            command=command_line(command),
            findings=(conclusion(matches, groups, accuracy, findings), *findings),
            first_names=_counted(NameCounts, matches.statuses.get("first_name")),
            groups=groups,
            accuracy=accuracy,
            calibration=self.validation.calibration(),
            column_types=self.roles.column_types(
                {self._column(role): LABEL for role in matches.statuses}
                | dict.fromkeys(self.roles.columns("area"), LABEL)
            ),
            provenance=replace(provenance, full_names={short_name(written): written}),
        )

    def _labels(self, batch: pl.DataFrame, role: str) -> pl.Series:
        """The cells of a role. A part of a name that has no column comes from the full name."""
        if role == "area" and self._area_code is not None:
            return batch.select(self._area_code).to_series()
        labels = self.table.labels(batch.get_column(self._column(role)))
        if self.roles.columns(role):
            return labels
        names, part = labels.drop_nulls().unique(), ("first_name", "surname").index(role)
        parts = pl.Series([split_full_name(name)[part] or None for name in names], dtype=pl.String)
        return labels.replace_strict(names, parts, default=None, return_dtype=pl.String)

    def _column(self, role: str) -> str:
        return (self.roles.columns(role) or self.roles.columns("full_name"))[0]

    def _groups(self) -> pl.DataFrame:
        # A row's probabilities add up to one, so the products hold their sums.
        people = self._products.sum(axis=1)
        information = Information.of(self._products, people, people)
        groups = {
            "group": list(self.columns),
            "people": people.round(3),
            "share": (people / people.sum()).round(6) if people.any() else None,
            "worth": information.worth.round(3),
            "identified": information.identified,
        }
        return pl.DataFrame(groups, GROUPS)

    def _check_some_match(self) -> None:
        for role, fates in self.bisg.matches.statuses.items():
            if not fates.total():
                raise InputError(f"{self.table.name} has no rows.")
            if fates.total() >= ENOUGH_TO_MATCH and not found_rows(fates):
                raise InputError(
                    f"None of the {fates.total():,} rows has a value in column "
                    f"{preview(self.roles.columns(role) or [self._column(role)])} that the "
                    f"{flag_name(role)}s table lists. Check that the column and the table belong "
                    "together."
                )

    def _audit_command(self, written: str) -> list[str]:
        words = ["fairgap", "audit", short_name(written), "--decision", "DECISION"]
        if area := self.roles.column("area"):
            words += ["--area", area if self._area_code is None else AREA_CODE]
        for group, column in self.columns.items():
            words += ["--proxy", f"{group}={column}"]
        # The cells are written as they were read, so what they mean must be declared again.
        reading = self.options.reading
        words += [f"--missing={token}" for token in as_list(reading.missing)]
        words += [f"--not-missing={token}" for token in as_list(reading.not_missing)]
        # A computed column is written, so its formula is not repeated.
        words += [f"--recode={rule}" for rule in as_list(reading.recode)]
        return words + [f"--decimal={mark}" for mark in as_list(reading.decimal)]


def _read_census(
    options: ProxyOptions, roles: Roles
) -> tuple[list[str], dict[str, CensusCounts], list[Finding]]:
    """The groups, each role's table, and what was noticed in reading them."""
    with _errors_about("--surnames"):
        groups, surnames = read_surnames(str(options.surnames))
    listings, notes = {"surname": surnames}, list[Finding]()
    if options.first_names:
        with _errors_about("--first-names"):
            listings["first_name"], notes = read_first_names(options.first_names, groups)
    if options.areas:
        (column, *parts), named = roles.columns("area"), options.area_columns
        column = "area" if parts else column
        with _errors_about("--areas"):
            listings["area"], area_notes = read_areas(
                options.areas, column, groups, surnames, named
            )
        notes += area_notes
    return groups, listings, notes


@contextmanager
def _errors_about(flag: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        message = f"{flag}: {error}"
        if re.search(r" --(?!area-group)", str(error)):
            message += " Reading flags apply to TABLE alone, so mend this file."
        raise InputError(message) from None


def _open(source: Any, options: ProxyOptions) -> tuple[Table, Roles]:
    """The table and its roles. NULL, NAN and NA are names, unless declared blank."""
    # A frame keeps its empty rows, so that the probabilities line up with it.
    opening = Opening.of(source, options.named, options.reading, keep_rows=True)
    # The table is streamed, and its first rows show how its names are written.
    table, roles = settle(opening, Purpose("proxy", options.given()), MOST_ROWS).answered()
    declared = set(map(label_key, as_list(options.reading.missing)))
    names = tuple(name for name in NULL_LIKE if label_key(name) not in declared)
    columns = (*roles.columns("surname"), *roles.columns("first_name"))
    kept = {column: table.blanks.kept.get(column, ()) + names for column in columns}
    return replace(table, blanks=replace(table.blanks, kept={**table.blanks.kept, **kept})), roles


def _matched(statuses: dict[str, pl.Series]) -> pl.Series:
    """For each row, the roles that their tables list, as in 'surname+area', or 'none'."""
    listed = [
        status.replace_strict(
            {"matched": role, "matched_in_part": f"{role} in part"},
            default=None,
            return_dtype=pl.String,
        ).alias(role)
        for role, status in statuses.items()
    ]
    joined = pl.concat_str(pl.all(), separator="+", ignore_nulls=True).replace("", "none")
    return pl.DataFrame(listed).select(joined.alias(MATCHED)).to_series()


def _counted(kind: type, fates: Counter[str] | None) -> Any:
    return None if fates is None else {fate: fates[fate] for fate in kind.__annotations__}


def _with_columns(frame: Any, added: pl.DataFrame) -> Any:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.with_columns(added.get_columns())
    if nw.dependencies.is_pandas_dataframe(frame):
        return frame.assign(**{column.name: column.to_numpy() for column in added})
    wrapped = nw.from_native(frame, eager_only=True)
    return wrapped.with_columns(
        nw.new_series(
            column.name,
            column.to_list(),
            nw.String if column.dtype == pl.String else nw.Float64,
            backend=wrapped.implementation,
        )
        for column in added
    ).to_native()
