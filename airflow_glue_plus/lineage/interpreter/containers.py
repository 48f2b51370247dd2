"""The methods of lists, sets and dicts.

A branch can take back a change to a dict, but not one to a list. After ``if unknown: tables.append("b")``, the list has
"b" and is loose, so a loop over it treats each item as one that may be missing.
"""

from __future__ import annotations

from functools import partial

from airflow_glue_plus.lineage.frames.dynamic import select_from_collection
from airflow_glue_plus.lineage.machine import MISSING, Machine
from airflow_glue_plus.lineage.values.kinds import MAX_ITEMS, Builtin, Instance, Items, Unknown, Value
from airflow_glue_plus.lineage.values.operations import (
    dict_get,
    dict_key,
    elements,
    entries_of,
    is_known,
    is_open,
    subscript,
)
from airflow_glue_plus.lineage.values.unknowns import unknown_from

_ADD_ONE = ("append", "add", "insert")
_ADD_MANY = ("extend", "update")
_CHANGE_A_LIST = frozenset({*_ADD_ONE, *_ADD_MANY, "pop", "reverse", "clear", "remove", "discard", "sort"})


def call_list_method(machine: Machine, items: Value, name: str, args: list[Value]) -> Value:
    """Follow a method of a list, set or tuple, and return its result."""
    if name in ("copy", "tolist", "to_list"):
        return elements(items)
    if name in ("index", "count") and _is_known_to_hold(items, args):
        return getattr(items, name)(args[0])
    if isinstance(items, Items) and name in _CHANGE_A_LIST:
        return _change_list(machine, items, name, args)
    return unknown_from(*args, items)


def _is_known_to_hold(items: Value, args: list[Value]) -> bool:
    return bool(args) and is_known([items, args]) and args[0] in items


def _change_list(machine: Machine, items: Items, name: str, args: list[Value]) -> Value:
    machine.note_list_change(items)
    if name in (*_ADD_ONE, *_ADD_MANY) and args and len(items) < MAX_ITEMS:
        _add_to_list(machine, items, name, args)
        return None
    if not items.loose:
        if name == "pop" and items and args in ([], [0], [-1]):
            return items.pop(*args)
        if name in ("reverse", "clear") and items and not args:
            return getattr(items, name)()
        if name == "remove" and _is_known_to_hold(items, args):
            items.remove(args[0])
            return None
    # What the change does is not known, so the list keeps all that it might hold.
    items.loose = True
    return subscript(items, 0) if name == "pop" else None


def _add_to_list(machine: Machine, items: Items, name: str, args: list[Value]) -> None:
    added = elements(args[0]) if name in _ADD_MANY else Items([args[-1]])
    position = len(items)
    if name == "insert" and isinstance(args[0], int) and abs(args[0]) < MAX_ITEMS:
        position = args[0]
    items[position:position] = added
    items.loose |= added.loose
    machine.spend(len(added))


def string_accessor(machine: Machine, names: Items) -> Instance:
    """Return pandas' ``df.columns.str``, whose methods apply to each name."""

    def apply_to_each(method: str, args: list[Value], kwargs: dict[str, Value]) -> Items:
        if method == "replace" and kwargs.get("regex") is True:
            results = [machine.call(Unknown.imported("re.sub"), [*args, name]) for name in names]
        else:
            results = [machine.call(machine.attribute(name, method, called=True), args) for name in names]
        return Items(results, names.loose)

    methods = ("lower", "upper", "strip", "replace")
    return Instance({method: Builtin(partial(apply_to_each, method)) for method in methods})


def call_dict_method(
    machine: Machine, mapping: dict[Value, Value], name: str, args: list[Value], kwargs: dict[str, Value]
) -> Value:
    """Follow a method of a dict or a ``DynamicFrameCollection``, and return its result."""
    if name == "keys":
        return elements(mapping)
    if name == "values":
        return Items(mapping.values(), loose=is_open(mapping))
    if name == "items":
        return Items(mapping.items(), loose=is_open(mapping))
    if name == "copy":
        return dict(mapping)
    if name == "update":
        entries = entries_of(args[0]) if args else {}
        for key, value in (entries | kwargs).items():
            machine.store(mapping, key, value)
        return None
    if name == "select" and args:
        return machine.map_choices(partial(select_from_collection, mapping), args[0])
    if name in ("get", "pop", "setdefault") and args:
        default = args[1] if len(args) > 1 else None
        return machine.map_choices(partial(_look_up, machine, mapping, name, default), args[0])
    return Unknown()


def _look_up(machine: Machine, mapping: dict[Value, Value], method: str, default: Value, key: Value) -> Value:
    found = dict_get(mapping, key, default)
    if method == "pop":
        machine.store(mapping, dict_key(key), MISSING)
    elif method == "setdefault":
        machine.store(mapping, dict_key(key), found)
    return found
