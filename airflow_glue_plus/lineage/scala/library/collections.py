"""The methods of Scala's and Java's lists, sets, ranges, maps and options.

``(1 to 3).map(n => s"part_$n")`` gives three names. ``tables.filter(unknown)`` gives a loose list, each item of which
may be missing. An option is a list of one item or none, so most methods serve both.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import partial

from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.scala.library.loops import call_for_each, items_of
from airflow_glue_plus.lineage.scala.library.operators import change_in_place
from airflow_glue_plus.lineage.scala.values import (
    Buffer,
    CommandLine,
    JavaMap,
    MutableMap,
    Option,
    each_way,
    force,
    to_text,
    unchanged,
)
from airflow_glue_plus.lineage.values.choices import any_of, without_none
from airflow_glue_plus.lineage.values.frame import Frame
from airflow_glue_plus.lineage.values.holes import RUN_TIME, hole
from airflow_glue_plus.lineage.values.kinds import Builtin, Choice, Handler, Items, Unknown, Value, is_loose, words
from airflow_glue_plus.lineage.values.operations import (
    binary,
    compare,
    dict_key,
    elements,
    entries_of,
    is_known,
    is_open,
    negate,
    subscript,
    truth,
)
from airflow_glue_plus.lineage.values.text import join_text
from airflow_glue_plus.lineage.values.unknowns import data_in, reason_of, unknown_from

_CHANGES_IN_PLACE = re.compile(r"(add|insert|prepend|put|remove|clear|retain|update|load|push|enqueue)\w*|\w+InPlace")


def _python(name: str) -> Handler:
    """Return the model that hands its arguments to Python's function of this name."""
    return lambda machine, *args: machine.call(Unknown(path=(name,)), args)


def _like(collection: Value, items: Items) -> Value:
    """Return items as the kind of collection that they were made from."""
    if isinstance(collection, Option):
        return Option(items, items.loose)
    if isinstance(collection, dict) and not items.loose and all(isinstance(item, tuple) for item in items):
        return entries_of(items) if all(len(item) == 2 for item in items) else items
    return items


def apply(machine: Machine, collection: Value, key: Value) -> Value:
    """Return ``collection(key)``."""
    if isinstance(collection, CommandLine):
        return Unknown("the position of an argument")
    item = machine.map_choices(subscript, collection, key)
    if isinstance(item, Unknown):  # It may be missing.
        machine.fallible_calls += 1
    return item


def note_unknown_method(machine: Machine, collection: Value, name: str) -> None:
    """If a method without a model may change a collection, note that it may now hold anything."""
    if not _CHANGES_IN_PLACE.fullmatch(name):
        return
    if isinstance(collection, Items):
        collection.append(Unknown())
        collection.loose = True
    elif isinstance(collection, dict):
        machine.store(collection, hole(RUN_TIME), Unknown())


def make_range(machine: Machine, start: Value, stop: Value, step: Value = 1) -> Value:
    """Return ``start until stop by step``."""
    return _python("range")(machine, start, stop, step)


class Range(Items):
    """``a to b`` or ``a until b``, which keeps its bounds for a ``by`` after it."""

    bounds: tuple[Value, Value, bool]


def _range(includes_end: bool, machine: Machine, start: Value, end: Value, step: Value = 1) -> Value:
    def one_range(start: Value, end: Value, step: Value) -> Range:
        stop = end
        if includes_end and isinstance(end, int) and isinstance(step, int):
            stop = end + (1 if step > 0 else -1)
        numbers = elements(make_range(machine, start, stop, step))
        result = Range(numbers, numbers.loose)
        result.bounds = (start, end, includes_end)
        return result

    return machine.map_choices(one_range, start, end, step)


def _by(machine: Machine, numbers: Range, step: Value) -> Value:
    start, end, includes_end = numbers.bounds
    return _range(includes_end, machine, start, end, step)


def _map(machine: Machine, collection: Value, function: Value) -> Value:
    return _like(collection, call_for_each(machine, collection, function))


