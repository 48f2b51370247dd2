"""Iceberg's branches, which pyiceberg 0.9 cannot write to, and reads in the schema of their last write.

So pyiceberg is shown a table whose main branch stands where the chosen one does, and everything else stays as it is.
"""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from pyiceberg.exceptions import CommitFailedException
from pyiceberg.table import CommitTableResponse, Table
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.refs import SnapshotRef, SnapshotRefType
from pyiceberg.table.update import AssertRefSnapshotId, SetSnapshotRefUpdate, TableRequirement, TableUpdate
from pyiceberg.typedef import Identifier

from airflow_glue_plus.catalog.formats.iceberg.internals import CatalogOnFilesystem
from airflow_glue_plus.errors import InputError

if TYPE_CHECKING:
    import pyarrow.fs
    from mypy_boto3_glue import GlueClient

MAIN = "main"
_MOST_LISTED = 10


def find_branch(iceberg: Table, branch: str) -> SnapshotRef | None:
    """Return a branch, or None if the table has none of that name. A tag is refused."""
    found = iceberg.metadata.refs.get(branch)
    if found and found.snapshot_ref_type != SnapshotRefType.BRANCH:
        raise InputError(f"{branch!r} is a tag of {'.'.join(iceberg.name())}, and not a branch.")
    return found


def head_of(iceberg: Table, branch: str) -> int:
    """Return the id of the latest snapshot of a branch, which must exist."""
    found = find_branch(iceberg, branch)
    if found is None:
        newest = list(iceberg.metadata.refs)[-_MOST_LISTED:]
        raise InputError(
            f"{'.'.join(iceberg.name())} has no branch {branch!r}. Check that the write went to that branch. "
            f"Those it has include: {', '.join(newest) or 'none'}."
        )
    return found.snapshot_id


def at_snapshot(iceberg: Table, snapshot_id: int) -> Table:
    """Return a copy of a table whose main branch stands at a snapshot."""
    moved = copy.copy(iceberg)
    moved.metadata = _with_main_at(iceberg.metadata, snapshot_id)
    return moved


def moving(branch: str, earlier: SnapshotRef | None, snapshot_id: int) -> SetSnapshotRefUpdate:
    """Return the update that points a branch at a snapshot, and keeps its settings for retention."""
    settings = earlier.model_dump() if earlier else {}
    return SetSnapshotRefUpdate.model_validate(
        {**settings, "ref-name": branch, "type": "branch", "snapshot-id": snapshot_id}
    )


def _with_main_at(metadata: TableMetadata, snapshot_id: int) -> TableMetadata:
    main = SnapshotRef.model_validate({"snapshot-id": snapshot_id, "type": "branch"})
    return metadata.model_copy(update={"current_snapshot_id": snapshot_id, "refs": {**metadata.refs, MAIN: main}})


class _BranchStandsAt(AssertRefSnapshotId):
    """The same requirement, but that it allows a branch of a table whose main is empty, as Iceberg itself does."""

    def validate(self, base_metadata: TableMetadata | None) -> None:  # type: ignore[override]
        found = base_metadata.refs.get(self.ref) if base_metadata else None
        head = found.snapshot_id if found else None
        if head != self.snapshot_id:
            raise CommitFailedException(f"The branch {self.ref} has changed.")


def stands_at(branch: str, snapshot_id: int | None) -> TableRequirement:
    """Return the requirement that a branch is at a snapshot or, for None, that it does not exist."""
    return _BranchStandsAt.model_validate({"ref": branch, "snapshot-id": snapshot_id})


class BranchAsMain(CatalogOnFilesystem):
    """A catalog for one table, in which what is committed to main goes to a branch. A new branch starts from main."""

    def __init__(self, glue: GlueClient, filesystem: pyarrow.fs.FileSystem, branch: str) -> None:
        super().__init__(glue, filesystem)
        self._branch = branch
        self._as_loaded: SnapshotRef | None = None

    def load_table(self, identifier: str | Identifier) -> Table:
        iceberg = super().load_table(identifier)
        self._as_loaded = find_branch(iceberg, self._branch)
        if self._as_loaded is None:
            return iceberg
        return at_snapshot(iceberg, self._as_loaded.snapshot_id)

    def commit_table(
        self, table: Table, requirements: tuple[TableRequirement, ...], updates: tuple[TableUpdate, ...]
    ) -> CommitTableResponse:
        loaded_head = self._as_loaded.snapshot_id if self._as_loaded else None
        for_branch = [each for each in requirements if not isinstance(each, AssertRefSnapshotId)]
        unmoved = stands_at(self._branch, loaded_head)
        to_branch: list[TableUpdate] = []
        for update in updates:
            if isinstance(update, SetSnapshotRefUpdate):
                to_branch.append(moving(self._branch, self._as_loaded, update.snapshot_id))
            else:
                to_branch.append(update)
        return super().commit_table(table, (*for_branch, unmoved), tuple(to_branch))
