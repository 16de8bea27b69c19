import polars as pl
import pytest

import fairgap
from fairgap.core.errors import InputError

CODES = ["06001400100", "06001400102", "56045951100"]


@pytest.fixture
def census(tmp_path):
    (tmp_path / "names.csv").write_text(
        "name,count,pctwhite,pctblack\nSMITH,900,70,30\nLEE,100,50,50"
    )
    rows = [f"{code},{100 * (n + 1)},90" for n, code in enumerate(CODES)]
    (tmp_path / "areas.csv").write_text("\n".join(["geoid,white,black", *rows]))
    return {"surname": "name", "surnames": tmp_path / "names.csv", "areas": tmp_path / "areas.csv"}


@pytest.mark.parametrize(
    "parts",
    [
        {"state": ["CA", "ca", "WY"], "county": [1, 1, 45], "tract": [400100, 400102, 951100]},
        {"a": [6, 6, 56], "b": ["001", "1", "45.0"], "c": ["4001", "4001.02", "9511.00"]},
        {"tract": [4001.0, 4001.02, 9511.0], "county": [6001, 6001, 56045]},
    ],
)
def test_parts_give_the_joined_codes_probabilities(census, parts):
    people = pl.DataFrame({"name": ["Smith"] * 3, "code": CODES, **parts})
    joined = fairgap.proxy(people, area="code", **census).table
    result = fairgap.proxy(people, area=",".join(parts), **census)
    assert result.table.drop("proxy_area").equals(joined)
    assert result.table["proxy_area"].to_list() == CODES
    assert joined["p_white"].n_unique() == 3
    assert "--area proxy_area" in result.command


def test_each_row_says_what_matched(census):
    names = ["Smith", "Smith", "Zzz", None, "Lee-Zzz"]
    people = pl.DataFrame({"name": names, "county": 6001, "tract": [400100, 7, 400100, None, 7]})
    table = fairgap.proxy(people, area=["county", "tract"], **census).table
    expected = ["surname+area", "surname", "area", "none", "surname in part"]
    assert table["proxy_matched"].to_list() == expected


def test_two_parts_of_one_level_are_refused(census):
    people = pl.DataFrame({"name": ["Lee"], "tract": [1], "tract_2010": [1]})
    with pytest.raises(InputError, match="tract_2010"):
        fairgap.proxy(people, area="tract,tract_2010", **census)


def test_whole_tracts_are_read_as_the_areas_have_them(census):
    parts = {"state": ["California", "wyoming"], "county": [1, 45], "tract": [4001, 9511]}
    people, area = pl.DataFrame({"name": "Lee", **parts}), list(parts)
    assert fairgap.proxy(people, area=area, **census).table["proxy_area"].to_list() == CODES[::2]
    with pytest.raises(InputError, match="Alameda"):
        fairgap.proxy(people.with_columns(county=pl.lit("Alameda")), area=area, **census)
    others = ["06001004001", "56045009511"]
    with census["areas"].open("a") as file:
        file.writelines(f"\n{code},5,90" for code in others)
    with pytest.raises(InputError, match="009511 or 951100"):
        fairgap.proxy(people, area=area, **census)
    result = fairgap.proxy(people, area=area, as_is="tract", **census)
    assert result.table["proxy_area"].to_list() == others
