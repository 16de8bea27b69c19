"""Our way of running a study, and that of Fricke (2020). Every difference is here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StudyProtocol:
    """The first five fields are defaults, which flags override."""

    treatments: str = "listwise,drop_columns,simple,indicator,chained,native"
    models: str = "tree,logistic,boosting"
    encode: str | None = None
    tune: int = 0
    inspect: tuple[str, str] | None = None
    # The share of rows on which tuning runs once. With none, it runs within every split.
    tuning_share: float = 0.0
    # Whether chained imputation makes Gaussian draws on integer codes.
    draws_on_codes: bool = False
    # Whether explained disparity leaves blanks out, or takes them as a level.
    skips_blanks: bool = False


PROTOCOLS = {
    None: StudyProtocol(),
    "fricke": StudyProtocol(
        treatments="listwise,drop_columns,simple,mode,chained",
        models="tree,forest",
        encode="integer",
        tune=100,
        inspect=("simple", "forest"),
        tuning_share=0.25,
        draws_on_codes=True,
        skips_blanks=True,
    ),
}
