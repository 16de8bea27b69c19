"""What each job asks of someone with no flags: its question, and the parts that columns play."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    keyword: str
    # Words in the name of a column that is likely to play it, the surest first.
    names: tuple[str, ...] = ()
    # The job's own words for the option.
    label: str = ""
    hint: str = ""


@dataclass(frozen=True)
class Form:
    question: str
    # What its table holds.
    table: str
    parts: tuple[Part, ...]


_GROUPS, _WHERE, _PRESET = Part("sensitive"), Part("where"), Part("preset")
_JOB = "job( title)?$|position( title)?$|role$|occupation"
_UNIT = ("department name", "department|dept", "unit|division")
_SERVICE = "tenure|service|first hired|hire date|start date"
FORMS: Mapping[str, Form] = {
    "lending": Form(
        "Do we lend fairly?",
        "Applications, with what was decided. A US mortgage file needs no preparing.",
        (
            _PRESET,
            Part("decision", ("action taken", "decision", "approved|denied|declined")),
            _GROUPS,
            Part(
                "control",
                (
                    *("(?<!to )income", "debt|dti", "credit score|fico", "loan amount|^amount"),
                    *("loan to value|ltv", "loan type|product", "purpose"),
                ),
            ),
            Part("price", ("rate spread", "interest rate|apr")),
            _WHERE,
        ),
    ),
    "hiring": Form(
        "Do we hire fairly?",
        "Candidates, with who was selected or how far each one got.",
        (
            Part(
                "decision",
                ("hired", "selected", "offer(ed)?"),
                hint="Who was selected. Leave it empty if you name the stages.",
            ),
            *(Part("reached"), Part("stage"), Part("left"), _GROUPS),
            Part("by", (_JOB, *_UNIT, "program(me)?"), "Also compare within each job"),
            Part("control", ("experience", "degree|education")),
            *(_WHERE, _PRESET, Part("publish")),
        ),
    ),
    "layoffs": Form(
        "Is this layoff fair?",
        "Everyone who was considered, with who is to go.",
        (
            Part(
                "decision",
                ("laid ?off|lay ?off", "rif|redundan(t|cy)", "selected|terminated|retained"),
                "Who is laid off",
            ),
            _GROUPS,
            Part("by", _UNIT, "Also compare within each unit"),
            Part("control", ("|".join(_UNIT), _JOB, "rating|performance")),
            *(_WHERE, Part("disclose")),
        ),
    ),
    "pay": Form(
        "Do we pay fairly?",
        "A payroll, with a row for each employee.",
        (
            Part("pay", ("salary", "hourly", "wages?|pay")),
            Part("bonus", ("bonus",)),
            _GROUPS,
            Part("control", (_JOB, "grade|level", _SERVICE, "experience")),
            Part("by", ("worker category|job category", *_UNIT), "Categories of workers"),
            *(_WHERE, _PRESET, Part("publish")),
        ),
    ),
    "stops": Form(
        "Do we stop and search fairly?",
        "Stops, with who was searched. A table of the population shows who is stopped.",
        (
            Part("decision", ("search(ed)?", "frisk(ed)?"), "Who was searched"),
            Part("found", ("found|contraband|hit",)),
            _GROUPS,
            *(Part("date", ("date|day",)), Part("every")),
            Part("control"),
            _WHERE,
        ),
    ),
    "model": Form(
        "Is our model fair?",
        "A model's decisions or scores and, if you have it, what really happened.",
        (
            Part(
                "decision",
                ("predict(ed|ion)|y pred", "decision|score text", "flagged|approved|selected"),
                "The model's decision",
            ),
            Part("score", ("score", "probability|prob|risk")),
            Part(
                "truth",
                ("truth|actual|y true", "year recid", "default(ed)?|repaid", "label|target"),
            ),
            *(Part("cutoff"), _GROUPS, _WHERE),
        ),
    ),
}
