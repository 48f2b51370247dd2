"""What a write to DynamoDB consumes, by the rules of AWS's guide. moto reports one unit, whatever is written.

Items are in DynamoDB's JSON, as in ``{"id": {"S": "a"}}``. One that does not exist is empty.
"""

from __future__ import annotations

import base64
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from airflow_glue_plus.local.protocol.replies import Json

UNIT_BYTES = 1024
INDEX_KINDS = ("GlobalSecondaryIndexes", "LocalSecondaryIndexes")


class ItemChange(NamedTuple):
    """One item, before and after a write."""

    before: Json
    after: Json


def written_items(request: Json) -> Iterator[tuple[str, Json]]:
    """Yield the table, and the item or its key, of each write in a single, batch or transactional request."""
    if "RequestItems" in request:
        for table, writes in request["RequestItems"].items():
            for write in writes:
                yield from written_items({"TableName": table, **(write.get("PutRequest") or write["DeleteRequest"])})
    elif "TransactItems" in request:
        for action in request["TransactItems"]:
            for write in action.values():
                yield from written_items(write)
    else:
        yield request["TableName"], request.get("Item") or request["Key"]


def consumed_capacity(table: Json, changes: Iterable[ItemChange], *, by_index: bool, in_transaction: bool) -> Json:
    """Return the ``ConsumedCapacity`` of a request's writes to one table, which is given as DescribeTable shows it."""
    of_table = 0
    of_indexes: Counter[tuple[str, str]] = Counter()
    for change in changes:
        of_table += max(_units(change.before), _units(change.after), 1)
        for kind in INDEX_KINDS:
            for index in table.get(kind, ()):
                of_indexes[kind, index["IndexName"]] += _index_units(table, index, change)
    if in_transaction:  # each item is written once to prepare, and once to commit
        of_table *= 2

    def capacity(units: int) -> Json:
        if in_transaction:
            return {"CapacityUnits": float(units), "WriteCapacityUnits": float(units)}
        return {"CapacityUnits": float(units)}

    consumed = {"TableName": table["TableName"], **capacity(of_table + of_indexes.total())}
    if by_index:
        consumed["Table"] = capacity(of_table)
        for (kind, name), units in of_indexes.items():
            if units:
                consumed.setdefault(kind, {})[name] = capacity(units)
    return consumed


def item_size(item: Json) -> int:
    """Return the bytes of an item's names and values."""
    return sum(len(name.encode()) + _value_size(value) for name, value in item.items())


def _units(item: Json) -> int:
    return math.ceil(item_size(item) / UNIT_BYTES)


def _index_units(table: Json, index: Json, change: ItemChange) -> int:
    before = _index_entry(table, index, change.before)
    after = _index_entry(table, index, change.after)
    if before == after:
        return 0
    if any(before.get(name) != after.get(name) for name in _key_names(index)):
        return _units(before) + _units(after)  # one entry is deleted, and another is put
    return max(_units(before), _units(after))


def _index_entry(table: Json, index: Json, item: Json) -> Json:
    """Return what an index holds of an item, which is nothing if the item lacks part of the index's key."""
    if not all(name in item for name in _key_names(index)):
        return {}
    projection = index["Projection"]
    if projection.get("ProjectionType") == "ALL":
        return item
    kept = {*_key_names(table), *_key_names(index), *projection.get("NonKeyAttributes", ())}
    return {name: value for name, value in item.items() if name in kept}


def _key_names(table_or_index: Json) -> list[str]:
    return [key["AttributeName"] for key in table_or_index["KeySchema"]]


def _value_size(value: Json) -> int:
    [(kind, content)] = value.items()
    if kind == "M":
        return 3 + len(content) + item_size(content)
    if kind == "L":
        return 3 + len(content) + sum(map(_value_size, content))
    if kind in ("SS", "NS", "BS"):
        return sum(_scalar_size(kind[0], member) for member in content)
    return _scalar_size(kind, content)


def _scalar_size(kind: str, content: Any) -> int:
    if kind == "S":
        return len(content.encode())
    if kind == "N":
        significant = "".join(map(str, Decimal(content).as_tuple().digits)).strip("0")
        return math.ceil(len(significant) / 2) + 1
    if kind == "B":  # moto keeps some as bytes, and some in base64
        return len(content if isinstance(content, bytes) else base64.b64decode(content))
    return 1  # a boolean or null
