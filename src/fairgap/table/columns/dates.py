"""Text as dates, which are held as days since 1970."""

import polars as pl

ORDERS = ("ymd", "dmy", "mdy")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_NAME = rf"({'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_TIME = (
    r"[ t,:]+([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))? ?([ap]m)?"
    r" ?(?:z|utc|[-+][0-9:]{2,5})?$"
)
_PART, _YEAR, _MARK = "([0-9]{1,2})", "([0-9]{4}|[0-9]{2})", "[-/., ]+"
# Each spelling, and how it becomes year|month|day. These leave no doubt.
_PLAIN = {
    rf"([0-9]{{4}})[-/.]{_PART}[-/.]{_PART}": "${1}|${2}|${3}",
    r"((?:19|20)[0-9]{2})-([0-9]{2})": "${1}|${2}|1",
    rf"{_PART}[-/. ]*{_NAME}[-/., ]*{_YEAR}": "${3}|${2}|${1}",
    rf"{_NAME}{_MARK}{_PART}{_MARK}{_YEAR}": "${3}|${1}|${2}",
    rf"{_NAME}{_MARK}([0-9]{{4}})": "${2}|${1}|1",
}
_BY_ORDER = {
    "ymd": {r"([0-9]{2})-([0-9]{2})-([0-9]{2})": "${1}|${2}|${3}"},
    "dmy": {rf"{_PART}[-/.]{_PART}[-/.]{_YEAR}": "${3}|${2}|${1}"},
    "mdy": {rf"{_PART}[-/.]{_PART}[-/.]{_YEAR}": "${3}|${1}|${2}"},
}
_LIKE_A_DATE = rf"(?i)^[0-9]{{1,4}}[-/.][0-9]{{1,2}}[-/.]|^(19|20)[0-9]{{2}}-|{_NAME}[^a-z]*[0-9]"
_MICROSECONDS_A_DAY = 86_400e6


def parse_dates(text: pl.Series, order: str | None = None) -> pl.Series:
    """Days since 1970, or null. A time keeps its zone's clock; '49' is 2049 but '50' 1950.

    >>> parse_dates(pl.Series(["1970-01-03 06:00", "2 Jan 1970", "01/02/70"]), "dmy").to_list()
    [2.25, 1.0, 31.0]
    """
    # Dates repeat, and the patterns are slow.
    distinct = text.alias("text").drop_nulls().unique()
    days = distinct.str.to_date("%Y-%m-%d", strict=False).cast(pl.Float64)
    if days.has_nulls() or not distinct.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$").all():
        days = _read(distinct.str.to_lowercase(), order)
    read = pl.DataFrame({"text": distinct, "days": days})
    joined = text.to_frame("text").join(read, "text", "left", maintain_order="left")
    return joined["days"].alias(text.name)


def could_be_dates(text: pl.Series) -> bool:
    """Whether all text looks like dates: a quick test before the slow patterns."""
    return not text.is_empty() and text.str.contains(_LIKE_A_DATE).all()


def _read(text: pl.Series, order: str | None) -> pl.Series:
    cells = pl.first()
    day = cells.str.replace(_TIME, "")
    # Only the spellings above may bring a bar.
    day = pl.when(~day.str.contains("|", literal=True)).then(day)
    for spelling, parts in (_PLAIN | _BY_ORDER.get(order or "", {})).items():
        day = day.str.replace(f"^{spelling}$", parts)
    day = day.str.replace_many(_MONTHS, [str(month) for month in range(1, 13)])
    day = day.str.replace(r"^([0-4][0-9]\|)", "20${1}").str.replace(r"^([5-9][0-9]\|)", "19${1}")
    days = day.str.to_date("%Y|%m|%d", strict=False).cast(pl.Float64)
    *clock, half = text.str.extract_groups(_TIME).struct.unnest()
    hour, minute, second = (part.cast(pl.Float64).fill_null(0) for part in clock)
    hour = (hour % 12 + 12 * (half == "pm").cast(pl.Float64)).fill_null(hour)
    return text.to_frame().select(days).to_series() + (hour * 3600 + minute * 60 + second) / 86_400


def best_orders(text: pl.Series) -> dict[str, pl.Series]:
    """The orders of day, month and year that read the most of these texts, with their dates."""
    plain = parse_dates(text)
    if not plain.has_nulls():
        return {"ymd": plain}
    readings = {order: parse_dates(text, order) for order in ORDERS}
    fewest = min(days.null_count() for days in readings.values())
    return {order: days for order, days in readings.items() if days.null_count() == fewest}


def as_days(dates: pl.Series) -> pl.Series:
    """Stored dates and times as days since 1970, by the clock of their own zone."""
    local = dates.dt.replace_time_zone(None) if dates.dtype == pl.Datetime else dates
    return local.cast(pl.Datetime("us")).to_physical() / _MICROSECONDS_A_DAY
