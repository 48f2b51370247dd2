"""Commits an append again when another writer was first. pyiceberg does so itself only from 0.12."""

from __future__ import annotations

import random
import time

from pyiceberg.exceptions import CommitFailedException
from pyiceberg.manifest import DataFile
from pyiceberg.table import Table, TableProperties, Transaction
from pyiceberg.table.metadata import TableMetadata

# Iceberg's own defaults.
_RETRIES = 4
_FIRST_WAIT_SECONDS = 0.1


def commit_append(iceberg: Table, transaction: Transaction) -> None:
    """Commit a transaction that only adds rows, on top of whatever others have committed meanwhile."""
    if hasattr(TableProperties, "COMMIT_NUM_RETRIES"):
        transaction.commit_transaction()
        return
    before = iceberg.metadata
    written = transaction.table_metadata
    retries = int(before.properties.get("commit.retry.num-retries", _RETRIES))
    attempt = 0
    while True:
        staged = transaction.table_metadata.current_snapshot_id
        try:
            transaction.commit_transaction()
            return
        except CommitFailedException:
            wait_for_turn(attempt)
            iceberg.refresh()
            if staged is not None and iceberg.snapshot_by_id(staged):
                return  # It went through after all, and only the reply was lost.
            if attempt >= retries or layout_of(iceberg.metadata) != layout_of(before):
                raise
        attempt += 1
        transaction = iceberg.transaction()
        with transaction.update_snapshot().fast_append() as append:
            for file in _added_files(iceberg, before, written):
                append.append_data_file(file)


def wait_for_turn(attempt: int) -> None:
    """Pause after a commit that another writer beat, for longer each time."""
    time.sleep(_FIRST_WAIT_SECONDS * 2**attempt * random.uniform(1, 2))


def layout_of(metadata: TableMetadata) -> tuple[object, ...]:
    """Return what must be unchanged for files that were written earlier to fit the table."""
    return metadata.table_uuid, metadata.current_schema_id, metadata.default_spec_id


def _added_files(iceberg: Table, before: TableMetadata, after: TableMetadata) -> list[DataFile]:
    """Return the data files of the snapshots that a transaction has added."""
    files = []
    for snapshot in after.snapshots:
        if before.snapshot_by_id(snapshot.snapshot_id):
            continue
        for manifest in snapshot.manifests(iceberg.io):
            if manifest.added_snapshot_id != snapshot.snapshot_id:
                continue
            # A manifest that was merged with older ones also lists their files.
            entries = manifest.fetch_manifest_entry(iceberg.io)
            files += [entry.data_file for entry in entries if entry.snapshot_id == snapshot.snapshot_id]
    return files
