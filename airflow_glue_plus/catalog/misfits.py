"""What happens to a misfit: a value or a row that does not fit its table. The option ``bad_values`` decides."""

from __future__ import annotations

import logging
from typing import Literal

from airflow_glue_plus.errors import InputError

log = logging.getLogger(__name__)

BadValues = Literal["error", "null"]


class BadValueError(InputError):
    """A file or a value does not fit what the table declares."""


class Misfits:
    """Takes the faults found in one file: raises at the first, or counts them for one warning.

    :param source: What is being read, as messages name it.
    :param policy: ``"error"`` to raise, or ``"null"`` to count.
    :param remedy: A sentence that ends the error's message.
    """

    def __init__(self, source: str, policy: BadValues = "error", *, remedy: str = "") -> None:
        self.source = source
        self._policy = policy
        self._remedy = remedy
        self._count = 0
        self._first = ""

    def report(self, fault: str, place: str = "") -> None:
        """Raise, or return so that the caller keeps the row with a null in place of the value.

        :param place: Where the fault is. The warning names only that, as a fault may quote the data.
        """
        if self._policy == "error":
            raise BadValueError(f"{self.source}: {fault}. {self._remedy}".rstrip())
        self._count += 1
        if not self._first:
            self._first = place

    def shown(self, content: str) -> str:
        """Return part of a file for an error's message. A gate reads with nulls, and must put no data in its report."""
        return content if self._policy == "error" else "..."

    def tolerate(self) -> None:
        """Count faults from now on, for a table that itself asks for nulls in place of bad values."""
        self._policy = "null"

    def summarise(self) -> None:
        """Log one warning for all the faults that were counted, if there were any."""
        if self._count:
            first = f" The first is at {self._first}." if self._first else ""
            log.warning("%s: kept every row, despite %d misfit(s).%s", self.source, self._count, first)
