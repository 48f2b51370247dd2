"""Lists, adds, moves and removes the partitions that a table of plain files has in the catalog.

Nothing here changes a file. For the partitions that pass a filter, see ``reading/partition_search.py``.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import MAX_PREC, Context, Decimal
from typing import TYPE_CHECKING, Any, TypeVar, cast

from airflow_glue_plus.aws import storage
from airflow_glue_plus.aws.client.failures import explained
from airflow_glue_plus.catalog.table import Partition, Table, declared_name
from airflow_glue_plus.errors import AwsError, InputError
from airflow_glue_plus.paths.hive import NULL_PARTITION, partition_path, split_partition_folder
from airflow_glue_plus.paths.s3 import s3_folder

if TYPE_CHECKING:
    from mypy_boto3_glue.type_defs import (
        BatchUpdatePartitionRequestEntryTypeDef,
        PartitionInputTypeDef,
        StorageDescriptorTypeDef,
    )

#: A partition's value for each key, in the table's order and as text, such as ``("2024", "1")``.
PartitionValues = tuple[str, ...]

_Item = TypeVar("_Item")

# Glue's limits for one call.
_CHANGES_AT_ONCE = 100
_DELETES_AT_ONCE = 25


def list_partitions(table: Table, **request: Any) -> list[Partition]:
    """Return the registered partitions. ``request`` has further fields of GetPartitions, whose errors pass through."""
    paginator = table.clients.glue.get_paginator("get_partitions")
    pages = paginator.paginate(**table.address, ExcludeColumnSchema=True, **request)
    return [partition for page in pages for partition in page["Partitions"]]


def as_values(table: Table, partition: Mapping[str, object]) -> PartitionValues:
    """Return a partition's values as the catalog stores them: ``("2024",)`` for ``{"year": 2024}``."""
    keys = table.partition_keys
    given = {}
    for name, value in partition.items():
        given[declared_name(name, keys, f"Table {table.name}", "partition key")] = value
    missing = [key for key in keys if key not in given]
    if missing:
        raise InputError(f"The partition {dict(partition)} of {table.name} needs a value for: {', '.join(missing)}.")
    return tuple(_as_text(given[key]) for key in keys)


def _as_text(value: object) -> str:
    if value is None or value == "":
        return NULL_PARTITION
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def in_one_spelling(table: Table, values: Sequence[str]) -> PartitionValues:
    """Return values so that equal ones compare equal, as ``01`` and ``1`` are for a key of numbers."""
    keys = table.definition.get("PartitionKeys") or ()
    return tuple(respelt(key.get("Type", ""), text) or text for key, text in zip(keys, values, strict=False))


def respelt(hive_type: str, text: str) -> str | None:
    """Return a partition's value in its plainest spelling, or None if it is not of its key's type."""
    kind = hive_type.lower().partition("(")[0]
    if text == NULL_PARTITION:
        return text
    try:
        if kind in ("tinyint", "smallint", "int", "integer", "bigint"):
            return str(int(text))
        if kind in ("decimal", "float", "double"):
            return f"{Decimal(text).normalize(Context(prec=MAX_PREC)):f}"
        if kind == "date":
            return date(*map(int, text.split("-"))).isoformat()  # Hive also takes 2026-1-5.
        if kind == "timestamp":
            return str(datetime.fromisoformat(text))
    except (ValueError, TypeError, ArithmeticError):
        return None
    return text.lower() if kind == "boolean" else text


def default_location(table: Table, values: PartitionValues) -> str:
    """Return the folder that Hive would give a partition."""
    return s3_folder(table.location) + partition_path(dict(zip(table.partition_keys, values, strict=True)))


def discover(table: Table) -> dict[PartitionValues, str]:
    """Return the partitions that ``key=value`` folders under the table's location spell, each with its folder."""
    root = s3_folder(table.location)
    keys = [key.lower() for key in table.partition_keys]
    found: dict[PartitionValues, str] = {}
    for file in storage.list_data_files(table.clients.s3, root):
        *folders, _file_name = file.uri.removeprefix(root).split("/")
        partition_folders = folders[: len(keys)]
        pairs = [pair for pair in map(split_partition_folder, partition_folders) if pair is not None]
        if [key.lower() for key, _ in pairs] == keys:
            values = tuple(value for _, value in pairs)
            found[values] = root + "/".join(partition_folders) + "/"
    return found


def register(table: Table, locations: Mapping[PartitionValues, str]) -> int:
    """Add partitions, and return how many were new. One that exists stays as it is."""
    inputs = [_partition_input(table, values, location) for values, location in locations.items()]
    added = 0
    for batch in _batches(inputs, _CHANGES_AT_ONCE):
        with explained(f"the table {table.name}"):
            reply = table.clients.glue.batch_create_partition(**table.address, PartitionInputList=batch)
        errors = reply.get("Errors", [])
        _check_errors(table, "add", errors, allowed="AlreadyExistsException")
        added += len(batch) - len(errors)
    return added


def move(table: Table, locations: Mapping[PartitionValues, str]) -> None:
    """Point partitions at other folders, whose files have the table's own format."""
    changes: list[BatchUpdatePartitionRequestEntryTypeDef] = [
        {"PartitionValueList": list(values), "PartitionInput": _partition_input(table, values, location)}
        for values, location in locations.items()
    ]
    for batch in _batches(changes, _CHANGES_AT_ONCE):
        with explained(f"the table {table.name}"):
            reply = table.clients.glue.batch_update_partition(**table.address, Entries=batch)
        _check_errors(table, "move", reply.get("Errors", []), allowed="EntityNotFoundException")


def unregister(table: Table, partitions: Iterable[PartitionValues]) -> None:
    """Remove partitions from the catalog, leaving their files."""
    for batch in _batches(list(partitions), _DELETES_AT_ONCE):
        with explained(f"the table {table.name}"):
            reply = table.clients.glue.batch_delete_partition(
                **table.address, PartitionsToDelete=[{"Values": list(values)} for values in batch]
            )
        _check_errors(table, "remove", reply.get("Errors", []), allowed="EntityNotFoundException")


def _partition_input(table: Table, values: PartitionValues, location: str) -> PartitionInputTypeDef:
    """Return the entry of a partition that is stored just as its table is, in a folder of its own."""
    descriptor = cast("StorageDescriptorTypeDef", {**table.storage, "Location": location})
    return {"Values": list(values), "StorageDescriptor": descriptor}


def _check_errors(table: Table, verb: str, errors: Iterable[Mapping[str, Any]], allowed: str) -> None:
    """Raise for the first partition that a batch call failed on, unless its error has the ``allowed`` code."""
    for error in errors:
        detail = error.get("ErrorDetail", {})
        if detail.get("ErrorCode") != allowed:
            # BatchUpdatePartition has another name for the values than the other calls.
            values = error.get("PartitionValues") or error.get("PartitionValueList")
            raise AwsError(
                f"Could not {verb} the partition {values} of {table.name}: "
                f"{detail.get('ErrorCode')}: {detail.get('ErrorMessage')}"
            )


def _batches(items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
    for start in range(0, len(items), size):
        yield items[start : start + size]
