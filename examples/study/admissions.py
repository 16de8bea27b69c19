"""Prepare the law-school applications of Fricke (2020) from user-apps.csv and user-pages.csv.

This recipe is UNTESTED ON THE REAL FILES, which we do not have: it has only run on made-up ones.
The thesis names `app_id`, `status` and `gpa`. Name the other columns as your copy spells them:

    python examples/study/admissions.py user-apps.csv user-pages.csv applications.csv \\
        --applicant user --school school --date sent --date-format %m/%d/%Y
    fairgap compare applications.csv --preset fricke --target accepted --cluster user \\
        --sensitive race --sensitive sex --ignore app_id,sent
"""

import argparse
import sys

import polars as pl

ACCEPTED = {"Ac": "yes", "AcWa": "yes", "Re": "no", "ReWa": "no"}


def prepare(apps: pl.DataFrame, pages: pl.DataFrame, options: argparse.Namespace) -> pl.DataFrame:
    """One row for each applicant and school, with `accepted` in place of `status`."""
    joined = apps.join(pages, on="app_id", validate="m:1", maintain_order="left")
    accepted = pl.col("status").str.strip_chars().replace_strict(ACCEPTED, default=None)
    is_zero = pl.col("gpa").str.strip_chars().cast(pl.Float64, strict=False).eq_missing(0)
    decided = (
        joined.with_columns(accepted=accepted, gpa=pl.when(~is_zero).then("gpa"))
        .drop("status")
        .drop_nulls("accepted")
    )
    date = pl.col(options.date)
    when = date.str.to_datetime(options.date_format) if options.date_format else date.cast(float)
    who = [options.applicant, options.school]
    # Rows that lack an applicant or a school cannot be shown to repeat each other.
    is_latest = pl.struct(who).is_last_distinct() | pl.any_horizontal(pl.col(who).is_null())
    latest = decided.sort(when, maintain_order=True).filter(is_latest)
    print(
        f"{apps.height:,} applications, {joined.height:,} with a page, {decided.height:,} decided, "
        f"{latest.height:,} the latest of their applicant and school",
        file=sys.stderr,
    )
    return latest


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("apps", "pages", "out"):
        parser.add_argument(name)
    parser.add_argument("--applicant", required=True, help="the column that identifies a person")
    parser.add_argument("--school", required=True)
    parser.add_argument("--date", required=True, help="the column that orders applications")
    parser.add_argument("--date-format", help="leave it out if that column is a number or a year")
    options = parser.parse_args()
    apps, pages = (pl.read_csv(path, infer_schema=False) for path in (options.apps, options.pages))
    prepare(apps, pages, options).write_csv(options.out)


if __name__ == "__main__":
    main()
