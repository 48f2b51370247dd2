"""Turns a batch as a file holds it into a batch as the table declares it.

A column is cast by Arrow where that is known to keep every value. Otherwise its values are converted one by one, by
``values``, which is slow but exact and can name the row that does not fit.
"""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from airflow_glue_plus.catalog.hive_types import MAX_PRECISION, is_list, is_number, to_hive
from airflow_glue_plus.catalog.misfits import Misfits
from airflow_glue_plus.catalog.values import MISFIT, TimeParser, converter

_SHORT = reprlib.Repr()  # Shortens a value for a message.
_SHORT.maxstring = _SHORT.maxother = 80
_SPELLING_HINTS = {"date": " (yyyy-mm-dd)", "timestamp": " (yyyy-mm-dd hh:mm:ss)", "binary": " (base64)"}


def conform(batch: pa.RecordBatch, schema: pa.Schema, misfits: Misfits, rows_before: int = 0) -> pa.RecordBatch:
    """Pick ``schema``'s columns in any letter case and give them its types. A missing column is null.

    :param rows_before: How many rows of the file came before this batch, so that a message gives the right row.
    """
    positions = locate(batch.schema.names, schema.names)
    arrays = []
    for field, position in zip(schema, positions, strict=True):
        if position is None:
            arrays.append(pa.nulls(batch.num_rows, field.type))
        else:
            arrays.append(_conform_column(safe_to_cast(batch[position]), field, misfits, rows_before))
    return make_batch(arrays, schema, batch.num_rows)


def locate(present: Sequence[str], wanted: Iterable[str]) -> list[int | None]:
    """Return the index of each wanted name, or ``None``. The exact spelling is preferred to another letter case."""
    exact = {name: index for index, name in enumerate(present)}
    by_lower_case = {name.lower(): index for index, name in enumerate(present)}
    return [exact.get(name, by_lower_case.get(name.lower())) for name in wanted]


def make_batch(arrays: Sequence[pa.Array], schema: pa.Schema, rows: int) -> pa.RecordBatch:
    """Build a batch that knows its number of rows even when it has no columns."""
    if not arrays:
        return pa.record_batch({"": pa.nulls(rows)}).select([])
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def from_values(
    values: Iterable[Any], field: pa.Field, misfits: Misfits, rows_before: int = 0, parse_time: TimeParser | None = None
) -> pa.Array:
    """Build a column from Python values, reporting each that does not fit. If that is tolerated, it is null."""
    convert = converter(field.type, parse_time)
    converted = []
    for row, value in enumerate(values, rows_before + 1):
        try:
            converted.append(convert(value))
        except MISFIT:
            expected = to_hive(field.type)
            hint = _SPELLING_HINTS.get(expected, "")
            place = f"row {row}, column '{field.name}'"
            misfits.report(f"{place}: {_SHORT.repr(value)} is not a valid {expected}{hint}", place)
            converted.append(None)
    return pa.array(converted, field.type)


def safe_to_cast(array: pa.Array) -> pa.Array:
    """Return an array whose maps can be cast.

    pyarrow 23 to 25 end the process when they cast a map that has been filtered, because its keys then have a mask
    (Arrow's issue 51029). A copy has none.
    """
    if _has_map(array.type):
        return pa.concat_arrays([array])
    return array


def _has_map(arrow: pa.DataType) -> bool:
    return pa.types.is_map(arrow) or any(_has_map(arrow.field(index).type) for index in range(arrow.num_fields))


def _conform_column(array: pa.Array, field: pa.Field, misfits: Misfits, rows_before: int) -> pa.Array:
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
    """Return an array as Arrow casts it, or ``None`` if Arrow refuses."""
    first_steps = [target]
    if pa.types.is_timestamp(target):
        first_steps.append(pa.timestamp("us", "UTC"))  # A zone offset only parses into a zoned type.
    for first_step in first_steps:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
            options = pc.CastOptions(first_step, allow_time_truncate=True)
            return pc.cast(array, options=options).cast(target)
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
    if _family(array.type) != "text":
        return False
    if not pa.types.is_string(array.type) and not pa.types.is_large_string(array.type):
        return _family(target) == "number"  # Other layouts of text are not looked into.
    if pa.types.is_integer(target):
        characters = bytes(array.buffers()[2] or b"")  # Far faster than a look at each value.
        return b"x" in characters or b"X" in characters
    if pa.types.is_decimal(target):
        whole_digits = max(target.precision - target.scale, 1)
        fitting = rf"^[+-]?\d{{0,{whole_digits}}}(\.\d{{0,{target.scale}}})?$"
        return not pc.all(pc.match_substring_regex(array, fitting), min_count=0).as_py()
    return False


def _castable(source: pa.DataType, target: pa.DataType, *, is_member: bool = False) -> bool:
    """Tell whether Arrow's cast keeps the meaning of every value. It would turn 2 into true, for one.

    :param is_member: Whether the types are those of values inside a struct, map or list.
    """
    if pa.types.is_null(source) or _stored_as(source) == _stored_as(target):
        return True
    if pa.types.is_nested(source) or pa.types.is_nested(target):
        return _members_castable(source, target)
    if pa.types.is_decimal(source) and pa.types.is_decimal(target):
        digits_needed: int = source.precision + target.scale - source.scale
        return digits_needed <= MAX_PRECISION  # More digits than that may wrap around.

    source_family = _family(source)
    target_family = _family(target)
    if source_family == target_family or target_family == "text":
        return True
    if source_family != "text":
        return False
    if target_family == "number":
        return not is_member  # Only the text of a whole column is looked at for numbers that may wrap.
    return target_family != "binary"  # Binary values are written as base64, which a cast would not decode.


def _stored_as(arrow: pa.DataType) -> pa.DataType:
    """Return the type that holds the values of an extension type, such as the 16 bytes of a UUID."""
    if isinstance(arrow, pa.BaseExtensionType):
        return arrow.storage_type
    return arrow


def _members_castable(source: pa.DataType, target: pa.DataType) -> bool:
    """Tell whether two nested types have the same shape, and each member of one can be cast to that of the other."""
    if pa.types.is_struct(source) and pa.types.is_struct(target):
        # A cast would give null for a member whose name has another letter case.
        if [member.name for member in source] != [member.name for member in target]:
            return False
        pairs = [(old.type, new.type) for old, new in zip(source, target, strict=True)]
    elif pa.types.is_map(source) and pa.types.is_map(target):
        pairs = [(source.key_type, target.key_type), (source.item_type, target.item_type)]
    elif is_list(source) and is_list(target):
        pairs = [(source.value_type, target.value_type)]
    else:
        return False
    return all(_castable(old, new, is_member=True) for old, new in pairs)


def _family(arrow: pa.DataType) -> str:
    """Return ``number``, ``time``, ``text`` or ``binary`` for the types of those families, or else the type's name."""
    if is_number(arrow):
        return "number"
    if pa.types.is_temporal(arrow):
        return "time"
    name = str(arrow)
    if "string" in name:
        return "text"
    if "binary" in name:
        return "binary"
    return name
