"""What staged files and a branch have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.quality.report import Report

if TYPE_CHECKING:
    from airflow_glue_plus.catalog.table import Scan


class AuditError(InputError):
    """Data cannot be published, however good it is: it changed while it was judged, or the table has newer data."""


class PublishedUnjudgedError(AuditError):
    """Data changed in the instant in which it was published, so readers see what was not judged."""


@dataclass(frozen=True)
class PublishingRun:
    """The DAG run that publishes. Its times say whether its data is newer than another's."""

    dag_id: str
    run_id: str
    #: When it was scheduled or triggered to start. A clear does not change that.
    due: datetime
    #: The time up to which its data goes: the end of its data interval, or else its logical date.
    covers: datetime


class Audit(ABC):
    """Data that is judged before it is published."""

    #: Names the data as it was when it was opened. An evaluation that outlives its process sets the earlier value.
    judged: str

    @abstractmethod
    def scan(self) -> Scan:
        """Plan the read of just the data that ``judged`` names."""

    @abstractmethod
    def describe(self, report: Report) -> Report:
        """Return the report with the fields that say what was judged."""

    @abstractmethod
    def check_unchanged(self) -> None:
        """Raise an ``AuditError`` unless the data is still what was judged."""

    @abstractmethod
    def check_publishable(self, run: PublishingRun) -> None:
        """Refuse, before anything is spent on an evaluation, what could not be published after it."""

    @abstractmethod
    def publish(self, run: PublishingRun) -> str | None:
        """Let the table's readers see the data, unless they do already. Return what it replaced, if anything."""
