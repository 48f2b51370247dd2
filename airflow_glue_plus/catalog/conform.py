"""Batches as a file holds them to batches as the table declares them."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from airflow_glue_plus.catalog.hive_types import is_list, to_hive
from airflow_glue_plus.catalog.misfits import Misfits
from airflow_glue_plus.catalog.values import MISFIT, TimeParser, converter

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 80


def conform(batch: pa.RecordBatch, schema: pa.Schema, misfits: Misfits, rows_before: int = 0) -> pa.RecordBatch:
    """Pick ``schema``'s columns in any letter case and give them its types. A missing column is null."""
    found = locate(batch.schema.names, schema.names)
    arrays = [
        pa.nulls(batch.num_rows, field.type) if index is None else _column(batch[index], field, misfits, rows_before)
        for field, index in zip(schema, found, strict=True)
    ]
    return make_batch(arrays, schema, batch.num_rows)


def locate(present: Sequence[str], wanted: Iterable[str]) -> list[int | None]:
    """Return where each wanted name is, preferring its exact spelling to another letter case."""
    exact = {name: index for index, name in enumerate(present)}
    folded = {name.lower(): index for index, name in enumerate(present)}
    return [exact.get(name, folded.get(name.lower())) for name in wanted]


def make_batch(arrays: Sequence[pa.Array], schema: pa.Schema, rows: int) -> pa.RecordBatch:
    """Build a batch that knows its number of rows even when it has no columns."""
    if not arrays:
        return pa.record_batch({"": pa.nulls(rows)}).select([])
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def from_values(
    values: Iterable[Any], field: pa.Field, misfits: Misfits, rows_before: int = 0, parse_time: TimeParser | None = None
) -> pa.Array:
    """Build a column from Python values, reporting each that does not fit."""
    convert = converter(field.type, parse_time)
    converted = []
    for row, value in enumerate(values, rows_before + 1):
        try:
            converted.append(convert(value))
        except MISFIT:
            misfits.report(f"row {row}, column '{field.name}': {_SHORT.repr(value)} is not a valid {_name(field.type)}")
            converted.append(None)
    return pa.array(converted, field.type)


def _name(arrow: pa.DataType) -> str:
    hint = {"date": " (yyyy-mm-dd)", "timestamp": " (yyyy-mm-dd hh:mm:ss)", "binary": " (base64)"}
    return to_hive(arrow) + hint.get(to_hive(arrow), "")


def _column(array: pa.Array, field: pa.Field, misfits: Misfits, rows_before: int) -> pa.Array:
    if array.type == field.type:
        return array
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if _castable(array.type, field.type) and not _may_wrap(array, field.type):
        cast = _cast(array, field.type)
        # A cast gives infinity for a number that is too large. The slow path tells that from a real one.
        if cast is not None and not has_infinity(cast):
            return cast
    return from_values(array.to_pylist(), field, misfits, rows_before)


def _cast(array: pa.Array, target: pa.DataType) -> pa.Array | None:
    steps = [target]
    if pa.types.is_timestamp(target):
        steps.append(pa.timestamp("us", "UTC"))  # A zone offset only parses into a zoned type.
    for step in steps:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
            return pc.cast(array, options=pc.CastOptions(step, allow_time_truncate=True)).cast(target)
    return None


def has_infinity(array: pa.Array) -> bool:
    """Tell whether an array holds an infinite number, at any depth."""
    if pa.types.is_floating(array.type):
        return bool(pc.any(pc.is_inf(array)).as_py())
    if pa.types.is_struct(array.type):
        return any(has_infinity(member) for member in array.flatten())
    if pa.types.is_map(array.type) or is_list(array.type):
        return has_infinity(array.values)
    return False


def _may_wrap(array: pa.Array, target: pa.DataType) -> bool:
    """Tell whether text has numbers that Arrow would cut to fit: it reads 0xFFFFFFFF as -1, and 2**128 + 5 as 5."""
    if _kind(array.type) != "text":
        return False
    if not pa.types.is_string(array.type) and not pa.types.is_large_string(array.type):
        return _kind(target) == "number"
    if pa.types.is_integer(target):
        characters = bytes(array.buffers()[2] or b"")  # Far faster than a look at each value.
        return b"x" in characters or b"X" in characters
    if pa.types.is_decimal(target):
        fitting = rf"^[+-]?\d{{0,{max(target.precision - target.scale, 1)}}}(\.\d{{0,{target.scale}}})?$"
        return not pc.all(pc.match_substring_regex(array, fitting), min_count=0).as_py()
    return False


def _castable(source: pa.DataType, target: pa.DataType, inside: bool = False) -> bool:
    """Tell whether Arrow's cast keeps the meaning. It would turn 2 into true, and null a field in another case."""
    if pa.types.is_null(source) or source == target:
        return True
    if pa.types.is_struct(source) and pa.types.is_struct(target):
        pairs = zip(source, target, strict=False)
        return len(source) == len(target) and all(
            a.name == b.name and _castable(a.type, b.type, True) for a, b in pairs
        )
    if pa.types.is_map(source) and pa.types.is_map(target):
        return _castable(source.key_type, target.key_type, True) and _castable(source.item_type, target.item_type, True)
    if is_list(source) and is_list(target):
        return _castable(source.value_type, target.value_type, True)
    if pa.types.is_nested(source) or pa.types.is_nested(target):
        return False
    if pa.types.is_decimal(source) and pa.types.is_decimal(target):
        return bool(source.precision + target.scale - source.scale <= 38)  # More digits than that may wrap around.
    kinds = _kind(source), _kind(target)
    if inside and kinds == ("text", "number"):
        return False  # Only the text of a whole column is looked at for numbers that may wrap.
    return kinds[0] == kinds[1] or ("text" in kinds and kinds != ("text", "binary"))


def _kind(arrow: pa.DataType) -> str:
    if pa.types.is_integer(arrow) or pa.types.is_floating(arrow) or pa.types.is_decimal(arrow):
        return "number"
    if pa.types.is_temporal(arrow):
        return "time"
    return next((kind for word, kind in (("string", "text"), ("binary", "binary")) if word in str(arrow)), str(arrow))
