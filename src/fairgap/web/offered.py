"""Which of a review's options the browser offers, and on which screen. None names a file."""

from dataclasses import replace
from functools import cache

from fairgap.core.options import Flag
from fairgap.verbs.review.analyses import keywords_of
from fairgap.verbs.review.forms import FORMS
from fairgap.verbs.review.jobs import JOBS
from fairgap.verbs.review.options import FLAGS

# These say what the rows and columns are, whatever the job.
LAYOUT = (
    *("sheet", "header_row", "columns", "separator", "encoding", "decimal", "ragged"),
    "join_rule",
)
# Each of these takes an uploaded file.
UPLOADED = ("join", "population", "before")
# These outputs change the review, so they are offered as switches. We name their files.
WRITTEN = {"publish": "public-summary.html", "disclose": "disclosure.csv"}


@cache
def flags_of(job: str | None) -> dict[str, Flag]:
    """Every option, in the job's own words."""
    flags = dict(FLAGS) | {name: replace(FLAGS[name], kind="switch") for name in WRITTEN}
    if job:
        for part in FORMS[job].parts:
            flag = flags[part.keyword]
            label, hint = part.label or flag.label, part.hint or flag.hint
            flags[part.keyword] = replace(flag, label=label, hint=hint)
        flags["preset"] = replace(flags["preset"], choices=JOBS[job].presets)
    return flags


def layout_flags() -> dict[str, Flag]:
    return {keyword: FLAGS[keyword] for keyword in LAYOUT}


@cache
def chosen_flags(job: str) -> dict[str, Flag]:
    """Those of the screen of columns."""
    taken = keywords_of(JOBS[job]) - {"job", *LAYOUT, *UPLOADED}
    return {
        keyword: flag
        for keyword, flag in flags_of(job).items()
        if keyword in taken and flag.label and not flag.is_file
        if keyword != "preset" or flag.choices
    }
