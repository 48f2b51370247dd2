"""The records of publications, and the rule for which of two runs has the newer data.

A record is a parameter of the partition or the table. It is stored by the call that publishes, so a retry can tell
from the catalog alone whether that call went through.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, ClassVar

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.gates.audit.base import PublishingRun
from airflow_glue_plus.quality.stored import Stored, Value

PARAMETER = "glue_plus.published"
MOVES_PROPERTY = "glue_plus.published_branches"
#: How many moves of main an Iceberg table remembers. Its properties are in every version of its metadata.
MOVES_KEPT = 50


class MainMove(Value):
    """One publication of a branch."""

    snapshot_id: str
    replaced: str | None
    """Main's snapshot before it."""
    rows: str | None
    """The condition on the rows that were judged, or None for all."""
    run: PublishingRun


class MainMoves(Stored):
    """The latest publications of an Iceberg table's branches, oldest first. It is a property of the table."""

    noun: ClassVar[str] = "record of published branches"

    moves: tuple[MainMove, ...] = ()

    @classmethod
    def of(cls, properties: Mapping[str, str]) -> MainMoves:
        stored = _stored_in(properties, MOVES_PROPERTY)
        return cls() if stored is None else cls.from_dict(stored)

    def adding(self, move: MainMove) -> dict[str, str]:
        """Return the property with one more move."""
        moves = (*self.moves, move)
        latest = MainMoves(moves=moves[-MOVES_KEPT:])
        return {MOVES_PROPERTY: json.dumps(latest.to_dict())}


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
        stored = _stored_in((entry or {}).get("Parameters", {}), PARAMETER)
        return None if stored is None else cls.from_dict(stored)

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


def _stored_in(parameters: Mapping[str, str], name: str) -> Any:
    try:
        return json.loads(parameters.get(name, "null"))
    except json.JSONDecodeError:
        raise InputError(f"The table's parameter {name} is not what a gate wrote. Remove it.") from None
