"""Doubts about the groups."""

import re
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from fairgap.core.arguments import as_texts
from fairgap.core.errors import preview
from fairgap.core.findings import count
from fairgap.core.questions import flag_each
from fairgap.core.words import listed
from fairgap.table import hmda
from fairgap.table.columns.blanks import is_non_answer, is_only_non_answer
from fairgap.table.columns.labels import is_number, label_key
from fairgap.table.columns.numbers import names_an_age
from fairgap.table.doubts.doubt import Doubt, Ending
from fairgap.table.doubts.look import Look
from fairgap.table.groups import MAX_GROUPS, Sensitive
from fairgap.table.table import Table

NON_ANSWER = Doubt("non_answer", "In {column!r}, the group is unknown where it is {labels}.")
MAYBE_NON_ANSWER = Doubt(
    "group_may_be_unknown",
    "In {column!r}, {label} ({people}) may mean that no answer was given. Is it an answer?",
    {"no": "No, these people's group is unknown", "yes": "Yes, take it as it stands"},
)
SAME_SEX = Doubt("one_sex_spelt_twice", "In {column!r}, spellings were joined: {changes}.")
MANY_NUMBERS = Doubt(
    "groups_need_range",
    "{column!r} holds {values:,} different numbers, from {least:g} to {most:g}. With a group for "
    "each, a gap between high and low ones would not show. Who is to be compared?",
    {
        "40": "Those 40 and over with those younger, as in US employment law",
        "62": "Those 62 and over with those younger, as in US credit law",
        "middle": "Those over {middle} with the rest (or write a range of your own)",
        "each": "Each number is a group of its own",
    },
)
FROM_MEN = Doubt(
    "measured_from_men",
    "Gaps by {column!r} are measured from men ({reference!r}), as is usual in pay reports.",
)
WHICH_ARE_MEN = Doubt(
    "men_not_named",
    "A pay gap between the sexes is measured from men, and {column!r} holds {labels}. Which of "
    "these are the men?",
    {str(place): f"Those with {{codes[{place}]!r}}" for place in range(4)},
)
NO_PROBABILITY = Doubt("proxy_marker", "Among the probabilities, {labels} was read as a blank.")
PERCENTAGES = Doubt("proxy_percentages", "The probabilities in {columns} were read as percentages.")

SEX_NAME = re.compile(
    r"(?i)(?<![a-z])(sex[eo]?|sesso|kön|køn|płeć)(?![a-z])|gender|geslacht|geschl"
)
RACE_NAME = re.compile(r"(?i)race|ethnic")
# One can have no religion or disability, but everyone has a sex, a race and an age.
_NOTHING = ("none", "nil", "exempt", "nat")
# DK is also Denmark.
_ABBREVIATIONS = ("dk", "dna", "unk")
_MAY_HAVE_NONE = re.compile(r"(?i)relig|faith|belief|disab|impair|veteran|military|party|flsa")
_NO_DISABILITY = re.compile(r"(?i)no\b.*\b(disab|impair)")
# 'Asian, not specified' and 'Other/Unknown' are partly answers.
NAMES_A_GROUP = re.compile(
    r"(?i)\b(other|white|black|asian|african|hispanic|latin\w+|indian|native|islander|mixed"
    r"|multi\w*|(fe)?male|(wo)?man|non.?binary|christian|muslim)\b"
)
_CODE = re.compile(r"-[1-9]|-?(9+[6-9]|77+|88+)|9")
_SURE_CODE = re.compile(r"-9+|999+")
# A code for no answer stands this many times beyond the real numbers; a 9, beyond this one.
_FAR, _LAST_BEFORE_NINE = 4, 6
_AMOUNT_NAME = re.compile(r"(?i)birth|dob|yob|year|income|salary|tenure|bmi|height|weight")
# More values than this are no groups if they are amounts; and so many, whatever they are.
_MOST_AMOUNTS, _MOST_CODES = 12, 100
_MEN = re.compile(
    r"(cis(gender)?-?)?(males?|m[ae]n)|masculin[eo]?|hommes?|hombres?|var[oó]n|homem|uomo|uomini"
    r"|maschio?|maschile|m(ä|ae)nnlich|m(ä|ae)nner|mann|mannen|mannelijk|mand|mænd|män|mies"
    r"|mężczyzna|muž|férfi|erkek|муж(ской|чина)|男性?|남(성|자)?"
)
# The letters for men and for women. In Spanish and Portuguese, M is a woman.
_INITIALS = ("mf", "hf", "hm", "mw", "mv", "mk", "mn", "mž", "мж")
_SEXES = ({"m", "male", "man", "men"}, {"f", "female", "woman", "women"})
_YES, _NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")
# Percentages pass 1 in this share of rows, where a few slips among probabilities do not.
_SHARE_OVER_ONE = 0.2
# Numbers that stay under this could as well be grades or codes.
_LARGE_PERCENTAGE = 10


