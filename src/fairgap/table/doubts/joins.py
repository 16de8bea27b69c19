"""Doubts about which rows of a joined table belong to whom. A key may name a person: quote none."""

from fairgap.table.doubts.doubt import Doubt

REPEATED_KEYS = Doubt(
    "join_keys_repeat",
    "In {file}, rows with the same {keys} differ in {columns}. That is so for {repeated}. A join "
    "never adds a row, so which should count?",
    {
        "blank": "Neither: leave the cells that disagree blank",
        "last": "The last filled cell in the file",
        "first": "The first filled cell in the file",
        "exact": "Keys that are spelled differently, as 007 and 7 are, belong to different rows",
    },
)
MERGED_KEYS = Doubt(
    "join_keys_merge",
    "In {table}, some values of {keys} differ only in case, spaces or zeros, as 007 and 7 do, and "
    "so {shared} of {file} would go to more than one. Are they the same?",
    {"exact": "No, match keys exactly as they are written", "loose": "Yes, they are the same"},
)
FEW_MATCHES = Doubt(
    "join_few_matches",
    "Only {matched:,} of the {rows:,} rows of {table} match a row of {file} on {keys}, and "
    "{unused:,} of its {other_rows:,} rows match none. If the key is another column, name it as "
    "OURS=THEIRS in --join. Or is this right?",
    {"sparse": "It is right: the two have few in common"},
)
