"""Comparable pairs of rows with unlike outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import expit

from fairgap.analysis.explanation.blanks import treated
from fairgap.analysis.explanation.explanation import Specification
from fairgap.analysis.explanation.influence import table_rows
from fairgap.analysis.explanation.result import PAIRS
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError
from fairgap.core.progress import track
from fairgap.core.records import tidy
from fairgap.regression.controls import Control
from fairgap.regression.fit import Fit
from fairgap.regression.pairs import Cases, Pair
from fairgap.table import hmda
from fairgap.table.columns.labels import Levels
from fairgap.table.options import HMDA
from fairgap.table.output import write_table
from fairgap.verbs.explain.options import ExplainOptions

# In standard deviations.
TOLERANCE = 0.5
_PAIR = {"distance": pl.Float64, "row": pl.Int64, "partner_row": pl.Int64}
# An attribute, and a group of it.
Group = tuple[str, str]


def write_pairs(
    data: Reading, questions: Sequence[Specification], options: ExplainOptions, lead: Group | None
) -> tuple[pl.DataFrame, dict[Group, list[str]]]:
    """Write the pairs, with those of `lead` first.

    Return each group's counts, and the --match under which its pairs would agree in every label.
    """
    roles, counts, frames, stricter = data.roles, [], [], {}
    within = {data.table.find(name): amount for name, amount in options.tolerances.items()}
    match = list(roles.columns("match"))
    if options.roles.preset == HMDA and not match:
        product = data.table.find_all([*filter(data.table.has, hmda.PRODUCT)])
        match = [name for name in product if name not in (*roles.taken, *roles.columns("ignore"))]
    numeric = [cells.name for cells in questions[0].controls.columns if cells.dtype.is_numeric()]
    if others := [name for name in within if name not in numeric]:
        raise InputError(f"--within is for a --control of numbers, and {others[0]!r} is none.")
    names = [*roles.columns("id"), roles.decision or roles.score, *roles.controls]
    names = list(dict.fromkeys([*filter(None, names), *match]))
    rows = table_rows(data)
    stored = data.table.collect(names)[rows]
    matched = [Levels.of(data.table.labels(stored[name])).codes for name in match]
    for question in questions:
        # Nobody's file is matched on a value that was drawn.
        way = "drop" if question.controls.blanks == "drop" else "indicator"
        [unfilled] = treated(question.having(blanks=way))
        if not (adjustment := unfilled.known()):
            continue
        unshaped = replace(question.controls.against(question.attribute), forms={})
        sample, expected = adjustment.sample, _expected(adjustment.fit)
        direction = 1 if question.measure.higher_is_better else -1
        agreed = [codes[sample.places] for codes in matched]
        controls = unshaped.read(sample)[1]
        labels = {each.name: each.factor.codes for each in controls if each.numbers is None}
        cases = Cases(
            direction * expected,
            direction * sample.outcome,
            *_neighbourhoods(controls, agreed, within, len(expected)),
        )
        reference = np.flatnonzero(sample.likeliest == 0)
        for code in track(range(1, len(sample.labels)), "Pairing"):
            members = np.flatnonzero(sample.likeliest == code)
            pairs, reverse = cases.pairs(members, reference), cases.pairs(reference, members)
            sides = sample.attribute, sample.labels[code], sample.labels[0]
            keys = dict(zip(("attribute", "group", "reference"), sides, strict=True))
            listed = _listed(pairs, cases, expected, adjustment.fit)
            named = (pl.lit(label).alias(key) for key, label in keys.items())
            frames.append(listed.select(*named, pl.all()))
            worse, better = [pair.row for pair in pairs], [pair.partner for pair in pairs]
            differs = {name: codes[worse] != codes[better] for name, codes in labels.items()}
            stricter[sides[:2]] = [*match, *(name for name in differs if differs[name].any())]
            counts.append(
                keys
                | {
                    "people": len(members),
                    "paired": len(set(worse)),
                    "unmatched": len(cases.outdone(members, reference)) - len(set(worse)),
                    "pairs": len(pairs),
                    "partners": len(set(better)),
                    "unlike_pairs": int(np.any([*differs.values()], axis=0).sum()),
                    "reverse_paired": len({pair.row for pair in reverse}),
                    "reverse_pairs": len(reverse),
                }
            )
    if not frames:
        raise InputError("--pairs needs rows of the reference group and of another, with outcomes.")
    listed = pl.concat(frames).sort("distance", -pl.col("strength"), maintain_order=True)
    listed = led_by(listed, lead)
    places = {"member": listed["row"].to_numpy(), "reference": listed["partner_row"].to_numpy()}
    given = data.table.collect_as_given(names)[rows]
    listed = listed.with_columns(
        *(given[name][at].alias(f"{side}_{name}") for name in names for side, at in places.items()),
        row=rows[places["member"]] + 1,
        partner_row=rows[places["reference"]] + 1,
    )
    write_table([listed], str(options.pairs), composed=listed.columns)
    return tidy(counts, PAIRS), stricter


def led_by(frame: pl.DataFrame, lead: Group | None) -> pl.DataFrame:
    if lead is None:
        return frame
    follows = (pl.col("attribute") != lead[0]) | (pl.col("group") != lead[1])
    return frame.sort(follows, maintain_order=True)


def _expected(fit: Fit) -> np.ndarray:
    """The chance, the score or its logarithm that a row would have in the reference group."""
    # Rounded, so that rows with the same controls tie.
    step = 1e-11 * (np.ptp(fit.sample.outcome) or 1)
    merit = np.rint(fit.design.predict_as_reference(fit.coefficients) / step) * step
    return expit(merit) if fit.sample.binary else merit + fit.centre


def _neighbourhoods(
    controls: Sequence[Control], agreed: list[np.ndarray], within: Mapping[str, float], size: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The positions and the matches of `Cases`. Partners alike in every label are tried first."""
    positions, agreed, labels = [], [np.zeros(size), *agreed], []
    for control in controls:
        if control.numbers is None:
            labels.append(control.factor.codes)
            continue
        values, blank = control.numbers * control.scale, control.factor.codes > 0
        # Only another blank is near a blank.
        agreed.append(blank)
        spread = values[~blank].std()
        tolerance = within.get(control.name, TOLERANCE * spread)
        if tolerance > 1e-12 * spread:
            positions.append(values / tolerance)
        else:
            agreed.append(values)
    keys = [[*agreed, *labels], agreed] if labels else [agreed]
    matches = [np.unique(key, axis=1, return_inverse=True)[1].ravel() for key in keys]
    return np.reshape(positions, (-1, size)).T, matches


def _listed(pairs: Sequence[Pair], cases: Cases, expected: np.ndarray, fit: Fit) -> pl.DataFrame:
    """A row for each pair. `strength` is the partner's lead in outcome and lag in merit."""
    listed = pl.DataFrame(pairs, _PAIR, orient="row")
    worse, better = listed["row"].to_numpy(), listed["partner_row"].to_numpy()
    ahead = 0 if fit.sample.binary else cases.outcome[better] - cases.outcome[worse]
    return listed.select(
        "distance",
        strength=ahead + cases.merit[worse] - cases.merit[better],
        partners=pl.len().over("row"),
        expected=expected[worse],
        partner_expected=expected[better],
        row=fit.sample.places[worse],
        partner_row=fit.sample.places[better],
    )
