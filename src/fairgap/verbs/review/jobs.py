"""The jobs, as data: the questions that each asks, and the run of a verb that answers them."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

# The rate of a decision, whether that is a benefit or a harm.
RATES = ("selection_rate", "adverse_rate")
# A split at 40 can hide a gap among the oldest. Each analysis, with the age that it splits at.
OLDER = {"from_50": 50, "from_60": 60}
_AVERAGES = ("mean_score", "median_score")


@dataclass(frozen=True)
class Step:
    """One question. Steps with the same `analysis` share one run of a verb."""

    name: str
    question: str
    analysis: str
    # What the user must name for it, in words.
    needs: str
    _: KW_ONLY
    # The same as keywords, beyond those of its analysis.
    keywords: tuple[str, ...] = ()
    # The analysis's conclusions that answer it: those by these measures, which are adjusted, in a
    # slice, or of another outcome (a stage, a bonus) as stated. None takes both kinds.
    measures: tuple[str, ...] = ()
    adjusted: bool | None = None
    sliced: bool | None = None
    other_outcome: bool | None = None
    # The keyword of the file that it can write. Its figures are counted even with no file.
    file: str | None = None


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    steps: tuple[Step, ...]
    # The analysis of its main outcome, which judges the requirements.
    lead: str = "decisions"
    presets: tuple[str, ...] = ()
    # Whether a yes in the decision, and whether a row of the table, is bad for the person.
    decision_is_harm: bool = False
    row_is_harm: bool = False
    # The reference for a sensitive column of ages that names none.
    reference_ages: str | None = None

    @property
    def analyses(self) -> list[str]:
        return list(dict.fromkeys(step.analysis for step in self.steps))


_DECISION = "the column of decisions"
_FACTORS = "the factors that may rightly be weighed"
_SCORED = "the model's scores and the true outcomes"
_POCKETS = Step(
    "Pockets",
    "Is a gap concentrated in some products, places or people?",
    "pockets",
    _DECISION,
    measures=(*RATES, "mean_score"),
    sliced=True,
)
_LENDING = (
    Step(
        "Denials",
        "Are applications denied alike?",
        "decisions",
        _DECISION,
        measures=RATES,
        adjusted=False,
    ),
    Step(
        "Comparable denials",
        "Are comparable applications denied alike?",
        "comparable",
        f"{_DECISION}, and {_FACTORS}",
        measures=RATES,
        adjusted=True,
    ),
    Step(
        "Pricing",
        "Are loans priced alike?",
        "prices",
        "the column of prices, such as the rate spread",
        measures=("mean_score",),
        sliced=False,
    ),
    Step(
        "Files to read",
        "Who was denied although a similar applicant was approved?",
        "comparable",
        f"a row for each application, with its decision, its recorded group and {_FACTORS}",
        file="pairs",
    ),
    _POCKETS,
    Step(
        "Neighbourhoods",
        "Do applications come from all parts of the market alike?",
        "population",
        "a table of the market's population, or of other lenders' applications",
        measures=("rate_per_head",),
    ),
    Step(
        "Proxies",
        "Where race is not collected, what do estimates of it show?",
        "decisions",
        "each applicant's probabilities of being in each group, if race is not collected",
        keywords=("proxy",),
    ),
)
_HIRING = (
    Step(
        "Funnel",
        "Do candidates pass each stage alike?",
        "decisions",
        "the stages of hiring, in order",
        keywords=("stage",),
        measures=RATES,
        sliced=False,
        other_outcome=True,
    ),
    Step(
        "Adverse impact",
        "Are candidates selected alike, overall and for each job?",
        "decisions",
        f"{_DECISION}, or the stages of hiring",
        measures=RATES,
        other_outcome=False,
    ),
    Step(
        "Labour pool",
        "Do the candidates reflect the labour pool?",
        "population",
        "a table of the labour pool by group",
        measures=("rate_per_head",),
    ),
    Step(
        "Local Law 144",
        "What must be published under New York City's Local Law 144?",
        "ll144",
        "a request for that summary, with sex and race in the law's categories",
    ),
)
_LAYOFFS = (
    Step(
        "Layoffs",
        "Are staff laid off alike?",
        "decisions",
        "the column that says who is laid off",
        measures=RATES,
        adjusted=False,
        sliced=False,
    ),
    Step(
        "Units",
        "Are staff laid off alike within each unit?",
        "decisions",
        "the column of units",
        keywords=("by",),
        measures=RATES,
        adjusted=False,
        sliced=True,
    ),
    Step(
        "Comparable staff",
        "Are comparable staff laid off alike?",
        "decisions",
        _FACTORS,
        keywords=("control",),
        measures=RATES,
        adjusted=True,
        sliced=False,
    ),
    *(
        Step(
            f"Aged {age} and over",
            f"Are staff aged {age} and over laid off as often as younger staff?",
            analysis,
            f"a sensitive column of ages, with staff on both sides of {age}",
            keywords=(analysis,),
            measures=RATES,
            sliced=False,
        )
        for analysis, age in OLDER.items()
    ),
    Step(
        "Disclosure",
        "Which job titles and ages must be disclosed to those asked to sign a waiver?",
        "decisions",
        "a request for those counts, which go in a file of their own, with job titles and ages",
        keywords=("disclose",),
    ),
)
_PAY = (
    Step(
        "Reported gaps",
        "Are the groups paid alike?",
        "pay",
        "the column of pay",
        measures=(*_AVERAGES, "selection_rate"),
        adjusted=False,
        sliced=False,
    ),
    Step(
        "Adjusted gap",
        "Are comparable staff paid alike?",
        "pay",
        _FACTORS,
        keywords=("control",),
        measures=("mean_score",),
        adjusted=True,
        sliced=False,
    ),
    Step(
        "Categories",
        "Are the groups paid alike within each category of workers?",
        "pay",
        "the column of categories",
        keywords=("by",),
        measures=("mean_score",),
        sliced=True,
        other_outcome=False,
    ),
    Step(
        "Remedy",
        "What would it cost to close the gap?",
        "pay",
        f"the whole payroll, with recorded groups that can be compared on {_FACTORS}",
        keywords=("control",),
        file="raises",
    ),
)
_STOPS = (
    Step(
        "Stops",
        "Are people stopped alike, for their numbers?",
        "population",
        "a table of the population by group",
        measures=("rate_per_head",),
    ),
    Step(
        "Searches",
        "Are those who are stopped searched alike?",
        "decisions",
        "the column that says who was searched",
        measures=RATES,
    ),
    Step(
        "Hit rates",
        "Do searches find something equally often?",
        "decisions",
        "the column that says whether a search found something",
        keywords=("found",),
        measures=("hit_rate",),
        sliced=False,
    ),
    Step(
        "Over time",
        "In which periods were people searched unalike?",
        "periods",
        "the column of dates, and the one that says who was searched",
        measures=RATES,
        sliced=True,
    ),
)
_MODEL = (
    Step(
        "Selection",
        "Does the model select the groups alike?",
        "decisions",
        _DECISION,
        keywords=("decision",),
        measures=RATES,
    ),
    Step(
        "Errors",
        "Does the model err alike for each group?",
        "decisions",
        "the model's decisions and the true outcomes",
        keywords=("decision", "truth"),
        measures=("true_positive_rate", "false_positive_rate"),
        sliced=False,
    ),
    Step(
        "Ranking",
        "Does the score rank each group equally well?",
        "decisions",
        _SCORED,
        keywords=("score", "truth"),
        measures=("auc",),
        sliced=False,
    ),
    Step(
        "Calibration",
        "Does a score mean the same for each group?",
        "decisions",
        _SCORED,
        keywords=("score", "truth"),
        measures=("calibration_gap",),
        sliced=False,
    ),
    _POCKETS,
    Step(
        "Alternatives",
        "Does another score or cut-off do as well with less disparity?",
        "alternatives",
        f"{_SCORED}, with the cut-off or the share selected",
    ),
)
JOBS: Mapping[str, Job] = {
    job.name: job
    for job in (
        Job("lending", "Fair lending review", _LENDING, presets=("hmda",)),
        Job("hiring", "Hiring review", _HIRING, presets=("ll144",)),
        Job("layoffs", "Layoff review", _LAYOFFS, decision_is_harm=True, reference_ages="..39"),
        Job("pay", "Pay equity review", _PAY, lead="pay", presets=("uk", "eu")),
        Job(
            "stops", "Review of stops and searches", _STOPS, decision_is_harm=True, row_is_harm=True
        ),
        Job("model", "Model fairness review", _MODEL),
    )
}
