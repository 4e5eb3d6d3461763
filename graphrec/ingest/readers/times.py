"""Times in their many spellings, as Unix seconds. With no zone given, a time is UTC."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from graphrec.errors import InputError, SettingError
from graphrec.ingest.readers.numbers import null_placeholders
from graphrec.ingest.readers.reading import DAY, DateOrder, Zone

_FIRST_YEAR = 365 * DAY  # exporters number their undated plays 0, 1, 2, ...
_YEAR_1000 = -30_610_224_000
_YEAR_2100 = 4_102_444_800
_EXCEL_1970 = 25_569
_EXCEL_DAYS = (30_000, 73_000)  # 1982 to 2099

# Polars parses by these layouts. A lenient parser would fill in a missing day or year, and swap a
# day and a month that do not fit. The fields of a date are joined by slashes first.
_ISO_LAYOUTS = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S")
_DATE_LAYOUTS = ("%d/%b/%y", "%d/%b/%Y", "%b/%d/%y", "%b/%d/%Y", "%Y/%b/%d", "%Y/%m/%d")
_ORDER_LAYOUTS = {"dmy": ("%d/%m/%y", "%d/%m/%Y"), "mdy": ("%m/%d/%y", "%m/%d/%Y")}
_CLOCK_LAYOUTS = ("%H:%M:%S", "%H:%M", "%I:%M:%S%p", "%I:%M%p", "%H:%M:%Spm", "%H:%Mpm")
_FILLER = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(?:at|of)\b|(\d)(?:st|nd|rd|th)\b"
# Only abbreviations with one meaning: CST, IST and BST each have several.
_ZONE_HOURS = {"": 0, "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2}
_ZONE_HOURS |= {"eet": 2, "eest": 3, "msk": 3, "jst": 9, "aest": 10, "aedt": 11}
_ZONE_HOURS |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]\.?m\b\.?)?"
_ZERO_CLOCK = r"(?i)[ t](?:0?0:00(?::00(?:[.,]0+)?)?|12:00(?::00)? ?a\.?m\.?)(?:$|[^:.,\d])"
_ZONED = r"(?i)^\d{9}|:\d\d[.\d]* ?(?:z|[a-z]{3}|[-+]\d)"
# A clock with nothing after it, Excel's day number, or 20240102030405.
_ZONELESS = rf"(?i)^[^:]*{_CLOCK}$|^\d{{5}}(?:[.,]\d+)?$|^(?:19|20)\d{{12}}$"

# What `read` notes about each row for `settle`.
UNSETTLED = {
    "month_first": pl.Int64(),
    **dict.fromkeys(["midnight", "zoned", "local"], pl.Boolean()),
}


@dataclass
class Times:
    """Reads one file's times. Whether 01/02/2024 is in January may show only in its last row."""

    where: str  # "plays.csv, line", to which a message adds the number
    order: DateOrder | None
    export: bool  # a program wrote the times: none is Excel's, or a date with no clock
    zone: Zone = "utc"
    timezone: str | None = None  # the user's
    proven: set[str] = field(default_factory=set)  # the orders that some date fits alone
    doubt: tuple[int, str] | None = None  # the first date that fits both, after its line

    def read(self, cells: pl.Series, lines: pl.Series) -> pl.DataFrame:
        """Columns `time` and `bad_time`, and maybe `date_only` and those of `UNSETTLED`."""
        other = None
        if cells.dtype == pl.String:
            seconds = self._parse_numbers(cells)
            seconds = seconds.fill_null(
                _parse(cells.set(seconds.is_not_null(), None), *_ISO_LAYOUTS)
            )
            if seconds.null_count() > cells.null_count():
                cells = null_placeholders(cells)
                seconds = seconds.fill_null(self._parse_numbers(_restore_unix_times(cells)))
                spelled = cells.set(seconds.is_not_null(), None)
                day_first, other = self._parse_words(spelled, lines)
                seconds = seconds.fill_null(day_first)
        else:
            seconds = cells.dt.epoch("s")
        time = pl.col("time")
        frame = pl.DataFrame({"time": seconds, "given": cells.is_not_null()}).select(
            pl.when(time >= (_FIRST_YEAR if self.export else 1)).then(time),
            bad_time=pl.col("given") & ~time.is_between(-DAY, _YEAR_2100).fill_null(False),
        )
        if not self.export:
            frame = frame.with_columns(_mark_midnights(cells, frame["time"]))
        if self.zone != "utc":
            frame = frame.with_columns(local=self.zone == "local" or _mark_zoneless(cells))
        return frame if other is None else frame.with_columns(month_first=other)

    def settle(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Decide what only the whole file shows: the order of dates, and whether it has clocks."""
        if self.doubt and len(self.proven) != 1:
            line, value = self.doubt
            raise InputError(
                f"{self.where} {line}: the date '{value}' is ambiguous. Use --date-order dmy "
                "if the day comes first, or --date-order mdy if the month does."
            )
        if self.doubt and self.proven == {"mdy"}:
            rows = rows.with_columns(time=pl.coalesce("month_first", "time"))
        if "midnight" in rows:
            dated = rows["time"].is_not_null()
            # Spreadsheets and pandas add 00:00:00 to dates, so a file of midnights has no clocks.
            # A lone midnight that states its zone is taken at its word.
            is_moment = rows["zoned"].any() and rows["time"].min() == rows["time"].max()
            padded = rows["midnight"].sum() == dated.sum() and not is_moment
            date_only = dated if padded else rows["date_only"].fill_null(False)
            rows = rows.with_columns(date_only=date_only if date_only.any() else None)
        if "local" not in rows:
            return rows
        # A date with no clock names the same day everywhere.
        is_day = pl.coalesce(pl.col("^date_only$").cast(pl.Boolean), False)
        if_local = pl.when("local", ~is_day, pl.col("time").is_not_null())
        if not self.timezone:
            return rows.with_columns(zone_unknown=if_local.then(True))
        offset = if_local.then(pl.col("time") - _convert_to_utc(pl.col("time"), self.timezone))
        return rows.with_columns(time=pl.col("time") - offset.fill_null(0), utc_offset=offset)

    def _parse_numbers(self, cells: pl.Series) -> pl.Series:
        # A spreadsheet's 1.7E+09 has lost the time of day, so exponents are not read here.
        numeric = cells.str.contains(r"^[0-9]+(?:[.,][0-9]+)?$").fill_null(False)
        if not numeric.any():
            return pl.repeat(None, len(cells), dtype=pl.Int64, eager=True)
        cells = cells.set(~numeric, None)
        numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64)
        if not self.export and numbers.filter(numbers > 0).is_between(*_EXCEL_DAYS).all():
            return ((numbers - _EXCEL_1970) * DAY).round().clip(0).cast(pl.Int64)
        number = pl.col("number")  # its size tells seconds from milli-, micro- and nanoseconds
        unit = pl.when(number < 1e11).then(1).when(number < 1e14).then(10**3)
        seconds = number // unit.when(number < 1e17).then(10**6).otherwise(10**9)
        result = numbers.to_frame("number").select(seconds.cast(pl.Int64, strict=False)).to_series()
        for layout, scale in (("%Y%m%d", 1), ("%Y%m%d%H%M%S", 10**6)):
            compact = numbers.is_between(1970_00_00 * scale, 2100_00_00 * scale).fill_null(False)
            if compact.any():
                result = _parse(cells.set(~compact, None), layout).fill_null(result)
        return result

    def _parse_words(
        self, cells: pl.Series, lines: pl.Series
    ) -> tuple[pl.Series, pl.Series | None]:
        """Written dates as seconds, day first in doubt; and month first, if any is in doubt."""
        # Dates, clocks and zones each repeat, so each distinct one is parsed once.
        lower = cells.str.to_lowercase().str.replace(r"(\d)t(\d)", "$1 $2")
        halves = lower.str.replace(_CLOCK, "\n").str.splitn("\n", 2).struct.unnest()
        days, zones = halves.to_series(0), halves.to_series(1).fill_null("")
        clocks = lower.str.extract(_CLOCK, 0).fill_null("0:00")
        offset = _parse_distinct(clocks, _parse_clocks) + _parse_distinct(zones, _parse_zones)
        if self.order:
            return _parse_distinct(days, partial(_parse_dates, order=self.order)) + offset, None
        dmy = _parse_distinct(days, partial(_parse_dates, order="dmy")) + offset
        mdy = _parse_distinct(days, _parse_month_first) + offset
        if (dmy.is_not_null() & mdy.is_null()).any():
            self.proven.add("dmy")
        if (mdy.is_not_null() & dmy.is_null()).any():
            self.proven.add("mdy")
        doubtful = (dmy != mdy).fill_null(False)
        if not doubtful.any():
            return dmy.fill_null(mdy), None
        self.doubt = self.doubt or (lines.filter(doubtful)[0], cells.filter(doubtful)[0])
        return dmy.fill_null(mdy), mdy


def _restore_unix_times(cells: pl.Series) -> pl.Series:
    """The digits of 1,700,000,017 and of 1.700000017E+09, and null for any other cell."""
    whole = cells.str.extract(r"(?i)^(1(?:[.,'’\s]\d{3}){3,4}$|1[.,]\d{9})(?:\d*e\+(?:0?9|12))?$")
    return whole.str.replace_all(r"\D", "").set(
        cells.str.contains(r"^1[.,]\d+$").fill_null(False), None
    )


def _mark_zoneless(cells: pl.Series) -> pl.Series | bool:
    if cells.dtype == pl.String:
        return cells.str.contains(_ZONELESS)
    return isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone is None


def _convert_to_utc(seconds: pl.Expr, timezone: str) -> pl.Expr:
    """Local times as UTC. A repeated hour is the first; a skipped one has yesterday's offset."""

    def convert(clock: pl.Expr) -> pl.Expr:
        times = (clock * 1000).cast(pl.Datetime("ms")).dt
        return times.replace_time_zone(
            timezone, ambiguous="earliest", non_existent="null"
        ).dt.epoch("s")

    return convert(seconds).fill_null(convert(seconds - DAY) + DAY)


def check_timezone(timezone: str) -> None:
    """Raise `SettingError` unless this names a zone."""
    try:
        pl.select(_convert_to_utc(pl.lit(0, pl.Int64), timezone or "?"))
    except pl.exceptions.PolarsError:
        raise SettingError(
            f"--timezone {timezone[:60]} is not known. Give a name such as Europe/Helsinki or UTC."
        ) from None


def _mark_midnights(cells: pl.Series, seconds: pl.Series) -> list[pl.Series]:
    """Which times are at midnight in their own zone, and which of those lack a clock or a zone."""
    at = (seconds % 900 == 0).arg_true()  # zones differ by quarter hours
    written = cells.gather(at).cast(pl.String)
    midnight = (seconds.gather(at) % DAY == 0) | written.str.contains(_ZERO_CLOCK)
    date_only = midnight & ~written.str.contains(r":|^\d{9}")
    zoned = midnight & written.str.contains(_ZONED)
    return [
        pl.repeat(False, len(cells), eager=True).alias(name).scatter(at.filter(marked), True)
        for name, marked in (("date_only", date_only), ("midnight", midnight), ("zoned", zoned))
    ]


def _parse(cells: pl.Series, *layouts: str) -> pl.Series:
    """Unix seconds by the first layout that fits each cell, or null."""
    seconds = pl.repeat(None, len(cells), dtype=pl.Int64, eager=True)
    for layout in layouts:
        if cells.null_count() < len(cells):
            times = cells.str.to_datetime(layout, time_unit="ms", strict=False, cache=False)
            found = times.dt.epoch("s")
            fits = (found > _YEAR_1000).fill_null(False)  # %Y takes the 01 of 01-02-24 for a year
            seconds, cells = found.zip_with(fits, seconds), cells.set(fits, None)
    return seconds


def _parse_distinct(cells: pl.Series, parse: Callable[[pl.Series], pl.Series]) -> pl.Series:
    distinct = cells.drop_nulls().unique()
    return cells.replace_strict(distinct, parse(distinct), default=None, return_dtype=pl.Int64)


def _parse_dates(dates: pl.Series, order: str) -> pl.Series:
    words = dates.str.replace_all(_FILLER, "$1 ").str.replace_all("([a-z]{3})[a-z]+", "$1")
    fields = words.str.extract_all(r"\d+|[a-z]+").list.join("/")
    return _parse(fields, *_ORDER_LAYOUTS[order], *_DATE_LAYOUTS)


def _parse_month_first(dates: pl.Series) -> pl.Series:
    """Dates with points are written day first everywhere."""
    has_points = dates.str.contains(".", literal=True)
    return _parse_dates(dates, "dmy").zip_with(has_points, _parse_dates(dates, "mdy"))


def _parse_clocks(clocks: pl.Series) -> pl.Series:
    clocks = clocks.str.replace_all(r"[.,]\d*|\s", "").str.replace("^0?0:(.*m)$", "12:$1")
    return _parse("1970-01-01 " + clocks, *(f"%F {layout}" for layout in _CLOCK_LAYOUTS))


def _parse_zones(zones: pl.Series) -> pl.Series:
    """The seconds to add to a clock in each zone to give UTC."""
    offsets = (
        zones.str.replace(r"(\S)\s*(?:\(.*\)|\[.*\])$", "$1")  # +0100 (Central European Time)
        .str.strip_chars(" \t\xa0\u202f()[]")
        .replace({name: f"{hours:+}" for name, hours in _ZONE_HOURS.items()})
        .str.replace("−", "-", literal=True)
        .str.extract(r"^(?:utc|gmt)? ?([-+][\d:]+)(?: [a-z]+)?$")
        .str.replace(r"^(.)(\d(?::?\d\d)?)$", "${1}0$2")
    )
    return _parse("1970-01-01 00:00" + offsets, "%F %H:%M%#z")
