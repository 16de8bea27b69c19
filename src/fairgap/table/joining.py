"""Add the columns of other tables, matched on keys. No row is ever added, lost or moved."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl

from fairgap.core.arguments import as_names, as_texts
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, count, note
from fairgap.core.joins import Join
from fairgap.core.questions import OpenQuestions, Question
from fairgap.table.columns.blanks import Blanks
from fairgap.table.columns.keys import check_unrounded, plain_keys, whole_numbers
from fairgap.table.columns.labels import label_key
from fairgap.table.columns.numbers import UNIT
from fairgap.table.doubts.doubt import Doubt
from fairgap.table.doubts.joins import FEW_MATCHES, MERGED_KEYS, REPEATED_KEYS
from fairgap.table.formats.files import expanded
from fairgap.table.formats.opening import open_files, open_frame
from fairgap.table.options import ReadOptions
from fairgap.table.table import Table

_FOR_REPEATS = ("blank", "last", "first")
_RULES = (*_FOR_REPEATS, "exact", "loose", "sparse")
# A survey that few answered, or a long list of which few are needed, is low on one side only.
_FEW = 0.2
_BATCH_CELLS = 16_000_000


def key_names(joins: Sequence[Join]) -> list[str]:
    """The names in the keys, by which a file's header can be known."""
    return [name.strip() for join in joins for name in re.split("[,=]", join.keys)]


def joined(table: Table, options: ReadOptions, expect: Sequence[str]) -> Table:
    """The table with each of `options.join` in turn, so that one may bring the key of the next."""
    if not table.paths:
        # Rows are matched by their place, which a lazy frame need not keep from pass to pass.
        table = replace(table, rows=table.collect().lazy())
    questions: list[Question] = []
    ruled = []
    for join in options.join:
        if join.file and options.sheet is None and expanded(join.file) in table.paths[:1]:
            raise InputError(f"{table.name} is joined to itself. Name the main sheet with --sheet.")
        wanted = [name for name in expect if not table.has(name)]
        other = open_joined(join, options, [*key_names([join]), *wanted])
        match = _Match(table, other, *_key_columns(join, table, other), options)
        questions += match.questions()
        ruled.append(label_key(match.ours[0]))
        table = match.widened()
    for text in as_texts(options.join_rule):
        key, _, rule = text.rpartition("=")
        if label_key(key) not in ruled or rule not in _RULES:
            raise InputError(
                f"--join-rule takes KEY=RULE, with a join's first key and one of "
                f"{', '.join(_RULES)}, and not {text!r}."
            )
    if questions:
        raise OpenQuestions(questions)
    return table


def open_joined(join: Join, options: ReadOptions, expect: Sequence[str]) -> Table:
    """A joined file has a layout of its own, so the flags for the main one's do not apply."""
    own = ReadOptions(ragged=options.ragged, as_is=options.as_is)
    if join.file is None:
        return replace(open_frame(join.source, own, tidy=True), name="the joined table")
    try:
        return open_files(join.file, own, expect)
    except InputError as error:
        if options.encoding and "--encoding" in str(error):
            return open_files(join.file, replace(own, encoding=options.encoding), expect)
        flag = re.search(r"--(sheet|separator|header-row|columns|encoding)", str(error))
        if not flag or isinstance(error, OpenQuestions):
            raise
        cause = str(error)[: flag.start()].rpartition(". ")[0] or str(error).rstrip(".")
        raise InputError(
            f"{cause}. To join it, save its table alone as CSV UTF-8, with a header."
        ) from None


def _key_columns(join: Join, table: Table, other: Table) -> tuple[list[str], list[str]]:
    keys = [join.keys] if table.has(join.keys) else as_names(join.keys)
    pairs = [table.split_pair(key) for key in keys]
    try:
        return [table.find(a) for a, _ in pairs], [other.find(b or a) for a, b in pairs]
    except InputError as error:
        raise InputError(f"{error} A key of --join with two names is OURS=THEIRS.") from None