def _flatten(machine: Machine, collection: Value) -> Value:
    outer = items_of(collection)
    result: Value = Items(loose=outer.loose)
    for inner in outer:
        if inner is not None:  # No case of the function matched.
            result = binary(ast.Add(), result, items_of(inner))
            machine.spend_on(result)
    return _like(collection, result) if isinstance(result, Items) else result


def for_each_round(machine: Machine, collection: Value, function: Value) -> Value:
    """Return ``collection.flatMap(function)``, which is also what one generator of a ``for`` does."""

    def flat_map(chosen: Value) -> Value:
        flat = _flatten(machine, call_for_each(machine, chosen, function))
        return _like(chosen, flat) if isinstance(flat, Items) else flat

    return each_way(machine, flat_map, without_none(collection))


def _collect(machine: Machine, collection: Value, function: Value = None) -> Value:
    """Return the results for the items that a case of the function matches."""
    if function is None:  # Spark's listings are held as lists, and this is a Dataset's collect.
        return collection
    results = call_for_each(machine, collection, function)
    in_doubt = any(isinstance(result, Choice) and None in result.values() for result in results)
    kept = [without_none(result) for result in results if result is not None]
    return _like(collection, Items(kept, results.loose or in_doubt))


def _filter(keeps: bool, machine: Machine, collection: Value, test: Value) -> Value:
    items = items_of(collection)
    answers = [truth(answer) for answer in call_for_each(machine, collection, test)]
    kept = [item for item, answer in zip(items, answers, strict=True) if answer in (keeps, None)]
    return _like(collection, Items(kept, items.loose or None in answers))


def _first_of(items: Items) -> Option:
    if items.loose:
        return Option([any_of(items)] if items else [], loose=bool(items))
    return Option(items[:1])


def _find(machine: Machine, collection: Value, test: Value) -> Option:
    return _first_of(_filter(True, machine, items_of(collection), test))


def _fold(machine: Machine, collection: Value, initial: Value) -> Builtin:
    """Return what takes the second argument list of ``foldLeft(initial)(function)``."""
    if isinstance(collection, Option):  # There, the first is for an empty one.
        return Builtin(lambda args, _: _get_or_else(machine, _map(machine, collection, args[0]), initial))
    return Builtin(lambda args, _: _reduce(machine, collection, args[0], initial))


def _reduce(machine: Machine, collection: Value, function: Value, *initial: Value) -> Value:
    items = items_of(collection)
    if items.loose:
        # One round stands for many. Frames gather what any round adds, but text and numbers would be wrong.
        start = initial or items[:1]
        initial = tuple(value if isinstance(value, Frame) else unknown_from(value) for value in start)
    return machine.call(Unknown.imported("functools.reduce"), [function, items, *initial])


def _mk_string(machine: Machine, collection: Value, *parts: Value) -> Value:
    start, separator, end = parts if len(parts) == 3 else ("", "".join(map(to_text, parts)), "")
    items = items_of(collection)
    if items.loose:
        return unknown_from(*items)

    def join(*chosen: Value) -> Value:
        joined = join_text([to_text(item) for item in chosen], to_text(separator))
        return join_text([to_text(start), to_text(joined), to_text(end)])

    return machine.map_choices(join, *items)


def _sliced(bounds: Callable[..., slice]) -> Handler:
    """Return the model of a method such as ``take``, given the slice that its arguments stand for."""
    return lambda machine, items, *args: subscript(items, bounds(*args))


