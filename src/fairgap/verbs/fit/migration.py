"""Bring the JSON of a model file of format 1, 2 or 3 up to the present format.

What an old file never recorded stays empty: its `conclusions`, and the sizes and rates in its
`comparisons`. The summary is then written from the frames that it does hold.
"""

from fairgap.verbs.fit.stored_rule import Stored

# Earlier formats left the summary to the page, and did not store it among the findings.
FIRST_WITH_SUMMARY = 3
_FRAMES_FROM_2 = ("comparisons", "column_types", "importance", "group_model", "indices")
_ALERTS_IN_1 = ("bound_unsupported", "no_better_than_constant", "words_among_numbers")


def migrate(model: Stored, report: Stored | None, file_format: int) -> None:
    """Change the contents of model.json and report.json in place, one format at a time."""
    if file_format < 2:
        _from_format_1(model, report)
    if file_format < 3 and report:
        _from_format_2(report)
    if file_format < 4:
        _from_format_3(model, report)


def _from_format_3(model: Stored, report: Stored | None) -> None:
    if report:
        report["group_inputs"] = []
    # Only the command names its table, and it alone took the labels from a file's text.
    is_named = report is not None and report["source"].lower() != "the table"
    model["labels"]["from_file"] = is_named


def _from_format_1(model: Stored, report: Stored | None) -> None:
    # It knew plain numbers and labels, and so read a date as a label.
    for feature in model["schema"]:
        feature["type"] = {"kind": "number" if feature["levels"] is None else "label"}
    rates = report["rates"] if report else []
    model |= {"reading": {}, "groups": list(dict.fromkeys(rate["group"] for rate in rates))}
    if report:
        report |= {name: [] for name in _FRAMES_FROM_2}
        for finding in report["findings"]:
            finding["level"] = "alert" if finding["code"] in _ALERTS_IN_1 else "caution"


def _from_format_2(report: Stored) -> None:
    report["conclusions"] = []
    for finding in report["findings"]:
        is_about_reading = finding.get("facts", {}).pop("reading", False)
        if is_about_reading or finding["code"] == "words_among_numbers":
            finding["place"] = "reading"