@dataclass(frozen=True)
class _Match:
    """Which row of `other` each row of `table` takes. Only `other` and a number a row are held."""

    table: Table
    other: Table
    ours: list[str]
    theirs: list[str]
    options: ReadOptions

    @cached_property
    def rules(self) -> list[str]:
        pairs = (text.rpartition("=") for text in as_texts(self.options.join_rule))
        return [rule for key, _, rule in pairs if label_key(key) == label_key(self.ours[0])]

    @cached_property
    def cells(self) -> pl.DataFrame:
        return self.other.collect().rechunk()

    @cached_property
    def added(self) -> dict[str, str]:
        """The columns to add, with their new names. One that both tables have says whose it is."""
        names: dict[str, str] = {}
        for column in (name for name in self.other.columns if name not in self.theirs):
            name = column
            while self.table.has(name) or name in names.values():
                name += f" ({Path(self.other.name).stem if self.other.paths else 'joined'})"
            names[column] = name
        if not names:
            raise InputError(f"--join has nothing to add: {self.other.name} holds only the key.")
        return names

    @cached_property
    def keyed(self) -> pl.DataFrame:
        """The key of each row of `other` that has one, and the `row` that stands for that key."""
        keys = self._keys(self.other, self.cells, self.theirs, "exact" in self.rules)
        keyed = keys.cast(pl.String).to_frame().with_row_index("own").drop_nulls()
        own = pl.col("own")
        if keyed["key"].n_unique() == keyed.height:
            return keyed.with_columns(row=own)
        return keyed.with_columns(
            row=(own.max() if "last" in self.rules else own.min()).over("key")
        )

    @cached_property
    def places(self) -> pl.Series:
        """For each row of `table`: its row of `other`, or null."""
        lookup = self.keyed.filter(pl.col("own") == pl.col("row")).drop("own")
        by_number = lookup.cast({"key": pl.Int64}, strict=False).drop_nulls()
        places = [lookup["row"].clear()]
        for batch in self.table.batches(self.ours, _BATCH_CELLS):
            keys = self._keys(self.table, batch, self.ours, "exact" in self.rules)
            known = by_number if keys.dtype == pl.Int64 else lookup
            places.append(keys.to_frame().join(known, "key", "left", maintain_order="left")["row"])
        return pl.concat(places, rechunk=True)

    @cached_property
    def used(self) -> pl.DataFrame:
        """The part of `keyed` that some row of `table` matches."""
        is_used = np.zeros(self.cells.height, bool)
        is_used[self.places.drop_nulls().to_numpy()] = True
        return self.keyed.filter(is_used[self.keyed["row"].to_numpy()])

    @cached_property
    def repeats(self) -> pl.DataFrame:
        return self.used.filter(pl.col("own") != pl.col("row"))

    @cached_property
    def merged(self) -> dict[str, pl.DataFrame]:
        """For each column, and the `row` of each key that repeats: which filled cell it takes."""
        rows = self.used.filter(pl.col("row").is_in(self.repeats["row"].implode()))
        reader, label = self._reader(self.other), pl.col("label")
        filled = pl.col("own").filter(label.is_not_null())
        return {
            column: rows.with_columns(label=reader.labels(self.cells[column].gather(rows["own"])))
            .group_by("row")
            .agg(
                source=filled.max() if "last" in self.rules else filled.min(),
                differs=label.drop_nulls().str.to_lowercase().n_unique() > 1,
                has_blank=label.has_nulls(),
            )
            .drop_nulls("source")
            .sort("row")
            for column in (self.added if rows.height else ())
        }

    @cached_property
    def conflicts(self) -> dict[str, pl.Series]:
        """For each column in which a key's filled cells disagree: the `row` of each such key."""
        rows = {column: keys.filter("differs")["row"] for column, keys in self.merged.items()}
        return {column: differing for column, differing in rows.items() if len(differing)}

    @cached_property
    def facts(self) -> dict[str, int]:
        return {
            "rows": len(self.places),
            "matched": self.places.count(),
            "unmatched": self.places.null_count(),
            "other_rows": self.cells.height,
            "unused": self.cells.height - self.used.height,
            "repeats": self.repeats.height,
        }

    def questions(self) -> Iterator[Question]:
        facts, rules = self.facts, set(self.rules)
        is_few = facts["matched"] < _FEW * facts["rows"] and "sparse" not in rules
        if is_few and not facts["matched"]:
            raise InputError(
                f"{self.table.name} and {self.other.name} have no {preview(self.ours)} in common. "
                "If the key is another column, name it as OURS=THEIRS in --join."
            )
        if is_few and self.used.height < _FEW * self.keyed.height:
            yield self._ask(FEW_MATCHES, ["sparse"], **facts)
        if self.conflicts and not rules & set(_FOR_REPEATS):
            rows = pl.concat(self.conflicts.values()).unique()
            written = self._keys(self.other, self.cells, self.theirs, exact=True)
            spellings = written.gather(self.used.filter(pl.col("row").is_in(rows.implode()))["own"])
            answers = [*_FOR_REPEATS, *["exact"] * spellings.is_unique().all()]
            evidence = {"repeated": count(len(rows), "key"), "columns": preview(self.conflicts, 3)}
            yield self._ask(REPEATED_KEYS, answers, keys=preview(self.theirs), **evidence)
        if not rules & {"exact", "loose"} and (shared := self._shared_rows()):
            yield self._ask(MERGED_KEYS, ["exact", "loose"], shared=count(shared, "row"))

    def widened(self) -> Table:
        table, other, added, places = self.table, self.other, self.added, self.places
        number = "row" + "_" * max(map(len, [*table.columns, *added.values()]))
        columns = [
            pl.col(number)
            .map_batches(partial(_taken, cells, places), cells.dtype, is_elementwise=True)
            .alias(added[cells.name])
            for cells in map(self._column, added)
        ]
        kept = {added[name]: levels for name, levels in other.blanks.kept.items() if name in added}
        # A second copy of a group or an outcome would give it away, so it is no feature.
        spare = [new for old, new in added.items() if new != old or old == other.weight]
        return replace(
            table,
            rows=table.rows.with_row_index(number).with_columns(columns).drop(number),
            blanks=replace(table.blanks, kept={**table.blanks.kept, **kept}),
            paths=(*table.paths, *(p for p in other.paths if p.is_file() and p not in table.paths)),
            notes=(*table.notes, *self._notes()),
            codes={**table.codes, **{added[n]: c for n, c in other.codes.items() if n in added}},
            ambiguous={**other.ambiguous, **table.ambiguous},
            categorical=table.categorical | {added[n] for n in other.categorical if n in added},
            row_names=(*table.row_names, *spare, *(n for n in other.row_names if n in added)),
        )

    def _reader(self, side: Table) -> Table:
        """One of the two tables, with the blanks that the user declared."""
        blanks = Blanks.declared(
            self.options, lambda name: side.find(name) if side.has(name) else name
        )
        return replace(side, blanks=replace(blanks, kept={**side.blanks.kept, **blanks.kept}))

    def _keys(self, side: Table, cells: pl.DataFrame, names: list[str], exact: bool) -> pl.Series:
        """Each row's key, or null if a part is blank. Whole numbers match quicker than text."""
        reader, parts = self._reader(side), []
        blanks = reader.blanks
        for place, column in enumerate(map(cells.get_column, names)):
            check_unrounded(column, side.name)
            is_plain = not (exact or blanks.added or blanks.by_column.get(column.name))
            keys = whole_numbers(column) if is_plain else None
            if keys is None:
                keys = reader.labels(column)
                keys = keys if exact else plain_keys(keys, side.decimal, side.name)
            parts.append(keys.alias(str(place)))
        if len(parts) > 1:
            parts = (
                pl.DataFrame(parts).select(pl.concat_str(pl.all(), separator="\0")).get_columns()
            )
        return parts[0].alias("key")

    def _shared_rows(self) -> int:
        """The rows of `other` that several spellings match, where a key is mostly one row's."""
        keys = self.used.height - self.repeats.height
        is_text = any(not self.table.schema[name].is_numeric() for name in self.ours)
        # A key that many rows share, such as a job's, is simply typed in several ways.
        if not (is_text and keys < self.facts["matched"] <= 2 * keys):
            return 0
        batches = self.table.batches(self.ours)
        written = (self._keys(self.table, batch, self.ours, exact=True).hash() for batch in batches)
        pairs = pl.DataFrame([self.places, pl.concat(written)]).drop_nulls().unique()
        return pairs["row"].filter(pairs["row"].is_duplicated()).n_unique()

    def _column(self, name: str) -> pl.Series:
        """A column to add, with its numbers written as those of `table` are."""
        cells = self.cells[name]
        if name in self.merged:
            rows = pl.int_range(len(cells), dtype=pl.get_index_type(), eager=True)
            rows = rows.scatter(self.merged[name]["row"], self.merged[name]["source"])
            if "blank" in self.rules and name in self.conflicts:
                rows = rows.scatter(self.conflicts[name], None)
            cells = cells.gather(rows)
        mark = self.other.decimal or self.options.decimal or "."
        if cells.dtype != pl.String or mark == (self.options.decimal or self.table.decimal or "."):
            return cells
        thousands, around = ",."[mark == ","], rf"(?:{UNIT}|[^\w.,])*"
        digits = rf"(?:[0-9]{{1,3}}(?:[{thousands}][0-9]{{3}})+|[0-9]*)(?:[{mark}][0-9]+)?"
        is_number = cells.str.contains(rf"^{around}{digits}(?:[eE][-+]?[0-9]+)?{around}$")
        return cells.str.replace_many({".": ",", ",": "."}).zip_with(is_number, cells)

    def _ask(self, doubt: Doubt, rules: Sequence[str], **evidence: object) -> Question:
        answers = {rule: ["--join-rule", f"{self.ours[0]}={rule}"] for rule in rules}
        names = {"table": self._table_name, "file": self.other.name, "keys": preview(self.ours)}
        return doubt.ask(self.ours[0], answers, **{**names, **evidence})

    @property
    def _table_name(self) -> str:
        return "the table" if self.table.name == "The table" else self.table.name

    def _notes(self) -> Iterator[Finding]:
        facts, file, table = self.facts, self.other.name, self._table_name
        for finding in self.other.notes:
            if finding.code == "sheet_chosen":
                text = f"In {file}, joined the sheet {finding.facts['sheet']!r}."
                yield replace(finding, text=text)
            else:
                yield finding
        text = (
            f"Joined {file} on {preview(self.ours)}: {facts['matched']:,} of "
            f"{count(facts['rows'], 'row')} matched"
            + (f", and its columns are blank for {facts['unmatched']:,}" * bool(facts["unmatched"]))
            + f". Of its {count(facts['other_rows'], 'row')}, {facts['unused']:,} had no match."
        )
        kept = sum((keys["has_blank"] & ~keys["differs"]).sum() for keys in self.merged.values())
        if facts["repeats"]:
            text += f" {count(facts['repeats'], 'row')} repeated a key"
            if self.conflicts:
                rule = next((rule for rule in _FOR_REPEATS if rule in self.rules), "")
                how = "left blank" if rule == "blank" else f"taken from the {rule} filled row"
                text += f", and cells that disagree were {how}"
            if kept:
                text += f". A filled cell was kept over a blank one {count(int(kept), 'time')}"
            text += "." if self.conflicts or kept else ", to no effect."
        facts = {**facts, "kept_over_blanks": int(kept)}
        yield note("joined", text, file=file, keys=self.ours, **facts).at("reading")
        if renamed := {old: new for old, new in self.added.items() if old != new}:
            text = (
                f"Both {table} and {file} have {preview(renamed, 3)}. The plain name means the "
                f"former's. For the latter's, write {preview(renamed.values(), 3)}."
            )
            yield note("join_columns_renamed", text, file=file, columns=renamed).at("reading")


def _taken(cells: pl.Series, places: pl.Series, rows: pl.Series) -> pl.Series:
    return cells.gather(places.gather(rows))
