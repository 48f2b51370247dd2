"""Scala's operators. ``"raw_" + 1`` is text, ``"a" :: rest`` is a list, and ``options + ("path" -> p)`` is a map."""

from __future__ import annotations

import ast
from functools import partial

from airflow_glue_plus.lineage.interpreter.containers import call_list_method
from airflow_glue_plus.lineage.machine import MISSING, Machine
from airflow_glue_plus.lineage.scala.library.loops import items_of
from airflow_glue_plus.lineage.scala.values import Buffer, MutableMap, ScalaInstance, to_text
from airflow_glue_plus.lineage.values.choices import without_none
from airflow_glue_plus.lineage.values.kinds import Items, Unknown, Value, is_loose
from airflow_glue_plus.lineage.values.operations import binary, compare, dict_key, entries_of, is_known, negate
from airflow_glue_plus.lineage.values.text import join_text
from airflow_glue_plus.lineage.values.unknowns import unknown_from

_LIKE_PYTHON = {"-": ast.Sub, "*": ast.Mult, "<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE}
_COMPARISONS = ("==", "!=", "equals", "eq", "ne")
_ASSIGNING = ("+=", "++=", "-=", "--=", "*=", "/=", ":+=", "+:=", "::=")
OPERATORS = frozenset({*_LIKE_PYTHON, *_COMPARISONS, *_ASSIGNING, "+", "/", "%", "++", "--", ":::", "::", "+:", ":+"})


def operate(machine: Machine, symbol: str, left: Value, right: Value = None, *more: Value) -> Value:
    """Return ``left symbol right``. For ``+=`` and its like, that is the variable's new value."""
    if more:  # options.+(a, b)
        right = (right, *more)
    if symbol in _COMPARISONS:
        are_equal = machine.map_choices(equals, left, right)
        return machine.map_choices(negate, are_equal) if symbol in ("!=", "ne") else are_equal
    if symbol in ("::", "+:", "+:=", "::=", ":+", ":+="):  # One side is an item, which may stay a choice.
        is_item_first = symbol in ("::", "+:")
        collection, item = (right, left) if is_item_first else (left, right)
        add = partial(_with_item, item, not symbol.startswith(":+"))
        return machine.map_choices(add, without_none(collection))
    if symbol in _ASSIGNING and isinstance(left, Buffer | MutableMap):
        return change_in_place(machine, symbol, left, right)
    if symbol in _ASSIGNING:
        symbol = symbol.removesuffix("=")
    result = machine.map_choices(partial(_operate, symbol), without_none(left), without_none(right))
    machine.spend_on(result)
    return result


def equals(left: Value, right: Value) -> Value:
    """Return ``left == right``, or an unknown."""
    if isinstance(left, ScalaInstance) and isinstance(right, ScalaInstance):
        if left.classes[0].template is not right.classes[0].template:
            return False
        return equals(tuple(left.fields.values()), tuple(right.fields.values()))
    have_known_lengths = all(isinstance(side, list) and not is_loose(side) for side in (left, right))
    if have_known_lengths and len(left) != len(right):
        return False
    return compare(ast.Eq(), left, right)


def _with_item(item: Value, goes_first: bool, collection: Value) -> Value:
    one = Items([item])
    return binary(ast.Add(), one, items_of(collection)) if goes_first else binary(ast.Add(), items_of(collection), one)


def _entries(symbol: str, added: Value) -> dict[Value, Value]:
    """Return what ``+ (k -> v)``, ``+ (k -> v, l -> w)`` or ``++ other`` adds to a map."""
    is_one_pair = symbol in ("+", "+=") and isinstance(added, tuple) and not isinstance(added[0], tuple)
    return entries_of([added] if is_one_pair else added)


def _operate(symbol: str, left: Value, right: Value) -> Value:
    if isinstance(left, dict) and symbol in ("+", "++"):
        return dict(left) | _entries(symbol, right)
    if isinstance(left, Unknown) and isinstance(right, dict):  # The unknown one leaves the map open.
        return entries_of(left) | right
    if symbol in ("+", "++") and (isinstance(left, str) or (isinstance(right, str) and not isinstance(left, list))):
        return join_text([to_text(left), to_text(right)])
    if symbol in ("++", ":::"):
        return binary(ast.Add(), items_of(left), items_of(right))
    if isinstance(left, dict | list):
        return _with_or_without(symbol, left, right)
    if symbol in ("/", "%"):
        return _divide(symbol, left, right)
    if symbol in _LIKE_PYTHON or symbol == "+":
        return binary(_LIKE_PYTHON.get(symbol, ast.Add)(), left, right)
    return unknown_from(left, right)


def _with_or_without(symbol: str, collection: Value, other: Value) -> Value:
    """Return ``set + item``, or a set or map without an item or key."""
    if symbol == "+":
        return _with_item(other, False, collection)
    removed = [other] if symbol == "-" else items_of(other)
    if symbol not in ("-", "--") or not is_known(removed):
        return unknown_from(other, collection)
    if isinstance(collection, dict):
        return {key: value for key, value in collection.items() if key not in removed}
    return Items([item for item in collection if item not in removed], is_loose(collection))


def _divide(symbol: str, left: Value, right: Value) -> Value:
    # Below zero, the JVM rounds the other way than Python.
    if isinstance(left, int) and isinstance(right, int) and left >= 0 and right > 0:
        return left // right if symbol == "/" else left % right
    return unknown_from(left, right)


def change_in_place(machine: Machine, symbol: str, collection: Buffer | MutableMap, other: Value) -> Value:
    """Follow ``+=``, ``++=`` or ``-=`` on a mutable collection, and return the collection."""
    if isinstance(collection, Buffer):
        method = {"+=": "append", "++=": "extend"}.get(symbol, "remove")
        call_list_method(machine, collection, method, [items_of(other) if symbol == "++=" else other])
    elif symbol.startswith("+"):
        for key, value in _entries(symbol, other).items():
            machine.store(collection, key, value)
    else:
        for key in [other] if symbol == "-=" else items_of(other):
            machine.store(collection, dict_key(key), MISSING)
    return collection
