"""The patterns of Java's DateTimeFormatter, such as ``yyyy/MM/dd``, as far as folders are named with them."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from airflow_glue_plus.errors import UnsupportedError

_TOKEN = re.compile(r"'(?:[^']|'')*'|([A-Za-z])\1*|.", re.DOTALL)
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_MONTH_NAMES = {"MMM": [name[:3] for name in _MONTHS], "MMMM": list(_MONTHS)}
_FIELDS = re.compile(r"y{1,4}|M{1,4}|d{1,2}|D{1,3}|H{1,2}|m{1,2}|s{1,2}|SSS")
_LARGEST_FIRST = ("yyyy", "MM", "dd", "HH", "mm", "ss", "SSS")


class DateFormat:
    """A pattern. One with letters that we do not know raises ``UnsupportedError``."""

    def __init__(self, pattern: str) -> None:
        # Each piece is a field's letters, or else plain text.
        self._pieces: list[tuple[str, str]] = []
        for token in _TOKEN.finditer(pattern):
            if token[1] or token[0] in "[]{}#'":
                letters = token[0].replace("u", "y")
                if not _FIELDS.fullmatch(letters):
                    raise UnsupportedError(f"'{token[0]}' is not supported, only y, u, M, d, D, H, m, s and SSS")
                self._pieces.append((letters, ""))
            elif token[0].startswith("'"):
                self._pieces.append(("", token[0][1:-1].replace("''", "'") or "'"))
            else:
                self._pieces.append(("", token[0]))
        self._fields = tuple(letters for letters, _ in self._pieces if letters)
        self._expression = re.compile("".join(_expression(*piece) for piece in self._pieces), re.ASCII)

    @property
    def sorts_as_time(self) -> bool:
        """Whether a later time never has a smaller text."""
        return self._fields == _LARGEST_FIRST[: len(self._fields)]

    def has(self, letters: str) -> bool:
        """Tell whether the pattern has a field of any of these letters."""
        return any(field[0] in letters for field in self._fields)

    def format(self, moment: datetime) -> str:
        """Write a time."""
        return "".join(_written(letters, moment) if letters else text for letters, text in self._pieces)

    def parse(self, text: str) -> datetime:
        """Return the first moment that is written as ``text``. Raise ``ValueError`` if there is none."""
        match = self._expression.fullmatch(text)
        if match is None:
            raise ValueError(f"{text!r} does not have the format")
        found = {"y": 1970, "M": 1, "d": 1, "D": 1, "H": 0, "m": 0, "s": 0, "S": 0}
        for letters, piece in zip(self._fields, match.groups(), strict=True):
            if letters in _MONTH_NAMES:
                found["M"] = _MONTH_NAMES[letters].index(piece) + 1
            else:
                found[letters[0]] = int(piece) + (2000 if letters == "yy" else 0)
        year, month, day, hour, minute, second = (found[letter] for letter in "yMdHms")
        moment = datetime(year, month, day, hour, minute, second, found["S"] * 1000)  # noqa: DTZ001 - always UTC
        return moment if self.has("d") else moment + timedelta(days=found["D"] - 1)


def _expression(letters: str, text: str) -> str:
    if not letters:
        return re.escape(text)
    if letters in _MONTH_NAMES:
        return "([A-Za-z]+)"
    widest = 2 if letters == "yy" else {"y": 4, "D": 3, "S": 3}.get(letters[0], 2)
    return rf"(\d{{{len(letters)},{widest}}})"


def _written(letters: str, moment: datetime) -> str:
    if letters in _MONTH_NAMES:
        return _MONTH_NAMES[letters][moment.month - 1]
    if letters == "yy":
        number = moment.year % 100
    elif letters == "SSS":
        number = moment.microsecond // 1000
    elif letters[0] == "D":
        number = moment.timetuple().tm_yday
    else:
        names = {"y": "year", "M": "month", "d": "day", "H": "hour", "m": "minute", "s": "second"}
        number = getattr(moment, names[letters[0]])
    return str(number).zfill(len(letters))
