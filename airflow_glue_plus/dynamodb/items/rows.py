"""Items to Arrow batches and back, by a mapping. Single values are converted in ``attributes.py``."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from airflow_glue_plus.errors import InputError, needs_extra

with needs_extra("tables", "Mapping DynamoDB items to typed columns"):
    import pyarrow as pa

from airflow_glue_plus.catalog.conform import locate, make_batch
from airflow_glue_plus.catalog.hive_types import to_schema
from airflow_glue_plus.catalog.misfits import BadValueError, Misfits
from airflow_glue_plus.catalog.values import MISFIT, converter
from airflow_glue_plus.dynamodb.items import attributes, keys
from airflow_glue_plus.dynamodb.items.mapping import WHOLE_ITEM, ItemMapping, MappedColumn
from airflow_glue_plus.dynamodb.items.wire import Item, Value, find_any_case, key_text

_ITEM_TYPE = pa.map_(pa.string(), pa.string())


class _TypedColumn(NamedTuple):
    column: MappedColumn
    arrow: pa.DataType


class _AttributeFault(NamedTuple):
    attribute: str
    problem: str


class RowConverter:
    """Converts between items and rows, by a mapping that it checks first.

    :param key: The attributes of the table's key. They identify an item in messages, and must not change.
    """

    def __init__(self, mapping: ItemMapping, key: Sequence[str]) -> None:
        self.schema = to_schema({"Name": column.name, "Type": column.type} for column in mapping.columns)
        self._mapping = mapping
        self._key = key
        self._columns = [_TypedColumn(*pair) for pair in zip(mapping.columns, self.schema.types, strict=True)]
        for column, arrow in self._columns:
            _check_stored_as(column, arrow)
        self._named_columns = [typed for typed in self._columns if typed.column.stored_as != WHOLE_ITEM]
        self._key_columns = [typed for typed in self._named_columns if typed.column.attribute in key]
        self._readers = [_column_reader(column, arrow) for column, arrow in self._columns]

    def from_items(self, items: Sequence[Item], misfits: Misfits) -> pa.RecordBatch:
        """Return items as rows. A value that does not fit goes to ``misfits``, and is null if that lets it pass."""
        arrays = []
        for (column, arrow), read in zip(self._columns, self._readers, strict=True):
            values = []
            for item in items:
                try:
                    values.append(read(item))
                except MISFIT:
                    found = json.dumps(find_any_case(item, column.attribute), ensure_ascii=False)
                    fault = self._describe(item, column.attribute, f"{found:.100} does not fit {column.type}")
                    misfits.report(fault, f"the attribute {column.attribute!r}")
                    values.append(None)
            arrays.append(pa.array(values, arrow))
        return make_batch(arrays, self.schema, len(items))

    def check_keys_kept(self, items: Sequence[Item], rows: pa.RecordBatch) -> None:
        """Refuse rows that, written back, would not have the keys of the items that they were read from."""
        for column, arrow in self._key_columns:
            if pa.types.is_string(arrow) or pa.types.is_integer(arrow):
                continue  # These are read exactly or not at all.
            encode = attributes.encoder(arrow, column.stored_as, nulls=False)
            for item, value in zip(items, rows[column.name].to_pylist(), strict=True):
                written = encode(value)
                if not keys.is_same_key(written, item.get(column.attribute)):
                    fault = self._describe(item, column.attribute, f"as {column.type} it becomes {json.dumps(written)}")
                    raise BadValueError(
                        f"The mapping would change a key: {fault}. Make '{column.name}' a string column, "
                        "with the type_mapping N if the key is a number."
                    )

    def check_keys_convert(self, source: pa.RecordBatch, rows: pa.RecordBatch) -> None:
        """Refuse rows whose keys lost something when ``source`` was brought to the mapping's types."""
        for column, arrow in self._key_columns:
            (index,) = locate(source.schema.names, [column.name])
            if index is None or source[index].type == arrow:
                continue
            convert_back = converter(source[index].type)
            for before, after in zip(source[index].to_pylist(), rows[column.name].to_pylist(), strict=True):
                try:
                    is_kept = convert_back(after) == before
                except MISFIT:
                    is_kept = False
                if not is_kept:
                    raise BadValueError(
                        f"The mapping would change a key: {before!r} in the column '{column.name}' becomes {after!r} "
                        f"as {column.type}. Give the column the type that it has in the source."
                    )

    def to_items(self, batch: pa.RecordBatch, misfits: Misfits) -> Iterator[Item]:
        """Yield rows as items. A column of its own wins over the same attribute in a whole-item column."""
        nulls = self._mapping.null_serialization
        encoders = [
            (column, attributes.encoder(arrow, column.stored_as, nulls)) for column, arrow in self._named_columns
        ]
        whole_item_names = [column.name for column in self._mapping.columns if column.stored_as == WHOLE_ITEM]
        for row in batch.to_pylist():
            item: dict[str, Value] = {}
            # Faults are reported once the item is whole, as their messages give its key.
            faults: list[_AttributeFault] = []
            for name in whole_item_names:
                for attribute, text in row[name] or ():
                    try:
                        item[attribute] = attributes.value_from_text(text)
                    except MISFIT:
                        faults.append(_unstorable(attribute, text, "DynamoDB JSON"))
            for column, encode in encoders:
                try:
                    value = encode(row[column.name])
                except MISFIT:
                    wanted = column.stored_as or "a DynamoDB value"
                    faults.append(_unstorable(column.attribute, row[column.name], wanted))
                    continue
                if value:
                    item[column.attribute] = value
            for column, _ in self._key_columns:
                problem = self._key_problem(column, row, item)
                if problem:
                    faults.append(_AttributeFault(column.attribute, problem))
            for fault in faults:
                misfits.report(
                    self._describe(item, fault.attribute, fault.problem), f"the attribute {fault.attribute!r}"
                )
            yield item

    def _key_problem(self, column: MappedColumn, row: dict[str, Any], item: Item) -> str | None:
        """Return why the item's key is not the one that a key column of its row holds, or None if it is."""
        if column.attribute not in item:
            return None
        for other, _ in self._key_columns:
            if other != column and other.attribute == column.attribute and row[other.name] != row[column.name]:
                return f"the columns '{column.name}' and '{other.name}' give it different values"
        return keys.change_on_write(row[column.name], column.type, item[column.attribute])

    def _describe(self, item: Item, attribute: str, problem: str) -> str:
        return f"the item {key_text(item, self._key)}, attribute '{attribute}': {problem}"


def _unstorable(attribute: str, value: object, wanted: str) -> _AttributeFault:
    return _AttributeFault(attribute, f"{value!r:.100} cannot be stored as {wanted}")


def _check_stored_as(column: MappedColumn, arrow: pa.DataType) -> None:
    allowed = list(attributes.stored_as(arrow))
    if arrow == _ITEM_TYPE:
        allowed.append(WHOLE_ITEM)
    if column.stored_as is not None and column.stored_as not in allowed:
        raise InputError(
            f"The column '{column.name}' ({column.type}) cannot be mapped to {column.stored_as}, "
            f"only to: {', '.join(allowed)}."
        )


def _column_reader(column: MappedColumn, arrow: pa.DataType) -> Callable[[Item], Any]:
    """Return a function that takes an item and returns the column's value."""
    if column.stored_as == WHOLE_ITEM:
        return attributes.item_to_map
    decode = attributes.decoder(arrow, column.stored_as)
    name = column.attribute
    if column.any_case:
        return lambda item: decode(find_any_case(item, name))
    return lambda item: decode(item.get(name))