def non_answers(look: Look) -> Iterator[Ending]:
    for named in look.roles.sensitive:
        column, people = named.column, _people(look, named.column)
        sure, unsure = _suspects(look, named, people)
        if look.purpose.verb == "impute" and column in look.roles.offered:
            # A blank would be filled, and only the owner may overwrite a refusal.
            sure, unsure = [], [*sure, *unsure]
        if sure:
            flags = flag_each("--missing", column, sure)
            yield NON_ANSWER.settle(
                column, flags, labels=listed([preview([one]) for one in sure], 6, "or")
            )
        for label in unsure:
            cell, size = f"{column}={label}", count(people[label], "person", "people")
            answers = {"no": ["--missing", cell], "yes": ["--not-missing", cell]}
            yield MAYBE_NON_ANSWER.ask(column, answers, label=preview([label]), people=size)


def spellings_of_sex(look: Look) -> Iterator[Ending]:
    for named in (named for named in look.roles.sensitive if SEX_NAME.search(named.column)):
        column, people, meant = named.column, _people(look, named.column), _meant(look, named)
        keys, merged = set(map(label_key, people)), dict[str, str]()
        # In Spanish and Portuguese, M is a woman.
        for spellings in _SEXES if "h" not in keys else ():
            same = [label for label in people if label_key(label) in spellings]
            stated = [label for label in same if label_key(label) in meant]
            if len(keys & spellings) > 1 and len(meant & spellings) < 2:
                label = (stated or sorted(same, key=lambda text: (-len(text), text)))[0]
                others = sorted(text for text in same if label_key(text) != label_key(label))
                merged |= dict.fromkeys(others, label)
        if merged:
            changes = listed(f"{other!r} as {label!r}" for other, label in merged.items())
            yield SAME_SEX.settle(
                column, merging_flags(look.table, column, merged), changes=changes
            )


def many_numbers(look: Look) -> Iterator[Ending]:
    for column in _without_reference(look):
        values = len(_people(look, column))
        if values <= _MOST_AMOUNTS or look.type_of(column).kind != "number":
            continue
        numbers = np.sort(look.values(column).drop_nulls().to_numpy())
        is_amount = names_an_age(column) or _AMOUNT_NAME.search(column) or (numbers % 1).any()
        if is_amount or values > _MOST_CODES:
            middle = f"{np.quantile(numbers[numbers < numbers[-1]], 0.5, method='higher'):.15g}"
            ranges = _age_ranges(column, numbers) or {"middle": f"..{middle}"}
            answers = {key: ["--sensitive", f"{column}={text}"] for key, text in ranges.items()}
            answers |= {"each": ["--categorical", column]} if values <= MAX_GROUPS else {}
            ends = {"least": numbers[0], "most": numbers[-1]}
            yield MANY_NUMBERS.ask(column, answers, values=values, middle=middle, **ends)


