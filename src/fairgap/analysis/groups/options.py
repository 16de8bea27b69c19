"""The settings that say which groups are compared and judged."""

from dataclasses import dataclass

from fairgap.core.arguments import as_number, as_pairs
from fairgap.core.options import Options, Values, number, repeated, switch, text


@dataclass(frozen=True, kw_only=True)
class GroupOptions(Options):
    """Groups."""

    intersect: bool = switch(
        "Also compare the combinations of the sensitive columns.",
        label="Also compare combined groups",
    )
    set_aside: Values = repeated(
        "GROUP or COL:GROUP: list this group but do not judge it.",
        label="Groups to list but not judge",
    )
    min_group: float | None = number(
        "Set aside groups with fewer rows than this or, if it is below 1, with a smaller share.",
        least=0,
        label="Smallest group",
    )
    share: Values = repeated(
        "GROUP=FRACTION: the group's known share of the table, which narrows the bounds.",
        label="Known shares of groups",
    )

    @property
    def shares(self) -> dict[str, float]:
        typed = as_pairs(self.share, "--share", "GROUP=FRACTION")
        return {name: as_number(share, f"--share {name}", 0, 1) for name, share in typed.items()}


@dataclass(frozen=True, kw_only=True)
class LeadOptions(GroupOptions):
    """Groups."""

    method: str = text(
        "Which method for unknown groups the findings quote.",
        "auto",
        ("auto", "known", "robust", "proxy", "proxy_likelihood"),
    )
