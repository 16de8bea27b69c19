"""The settings of a verdict."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from fairgap.core.arguments import as_list, as_names, check_choice
from fairgap.core.errors import InputError
from fairgap.core.options import Names, Options, number, repeated, text

if TYPE_CHECKING:
    from fairgap.analysis.verdict.requirements import Requirement

METHODS = ("auto", "known", "robust", "proxy", "bounds")


@dataclass(frozen=True, kw_only=True)
class VerdictOptions(Options):
    """Measures and verdict."""

    measure: Names = repeated("A measure beyond the default ones, such as median_score.")
    require: Names = repeated(
        "A limit for every group, such as 'selection_rate.ratio>=0.8'.", label="Limits to judge"
    )
    method: str = text(
        "What a verdict assumes about unknown groups.",
        "auto",
        METHODS,
        label="What to assume about unknown groups",
    )
    odds: float = number(
        "How far the odds of the unknown rows' groups may shift under auto.",
        2,
        1,
        1e6,
        label="Shift in the odds of unknown groups",
    )

    @cached_property
    def requirements(self) -> "tuple[Requirement, ...]":
        from fairgap.analysis.verdict.requirements import parse_requirement

        parsed = [wanted for typed in as_list(self.require) for wanted in parse_requirement(typed)]
        return tuple({str(wanted): wanted for wanted in parsed}.values())

    @property
    def measures(self) -> list[str]:
        """The names of the measures that were asked for, or required."""
        asked = [name.lower() for name in as_names(self.measure)]
        return list(
            dict.fromkeys(
                [*asked, *(requirement.measure.name for requirement in self.requirements)]
            )
        )

    @property
    def needs_robust(self) -> bool:
        return bool(self.requirements) and self.method in ("auto", "robust")

    def check(self, roles: Collection[str]) -> None:
        """Refuse what the given `roles`, such as 'truth' and 'proxy', cannot support."""
        from fairgap.measures.definitions import MEASURES

        for wanted in self.requirements:
            if absent := [role for role in wanted.measure.needs if role not in roles]:
                raise InputError(f"--require {wanted} needs --{absent[0]}.")
        for name in self.measures:
            check_choice(name, list(MEASURES), "--measure")
            if absent := [role for role in MEASURES[name].needs if role not in roles]:
                raise InputError(f"--measure {name} needs --{absent[0]}.")
        if self.method == "proxy" and "proxy" not in roles:
            raise InputError("--method proxy needs probabilities: give them with --proxy.")
        if self.method in ("known", "robust") and "sensitive" not in roles:
            raise InputError(f"--method {self.method} needs some known groups, from --sensitive.")