def pay_reference(look: Look) -> Iterator[Ending]:
    for column in _without_reference(look) if look.purpose.verb == "pay" else ():
        people = _people(look, column)
        if men := label_of_men(column, people):
            yield FROM_MEN.settle(column, ["--sensitive", f"{column}={men}"], reference=men)
        elif SEX_NAME.search(column):
            _, unsure = _suspects(look, Sensitive(column), people)
            codes = sorted(label for label in people if label not in unsure)
            if 2 <= len(codes) <= len(WHICH_ARE_MEN.answers):
                flags = (["--sensitive", f"{column}={code}"] for code in codes)
                answers = dict(zip(WHICH_ARE_MEN.answers, flags, strict=False))
                yield WHICH_ARE_MEN.ask(column, answers, labels=preview(codes), codes=codes)


def withheld_probabilities(look: Look) -> Iterator[Ending]:
    markers = [
        (column, label)
        for column in look.roles.columns("proxy")
        if column not in look.table.as_is and look.type_of(column).kind == "label"
        for label in look.labels(column).drop_nulls().unique().sort()
        if not label[-1].isdigit() and is_non_answer(label)
    ]
    if markers:
        flags = [word for column, label in markers for word in ("--missing", f"{column}={label}")]
        labels = preview(sorted({label for _, label in markers}))
        yield NO_PROBABILITY.settle(markers[0][0], flags, labels=labels)


def percentages(look: Look) -> Iterator[Ending]:
    columns = look.roles.columns("proxy")
    if not columns or look.table.as_is.intersection(columns):
        return
    values = np.column_stack([look.table.numbers(look.cells[name]) for name in columns])
    values = values[~np.isnan(values).any(axis=1)]
    if len(values) and _are_percentages(values):
        yield PERCENTAGES.settle(columns[0], [], columns=preview(columns))


DETECTORS = (
    non_answers,
    spellings_of_sex,
    many_numbers,
    pay_reference,
    withheld_probabilities,
    percentages,
)


def proxy_scale(table: Table) -> int:
    """What the columns of probabilities hold for a certainty. No flag says this."""
    return 100 if any(note.code == PERCENTAGES.code for note in table.notes) else 1


def merging_flags(table: Table, column: str, merged: Mapping[str, str]) -> list[str]:
    """Rules that respell labels. The user's own rules are repeated last, so that they still win."""
    stored = {} if column in table.sources else merged
    rules = [f"{label} where {column}={other}" for other, label in stored.items()]
    for rule in table.rules:
        if rule.startswith(f"{column}="):
            label, _, conditions = rule.removeprefix(f"{column}=").partition(" where ")
            rules.append(f"{merged.get(label, label)} where {conditions}")
    return flag_each("--recode", column, rules)


def _people(look: Look, column: str) -> dict[str, int]:
    """The people with each label, the most first."""
    sizes = {label: size for label, size in look.tally(column).items() if label and size}
    return dict(sorted(sizes.items(), key=lambda pair: (-pair[1], pair[0])))


def _without_reference(look: Look) -> list[str]:
    # `proxy` only checks its probabilities against the groups.
    compared = () if look.purpose.verb == "proxy" else look.roles.sensitive
    return [named.column for named in compared if named.reference is None]


