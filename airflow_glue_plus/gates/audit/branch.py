"""A branch of an Iceberg table, whose snapshot is judged and then becomes main's."""

from __future__ import annotations

import logging
from operator import attrgetter

from pyiceberg.table import Table as IcebergTable
from pyiceberg.table.update import AssertCurrentSchemaId, AssertTableUUID, SetPropertiesUpdate

from airflow_glue_plus.catalog.formats.iceberg.appends import wait_for_turn
from airflow_glue_plus.catalog.formats.iceberg.branches import (
    MAIN,
    at_snapshot,
    find_branch,
    head_of,
    moving,
    stands_at,
)
from airflow_glue_plus.catalog.formats.iceberg.scan import IcebergScan
from airflow_glue_plus.catalog.formats.iceberg.tables import CONFLICTS, open_table, working_on
from airflow_glue_plus.catalog.registry import format_of
from airflow_glue_plus.catalog.table import Table
from airflow_glue_plus.gates.audit.base import Audit, AuditError, PublishingRun
from airflow_glue_plus.gates.audit.record import MainMove, MainMoves
from airflow_glue_plus.quality.report import Report

log = logging.getLogger(__name__)

# A commit to any other branch is a conflict too.
_RETRIES = 6


class BranchAudit(Audit):
    """The latest snapshot of a branch, or those of its rows that pass a filter."""

    def __init__(self, table: Table, branch: str, row_filter: str | None) -> None:
        format_of(table).on_branch(table, branch)  # Refuses a table of another format.
        self._table = table
        self._branch = branch
        self._row_filter = row_filter
        self._iceberg = self._open()
        self._snapshot_id = head_of(self._iceberg, branch)
        self.judged = str(self._snapshot_id)

    def scan(self) -> IcebergScan:
        return self._scan(self._snapshot_id, self._row_filter)

    def describe(self, report: Report) -> Report:
        return report.model_copy(update={"branch": self._branch, "snapshot_id": self.judged})

    def check_unchanged(self) -> None:
        self._check_same(self._open())

    def check_publishable(self, run: PublishingRun) -> None:
        if not self._is_published(self._iceberg, run):
            self._check_main(self._iceberg)
            self._check_all_changes_are_judged()
            self._check_not_stale(run)

    def publish(self, run: PublishingRun) -> str | None:
        with working_on(self._table):
            for attempt in range(_RETRIES + 1):
                try:
                    replaced = self._move_main(self._open(), run)
                    break
                except CONFLICTS:
                    if attempt == _RETRIES:
                        raise
                    wait_for_turn(attempt)
        log.info("Main of %s has snapshot %s, of the branch %r.", self._table.name, self.judged, self._branch)
        if replaced:
            log.info("Nothing was deleted. To go back, call Iceberg's rollback_to_snapshot with %s.", replaced)
        return replaced

    def _move_main(self, iceberg: IcebergTable, run: PublishingRun) -> str | None:
        """Move main, unless an earlier call did. Return the snapshot that it had before."""
        if self._is_published(iceberg, run):
            earlier = self._earlier_move(iceberg)
            return earlier.replaced if earlier else None
        self._check_same(iceberg)
        self._check_main(iceberg)
        main_id = iceberg.metadata.current_snapshot_id
        replaced = None if main_id is None else str(main_id)
        move = MainMove(snapshot_id=self.judged, replaced=replaced, rows=self._row_filter, run=run)
        unchanged = (
            AssertTableUUID(uuid=self._iceberg.metadata.table_uuid),
            AssertCurrentSchemaId.model_validate({"current-schema-id": iceberg.metadata.current_schema_id}),
            stands_at(MAIN, main_id),
            stands_at(self._branch, self._snapshot_id),
        )
        updates = (
            moving(MAIN, find_branch(iceberg, MAIN), self._snapshot_id),
            SetPropertiesUpdate(updates=MainMoves.of(iceberg.properties).adding(move)),
        )
        iceberg.catalog.commit_table(iceberg, unchanged, updates)
        return replaced

    def _is_published(self, iceberg: IcebergTable, run: PublishingRun) -> bool:
        """Tell whether main is at the snapshot, or has gone on from it after a run for this date published it."""
        main_id = iceberg.metadata.current_snapshot_id
        if main_id == self._snapshot_id:
            return True
        earlier = self._earlier_move(iceberg)
        is_own = earlier is not None and earlier.run.covers == run.covers
        return is_own and self._snapshot_id in _ancestry(iceberg, main_id)

    def _earlier_move(self, iceberg: IcebergTable) -> MainMove | None:
        moves = MainMoves.of(iceberg.properties).moves
        return next((move for move in reversed(moves) if move.snapshot_id == self.judged), None)

    def _check_not_stale(self, run: PublishingRun) -> None:
        """Refuse a branch that an old run has made anew from main, and that replaces what a newer run published."""
        main_id = self._iceberg.metadata.current_snapshot_id
        of_same_rows = [move for move in MainMoves.of(self._iceberg.properties).moves if move.rows == self._row_filter]
        if main_id is None or not of_same_rows:
            return
        # As for files: a whole table goes by the run's date, and a partition by when the run was due.
        order = attrgetter("due" if self._row_filter else "covers")
        last = max((move.run for move in of_same_rows), key=order)
        if order(last) <= order(run):
            return
        on_main = self._scan(main_id, self._row_filter).file_versions()
        kept = on_main & self._scan(self._snapshot_id, self._row_filter).file_versions()
        if on_main and not kept:  # A backfill that adds its own day to the table is fine.
            raise AuditError(
                f"The branch {self._branch!r} would replace newer data in {self._table.name}, from run {last.run_id} "
                f"of DAG {last.dag_id}. To publish it anyway, trigger a new run that judges it."
            )

    def _check_same(self, iceberg: IcebergTable) -> None:
        branch = find_branch(iceberg, self._branch)
        has_same_schema = iceberg.metadata.current_schema_id == self._iceberg.metadata.current_schema_id
        if branch is None or branch.snapshot_id != self._snapshot_id or not has_same_schema:
            raise AuditError(
                f"The branch {self._branch!r} of {self._table.name}, or the table's schema, changed while snapshot "
                f"{self.judged} was judged. Clear this task once nothing writes to the branch any more."
            )

    def _check_main(self, iceberg: IcebergTable) -> None:
        """Refuse a move that would take a commit away from main."""
        main_id = iceberg.metadata.current_snapshot_id
        if self._snapshot_id in _ancestry(iceberg, main_id):
            raise AuditError(
                f"Main of {self._table.name} has moved on from the branch {self._branch!r}, which has nothing that "
                "main lacks. If a job was to write to that branch, check that it did not write to main instead."
            )
        if main_id is not None and main_id not in _ancestry(iceberg, self._snapshot_id):
            raise AuditError(
                f"Main of {self._table.name} has moved to snapshot {main_id} since the branch {self._branch!r} was "
                "made, and publishing would lose that. Main and the branch are as they were. Write the data again, to "
                "a new branch or after dropping this one."
            )

    def _check_all_changes_are_judged(self) -> None:
        """Refuse a filter that leaves out rows which the branch adds or removes, as main would get those unjudged."""
        if not self._row_filter:
            return
        main_id = self._iceberg.metadata.current_snapshot_id
        snapshot_ids = [self._snapshot_id] if main_id is None else [self._snapshot_id, main_id]
        whole = [self._scan(snapshot_id, None) for snapshot_id in snapshot_ids]
        changed = whole[0].file_versions()
        for scan in whole[1:]:
            changed ^= scan.file_versions()
        for snapshot_id, scan in zip(snapshot_ids, whole, strict=True):
            if scan.count_rows(changed) != self._scan(snapshot_id, self._row_filter).count_rows(changed):
                raise AuditError(
                    f"The branch {self._branch!r} of {self._table.name} also changes files with rows outside "
                    f"{self._row_filter}, which would be published unjudged. They may be from an earlier run that "
                    "failed. Give each run a branch of its own, or judge the whole branch."
                )

    def _scan(self, snapshot_id: int, row_filter: str | None) -> IcebergScan:
        return IcebergScan(self._table, at_snapshot(self._iceberg, snapshot_id), row_filter)

    def _open(self) -> IcebergTable:
        with working_on(self._table):
            return open_table(self._table)


def _ancestry(iceberg: IcebergTable, snapshot_id: int | None) -> set[int]:
    """Return the ids of a snapshot and of those that it builds on, up to and with the first that has expired."""
    parents = {snapshot.snapshot_id: snapshot.parent_snapshot_id for snapshot in iceberg.metadata.snapshots}
    found = set()
    while snapshot_id is not None and snapshot_id not in found:
        found.add(snapshot_id)
        snapshot_id = parents.get(snapshot_id)
    return found
