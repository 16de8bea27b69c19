"""The choices that a fit offers, and which of them go together."""

from dataclasses import dataclass

from fairgap.analysis.withholding.options import ReportOptions
from fairgap.core.errors import InputError
from fairgap.core.options import Names, Options, flag_name, group, listed, number, text, whole
from fairgap.learn.choices import CONSTRAINTS, ESTIMATORS, GROUP_ESTIMATORS
from fairgap.table.options import ReadOptions, RoleOptions

DEFAULT_BOUND = 0.05
_ROLES = ("target", "favorable", "unfavorable", "sensitive", "score", "features", "ignore")


@dataclass(frozen=True, kw_only=True)
class FitRoles(RoleOptions):
    """Roles."""

    PRESET_OUTCOME = "target"

    score: str | None = text(
        "Your model's score, on rows that it never saw. Only the fair rule on it is learnt."
    )


@dataclass(frozen=True, kw_only=True)
class PromiseOptions(Options):
    """The promise."""

    constraint: str = text("The rates that must be alike.", "demographic_parity", CONSTRAINTS)
    bound: float | None = number(
        f"The largest gap allowed between any two groups. The default is {DEFAULT_BOUND}.",
        None,
        0,
        1,
    )
    ratio: float | None = number(
        "In place of --bound: the least ratio between any two groups, such as 0.8.", None, 0.01, 1
    )
    confidence: float = number("The chance that the bound holds on new data.", 0.9, 0.5, 0.999999)
    min_group: int = whole("Leave groups with fewer rows than this out of the bound.", 0)
    odds: float | None = number(
        "Hold the bound even if unknown groups are this much unlike the known ones. An audit's "
        "verdict allows for 2.",
        None,
        1,
        1e6,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ratio is not None and self.bound is not None:
            raise InputError("--ratio takes the place of --bound. Give only one of them.")
        if self.ratio is not None and self.constraint == "mean_score_parity":
            raise InputError("A ratio of scores has no meaning. Give --bound in place of --ratio.")


@dataclass(frozen=True, kw_only=True)
class PaperOptions(Options):
    """The published methods, as in Kim et al."""

    method: str = text(
        "joint, or one of three published methods for parity of selection or of scores.",
        "joint",
        ("joint", "hinge", "prejudice", "wasserstein"),
    )
    group_input: str = text(
        "The group that the rule is given: imputed from the features; the true one, which "
        "prediction then needs; or unused, for a rule with no model of the group.",
        "imputed",
        ("imputed", "unused", "true"),
    )
    tuning: str = text(
        "Where the penalty is chosen. training is the paper's rule, and promises nothing.",
        "held_out",
        ("held_out", "training"),
    )
    penalty: float | None = number(
        "For hinge and prejudice: set λ, the penalty's strength, and do not search.", None, 0, 1e4
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        inapplicable = {
            "--group-input unused": self.group_input == "unused" and self.method != "joint",
            "--penalty": self.penalty is not None,
            "--tuning training": self.tuning == "training" and self.method == "joint",
        }
        for flag, is_given in inapplicable.items():
            if is_given and self.method in ("joint", "wasserstein"):
                raise InputError(
                    f"{flag} does not apply to the method {self.method!r}. Choose the method "
                    "'hinge' or 'prejudice'."
                )
        if self.penalty is not None and self.tuning == "training":
            raise InputError("--penalty leaves nothing for --tuning to choose. Give only one.")

    @property
    def is_scorecard(self) -> bool:
        """Whether the rule is one linear model, fitted under the bound."""
        return (self.method, self.group_input) == ("joint", "unused")


@dataclass(frozen=True, kw_only=True)
class FitOptions(Options):
    """The model."""

    roles: RoleOptions = group(FitRoles, only=(*_ROLES, "weight", "cluster", "preset"))
    promise: PromiseOptions = group(PromiseOptions)
    rate: float | None = number("The share of people to favour, such as 0.4.", None, 0.001, 0.999)
    cost_ratio: float = number(
        "What a wrong favourable decision costs, if a wrong unfavourable one costs 1.", 1, 1e-3, 1e3
    )
    increasing: Names = listed("Features of which more may never turn a decision unfavourable.")
    decreasing: Names = listed("Features of which more may never turn a decision favourable.")
    estimator: str | None = text(
        "The model of the outcome: boosting for joint with a group, and otherwise logistic.",
        None,
        ESTIMATORS,
    )
    group_estimator: str = text("The model of the group.", "boosting", GROUP_ESTIMATORS)
    seed: int = whole("Seeds the folds and the models.", 0)
    paper: PaperOptions = group(PaperOptions)
    reading: ReadOptions = group(ReadOptions)
    report: ReportOptions = group(ReportOptions)

    def __post_init__(self) -> None:
        super().__post_init__()
        given, method, constraint = self.given(), self.paper.method, self.promise.constraint
        if "score" in given and "estimator" in given:
            raise InputError("With --score your own model is kept, so --estimator has no use.")
        if self.paper.is_scorecard:
            self._check_scorecard()
        if method == "joint":
            return
        if constraint not in ("demographic_parity", "mean_score_parity"):
            raise InputError(
                f"The method {method!r} serves demographic_parity and mean_score_parity only. For "
                f"{constraint}, use the method 'joint'."
            )
        if joint_only := [name for name in ("score", "rate", "cost_ratio") if name in given]:
            raise InputError(
                f"{flag_name(joint_only[0])} needs the method 'joint', not {method!r}."
            )
        if self.paper.tuning == "training" and given.keys() & {"ratio", "odds"}:
            raise InputError("The paper's --tuning knows only --bound, and not --ratio or --odds.")

    def _check_scorecard(self) -> None:
        if self.roles.score:
            raise InputError(
                "A correction to your own score would be a model of the group, so --group-input "
                "unused cannot keep it. Leave out --score; the score may be a feature."
            )
        if self.estimator == "boosting":
            raise InputError(
                "With --group-input unused, the method 'joint' is linear. Leave out --estimator, "
                "or for trees choose the method 'hinge' or 'prejudice'."
            )
        if not self.allows_scorecard:
            raise InputError("With --group-input unused, mean_score_parity takes no --rate.")

    @property
    def allows_scorecard(self) -> bool:
        """A scorecard meets a rate by its intercept, which would move the gaps in mean scores."""
        return self.rate is None or self.promise.constraint != "mean_score_parity"

    @property
    def learner(self) -> str:
        """Trees can meet a penalty on scores yet decide unfairly, so only joint boosts unasked."""
        boosts = self.paper.method == "joint" and not self.paper.is_scorecard
        return self.estimator or ("boosting" if boosts else "logistic")
