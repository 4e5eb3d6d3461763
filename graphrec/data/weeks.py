"""The week that a playlist belongs to."""

from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

from graphrec.errors import SettingError


def find_week(day: Any) -> date:
    """The Monday of the week of a date, or of its ISO text. With None, of today's."""
    with suppress(ValueError):
        day = datetime.fromisoformat(day.strip()) if isinstance(day, str) else day
    day = date.today() if day is None else day.date() if isinstance(day, datetime) else day
    if not (isinstance(day, date) and day.year > 1):
        raise SettingError(f"--date takes a day such as 2027-03-01, not {str(day)!r:.60}.")
    return day - timedelta(day.weekday())
