"""The record of a publication, and the rule for which of two runs has the newer data.

The record is a parameter of the partition or the table. It is stored by the call that publishes, so a retry can tell
from the catalog alone whether that call went through.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, ClassVar

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.gates.audit.base import PublishingRun
from airflow_glue_plus.quality.stored import Stored

PARAMETER = "glue_plus.published"


class Publication(Stored):
    """Which files a gate published, and in which run."""

    noun: ClassVar[str] = "record of a publication"

    location: str
    digest: str
    """A hash of the files as they were judged."""
    dag_id: str
    run_id: str
    due: datetime
    covers: datetime
    replaced: str | None = None
    """The location before it."""

    @classmethod
    def of(cls, entry: Mapping[str, Any] | None) -> Publication | None:
        """Return the record in a partition or a table as Glue gives it, if it has one."""
        text = (entry or {}).get("Parameters", {}).get(PARAMETER)
        if text is None:
            return None
        try:
            return cls.from_dict(json.loads(text))
        except json.JSONDecodeError:
            raise InputError(f"The parameter {PARAMETER} in the catalog is not what a gate wrote. Remove it.") from None

    def is_by(self, run: PublishingRun) -> bool:
        return (self.dag_id, self.run_id) == (run.dag_id, run.run_id)

    def is_newer_than(
        self, run: PublishingRun, *, written: datetime, run_written: datetime, is_whole_table: bool
    ) -> bool:
        """Tell whether what this published is newer than another run's data.

        A whole table is meant to show the latest date. A partition is meant to show the latest attempt at its own date,
        whose run may have any logical date, so there the order of the runs and of their files decides.

        :param written: When the last of this publication's files was written. ``run_written`` is that for the run's.
        """
        if is_whole_table and self.covers != run.covers:
            return self.covers > run.covers
        if self.due > run.due:
            return True
        if self.covers < run.covers:
            return False  # Of two runs at once, the later one may well have written its files first.
        return (written, self.covers) > (run_written, run.covers)
