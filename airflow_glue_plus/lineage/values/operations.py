"""Python's operators, truth, subscripts and iteration, for values that may be unknown.

Where all is known, Python computes the result. Otherwise as much as possible is kept: ``"raw_" + unknown`` is a string
with a hole, ``F.col("a") + 1`` is a column computed from ``a``, and ``unknown > 1`` is unknown. Only ``truth``,
``elements`` and ``entries_of`` look into a ``Choice``; for the rest, ``Machine.map_choices`` picks first.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from airflow_glue_plus.lineage.values.choices import any_of, choose
from airflow_glue_plus.lineage.values.columns import record_items, subscript_column, subscript_frame
from airflow_glue_plus.lineage.values.frame import ColumnExpression, Frame
from airflow_glue_plus.lineage.values.holes import (
    HOLE,
    LISTED_KEYS,
    OWN_COLUMNS,
    UNDERSCORED_COLUMNS,
    has_hole,
    hole,
    is_known_text,
    known_end,
    known_start,
)
from airflow_glue_plus.lineage.values.kinds import (
    AWS_CLIENT,
    JVM,
    MAX_CHOICES,
    MAX_ITEMS,
    MAX_LENGTH,
    PICKED_BY_NAME,
    SCALARS,
    WRONG_USE,
    Alternative,
    Bound,
    Choice,
    Class,
    ColumnNames,
    Function,
    Instance,
    Items,
    Pieces,
    Unknown,
    Value,
    is_loose,
)
from airflow_glue_plus.lineage.values.text import TOO_LONG, as_text, join_text, percent_format
from airflow_glue_plus.lineage.values.unknowns import leaves, reason_of, unknown_from

#: The attributes that start a chain of settings, such as ``spark.read.format(...).load()``.
BUILDERS = frozenset({"read", "readStream", "write", "writeStream", "writeTo"})
#: An ``Unknown`` keeps only the end of its path, so that a long chain of calls stays cheap.
MAX_PATH_LENGTH = 8

_MAX_FACTOR_BITS = 128
#: Only a dict's last keys are searched for an unknown one, so that a look-up stays cheap.
_MAX_LATER_KEYS = 100
#: A loop over the characters of a longer string is not followed one by one.
_MAX_LOOPED_TEXT = 99
_OPERATORS: dict[type[ast.AST], Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.Eq: operator.eq,
    ast.Is: operator.eq,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_NEGATIONS: dict[type[ast.AST], ast.cmpop] = {ast.NotEq: ast.Eq(), ast.IsNot: ast.Is(), ast.NotIn: ast.In()}
#: Constants of Glue's and Snowflake's libraries that decide which frame or connector is meant.
_LIBRARY_CONSTANTS = {
    "DATA_QUALITY_RULE_OUTCOMES_KEY": "ruleOutcomes",
    "DATA_QUALITY_ROW_LEVEL_OUTCOMES_KEY": "rowLevelOutcomes",
    "SNOWFLAKE_SOURCE_NAME": "snowflake",
}


def is_known(value: Value) -> bool:
    """Tell whether a value is known throughout, and small enough for Python itself to compute with."""
    pending = [value]
    for _ in range(MAX_ITEMS):  # Bounded, as a list may hold itself.
        if not pending:
            return True
        value = pending.pop()
        if isinstance(value, list | tuple | dict):
            if is_loose(value) or len(value) + len(pending) > MAX_ITEMS:
                return False
            pending += value
            if isinstance(value, dict):
                pending += value.values()
        elif not isinstance(value, SCALARS) or (isinstance(value, str) and has_hole(value)):
            return False
    return False


def truth(value: Value) -> bool | None:
    """Return ``bool(value)``, or None if it could be either."""
    if isinstance(value, Choice):
        answers = {truth(alternative) for alternative in value.values()}
        return answers.pop() if len(answers) == 1 else None
    if isinstance(value, Unknown | ColumnExpression | Frame) or is_loose(value):
        return None
    if isinstance(value, str) and has_hole(value):
        known_text = HOLE.sub("", value)
        return True if known_text else None
    return bool(value)


def negate(value: Value) -> Value:
    """Return ``not value``, or ``~column``."""
    if isinstance(value, ColumnExpression):
        return ColumnExpression.combining([value])
    answer = truth(value)
    if answer is None:
        return unknown_from(value)
    return not answer


def binary(op: ast.AST, left: Value, right: Value) -> Value:
    """Return the result of an operator such as ``+`` or ``<``."""
    columns = [operand for operand in (left, right) if isinstance(operand, ColumnExpression)]
    if columns:
        return ColumnExpression.combining(columns)
    if isinstance(op, ast.Mod) and isinstance(left, str):
        return percent_format(left, right)
    if isinstance(op, ast.Add):
        if isinstance(left, str) or isinstance(right, str):
            return join_text([as_text(left), as_text(right)])
        if isinstance(left, list | tuple) or isinstance(right, list | tuple):
            return _concatenate(left, right)
    if isinstance(op, ast.Div) and isinstance(left, Unknown) and is_known_text(right):
        return member_of(left, right)  # Of a path in an unknown folder, the file's name is kept.
    if isinstance(op, ast.BitOr) and isinstance(left, dict):
        if isinstance(right, dict):
            return left | right
        return left | {as_text(right): right}  # The unknown key leaves the dict open.
    if type(op) not in _OPERATORS or not (is_known(left) and is_known(right)):
        return unknown_from(left, right)
    if isinstance(op, ast.Mult) and (too_large := _oversized_product(left, right)):
        return too_large
    try:
        result = _OPERATORS[type(op)](left, right)
    except WRONG_USE:
        return Unknown()
    return Items(result) if isinstance(result, list) else result


def _concatenate(left: Value, right: Value) -> Value:
    first, second = elements(left), elements(right)
    if len(first) + len(second) > MAX_ITEMS:
        return Unknown(f"a list of more than {MAX_ITEMS:,} items")
    both = Items(first + second, first.loose or second.loose)
    if isinstance(left, tuple) and not both.loose:
        return tuple(both)
    return both


def _oversized_product(left: Value, right: Value) -> Unknown | None:
    """Return what stands for ``left * right`` if that is too large to compute."""
    for factor, times in ((left, right), (right, left)):
        if isinstance(factor, str | list | tuple) and isinstance(times, int):
            limit = MAX_LENGTH if isinstance(factor, str) else MAX_ITEMS
            if len(factor) * times > limit:
                return Unknown(TOO_LONG)
        elif isinstance(factor, int) and factor.bit_length() > _MAX_FACTOR_BITS:
            return Unknown()
    return None


def compare(op: ast.cmpop, left: Value, right: Value) -> Value:
    """Return the result of one comparison, which includes ``in`` and ``is``."""
    if type(op) in _NEGATIONS:
        return negate(compare(_NEGATIONS[type(op)], left, right))
    if isinstance(op, ast.In):
        return _contains(right, left)
    if isinstance(op, ast.Is | ast.Eq) and (left is None or right is None):
        # A frame, or a string with holes, is not None, however little else is known of it.
        other = right if left is None else left
        if not isinstance(other, Unknown | ColumnExpression):
            return other is None
    return binary(op, left, right)


def _contains(container: Value, item: Value) -> Value:
    if isinstance(container, str) and is_known_text(item):
        if item not in container and has_hole(container):
            return unknown_from(container)
        return item in container
    if isinstance(container, ColumnNames) and is_known_text(item):
        for schema in container.frame.partial_schemas():
            schema.tested_for.add(item.lower())
    if isinstance(container, list | tuple | dict) and is_known(item):
        candidates = elements(container)
        if not candidates.loose and any(is_known(candidate) and candidate == item for candidate in candidates):
            return True
        if is_known(candidates):
            return False
    return unknown_from(item, container)


def dict_key(value: Value) -> Value:
    """Return a value as a key. An unknown one becomes a hole, and leaves its dict *open*: it may have any key."""
    if isinstance(value, SCALARS):
        return value
    if isinstance(value, tuple) and all(isinstance(item, SCALARS) for item in value):
        return value
    return as_text(value)


def is_open(mapping: dict[Value, Value]) -> bool:
    """Tell whether a dict has keys that are not known."""
    return bool(reason_of(*mapping))


def dict_get(mapping: dict[Value, Value], key: Value, default: Value) -> Value:
    """Return ``mapping.get(key, default)``. It is unknown if an unknown key might match."""
    key = dict_key(key)
    if key in mapping:
        if isinstance(mapping[key], str) and (reason := _why_maybe_replaced(mapping, key)):
            return any_of([mapping[key], Unknown(reason)])
        return mapping[key]
    reason = reason_of(key, *mapping)
    if not reason:
        return default
    are_handlers = [isinstance(value, Function | Bound | Class | Instance) for value in mapping.values()]
    if 0 < len(mapping) < MAX_CHOICES and all(are_handlers):
        return any_of([*mapping.values(), default] if isinstance(default, Function) else mapping.values())
    origin = PICKED_BY_NAME if any(are_handlers) else ()
    return Unknown(reason, data=unknown_from(mapping).data, origin=origin)


def _why_maybe_replaced(mapping: dict[Value, Value], key: Value) -> str:
    """Return the reason of an unknown key that was added after this one and may be the same, as by ``update``."""
    if not is_known_text(key):
        return ""
    for later in islice(reversed(mapping), _MAX_LATER_KEYS):
        if later == key:
            break
        is_unknown = isinstance(later, str) and has_hole(later)
        if is_unknown and key.startswith(known_start(later)) and key.endswith(known_end(later)):
            return reason_of(later)
    return ""


def entries_of(value: Value) -> dict[Value, Value]:
    """Return a dict, a choice of dicts or a list of pairs as one dict. Anything unknown gives an open one."""
    if value is None:
        return {}
    if isinstance(value, dict):
        return value
    if isinstance(value, Frame) and value.flavor == "dict":
        value = record_items(value)
    if isinstance(value, Choice):
        by_key: dict[Value, list[Alternative]] = {}
        for guard, mapping in value.alternatives:
            for key, item in entries_of(mapping).items():
                by_key.setdefault(key, []).append(Alternative(guard, item))
        return {key: choose(alternatives) for key, alternatives in by_key.items()}
    if isinstance(value, list | tuple) and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in value):
        return {dict_key(key): item for key, item in value}
    return {as_text(value): value}


def subscript(value: Value, key: Value) -> Value:
    """Return ``value[key]``."""
    if isinstance(value, Frame):
        return subscript_frame(value, key)
    if isinstance(value, ColumnExpression):
        return subscript_column(value, key)
    if isinstance(value, dict):
        return dict_get(value, key, Unknown("a key that its dict does not have"))
    if isinstance(value, Unknown):
        if value.reason in (OWN_COLUMNS, UNDERSCORED_COLUMNS):  # A part of a column's name is not its name.
            return Unknown()
        return member_of(value, key) if is_known_text(key) else value
    if isinstance(key, slice):
        return _slice(value, key)
    if isinstance(value, str | list | tuple) and isinstance(key, int) and -len(value) <= key < len(value):
        return _item_at(value, key)
    return unknown_from(key, value)


def _item_at(sequence: Value, index: int) -> Value:
    """Return an item by its position. A hole has any length, so counting past one gives nothing known."""
    counted = sequence[: index + 1] if index >= 0 else sequence[index:]
    if isinstance(sequence, Pieces):
        if reason_of(*counted):
            return unknown_from(*counted)
    elif is_loose(sequence):
        return any_of(sequence)
    elif isinstance(sequence, str):
        known = known_start(sequence) if index >= 0 else known_end(sequence)
        if counted not in known:
            return unknown_from(sequence)
    return sequence[index]


def _slice(value: Value, part: slice) -> Value:
    if not isinstance(value, str | list | tuple) or part.step == 0:
        return unknown_from(value)
    if not all(isinstance(bound, int | None) for bound in (part.start, part.stop, part.step)):
        if isinstance(value, list):
            return Items(value, loose=True)
        return unknown_from(part.start, part.stop, value)
    if isinstance(value, str) and has_hole(value):
        known_length = len(known_start(value))
        cuts_known_text = all(0 <= bound <= known_length for bound in (part.start or 0, part.stop or 0))
        return value[part] if cuts_known_text and not part.step else unknown_from(value)
    if isinstance(value, Pieces):
        return Pieces(value[part], loose=True)
    if is_loose(value):
        return Items(value, loose=True)
    if isinstance(value, Items):
        return Items(value[part])
    return value[part]


def member_of(value: Unknown, name: str) -> Value:
    """Return an attribute or entry of something unknown. Mostly that is another ``Unknown``, with a longer path."""
    if name in _LIBRARY_CONSTANTS:
        return _LIBRARY_CONSTANTS[name]
    if value.path == ("os", "environ") and name not in ("get", "setdefault", "update", "copy"):
        return Unknown(f"the environment variable {name}")
    if name.lower() == "key" and "listed" in value.options:  # The key of an entry of a bucket listing.
        prefixes = leaves([value.options["listed"]])
        return any_of(as_text(prefix) + hole(LISTED_KEYS) for prefix in prefixes)
    options = value.options
    if name in BUILDERS and "platform" not in options:
        options = {}  # Each use of spark.read or df.write starts with no settings.
    path = (*value.path, name)[-MAX_PATH_LENGTH:]
    return Unknown(value.reason, path, value.data, options, owner=value, origin=_origin_of_member(value, name))


def _origin_of_member(value: Unknown, name: str) -> tuple[str, ...]:
    if name == "_jvm" or (name == "jvm" and value.name in ("_gateway", "gateway")):
        return (JVM,)
    if value.origin[:1] == (AWS_CLIENT,) and (value.name, name) == ("meta", "client"):  # A resource's own client.
        return value.origin[:2]
    if value.origin == PICKED_BY_NAME:
        return ()
    if value.origin and len(value.origin) < MAX_PATH_LENGTH:
        return (*value.origin, name)
    return value.origin


def elements(value: Value) -> Items:
    """Return what a loop over the value would meet. For something unknown, one unknown item stands for all."""
    if isinstance(value, dict):
        return Items(value, loose=is_open(value))
    if isinstance(value, list | tuple):
        return Items(value, loose=is_loose(value))
    if isinstance(value, Frame) and value.flavor == "dict":
        return Items(name for name, _ in record_items(value))
    if isinstance(value, Choice):
        items: list[Value] = []
        for alternative in value.values():
            if alternative is not None:
                items += elements(alternative)
        distinct = {id(item): item for item in items[:MAX_ITEMS]}
        return Items(distinct.values(), loose=True)
    if is_known_text(value) and len(value) <= _MAX_LOOPED_TEXT:
        return Items(value)
    if isinstance(value, Unknown):
        return Items([replace(value)], loose=True)
    return Items([unknown_from(value)], loose=True)
