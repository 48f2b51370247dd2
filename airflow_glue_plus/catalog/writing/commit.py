"""Carries out a write to a table of plain files, and finishes or undoes those that were interrupted."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from airflow_glue_plus.aws import storage
from airflow_glue_plus.aws.client.failures import UnknownOutcomeError
from airflow_glue_plus.aws.client.faults import CallError
from airflow_glue_plus.catalog import entries, partitions
from airflow_glue_plus.catalog.table import Table
from airflow_glue_plus.catalog.writing import journal
from airflow_glue_plus.catalog.writing.journal import CREATED_BY, PartitionFolder, Write, WriteState
from airflow_glue_plus.errors import AwsError

log = logging.getLogger(__name__)

#: A write that has been pending this long was killed. Should it be alive after all, its commit fails.
ABANDONED_AFTER = timedelta(hours=6)


def carry_out(table: Table, write: Write, add: Callable[[], None]) -> None:
    """Record a write, call ``add`` to store its files and partitions, commit, and remove what it replaces."""
    try:
        write = journal.save(table, write, "pending")
        add()
    except BaseException:
        _roll_back(table, write)
        raise
    _commit(table, write)
    if write.kind == "overwrite":
        try:
            storage.delete(table.clients.s3, write.removed_files)
            _replace_partitions(table, write)
        except AwsError as error:
            raise AwsError(
                f"{table.name} has its new rows, but other engines also see old ones until it is written again. {error}"
            ) from None
    # The write has happened. An error now would have it retried, and its rows added twice.
    with tidying(table):
        storage.delete(table.clients.s3, [write.uri])


def finish_committed(table: Table, writes: Sequence[Write]) -> None:
    """Remove what interrupted overwrites of this table had left to remove."""
    for write in writes:
        if write.state == "committed" and write.table == table.name:
            listed = storage.list_objects(table.clients.s3, write.root)
            storage.delete(table.clients.s3, [file.uri for file in listed if write.hides(file)])
            _replace_partitions(table, write)
            storage.delete(table.clients.s3, [write.uri])


def undo_superseded(table: Table, own: Write, *, replaces_all: bool) -> None:
    """Undo the uncommitted writes that ``own`` replaces or repeats, and those that were abandoned.

    An overwrite of some partitions leaves the writes to others alone, so the runs of a backfill can write at once.
    """
    for other in journal.unfinished(table):
        if other.id == own.id or other.table != table.name or other.state == "committed":
            continue
        is_earlier_try = other.digest == own.digest
        is_replaced = replaces_all or (own.kind == "overwrite" and other.changes_any_of(own.new_folders))
        if is_replaced or is_earlier_try or other.state == "undone" or _is_abandoned(other):
            undo_other(table, other)


def undo_other(table: Table, write: Write) -> None:
    """Undo the write of another process, which may still be running."""
    if write.state == "pending":
        # Changing its record first makes its own commit, which is conditional, fail.
        try:
            journal.save(table, write, "undone")
        except CallError as error:
            if error.code not in ("PreconditionFailed", "NoSuchKey"):
                raise
            raise changed_meanwhile(table) from None
    _remove_added(table, write)
    # The record stays for a while: it tells its writer what happened, and hides what that still uploads.
    if _is_abandoned(write):
        storage.delete(table.clients.s3, [write.uri])


def changed_meanwhile(table: Table) -> AwsError:
    """Return the error for a write that lost a race with another."""
    return AwsError(f"Another writer changed {table.name} first, so nothing was written. Try again.")


@contextmanager
def tidying(table: Table) -> Iterator[None]:
    """Log a failure to tidy up, which must not take the place of the write's own outcome."""
    try:
        yield
    except AwsError as error:
        log.warning("A write to %s could not tidy up after itself. %s", table.name, error)


def _commit(table: Table, write: Write) -> None:
    """Commit, or roll back and raise."""
    try:
        journal.save(table, write, "committed")
    except CallError as error:
        # A PUT that failed may still have been carried out, so the stored record decides.
        try:
            state = _stored_state(table, write)
        except CallError:
            raise UnknownOutcomeError(table.name, error) from None
        if state == "committed":
            return
        _roll_back(table, write)
        if state == "pending":
            raise
        raise changed_meanwhile(table) from None


def _stored_state(table: Table, write: Write) -> WriteState:
    """Return how far a write has got, going by what is in S3."""
    stored = journal.load(table, write.uri)
    if stored is not None:
        return stored.state
    # Either it is over, or it was undone so long ago that its record has gone too. Its files tell which.
    if write.added_files and storage.find(table.clients.s3, write.added_files[0]) is None:
        return "undone"
    return "committed"


def _roll_back(table: Table, write: Write) -> None:
    """Undo this process's own write, as far as S3 and Glue allow."""
    with tidying(table):
        try:
            _remove_added(table, write)
        except AwsError:
            # This lets the next write remove the files at once.
            with suppress(AwsError):
                journal.save(table, write, "undone")
            raise
        storage.delete(table.clients.s3, [write.uri])


def _remove_added(table: Table, write: Write) -> None:
    """Remove the files that a write added, and its partitions or, for a new table, the entry."""
    if write.kind == "create":
        entry = entries.find(table)
        if entry and entry.properties.get(CREATED_BY) == write.id:
            entries.delete(table)
    storage.delete(table.clients.s3, write.added_files)
    if write.kind != "create":
        _unregister_empty(table, write.added_partitions)


def _replace_partitions(table: Table, write: Write) -> None:
    """Bring the catalog's partitions into line with an overwrite that has committed."""
    partitions.move(table, {folder.values: folder.location for folder in write.moved_partitions})
    inside = [folder for folder in write.removed_partitions if folder.location.startswith(write.root)]
    outside = [folder for folder in write.removed_partitions if not folder.location.startswith(write.root)]
    # Files outside the table's folder are never deleted, so those partitions go although they are not empty.
    partitions.unregister(table, [folder.values for folder in outside])
    _unregister_empty(table, inside)


def _unregister_empty(table: Table, folders: Sequence[PartitionFolder]) -> None:
    """Unregister partitions, except those into which another writer has put files."""
    empty = _without_files(table, folders)
    partitions.unregister(table, [folder.values for folder in empty])
    # A writer may have come in between, and found its partition still registered.
    filled = set(empty) - set(_without_files(table, empty))
    partitions.register(table, {folder.values: folder.location for folder in filled})


def _without_files(table: Table, folders: Sequence[PartitionFolder]) -> list[PartitionFolder]:
    listings = storage.list_each(table.clients.s3, [folder.location for folder in folders])
    return [folder for folder, files in zip(folders, listings, strict=True) if not files]


def _is_abandoned(write: Write) -> bool:
    return write.modified is not None and datetime.now(UTC) - write.modified > ABANDONED_AFTER
