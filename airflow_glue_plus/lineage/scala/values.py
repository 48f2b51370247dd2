"""The kinds of value that Scala has beyond Python's, and what all of its library needs to know about values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from typing import NamedTuple

from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.scala.rewriting.nodes import Template
from airflow_glue_plus.lineage.values.frame import Frame
from airflow_glue_plus.lineage.values.kinds import (
    Bound,
    Choice,
    Function,
    Instance,
    Items,
    Unknown,
    Value,
    VariableScope,
    words,
)
from airflow_glue_plus.lineage.values.text import as_text


class Option(Items):
    """An ``Option``, ``Try``, ``Either`` or ``Future``, as a list of its one good value or none. Loose if in doubt."""


class Buffer(Items):
    """A list or set that is changed in place."""


class MutableMap(dict[Value, Value]):
    """A map that is changed in place."""


class JavaMap(MutableMap):
    """A ``HashMap`` or ``Properties``, whose ``get`` gives the value itself and not an option."""


class CommandLine(Items):
    """The arguments of ``main``. Glue adds its own, so which are there is known, but not at what position."""


@dataclass(eq=False)
class Deferred:
    """What is computed when its name is used: an ``object``, a ``lazy val``, or an argument that is passed by name."""

    compute: Callable[[], Value]


class Overload(NamedTuple):
    """One ``def``, with the type of each of its implicit parameters."""

    function: Function
    implicits: dict[str, str]


@dataclass(eq=False)
class ScalaMethod:
    """All the ``def`` of one name."""

    overloads: list[Overload]


@dataclass(eq=False)
class ScalaClass:
    """A class, trait or object's class that the script defines, with the scope in which it does."""

    template: Template
    scope: VariableScope


@dataclass(eq=False)
class ScalaInstance(Instance):
    """An object of one of the script's classes. ``names`` has the members of all classes that it inherits from."""

    #: Its own class, and then those that it inherits from.
    classes: list[ScalaClass] = field(default_factory=list)
    #: The arguments of its own class's constructor, by name.
    fields: dict[str, Value] = field(default_factory=dict)
    #: Whether it extends a library's type, through which its methods may be called unseen.
    has_outside_parent: bool = False


CALLABLES = (Function, ScalaMethod, Bound)

#: The values that surely have a type, for the types that tell one overload or case from another.
_TYPES: dict[str, type | tuple[type, ...]] = {
    "String": str,
    "Boolean": bool,
    "Option": Option,
    "Map": dict,
    **dict.fromkeys(("Int", "Long"), int),
    **dict.fromkeys(words("Seq List Array Set Vector Iterable"), (list, tuple)),
    **dict.fromkeys(words("DataFrame Dataset DynamicFrame Row RDD"), Frame),
}


def force(machine: Machine, value: Value) -> Value:
    """Return a value, after computing it if it is deferred."""
    if isinstance(value, Choice) and any(isinstance(chosen, Deferred) for chosen in value.values()):
        return each_way(machine, partial(force, machine), value)
    return value.compute() if isinstance(value, Deferred) else value


def each_way(machine: Machine, operation: Callable[[Value], Value], value: Value) -> Value:
    """Return ``operation(value)``. For a choice, each alternative is a branch, so the operation may have effects."""
    if not isinstance(value, Choice):
        return operation(value)
    ways = machine.combinations([value])
    if len(ways) == 1:
        return operation(ways[0].values[0])
    sides = [partial(operation, way.values[0]) for way in ways]
    return machine.fork(*sides, guards=[way.guard for way in ways])


def unchanged(machine: Machine, value: Value, *_: Value) -> Value:
    """The model of a call that gives its first value back, at most in another type."""
    return value


def to_text(value: Value) -> str:
    """Return what ``toString`` gives, or a hole if that is not known."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return as_text(Unknown())
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, ScalaInstance) and value.classes[0].template.kind == "object":
        return value.classes[0].template.name  # As a case object prints.
    return "null" if value is None else as_text(value)


def has_type(value: Value, type_name: str) -> bool | None:
    """Tell whether a value is of the type with this name. None if that is not known."""
    if isinstance(value, ScalaInstance):
        if any(cls.template.name == type_name for cls in value.classes):
            return True
        return None if value.has_outside_parent or type_name in ("Any", "AnyRef") else False
    if type_name in _TYPES and isinstance(value, str | int | list | dict | Frame):
        return isinstance(value, _TYPES[type_name])
    return None
