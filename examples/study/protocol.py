"""Run the protocol of Fricke (2020) on the law-school or the Adult table.

    python examples/study/protocol.py law-school "$FAIRGAP_SHARED/data/lsac.csv.gz"
    python examples/study/protocol.py adult "$FAIRGAP_SHARED/data/adult.csv.gz"

Each prints the findings and writes NAME.json and NAME.html. An interrupted run resumes.
`--tune` and `--splits` shorten a trial run; without them the protocol is the full one.
"""

import argparse
import json
from pathlib import Path

import fairgap

ROLES = {
    # LSAC National Longitudinal Bar Passage Study (Wightman 1998). Most other columns restate the
    # outcome, race or sex. `cluster` is the kind of law school.
    "law-school": {
        "target": "pass_bar",
        "sensitive": {"race1": "white", "gender": "male"},
        "features": "lsat,ugpa,zfygpa,decile1,fam_inc,fulltime,tier,cluster,dob_yr",
    },
    # UCI Adult (Becker and Kohavi). `fnlwgt` is a sampling weight, not a trait of a person.
    "adult": {
        "target": "income",
        "favorable": ">50K",
        "sensitive": {"sex": "Male", "race": "White"},
        "ignore": "fnlwgt",
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("name", choices=ROLES)
    parser.add_argument("table")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--tune", type=int, default=100)
    parser.add_argument("--splits", type=int, default=10)
    options = parser.parse_args()
    effort = {"tune": options.tune, "splits": options.splits, "jobs": options.jobs}
    result = fairgap.compare(options.table, preset="fricke", **effort, **ROLES[options.name])
    print(result)
    Path(f"{options.name}.json").write_text(json.dumps(result.to_dict()), encoding="utf-8")
    result.to_html(f"{options.name}.html")


if __name__ == "__main__":
    main()
