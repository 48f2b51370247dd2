"""A table's ``timestamp.formats``: Java's patterns, such as ``dd/MM/yyyy HH:mm:ss``, and ``millis``."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta

from airflow_glue_plus.catalog.formats.settings import is_spark_text
from airflow_glue_plus.catalog.table import Table
from airflow_glue_plus.catalog.values import EPOCH
from airflow_glue_plus.errors import UnsupportedError

# Python's own parser would take these from the locale.
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH_NAME = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
_OFFSET = r"(?P<offset>Z|UTC|GMT|[+-]\d\d(?::?[0-5]\d)?)"
_LETTERS = {
    **dict.fromkeys("yYu", r"(?P<year>\d{4})"),
    "M": r"(?P<month>\d\d?)",
    "d": r"(?P<day>\d\d?)",
    "H": r"(?P<hour>\d\d?)",
    "h": r"(?P<clock_hour>1[0-2]|0?[1-9])",
    "m": r"(?P<minute>\d\d?)",
    "s": r"(?P<second>\d\d?)",
    "a": "(?P<half>AM|PM)",
    "E": "(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?",
    **dict.fromkeys("ZXxz", _OFFSET),
}
_TOKEN = re.compile(r"'(?:[^']|'')+'|''|([A-Za-z])\1*|.", re.DOTALL)
_YEARS_AHEAD = 19  # Java reads a year of two digits as no later than this.


class TimeFormats:
    """The patterns that a table's timestamps are written in. It is false for a table that names none."""

    def __init__(self, table: Table) -> None:
        self._table = table.name
        if is_spark_text(table):
            patterns = [table.properties.get("timestampformat", "")]
        else:
            listed = re.split(r"(?<!\\),", table.properties.get("timestamp.formats", ""))
            patterns = [pattern.replace("\\,", ",").strip() for pattern in listed]
        self._patterns = [self._compile(pattern) for pattern in patterns if pattern]

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def parse(self, text: str) -> datetime | None:
        """Return the time, in UTC, by the first pattern that fits, or ``None`` if none does."""
        for pattern in self._patterns:
            match = pattern.fullmatch(text)
            if match is None:
                continue
            try:
                return _moment({name: part for name, part in match.groupdict().items() if part})
            except (ValueError, OverflowError):
                return None  # Such as month 31. As in Hive, no other pattern is tried.
        return None

    def _compile(self, pattern: str) -> re.Pattern[str]:
        if pattern.lower() == "millis":
            return re.compile(r"(?P<millis>-?\d{1,18})(?:\.\d*)?", re.ASCII)
        try:
            parts = [_expression(token[0]) for token in _TOKEN.finditer(pattern)]
            return re.compile("".join(parts), re.IGNORECASE | re.ASCII)
        except (KeyError, re.error):
            raise UnsupportedError(
                f"Table {self._table}: the pattern {pattern!r} of timestamp.formats is not supported. It may have "
                f"each of the letters {' '.join(_LETTERS)} S in one place, and other text in single quotes."
            ) from None


def _expression(token: str) -> str:
    """Return the regular expression for a run of one letter, or for literal text."""
    letter = token[0]
    if token == "''":
        return "'"
    if letter == "'":
        return re.escape(token[1:-1].replace("''", "'"))
    if letter in "[]":
        return {"[": "(?:", "]": ")?"}[letter]
    if not (letter.isascii() and letter.isalpha()):
        return re.escape(token)
    if letter == "S":
        return rf"(?P<fraction>\d{{1,{len(token)}}})"
    if letter == "M" and len(token) > 2:
        return f"(?P<month_name>{_MONTH_NAME})"
    if letter in "yYu" and len(token) == 2:
        return r"(?P<short_year>\d\d)"
    # Possessive, so that 1312024 is not cut into fields in whichever way happens to fit.
    return _LETTERS[letter].replace(r"\d\d?", r"\d\d?+")


def _moment(parts: dict[str, str]) -> datetime:
    if "millis" in parts:
        return EPOCH + timedelta(milliseconds=int(parts["millis"]))
    fields: dict[str, int] = {
        name: int(parts[name]) for name in ("year", "month", "day", "hour", "minute", "second") if name in parts
    }
    if "short_year" in parts:
        latest = datetime.now(UTC).year + _YEARS_AHEAD
        fields["year"] = latest - (latest - int(parts["short_year"])) % 100
    if "month_name" in parts:
        fields["month"] = _MONTHS.index(parts["month_name"][:3].lower()) + 1
    if "clock_hour" in parts:
        fields["hour"] = int(parts["clock_hour"]) % 12
        if parts.get("half", "").upper() == "PM":
            fields["hour"] += 12
    fields["microsecond"] = int(parts.get("fraction", "").ljust(6, "0")[:6])
    return EPOCH.replace(**fields) - _offset(parts.get("offset", "Z"))  # type: ignore[arg-type]


def _offset(text: str) -> timedelta:
    if text.isalpha():
        return timedelta()
    digits = text[1:].replace(":", "")
    span = timedelta(hours=int(digits[:2]), minutes=int(digits[2:] or 0))
    return -span if text[0] == "-" else span
