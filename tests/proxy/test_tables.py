"""Census tables as they are published, and names and codes as they are typed."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fairgap
from fairgap.table.columns.names import name_keys
from tests.proxy.written import WITH_AREAS, facts, written

SMITH = np.array([0.7, 0.25, 0.05])
PLAIN = "zip,white,black,hispanic\n01001,900,50,50\n60601,100,800,100\n9,60000,12000,18000\n"
IN_60601 = [0.068, 0.916, 0.016]
WITH_FIRST = ("--first-name", "first", "--first-names", "first.csv")


def shares(weights):
    return approx(weights / np.sum(weights), abs=3e-6)


@pytest.mark.parametrize(
    ("areas", "flags"),
    [
        (PLAIN, ()),
        (PLAIN + "01002,,,\n", ()),
        (
            PLAIN.replace(
                "zip,white,black,hispanic", "ZCTA5,NH_White_alone,NH_Black_alone,Hispanic_Total"
            ),
            (),
        ),
        (
            PLAIN.replace("white,black", "w,b"),
            ("--area-group", "white=w", "--area-group", "Black=b"),
        ),
        (
            "zip,white,b1,b2,hispanic\n01001,900,50,0,50\n60601,100,500,300,100\n9,60000,0,12000,18000\n",
            ("--area-group", "black=b1", "--area-group", "black=b2"),
        ),
        (
            "zip,white,black,hispanic\n60601,0.00163934,0.0622568,0.00550964\n9,0.99836,0.93774,0.99449\n",
            (),
        ),
    ],
    ids=["plain", "empty area", "census names", "mapped", "summed", "area given group"],
)
def test_every_layout_of_areas_gives_the_same_figures(proxy, areas, flags):
    Path("areas.csv").write_text(areas)
    assert proxy({"last": ["Smith"], "zip": ["60601"]}, *WITH_AREAS, *flags).status == 0
    assert written()[0] == approx(IN_60601, abs=5e-4)


def test_someone_in_an_empty_area_keeps_the_surnames_shares(proxy):
    Path("areas.csv").write_text(PLAIN + "01002,,,\n")
    run = proxy({"last": ["Smith"], "zip": ["01002"]}, *WITH_AREAS, "--json", "-")
    assert written()[0] == approx(SMITH)
    assert facts(run, "area_conflicts")["rows"] == 1


def test_a_table_of_areas_given_the_group_still_serves_a_blank_surname(proxy):
    Path("areas.csv").write_text("zip,white,black,hispanic\n1,0.25,0.25,0.25\n2,0.75,0.75,0.75\n")
    proxy({"last": [None], "zip": ["1"]}, *WITH_AREAS)
    assert written()[0, 0] == approx(4209 / 7900, abs=1e-6)  # White people among all the surnames.


def test_zip_codes_match_however_they_are_typed(proxy):
    Path("areas.csv").write_text(PLAIN)
    codes = ["60601", "60601-1234", "606011234", "60601.0", "60601 1234", "1001", "10011234"]
    run = proxy({"last": ["Smith"] * 7, "zip": codes}, *WITH_AREAS, "--json", "-")
    assert run.json["areas"]["matched"] == 7
    assert written()[:5] == approx(np.tile(IN_60601, (5, 1)), abs=5e-4)
    assert (written()[5] == written()[6]).all()


@pytest.mark.parametrize(
    ("typed", "key"),
    [
        ("Kim M.", "KIM"),
        ("Park S", "PARK"),
        ("S Park", "PARK"),
        ("Le-Smith", "LE"),
        ("Smith Jr-Kim", "SMITH"),
        ("De-La-Smith", "SMITH"),
        ("O Brien", "OBRIEN"),
        ("O.", "O"),
    ],
)
def test_initials_and_hyphens_follow_the_cfpb(typed, key):
    listed = {"KIM", "KIMM", "PARK", "PARKS", "SPARK", "LE", "DE", "SMITH", "OBRIEN", "BRIEN", "O"}
    assert next(found for found in name_keys(typed) if found in listed) == key


def survey_download(rows):
    """Table B03002 as the Census Bureau saves it, from each area's lines 3 to 9 and 12."""
    lines = [3, 4, 5, 6, 7, 8, 9, 12]
    header = ["GEO_ID", *(f"B03002_{line:03}{kind}" for line in lines for kind in "EM")]
    table = [header, ["Geography", *["Estimate!!Total:", "Margin of Error!!Total:"] * len(lines)]]
    table += [[code, *(cell for n in people for cell in (n, "*****"))] for code, people in rows]
    return "\ufeff" + "".join(",".join(f'"{cell}"' for cell in row) + ",\n" for row in table)