def _suspects(
    look: Look, named: Sensitive, people: Mapping[str, int]
) -> tuple[list[str], list[str]]:
    """The labels that surely give no group, and those that may not."""
    column = named.column
    is_sex = bool(SEX_NAME.search(column))
    everyone_has_one = is_sex or bool(RACE_NAME.search(column)) or names_an_age(column)
    words = [label for label in people if not label[-1].isdigit() and is_non_answer(label)]
    words = [label for label in words if not _NO_DISABILITY.match(label)]
    if is_sex and {"M", "F", "U"} <= people.keys():
        words.append("U")
    if _MAY_HAVE_NONE.search(column):
        words = [label for label in words if label_key(label) not in _NOTHING]
    # 'Disclosed' against 'Not disclosed' is the very comparison that was asked for.
    if len(people) - len(words) < 2 and not (everyone_has_one or look.roles.proxies):
        return [], []
    is_sure = {
        label: (label == "U" or is_only_non_answer(label))
        and not NAMES_A_GROUP.search(label)
        and (everyone_has_one or label_key(label) not in (*_NOTHING, *_ABBREVIATIONS))
        for label in words
    }
    codes = _codes([label for label in people if label not in is_sure])
    is_sure |= {code: bool(_SURE_CODE.fullmatch(label_key(code))) for code in codes}
    is_sure |= dict.fromkeys(hmda.non_answers(look.table, column, people), True)
    meant = _meant(look, named)
    spellings = {label_key(label): label for label in reversed(is_sure)}
    labels = sorted(label for key, label in spellings.items() if key not in meant)
    sure = [label for label in labels if is_sure[label]]
    return sure, [label for label in labels if label not in sure]


def _codes(labels: list[str]) -> list[str]:
    """Numbers such as -9 or 99 that stand apart from at least two other labels."""
    codes = [label for label in labels if _CODE.fullmatch(label.removesuffix(".0"))]
    others = set(labels).difference(codes)
    if not codes or len(others) < 2:
        return []
    numbers = [float(label) for label in others if is_number(label)]
    least, most = min(numbers, default=0), max(numbers, default=0)

    def stands_apart(code: float) -> bool:
        if code < 0:
            # On a scale from -2 to 2, every number has its opposite.
            return least >= 0 and most != -min(map(float, codes))
        return most <= _LAST_BEFORE_NINE if code == 9 else code > _FAR * most

    return [code for code in codes if stands_apart(float(code))]


def _meant(look: Look, named: Sensitive) -> set[str]:
    """The keys of the labels that the user treats as real."""
    table, column = look.table, named.column
    labels = [named.reference, *(test.value for test in look.roles.where if test.column == column)]
    # These name a group as GROUP or COL:GROUP.
    for token in as_texts(look.purpose.given.get("set_aside")):
        labels += [token, token.partition(":")[2]]
    for token in as_texts(table.not_missing):
        name, label = table.split_pair(token, whole=False)
        if label is None or label_key(name) == label_key(column):
            labels.append(label or name)
    return {key for label in filter(None, labels) for key in table.keys_of(column, label)}


def _age_ranges(column: str, ages: np.ndarray) -> dict[str, str]:
    """The younger side of each legal limit that has people on both sides."""
    limits = [limit for limit in (40, 62) if names_an_age(column) and ages[0] < limit <= ages[-1]]
    return {str(limit): f"..{limit - 1}" for limit in limits}


def label_of_men(column: str, people: Collection[str]) -> str | None:
    labels = {label_key(label): label for label in reversed(list(people))}
    if words := [label for label in people if _MEN.fullmatch(label_key(label))]:
        return words[0]
    # Elsewhere, M and W may be the married and the widowed.
    for men, women in map(tuple, _INITIALS if SEX_NAME.search(column) else _INITIALS[:1]):
        if men in labels and women in labels:
            return labels[men]
    if ticked := re.fullmatch(r"(?i)(?:is|sex|gender)?[ _.]?(fe|wo)?(?:male|man)", column):
        return next((labels[key] for key in (_NO if ticked[1] else _YES) if key in labels), None)
    return None


def _are_percentages(values: np.ndarray) -> bool:
    """`values` are rows × groups. Where scales are mixed, the probabilities are refused later."""
    totals = values.sum(axis=1)
    if values.min() < 0 or not _LARGE_PERCENTAGE < totals.max() < 101:
        return False
    is_one_scale = (values.max(axis=0) > 1).all() or np.median(totals) > 99
    add_up_to_one = np.mean(abs(totals - 1) < 0.005) > _SHARE_OVER_ONE
    return bool(is_one_scale and not add_up_to_one and np.mean(totals > 1) > _SHARE_OVER_ONE)
