"""Short ways to build a table and to read one record of a result."""

import polars as pl


def table(**columns):
    """Each column as words, with · for a blank."""
    return pl.DataFrame(
        {
            name: [None if word == "·" else word for word in cells.split()]
            for name, cells in columns.items()
        }
    )


def counted(names, counts):
    """A table in which each combination of labels occurs so many times."""
    rows = [labels for labels, times in counts.items() for _ in range(times)]
    return pl.DataFrame(rows, schema=names.split(), orient="row", infer_schema_length=None)


def selected(**groups):
    """A table of `g` and `d`, from each group's (selected, total). `unknown` has no group."""
    counts = {}
    for name, (hits, total) in groups.items():
        group = None if name == "unknown" else name
        counts |= {(group, 1): hits, (group, 0): total - hits}
    return counted("g d", counts)


_DEFAULTS = {
    "subset": "all",
    "measure": "selection_rate",
    "contrast": "difference",
    "method": "known",
}


def one(frame, **keys):
    defaults = {name: value for name, value in _DEFAULTS.items() if name in frame.columns}
    (record,) = frame.filter(**(defaults | keys)).to_dicts()
    return record


def said(result, code):
    return " ".join(finding.text for finding in result.findings if finding.code == code)


def facts(result, code):
    """Those of each finding with this code."""
    return [finding.facts for finding in result.findings if finding.code == code]


def answers(result, question):
    return [finding for finding in result.findings if finding.place == question]
