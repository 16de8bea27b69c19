"""Prepare the law-school applications of Fricke (2020) from user-apps.csv and user-pages.csv.

The thesis's section 1.3 says that the files are at https://gitlab.com/cfricke/missing-fairness.
This recipe follows its section 3.1, from the columns of Table A.1 to those of Table 3.1. It is
UNTESTED ON THE REAL FILES, which we do not have: it has only run on made-up ones.

    python examples/study/admissions.py user-apps.csv user-pages.csv applications.csv
    fairgap compare applications.csv --preset fricke --target accepted --cluster user_id \\
        --sensitive african_american=0 --sensitive lgbt=0 --sensitive minority=0 \\
        --sensitive sex=m --categorical cycle

Name all four protected columns, so that none is a feature. Of the others, only the twelve
predictors are written: the scholarship, attendance and the dates would give the outcome away.
"""

import argparse
import sys

import polars as pl

# The text spells a rejection from the waiting list ReWa, and Table A.1 spells it AcRe.
ACCEPTED = {"Ac": "yes", "AcWa": "yes", "Re": "no", "ReWa": "no", "AcRe": "no"}
# Each flag of Table 3.1, and its name in the files. No answer counts as no, as in the thesis.
FLAGS = {
    "african_american": "aa",
    "lgbt": "lgbt",
    "minority": "urm",
    "early_decision": "ed",
    "fee_waiver": "feewaiver",
    "non_traditional": "nontrad",
    "international": "international",
    "teach_for_america": "tfa",
    "veteran": "military",
}
ANSWERS = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0}
# Both files hold these. The user's page comes first, and the application fills its blanks.
IN_BOTH = ("url", "gpa", "urm", "nontrad", "yearsout")


def read(path: str) -> pl.DataFrame:
    text = pl.all().str.strip_chars()
    is_blank = text.str.to_lowercase().is_in(["", "nan", "none"])
    table = pl.read_csv(path, infer_schema=False).select(pl.when(~is_blank).then(text).name.keep())
    scores = pl.col("gpa", "lsat").cast(pl.Float64)
    return table.with_columns(pl.when(scores > 0).then(scores).name.keep())


def prepare(apps: pl.DataFrame, pages: pl.DataFrame) -> pl.DataFrame:
    """The latest decided application of each user to each school."""
    joined = apps.join(pages, on="app_id", suffix="_page", validate="m:1", maintain_order="left")
    decided = (
        joined.with_columns(pl.coalesce(f"{name}_page", name).alias(name) for name in IN_BOTH)
        .with_columns(
            # A profile's address ends in the user's name, whatever the cycle.
            user_id=pl.coalesce(pl.col("url").str.extract(r"([^/]+)/*$"), "app_id"),
            accepted=pl.col("status").replace_strict(ACCEPTED, default=None),
        )
        .drop_nulls("accepted")
    )
    in_order = decided.sort(pl.col("cycle", "application_id").cast(pl.Int64), maintain_order=True)
    latest = in_order.unique(["user_id", "school"], keep="last", maintain_order=True)
    print(
        f"{apps.height:,} applications, {joined.height:,} with a page, {decided.height:,} decided, "
        f"{latest.height:,} the latest of their user and school (the thesis has 270,867)",
        file=sys.stderr,
    )
    return latest.select(
        *("user_id", "accepted", "school", "cycle", "gpa", "lsat", "state"),
        years_out="yearsout",
        sex=pl.col("sex").str.to_lowercase().replace({"male": "m", "female": "f"}),
        **{
            name: pl.col(raw).str.to_lowercase().fill_null("0").replace_strict(ANSWERS)
            for name, raw in FLAGS.items()
        },
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("apps", "pages", "out"):
        parser.add_argument(name)
    options = parser.parse_args()
    prepare(read(options.apps), read(options.pages)).write_csv(options.out)


if __name__ == "__main__":
    main()