def test_one_regions_tracts_are_set_against_the_whole_country(proxy):
    tracts = [("1400000US06001400100", [60, 30, 0, 0, 0, 10, 0, 900])]
    tracts += [("1400000US06001400200", [50, 50, 0, 0, 0, 0, 0, 900])]
    state = ("0400000US06", [110, 80, 0, 0, 0, 10, 0, 1800])
    Path("areas.csv").write_text(survey_download([state, *tracts]), encoding="utf-8")
    codes = ["06001400100", "6001400100", "060014001002", "060014001002017", "06-001-4001.00", "06"]
    run = proxy({"last": ["Smith"] * 6, "zip": codes}, *WITH_AREAS, "--json", "-")
    census = pl.read_csv("surnames.csv", null_values="(S)").fill_null(5)
    country = census["count"].to_numpy() @ census.select("^pct.*$").to_numpy()
    assert written()[0] == shares(SMITH * [200 / 3, 100 / 3, 900] / country)
    assert (written()[:5] == written()[0]).all()
    assert run.json["areas"]["unmatched"] == 1
    assert facts(run, "areas_cover_part")["mended"]


FIRST_NAMES = {
    "people": "name,white,black,hispanic\nANN,600,100,300\nLUIS,100,100,1800\n"
    "ALL OTHER FIRST NAMES,5300,800,900\n",
    "shares": "firstname,obs,pcthispanic,pctwhite,pctblack\nANN,1000,30,60,10\nLUIS,2000,90,5,5\n"
    "ALL OTHER FIRST NAMES,7000,12.857143,75.714286,11.428571\n",
    "given group": "name,white,black,hispanic\nANN,10,10,10\nLUIS,1.6666667,10,60\n"
    "ALL OTHER FIRST NAMES,88.333333,80,30\n",
}


@pytest.mark.parametrize("layout", FIRST_NAMES)
def test_first_names_follow_bayes_rule(proxy, layout):
    Path("first.csv").write_text(FIRST_NAMES[layout])
    Path("areas.csv").write_text(PLAIN)
    people = {"last": ["Smith"] * 4, "first": ["Luis A.", "Zed", "J.", None], "zip": ["60601"] * 4}
    run = proxy(people, *WITH_FIRST, *WITH_AREAS, "--json", "-")
    without = SMITH * [100 / 61000, 800 / 12850, 100 / 18150]
    assert written()[0] == shares(without * [1 / 60, 0.1, 0.6])
    assert written()[1] == shares(without * [53 / 60, 0.8, 0.3])
    assert written()[2] == shares(without)
    assert written()[3] == shares(without)
    assert run.json["first_names"] == {
        "matched": 1,
        "matched_in_part": 0,
        "unmatched": 1,
        "blank": 2,
    }


def test_no_group_is_impossible_with_first_names(proxy):
    Path("first.csv").write_text("name,white,black,hispanic\nANN,0,900,0\nLUIS,900,100,2000\n")
    proxy({"last": ["Garcia"], "first": ["Ann"]}, *WITH_FIRST)
    assert (written() > 0).all()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--first-name", "last"), "give both"),
        (("--area-group", "white=w"), "not given"),
        ((*WITH_AREAS, "--area-group", "whit=white"), "Did you mean 'white'"),
        ((*WITH_AREAS, "--area-group", "white=black"), "counted twice"),
        ((*WITH_AREAS, "--area-group", "white"), "GROUP=COLUMN"),
    ],
)
def test_flags_that_do_not_fit_are_refused(proxy, flags, message):
    assert message in proxy({"last": ["Smith"], "zip": ["01234"]}, *flags).refusal()


@pytest.mark.slow
def test_the_published_tables_are_read_as_they_are(shared):
    data = shared / "data"
    people = pl.DataFrame(
        {"last": "Smith", "first": "Tyrone", "zip": "60619", "tract": "6001400100"}
    )

    def chances(**keywords):
        census = {"surname": "last", "surnames": data / "census-surnames-2010.csv.gz"}
        result = fairgap.proxy(people, **census, **keywords)
        return result, result.table.select("^p_.*$").to_numpy()[0]

    # The CFPB's recipe, by its own columns: Puerto Rico out, and 'some other race' shared.
    zips = pl.read_csv(data / "cfpb-zip-2020.csv.gz").filter(pl.col("ZCTA5") >= 1000)
    kept = pl.col("Non_Hispanic_Total") / (pl.col("Non_Hispanic_Total") - pl.col("NH_Other_alone"))
    races = [
        (pl.col(f"NH_{race}_alone") + pl.col(f"NH_{race}_Other")) * kept
        for race in ("White", "Black")
    ]
    counts = zips.select(*races).fill_nan(0)
    white, black = counts.filter(zips["ZCTA5"] == 60619).to_numpy()[0] / counts.sum().to_numpy()[0]
    _, by_cfpb = chances(area="zip", areas=data / "cfpb-zip-2020.csv.gz")
    assert by_cfpb[0] / by_cfpb[1] == approx(70.9 * white / (23.11 * black), rel=1e-3)

    surgeo = {"area": "zip", "areas": data / "surgeo-prob_zcta_given_race_2010.csv.gz"}
    first = data / "surgeo-prob_first_name_given_race_harvard.csv.gz"
    result, by_name = chances(first_name="first", first_names=first, **surgeo)
    assert by_name[1] > by_cfpb[1] > 0.95
    assert result.finding("first_names_uncounted")

    first = data / "surgeo-prob_race_given_first_name_harvard.csv.gz"
    survey = {"area": "tract", "areas": data / "acs-b03002-ca-2023.csv.gz"}
    result, _ = chances(first_name="first", first_names=first, **survey)
    assert result.areas["matched"] == result.first_names["matched"] == 1
