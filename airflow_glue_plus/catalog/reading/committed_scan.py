"""Lists a table of plain files so that each write of ours is in the scan whole, or not at all.

Such a table has no snapshots, and listing it takes time. A write that is under way at either end of the listing is
known by its record. One that began and ended in between is known by what it left: new files, or dropped partitions.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from airflow_glue_plus.catalog.misfits import BadValues
from airflow_glue_plus.catalog.reading import unfinished
from airflow_glue_plus.catalog.reading.file_scan import FileScan
from airflow_glue_plus.catalog.reading.partition_search import matching_partitions
from airflow_glue_plus.catalog.table import Partition, Table
from airflow_glue_plus.catalog.writing import journal
from airflow_glue_plus.errors import AwsError

_ATTEMPTS = 5
# S3 cuts its times to seconds, and its clock is not ours.
_CLOCK_SLACK = timedelta(seconds=5)


def committed_scan(table: Table, partition_filter: str | None, bad_values: BadValues) -> FileScan:
    """Return the scan of the files that finished writes have left in the partitions that pass a filter."""
    for _ in range(_ATTEMPTS):
        began = datetime.now(UTC)
        first = _list_once(table, partition_filter, bad_values)
        if first is None:
            continue
        # An overwrite can have emptied the folders that were listed after it, and filled those listed before it.
        has_only_empty_folders = first.has_empty_partition and not first.files
        if not has_only_empty_folders and not _was_written_since(first, began - _CLOCK_SLACK):
            return first

        # The first listing may hold part of a write. That write is over, so the second holds all of it.
        second = _list_once(table, partition_filter, bad_values)
        if second is None or _may_have_been_overwritten(first, second):
            continue
        # Writes that only the second listing has may in turn be there in part.
        later_writes = _write_ids(second) - _write_ids(first)
        second.leave_out({uri for uri in _uris(second) if journal.write_id_of(uri) in later_writes})
        return second
    raise AwsError(f"{table.name} kept being overwritten while its files were listed. Try again once it is written.")


def _list_once(table: Table, partition_filter: str | None, bad_values: BadValues) -> FileScan | None:
    """Return the files without those of unfinished writes, or None if an overwrite got in between."""
    before = unfinished.unfinished_writes(table)
    partitions = matching_partitions(table, partition_filter)
    scan = FileScan(table, unfinished.as_committed(table, partitions, before), bad_values)
    after = unfinished.unfinished_writes(table)
    if unfinished.overwrite_states(table, partitions, after) != unfinished.overwrite_states(table, partitions, before):
        return None
    if scan.has_empty_partition and _is_any_gone(partitions, matching_partitions(table, partition_filter)):
        return None
    # An append that began meanwhile is listed in part, and may yet be undone.
    uncommitted = [write for write in after if write.state != "committed"]
    scan.leave_out({uri for write in uncommitted for uri in write.added_files})
    return scan


def _may_have_been_overwritten(first: FileScan, second: FileScan) -> bool:
    """Tell whether more than appends may lie between two listings. Files that are still there rule that out."""
    if not first.files:
        return bool(second.files)
    return not _uris(first) <= _uris(second)


def _is_any_gone(earlier: Sequence[Partition], current: Sequence[Partition]) -> bool:
    remaining = {tuple(partition["Values"]) for partition in current}
    return any(tuple(partition["Values"]) not in remaining for partition in earlier)


def _was_written_since(scan: FileScan, moment: datetime) -> bool:
    """Tell whether a write of ours may have stored any of a scan's files since a moment."""
    recent = [file for file in scan.files if file.modified is None or file.modified >= moment]
    return any(journal.is_written_file(file.uri) for file in recent)


def _uris(scan: FileScan) -> set[str]:
    return {file.uri for file in scan.files}


def _write_ids(scan: FileScan) -> set[str]:
    write_ids = (journal.write_id_of(file.uri) for file in scan.files)
    return {write_id for write_id in write_ids if write_id is not None}
