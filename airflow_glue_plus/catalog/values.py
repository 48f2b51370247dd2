"""Single Python values to a declared type: the slow, exact path behind Arrow's casts."""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

import pyarrow as pa

from airflow_glue_plus.catalog.hive_types import is_list

Converter = Callable[[Any], Any]
#: Reads a timestamp in a table's own formats, or gives ``None``.
TimeParser = Callable[[str], datetime | None]

#: What a converter raises for a value that does not fit.
MISFIT = (ValueError, TypeError, ArithmeticError, LookupError, RecursionError)

_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII)
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
EPOCH = datetime.fromisoformat("1970-01-01")
_LEAST_FLOAT32_OVERFLOW = 2.0**128 - 2.0**103
# Python would take any character between a date and a time, and so read the number 1701011200123 as the year 1701.
_ISO_SHAPE = re.compile(r"(\d{4}-\d\d?-\d\d?|\d{8})([T ]|$)", re.IGNORECASE | re.ASCII)
_LONE_DIGIT = re.compile(r"(?<=[-: ])(?=\d(?!\d))")
_FIRST_MILLISECONDS = 10**11  # As seconds this is the year 5138, as milliseconds 1973.


def converter(target: pa.DataType, parse_time: TimeParser | None = None) -> Converter:
    """Return a function that gives a value as Arrow wants it for ``target``, or raises one of ``MISFIT``."""
    convert = _nested(target, parse_time) if pa.types.is_nested(target) else _scalar(target, parse_time)
    if pa.types.is_string(target) or pa.types.is_binary(target):
        return lambda value: None if value is None else convert(value)

    def blank_as_null(value: Any) -> Any:
        if isinstance(value, str):
            value = value.strip() or None
        return None if value is None else convert(value)

    return blank_as_null


def _scalar(target: pa.DataType, parse_time: TimeParser | None) -> Converter:
    if parse_time and pa.types.is_timestamp(target):
        return lambda value: parse_time(str(value)) or _timestamp(value)
    if pa.types.is_integer(target):
        return _integer(target.bit_width)
    if pa.types.is_decimal(target):
        return _decimal(target.precision, target.scale)
    return _PLAIN.get(target.id, lambda value: pa.scalar(value, target).as_py())


def _nested(target: pa.DataType, parse_time: TimeParser | None) -> Converter:
    if pa.types.is_map(target):
        key, item = converter(target.key_type, parse_time), converter(target.item_type, parse_time)
        return lambda value: [(_required(key(k)), item(v)) for k, v in _pairs(value)]
    if is_list(target):
        element = converter(target.value_type, parse_time)
        return lambda value: [element(v) for v in _elements(value)]
    fields = [(field.name, field.name.lower(), converter(field.type, parse_time)) for field in target]

    def struct(value: Any) -> dict[str, Any]:
        folded = {str(k).lower(): v for k, v in _pairs(value)}
        return {name: convert(folded.get(lower)) for name, lower, convert in fields}

    return struct


def _pairs(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, list) and all(isinstance(pair, tuple) for pair in value):
        return value
    raise TypeError(value)


def _elements(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError(value)
    return value


def _required(value: Any) -> Any:
    if value is None:
        raise ValueError(value)
    return value


def _number(value: Any) -> Decimal:
    text = str(value)
    if not _NUMBER.fullmatch(text):
        raise ValueError(value)
    return Decimal(text)


def _integer(bits: int) -> Converter:
    limit = 2 ** (bits - 1)

    def convert(value: Any) -> int:
        number = value if type(value) is int else _number(value)
        if not -limit <= number < limit or number != int(number):
            raise ValueError(value)
        return int(number)

    return convert


def _float(limit: float) -> Converter:
    def convert(value: Any) -> float:
        number = _number(value)
        if number.is_finite() and abs(float(number)) >= limit:
            raise OverflowError(value)
        return float(number)

    return convert


def _decimal(precision: int, scale: int) -> Converter:
    context, step = Context(prec=precision, rounding=ROUND_HALF_UP), Decimal(1).scaleb(-scale)

    def convert(value: Any) -> Decimal:
        number = context.quantize(_number(value), step)
        if not number.is_finite():
            raise ValueError(value)
        return number

    return convert


def _string(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, bool | list | dict):
        value = _json_text(value)
    return str(value).encode().decode()  # Refuses half a surrogate pair, which JSON can spell and Arrow cannot hold.


def _json_text(value: Any) -> str:
    """Write a value as JSON in which numbers keep the digits that they were read with."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json_text(str(key))}:{_json_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_json_text, value)) + "]"
    if isinstance(value, float) and str(value)[-1].isdigit():
        return str(value)
    return _to_json(value)


def _binary(value: Any) -> bytes:
    return value if isinstance(value, bytes) else base64.b64decode(value, validate=True)


def _from_iso(text: str) -> datetime:
    if not _ISO_SHAPE.match(text):
        raise ValueError(text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return datetime.fromisoformat(_LONE_DIGIT.sub("0", text))  # Hive reads 2024-1-2 3:04:05.


def _timestamp(value: Any) -> datetime:
    if isinstance(value, str | date):
        moment = _from_iso(str(value))
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    number = _number(value)
    if abs(number) >= 1000 * _FIRST_MILLISECONDS * 1000:
        raise ValueError(value)
    return EPOCH + timedelta(microseconds=int(number * (10**3 if abs(number) >= _FIRST_MILLISECONDS else 10**6)))


def _date(value: Any) -> date:
    return _from_iso(str(value)).date()


_PLAIN: dict[int, Converter] = {
    pa.bool_().id: lambda value: _BOOLEANS[str(value).lower()],
    pa.float32().id: _float(_LEAST_FLOAT32_OVERFLOW),
    pa.float64().id: _float(math.inf),
    pa.string().id: _string,
    pa.binary().id: _binary,
    pa.date32().id: _date,
    pa.timestamp("us").id: _timestamp,
}