def _windows(machine: Machine, collection: Value, size: Value, step: Value) -> Value:
    if is_loose(collection) or not (isinstance(size, int) and isinstance(step, int)):
        return Items([Items(collection, loose=True)], loose=True)
    starts = range(0, max(len(collection) - size + step, min(len(collection), 1)), step)
    machine.spend(len(starts) * size // 10)
    return Items(Items(collection[start : start + size]) for start in starts if start < len(collection))


def _distinct(machine: Machine, collection: Value) -> Items:
    items = items_of(collection)
    if is_known(items) and all(isinstance(item, str | int) for item in items):
        return Items(dict.fromkeys(items))
    return Items(items, loose=items.loose or len(items) > 1)


def _in_any_order(machine: Machine, collection: Value, *_: Value) -> Items:
    return Items(items_of(collection), loose=True)


def _zip_with_index(machine: Machine, collection: Value) -> Items:
    pairs = _python("enumerate")(machine, items_of(collection))
    return Items([(item, index) for index, item in pairs], pairs.loose)


def _contains(machine: Machine, collection: Value, item: Value) -> Value:
    return machine.map_choices(lambda chosen: compare(ast.In(), chosen, collection), item)


def _is_empty(machine: Machine, collection: Value) -> Value:
    return negate(items_of(collection))


def _non_empty(machine: Machine, collection: Value) -> Value:
    return negate(_is_empty(machine, collection))


def _entry(machine: Machine, mapping: dict[Value, Value], key: Value) -> Value:
    """Return a map's entry as an option."""

    def entry(chosen: Value) -> Option:
        chosen = dict_key(chosen)
        if chosen in mapping:
            return Option([mapping[chosen]])
        if reason_of(chosen) or is_open(mapping):
            return Option([subscript(mapping, chosen)], loose=True)
        return Option()

    return machine.map_choices(entry, key)


def _get(machine: Machine, collection: Value, *key: Value) -> Value:
    if isinstance(collection, JavaMap):
        return _get_or_else(machine, collection, key[0], key[1] if len(key) > 1 else None)
    if isinstance(collection, dict):
        return _entry(machine, collection, key[0])
    if key:
        return apply(machine, collection, key[0])
    if truth(collection) is not True:
        machine.fallible_calls += 1
    return any_of(collection) if collection else None  # A run that has no value fails here.


def _get_or_else(machine: Machine, collection: Value, *args: Value) -> Value:
    """Return a map's entry or an option's value, or else the last argument, which is followed only then."""
    *key, default = args
    if isinstance(collection, dict):
        return each_way(machine, lambda entry: _get_or_else(machine, entry, default), _entry(machine, collection, *key))
    items = items_of(collection)
    if not items:
        return force(machine, default)
    if not items.loose:
        return items[0]
    return machine.fork(lambda: any_of(items), partial(force, machine, default))


def _or_else(machine: Machine, option: Value, other: Value) -> Value:
    return _get_or_else(machine, Option([Option([item]) for item in items_of(option)], truth(option) is None), other)


def _recover(machine: Machine, outcome: Option, function: Value) -> Value:
    def recovered() -> Option:
        return Option([machine.call(function, [Unknown("an exception")])])

    if outcome.loose:
        return machine.fork(lambda: Option(outcome), recovered)
    return outcome or recovered()


def _put(machine: Machine, collection: Value, key: Value, value: Value) -> None:
    if isinstance(collection, dict):
        machine.map_choices(lambda chosen: machine.store(collection, dict_key(chosen), value), key)
    elif isinstance(key, int) and 0 <= key < len(collection):
        collection[key] = value if machine.depth <= collection.depth else any_of([collection[key], value])
    else:
        note_unknown_method(machine, collection, "update")


def _map_values(machine: Machine, mapping: dict[Value, Value], function: Value) -> Value:
    return {key: machine.call(function, [value]) for key, value in mapping.items()}


def _to_list(machine: Machine, collection: Value, *index: Value) -> Value:
    items = CommandLine(collection) if isinstance(collection, CommandLine) else items_of(collection)
    return apply(machine, items, index[0]) if index else items


def _to_frame(machine: Machine, collection: Value, *_: Value) -> Frame:
    rows = data_in([collection])
    return Frame.opaque(rows.inputs if rows else ())


#: What also serves for a collection that is not known, of which one item stands for all.
LOOPING_METHODS: dict[str, Handler] = {
    **dict.fromkeys(("foreach", "forEach", "map"), _map),
    **dict.fromkeys(("filter", "withFilter"), partial(_filter, True)),
    "filterNot": partial(_filter, False),
    "flatMap": for_each_round,
    "getOrElse": _get_or_else,
    "foldLeft": _fold,
    "zipWithIndex": _zip_with_index,
}
RANGE_METHODS: dict[str, Handler] = {"to": partial(_range, True), "until": partial(_range, False)}
COLLECTION_METHODS: dict[str, Handler] = {
    **LOOPING_METHODS,
    **dict.fromkeys(words("toArray toSeq toList toVector toIndexedSeq toIterator iterator toStream"), _to_list),
    **dict.fromkeys(words("par seq view asJava asScala toOption toEither right result"), unchanged),
    **dict.fromkeys(("distinct", "toSet"), _distinct),
    **dict.fromkeys(("sortBy", "sortWith"), _in_any_order),
    **dict.fromkeys(("reduce", "reduceLeft"), _reduce),
    **dict.fromkeys(("size", "length"), _python("len")),
    **dict.fromkeys(("isEmpty", "isFailure", "isLeft"), _is_empty),
    **dict.fromkeys(("nonEmpty", "isDefined", "isSuccess", "isRight"), _non_empty),
    **dict.fromkeys(("contains", "containsKey"), _contains),
    **dict.fromkeys(("toDF", "toDS"), _to_frame),
    "by": _by,
    "fold": _fold,
    "flatten": _flatten,
    "collect": _collect,
    "find": _find,
    "exists": lambda machine, items, test: _python("any")(machine, call_for_each(machine, items, test)),
    "forall": lambda machine, items, test: _python("all")(machine, call_for_each(machine, items, test)),
    "zip": lambda machine, items, other: _python("zip")(machine, items_of(items), items_of(other)),
    "indices": lambda machine, items: make_range(machine, 0, _python("len")(machine, items)),
    "reverse": _python("reversed"),
    "sorted": _python("sorted"),
    "mkString": _mk_string,
    "toMap": lambda machine, pairs: dict(entries_of(pairs)),
    "toBuffer": lambda machine, items: Buffer(items, is_loose(items), machine.depth),
    "head": lambda machine, items: subscript(items_of(items), 0),
    "last": lambda machine, items: subscript(items_of(items), -1),
    "headOption": lambda machine, items: _first_of(items_of(items)),
    "tail": _sliced(lambda: slice(1, None)),
    "init": _sliced(lambda: slice(-1)),
    "take": _sliced(slice),
    "drop": _sliced(lambda count: slice(count, None)),
    "slice": _sliced(slice),
    "dropRight": _sliced(lambda count: slice(-count or None)),
    "takeRight": _sliced(lambda count: slice(-count, None if count else 0)),
    "grouped": lambda machine, items, size: _windows(machine, items, size, size),
    "sliding": lambda machine, items, size, step=1: _windows(machine, items, size, step),
    "get": _get,
    "orElse": _or_else,
    "orNull": lambda machine, option: _get_or_else(machine, option, None),
    "recover": _recover,
    "update": _put,
}
MAP_METHODS: dict[str, Handler] = {
    **dict.fromkeys(("keys", "keySet"), lambda machine, mapping: elements(mapping)),
    **dict.fromkeys(("put", "setProperty", "set"), _put),
    "getOrDefault": _get_or_else,
    "getProperty": _get,
    "values": lambda machine, mapping: Items(mapping.values(), loose=is_open(mapping)),
    "mapValues": _map_values,
    "updated": lambda machine, mapping, key, value: dict(mapping) | {dict_key(key): value},
    "putAll": lambda machine, mapping, other: change_in_place(machine, "++=", mapping, other),
    "asJava": lambda machine, mapping: JavaMap(mapping),
    "asScala": lambda machine, mapping: MutableMap(mapping),
}
BUFFER_METHODS: dict[str, Handler] = {
    **dict.fromkeys(("append", "add"), lambda machine, items, *new: change_in_place(machine, "++=", items, new)),
    **dict.fromkeys(("appendAll", "addAll"), lambda machine, items, new: change_in_place(machine, "++=", items, new)),
}
